"""The editor's server on volumes, and its windows."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from editing import click, editing, line, pixels_of, step
from examples import ball_example, iou, save, save_stack
from numpy.testing import assert_allclose, assert_array_equal

IMAGE, STROKES, TRUTH = ball_example()
OBJECT = line((14, 18, 6), (26, 18, 6), width=3)
BACKGROUND = line((4, 35, 4), (44, 35, 4), positive=False)


@pytest.fixture(autouse=True)
def stack(run):
    save_stack("in/a.tif", IMAGE)


def test_the_mask_shows_in_all_three_planes_and_segment_gives_the_same(run):
    with editing("in/a.tif") as editor:
        look = editor.ask("open", {})
        assert (look["spacing"], look["isOriented"]) == ([4, 1, 1], False)
        assert editor.send(OBJECT, BACKGROUND) == []
        editor.save()
        mask = tifffile.imread("in/a_mask.tif") > 0
        assert iou(mask, TRUTH) > 0.95
        for axis, place in enumerate((3, 20, 25)):
            shown = editor.shown(query=f"axis={axis}&slice={place}")
            assert_array_equal(shown, mask.take(place, axis))
        assert editor.facts()["slices"] == [[4, 6], [], []]
        assert editor.view("slice=3")["strokes"] is None
        assert pixels_of(editor.view("axis=1&slice=18")["strokes"])[6, 20] == 1
        assert pixels_of(editor.view("view=uncertainty&axis=2")["result"]).shape == (14, 40)
        assert editor.ask("probe?place=6,18,20") == {"values": [str(IMAGE[6, 18, 20])], "object": 1}
        assert editor.facts()["objects"][0]["size"].endswith(" voxels")  # They are micrometres.
        assert editor.request("project")[1]["exports"] == ["imagej", "table"]
        wrong = [click(5, 5), click(5, 5, 14), line((1, 1, 1), (5, 5, 5))]
        assert len(editor.send(*wrong, step("box", corners=[2, 2, 30, 30]))) == 4
        assert "cut-out needs one image" in editor.ask("cutout")["error"]
        editor.save()
    run("segment", "in/a.tif", "in/a.prompts.json", "-o", "again.tif")
    assert_array_equal(tifffile.imread("again.tif"), tifffile.imread("in/a_mask.tif"))


def test_a_class_list_keeps_a_volumes_strokes(run):
    with editing("in") as editor:
        editor.send(OBJECT, BACKGROUND)
        label = editor.change(name="dot")["label"]
        assert editor.send(step("paint", points=[(44, 3, 13)], instance=2, label=label)) == []
        editor.save()
    mask = tifffile.imread("in/masks/a.tif")
    assert iou(mask == 1, TRUTH) > 0.95
    assert np.unique(tifffile.imread("in/scribbles/a.tif")).tolist() == [0, 1, 2, 255]
    run("batch", "in", "in/scribbles", "-o", "out", "--classes", "in/labelmap.txt")
    assert_array_equal(tifffile.imread("out/a.tif"), mask)


@pytest.mark.parametrize("axes", ["ZYX", "CYX"])
def test_another_programs_stack_of_strokes_is_kept(axes):
    save_stack("strokes/a.tif", STROKES, axes)
    before = Path("strokes/a.tif").read_bytes()
    with editing("in", "--scribbles", "strokes") as editor:
        editor.send(click(5, 5, 1, positive=False))
        assert editor.facts()["slices"][0] == [1, 6]
        editor.save()
    assert Path("strokes/replaced/a.tif").read_bytes() == before
    assert_array_equal(tifffile.imread("strokes/a.tif")[6], STROKES[6])


def test_names_that_cannot_hold_a_volume_are_refused_at_once(run):
    assert ".tif" in run("draw", "in/a.tif", "-o", "mask.png", status=2).err
    assert ".tif" in run("draw", "in/a.tif", "--scribbles", "new.png", status=2).err


def test_a_narrow_window_shows_shades_that_eight_bits_would_merge():
    ramp = np.linspace(0, 4095, 512).round().astype(np.uint16)
    ramp[248:256], ramp[256:264] = 2049, 2061
    save("deep.png", np.tile(ramp, (8, 1)))
    with editing("deep.png") as editor:
        plain, narrow = (
            pixels_of(editor.ask(f"image?{query}"))[4].astype(int)
            for query in ("", "range=2000,2100")
        )
    assert_allclose(plain, ramp / 4095 * 255, atol=5)
    assert narrow[260] - narrow[252] == pytest.approx(12 / 100 * 255, abs=2)
