"""The editor, end to end in headless Chromium."""

import base64
import io
import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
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
from editing import editing, line
from examples import ball, disc, iou, load, painted, save, save_stack, scanned, wait_until
from numpy.testing import assert_array_equal


def test_draw_correct_undo_zoom_save_and_reload(page, run):
    with editing("photo.png", "--truth", "truth.png") as editor:
        opened(page, editor)
        drag(page, "1", (80, 150), (140, 150))
        shown(page, 1)
        assert "Where the mask is wrong" in page.inner_text("#hint")
        drag(page, "2", (30, 270), (370, 270))
        assert iou(saved(page)[1], LEFT) > 0.99

        drag(page, "1", (290, 120), (310, 120))
        shown(page, 3)
        assert float(page.inner_text("#scores").split()[5]) > 0.99
        red, green, _ = colour_at(page, 300, 95)
        assert green > red + 20
        page.keyboard.press("Control+z")
        assert iou(saved(page)[1], LEFT) > 0.99
        page.keyboard.press("Control+Shift+z")
        assert iou(saved(page)[1], LEFT | RIGHT) > 0.99

        page.keyboard.press("2")
        page.mouse.move(*on_screen(page, 210, 40))
        page.mouse.wheel(0, -700)  # Four times, about the pointer.
        page.wait_for_timeout(100)
        drag(page, "2", (210, 40), (290, 40))
        page.click("#save")
        strokes, mask = saved(page)
        assert strokes[40, [200, 210, 229, 240]].tolist() == [0, 2, 2, 0]

        page.reload()
        shown(page, 0)
        assert colour_at(page, 220, 40) == [235, 45, 45]
        drag(page, "e", (204, 40), (236, 40))
        assert saved(page)[0][40, 220] == 0
        page.keyboard.press("z")
        assert_array_equal(saved(page)[0], strokes)
    run("segment", "photo.png", "photo_scribbles.png", "-o", "again.png")
    assert_array_equal(load("again.png") > 0, mask)


def test_views_and_more_classes(page):
    with editing("photo.png") as editor:
        opened(page, editor)
        draw_both(page)
        shown(page, 2)
        page.keyboard.press("c")
        page.wait_for_selector('#stage[data-view="cutout"]')
        assert min(colour_at(page, 200, 30)) > 200
        assert colour_at(page, 110, 110) == pytest.approx([210, 160, 60], abs=30)
        page.keyboard.press("u")
        page.wait_for_selector('#stage[data-view="uncertainty"]')
        assert (
            colour_at(page, 300, 120)[0] > colour_at(page, 110, 140)[0]
        )  # The unmarked look-alike.
        drag(page, "a", (290, 120), (310, 120))
        saved(page)
    assert load("photo_mask.png")[[110, 30, 95], [110, 200, 300]].tolist() == [1, 0, 2]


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
        assert colour_at(page, 110, 150) != [0, 200, 80]  # The pinch moved the tap away.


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
        says(page, "Strokes saved")
    assert np.unique(load("photo_scribbles.png")).tolist() == [0, 2]
    assert not Path("photo_mask.png").exists()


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


def test_two_tabs_merge_and_each_undoes_its_own(page):
    with editing("photo.png") as editor:
        other = opened(page.context.new_page(), editor)
        drag(opened(page, editor), "1", (80, 150), (140, 150))
        drag(other, "2", (30, 270), (370, 270))
        assert iou(saved(other)[1], LEFT) > 0.99
        wait_until(lambda: colour_at(page, 200, 270) == [235, 45, 45])
        page.keyboard.press("z")
        says(page, "Strokes saved")
        wait_until(lambda: colour_at(other, 110, 150) != [0, 200, 80])
    assert np.unique(load("photo_scribbles.png")).tolist() == [0, 2]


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
        edit = line(1, (80, 150), (140, 150)) | {"image": key}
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


@pytest.fixture
def project(page):
    for stem in ("<img src=x onerror=alert(1)>", "b2", "b10"):
        save(f"project/{stem}.png", painted(LEFT))
    Path("project/<b>.txt").touch()
    with editing("project") as editor:
        opened(page, editor)
        yield editor


def test_working_through_a_folder(page, project):
    first = "<img src=x onerror=alert(1)>"
    drag(page, "1", (80, 150), (140, 150))
    page.keyboard.press("2")
    page.mouse.move(*on_screen(page, 30, 270))
    page.mouse.down()
    page.mouse.move(*on_screen(page, 200, 270), steps=3)
    page.keyboard.press("n")  # With the button still down.
    page.wait_for_selector("#files:has-text('b2.png')")
    shown(page, 0)
    page.mouse.move(*on_screen(page, 300, 100), steps=3)
    page.mouse.up()
    page.keyboard.press("d")
    page.wait_for_selector("#tally:text('1 done')")
    page.keyboard.press("p")
    says(page, "All saved")
    page.keyboard.press("f")
    page.wait_for_selector("#place:text('3 of 3')")
    shown(page, 0)
    assert page.locator("#images option").all_text_contents() == [f"● {first}", "✓ b2", "○ b10"]
    assert "Skipped <b>.txt" in page.text_content("#skipped")
    assert page.locator("img:not(#preview)").count() == 0
    assert load(f"project/scribbles/{first}.png")[270, 100] == 2
    assert [path.stem for path in sorted(Path("project").glob("*/*.png"))] == [first, "b2", first]
    assert opened(page.context.new_page(), project).inner_text("#place") == "3 of 3"


def test_a_failed_save_shows_from_other_images_and_corrects_itself(page, project):
    page.keyboard.press("n")
    shown(page, 0)
    Path("project/scribbles/b2.png").mkdir(parents=True)
    draw_both(page)
    page.keyboard.press("n")
    shown(page, 0)
    draw_both(page)
    wait_until(lambda: says(page, "Not saved") or Path("project/masks/b10.png").exists())
    assert "b2: " in page.inner_text("#hint.error")
    assert "⚠" in page.locator("#images option").nth(1).text_content()
    Path("project/scribbles/b2.png").rmdir()
    says(page, "All saved")
    assert_array_equal(load("project/masks/b2.png"), load("project/masks/b10.png"))


def test_classes_are_named_recoloured_and_removed_and_the_cut_out_is_saved(page):
    with editing("photo.png") as editor:
        draw_both(opened(page, editor))
        page.keyboard.press("1")
        page.fill("#class-name", "")
        page.keyboard.type("<i>sun 2\n")
        page.wait_for_selector("#class-1:has-text('<i>sun 2')")
        page.fill("#class-colour", "#ff00ff")
        wait_until(lambda: colour_at(page, 110, 150) == [255, 0, 255])
        page.click("#add")
        page.wait_for_selector("#class-3[aria-pressed=true]")
        page.click("#class-1")
        page.click("#remove")
        page.wait_for_selector("#hint.error:has-text('erase them first')")
        page.click("#class-3")
        page.click("#remove")
        page.wait_for_selector("#class-3", state="detached")
        page.click("#cut")
        with page.expect_download() as download:
            page.click("#download")
        assert download.value.suggested_filename == "photo_cutout.png"
        assert iou(load(download.value.path())[..., 3] > 127, LEFT) > 0.99
    assert "<i>sun 2:255,0,255::" in Path("labelmap.txt").read_text()


def test_another_tools_mask_is_named_and_replaced_by_a_click(page):
    with editing("photo.png", "-o", "truth.png") as editor:
        draw_both(opened(page, editor))
        says(page, "Mask not saved")
        page.click("#replace")
        says(page, "All saved")
    assert_array_equal(load("replaced/truth.png") > 0, LEFT | RIGHT)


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


def test_a_box_alone_gives_a_mask_and_a_click_takes_it_away(page):
    with editing("photo.png") as editor:
        drag(opened(page, editor), "b", (186, 226), (34, 74))
        assert iou(saved(page)[1], LEFT) > 0.98
        assert page.get_attribute("#class-1", "aria-pressed") == "true"
        page.keyboard.press("b")
        page.mouse.click(*on_screen(page, 300, 250))
        wait_until(lambda: page.wait_for_timeout(20) or not Path("photo_mask.png").exists())
        page.keyboard.press("z")
        assert iou(saved(page)[1], LEFT) > 0.98


def test_a_suggestion_shows_by_itself_and_one_key_accepts_it(page):
    strokes = disc(SHAPE, 150, 110, 20) + 2 * disc(SHAPE, 260, 300, 25)
    save("in/a.png", painted(LEFT))
    save("in/scribbles/a.png", strokes.astype(np.uint8))
    save("in/b.png", painted(RIGHT))
    with editing("in") as editor:
        says(opened(page, editor), "All saved")
        page.keyboard.press("d")
        page.wait_for_selector("#tally:text-is('1 done')")
        page.keyboard.press("n")
        page.wait_for_selector("#hint:has-text('suggestion')")
        assert not Path("in/masks/b.png").exists()
        page.keyboard.press("d")
        page.wait_for_selector("#tally:text-is('2 done')")
        wait_until(Path("in/masks/b.png").exists)
        page.click("#cut")
        page.check("#crop")
        page.select_option("#format", "jpeg")
        with page.expect_download() as download:
            page.click("#download")
        assert abs(load(download.value.path()).shape[0] - 101) < 4
    assert iou(load("in/masks/b.png") > 0, RIGHT) > 0.95


def test_step_through_a_volume_and_draw_on_the_slice_that_is_on_show(page):
    truth = ball((9, *SHAPE), (4, 150, 110), (2.5, 70, 70))
    save_stack("stack.tif", scanned(truth), spacing=(20, 1, 1))

    def turned_to(z):
        page.wait_for_selector(f'#stage[data-slice="{z}"]')
        assert page.inner_text("#depth") == f"Slice {z + 1} of 9"

    def is_tinted():
        red, green, _ = colour_at(page, 110, 130)
        return green > red + 20

    with editing("stack.tif") as editor:
        opened(page, editor)
        assert page.is_hidden("#box")
        drag(page, "1", (80, 150), (140, 150))
        page.keyboard.press("ArrowLeft")
        turned_to(3)
        drag(page, "2", (30, 270), (370, 270))
        for _ in range(2):  # At once, while the mask is being made.
            page.keyboard.press("ArrowRight")
        turned_to(5)
        wait_until(is_tinted)
        says(page, "All saved")
        strokes = tifffile.imread("stack_scribbles.tif")
        assert strokes.max(axis=(1, 2)).tolist() == [0, 0, 0, 2, 1, 0, 0, 0, 0]
        assert iou(tifffile.imread("stack_mask.tif") > 0, truth) > 0.98

        page.fill("#slice", "8")
        turned_to(8)
        assert not is_tinted()
        plain = colour_at(page, 300, 60)[0]
        page.fill("#brightness", "300")
        wait_until(lambda: colour_at(page, 300, 60)[0] > plain + 30)
        page.keyboard.press("r")
        wait_until(lambda: colour_at(page, 300, 60)[0] == plain)

        page.click("[title='Slice 5 has strokes']")
        turned_to(4)
        page.keyboard.press("z")
        turned_to(3)
        wait_until(lambda: page.locator("#marks button").count() == 1)
