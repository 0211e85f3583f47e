"""Points, and strokes on the object with none on the background."""

import numpy as np
import pytest
from editing import click, editing
from examples import (
    ball_example,
    disc,
    disc_example,
    iou,
    load,
    make_folders,
    painted,
    sample,
    save,
    save_stack,
    three_class_example,
)
from numpy.testing import assert_array_equal

import segtool

IMAGE, STROKES, TRUTH = disc_example()
ON_DISC = (30, 26)


def test_one_point_finds_its_object_and_not_a_twin():
    marked, twin = disc((90, 120), 40, 35, 20), disc((90, 120), 45, 92, 17)
    result = segtool.segment(painted(marked | twin), points=[(35, 40)])
    assert iou(result.mask, marked) > 0.95 and result.classes == (1, 2)


@pytest.mark.parametrize("centre", [(0, 40), (0, 0), (30, 79)])
def test_an_object_may_run_off_the_frame(centre):
    truth = disc((60, 80), *centre, 28)
    y, x = np.argwhere(truth).mean(axis=0)
    assert iou(segtool.segment(painted(truth), points=[(x, y)]).mask, truth) > 0.95


@pytest.mark.parametrize("name", ["horse", "coffee"])
def test_the_objects_strokes_are_enough(name):
    image, strokes, truth = sample(name)
    assert iou(segtool.segment(image, strokes * (strokes == 1)).mask, truth) > 0.75


def test_a_point_is_one_scribbled_pixel():
    pixel = np.zeros_like(STROKES)
    pixel[ON_DISC[::-1]] = 1
    from_point = segtool.segment(IMAGE, points=np.array([[30.9, 26.2]]))
    assert_array_equal(from_point.probabilities, segtool.segment(IMAGE, pixel).probabilities)


def test_a_background_click_only_corrects_a_clicks_mask():
    image, _, truth = sample("horse")
    y, x = np.argwhere(truth).mean(axis=0)
    before = segtool.segment(image, points=[(x, y)]).mask
    assert not before[5, 5]
    assert_array_equal(segtool.segment(image, points=[(x, y), (5, 5, 2)]).mask, before)
    after = segtool.segment(image, points=[(x, y), (x + 25, y, 2)]).mask
    assert not (after & ~before).any() and not after[int(y), int(x + 25)]


def test_points_of_several_ids_are_several_objects():
    image, _, truth = three_class_example(ids=(0, 1, 3))
    result = segtool.segment(image, points=[(22, 26), (58, 24, 3)])
    assert result.classes == (0, 1, 3) and (result.labels == truth).mean() > 0.98


@pytest.mark.parametrize(
    ("drawn", "points", "classes"),
    [
        (7, [], (0, 7)),
        (7, [(3, 3, 2)], (2, 7)),
        (0, [(*ON_DISC, 300)], (0, 300)),
        (0, [ON_DISC, (3, 3, 0)], (0, 1)),
        (0, [ON_DISC, (3, 3, 2)], (1, 2)),
    ],
)
def test_the_ids_of_an_object_alone(drawn, points, classes):
    result = segtool.segment(IMAGE, np.uint8(drawn * (STROKES == 1)), points=points)
    assert result.classes == classes
    assert iou(result.labels == result.labels[ON_DISC[::-1]], TRUTH) > 0.95


def test_a_point_without_an_id_is_on_the_object_whatever_its_id():
    trimap = np.array([128, 255, 0], np.uint8)[STROKES]
    result = segtool.segment(IMAGE, trimap, unmarked=128, points=[(2, 2), (30, 15, 2)])
    assert result.classes == (0, 255) and result.labels[2, 2] == 255 and not result.labels[15, 30]


@pytest.mark.parametrize(
    ("prompts", "message"),
    [
        ({"points": ON_DISC}, "X,Y or X,Y,ID"),
        ({"points": [(1, 2, 3, 4)]}, "X,Y or X,Y,ID"),
        ({"points": ["12"]}, "X,Y or X,Y,ID"),
        ({"points": [(np.nan, 2)]}, "X,Y or X,Y,ID"),
        ({"points": [(80, 5)]}, "outside the image, which is 80 x 60"),
        ({"points": [(-1, 5)]}, "outside the image"),
        ({"points": [(1, 5, 1.5)]}, "whole ids"),
        ({"points": [(1, 5, 2)]}, "background only"),
        ({"points": []}, "no strokes"),
        ({"scribbles": STROKES * (STROKES == 2)}, "background only"),
        ({"points": [ON_DISC], "refine": False}, "background too"),
    ],
)
def test_prompts_that_cannot_work_are_refused(prompts, message):
    with pytest.raises(ValueError, match=message):
        segtool.segment(IMAGE, **prompts)


def test_the_later_of_two_points_on_one_pixel_holds():
    x, y = ON_DISC
    assert not segtool.segment(IMAGE, points=[(x, y), (x, y, 2)]).mask[y, x]
    assert segtool.segment(IMAGE, points=[(x, y, 2), (x, y)]).mask[y, x]


def test_the_command_takes_points_alone_and_beside_other_prompts(run):
    save("photo.png", IMAGE)
    save("background.png", STROKES * (STROKES == 2))
    expected = segtool.segment(IMAGE, points=[ON_DISC]).mask
    run("segment", "photo.png", "--point", "30,26", "-o", "mask.png")
    assert_array_equal(load("mask.png"), 255 * expected)
    for others in (["background.png"], ["--box", "10,6,50,46"], ["--point", "3,3,2"]):
        run("segment", "photo.png", *others, "--point", "30,26", "-o", "mask.png")
        assert iou(load("mask.png") == 255, TRUTH) > 0.95
    assert (
        "--point takes X,Y"
        in run("segment", "photo.png", "--point", "3", "-o", "m.png", status=2).err
    )


def test_a_point_in_a_volume_has_a_slice(run):
    image, _, truth = ball_example()
    assert iou(segtool.segment(image, points=[(20, 18, 6)], spacing=(2, 1, 1)).mask, truth) > 0.85
    save_stack("scan.tif", image)
    refusal = run("segment", "scan.tif", "--point", "20,18", "-o", "mask.tif", status=1)
    assert "X,Y,Z or X,Y,Z,ID" in refusal.err


def test_a_batch_takes_files_with_the_object_alone(run, tmp_path):
    make_folders(tmp_path, "ab")
    save("strokes/b.png", STROKES * (STROKES == 1))
    run("batch", "photos", "strokes", "-o", "out")
    assert iou(load("out/b.png") == 255, TRUTH) > 0.95


def test_an_object_alone_keeps_its_id_in_a_batch_of_many_classes(run):
    image, strokes, truth = three_class_example(ids=(2, 1, 3))
    for name, drawn in (("a", strokes), ("b", strokes * (strokes == 3))):
        save(f"photos/{name}.png", image)
        save(f"strokes/{name}.png", drawn)
    run("batch", "photos", "strokes", "-o", "out")
    assert (load("out/b.png") == np.where(truth == 3, 3, 2)).mean() > 0.98


def test_a_red_stroke_alone_is_the_object_only_if_it_is_named(run):
    save("photo.png", IMAGE)
    save("red.png", np.uint8((STROKES == 1)[..., None] * [255, 0, 0, 255]))
    call = "segment", "photo.png", "red.png", "-o", "mask.png"
    assert "--foreground" in run(*call, status=1).err
    run(*call, "--foreground", "red")
    assert iou(load("mask.png") == 255, TRUTH) > 0.95


def test_the_editor_has_a_mask_at_the_first_click(run):
    save("photo.png", IMAGE)
    with editing("photo.png") as editor:
        editor.send(click(*ON_DISC))
        assert editor.view()["result"]
        editor.save()
    assert iou(load("photo_mask.png") == 255, TRUTH) > 0.95
