"""A scan's mask lies where SimpleITK puts the scan."""

from pathlib import Path

import numpy as np
import pytest
from examples import rows_of
from scans import IMAGE, RAS, TRUTH

itk = pytest.importorskip("SimpleITK")
nibabel = pytest.importorskip("nibabel")
nrrd = pytest.importorskip("nrrd")

BOX = ["--box", "5,6,1,35,30,12"]
TURNED = [[0, 2, 0], [-0.5, 0, 0], [0, 0, 3]]


def assert_on_its_scan(run, scan, mask):
    said = run("segment", scan, *BOX, "-o", mask).err
    image, result = itk.ReadImage(scan), itk.ReadImage(mask)
    for name in ("GetSize", "GetSpacing", "GetOrigin", "GetDirection"):
        assert getattr(result, name)() == pytest.approx(getattr(image, name)(), 1e-4, 1e-6)
    run("measure", mask, "--images", scan, "-o", "t.csv")
    return said


@pytest.mark.parametrize("mask", ["m.nrrd", "m.nii.gz"])
@pytest.mark.parametrize(
    "fields",
    [
        {"space dimension": 3, "space directions": TURNED, "space origin": [5, -6, 7]},
        {"spacings": [0.5, 2, 3]},
        {"spacings": [0.5, 2, 3], "axis mins": [5, -6, 7], "centerings": ["cell", "node", "cell"]},
    ],
)
def test_a_nrrd_without_a_space(run, fields, mask):
    nrrd.write("a.nrrd", IMAGE, dict(fields), index_order="C")
    assert_on_its_scan(run, "a.nrrd", mask)


@pytest.mark.parametrize(
    "unit, millilitres", [("micron", 4.5e-12), ("meter", 4.5e6), ("mm", 4.5e-3)]
)
def test_a_nifti_in_any_unit_and_the_millilitres_that_are_printed(run, unit, millilitres):
    scan = nibabel.Nifti1Image(IMAGE.T, RAS)
    scan.header.set_qform(RAS, 1)
    scan.header.set_xyzt_units(unit)
    scan.to_filename("a.nii")
    assert_on_its_scan(run, "a.nii", "m.nrrd")
    with_scan = float(rows_of("t.csv")[0]["volume_ml"])
    assert with_scan == pytest.approx(millilitres * TRUTH.sum(), 0.1, 0)
    printed = run("measure", "m.nrrd", "-o", "t.csv").out.split()
    assert "mL" in printed and float(printed[-1]) == pytest.approx(with_scan, 1e-4, 0)


@pytest.mark.parametrize("junk", [np.nan, 7])
def test_a_junk_qform_that_is_not_used_is_no_damage(run, junk):
    nibabel.Nifti1Image(IMAGE.T, RAS).to_filename("a.nii")
    content = bytearray(Path("a.nii").read_bytes())
    content[256:268] = np.float32([junk] * 3).tobytes()
    Path("a.nii").write_bytes(content)
    assert "disagree" not in assert_on_its_scan(run, "a.nii", "m.nii")


def test_where_the_two_forms_disagree_it_is_said_and_the_mask_has_both(run):
    scan = nibabel.Nifti1Image(IMAGE.T, RAS)
    scan.set_qform(RAS + np.eye(4, k=3) * 40, 1, update_affine=False)
    scan.to_filename("a.nii")
    assert "The sform was taken" in assert_on_its_scan(run, "a.nii", "m.nii")
