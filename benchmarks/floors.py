"""Fail if accuracy or reading has fallen below what the docs promise. .ci/run calls this.

python -m benchmarks.floors DATA
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np

import segtool
from segtool.io.images.read import decode
from training import sets

IOU = {"weizmann": 0.86, "grabcut-1": 0.86, "grabcut-2": 0.955, "voc": 0.67, "graz": 0.87}


def figures(data: Path) -> Iterator[tuple[str, float, float]]:
    """Yield each figure's name, value and floor."""
    for name, floor in IOU.items():
        ious = [c.iou(segtool.segment(c.image, c.scribbles).labels) for c in sets.load(data, name)]
        yield f"{name}, IoU", np.mean(ious), floor
    published = {
        case.name: segtool.score(
            segtool.segment(case.image, case.scribbles, refine=False).mask, case.truth
        )
        for case in sets.load(data, "weizmann")
    }
    yield "as published, PCR", np.mean([scores.pcr for scores in published.values()]), 0.92
    yield "as published, APCR", np.mean([scores.apcr for scores in published.values()]), 0.90
    for name in sets.FOUR_HORSES:
        yield f"as published, PCR on {name}", published[name].pcr, 0.96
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
    ours, theirs = (
        decode(path).colours(),
        np.atleast_3d(imagecodecs.png_decode(path.read_bytes())),
    )
    return np.array_equal(ours, theirs[..., : ours.shape[2]])


if __name__ == "__main__":
    low = 0
    for name, value, floor in figures(Path(sys.argv[1])):
        low += not value >= floor
        print(
            f"{name}: {value:.4f} (floor {floor}){'' if value >= floor else '  TOO LOW'}",
            flush=True,
        )
    sys.exit(bool(low))
