"""Work the editor's page in Chromium."""

from examples import disc, load

SHAPE = (300, 400)
LEFT, RIGHT = disc(SHAPE, 150, 110, 70), disc(SHAPE, 120, 300, 50)


def shown(page, revision):
    page.wait_for_selector(f'#stage[data-revision="{revision}"]')


def opened(page, editor):
    page.goto(editor.address)
    page.wait_for_selector("#stage[data-revision]")
    return page


def says(page, text):
    page.wait_for_selector(f"#saved:text-is('{text}')")


def saved(page):
    says(page, "All saved")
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
