"""Whatever `export` writes is read again: as truth, as a rough mask and as strokes."""

import json
import ntpath
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import yaml
from examples import ball, disc, iou, load, painted, rows_of, save, save_stack, touching_cells
from numpy.testing import assert_array_equal
from pycocotools import mask as coco_mask
from roifile import ImagejRoi, roiwrite
from skimage import draw

from segtool.core.shapes import Shape
from segtool.core.shapes import painted as drawn
from segtool.io.annotations.masks import read_mask
from segtool.io.datasets import writing
from segtool.io.images.read import read_image

SHAPE = (70, 100)
RING = disc(SHAPE, 30, 25, 20) & ~disc(SHAPE, 30, 25, 7)
CLASSES = np.uint8(3 * RING + 12 * disc(SHAPE, 45, 75, 18))
# Each export's options, and where its outlines then are.
EXPORTS = {
    "coco": (["--format", "coco", "-o", "out.json"], "out.json"),
    "coco polygons": (["--format", "coco", "--polygons", "-o", "out.json"], "out.json"),
    "labelme": (["--format", "labelme", "--tolerance", 0, "-o", "out"], "out"),
    "geojson": (["--format", "geojson", "-o", "out"], "out"),
    "one geojson": (["--format", "geojson", "-o", "out.geojson"], "out.geojson"),
    "imagej": (["--format", "imagej", "-o", "out"], "out"),
}


def exported(run, kind, masks, *options):
    for name, mask in masks.items():
        save(
            f"images/{name}.png",
            painted(np.unique(mask, return_inverse=True)[1].reshape(mask.shape) % 3),
        )
        save(f"masks/{name}.png", mask)
    run("export", "masks", "--images", "images", *EXPORTS[kind][0], *options, "--jobs", 1)
    return EXPORTS[kind][1]


@pytest.mark.parametrize("kind", EXPORTS)
@pytest.mark.parametrize("is_named", [False, True])
def test_classes_come_back_as_truth_and_as_rough_masks(run, kind, is_named):
    Path("names.txt").write_text("\n".join(f"kind-{13 - k}" for k in range(1, 13)))
    options = ["--classes", "names.txt"] * is_named
    masks = {"a": CLASSES, "b.1": CLASSES[::-1] * (CLASSES[::-1] == 12)}
    outlines = exported(run, kind, masks, *options)
    found = run("evaluate", "masks", outlines, "--json", *options).json
    assert [each["pcr"] for each in found["images"]] == [1, 1]
    call = [
        "batch",
        "images",
        "--rough",
        outlines,
        "--truth",
        outlines,
        "-o",
        "again",
        "--keep-ids",
    ]
    assert run(*call, *options, "--json", "--jobs", 1).json["mean"]["iou"] > 0.95
    assert iou(load("again/a.png") == 12, CLASSES == 12) > 0.95


@pytest.mark.parametrize("kind", EXPORTS)
def test_outlines_measure_as_their_masks_do(run, kind):
    outlines = exported(run, kind, {"a": CLASSES, "b": CLASSES[::-1]})
    for source, table in (("masks", "masks.csv"), (outlines, "outlines.csv")):
        run("measure", source, "--images", "images", "-o", table, "--jobs", 1)
    assert sorted(rows_of("outlines.csv"), key=str) == sorted(rows_of("masks.csv"), key=str)


@pytest.mark.parametrize("kind", EXPORTS)
def test_touching_objects_come_back_as_instances_and_as_strokes_of_one_class(run, kind):
    cells = touching_cells()[1]
    outlines = exported(run, kind, {"a": cells}, "--labels", "instances")
    (found,) = run("evaluate", "masks", outlines, "--labels", "instances", "--json").json["images"]
    assert (found["mean_f1"], found["true_objects"]) == (1, cells.max())
    (made,) = run("batch", "images", outlines, "-o", "again", "--json").json["images"]
    assert len(made["classes"]) == 2 and load("again/a.png")[cells > 0].all()


def test_the_rois_of_a_volume_come_back_as_its_objects(run):
    first, second = (ball((8, 30, 50), (4, 15, x), (3, 9, 9)) for x in (12, 36))
    save_stack("m.tif", first | second)
    run("export", "m.tif", "--format", "imagej", "-o", "r.zip")
    found = run("evaluate", "m.tif", "r.zip", "--labels", "instances", "--json").json
    assert (found["iou"], found["true_objects"]) == (1, 2)


def test_rois_from_fiji_need_no_names_to_be_a_truth(run):
    squares = [[[x, 5], [x + 10, 5], [x + 10, 15], [x, 15]] for x in (5, 15)]
    roiwrite(
        "RoiSet.zip",
        [ImagejRoi.frompoints(each, name=f"0010-00{each[0][0] + 5}") for each in squares],
    )
    labels = np.zeros(SHAPE, np.uint16)
    labels[5:15, 5:25] = np.repeat([1, 2], 10)
    call = ["evaluate", save("m.png", labels), "RoiSet.zip", "--labels", "instances", "--json"]
    assert run(*call).json["mean_f1"] == 1


def test_qupaths_lines_points_and_bare_lists_are_strokes(run):
    def feature(name, kind, coordinates):
        properties = {"name": "one of many", "classification": {"name": name}}
        geometry = {"type": kind, "coordinates": coordinates}
        return {"type": "Feature", "geometry": geometry, "properties": properties}

    truth = disc(SHAPE, 35, 40, 20)
    features = [
        feature("Tumor", "MultiPoint", [[35, 35], [45, 30]]),
        feature("background", "LineString", [[5, 65], [95, 65], [95, 5]]),
    ]
    Path("a.geojson").write_text(json.dumps(features))
    run("segment", save("a.png", painted(truth)), "a.geojson", "-o", "m.png")
    assert iou(load("m.png") > 0, truth) > 0.95
    del features[1]["geometry"]["coordinates"]
    Path("a.geojson").write_text(json.dumps(features))
    said = run("segment", "a.png", "a.geojson", "-o", "m.png", status=1).err
    assert "feature 2 needs 'coordinates'" in said


@pytest.mark.parametrize("is_packed", [False, True])
def test_run_lengths_are_read_as_pycocotools_writes_them(run, rng, is_packed):
    inside = rng.random(SHAPE) < np.linspace(0, 1.2, SHAPE[1])
    counts = coco_mask.encode(np.asfortranarray(inside))["counts"].decode()
    if not is_packed:
        changes = np.flatnonzero(np.diff(inside.T.ravel(), prepend=False))
        counts = np.diff(changes, prepend=0, append=inside.size).tolist()
    runs = {"size": SHAPE, "counts": counts}
    document = {
        "images": [{"id": k, "file_name": f"{name}/a.jpg"} for k, name in enumerate("xy")],
        "categories": [{"id": 4, "name": "cat"}],
        "annotations": [{"image_id": 1, "category_id": 4, "segmentation": runs}],
    }
    Path("c.json").write_text(json.dumps(document))
    x, y, z = (read_image(save(f"{name}/a.png", inside)).grid for name in "xyz")
    assert_array_equal(read_mask(Path("c.json"), grid=y).ids, 4 * inside)
    assert not read_mask(Path("c.json"), grid=x).ids.any()
    with pytest.raises(ValueError, match="several images"):
        read_mask(Path("c.json"), grid=z)


def test_an_area_has_the_pixels_whose_centres_it_surrounds(rng):
    for _ in range(20):
        ring = rng.uniform(-20, 120, (7, 2))
        expected = draw.polygon2mask(SHAPE, ring[:, ::-1] - 0.5)
        assert_array_equal(drawn([Shape("a", "area", [ring])], [1], SHAPE), expected)


def test_yolos_names_are_quoted_so_that_every_parser_reads_text(tmp_path):
    names = ["1e3", "no", "0o17", "a: b", 'é"\\', "#1", "x" * 200]
    writing.write_yolo_data(tmp_path / "data.yaml", "train", "val", names)
    text = (tmp_path / "data.yaml").read_text("utf-8")
    assert '0: "1e3"' in text and list(yaml.safe_load(text)["names"].values()) == names


@pytest.mark.parametrize(
    "image, way", [("D:/photos/a.png", "D:/photos/a.png"), ("C:/photos/a.png", "../photos/a.png")]
)
def test_a_labelme_file_points_to_an_image_on_any_drive(image, way):
    class OnWindows(type(Path())):
        def resolve(self):
            return ntpath.normpath(self)

        def absolute(self):
            return ntpath.normpath(self)

    with patch.object(writing.os, "path", ntpath):
        found = writing._way_to(OnWindows(image), OnWindows("C:/out"))
    assert found == way
