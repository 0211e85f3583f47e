"""Polygons for other programs, a split for validation, and COCO's own ids."""

import contextlib
import json
import warnings
from pathlib import Path

import numpy as np
import pytest
import roifile
import yaml
from examples import ball, disc, iou, painted, save, save_stack
from numpy.testing import assert_array_equal
from scipy import ndimage
from skimage.measure import points_in_poly

SHAPE = (50, 70)
CENTRES = np.indices(SHAPE)[::-1].reshape(2, -1).T + 0.5


@pytest.fixture
def mask(run, rng):
    """Blobs with holes and islands, and noise in which many pixels meet only at a corner."""
    mask = ndimage.gaussian_filter(rng.normal(size=SHAPE), 2) > -0.03
    mask[:15] = rng.random((15, SHAPE[1])) < 0.55
    save("masks/a.png", mask)
    save("photos/a.png", painted(mask))
    return mask


def export(run, kind, target, *more, status=0):
    call = ["export", "masks", "--images", "photos", "--format", kind, "-o", target, "--jobs", 1]
    return run(*call, *more, status=status)


def inside_of(rings):
    return sum(points_in_poly(CENTRES, ring).astype(int) for ring in rings).reshape(SHAPE) % 2


def test_coco_polygons_fill_exactly_the_mask(run, mask):
    from pycocotools.coco import COCO

    export(run, "coco", "c.json", "--polygons")
    with contextlib.redirect_stdout(None), warnings.catch_warnings(action="ignore"):
        coco = COCO("c.json")
        assert_array_equal(sum(map(coco.annToMask, coco.anns.values())), mask)
    assert all(isinstance(each["segmentation"], list) for each in coco.anns.values())


def test_rois_fill_exactly_the_mask(run, mask):
    run("export", "masks", "--format", "imagej", "-o", "out")
    rois = roifile.roiread("out/a_RoiSet.zip")
    assert_array_equal(sum(inside_of(roi.coordinates(multi=True)) for roi in rois), mask)
    assert [roi.name for roi in rois[:2]] == ["object-1", "object-2"]


def test_a_volume_has_a_roi_on_each_slice_of_an_object(run):
    solid = ball((9, *SHAPE), (4, 20, 30), (2.5, 9, 12))
    save_stack("a.tif", solid)
    run("export", "a.tif", "--format", "imagej", "-o", "RoiSet.zip")
    rois = roifile.roiread("RoiSet.zip")
    assert [roi.position for roi in rois] == [3, 4, 5, 6, 7]
    assert_array_equal([inside_of([roi.coordinates()]) for roi in rois], solid[2:7])


@pytest.mark.parametrize("tolerance", [0, 1.5])
def test_geojson_in_pixels_is_valid(run, mask, tolerance):
    shapely = pytest.importorskip("shapely")
    export(run, "geojson", "out", "--tolerance", tolerance)
    features = json.loads(Path("out/a.geojson").read_text())["features"]
    shapes = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    assert all(shape.is_valid for shape in shapes)
    assert all(part.exterior.is_ccw for part in shapely.get_parts(shapes))
    assert features[0]["properties"]["classification"] == {"name": "object"}
    filled = sum(shapely.contains_xy(shape, *CENTRES.T) for shape in shapes).reshape(SHAPE) > 0
    assert iou(filled, mask) >= (0.75 if tolerance else 1)
    assert sum(feature["properties"]["area"] for feature in features) == mask.sum()


@pytest.mark.parametrize("kind", ["coco", "yolo", "labelme", "geojson", "imagej"])
def test_tolerance_makes_every_format_smaller(run, kind):
    if kind == "geojson":
        pytest.importorskip("shapely")
    save("masks/a.png", disc((200, 200), 100, 100, 80))
    save("photos/a.png", painted(np.zeros((200, 200))))
    sizes = []
    for tolerance in (0, 3):
        export(run, kind, "out", "--polygons", "--tolerance", tolerance)
        sizes.append(sum(path.stat().st_size for path in Path("out").rglob("a*.[!p]*")))
    assert sizes[1] < 0.85 * sizes[0]


def test_the_split_is_alike_in_every_format_and_no_image_stays_in_both(run):
    for name in "abcdefghij":
        save(f"masks/{name}.png", disc(SHAPE, 20, 20, 9))
        save(f"photos/{name}.png", painted(disc(SHAPE, 20, 20, 9)))

    def names(pattern):
        return {path.name[0] for path in Path().glob(pattern)}

    assert "--val" in export(run, "yolo", "yolo").err
    for kind in ("yolo", "labelme", "geojson", "imagej", "coco"):
        export(run, kind, kind, "--val", 0.3)
    held = names("yolo/images/val/*")
    assert (
        len(held) == 3 and yaml.safe_load(Path("yolo/data.yaml").read_text())["val"] == "images/val"
    )
    assert names("yolo/*/train/*") == set("abcdefghij") - held
    assert all(
        names(f"{folder}/val/*") == held
        for folder in ("yolo/labels", "labelme", "geojson", "imagej")
    )
    coco = json.loads(Path("coco/annotations_val.json").read_text())
    assert {image["file_name"][0] for image in coco["images"]} == held
    export(run, "yolo", "yolo", "--val", 0.3, "--seed", 1)
    assert held != names("yolo/*/val/*") == set("abcdefghij") - names("yolo/*/train/*")


def test_a_coco_file_goes_out_with_the_ids_that_it_came_with(run):
    for name in "ab":
        save(f"photos/{name}.png", painted(disc(SHAPE, 25, 30, 14)))
    categories = [{"id": 0, "name": "cat", "supercategory": "pet"}, {"id": 900, "name": "dog"}]
    boxes = {
        "images": [{"id": 71, "file_name": "a.png"}, {"id": 0, "file_name": "b.png"}],
        "categories": categories,
        "annotations": [
            {"id": 5, "image_id": 71, "category_id": 900, "bbox": [14, 9, 32, 32]},
            {"id": 6, "image_id": 0, "category_id": 0, "bbox": [14, 9, 32, 32]},
        ],
    }
    Path("in.json").write_text(json.dumps(boxes))
    run("batch", "photos", "--boxes", "in.json", "-o", "masks", "--jobs", 1)
    save("photos/c.png", painted(disc(SHAPE, 25, 30, 14)))
    save("masks/c.png", np.zeros(SHAPE, np.uint8))
    export(run, "coco", "out.json")
    out = json.loads(Path("out.json").read_text())
    assert [image["id"] for image in out["images"]] == [71, 0, 1]
    assert out["categories"] == categories
    assert [(each["image_id"], each["category_id"]) for each in out["annotations"]] == [
        (71, 900),
        (0, 0),
    ]


def test_wrong_calls_are_explained(run, mask):
    assert "--images" in run("export", "masks", "--format", "yolo", "-o", "out", status=2).err
    assert "--polygons" in export(run, "coco", "c.json", "--tolerance", 1, status=2).err
    assert "two images" in export(run, "coco", "c.json", "--val", 0.5, status=1).err
