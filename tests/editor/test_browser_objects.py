"""Objects and classes in the page, and the exports as their own readers load them."""

from pathlib import Path

import numpy as np
from browsing import (
    LEFT,
    RIGHT,
    SHAPE,
    add_class,
    colour_at,
    counts,
    drag,
    export,
    hints,
    opened,
    saved,
    says,
    shown,
    tap,
)
from editing import editing
from examples import disc, iou, load, painted, save
from pycocotools.coco import COCO

MARE = disc(SHAPE, 150, 130, 80)
FOAL = disc(SHAPE, 170, 250, 55) & ~MARE


def annotations(folder="exports/coco"):
    """Return each one's class and mask, the largest first."""
    coco = COCO(f"{folder}/annotations.json")
    found = sorted(coco.anns.values(), key=lambda each: -each["area"])
    return [(coco.cats[each["category_id"]]["name"], coco.annToMask(each) > 0) for each in found]


def test_a_mare_and_her_foal_with_a_stroke_each_are_two_annotations(page):
    save("photo.png", painted(MARE | FOAL))
    with editing("photo.png") as editor:
        drag(opened(page, editor), "1", (90, 150), (170, 150))
        drag(page, "Enter", (235, 170), (275, 170))  # Before the first has its answer.
        counts(page, 2)
        assert colour_at(page, 130, 110)[2] > colour_at(page, 250, 140)[2] + 50
        page.keyboard.press("d")
        hints(page, "is done")
        assert "2 objects of 1 image" in export(page, "coco")
    (_, mare), (_, foal) = annotations()
    assert min(iou(mare, MARE), iou(foal, FOAL)) > 0.9


def test_objects_are_split_picked_relabelled_joined_and_deleted(page):
    third = disc(SHAPE, 50, 340, 30)
    save("photo.png", painted(MARE | FOAL | third))
    save("photo_mask.png", MARE | FOAL | third)
    with editing("photo.png") as editor:
        counts(opened(page, editor), 2)
        page.keyboard.press("k")
        counts(page, 3)
        page.keyboard.press("z")
        counts(page, 2)
        page.keyboard.press("y")
        says(page, "All saved")
        page.reload()
        counts(page, 3)
        add_class(page, "foal")
        tap(page, 250, 170, holding="Control")
        page.wait_for_selector("#object-3[aria-pressed=true]")
        page.select_option("#object-class", "foal")
        page.wait_for_selector("#object-3:has-text('foal')")
        page.click("#object-2")
        page.keyboard.press("j")
        tap(page, 340, 50)
        counts(page, 2)
        page.click("#export")
        page.check("#export-unfinished")
        page.keyboard.press("Escape")
        export(page, "coco")
        page.click("#object-3")
        page.keyboard.press("Delete")
        counts(page, 1)
        assert iou(saved(page)[1], MARE | third) > 0.95
    (first, joined), (second, foal) = annotations()
    assert (first, second) == ("object", "foal")
    assert min(iou(joined, MARE | third), iou(foal, FOAL)) > 0.9


def test_each_box_is_an_object_unless_it_lies_around_the_chosen_ones_click(page):
    with editing("photo.png") as editor:
        tap(opened(page, editor), 110, 150)
        shown(page, 1)
        drag(page, "r", (186, 226), (34, 74))
        shown(page, 2)
        counts(page, 1)
        drag(page, "r", (245, 65), (420, 175))
        counts(page, 2)
        assert iou(saved(page)[1], LEFT | RIGHT) > 0.97


def test_a_class_is_added_only_on_save_and_the_shared_list_is_named_before_a_change(page):
    save("other.png", painted(LEFT))
    with editing("other.png") as editor:
        opened(page, editor).keyboard.press("a")
        page.keyboard.type("abandoned")
        page.keyboard.press("Escape")
        add_class(page, "<i>liver 2")
        assert page.locator("#classes > div").count() == 2 and editor.state() == "untouched"
        tap(page, 110, 150)
        says(page, "All saved")
    with editing("photo.png") as editor:
        drag(opened(page, editor), "1", (80, 150), (140, 150))
        shown(page, 1)
        drag(page, "3", (290, 120), (310, 120))
        assert saved(page)[0][[150, 120], [110, 300]].tolist() == [1, 2]
        page.click("#edit-class-3")
        page.wait_for_selector("#class-shared:has-text('is also on other')")
        page.click("#class-remove")
        page.wait_for_selector("#class-status:has-text('has objects on')")
        page.fill("#class-name", "spleen")
        page.fill("#class-colour", "#ff00ff")
        assert "liver" in Path("labelmap.txt").read_text()
        page.click("#class-save")
        page.wait_for_selector("#object-2:has-text('spleen')")
    assert "spleen:255,0,255::" in Path("labelmap.txt").read_text()
    assert np.unique(load("other_mask.png")).tolist() == [0, 2]


def test_a_stored_mask_changes_only_where_it_is_touched_and_a_second_rough_mask_is_offered(page):
    half = LEFT & (np.indices(SHAPE)[0] < 150)
    save("photo_mask.png", half)
    with editing("photo.png", "--rough", "truth.png") as editor:
        hints(opened(page, editor), "rough mask is not used")
        tap(page, 300, 120)
        assert iou(saved(page)[1] & ~RIGHT, half) > 0.99 and saved(page)[1][110, 300]
        page.keyboard.press("z")
        assert iou(saved(page)[1], half) == 1
        page.click("#rough")
        assert iou(saved(page)[1], LEFT | RIGHT) == 1
