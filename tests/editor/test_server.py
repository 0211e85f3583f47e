"""The editor's server, without a browser."""

import os
from pathlib import Path

import numpy as np
import pytest
from editing import editing
from examples import iou, load, make_folders, painted, save
from numpy.testing import assert_array_equal


def line(value, *points, width=5):
    return {"value": value, "width": width, "points": points}


OBJECT, BACKGROUND = line(1, (24, 26), (36, 26)), line(2, (8, 53), (70, 53), (70, 8))


def assert_segment_gives_the_same(run, image, strokes, mask):
    run("segment", image, strokes, "-o", "again.png")
    assert_array_equal(load("again.png"), load(mask))


@pytest.mark.parametrize(
    "strokes",
    [
        [OBJECT, BACKGROUND],
        [OBJECT, BACKGROUND, line(3, (55, 10))],
        [line(2, (40, 30), width=90), line(0, (30, 26), width=40), OBJECT],
        [line(2, (40, 30), width=90), OBJECT, line(5, (55, 10)), line(1, (-90, -90))],
    ],
    ids=["two classes", "three", "mostly covered", "three, mostly covered"],
)
def test_saved_strokes_give_the_saved_mask(run, files, strokes):
    with editing("photo.png") as editor:
        editor.open()
        assert editor.edit("save", 1, 0, *strokes)[1]["mask"]
    assert_segment_gives_the_same(run, "photo.png", "photo_scribbles.png", "photo_mask.png")


@pytest.mark.skipif(os.name != "posix", reason="needs SIGTERM")
def test_a_large_photo_previews_small_and_saves_whole_when_stopped(run):
    truth = np.indices((1200, 1500)).sum(axis=0) < 901
    with editing(save("a.png", painted(truth)), "--truth", save("t.png", truth)) as editor:
        editor.open()
        answer = editor.edit("preview", 1, 0, line(1, (99, 99), width=1), line(2, (999, 999)))[1]
        assert answer["scores"]["iou"] > 0.99
        editor.process.terminate()
        assert editor.process.wait() == 0
    assert iou(load("a_mask.png") > 0, truth) > 0.999
    assert_segment_gives_the_same(run, "a.png", "a_scribbles.png", "a_mask.png")


def test_edits_may_repeat_or_arrive_late(run, files):
    with editing("photo.png", "--scribbles", "strokes.png") as editor:
        assert editor.open()["drawn"] == [1, 2]
        for revision, keep, strokes in [(2, 0, [line(3, (9, 9))]), (1, 0, [line(4, (9, 9))])] * 2:
            editor.edit("strokes", revision, keep, *strokes)
        assert np.unique(load("strokes.png")).tolist() == [0, 1, 2, 3]
        editor.edit("strokes", 3, 0)
    assert_array_equal(load("strokes.png"), files.strokes)


def test_strokes_of_another_form_are_never_overwritten(run, files):
    path = save("paint.png", np.uint8([(0, 0, 0), (0, 255, 0), (255, 0, 0)])[files.strokes])
    before = path.read_bytes()
    with editing("photo.png", "--scribbles", path) as editor:
        editor.open()
        editor.edit("strokes", 1, 0, line(3, (9, 9)))
        assert editor.open()["drawn"] == [1, 2, 3]
    assert path.read_bytes() == before
    assert_array_equal(load("edited/paint.png") % 3, files.strokes)


def test_a_folder_is_marked_for_batch(run, tmp_path):
    make_folders(tmp_path, "ab")
    Path("photos/c.png").write_text("no image")
    with editing("photos") as editor:
        assert "not an image" in editor.open(2)["error"]
        editor.open(1)
        editor.edit("strokes", 1, 0, OBJECT, BACKGROUND)
        older = editor.sheet["key"]
        editor.open(0)
        assert editor.request(f"sheets/{older}/photo")[0] == 409
        assert [image["marked"] for image in editor.request("photos")[1]["photos"]] == [
            False,
            True,
            False,
        ]
    run("batch", "photos", "photos/scribbles", "-o", "out", status=1)
    assert_array_equal(load("out/b.png"), load("photos/masks/b.png"))


def test_only_the_page_itself_gets_in(run, files):
    with editing("photo.png") as editor:
        assert editor.request("", Origin=f"http://{editor.parts.netloc}")[0] == 200
        assert [editor.request(path)[0] for path in ("/", "/photos", "/wrong/photos")] == [403] * 3
        assert editor.request("photos", Host="example.test")[0] == 403
        assert editor.request("photos/0", {}, Origin="http://example.test")[0] == 403
        assert editor.request("photos/0", {}, Content_Length=str(3 << 20))[0] == 413
        assert [editor.request(path)[0] for path in ("../routes.py", "photo.png")] == [404] * 2
        assert editor.request("photos/-1", {})[0] == 404
        editor.open()
        for stroke in (
            line(256, (1, 1)),
            line(1),
            line(1, (1e9, 1)),
            line(1, (1, 1), width=1e9),
            7,
        ):
            assert editor.edit("strokes", 1, 0, stroke)[0] == 400
        assert editor.edit("strokes", 1, 5)[0] == 400
        assert "is taken" in run("draw", "photo.png", "--port", editor.parts.port, status=2).err
    assert sorted(path.name for path in Path().iterdir()) == [
        "photo.png",
        "strokes.png",
        "truth.png",
    ]


def test_bad_calls_are_refused_before_serving(run, files):
    assert "does not exist" in run("draw", "none.png", status=1).err
    assert "is an input" in run("draw", "photo.png", "--scribbles", "photo.png", status=2).err
    assert "twice" in run("draw", "photo.png", "--scribbles", "s.png", "-o", "s.png", status=2).err
