"""NIfTI and DICOM, written by their own libraries."""

import gzip
import sys
from pathlib import Path

import numpy as np
import pytest
from editing import editing, line
from examples import iou, load, save
from numpy.testing import assert_allclose, assert_array_equal
from scans import AFFINE, IMAGE, RAS, STROKES, TRUTH, save_nifti, save_series, save_slice

import segtool
from segtool.io.images.read import read_image

SHIFTED = (AFFINE @ [4, 0, 1, 1])[:3].round(4).tolist()
ON_NIFTI = ["segment", "scan.nii.gz", "strokes.nii.gz", "-o", "mask.nii.gz"]
ON_SERIES = ["segment", "series", *ON_NIFTI[2:]]


@pytest.fixture(autouse=True)
def nibabel(run):
    pytest.importorskip("pydicom")
    nibabel = pytest.importorskip("nibabel")
    save_nifti("scan.nii.gz", IMAGE)
    save_nifti("strokes.nii.gz", STROKES)
    return nibabel


@pytest.mark.parametrize("call", [ON_NIFTI, ON_SERIES], ids=["NIfTI", "DICOM"])
def test_the_mask_lies_on_its_scan_and_says_nothing_of_the_patient(run, nibabel, call):
    save_series()
    run(*call, "--overlay", "sheet.png", "--report", "r.json", "--probabilities", "p.tif")
    mask = nibabel.load("mask.nii.gz")
    assert_allclose(mask.affine, RAS, atol=1e-3)
    assert_allclose(mask.header.get_qform(), RAS, atol=1e-3)
    assert mask.header.get_xyzt_units()[0] == "mm"
    expected = segtool.segment(IMAGE, STROKES, spacing=(3, 1.5, 1)).mask
    assert_array_equal(mask.get_fdata().T > 0, expected)
    written = [Path(name).read_bytes() for name in ("sheet.png", "r.json", "p.tif")]
    written.append(gzip.decompress(Path("mask.nii.gz").read_bytes()))
    assert not any(b"Nescio" in content for content in written)


@pytest.mark.parametrize("suffix", ["", ".dcm", ".12"])
def test_a_series_is_read_in_real_units_by_rising_position(suffix):
    save_series(suffix=suffix)
    Path("series/notes.txt").write_text("Other files do no harm.")
    image = read_image(Path("series"))
    assert_array_equal(image.pixels[..., 0], IMAGE)
    assert_allclose(image.tags.spacing, (3, 1.5, 1), atol=1e-4)


def test_one_slice_is_an_image(run):
    save_slice("IM6", 6)
    save("strokes.png", STROKES[6])
    for source in (["IM6"], ["scan.nii.gz", "--page", 7]):
        run("segment", *source, "strokes.png", "-o", "mask.png")
        assert iou(load("mask.png") > 0, TRUTH[6]) > 0.95


def test_strokes_that_a_viewer_saved_as_floats_mean_the_same(run, nibabel):
    save_nifti("strokes.nii.gz", STROKES.astype(np.float64))
    run(*ON_NIFTI)
    assert iou(nibabel.load("mask.nii.gz").get_fdata().T > 0, TRUTH) > 0.98


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda: Path("series/IM5").unlink(), "missing slice"),
        (lambda: save_slice("series/other", 0, "1.2.4"), "2 DICOM series"),
        (lambda: save_slice("series/later", 3), "time series"),
        (lambda: save_slice("series/IM0", 0, ImageOrientationPatient=[1, 0, 0, 0, 1, 0]), "scout"),
        (lambda: Path("series/IM5").write_bytes(Path("series/IM5").read_bytes()[:-99]), "IM5"),
        (lambda: Path("series/IM0").write_bytes(Path("series/IM0").read_bytes()[:400]), "IM0"),
        (lambda: save_slice("series/IM5", 1, PixelSpacing=[2, 2]), "IM5 has 2 mm"),
        (lambda: save_slice("series/IM5", 1, Rows=20), "IM5 is 48 x 20"),
        (lambda: save_slice("series/IM5", 1, ImagePositionPatient=SHIFTED), "IM5 lies 4 pixels"),
        (lambda: save_nifti("strokes.nii.gz", STROKES, AFFINE), "another grid"),
        (lambda: save_nifti("strokes.nii.gz", STROKES, RAS + np.eye(4, k=3)), "origin"),
    ],
)
def test_what_makes_no_single_grid_is_named(run, spoil, words):
    save_series()
    spoil()
    assert words in run(*ON_SERIES, status=1).err
    assert not Path("mask.nii.gz").exists()


def test_a_time_series_and_too_many_voxels_are_refused_from_the_header(run, nibabel):
    for shape, words in (((48, 40, 14, 5), "time series of 5"), ((999,) * 3, "past the limit")):
        header = nibabel.Nifti1Header()
        header.set_data_shape(shape)
        Path("scan.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(4)))
        assert words in run(*ON_NIFTI, status=1).err


def test_a_batch_takes_series_beside_nifti_files(run):
    save_series("in/a.1")
    save_nifti("in/b.nii.gz", IMAGE)
    for name in ("a.1", "b"):
        save_nifti(f"strokes/{name}.nii.gz", STROKES)
        save_nifti(f"truth/{name}.nii", TRUTH.astype(np.uint8))
    call = ["batch", "in", "strokes", "-o", "out", "--truth", "truth", "--json", "--jobs", 1]
    assert run(*call).json["mean"]["iou"] > 0.98
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.1.nii.gz", "b.nii.gz"]
    assert all(own["resumed"] for own in run(*call, "--resume").json["images"])
    run("measure", "out", "--images", "in", "-o", "t.csv", "--jobs", 1)
    assert "volume_mm3" in Path("t.csv").read_text()


def test_the_editor_keeps_a_series_work_beside_it_on_its_grid(nibabel):
    save_series()
    with editing("series") as editor:
        first = line((14, 18, 6), (26, 18, 6), width=3)
        assert editor.send(first, line((4, 35, 6), (44, 35, 6), positive=False)) == []
        editor.save()
    for role in ("scribbles", "mask"):
        assert_allclose(nibabel.load(f"series_{role}.nii.gz").affine, RAS, atol=1e-3)
    assert iou(nibabel.load("series_mask.nii.gz").get_fdata().T > 0, TRUTH) > 0.98
    with editing("series") as editor:
        assert editor.facts()["undoable"][0] == first["id"]
        assert editor.ask("open", {})["planes"][0]["name"] == "Axial"


def test_without_the_extra_the_message_has_its_install_line(run, monkeypatch):
    save_series()
    for name, call in (("pydicom", ON_SERIES), ("nibabel", ON_NIFTI)):
        monkeypatch.setitem(sys.modules, name, None)
        assert "[medical]" in run(*call, status=2).err
