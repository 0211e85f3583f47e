"""Nothing that the user gave is ignored or guessed at without a word."""

from pathlib import Path

import numpy as np
import pytest
from examples import ROOT, disc, disc_example, iou, load, make_folders, painted, save
from PIL import Image

ONE = "segment photos/a.png strokes/a.png -o m.png"
CLICK = "segment photos/a.png --point 30,26 -o m.png"
BATCH = "batch photos strokes --jobs 1"
EXPORT = "export truth --jobs 1 -o out --format geojson"


@pytest.fixture(autouse=True)
def folders(run):
    make_folders(Path(), "a")


@pytest.mark.parametrize(
    ("call", "option"),
    [
        (f"{BATCH} -o out", "--cutout-format webp"),
        (f"{BATCH} --cutouts out", "--mask-format tif"),
        (f"{BATCH} -o out", "--ignore 7"),
        (CLICK, "--unmarked 7"),
        (CLICK, "--unrotated-strokes"),
        (EXPORT, "--seed 3"),
        (EXPORT, "--polygons"),
        (EXPORT, "--bands 1"),
        ("measure truth/a.png -o t.csv", "--page 1"),
        ("measure truth/a.png -o t.csv", "--recursive"),
        ("predict model.npz photos/a.png -o m.png", "--mask-format tif"),
        ("predict model.npz photos/a.png --cutouts c.png", "--cutout-format webp"),
    ],
)
def test_an_option_with_nothing_to_do_is_named(run, call, option):
    if "model" in call:
        run("train", "photos", "strokes", "-o", "model.npz")
    assert "no effect" not in run(*call.split()).err
    assert f"{option.split()[0]} has no effect" in run(*call.split(), *option.split()).err


@pytest.mark.parametrize(
    "call",
    [
        ONE,
        CLICK,
        "segment photos/a.png --box 10,6,50,46 -o m.png",
        "segment photos/a.png --rough truth/a.png -o m.png",
        "segment photos/a.png lone.png --box 10,6,50,46 -o m.png",
        "segment photos/a.png lone.png --classes list.txt -o m.png",
    ],
)
def test_a_foreground_that_is_no_class_is_refused(run, call):
    save("lone.png", np.uint8(disc_example().strokes == 1))
    Path("list.txt").write_text("disc")
    assert "--foreground" in run(*call.split(), "--foreground", 3, status=1).err


def test_the_foreground_counts_beside_points(run):
    points = ["--point", "70,50,1", "--point", "30,26,2"]
    run("segment", "photos/a.png", *points, "--foreground", 2, "-o", "m.png")
    assert iou(load("m.png") == 255, disc_example().truth) > 0.9


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("width", [60, 80])
def test_the_way_that_labels_were_read_is_said_where_the_size_cannot_tell(run, orientation, width):
    image, strokes, truth = (part[:, :width] for part in disc_example())
    exif = Image.Exif()
    exif[274] = orientation
    save("a.png", image, exif=exif)
    is_hidden = orientation > 1 and (orientation < 5 or width == 60)
    call = ["segment", "a.png", save("s.png", strokes), "-o", "m.png", "--no-refine"]
    assert ("drawn on it as stored" in run(*call, "--unrotated-strokes").err) == is_hidden
    if is_hidden:
        said = run(*call, "--truth", save("t.png", truth)).err
        assert "drawn on it upright" in said and "t.png was read as lying on the upright" in said
        assert "EXIF" in run("measure", "t.png", "--images", "a.png", "-o", "t.csv").err
        assert "EXIF" not in run("measure", "m.png", "--images", "a.png", "-o", "t.csv").err


@pytest.mark.parametrize("call", [ONE, f"{BATCH} -o out"])
def test_the_terminal_tells_the_papers_method_from_the_refined_one(run, call):
    assert "gt-border, refined" in run(*call.split(), "--method", "gt-border").err
    assert "gt-border alone, as published" in run(*call.split(), "--no-refine").err


@pytest.mark.parametrize(
    ("call", "status"),
    [
        ("batch photos -o out", 2),
        ("batch photos missing -o out", 1),
        ("batch photos empty -o out", 1),
        ("batch photos truth -o out", 1),
        ("compare photos", 2),
        ("tune photos -o s.toml", 2),
    ],
)
def test_truth_without_strokes_is_pointed_to_simulate(run, call, status):
    Path("empty").mkdir()
    advice = "segtool simulate photos truth -o scribbles"
    assert advice in run(*call.split(), "--truth", "truth", status=status).err


@pytest.mark.parametrize("name", ["camera", "coffee", "horse"])
def test_a_good_mask_gets_no_note(run, name):
    call = ["segment", ROOT / f"sample_images/{name}.jpg", ROOT / f"scribbles/{name}.png"]
    said = run(*call, "-o", "m.png").err.splitlines()
    assert [line.split(":")[0] for line in said] == ["Strokes", "Method"]


def test_look_alikes_are_noted_only_if_they_are_more_objects_of_the_kind(run):
    def is_noted(areas, *prompts):
        said = run("segment", save("a.png", painted(areas)), *prompts, "-o", "m.png").err
        return "--keep-unmarked-regions" in said

    shape = (120, 240)
    discs = [disc(shape, y, x, 12) for y in (30, 90) for x in (40, 120, 200)]
    strokes = np.zeros(shape, np.uint8)
    strokes[30, 32:48], strokes[60, 20:220] = 1, 2
    save("s.png", strokes)
    assert is_noted(np.any(discs, axis=0), "s.png")
    assert not is_noted(np.any(discs, axis=0), "--point", "40,30")
    patch = np.zeros(shape, bool)
    patch[80:110, 100:230] = True
    assert not is_noted(discs[0] | patch, "s.png")
