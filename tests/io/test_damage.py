"""Damaged volumes, and folders of slices."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from scans import IMAGE, STROKES, TRUTH, save_nifti, save_nrrd

from segtool.core.errors import InputError
from segtool.io.images.read import read_image

STACK = np.uint16(IMAGE - IMAGE.min())
pytestmark = pytest.mark.usefixtures("run")


def save_scan(name):
    if ".tif" in name:
        tifffile.imwrite(name, IMAGE.astype(np.float32), imagej=True, metadata={"axes": "ZYX"})
    else:
        pytest.importorskip("nrrd")
        (save_nrrd if ".nrrd" in name else save_nifti)(name, IMAGE)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd"])
def test_no_flipped_bit_changes_a_compressed_scan_without_a_word(name, rng):
    save_scan(name)
    whole = Path(name).read_bytes()
    for place in rng.integers(1000, len(whole) - 8, 25):
        Path(name).write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        with pytest.raises(InputError, match="damaged"):
            read_image(Path(name))


@pytest.mark.parametrize(
    "options", [{"imagej": True}, {"ome": True}, {"compression": "zlib", "metadata": None}, {}]
)
def test_a_stack_that_is_cut_short_is_no_shorter_stack(options, rng):
    tifffile.imwrite("a.tif", STACK, **options)
    whole = Path("a.tif").read_bytes()
    Path("a.tif").write_bytes(whole[: int(len(whole) * rng.uniform(0.2, 0.9))])
    with pytest.raises(InputError, match="cut short"):
        read_image(Path("a.tif"))


@pytest.mark.parametrize("suffix", [".tif", ".nii.gz", ".nrrd"])
def test_resume_makes_a_mask_again_that_was_cut_short(run, suffix):
    Path("in").mkdir()
    Path("strokes").mkdir()
    save_scan(f"in/a{suffix}")
    tifffile.imwrite("strokes/a.tif", STROKES)
    call = ["batch", "in", "strokes", "-o", "out", "--resume", "--jobs", 1]
    run(*call)
    (mask,) = Path("out").iterdir()
    whole = mask.read_bytes()
    mask.write_bytes(whole[:-60])
    run(*call)
    assert mask.read_bytes() == whole


@pytest.fixture
def slices():
    Path("scan").mkdir()
    for z, plane in enumerate(STACK):
        tifffile.imwrite(f"scan/s2_z{z}.tif", plane)
    tifffile.imwrite("strokes.tif", STROKES)
    return ["segment", "scan", "strokes.tif", "-o", "mask.tif"]


def test_a_folder_of_slices_is_a_volume_under_strokes_of_its_depth(run, slices):
    assert_array_equal(
        read_image(Path("scan"), scribbles=Path("strokes.tif")).pixels[..., 0], STACK
    )
    run(*slices)
    assert ((tifffile.imread("mask.tif") > 0) == TRUTH).mean() > 0.995
    report = run("measure", "mask.tif", "--images", "scan", "-o", "t.csv", "--json").json
    assert report["images"] == [{"name": "scan", "objects": 1}]
    assert "a stack" in run("segment", "scan", "--point", "3,3", "-o", "m.tif", status=1).err


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda: Path("scan/s2_z3.tif").unlink(), "13 pictures"),
        (lambda: Path("scan/s2_z3.tif").rename("scan/s2_z14.tif"), "s2_z4.tif follows s2_z2.tif"),
        (lambda: tifffile.imwrite("scan/s2_z3.tif", STACK[3, 1:]), "s2_z3.tif is 48 x 39"),
    ],
)
def test_a_slice_that_does_not_fit_is_named(run, slices, spoil, words):
    spoil()
    assert words in run(*slices, status=1).err
