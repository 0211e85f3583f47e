"""The editor on volumes, and its brightness and contrast."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from editing import editing, line, pixels_of, undo
from examples import ball_example, iou, save, save_stack
from numpy.testing import assert_allclose, assert_array_equal

IMAGE, STROKES, TRUTH = ball_example()


@pytest.fixture(autouse=True)
def stack(run):
    save_stack("in/a.tif", IMAGE)


def both(**options):
    object_id, background = (1, 0) if options else (1, 2)
    return (
        line(object_id, (14, 18), (26, 18), width=3, slice=6, **options),
        line(background, (4, 35), (44, 35), slice=4, **options),
    )


def test_the_mask_follows_on_other_slices_and_segment_gives_the_same(run):
    with editing("in/a.tif") as editor:
        assert editor.ask("open", {})["depth"] == 14
        assert editor.send(*both()) == []
        for z in (0, 3, 6):
            view = editor.ask(f"view?view=cutout&slice={z}")
            assert view["slices"] == [4, 6]
            assert pixels_of(view["scribbles"]).any() == (z == 6)
            assert_array_equal(
                pixels_of(view["result"]) == pixels_of(view["result"])[0, 0], ~TRUTH[z]
            )
        assert pixels_of(editor.ask("view?view=uncertainty&slice=3")["result"]).shape == (40, 48)
        assert editor.save() == "saved"
    run("segment", "in/a.tif", "in/a_scribbles.tif", "-o", "again.tif")
    assert_array_equal(tifffile.imread("again.tif"), tifffile.imread("in/a_mask.tif"))


def test_the_eraser_and_undo_stay_on_their_slice():
    with editing("in") as editor:
        erased = line(None, (14, 18), (26, 18), slice=5)
        editor.send(*both(), line(1, (14, 18), (26, 18), width=3, slice=5), erased)
        assert editor.ask("view")["slices"] == [4, 6]
        editor.send(undo(erased))
        assert editor.ask("view")["slices"] == [4, 5, 6]
        wrong = [line(1, (5, 5), slice=z) for z in (None, -1, 14)]
        assert len(editor.send(*wrong, {"id": "box", "box": [2, 2, 30, 30]})) == 4
        assert "cut-out needs one image" in editor.ask("cutout")["error"]


def test_a_class_list_keeps_a_volumes_strokes(run):
    with editing("in") as editor:
        editor.send(*both())
        editor.change(listed=False)
        assert editor.send(line(2, (44, 3), width=1, slice=13, listed=True)) == []
        assert (editor.ask("view")["drawn"], editor.save()) == ([0, 1, 2], "saved")
    mask = tifffile.imread("in/masks/a.tif")
    assert iou(mask == 1, TRUTH) > 0.95
    run("batch", "in", "in/scribbles", "-o", "out", "--classes", "in/labelmap.txt")
    assert_array_equal(tifffile.imread("out/a.tif"), mask)


@pytest.mark.parametrize("axes", ["ZYX", "CYX"])
def test_another_programs_stack_of_strokes_is_left_as_it_is(axes):
    save_stack("strokes/a.tif", STROKES, axes)
    before = Path("strokes/a.tif").read_bytes()
    with editing("in", "--scribbles", "strokes") as editor:
        editor.send(line(2, (5, 5), slice=1))
        assert (editor.ask("view")["slices"], editor.save()) == ([1, 6], "saved")
    assert Path("strokes/a.tif").read_bytes() == before
    assert_array_equal(tifffile.imread("strokes/edited/a.tif")[6], STROKES[6])


def test_names_that_cannot_hold_a_volume_are_refused_at_once(run):
    assert ".tif" in run("draw", "in/a.tif", "-o", "mask.png", status=2).err
    assert ".tif" in run("draw", "in/a.tif", "--scribbles", "new.png", status=2).err


def test_contrast_shows_shades_that_eight_bits_would_merge():
    ramp = np.linspace(0, 4095, 512).round().astype(np.uint16)
    ramp[248:256], ramp[256:264] = 2049, 2061
    save("deep.png", np.tile(ramp, (8, 1)))
    with editing("deep.png") as editor:
        assert editor.ask("open", {})["grey"]
        plain, bright, hard = (
            pixels_of(editor.ask(f"image?{query}"))[4].astype(int)
            for query in ("", "brightness=250", "contrast=1000")
        )
    assert_allclose(plain, ramp / 4095 * 255, atol=2)
    assert_allclose(bright, np.minimum(plain + 64, 255), atol=2)
    assert hard[260] - hard[252] == pytest.approx(12 / 4095 * 255 * 32, abs=2)
