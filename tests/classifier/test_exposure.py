"""Levelling, and the choice of whether a series needs it."""

from pathlib import Path

import numpy as np
import pytest
from examples import cell_example, iou, save
from numpy.testing import assert_allclose

import segtool
from segtool.classifier.exposure import Levelling
from segtool.core.image import Image


def exposure_of(run, images, strokes, *options):
    for k, image in enumerate(images):
        save(f"photos/{k}.png", image)
    for k, drawn in enumerate(strokes):
        save(f"strokes/{k}.png", drawn)
    report = run("train", "photos", "strokes", "-o", "m.npz", "--json", *options).json
    return report["chosen"]["exposure"]


def dimmed(image, gain):
    return np.rint(image * gain).astype(np.uint8)


def test_the_images_without_strokes_show_that_the_exposure_varies(run):
    cases = [cell_example(seed) for seed in range(6)]
    images = [
        dimmed(case.image, gain)
        for case, gain in zip(cases, (1, 1, 0.5, 0.3, 1, 0.35), strict=True)
    ]
    strokes = [case.strokes for case in cases[:2]]
    assert exposure_of(run, images, strokes) == "varies"
    assert iou(segtool.load_model("m.npz").predict(images[3]).mask, cases[3].truth) > 0.9
    assert exposure_of(run, images, strokes, "--exposure", "same") == "same"
    assert iou(segtool.load_model("m.npz").predict(images[3]).mask, cases[3].truth) < 0.5


def test_images_of_one_exposure_are_not_levelled(run):
    cases = [cell_example(seed) for seed in range(3)]
    assert exposure_of(run, [case.image for case in cases], [cases[0].strokes]) == "same"


@pytest.mark.parametrize("exposure", ["auto", "same", "varies"])
@pytest.mark.parametrize("is_drawn", [False, True])
def test_other_bands_are_refused_under_any_exposure(exposure, is_drawn):
    image, strokes, _ = cell_example()
    images = [image, np.dstack([image] * 3)]
    with pytest.raises(ValueError, match="3 bands, but the model learns from 1"):
        segtool.train(images, [strokes, strokes if is_drawn else None], exposure=exposure)


def test_tiles_that_show_different_things_keep_their_values(run):
    greys = np.array([40, 110, 180, 250])
    halves = np.indices((48, 48))[1] // 24
    rng = np.random.default_rng(0)
    areas = [halves + first for first in (0, 1, 2, 0, 1, 2)]
    images = [
        (greys[area] + rng.normal(0, 2, area.shape)).clip(0, 255).astype(np.uint8) for area in areas
    ]
    is_drawn = np.isin(np.indices((48, 48))[1], (8, 9, 38, 39))
    strokes = [np.uint8((area + 1) * is_drawn) for area in areas[:3]]
    assert exposure_of(run, images, strokes) == "same"
    assert (segtool.load_model("m.npz").predict(images[4]).labels == areas[4] + 1).mean() > 0.95
    assert exposure_of(run, images, strokes, "--exposure", "varies") == "varies"


@pytest.mark.parametrize("bands", [1, 2, 3, 5])
def test_levelled_values_do_not_depend_on_the_gain(rng, bands):
    pixels = cell_example().image[..., None] * rng.uniform(0.5, 1, bands)
    levelling = Levelling.like([Image(pixels)])
    first, second = (
        levelling.levels_of(Image(each)).applied(each) for each in (pixels, pixels * 0.4)
    )
    assert_allclose(first, second, atol=1e-4)
    assert_allclose(np.percentile(first, [2, 98]), [0, 1], atol=0.05)


@pytest.mark.parametrize("dark_objects", [False, True])
@pytest.mark.parametrize("noise", [0, 4, 15])
def test_a_blank_image_is_not_stretched_into_objects(rng, dark_objects, noise):
    def shown(image):
        return 255 - image if dark_objects else image

    image, strokes, _ = cell_example()
    model = segtool.train([shown(image)], [strokes], exposure="varies")
    blank = rng.normal(40, noise, image.shape).clip(0, 255).astype(np.uint8)
    assert not model.predict(shown(blank)).mask.any()


def test_one_small_object_is_found_in_a_wide_levelled_image(rng):
    image, strokes, truth = cell_example()
    model = segtool.train([image], [strokes], exposure="varies")
    wide = rng.normal(40, 4, (400, 400)).astype(np.uint8)
    wide[:32, :32] = image[:32, :32]
    assert iou(model.predict(wide).mask, np.pad(truth[:32, :32], (0, 368))) > 0.75


def test_a_volume_is_levelled_as_one(rng):
    image, strokes, truth = cell_example()
    model = segtool.train([image], [strokes], exposure="varies")
    faint = np.where(truth, image // 3, image)  # By itself, it would be stretched into cells.
    mask = model.predict(np.array([image, faint])).mask
    assert iou(mask[0], truth) > 0.9 and not mask[1].any()


def test_pixels_without_data_do_not_count():
    pixels = cell_example().image[..., None]
    valid = np.indices(pixels.shape[:2])[0] < 64
    levelling = Levelling.like([Image(pixels)])
    levels = levelling.levels_of(Image(np.where(valid[..., None], pixels, 255), valid=valid))
    assert_allclose(levels.span, levelling.levels_of(Image(pixels[:64])).span, rtol=0.02)


def test_an_unknown_exposure_is_refused(run):
    image, strokes, _ = cell_example()
    with pytest.raises(ValueError, match='"same" or "varies"'):
        segtool.train([image], [strokes], exposure="differs")
    assert "varies" in run("train", "a", "b", "-o", "m.npz", "--exposure", "x", status=2).err
    assert not Path("m.npz").exists()
