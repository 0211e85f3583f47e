"""Batches, on local processes and on a Dask cluster."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from examples import SEGTOOL, disc_example, load, make_folders, wait_until
from numpy.testing import assert_array_equal

import segtool
from segtool.io.atomic import replacing
from segtool.workflows.workers import results_of, started

BATCH = ["batch", "photos", "strokes", "-o", "out", "--jobs", "2", "--json"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and process groups")


def names(entries):
    return [entry["name"] for entry in entries]


def assert_masks_are_right(count):
    for seed in range(count):
        expected = segtool.segment(*disc_example(seed)[:2]).mask
        assert_array_equal(load(f"out/{seed}.png") > 0, expected)


@pytest.mark.workers
def test_a_batch_gives_the_masks_of_single_runs(run, tmp_path):
    make_folders(tmp_path, range(3))
    report = run(*BATCH, "--truth", "truth", "--overlays", "o", "--cutouts", "c").json
    assert_masks_are_right(3)
    assert report["mean"]["iou"] == pytest.approx(sum(i["iou"] for i in report["images"]) / 3)
    assert (report["version"], report["method"], report["seed"]) == (
        segtool.__version__,
        "gt-border",
        0,
    )
    assert (load("o/2.png").shape[2], load("c/2.png").shape[2]) == (3, 4)


@pytest.mark.workers
def test_bad_files_fail_alone_and_nothing_is_left_out_silently(run, tmp_path):
    make_folders(tmp_path, ["=1+1", "broken", "bare", "untrue", "sub/deep"])
    Path("photos/broken.png").write_text("no image")
    Path("strokes/=1+1.png").rename("strokes/=1+1-anno.PNG")
    for path in ("strokes/bare.png", "truth/untrue.png"):
        Path(path).unlink()
    for path in ("photos/._a.png", "photos/notes.txt"):
        Path(path).touch()
    result = run(*BATCH, "--truth", "truth", "--recursive", "--report", "r.csv", status=1)
    assert names(result.json["images"]) == ["=1+1", "sub/deep", "untrue"]
    assert names(result.json["failed"]) == ["bare", "broken"]
    assert result.json["unscored"] == ["untrue"]
    assert all(
        name in result.err for name in ("bare", "broken", "untrue", "Skipped 1", "notes.txt")
    )
    assert Path("out/sub/deep.png").exists()
    rows = list(csv.DictReader(Path("r.csv").read_text().splitlines()))
    assert names(rows) == ["'=1+1", "sub/deep", "untrue", "bare", "broken"]
    assert (rows[0]["method"], "no strokes" in rows[3]["error"]) == ("gt-border", True)


def test_collisions_are_refused_before_any_work(run, tmp_path):
    make_folders(tmp_path, ["a", "b"])
    assert "is an input" in run("batch", "photos", "strokes", "-o", "strokes", status=2).err
    assert "twice" in run(*BATCH, "--overlays", "out", status=2).err
    assert not Path("out").exists()


def test_resume_redoes_only_what_is_missing_stale_or_different(run, tmp_path):
    def resumed(*options):
        result = run(*BATCH, "--truth", "truth", "--resume", *options)
        assert [image["iou"] > 0.9 for image in result.json["images"]] == [True] * 4
        return names(image for image in result.json["images"] if image.get("resumed")), result.err

    make_folders(tmp_path, "abcd")
    assert resumed()[0] == []
    Path("out/a.png").unlink()
    os.utime("out/b.png", (0, 0))
    Path("out/c.png").write_bytes(Path("out/c.png").read_bytes()[:-30])
    assert resumed()[0] == ["d"]
    dates = Path("photos/a.png").stat()
    shutil.copy("photos/b.png", "photos/a.png")
    os.utime("photos/a.png", ns=(dates.st_atime_ns, dates.st_mtime_ns))
    assert resumed()[0] == ["b", "c", "d"]
    kept, said = resumed("--seed", "1")
    assert (kept, "other settings" in said) == ([], True)


def test_one_image_starts_no_worker(run, tmp_path, monkeypatch):
    make_folders(tmp_path, [0])
    monkeypatch.delattr("segtool.workflows.workers._Processes")
    run(*BATCH)
    assert_masks_are_right(1)


def test_a_batch_leaves_another_runs_unfinished_file(run, tmp_path):
    make_folders(tmp_path, "a")
    with replacing(Path("out/other.png")) as file:
        run(*BATCH)
        file.write(b"whole")
    assert Path("out/other.png").read_bytes() == b"whole"


@pytest.mark.workers
def test_windows_gets_no_more_workers_than_it_allows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with started(128) as workers:
        assert workers.size() <= 61


def square_or_die(number):
    if number == 3:
        os._exit(1)
    return number**2


@pytest.mark.slow
def test_a_worker_that_grows_is_replaced_without_a_warning(recwarn):
    def grow(_):
        sys.ballast = [*getattr(sys, "ballast", []), b"x" * 400_000_000]
        time.sleep(1.1)  # loky looks at a worker's memory once a second.
        return os.getpid()

    with started(1) as workers:
        processes = [pid for _, pid in results_of(grow, range(3), workers)]
    assert len(set(processes)) == 2 and not recwarn.list


@pytest.mark.workers
def test_a_dying_worker_fails_its_own_item_alone():
    with started(2) as workers:
        results = dict(results_of(square_or_die, range(8), workers))
    assert "died" in str(results.pop(3))
    assert results == {number: number**2 for number in range(8) if number != 3}


def as_in_a_terminal():
    """A background job would inherit an ignored Ctrl-C."""
    os.setpgrp()
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@posix_only
@pytest.mark.parametrize("stop, status", [("SIGINT", 130), ("SIGKILL", -9)])
@pytest.mark.slow
def test_a_stopped_batch_leaves_whole_masks_and_resumes(run, tmp_path, stop, status):
    make_folders(tmp_path, range(40))
    with subprocess.Popen(
        [*SEGTOOL, *BATCH], stderr=subprocess.PIPE, text=True, preexec_fn=as_in_a_terminal
    ) as batch:
        wait_until(lambda: len(list(Path("out").glob("*.png"))) > 2)
        os.killpg(batch.pid, getattr(signal, stop))
        assert "Traceback" not in batch.stderr.read()
    assert batch.returncode == status
    done = [load(path) for path in Path("out").glob("*.png")]
    assert len(done) < 40
    assert sum("resumed" in image for image in run(*BATCH, "--resume").json["images"]) == len(done)
    assert len(list(Path("out").iterdir())) == 40


@posix_only
def test_workers_do_not_outlive_a_killed_batch(run, tmp_path):
    make_folders(tmp_path, range(40))
    with subprocess.Popen([*SEGTOOL, *BATCH], stderr=subprocess.DEVNULL) as batch:
        wait_until(lambda: list(Path("out").glob("*.png")))
        workers = psutil.Process(batch.pid).children()
        batch.kill()
    assert len(workers) >= 2
    wait_until(lambda: all(not each.is_running() or each.status() == "zombie" for each in workers))


def test_a_missing_extra_is_answered_with_its_command(run, tmp_path, monkeypatch):
    make_folders(tmp_path, "a")
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[dask]"' in run(*BATCH, "--scheduler", "127.0.0.1:1", status=2).err


@pytest.mark.parametrize("address", ["tcp://", "127.0.0.1", "ftp://127.0.0.1:1"])
def test_a_malformed_scheduler_address_is_a_wrong_call(run, tmp_path, address):
    pytest.importorskip("distributed")
    make_folders(tmp_path, "a")
    assert "HOST:PORT" in run(*BATCH, "--scheduler", address, status=2).err


@pytest.fixture
def cluster(run, tmp_path):
    """Yield a function that starts and returns a scheduler, two workers and its address."""
    pytest.importorskip("distributed")
    make_folders(tmp_path, range(40))
    (tmp_path / "cluster").mkdir()
    with ExitStack() as stack:

        def start(*arguments):
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            call = [sys.executable, "-m", "dask", *arguments, *local, "--scheduler-file", "s.json"]
            process = stack.enter_context(
                subprocess.Popen(call, cwd="cluster", stderr=subprocess.PIPE, text=True)
            )
            stack.callback(process.kill)
            return process

        def start_all(*options):
            scheduler = start("scheduler", "--port", "0")
            workers = [start("worker", "--nthreads", "1", "--no-nanny", *options) for _ in range(2)]
            for worker in workers:
                assert any("Registered to" in line for line in worker.stderr)
            return scheduler, workers, json.loads(Path("cluster/s.json").read_text())["address"]

        yield start_all


def batch_losing(process, address):
    call = [*SEGTOOL, *BATCH, "--scheduler", address]
    with subprocess.Popen(call, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as batch:
        wait_until(lambda: len(list(Path("out").glob("*.png"))) > 5)
        process.kill()
        assert len(list(Path("out").glob("*.png"))) < 40
        return *batch.communicate(timeout=120), batch.returncode


@posix_only
def test_a_cluster_outlives_a_killed_worker(cluster):
    _, workers, address = cluster()
    printed, _, status = batch_losing(workers[0], address)
    assert (status, len(json.loads(printed)["images"])) == (0, 40)
    assert_masks_are_right(40)


@posix_only
def test_a_lost_scheduler_gets_a_sentence(cluster):
    scheduler, _, address = cluster()
    _, said, status = batch_losing(scheduler, address)
    assert (status, "Traceback" in said, "--resume" in said) == (1, False, True), said


@posix_only
def test_a_worker_without_segtool_is_named(run, cluster):
    address = cluster("--preload", "import sys; sys.modules['segtool'] = None")[2]
    assert "lacks segtool" in run(*BATCH, "--scheduler", address, status=1).err
