"""No class is dropped for its number, and whatever is left out is said."""

import json
from pathlib import Path

import numpy as np
import pytest
from examples import disc, save, three_class_example

from segtool.core.classes import NamedClass
from segtool.core.image import Tags
from segtool.io.images.nrrd import write_nrrd
from segtool.io.stamps import read_stamp

SHAPE = (60, 80)


def classes_in(run, mask, *options):
    return list(run("measure", mask, "-o", "t.csv", "--json", *options).json["classes"])


def segmented(run, ids, *options, blank=0):
    image, strokes, _ = three_class_example()
    save("a.png", image)
    save("s.png", np.array([blank, *ids], np.uint8)[strokes])
    run("segment", "a.png", "s.png", "-o", "m.png", *options)
    return read_stamp(Path("m.png"))["background"]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("water\nforest\ncrop", (1, 2, 3)),
        ("water:0,0,255::\nforest:0,99,0::\ncrop:255,255,0::", (0, 1, 2)),
    ],
    ids=["names", "colours"],
)
def test_a_named_class_is_never_the_background(run, text, ids):
    Path("list.txt").write_text(text)
    assert segmented(run, ids, "--classes", "list.txt", blank=255) is None
    for options in ([], ["--classes", "list.txt"]):
        assert classes_in(run, "m.png", *options) == ["crop", "forest", "water"]
    export = ["export", "m.png", "--images", "a.png", "--format"]
    run(*export, "coco", "-o", "c.json")
    assert len(json.loads(Path("c.json").read_bytes())["annotations"]) == 3
    run(*export, "yolo", "-o", "set", "--classes", "list.txt")
    lines = Path("set/labels/train/a.txt").read_text().splitlines()
    assert sorted(line[0] for line in lines) == ["0", "1", "2"]


def test_a_black_first_line_is_the_background_under_any_name(run):
    Path("list.txt").write_text("none:0,0,0::\ncat:0,99,0::\ndog:255,255,0::")
    assert segmented(run, (0, 1, 2), "--classes", "list.txt", blank=255) == 0
    assert classes_in(run, "m.png") == ["cat", "dog"]


def test_bare_ids_from_one_are_all_classes(run):
    assert segmented(run, (1, 2, 3)) is None
    assert classes_in(run, "m.png") == ["1", "2", "3"]
    assert classes_in(run, save("theirs.png", three_class_example().truth)) == ["1", "2", "3"]


def test_a_tile_of_only_one_and_two_keeps_both_among_tiles_with_more(run):
    save("masks/a.png", three_class_example().truth)
    save("masks/b.png", np.uint8(1) + disc(SHAPE, 30, 30, 9))
    report = run("measure", "masks", "-o", "t.csv", "--json", "--jobs", 1).json
    assert [image["objects"] for image in report["images"]] == [3, 2]


def test_two_is_the_background_where_the_prompts_say_so(run, files):
    points = ["--point", "22,26", "--point", "58,24,3", "--point", "40,55,2"]
    run("segment", save("a.png", three_class_example().image), *points, "-o", "m.png")
    assert (read_stamp(Path("m.png"))["background"], classes_in(run, "m.png")) == (2, ["1", "3"])
    for foreground in ("1", "2"):
        options = ["--keep-ids", "--foreground", foreground]
        run("segment", "photo.png", "strokes.png", "-o", "m.png", *options)
        assert classes_in(run, "m.png") == [foreground]


def test_slicers_segments_are_all_classes(run):
    pytest.importorskip("nrrd")
    names = {1: NamedClass("liver", (9, 0, 0)), 2: NamedClass("kidney", (0, 9, 0))}
    write_nrrd(Path("m.seg.nrrd"), np.uint8(1) + disc(SHAPE, 30, 30, 9), Tags(), None, names)
    assert classes_in(run, "m.seg.nrrd") == ["kidney", "liver"]


@pytest.mark.parametrize(("other", "value"), [(1, 255), (255, 128)])
@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_objects_of_255_and_128_count_and_an_unsure_border_is_named(run, other, value, kind):
    both = sorted([str(other), str(value)])
    apart = disc(SHAPE, 30, 20, 9) * other + disc(SHAPE, 30, 60, 9) * value
    assert classes_in(run, save("apart.png", apart.astype(kind))) == both
    rim = np.where(disc(SHAPE, 30, 30, 18), other, disc(SHAPE, 30, 30, 20) * value)
    result = run("measure", save("rim.png", rim.astype(kind)), "-o", "t.csv", "--json")
    is_left_out = f"value {value} were left out" in result.err
    assert (is_left_out, len(result.json["classes"])) == (
        (True, 1) if kind == np.uint8 else (False, 2)
    )
    assert classes_in(run, "rim.png", "--labels", "classes") == both


def test_a_wide_ring_of_128_is_a_class(run):
    cell = np.where(disc(SHAPE, 30, 30, 8), 255, disc(SHAPE, 30, 30, 25) * 128)
    assert classes_in(run, save("cell.png", cell.astype(np.uint8))) == ["128", "255"]
