"""How a user is simulated: correcting clicks, boxes and rough masks, all made from the truth."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from skimage import measure

from segtool.core.arrays import Array
from segtool.core.prompts import slices_of
from segtool.core.resample import resize_plane, shrink
from training.sets import Case

RADIUS = 5
HARM = 0.03  # A click that costs more IoU than this is harmful.
FLOOD = 0.2  # And one that costs more than this has flooded the image.
_FRAME_REACH = 20  # In pixels.
_MAX_STROKES = 8


def with_click(case: Case, place: tuple[int, ...], radius: float = RADIUS) -> Case:
    """Add a click of the true class, cut to that class. In a volume it lies in one slice."""
    *slices, row, column = place
    y, x = np.ogrid[: case.truth.shape[-2], : case.truth.shape[-1]]
    true_class = case.truth[place]
    click = (y - row) ** 2 + (x - column) ** 2 <= radius**2
    scribbles = case.scribbles.copy()
    scribbles[*slices][click & (case.truth[*slices] == true_class)] = true_class
    return replace(case, scribbles=scribbles)


def deepest_in(inside: Array) -> tuple[int, ...]:
    """Return the pixel that is farthest from the outside and the frame."""
    (box,) = ndimage.find_objects(inside.view(np.uint8))
    depth = ndimage.distance_transform_edt(np.pad(inside[box], 1))
    deepest = np.unravel_index(depth.argmax(), depth.shape)
    return tuple(int(at) - 1 + side.start for at, side in zip(deepest, box, strict=True))


def deepest_in_any_slice(inside: Array) -> tuple[int, ...]:
    """Return the voxel that is farthest from the outside, within its own slice."""
    padded = np.pad(inside, [(0, 0), (1, 1), (1, 1)])
    depths = np.array([ndimage.distance_transform_edt(plane)[1:-1, 1:-1] for plane in padded])
    return tuple(map(int, np.unravel_index(depths.argmax(), depths.shape)))


def deepest_in_largest_error(labels: Array, truth: Array) -> tuple[int, ...] | None:
    """Return the pixel that a user would correct next."""
    parts = measure.label(np.where(labels != truth, truth, 0), connectivity=1)
    if not parts.any():
        return None
    return deepest_in(parts == np.bincount(parts[parts > 0]).argmax())


def strokes_in_order(scribbles: Array) -> list[Array]:
    """Return each connected stroke alone: the object's longest, and then the others by length."""
    parts = measure.label(scribbles, connectivity=2)
    numbers = np.argsort(-np.bincount(parts[parts > 0])[1:], kind="stable") + 1
    first = next(number for number in numbers if scribbles[parts == number][0] == 1)
    chosen = [first, *numbers[numbers != first]][:_MAX_STROKES]
    return [scribbles * (parts == number) for number in chosen]


def near_edges(truth: Array, rng: Generator, reach: float = 6) -> list[tuple[int, ...]]:
    """Return, for each class, a random pixel that lies 1 to `reach` pixels inside it."""
    places = []
    for true_class in np.unique(truth[truth > 0]):
        depth = ndimage.distance_transform_edt(truth == true_class)
        places.append(tuple(rng.choice(np.argwhere((depth >= 1) & (depth <= reach))).tolist()))
    return places


def near_frame(truth: Array, labels: Array, rng: Generator) -> list[tuple[int, ...]]:
    """Return, for each class that has one, a random wrong pixel close to the frame."""
    is_near = np.ones(truth.shape, bool)
    is_near[..., _FRAME_REACH:-_FRAME_REACH, _FRAME_REACH:-_FRAME_REACH] = False
    wrong = np.where(is_near & (labels != truth), truth, 0)
    classes = np.unique(wrong[wrong > 0])
    return [tuple(rng.choice(np.argwhere(wrong == each)).tolist()) for each in classes]


def box_around(inside: Array, loose: Array | float = 0.05) -> tuple[int, ...]:
    """Return the object's box, looser by a share of its size on each side."""
    spans = ndimage.find_objects(inside.view(np.uint8))[0][::-1]
    starts, stops = np.transpose([(span.start, span.stop) for span in spans])
    slack = np.append(starts - stops, stops - starts) * loose
    corners = np.rint(np.append(starts, stops) + slack).clip(0, inside.shape[::-1] * 2)
    return tuple(corners.astype(int).tolist())


def coarsened(inside: Array, cells: int = 8, cut: float = 0.4) -> Array:
    """Return the object averaged into cells within its box, and enlarged again."""
    span = slices_of(box_around(inside))
    part = inside[span].astype(np.float32)
    slices = [min(cells, len(part))] * (inside.ndim - 2)
    (small,) = shrink(part[None], (*slices, cells, cells))
    rough = np.zeros_like(inside)
    rough[span] = resize_plane(small, part.shape) > cut
    return rough
