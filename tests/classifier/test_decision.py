"""From scores to a mask: snapping, the threshold, the least area and the probabilities."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from examples import cell_example, disc, iou, load, painted, save, three_class_example
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import segtool
from segtool.classifier.snapping import snapped
from segtool.classifier.specks import least_area, remove_specks

PREDICT = ["predict", "m.npz", "photos", "-o", "out", "--jobs", 1]


def count(mask):
    return ndimage.label(mask, np.ones((3,) * mask.ndim))[1]


def with_dust(image):
    dusty = image.copy()
    dusty[62:66, 30:34] = dusty[30:34, 94:98] = 200
    return dusty


@pytest.fixture(scope="module")
def model():
    image, strokes, _ = cell_example()
    return segtool.train([image], [strokes])


@pytest.fixture
def stored(run, model):
    model.save("m.npz")
    save("photos/a.png", with_dust(cell_example(1, blur=2).image))


@pytest.mark.parametrize("guess", [18, 23])
@pytest.mark.parametrize("bands", [slice(0, 1), slice(0, 3), [0, 1, 2, 0, 1]])
def test_snapping_moves_a_border_onto_the_edge(guess, bands):
    truth = disc((70, 90), 35, 45, 20)
    inside = ndimage.gaussian_filter(np.float32(disc((70, 90), 35, 45, guess)), 4)
    scores = snapped(np.array([1 - inside, inside]), painted(truth)[..., bands], 0.1)
    assert iou(scores.argmax(axis=0) == 1, truth) > 0.97
    assert_allclose(scores.sum(axis=0), 1, atol=1e-4)


def test_compact_objects_are_snapped_and_faint_thin_ones_are_not(run, rng):
    def chosen(image, strokes):
        paths = save("a.png", image), save("s.png", strokes)
        return run("train", *paths, "-o", "m.npz", "--json").json["chosen"]

    assert chosen(*cell_example()[:2])["snapping"]
    rows = np.indices((128, 128))[0]
    lines = (rng.normal(120, 12, rows.shape) - 22 * (rows % 32 < 2)).astype(np.uint8)
    assert not chosen(lines, np.uint8((rows % 32 < 2) + 2 * (rows % 32 == 16)))["snapping"]


def test_the_threshold_cuts_the_probabilities_which_do_not_depend_on_it(model):
    image = cell_example(1, blur=3).image
    plain = model.predict(image)
    areas = []
    for threshold in (0.1, 0.5, 0.9):
        result = model.predict(image, threshold=threshold)
        assert_allclose(result.probabilities, plain.probabilities, atol=1e-3)
        assert (result.mask != (result.probabilities[..., 0] >= threshold)).sum() <= 1
        areas.append(result.mask.sum())
    assert areas[0] > areas[1] == plain.mask.sum() > areas[2]


def test_a_threshold_keeps_the_likeliest_of_several_objects():
    image, strokes, truth = three_class_example((2, 1, 3))
    labels = segtool.train([image], [strokes]).predict(image, threshold=0.7).labels
    assert (labels == truth).mean() > 0.97


def test_the_shell_and_python_agree_on_all_three_options(run, stored, model):
    options = ["--threshold", 0.8, "--min-area", 40, "--probabilities", "planes"]
    run(*PREDICT, *options)
    result = model.predict(load("photos/a.png"), threshold=0.8, min_area=40)
    assert_array_equal(load("out/a.png") > 0, result.mask)
    assert_array_equal(np.moveaxis(tifffile.imread("planes/a.tif"), 0, -1), result.probabilities)
    assert (count(result.mask), count(model.predict(load("photos/a.png")).mask)) == (16, 18)
    run("predict", "m.npz", "photos/a.png", *options[:-1], "one.npy")
    assert_array_equal(np.load("one.npy"), result.probabilities)


def test_resume_minds_the_options_and_the_probabilities(run, stored):
    def is_kept(*options):
        (image,) = run(*PREDICT, "--resume", "--json", *options).json["images"]
        return "resumed" in image

    for options in ([], ["--threshold", 0.8], ["--min-area", 0], ["--probabilities", "planes"]):
        assert (is_kept(*options), is_kept(*options)) == (False, True)
    Path("planes/a.tif").unlink()
    assert not is_kept("--probabilities", "planes")


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": 1},
        {"threshold": np.nan},
        {"threshold": "0.5"},
        {"min_area": -1},
        {"min_area": 2.5},
    ],
)
def test_a_bad_option_is_refused(model, options):
    with pytest.raises(ValueError, match=r"threshold|least area"):
        model.predict(cell_example().image, **options)


def test_a_threshold_needs_a_background():
    image, strokes, _ = three_class_example((7, 3, 9))
    with pytest.raises(ValueError, match="background"):
        segtool.train([image], [strokes]).predict(image, threshold=0.5)


def test_full_masks_teach_the_least_area(tmp_path):
    image, _, truth = cell_example()
    segtool.train([image], [truth]).save(tmp_path / "m.npz")
    model = segtool.load_model(tmp_path / "m.npz")
    dusty = with_dust(cell_example(1).image)
    assert count(model.predict(dusty).mask) == 16
    assert count(model.predict(dusty, min_area=0).mask) == 18


def test_specks_in_the_finished_masks_do_not_set_the_least_area():
    assert least_area(np.array([1] * 50 + [400] * 12)) == least_area(np.array([400] * 12)) > 20
    assert least_area(np.zeros(0, int)) == 0


def test_a_speck_goes_to_the_class_around_it():
    labels = np.zeros((9, 12), np.uint8)
    labels[:, 5:] = 1
    expected = labels.copy()
    labels[0, 0] = labels[4, 8] = labels[5, 9] = 2
    expected[2:5, 1] = labels[2:5, 1] = 2
    remove_specks(labels, np.array([0, 0, 3]), 0)
    assert_array_equal(labels, expected)


def test_the_least_area_of_a_volume_counts_voxels(model):
    dusty = with_dust(cell_example().image)
    assert count(model.predict(np.array([dusty] * 5), min_area=40).mask) == 18
    assert count(model.predict(dusty, min_area=40).mask) == 16
