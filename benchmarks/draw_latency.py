"""From pen-up to the new overlay in `segtool draw`, in real Chromium. It needs Playwright.

python -m benchmarks.draw_latency DATA
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from benchmarks.accuracy import ours
from benchmarks.measuring import SEGTOOL, print_table, timed
from benchmarks.speed import toothed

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


def latency(page: Page, folder: Path) -> float:
    """Return the median over strokes drawn half a second apart, on photo.jpg with strokes.png."""
    call = [*SEGTOOL, "draw", "photo.jpg", "--scribbles", "strokes.png", "--no-browser", "-q"]
    with subprocess.Popen(call, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline())
            page.wait_for_selector("#stage[data-revision]")
            page.evaluate(STOPWATCH)
            for number in range(1, 16):
                page.wait_for_timeout(500)
                page.mouse.move(700, 330 + 4 * number)
                page.mouse.down()
                page.mouse.move(780, 340 + 4 * number, steps=5)
                page.wait_for_timeout(50)
                page.mouse.up()
                page.wait_for_selector(f'#stage[data-revision="{number}"]')
            return float(np.median(page.evaluate("latencies")))
        finally:
            server.kill()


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
        found = {"`segtool.segment` on horse238": once}
        found["Pen-up to overlay, horse238"] = latency(browser.new_page(), folder)
        toothed(folder, 24)
        found["Pen-up to overlay, 24 megapixels"] = latency(browser.new_page(), folder)
    print_table(["", "Seconds", "Ratio"], ([k, t, f"{t / once:.1f}"] for k, t in found.items()))
