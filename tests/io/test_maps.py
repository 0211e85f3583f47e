"""Results on a map, as GDAL reads them. They run where segtool[maps] is installed."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from examples import SEGTOOL, disc, disc_example, rows_of, save
from numpy.testing import assert_allclose, assert_array_equal

rasterio = pytest.importorskip("rasterio")
import shapely  # noqa: E402
from rasterio import Affine, features, warp  # noqa: E402

IMAGE, STROKES, TRUTH = disc_example()
VALID = np.indices(TRUTH.shape).sum(axis=0) < 125
RING = TRUTH & ~disc(TRUTH.shape, 26, 30, 5)
EQUAL_AREA = "+proj=laea +lat_0=50 +lon_0=9 +ellps=WGS84"
PLACES = {
    "utm": ("EPSG:32633", Affine(30, 0, 5e5, 0, -30, 41e5)),
    "degrees": ("EPSG:4326", Affine(0.5, 0, 10, 0, -0.5, 75)),
    "feet": ("EPSG:2263", Affine(3, 0, 1e6, 0, -3, 2e5)),
    "mercator": ("EPSG:3857", Affine(10, 0, 1e6, 0, -10, 9e6)),
    "turned, with no code": (EQUAL_AREA, Affine(8, 6, 100, 6, -8, 200)),
}


def save_geotiff(path, bands, crs, transform, nodata=None, **tags):
    Path(path).parent.mkdir(exist_ok=True)
    bands = np.moveaxis(np.atleast_3d(bands), -1, 0)
    profile = dict(zip(("count", "height", "width"), bands.shape, strict=True))
    with rasterio.open(
        path, "w", **profile, dtype=bands.dtype, crs=crs, transform=transform, nodata=nodata
    ) as file:
        file.write(bands)
        file.update_tags(**tags)


def assert_in_place(path, crs, transform):
    with rasterio.open(path) as file:
        assert file.crs == rasterio.CRS.from_user_input(crs)
        assert_allclose(file.transform[:6], transform[:6])
        assert_array_equal(file.read_masks(1) > 0, VALID)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("kind", ["png", "tif"])
def test_a_batchs_masks_open_in_place_with_their_gaps(run, place, kind):
    gapped = np.maximum(IMAGE, 1) * VALID[..., None]
    save_geotiff(
        "in/a.tif", gapped, *PLACES[place], 0, AREA_OR_POINT="Point" if place == "utm" else "Area"
    )
    save("strokes/a.png", STROKES)
    run("batch", "in", "strokes", "-o", "out", "--mask-format", kind)
    assert_in_place(f"out/a.{kind}", *PLACES[place])
    said = run("measure", "out", "-o", "t.csv", "--summary", "s.csv").err
    assert "Skipped" not in said and "area_m2" in rows_of("t.csv")[0]
    assert float(rows_of("s.csv")[0]["share"]) == pytest.approx(TRUTH.sum() / VALID.sum(), 0.03)


def test_predict_places_all_it_writes_and_resumes_no_mask_without_its_place(run):
    save_geotiff("in/a.tif", np.maximum(IMAGE, 1) * VALID[..., None], *PLACES["utm"], 0)
    run("train", "in/a.tif", save("s.png", STROKES), "-o", "m.npz")
    call = ["predict", "m.npz", "in", "-o", "out", "--probabilities", "p", "--resume", "--json"]
    run(*call)
    assert "resumed" in run(*call).json["images"][0]
    Path("out/a.png.aux.xml").unlink()
    run(*call)
    for path in ("out/a.png", "p/a.tif"):
        assert_in_place(path, *PLACES["utm"])
    run("segment", save("plain.png", IMAGE), "s.png", "-o", "out/a.png")
    assert [path.name for path in Path("out").iterdir()] == ["a.png"]


def test_without_the_extra_a_mask_is_still_placed_and_measured_in_pixels(run, monkeypatch):
    save_geotiff("a.tif", np.maximum(IMAGE, 1) * VALID[..., None], *PLACES["feet"], 0)
    Path("lacking").mkdir()
    Path("lacking/rasterio.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", "lacking")

    def said(*call):
        return subprocess.run([*SEGTOOL, *call], capture_output=True, text=True).stderr

    said("segment", "a.tif", save("s.png", STROKES), "-o", "m.png")
    assert ".[maps]" in said("measure", "m.png", "-o", "t.csv")
    assert "area" in rows_of("t.csv")[0]
    assert ".[maps]" in said("export", "m.png", "--format", "geojson", "-o", "out")
    assert_in_place("m.png", *PLACES["feet"])


@pytest.mark.parametrize("place", PLACES)
def test_square_metres_are_those_of_an_equal_area_map_and_geojson_lies_on_the_mask(run, place):
    crs, transform = PLACES[place]
    save_geotiff("a.tif", np.uint8(RING), crs, transform)
    run("measure", "a.tif", "-o", "t.csv")
    run("export", "a.tif", "--format", "geojson", "-o", "a.geojson")
    (feature,) = json.loads(Path("a.geojson").read_text())["features"]
    shape = shapely.geometry.shape(feature["geometry"])
    assert shape.is_valid and shape.exterior.is_ccw and len(shape.interiors) == 1
    fine = shapely.geometry.mapping(shape.segmentize(0.05))
    area = shapely.geometry.shape(warp.transform_geom("OGC:CRS84", "EPSG:6933", fine)).area
    assert float(rows_of("t.csv")[0]["area_m2"]) == pytest.approx(area, 1e-4)
    assert feature["properties"]["area_m2"] == pytest.approx(area, 1e-4)
    back = warp.transform_geom("OGC:CRS84", crs, feature["geometry"])
    assert_array_equal(features.rasterize([back], RING.shape, transform=transform), RING)


@pytest.mark.parametrize(
    "place",
    [
        ("EPSG:32660", Affine(1000, 0, 69e4, 0, -1000, 55e5)),
        ("EPSG:4326", Affine(1, 0, 150, 0, -1, 40)),
    ],
)
def test_a_field_on_the_antimeridian_is_cut_there(run, place):
    save_geotiff("a.tif", np.uint8(RING), *place)
    run("export", "a.tif", "--format", "geojson", "-o", "a.geojson")
    shape = shapely.from_geojson(Path("a.geojson").read_text()).geoms[0]
    assert shape.is_valid and len(shape.geoms) == 2
    assert (shape.bounds[0], shape.bounds[2]) == (-180, 180)
