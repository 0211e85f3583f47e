"""Volumes from Python, on made-up shapes whose truth is exact."""

import numpy as np
import pytest
from examples import ball, ball_example, iou, scanned
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import segtool
from segtool.core.orientation import Orientation
from segtool.core.resample import resize_plane, shrink, volume_within
from segtool.refine.strokes import connected_parts
from segtool.refine.volume_filters import VolumeFilters
from training.protocols import coarsened

SHAPE = (30, 44, 50)


def strokes_on(*slices, x=25):
    strokes = np.zeros(SHAPE, np.uint8)
    for z in slices:
        strokes[z, 21:24, x - 4 : x + 5], strokes[z, 2:5, 3:47], strokes[z, 39:42, 3:47] = 1, 2, 2
    return strokes


def test_a_class_ends_where_its_object_ends():
    image, strokes, truth = ball_example()
    found = segtool.segment(image, strokes)
    assert iou(found.mask, truth) > 0.98
    assert_array_equal(found.mask.any(axis=(1, 2)), truth.any(axis=(1, 2)))
    assert_allclose(found.probabilities.sum(axis=-1), 1, atol=1e-5)
    assert_array_equal(np.array(found.classes)[found.probabilities.argmax(axis=-1)], found.labels)
    assert segtool.score(found.mask, truth).iou == pytest.approx(iou(found.mask, truth))


def test_a_tube_runs_through_the_whole_stack():
    tube = ball(SHAPE, (0, 22, 25), (1e6, 8, 8))
    assert iou(segtool.segment(scanned(tube), strokes_on(4)).mask, tube) > 0.98


def test_a_look_alike_further_on_needs_a_stroke_or_the_option():
    near, far = (ball(SHAPE, (z, 22, 25), (5, 10, 10)) for z in (7, 22))
    image = scanned(near | far)
    assert iou(segtool.segment(image, strokes_on(7)).mask, near) > 0.98
    assert iou(segtool.segment(image, strokes_on(7, 22)).mask, near | far) > 0.98
    kept = segtool.segment(image, strokes_on(7), keep_unmarked_regions=True)
    assert iou(kept.mask, near | far) > 0.95


def test_a_stroke_takes_a_touching_look_alike_away():
    one, other = (ball(SHAPE, (15, 22, x), (9, 10, 11)) for x in (14, 35))
    strokes = strokes_on(15, x=14)
    strokes[15, 21:24, 29:43] = 2
    assert iou(segtool.segment(scanned(one | other), strokes).mask, one) > 0.93


@pytest.mark.parametrize("order", [(1, 0, 2), (2, 1, 0)])
def test_strokes_may_lie_in_any_plane(order):
    image, strokes, truth = (own.transpose(order) for own in ball_example())
    assert iou(segtool.segment(image, strokes).mask, truth) > 0.98


def test_each_slice_may_show_another_class():
    areas = ball(SHAPE, (8, 22, 16), 7) + 2 * ball(SHAPE, (21, 22, 34), 7)
    strokes = np.zeros(SHAPE, np.uint8)
    strokes[8, 21:24, 12:20], strokes[17:25, 22, 33:36], strokes[1, 2:5] = 5, 9, 7
    labels = segtool.segment(scanned(areas), strokes).labels
    assert min(iou(labels == own, areas == k) for k, own in enumerate((7, 5, 9))) > 0.95


def test_spacing_counts_whichever_axis_is_thick_and_in_any_unit():
    image, strokes, truth = ball_example()
    image = scanned(truth, noise=45)
    found = segtool.segment(image, strokes, spacing=(3, 1, 1)).labels
    turned = segtool.segment(
        *(np.moveaxis(own, 0, 2) for own in (image, strokes)), spacing=(2, 2, 6)
    )
    assert_array_equal(np.moveaxis(turned.labels, 2, 0), found)
    assert (found != segtool.segment(image, strokes).labels).any()


@pytest.mark.parametrize("spacing", [(1, 1, 1), (3, 1, 1)])
def test_the_order_and_direction_of_the_axes_do_not_matter(spacing, rng):
    truth = ball((20, 24, 24), (9, 10, 13), (6, 7, 8))
    image = scanned(truth, noise=50)
    strokes = np.zeros(truth.shape, np.uint8)
    strokes[9, 10, 8:18], strokes[9, 21, 2:22], strokes[3, 2:5, 2:5] = 1, 2, 1
    expected = segtool.segment(image, strokes, spacing=spacing).labels
    turn = Orientation(tuple(rng.permutation(3)), tuple(rng.random(3) < 0.5))
    steps = np.take(spacing, turn.axes)
    found = segtool.segment(turn.turn(image), turn.turn(strokes), spacing=steps)
    assert_array_equal(found.labels, turn.turn(expected))


def test_a_box_a_rough_mask_and_the_objects_strokes_each_find_a_ball():
    image, strokes, truth = ball_example()
    for prompts in (
        {"box": (5, 6, 1, 35, 30, 12)},
        {"rough": np.roll(coarsened(truth, 4), 2, axis=2)},
        {"scribbles": strokes % 2},
    ):
        assert iou(segtool.segment(image, **prompts).mask, truth) > 0.9


def test_a_click_corrects_another_tools_mask_in_three_dimensions_and_nowhere_else():
    shape = (30, 60, 150)
    found, missed, unwanted = (ball(shape, (15, 30, x), 10) for x in (25, 75, 125))
    image = scanned(found | missed | unwanted)
    assert_array_equal(segtool.segment(image, rough=found).mask, found)
    corrected = segtool.segment(image, rough=found, points=[(75, 30, 15)]).mask
    assert iou(corrected[..., 50:], missed[..., 50:]) > 0.9
    assert_array_equal(corrected[..., :50], found[..., :50])


def test_a_click_changes_only_what_is_joined_to_it_and_only_to_its_class():
    near, far = (ball(SHAPE, (z, 22, 25), (5, 10, 10)) for z in (7, 22))
    image = scanned(near | far, noise=35)
    strokes = strokes_on(7)
    strokes[7, 21:24, 17:34] = 1
    before = segtool.segment(image, strokes).mask
    strokes[22, 21:24, 24:27] = 1
    after = segtool.segment(image, strokes).mask
    assert_array_equal(after[:14], before[:14])
    assert not (before & ~after).any()
    # In this much noise the corrector stops short, and does not spill.
    assert after[far].mean() > 0.55 and far[14:][after[14:]].mean() > 0.95


def test_a_correction_does_not_depend_on_which_id_the_surroundings_have():
    body, part = (ball(SHAPE, (15, 22, x), 6) for x in (9, 25))
    image = scanned(body | part, noise=25)
    strokes = np.zeros(SHAPE, np.uint8)
    strokes[15, 17:28, 9], strokes[15, 3, 3:47], strokes[15, 21:24, 24:27] = 1, 2, 1
    swapped = np.array([0, 2, 1], np.uint8)[strokes]
    assert_array_equal(~segtool.segment(image, swapped).mask, segtool.segment(image, strokes).mask)


def test_soft_tissue_is_told_apart_beside_air_and_bone():
    organ, bone = ball(SHAPE, (15, 20, 25), (9, 9, 13)), ball(SHAPE, (0, 37, 25), (1e6, 3, 3))
    body = ball(SHAPE, (0, 22, 25), (1e6, 21, 24))
    image = scanned(1 * body + organ + 2 * bone, shades=(-1000, 40, 80, 1000), noise=12)
    strokes = np.zeros(SHAPE, np.uint8)
    strokes[15, 19:22, 19:31], strokes[15, 5:8, 16:34], strokes[15, 14:30, 5:8] = 1, 2, 2
    assert iou(segtool.segment(image, strokes).mask, organ) > 0.93


def test_a_small_object_in_a_large_volume_is_found():
    truth = ball((60, 150, 150), (20, 100, 50), 4)
    strokes = np.zeros(truth.shape, np.uint8)
    strokes[20, 100, 48:53], strokes[20, 70, 20:120] = 1, 2
    assert iou(segtool.segment(scanned(truth), strokes).mask, truth) > 0.95


@pytest.mark.parametrize("bands", [2, 3, 5])
def test_one_channel_of_several_may_show_the_object(bands):
    image, strokes, truth = ball_example()
    channels = [*(scanned(truth & False, k) for k in range(1, bands)), image]
    assert iou(segtool.segment(np.stack(channels, axis=-1), strokes).mask, truth) > 0.95


def test_the_published_method_runs_on_voxels():
    image, strokes, truth = ball_example()
    assert iou(segtool.segment(image, strokes, refine=False).mask, truth) > 0.95


@pytest.mark.slow
def test_any_volume_keeps_its_strokes_and_gives_one_mask(rng):
    shape = (*rng.integers(1, 12, 2), rng.integers(5, 30))
    image, strokes = rng.normal(size=shape), rng.integers(1, 4, shape) * (rng.random(shape) < 0.1)
    strokes.flat[:2] = 1, 2
    spacing = rng.uniform(0.3, 5, 3)
    labels = segtool.segment(image, strokes, spacing=spacing).labels
    assert_array_equal(labels[strokes > 0], strokes[strokes > 0])
    assert_array_equal(segtool.segment(image, strokes, spacing=spacing).labels, labels)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"spacing": (1, 1)}, "each of 3 axes"),
        ({"spacing": (1, 0, 1)}, "positive"),
        ({"spacing": (1, np.nan, 1)}, "positive"),
        ({"box": (2, 2, 30, 30)}, "six numbers"),
        ({"box": (2, 2, 20, 30, 30, 25)}, "outside the volume, which is 48 x 40 x 14"),
        ({"subject": True}, "needs one image"),
        ({"scribbles": ball_example().strokes[1:]}, "the same size"),
    ],
)
def test_what_cannot_be_used_is_named(given, words):
    image, strokes, _ = ball_example()
    with pytest.raises(ValueError, match=words):
        segtool.segment(image, **{"scribbles": strokes} | given)


def test_a_model_of_volumes_predicts_volumes_and_slices_alike():
    image, strokes, truth = ball_example()
    other = scanned(truth[::-1, ::-1], seed=1)
    model = segtool.train([image, other], [strokes, None])
    found = model.predict(other)
    assert iou(found.mask, truth[::-1, ::-1]) > 0.9
    assert_array_equal(model.predict(other[7]).labels, found.labels[7])
    assert_allclose(model.predict(other[7]).probabilities, found.probabilities[7])
    with pytest.raises(ValueError, match="3 bands"):
        model.predict(np.zeros((40, 48, 3)))


def test_resampling_agrees_with_scipy_and_with_block_means(rng):
    values = rng.random((4, 6, 8)).astype(np.float32)
    zoomed = ndimage.zoom(values, (3, 2, 1.5), order=1, mode="nearest", grid_mode=True)
    assert_allclose(resize_plane(values, zoomed.shape), zoomed, atol=1e-5)
    means = values.reshape(2, 2, 2, 3, 2, 4).mean(axis=(1, 3, 5))
    assert_allclose(shrink(values[None], (2, 2, 2))[0], means, atol=1e-5)


def test_the_working_size_thins_the_finest_axes_first():
    assert volume_within((10, 400, 400), np.array([8.0, 1, 1]), 100_000) == (10, 100, 100)
    assert volume_within((5, 6, 7), np.ones(3), 1000) == (5, 6, 7)


def test_spreading_is_a_gaussian_in_real_distances(rng):
    values, spacing = rng.random((1, 21, 41, 41)).astype(np.float32), np.array([2.0, 1, 1])
    filters = VolumeFilters(
        np.ones_like(values[0]), values > 0.5, spacing
    )  # The object is 41 across.
    expected = ndimage.gaussian_filter(values[0], 0.05 * 41 / spacing)
    inner = np.s_[5:-5, 9:-9, 9:-9]
    assert_allclose(filters.blur(values, 0.05)[0][inner], expected[inner], atol=1e-4)


def test_a_fibre_that_supervoxels_cannot_show_is_followed_through_the_slices():
    z, y, x = np.ogrid[:40, :200, :200]
    fibre = np.hypot(z - 20 - np.maximum(x - 120, 0) / 6, y - 100 - 40 * np.sin(x / 30)) < 1.5
    strokes = np.zeros(fibre.shape, np.uint8)
    strokes[20], strokes[20, 10:13, 20:180] = fibre[20], 2
    assert iou(segtool.segment(scanned(fibre), strokes).mask, fibre) > 0.9


def test_parts_are_those_of_ndimage_on_any_number_of_axes(rng):
    for shape in ((9, 11), (5, 6, 7)):
        inside = rng.random(shape) < 0.9 / 2 ** len(shape)
        expected = ndimage.label(inside, np.ones((3,) * len(shape)))[0][inside]
        assert_array_equal(connected_parts(np.flatnonzero(inside), shape) + 1, expected)


def test_a_click_on_a_missed_part_of_a_volume_adds_it_and_not_its_twin():
    body, part, twin = (ball(SHAPE, (15, 22, x), 6) for x in (9, 25, 41))
    image = scanned(body | part | twin)
    strokes = np.zeros(SHAPE, np.uint8)
    strokes[15, 17:28, 9], strokes[15, 3, 3:47], strokes[15, 40, 3:47] = 1, 2, 2
    assert iou(segtool.segment(image, strokes).mask, body) > 0.9
    strokes[15, 21:24, 24:27] = 1
    assert iou(segtool.segment(image, strokes).mask, body | part) > 0.9
