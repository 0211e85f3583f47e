"""Folders in the page: the strip, Done, and suggestions."""

import os
from pathlib import Path

import numpy as np
import pytest
from browsing import (
    LEFT,
    RIGHT,
    SHAPE,
    counts,
    drag,
    draw_both,
    export,
    hints,
    on_screen,
    opened,
    says,
    shown,
    tap,
)
from editing import editing
from examples import disc, iou, load, painted, rows_of, save, save_stack, scanned, wait_until
from numpy.testing import assert_array_equal

FIRST = "<img src=x onerror=alert(1)>"


@pytest.fixture
def project(page):
    for stem in (FIRST, "b2", "b10"):
        save(f"project/{stem}.png", painted(LEFT))
    Path("project/c.png").write_text("damaged")
    Path("project/<b>.txt").touch()
    with editing("project") as editor:
        opened(page, editor)
        yield editor


def is_at(page, text):
    page.wait_for_selector(f"#place:text-is('{text}')")
    page.wait_for_selector("#stage[data-revision]")


def badges(page):
    return page.locator("#cards .badge").all_text_contents()


def test_working_through_a_folder(page, project):
    drag(page, "1", (80, 150), (140, 150))
    page.keyboard.press("2")
    page.mouse.move(*on_screen(page, 30, 270))
    page.mouse.down()
    page.mouse.move(*on_screen(page, 200, 270), steps=3)
    page.keyboard.press("n")  # With the button still down.
    is_at(page, "2 of 4")
    page.mouse.move(*on_screen(page, 300, 100), steps=3)
    page.mouse.up()
    page.keyboard.press("d")
    is_at(page, "3 of 4")
    wait_until(lambda: badges(page) == ["● 1", "∅ empty", "○", "⚠ unreadable"])
    assert page.inner_text("#tally") == "1 done" and page.inner_text("#card-0 .label") == FIRST
    assert "Skipped <b>.txt" in page.text_content("#skipped")
    assert load(f"project/scribbles/{FIRST}.png")[270, 100] == 2
    assert opened(page.context.new_page(), project).inner_text("#place") == "3 of 4"
    for kind, numbers in {"empty": [1], "problems": [3], "unfinished": [0, 2, 3]}.items():
        page.select_option("#filter", kind)
        ids = page.eval_on_selector_all("#cards button", "all => all.map((each) => each.id)")
        assert sorted(ids) == [f"card-{number}" for number in numbers]
    page.keyboard.press("p")
    is_at(page, "1 of 4")
    page.keyboard.press("d")
    is_at(page, "3 of 4")
    assert export(page, "table").endswith("Left out 2 unfinished images.")
    assert [row["count"] for row in rows_of("project/exports/table/summary.csv")] == ["1", "0"]


@pytest.mark.parametrize(
    ("control", "event", "value"), [("#filter", "change", "done"), ("#search", "input", "onerror")]
)
def test_next_follows_a_filter_at_once(page, project, control, event, value):
    # In one task of the page, so that no poll comes in between.
    script = """(control, [event, values]) => values.map((value) => {
        control.value = value;
        control.dispatchEvent(new Event(event));
        return document.getElementById("next").disabled;
    })"""
    values = [value, page.input_value(control)]
    assert page.eval_on_selector(control, script, [event, values]) == [True, False]


def test_a_failed_save_shows_from_other_images_and_corrects_itself(page, project):
    page.keyboard.press("n")
    shown(page, 0)
    Path("project/masks/b2.png").mkdir(parents=True)
    draw_both(page)
    page.keyboard.press("n")
    shown(page, 0)
    draw_both(page)
    says(page, "Mask not saved")
    assert "b2" in page.inner_text("#hint.error") and "not saved" in page.inner_text("#card-1")
    Path("project/masks/b2.png").rmdir()
    says(page, "All saved")
    assert_array_equal(load("project/masks/b2.png"), load("project/masks/b10.png"))


def test_steps_wait_in_the_browser_while_the_disk_is_full(page, project):
    import resource

    limits = resource.prlimit(project.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(project.process.pid, resource.RLIMIT_FSIZE, (50, limits[1]))
    draw_both(page)
    hints(page, "2 edits not saved yet, but kept in this browser")
    page.keyboard.press("d")
    page.once("dialog", lambda question: question.accept())
    page.reload()
    says(page, "Not saved")
    resource.prlimit(project.process.pid, resource.RLIMIT_FSIZE, limits)
    says(page, "All saved")
    assert iou(load(f"project/masks/{FIRST}.png") > 0, LEFT) > 0.99 and project.state() == "started"


def test_a_hurried_done_waits_for_the_suggestion_whose_objects_go_one_by_one(page):
    extra = disc(SHAPE, 230, 80, 50)
    save("in/a.png", painted(LEFT))
    save("in/b.png", painted(RIGHT | extra))
    with editing("in") as editor:
        tap(opened(page, editor), 110, 150)
        page.keyboard.press("d")
        is_at(page, "2 of 2")
        page.keyboard.press("d")
        hints(page, "This is a suggestion")
        counts(page, 2)
        assert editor.states() == "du"
        page.keyboard.press("x")
        counts(page, 0)
        page.keyboard.press("s")
        counts(page, 2)
        page.click("#object-2")
        page.keyboard.press("Delete")
        page.keyboard.press("d")
        page.wait_for_selector("#tally:text-is('2 done')")
    assert iou(load("in/masks/b.png") > 0, RIGHT) > 0.95


def test_only_the_cards_in_view_exist_among_thousands(page):
    save("in/0.png", painted(LEFT)[::8, ::8])
    for number in range(1, 5000):
        os.link("in/0.png", f"in/{number}.png")
    with editing("in") as editor:
        opened(page, editor).wait_for_selector("#card-3 img")
        page.eval_on_selector("#reel", "reel => reel.scrollTo(reel.scrollWidth, 0)")
        page.click("#card-4999 img")
        is_at(page, "5000 of 5000")
        assert page.locator("#cards button").count() < 15
        page.fill("#search", "1234")
        assert page.locator("#cards .label").all_text_contents() == ["1234"]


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
