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


def on_screen(page, x, y, stage="#stage", shape=SHAPE):
    """Return where a pixel is, while a plane that is shown in some shape fits its stage."""
    box = page.locator(stage).bounding_box()
    scale = min((box["width"] - 32) / shape[1], (box["height"] - 32) / shape[0])
    return (
        box["x"] + box["width"] / 2 + (x + 0.5 - shape[1] / 2) * scale,
        box["y"] + box["height"] / 2 + (y + 0.5 - shape[0] / 2) * scale,
    )


def colour_at(page, x, y, stage="#stage", shape=SHAPE):
    script = """(stage, [x, y]) => {
        const box = stage.getBoundingClientRect();
        return [...stage.getContext("2d").getImageData(x - box.left, y - box.top, 1, 1).data];
    }"""
    return page.eval_on_selector(stage, script, list(on_screen(page, x, y, stage, shape)))[:3]


def tap(page, x, y, holding=None, **options):
    if holding:
        page.keyboard.down(holding)
    page.mouse.click(*on_screen(page, x, y), **options)
    if holding:
        page.keyboard.up(holding)


def drag(page, key, start, end, *where):
    page.keyboard.press(key)
    page.mouse.move(*on_screen(page, *start, *where))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end, *where), steps=4)
    page.mouse.up()


def hints(page, words):
    page.wait_for_selector(f'#hint:has-text("{words}")')


def counts(page, count):
    page.wait_for_selector(f"#count:text-is('{count} object{'s' * (count != 1)}')")


def add_class(page, name):
    page.keyboard.press("a")
    page.keyboard.type(f"{name}\n")
    page.wait_for_selector(f"#classes [aria-pressed=true]:has-text('{name}')")


def export(page, kind):
    """Return what the page says of an export."""
    page.click("#export")
    page.select_option("#export-format", kind)
    page.click("#export-start")
    said = page.wait_for_selector("#export-status:not(.working):has-text('.')").inner_text()
    page.keyboard.press("Escape")
    return said


def draw_both(page):
    drag(page, "1", (80, 150), (140, 150))
    drag(page, "2", (30, 270), (370, 270))
