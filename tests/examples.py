"""Small made-up inputs whose right answer is known."""

import csv
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

ROOT = Path(__file__).parent.parent
SEGTOOL = [sys.executable, "-m", "segtool"]


class Example(NamedTuple):
    image: np.ndarray
    strokes: np.ndarray
    truth: np.ndarray


def disc(shape, y, x, radius):
    rows, columns = np.indices(shape)
    return np.hypot(rows - y, columns - x) < radius


def painted(areas, colours=((50, 90, 160), (210, 160, 60), (90, 200, 190)), noise=8, seed=0):
    """Return a noisy image with a colour for each value of `areas`."""
    clean = np.array(colours)[areas.astype(int)]
    grain = np.random.default_rng(seed).normal(0, noise, clean.shape)
    return (clean + grain).clip(0, 255).astype(np.uint8)


def disc_example(seed=0):
    """An off-centre disc, so that any turn or flip shows."""
    truth = disc((60, 80), 26, 30, 16)
    strokes = np.zeros(truth.shape, np.uint8)
    strokes[23:29, 21:39], strokes[50:56, 8:72], strokes[6:44, 66:72] = 1, 2, 2
    return Example(painted(truth, seed=seed), strokes, truth)


def cell_example(seed=0, blur=0.7):
    """Sixteen bright cells in grey, with strokes on three of them."""
    rows, columns = np.indices((128, 128))
    from_middle = np.hypot(rows % 32 - 16, columns % 32 - 16)
    truth = from_middle < 10
    strokes = np.uint8((from_middle < 3) & (rows < 32) & (columns < 96))
    strokes[31:34, 8:120] = 2
    grain = np.random.default_rng(seed).normal(0, 4, truth.shape)
    image = ndimage.gaussian_filter(40 + 160.0 * truth, blur) + grain
    return Example(image.astype(np.uint8), strokes, truth)


def three_class_example(ids=(1, 2, 3)):
    areas = disc((60, 80), 26, 22, 15) + 2 * disc((60, 80), 24, 58, 14)
    strokes = np.zeros(areas.shape, np.min_scalar_type(max(ids)))
    strokes[50:56, 8:72], strokes[23:29, 14:30], strokes[21:27, 50:66] = ids
    return Example(painted(areas), strokes, np.array(ids, strokes.dtype)[areas])


def sample(name):
    (image,) = (ROOT / "sample_images").glob(f"{name}.*")
    truth = ROOT / "ground_truth" / f"{name}.png"
    strokes = load(ROOT / "scribbles" / f"{name}.png")
    return Example(load(image), strokes, load(truth) > 0 if truth.exists() else None)


def save(path, pixels, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels * np.uint8(255) if pixels.dtype == bool else pixels).save(
        path, **options
    )
    return Path(path)


def load(path):
    with Image.open(path) as image:
        return np.array(image)


def make_folders(root, names):
    """Write photos/, strokes/ and truth/, with a example for each name."""
    for seed, name in enumerate(names):
        for folder, pixels in zip(("photos", "strokes", "truth"), disc_example(seed), strict=True):
            save(root / folder / f"{name}.png", pixels)


def iou(mask, truth):
    return (mask & truth).sum() / (mask | truth).sum()


def seeds(count, quick):
    """Return the seeds of a sweep, of which all but the first few are left to CI."""
    return [pytest.param(k, marks=[pytest.mark.slow] if k >= quick else []) for k in range(count)]


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def ball(shape, centre, radii):
    places = np.moveaxis(np.indices(shape), 0, -1)
    return np.linalg.norm((places - centre) / radii, axis=-1) < 1


def scanned(areas, seed=0, shades=(60, 160, 240), noise=8):
    """Return a noisy grey volume with a shade for each value of `areas`."""
    grain = np.random.default_rng(seed).normal(0, noise, areas.shape)
    return (np.array(shades)[areas.astype(int)] + grain).astype(np.int16)


def ball_example(seed=0):
    """An off-centre ellipsoid that ends inside the stack, with strokes on slice 6 alone."""
    truth = ball((14, 40, 48), (6, 18, 20), (4.5, 10, 13))
    strokes = np.zeros(truth.shape, np.uint8)
    strokes[6, 17:20, 14:27], strokes[6, 34:37, 4:44], strokes[6, 4:30, 41:44] = 1, 2, 2
    return Example(scanned(truth, seed), strokes, truth)


def save_stack(path, values, axes="ZYX", spacing=(2, 0.5, 0.5), **options):
    """Write a stack as ImageJ does, in micrometres."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(
        path,
        values * np.uint8(255) if values.dtype == bool else values,
        imagej=True,
        resolution=(1 / spacing[2], 1 / spacing[1]),
        metadata={"axes": axes, "spacing": spacing[0], "unit": "um"},
        **options,
    )


def touching_cells(seed=0, cells=5):
    """Return a grey image and its instances. Every second cell has one that touches it."""
    rng = np.random.default_rng(seed)
    instances = np.zeros((48 * cells, 48 * cells), np.uint16)
    light = np.zeros(instances.shape)
    rows, columns = np.indices(instances.shape)
    for place, corner in enumerate(np.ndindex(cells, cells)):
        turn = rng.uniform(0, 7)
        for side in (1, -1)[: 1 + place % 2]:
            y, x = 48 * np.array(corner) + 24 + side * 8 * np.array([np.sin(turn), np.cos(turn)])
            depth = 1 - np.hypot(rows - y, columns - x) / 10
            instances[depth > light] = instances.max() + 1
            light = np.maximum(light, depth)
    image = 30 + 180 * light**0.3 + rng.normal(0, 5, light.shape)
    return image.clip(0, 255).astype(np.uint8), instances


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
