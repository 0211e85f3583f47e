"""Pixels without data, and what a TIFF mask inherits."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from examples import disc_example, iou, load, save
from numpy.testing import assert_array_equal

from segtool.io.images.read import decode
from segtool.io.stamps import read_stamp

pytest.importorskip("rasterio")

IMAGE, STROKES, TRUTH = disc_example()
HEIGHTS = IMAGE[..., 0] / np.float32(20) + 100
VALID = np.indices(TRUTH.shape).sum(axis=0) < 100
SEGMENT = ["segment", "a.tif", "s.png", "-o", "m.tif", "--json"]
GEO = [
    (33550, "d", 3, (0.5, 0.5, 0.0), True),
    (33922, "d", 6, (0.0, 0.0, 0.0, 5e5, 41e5, 0.0), True),
    (34735, "H", 8, (1, 1, 0, 1, 3072, 0, 1, 32633), True),
    (34737, "s", 0, "WGS 84 / UTM zone 33N|", True),
]


def write_with_gap(path, value, declared):
    tags = [(42113, "s", 0, declared, True)] if declared else []
    with tifffile.TiffWriter(path) as file:
        file.write(np.where(VALID, HEIGHTS, np.float32(value)), extratags=tags, metadata=None)
        if declared == "":
            file.write(VALID, subfiletype=4, photometric="mask", metadata=None)
        file.write(HEIGHTS[::2, ::2], subfiletype=1, metadata=None)
        file.write(VALID[::2, ::2], subfiletype=5, photometric="mask", metadata=None)


@pytest.mark.parametrize("refine", ["--refine", "--no-refine"])
def test_pixels_without_data_sway_neither_the_mask_nor_the_scores(run, refine):
    lowest, masks = np.finfo(np.float32).min, []
    for value, declared in [(-9999, "-9999"), (np.nan, "nan"), (lowest, "-3.40282e+38"), (1e6, "")]:
        write_with_gap("a.tif", value, declared)
        wrong = not masks  # Strokes and truth there may say anything.
        save("s.png", np.where(VALID, STROKES, np.uint8(wrong)))
        report = run(*SEGMENT, refine, "--truth", save("t.png", np.where(VALID, TRUTH, wrong))).json
        masks.append(tifffile.imread("m.tif", key=0))
        assert report["iou"] == pytest.approx(iou(masks[0] > 0, TRUTH))
        assert report["iou"] == run("evaluate", "m.tif", "t.png", "--json").json["iou"] > 0.97
        assert_array_equal(masks[-1], masks[0])
    write_with_gap("a.tif", np.nan, None)
    assert "NaN" in run(*SEGMENT, status=1).err


def test_a_resumed_image_is_scored_without_its_gaps_too(run):
    Path("in").mkdir()
    write_with_gap("in/a.tif", -9999, "-9999")
    save("s/a.png", STROKES)
    save("t/a.png", TRUTH | ~VALID)
    call = ["batch", "in", "s", "-o", "out", "--truth", "t", "--json", "--resume"]
    first, again = (run(*call).json["images"][0] for _ in range(2))
    assert (again["resumed"], again["iou"]) == (True, first["iou"])


def test_a_strokes_files_no_data_is_unmarked(run):
    tifffile.imwrite(
        "s.tif", np.float32([np.nan, 1, 0])[STROKES], extratags=[(42113, "s", 0, "nan", True)]
    )
    run("segment", save("a.png", IMAGE), "s.tif", "-o", "m.png")
    assert iou(load("m.png") > 0, TRUTH) > 0.97


@pytest.mark.parametrize(
    "options, unit",
    [
        ({"resolution": (400, 200), "resolutionunit": "centimeter"}, None),
        ({"resolution": (400, 200), "imagej": True, "metadata": {"unit": "micron"}}, "micron"),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.0025, "PhysicalSizeY": 0.005}}, "um"),
    ],
)
def test_a_tiff_mask_keeps_the_place_and_the_pixel_size(run, options, unit):
    tifffile.imwrite("a.tif", IMAGE[..., 0], extratags=GEO, **options)
    save("s.png", STROKES)
    run(*SEGMENT, "--probabilities", "p.tif")
    for name in ("m.tif", "p.tif"):
        with tifffile.TiffFile(name) as file:
            page = file.pages[0]
            assert [page.tags.valueof(tag[0]) for tag in GEO] == [tag[3] for tag in GEO]
            assert (page.resolution, page.resolutionunit) == ((400, 200), 1 if unit else 3)
            assert (file.imagej_metadata or {}).get("unit") == unit
    assert "run" in read_stamp(Path("m.tif"))
    assert run("evaluate", "m.tif", save("t.png", TRUTH), "--json").json["iou"] > 0.97
    run("segment", "a.tif", "s.png", "-o", "m.png")
    assert decode(Path("m.png")).tags.georeference.transform == (5e5, 0.5, 0, 41e5, 0, -0.5)
