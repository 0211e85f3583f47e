"""The editor, end to end in headless Chromium."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from editing import editing
from examples import disc, iou, load, painted, save
from numpy.testing import assert_array_equal

SHAPE = (300, 400)
LEFT, RIGHT = disc(SHAPE, 150, 110, 70), disc(SHAPE, 120, 300, 50)
QUIET = ["background-networking", "component-update", "sync", "quic", "gpu"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=chromium, args=[f"--disable-{x}" for x in QUIET]
        )


@pytest.fixture
def page(browser, run):
    save("photo.png", painted(LEFT | RIGHT))
    save("truth.png", LEFT | RIGHT)
    page, faults = browser.new_page(viewport={"width": 1100, "height": 720}, has_touch=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request",
        lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request),
    )
    yield page
    page.close()
    assert not faults


def shown(page, revision):
    page.wait_for_selector(f'#stage[data-revision="{revision}"]')


def saved(page):
    page.wait_for_selector("#saved:text('All saved')")
    return load("photo_scribbles.png"), load("photo_mask.png") > 0


def on_screen(page, x, y):
    """Return where a pixel of the image is, while the image fits the stage."""
    box = page.locator("#stage").bounding_box()
    scale = min((box["width"] - 32) / SHAPE[1], (box["height"] - 32) / SHAPE[0])
    return (
        box["x"] + box["width"] / 2 + (x + 0.5 - SHAPE[1] / 2) * scale,
        box["y"] + box["height"] / 2 + (y + 0.5 - SHAPE[0] / 2) * scale,
    )


def colour_at(page, x, y):
    script = """([x, y]) => {
        const stage = document.getElementById("stage"), box = stage.getBoundingClientRect();
        return [...stage.getContext("2d").getImageData(x - box.left, y - box.top, 1, 1).data];
    }"""
    return page.evaluate(script, list(on_screen(page, x, y)))[:3]


def drag(page, key, start, end):
    page.keyboard.press(key)
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end), steps=4)
    page.mouse.up()


def draw_both(page):
    drag(page, "1", (80, 150), (140, 150))
    drag(page, "2", (30, 270), (370, 270))


def test_draw_correct_undo_zoom_save_and_reload(page, run):
    with editing("photo.png", "--truth", "truth.png") as editor:
        page.goto(editor.address)
        shown(page, 0)
        drag(page, "1", (80, 150), (140, 150))
        shown(page, 1)
        assert "choose Background" in page.inner_text("#hint")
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
        page.goto(editor.address)
        shown(page, 0)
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
    assert load("photo_mask.png")[[110, 30, 95], [110, 200, 300]].tolist() == [1, 2, 3]


def test_a_slow_answer_does_not_overwrite_a_newer_one(page):
    with editing("photo.png") as editor:
        page.goto(editor.address)
        shown(page, 0)
        held = []
        page.route("**/preview*", lambda route: held.append((route, route.fetch())), times=1)
        draw_both(page)
        saved(page)
        held[0][0].fulfill(response=held[0][1])
        shown(page, 2)
        page.wait_for_timeout(300)
        assert page.get_attribute("#stage", "data-revision") == "2"


def test_touch_and_pen_draw_and_two_fingers_do_not(page):
    with editing("photo.png") as editor:
        page.goto(editor.address)
        shown(page, 0)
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


def test_no_stroke_is_lost_to_a_killed_server_or_a_closed_tab(page):
    with editing("photo.png") as editor:
        page.goto(editor.address)
        shown(page, 0)
        drag(page, "1", (80, 150), (140, 150))
        page.wait_for_selector("#saved:text('Strokes saved')")
    drag(page, "2", (30, 270), (370, 270))
    page.wait_for_selector("#hint.error:has-text('Run segtool draw again')")
    with editing("photo.png", port=editor.parts.port) as editor:
        page.goto(editor.address)
        assert iou(saved(page)[1], LEFT) > 0.99
        drag(page, "1", (290, 120), (310, 120))
        page.goto("about:blank")
        page.wait_for_timeout(1500)
    assert load("photo_scribbles.png")[120, 300] == 1


def test_a_folder_shows_names_as_text_and_what_is_marked(page):
    name = "<img src=x onerror=alert(1)>"
    for stem in (name, "b"):
        save(f"album/{stem}.png", painted(LEFT))
    with editing("album") as editor:
        page.goto(editor.address)
        shown(page, 0)
        draw_both(page)
        page.keyboard.press("n")
        page.wait_for_selector("#files:has-text('b.png')")
        assert page.locator("option").all_text_contents() == [f"● {name}", "○ b"]
        assert page.locator("img").count() == 0
    assert np.unique(load(f"album/scribbles/{name}.png")).tolist() == [0, 1, 2]
    assert [path.stem for path in Path("album/masks").iterdir()] == [name]
