"""train and predict, from the shell and from Python."""

import json
import re
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from examples import (
    ROOT,
    disc,
    disc_example,
    iou,
    load,
    make_folders,
    painted,
    save,
    three_class_example,
)
from numpy.testing import assert_allclose, assert_array_equal

import segtool
from segtool.classifier import features
from segtool.core.colours import PALETTE
from segtool.features import filters
from segtool.io.masks import write_mask
from segtool.methods.table import METHODS

SERIES = ROOT / "sample_series"
TRAIN, PREDICT = (
    ["train", "photos", "strokes", "-o", "m.npz"],
    ["predict", "m.npz", "photos", "-o", "out", "--jobs", 1],
)


@pytest.fixture
def folders(run):
    make_folders(Path(), "abc")
    for name in "bc":
        Path(f"strokes/{name}.png").unlink()


@pytest.fixture(scope="module")
def cells():
    images = [load(path) for path in sorted((SERIES / "images").iterdir())]
    strokes = [load(path) for path in sorted((SERIES / "scribbles").iterdir())]
    return segtool.train(images, strokes + [None] * 7, exposure="varies"), images


def test_the_samples_give_one_model_and_one_mask_from_the_shell_and_from_python(run, cells):
    call = ["train", SERIES / "images", SERIES / "scribbles", "-o", "m.npz"]
    report = run(*call, "--exposure", "varies", "--json").json
    assert (report["drawn"], report["undrawn"], len(report["draw_next"])) == (3, 7, 5)
    assert report["accuracy"] > 0.9
    call = [
        "predict",
        "m.npz",
        SERIES / "images",
        "-o",
        "out",
        "--truth",
        SERIES / "truth",
        "--json",
    ]
    report = run(*call, "--overlays", "seen", "--jobs", 2).json
    assert report["mean"]["iou"] > 0.85 and len(list(Path("seen").iterdir())) == 10
    assert all(0.5 < image["confidence"] <= 1 for image in report["images"])
    for model in (cells[0], segtool.load_model("m.npz")):
        assert_array_equal(model.predict(cells[1][9]).mask, load("out/10.png") == 255)


def test_the_manuals_two_commands_run(run):
    shutil.copytree(SERIES, "sample_series")
    page = (ROOT / "docs/training.md").read_text("utf-8")
    train, predict = re.findall(r"(?m)^segtool ((?:train|predict) .*)", page)
    assert "Draw next" in run(*train.split()).out
    assert "mean of 10" in run(*predict.split()).out


def test_an_image_unlike_the_series_has_the_least_confidence(run, cells):
    cells[0].save("m.npz")
    save("photos/usual.png", cells[1][5])
    save("photos/strange.png", 255 - cells[1][5])
    strange, usual = run(*PREDICT, "--json").json["images"]
    assert strange["confidence"] < usual["confidence"] / 2


@pytest.mark.parametrize(
    ("radius", "snaps", "lines"), [(0, False, (1,)), (1, True, ()), (12, False, ())]
)
@pytest.mark.slow
def test_tiles_do_not_change_the_result(cells, monkeypatch, radius, snaps, lines):
    fitted = cells[0]._classifier
    smoothing = replace(fitted.smoothing, radius=radius, snaps=snaps, lines=lines)
    model = segtool.Model(replace(fitted, smoothing=smoothing))
    image = np.tile(cells[1][4], (3, 3, 1))[:565, :701]
    whole = model.predict(image)
    probabilities = whole.probabilities
    monkeypatch.setattr(features, "TILE", 256)
    tiled = model.predict(image)
    assert_array_equal(tiled.labels, whole.labels)
    assert_allclose(tiled.probabilities, probabilities, atol=1e-3)


def test_every_octave_is_the_same_in_a_window_and_at_single_pixels(rng):
    image = rng.integers(256, size=(700, 41, 2), dtype=np.uint8)
    whole, start = filters.FilterBank(image), 5 * filters.STEP
    rows = slice(start + filters.MARGIN, start + filters.MARGIN + 30)
    part = filters.FilterBank(image[start : rows.stop + filters.MARGIN])
    assert_allclose(
        part.rows(slice(filters.MARGIN, filters.MARGIN + 30)), whole.rows(rows), atol=1e-6
    )
    y, x = rng.integers(700, size=50), rng.integers(41, size=50)
    assert_allclose(whole.at(y, x), whole.rows(slice(0, 700))[:, y, x], atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.slow
def test_every_method_trains_and_is_stored(method, tmp_path):
    first, other = disc_example(), disc_example(1)
    few = {"sample.per_class": 60, "sample.unlabelled": 200}
    model = segtool.train([first.image], [first.strokes], method=method, settings=few)
    model.save(tmp_path / "m.npz")
    assert iou(segtool.load_model(tmp_path / "m.npz").predict(other.image).mask, other.truth) > 0.9


@pytest.mark.parametrize("bands", [1, 2, 7])
def test_any_bands_and_range_are_scaled_alike_across_images(bands):
    truth, (_, strokes, first) = disc((60, 80), 40, 50, 12), disc_example()
    grain = np.random.default_rng(0).normal(0, 0.03, (60, 80, bands))
    model = segtool.train([1e-4 * (first[..., None] + grain)], [strokes])
    assert iou(model.predict(1e-4 * (truth[..., None] + grain)).mask, truth) > 0.9
    assert not model.predict(1e-4 * grain).mask.any()  # Stretched by itself, it would have objects.


def test_images_may_each_show_some_classes_and_masks_keep_the_ids(run):
    image, strokes, truth = three_class_example((7, 3, 9))
    for name, absent in (("a", 3), ("b", 9)):
        save(f"photos/{name}.png", image)
        save(f"strokes/{name}.png", np.where(strokes == absent, 0, strokes))
    save("photos/c.png", image[40:])
    run(*TRAIN)
    run(*PREDICT)
    assert (load("out/a.png") == truth).mean() > 0.98
    assert np.unique(load("out/c.png")[5:]).tolist() == [7]


@pytest.mark.parametrize("form", ["mask", "ids", "painted", "lone classes", "mixed"])
def test_every_form_teaches_the_same(run, folders, form):
    _, strokes, truth = disc_example()
    colours = np.array([(0, 0, 0), (0, 255, 0), (255, 0, 0)], np.uint8)
    files = {
        "mask": [truth],
        "ids": [truth.astype(np.uint8)],
        "painted": [colours[strokes]],
        "lone classes": [strokes * (strokes == 1), strokes * (strokes == 2)],
        "mixed": [strokes, colours[strokes], truth],
    }
    for name, pixels in zip("abc", files[form], strict=False):
        save(f"strokes/{name}.png", pixels)
    run(*TRAIN)
    run(*PREDICT)
    assert iou(load("out/c.png") == 255, truth) > 0.93


def test_the_editors_green_and_red_join_a_third_class_of_another_file(run):
    image, strokes, truth = three_class_example((2, 1, 3))
    for name, absent in (("a", 3), ("b", 1)):
        save(f"photos/{name}.png", image)
        write_mask(Path(f"strokes/{name}.png"), strokes * (strokes != absent), PALETTE)
    run(*TRAIN)
    run(*PREDICT)
    assert (load("out/a.png") == truth).mean() > 0.98


def test_a_class_list_goes_with_the_model(run, folders):
    Path("classes.txt").write_text("cell\n")
    run(*TRAIN, "--classes", "classes.txt")
    (first, *_) = run(*PREDICT, "--scribbles", "strokes", "--json").json["images"]
    assert first["classes"] == {"0": "background", "1": "cell"}
    assert iou(load("out/b.png") == 1, disc_example().truth) > 0.93


@pytest.mark.parametrize("radius", [8, 40])
def test_a_click_corrects_the_object_under_it_and_nothing_else(run, folders, radius):
    shape = (1200, 1600) if radius == 8 else (200, 300)
    wrong, right = disc(shape, 100, 70, radius), disc(shape, 100, 220, radius)
    save("wide.png", painted(wrong | right))
    save("click.png", np.uint8(2) * disc(shape, 100, 70, min(radius - 1, 6)))
    run(*TRAIN)
    run("predict", "m.npz", "wide.png", "-o", "plain.png")
    run("predict", "m.npz", "wide.png", "-o", "corrected.png", "--scribbles", "click.png")
    plain, corrected = load("plain.png") > 0, load("corrected.png") > 0
    assert plain[wrong].mean() > 0.6 and corrected[wrong].mean() < 0.1
    assert_array_equal(corrected[:, 150:], plain[:, 150:])


def test_resume_keeps_only_masks_of_the_same_model(run, folders):
    run(*TRAIN)
    run(*PREDICT)
    kept = run(*PREDICT, "--resume", "--json").json["images"]
    assert all(image["resumed"] and "confidence" in image for image in kept)
    save("strokes/a.png", np.roll(disc_example().strokes, 1, 0))
    run(*TRAIN)
    assert not any(
        "resumed" in image for image in run(*PREDICT, "--resume", "--json").json["images"]
    )


def test_an_image_with_other_bands_fails_alone(run, folders):
    save("photos/grey.png", disc_example().image[..., 0])
    assert "Left out" in run(*TRAIN).err
    assert "1 band, but the model learns from 3" in run(*PREDICT, status=1).err
    assert Path("out/c.png").exists()


def test_wrong_calls_are_explained(run, folders):
    assert "name dinov2" in run(*TRAIN, "--pretrained", "sam2", status=2).err
    assert ".npz" in run(*TRAIN[:-1], "m.pkl", status=2).err
    run(*TRAIN)
    assert "overwritten" in run("predict", "m.npz", "photos", "-o", "photos", status=2).err
    save("strokes/a.png", np.uint8(disc_example().strokes == 1))
    assert "one class only" in run(*TRAIN, status=1).err
    with pytest.raises(ValueError, match="None for an image"):
        segtool.train([disc_example().image] * 2, [disc_example().strokes])


def rewritten(name, change):
    with (
        zipfile.ZipFile(ROOT / "tests/stored/model-2/model.npz") as old,
        zipfile.ZipFile("m.npz", "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for own in old.namelist():
            with new.open(own, "w") as member:
                change(member, old.read(own)) if own == name else member.write(old.read(own))


@pytest.mark.parametrize(
    ("name", "change", "said"),
    [
        ("header.json", lambda file, _: file.write(b'{"format": 4}'), "later segtool"),
        ("header.json", lambda file, _: file.write(b'{"format": 1}'), "damaged"),
        (
            "header.json",
            lambda file, old: file.write(old.replace(b'"bands": 3', b'"bands": 4')),
            "damaged",
        ),
        ("support.npy", lambda file, old: file.write(old[:200]), "damaged"),
        ("support.npy", lambda file, _: np.save(file, np.array([print], object)), "damaged"),
        ("sigma.npy", lambda file, _: np.save(file, 0.0), "damaged"),
        ("min_span.npy", lambda file, _: np.save(file, np.zeros(3)), "damaged"),
        ("examples.npy", lambda file, _: np.save(file, np.zeros((4, 1))), "damaged"),
        ("weights.npy", lambda file, _: file.write(bytes(257 << 20)), "limit"),
    ],
)
def test_a_bad_model_file_is_explained(run, folders, name, change, said):
    rewritten(name, change)
    assert said in run(*PREDICT, status=1).err


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_stored_model_gives_the_mask_that_it_gave(run, number):
    stored = ROOT / f"tests/stored/model-{number}"
    assert json.loads(np.load(stored / "model.npz")["header.json"])["format"] == number
    run("predict", stored / "model.npz", stored / "image.png", "-o", "mask.png")
    assert (load("mask.png") != load(stored / "mask.png")).sum() <= 2
    shutil.copy(stored / "image.png", "m.npz")
    assert "not a model" in run("predict", "m.npz", "mask.png", "-o", "x.png", status=1).err


def test_many_small_look_alikes_are_all_kept():
    y, x = np.indices((400, 600))
    truth = np.hypot(y % 40 - 20, x % 40 - 20) < 5
    strokes = np.uint8(truth & (y < 40) & (x < 120) & (np.hypot(y - 20, x % 40 - 20) < 3))
    strokes[38:41, 10:300] = 2
    assert (
        iou(segtool.segment(painted(truth), strokes, keep_unmarked_regions=True).mask, truth) > 0.9
    )


@pytest.mark.parametrize("shape", [(1, 2), (40, 1), (9, 7)])
def test_a_tiny_flat_image_keeps_its_strokes(shape):
    strokes = np.zeros(shape, np.uint8)
    strokes.flat[[0, -1]] = 1, 2
    found = segtool.segment(np.full(shape, 7, np.uint8), strokes, keep_unmarked_regions=True)
    assert found.labels.flat[[0, -1]].tolist() == [1, 2]


def test_a_correction_keeps_the_classes_that_are_not_the_foreground(run):
    image, strokes, truth = three_class_example()
    save("photo.png", image)
    save("strokes.png", strokes)
    run("train", "photo.png", "strokes.png", "-o", "m.npz", "--foreground", 2, "--keep-ids")
    wide = np.pad(image, [(0, 200), (0, 300), (0, 0)], "edge")
    wide[150:210, 250:330] = image * (truth != 2)[..., None] + image[0, 0] * (truth == 2)[..., None]
    save("wide.png", wide)
    save("click.png", np.uint8(2) * disc(wide.shape[:2], 26, 22, 2))
    run("predict", "m.npz", "wide.png", "-o", "plain.png")
    run("predict", "m.npz", "wide.png", "-o", "corrected.png", "--scribbles", "click.png")
    assert (load("plain.png")[150:] == 3).any()
    assert_array_equal(load("corrected.png"), load("plain.png"))
