"""Which boxes each image gets, from COCO and YOLO sets as other tools save them."""

import json
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import tifffile
from examples import disc, load, painted, save

from segtool.core.errors import InputError
from segtool.core.notes import collecting
from segtool.io.class_list import read_class_list
from segtool.io.datasets.coco import read_coco
from segtool.io.datasets.yolo import read_yolo

BOX = "0.5 0.5 0.5 0.25"
CORNERS = (0.25, 0.375, 0.75, 0.625)
pytestmark = pytest.mark.usefixtures("run")


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")


def yolo(labels="labels", classes=None, image="a.png"):
    listed = classes and read_class_list(Path(classes))
    images = {"a": Path("images", image)}
    list_file = classes and Path(classes)
    found = read_yolo(Path(labels), images, Path("images"), listed, list_file, 0.25)
    return [(found.classes.names[row[0]], row[1:]) for row in found.boxes["a"].rows]


def coco(file_names=("a.png",), photos=("a.png",), folder="images", **changes):
    document = {
        "images": [{"id": k, "file_name": name} for k, name in enumerate(file_names)],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [annotation(image_id=k, bbox=[k, 0, 1, 1]) for k in range(len(file_names))],
    }
    write({"coco.json": json.dumps(document | changes)})
    paths = {name: Path(folder, name) for name in photos}
    boxes = read_coco(Path("coco.json"), paths, Path(folder), None, 0.25).boxes.values()
    return [None if isinstance(each, str) else [row[1] for row in each.rows] for each in boxes]


def annotation(**changes):
    return {"image_id": 0, "category_id": 1, "bbox": [0, 0, 1, 1]} | changes


@pytest.mark.parametrize(
    ("files", "classes"),
    [
        ({"labels/classes.txt": "background\ncat\ndog"}, None),
        ({"classes.txt": "dog\ncat"}, None),
        ({"classes.txt": "#1\ncat\ndog"}, None),
        ({"data.yaml": "names: [no, cat]"}, None),
        ({"data.yaml": "names:\n  7: dog\n  1: cat"}, None),
        ({"other/set.yml": "names: [background, cat, dog]"}, "other/set.yml"),
        ({"data.yaml": "names: [dog, cat]", "mine.txt": "cat\nbird\ndog"}, "mine.txt"),
        ({"mine.txt": "background\ndog\ncat"}, "mine.txt"),
    ],
)
def test_a_yolo_class_is_its_line_in_the_sets_own_names(files, classes):
    write(files | {"labels/a.txt": f"1 {BOX}"})
    assert yolo(classes=classes) == [("cat", CORNERS)]


@pytest.mark.parametrize("classes", [None, "classes.txt", "set/data.yaml"])
def test_what_is_exported_comes_back_with_its_names(run, classes):
    ids = np.uint8(disc((60, 80), 30, 40, 12))
    save("masks/images/a.png", 2 * ids)
    save("photos/images/a.png", painted(ids))
    write({"classes.txt": "background\ndog\ncat"})
    options = ["--format", "yolo", "--classes", "classes.txt", "--recursive", "--jobs", 1]
    run("export", "masks", "--images", "photos", "-o", "set", *options)
    (image,) = Path("set/images").rglob("*.png")
    label = "/labels/".join(image.as_posix().rsplit("/images/", 1))  # As Ultralytics finds it.
    assert Path(label).with_suffix(".txt").exists()
    ((name, _),) = yolo("set/labels/train", classes, image.relative_to("set/images/train"))
    assert name == "cat"


@pytest.mark.parametrize(
    ("rest", "files"),
    [
        ("0.4 0.4 0.6 0.6", {"data.yaml": "names: [cat]\nkpt_shape: [2, 2]"}),
        ("0.4 0.4 2 0 0 0", {"classes.txt": "cat"}),
        ("0.93", {"classes.txt": "cat"}),
        ("7", {"classes.txt": "cat"}),
        ("0.93 7", {"classes.txt": "cat"}),
        ("0.93 1", {"classes.txt": "cat"}),
        ("0.4 0.4 2 0 0 0 0.93 7", {"data.yaml": "names: [cat]\nkpt_shape: [2, 3]"}),
    ],
)
def test_what_follows_a_box_is_no_polygon(rest, files):
    write(files | {"labels/a.txt": f"0 {BOX} {rest}"})
    assert yolo() == [("cat", CORNERS)]


@pytest.mark.parametrize("track", ["", " 12"])
def test_a_polygon_keeps_its_corners_before_a_score_and_a_track(track):
    triangle = "0.25 0.375 0.75 0.375 0.5 0.625"
    write({"labels/a.txt": f"0 {triangle} 0.9{track}\n0 {triangle} 0.1{track}"})
    assert yolo() == [("1", CORNERS)]


@pytest.mark.parametrize(("options", "count"), [([], 1), (["--min-score", 0.01], 2)])
@pytest.mark.parametrize("source", ["results.json", "labels"])
def test_unsure_boxes_are_left_out_and_counted(run, source, options, count):
    ids = np.uint8(disc((60, 120), 30, 30, 15) | disc((60, 120), 30, 90, 15))
    save("photos/img_0007.png", painted(ids))
    scores = {10: 0.9, 70: 0.01}
    results = [annotation(image_id=7, bbox=[x, 10, 40, 40], score=p) for x, p in scores.items()]
    lines = [f"0 {(x + 20) / 120} 0.5 0.333 0.667 {p}" for x, p in scores.items()]
    write({"results.json": json.dumps(results), "labels/img_0007.txt": "\n".join(lines)})
    said = run("batch", "photos", "--boxes", source, "-o", "out", "--jobs", 1, *options).err
    mask = load("out/img_0007.png")
    assert [mask[30, 30] > 0, mask[30, 90] > 0] == [True, count == 2]
    assert ("--min-score" in said) == (count == 1)


def test_a_box_dragged_backwards_counts():
    assert coco(annotations=[annotation(bbox=[9, 9, -4, -4])]) == [[5]]


def test_a_box_in_shares_is_refused_with_that_reason(run):
    save("images/a.png", painted(np.uint8(disc((60, 80), 30, 40, 15))))
    coco(annotations=[annotation(bbox=[0.2, 0.2, 0.6, 0.6])])
    said = run("batch", "images", "--boxes", "coco.json", "-o", "out", status=1)
    assert "shares" in said.out + said.err


def test_a_label_file_is_found_however_its_name_is_stored():
    write({unicodedata.normalize("NFD", "labels/café.TXT"): f"0 {BOX}"})
    assert yolo(image="café.png") == [("1", CORNERS)]


def test_brushed_objects_stay_and_crowds_are_counted():
    crowds = [annotation(iscrowd=1)] * 2
    with collecting() as notes:
        assert coco(annotations=[*crowds, annotation(iscrowd=1, attributes={})]) == [[0]]
    assert notes == ["Boxes of crowds were left out, as they are not one object: 2."]


@pytest.mark.parametrize(
    ("file_names", "images", "expected"),
    [
        (["cam1/a.png"], ["cam1/a.png", "cam2/a.png"], [[0], None]),
        (["cam1/a.png"], ["cam2/a.png"], [None]),
        (["a.png"], ["cam1/a.png", "cam2/a.png"], [None, None]),
        (["a.png"], ["old/a.png", "a.png"], [None, [0]]),
        (["x/a.png", "a.png"], ["a.png", "x/a.png"], [[1], [0]]),
        (["D:\\set\\cam1\\a.png", "D:\\set\\cam2\\a.png"], ["cam2/a.png"], [[1]]),
        (["upload/7/a.png"], ["a.png"], [[0]]),
    ],
)
def test_boxes_never_go_to_a_namesake(file_names, images, expected):
    assert coco(file_names, images) == expected


def test_nor_to_one_in_the_folder_beside():
    write({"cam1/a.png": "", "cam2/a.png": ""})
    assert coco(["cam1/a.png"], folder="cam2") == [None]
    assert coco(["cam1/a.png", "cam2/a.png"], folder="cam2") == [[1]]


def test_an_id_may_be_text_in_one_place_and_a_number_in_another():
    assert coco(annotations=[annotation(image_id="0", category_id="1")]) == [[0]]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"images": [{"id": 0, "file_name": name} for name in "ab"]}, "id 0 to 2 of its images"),
        ({"categories": [{"id": 1, "name": name} for name in "ab"]}, "of its categories"),
        ({"annotations": [annotation(id=4)] * 2}, "id 4 to 2 of its annotations"),
        ({"annotations": [annotation(id=4, image_id=9)]}, "annotation 4 has the image_id 9"),
        ({"annotations": [annotation(category_id=9)]}, "category_id 9"),
        ({"annotations": [annotation(), {"image_id": 0}]}, "entry 2 of its annotations"),
        ({"images": [{"id": 0}]}, "entry 1 of its images.*file_name"),
    ],
)
def test_ids_that_do_not_add_up_are_named(changes, words):
    with pytest.raises(InputError, match=words) as refusal:
        coco(**changes)
    assert "Error" not in str(refusal.value)


@pytest.mark.parametrize(
    ("kind", "bands", "top"), [("u1", 4, 255), ("u2", 6, 4095), ("u2", 1, 4095), ("f4", 1, 0.3)]
)
def test_a_yolo_set_holds_visible_colour_of_8_bits(run, kind, bands, top):
    ids = np.uint8(disc((60, 80), 30, 40, 20))
    save("masks/a.png", ids)
    Path("photos").mkdir()
    pixels = np.dstack([(0.1 + 0.9 * ids) * top] * bands).astype(kind)
    layout = {"planarconfig": "contig"} if bands > 1 else {}
    tifffile.imwrite("photos/a.tif", pixels.squeeze(), photometric="minisblack", **layout)
    write({"classes.txt": "background\n1e3"})
    options = ["--format", "yolo", "--classes", "classes.txt", "--jobs", 1]
    run("export", "masks", "--images", "photos", "-o", "set", *options)
    (image,) = Path("set/images").rglob("a.*")
    shown = load(image)
    assert (shown.dtype, shown.shape) == (np.uint8, (60, 80, 3))
    assert shown[30, 40].min() > 200 > 50 > shown[0, 0].max()
    assert '"1e3"' in Path("set/data.yaml").read_text()


def test_a_labelme_file_may_start_with_its_image(run):
    shape = {"label": "cat", "shape_type": "rectangle", "points": [[2, 2], [8, 8]]}
    document = {"imageData": "A" * 100_000, "imageHeight": 20, "imageWidth": 20, "shapes": [shape]}
    write({"masks/a.json": json.dumps(document)})
    assert run("measure", "masks", "-o", "t.csv", "--json").json["classes"]["cat"]["count"] == 1
