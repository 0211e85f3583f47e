"""No result of other inputs stays in use, and no object is counted twice."""

from pathlib import Path

import numpy as np
import pytest
from examples import ball_example, disc_example, make_folders, rows_of, save, save_stack

BATCH = ["batch", "photos", "strokes", "--jobs", "1", "-o", "masks"]
MEASURE = ["measure", "masks", "--jobs", "1", "-o", "t.csv"]


@pytest.fixture(autouse=True)
def masks(run):
    make_folders(Path(), "ab")
    run(*BATCH)


def names_in(folder):
    return sorted(path.name for path in Path(folder).glob("[!.]*"))


def resumed(run, *call):
    return ["resumed" in image for image in run(*call, "--resume", "--json").json["images"]]


def test_a_mask_in_a_new_format_replaces_the_old_one_but_no_cutout(run):
    run(*BATCH, "--mask-format", "tif")
    assert names_in("masks") == ["a.tif", "b.tif"]
    run("batch", "photos", "strokes", "--cutouts", "masks")
    run(*BATCH, "--mask-format", "tif")
    assert names_in("masks") == ["a.png", "a.tif", "b.png", "b.tif"]


def test_anothers_mask_in_another_format_stays(run):
    save("masks/a.png", disc_example().truth)
    assert "--overwrite" in run(*BATCH, "--mask-format", "tif", status=1).err
    assert names_in("masks") == ["a.png", "b.tif"]


@pytest.mark.parametrize("images", [[], ["--images", "photos"]])
def test_two_masks_of_one_image_are_refused_and_a_label_image_is_no_mask(run, images):
    for _ in range(2):
        run(*MEASURE, *images, "--instances", "masks")
        assert [row["image"] for row in rows_of("t.csv")] == ["a", "b"]
    assert len(run("evaluate", "masks", "truth", "--json").json["images"]) == 2
    save("masks/a.tif", disc_example().truth)
    said = run(*MEASURE, *images, status=1).err
    assert ("a.png" in said, "a.tif" in said, len(rows_of("t.csv"))) == (True, True, 1)


def test_its_own_label_images_are_read_as_instances(run):
    ids = np.zeros((9, 9), np.uint8)
    ids[:2, :2] = ids[5:, 5:] = 255
    run("measure", save("two.png", ids), "-o", "t.csv", "--instances", "labels")
    assert run("measure", "labels", "-o", "t.csv", "--json").json["classes"]["object"]["count"] == 2


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_text("damaged")])
def test_an_image_that_fails_loses_its_old_mask_and_then_its_export(run, spoil):
    export = ["export", "masks", "--images", "photos", "--format", "yolo", "-o", "set"]
    run(*export)
    old = Path("masks/a.png").read_bytes()
    spoil(Path("strokes/a.png"))
    assert ".outdated" in run(*BATCH, "--mask-format", "tif", status=1).err
    assert (names_in("masks"), Path("masks/.outdated/a.png").read_bytes()) == (["b.tif"], old)
    run(*export, "--recursive")
    assert (names_in("set/labels/train"), names_in("set/images/train")) == (["b.txt"], ["b.png"])


def test_a_failure_keeps_a_mask_that_is_up_to_date_or_that_a_model_made(run):
    Path("truth/a.png").write_text("damaged")
    run(*BATCH, "--truth", "truth", status=1)
    assert names_in("masks") == ["a.png", "b.png"]
    run("train", "photos", "strokes", "-o", "model.npz")
    run("predict", "model.npz", "photos", "-o", "masks", "--jobs", 1)
    Path("strokes/a.png").unlink()
    run(*BATCH, status=1)
    assert names_in("masks") == ["a.png", "b.png"]


def test_exports_of_other_masks_in_one_folder_add_up(run):
    for name in "ab":
        run("export", f"masks/{name}.png", "--format", "geojson", "-o", "out")
    assert names_in("out") == ["a.geojson", "b.geojson"]


@pytest.mark.parametrize("kind", ["png", "webp", "jpg"])
def test_resume_makes_a_cutout_again_that_is_cut_short(run, kind):
    call = [*BATCH, "--cutouts", "cut", "--cutout-format", kind, "--background", "white"]
    run(*call)
    path = Path(f"cut/a.{kind}")
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) * 3 // 4])
    assert resumed(run, *call) == [False, True]
    assert path.read_bytes() == whole


def test_resume_sees_a_change_in_the_voxels_of_a_detached_header(run):
    nrrd = pytest.importorskip("nrrd")
    image, strokes, _ = ball_example()
    Path("scans").mkdir()
    nrrd.write("scans/a.nhdr", image, {"encoding": "raw"}, index_order="C")
    save_stack("drawn/a.tif", strokes)
    call = ["batch", "scans", "drawn", "-o", "out", "--jobs", 1]
    run(*call)
    assert resumed(run, *call) == [True]
    Path("scans/a.raw").write_bytes(ball_example(seed=1).image.tobytes())
    assert resumed(run, *call) == [False]


def test_resume_sees_a_change_in_an_images_place_on_the_map(run):
    pytest.importorskip("rasterio")
    place = "<PAMDataset><GeoTransform>5, 1, 0, 9, 0, -1</GeoTransform></PAMDataset>"
    Path("photos/a.png.aux.xml").write_text(place)
    assert resumed(run, *BATCH) == [False, True]
