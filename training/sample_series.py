"""Make up the sample series: stained cells among debris, with simulated strokes on three images.

python -m training.sample_series sample_series
"""

import sys
from pathlib import Path

import numpy as np
import PIL.Image
from numpy.random import Generator
from scipy import ndimage

from segtool.core.arrays import Array
from segtool.core.colours import PALETTE
from segtool.io.masks import write_mask
from segtool.workflows.strokes import simulated_scribbles

SHAPE = (192, 256)
IMAGES = 10
DRAWN = 3


def micrograph(rng: Generator) -> tuple[Array, Array]:
    """Return an image and its cells. Debris has the cells' colour, but not their grain."""

    def field(scale: float) -> Array:
        values = ndimage.gaussian_filter(rng.normal(size=SHAPE), scale)
        return np.asarray(values / values.std())

    y, x = np.indices(SHAPE) + 1.5 * np.array([field(10), field(10)])
    cells, debris = np.zeros((2, *SHAPE), bool)
    for number in range(22):
        gaps = np.hypot(y - rng.uniform(0, SHAPE[0]), x - rng.uniform(0, SHAPE[1]))
        radius = rng.uniform(13, 20)
        if not (cells | debris)[gaps < radius + 4].any():
            (debris if number % 3 == 2 else cells)[gaps < radius] = True
    stain = cells * (0.55 + 0.16 * field(0.9)) + ndimage.gaussian_filter(debris * 0.5, 2.5)
    light = rng.uniform(0.93, 1) + 0.015 * field(30) + 0.012 * field(0.5)
    image = light[..., None] * [245, 232, 225] * np.exp(-stain[..., None] * [0.8, 1.5, 0.5])
    return ndimage.gaussian_filter(image, (0.6, 0.6, 0)).clip(0, 255).astype(np.uint8), cells


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    rng = np.random.default_rng(0)
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for number in range(1, IMAGES + 1):
        image, cells = micrograph(rng)
        PIL.Image.fromarray(image).save(folder / f"images/{number:02}.jpg", quality=90)
        write_mask(folder / f"truth/{number:02}.png", cells * np.uint8(255), None)
        if number <= DRAWN:
            strokes = simulated_scribbles(np.uint8(2) - cells, {1: 5, 2: 8}, rng)
            write_mask(folder / f"scribbles/{number:02}.png", strokes, PALETTE)
