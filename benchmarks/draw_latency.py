"""From pen-up to the new overlay in `segtool draw`, in real Chromium. It needs Playwright.

python -m benchmarks.draw_latency DATA
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from benchmarks.accuracy import ours
from benchmarks.measuring import SEGTOOL, print_table, timed
from benchmarks.speed import toothed
from benchmarks.volumes import scan

# The page stamps the canvas with the revision once it has painted that overlay.
STOPWATCH = """() => {
    const stage = document.getElementById("stage");
    let start = null;
    window.latencies = [];
    addEventListener("pointerup", () => { start = performance.now(); }, true);
    new MutationObserver(() => {
        if (start !== null) latencies.push((performance.now() - start) / 1000);
        start = null;
    }).observe(stage, {attributeFilter: ["data-revision"]});
}"""


# Where the strokes of each kind begin, in shares of the image's height from its middle.
Start = tuple[float, float]
STROKES = 9
_FAR = (-0.4, -0.35)  # On the background, where a stroke of the object changes much.


@contextmanager
def editing(page: Page, folder: Path, *arguments: str) -> Iterator[None]:
    """Open a copy of a folder's files in the editor."""
    call = [*SEGTOOL, "draw", *arguments, "--no-browser", "-q"]
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(folder, Path(scratch, "copy"))
        with subprocess.Popen(call, cwd=copy, stdout=subprocess.PIPE, text=True) as server:
            try:
                page.goto(server.stdout.readline())
                page.wait_for_selector("#stage[data-revision]", timeout=120_000)
                page.wait_for_timeout(5000)  # A user looks at the image first.
                page.evaluate(STOPWATCH)
                yield
            finally:
                server.kill()


def latency(page: Page, key: str, start: Start, count: int = STROKES) -> float:
    """Return the median over strokes beside each other, each of which is undone again."""
    stage = page.locator("#stage").bounding_box()
    side = min(stage["width"], stage["height"]) - 32
    page.evaluate("latencies = []")
    page.keyboard.press(key)
    for number in range(count):
        x = stage["x"] + stage["width"] / 2 + side * (start[0] + 0.004 * number)
        y = stage["y"] + stage["height"] / 2 + side * start[1]
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 0.05 * side, y + 0.01 * side, steps=5)
        page.wait_for_timeout(50)
        for action in (page.mouse.up, partial(page.keyboard.press, "z")):
            revision = int(page.get_attribute("#stage", "data-revision"))
            action()
            page.wait_for_selector(f'#stage[data-revision="{revision + 1}"]', timeout=120_000)
            page.wait_for_timeout(300)
    return float(np.median(page.evaluate("latencies")))


def photo_row(page: Page, folder: Path, inside: Start, rim: Start) -> list[float]:
    """Time a first stroke, and then strokes on a mask, across its rim and far from it."""
    with editing(page, folder, "photo.jpg"):
        first = latency(page, "1", inside)
    with editing(page, folder, "photo.jpg", "--scribbles", "strokes.png"):
        return [
            first,
            latency(page, "1", inside),
            latency(page, "2", rim),
            latency(page, "1", _FAR),
        ]


def volume_row(page: Page, folder: Path) -> list[float]:
    """Likewise, on 512 x 512 x 200 voxels."""
    stack = scan(200, 512)
    tifffile.imwrite(folder / "scan.tif", stack.image, metadata={"axes": "ZYX"}, imagej=True)
    strokes = np.uint8([0, 2, 1, 1])[stack.scribbles]
    tifffile.imwrite(folder / "strokes.tif", strokes, metadata={"axes": "ZYX"}, imagej=True)
    with editing(page, folder, "scan.tif"):
        first = latency(page, "1", (0.2, 0), 3)
    with editing(page, folder, "scan.tif", "--scribbles", "strokes.tif"):
        return [
            first,
            latency(page, "1", (0.2, 0.05)),
            latency(page, "2", (-0.1, 0.27)),
            latency(page, "1", _FAR, 3),
        ]


if __name__ == "__main__":
    quiet = ["background-networking", "component-update", "sync", "quic", "gpu"]
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as driver:
        folder = Path(scratch)
        horses = Path(sys.argv[1], "weizmann")
        files = [
            shutil.copyfile(horses / "rgb/horse238.jpg", folder / "photo.jpg"),
            shutil.copyfile(horses / "scribbles/horse238.png", folder / "strokes.png"),
        ]
        arrays = [np.asarray(Image.open(file)) for file in files]
        once = np.median([timed(ours(), *arrays)[1] for _ in range(15)])
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=[f"--disable-{name}" for name in quiet]
        )
        page = browser.new_page()
        found = {"horse238": photo_row(page, folder, (0, -0.05), (0, 0.03))}
        toothed(folder, 24)
        found["24 megapixels"] = photo_row(page, folder, (0, -0.05), (-0.05, 0.28))
        found["512 x 512 x 200 voxels"] = volume_row(page, folder)
    print(f"`segtool.segment` takes {once:.3f} s on horse238. Each ratio is to that.")
    rows = ([name, *(f"{t:.3f} s ({t / once:.1f})" for t in row)] for name, row in found.items())
    print_table(
        ["Pen-up to overlay", "First stroke", "One that agrees", "A correction", "One far off"],
        rows,
    )
