"""Draw the strokes that a person might, given the truth."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage.graph import MCP_Geometric

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.resample import resize_ids, shape_within

_PLANNING_PIXELS = 40_000  # Strokes are planned at this size, which bounds the time.
_BRUSH = 1 / 100  # Of the image's side.
_LONGEST = 0.45  # Likewise.
_SMALLEST_PART = 0.1  # Of its class. Larger separate parts get a stroke of their own.
# Where a volume is drawn on, as shares of the slices that show an object.
_SLICE_SHARES = (1 / 6, 1 / 2, 5 / 6)
# How far from the objects its background is drawn: a share of their size, plus pixels.
_BACKGROUND_REACH = 0.4
_MIN_BACKGROUND_REACH = 4
# The values from here on were chosen so that the strokes look like a person's.
# The standard deviation of the logarithm of a random field that makes a stroke wander.
_WANDERING = 0.25
# A stroke may pass where it has this share of the room that it has at its start.
_NARROWEST = 0.4
# How strongly it keeps to the middle, and how much its end seeks room: two exponents.
_MIDDLE_POWER = 0.7
_END_ROOM_POWER = 0.3
# Its path may cost this many times its length, since the costs are above 1 off the middle.
_DETOUR = 1.2


def simulated_scribbles(truth: Array, strokes: dict[int, int], rng: Generator) -> Array:
    """Draw strokes[value] strokes inside each value's area of (H, W) uint8 `truth`."""
    scribbles = np.zeros(truth.shape, np.uint8)
    width = max(round(_BRUSH * truth.size**0.5), 1)
    for value, count in strokes.items():
        inside = truth == value
        canvas = Image.new("1", truth.shape[::-1])
        pen = ImageDraw.Draw(canvas)
        for path in _paths(inside, count, rng):
            points = [(x, y) for y, x in path.tolist()]
            pen.line(points, fill=1, width=width, joint="curve")
            for end in (points[0], points[-1]):
                pen.circle(end, (width - 1) / 2, fill=1)
            pen.point(points, fill=1)
        drawn = np.asarray(canvas) & inside
        drawn.flat[inside.argmax()] |= not drawn.any()  # A class too thin to plan a stroke in.
        scribbles[drawn] = value
    return scribbles


def simulated_on_slices(
    truth: Array, strokes: dict[int, int], spacing: Floats, rng: Generator
) -> Array:
    """Draw on a few slices of a volume, in and around the objects: all but the largest value."""
    scribbles = np.zeros(truth.shape, np.uint8)
    axis = int(spacing.argmax())
    planes = truth.swapaxes(0, axis)
    areas = {value: (planes == value).sum(axis=(1, 2)) for value in strokes}
    background = max(areas, key=lambda value: areas[value].sum())
    showing = np.flatnonzero(sum(areas[value] for value in areas if value != background))
    chosen = {int(showing[int(share * len(showing))]) for share in _SLICE_SHARES}
    chosen |= {int(area.argmax()) for area in areas.values() if not area[list(chosen)].any()}
    for z in sorted(chosen):
        window = _around((planes[z] > 0) & (planes[z] != background))
        plane = np.ascontiguousarray(planes[z][window])
        present = {value: count for value, count in strokes.items() if (plane == value).any()}
        scribbles.swapaxes(0, axis)[z][window] = simulated_scribbles(plane, present, rng)
    return scribbles


def _around(objects: Bools) -> tuple[slice, ...]:
    """People draw a scan's background near the organ, not out in the air."""
    if not objects.any():
        return slice(None), slice(None)
    margin = int(_BACKGROUND_REACH * objects.sum() ** 0.5) + _MIN_BACKGROUND_REACH
    spans = ndimage.find_objects(objects.view(np.uint8))[0]
    return tuple(slice(max(span.start - margin, 0), span.stop + margin) for span in spans)


def _paths(inside: Bools, count: int, rng: Generator) -> list[Floats]:
    """Plan strokes on a small copy of the class's bounding box, and return (points, 2) each."""
    box = ndimage.find_objects(inside.view(np.uint8))[0]
    area = resize_ids(inside[box], shape_within(inside[box].shape, _PLANNING_PIXELS))
    if not area.any():
        return []
    scale = np.divide(inside[box].shape, area.shape)
    side = inside.size**0.5 / scale.mean()
    depth = ndimage.distance_transform_edt(np.pad(area, 1))[1:-1, 1:-1]
    parts = ndimage.label(area)[0]
    sizes = np.bincount(parts[area])
    large = np.flatnonzero(sizes >= _SMALLEST_PART * area.sum())
    untouched = np.ones(area.shape, bool)
    paths: list[Floats] = []
    for number in range(max(count, len(large))):
        free = np.full(area.shape, side) if not paths else ndimage.distance_transform_edt(untouched)
        allowed = parts == large[number] if number < len(large) else area
        room = np.minimum(depth, side / 8) * allowed
        path = _stroke(room, free, _LONGEST * side, rng)
        untouched[tuple(np.rint(path).astype(int).T)] = False
        paths.append((path + 0.5) * scale - 0.5 + [box[0].start, box[1].start])
    return paths


def _stroke(room: Floats, free: Floats, longest: float, rng: Generator) -> Floats:
    """Start deep inside and far from other strokes, and wander along the middle from there."""
    noise = ndimage.gaussian_filter(rng.normal(size=room.shape), max(room.shape) / 16)
    wandering = np.exp(_WANDERING * (noise - noise.mean()) / (noise.std() + 1e-9))
    point = np.unravel_index((room * free * wandering).argmax(), room.shape)
    passable = room >= min(_NARROWEST * room[point], room.max() / 3)
    costs = np.where(
        passable, wandering * (room[point] / np.maximum(room, 1e-9)) ** _MIDDLE_POWER, np.inf
    )
    for reach in (longest / 2, longest):  # To one end, and from there to the other.
        router = MCP_Geometric(costs)
        travelled = router.find_costs([point])[0]
        within = np.where(travelled <= _DETOUR * reach, travelled + 1, 0)
        point = np.unravel_index(
            (within * (free + 1) ** 0.5 * room**_END_ROOM_POWER).argmax(), room.shape
        )
    path = np.array(router.traceback(point), float)
    smooth: Floats = ndimage.gaussian_filter1d(path, len(path) / 16, axis=0, mode="nearest")
    return smooth
