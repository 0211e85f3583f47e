"""Boxes and rough masks, from Python and from the shell."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from examples import (
    disc,
    disc_example,
    iou,
    load,
    make_folders,
    painted,
    sample,
    save,
    three_class_example,
)
from numpy.testing import assert_array_equal

import segtool
from training.protocols import box_around, coarsened

BOX = ["--box", "12,8,49,45"]


@pytest.mark.parametrize("name", ["coffee", "horse"])
def test_a_box_or_a_rough_mask_is_enough_and_a_right_mask_stays(name):
    image, _, truth = sample(name)
    assert iou(segtool.segment(image, box=box_around(truth)).mask, truth) > 0.85
    rough = coarsened(truth)
    assert iou(segtool.segment(image, rough=rough).mask, truth) > (1 + iou(rough, truth)) / 2 - 0.02
    assert_array_equal(segtool.segment(image, rough=truth).mask, truth)


def test_a_small_box_in_a_large_image_holds_its_object_and_no_twin():
    own, twin = disc((1500, 2000), 300, 1701, 20), disc((1500, 2000), 900, 400, 20)
    for k in range(4):
        found = segtool.segment(
            np.rot90(painted(own | twin), k), box=box_around(np.rot90(own, k).copy())
        )
        assert iou(found.mask, np.rot90(own, k)) > 0.97
    assert_array_equal(found.probabilities.argmax(axis=2) == 0, found.mask)


@pytest.mark.parametrize("outline", ["box", "rough", "right"])
def test_strokes_win_over_an_outline(outline):
    image, _, areas = three_class_example()
    both = areas > 1
    given = {
        "box": {"box": box_around(both)},
        "rough": {"rough": coarsened(both)},
        "right": {"rough": both},
    }
    strokes = 2 * disc(both.shape, 24, 58, 4)
    mask = segtool.segment(image, strokes, **given[outline]).mask
    assert mask[areas == 2].mean() > 0.9
    assert mask[areas == 3].mean() < 0.1
    assert segtool.segment(image, disc(both.shape, 58, 2, 1), **given[outline]).mask[58, 2]


def test_any_number_of_classes_is_snapped_or_told_apart_in_a_box():
    image, strokes, truth = three_class_example((0, 4, 9))
    found = segtool.segment(image, rough=np.roll(truth, (3, -3), (0, 1)))
    assert (found.classes, (found.labels == truth).mean() > 0.98) == ((0, 4, 9), True)
    assert (
        segtool.segment(image, strokes, box=box_around(truth > 0)).labels == truth
    ).mean() > 0.98


@pytest.mark.parametrize(
    "prompts",
    [BOX, ["--rough", "r.png"], ["one.png", *BOX], ["strokes.png", "--rough", "r.png", *BOX]],
)
def test_segment_takes_any_mix(run, files, prompts):
    save("r.png", np.roll(files.truth, 3, axis=1)[::2, ::2])
    save("one.png", files.strokes * (files.strokes == 2))
    run("segment", "photo.png", *prompts, "--cutout", "c.png")
    assert (
        run("segment", "photo.png", *prompts, "-o", "m.png", "--truth", "truth.png", "--json").json[
            "iou"
        ]
        > 0.95
    )
    assert_array_equal(load("m.png"), (load("c.png")[..., 3] > 127) * 255)
    Path("names.txt").write_text("disc\nother")
    run("segment", "photo.png", *prompts, "-o", "ids.png", "--classes", "names.txt")
    assert_array_equal(load("ids.png") * 255, load("m.png"))


@pytest.mark.parametrize(
    "arguments, status, cause",
    [
        (["--box", "90,0,120,50"], 1, "outside the image"),
        (["--box", "30,30,30,50"], 1, "no area"),
        (["--box", "1,2,3"], 2, "X0,Y0,X1,Y1"),
        (["--box", "1,2,3,nan"], 1, "four numbers"),
        (["--rough", "empty.png"], 1, "empty.png: The rough mask is empty"),
        ([*BOX, "--no-refine"], 1, "only strokes count"),
        ([], 2, "--rough"),
    ],
)
def test_bad_outlines_name_their_cause(run, files, arguments, status, cause):
    save("empty.png", files.strokes * 0)
    assert cause in run("segment", "photo.png", *arguments, "-o", "m.png", status=status).err
    assert "Name an output" in run("segment", "photo.png", *BOX, status=2).err


def test_a_batch_snaps_rough_masks_and_sees_when_one_changes(run, tmp_path):
    make_folders(tmp_path, "ab")
    for name in "ab":
        save(f"rough/{name}.png", np.roll(disc_example().truth, 3, axis=0))
    call = [
        "batch",
        "photos",
        "--rough",
        "rough",
        "-o",
        "out",
        "--truth",
        "truth",
        "--resume",
        "--json",
    ]
    assert run(*call).json["mean"]["iou"] > 0.95
    shutil.copy2("truth/a.png", "rough/a.png")
    assert [image.get("resumed") for image in run(*call).json["images"]] == [None, True]


def test_a_box_beside_long_strokes_adds_to_them():
    image, strokes, truth = sample("horse")
    box = box_around(truth)
    alone = [
        iou(segtool.segment(image, **each).mask, truth)
        for each in ({"scribbles": strokes}, {"box": box})
    ]
    assert iou(segtool.segment(image, strokes, box=box).mask, truth) > max(alone) - 0.01
