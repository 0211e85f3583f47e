"""Draw on a volume in several styles, so that nothing is fitted to one person's habits."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from skimage import morphology

from segtool.core.arrays import Array
from segtool.workflows.strokes import simulated_scribbles
from training.volumes import Stack

# The axis of each plane that is drawn on.
_PLANES = ([0], [0, 0], *[[0, 0, 0]] * 5, [0] * 5, [1], [1, 1, 1], [2, 2, 2], [0, 1, 2])


@dataclass(frozen=True)
class Style:
    """How someone draws on all the planes of one volume.

    Attributes:
        follows_skeleton: Whether an object gets a line along its whole middle, or free strokes.
        loop_gap: How far from the objects a loop on the background runs, if it is one: so many
            pixels, plus a share of their size.
    """

    follows_skeleton: bool
    loop_gap: tuple[float, float] | None

    @classmethod
    def random(cls, rng: Generator) -> "Style":
        """Return one."""
        gaps = [None, (rng.uniform(2, 6), 0.0), (2.0, rng.uniform(0.1, 0.35))]
        return cls(rng.random() < 0.5, gaps[rng.choice(3, p=[0.3, 0.4, 0.3])])


def drawn(stack: Stack, rng: Generator, style: Style | None = None) -> Stack:
    """Return it with strokes on a few planes along one axis, or on one plane along each."""
    truth = stack.truth
    scribbles = np.zeros_like(truth)
    style = style or Style.random(rng)
    axes = _PLANES[rng.integers(len(_PLANES))]
    spreads_by_area = rng.random() < 0.4
    for number, axis in enumerate(axes):
        planes = truth.swapaxes(0, axis)
        into = scribbles.swapaxes(0, axis)
        share = (number % axes.count(axis) + rng.uniform(0.3, 0.7)) / axes.count(axis)
        places = np.nonzero(planes > 1)[0]
        place = int(np.quantile(places if spreads_by_area else np.unique(places), share))
        into[place] = np.maximum(into[place], strokes_on(planes[place], style, rng))
        if number and rng.random() < 0.15:  # A slice need not show every class.
            into[place] *= into[place] != rng.choice(np.unique(truth))
    for value in np.setdiff1d(truth, scribbles):
        planes = truth.swapaxes(0, axes[0])
        into = scribbles.swapaxes(0, axes[0])
        place = int((planes == value).sum(axis=(1, 2)).argmax())
        into[place] = np.maximum(into[place], strokes_on(planes[place], style, rng))
    return replace(stack, scribbles=scribbles)


def strokes_on(truth: Array, style: Style, rng: Generator) -> Array:
    """Draw on each class of a plane."""
    truth = np.ascontiguousarray(truth)
    counts = {value: int(rng.integers(1, 3)) + (value == 1) for value in np.unique(truth).tolist()}
    scribbles = simulated_scribbles(truth, counts, rng)
    for value in set(counts) - {1} if style.follows_skeleton else ():
        scribbles[truth == value] = value * morphology.skeletonize(truth == value)[truth == value]
    objects = truth > 1
    if objects.any() and style.loop_gap is not None:
        pixels, share = style.loop_gap
        gaps = ndimage.distance_transform_edt(~objects) - pixels - share * objects.sum() ** 0.5
        if (loop := np.abs(gaps) < 0.6).any():
            scribbles = np.where(scribbles == 1, 0, scribbles) + loop
    return scribbles.astype(np.uint8)
