"""Labels that lie on a scan's grid, but were cropped or saved in another order of axes."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scans import IMAGE, RAS, STROKES, TRUTH, load_nifti, save_nifti

nibabel = pytest.importorskip("nibabel")
SEGMENT = ["segment", "scan.nii", "strokes.nii", "-o", "mask.nii"]


@pytest.fixture(autouse=True)
def scan(run):
    save_nifti("scan.nii", IMAGE)


def save_another_way(path, values, rng, blank=0):
    """nibabel crops and turns, and so is the oracle for the affine."""
    whole = nibabel.Nifti1Image(values.astype(np.uint8).T, RAS)
    places = np.nonzero(blank != values.T)
    cropped = whole.slicer[tuple(slice(at.min(), at.max() + 1) for at in places)]
    turn = np.column_stack([rng.permutation(3), rng.choice([-1, 1], 3)])
    nibabel.save(cropped.as_reoriented(turn), path)


def test_strokes_truth_and_masks_mean_the_same_however_they_were_saved(run, rng):
    save_nifti("strokes.nii", STROKES)
    save_nifti("truth.nii", np.uint8(TRUTH))
    plain = run(*SEGMENT, "--truth", "truth.nii", "--json").json
    mask = load_nifti("mask.nii")
    run("measure", "truth.nii", "--images", "scan.nii", "-o", "plain.csv")
    save_another_way("strokes.nii", STROKES, rng)
    save_another_way("truth.nii", TRUTH, rng)
    assert run(*SEGMENT, "--truth", "truth.nii", "--json").json["pcr"] == plain["pcr"]
    assert_array_equal(load_nifti("mask.nii"), mask)
    for pair in (["mask.nii", "truth.nii"], ["truth.nii", "mask.nii"]):
        assert run("evaluate", *pair, "--json").json["iou"] == plain["iou"]
    run("measure", "truth.nii", "--images", "scan.nii", "-o", "placed.csv")
    assert Path("placed.csv").read_text() == Path("plain.csv").read_text()
    run("segment", "scan.nii", "--rough", "truth.nii", "-o", "rough.nii")
    assert_array_equal(load_nifti("rough.nii") > 0, TRUTH)


@pytest.mark.parametrize("blank", [0, 255])
def test_strokes_may_be_cropped_to_their_one_slice(run, rng, blank):
    strokes = np.full_like(STROKES, blank)
    strokes[6] = np.uint8([blank, 1, 0 if blank else 2])[STROKES[6]]
    save_nifti("strokes.nii", strokes)
    run(*SEGMENT)
    mask = load_nifti("mask.nii")
    save_another_way("strokes.nii", strokes, rng, blank)
    run(*SEGMENT)
    assert_array_equal(load_nifti("mask.nii"), mask)


def test_labels_that_leave_the_scan_are_refused(run):
    moved = RAS.copy()
    moved[:, 3] = RAS @ [30, 0, 0, 1]
    save_nifti("strokes.nii", STROKES, moved)
    assert "labels outside scan.nii" in run(*SEGMENT, status=1).err


@pytest.mark.parametrize(("dtype", "highest"), [(np.int16, 2), (np.uint8, 117)])
def test_ids_that_scaling_left_a_little_off_are_whole_again(run, dtype, highest):
    ids = np.float32(TRUTH)
    ids[0, :3, :3] = highest
    nibabel.save(nibabel.Nifti1Image(ids.T, RAS, dtype=dtype), "ids.nii")
    assert not np.array_equal(load_nifti("ids.nii"), ids)
    save_nifti("truth.nii", np.uint8(ids))
    assert run("evaluate", "ids.nii", "truth.nii", "--json").json["pcr"] == 1


def test_the_fourth_axis_holds_bands_when_they_are_named(run):
    save_nifti("scan.nii", np.stack([0 * IMAGE, IMAGE, -IMAGE]))
    save_nifti("strokes.nii", STROKES)
    assert "--bands" in run(*SEGMENT, status=1).err
    run(*SEGMENT, "--bands", "2")
    assert ((load_nifti("mask.nii") > 0) == TRUTH).mean() > 0.995


def test_nnunet_images_pair_with_their_labels(run):
    for case in ("liver_001", "liver_002"):
        save_nifti(f"imagesTr/{case}_0000.nii.gz", IMAGE)
        save_nifti(f"labelsTr/{case}.nii.gz", np.uint8(TRUTH))
    report = run("measure", "labelsTr", "--images", "imagesTr", "-o", "t.csv", "--json").json
    assert [image["objects"] for image in report["images"]] == [1, 1]
