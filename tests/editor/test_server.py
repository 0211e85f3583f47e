"""The editor's server, without a browser."""

import io
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from editing import click, edit, editing, line, pixels_of, step, undo
from examples import SEGTOOL, disc_example, iou, load, make_folders, painted, save, wait_until
from numpy.testing import assert_array_equal

OBJECT = line((24, 26), (36, 26))
BACKGROUND = line((8, 53), (70, 53), (70, 8), positive=False)
DAB = step("paint", points=[(70, 20)], width=3, instance=2)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals")


def assert_segment_gives_the_same(run, image, strokes, mask, *options):
    run("segment", image, strokes, "-o", "again.png", *options)
    assert_array_equal(load("again.png"), load(mask))


@pytest.mark.parametrize("options", [[], ["--no-refine"], ["--seed", 3, "--method", "gfhf"]])
def test_segment_gives_the_same_mask_from_the_prompts_file_and_takes_the_strokes(
    run, files, options
):
    with editing("photo.png", *options) as editor:
        assert editor.send(BACKGROUND, OBJECT) == []
        editor.save()
        assert_array_equal(pixels_of(editor.view()["strokes"]), load("photo_scribbles.png"))
        save("moved/strokes.png", load("photo_scribbles.png"))
        assert_segment_gives_the_same(
            run, "photo.png", "moved/strokes.png", "photo_mask.png", *options
        )
        assert editor.send(click(30, 12, positive=False), DAB) == []
        editor.save()
    for prompts in ("photo.prompts.json", "photo_scribbles.png"):
        assert_segment_gives_the_same(run, "photo.png", prompts, "photo_mask.png")
    run("segment", "photo.png", "photo_scribbles.png", "-o", "ids.png", "--keep-ids")
    assert_array_equal(load("ids.png"), np.where(load("photo_mask.png"), 1, 2))


@pytest.mark.parametrize(
    "values, foreground",
    [([0, 4, 9, 7], "9"), ([(0, 0, 0), (0, 0, 255), (255, 255, 0), (255, 0, 255)], "blue")],
)
def test_foreground_names_the_same_class_in_existing_strokes(run, files, values, foreground):
    files.strokes[2:5, 2:20] = 3
    save("s.png", np.uint8(values)[files.strokes])
    run("segment", "photo.png", "s.png", "-o", "m.png", "--foreground", foreground)
    for _ in range(2):
        with editing("photo.png", "--scribbles", "s.png", "--foreground", foreground) as editor:
            stray = click(5, 40)
            editor.send(stray, undo(stray))
            editor.save()
        assert_array_equal(load("photo_mask.png"), load("m.png"))


def test_the_cut_out_of_two_classes_leaves_out_the_background_and_keeps_alpha(run, files):
    alpha = np.full((60, 80), 255, np.uint8)
    alpha[26, 30] = 100
    with editing(save("a.png", np.dstack([files.image, alpha]))) as editor:
        editor.send(
            OBJECT, BACKGROUND, step("paint", points=[(55, 10)], width=9, instance=2, label=3)
        )
        from_the_page = load(io.BytesIO(editor.ask("cutout")))
        assert pixels_of(editor.ask("image"))[26, 30, 3] == 100
    run("segment", "a.png", "a.prompts.json", "-o", "m.png", "--cutout", "c.png")
    assert_array_equal(load("c.png"), from_the_page)
    assert from_the_page[[24, 26, 10, 53], [30, 30, 55, 30], 3].tolist() == [255, 100, 255, 0]


@posix_only
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGHUP"])
def test_a_large_image_is_sent_small_shows_real_parts_and_saves_when_stopped(run, stop):
    truth = np.indices((1200, 1500)).sum(axis=0) < 901
    with editing(save("a.png", painted(truth)), "--truth", save("t.png", truth)) as editor:
        editor.send(click(99, 99), line((999, 999), positive=False, width=1))
        overview = editor.view()
        assert editor.ask("scores")["iou"] > 0.99
        assert (overview["result"]["step"], pixels_of(overview["strokes"])[499, 499]) == (2, 2)
        part = editor.shown(query="box=401,451,501,551&step=1")
        assert_array_equal(part, truth[451:551, 401:501])
        editor.send(step("paint", points=[(1400, 99)]))
        os.kill(editor.process.pid, getattr(signal, stop))
        editor.process.join(60)
        assert editor.process.exitcode == 0
    assert iou(load("a_mask.png") > 0, truth) > 0.999 and load("a_mask.png")[99, 1400]


def test_one_failed_write_leaves_the_other_images_free(run, tmp_path):
    make_folders(tmp_path, "ab")
    with editing("photos") as editor:
        Path("photos/masks/a.png").mkdir(parents=True)
        editor.send(OBJECT)
        assert "could not be written" in editor.ask("done", {})["error"]
        assert editor.ask("status", image=1)["failed"] == [0]
        editor.send(OBJECT, BACKGROUND, image=1)
        assert editor.finish(1) == "done"


def test_a_folder_is_sorted_marked_reopened_and_run_by_batch(run, tmp_path):
    make_folders(tmp_path, ["a10", "a2", "B1"])
    Path("photos/c.png").write_text("no image")
    Path("photos/notes.docx").touch()
    with editing("photos") as editor:
        assert editor.names() == ["a2", "a10", "B1", "c"]
        assert "not an image" in editor.ask("open", {}, 3)["error"]
        editor.send(OBJECT, BACKGROUND, image=1)
        editor.save(1)
        editor.finish(2)
        assert "not an image" in editor.ask("card", image=3)["problem"]
        assert [editor.ask("card", image=k)["count"] for k in range(3)] == [None, 1, 0]
        editor.ask("open", {}, 1)
    with editing("photos") as editor:
        project = editor.request("project")[1]
        assert (project["start"], project["notes"]) == (
            1,
            ["Skipped notes.docx: not an image that segtool reads."],
        )
        assert editor.states() == "useu"
    run("batch", "photos", "photos/scribbles", "-o", "out", status=1)
    assert_array_equal(load("out/a10.png"), load("photos/masks/a10.png"))


@pytest.mark.parametrize("options", [[], ["-o", "in"], ["--scribbles", "in", "-o", "in"]])
def test_images_with_like_names_keep_their_own_work(run, options):
    names = ["a.jpg", "a.png", "bottle.jpg", "bottle_label.jpg"]
    for name in names:
        save(f"in/{name}", disc_example().image)
    with editing("in", *options) as editor:
        for number in (0, 3):
            editor.send(BACKGROUND, click(30, 26, label=3 + number), image=number)
            editor.save(number)
    with editing("in", *options) as editor:
        assert editor.names() == ["a.jpg", "a.png", "bottle", "bottle_label"]
        assert [editor.objects(k) for k in range(4)] == [{1: 3}, {}, {}, {1: 6}]


def test_work_is_found_from_the_image_from_its_folder_and_after_a_twin_arrives(run):
    for name in ("a.jpg", "b.jpg"):
        save(f"in/{name}", disc_example().image)
    with editing("in/a.jpg") as editor:
        editor.send(OBJECT, BACKGROUND)
        editor.save()
    with editing("in") as editor:
        assert (editor.names(), editor.request("project")[1]["notes"]) == (["a", "b"], [])
        editor.send(DAB)
        editor.send(OBJECT, image=1)
        editor.save()
        editor.save(1)
    assert_array_equal(load("in/masks/a.png"), load("in/a_mask.png"))
    for name in ("a.png", "b.png"):
        save(f"in/{name}", disc_example().image)
    expected = {"a.jpg": [1, 2], "a.png": [], "b.jpg": [1], "b.png": []}
    with editing("in") as editor:
        assert {n: list(editor.objects(k)) for k, n in enumerate(editor.names())} == expected
    for name in ("a.png", "b.jpg"):
        with editing(f"in/{name}") as editor:
            assert list(editor.objects()) == expected[name]


def test_only_the_page_itself_gets_in(run, files):
    with editing("photo.png") as editor:
        assert editor.request("", Origin=f"http://{editor.parts.netloc}")[0] == 200
        outside = ("/", "/project", "/segtool/", "/segtool/wrong/project")
        assert [editor.request(path)[0] for path in outside] == [403] * 4
        assert editor.request("project", Host="example.test")[0] == 403
        assert editor.request("images/0/open", {}, Origin="http://example.test")[0] == 403
        assert editor.request("images/0/open", {}, Content_Length=str(3 << 20))[0] == 413
        missing = ("../routes.py", "photo.png", "images/-1/view")
        assert [editor.request(path)[0] for path in missing] == [404] * 3
        assert [editor.request(f"images/0/view?box={b}")[0] for b in ("1", "9,9,0,0")] == [400] * 2
        assert editor.request("images/0/edits", {"edits": [7]})[0] == 400
        assert "is taken" in run("draw", "photo.png", "--port", editor.parts.port, status=2).err
        bad = [
            line(),
            line((1e9, 1)),
            line((-50, -50)),
            line((1, 1), width=1e9),
            click(80, 5),
            click(1, 1, instance=0),
            step("split", instance=7),
            step("instances", values=[0, 4800], labels=[]),
            step("box", corners=[5, 5, 5, 9]),
            edit(steps=[]),
            edit(undo="nothing"),
            edit(stroke=7),
        ]
        assert len(editor.send(*bad)) == len(bad)
    assert sorted(path.name for path in Path().glob("[!.]*")) == [
        "photo.png",
        "strokes.png",
        "truth.png",
    ]


def test_bad_calls_are_refused_before_serving(run, files):
    assert "does not exist" in run("draw", "none.png", status=1).err
    assert "is an input" in run("draw", "photo.png", "--scribbles", "photo.png", status=2).err
    assert "twice" in run("draw", "photo.png", "--scribbles", "s.png", "-o", "s.png", status=2).err
    Path("segtool-progress.json").write_text('{"format": 2}')
    assert "upgrade" in run("draw", "photo.png", status=1).err


@posix_only
def test_the_browser_is_opened_on_the_printed_address(run, files, tmp_path):
    Path("browser").write_text('#!/bin/sh\necho "$1" > opening && mv opening opened\n')
    Path("browser").chmod(0o755)
    call, env = (
        [*SEGTOOL, "draw", "photo.png", "--port", "0", "-q"],
        {"BROWSER": str(tmp_path / "browser")},
    )
    with subprocess.Popen(call, stdout=subprocess.PIPE, text=True, env=os.environ | env) as server:
        try:
            wait_until(Path("opened").exists)
            assert Path("opened").read_text() == server.stdout.readline()
        finally:
            server.kill()


def test_a_mask_that_may_be_of_two_images_is_named(run):
    for name in ("a.jpg", "a.png"):
        save(f"in/{name}", disc_example().image)
    save("in/masks/a.png", disc_example().truth)
    with editing("in") as editor:
        assert "masks/a.png may belong to" in editor.request("project")[1]["notes"][0]
        assert "name it a.jpg.png" in editor.ask("status")["doubt"]


def test_no_message_of_the_page_names_an_option(run):
    make_folders(Path(), "a")
    save("photos/more/b.png", disc_example().image)
    save("strokes/a.png", np.zeros((80, 60), np.uint8))
    with editing("photos", "--scribbles", "strokes", "--bands", 7) as editor:
        said = [*editor.request("project")[1]["notes"], editor.ask("open", {})["error"]]
    assert "no band 7" in said[1] and len(said) == 2
    assert not any("--" in each for each in said)


def test_edits_that_an_earlier_release_left_waiting_are_taken(run, files):
    def old(value, *points):
        return edit(stroke={"value": value, "width": 5, "points": points}, listed=False)

    with editing("photo.png") as editor:
        (refusal,) = editor.send(old(1, (24, 26), (36, 26)), old(None, (5, 5)), old(2, (8, 53)))
        assert "erasure" in refusal and iou(editor.shown(), files.truth) > 0.95
        editor.send(edit(remove=old(1, (30, 26))["stroke"]))
        assert editor.shown() is None
