"""Sizes and values: what a file states is used, and what it does not state is not invented."""

import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from examples import save
from scans import IMAGE, STROKES, TRUTH

STACK = np.uint16(IMAGE - IMAGE.min())
IN_PLANE = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
pytestmark = pytest.mark.usefixtures("run")


def first_row(run, *call):
    run("measure", *call, "-o", "t.csv")
    return next(csv.DictReader(Path("t.csv").read_text("utf-8-sig").splitlines()))


def ome(axes, **sizes):
    return {"ome": True, "metadata": {"axes": axes, **sizes}}


def imagej(axes, **entries):
    return {"imagej": True, "resolution": (2, 2), "metadata": {"axes": axes, **entries}}


def by_imagej_itself(text):
    return {"description": f"ImageJ=1.54f\n{text}\n", "metadata": None, "resolution": (2, 2)}


@pytest.mark.parametrize(
    ("options", "voxel"),
    [
        (ome("ZYX", PhysicalSizeZ=2, **IN_PLANE), 0.5),
        (ome("ZYX", PhysicalSizeZ=2e4, PhysicalSizeZUnit="Å", **IN_PLANE), 0.5),
        (
            ome("ZYX", PhysicalSizeX=2, PhysicalSizeY=9, PhysicalSizeYUnit="mm", PhysicalSizeZ=1),
            18e3,
        ),
        (ome("ZYX", PhysicalSizeZ=2, PhysicalSizeZUnit="pixel", **IN_PLANE), None),
        (ome("ZYX", **IN_PLANE), None),
        (ome("TYX", PhysicalSizeZ=2, **IN_PLANE), None),
        (imagej("ZYX", unit="um", spacing=3, zunit="nm", yunit="mm"), 0.75),
        (imagej("ZYX", unit="um"), None),
        (imagej("TYX", unit="um", spacing=3), None),
        (by_imagej_itself("images=14\nslices=14\nunit=micron"), 0.25),
        ({"resolution": (300, 300), "resolutionunit": "inch"}, None),
        ({}, None),
    ],
)
@pytest.mark.parametrize("suffix", [".tif", ".nii.gz", ".nrrd"])
def test_a_volume_has_a_unit_only_if_its_scan_states_one_for_every_axis(
    run, options, voxel, suffix
):
    if suffix != ".tif":
        pytest.importorskip("nrrd")
    tifffile.imwrite("scan.tif", STACK, **options)
    tifffile.imwrite("truth.tif", np.uint8(TRUTH))
    run("segment", "scan.tif", "--rough", "truth.tif", "-o", f"mask{suffix}")
    for call in (["truth.tif", "--images", "scan.tif"], [f"mask{suffix}"]):
        row = first_row(run, *call)
        volumes = {k: float(v) for k, v in row.items() if "volume" in k}
        is_in_time = (options.get("metadata") or {}).get("axes") == "TYX"
        if is_in_time and call[0].endswith(".tif"):  # Only a TIFF mask says so too.
            assert "frame" in row and not volumes
            continue
        factors = {"volume_um3": voxel, "volume_ml": voxel * 1e-12} if voxel else {"volume": 1}
        if voxel and call == ["mask.nrrd"]:  # ITK takes any length for millimetres.
            factors["volume_mm3"] = factors.pop("volume_um3") * 1e-9
        wanted = {column: TRUTH.sum() * factor for column, factor in factors.items()}
        assert volumes == pytest.approx(wanted, rel=1e-5, abs=0)


@pytest.mark.parametrize(
    ("entries", "calibrated"),
    [
        ({"cf": 0, "c0": -32768, "c1": 1}, lambda x: x - 32768),
        ({"cf": 1, "c0": 1, "c1": 0, "c2": 0.5}, lambda x: 1 + x**2 / 2),
        ({"cf": 5, "c0": 2, "c1": 0.5}, lambda x: 2 * np.sqrt(x)),
        ({"cf": 0, "c0": -1e6, "c1": 1, "zeroclip": True}, lambda x: 0 * x),
    ],
)
def test_means_are_in_imagejs_calibrated_values(run, entries, calibrated):
    tifffile.imwrite("a.tif", STACK[6], **imagej("YX", **entries))
    save("mask.png", np.uint8(TRUTH[6]))
    expected = calibrated(STACK[6][TRUTH[6]].astype(float)).mean()
    mean = float(first_row(run, "mask.png", "--images", "a.tif")["mean_1"])
    assert mean == pytest.approx(expected, rel=1e-6)


def test_an_unknown_calibration_stops_measuring_but_not_segmenting(run):
    tifffile.imwrite("a.tif", STACK[6], **imagej("YX", cf=21))
    save("strokes.png", STROKES[6])
    run("segment", "a.tif", "strokes.png", "-o", "mask.png")
    assert "cf=21" in run("measure", "mask.png", "--images", "a.tif", "-o", "t.csv", status=1).err


def test_a_lookup_table_does_not_change_the_mean(run):
    grey = np.uint8(STACK[6] % 251)
    inverting = np.tile(np.arange(255, -1, -1, dtype=np.uint16) * 257, (3, 1))
    save("mask.png", np.uint8(TRUTH[6]))
    for shown in ({"imagej": True, "colormap": inverting}, {"photometric": "miniswhite"}):
        tifffile.imwrite("a.tif", grey, **shown)
        mean = float(first_row(run, "mask.png", "--images", "a.tif")["mean_1"])
        assert mean == pytest.approx(grey[TRUTH[6]].mean())
