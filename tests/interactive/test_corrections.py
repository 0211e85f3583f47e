"""Every correct stroke helps, and what a stroke lies on survives."""

import numpy as np
import pytest
from examples import disc, iou, painted, sample
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import segtool
from segtool.core.classes import ClassMap
from segtool.core.notes import collecting
from segtool.core.prompts import Prompts
from segtool.refine.strokes import Strokes


def test_a_click_that_agrees_changes_nothing(rng):
    image, strokes, _ = sample("coffee")
    before = segtool.segment(image, strokes).labels
    for own in (1, 2):
        free = ndimage.distance_transform_edt((before == own) & (strokes == 0)) > 25
        click = disc(strokes.shape, *rng.choice(np.argwhere(free)), 5)
        assert_array_equal(segtool.segment(image, np.where(click, own, strokes)).labels, before)


def test_a_click_that_contradicts_gives_its_class_only_what_it_touches(rng):
    image, strokes, _ = sample("coffee")
    before = segtool.segment(image, strokes).labels
    for own in (1, 2):
        free = ndimage.distance_transform_edt((before != own) & (strokes == 0)) > 12
        click = disc(strokes.shape, *rng.choice(np.argwhere(free)), 5)
        found = segtool.segment(image, np.where(click, own, strokes))
        gained = (found.labels == own) & (before != own)
        # The edge stage may leave narrow gaps in what was gained.
        parts = ndimage.label(ndimage.binary_dilation(gained, iterations=3))[0]
        assert np.isin(parts[gained], parts[click]).mean() > 0.98
        without_slivers = ndimage.binary_opening(gained, iterations=2)
        assert ((found.labels != own) & (before == own)).sum() < 0.1 * without_slivers.sum()
        assert_array_equal(found.probabilities.argmax(axis=2) + 1, found.labels)


def clicked_deep_in(region, strokes, label, rng):
    free = ndimage.distance_transform_edt(region & (strokes == 0)) > 10
    return np.where(disc(strokes.shape, *rng.choice(np.argwhere(free)), 4), label, strokes)


@pytest.mark.parametrize("seed", range(3))
def test_a_click_that_agrees_with_a_corrected_mask_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    image, strokes, _ = sample("coffee")
    first = segtool.segment(image, strokes).labels
    strokes = clicked_deep_in(first == 1, strokes, 2, rng)
    corrected = segtool.segment(image, strokes).labels
    strokes = clicked_deep_in(corrected == 1, strokes, 1, rng)
    assert_array_equal(segtool.segment(image, strokes).labels, corrected)


def test_a_click_takes_back_what_a_correction_took_too_much():
    shape = (300, 400)
    body, left, right = (
        disc(shape, *place) for place in [(150, 110, 70), (150, 215, 40), (150, 285, 40)]
    )
    image = painted(np.where(body, 1, 2 * (left | right)))
    strokes = np.zeros(shape, np.uint8)
    strokes[148:152, 60:160] = 1
    strokes[280:284, 20:290] = 2
    strokes[disc(shape, 150, 215, 4)] = 1
    assert segtool.segment(image, strokes).mask[right].mean() > 0.9
    strokes[disc(shape, 150, 285, 4)] = 2
    mask = segtool.segment(image, strokes).mask
    assert mask[right].mean() < 0.3
    # Nothing shows where the two like discs part, so each click keeps what is near it.
    assert mask[body].mean() > 0.99 and mask[left].mean() > 0.5


@pytest.mark.parametrize("shape", [(300, 400), (1200, 1600)])
def test_a_click_finds_a_missed_part_whole_and_not_its_twin(shape):
    body, part, twin = (
        disc(shape, *place) for place in [(150, 110, 70), (120, 230, 25), (250, 340, 25)]
    )
    image = painted(np.where(body, 1, 2 * (part | twin)))
    strokes = np.zeros(shape, np.uint8)
    strokes[148:152, 60:160], strokes[280:284, 20:290] = 1, 2
    assert iou(segtool.segment(image, strokes).mask, body) > 0.98
    assert iou(segtool.segment(image, strokes + disc(shape, 120, 230, 4)).mask, body | part) > 0.98


@pytest.mark.parametrize("radius", [3, 12], ids=["small", "stubby"])
def test_a_click_beside_a_long_stroke_is_a_correction_and_clicks_alone_are_not(radius):
    strokes = np.zeros((200, 300), np.uint8)
    strokes[50:53, 10:200], strokes[160:164, 50:250] = 1, 2
    clicks = disc(strokes.shape, 100, 90, radius) + 2 * disc(strokes.shape, 100, 200, radius)
    clicks += disc(strokes.shape, 20, 280, 1)
    for given, initial in ((strokes + clicks, strokes), (clicks, clicks)):
        prompts = Prompts.of(given, ClassMap.of_ids([1, 2]))
        assert_array_equal(Strokes(prompts).without_corrections().scribbles, initial)


@pytest.mark.parametrize("name", ["coffee", "camera"])
def test_a_turned_image_gives_the_turned_mask(name):
    image, strokes, _ = sample(name)
    upright = segtool.segment(image, strokes)
    for k in (1, 2, 3):
        turned = segtool.segment(np.rot90(image, k), np.rot90(strokes, k))
        assert_array_equal(turned.labels, np.rot90(upright.labels, k))
        assert_allclose(turned.probabilities, np.rot90(upright.probabilities, k), atol=1e-6)


@pytest.mark.parametrize("shape", [(1500, 2000), (30, 20000)])
@pytest.mark.parametrize("with_pole", [False, True])
def test_a_wire_is_followed_past_its_stroke(shape, with_pole):
    y, x = np.indices(shape)
    off = np.abs(y - np.rint(shape[0] * (0.4 + 0.2 * np.sin(3 * x / shape[1]))))
    pole = with_pole & (x > 0.9 * shape[1])
    strokes = np.where((off == 0) & (np.abs(x / shape[1] - 0.4) < 0.15), 1, 0)
    strokes[pole & (np.abs(x / shape[1] - 0.95) < 0.02)], strokes[-3, 100 : shape[1] // 2] = 1, 2
    mask = segtool.segment(painted((off <= 1) | pole), strokes).mask
    left = x < 0.85 * shape[1]
    assert iou(mask & left, (off <= 1) & left) > 0.95
    assert not with_pole or mask[pole].mean() > 0.98


def test_dropped_look_alikes_are_pointed_out():
    for name, keep, expected in (("coins", False, 1), ("coins", True, 0), ("coffee", False, 0)):
        with collecting() as notes:
            segtool.segment(*sample(name)[:2], keep_unmarked_regions=keep)
        assert sum("--keep-unmarked-regions" in each for each in notes) == expected


@pytest.mark.parametrize("radius", [1, 4, 8])
def test_a_click_at_the_frame_does_not_make_the_object_surround_the_background(radius):
    # The object's strokes spread widely, and the background's only stroke is far from the click.
    shape = (150, 200)
    rows, columns = np.indices(shape)
    body = (rows > 45) & (abs(columns - 115) < 55)
    mirror = disc(shape, 6, 60, 12)
    areas = np.where(columns > 40, 2, 0)
    areas[body | mirror] = 1
    image = painted(areas, ((90, 90, 90), (200, 60, 50), (130, 110, 100)), noise=15)
    strokes = np.zeros(shape, np.uint8)
    strokes[55:146, [70, 71, 115, 116, 160, 161]] = 1
    strokes[40:110, 10:13] = 2
    before = segtool.segment(image, strokes).mask
    after = segtool.segment(image, strokes + disc(shape, 6, 60, radius)).mask
    assert iou(before, body) > 0.9
    assert (after & ~before & ~mirror).sum() < 0.02 * body.sum()
