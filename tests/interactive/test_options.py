"""No option is silently ignored: with any prompts, it changes the result or the user is told."""

import warnings
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from examples import ball_example, disc, iou, load, make_folders, painted, save
from numpy.testing import assert_array_equal
from scipy import ndimage

import segtool
from segtool.core import steps
from segtool.core.colours import PALETTE
from segtool.core.image import Image
from segtool.editor.record import Edit, Record
from segtool.editor.replay import Replay
from segtool.interactive import tracker
from segtool.io.masks import write_mask
from segtool.methods.defaults import image_settings
from segtool.pretrained import sam
from training.protocols import coarsened

SHAPE = (90, 120)
MARKED = disc(SHAPE, 40, 35, 20)
TWIN = disc(SHAPE, 45, 92, 17)
IMAGE = painted(MARKED | TWIN, noise=20)
STROKES = np.zeros(SHAPE, np.uint8)
STROKES[38:42, 22:48], STROKES[80:83, 8:112] = 1, 2
CLICK = np.uint8(disc(SHAPE, 45, 92, 2))
BOX = (10, 14, 115, 70)

PROMPTS = {
    "strokes": {"scribbles": STROKES},
    "strokes and a click": {"scribbles": STROKES + CLICK},
    "a point": {"points": [(35, 40)]},
    "object strokes": {"scribbles": STROKES % 2},
    "box": {"box": BOX},
    "box and a click": {"box": BOX, "scribbles": CLICK},
    "box and strokes": {"box": BOX, "scribbles": STROKES},
    "rough": {"rough": np.roll(coarsened(MARKED), 4, 1)},
    "rough and strokes": {"rough": np.roll(coarsened(MARKED), 4, 1), "scribbles": STROKES},
    "exact": {"rough": MARKED},
    "exact and a click": {"rough": MARKED, "scribbles": CLICK},
    "volume": {"image": ball_example().image, "scribbles": ball_example().strokes},
    "box in a volume": {"image": ball_example().image, "box": (5, 6, 1, 35, 30, 12)},
}
# Each option, as a message names it.
OPTIONS = {
    "--method": {"method": "gfhf"},
    "--seed": {"seed": 1},
    "--no-refine": {"refine": False},
    "--keep-unmarked-regions": {"keep_unmarked_regions": True},
    "--pretrained|SAM": {"pretrained": "sam2"},
    "graph.sigma": {"settings": {"graph.sigma": 0.5}},
    "features.position": {"settings": {"features.position": 2}},
    "refine.regions": {"settings": {"refine.regions": 50}},
    "refine.smoothness": {"settings": {"refine.smoothness": 3000}},
}


class LargerDisc:
    """A stand-in for SAM, which sees the marked disc a little larger than it is."""

    def masks(self, points, box=None, previous=None):
        inside = ndimage.zoom(disc(SHAPE, 40, 35, 24), np.divide(sam.GRID, SHAPE), order=0)
        return [sam.SamMask(np.float32(20 * inside - 10), 0.95)] * (3 if previous is None else 1)


def outcome(prompts, **options):
    """Return the probabilities, or None after a refusal, and all that the user is told."""
    with (
        patch.object(sam, "encode", return_value=LargerDisc()),
        patch.object(tracker, "check_can_track"),
        patch.object(tracker, "memory_of"),
        patch.object(tracker, "recalled", return_value=LargerDisc().masks([])[0].logits),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        try:
            result = segtool.segment(**{"image": IMAGE} | PROMPTS[prompts] | options)
        except ValueError as refusal:
            return None, str(refusal)
    return result.probabilities, " ".join(str(warning.message) for warning in caught)


@cache
def plain_outcome(prompts, keep):
    return outcome(prompts, keep_unmarked_regions=keep)


def names(option, message):
    return any(name in message for name in option.split("|"))


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("prompts", PROMPTS)
@pytest.mark.slow
def test_each_option_changes_the_result_or_is_named_and_never_both(prompts, option):
    plain, said_without = plain_outcome(prompts, False)
    probabilities, said = outcome(prompts, **OPTIONS[option])
    has_effect = probabilities is not None and not np.array_equal(probabilities, plain)
    assert not said_without
    assert has_effect != names(option, said)


@pytest.mark.parametrize("option", ["--method", "--seed", "graph.sigma"])
@pytest.mark.parametrize("prompts", ["strokes", "rough"])
@pytest.mark.slow
def test_the_methods_options_reach_the_search_for_look_alikes(prompts, option):
    probabilities, said = outcome(prompts, keep_unmarked_regions=True, **OPTIONS[option])
    assert not said and not np.array_equal(probabilities, plain_outcome(prompts, True)[0])


@pytest.mark.parametrize("prompts", ["strokes", "a point", "box and strokes", "rough", "exact"])
def test_look_alikes_are_found_from_any_example(prompts):
    mask = segtool.segment(IMAGE, keep_unmarked_regions=True, **PROMPTS[prompts]).mask
    assert iou(mask, MARKED | TWIN) > 0.9


def test_the_commands_name_an_option_without_effect_once(run, tmp_path):
    make_folders(tmp_path, "ab")
    options = ["--method", "gfhf", "--set", "graph.sigma=0.5"]
    sentence = "--method and graph.sigma have no effect"
    alone = run("segment", "photos/a.png", "--box", "12,8,49,45", "-o", "m.png", *options)
    assert sentence in alone.err
    assert (
        run("batch", "photos", "--rough", "truth", "-o", "out", *options).err.count(sentence) == 1
    )
    assert "no effect" not in run("batch", "photos", "strokes", "-o", "out", *options).err
    unrefined = run(
        "batch", "photos", "strokes", "-o", "out", "--no-refine", "--keep-unmarked-regions"
    )
    assert "--keep-unmarked-regions has no effect" in unrefined.err


@pytest.mark.parametrize("option", [["--pretrained", "sam2"], ["--no-refine"]])
def test_an_option_that_a_suggestion_does_not_use_is_named(run, option):
    save("photo.png", IMAGE)
    write_mask(Path("suggested.png"), np.uint8(MARKED), PALETTE, {"editor": 1, "suggested": True})
    with patch.object(sam, "encode"), patch("segtool.pretrained.runtime.networks_for"):
        call = ["photo.png", "--rough", "suggested.png", "-o", "m.png", *option]
        assert f"{option[0]} has no effect" in run("segment", *call).err
    assert_array_equal(load("m.png") > 0, MARKED)


def test_the_editor_says_that_an_option_has_no_effect(caplog):
    settings = image_settings("gfhf")
    replay = Replay(Image(IMAGE), settings)
    with caplog.at_level("INFO", "segtool"):
        replay.follow(Record([Edit("id", [steps.Rough(MARKED)])]), settings, None)
        replay.snapshot()
    assert "--method" in caplog.text and "no effect" in caplog.text


@pytest.mark.parametrize("bands", ["3,2,1", "2", "1,3"])
def test_python_picks_a_models_bands_as_the_command_does(run, bands):
    save("photo.png", IMAGE)
    save("strokes.png", STROKES)
    run("train", "photo.png", "strokes.png", "-o", "m.npz", "--bands", bands)
    run("predict", "m.npz", "photo.png", "-o", "mask.png")
    model = segtool.load_model("m.npz")
    assert_array_equal(model.predict(IMAGE).mask, load("mask.png") > 0)
    if bands != "3,2,1":  # A program that has picked them itself keeps working.
        picked = IMAGE[..., np.array(bands.split(","), int) - 1]
        assert_array_equal(model.predict(picked).mask, load("mask.png") > 0)
        volume = np.stack([picked.squeeze()] * 2)
        assert_array_equal(model.predict(volume).mask[1], load("mask.png") > 0)
