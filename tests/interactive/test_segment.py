"""What segtool.segment promises, whatever the photo."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import numpy as np
import pytest
from examples import disc, disc_example, iou, painted, sample, three_class_example
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from threadpoolctl import threadpool_limits

import segtool
from segtool.core import threads
from segtool.methods.table import METHODS

both_ways = pytest.mark.parametrize("refine", [True, False])


@pytest.mark.parametrize(
    "name, refine, recorded",
    [
        ("coffee", True, 0.989),
        ("horse", True, 0.976),
        ("coffee", False, 0.843),
        ("horse", False, 0.974),
    ],
)
def test_samples_keep_their_recorded_scores(name, refine, recorded):
    image, strokes, truth = sample(name)
    found = segtool.segment(image, strokes, refine=refine)
    assert segtool.score(found.mask, truth).iou == pytest.approx(recorded, abs=0.01)


@both_ways
@pytest.mark.parametrize("method", METHODS)
def test_every_method_separates_three_plain_classes(method, refine):
    image, strokes, truth = three_class_example((7, 40, 300))
    priors = {"rmgt.priors": "7,1.5,1.5"} if method == "rmgt" and not refine else {}
    result = segtool.segment(image, strokes, method=method, refine=refine, settings=priors)
    assert result.classes == (7, 40, 300)
    assert (result.labels == truth).mean() > (0.98 if refine else 0.85)


@pytest.mark.parametrize(
    "settings",
    [
        {"features.set": "bank"},
        {"preselect.clustering": "sfcm"},
        {"preselect.clustering": "ssfcm"},
        {"preselect.samples": 0},
        {"sample.unlabelled": 0},
        {"sample.per_class": 1},
        {"graph.sigma": "auto"},
        {"refine.smoothness": 0},
        {"refine.regions": 100},
    ],
)
def test_settings_change_the_result_and_keep_it_sound(settings):
    image, strokes, truth = sample("horse")
    result = segtool.segment(image, strokes, settings=settings)
    assert iou(result.mask, truth) > 0.75
    assert not np.array_equal(result.probabilities, segtool.segment(image, strokes).probabilities)


@both_ways
@pytest.mark.parametrize(
    "seed",  # The slow ones draw hundreds of separate pixels, and each is a correction.
    [0, 2, 3, 4, 5, 8, 9, 10, 11, *(pytest.param(k, marks=pytest.mark.slow) for k in (1, 6, 7))],
)
def test_any_strokes_are_kept_and_probabilities_agree(seed, refine):
    rng = np.random.default_rng(seed)
    shape, classes = tuple(rng.integers(3, 90, 2)), int(rng.integers(2, 6))
    image = rng.random((*shape, rng.integers(1, 7))) * 10.0 ** rng.integers(-6, 6)
    strokes = rng.integers(1, classes + 1, shape) * (rng.random(shape) < rng.random() ** 3)
    strokes.flat[:classes] = np.arange(1, classes + 1)
    result = segtool.segment(image, strokes, refine=refine)
    assert_array_equal(result.labels[strokes > 0], strokes[strokes > 0])
    assert result.probabilities.min() >= 0
    assert_allclose(result.probabilities.sum(axis=2), 1, atol=1e-5)
    assert_array_equal(result.probabilities.argmax(axis=2) + 1, result.labels)


@both_ways
@pytest.mark.parametrize("name, swap", [("coffee", [0, 2, 1]), ("camera", [0, 9, 4, 6])])
def test_swapping_ids_swaps_the_result(name, swap, refine):
    (image, strokes, _), swap = sample(name), np.array(swap)
    plain = segtool.segment(image, strokes, refine=refine).labels
    assert_array_equal(segtool.segment(image, swap[strokes], refine=refine).labels, swap[plain])


@pytest.mark.parametrize("name", ["coffee", "camera"])
def test_depth_and_layout_do_not_matter(name):
    image, strokes, _ = sample(name)
    expected = segtool.segment(image, strokes).labels
    copies = [
        image * np.uint16(257),
        image / 255,
        image / np.float32(255),
        image * np.int16(16) - 999,
    ]
    copies += [np.asfortranarray(image), np.dstack([image, np.full(strokes.shape, 255, np.uint8)])]
    for copy in copies:
        assert_array_equal(segtool.segment(copy, strokes).labels, expected)


@pytest.mark.parametrize("refine", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_the_thread_count_does_not_matter(monkeypatch, refine):
    image, strokes = (np.kron(a, np.ones((2, 2), np.uint8)) for a in sample("camera")[:2])
    found = []
    for count in (1, 3):  # However many cores there are.
        monkeypatch.setattr(threads, "thread_count", lambda count=count: count)
        with (
            threadpool_limits(count),
            patch.object(threads, "ThreadPoolExecutor", wraps=ThreadPoolExecutor) as pool,
        ):
            found.append(segtool.segment(image, strokes, refine=refine).probabilities)
        assert pool.called == (count > 1)
    assert_array_equal(*found)


@both_ways
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(1, 2), (1, 90), (90, 1), (20, 20)])
def test_flat_and_thin_images_work_with_one_pixel_a_class(shape, method, refine):
    strokes = np.zeros(shape, int)
    strokes.flat[[0, -1]] = 1, 2
    labels = segtool.segment(np.zeros(shape), strokes, method=method, refine=refine).labels
    assert (labels.flat[0], labels.flat[-1]) == (1, 2)
    assert set(labels.flat) == {1, 2}


@pytest.mark.parametrize("length", [300, 400_000])
def test_one_row_is_cut_at_its_step(length):
    truth = np.arange(length)[None] < length // 3
    strokes = np.zeros(truth.shape, int)
    strokes[0, [5, -5]] = 1, 2
    assert (segtool.segment(painted(truth), strokes).mask == truth).mean() > 0.999


@both_ways
def test_a_fully_marked_image_comes_back(refine):
    image, _, truth = disc_example()
    assert_array_equal(segtool.segment(image, 2 - truth, refine=refine).mask, truth)


def test_one_pixel_a_class_is_enough_on_a_large_photo():
    truth = disc((1500, 2000), 700, 800, 400)
    strokes = np.zeros(truth.shape, np.uint8)
    strokes[701, 803], strokes[1301, 1703] = 1, 2
    assert iou(segtool.segment(painted(truth), strokes).mask, truth) > 0.998


@pytest.mark.parametrize("colours", [((50, 90, 160), (210, 160, 60)), ((90,), (140,))])
@pytest.mark.parametrize("kind", ["ring", "parts", "corner", "half", "nearly all", "speck"])
def test_objects_need_not_be_one_centred_blob(kind, colours):
    shape = (240, 320)
    truth, inside, outside = {
        "ring": (disc(shape, 120, 150, 90) & ~disc(shape, 120, 150, 45), [(52, 150)], (20, 290)),
        "parts": (
            disc(shape, 60, 60, 35) | disc(shape, 180, 250, 40),
            [(60, 60), (180, 250)],
            (120, 160),
        ),
        "corner": (disc(shape, 240, 0, 170), [(190, 50)], (60, 240)),
        "half": (np.indices(shape)[0] > 100, [(170, 160)], (40, 160)),
        "nearly all": (~disc(shape, 0, 320, 80), [(140, 120)], (25, 295)),
        "speck": (disc(shape, 50, 70, 9), [(50, 70)], (150, 200)),
    }[kind]
    strokes = 2 * disc(shape, *outside, 5) + sum(disc(shape, *place, 3) for place in inside)
    assert iou(segtool.segment(painted(truth, colours), strokes).mask, truth) > 0.95


def test_unmarked_look_alikes_are_kept_only_on_request():
    image, strokes, _ = sample("coins")
    for keep, coins in ((False, 2), (True, 24)):
        mask = segtool.segment(image, strokes, keep_unmarked_regions=keep).mask
        sizes = np.bincount(ndimage.label(mask)[0][mask])
        assert ((sizes > 800) & (sizes < 4000)).sum() == coins
        assert mask.sum() < 2000 * coins


def test_a_stroke_on_a_wrong_region_corrects_it_all():
    body, patch = disc((200, 300), 100, 100, 60), disc((200, 300), 100, 185, 40)
    image = painted(np.where(body, 1, 2 * patch), [(50, 90, 160), (210, 160, 60), (190, 150, 90)])
    strokes = disc(body.shape, 100, 90, 6) + 2 * disc(body.shape, 180, 270, 6)
    click = disc(body.shape, 100, 195, 4)
    assert iou(segtool.segment(image, strokes + click).mask, body | patch) > 0.98
    mask = segtool.segment(image, strokes + 2 * click).mask
    # The edge is so faint that the cut may go straight across the neck.
    assert mask[patch & ~body].mean() < 0.02 and mask[body & ~patch].mean() > 0.98


def test_edges_follow_fine_teeth_at_full_size():
    y, x = np.ogrid[-750:750, -1000:1000]
    truth = np.hypot(y, x) < 500 + 10 * np.sign(np.sin(150 * np.arctan2(y, x)))
    strokes = (np.hypot(y, x) < 40) + 2 * (np.hypot(y, x + 850) < 40)
    wrong = segtool.segment(painted(truth), strokes).mask != truth
    assert wrong.sum() / (truth & ~ndimage.binary_erosion(truth)).sum() < 0.5


def test_ids_and_the_object_are_the_callers():
    image, strokes, truth = disc_example()
    voc = segtool.segment(image, np.array([255, 15, 0], np.uint8)[strokes], unmarked=255)
    assert (voc.classes, voc.labels.dtype) == ((0, 15), np.uint8)
    assert iou(voc.mask, truth) > 0.98
    with pytest.raises(ValueError, match="foreground="):
        _ = segtool.segment(image, 3 * strokes).mask
    assert iou(~segtool.segment(image, 3 * strokes, foreground=6).mask, truth) > 0.98
    with pytest.raises(dataclasses.FrozenInstanceError):
        voc.labels = None


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"scribbles": np.zeros((60, 80))}, "no strokes"),
        ({"scribbles": 2 * np.eye(60, 80)}, "background"),
        ({"scribbles": np.eye(80, 60)}, "the same size"),
        ({"scribbles": np.full((60, 80), 0.5)}, "whole numbers"),
        ({"scribbles": np.arange(4800).reshape(60, 80)}, "limit of 255 classes"),
        ({"image": np.full((60, 80), np.nan)}, "NaN"),
        ({"image": np.zeros((60, 80, 65))}, "bands"),
        ({"image": "photo.png"}, "array of numbers"),
        ({"method": "best"}, "gt-border"),
        ({"settings": {"graph.neighbours": 3}}, "did you mean graph.neighbors"),
        ({"settings": {"graph.neighbors": 2.5}}, "whole number"),
        ({"settings": {"graph.sigma": float("nan")}}, "graph.sigma must be"),
        ({"settings": {"lgc.alpha": 0.5}}, "no setting of gt-border"),
        ({"seed": -1}, "seed"),
        ({"foreground": 3}, "none of the classes"),
        ({"pretrained": "sam2", "refine": False}, "refine"),
    ],
)
def test_bad_calls_name_their_cause(change, cause):
    image, strokes, _ = disc_example()
    with pytest.raises(ValueError, match=cause):
        segtool.segment(**{"image": image, "scribbles": strokes} | change)


def test_a_class_shows_through_a_hole_in_another_without_a_stroke_there():
    shape = (160, 200)
    areas = (
        disc(shape, 80, 100, 65) + disc(shape, 80, 100, 40).astype(int) - disc(shape, 80, 100, 18)
    )
    strokes = np.zeros(shape, np.uint8)
    strokes[3:6, 20:180], strokes[26:29, 80:120], strokes[49:52, 85:115] = 1, 2, 3
    assert (segtool.segment(painted(areas), strokes).labels == areas + 1).mean() > 0.99
