"""--subject and --sharpen. The tests with the real models run where segtool[onnx] is installed."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from editing import click, editing
from examples import ROOT, disc, iou, load, painted, sample, save, wait_until
from numpy.testing import assert_array_equal
from scipy import ndimage

import segtool
from segtool.core.resample import resize_plane
from segtool.interactive import sharpening
from segtool.pretrained import dinov2, runtime, sam
from segtool.pretrained.sharpen import MAX_OBJECTS, sharpened

SHAPE = (sam.GRID, sam.GRID)
LEFT, RIGHT = disc(SHAPE, 100, 70, 45), disc(SHAPE, 160, 190, 35)


class Knowing:
    """A model that knows some things, and answers with the one that fills most of the box."""

    def __init__(self, *things):
        self.things = things
        self.calls = 0

    def masks(self, points, box=None, previous=None):
        self.calls += 1
        if box is None:
            y, x, _ = points[0]
            box = np.array([[y - 2, x - 2], [y + 2, x + 2]])
        span = tuple(map(slice, *box.astype(int)))
        best = max(self.things, key=lambda thing: thing[span].sum())
        return [sam.SamMask(np.where(best, 10, -10).astype(np.float32), 0.95)] * 3


def soft(mask, odds=8):
    return odds * (2 * ndimage.gaussian_filter(np.float32(mask), 2) - 1)


def test_each_object_is_redrawn_by_itself():
    rough = disc(SHAPE, 104, 74, 41) | disc(SHAPE, 160, 186, 39)
    assert_array_equal(sharpened(Knowing(LEFT, RIGHT), soft(rough)).odds > 0, LEFT | RIGHT)


def test_what_the_model_leaves_out_of_a_group_is_asked_about_again():
    beside = disc(SHAPE, 100, 140, 27) & ~LEFT
    found = sharpened(Knowing(LEFT, beside), soft(LEFT | beside)).odds > 0
    assert iou(found, LEFT | beside) > 0.99


def test_an_object_that_the_model_does_not_know_stays_as_it_is():
    odds = soft(LEFT | RIGHT)
    result = sharpened(Knowing(LEFT), odds)
    assert_array_equal(result.odds[RIGHT], odds[RIGHT])
    assert result.is_redrawn[LEFT].all() and not result.is_redrawn[RIGHT].any()


def test_the_models_specks_and_pinholes_go_and_a_true_hole_stays():
    ring = LEFT & ~disc(SHAPE, 100, 70, 4.3)
    noisy = (ring | disc(SHAPE, 30, 200, 3)) & ~disc(SHAPE, 100, 45, 2)
    assert_array_equal(sharpened(Knowing(noisy), soft(ring)).odds > 0, ring)


def test_the_time_is_bounded_however_many_objects_there_are():
    y, x = np.indices(SHAPE)
    model = Knowing(LEFT)
    odds = soft(np.hypot(y % 20 - 10, x % 20 - 10) < 6)
    sharpened(model, odds)
    assert model.calls == 2 * MAX_OBJECTS


@pytest.fixture
def stand_ins():
    """The head takes whatever is red for the subject, and SAM knows the two discs."""

    def head(rgb):
        redness = resize_plane(np.float32(rgb[..., 0]), (148, 148))
        return soft(redness > 150, 10)

    with (
        patch.object(dinov2, "encode", lambda _, rgb: rgb),
        patch.object(sharpening, "subject_head", lambda: head),
        patch.object(sam, "encode", return_value=Knowing(LEFT, RIGHT)),
        patch("segtool.pretrained.runtime.networks_for", return_value=[]),
        patch("segtool.pretrained.runtime.load_ahead"),
    ):
        yield


# The right disc is green, and no subject.
PHOTO = painted(LEFT + 2 * RIGHT)
BLANK = painted(0 * LEFT)


def test_the_subject_is_a_first_step_like_any_other(stand_ins, tmp_path):
    segmenter = segtool.Segmenter(PHOTO, subject=True)
    first = segmenter.result
    assert iou(first.mask, LEFT) > 0.98 and first.confidence > 0.9
    assert_array_equal(segtool.segment(PHOTO, subject=True).mask, first.mask)
    both = segmenter.click(190, 160).mask
    assert iou(both, LEFT | RIGHT) > 0.97 and (both >= first.mask).all()
    assert_array_equal(segtool.segment(PHOTO, subject=True, points=[(190, 160)]).mask, both)
    segmenter.save(tmp_path / "a.prompts.json")
    assert_array_equal(segtool.Segmenter.load(tmp_path / "a.prompts.json", PHOTO).result.mask, both)
    assert iou(segmenter.recompute().mask, LEFT | RIGHT) > 0.97
    segmenter.undo()
    assert_array_equal(segmenter.undo().mask, first.mask)
    assert not segmenter.undo().mask.any()


def test_a_late_subject_keeps_the_earlier_prompts_and_the_other_objects(stand_ins):
    segmenter = segtool.Segmenter(PHOTO, pretrained="sam2")
    segmenter.click(190, 160)
    assert iou(segmenter.subject().mask, LEFT | RIGHT) > 0.95
    segmenter.undo()
    instances = segmenter.subject(instance=2, label="cup").instances
    assert iou(instances == 1, RIGHT) > 0.95 and iou(instances == 2, LEFT) > 0.98


def test_strokes_of_either_side_alone_correct_the_subject(stand_ins, run):
    save("both.png", painted(LEFT | RIGHT))
    save("photo.png", PHOTO)
    for photo, side, expected in (("both.png", 2, LEFT), ("photo.png", 1, LEFT | RIGHT)):
        save("strokes.png", np.uint8(side * disc(SHAPE, 160, 190, 9)))
        said = run("segment", photo, "strokes.png", "--subject", "-o", "mask.png").err
        assert iou(load("mask.png") == 255, expected) > 0.97 and "no effect" not in said


def test_a_prompts_file_starts_from_the_subject_unless_it_is_the_editors(stand_ins, run):
    save("photo.png", PHOTO)
    stored = {"steps": [{"type": "click", "position": [190, 160]}]}
    for more, expected in (({}, LEFT | RIGHT), ({"editor": {}}, RIGHT)):
        Path("a.prompts.json").write_text(json.dumps(stored | more))
        run("segment", "photo.png", "a.prompts.json", "--subject", "-o", "mask.png")
        assert iou(load("mask.png") == 255, expected) > 0.95


def test_a_photo_of_nothing_is_reported_unless_a_click_says_what_is_meant(stand_ins, run):
    with pytest.raises(ValueError, match="no subject"):
        segtool.segment(BLANK, subject=True)
    segmenter = segtool.Segmenter(BLANK)
    with pytest.raises(ValueError, match="no subject"):
        segmenter.subject()
    assert not segmenter.result.mask.any()
    save("green.png", painted(2 * RIGHT))
    call = ["segment", "green.png", "--subject", "-o", "mask.png"]
    assert "green.png shows no subject" in run(*call, status=1).err
    assert not Path("mask.png").exists()
    assert "prompts alone" in run(*call, "--point", "190,160").err
    assert iou(load("mask.png") == 255, RIGHT) > 0.95


@pytest.mark.parametrize(
    "call",
    [
        "segment photo.png -o m.png --box 1,1,30,30",
        "segment photo.png -o m.png --rough truth.png",
        "segment photo.png -o m.png --no-refine",
        "batch . -o out --rough .",
        "batch . -o out --boxes .",
        "draw photo.png --rough truth.png",
    ],
)
def test_what_cannot_go_with_the_subject_is_refused(run, files, call):
    assert "--subject" in run(*call.split(), "--subject", status=2).err


def test_a_volume_has_no_subject_and_an_unused_option_is_named(stand_ins):
    with pytest.raises(ValueError, match="one image"):
        segtool.segment(np.zeros((9, 20, 20)), spacing=(1, 1, 1), subject=True)
    with pytest.warns(UserWarning, match="--method has no effect"):
        segtool.segment(PHOTO, subject=True, method="gfhf")


@pytest.mark.parametrize("call", ["segment photo.png -o m.png", "batch . -o out", "draw photo.png"])
def test_without_the_extra_the_answer_is_its_install_line(run, files, call):
    runtime._networks.cache_clear()
    with patch("segtool.pretrained.store.find_spec", return_value=None):
        assert '".[onnx]"' in run(*call.split(), "--subject", status=2).err


def test_sharpening_redraws_a_few_objects_and_leaves_many_alone(stand_ins):
    model = segtool.train([painted(LEFT)], [LEFT])
    bitten = painted(LEFT & ~disc(SHAPE, 100, 115, 20) | disc(SHAPE, 230, 30, 8))
    plain, sharp = (model.predict(bitten, sharpen=each) for each in (False, True))
    assert iou(plain.mask, LEFT) < 0.92 and iou(sharp.mask, LEFT) > 0.96
    assert sharp.mask[100, 105] and sharp.probabilities[100, 105, 0] < 0.1
    assert model.predict(bitten, sharpen=True, min_area=0).mask[230, 30]
    y, x = np.indices(SHAPE)
    many = painted(np.hypot(y % 42 - 21, x % 42 - 21) < 14)
    assert_array_equal(model.predict(many, sharpen=True).mask, model.predict(many).mask)


def test_lines_are_not_sharpened():
    model = segtool.load_model(ROOT / "tests/stored/model-3/model.npz")
    image = load(ROOT / "tests/stored/model-3/image.png")
    with pytest.warns(UserWarning, match="--sharpen has no effect"):
        assert_array_equal(model.predict(image, sharpen=True).mask, model.predict(image).mask)


@pytest.fixture
def photos(run):
    pytest.importorskip("onnx")
    Path("photos").mkdir()
    for name in ("coffee", "horse"):
        shutil.copy(ROOT / f"sample_images/{name}.jpg", "photos")
    save("photos/wall.png", BLANK)


def test_the_readmes_line_is_the_whole_job(run, photos):
    readme = (ROOT / "README.md").read_text("utf-8")
    line = re.search(r"(?m)^segtool (batch sample_images --subject.*)", readme)[1]
    call = line.replace("sample_images", "photos").replace("out/cutouts", "out").split()
    result = run(*call, status=1)
    assert "wall.png shows no subject" in result.err and "least certain first" in result.out
    assert sorted(path.name for path in Path("out").iterdir()) == ["coffee.png", "horse.png"]
    image, _, truth = sample("horse")
    alone = segtool.segment(image, subject=True)
    assert iou(alone.mask, truth) > 0.94
    assert_array_equal(load("out/horse.png"), alone.cutout(background="white"))
    report = run(*call, "--resume", "--json", status=1).json
    assert all(each["resumed"] for each in report["images"])
    assert {"name": "horse", "confidence": alone.confidence} in report["least_certain"]


def test_the_editor_offers_the_subject_and_a_batch_keeps_its_corrections(run, photos):
    Path("photos/coffee.jpg").unlink()
    with editing("photos", "--subject") as editor:
        for number in (0, 1):
            editor.view(image=number)
            wait_until(lambda k=number: not editor.ask("status", image=k)["isSuggesting"])
        assert "no subject" in editor.ask("status", image=1)["noSuggestion"]
        shown = editor.shown()
        assert iou(shown, sample("horse")[2]) > 0.94
        offer = editor.facts()["offer"]["id"]
        assert editor.send(click(20, 20, instance=2) | {"offer": offer}) == []
        editor.save()
    made = load("photos/masks/horse.png") > 0
    assert (made >= shown).all() and made[20, 20]
    run("batch", "photos", "photos/scribbles", "--subject", "-o", "out", status=1)
    assert_array_equal(load("out/horse.png") > 0, made)


def test_the_real_model_sharpens_a_prediction_and_that_outdates_a_plain_one(run, photos):
    image, strokes, truth = sample("horse")
    segtool.train([image], [strokes]).save("m.npz")
    stained = image.copy()
    stained[10:50, 10:50] = image[130:170, 200:240]  # A speck that looks like the horse.
    save("in/turned.png", stained[:, ::-1])
    ious = []
    for option in ([], ["--sharpen"]):
        run("predict", "m.npz", "in", "-o", "out", "--resume", *option)
        ious.append(iou(load("out/turned.png") > 0, truth[:, ::-1]))
    assert ious[1] > max(ious[0], 0.94)


def test_the_real_model_looks_closer_at_a_small_subject(photos):
    image, _, truth = sample("horse")
    margins = [(1100, 300), (1500, 400)]
    inside = np.pad(truth > 0, margins)
    photo = np.where(inside[..., None], np.pad(image, [*margins, (0, 0)]), np.uint8(243))
    assert iou(segtool.segment(photo, subject=True).mask, inside) > 0.93


def test_the_real_model_leaves_no_telemetry(photos, tmp_path):
    """ONNX Runtime queues its reports in the user's cache, beside an id of the machine."""
    home = tmp_path / "home"
    home.mkdir()
    folder = runtime.networks_of("sam2", "sam2").folder
    plain = {"HOME": str(home), "PYTHONPATH": str(ROOT)}
    command = ["segment", "photos/horse.jpg", "--point", "294,156", "-o", "mask.png"]
    command += ["--pretrained", folder]
    subprocess.run([sys.executable, "-m", "segtool", *command], env=plain, check=True)
    assert not list(home.iterdir())
