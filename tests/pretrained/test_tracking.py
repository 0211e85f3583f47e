"""Tracking with the real model, which runs where segtool[onnx] is installed."""

import csv
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from editing import click, edit, editing, step
from examples import ROOT, iou, load, sample, wait_until
from moving import blue, frame_of, red, save_frames
from numpy.testing import assert_array_equal

import segtool
from segtool.pretrained import sam

pytest.importorskip("onnx")


@pytest.fixture(autouse=True)
def converted():
    sam.load("sam2")


def test_a_horse_that_leaves_and_comes_back_elsewhere_is_found_again():
    image, _, truth = sample("horse")
    ground = np.tile(image[:40], (12, 2, 1))[: len(image)]
    frames, masks = [], []
    for left in (0, 40, None, image.shape[1]):
        inside = np.zeros(ground.shape[:2], bool)
        frame = ground.copy()
        if left is not None:
            inside[:, left : left + image.shape[1]] = truth > 0
            frame[inside] = image[truth > 0]
        frames.append(frame)
        masks.append(inside)
    found = segtool.Segmenter(frames, clip=True).rough(masks[0]).mask
    assert not found[2].any()
    assert min(iou(found[k], masks[k]) for k in (1, 3)) > 0.9


def test_the_readmes_click_follows_its_horse_behind_the_other(run):
    shutil.copytree(ROOT / "sample_jobs/clip", "sample_jobs/clip")
    readme = (ROOT / "README.md").read_text("utf-8")
    run(*re.search(r"(?m)^segtool (track .*)", readme)[1].split())
    for k in range(1, 9):
        pixels = load(f"sample_jobs/clip/{k}.jpg").astype(int)
        is_brown = pixels[..., 0] > 1.4 * pixels[..., 1]
        assert iou(load(f"out/frames/{k}.png") > 0, is_brown) > 0.8


def track_from(editor, frame):
    assert editor.ask("track", {}, frame) == {}
    wait_until(lambda: not editor.ask("status")["tracking"]["isRunning"])
    assert editor.ask("status")["tracking"]["problem"] == ""


def test_the_editor_tracks_and_keeps_what_the_user_did(run):
    save_frames("in", 5)
    with editing("in") as editor:
        assert editor.request("project")[1]["isClip"]
        assert "Click on an object" in editor.ask("track", {}, 1)["error"]
        editor.send(click(34, 30), image=1)
        track_from(editor, 1)
        before = [editor.shown(k) for k in range(5)]
        assert min(iou(mask, red(k)) for k, mask in enumerate(before)) > 0.9

        editor.send(step("paint", points=[[5, 5]], width=5), image=4)
        painted = editor.shown(4)
        editor.send(click(86, 72, instance=2), image=2)
        track_from(editor, 2)
        for k, old in enumerate([*before[:4], painted]):
            assert (editor.shown(k) >= old).all() or k == 3
            assert editor.objects(k) == {1: None, 2: None}
            assert iou(editor.shown(k), red(k) | blue(k)) > 0.85
        editor.send(edit(undo=editor.facts(4)["undoable"][-1]), image=4)
        assert_array_equal(editor.shown(4), painted)

        editor.send(step("delete", instance=2), image=2)
        track_from(editor, 2)
        assert [len(editor.objects(k)) for k in range(5)] == [2, 2, 1, 1, 1]
        assert "7 objects of 5 images" in editor.export("table", unfinished=True)
    rows = csv.DictReader(Path("in/exports/table/objects.csv").read_text().splitlines())
    assert [row["frame"] for row in rows if row["number"] == "1"] == list("12345")


def test_the_editor_opens_a_stack_in_time_by_its_frames_and_can_be_stopped(run):
    frames = np.array([frame_of(k % 6)[..., 0] for k in range(30)], np.uint16) * 200
    said = {"axes": "TYX", "unit": "um", "finterval": 3}
    tifffile.imwrite("cells.tif", frames, imagej=True, resolution=(2, 2), metadata=said)
    with editing("cells.tif") as editor:
        assert editor.names()[:2] == ["cells_000001", "cells_000002"]
        editor.send(click(25, 30))
        editor.ask("track", {})
        wait_until(lambda: editor.ask("status")["tracking"]["newest"])
        editor.ask("halt", {})
        wait_until(lambda: not editor.ask("status")["tracking"]["isRunning"])
        assert editor.objects(1) and not editor.objects(20)
        editor.export("table", unfinished=True)
    assert_array_equal(tifffile.imread("cells_frames/cells_000007.tif").squeeze(), frames[6])
    text = Path("cells_frames/exports/table/objects.csv").read_text()
    row = list(csv.DictReader(text.splitlines()))[1]
    assert (row["frame"], row["seconds"]) == ("2", "3.0")
    assert float(row["area_um2"]) == pytest.approx(red(1).sum() / 4, rel=0.15)
    tifffile.imwrite("cells.tif", frames[:9], imagej=True, metadata=said)
    assert "does not hold the frames" in run("draw", "cells.tif", status=1).err
