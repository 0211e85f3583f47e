"""Time and memory, as ratios to a peer in the same run. Keep the machine otherwise idle.

python -m benchmarks.speed DATA [--only horses|command|large|batch|tune]
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from benchmarks import peers
from benchmarks.accuracy import ours
from benchmarks.measuring import SEGTOOL, measured, print_table, timed
from segtool.core.arrays import Array
from training import sets

Rows = Iterator[list[object]]
GRABCUT_SCRIPT = """
import sys, cv2, numpy as np
image, strokes = cv2.imread(sys.argv[1]), cv2.imread(sys.argv[2], 0)
mask = np.array([2, 1, 0], np.uint8)[strokes]
cv2.grabCut(image, mask, None, np.zeros((1, 65)), np.zeros((1, 65)), 5, cv2.GC_INIT_WITH_MASK)
cv2.imwrite(sys.argv[3], (mask & 1) * 255)
"""
PILLOW_SCRIPT = """
import sys, numpy as np
from PIL import Image
Image.MAX_IMAGE_PIXELS = None
image, strokes = np.asarray(Image.open(sys.argv[1])), np.asarray(Image.open(sys.argv[2]))
Image.fromarray((strokes == 1) * np.uint8(255)).save(sys.argv[3])
"""


def horses(data: Path, _: Path) -> Rows:
    """Every third horse in turn under each tool, so that a slow moment hits them alike."""
    tools = {"grabCut": peers.grabcut, "default": ours(), "`--no-refine`": ours(refine=False)}
    cases = sets.load(data, "weizmann")[::3]
    times = np.median(
        [[timed(t, c.image, c.scribbles)[1] for t in tools.values()] for c in cases], 0
    )
    yield ["Median horse", "Seconds", "Times faster than grabCut"]
    yield from ([name, t, f"{times[0] / t:.1f}"] for name, t in zip(tools, times, strict=True))


def command(data: Path, scratch: Path) -> Rows:
    """Whole commands, start-up included."""
    image = data / "weizmann/rgb/horse238.jpg"
    strokes = scratch / "strokes.png"
    Image.fromarray(np.asarray(Image.open(data / "weizmann/scribbles/horse238.png"))).save(strokes)
    calls = {
        "grabCut script": [sys.executable, "-c", GRABCUT_SCRIPT, image, strokes, scratch / "a.png"],
        "`segtool segment`": [*SEGTOOL, "segment", image, strokes, "-qo", scratch / "b.png"],
    }
    times = np.median([[measured(call)[0] for call in calls.values()] for _ in range(7)], axis=0)
    yield ["horse238, median of 7", "Seconds", "Times faster"]
    yield from ([name, t, f"{times[0] / t:.1f}"] for name, t in zip(calls, times, strict=True))


def toothed(folder: Path, megapixels: float, covered: bool = False) -> Array:
    """Write photo.jpg, a noisy wheel with teeth 24 px high and 40 px apart, and strokes.png."""
    height = round(1000 * (megapixels / 1.5) ** 0.5)
    y, x = (
        a.astype(np.float32)
        for a in np.ogrid[-height // 2 : height // 2, -height * 3 // 4 : height * 3 // 4]
    )
    radius = 0.3 * height
    distance = np.hypot(y, x)
    truth = distance < radius + 12 * np.sign(np.sin(round(radius * np.pi / 20) * np.arctan2(y, x)))
    image = np.array([(60, 100, 150), (190, 140, 70)], np.uint8)[truth.view(np.uint8)]
    image += np.random.default_rng(0).integers(0, 30, image.shape, np.uint8)
    Image.fromarray(image).save(folder / "photo.jpg", quality=90)
    inner = distance < 0.6 * radius
    outer = np.abs(x) > 0.43 * height
    drawn = covered | (np.abs(y + 0.3 * x) < height / 200)
    Image.fromarray((inner + np.uint8(2) * outer) * drawn).save(folder / "strokes.png")
    return truth


def large(_: Path, scratch: Path) -> Rows:
    """Edge error is the wrong area over the length of the true outline."""
    yield ["Megapixels", "Seconds", "Times Pillow's", "Peak MiB", "Edge error, px"]
    files = [scratch / name for name in ("photo.jpg", "strokes.png", "mask.png")]
    for megapixels, covered in ((2.4, False), (24, False), (100, False), (24, True)):
        truth = toothed(scratch, megapixels, covered)
        pillow = min(measured([sys.executable, "-c", PILLOW_SCRIPT, *files])[0] for _ in range(2))
        call = [*SEGTOOL, "segment", *files[:2], "-qo", files[2], "--unmarked", 0]
        seconds, peak = min(measured(call) for _ in range(2))
        wrong = (np.asarray(Image.open(files[2])) > 0) != truth
        error = wrong.sum() / (truth & ~ndimage.binary_erosion(truth)).sum()
        name = f"{megapixels}{', half covered by strokes' * covered}"
        yield [name, f"{seconds:.2f}", f"{seconds / pillow:.1f}", round(peak), f"{error:.2f}"]


def batch(data: Path, scratch: Path) -> Rows:
    """All the horses on one core and on all; then copies of a small one, for memory."""
    call = [*SEGTOOL, "batch", data / "weizmann/rgb", data / "weizmann/scribbles", "-qo", scratch]
    one = measured([*call, "--jobs", 1], OMP_NUM_THREADS="1")
    all_ = measured(call)
    yield ["Batch", "Seconds", "Times faster", "Peak MiB of any process"]
    yield ["The horses, one single-threaded worker", f"{one[0]:.1f}", "1.0", round(one[1])]
    yield [
        "The horses, default `--jobs`",
        f"{all_[0]:.1f}",
        f"{one[0] / all_[0]:.2f}",
        round(all_[1]),
    ]
    for count in (100, 3000):
        folders = [scratch / f"{kind}{count}" for kind in ("rgb", "scribbles")]
        for folder, file in zip(
            folders, ("rgb/horse322.jpg", "scribbles/horse322.png"), strict=True
        ):
            folder.mkdir()
            for number in range(count):
                shutil.copy(data / "weizmann" / file, folder / f"{number}{file[-4:]}")
        seconds, peak = measured([*SEGTOOL, "batch", *folders, "-qo", scratch / "out"])
        yield [f"{count:,} small images", f"{seconds:.1f}", "", round(peak)]


def tune(data: Path, scratch: Path) -> Rows:
    """The paper's grid on 8 horses, of which 4 are tuned on, with one worker."""
    cases = sets.load(data, "weizmann")[:8]
    for case in cases:
        shutil.copy(data / f"weizmann/rgb/{case.name}.jpg", scratch)
    strokes, truth = (data / folder for folder in sets.FOLDERS["weizmann"][1:])
    call = [
        *SEGTOOL,
        "tune",
        scratch,
        strokes,
        "--truth",
        truth,
        "-qo",
        scratch / "a.toml",
        "--jobs",
        1,
    ]
    yield ["`tune`, 2,541 points", "Seconds a tuning image", "Times one segmentation"]
    for option, refine in (("--refine", True), ("--no-refine", False)):
        once = np.mean([timed(ours(refine=refine), c.image, c.scribbles)[1] for c in cases[::2]])
        each = measured([*call, option])[0] / 4
        yield [f"`{option}`", f"{each:.1f}", round(each / once)]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (horses, command, large, batch, tune)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts, action="append")
    given = parser.parse_args()
    for name in given.only or parts:
        with tempfile.TemporaryDirectory() as scratch:
            rows = parts[name](given.data, Path(scratch))
            print_table(next(rows), rows)
