"""Results on a map, as GDAL reads them. They run where segtool[maps] is installed."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from examples import SEGTOOL, disc, disc_example, rows_of, save
from numpy.testing import assert_allclose, assert_array_equal

from segtool.io.images.read import read_image

rasterio = pytest.importorskip("rasterio")
import shapely  # noqa: E402
from rasterio import Affine, features, warp  # noqa: E402

IMAGE, STROKES, TRUTH = disc_example()
VALID = np.indices(TRUTH.shape).sum(axis=0) < 125
RING = TRUTH & ~disc(TRUTH.shape, 26, 30, 5)
CORNERS = [(0, 0), (0, 80), (60, 0), (60, 80)]
EQUAL_AREA = "+proj=laea +lat_0=50 +lon_0=9 +ellps=WGS84"
PLACES = {
    "utm": ("EPSG:32633", Affine(30, 0, 5e5, 0, -30, 41e5)),
    "degrees": ("EPSG:4326", Affine(0.5, 0, 10, 0, -0.5, 75)),
    "feet": ("EPSG:2263", Affine(3, 0, 1e6, 0, -3, 2e5)),
    "mercator": ("EPSG:3857", Affine(10, 0, 1e6, 0, -10, 9e6)),
    "turned, with no code": (EQUAL_AREA, Affine(8, 6, 100, 6, -8, 200)),
}


def save_geotiff(path, bands, crs, transform, nodata=None, gcps=None, **tags):
    Path(path).parent.mkdir(exist_ok=True)
    bands = np.moveaxis(np.atleast_3d(bands), -1, 0)
    profile = dict(zip(("count", "height", "width"), bands.shape, strict=True))
    with rasterio.open(
        path,
        "w",
        **profile,
        dtype=bands.dtype,
        crs=crs,
        transform=transform,
        nodata=nodata,
        gcps=gcps,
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


def test_without_the_extra_a_map_gets_the_install_line_and_a_photo_needs_none(run, monkeypatch):
    save_geotiff("a.tif", IMAGE, *PLACES["feet"])
    Path(save("b.png", IMAGE)).with_suffix(".pgw").write_text("1\n0\n0\n-1\n5\n9\n")
    statistics = '<PAMDataset><PAMRasterBand band="1"><Metadata/></PAMRasterBand></PAMDataset>'
    Path(f"{save('c.tif', IMAGE)}.aux.xml").write_text(statistics)
    Path("lacking").mkdir()
    Path("lacking/rasterio.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", "lacking", prepend=os.pathsep)
    for name, is_map in (("a.tif", True), ("b.png", True), ("c.tif", False)):
        call = [*SEGTOOL, "segment", name, "--point", "30,26", "-o", "m.png"]
        said = subprocess.run(call, capture_output=True, text=True).stderr
        assert (".[maps]" in said, Path("m.png").exists()) == (is_map, not is_map)


def test_a_map_of_another_planet_is_measured_in_pixels(run):
    moon = "+proj=eqc +R=1737400"
    save_geotiff("a.tif", np.uint8(255) * TRUTH, moon, Affine(2, 0, 0, 0, -2, 0))
    assert "stay in pixels" in run("measure", "a.tif", "-o", "t.csv").err
    (row,) = rows_of("t.csv")
    assert (float(row["area"]), "area_m2" in row) == (TRUTH.sum(), False)


@pytest.mark.parametrize(("alpha", "bands"), [("NO", 4), ("YES", 3)])
def test_a_jpeg_2000_maps_fourth_band_is_alpha_only_if_it_says_so(run, alpha, bands):
    save_geotiff("a.tif", np.dstack([IMAGE, IMAGE[..., 0]]), *PLACES["utm"])
    with rasterio.open("a.tif") as source:
        options = source.meta | {"driver": "JP2OpenJPEG", "alpha": alpha}
        with rasterio.open("a.jp2", "w", **options) as copy:
            copy.write(source.read())
    assert read_image(Path("a.jp2")).bands == bands


def with_world_file(path):
    save(path, IMAGE).with_suffix(".wld").write_text("2\n0\n0\n-2\n500001\n4099999\n")
    Path(f"{path}.aux.xml").write_text("<PAMDataset><SRS>EPSG:32633</SRS></PAMDataset>")


def overruled(path):
    save_geotiff(path, IMAGE, *PLACES["feet"])
    place = "<SRS>EPSG:32633</SRS><GeoTransform>5e5, 2, 0, 41e5, 0, -2</GeoTransform>"
    Path(f"{path}.aux.xml").write_text(f"<PAMDataset>{place}</PAMDataset>")


def with_an_accent(path):
    wkt = rasterio.CRS.from_user_input(EQUAL_AREA).to_wkt().replace("unknown", "Réseau Süd", 1)
    save_geotiff(path, IMAGE, wkt, Affine(2, 0, 100, 0, -2, 200))


def by_control_points(path):
    points = [rasterio.control.GroundControlPoint(y, x, 5e5 + x, 41e5 - y) for y, x in CORNERS]
    save_geotiff(path, IMAGE, "EPSG:32633", None, gcps=points)


def control_points_of(dataset):
    points, crs = dataset.gcps
    return [(each.row, each.col, each.x, each.y, crs) for each in points]


@pytest.mark.parametrize("kind", ["png", "tif"])
@pytest.mark.parametrize(
    "name, write",
    [
        ("a.png", with_world_file),
        ("a.jpg", with_world_file),
        ("a.tif", with_world_file),
        ("a.tif", overruled),
        ("a.tif", with_an_accent),
        ("a.tif", by_control_points),
        (
            "a.jp2",
            lambda path: save_geotiff(path, IMAGE, "EPSG:32633", Affine(2, 0, 5e5, 0, -2, 41e5)),
        ),
    ],
)
def test_a_mask_lies_wherever_gdal_puts_its_image(run, name, write, kind):
    write(f"in/{name}")
    save("strokes/a.png", STROKES)
    assert "Skipped" not in run("batch", "in", "strokes", "-o", "out", "--mask-format", kind).err
    with rasterio.open(f"in/{name}") as image, rasterio.open(f"out/a.{kind}") as mask:
        assert (mask.crs, mask.transform) == (image.crs, image.transform)
        assert control_points_of(mask) == control_points_of(image)
        pixels = np.count_nonzero(mask.read())
    run("measure", "out", "-o", "t.csv")
    if write is not by_control_points:
        assert float(rows_of("t.csv")[0]["area_m2"]) == pytest.approx(4 * pixels, 0.002)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("way", ["alpha", "beside", "no place"])
def test_pixels_without_data_are_gdals(run, way):
    if way == "alpha":
        save_geotiff("a.tif", np.dstack([IMAGE, np.uint8(255) * VALID]), *PLACES["utm"])
    else:
        save_geotiff("a.tif", IMAGE, *(PLACES["utm"] if way == "beside" else (None, None)))
        with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open("a.tif", "r+") as file:
            file.write_mask(VALID)
    run("segment", "a.tif", save("s.png", STROKES), "-o", "m.png")
    with rasterio.open("m.png") as mask:
        assert_array_equal(mask.read_masks(1) > 0, VALID)
    run("measure", "m.png", "-o", "t.csv", "--summary", "s.csv")
    assert float(rows_of("s.csv")[0]["share"]) == pytest.approx(TRUTH.sum() / VALID.sum(), 0.03)


def test_each_band_is_measured_with_its_scale_and_offset_and_under_its_name(run):
    save_geotiff("a.tif", np.uint16(np.full((*TRUTH.shape, 2), [5000, 40])), *PLACES["utm"])
    with rasterio.open("a.tif", "r+") as file:
        file.scales, file.offsets, file.descriptions = (1e-4, 2), (0, -10), ("red", "heat")
    call = ["measure", save("m.png", TRUTH), "--images", "a.tif", "-o", "t.csv"]
    run(*call)
    (row,) = rows_of("t.csv")
    assert [float(row[f"mean_{band}"]) for band in (1, "red", "heat")] == [0.5, 0.5, 70]
    run(*call, "--bands", 2)
    assert [float(rows_of("t.csv")[0][f"mean_{band}"]) for band in (1, "heat")] == [70, 70]


@pytest.mark.parametrize(
    "crs, transform, shape, area",
    [
        ("EPSG:4326", Affine(1, 0, -180, 0, -1, 90.5), (181, 360), 5.10066e14),
        ("ESRI:54009", Affine(1e5, 0, -181e5, 0, -1e5, 91e5), (182, 362), 9e12),
    ],
)
def test_a_grid_whose_corners_lie_off_the_globe_is_measured(run, crs, transform, shape, area):
    mask = np.full(shape, 255 * (area > 1e14), np.uint8)
    mask[40:70, 200:230] = 255
    save_geotiff("a.tif", mask, crs, transform)
    run("measure", "a.tif", "-o", "t.csv")
    assert float(rows_of("t.csv")[0]["area_m2"]) == pytest.approx(area, 0.01)


@pytest.mark.parametrize("value, no_data", [(1, -9999), (7, 255), (255, 0), (1, np.nan)])
def test_a_truth_that_was_burnt_onto_no_data_has_a_background(run, value, no_data):
    save_geotiff("t.tif", np.float32(np.where(TRUTH, value, no_data)), *PLACES["utm"], no_data)
    larger = disc(TRUTH.shape, 26, 30, 22)
    found = run("evaluate", save("m.png", larger), "t.tif", "--json").json
    assert found["iou"] == pytest.approx(TRUTH.sum() / larger.sum())


@pytest.mark.parametrize("place", PLACES)
def test_outlines_on_a_map_are_read_again(run, place):
    save_geotiff("a.tif", np.uint8(RING), *PLACES[place])
    run("export", "a.tif", "--format", "geojson", "-o", "a.geojson")
    assert run("evaluate", "a.tif", "a.geojson", "--json").json["iou"] == 1
    assert "does not" in run("evaluate", save("m.png", RING), "a.geojson", status=1).err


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
