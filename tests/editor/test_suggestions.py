"""An untouched image opens with a suggestion, which counts only once the user takes it."""

import shutil
from pathlib import Path

import pytest
from editing import editing, line, pixels_of
from examples import disc_example, iou, load, make_folders, wait_until
from numpy.testing import assert_array_equal

CALL = ["photos", "--scribbles", "strokes", "-o", "masks"]


@pytest.fixture
def editor(run):
    make_folders(Path(), "ab")
    Path("strokes/b.png").unlink()
    with editing(*CALL) as editor:
        editor.save()
        editor.ask("open", {}, 1)
        before = editor.ask("status", image=1)["version"]
        assert "result" not in editor.ask("view", image=1)  # Nothing is done yet.
        editor.ask("done", {"done": True})
        wait_until(lambda: editor.ask("status", image=1)["version"] != before)
        yield editor


def test_looking_at_a_suggestion_saves_nothing(editor):
    view = editor.ask("view?view=cutout", image=1)
    assert view["suggested"] and len(set(pixels_of(view["result"]).flat)) == 2
    assert editor.ask("status", image=1)["progress"] == ["done", "untouched"]
    assert [path.name for path in Path().glob("[sm]*/**/*.png")] == ["a.png", "a.png"]


def test_one_key_accepts_it_and_segment_gives_the_same_mask(editor, run):
    editor.ask("done", {"done": True}, 1)
    assert editor.save(1) == "saved"
    assert iou(load("masks/b.png") == 255, disc_example().truth) > 0.93
    editor.send(line(2, (30, 12), width=7), image=1)
    editor.save(1)
    assert load("masks/b.png")[12, 30] == 0
    run(
        "segment",
        "photos/b.png",
        "strokes/b.png",
        "--rough",
        "strokes/suggested/b.png",
        "-o",
        "again.png",
    )
    assert_array_equal(load("again.png"), load("masks/b.png"))
    shutil.move("masks/b.png", "before.png")
    with editing(*CALL) as later:
        later.save(1)
    assert_array_equal(load("masks/b.png"), load("before.png"))


def test_a_done_image_keeps_its_suggestion(editor):
    assert editor.finish(1) == "done"
    before = Path("masks/b.png").read_bytes()
    assert "reopen" in editor.ask("drop", {}, 1)["error"]
    assert (editor.save(1), Path("masks/b.png").read_bytes()) == ("saved", before)


def test_one_that_came_too_late_to_be_seen_is_not_accepted(editor):
    editor.ask("done", {"done": True, "suggested": False}, 1)
    assert editor.state(1) == "empty" and not load("masks/b.png").any()


@pytest.mark.parametrize("drawn", [False, True])
def test_a_declined_suggestion_leaves_the_strokes_alone(editor, drawn):
    if drawn:
        editor.send(line(1, (30, 26)), image=1)
    editor.ask("drop", {}, 1)
    editor.ask("status", image=1)
    view = editor.ask("view", image=1)
    assert (view["suggested"], "result" in view, view["drawn"]) == (False, drawn, [1] * drawn)
