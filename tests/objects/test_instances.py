"""Label images in which each object has its own number."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from examples import ROOT, ball, load, rows_of, save, save_stack, scanned, touching_cells
from numpy.testing import assert_array_equal
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from segtool.io.annotations.recorded import recorded_instances, with_records
from segtool.objects.matching import object_scores

IMAGE, CELLS = touching_cells()
COUNT = int(CELLS.max())
TOLD = ["--labels", "instances"]


def squares(count):
    """Return so many objects of 3 x 3 pixels, which all touch."""
    side = int(np.ceil(count**0.5))
    numbers = np.arange(1, side**2 + 1, dtype=np.uint32).reshape(side, side)
    return np.pad((numbers * (numbers <= count)).repeat(3, 0).repeat(3, 1), 2)


@pytest.mark.parametrize("dtype", [np.uint16, np.int32, np.int64, np.float32])
def test_over_255_numbers_are_instances_and_keep_their_numbers(run, dtype):
    tifffile.imwrite("a.tif", (squares(300) * 7).astype(dtype))
    run("measure", "a.tif", "-o", "t.csv", "--instances", "out")
    rows = rows_of("t.csv")
    assert {(row["class"], float(row["area"])) for row in rows} == {("object", 9)}
    assert [int(row["number"]) for row in rows] == list(range(7, 2101, 7))
    assert_array_equal(tifffile.imread("out/a.tif"), squares(300) * 7)


def test_fewer_are_classes_with_a_note_unless_the_user_says(run):
    call = ["measure", save("a.png", CELLS), "-o", "t.csv", "--json"]
    unsure = run(*call)
    assert "--labels instances" in unsure.err and len(unsure.json["classes"]) == COUNT
    assert "--labels" not in run(*call, "--labels", "classes").err
    assert run(*call, *TOLD).json["classes"]["object"]["count"] == COUNT
    assert run(*call, *TOLD, "--ignore", 1).json["classes"]["object"]["count"] == COUNT - 1


def test_one_crowded_image_decides_for_its_folder_and_a_bad_file_stops_no_other(run):
    for name, numbers in {"a": squares(4), "b": squares(300), "c": 0 * squares(4)}.items():
        save(f"masks/{name}.png", numbers.astype(np.uint16))
    save("masks/d.png", np.dstack([IMAGE, IMAGE // 2, IMAGE]))
    done = run("measure", "masks", "-o", "t.csv", "--summary", "s.csv", "--jobs", 1, status=1)
    assert "d.png is in colours" in done.err
    counts = [(row["image"], row["class"], row["count"]) for row in rows_of("s.csv")]
    assert counts == [("a", "object", "4"), ("b", "object", "300"), ("c", "object", "0")]


def test_a_deep_photo_and_a_deep_soft_mask_are_no_instances(run, rng):
    save("photo.png", rng.integers(4000, size=(60, 60), dtype=np.uint16))
    assert "not an image" in run("measure", "photo.png", "-o", "t.csv", status=1).err
    assert "not its labels" in run("measure", "photo.png", "-o", "t.csv", *TOLD, status=1).err
    soft = ndimage.gaussian_filter(np.pad(np.ones((40, 50)), 30), 5)
    save("soft.png", np.uint16(65535 * soft))
    assert run("measure", "soft.png", "-o", "t.csv", "--json").json["images"][0]["objects"] == 1


def test_f1_is_that_of_the_best_assignment(rng):
    def cells():
        seeds = np.zeros((40, 40), int)
        seeds[tuple((places + rng.integers(-2, 3, places.shape)).T)] = np.arange(len(places)) + 1
        nearest = ndimage.distance_transform_edt(seeds == 0, return_indices=True)[1]
        return np.unique(seeds[tuple(nearest)], return_inverse=True)[1].reshape(40, 40)

    places = rng.integers(2, 38, (25, 2))
    ours, truth = cells(), cells()
    pairs = [
        [(ours == a, truth == b) for b in range(1, truth.max() + 1)]
        for a in range(1, ours.max() + 1)
    ]
    ious = np.array([[(a & b).sum() / (a | b).sum() for a, b in row] for row in pairs])
    found = [
        (ious >= t / 100)[linear_sum_assignment(ious < t / 100)].sum() for t in range(50, 100, 5)
    ]
    scores = object_scores(ours, truth)
    assert scores["f1"] == pytest.approx(2 * found[0] / sum(ious.shape))
    assert scores["mean_f1"] == pytest.approx(2 * np.mean(found) / sum(ious.shape))


def test_evaluate_counts_splits_and_merges(run):
    truth = np.array([[1, 1, 1, 1, 0, 2, 2, 3, 3, 3, 0, 4, 0, 0]], np.uint8).repeat(4, axis=0)
    ours = np.array([[9, 9, 8, 8, 0, 5, 5, 5, 5, 5, 0, 0, 0, 7]], np.uint8).repeat(4, axis=0)
    save("ours/a.png", ours)
    save("truth/a.png", truth)
    for folder in ("ours", "truth"):
        save(f"{folder}/empty.png", 0 * truth)
    report = run("evaluate", "ours", "truth", *TOLD, "--json").json
    keys = ("f1", "objects", "true_objects", "matched", "splits", "merges")
    assert [report["images"][0][key] for key in keys] == [0.5, 4, 4, 2, 1, 1]
    assert report["mean"]["f1"] == 0.75
    assert "merges" in run("evaluate", "ours", "truth", *TOLD).out


@pytest.fixture
def series(run):
    for seed in range(3):
        image, instances = touching_cells(seed)
        save(f"images/{seed}.png", image)
        save(f"{'labels' if seed < 2 else 'truth'}/{seed}_cp_masks.png", instances)


def test_a_model_parts_its_objects_and_their_mask_keeps_them_apart(run, series):
    assert "2 with instances" in run("train", "images", "labels", "-o", "m.npz", *TOLD).out
    call = ["predict", "m.npz", "images", "-o", "masks", "--truth", "truth", "--jobs", 1, "--json"]
    made, resumed = (run(*call, "--overlays", "seen", "--resume").json["images"][2] for _ in "ab")
    assert made["f1"] == resumed["f1"] > 0.97 and resumed["resumed"]
    assert ndimage.label(load("masks/2.png"))[1] == 25
    run("measure", "masks/2.png", "-o", "t.csv")
    assert len(rows_of("t.csv")) == made["objects"]
    is_outline = (load("seen/2.png") == 255).all(axis=2)
    assert ndimage.label((load("masks/2.png") > 0) & ~is_outline)[1] >= made["objects"]

    strokes = np.zeros_like(IMAGE)
    strokes[:48, :48] = 2
    corrected = ["--scribbles", save("s.png", strokes), "--unmarked", 0]
    run("predict", "m.npz", "images/2.png", "-o", "one.png", *corrected)
    run("measure", "one.png", "-o", "t.csv")
    assert len(rows_of("t.csv")) == made["objects"] - 1


def test_a_stored_model_of_instances_still_parts_them(run, series):
    shutil.copy(ROOT / "tests/stored/model-2/instances.npz", "m.npz")
    call = ["predict", "m.npz", "images/2.png", "-o", "m.png", "--truth", "truth/2_cp_masks.png"]
    assert run(*call, "--json").json["f1"] > 0.97


def test_instances_of_a_volume_are_learned_and_counted(run):
    first, second = (ball((24, 40, 60), (12, 20, x), (9, 9, 9)) for x in (20, 35))
    save_stack("a.tif", scanned(first | second), spacing=(1, 1, 1))
    save_stack("l.tif", np.uint16(np.where(first, 5, 9 * second)), spacing=(1, 1, 1))
    run("train", "a.tif", "l.tif", "-o", "m.npz", *TOLD)
    assert (
        run("predict", "m.npz", "a.tif", "-o", "m.tif", "--truth", "l.tif", "--json").json["f1"]
        == 1
    )


def test_a_rough_label_image_keeps_its_objects(run):
    rough = save("rough.png", np.roll(CELLS, 1, axis=0))
    call = ["segment", save("a.png", IMAGE), "--rough", rough, "-o", "m.png", *TOLD]
    assert run(*call, "--truth", save("t.png", CELLS), "--json").json["f1"] == 1
    run("export", "m.png", "--images", "a.png", "--format", "coco", "-o", "c.json")
    assert len(json.loads(Path("c.json").read_text())["annotations"]) == COUNT


@pytest.mark.parametrize(("count", "key"), [(9, "instances"), (70_000, "instances32")])
def test_a_mask_records_any_number_of_objects(count, key):
    stamp = with_records({}, squares(count))
    assert list(stamp) == [key]
    assert_array_equal(recorded_instances(Path(), stamp, squares(count)), squares(count))
