"""simulate, compare and tune."""

import json
import re
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from examples import disc_example, load, make_folders, sample, save, three_class_example
from numpy.testing import assert_array_equal

from segtool.io.annotations.annotation import ReadOptions
from segtool.methods.defaults import image_settings
from segtool.workflows.grid import points_of, quick_scores
from segtool.workflows.job import Job, Plan
from segtool.workflows.tune import full_scores

FOLDERS = ["photos", "strokes", "--truth", "truth"]


@pytest.mark.parametrize("layout", ["original", "repackaged"])
def test_both_weizmann_layouts_work_as_they_come(run, layout):
    image, _, truth = sample("horse")
    if layout == "original":
        save("photos/horse001.jpg", image)
        save("truth/horse001.jpg", truth[1::2, 1::2])
    else:
        save("photos/horse001.png", image)
        save("truth/horse001.png", truth.astype(np.uint8))
    run("simulate", "photos", "truth", "-o", "strokes")
    strokes = load("strokes/horse001.png")
    assert truth[strokes == 1].mean() > 0.99
    assert truth[strokes == 2].mean() < 0.01
    assert run("batch", *FOLDERS, "-o", "out", "--json").json["mean"]["iou"] > 0.85


def test_simulated_strokes_are_seeded_and_grow_on_request(run, files):
    def strokes(*options):
        run("simulate", "photo.png", "truth.png", "-o", "s.png", *options)
        return load("s.png")

    first = strokes()
    assert_array_equal(strokes(), first)
    assert not np.array_equal(strokes("--seed", 1), first)
    assert np.count_nonzero(first) < np.count_nonzero(strokes("--strokes", 4)) < first.size / 4


@pytest.mark.parametrize("ids", [(0, 1, 2), (1, 2, 3), (2, 7, 200)])
def test_simulated_strokes_keep_the_truths_ids(run, ids):
    image, _, truth = three_class_example(ids)
    run("simulate", save("p.png", image), save("t.png", truth), "-o", "s")
    assert (
        run("segment", "p.png", "s/p.png", "-o", "m.png", "--truth", "t.png", "--json").json["iou"]
        > 0.95
    )


def test_compare_agrees_with_batch_and_shows_the_spread(run, tmp_path):
    make_folders(tmp_path, "ab")
    for seed, name in enumerate("ab"):  # Noisy, so that seeds matter.
        noise = np.random.default_rng(seed).normal(0, 70, (60, 80, 3))
        save(f"photos/{name}.png", (disc_example().image + noise).clip(0, 255).astype(np.uint8))
    options = [*FOLDERS, "--no-refine", "--json", "--method", "gt-random"]
    report = run(
        "compare",
        *options,
        "--method",
        "lgc",
        "--set",
        "lgc.alpha=0.9",
        "--repeats",
        2,
        "--report",
        "r.html",
    ).json
    singly = [
        run("batch", *options, "-o", "out", "--seed", seed).json["mean"]["iou"] for seed in (0, 1)
    ]
    assert report["mean"]["gt-random"]["iou"] == pytest.approx(np.mean(singly))
    assert report["spread"]["gt-random"]["iou"] == pytest.approx(np.std(singly))
    assert np.std(singly) > 0
    captions = re.findall(r"gt-random, IoU ([\d.]+)", Path("r.html").read_text("utf-8"))
    assert np.mean([*map(float, captions)]) == pytest.approx(singly[0], abs=5e-4)
    assert report["methods"][1]["settings"]["lgc.alpha"] == 0.9
    assert run("compare", *options, "--fraction", 0.001).json["mean"]["gt-random"]["iou"] < min(
        singly
    )


def test_the_page_is_self_contained_escaped_and_worst_first(run, tmp_path):
    make_folders(tmp_path, ["good", "x&'y"])
    save("truth/x&'y.png", np.roll(disc_example().truth, 9, axis=1))
    assert "gt-center" in run("compare", *FOLDERS, "--report", "r.html", "--report", "r.json").out
    page, means = Path("r.html").read_text("utf-8"), json.loads(Path("r.json").read_text())["mean"]
    assert f"<tr class=winner><th>{max(means, key=lambda name: means[name]['iou'])} " in page
    assert "graph.sigma=0.08" in page
    assert "--no-refine" in page
    assert re.findall("<h3>(.*)</h3>", page) == ["x&amp;&#39;y", "good"]
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * 12


@pytest.mark.slow
def test_quick_grid_scores_track_whole_runs(tmp_path):
    paths = [save(tmp_path / f"{k}.png", pixels) for k, pixels in enumerate(sample("coffee"))]
    job, plan = Job("coffee", *paths), Plan(image_settings(refine=False), ReadOptions())
    grid = {"laprls.gamma1": [1e-5, 10.0], "graph.sigma": [0.05, 2.0], "laprls.gamma2": [0.0, 1e5]}
    whole = full_scores(job, plan, points_of(grid))[:, 2]
    assert np.ptp(whole) > 0.2
    assert quick_scores(job, plan, grid) == pytest.approx(whole, abs=0.03)
    plan = replace(plan, settings=image_settings("lgc", False))
    expected = full_scores(job, plan, [{"lgc.alpha": 0.5}])[:, 2]
    assert quick_scores(job, plan, {"lgc.alpha": [0.5]}) == pytest.approx(expected, abs=0.03)


def test_tune_corrects_bad_settings_and_reports_held_out_photos(run, tmp_path):
    make_folders(tmp_path, "abc")
    bad = ["--no-refine", "--set", "features.position=100"]
    grid = ["--grid", "features.position=0.1,50", "--grid", "laprls.gamma1=1e-4,1"]
    report = run("tune", *FOLDERS, "-o", "s.toml", *bad, *grid, "--json").json
    held_out = report["held_out"]
    assert (report["points"], report["best"]["features.position"]) == (4, 0.1)
    assert (report["tuning"]["photos"], held_out["photos"]) == (["a", "c"], ["b"])
    assert held_out["before"]["iou"] < 0.9 < held_out["after"]["iou"]
    assert tomllib.loads(Path("s.toml").read_text())["format"] == 1
    again = run("batch", *FOLDERS, "-o", "out", "--config", "s.toml", "--json").json
    assert (again["refine"], again["images"][1]["iou"]) == (False, held_out["after"]["iou"])


def test_tune_searches_the_papers_grid_by_default(run, tmp_path):
    make_folders(tmp_path, "a")
    assert "two images" in run("tune", *FOLDERS, "-o", "s.toml", status=1).err
    make_folders(tmp_path, "ab")
    small = ["--set", "sample.per_class=10"]
    assert run("tune", *FOLDERS, "-o", "s.toml", *small, "--json").json["points"] == 21 * 11 * 11
