"""DICOM's codecs, values and geometry."""

import csv
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from examples import save
from numpy.testing import assert_allclose, assert_array_equal
from scans import (
    AFFINE,
    IMAGE,
    STROKES,
    TRUTH,
    dicom_of,
    save_dicom,
    save_series,
    save_slice,
    stored,
)

from segtool.core.errors import InputError
from segtool.core.image import Depth
from segtool.io.images.read import read_image

pydicom = pytest.importorskip("pydicom")
SAMPLES = Path(pydicom.__file__).parent / "data/test_files"
pytestmark = pytest.mark.usefixtures("run")


def first_row(run, *call):
    run("measure", *call, "-o", "t.csv")
    return next(csv.DictReader(Path("t.csv").read_text("utf-8-sig").splitlines()))


@pytest.mark.parametrize("is_signed", [False, True])
@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        ("JPEGLosslessSV1", lambda values: imagecodecs.ljpeg_encode(values, bitspersample=16)),
        ("JPEGLSLossless", imagecodecs.jpegls_encode),
    ],
)
def test_lossless_jpeg_needs_no_further_decoder(syntax, encode, is_signed):
    values = IMAGE[6].astype(np.int16) - 50 if is_signed else stored(IMAGE[6])
    file = dicom_of(values, bits=16, RescaleIntercept=0)
    file.PixelData = pydicom.encaps.encapsulate([bytes(encode(values.view(np.uint16)))])
    file.file_meta.TransferSyntaxUID = getattr(pydicom.uid, syntax)
    save_dicom("a.dcm", file)
    assert_array_equal(read_image(Path("a.dcm")).pixels[..., 0], values)


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        *((f"MR_small_{kind}", "MR_small") for kind in ("jp2klossless", "jpeg_ls_lossless", "RLE")),
        ("MR_small_bigendian", "MR_small"),
        ("SC_rgb_jpeg_gdcm", "SC_rgb_rle"),
        ("SC_rgb_gdcm_KY", "SC_rgb_rle"),
        ("rtdose_rle", "rtdose"),
    ],
)
def test_pydicoms_samples_read_alike_in_every_encoding(name, twin):
    ours, plain = (read_image(SAMPLES / f"{each}.dcm").pixels for each in (name, twin))
    assert_array_equal(ours, plain)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("rtplan", "RT Plan"), ("badVR", "number of frames"), ("MR_truncated", "cut short")],
)
def test_pydicoms_other_samples_are_refused_with_their_cause(name, cause):
    with pytest.raises(InputError, match=cause):
        read_image(SAMPLES / f"{name}.dcm")


def test_a_dose_grid_has_its_own_spacing_and_scale():
    dose = read_image(SAMPLES / "rtdose.dcm")
    assert dose.tags.spacing == (5, 10, 10)
    assert dose.pixels.max() == pytest.approx(1.254)  # In gray.


def test_a_film_has_no_depth():
    assert read_image(SAMPLES / "examples_ybr_color.dcm").tags.depth is Depth.TIME


def test_a_localizer_is_left_out():
    save_series()
    scout = {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"], "PixelSpacing": [2, 2]}
    save_slice("series/scout", 0, ImageOrientationPatient=[1, 0, 0, 0, 0, -1], **scout)
    assert_array_equal(read_image(Path("series")).pixels[..., 0], IMAGE)


def test_monochrome1_is_shown_inverted_and_measured_as_it_is(run):
    save_dicom("a.dcm", dicom_of(stored(IMAGE[6]), shown="MONOCHROME1"))
    save("mask.png", np.uint8(TRUTH[6]))
    mean = float(first_row(run, "mask.png", "--images", "a.dcm")["mean_1"])
    assert mean == pytest.approx(IMAGE[6][TRUTH[6]].mean())
    shown = read_image(Path("a.dcm")).pixels[..., 0]
    assert_array_equal(shown, 4095.0 - stored(IMAGE[6]) - 1024)  # Trained models expect these.


def test_a_tilted_gantry_shears_the_affine_and_not_the_volume(run):
    nibabel = pytest.importorskip("nibabel")
    sheared = AFFINE.copy()
    sheared[:, 2] += AFFINE[:, 1]
    for z in range(len(IMAGE)):
        position = (sheared @ [0, 0, z, 1])[:3].round(4).tolist()
        save_slice(f"series/IM{z}", z, ImagePositionPatient=position)
    pytest.importorskip("tifffile").imwrite("strokes.tif", STROKES)
    run("segment", "series", "strokes.tif", "-o", "mask.nii.gz")
    mask = nibabel.load("mask.nii.gz")
    assert_allclose(mask.affine, np.diag([-1, -1, 1, 1]) @ sheared, atol=1e-3)
    assert mask.header["qform_code"] == 0  # It could only be wrong.
    assert np.prod(mask.header.get_zooms()) == pytest.approx(4.5, rel=1e-4)
    volume = float(first_row(run, "mask.nii.gz")["volume_mm3"])
    assert volume == pytest.approx(4.5 * np.count_nonzero(mask.get_fdata()), rel=1e-4)


def test_an_enhanced_file_is_ordered_and_scaled_frame_by_frame():
    order = np.random.default_rng(0).permutation(len(IMAGE))
    file = dicom_of(
        stored(IMAGE[order] + order[:, None, None]), PerFrameFunctionalGroupsSequence=[]
    )
    for z in order.tolist():
        groups, place, scale = (pydicom.Dataset() for _ in range(3))
        place.ImagePositionPatient = (AFFINE @ [0, 0, z, 1])[:3].round(4).tolist()
        scale.RescaleSlope, scale.RescaleIntercept = 1, -1024 - z
        groups.PlanePositionSequence, groups.PixelValueTransformationSequence = [place], [scale]
        file.PerFrameFunctionalGroupsSequence.append(groups)
    save_dicom("a.dcm", file)
    assert_array_equal(read_image(Path("a.dcm")).pixels[..., 0], IMAGE)
