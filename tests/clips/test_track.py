"""`track` and a clip's Segmenter, with a model that follows colours."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from examples import ROOT, disc, iou, load, save
from moving import SHAPE, blue, frame_of, pretend, red, save_frames
from numpy.testing import assert_array_equal
from PIL import Image

import segtool
from segtool.interactive.tracker import Tracker
from segtool.io.annotations.recorded import recorded_instances
from segtool.io.images.read import decode

COUNT = 6
ON_RED = ["--point", "25,30"]


@pytest.fixture(autouse=True)
def encoded(monkeypatch, run):
    save_frames("in", COUNT)
    return pretend(monkeypatch)


def objects_in(path):
    decoded = decode(Path(path))
    return recorded_instances(Path(path), decoded.stamp, decoded.pixels[..., 0])


def tracked(folder="out"):
    return np.array([objects_in(f"{folder}/frame{k + 8}.png") for k in range(COUNT)])


def assert_follows(masks, thing):
    assert min(iou(mask, thing(k)) for k, mask in enumerate(masks)) > 0.9


def prompts(path, *steps, **more):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(json.dumps({"steps": steps, **more}))


def click(*position, **more):
    return {"type": "click", "position": position, **more}


def rows_of(path):
    with Path(path).open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("frame", [1, 3, COUNT])
def test_objects_are_followed_both_ways_and_each_frame_is_encoded_once(run, encoded, frame):
    k = frame - 1
    boxes = [f"{8 + 9 * k},13,{42 + 9 * k},47", f"{85 - 7 * k},57,{115 - 7 * k},87"]
    call = ["track", "in", "--box", boxes[0], "--box", boxes[1], "--frame", frame, "-o", "out"]
    report = run(*call, "--json").json
    assert_follows(tracked() == 1, red)
    assert_follows(tracked() == 2, blue)
    assert len(encoded) == COUNT
    assert [(row["number"], row["frames"]) for row in report["objects"]] == [(1, 6), (2, 6)]


def test_a_hidden_object_has_no_pixels_and_comes_back_with_its_number(run):
    save_frames("in", COUNT, hidden=(2, 3))
    prompts("p.prompts.json", click(25, 30, instance=7, label="ball"), click(100, 72, instance=2))
    run("track", "in", "p.prompts.json", "-o", "out")
    run("measure", "out", "-o", "t.csv")
    rows = rows_of("t.csv")
    assert [row["frame"] for row in rows if row["number"] == "7"] == ["1", "2", "5", "6"]
    assert {(row["number"], row["class"]) for row in rows} == {("7", "ball"), ("2", "object")}
    run("export", "out", "--images", "in", "--format", "coco", "-o", "coco.json")
    coco = pytest.importorskip("pycocotools.coco").COCO("coco.json")
    frames = [coco.imgs[a["image_id"]]["frame"] for a in coco.anns.values() if a["track_id"] == 7]
    assert frames == [1, 2, 5, 6]


@pytest.mark.parametrize("order", [1, -1])
def test_each_object_may_start_on_its_own_frame(run, order):
    steps = [click(34, 30, 1), click(72, 72, 4, instance=2)][::order]
    prompts("p.prompts.json", *steps)
    run("track", "in", "p.prompts.json", "-o", "out")
    assert_follows(tracked() == 1, red)
    assert_follows(tracked() == 2, blue)
    prompts("p.prompts.json", click(34, 30, 1))
    run("track", "in", "p.prompts.json", "-o", "out")
    assert tracked().max() == 1


@pytest.mark.parametrize("form", ["file", "folder", "strokes"])
def test_a_later_prompt_is_carried_on_and_earlier_frames_stay(run, encoded, form):
    given = "p.prompts.json" if form == "file" else "drawn"
    strokes = np.zeros(SHAPE, np.uint8)
    strokes[30, 25:45] = 1
    strokes[90, 5:120] = 2
    prompts("p.prompts.json", click(34, 30, 1))
    if form == "strokes":
        save("drawn/frame9.png", strokes)
    else:
        prompts("drawn/frame9.prompts.json", click(34, 30))
    run("track", "in", given, "-o", "out")
    before = tracked()
    prompts("p.prompts.json", click(34, 30, 1), click(79, 72, 3))
    if form == "strokes":
        save("drawn/frame11.png", np.uint8(disc(SHAPE, 72, 79, 4)))
    else:
        prompts("drawn/frame11.prompts.json", click(79, 72))
    encoded.clear()
    run("track", "in", given, "-o", "out")
    assert_array_equal(tracked()[:3], before[:3])
    assert all(iou(tracked()[k] == 1, red(k) | blue(k)) > 0.85 for k in range(3, COUNT))
    assert not any(np.array_equal(rgb, frame_of(0)) for rgb in encoded)
    run("track", "in", given, "-o", "anew")
    assert_array_equal(tracked(), tracked("anew"))


def test_points_and_boxes_follow_a_folder_of_prompts(run):
    prompts("drawn/frame8.prompts.json", click(25, 30, label="ball"))
    run("track", "in", "drawn", "--point", "79,72", "--frame", 4, "-o", "out")
    assert [iou(mask == 1, red(k)) > 0.9 for k, mask in enumerate(tracked())] == [True] * 3 + [
        False
    ] * 3
    run("track", "in", "drawn", "--box", "64,57,94,87", "--frame", 4, "-o", "out")
    assert_follows(tracked() == 2, blue)


def test_a_prompt_before_an_objects_first_is_carried_backwards(run):
    prompts("p.prompts.json", click(61, 30, 4), click(86, 72, 2))
    run("track", "in", "p.prompts.json", "-o", "out")
    wanted = [red(k) | blue(k) if k <= 2 else red(k) for k in range(COUNT)]
    assert min(map(iou, tracked() == 1, wanted)) > 0.85


@pytest.mark.parametrize("survived", range(1, 7, 2))
def test_a_killed_run_goes_on_to_the_same_masks(run, encoded, monkeypatch, survived):
    prompts("p.prompts.json", click(34, 30, 1), click(72, 72, 4, instance=2))
    run("track", "in", "p.prompts.json", "-o", "whole")
    find, found = Tracker.find, []

    def dying(self, frame):
        found.append(frame)
        if len(found) == survived + 1:
            raise KeyboardInterrupt
        return find(self, frame)

    monkeypatch.setattr(Tracker, "find", dying)
    run("track", "in", "p.prompts.json", "-o", "out", status=130)
    run("track", "in", "p.prompts.json", "-o", "out")
    assert_array_equal(tracked(), tracked("whole"))
    assert len(found) == 4 + 4 + 1  # Forwards, backwards, and the one that was cut short.


def test_a_changed_frame_outdates_the_masks_from_there_on(run):
    run("track", "in", *ON_RED, "-o", "out")
    save("in/frame11.png", frame_of(3, hidden=[3]))
    run("track", "in", *ON_RED, "-o", "out")
    assert tracked().any(axis=(1, 2)).tolist() == [True, True, True, False, True, True]


def test_a_file_that_is_named_like_a_frame_lies_on_it(run):
    save("frame12.png", np.where(red(4), 3, np.where(blue(4), 9, 0)).astype(np.uint8))
    run("track", "in", "--rough", "frame12.png", "--labels", "instances", "-o", "out")
    assert_follows(tracked() == 3, red)
    assert_follows(tracked() == 9, blue)


def test_strokes_of_several_classes_keep_their_ids(run):
    strokes = np.full(SHAPE, 255, np.uint8)
    strokes[30, 15:35], strokes[72, 92:108], strokes[92, 5:120] = 4, 7, 0
    save("s.png", strokes)
    run("track", "in", "s.png", "-o", "out")
    masks = np.array([load(f"out/frame{k + 8}.png") for k in range(COUNT)])
    assert_follows(masks == 4, red)
    assert_follows(masks == 7, blue)


@pytest.mark.parametrize("axes", ["TYXS", "TCYX"])
def test_a_stack_gets_a_stack_with_its_sizes_and_times(run, encoded, axes):
    frames = np.array([frame_of(k) for k in range(COUNT)])
    said = {"axes": axes, "unit": "um", "finterval": 2, "tunit": "min"}
    frames = frames if axes == "TYXS" else frames.transpose(0, 3, 1, 2)
    tifffile.imwrite("cells.tif", frames, imagej=True, resolution=(2, 2), metadata=said)
    strokes = np.zeros((COUNT, *SHAPE), np.uint8)
    strokes[2, 30, 35:50] = 1
    tifffile.imwrite("strokes.tif", strokes)
    run("track", "cells.tif", "strokes.tif", "-o", "out")
    assert [path.name for path in Path("out").iterdir()] == ["cells.tif"]
    with tifffile.TiffFile("out/cells.tif") as file:
        assert (file.series[0].axes, file.imagej_metadata["finterval"]) == ("TYX", 120)
        assert_follows(file.asarray() > 0, red)
    run("measure", "out", "-o", "t.csv")
    rows = rows_of("t.csv")
    assert [float(row["seconds"]) for row in rows] == [120 * k for k in range(COUNT)]
    assert float(rows[3]["area_um2"]) == pytest.approx(red(3).sum() / 4, rel=0.1)
    encoded.clear()
    run("track", "cells.tif", "strokes.tif", "-o", "out")
    assert not encoded


def test_the_masks_of_single_frames_keep_their_pixel_size(run):
    Path("sized").mkdir()
    for k in range(2):
        said = {"resolution": (2, 2), "metadata": {"unit": "um"}}
        tifffile.imwrite(f"sized/t{k}.tif", frame_of(k), imagej=True, **said)
    run("track", "sized", *ON_RED, "-o", "out")
    run("measure", "out", "-o", "t.csv", "--jobs", 1)
    row = rows_of("t.csv")[1]
    assert (row["frame"], float(row["area_um2"])) == ("2", float(row["area"]) / 4)


def test_the_overlay_is_a_gif_in_which_each_object_keeps_its_colour(run):
    prompts("p.prompts.json", click(25, 30), click(100, 72, instance=2))
    save_frames("in", COUNT, hidden=[2])
    run("track", "in", "p.prompts.json", "-o", "out", "--overlay", "film.gif")
    with Image.open("film.gif") as film:
        assert (film.n_frames, film.info["loop"], film.info["duration"]) == (COUNT, 0, 100)
        colours = []
        for k in range(COUNT):
            film.seek(k)
            colours.append(film.convert("RGB").getpixel((100 - 7 * k, 72)))
    assert np.ptp(colours, axis=0).max() < 20 < np.abs(frame_of(0)[72, 100] - colours[0]).max()


def test_a_frame_of_another_size_stops_the_run_and_finished_masks_stay(run):
    save("in/frame11.png", frame_of(3)[:50])
    assert "frame11.png has 128 x 50" in run("track", "in", *ON_RED, "-o", "out", status=1).err
    assert len(list(Path("out").iterdir())) == 3


@pytest.mark.parametrize(
    ("arguments", "words", "status"),
    [
        (["in", *ON_RED, "--frame", 7], "no frame 7, only 1 to 6", 1),
        (["in", "late.prompts.json"], "step 2: The clip has no frame at z = 6", 1),
        (["in", "off.prompts.json"], "lies outside", 1),
        (["in", "drawn"], "frame99.prompts.json is for a frame", 1),
        (["in", "against.prompts.json"], "no object", 1),
        (["in"], "what to follow", 2),
        (["in/frame8.png", *ON_RED], "no video, stack in time or folder", 1),
        (["none", *ON_RED], "does not exist", 1),
        (["mixed", *ON_RED], "differ in more than their numbers", 1),
        (["in", *ON_RED, "--overlay", "o.png"], ".gif", 2),
        (["in", *ON_RED, "-o", "in"], "is an input", 2),
        (["in", *ON_RED, "-o", "mask.png"], "name a folder", 2),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(run, encoded, arguments, words, status):
    prompts("late.prompts.json", click(25, 30, 0), click(25, 30, 6))
    prompts("against.prompts.json", click(25, 30, positive=False))
    prompts("off.prompts.json", click(25, 30), click(500, 30))
    prompts("drawn/frame8.prompts.json", click(25, 30))
    prompts("drawn/frame99.prompts.json", click(25, 30))
    save_frames("mixed", 2)
    save("mixed/cover.png", frame_of(0))
    assert words in run("track", "-o", "out", *arguments, status=status).err
    assert not encoded and not Path("out").exists()


def test_a_retouched_mask_is_not_replaced(run):
    run("track", "in", *ON_RED, "-o", "out")
    save("out/frame10.png", blue(2))
    assert "somebody's work" in run("track", "in", *ON_RED, "-o", "out", status=1).err
    assert_array_equal(load("out/frame10.png") > 0, blue(2))
    run("track", "in", *ON_RED, "-o", "out", "--overwrite")
    assert_follows(tracked() == 1, red)


def test_python_gives_the_commands_masks_and_undo_gives_back_the_last_ones(run):
    frames = np.array([frame_of(k) for k in range(COUNT)])
    segmenter = segtool.Segmenter(frames, clip=True)
    first = segmenter.click(34, 30, 1, label="ball")
    segmenter.box((57, 57, 4, 87, 87, 5), instance=2, label="puck")
    with pytest.raises(ValueError, match="outside"):
        segmenter.click(500, 30, 2)
    segmenter.save("p.prompts.json")
    run("track", "in", "p.prompts.json", "-o", "out")
    assert_array_equal(segmenter.result.instances, tracked())
    assert [row["frame"] for row in segmenter.result.measure()] == np.repeat(
        range(1, 7), 2
    ).tolist()
    loaded = segtool.Segmenter.load("p.prompts.json", frames)
    assert_array_equal(loaded.result.labels, segmenter.result.labels)
    for each in (segmenter, loaded):
        assert_array_equal(each.undo().instances, first.instances)
        assert not each.undo().mask.any()


def test_stored_masks_keep_their_frames_and_numbers(run):
    shutil.copytree(ROOT / "tests/stored/track-1", "stored")
    for masks in ("stored/masks", "stored/stack.tif"):
        run("measure", masks, "-o", "t.csv")
        seen = [(row["frame"], row["number"]) for row in rows_of("t.csv")]
        assert seen == [("1", "7"), ("1", "2"), ("2", "2"), ("3", "7"), ("3", "2")]
    assert [row["seconds"] for row in rows_of("t.csv")][1:4] == ["0.0", "0.5", "1.0"]
    save_frames("three", 3, hidden=[1])
    run("track", "three", "stored/clip.prompts.json", "-o", "out")
    assert_array_equal(objects_in("out/frame10.png"), objects_in("stored/masks/frame10.png"))


def ball(z):
    return disc(SHAPE, 48, 50 + z, max(400 - 40 * (z - 4) ** 2, 0) ** 0.5) & (0 < z < 8)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("kind", ["box", "stroke", "rough"])
def test_a_prompt_on_one_slice_of_a_scan_is_followed_to_the_organs_ends(axis, kind):
    organ = np.array([ball(z) for z in range(12)])
    beyond = np.array([ball(4) & (z > 8) for z in range(12)])
    scan = np.moveaxis(np.uint8(40 + 160 * (organ | beyond)), 0, axis)
    on_slice = np.zeros(organ.shape, np.uint8)
    prompt = {}
    if kind == "box":
        low, high = (
            np.insert(corner, axis, z)[::-1] for corner, z in [((25, 31), 4), ((72, 78), 5)]
        )
        prompt["box"] = [*low, *high]
    elif kind == "stroke":
        on_slice[4, np.arange(40, 56), np.arange(46, 62)] = 1
        on_slice[4, 48, 45:60] = on_slice[4, 40:56, 54] = 1
        prompt["scribbles"] = np.moveaxis(on_slice, 0, axis)
    else:
        on_slice[4] = organ[4]
        prompt["rough"] = np.moveaxis(on_slice, 0, axis)
    mask = segtool.segment(scan, spacing=(1, 1, 1), pretrained="sam2", **prompt).mask
    assert iou(mask, np.moveaxis(organ, 0, axis)) > 0.9


def test_a_correction_in_a_scan_goes_through_the_slices_that_share_its_error():
    organ = np.array([ball(z) for z in range(9)])
    lobe = np.array([disc(SHAPE, 48, 82, 12) & (2 <= z <= 6) for z in range(9)]) & ~organ
    scan = np.uint8(20 + 220 * organ + 90 * lobe)
    segmenter = segtool.Segmenter(scan, spacing=(5, 1, 1), pretrained="sam2")
    before = segmenter.click(54, 48, 4).mask
    assert iou(before, organ) > 0.9
    after = segmenter.click(85, 48, 4).mask
    assert (after >= before).all() and iou(after & ~before, lobe) > 0.75


@pytest.mark.parametrize("prompt", ["click", "box"])
def test_taking_a_slice_away_ends_an_organ_there_and_spares_its_start(monkeypatch, prompt):
    organ = np.array([disc(SHAPE, 48, 50, 24 - abs(z - 1)) for z in range(8)])
    segmenter = segtool.Segmenter(np.uint8(20 + 220 * organ), spacing=(5, 1, 1), pretrained="sam2")
    before = (
        segmenter.click(50, 48, 1) if prompt == "click" else segmenter.box((24, 22, 1, 77, 75, 2))
    )
    whole_slice = (slice(0, SHAPE[0]), slice(0, SHAPE[1])), np.full(SHAPE, 9, np.float32)
    monkeypatch.setattr("segtool.interactive.backends.sam.Sam.correct", lambda *_: whole_slice)
    after = segmenter.click(50, 48, 5, positive=False).mask
    assert_array_equal(after[:5], before.mask[:5])
    assert before.mask[5:].any(axis=(1, 2)).all() and not after[5:].any()
