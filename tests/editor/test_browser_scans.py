"""Scans in the page, with their masks as SimpleITK loads them."""

import numpy as np
import pytest
from browsing import LEFT, SHAPE, colour_at, counts, drag, on_screen, opened, says, shown
from editing import editing
from examples import ball, iou, save_stack, scanned, wait_until
from scans import dicom_of, load_nifti, save_dicom, save_nifti, stored

# Voxels of 3 x 3 x 9 mm, which run towards the patient's right, front and head.
AFFINE = np.diag([3.0, 3, 9, 1])
ORGAN = ball((20, 70, 90), (13, 45, 25), (4, 12, 12))  # A ball of 36 mm, up on the left in front.
# Each view's shape, in units of 3 mm, and where the ball's centre is in it.
AXIAL, CORONAL, SAGITTAL = ("#stage", (70, 90)), ("#stage-1", (60, 90)), ("#stage-2", (60, 70))


def captions(page):
    return page.locator(".depth").all_text_contents()


@pytest.fixture
def ct(page):
    pytest.importorskip("nibabel")
    body = ball(ORGAN.shape, (10, 35, 45), (99, 34, 44))
    save_nifti("ct.nii.gz", scanned(body * 1 + ORGAN, shades=(-1000, -60, 140)), AFFINE)


def test_a_stroke_in_the_coronal_view_gives_a_mask_on_the_scans_grid(page, ct):
    itk = pytest.importorskip("SimpleITK")
    with editing("ct.nii.gz") as editor:
        opened(page, editor)
        assert captions(page) == ["Axial 11 of 20", "Coronal 36 of 70", "Sagittal 46 of 90"]
        assert page.is_hidden("#unoriented")
        page.keyboard.down("Shift")
        page.mouse.move(*on_screen(page, 64, 24, *AXIAL))
        page.keyboard.up("Shift")
        page.wait_for_selector('#stage-1[data-slice="45"]')
        page.wait_for_selector('#stage-2[data-slice="25"]')
        # The ball is round on the screen, where its voxels are three times as tall as wide.
        for view, x in ((CORONAL, 64), (SAGITTAL, 24)):
            greys = [
                colour_at(page, x + dx, 19 + dy, *view)[0] for dx, dy in ((8, 2), (2, 8), (2, 16))
            ]
            assert min(greys[:2]) > 160 and greys[2] < 100
        drag(page, "1", (58, 19), (70, 19), *CORONAL)
        counts(page, 1)
        assert captions(page)[0] == "Axial 14 of 20"
        says(page, "All saved")
        listed = float(page.inner_text("#object-1 .size").removesuffix(" mL"))
        page.click("#export")
        assert page.locator("#export-format option").count() == 2
    scan, mask = (itk.ReadImage(name) for name in ("ct.nii.gz", "ct_mask.nii.gz"))
    for name in ("GetSpacing", "GetOrigin", "GetDirection"):
        assert getattr(mask, name)() == pytest.approx(getattr(scan, name)())
    assert iou(itk.GetArrayFromImage(mask) > 0, ORGAN) > 0.9
    shapes = itk.LabelShapeStatisticsImageFilter()
    shapes.Execute(mask)
    assert listed == pytest.approx(shapes.GetPhysicalSize(255) / 1000, abs=0.06)
    assert set(np.argwhere(load_nifti("ct_scribbles.nii.gz"))[:, 1]) == {45}


def test_the_wheel_the_value_and_the_window_which_are_remembered(page, ct):
    def window():
        return [page.input_value(f"#{name}") for name in ("window", "level", "width")]

    with editing("ct.nii.gz") as editor:
        opened(page, editor)
        assert window() == ["Soft tissue", "40", "400"]
        page.mouse.move(*on_screen(page, 64, 24, *AXIAL))
        page.mouse.wheel(0, 120)
        page.keyboard.press("ArrowRight")
        value = load_nifti("ct.nii.gz")[12, 45, 25]
        page.wait_for_selector(f"#value:text-is('Value {value:g} at 25, 45, 12')")
        page.fill("#level", "-300")
        wait_until(lambda: colour_at(page, 20, 50, *AXIAL)[0] > 250)
        wait_until(lambda: (editor.ask("open", {})["seen"] or {}).get("window") == [-500, -100])
    with editing("ct.nii.gz") as editor:
        assert captions(opened(page, editor))[0] == "Axial 13 of 20"
        assert window() == ["Your own", "-300", "400"]


def test_a_stack_says_that_it_has_no_orientation_and_marks_the_slices_with_prompts(page):
    save_stack(
        "a.tif", scanned(ball((9, *SHAPE), (4, 150, 110), (2.5, 70, 70))), spacing=(20, 1, 1)
    )
    with editing("a.tif") as editor:
        assert opened(page, editor).is_visible("#unoriented") and page.is_disabled("#box")
        drag(page, "1", (80, 150), (140, 150))
        for _ in range(4):  # At once, while the mask is being made.
            page.keyboard.press("ArrowRight")
        page.wait_for_selector('#stage[data-slice="8"]')
        shown(page, 1)
        assert np.ptp(colour_at(page, 100, 130)) < 5
        page.click("[title='Slice 5 has prompts']")
        wait_until(lambda: np.ptp(colour_at(page, 100, 130)) > 50)
        page.click("#plane-2 .enlarge")
        assert page.locator("#stage-2").bounding_box()["height"] > 500


def test_a_ct_opens_in_its_window_and_has_presets(page):
    pytest.importorskip("pydicom")
    values = np.where(LEFT, 140, -1000)
    tags = {"WindowCenter": 40, "WindowWidth": 400, "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
    save_dicom("a.dcm", dicom_of(stored(values), **tags))
    with editing("a.dcm") as editor:
        assert colour_at(opened(page, editor), 110, 150)[0] == pytest.approx(191, abs=2)
        page.select_option("#window", "Bone")
        wait_until(lambda: abs(colour_at(page, 110, 150)[0] - 91) <= 2)


@pytest.mark.parametrize("is_transposed", [False, True])
def test_a_scan_is_drawn_on_the_right_way_up(page, is_transposed):
    pytest.importorskip("nibabel")
    as_seen = ball((5, *SHAPE), (2, 100, 110), (9, 60, 60))
    order = (0, 2, 1) if is_transposed else (0, 1, 2)
    affine = np.eye(4)[:, [1, 0, 2, 3] if is_transposed else slice(4)]
    save_nifti("a.nii", scanned(as_seen)[:, ::-1, ::-1].transpose(order), affine)
    with editing("a.nii") as editor:
        assert colour_at(opened(page, editor), 110, 100)[0] > colour_at(page, 290, 200)[0] + 50
        drag(page, "1", (80, 100), (140, 100))
        says(page, "All saved")
    drawn = load_nifti("a_scribbles.nii.gz").transpose(order)[:, ::-1, ::-1]
    assert np.argwhere(drawn).mean(axis=0) == pytest.approx([2, 100, 110], abs=1)


def test_a_trackpads_many_small_steps_turn_few_slices(page):
    save_stack("a.tif", np.zeros((41, 30, 40), np.uint8))
    with editing("a.tif") as editor:
        opened(page, editor).eval_on_selector(
            "#stage",
            """stage => { for (let k = 0; k < 41; k++)
                stage.dispatchEvent(new WheelEvent("wheel", {deltaY: 5})); }""",
        )
        assert captions(page)[0] == "XY 24 of 41"
