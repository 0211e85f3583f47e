"""What a hurried user runs into, in headless Chromium."""

from pathlib import Path

import numpy as np
import pytest
from browsing import (
    LEFT,
    RIGHT,
    SHAPE,
    colour_at,
    drag,
    draw_both,
    on_screen,
    opened,
    saved,
    says,
    shown,
)
from editing import editing
from examples import (
    ball,
    disc,
    iou,
    load,
    make_folders,
    painted,
    rows_of,
    save,
    save_stack,
    scanned,
    wait_until,
)
from scans import dicom_of, load_nifti, save_dicom, save_nifti, stored


def hints(page, words):
    page.wait_for_selector(f'#hint:has-text("{words}")')


def test_a_stroke_after_a_box_is_a_stroke_and_undo_outlives_a_reload(page):
    with editing("photo.png") as editor:
        drag(opened(page, editor), "b", (186, 226), (34, 74))
        page.mouse.click(*on_screen(page, 110, 150))
        strokes, mask = saved(page)
        assert strokes[150, 110] == 1 and iou(mask, LEFT) > 0.98
        page.reload()
        shown(page, 0)
        page.keyboard.press("z")
        assert not saved(page)[0].any()
        page.keyboard.press("y")
        assert saved(page)[0][150, 110] == 1


def test_a_new_classs_name_can_be_typed_at_once(page):
    with editing("photo.png") as editor:
        opened(page, editor).keyboard.press("e")
        page.keyboard.press("a")
        page.keyboard.type("abandoned 2\n")
        page.wait_for_selector("#class-3[aria-pressed=true]:has-text('abandoned 2')")
        assert page.locator("#brushes button").count() == 3
        assert editor.state() == "untouched"


def test_objects_are_counted_parted_and_removed_by_a_click(page):
    touching = disc(SHAPE, 150, 230, 60)
    speck = disc(SHAPE, 40, 350, 4)
    save("photo.png", painted(LEFT | touching | speck))
    with editing("photo.png", "--rough", save("r.png", LEFT | touching | speck)) as editor:
        opened(page, editor).wait_for_selector("#scores:text-is('2 objects')")
        hints(page, "rough mask")
        page.check("#split")
        page.wait_for_selector("#scores:text-is('3 objects')")
        page.keyboard.press("w")
        page.mouse.click(*on_screen(page, 350, 40))
        page.wait_for_selector("#scores:text-is('2 objects')")
        assert iou(saved(page)[1], LEFT | touching) == 1


def test_the_cut_out_shows_its_options_and_says_that_it_is_working(page):
    with editing("photo.png") as editor:
        draw_both(opened(page, editor))
        shown(page, 2)
        held = []
        page.route("**/cutout?*", lambda route: held.append(route), times=1)
        page.click("#cut")
        page.wait_for_selector("#cutout-status.working")
        assert page.is_disabled("#download")
        wait_until(lambda: page.wait_for_timeout(20) or held)
        held[0].continue_()
        page.check("#crop")
        wait_until(lambda: 138 < page.eval_on_selector("#preview", "e => e.naturalWidth") < 145)
        page.check("#matte")
        page.fill("#background", "#ff00ff")
        page.keyboard.press("Escape")
        page.keyboard.press("c")
        wait_until(lambda: colour_at(page, 200, 30) == [255, 0, 255])


def test_a_folder_is_finished_and_exported_in_the_page(page):
    for name, mask in {"a": LEFT, "b": RIGHT, "c": RIGHT, "d": LEFT}.items():
        save(f"in/{name}.png", painted(mask))
    for name, mask in {"b": RIGHT, "c": RIGHT}.items():
        save(f"in/masks/{name}_mask.png", mask)
    with editing("in") as editor:
        opened(page, editor).keyboard.press("d")
        hints(page, "no object")
        page.keyboard.press("n")
        hints(page, "another program")
        page.wait_for_selector("#scores:text-is('1 object')")
        page.once("dialog", lambda question: question.dismiss())
        page.click("#replace-all:text-is('Replace all 2…')")
        page.click("#adopt")
        says(page, "All saved")
        page.keyboard.press("d")
        hints(page, "is done")
        page.keyboard.press("x")
        page.click("#export")
        page.select_option("#export-format", "table")
        page.click("#export-start")
        page.wait_for_selector("#export-status:has-text('1 objects of 2 images')")
    assert [row["count"] for row in rows_of("in/exports/table/summary.csv")] == ["0", "1"]
    assert Path("in/masks/c_mask.png").exists()


def test_work_done_from_a_rough_mask_outlives_the_option_and_a_reject(page):
    with editing("photo.png", "--rough", "truth.png") as editor:
        drag(opened(page, editor), "1", (100, 150), (120, 150))
        says(page, "All saved")
        page.keyboard.press("d")
        hints(page, "is done")
    finished = Path("photo_mask.png").read_bytes()
    with editing("photo.png") as editor:
        hints(opened(page, editor), "is done")
        page.keyboard.press("x")
        page.reload()
        page.wait_for_selector("#scores:text-is('2 objects')")
        assert editor.state() == "done"
    assert Path("photo_mask.png").read_bytes() == finished


def test_the_pages_export_names_its_classes_by_the_folders_list(page):
    save("in/a.png", painted(LEFT))
    with editing("in") as editor:
        opened(page, editor).keyboard.press("a")
        page.keyboard.type("disc\n")
        page.wait_for_selector("#class-3[aria-pressed=true]:has-text('disc')")
        drag(page, "3", (100, 150), (120, 150))
        page.keyboard.press("d")
        hints(page, "is done")
        page.click("#export")
        page.select_option("#export-format", "table")
        page.click("#export-start")
        page.wait_for_selector("#export-status:has-text('Wrote')")
    rows = rows_of("in/exports/table/summary.csv")
    assert [(row["class"], row["count"]) for row in rows] == [("disc", "1"), ("object", "0")]


def test_older_work_on_a_stack_is_asked_about_once(page):
    save_stack("a.tif", scanned(np.array([LEFT, RIGHT])))
    save("a_scribbles.png", np.uint8(disc(SHAPE, 120, 300, 9)))
    with editing("a.tif", "--page", 2) as editor:
        opened(page, editor).click("#page-dialog button")
        says(page, "All saved")
        page.reload()
        says(page, "All saved")
        assert page.is_hidden("#page-dialog")
    assert iou(load("a_mask_page2.png") > 0, RIGHT) > 0.95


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
                stage.dispatchEvent(new WheelEvent("wheel", {deltaY: 5, shiftKey: true})); }""",
        )
        assert page.inner_text("#depth") == "Slice 24 of 41"


def test_the_compare_page_fits_a_narrow_screen(page, run):
    make_folders(Path(), ["a" * 90])
    run(
        "compare",
        "photos",
        "strokes",
        "--truth",
        "truth",
        "--report",
        "p.html",
        "--repeats",
        2,
        "--jobs",
        1,
    )
    page.set_viewport_size({"width": 360, "height": 700})
    page.set_content(Path("p.html").read_text("utf-8"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
