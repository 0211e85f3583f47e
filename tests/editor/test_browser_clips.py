"""The frame slider and the Track button, with the real model."""

import pytest
from browsing import counts, hints, on_screen, opened, says
from editing import editing
from examples import iou, load
from moving import SHAPE, red, save_frames


def is_on(page, frame):
    page.wait_for_selector(f"#frame-number:text-is('Frame {frame} of 4')", timeout=120_000)


def test_track_shows_the_frames_as_they_arrive(page):
    pytest.importorskip("onnx")
    save_frames("in", 4)
    with editing("in") as editor:
        opened(page, editor).keyboard.press("m")
        hints(page, "Click on an object in this frame first")
        page.mouse.click(*on_screen(page, 25, 30, shape=SHAPE))
        counts(page, 1)
        page.click("#track")
        page.wait_for_selector("#track-label:text-is('Stop')")
        is_on(page, 4)
        page.wait_for_selector("#track-label:text-is('Track')")
        says(page, "All saved")
        assert iou(load("in/masks/frame11.png") > 0, red(3)) > 0.9
        page.fill("#frame", "2")
        is_on(page, 2)
        page.evaluate("document.activeElement.blur()")
        page.keyboard.press("ArrowRight")
        is_on(page, 3)


def test_a_lone_photo_has_no_slider(page):
    with editing("photo.png") as editor:
        assert not opened(page, editor).is_visible("#frame")
