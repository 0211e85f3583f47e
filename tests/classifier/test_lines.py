"""Classes that are made of lines."""

import numpy as np
import PIL.Image
import pytest
from examples import disc, iou
from numpy.testing import assert_allclose
from PIL import ImageDraw
from scipy import ndimage

import segtool
from segtool.classifier.lines import is_made_of_lines, smoothed_along_lines

SHAPE = (200, 200)


def lines(seed, widths):
    rng = np.random.default_rng(seed)
    canvas = PIL.Image.new("1", SHAPE)
    for width in widths:
        start, stop = rng.uniform(0, 200, 2)
        ends = [(0, start), (200, stop)] if rng.random() < 0.5 else [(start, 0), (stop, 200)]
        ImageDraw.Draw(canvas).line(ends, 1, width)
    return np.array(canvas)


def vessels(seed):
    """Return an image, its vessels, and strokes that keep to the wider ones, as people's do."""
    wide = lines(seed, [9, 5, 3])
    truth = wide | lines(seed + 100, [2] * 9)
    noise = np.random.default_rng(seed).normal(0, 8, SHAPE)
    image = np.uint8(150 - 45 * ndimage.gaussian_filter(np.float32(truth), 0.7) + noise)
    strokes = np.zeros(SHAPE, np.uint8)
    strokes[::12] = 2 * (ndimage.distance_transform_edt(~truth) > 4)[::12]
    strokes[ndimage.binary_erosion(wide)] = 1
    return image, truth, strokes


@pytest.mark.parametrize(
    ("mask", "expected"),
    [
        (lines(0, [3] * 4), True),
        (lines(0, [3] * 4) | disc(SHAPE, 100, 100, 60), False),
        (sum(disc(SHAPE, y, x, 4) for y in range(9, 200, 20) for x in (50, 90)) > 0, False),
        (sum(disc(SHAPE, 100, x, 6) for x in range(20, 75, 11)) > 0, False),
        (lines(0, [40]), False),
        (np.zeros(SHAPE, bool), False),
        (np.ones(SHAPE, bool), False),
    ],
)
def test_lines_are_long_and_narrow(mask, expected):
    assert is_made_of_lines([mask]) == expected


@pytest.mark.parametrize("turned", [False, True])
def test_smoothing_keeps_a_line_mends_its_gap_and_fades_a_dot(turned):
    scores = np.zeros((40, 40), np.float32)
    scores[10] = scores[30, 20] = 1
    scores[10, 20] = 0
    result = smoothed_along_lines(scores.T).T if turned else smoothed_along_lines(scores)
    assert_allclose(result[[10, 10, 30], [3, 20, 20]], [1, 10 / 11, 1 / 11], atol=1e-6)


@pytest.mark.parametrize("from_masks", [False, True])
def test_thin_lines_survive_strokes_on_the_wide_ones_alone(tmp_path, from_masks):
    images, truths, strokes = zip(*map(vessels, range(3)), strict=True)
    drawn = truths if from_masks else strokes
    segtool.train(images, [*drawn[:2], None]).save(tmp_path / "m.npz")
    model = segtool.load_model(tmp_path / "m.npz")
    assert model._classifier.smoothing.lines and not model._classifier.smoothing.snaps
    assert iou(model.predict(images[2]).mask, truths[2]) > 0.62  # Snapping leaves 0.53.
