"""The rules of editor/states.py: by cases, and along seeded random runs."""

import json
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import tifffile
from editing import editing, line, removal, undo
from examples import (
    ROOT,
    disc_example,
    iou,
    load,
    make_folders,
    painted,
    save,
    touching_cells,
    wait_until,
)
from numpy.testing import assert_array_equal

from segtool.editor.states import TRANSITIONS, Action, State

IMAGE, STROKES, TRUTH = disc_example()
OBJECT, BACKGROUND = line(1, (24, 26), (36, 26)), line(2, (8, 53), (70, 53), (70, 8))
RESTARTS = [[], ["--rough", "rough"], ["--keep-ids"], ["--seed", 3, "--keep-unmarked-regions"]]
REQUESTS = {
    Action.SAVE: ("save", {}),
    Action.FINISH: ("done", {"done": True}),
    Action.REOPEN: ("done", {"done": False}),
    Action.DROP: ("drop", {}),
    Action.ADOPT: ("adopt", {}),
    Action.REPLACE: ("replace", {}),
}


def objects_on_disk(name):
    """Return where an image's mask has an object, however it is numbered and named."""
    paths = list(Path("photos/masks").glob(f"{name}*.png"))
    if not paths:
        return None
    mask = load(*paths)
    return mask == 1 if 2 in mask and 0 not in mask else mask > 0


@pytest.mark.parametrize("seed", range(2))
def test_the_rules_hold_along_a_random_run(run, seed):
    rng = np.random.default_rng(seed)
    make_folders(Path(), "abcd")
    for name in "ab":
        save(f"rough/{name}.png", np.roll(TRUTH, 3, axis=0))
    save("photos/masks/c_mask.png", np.roll(TRUTH, 9, axis=1))
    finished = {}
    with ExitStack() as servers:
        editor = servers.enter_context(editing("photos", *RESTARTS[1]))
        for action in rng.choice(
            [*Action, *[Action.EDIT, Action.FINISH] * 2, "restart", "class"], 70
        ):
            number = int(rng.integers(4))
            editor.ask("open", {}, number)
            before = editor.state(number)
            if action == "restart":
                editor.process.kill()
                editor = servers.enter_context(editing("photos", *RESTARTS[rng.integers(4)]))
            elif action == "class":
                editor.change()
            else:
                x, y = rng.integers((80, 60)).tolist()
                edits = [
                    line(1, (30, 26)),
                    line(2, (x, y)),
                    line(None, (30, 26), width=20),
                    removal(30, 26),
                ]
                path, body = REQUESTS.get(action, ("edits", {"edits": [edits[rng.integers(4)]]}))
                is_refused = "error" in editor.ask(path, body, number)
                after = editor.state(number)
                if before in ("untouched", "suggested") and action == Action.DROP:
                    continue  # A suggestion may arrive at any moment.
                if is_refused or action not in TRANSITIONS[before]:
                    assert is_refused and (after == before or after == "suggested")
                    assert action not in TRANSITIONS[before] or (before, action) == (
                        "foreign",
                        "finish",
                    )
                    continue
                if action == Action.EDIT:
                    editor.save(number)
                    after = editor.state(number)
                assert after in TRANSITIONS[before][action]
                if action in (Action.EDIT, Action.REOPEN):
                    finished.pop(number, None)
            for number, name in enumerate("abcd"):
                if editor.state(number) in (State.DONE, State.EMPTY):
                    on_disk = objects_on_disk(name)
                    assert_array_equal(on_disk, finished.setdefault(number, on_disk))
                    assert_array_equal(editor.shown(number), on_disk)
                else:
                    assert number not in finished


def test_the_manual_lists_every_state():
    rows = re.findall(r"(?m)^\| \*\*(\w+)\*\*", (ROOT / "docs/draw.md").read_text("utf-8"))
    assert {row.lower() for row in rows} == set(State)


@pytest.mark.parametrize("is_kept", [True, False])
def test_work_from_a_rough_mask_does_not_need_the_option_again(run, files, is_kept):
    with editing("photo.png", "--rough", save("rough.png", TRUTH)) as editor:
        assert editor.state() == "rough"
        editor.send(line(2, (70, 50)))
        editor.finish()
    mask = Path("photo_mask.png").read_bytes()
    if not is_kept:  # As in the folders of 50c1b5f.
        shutil.rmtree("suggested")
    with editing("photo.png") as editor:
        editor.save()
        assert (editor.state(), Path("photo_mask.png").read_bytes()) == ("done", mask)
        editor.send(line(2, (70, 10)))
        editor.save()
    assert_array_equal(load("photo_mask.png") > 0, TRUTH)


def test_an_image_without_an_object_is_done_with_an_empty_mask_and_exported(run):
    make_folders(Path(), "abc")
    with editing("photos") as editor:
        editor.send(OBJECT)
        editor.send(BACKGROUND, image=1)
        assert [editor.finish(number) for number in range(3)] == ["done", "empty", "empty"]
        editor.change(id=1, listed=False, name="disc")
        editor.change()
        editor.change(id=2, remove=True)
        editor.request("export", {"format": "coco"})
        editor.ask("done", {"done": False}, 2)
        assert not Path("photos/masks/c.png").exists()
    from_page = json.loads(Path("photos/exports/coco/annotations.json").read_text())
    assert (len(from_page["images"]), len(from_page["annotations"])) == (3, 1)
    said = run("export", "photos/masks", "--images", "photos", "--format", "coco", "-o", "c.json")
    assert "Classes: disc." in said.out and "labelmap.txt" in said.err


def test_a_lost_mask_is_made_again_but_stays_done_only_under_its_settings(run, files):
    with editing("photo.png") as editor:
        editor.send(OBJECT)
        editor.finish()
    for options, state in (([], "done"), (["--keep-unmarked-regions"], "drawn")):
        Path("photo_mask.png").unlink()
        with editing("photo.png", *options) as editor:
            wait_until(Path("photo_mask.png").exists)
            assert editor.state() == state


def test_a_first_class_list_renumbers_a_done_mask_and_no_more(run):
    make_folders(Path(), "a")
    save("photos/a.png", painted(TRUTH | np.roll(TRUTH, 34, axis=1)))
    with editing("photos", "--scribbles", "strokes", "-o", "masks", "--rough", "truth") as editor:
        editor.finish()
    before = load("masks/a.png") > 0
    with editing(
        "photos", "--scribbles", "strokes", "-o", "masks", "--keep-unmarked-regions"
    ) as editor:
        editor.change()
        editor.save()
    assert_array_equal(load("masks/a.png"), before)


def test_another_programs_mask_is_shown_and_can_be_started_from(run):
    make_folders(Path(), "abc")
    theirs = np.roll(TRUTH, 4, axis=1)
    for name in ("a_Simple Segmentation", "b_mask", "c"):
        save(f"photos/masks/{name}.png", theirs)
    with editing("photos") as editor:
        assert editor.ask("status")["masks"] == ["foreign"] * 3
        assert_array_equal(editor.shown(), theirs)
        editor.ask("adopt", {})
        assert (editor.finish(), editor.finish(1)) == ("done", "done")
        editor.send(OBJECT, image=2)
        assert "in the way" in editor.ask("done", {"done": True}, 2)["error"]
        editor.request("replace", {})
        assert editor.finish(2) == "done"
    assert_array_equal(load("photos/masks/a.png") > 0, theirs)
    assert iou(load("photos/masks/c.png") > 0, TRUTH) > 0.95
    names = sorted(path.stem for path in Path("photos/masks").rglob("*.png"))
    assert names == ["a", "a_Simple Segmentation", "b_mask", "c", "c"]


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
        assert editor.ask("view")["drawn"] == []
        editor.send(line(1, (60, 50)))
        editor.finish()
    with editing(source, "--page", 2) as editor:
        assert (editor.ask("status")["pageless"], editor.state()) == (None, "drawn")
        assert editor.ask("view")["drawn"] == [1, 2]
        editor.finish()
    first, second = sorted(Path("in").rglob("*mask*_page?.png" if source != "in" else "masks/*"))
    assert (
        load(first)[50, 60] and iou(load(second) > 0, TRUTH) > 0.95 and old.read_bytes() == before
    )
    if source == "in":
        run("batch", "in", "in/scribbles", "-o", "out", "--page", 2)
        assert_array_equal(load("out/a.png"), load(second))
        run("export", "in/masks", "--images", "in", "--page", 2, "--format", "coco", "-o", "c.json")


def test_a_click_removes_one_object_of_those_that_touch_and_all_are_counted(run):
    image, cells = touching_cells()
    call = [save("a.png", image), "--rough", save("r.png", cells), "--labels", "instances"]
    with editing(*call) as editor:
        assert editor.ask("view")["objects"] == cells.max()
        y, x = np.argwhere(cells == 2).mean(axis=0).astype(int).tolist()
        click = removal(x, y)
        assert editor.send(click, click, removal(0, 0)) == ["There is no object under that click."]
        editor.save()
    with editing("a.png") as editor:
        assert editor.ask("view")["objects"] == cells.max() - 1
        assert iou(editor.shown(), (cells > 0) & (cells != 2)) > 0.97
        assert editor.send(undo(click)) == []
        editor.save()
    assert (
        run("measure", "a_mask.png", "-o", "t.csv", "--json").json["images"][0]["objects"]
        == cells.max()
    )
