"""How a user is simulated: correcting clicks, boxes and rough masks, all made from the truth."""

from dataclasses import replace

import numpy as np
import PIL.Image
from numpy.random import Generator
from scipy import ndimage
from skimage import measure

from segtool.core.arrays import Array
from training.sets import Case

RADIUS = 5
HARM = 0.03  # A click that costs more IoU than this is harmful.


def with_click(case: Case, place: tuple[int, ...], radius: float = RADIUS) -> Case:
    """Add a click of the true class, cut to that class."""
    y, x = np.ogrid[: case.truth.shape[0], : case.truth.shape[1]]
    true_class = case.truth[place]
    click = ((y - place[0]) ** 2 + (x - place[1]) ** 2 <= radius**2) & (case.truth == true_class)
    return replace(case, scribbles=np.where(click, true_class, case.scribbles))


def deepest_in_largest_error(labels: Array, truth: Array) -> tuple[int, ...] | None:
    """Return the pixel that a user would correct next."""
    parts = measure.label(np.where(labels != truth, truth, 0), connectivity=1)
    if not parts.any():
        return None
    largest = parts == np.bincount(parts[parts > 0]).argmax()
    (box,) = ndimage.find_objects(largest.view(np.uint8))
    depth = ndimage.distance_transform_edt(np.pad(largest[box], 1))
    deepest = np.unravel_index(depth.argmax(), depth.shape)
    return tuple(
        int(coordinate) - 1 + side.start for coordinate, side in zip(deepest, box, strict=True)
    )


def near_edges(truth: Array, rng: Generator, reach: float = 6) -> list[tuple[int, ...]]:
    """Return, for each class, a random pixel that lies 1 to `reach` pixels inside it."""
    places = []
    for true_class in np.unique(truth[truth > 0]):
        depth = ndimage.distance_transform_edt(truth == true_class)
        places.append(tuple(rng.choice(np.argwhere((depth >= 1) & (depth <= reach))).tolist()))
    return places


def box_around(inside: Array, loose: Array | float = 0.05) -> tuple[int, int, int, int]:
    """Return the object's box, looser by a share of its size on each side."""
    (rows, columns) = ndimage.find_objects(inside.view(np.uint8))[0]
    (height, width) = inside.shape
    tight = np.array([columns.start, rows.start, columns.stop, rows.stop])
    slack = np.tile(tight[2:] - tight[:2], 2) * [-1, -1, 1, 1] * loose
    return tuple(np.rint(tight + slack).clip(0, [width, height] * 2).astype(int).tolist())


def coarsened(inside: Array, cells: int = 8, cut: float = 0.4) -> Array:
    """Return the object averaged into cells within its box, and enlarged again."""
    left, top, right, bottom = box_around(inside)
    part = PIL.Image.fromarray(inside[top:bottom, left:right].astype(np.float32))
    small = part.resize((cells, cells), PIL.Image.Resampling.BOX)
    rough = np.zeros_like(inside)
    rough[top:bottom, left:right] = (
        np.asarray(small.resize(part.size, PIL.Image.Resampling.BILINEAR)) > cut
    )
    return rough
