"""Volumes to fit on: variations of hearts and hippocampi, and phantoms."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.spatial.transform import Rotation

from segtool.core.arrays import Array
from segtool.core.resample import resize_plane
from segtool.io.images.read import decode
from training import volumes
from training.volume_strokes import Style, drawn, strokes_on
from training.volumes import HELD_OUT, SPACING, Stack

SOURCES = (
    f"volumes and heart without {', '.join(HELD_OUT)}; the tuning half of hippocampus; "
    "made-up volumes"
)
# The shares of hearts, hippocampi, phantoms of any shape, and phantoms of a body's organs.
_SHARES = (0.44, 0.18, 0.15, 0.23)


def fitting_volumes(data: Path) -> Callable[[Generator], Stack]:
    """Return what makes a new volume with strokes each time. abdomen is left out whole."""
    return partial(
        _any_volume, data, volumes.hearts(data, False), volumes.organs(data, "hippocampus")[::2]
    )


def _any_volume(data: Path, hearts: list[Stack], hippocampi: list[Stack], rng: Generator) -> Stack:
    makers = [
        lambda: varied_heart(hearts[rng.integers(len(hearts))], data, rng),
        lambda: varied_organ(hippocampi[rng.integers(len(hippocampi))], rng),
        lambda: phantom(rng),
        lambda: body_phantom(rng),
    ]
    while True:
        stack = makers[rng.choice(len(makers), p=_SHARES)]()
        classes = np.arange(1, max(stack.truth.max(), 2) + 1)
        if np.isin(classes, stack.scribbles).all():
            return stack


def varied_heart(stack: Stack, data: Path, rng: Generator) -> Stack:
    """Return a heart with other shades, other slices drawn on and, at times, other classes."""
    scribbles = stack.scribbles.copy()
    truth = stack.truth
    for path in sorted((data / "heart/scribbles").glob(f"{stack.name}-*.png")):
        scribbles[int(path.stem.split("-")[1])] = decode(path).pixels[..., 0] + np.uint8(1)
    style = Style.random(rng)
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
        scribbles[z] = strokes_on(truth[z], style, rng)
    scribbles *= kept[:, None, None]
    spacing = SPACING[0] * rng.uniform(0.6, 1.15), *SPACING[1:]
    return _bent(Stack("heart", stack.image, scribbles, truth, spacing), 4, rng)


def varied_organ(stack: Stack, rng: Generator) -> Stack:
    """Return an organ of cubic voxels, bent and with other shades, and most often other strokes."""
    stack = replace(stack, name="organ")
    if rng.random() < 0.35:
        return _bent(stack, 0, rng)
    if rng.random() < 0.3:
        stack = replace(stack, truth=np.minimum(stack.truth, 2))
    return drawn(_bent(stack, 1, rng), rng)


def _bent(stack: Stack, pixels: float, rng: Generator) -> Stack:
    """With so few patients, a network would know each by its shape and shades, if not bent."""
    shape = stack.truth.shape
    places = np.indices(shape, np.float32)
    for axis in (1, 2) if pixels else ():
        middle = shape[axis] / 2
        places[axis] = middle + (places[axis] - middle) * rng.uniform(0.8, 1.25)
        slice_shifts = rng.normal(0, 0.1 * (stack.spacing[0] / stack.spacing[1] - 1), shape[0])
        places[axis] += pixels * _waves((3, 7, 7), shape, rng) + slice_shifts[:, None, None]
    image = stack.image.astype(np.float32) / stack.image.max()
    image = ndimage.map_coordinates(image, places, order=1, mode="nearest")
    image *= np.exp(rng.uniform(0, 0.25) * _waves((4, 7, 7), shape, rng) * min(pixels, 4) / 4)
    image = image.clip(0, 1) ** rng.uniform(0.6, 1.5) + rng.normal(0, rng.uniform(0, 0.03), shape)
    image = 1 - image if rng.random() < 0.2 else image
    scribbles, truth = (
        ndimage.map_coordinates(ids, places, order=0, mode="nearest")
        for ids in (stack.scribbles, stack.truth)
    )
    return Stack(stack.name, np.float32(image), scribbles, truth, stack.spacing)


def _waves(counts: ArrayLike, shape: tuple[int, ...], rng: Generator) -> Array:
    coarse = rng.normal(size=np.maximum(np.rint(counts), 2).astype(int)).astype(np.float32)
    return resize_plane(coarse, shape)


class _Space:
    """An empty volume of a random shape, in which a slice's side is 1."""

    def __init__(self, rng: Generator) -> None:
        self._rng = rng
        self._thickness = float(rng.choice([1, 1, 1, 1.5, 2, 3, 5]))
        side = int(rng.integers(56, 104))
        self.shape = max(int(side * rng.uniform(0.5, 1.1) / self._thickness), 8), side, side
        steps = np.float32([self._thickness, 1, 1]) / side
        self.places = np.moveaxis(np.indices(self.shape, np.float32), 0, -1) * steps
        self.size = self.places[-1, -1, -1]

    def waves(self, count: int) -> Array:
        """Return smooth noise with about so many waves a side."""
        return _waves(count * self.size, self.shape, self._rng)

    def lump(self, centre: Array, radius: float, bend: float = 0) -> Array:
        """Return what is under 1 in an uneven ellipsoid or a tube."""
        rng = self._rng
        radii = radius * rng.uniform(0.6, 1.3, 3)
        axes = Rotation.random(rng=rng).as_matrix() if rng.random() < 0.6 else np.eye(3)
        radii *= [6, 0.45, 0.45] if rng.random() < 0.2 else 1
        offsets = (self.places - np.float32(centre)) @ np.float32(axes / radii)
        offsets[..., 1] += bend * (offsets[..., 0] ** 2 + offsets[..., 2] ** 2 / 2)
        lengths = np.sqrt(np.einsum("...i,...i", offsets, offsets))
        return lengths + rng.uniform(0, 0.15) * self.waves(8)

    def scanned(self, image: Array, truth: Array, noise: float) -> Stack:
        """Return it with blur, noise and strokes."""
        rng = self._rng
        widths = rng.uniform(0, 1.2) * np.array([1 / self._thickness, 1, 1])
        image = ndimage.gaussian_filter(image, widths)
        image += noise * rng.standard_normal(self.shape, np.float32)
        stack = Stack("phantom", image, np.zeros_like(truth), truth, (self._thickness, 1.0, 1.0))
        return drawn(stack, rng) if truth.max() > 1 else stack


def phantom(rng: Generator) -> Stack:
    """Return noisy lumps, shells and tubes amid others that are not wanted, with a few strokes."""
    space = _Space(rng)
    image = np.zeros(space.shape, np.float32)
    truth = np.ones(space.shape, np.uint8)
    shades = rng.permutation([-1, 1, 2, -2, 3]) * rng.uniform(0.7, 1, 5)
    for _ in range(rng.choice([0, 0, 2, 5, 9])):
        other = space.lump(space.size * rng.random(3), rng.uniform(0.06, 0.25)) < 1
        shade_choices = [rng.normal(0, 3), rng.normal(0, 10), shades[0]]
        image[other] = rng.choice(shade_choices, p=[0.7, 0.15, 0.15])
    for number in range(rng.choice([1, 1, 2, 3])):
        if not number or rng.random() < 0.6:
            depth = space.lump(space.size * rng.uniform(0.3, 0.7, 3), rng.uniform(0.1, 0.3))
            if rng.random() < 0.7:  # Or else it touches what looks like it.
                image[(depth < 1.3) & (truth == 1)] = 0
        else:  # The core of the one before.
            depth = depth * rng.uniform(1.25, 1.9)
        image[depth < 1] = shades[number]
        truth[depth < 1] = number + 2
    image += rng.uniform(0, 0.3) * space.waves(3) + rng.uniform(0, 0.25) * space.waves(25)
    return space.scanned(image, truth, rng.uniform(0.02, 0.5))


def body_phantom(rng: Generator) -> Stack:
    """Return an organ among others of nearly its shade, packed in fat, with air and bone."""
    space = _Space(rng)
    fat = -rng.uniform(1, 3)
    image = fat + rng.uniform(0, 0.3) * space.waves(30)
    shade = rng.uniform(0, 1)
    for _ in range(rng.integers(5, 14)):
        depth = space.lump(space.size * rng.uniform(-0.1, 1.1, 3), rng.uniform(0.06, 0.3))
        image[depth < rng.uniform(1, 1.2)] = fat
        shade_choices = [rng.normal(shade, 0.25), rng.normal(0, 0.7), -10, rng.uniform(2, 7)]
        image[depth < 1] = rng.choice(shade_choices, p=[0.3, 0.45, 0.1, 0.15])
    centre = space.size * rng.uniform(0.4, 0.6, 3)
    depth = space.lump(centre, rng.uniform(0.1, 0.36), bend=rng.uniform(0, 0.9))
    # Fat parts it from its neighbours in some places, and in others it touches them.
    image[depth < 1 + rng.uniform(0, 0.15) + 0.1 * space.waves(4)] = fat
    vessels = (np.abs(space.waves(9)) < 0.15) & (np.abs(space.waves(9)) < 0.15) & (depth < 0.85)
    inside = shade + rng.uniform(0, 0.25) * space.waves(20) + rng.normal(0, 0.6) * vessels
    inside += rng.choice([0, 0, 0.5]) * (depth > 0.75)  # A kidney's cortex is brighter.
    image[depth < 1] = inside[depth < 1]
    return space.scanned(image, np.uint8(1) + (depth < 1), rng.uniform(0.03, 0.25))
