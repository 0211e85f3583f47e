"""The commands on TIFF stacks."""

import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from examples import ball, ball_example, iou, load, save, save_stack, scanned
from numpy.testing import assert_allclose, assert_array_equal
from roifile import ImagejRoi, roiwrite

import segtool

IMAGE, STROKES, TRUTH = ball_example()
SEGMENT = ["segment", "stack.tif", "strokes.tif", "-o", "mask.tif"]


@pytest.fixture(autouse=True)
def stacks(run):
    save_stack("stack.tif", IMAGE, spacing=(2, 0.5, 0.25))
    tifffile.imwrite("strokes.tif", STROKES)
    tifffile.imwrite("truth.tif", TRUTH)


def mask():
    return tifffile.imread("mask.tif") > 0


def geometry(path):
    with tifffile.TiffFile(path) as file:
        stated = file.imagej_metadata
        return file.series[0].axes, stated["unit"], stated["spacing"], file.pages[0].resolution


def test_a_stack_gives_a_stack_with_its_spacing_and_a_contact_sheet(run):
    outputs = ["--overlay", "sheet.png", "--probabilities", "p.tif"]
    assert run(*SEGMENT, *outputs, "--truth", "truth.tif", "--json").json["iou"] > 0.98
    assert_array_equal(mask(), segtool.segment(IMAGE, STROKES, spacing=(2, 0.5, 0.25)).mask)
    assert geometry("mask.tif") == geometry("stack.tif")
    assert geometry("p.tif")[0] == "ZCYX"
    assert_array_equal(tifffile.imread("p.tif").argmax(axis=1) == 0, mask())
    sheet = load("sheet.png").astype(int)  # Five by three, each as much taller as its pixels are.
    tiles = sheet.reshape(3, 386, 5, 232, 3).swapaxes(1, 2).reshape(15, -1, 3)[:14]
    assert_array_equal((tiles[..., 1] > tiles[..., 0] + 40).any(axis=1), mask().any(axis=(1, 2)))


@pytest.mark.parametrize("form", ["ZCYX", "OME CZYX", "OME ZCYX"])
def test_channels_are_bands_however_they_are_stored(run, form):
    channels = np.stack([scanned(TRUTH & False, 1), IMAGE], axis=1).astype(np.uint16)
    if form == "ZCYX":
        save_stack("stack.tif", channels, form)
    else:
        sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2000}
        metadata = {"axes": form[4:], "PhysicalSizeZUnit": "nm", **sizes}
        values = channels.swapaxes(0, 1) if "CZ" in form else channels
        tifffile.imwrite("stack.tif", values, ome=True, metadata=metadata)
    run(*SEGMENT)
    assert iou(mask(), TRUTH) > 0.98
    assert geometry("mask.tif") == ("ZYX", "um", pytest.approx(2), (2, 2))
    run(*SEGMENT, "--bands", "1")
    assert iou(mask(), TRUTH) < 0.8


@pytest.mark.parametrize("options", [{"imagej": True}, {"metadata": None}])
def test_strokes_of_its_depth_make_a_stack_without_axes_a_volume(run, options):
    tifffile.imwrite("stack.tif", IMAGE, **options)
    tifffile.imwrite("strokes.tif", STROKES, **options)
    assert "cubes" in run(*SEGMENT).err
    assert_array_equal(mask(), segtool.segment(IMAGE, STROKES).mask)


@pytest.mark.parametrize("depth", [3, 4])
def test_so_few_slices_that_tifffile_stores_them_as_colours_are_a_volume_too(run, depth):
    for name, values in (("stack", IMAGE), ("strokes", STROKES), ("truth", np.uint8(TRUTH))):
        stored = {"photometric": "rgb", "planarconfig": "separate"}
        tifffile.imwrite(f"{name}.tif", values[5 : 5 + depth], **stored)
    assert run(*SEGMENT, "--truth", "truth.tif", "--json").json["iou"] > 0.98
    assert len(mask()) == depth


def test_rois_lie_on_their_own_slices(run):
    def write(*places):
        rois = [
            ImagejRoi.frompoints([(x, y), (x + 9, y), (x + 9, y + 3), (x, y + 3)], name=name)
            for name, x, y in (("object", 15, 16), ("background", 30, 34))
        ]
        rois[0].position, rois[1].position = places
        roiwrite("rois.zip", rois, mode="w")

    call = ["segment", "stack.tif", "rois.zip", "-o", "mask.tif"]
    write(7, 2)
    run(*call)
    assert iou(mask(), TRUTH) > 0.95
    write(7, 0)
    assert "position" in run(*call, status=1).err


def test_page_still_picks_one_slice(run):
    save("one.png", STROKES[6])
    assert "--page" in run("segment", "stack.tif", "one.png", "-o", "mask.png", status=1).err
    run("segment", "stack.tif", "one.png", "-o", "mask.png", "--page", 7)
    assert iou(load("mask.png") > 0, TRUTH[6]) > 0.95


def test_what_does_not_fit_is_named_and_nothing_is_written(run):
    assert ".nii.gz" in run(*SEGMENT[:-1], "mask.png", status=1).err
    assert "cut-out" in run(*SEGMENT, "--cutout", "mask.png", status=1).err
    tifffile.imwrite("truth.tif", TRUTH[:, ::2, ::2])
    assert "another grid" in run(*SEGMENT, "--truth", "truth.tif", status=1).err
    tifffile.imwrite("strokes.tif", STROKES[1:])
    assert "another grid" in run(*SEGMENT, status=1).err
    save_stack("stack.tif", np.stack([IMAGE] * 3), "TZYX")
    assert "time series of 3" in run(*SEGMENT, status=1).err
    assert not list(Path().glob("mask*"))


def test_too_many_voxels_are_refused_from_the_header(run):
    tifffile.imwrite("stack.tif", shape=(251, 1000, 1000), dtype=np.uint8)  # A sparse file.
    assert "voxels, past the limit of 250,000,000" in run(*SEGMENT, status=1).err


@pytest.fixture
def folders():
    for seed, name in enumerate(["a", "b.1"]):
        for folder, values in zip(("in", "strokes", "truth"), ball_example(seed), strict=True):
            save_stack(f"{folder}/{name}.tif", values)


def test_a_batch_gives_the_same_masks_and_resumes(run, folders):
    call = ["batch", "in", "strokes", "-o", "out", "--truth", "truth", "--json", "--resume"]
    made = run(*call, "--jobs", 2).json
    run("segment", "in/b.1.tif", "strokes/b.1.tif", "-o", "mask.tif")
    assert_array_equal(tifffile.imread("out/b.1.tif") > 0, mask())
    assert all(own["resumed"] for own in run(*call, "--jobs", 1).json["images"])
    assert run("evaluate", "out", "truth", "--json").json["mean"]["iou"] == made["mean"]["iou"]


def test_train_and_predict_and_a_stroke_corrects_its_slice(run, folders):
    Path("strokes/b.1.tif").unlink()
    assert run("train", "in", "strokes", "-o", "m.npz", "--json").json["undrawn"] == 1
    report = run("predict", "m.npz", "in", "-o", "out", "--truth", "truth", "--json", "--jobs", 1)
    assert report.json["mean"]["iou"] > 0.9
    assert geometry("out/b.1.tif") == geometry("in/b.1.tif")
    tifffile.imwrite("strokes.tif", 2 * ball(TRUTH.shape, (2, 18, 20), (1, 2, 3)).astype(np.uint8))
    run("predict", "m.npz", "in/b.1.tif", "-o", "mask.tif", "--scribbles", "strokes.tif")
    changed = mask() != (tifffile.imread("out/b.1.tif") > 0)
    assert np.flatnonzero(changed.any(axis=(1, 2))).tolist() == [2]


def test_measure_gives_volumes_in_the_stacks_units(run):
    shape = (12, 30, 60)
    balls = ball(shape, (6, 15, 20), (2.5, 10, 10)) | ball(shape, (6, 15, 37), (2.5, 10, 10))
    save_stack("mask.tif", balls)
    run("measure", "mask.tif", "-o", "t.csv", "--split", "--instances", "each")
    rows = list(csv.DictReader(Path("t.csv").read_text().splitlines()))
    assert sum(float(row["volume_um3"]) for row in rows) == balls.sum() * 2 * 0.5 * 0.5
    assert_allclose([float(row["centroid_z_um"]) for row in rows], [12, 12], atol=0.05)
    assert np.unique(tifffile.imread("each/mask.tif")).tolist() == [0, 1, 2]


def test_simulated_strokes_a_box_and_a_rough_mask_work_on_a_folder_of_volumes(run):
    image, _, truth = ball_example()
    save_stack("scans/a.tif", image)
    save_stack("truth/a.tif", truth)
    run("simulate", "scans", "truth", "-o", "strokes")
    strokes = tifffile.imread("strokes/a.tif")
    assert np.count_nonzero(strokes.any(axis=(1, 2))) == 3
    assert truth[strokes == 1].all() and not truth[strokes == 2].any()
    run("batch", "scans", "strokes", "-o", "masks")
    assert iou(tifffile.imread("masks/a.tif") > 0, truth) > 0.9
    run("batch", "scans", "--rough", "masks", "-o", "again")
    assert iou(tifffile.imread("again/a.tif") > 0, truth) > 0.9
    run("segment", "scans/a.tif", "--box", "5,6,1,35,30,12", "-o", "boxed.tif")
    assert iou(tifffile.imread("boxed.tif") > 0, truth) > 0.9
    flat = run("simulate", "scans/a.tif", "truth/a.tif", "-o", "s.png", status=1)
    assert "cannot hold a volume" in flat.err
