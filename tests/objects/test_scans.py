"""Millilitres, surface distances, and overlays as radiologists expect them."""

import numpy as np
import pytest
from examples import ball, load, rows_of, save, save_stack
from scans import IMAGE, TRUTH, VOXEL_VOLUME, dicom_of, save_dicom, save_nifti, stored
from scipy import ndimage

from segtool.core.anatomy import View
from segtool.objects.distances import surface_distances


@pytest.fixture
def nibabel():
    return pytest.importorskip("nibabel")


def test_a_summary_has_millilitres_for_each_image_and_class(run, nibabel):
    two = np.uint8(TRUTH)
    two[0, :2, :5] = 1
    two[13, :3, :3] = 3
    for name, labels in {"a": two, "b": np.uint8(TRUTH)}.items():
        save_nifti(f"masks/{name}.nii.gz", labels)
        save_nifti(f"scans/{name}.nii.gz", IMAGE)
    run("measure", "masks", "--images", "scans", "-o", "t.csv", "--summary", "s.csv", "--jobs", 1)
    assert float(rows_of("t.csv")[0]["volume_ml"]) == pytest.approx(10 * VOXEL_VOLUME / 1000)
    first, _, _, absent = rows_of("s.csv")
    millilitres = (two == 1).sum() * VOXEL_VOLUME / 1000
    wanted = {"count": 2, "total_volume_ml": millilitres, "mean_volume_ml": millilitres / 2}
    wanted |= {"share": (two == 1).mean(), "mean_1": IMAGE[two == 1].mean()}
    assert {key: float(first[key]) for key in wanted} == pytest.approx(wanted)
    assert [absent[key] for key in ("image", "class", "count", "total_volume_ml")] == [
        "b",
        "3",
        "0",
        "0.0",
    ]


@pytest.mark.parametrize("spacing", [(3, 1.5, 1), (0.7, 2)])
def test_distances_are_medpys(rng, spacing):
    binary = pytest.importorskip("medpy.metric.binary")
    shape = (30,) * len(spacing)
    mask, truth = (ndimage.gaussian_filter(rng.normal(size=shape), 2) > 0.02 for _ in range(2))
    theirs = binary.hd95(mask, truth, spacing), binary.assd(mask, truth, spacing)
    assert surface_distances(mask, truth, spacing) == pytest.approx(theirs)


def test_evaluate_gives_distances_in_the_files_unit_and_names_a_missed_class(run, nibabel):
    truth = np.zeros((9, 20, 20), np.uint8)
    truth[2] = 1
    truth[7, :4, :4] = 2
    truth[8, 9:, 9:] = 3
    ours = truth * (truth == 2)
    ours[4] = 1
    save_nifti("truth.nii", truth)
    save_nifti("ours.nii", ours)
    done = run("evaluate", "ours.nii", "truth.nii", "--distances", "--json")
    assert done.json["class_hd95_mm"] == pytest.approx({"1": 6, "2": 0})
    assert done.json["assd_mm"] == pytest.approx(3)
    assert "lacks class 3" in done.err
    flat = run("evaluate", save("a.png", TRUTH[6]), "a.png", "--distances")
    assert "hd95" in flat.out and "in pixels" in flat.err


@pytest.mark.parametrize(("directions", "sides"), [("AR", "RALP"), ("LS", "RSLI"), ("SA", "ASPI")])
def test_each_plane_has_its_usual_sides(directions, sides):
    assert View.of(directions).sides == sides


@pytest.mark.parametrize("axes", ["RAS", "LPS", "ALS", "PRI"])
def test_a_scans_overlay_has_the_face_up_and_the_right_on_the_left(run, nibabel, axes):
    right_and_front = ball((1, 90, 90), (0, 70, 70), (1, 12, 12))
    for name, values in {"a.nii": 50 + 150 * right_and_front, "r.nii": right_and_front}.items():
        scan = nibabel.Nifti1Image(np.uint8(values.repeat(2, axis=0).T), np.eye(4))
        orientations = nibabel.orientations
        turn = orientations.ornt_transform(
            orientations.axcodes2ornt("RAS"), orientations.axcodes2ornt(axes)
        )
        nibabel.save(scan.as_reoriented(turn), name)
    run("segment", "a.nii", "--rough", "r.nii", "--overlay", "o.png")
    tile = load("o.png")[:384, :384].astype(int)
    is_tinted = tile[..., 1] > tile[..., 0] + 40
    assert np.argwhere(is_tinted).mean(axis=0) == pytest.approx([83, 83], abs=4)
    assert tile[180:204, :20].max() == tile[:20, 180:204].max() == 255


@pytest.mark.parametrize(("organ", "grey"), [(140, 0.5), (-600, 0.927), (900, 0.3)])
def test_a_ct_without_a_window_gets_the_one_for_its_objects(run, organ, grey):
    values = np.where(TRUTH, organ, 40).astype(np.int16)
    values[:, :4] = -1000
    save_stack("a.tif", values)
    save_stack("r.tif", TRUTH)
    run("segment", "a.tif", "--rough", "r.tif", "--overlay", "o.png")
    assert load("o.png")[300, 360, 2] == pytest.approx(255 * grey, abs=2)


@pytest.mark.parametrize("shown", ["MONOCHROME2", "MONOCHROME1"])
def test_a_cts_overlay_is_in_its_window(run, shown):
    pytest.importorskip("pydicom")
    values = np.tile(np.repeat([-1000, -60, 140, 900], 30), (60, 1))
    tags = {"WindowCenter": [40, 400], "WindowWidth": [400, 1800]}
    tags["ImageOrientationPatient"] = [1, 0, 0, 0, 1, 0]
    save_dicom("a.dcm", dicom_of(stored(values), shown=shown, **tags))
    run("segment", "a.dcm", "--rough", save("r.png", values == 900), "--overlay", "o.png")
    wanted = np.array([0, 0.25, 0.75])
    wanted = 1 - wanted if shown == "MONOCHROME1" else wanted
    assert load("o.png")[55, [20, 35, 80], 2] == pytest.approx(255 * wanted, abs=2)
