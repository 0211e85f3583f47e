"""The editor, end to end in headless Chromium."""

import base64
import io
import json
from pathlib import Path

import numpy as np
import pytest
from browsing import (
    LEFT,
    RIGHT,
    add_class,
    colour_at,
    drag,
    draw_both,
    on_screen,
    opened,
    saved,
    says,
    shown,
    tap,
)
from editing import editing
from examples import (
    iou,
    load,
    make_folders,
    painted,
    save,
    save_stack,
    scanned,
    wait_until,
)
from numpy.testing import assert_array_equal


def test_draw_correct_undo_zoom_and_reload(page, run):
    with editing("photo.png", "--truth", "truth.png") as editor:
        draw_both(opened(page, editor))
        assert iou(saved(page)[1], LEFT) > 0.99

        drag(page, "1", (290, 120), (310, 120))
        shown(page, 3)
        wait_until(lambda: float(page.inner_text("#scores").split()[5]) > 0.98)
        page.keyboard.press("Control+z")
        assert iou(saved(page)[1], LEFT) > 0.99
        page.keyboard.press("Control+Shift+z")
        assert iou(saved(page)[1], LEFT | RIGHT) > 0.98

        page.mouse.move(*on_screen(page, 210, 40))
        page.mouse.wheel(0, -700)  # Four times, about the pointer.
        page.wait_for_timeout(100)
        drag(page, "2", (210, 40), (290, 40))
        page.keyboard.press("Control+s")
        strokes, mask = saved(page)
        assert strokes[40, [200, 210, 229, 240]].tolist() == [0, 2, 2, 0]

        page.reload()
        shown(page, 0)
        assert colour_at(page, 220, 40) == [235, 45, 45]
        page.keyboard.press("z")
        assert saved(page)[0][40, 220] == 0
        page.reload()
        shown(page, 0)
        page.keyboard.press("y")
        assert_array_equal(saved(page)[0], strokes)
    run("segment", "photo.png", "photo.prompts.json", "-o", "again.png")
    assert_array_equal(load("again.png") > 0, mask)


def test_the_views_and_the_key_that_hides_all_but_the_image(page):
    with editing("photo.png") as editor:
        plain = colour_at(opened(page, editor), 110, 110), colour_at(page, 110, 150)
        draw_both(page)
        shown(page, 2)
        assert colour_at(page, 110, 110)[2] > plain[0][2] + 40
        page.keyboard.press("t")
        page.mouse.move(0, 0)
        wait_until(lambda: (colour_at(page, 110, 110), colour_at(page, 110, 150)) == plain)
        page.keyboard.press("c")
        page.wait_for_selector('#stage[data-view="cutout"]')
        assert min(colour_at(page, 200, 30)) > 200 and colour_at(page, 110, 110) == plain[0]
        page.keyboard.press("g")
        page.keyboard.press("u")
        page.wait_for_selector('#stage[data-view="uncertainty"][data-revision="3"]')
        # The look-alike has no prompt.
        assert colour_at(page, 300, 120)[0] > colour_at(page, 110, 140)[0]


def test_a_click_adds_a_right_click_or_alt_takes_away_and_one_outside_does_nothing(page):
    with editing("photo.png") as editor:
        tap(opened(page, editor), -20, 150)
        drag(page, "1", (-30, 20), (-20, 200))
        tap(page, 110, 150)
        shown(page, 1)
        tap(page, 300, 120)
        for options in ({"button": "right"}, {"holding": "Alt"}):
            assert iou(saved(page)[1], LEFT | RIGHT) > 0.98
            tap(page, 300, 120, **options)
            assert iou(saved(page)[1], LEFT) > 0.98
            page.keyboard.press("z")
        says(page, "All saved")
        page.keyboard.down(" ")
        drag(page, "1", (110, 150), (250, 150))
        page.keyboard.up(" ")
        assert len(editor.facts()["undoable"]) == 2 and colour_at(page, 250, 110)[0] > 100


def test_the_brush_and_the_eraser_change_only_their_own_pixels(page):
    with editing("photo.png") as editor:
        tap(opened(page, editor), 110, 150)
        before = saved(page)[1]
        drag(page, "b", (290, 120), (310, 120))
        drag(page, "e", (100, 120), (120, 120))
        y, x = np.nonzero(saved(page)[1] != before)
    assert set(y) == {119, 120, 121} and {100, 120, 290, 310} <= set(x) and len(x) < 150


def test_touch_and_pen_draw_and_two_fingers_do_not(page):
    with editing("photo.png") as editor:
        opened(page, editor)
        device = page.context.new_cdp_session(page)
        page.touchscreen.tap(*on_screen(page, 110, 150))
        page.keyboard.press("2")
        for kind, x in (("mousePressed", 30), ("mouseMoved", 200), ("mouseReleased", 200)):
            place = dict(zip("xy", on_screen(page, x, 270), strict=True))
            device.send(
                "Input.dispatchMouseEvent",
                {"type": kind, "button": "left", "pointerType": "pen", **place},
            )
        strokes, mask = saved(page)
        assert iou(mask, LEFT) > 0.99
        for kind, gap in (
            ("touchStart", 20),
            ("touchMove", 60),
            ("touchMove", 120),
            ("touchEnd", 0),
        ):
            fingers = [{"x": 650 + side * gap, "y": 350, "id": side + 1} for side in (-1, 1) if gap]
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        page.keyboard.press("Control+s")
        page.wait_for_timeout(300)
        assert_array_equal(saved(page)[0], strokes)
        assert colour_at(page, 150, 270) != [235, 45, 45]  # The pinch moved the stroke away.


def test_a_pens_other_end_erases_and_a_palm_does_not_draw(page):
    def pen(kind, x, **more):
        place = dict(zip(("clientX", "clientY"), on_screen(page, x, 150), strict=True))
        page.dispatch_event("#stage", kind, {"pointerId": 1, "pointerType": "pen", **place, **more})

    with editing("photo.png") as editor:
        draw_both(opened(page, editor))
        pen("pointerdown", 80, button=5, buttons=32)
        page.touchscreen.tap(*on_screen(page, 300, 40))
        pen("pointermove", 140, buttons=32)
        pen("pointerup", 140)
        mask = saved(page)[1]
    assert mask[[150, 140, 40], [110, 110, 300]].tolist() == [False, True, False]


def test_a_slow_answer_does_not_overwrite_a_newer_one(page):
    with editing("photo.png") as editor:
        opened(page, editor)
        held = []
        page.route("**/view*", lambda route: held.append((route, route.fetch())), times=1)
        draw_both(page)
        saved(page)
        held[0][0].fulfill(response=held[0][1])
        shown(page, 2)
        page.wait_for_timeout(300)
        assert page.get_attribute("#stage", "data-revision") == "2"


def test_two_tabs_merge_and_undo_takes_the_newest_step(page):
    with editing("photo.png") as editor:
        drag(opened(page, editor), "1", (80, 150), (140, 150))
        says(page, "All saved")
        other = opened(page.context.new_page(), editor)
        drag(page, "2", (30, 270), (370, 270))
        wait_until(lambda: colour_at(other, 200, 270) == [235, 45, 45])
        other.keyboard.press("z")
        strokes, mask = saved(other)
        assert np.unique(strokes).tolist() == [0, 1] and iou(mask, LEFT) > 0.99
        page.mouse.move(0, 0)
        wait_until(lambda: colour_at(page, 200, 270) != [235, 45, 45])


@pytest.mark.parametrize("same_port", [True, False])
def test_no_edit_is_lost_to_a_restart_an_old_tab_or_a_closed_one(page, same_port):
    with editing("photo.png") as editor:
        drag(opened(page, editor), "1", (80, 150), (140, 150))
        drag(page, "1", (200, 20), (240, 20))
        says(page, "All saved")
    page.keyboard.press("z")
    page.keyboard.press("2")
    page.mouse.move(*on_screen(page, 30, 270))
    page.mouse.down()
    for x in (370, 30, 370):
        page.mouse.move(*on_screen(page, x, 270), steps=110)
    page.mouse.up()
    page.wait_for_selector("#hint.error:has-text('2 edits not saved')")
    says(page, "Not saved")
    assert page.context.cookies() == []
    with editing("photo.png", port=editor.parts.port if same_port else 0) as editor:
        new = opened(page.context.new_page(), editor)
        wait_until(lambda: load("photo_scribbles.png")[270, 200] == 2)
        wait_until(lambda: colour_at(new, 200, 270) == [235, 45, 45])
        # The edits may come from the old port's page, and the new one then learns of them late.
        wait_until(lambda: iou(saved(new)[1], LEFT) > 0.99)
        assert saved(new)[0][20, 220] == 0
        drag(page, "2", (200, 40), (240, 40))
        says(page, "Not connected")
        wait_until(lambda: load("photo_scribbles.png")[40, 220] == 2)
        drag(new, "1", (290, 120), (310, 120))
        new.close()
        wait_until(lambda: load("photo_scribbles.png")[120, 300] == 1)


def test_a_page_at_another_port_cannot_read_the_waiting_edits(page):
    save("other/photo.png", painted(LEFT))
    with editing("photo.png") as editor:
        opened(page, editor)
    drag(page, "1", (80, 150), (140, 150))
    says(page, "Not saved")
    stored = "() => document.cookie + Object.values(localStorage).join()"
    assert "stroke" in page.evaluate(stored)
    with editing("other/photo.png") as other:
        assert opened(page.context.new_page(), other).evaluate(stored) == ""


def test_edits_that_the_last_release_left_in_cookies_are_stored_and_the_cookies_go(page):
    with editing("photo.png") as editor:
        key = editor.request("project")[1]["images"][0]["key"]
        stroke = {"value": 1, "width": 5, "points": [(80, 150), (140, 150)]}
        edit = {"id": "abc", "stroke": stroke, "listed": False, "image": key}
        text = base64.b64encode(json.dumps(edit).encode()).decode()
        place = {"domain": "127.0.0.1", "path": "/segtool/"}
        page.context.add_cookies(
            [
                {"name": f"edit-{edit['id']}-{k}-2", "value": part, **place}
                for k, part in [(1, text[50:]), (0, text[:50])]
            ]
        )
        assert saved(opened(page, editor))[0][150, 100] == 1
        assert page.context.cookies() == []


def test_everything_is_in_reach_on_a_small_laptop_and_no_text_names_an_option(page):
    save("in/a.png", painted(LEFT))
    save_stack("in/b.tif", scanned(np.array([LEFT] * 3)))
    out_of_reach = """() => [...document.querySelectorAll("button, input, select")]
        .filter((each) => each.checkVisibility() && !each.closest("#reel"))
        .filter((each) => {
            const { x, y, width, height } = each.getBoundingClientRect();
            return !each.contains(document.elementFromPoint(x + width / 2, y + height - 3));
        }).map((each) => each.id)"""
    with editing("in") as editor:
        add_class(opened(page, editor), "second")
        for _ in range(2):
            assert page.evaluate(out_of_reach) == []
            assert "--" not in page.text_content("body")
            page.keyboard.press("n")
            page.wait_for_selector("#unoriented")


def test_messages_never_move_the_stage_in_a_narrow_window(page):
    page.set_viewport_size({"width": 380, "height": 700})
    with editing("photo.png", "--truth", "truth.png") as editor:
        before = opened(page, editor).locator("#stage").bounding_box()
        draw_both(page)
        saved(page)
        assert page.locator("#stage").bounding_box() == before
    page.wait_for_selector("#hint.error")
    assert page.locator("#stage").bounding_box() == before


def test_zoomed_in_a_large_image_shows_its_real_mask_and_its_transparency(page):
    y, x = np.indices((2250, 3000))
    truth = x < 1500 + 3 * (y // 6 % 2)  # Teeth that no preview can show.
    alpha = np.where(y < 200, 0, 255).astype(np.uint8)
    save("photo.png", np.dstack([painted(truth, noise=0), alpha]), compress_level=1)
    with editing("photo.png") as editor:
        drag(opened(page, editor), "1", (50, 150), (150, 150))
        drag(page, "2", (250, 10), (250, 280))
        page.keyboard.press("c")
        assert min(colour_at(page, 20, 5)) > 200
        for _ in range(9):
            page.keyboard.press("+")
        page.wait_for_selector('#stage[data-step="1"][data-view="cutout"]')
        page.mouse.move(0, 0)
        screen = load(io.BytesIO(page.locator("#stage").screenshot())).astype(int)
        assert iou(saved(page)[1][300:], truth[300:]) > 0.999
    edge = (screen[..., 2] < 130).sum(axis=1)
    assert 12 < np.ptp(np.percentile(edge, [10, 90])) < 22  # 3 px, at a zoom of 5.4.


def test_the_cut_out_is_large_shows_its_options_and_is_saved(page):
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
        with page.expect_download() as download:
            page.click("#download")
        assert download.value.suggested_filename == "photo_cutout.png"
        assert iou(load(download.value.path())[..., 3] > 127, LEFT) > 0.99
        assert page.locator("#preview").bounding_box()["height"] > 550
        page.check("#crop")
        wait_until(lambda: 138 < page.eval_on_selector("#preview", "e => e.naturalWidth") < 145)
        page.fill("#background", "#ff00ff")
        page.keyboard.press("Escape")
        page.keyboard.press("c")
        wait_until(lambda: colour_at(page, 200, 30) == [255, 0, 255])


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
