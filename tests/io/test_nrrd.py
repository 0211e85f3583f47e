"""NRRD, and 3D Slicer's segments."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from editing import editing, line
from examples import iou
from numpy.testing import assert_allclose, assert_array_equal
from scans import AFFINE, IMAGE, RAS, STROKES, TRUTH, VOXEL_VOLUME, save_nifti, save_nrrd

from segtool.io.images.read import read_image

nrrd = pytest.importorskip("nrrd")
SEGMENT = ["segment", "scan.nrrd", "strokes.seg.nrrd", "-o", "mask.seg.nrrd"]


@pytest.fixture(autouse=True)
def scan(run):
    save_nrrd("scan.nrrd", IMAGE)


def segments(*named):
    fields = {}
    for number, (name, layer, value) in enumerate(named):
        given = {"Name": name, "Layer": layer, "LabelValue": value, "Color": "1 0.2 0"}
        fields |= {f"Segment{number}_{key}": text for key, text in given.items()}
    return fields


def rows_of(run, mask, *more):
    run("measure", mask, "-o", "t.csv", *more)
    return list(csv.DictReader(Path("t.csv").read_text("utf-8-sig").splitlines()))


def test_a_mask_keeps_the_grid_and_its_segments_name_and_colour(run):
    swapped = np.uint8([0, 2, 1])[STROKES]
    save_nrrd("strokes.seg.nrrd", swapped, **segments(("Background", 0, 1), ("tumeur", 0, 2)))
    strokes = Path("strokes.seg.nrrd")
    strokes.write_bytes(strokes.read_bytes().replace(b"tumeur", "lésion".encode()))
    run(*SEGMENT)
    mask, header = nrrd.read("mask.seg.nrrd", index_order="C")
    assert iou(mask == int(header["Segment0_LabelValue"]), TRUTH) > 0.98
    assert_allclose(header["space directions"], AFFINE[:3, :3].T)
    assert_allclose(header["space origin"], AFFINE[:3, 3])
    assert_allclose(np.float32(header["Segment0_Color"].split()), [1, 0.2, 0])
    assert "Segment1_Name" not in header
    (row,) = rows_of(run, "mask.seg.nrrd")
    assert row["class"] == "lésion"
    assert float(row["volume_mm3"]) == pytest.approx(VOXEL_VOLUME * (mask > 0).sum())


@pytest.mark.parametrize(("space", "signs"), [("RAS", [1, 1]), ("left-anterior-superior", [-1, 1])])
def test_each_space_leads_to_the_same_place(run, space, signs):
    save_nrrd("scan.nrrd", IMAGE, np.diag([*signs, 1, 1]) @ RAS, space=space)
    save_nifti("strokes.nii", STROKES)
    run("segment", "scan.nrrd", "strokes.nii", "-o", "mask.nrrd")
    assert_allclose(nrrd.read_header("mask.nrrd")["space origin"], AFFINE[:3, 3])


def test_layers_become_ids_unless_they_overlap(run):
    layers = np.uint8(np.stack([TRUTH, 0 * TRUTH], axis=-1))
    layers[0, :2, :2, 1] = 1
    names = segments(("liver", 0, 1), ("cyst", 1, 1))
    save_nrrd("both.seg.nrrd", layers, **names)
    Path("classes.txt").write_text("spleen\ncyst\nliver")
    for more in ([], ["--classes", "classes.txt"]):
        rows = rows_of(run, "both.seg.nrrd", *more)
        voxels = {row["class"]: round(float(row["volume_mm3"]) / VOXEL_VOLUME) for row in rows}
        assert voxels == {"liver": TRUTH.sum(), "cyst": 4}
    layers[6, ..., 1] = 1
    save_nrrd("both.seg.nrrd", layers, **names)
    assert "overlap" in run("measure", "both.seg.nrrd", "-o", "t.csv", status=1).err


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr"])
def test_bands_and_spacings_without_a_space(name):
    colours = np.stack([IMAGE, -IMAGE, IMAGE], axis=-1).astype(">f4")
    header = {"kinds": ["RGB-color", *["domain"] * 3], "spacings": [np.nan, 1, 2, 3000]}
    nrrd.write(name, colours, header | {"units": ["", "um", "um", "nm"]}, index_order="C")
    image = read_image(Path(name))
    assert_array_equal(image.pixels, colours)
    assert_allclose(image.tags.spacing, (3, 2, 1))


def test_the_editors_stored_strokes_open_with_their_history():
    shutil.copytree(Path(__file__).parents[1] / "stored/editor-1-nrrd", "in")
    with editing("in/a.nrrd") as editor:
        assert editor.facts()["slices"][0] == [1, 2]
        assert editor.send({"id": "undo", "undo": "second"}) == []
        assert editor.facts()["slices"][0] == [1]


def test_the_editor_and_a_batch_share_their_work(run):
    save_nrrd("in/a.nrrd", IMAGE)
    with editing("in") as editor:
        first = line((14, 18, 6), (26, 18, 6), width=3)
        assert editor.send(first, line((4, 35, 6), (44, 35, 6), positive=False)) == []
        editor.save()
    with editing("in") as editor:
        assert editor.facts()["undoable"][0] == first["id"]
    call = ["batch", "in", "in/scribbles", "-o", "out", "--jobs", 1, "--resume", "--json"]
    run(*call)
    assert_array_equal(nrrd.read("out/a.seg.nrrd")[0], nrrd.read("in/masks/a.seg.nrrd")[0])
    assert run(*call).json["images"][0]["resumed"]
