"""Strokes, as paint programs and labelling tools save them."""

import base64
import json
from pathlib import Path

import numpy as np
import pytest
from examples import disc_example, iou, load, save, three_class_example
from numpy.testing import assert_array_equal
from PIL import Image
from roifile import ROI_TYPE, ImagejRoi, roiwrite
from scipy import ndimage

from segtool.core.errors import InputError
from segtool.core.limits import MAX_DATASET_BYTES
from segtool.core.notes import collecting
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.annotations.meaning import interpret
from segtool.io.annotations.read import read_annotation
from segtool.io.images.read import read_image

IMAGE, STROKES, TRUTH = disc_example()
GREEN, RED, BLUE, BLACK, WHITE = (34, 177, 76), (237, 28, 36), (0, 0, 255), (0, 0, 0), (255,) * 3


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image = read_image(save("photo.png", IMAGE))

    def read(path, **options):
        options = ReadOptions(**options)
        return interpret(Path(path), read_annotation(Path(path), image, options), options)

    return read


def as_drawn(strokes):
    """Return 1 on the object's strokes, and 2 on the others."""
    return np.where(strokes.scribbles == strokes.classes.foreground + 1, 1, 2) * (
        strokes.scribbles > 0
    )


def coded(values, dtype=np.uint8):
    return np.array(values, dtype)[STROKES]


def soft(canvas, strokes=STROKES, paints=(GREEN, RED)):
    picture = np.broadcast_to(canvas, IMAGE.shape).astype(float)
    for mark, paint in enumerate(paints, 1):
        opacity = ndimage.gaussian_filter((strokes == mark) * 1.0, 0.8)[..., None]
        picture = picture * (1 - opacity) + opacity * paint
    return np.rint(picture).astype(np.uint8)


EXACT = {
    "labels.png": (coded([0, 1, 2]), {}),
    "labels16.png": (coded([0, 1, 2], np.uint16), {}),
    "napari.tif": (coded([0, 1, 2], np.int32), {}),
    "float.tif": (coded([0, 1, 2], np.float32), {}),
    "voc.png": (coded([255, 15, 0]), {}),
    "voc-rgb.png": (coded([WHITE, (1, 1, 1), BLACK]), {}),
    "trimap.png": (coded([128, 255, 0]), {}),
    "trimap.bmp": (coded([(127,) * 3, WHITE, BLACK]), {}),
    "on-black.png": (coded([BLACK, GREEN, RED]), {}),
    "on-white.gif": (coded([WHITE, GREEN, RED]), {}),
    "white-red.png": (coded([BLACK, WHITE, RED]), {}),
    "layer.png": (coded([(9, 9, 9, 0), (*GREEN, 255), (*RED, 255)]), {}),
    "faint-layer.png": (coded([(0, 0, 0, 0), (*WHITE, 90), (*BLACK, 90)]), {}),
    "on-photo.png": (np.where(STROKES[..., None], coded([BLACK, GREEN, RED]), IMAGE), {}),
    "grabcut.png": (
        np.where(STROKES, 2 - STROKES, 2 + TRUTH).astype(np.uint8),
        {"unmarked": ("2", "3")},
    ),
    "blue.png": (coded([BLACK, BLUE, RED]), {"foreground": "blue"}),
    "hex.png": (coded([BLACK, RED, GREEN]), {"foreground": "#ed1c24"}),
    "ids.png": (coded([0, 9, 4]), {"foreground": "9"}),
    "on-blue.png": (coded([BLUE, GREEN, RED]), {"unmarked": ("blue",)}),
}


@pytest.mark.parametrize("name", EXACT)
def test_hard_strokes_are_read_exactly(read, name):
    pixels, options = EXACT[name]
    assert_array_equal(as_drawn(read(save(name, pixels), **options)), STROKES)


@pytest.mark.parametrize("suffix", ["png", "jpg"])
@pytest.mark.parametrize("canvas", [BLACK, WHITE, IMAGE], ids=["black", "white", "photo"])
def test_soft_and_lossy_strokes_invent_no_class(read, canvas, suffix):
    strokes = read(save(f"a.{suffix}", soft(canvas), quality=85))
    assert sorted(strokes.classes.names) == ["green", "red"]
    for mark in (1, 2):
        found, drawn = as_drawn(strokes) == mark, mark == STROKES
        assert not (found & ~ndimage.binary_dilation(drawn, iterations=2)).any()
        assert found.sum() > 0.4 * drawn.sum()


def test_three_soft_colours_are_three_classes_in_sorted_order(read):
    strokes = read(save("a.png", soft(BLACK, three_class_example().strokes, (RED, BLUE, GREEN))))
    assert dict(zip(strokes.classes.names, strokes.classes.ids, strict=True)) == {
        "blue": 1,
        "green": 2,
        "red": 3,
    }


@pytest.mark.parametrize(
    "indices, palette",
    [
        ([0, 2, 1], [BLACK, RED, GREEN]),
        ([0, 1, 2], [BLACK, (128, 0, 0), (0, 128, 0)]),
        ([2, 0, 1], [GREEN, RED, WHITE]),
    ],
    ids=["bright colours win", "else indices count", "any order"],
)
def test_indexed_strokes(read, indices, palette):
    image = Image.fromarray(coded(indices))
    image.putpalette(np.uint8(palette).tobytes())
    image.save("a.png")
    assert_array_equal(as_drawn(read("a.png")), STROKES)


@pytest.mark.parametrize(
    "name, pixels, cause",
    [
        ("a.png", coded([0, 9, 4]), "--foreground"),
        ("a.png", coded([BLACK, BLUE, (255, 255, 0)]), "--foreground"),
        ("a.png", coded([7, 1, 2]), "--unmarked"),
        ("a.png", coded([0, 0, 2]), "background only"),
        ("a.png", coded([0, 0, 0]), "no strokes"),
        ("a.png", IMAGE, "no strokes"),
        ("a.jpg", STROKES, "lossy"),
        ("a.png", STROKES[1:], "80 x 59"),
        ("a.tif", np.arange(4800, dtype=np.int32).reshape(60, 80), "limit"),
    ],
)
def test_ambiguous_strokes_name_their_cause(read, name, pixels, cause):
    with pytest.raises(InputError, match=cause):
        read(save(name, pixels))


def test_strokes_in_the_unrotated_frame_need_an_option(run):
    exif = Image.Exif()
    exif[0x112] = 6
    call = ["segment", save("a.jpg", np.rot90(IMAGE), exif=exif), save("s.png", np.rot90(STROKES))]
    assert "--unrotated-strokes" in run(*call, "-o", "m.png", status=1).err
    run(*call, "-o", "m.png", "--unrotated-strokes")
    assert iou(load("m.png") > 0, TRUTH) > 0.9


def labelme_file(*shapes, name="a.json", encoding="utf-8"):
    corner = {"label": "_background_", "shape_type": "rectangle", "points": [[70, 50], [79, 59]]}
    Path(name).write_text(json.dumps({"shapes": [*shapes, corner]}, ensure_ascii=False), encoding)
    return name


@pytest.mark.parametrize(
    "kind, points, area",
    [
        ("polygon", [[10, 10], [50, 10], [10, 40]], 636),
        (None, [[10, 10], [50, 10], [10, 40]], 636),
        ("rectangle", [[39.2, 29.2], [10.2, 10.2]], 600),
        ("oriented_rectangle", [[20, 5], [35, 20], [20, 35], [5, 20]], 481),
        ("rotation", [[20, 5], [35, 20], [20, 35], [5, 20]], 481),
        ("circle", [[20, 20], [20, 30]], 346),
        ("line", [[10, 20], [50, 20]], 410),
        ("linestrip", [[10, 20], [40, 20], [40, 45]], 545),
        ("point", [[20, 20]], 95),
        ("points", [[20, 20], [40, 40]], 190),
        ("mask", [[10, 12], [29, 26]], 300),
    ],
)
def test_every_labelme_shape_becomes_strokes(read, kind, points, area):
    patch = base64.b64encode(save("p.png", np.ones((15, 20), np.uint8)).read_bytes()).decode()
    shape = {"label": "pferd ä", "shape_type": kind, "points": points, "mask": patch}
    strokes = read(labelme_file(shape, encoding="utf-8-sig"))
    assert strokes.classes.names[strokes.classes.foreground] == "pferd ä"
    assert as_drawn(strokes)[20, 20] == 1
    assert strokes.counts()[strokes.classes.foreground] == pytest.approx(area, rel=0.08)


@pytest.mark.parametrize(
    "shape, cause",
    [
        ({"label": "a", "shape_type": "cuboid", "points": []}, "unknown"),
        ({"label": "a", "shape_type": "point", "points": [[1e30, 1]]}, "far outside"),
        ({"points": []}, "no label"),
    ],
)
def test_bad_labelme_shapes_are_named(read, shape, cause):
    with pytest.raises(InputError, match=f"shape 1.*{cause}"):
        read(labelme_file(shape))


def test_huge_json_is_refused_unread(read):
    with Path("a.json").open("wb") as file:
        file.truncate(MAX_DATASET_BYTES + 1)
    with pytest.raises(InputError, match="1024 MiB"):
        read("a.json")


def test_names_keep_their_ids_across_a_batch(run):
    for image, label in (("a", "zebra"), ("b", "cat")):
        save(f"in/{image}.png", IMAGE)
        labelme_file(
            {"label": label, "shape_type": "point", "points": [[30, 26]]}, name=f"in/{image}.json"
        )
    report = run("batch", "in", "in", "-o", "out", "--json").json
    assert [image["classes"] for image in report["images"]] == [
        {"0": "background", "2": "zebra"},
        {"0": "background", "1": "cat"},
    ]
    assert (load("out/a.png")[26, 30], load("out/b.png")[26, 30]) == (2, 1)


def test_labelmes_oddities_are_read_and_said(read):
    def square(label, left):
        return {"label": label, "shape_type": "rectangle", "points": [[left, 9], [left + 9, 18]]}

    shapes = [
        square("caf\u00e9", 0),
        square("cafe\u0301", 20),
        square("Caf\u00e9", 40),
        square("__ignore__", 45),
    ]
    stray = {"label": "other", "points": [[1, 1], [2, 2]]}
    Path("a.json").write_text(
        json.dumps({"shapes": [*shapes, stray], "imageHeight": 60.0, "imageWidth": 80.0})
    )
    with collecting() as notes:
        strokes = read("a.json", keep_ids=True)
    assert dict(zip(strokes.classes.names, strokes.counts(), strict=True)) == {
        "caf\u00e9": 200,
        "Caf\u00e9": 50,
    }
    causes = ("shape 5 was skipped", "no shape named background", "are two classes")
    assert all(cause in said for cause, said in zip(causes, notes, strict=True))


def test_imagejs_rois_are_classed_by_name(read):
    box = ImagejRoi(roitype=ROI_TYPE.RECT, name="cell", left=10, top=10, right=20, bottom=15)
    oval = ImagejRoi(roitype=ROI_TYPE.OVAL, name="cell-1", left=30, top=20, right=50, bottom=40)
    line = ImagejRoi.frompoints([[5, 55], [44, 55]], name="Background")
    line.roitype, line.stroke_width = ROI_TYPE.POLYLINE, 3
    roiwrite("RoiSet.zip", [box, oval, line])
    drawn = as_drawn(read("RoiSet.zip"))
    assert (drawn[:18] == 1).sum() == drawn[10:15, 10:20].sum() == 50
    assert ((drawn[18:] == 1).sum(), (drawn == 2).sum()) == pytest.approx((314, 120), rel=0.08)
    box.name = "0012-0015"
    roiwrite("unnamed.zip", [box, line])
    with pytest.raises(InputError, match="rename each"):
        read("unnamed.zip")
