"""An image's record: a stored mask stays, and other programs' files become steps."""

import json
import shutil
import threading
from pathlib import Path
from unittest.mock import DEFAULT, patch

import numpy as np
import PIL.Image
import pytest
import tifffile
from editing import click, edit, editing, line, step, undo
from examples import (
    disc,
    disc_example,
    iou,
    load,
    make_folders,
    painted,
    rows_of,
    save,
    touching_cells,
    wait_until,
)
from numpy.testing import assert_array_equal

import segtool
from segtool.core import steps
from segtool.core.image import Image
from segtool.core.threads import StaleError, stop_if_stale
from segtool.editor import saving
from segtool.editor.folder import Folder
from segtool.editor.keeper import Keeper
from segtool.editor.project import project_of
from segtool.editor.record import Edit, Record
from segtool.editor.replay import Replay
from segtool.interactive import segmenter
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.stamps import stamp_of, stamped
from segtool.methods.defaults import image_settings

IMAGE, STROKES, TRUTH = disc_example()
OBJECT = line((24, 26), (36, 26))
BACKGROUND = line((8, 53), (70, 53), (70, 8), positive=False)
DAB = step("paint", points=[(70, 50)], width=1)
OTHER_SETTINGS = ["--no-refine", "--method", "gfhf"]


def test_a_mask_of_other_settings_stays_through_save_a_step_undo_and_redo(run, files):
    twins = TRUTH | disc(TRUTH.shape, 25, 59, 8)
    save("photo.png", painted(twins))
    with editing("photo.png", *OTHER_SETTINGS) as editor:
        editor.send(OBJECT, BACKGROUND)
        editor.save()
    stored, made = Path("photo_mask.png").read_bytes(), load("photo_mask.png") > 0
    assert iou(made, twins) > 0.95
    with editing("photo.png") as editor:
        editor.save()
        assert Path("photo_mask.png").read_bytes() == stored
        editor.send(DAB, click(5, 5))
        assert (editor.shown() >= made).all()
        editor.send(*(edit(undo=each) for each in editor.facts()["undoable"][:0:-1]))
        editor.save()
    with editing("photo.png") as editor:
        editor.send(edit(redo=BACKGROUND["id"]))
        assert_array_equal(editor.shown(), made)
        editor.send(step("recompute"))
        assert iou(editor.shown(), TRUTH) > 0.95


def test_edits_may_repeat_and_only_the_last_step_is_undone(run, files):
    with editing("photo.png") as editor:
        editor.send(OBJECT, DAB)
    with editing("photo.png") as editor:
        assert "another tab" in editor.send(OBJECT, undo(OBJECT))[0]
        undone = undo(DAB)
        assert editor.send(undone, DAB, undone) == []
        facts = editor.facts()
        assert (facts["undoable"], facts["redoable"]) == ([OBJECT["id"]], [DAB["id"]])
        assert not editor.shown()[50, 70]


def test_a_lost_mask_is_written_again_as_it_was(run, files):
    with editing("photo.png", "--keep-unmarked-regions") as editor:
        editor.send(OBJECT, DAB)
        editor.finish()
    made = load("photo_mask.png")
    Path("photo_mask.png").unlink()
    with editing("photo.png", *OTHER_SETTINGS) as editor:
        wait_until(lambda: editor.state() == "done")
    assert_array_equal(load("photo_mask.png"), made)


def test_a_mask_follows_its_strokes_unasked_and_goes_with_its_last_object(run, files):
    mask = Path("photo_mask.png")
    save("photo_scribbles.png", STROKES)
    with editing("photo.png") as editor:
        wait_until(mask.exists)
        assert not Path("photo.prompts.json").exists()
        editor.send(step("delete", instance=1))
        wait_until(lambda: not mask.exists() and editor.state() == "untouched")


def test_another_programs_mask_stays_until_it_is_changed_and_is_then_kept(run):
    make_folders(Path(), "abc")
    theirs = np.roll(TRUTH, 4, axis=1)
    names = "a_Simple Segmentation", "b_mask", "c"
    files = [save(f"photos/masks/{name}.png", theirs).read_bytes() for name in names]
    with editing("photos") as editor:
        assert_array_equal(editor.shown(), theirs)
        editor.send(DAB)
        editor.send(DAB, undo(DAB), image=2)
        assert [editor.finish(k) for k in range(3)] == ["done"] * 3
    assert np.argwhere((load("photos/masks/a.png") > 0) != theirs).tolist() == [[50, 70]]
    assert_array_equal(load("photos/masks/c.png") > 0, theirs)
    kept = [f"replaced/{names[0]}", names[1], "replaced/c"]
    assert [Path(f"photos/masks/{name}.png").read_bytes() for name in kept] == files


@pytest.mark.parametrize("keeps_stamp", [True, False])
def test_a_retouched_mask_is_a_step_that_can_be_undone(run, files, keeps_stamp):
    with editing("photo.png") as editor:
        editor.send(OBJECT)
        editor.save()
        with PIL.Image.open("photo_mask.png") as mask:
            mask.putpixel((0, 59), 255)
            mask.save("photo_mask.png", **stamped("PNG", stamp_of(mask) if keeps_stamp else None))
        retouched = Path("photo_mask.png").read_bytes()
        editor.save()
        assert editor.shown()[59, 0] and Path("photo_mask.png").read_bytes() == retouched
        assert editor.send(edit(undo=editor.facts()["undoable"][-1])) == []
        editor.save()
    assert not load("photo_mask.png")[59, 0]
    assert Path("replaced/photo_mask.png").read_bytes() == retouched


def test_strokes_that_were_changed_elsewhere_make_the_mask_anew(run, files):
    with editing("photo.png") as editor:
        editor.send(DAB)
        editor.save()
    save("photo_scribbles.png", STROKES)
    with editing("photo.png") as editor:
        wait_until(lambda: iou(load("photo_mask.png") > 0, TRUTH) > 0.95)
        editor.send(edit(undo=editor.facts()["undoable"][-1]))
        assert editor.shown().sum() == 1


@pytest.mark.parametrize("name, kept", [("a.png", "replaced/a.png"), ("a.bmp", "a.bmp")])
def test_another_programs_strokes_are_kept_and_train_gets_the_newest(run, name, kept):
    make_folders(Path(), "a")
    Path("strokes/a.png").unlink()
    paint = np.uint8([(0, 0, 0), (0, 255, 0), (255, 0, 0)])[STROKES]
    before = save(f"strokes/{name}", paint).read_bytes()
    with editing("photos", "--scribbles", "strokes") as editor:
        editor.send(click(30, 15))
        editor.save()
    assert Path("strokes", kept).read_bytes() == before
    assert np.argwhere(load("strokes/a.png") != STROKES).tolist() == [[15, 30]]
    run("train", "photos", "strokes", "-o", "model.npz")


def test_a_mask_without_a_stamp_keeps_its_objects(run, files):
    with editing("photo.png", "-o", "mask.bmp") as editor:
        editor.send(OBJECT, step("paint", points=[(30, 36)], width=9, instance=2))
        editor.save()
    with editing("photo.png", "-o", "mask.bmp") as editor:
        editor.send(DAB)
        editor.save()
        assert list(editor.objects()) == [1, 2]
    assert not Path("replaced").exists()


def test_a_prompts_file_from_python_opens_and_one_that_is_changed_by_hand_counts(run, files):
    written = segtool.Segmenter(IMAGE)
    written.click(30, 26, instance=4, label="disc")
    written.save("photo.prompts.json")
    before = Path("photo.prompts.json").read_bytes()
    with editing("photo.png") as editor:
        assert editor.objects() == {4: "disc"}
        editor.save()
        assert Path("photo.prompts.json").read_bytes() == before
        editor.send(DAB)
        editor.change(label="disc", name="plate")
        editor.save()
        document = json.loads(Path("photo.prompts.json").read_bytes())
        document["steps"][1]["points"] = [[60, 50]]
        Path("photo.prompts.json").write_text(json.dumps(document))
        editor.save()
    assert load("photo_mask.png")[[26, 50, 50], [30, 60, 70]].tolist() == [2, 1, 0]


@pytest.mark.parametrize("damage", ['{"steps": [', '{"steps": [], "editor": {"format": 4}}'])
def test_a_prompts_file_that_cannot_be_read_is_never_written_over(run, damage):
    make_folders(Path(), "ab")
    Path("strokes/a.prompts.json").write_text(damage)
    with editing("photos", "--scribbles", "strokes") as editor:
        assert editor.request("images/0/edits", {"edits": [OBJECT]})[0] == 400
        assert "a.prompts.json" in editor.ask("done", {})["error"]
    assert Path("strokes/a.prompts.json").read_text() == damage


@pytest.mark.parametrize("size", [np.s_[::2, ::2], np.s_[:, :50]])
def test_an_image_whose_mask_has_the_wrong_size_is_not_done_until_it_is_drawn_on(run, size):
    make_folders(Path(), "ab")
    before = save("photos/masks/a.png", TRUTH[size]).read_bytes()
    with editing("photos") as editor:
        assert "its image is 80 x 60" in editor.facts()["problem"]
        assert "its image is 80 x 60" in editor.ask("done", {})["error"]
        editor.send(OBJECT)
        assert editor.finish() == "done"
    assert iou(load("photos/masks/a.png") > 0, TRUTH) > 0.9
    assert Path("photos/masks/replaced/a.png").read_bytes() == before


def test_a_rough_mask_is_kept_once_it_is_corrected_and_a_second_is_offered(run, files):
    with editing("photo.png", "--rough", save("rough.png", TRUTH)) as editor:
        editor.save()
        assert editor.state() == "untouched" and "not on show" in editor.ask("done", {})["error"]
        editor.send(DAB | {"offer": editor.facts()["offer"]["id"]})
        assert not editor.facts()["hasRough"]
    with editing("photo.png", "--rough", save("second.png", np.roll(TRUTH, 40, 1))) as editor:
        assert editor.shown().sum() == TRUTH.sum() + 1 and editor.facts()["hasRough"]
        taken = edit(rough=True)
        editor.send(taken)
        assert editor.shown()[26, 70] and not editor.facts()["hasRough"]
        editor.send(undo(taken))
        editor.save()
    run("segment", "photo.png", "photo.prompts.json", "-o", "again.png")
    assert_array_equal(load("again.png"), load("photo_mask.png"))
    assert np.count_nonzero(load("again.png")) == TRUTH.sum() + 1


def test_touching_objects_of_a_label_image_stay_apart_and_go_one_by_one(run):
    image, cells = touching_cells()
    call = [save("a.png", image), "--rough", save("r.png", cells), "--labels", "instances"]
    with editing(*call) as editor:
        y, x = np.argwhere(cells == 2).mean(axis=0).astype(int)
        seen = {"offer": editor.facts()["offer"]["id"]}
        editor.send(step("delete", instance=editor.ask(f"probe?place={y},{x}")["object"]) | seen)
        editor.save()
    assert iou(load("a_mask.png") > 0, (cells > 0) & (cells != 2)) > 0.97
    run("measure", "a_mask.png", "-o", "t.csv")
    assert len(rows_of("t.csv")) == cells.max() - 1


def test_what_takes_away_finds_its_object_or_says_whose_that_is(run, files):
    with editing("photo.png") as editor:
        editor.send(OBJECT, step("paint", points=[(70, 50)], width=9, instance=2))
        editor.view()
        assert "object #1" in editor.send(click(30, 13, positive=False, instance=2))[0]
        editor.send(step("paint", points=[(30, 20)], positive=False, instance=2))
        editor.view()
        editor.send(click(30, 39, positive=False, instance=3))
        assert not editor.shown()[[20, 39], 30].any() and list(editor.objects()) == [1, 2]


def test_an_image_without_an_object_is_done_with_an_empty_mask_and_exported(run):
    make_folders(Path(), "abcd")
    with editing("photos") as editor:
        editor.send(OBJECT)
        editor.send(BACKGROUND, image=1)
        editor.ask("drop", {}, 2)
        assert [editor.finish(number) for number in range(3)] == ["done", "empty", "empty"]
        editor.change(label=None, name="disc")
        editor.change(label=editor.change(name="spare")["label"], remove=True)
        assert "1 object of 3 images" in (said := editor.export("coco"))
        assert said.endswith("Left out 1 unfinished image.")
        editor.ask("reopen", {}, 2)
        assert not Path("photos/masks/c.png").exists()
    said = run("export", "photos/masks", "--images", "photos", "--format", "coco", "-o", "c.json")
    assert "Classes: disc." in said.out and "labelmap.txt" in said.err


@pytest.mark.parametrize("source", ["in", "in/a.tif"])
def test_each_page_has_its_own_files_and_older_work_is_given_one(run, source):
    Path("in").mkdir()
    tifffile.imwrite("in/a.tif", np.array([IMAGE] * 3), photometric="rgb")
    old = save("in/scribbles/a.png" if source == "in" else "in/a_scribbles.png", STROKES)
    before = old.read_bytes()
    with editing(source, "--page", 1) as editor:
        assert editor.ask("status")["pageless"]["file"] == str(old)
        assert "which page" in editor.request("images/0/edits", {"edits": [OBJECT]})[1]["error"]
        editor.ask("assign", {"page": "2"})
        assert editor.shown() is None
        editor.send(DAB)
        editor.finish()
    with editing(source, "--page", 2) as editor:
        assert (editor.ask("status")["pageless"], editor.state()) == (None, "started")
        editor.finish()
    first, second = sorted(Path("in").rglob("*mask*_page?.png" if source != "in" else "masks/*"))
    assert load(first)[50, 70] and iou(load(second) > 0, TRUTH) > 0.95
    assert old.read_bytes() == before
    if source == "in":
        run("batch", "in", "in/scribbles", "-o", "out", "--page", 2)
        assert_array_equal(load("out/a.png"), load(second))
        run("export", "in/masks", "--images", "in", "--page", 2, "--format", "coco", "-o", "c.json")


@pytest.mark.parametrize("newer", [None, steps.Box((10, 6, 50, 46)), steps.Delete(1)])
def test_a_newer_step_cancels_the_work_that_it_makes_stale(newer):
    settings, started, finished = image_settings(), threading.Event(), []
    first = Edit("first", [steps.Click((30, 26))])
    weigh_together = segmenter.weigh_together

    def endless_at_first(*arguments):
        if not started.is_set():
            started.set()
            wait_until(stop_if_stale)
        finished.append(weigh_together(*arguments))
        return finished[-1]

    replay = Replay(Image(IMAGE), settings)
    with patch.object(segmenter, "weigh_together", endless_at_first):
        replay.follow(Record([first]), settings, None)
        assert started.wait(60)
        replay.follow(Record([first, Edit("newer", [newer])] if newer else []), settings, None)
        snapshot = replay.snapshot()
        assert not snapshot.problem
        assert len(finished) == len(snapshot.areas) == isinstance(newer, steps.Box)
        replay.follow(Record([first]), settings, None)
        assert iou(replay.snapshot().owners > 0, TRUTH) > 0.95


def test_a_done_mask_of_strokes_alone_is_not_done_again_once_it_is_lost(run, files):
    shutil.copy("strokes.png", "photo_scribbles.png")
    with editing("photo.png") as editor:
        editor.save()
        editor.finish()
        Path("photo_mask.png").unlink()
        wait_until(Path("photo_mask.png").exists)
        assert editor.state() == "started"


def test_cells_that_were_drawn_as_one_object_are_counted_with_split_and_train_takes_all(run):
    image, cells = touching_cells()
    for name in "ab":
        save(f"in/{name}.png", image)
    save("in/masks/a.png", cells > 0)
    with editing("in") as editor:
        editor.send(*(step("join", instance=k, into=1) for k in list(editor.objects())[1:]))
        editor.finish()
        editor.ask("drop", {}, 1)
        editor.finish(1)
    for options, count in (([], 1), (["--split"], cells.max())):
        run("measure", "in/masks/a.png", "-o", "t.csv", *options)
        assert len(rows_of("t.csv")) == count
    run("train", "in", "in/masks", "-o", "model.npz")


def test_saving_goes_on_when_another_editor_stored_the_record_meanwhile(run, files):
    with editing("photo.png") as editor:
        editor.send(step("paint", points=[(5, 9)]))
    Path("photo_mask.png").unlink(missing_ok=True)
    project = project_of(Path("photo.png"), None, None, None, False)
    keeper = Keeper(Folder(project, image_settings(), ReadOptions()))
    with patch.object(saving, "save", wraps=saving.save, side_effect=[StaleError, DEFAULT]):
        assert not keeper.save(project.entries[0]).is_due
    assert load("photo_mask.png")[9, 5]
