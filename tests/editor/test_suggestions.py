"""An untouched image opens with a suggestion, which counts only once the user takes it."""

from pathlib import Path

import pytest
from editing import edit, editing, step
from examples import disc, disc_example, iou, load, make_folders, painted, save, wait_until
from numpy.testing import assert_array_equal

TRUTH = disc_example().truth
SECOND = disc(TRUTH.shape, 44, 64, 13)
DAB = step("paint", points=[(5, 55)])


@pytest.fixture
def editor(run):
    make_folders(Path(), "ab")
    Path("strokes/b.png").unlink()
    save("photos/b.png", painted(TRUTH | SECOND))
    with editing("photos", "--scribbles", "strokes", "-o", "masks") as editor:
        editor.ask("open", {}, 1)
        assert not editor.ask("status", image=1)["isSuggesting"]
        assert "finish one first" in editor.ask("suggest", {}, 1)["error"]
        editor.finish()
        yield editor


def arrived(editor):
    wait_until(lambda: not editor.ask("status", image=1)["isSuggesting"])
    return editor.facts(1)


def test_done_waits_until_it_is_on_show_and_looking_saves_nothing(editor):
    assert "not on show" in editor.ask("done", {}, 1)["error"]
    facts = arrived(editor)
    assert "not on show" in editor.ask("done", {}, 1)["error"]
    assert len(facts["objects"]) == 2 and not list(Path().glob("[sm]*/b.*"))
    assert editor.finish(1, offer=facts["offer"]["id"]) == "done"
    assert iou(load("masks/b.png") == 255, TRUTH | SECOND) > 0.93


def test_its_objects_go_one_by_one_and_segment_gives_the_same_mask(editor, run):
    editor.send(step("delete", instance=2) | {"offer": arrived(editor)["offer"]["id"]}, image=1)
    editor.save(1)
    assert iou(load("masks/b.png") == 255, TRUTH) > 0.93
    run("segment", "photos/b.png", "strokes/b.prompts.json", "-o", "again.png")
    assert_array_equal(load("again.png"), load("masks/b.png"))


def test_an_edit_that_was_made_before_it_showed_does_not_take_it(editor):
    arrived(editor)
    editor.send(DAB, image=1)
    assert editor.shown(1).sum() == 1


def test_a_dropped_one_can_be_asked_for_again_and_that_is_undone(editor):
    arrived(editor)
    editor.ask("drop", {}, 1)
    assert arrived(editor)["offer"] is None and editor.finish(1) == "empty"
    editor.send(DAB, image=1)
    editor.ask("suggest", {}, 1)
    facts = arrived(editor)
    assert len(facts["objects"]) == 2
    editor.send(edit(undo=facts["undoable"][-1]), image=1)
    assert editor.shown(1).sum() == 1
