"""A seeded random walk over two editors of one folder, checked against a model after each step."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from editing import editing, line, undo
from examples import load, make_folders, wait_until

import segtool

CELLS = [(x, y) for x in range(10, 80, 20) for y in range(10, 60, 20)]
ACTIONS = ["draw"] * 6 + ["erase", "undo", "undo", "resend", "switch", "tab", "tab", "done", "kill"]


def cells_after(edits):
    """Each edit covers one cell and no other, so the last one on a cell decides it."""
    cells = dict.fromkeys(CELLS, 0)
    for stroke in (edit["stroke"] for edit in edits):
        cells[stroke["points"][0]] = stroke["value"] or 0
    return cells


def mask_is_right(number, done):
    path, mask = (Path(f"photos/{role}/{number}.png") for role in ("scribbles", "masks"))
    if not path.exists() or set(np.unique(strokes := load(path))) <= {0, 2}:
        return not load(mask).any() if number in done else not mask.exists()
    found = segtool.segment(load(f"photos/{number}.png"), strokes)
    expected = (
        found.mask * 255 if len(found.classes) == 2 and found.classes != (2, 3) else found.labels
    )
    return np.array_equal(load(mask), expected)


@pytest.mark.parametrize("seed", range(2))
def test_the_files_follow_the_model(run, tmp_path, seed):
    make_folders(tmp_path, range(3))
    rng, drawn, done, sent = np.random.default_rng(seed), {k: [] for k in range(3)}, set(), []
    with ExitStack() as servers:
        tabs = [{"editor": servers.enter_context(editing("photos")), "image": 0} for _ in range(2)]
        for action in rng.choice(ACTIONS, 70):
            editor, image = tabs[0]["editor"], tabs[0]["image"]
            if action in ("draw", "erase"):
                value = int(rng.integers(1, 4)) if action == "draw" else None
                drawn[image].append(line(value, CELLS[rng.integers(len(CELLS))], width=7))
                sent.append((drawn[image][-1], image))
                editor.send(drawn[image][-1], image=image)
            elif action == "undo" and drawn[image]:
                assert (
                    editor.send(
                        undo(drawn[image].pop(rng.integers(len(drawn[image])))), image=image
                    )
                    == []
                )
            elif action == "resend" and sent:
                edit, image = sent[rng.integers(len(sent))]
                editor.send(edit, image=image)
            elif action == "switch":
                tabs[0]["image"] = int(rng.integers(3))
                editor.ask("open", {}, tabs[0]["image"])
            elif action == "tab":
                tabs.reverse()
            elif action == "done":
                done ^= {image}
                editor.ask("done", {"done": image in done}, image)
            elif action == "kill":
                editor.process.kill()
                tabs[0]["editor"] = editor = servers.enter_context(editing("photos"))

            for number in {image for _, image in sent}:
                strokes, cells = load(f"photos/scribbles/{number}.png"), cells_after(drawn[number])
                assert {(x, y): strokes[y, x] for x, y in CELLS} == cells
                assert set(np.unique(strokes)) == {0, *cells.values()}
            states = [editor.ask("status", image=k) for k in range(3)]
            for number, state in enumerate(states):
                started = "started" if any(cells_after(drawn[number]).values()) else "untouched"
                assert state["progress"][number] == ("done" if number in done else started)
                assert state["masks"][number] != "saved" or mask_is_right(number, done)
        wait_until(
            lambda: "pending" not in [editor.ask("status", image=k)["masks"][k] for k in range(3)]
        )
        assert all(mask_is_right(number, done) for number in range(3))


def test_two_editors_writing_at_once_lose_nothing(run, files):
    with editing("photo.png") as one, editing("photo.png") as other, ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda k: (one, other)[k % 2].send(line(1, (k, 9), width=1)), range(60)))
    assert load("photo_scribbles.png")[9, :60].all()
