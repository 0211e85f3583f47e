"""The editor's server, without a browser."""

import io
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from editing import editing, line, pixels_of, undo
from examples import SEGTOOL, disc_example, iou, load, make_folders, painted, save, wait_until
from numpy.testing import assert_array_equal

from segtool.io.stamps import stamp_of, stamped

OBJECT, BACKGROUND = line(1, (24, 26), (36, 26)), line(2, (8, 53), (70, 53), (70, 8))
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals")


def assert_segment_gives_the_same(run, image, strokes, mask, *options):
    run("segment", image, strokes, "-o", "again.png", *options)
    assert_array_equal(load("again.png"), load(mask))


@pytest.mark.parametrize(
    "strokes, options",
    [
        ([OBJECT, BACKGROUND], []),
        ([OBJECT, BACKGROUND], ["--foreground", "1"]),
        ([OBJECT, BACKGROUND], ["--foreground", "2"]),
        ([OBJECT, BACKGROUND], ["--foreground", "red", "--keep-ids"]),
        ([OBJECT, BACKGROUND, line(3, (55, 10))], []),
        ([OBJECT, BACKGROUND, line(3, (55, 10))], ["--foreground", "3"]),
        ([line(2, (40, 30), width=90), line(None, (30, 26), width=30), OBJECT], []),
        ([line(2, (40, 30), width=200), OBJECT], []),
        ([line(2, (40, 30), width=200), OBJECT, line(5, (55, 10)), line(1, (-90, -90))], []),
    ],
)
def test_saved_strokes_open_again_and_give_the_saved_mask(run, files, strokes, options):
    with editing("photo.png", *options) as editor:
        assert editor.send(*strokes) == []
        assert editor.save() == "saved"
        os.utime("photo_scribbles.png")  # So that it is read again.
        assert_array_equal(pixels_of(editor.ask("view")["scribbles"]), load("photo_scribbles.png"))
    assert_segment_gives_the_same(
        run, "photo.png", "photo_scribbles.png", "photo_mask.png", *options
    )


@pytest.mark.parametrize(
    "values, foreground",
    [([0, 4, 9, 7], "9"), ([(0, 0, 0), (0, 0, 255), (255, 255, 0), (255, 0, 255)], "blue")],
)
def test_foreground_names_the_same_class_in_existing_strokes(run, files, values, foreground):
    files.strokes[2:5, 2:20] = 3
    save("s.png", np.uint8(values)[files.strokes])
    run("segment", "photo.png", "s.png", "-o", "m.png", "--foreground", foreground)
    for _ in range(2):
        with editing("photo.png", "--scribbles", "s.png", "--foreground", foreground) as editor:
            click = line(1, (5, 40))
            editor.send(click, undo(click))
            editor.save()
        assert_array_equal(load("photo_mask.png"), load("m.png"))


def test_the_cut_out_of_three_classes_leaves_out_the_background_and_keeps_alpha(run, files):
    alpha = np.full((60, 80), 255, np.uint8)
    alpha[26, 30] = 100
    with editing(save("a.png", np.dstack([files.image, alpha]))) as editor:
        editor.send(OBJECT, BACKGROUND, line(3, (55, 10)))
        from_the_page = load(io.BytesIO(editor.ask("cutout")))
        assert pixels_of(editor.ask("image"))[26, 30, 3] == 100
    run("segment", "a.png", "a_scribbles.png", "-o", "m.png", "--cutout", "c.png")
    assert_array_equal(load("c.png"), from_the_page)
    assert from_the_page[[24, 26, 10, 53], [30, 30, 55, 30], 3].tolist() == [255, 100, 255, 0]


@pytest.fixture
def hangups_heard():
    """Under nohup the editor would inherit an ignored SIGHUP, and rightly keep ignoring it."""
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, inherited)


@posix_only
@pytest.mark.usefixtures("hangups_heard")
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGHUP"])
def test_a_large_image_previews_small_shows_real_parts_and_saves_when_stopped(run, stop):
    truth = np.indices((1200, 1500)).sum(axis=0) < 901
    with editing(save("a.png", painted(truth)), "--truth", save("t.png", truth)) as editor:
        editor.send(line(1, (99, 99), width=1), line(2, (999, 999)))
        preview = editor.ask("view")
        assert preview["scores"]["iou"] > 0.99
        assert (preview["result"]["step"], pixels_of(preview["scribbles"])[49, 49]) == (2, 1)
        part = pixels_of(editor.ask("view?view=cutout&box=401,451,501,551&step=1")["result"])
        assert_array_equal(part == 0, truth[451:551, 401:501])
        editor.send(line(1, (199, 99)))
        editor.process.send_signal(getattr(signal, stop))
        assert editor.process.wait(60) == 0
    assert iou(load("a_mask.png") > 0, truth) > 0.999
    assert_segment_gives_the_same(run, "a.png", "a_scribbles.png", "a_mask.png")


def test_edits_may_repeat_and_be_undone_after_a_restart(run, files):
    click, wipe = line(3, (30, 26)), line(None, (30, 26), width=9)
    with editing("photo.png", "--scribbles", "strokes.png") as editor:
        editor.send(click, wipe)
    with editing("photo.png", "--scribbles", "strokes.png") as editor:
        editor.send(click)
        assert load("strokes.png")[26, 30] == 0
        editor.send(undo(wipe), wipe, undo(wipe))
        assert load("strokes.png")[26, 30] == 3
        assert "too old" in editor.send(undo(line(1)), undo(click))[0]
    assert_array_equal(load("strokes.png"), files.strokes)


def test_strokes_of_another_form_are_never_overwritten(run, files):
    path = save("paint.png", np.uint8([(0, 0, 0), (0, 255, 0), (255, 0, 0)])[files.strokes])
    before = path.read_bytes()
    with editing("photo.png", "--scribbles", path) as editor:
        editor.send(line(3, (9, 9)))
        assert editor.ask("view")["drawn"] == [1, 2, 3]
    assert path.read_bytes() == before
    assert_array_equal(load("edited/paint.png") % 3, files.strokes)


def test_a_mask_follows_its_strokes_unasked(run, files):
    mask = Path("photo_mask.png")
    save("photo_scribbles.png", files.strokes)
    with editing("photo.png") as editor:
        wait_until(mask.exists)
        mask.rename("moved.png")
        assert editor.ask("status")["masks"] == ["pending"] or mask.exists()
        wait_until(mask.exists)
        editor.send(line(None, (40, 30), width=200))
        wait_until(lambda: not mask.exists())
        assert editor.ask("status")["progress"] == ["untouched"]


def test_a_mask_of_other_settings_stays_until_it_is_saved_again(run, files):
    with editing("photo.png", "--keep-ids") as editor:
        editor.send(OBJECT, BACKGROUND)
        editor.save()
    with editing("photo.png") as editor:
        assert (editor.ask("status")["masks"], load("photo_mask.png").max()) == (["earlier"], 2)
        assert (editor.save(), load("photo_mask.png").max()) == ("saved", 255)


def test_another_tools_mask_is_replaced_only_on_request_and_then_kept(run, tmp_path):
    make_folders(tmp_path, "ab")
    theirs = Path("truth/a.png").read_bytes()
    with editing("photos", "-o", "truth") as editor:
        assert editor.ask("status")["masks"] == ["foreign"] * 2
        editor.send(OBJECT, BACKGROUND, line(3, (9, 9)))
        assert (editor.save(), Path("truth/a.png").read_bytes()) == ("foreign", theirs)
        editor.ask("replace", {})
        assert editor.ask("status")["masks"] == ["saved", "foreign"]
    assert [path.read_bytes() for path in Path("truth/replaced").iterdir()] == [theirs]
    with PIL.Image.open("truth/a.png") as retouched:
        retouched.putpixel((0, 59), 1)
        retouched.save("truth/a.png", **stamped("PNG", stamp_of(retouched)))
    with editing("photos", "-o", "truth") as editor:
        editor.send(line(3, (15, 9)))
        assert editor.save() == "foreign"


def test_one_failed_write_leaves_the_other_images_free(run, tmp_path):
    make_folders(tmp_path, "ab")
    with editing("photos") as editor:
        Path("photos/masks/a.png").mkdir(parents=True)
        Path("photos/scribbles/a.png").mkdir(parents=True)
        assert editor.request("images/0/edits", {"edits": [OBJECT]})[0] == 400
        editor.send(OBJECT, BACKGROUND, image=1)
        assert editor.save(1) == "saved"


def test_a_folder_is_sorted_marked_reopened_and_run_by_batch(run, tmp_path):
    make_folders(tmp_path, ["a10", "a2", "B1"])
    Path("photos/c.png").write_text("no image")
    Path("photos/notes.docx").touch()
    with editing("photos") as editor:
        assert editor.names() == ["a2", "a10", "B1", "c"]
        assert "not an image" in editor.ask("open", {}, 3)["error"]
        editor.send(OBJECT, BACKGROUND, image=1)
        editor.save(1)
        editor.ask("done", {"done": True}, 2)
        editor.ask("open", {}, 1)
    with editing("photos") as editor:
        project = editor.request("project")[1]
        assert (project["start"], project["notes"]) == (
            1,
            ["Skipped notes.docx: not an image that segtool reads."],
        )
        assert editor.ask("status")["progress"] == ["untouched", "started", "done", "untouched"]
    run("batch", "photos", "photos/scribbles", "-o", "out", status=1)
    assert_array_equal(load("out/a10.png"), load("photos/masks/a10.png"))


@pytest.mark.parametrize("options", [[], ["-o", "in"], ["--scribbles", "in", "-o", "in"]])
def test_images_with_like_names_keep_their_own_work(run, options):
    names = ["a.jpg", "a.png", "bottle.jpg", "bottle_label.jpg"]
    for name in names:
        save(f"in/{name}", disc_example().image)
    with editing("in", *options) as editor:
        for number in (0, 3):
            editor.send(BACKGROUND, line(3 + number, (30, 26)), image=number)
            editor.save(number)
    with editing("in", *options) as editor:
        assert editor.names() == ["a.jpg", "a.png", "bottle", "bottle_label"]
        assert [editor.ask("view", image=k)["drawn"] for k in range(4)] == [[2, 3], [], [], [2, 6]]


def test_work_is_found_from_the_image_from_its_folder_and_after_a_twin_arrives(run):
    for name in ("a.jpg", "b.jpg"):
        save(f"in/{name}", disc_example().image)
    with editing("in/a.jpg") as editor:
        editor.send(OBJECT, BACKGROUND)
        editor.save()
    with editing("in") as editor:
        assert (editor.names(), editor.request("project")[1]["notes"]) == (["a", "b"], [])
        editor.send(line(3, (9, 9)))
        editor.send(OBJECT, image=1)
        editor.save()
    assert_array_equal(load("in/masks/a.png"), load("in/a_mask.png"))
    for name in ("a.png", "b.png"):
        save(f"in/{name}", disc_example().image)
    expected = {"a.jpg": [1, 2, 3], "a.png": [], "b.jpg": [1], "b.png": []}
    with editing("in") as editor:
        assert {
            n: editor.ask("view", image=k)["drawn"] for k, n in enumerate(editor.names())
        } == expected
    for name in ("a.png", "b.jpg"):
        with editing(f"in/{name}") as editor:
            assert editor.ask("view")["drawn"] == expected[name]


def test_only_the_page_itself_gets_in(run, files):
    with editing("photo.png") as editor:
        assert editor.request("", Origin=f"http://{editor.parts.netloc}")[0] == 200
        outside = ("/", "/project", "/segtool/", "/segtool/wrong/project")
        assert [editor.request(path)[0] for path in outside] == [403] * 4
        assert editor.request("project", Host="example.test")[0] == 403
        assert editor.request("images/0/open", {}, Origin="http://example.test")[0] == 403
        assert editor.request("images/0/open", {}, Content_Length=str(3 << 20))[0] == 413
        missing = ("../routes.py", "photo.png", "images/-1/view")
        assert [editor.request(path)[0] for path in missing] == [404] * 3
        assert [editor.request(f"images/0/view?box={b}")[0] for b in ("1", "9,9,0,0")] == [400] * 2
        assert editor.request("images/0/edits", {"edits": [7]})[0] == 400
        assert "is taken" in run("draw", "photo.png", "--port", editor.parts.port, status=2).err
        bad = [
            line(256, (1, 1)),
            line(0, (1, 1)),
            line(1),
            line(1, (1e9, 1)),
            line(1, (1, 1), width=1e9),
        ]
        assert len(editor.send(*bad)) == len(bad)
    assert sorted(path.name for path in Path().glob("[!.]*")) == [
        "photo.png",
        "strokes.png",
        "truth.png",
    ]


def test_bad_calls_are_refused_before_serving(run, files):
    assert "does not exist" in run("draw", "none.png", status=1).err
    assert "is an input" in run("draw", "photo.png", "--scribbles", "photo.png", status=2).err
    assert "twice" in run("draw", "photo.png", "--scribbles", "s.png", "-o", "s.png", status=2).err
    Path("segtool-progress.json").write_text('{"format": 2}')
    assert "upgrade" in run("draw", "photo.png", status=1).err


@posix_only
def test_the_browser_is_opened_on_the_printed_address(run, files, tmp_path):
    Path("browser").write_text('#!/bin/sh\necho "$1" > opening && mv opening opened\n')
    Path("browser").chmod(0o755)
    call, env = (
        [*SEGTOOL, "draw", "photo.png", "--port", "0", "-q"],
        {"BROWSER": str(tmp_path / "browser")},
    )
    with subprocess.Popen(call, stdout=subprocess.PIPE, text=True, env=os.environ | env) as server:
        try:
            wait_until(Path("opened").exists)
            assert Path("opened").read_text() == server.stdout.readline()
        finally:
            server.kill()


def test_a_box_is_stored_with_the_strokes_and_can_be_undone(run, files):
    box = {"id": "box", "box": [12, 8, 49, 45]}
    with editing("photo.png") as editor:
        editor.send(box, {"id": "gone", "box": []})
        assert editor.save() == "none"
    with editing("photo.png") as editor:
        assert (
            "no area" in editor.send({"id": "flat", "box": [5, 5, 5, 9]}, undo({"id": "gone"}))[0]
        )
        assert (editor.save(), editor.ask("view")["box"]) == ("saved", box["box"])
    assert iou(load("photo_mask.png") > 0, files.truth) > 0.95
    assert_segment_gives_the_same(run, "photo.png", "photo_scribbles.png", "photo_mask.png")


def test_a_rough_mask_is_a_start_that_is_saved_once_it_is_accepted(run, files):
    save("rough.png", np.roll(files.truth, 3, axis=0))
    with editing("photo.png", "--rough", "rough.png") as editor:
        assert "result" in editor.ask("view")
        assert editor.ask("status")["masks"] == ["none"]
        assert editor.save() == "saved"
        editor.send(line(1, (70, 50)))
        editor.save()
    assert load("photo_mask.png")[[50, 26, 5], [70, 30, 5]].tolist() == [255, 255, 0]
    assert_segment_gives_the_same(
        run, "photo.png", "photo_scribbles.png", "photo_mask.png", "--rough", "rough.png"
    )
