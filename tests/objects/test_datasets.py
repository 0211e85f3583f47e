"""export, read back as each format's own tools do, and batch --boxes."""

import contextlib
import json
import warnings
from pathlib import Path

import numpy as np
import pytest
import yaml
from examples import disc, iou, load, painted, save
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw
from scipy import ndimage

SHAPE = (120, 160)
LEFT, RIGHT = disc(SHAPE, 60, 50, 30), disc(SHAPE, 60, 103, 25)
NAMES = ["no: #1", 'käse "😀"']


def export(run, kind, *more, masks="masks", status=0):
    target = "out.json" if kind == "coco" else "out"
    return run(
        "export",
        masks,
        "--images",
        "photos",
        "--format",
        kind,
        "-o",
        target,
        "--jobs",
        1,
        *more,
        status=status,
    )


def decoded():
    """Return the COCO file, and each annotation with its mask."""
    from pycocotools.coco import COCO

    with contextlib.redirect_stdout(None):
        coco = COCO("out.json")
    with warnings.catch_warnings(action="ignore"):
        return coco, [(own, coco.annToMask(own) > 0) for own in coco.anns.values()]


def by_pillow(points):
    """Draw as labelme's shape_to_mask does."""
    canvas = Image.new("1", SHAPE[::-1])
    ImageDraw.Draw(canvas).polygon([tuple(point) for point in points], outline=1, fill=1)
    return np.array(canvas)


@pytest.fixture
def ids(run, rng):
    """Blobs with holes and islands, that run off every side, and an image with none."""
    field = ndimage.gaussian_filter(rng.normal(size=SHAPE), 5)
    ids = np.uint8(field > -0.02) + np.uint8(field > 0.07)
    ids[:, 0], ids[:, -2:] = 0, 1
    ids[0, 0] = 2
    save("masks/a.png", ids)
    save("masks/none.png", 0 * ids)
    for name in ("a", "none"):
        save(f"photos/{name}.jpg", painted(ids))
    Path("c.txt").write_text("\n".join(NAMES), "utf-8")
    return ids


def test_coco_decodes_to_exactly_the_masks(run, ids):
    from pycocotools import mask as codec

    export(run, "coco", "--classes", "c.txt")
    coco, found = decoded()
    assert [own["file_name"] for own in coco.imgs.values()] == ["a.jpg", "none.jpg"]
    assert {k: own["name"] for k, own in coco.cats.items()} == dict(enumerate(NAMES, 1))
    assert_array_equal(sum(own["category_id"] * mask for own, mask in found), ids)
    for own, mask in found:
        packed = codec.encode(np.asfortranarray(mask, np.uint8))
        assert own["segmentation"]["counts"] == packed["counts"].decode()
        assert (own["bbox"], own["area"]) == (codec.toBbox(packed).tolist(), mask.sum())


def test_labelme_polygons_keep_holes_and_come_back_in(run, ids):
    export(run, "labelme", "--classes", "c.txt")
    document = json.loads(Path("out/a.json").read_bytes())
    assert Path("out", document["imagePath"]).samefile("photos/a.jpg")
    for k, name in enumerate(NAMES, 1):
        own = [by_pillow(shape["points"]) for shape in document["shapes"] if shape["label"] == name]
        assert iou(np.any(own, axis=0), ids == k) > 0.98
    export(run, "coco", "--classes", "c.txt", masks="out")
    assert (sum(own["category_id"] * mask for own, mask in decoded()[1]) == ids).mean() > 0.99


def test_yolo_has_its_layout_and_polygons(run, ids):
    export(run, "yolo", "--classes", "c.txt")
    data = yaml.safe_load(Path("out/data.yaml").read_bytes())
    assert data["names"] == dict(enumerate(NAMES))
    assert Path("out", data["train"], "a.jpg").read_bytes() == Path("photos/a.jpg").read_bytes()
    assert Path("out/labels/train/none.txt").read_text() == ""
    found = np.zeros((2, *SHAPE), bool)
    for line in Path("out/labels/train/a.txt").read_text().splitlines():
        index, *values = line.split()
        corners = np.float32(values).reshape(-1, 2)
        assert len(corners) >= 3 and 0 < corners.min() <= corners.max() < 1
        found[int(index)] |= by_pillow(np.int32(corners * SHAPE[::-1]))
    assert min(iou(found[k], ids == k + 1) for k in (0, 1)) > 0.98


def test_a_mask_without_its_image_fails_alone(run):
    for name in ("a", "b"):
        save(f"masks/{name}.png", LEFT[::2, ::2])
    save("photos/a.png", painted(LEFT))
    assert "b.png has no image" in export(run, "coco", status=1).err
    ((own, mask),) = decoded()[1]
    assert own["category_id"] == 1 and iou(mask, LEFT) > 0.93


def detections(kind):
    save("photos/a.png", painted(LEFT + 2 * (RIGHT & ~LEFT)))
    save("photos/none.png", painted(0 * LEFT))
    boxes = [(19, 29, 62, 62), (77, 34, 52, 52)]
    if kind == "yolo":
        Path("boxes").mkdir()
        Path("boxes/classes.txt").write_text("cat\ndog\nball\n")
        lines = [
            f"2 {(x + w / 2) / 160} {(y + h / 2) / 120} {w / 160} {h / 120}" for x, y, w, h in boxes
        ]
        Path("boxes/a.txt").write_text("\r\n".join(lines))
        return
    images = [
        {"id": name, "file_name": f"set\\{name}.png", "width": 160, "height": 120}
        for name in ("a", "none")
    ]
    annotations = [{"image_id": "a", "category_id": 3, "bbox": box} for box in boxes]
    categories = [{"id": 0, "name": "all"}, {"id": 3, "name": "ball"}]
    Path("boxes").write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )


@pytest.mark.parametrize("kind", ["coco", "yolo"])
def test_boxes_become_objects_that_stay_apart(run, kind):
    detections(kind)
    call = [
        "batch",
        "photos",
        "--boxes",
        "boxes",
        "-o",
        "masks",
        "--overlays",
        "seen",
        "--jobs",
        1,
        "--resume",
        "--json",
    ]
    run(*call)
    assert iou(load("masks/a.png") == 3, LEFT | RIGHT) > 0.95 and not load("masks/none.png").any()
    assert ndimage.label(load("masks/a.png"))[1] == 1
    export(run, "coco")
    coco, ((_, first), (_, second)) = decoded()
    assert coco.cats[3]["name"] == "ball" and min(iou(first, LEFT), iou(second, RIGHT)) > 0.93
    assert all("resumed" in image for image in run(*call).json["images"])


def test_bad_boxes_fail_their_image_alone(run):
    detections("yolo")
    Path("boxes/none.txt").write_text("0 80 60 20 20\n")
    call = ["batch", "photos", "-o", "masks", "--jobs", 1, "--boxes"]
    assert "line 1" in run(*call, "boxes", status=1).err
    assert Path("masks/a.png").exists()
    Path("other.json").write_text("{}")
    assert "no COCO file" in run(*call, "other.json", status=1).err


def test_labelme_groups_stay_apart_from_strokes_to_the_export(run):
    save("photos/a.png", painted(LEFT | RIGHT))
    lines = [
        ("ball", 1, [35, 60, 60, 60]),
        ("ball", 2, [95, 60, 115, 60]),
        ("background", None, [5, 110, 150, 110]),
    ]
    shapes = [
        {"label": name, "group_id": group, "shape_type": "line", "points": [at[:2], at[2:]]}
        for name, group, at in lines
    ]
    Path("a.json").write_text(json.dumps({"shapes": shapes}))
    run("segment", "photos/a.png", "a.json", "-o", "masks/a.png")
    export(run, "coco")
    (_, first), (_, second) = decoded()[1]
    assert min(iou(first, LEFT), iou(second, RIGHT)) > 0.9
