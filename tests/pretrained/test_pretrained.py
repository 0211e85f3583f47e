"""--pretrained. The tests with the real model run where segtool[onnx] is installed."""

import re
import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import rules
from editing import click, editing, undo
from examples import (
    ROOT,
    disc,
    disc_example,
    iou,
    load,
    make_folders,
    painted,
    sample,
    save,
    three_class_example,
    wait_until,
)
from numpy.testing import assert_array_equal
from scipy import ndimage

import segtool
from segtool.core import steps
from segtool.editor.folder import Folder
from segtool.editor.project import project_of
from segtool.editor.record import Edit
from segtool.io.annotations.annotation import ReadOptions
from segtool.methods.defaults import image_settings
from segtool.pretrained import sam
from segtool.pretrained.candidates import ClassPrompts, candidates_for
from training.protocols import box_around, coarsened

SEGMENT = ["segment", "photo.png", "strokes.png", "-o", "mask.png", "--pretrained"]
SHAPE = (sam.GRID, sam.GRID)
LEFT, RIGHT = disc(SHAPE, 100, 70, 45), disc(SHAPE, 160, 190, 35)


class Stubborn:
    """A model that gives one answer, whatever it is asked."""

    def __init__(self, answer, confidence):
        self.mask = sam.SamMask(np.where(answer, 10, -10).astype(np.float32), confidence)

    def masks(self, points, box=None, previous=None):
        return [self.mask] * (3 if previous is None else 1)


def with_stubborn(answer, confidence, *dots, **options):
    strokes = 2 * disc(SHAPE, 230, 40, 8) + sum(disc(SHAPE, *dot) for dot in dots)
    with patch.object(sam, "encode", return_value=Stubborn(answer, confidence)):
        return segtool.segment(painted(LEFT | RIGHT), strokes, pretrained="sam2", **options).mask


def test_a_sure_model_is_followed_and_an_unsure_one_is_not():
    larger = disc(SHAPE, 100, 70, 60)
    assert iou(with_stubborn(larger, 0.95, (100, 70, 9)), larger) > 0.95
    assert iou(with_stubborn(larger, 0.05, (100, 70, 9)), LEFT) > 0.95


def test_a_stroked_part_that_the_model_ignores_is_found_whole():
    assert iou(with_stubborn(LEFT, 0.99, (100, 70, 30), (160, 190, 2)), LEFT | RIGHT) > 0.97


@pytest.mark.parametrize("ids", [(1, 2), (2, 1)])
def test_the_model_is_asked_about_the_foreground_when_both_classes_hold_frame(ids):
    rows = np.indices(SHAPE)[0]
    strokes = ids[0] * disc(SHAPE, 200, 128, 9) + ids[1] * disc(SHAPE, 20, 128, 9)
    with patch.object(sam, "encode", return_value=Stubborn(rows > 100, 0.99)):
        found = segtool.segment(painted(rows > 50), strokes, pretrained="sam2", foreground=ids[0])
    assert iou(found.mask, rows > 100) > 0.97


def test_unmarked_regions_are_kept_on_request():
    mask = with_stubborn(LEFT, 0.99, (100, 70, 9), keep_unmarked_regions=True)
    assert iou(mask, LEFT | RIGHT) > 0.97


def test_a_click_changes_only_what_is_joined_to_it():
    model, both = Stubborn(LEFT, 0.99), Stubborn(LEFT | RIGHT | disc(SHAPE, 40, 200, 25), 0.99)
    first = model.masks
    model.masks = lambda points, *more, **named: (
        both.masks if any(x > 170 and inside for _, x, inside in points) else first
    )(points, *more, **named)
    strokes = np.zeros(SHAPE, np.uint8)
    strokes[98:102, 35:105], strokes[230:234, 20:200], strokes[158:162, 188:192] = 1, 2, 1
    with patch.object(sam, "encode", return_value=model):
        mask = segtool.segment(painted(LEFT | RIGHT), strokes, pretrained="sam2").mask
    assert iou(mask, LEFT | RIGHT) > 0.97


def test_the_editor_encodes_each_image_once_and_the_next_one_ahead(run):
    make_folders(Path(), "abc")
    project = project_of(Path("photos"), None, None, None, False)
    folder = Folder(project, image_settings(), ReadOptions())
    first, second, third = project.entries
    larger = np.indices(SHAPE)[1] < 180
    larger[190:] = False
    with (
        patch.object(sam, "load"),
        patch.object(sam, "encode", return_value=Stubborn(larger, 0.99)) as encode,
    ):
        folder.model.load("sam2")
        folder.warm_up(first)
        for number, position in enumerate([(30, 26), (75, 55)]):
            edit = Edit(str(number), [steps.Click(position)])
            folder.change_record(first, lambda _, record, edit=edit: record.added(edit))
            assert (
                folder.document(first).replay.snapshot().areas[1] > 2 * disc_example().truth.sum()
            )
        wait_until(lambda: encode.call_count == 2)
    assert folder.open_document(second) and not folder.open_document(third)


def test_the_project_remembers_its_model_and_a_mask_of_it_stays_without_it(run, weights):
    shutil.copy(ROOT / "sample_images/camera.jpg", "a.jpg")

    def is_on(editor):
        return editor.ask("status")["model"]["isOn"]

    with editing("a.jpg") as editor:
        editor.send(first := click(100, 300))
        without = editor.shown()
        editor.send(undo(first))
        editor.request("model", {"on": True})
        wait_until(lambda: is_on(editor))
        editor.send(click(101, 300))
        editor.save()
    made = load("a_mask.png") > 0
    assert iou(made, without) < 0.98
    with editing("a.jpg") as editor:
        assert is_on(editor)
        editor.request("model", {"on": False})
    with editing("a.jpg") as editor:
        editor.send(later := click(400, 50))
        assert not is_on(editor) and (editor.shown() >= made).all()
        editor.send(undo(later))
        editor.save()
    assert_array_equal(load("a_mask.png") > 0, made)


@pytest.fixture
def weights():
    pytest.importorskip("onnx")
    return sam.load("sam2").folder


def test_the_real_model_gives_one_mask_alone_and_in_a_batch(run, weights):
    image, strokes, truth = sample("horse")
    mask = segtool.segment(image, strokes, pretrained="sam2").mask
    assert iou(mask, truth) > 0.95
    assert not np.array_equal(mask, segtool.segment(image, strokes).mask)
    assert_array_equal(mask[strokes > 0], strokes[strokes > 0] == 1)
    Path("in").mkdir()
    for name in ("horse", "camera"):
        shutil.copy(ROOT / f"sample_images/{name}.jpg", "in")
    run("batch", "in", ROOT / "scribbles", "-o", "out", "--pretrained", weights, "--jobs", 2)
    assert_array_equal(load("out/horse.png") > 0, mask)
    assert load("out/camera.png")[[300, 20, 400], [100, 20, 470]].tolist() == [1, 2, 3]


def test_the_background_is_never_offered_as_the_whole_of_a_clicked_thing():
    shape = (sam.GRID, sam.GRID)
    thing, click = disc(shape, 190, 170, 25), disc(shape, 190, 170, 1)
    scattered = thing | (np.indices(shape).sum(axis=0) % 20 < 9)

    class Unsure:
        """As SAM does on a plain disc: its largest mask is noise, whose box gives everything."""

        def masks(self, points, box=None, previous=None):
            if box is None:
                found = [(thing, 0.8), (thing, 0.99), (scattered, 0.1)]
            else:
                found = [(np.ones(shape, bool) if np.ptp(box) > 200 else thing, 0.8)]
            return [sam.SamMask(np.float32(20 * cells - 10), sure) for cells, sure in found]

    prompts = ClassPrompts(click, np.zeros(shape, bool), thing)
    assert_array_equal(dict(candidates_for(Unsure(), prompts))["largest"].logits > 0, thing)


def test_the_manuals_click_cuts_out_the_man(run, weights):
    shutil.copytree(ROOT / "sample_images", "sample_images")
    page = (ROOT / "docs/pretrained.md").read_text("utf-8")
    command = re.search(r"(?m)^segtool (.*--point.*)", page)[1]
    run(*command.split())
    alpha = load("out/man.png")[..., 3]
    assert alpha[[130, 330, 50, 420], [220, 60, 400, 400]].tolist() == [255, 255, 0, 0]


def test_the_real_model_finds_every_part_and_class(weights):
    image, strokes, _ = sample("coins")
    mask = segtool.segment(image, strokes, pretrained="sam2").mask
    assert (np.bincount(ndimage.label(mask)[0][mask]) > 1000).sum() == 2
    assert mask.sum() < 4000
    image, strokes, truth = three_class_example()
    assert (segtool.segment(image, strokes, pretrained="sam2").labels == truth).mean() > 0.98


def test_the_four_rules_hold_with_the_real_model(weights, rng, tmp_path):
    rules.walk((70, 110), rng, 12, tmp_path / "a.prompts.json", pretrained="sam2")


def test_a_background_click_does_not_let_the_model_drop_a_good_mask():
    body = disc(SHAPE, 128, 128, 80)
    model = Stubborn(disc(SHAPE, 128, 128, 10), 0.95)
    with patch.object(sam, "encode", return_value=model):
        segmenter = segtool.Segmenter(painted(body), pretrained="sam2")
        segmenter.rough(body | disc(SHAPE, 128, 210, 5))
        assert iou(segmenter.click(212, 128, positive=False).mask, body) > 0.97


def test_the_real_model_takes_a_box_and_a_rough_mask(weights):
    image, _, truth = sample("horse")
    for prompt in ({"box": box_around(truth)}, {"rough": coarsened(truth)}):
        plain, ours = (segtool.segment(image, pretrained=own, **prompt) for own in (None, "sam2"))
        assert iou(ours.mask, truth) > iou(plain.mask, truth) > 0.85


def test_dinov2_goes_from_training_through_the_file_to_the_mask(run, files, weights):
    run("train", "photo.png", "strokes.png", "-o", "m.npz", "--pretrained", "dinov2")
    image, strokes, truth = sample("horse")
    segtool.train([image], [strokes], pretrained="dinov2").save("m.npz")
    assert np.load("m.npz")["weights"][-24:].all()
    save("turned.png", image[:, ::-1])
    run("predict", "m.npz", "turned.png", "-o", "mask.png")
    assert iou(load("mask.png") > 0, truth[:, ::-1]) > 0.8
