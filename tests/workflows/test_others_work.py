"""In a folder, a command replaces or removes only what segtool's commands wrote there."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from editing import editing, line
from examples import ball_example, disc_example, load, make_folders, save, save_stack
from numpy.testing import assert_array_equal
from PIL import Image, PngImagePlugin

from segtool.io.ownership import LEDGER
from segtool.io.stamps import read_stamp

BATCH = "batch photos strokes --jobs 1 -o out"
EXPORT = "export truth --images photos --jobs 1 -o out --format"
# A command, and one of the files that it writes for the image a.
WRITERS = [
    (BATCH, "out/a.png"),
    (f"{BATCH} --resume", "out/a.png"),
    (f"{BATCH} --mask-format tif", "out/a.tif"),
    (f"{BATCH} --overlays shown", "shown/a.png"),
    (f"{BATCH} --cutouts cut --cutout-format webp", "cut/a.webp"),
    (f"{BATCH} --cutouts cut --cutout-format jpg --background white", "cut/a.jpg"),
    ("predict model.npz photos --jobs 1 -o out --probabilities planes", "planes/a.tif"),
    ("predict model.npz photos/a.png -o out", "out/a.png"),
    ("simulate photos truth --jobs 1 -o out", "out/a.png"),
    ("measure truth -o t.csv --jobs 1 --instances out", "out/a.tif"),
    (f"{EXPORT} labelme", "out/a.json"),
    (f"{EXPORT} geojson", "out/a.geojson"),
    (f"{EXPORT} imagej", "out/a_RoiSet.zip"),
    (f"{EXPORT} coco", "out/annotations.json"),
    (f"{EXPORT} yolo", "out/labels/train/a.txt"),
    (f"{EXPORT} yolo", "out/images/train/a.png"),
    (f"{EXPORT} yolo", "out/data.yaml"),
    ("export truth --images photos --jobs 1 --format coco -o c.json --val 0.5", "c_val.json"),
]


@pytest.fixture(autouse=True)
def folders(run):
    make_folders(Path(), "ab")


def write(path, content=b"somebody's work"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content)
    return content


@pytest.mark.parametrize(("call", "path"), WRITERS)
def test_anothers_file_stays_until_overwrite_and_a_rerun_works(run, call, path):
    if "model.npz" in call:
        run("train", "photos", "strokes", "-o", "model.npz")
    theirs = write(path)
    said = run(*call.split(), status=1).err
    assert (path in said, "--overwrite" in said, Path(path).read_bytes()) == (True, True, theirs)
    run(*call.split(), "--overwrite")
    assert Path(path).read_bytes() != theirs
    run(*call.split())


def test_only_that_item_fails(run):
    save("out/a.png", disc_example().truth)
    report = run(*BATCH.split(), "--json", status=1).json
    assert [[each["name"] for each in report[key]] for key in ("images", "failed")] == [
        ["b"],
        ["a"],
    ]


@pytest.mark.parametrize("path", ["out/a.png", "cut/a.png", "cut/a.jpg"])
def test_a_result_that_was_retouched_is_anothers_though_it_kept_its_stamp(run, path):
    call = [*BATCH.split(), "--cutouts", "cut", "--background", "white", "--cutout-format"]
    run(*call, path[-3:])
    with Image.open(path) as picture:
        picture.paste("gray", (0, 0, 9, 9))
        chunks = PngImagePlugin.PngInfo()
        chunks.add_text("segtool", picture.info.get("segtool", ""))
        picture.save(path, pnginfo=chunks, exif=picture.getexif())
    assert "run" in read_stamp(Path(path))
    retouched = Path(path).read_bytes()
    for more in ([], ["--resume"]):
        assert "--overwrite" in run(*call, path[-3:], *more, status=1).err
    assert Path(path).read_bytes() == retouched


def test_masks_that_the_editor_made_or_accepted_stay(run):
    run(*BATCH.split())
    Path("out/a.png").unlink()
    made = load("out/b.png")
    with editing("photos", "-o", "out", "--scribbles", "drawn") as editor:
        editor.send(line((22, 26), (38, 26)))
        assert (editor.finish(0), editor.finish(1)) == ("done", "done")
        assert_array_equal(load("out/b.png"), made)
        assert len(run(*BATCH.split(), "--resume", "--json", status=1).json["failed"]) == 2
        editor.ask("reopen", {}, 1)
    assert len(run(*BATCH.split(), "--json", status=1).json["failed"]) == 1


def test_a_mask_that_the_folders_progress_calls_done_stays(run):
    call = ["batch", "photos", "strokes", "--jobs", "1", "-o", "photos/masks", "--json"]
    run(*call)
    write("photos/segtool-progress.json", b'{"format": 1, "last": null, "done": ["b.png"]}')
    assert [each["name"] for each in run(*call, status=1).json["failed"]] == ["b"]


@pytest.mark.parametrize("suffix", [".tif", ".nii.gz", ".nrrd"])
def test_a_volumes_mask_is_known_and_is_the_same_once_accepted(run, suffix):
    pytest.importorskip(
        "nibabel" if "nii" in suffix else "nrrd" if "nrrd" in suffix else "tifffile"
    )
    from segtool.io.images.read import decode
    from segtool.io.masks import restamp
    from segtool.io.ownership import is_own_picture

    image, strokes, _ = ball_example()
    save_stack("scan.tif", image)
    save_stack("drawn.tif", strokes)
    path = Path(f"mask{suffix}")
    run("segment", "scan.tif", "drawn.tif", "-o", path)
    before = decode(path)
    assert is_own_picture(path)
    restamp(path, {"accepted": True})
    after = decode(path)
    assert not is_own_picture(path)
    assert_array_equal(after.pixels, before.pixels)
    assert (after.tags.spacing, after.segments) == (before.tags.spacing, before.segments)


def test_an_export_that_was_edited_is_anothers(run):
    run(*EXPORT.split(), "labelme")
    document = json.loads(Path("out/a.json").read_bytes())
    edited = write("out/a.json", json.dumps(document | {"shapes": []}).encode())
    run(*EXPORT.split(), "labelme", status=1)
    assert Path("out/a.json").read_bytes() == edited


def test_a_yolo_set_keeps_its_own_validation_images(run):
    theirs = write("out/labels/val/a.txt")
    assert "labels/val/a.txt" in run(*EXPORT.split(), "yolo", status=1).err
    assert Path("out/labels/val/a.txt").read_bytes() == theirs
    assert [path.name for path in Path("out/images/train").iterdir()] == ["b.png"]


def test_the_ledger_survives_a_move_and_a_cut_line_and_names_no_folder_of_masks(run):
    run(*EXPORT.split(), "yolo")
    text = Path("out", LEDGER).read_text()
    assert "truth" not in text
    Path("out", LEDGER).write_text(text + '\n{"format": 1, "fi')
    shutil.move("out", "moved")
    for _ in range(2):
        run(*EXPORT.split(), "yolo", "-o", "moved", "--val", 0.5)


def test_a_file_that_the_user_names_is_replaced(run):
    for path in ("m.png", "c.json", "s.png"):
        write(path)
    run("segment", "photos/a.png", "strokes/a.png", "-o", "m.png")
    run("export", "truth", "--images", "photos", "--format", "coco", "-o", "c.json")
    run("simulate", "photos/a.png", "truth/a.png", "-o", "s.png")
    assert np.unique(load("s.png")).tolist() == [0, 1, 2]
    assert not Path(LEDGER).exists()


def test_a_labelme_export_names_a_link_and_not_its_target(run):
    Path("photos").rename("Jane Doe")
    Path("photos").mkdir()
    Path("deep/down").mkdir(parents=True)
    Path("linked").symlink_to("deep/down")
    Path("case").symlink_to("Jane Doe")
    for name in "ab":
        Path(f"photos/{name}.png").symlink_to(f"../Jane Doe/{name}.png")
    for images, target in (("photos", "out"), ("case", "out"), ("photos", "linked")):
        run("export", "truth", "--images", images, "--format", "labelme", "-o", target)
        way = json.loads(Path(target, "a.json").read_bytes())["imagePath"]
        assert "Jane" not in way and Path(target, way).samefile("Jane Doe/a.png")
