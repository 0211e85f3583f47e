"""--pretrained. The tests with the real model run where segtool[deep] is installed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from editing import line
from examples import ROOT, SEGTOOL, disc, iou, load, painted, sample, three_class_example
from numpy.testing import assert_array_equal
from scipy import ndimage

import segtool
from segtool.editor.album import album_of
from segtool.editor.folder import Folder
from segtool.io.annotations.annotation import ReadOptions
from segtool.pretrained import sam, store
from segtool.segmenter.defaults import image_settings
from segtool.workflows.job import Plan

SEGMENT = ["segment", "photo.png", "strokes.png", "-o", "mask.png", "--pretrained"]
SHAPE = (sam.GRID, sam.GRID)
LEFT, RIGHT = disc(SHAPE, 100, 70, 45), disc(SHAPE, 160, 190, 35)


class Stubborn:
    """A model that gives one answer, whatever it is asked."""

    def __init__(self, answer, confidence):
        self.mask = sam.Answer(np.where(answer, 10, -10).astype(np.float32), confidence)

    def masks(self, points, box=None, last=None):
        return [self.mask] * (3 if last is None else 1)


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


def test_without_the_extra_the_message_is_its_command(run, files, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    sam.load.cache_clear()
    assert 'pip install ".[deep]"' in run(*SEGMENT, "sam2", status=2).err


@pytest.fixture
def weights():
    pytest.importorskip("transformers")
    return store.folder_of("sam2")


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


def test_the_real_model_finds_every_part_and_class(weights):
    image, strokes, _ = sample("coins")
    mask = segtool.segment(image, strokes, pretrained="sam2").mask
    assert (np.bincount(ndimage.label(mask)[0][mask]) > 1000).sum() == 2
    assert mask.sum() < 4000
    image, strokes, truth = three_class_example()
    assert (segtool.segment(image, strokes, pretrained="sam2").labels == truth).mean() > 0.98


def test_the_editor_encodes_a_photo_once(run, files, weights):
    album = album_of(Path("photo.png"), Path("strokes.png"), None, Path("truth.png"), False)
    folder, (entry,) = (
        Folder(album, Plan(image_settings(pretrained="sam2"), ReadOptions())),
        album.entries,
    )
    with patch.object(sam, "encode", wraps=sam.encode) as encode:
        for y in (5, 10):
            folder.edit(entry, [line(2, (5, y))])
            sheet = folder.sheet(entry)
            assert sheet.scores(sheet.stored(None)).iou > 0.9
    assert encode.call_count == 1


def test_wrong_weights_and_failed_downloads_are_explained(run, files, weights):
    assert "sam2-large" in run(*SEGMENT, "sam9", status=2).err
    Path("model").mkdir()
    shutil.copy(weights / "config.json", "model")
    assert "no model.safetensors" in run(*SEGMENT, "model", status=1).err
    Path("model/model.safetensors").write_text("cut short")
    assert "damaged" in run(*SEGMENT, "model", status=1).err
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    empty = offline | {"HF_HUB_CACHE": str(Path("empty").absolute())}
    call = [*SEGTOOL, *SEGMENT, "sam2"]
    assert b"could not be downloaded" in subprocess.run(call, env=empty, capture_output=True).stderr
    assert subprocess.run(call, env=offline).returncode == 0


def test_the_models_logits_do_not_depend_on_the_thread_count(weights):
    torch, found = pytest.importorskip("torch"), []
    for threads in (1, 3):
        torch.set_num_threads(threads)
        encoding, points = sam.encode("sam2", sample("horse").image), [(110, 110, True)]
        found.append(encoding.masks(points, last=encoding.masks(points)[0].logits)[0].logits)
    assert_array_equal(*found)
