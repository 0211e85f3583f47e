"""The volumes that are fitted and measured on: hearts, variations of them, and phantoms."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tifffile
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.spatial.transform import Rotation

import segtool
from segtool.core.arrays import Array, Bools
from segtool.core.resample import resize_plane
from segtool.io.images.read import decode
from segtool.workflows.strokes import simulated_scribbles

HELD_OUT = ("patient041", "patient057", "patient073", "patient089")
SPACING = (10.0, 1.5, 1.5)


@dataclass(frozen=True)
class Stack:
    """A volume whose scribbles and truth number classes from 1, the background. 0 is unmarked."""

    name: str
    image: Array
    scribbles: Array
    truth: Array
    spacing: tuple[float, ...] = SPACING

    def segmented(self) -> Array:
        """Return the default's labels."""
        return segtool.segment(self.image, self.scribbles, spacing=self.spacing).labels

    def iou(self, labels: Array, slices: slice | Array = slice(None)) -> float:
        """Return the mean over the classes other than the background."""
        predicted = labels[slices]
        truth = self.truth[slices]
        pairs = [(predicted == k, truth == k) for k in np.unique(truth)[1:]]
        return float(np.mean([(mask & true).sum() / (mask | true).sum() for mask, true in pairs]))


def hearts(data: Path, held_out: bool) -> list[Stack]:
    """Read the patients that are held out, or the others."""
    stacks = []
    for path in sorted((data / "volumes/images").iterdir()):
        if (path.stem in HELD_OUT) == held_out:
            scribbles, truth = (
                tifffile.imread(data / "volumes" / role / path.name) + np.uint8(1)
                for role in ("scribbles", "truth")
            )
            stacks.append(Stack(path.stem, tifffile.imread(path), scribbles, truth))
    return stacks


def organs(data: Path, name: str) -> list[Stack]:
    """Read "hippocampus" or "abdomen", whose voxels are cubes. Nothing is fitted on them."""
    stacks = []
    for path in sorted((data / name / "images").iterdir()):
        scribbles = tifffile.imread(data / name / "scribbles" / path.name) + np.uint8(1)
        truth = tifffile.imread(data / name / "truth" / path.name) + np.uint8(1)
        stacks.append(Stack(path.stem, tifffile.imread(path), scribbles, truth, (1.0, 1.0, 1.0)))
    return stacks


def varied(stack: Stack, data: Path, rng: Generator) -> Stack:
    """Return a heart with other shades, other slices drawn on and, at times, other classes."""
    scribbles = stack.scribbles.copy()
    truth = stack.truth
    for path in sorted((data / "heart/scribbles").glob(f"{stack.name}-*.png")):
        scribbles[int(path.stem.split("-")[1])] = decode(path).pixels[..., 0] + np.uint8(1)
    step = int(rng.choice([2, 3, 3, 3, 3, 4, 6]))
    kept = (np.arange(len(truth)) % step == rng.integers(min(step, 4))) & (truth > 1).any(
        axis=(1, 2)
    )
    if rng.random() < 0.25:
        groups = [[1, 1, 1, 2], [1, 2, 1, 1], [1, 1, 2, 2], [1, 2, 1, 3], [1, 1, 2, 3]]
        table = np.array([0, *groups[rng.integers(len(groups))]], np.uint8)
        scribbles = table[scribbles] * (rng.random() < 0.5)
        truth = table[truth]
    for z in np.flatnonzero(kept & ~scribbles.any(axis=(1, 2))):
        scribbles[z] = _strokes_on(truth[z], rng)
    scribbles *= kept[:, None, None]
    for _ in range(rng.choice([0, 0, 3, 8])):  # Clicks, as corrections are.
        z, y, x = rng.choice(np.argwhere(ndimage.maximum_filter(truth, (3, 15, 15)) > 1))
        click = np.s_[z, y : y + 3, x : x + 3]
        scribbles[click] = np.where(truth[click] == truth[z, y, x], truth[click], scribbles[click])
    # With so few patients, a network would know each by its shape and shades, were they not bent.
    places = np.indices(truth.shape, np.float32)
    for axis in (1, 2):
        middle = truth.shape[axis] / 2
        places[axis] = middle + (places[axis] - middle) * rng.uniform(0.8, 1.25)
        places[axis] += 4 * _waves((3, 7, 7), truth.shape, rng) + rng.normal(
            0, 0.7, (len(truth), 1, 1)
        )
    image = ndimage.map_coordinates(stack.image / 255, places, order=1, mode="nearest")
    image *= np.exp(rng.uniform(0, 0.25) * _waves((4, 7, 7), truth.shape, rng))
    image = image.clip(0, 1) ** rng.uniform(0.6, 1.5) + rng.normal(
        0, rng.uniform(0, 0.03), truth.shape
    )
    image = 1 - image if rng.random() < 0.2 else image
    scribbles, truth = (
        ndimage.map_coordinates(ids, places, order=0, mode="nearest") for ids in (scribbles, truth)
    )
    return Stack(
        stack.name, image, scribbles, truth, (SPACING[0] * rng.uniform(0.6, 1.15), *SPACING[1:])
    )


def _waves(counts: ArrayLike, shape: tuple[int, ...], rng: Generator) -> Array:
    coarse = rng.normal(size=np.maximum(np.rint(counts), 2).astype(int)).astype(np.float32)
    return resize_plane(coarse, shape)


def phantom(rng: Generator) -> Stack:
    """Return noisy lumps, shells and tubes amid others that are not wanted, with a few strokes."""
    thickness = float(rng.choice([1, 1, 1.5, 2, 3, 5]))
    side = int(rng.integers(64, 130))
    shape = max(int(side * rng.uniform(0.5, 1.1) / thickness), 8), side, side
    places = (
        np.moveaxis(np.indices(shape, np.float32), 0, -1) * np.float32([thickness, 1, 1]) / side
    )
    size = places[-1, -1, -1]

    def waves(count: int) -> Array:
        return _waves(count * size, shape, rng)

    def lump(centre: Array, radius: float) -> Array:
        radii = radius * rng.uniform(0.6, 1.3, 3)
        axes = Rotation.random(rng=rng).as_matrix() if rng.random() < 0.6 else np.eye(3)
        radii *= [6, 0.45, 0.45] if rng.random() < 0.2 else 1
        lengths = np.linalg.norm((places - centre) @ axes / radii, axis=-1)
        return lengths + rng.uniform(0, 0.15) * waves(8)

    image = np.zeros(shape, np.float32)
    truth = np.ones(shape, np.uint8)
    shades = rng.permutation([-1, 1, 2, -2, 3]) * rng.uniform(0.7, 1, 5)
    for _ in range(rng.choice([0, 0, 2, 5, 9])):
        other = lump(size * rng.random(3), rng.uniform(0.06, 0.25)) < 1
        image[other] = rng.choice(
            [rng.normal(0, 3), rng.normal(0, 10), shades[0]], p=[0.7, 0.15, 0.15]
        )
    for number in range(rng.choice([1, 1, 2, 3])):
        if not number or rng.random() < 0.6:
            depth = lump(size * rng.uniform(0.3, 0.7, 3), rng.uniform(0.1, 0.3))
            if rng.random() < 0.7:  # Or else it touches what looks like it.
                image[(depth < 1.3) & (truth == 1)] = 0
        else:  # The core of the one before.
            depth = depth * rng.uniform(1.25, 1.9)
        image[depth < 1] = shades[number]
        truth[depth < 1] = number + 2
    image = ndimage.gaussian_filter(image, rng.uniform(0, 1.2) * np.array([1 / thickness, 1, 1]))
    image += rng.uniform(0, 0.3) * waves(3) + rng.uniform(0, 0.25) * waves(25)
    image += rng.uniform(0.02, 0.5) * rng.normal(size=shape)
    return drawn(Stack("phantom", image, truth, truth, (thickness, 1.0, 1.0)), rng)


def drawn(stack: Stack, rng: Generator) -> Stack:
    """Return it with strokes on a few planes along one axis, or on one plane along each."""
    truth = stack.truth
    scribbles = np.zeros_like(stack.truth)
    axes = [[0], [0], [0, 0], [0, 0, 0], [0, 0, 0], [1], [2, 2], [0, 1, 2]][rng.integers(8)]
    for number, axis in enumerate(axes):
        planes = truth.swapaxes(0, axis)
        into = scribbles.swapaxes(0, axis)
        share = (number % axes.count(axis) + rng.uniform(0.3, 0.7)) / axes.count(axis)
        place = int(np.quantile(np.nonzero(planes > 1)[0], share))
        into[place] = np.maximum(into[place], _strokes_on(planes[place], rng))
        if number and rng.random() < 0.3:  # A slice need not show every class.
            into[place] *= into[place] != rng.choice(np.unique(truth))
    for value in np.setdiff1d(truth, scribbles):
        planes = truth.swapaxes(0, axes[0])
        into = scribbles.swapaxes(0, axes[0])
        place = int((planes == value).sum(axis=(1, 2)).argmax())
        into[place] = np.maximum(into[place], _strokes_on(planes[place], rng))
    return replace(stack, scribbles=scribbles)


def _strokes_on(truth: Array, rng: Generator) -> Array:
    """Draw on each class of a plane. The background's stroke is at times a loop."""
    counts = {value: int(rng.integers(1, 3)) + (value == 1) for value in np.unique(truth).tolist()}
    scribbles = simulated_scribbles(np.ascontiguousarray(truth), counts, rng)
    objects: Bools = truth > 1
    if objects.any() and rng.random() < 0.6:
        gaps = (
            ndimage.distance_transform_edt(~objects) - rng.uniform(0.1, 0.35) * objects.sum() ** 0.5
        )
        if (loop := (np.abs(gaps - 2) < 0.6) & ~objects).any():
            scribbles = np.where(scribbles == 1, 0, scribbles) + loop
    return scribbles.astype(np.uint8)
