"""Move the borders between classes onto the image's edges, one level of the pyramid at a time.

Only pixels near a border are looked at, so the work follows the outline and not the area. Each
is claimed by its own class and by the nearest other one, and goes to the class whose pixels
around it look more like it.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from segtool.core.arrays import Array, Bools, Floats, Ints
from segtool.core.resample import least_level, resize_plane
from segtool.core.scores import first_largest
from segtool.core.threads import in_parallel, strips

# Where a pixel looks, nearest first.
_IN_PLANE = np.array(
    [
        *[(0, 1), (1, 0), (0, -1), (-1, 0)],
        *[(1, 1), (1, -1), (-1, 1), (-1, -1)],
        *[(0, 2), (2, 0), (0, -2), (-2, 0)],
        *[(2, 2), (2, -2), (-2, 2), (-2, -2)],
        *[(0, 4), (4, 0), (0, -4), (-4, 0)],
    ]
)
_SURE = 1.5  # Surer scores still say nothing of single pixels.
_THICK = 2.5  # Pixels. Thicker slices show too little of each other to move a border.
_BLOCK = 3000  # Pixels whose surroundings fit in the processor's cache.


@dataclass(frozen=True)
class EdgeRules:
    """How a pixel on a border is decided.

    Attributes:
        tolerance: Colours are alike within this share of the local variance.
        fairness: At 0 the look-alikes are counted; at 1 their share of each class is, which lets
            a thin part grow.
        trust: Weight of the class scores, at the level where there are any.
        tidiness: What a neighbour counts whatever its colour, which keeps borders smooth.
        purity: Weight of a class's neighbours all looking just like the pixel, as at the foot of a
            tooth that was too fine for the level before.
        rounds: The farthest that a border moves in a level, in pixels.
    """

    tolerance: float = 0.6
    fairness: float = 0.4
    trust: float = 0.25
    tidiness: float = 0.5
    purity: float = 1.0
    rounds: int = 16


@dataclass(frozen=True)
class _Neighbours:
    """(axes, count, 1) offsets, of which the first few `sides` touch the pixel."""

    offsets: Ints
    nearness: Floats
    sides: int

    @classmethod
    def of(cls, axes: int, thickness: float) -> "_Neighbours":
        """Return those in the plane and, given thin slices, those above and below too."""
        offsets, sides = np.pad(_IN_PLANE, [(0, 0), (axes - 2, 0)]), 4
        if axes == 3 and thickness < _THICK:
            through = np.outer([1, -1, 2, -2], [1, 0, 0])
            offsets, sides = np.vstack([through[:2], offsets, through[2:]]), 6
        lengths = np.linalg.norm(offsets * [thickness, 1, 1][-axes:], axis=1)
        return cls(offsets.T[..., None], 1 / np.maximum(lengths, 1).astype(np.float32), sides)

    def around(self, pixels: Ints, shape: tuple[int, ...], count: int | None = None) -> Ints:
        """Return (count, pixels) flat positions, repeating the frame."""
        offsets, places = self.offsets[:, :count], np.array(np.unravel_index(pixels, shape))
        strides = np.cumprod([1, *shape[:0:-1]])[::-1]
        around: Ints = pixels + (strides @ offsets[..., 0])[:, None]
        reach = offsets.max(axis=1)
        outer = np.flatnonzero(
            ((places < reach) | (places >= np.c_[list(shape)] - reach)).any(axis=0)
        )
        if len(outer):
            around[:, outer] = np.ravel_multi_index(
                tuple(places[:, None, outer] + offsets), shape, "clip"
            )
        return around


def enlarge(
    scores: Floats, pyramid: list[Array], scribbles: Array, rules: EdgeRules, thickness: float = 1
) -> Array:
    """Return classes at the pyramid's finest level, from small planes of scores.

    `thickness` is that of a volume's slices, in pixels.
    """
    start = least_level(pyramid, scores.shape)
    resized = np.stack([resize_plane(plane, pyramid[start].shape[1:]) for plane in scores])
    labels = first_largest(resized)
    guide: Floats | None = resized.clip(-_SURE, _SURE, out=resized)
    for k in range(start, -1, -1):
        neighbours = _Neighbours.of(labels.ndim, thickness / (1 << k))
        own = scribbles[..., :: 1 << k, :: 1 << k]
        _follow_edges(labels, pyramid[k], own, guide, neighbours, rules)
        if k:
            labels, guide = _doubled(labels, pyramid[k - 1].shape[-2:]), None
    return labels


def _doubled(labels: Array, shape: tuple[int, ...]) -> Array:
    # Times 257, each byte of a 16-bit number holds the label.
    wide = (labels.astype(np.uint16) * np.uint16(257)).view(np.uint8)[..., : shape[1]]
    return wide.take(np.arange(shape[0]) // 2, axis=-2)


def _follow_edges(
    labels: Array,
    levels: Array,
    scribbles: Array,
    scores: Floats | None,
    neighbours: _Neighbours,
    rules: EdgeRules,
) -> None:
    """Mend (H, W) class indices in place. Marked pixels take and keep their class."""
    find = partial(_pin_and_find_border, labels, scribbles, neighbours.sides // 2)
    active, flat = np.concatenate(in_parallel(find, strips(labels.shape))), labels.reshape(-1)
    decide = partial(_changes, labels, levels.reshape(len(levels), -1), scores, neighbours, rules)
    for _ in range(rules.rounds):
        active = active[scribbles[np.unravel_index(active, labels.shape)] == 0]
        if not len(active):
            return
        blocks = [active[start : start + _BLOCK] for start in range(0, len(active), _BLOCK)]
        changed, classes = map(np.concatenate, zip(*in_parallel(decide, blocks), strict=True))
        flat[changed] = classes
        beside = np.sort(neighbours.around(changed, labels.shape, neighbours.sides), axis=None)
        active = beside[np.diff(beside, prepend=-1) > 0]


def _pin_and_find_border(labels: Array, scribbles: Array, axes: int, rows: slice) -> Ints:
    top, bottom = max(rows.start - 1, 0), rows.stop + 1
    marked = scribbles[top:bottom]
    block = np.where(marked > 0, marked - 1, labels[top:bottom])
    own = slice(rows.start - top, rows.stop - top)
    labels[rows] = block[own]
    border: Bools = np.zeros(block.shape, bool)
    for axis in range(-axes, 0):
        line, found = block.swapaxes(0, axis), border.swapaxes(0, axis)
        differs = line[1:] != line[:-1]
        found[1:] |= differs
        found[:-1] |= differs
    pixels: Ints = np.flatnonzero(border[own]) + rows.start * labels[0].size
    return pixels


def _changes(
    labels: Array,
    bands: Array,
    scores: Floats | None,
    neighbours: _Neighbours,
    rules: EdgeRules,
    pixels: Ints,
) -> tuple[Ints, Array]:
    """Return those of the pixels that change class, and their new classes."""
    around = neighbours.around(pixels, labels.shape)
    own, seen = labels.take(pixels), labels.take(around)
    rival = own
    for side in seen[: neighbours.sides]:
        rival = np.where(side != own, side, rival)
    squares = np.zeros(around.shape, np.float32)
    for band in bands:
        step = np.subtract(band.take(around), band.take(pixels), dtype=np.float32)
        squares += np.square(step, out=step)
    squares /= -(rules.tolerance * squares.mean(axis=0) + 1)
    alike = np.exp(squares, out=squares)

    def claim(classes: Array) -> Floats:
        members = (seen == classes).astype(np.float32)
        count = members.sum(axis=0) + 1e-3
        matches = np.einsum("ij,ij->j", members, alike)
        strength: Floats = np.log(matches + rules.tidiness * (neighbours.nearness @ members) + 1e-9)
        strength += rules.purity * (matches / count) ** 8
        strength -= rules.fairness * np.log(count)
        if scores is not None:
            strength += rules.trust * scores.take(classes.astype(np.intp) * labels.size + pixels)
        return strength

    lost = claim(rival) > claim(own)
    return pixels[lost], rival[lost]


def edge_fit(labels: Array, levels: Array) -> float:
    """Return the image's contrast across the labels' borders, over that a little way beside them.

    It is about 1 for a coarse mask, and well above for one that follows the edges.
    """
    shift, on, off = max(round(labels.size**0.5 / 120), 3), 1e-9, 1e-9
    for own, planes in ((labels, levels), (labels.T, levels.swapaxes(1, 2))):
        y, x = np.nonzero(own[:, 1:] != own[:, :-1])
        ends = (x + np.array([[0], [-shift], [shift]]) + np.array([-1, 2])[:, None, None]).clip(
            0, own.shape[1] - 1
        )
        before, after = planes[:, y, ends].swapaxes(0, 1).astype(np.float32)
        steps = np.sqrt(np.abs(after - before).sum(axis=0)).sum(axis=1)
        on, off = on + steps[0], off + steps[1:].mean()
    return float(on / off)
