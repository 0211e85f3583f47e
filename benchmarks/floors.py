"""Fail if accuracy or reading has moved from what the docs state. .ci/run calls this.

python -m benchmarks.floors DATA
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np

import segtool
from segtool.io.images.read import decode
from training import sets, volumes

SLACK = 0.004  # The docs round to three places, so a floor lies within 0.005 of its figure.
HELD_OUT_IOU = {
    "weizmann": 0.881,
    "grabcut-1": 0.878,
    "grabcut-2": 0.955,
    "voc": 0.686,
    "graz": 0.876,
}
PUBLISHED_PCR = {"horse074": 0.977, "horse238": 0.982, "horse288": 0.991, "horse322": 0.974}


def figures(data: Path) -> Iterator[tuple[str, float, float]]:
    """Yield each figure's name, its value, and the value that the docs give."""
    for name, stated in HELD_OUT_IOU.items():
        ious = [case.iou(case.segmented()) for case in sets.load(data, name, "held-out")]
        yield f"{name}, held-out IoU", np.mean(ious), stated
    ious = [stack.iou(stack.segmented()) for stack in volumes.hearts(data, held_out=True)]
    yield "volumes, held-out IoU", np.mean(ious), 0.773
    published = {
        case.name: segtool.score(
            segtool.segment(case.image, case.scribbles, refine=False).mask, case.truth
        )
        for case in sets.load(data, "weizmann")
    }
    yield "as published, PCR", np.mean([scores.pcr for scores in published.values()]), 0.924
    yield "as published, APCR", np.mean([scores.apcr for scores in published.values()]), 0.905
    for name, stated in PUBLISHED_PCR.items():
        yield f"as published, PCR on {name}", published[name].pcr, stated
    files = sorted((data / "formats/pngsuite").rglob("*.png"))
    yield (
        f"{len(files)} PNG kinds, share read as libpng does",
        np.mean([*map(_as_libpng, files)]),
        1,
    )
    turned = [decode(path).pixels for path in sorted((data / "formats/exif").glob("*.jpg"))]
    upright = [np.abs(pixels.astype(int) - turned[0]).mean() < 5 for pixels in turned]
    yield f"{len(turned)} orientations, share upright", np.mean(upright), 1


def _as_libpng(path: Path) -> bool:
    ours, theirs = decode(path), np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
    bands = ours.colours().shape[2]
    clear = (theirs[..., bands:] == 0).any()
    return np.array_equal(ours.colours(), theirs[..., :bands]) and not (
        clear and ours.alpha is None
    )


if __name__ == "__main__":
    faults = 0
    for name, value, stated in figures(Path(sys.argv[1])):
        fault = "" if value >= stated - SLACK else "  TOO LOW"
        if value > stated + SLACK:  # Or the floor would drift away from the figure.
            fault = "  HIGHER: state the new figure, here and in the docs"
        faults += bool(fault)
        print(f"{name}: {value:.4f} (stated {stated}){fault}", flush=True)
    sys.exit(bool(faults))
