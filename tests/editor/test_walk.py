"""A seeded random walk over two editors of one folder, checked against a model after each step."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from editing import edit, editing, step, undo
from examples import load, make_folders, seeds, wait_until

CELLS = [(x, y) for x in range(10, 80, 20) for y in range(10, 60, 20)]
ACTIONS = [
    *["paint"] * 6,
    "delete",
    "undo",
    "undo",
    "redo",
    "resend",
    "switch",
    "tab",
    "tab",
    "done",
    "save",
    "class",
    "kill",
]
RESTARTS = [[], ["--seed", 3, "--keep-unmarked-regions"], ["--no-refine"]]


def cells_after(edits):
    """Return each painted cell's object."""
    cells = {}
    for (taken,) in (each["steps"] for each in edits):
        if taken["type"] == "paint":
            cells[taken["points"][0]] = taken["instance"]
        else:
            cells = {cell: n for cell, n in cells.items() if n != taken["instance"]}
    return cells


def mask_is_right(number, edits, is_done):
    path = Path(f"photos/masks/{number}.png")
    if not (cells := cells_after(edits)):
        return not load(path).any() if is_done else not path.exists()
    return {(x, y) for y, x in np.argwhere(load(path)).tolist()} == set(cells)


@pytest.mark.parametrize("seed", seeds(2, quick=1))
def test_the_files_follow_the_model(run, tmp_path, seed):
    make_folders(tmp_path, range(3))
    rng, done, sent = np.random.default_rng(seed), set(), []
    taken, undone = ([[] for _ in range(3)] for _ in range(2))
    with ExitStack() as servers:
        tabs = [{"editor": servers.enter_context(editing("photos")), "image": 0} for _ in range(2)]
        for count, action in enumerate(rng.choice(ACTIONS, 80)):
            editor, image = tabs[0]["editor"], tabs[0]["image"]
            if action in ("paint", "delete"):
                place = int(rng.integers(len(CELLS)))
                points = {"points": [CELLS[place]]} if action == "paint" else {}
                taken[image].append(step(action, instance=1 + place % 3, **points))
                undone[image].clear()
                sent.append((taken[image][-1], image))
                assert editor.send(taken[image][-1], image=image) == []
            elif action == "undo" and taken[image]:
                undone[image].append(taken[image].pop())
                sent.append((undo(undone[image][-1]), image))
                assert editor.send(sent[-1][0], image=image) == []
            elif action == "redo" and undone[image]:
                taken[image].append(undone[image].pop())
                assert editor.send(edit(redo=taken[image][-1]["id"]), image=image) == []
            elif action == "resend" and sent:
                again, image = sent[rng.integers(len(sent))]
                assert editor.send(again, image=image) == []
            elif action == "switch":
                tabs[0]["image"] = int(rng.integers(3))
                editor.ask("open", {}, tabs[0]["image"])
            elif action == "tab":
                tabs.reverse()
            elif action == "done":
                done ^= {image}
                editor.ask("drop", {}, image)
                assert editor.ask("done" if image in done else "reopen", {}, image) == {}
            elif action == "save":
                editor.save(image)
                assert mask_is_right(image, taken[image], image in done)
            elif action == "class":
                editor.change(name=f"class of step {count}")
            elif action == "kill":
                editor.process.kill()
                options = RESTARTS[rng.integers(len(RESTARTS))]
                tabs[0]["editor"] = editor = servers.enter_context(editing("photos", *options))

            facts = editor.facts(image)
            assert facts["undoable"] == [each["id"] for each in taken[image]]
            assert facts["offer"] or {each["number"] for each in facts["objects"]} == set(
                cells_after(taken[image]).values()
            )
        for number in range(3):
            editor.save(number)
            assert mask_is_right(number, taken[number], number in done)
            assert (editor.state(number) in ("done", "empty")) == (number in done)
    assert not list(Path("photos").rglob("replaced"))


def test_two_editors_writing_at_once_lose_nothing(run, files):
    with editing("photo.png") as one, editing("photo.png") as other, ThreadPoolExecutor(6) as pool:
        dabs = [step("paint", points=[(k, 9)]) for k in range(60)]
        list(pool.map(lambda k: (one, other)[k % 2].send(dabs[k]), range(60)))
        wait_until(lambda: Path("photo_mask.png").exists() and load("photo_mask.png")[9, :60].all())
    assert load("photo_scribbles.png")[9, :60].all()


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs Linux's prlimit")
def test_a_full_disk_refuses_the_edit_and_leaves_the_files_whole(run, files):
    import resource

    first, second = (step("paint", points=[(k, 9)]) for k in (5, 6))
    with editing("photo.png") as editor:
        editor.send(first)
        limits = resource.prlimit(editor.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(editor.process.pid, resource.RLIMIT_FSIZE, (50, limits[1]))
        status, answer = editor.request("images/0/edits", {"edits": [second]})
        assert status == 400 and "free space" in answer["error"]
        assert editor.facts()["undoable"] == [first["id"]] and editor.shown().sum() == 1
        assert "free space" in editor.ask("done", {})["error"]
        resource.prlimit(editor.process.pid, resource.RLIMIT_FSIZE, limits)
        editor.send(second)
        assert editor.finish() == "done"
    assert np.count_nonzero(load("photo_mask.png")) == 2
