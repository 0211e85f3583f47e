"""Move the borders between classes onto the image's edges, one level of the pyramid at a time.

Only pixels near a border are looked at, so the work follows the outline and not the area. Each
chooses between its own class and the nearest other one, and takes the class whose pixels around it
look more like it.
"""

from functools import partial

import numpy as np

from segtool.core.arrays import Array, Bools, Floats, Ints
from segtool.core.resample import least_level, resize_plane
from segtool.core.scores import first_largest
from segtool.core.threads import in_parallel, strips

# The neighbours that vote on a pixel, nearest first.
_IN_PLANE_OFFSETS = np.array(
    [
        *[(0, 1), (1, 0), (0, -1), (-1, 0)],
        *[(1, 1), (1, -1), (-1, 1), (-1, -1)],
        *[(0, 2), (2, 0), (0, -2), (-2, 0)],
        *[(2, 2), (2, -2), (-2, 2), (-2, -2)],
        *[(0, 4), (4, 0), (0, -4), (-4, 0)],
    ]
)
# In pixels. Thicker slices show too little of each other to move a border.
_MAX_VOTING_THICKNESS = 2.5
# Two colours are alike within this share of the local variance.
_COLOUR_TOLERANCE = 0.6
# At 0, a class's like-coloured neighbours are counted; at 1 their share is, so a thin part can
# grow.
_CLASS_BALANCE = 0.4
# What an adjacent neighbour counts whatever its colour, which keeps borders smooth.
_SMOOTHNESS = 0.5
# A class gains up to 1 if all its neighbours look just like the pixel, as at the foot of a tooth
# that was too fine for the level before. The share that does is raised to this power.
_PURITY_POWER = 8
# The weight of the scores, at the level that has them, and the log-odds from which they say no
# more.
_SCORE_WEIGHT = 0.25
_MAX_SCORE = 1.5
# The farthest that a border moves in one level, in pixels.
_MAX_ROUNDS = 16
# So many pixels, with their neighbours, fit in the processor's cache.
_BLOCK_PIXELS = 3000
# These keep a logarithm finite for a class that has no neighbour, or none that is alike.
_MIN_COUNT = 1e-3
_MIN_VOTES = 1e-9

# `edge_contrast` compares a border with lines this share of the objects' size away, or so many
# pixels.
_COMPARISON_SHIFT = 1 / 60
_MIN_COMPARISON_SHIFT = 3


class _Neighbourhood:
    """The voting neighbours in an array of some shape. The first `adjacent` touch the pixel."""

    def __init__(self, shape: tuple[int, ...], thickness: float) -> None:
        axes = len(shape)
        offsets = np.pad(_IN_PLANE_OFFSETS, [(0, 0), (axes - 2, 0)])
        self.adjacent = 4
        if axes == 3 and thickness < _MAX_VOTING_THICKNESS:
            through = np.outer([1, -1, 2, -2], [1, 0, 0])
            offsets = np.vstack([through[:2], offsets, through[2:]])
            self.adjacent = 6
        lengths = np.linalg.norm(offsets * [thickness, 1, 1][-axes:], axis=1)
        self.nearness = 1 / np.maximum(lengths, 1).astype(np.float32)
        self._shape = shape
        self._offsets = offsets.T[..., None]
        self._flat_offsets = (offsets @ np.cumprod([1, *shape[:0:-1]])[::-1])[:, None]
        self._inner_start = offsets.max(axis=0)[:, None]
        self._inner_stop = np.c_[list(shape)] - self._inner_start

    def around(self, pixels: Ints, count: int | None = None) -> Ints:
        """Return (neighbours, pixels) flat positions, repeating the frame."""
        neighbours: Ints = pixels + self._flat_offsets[:count]
        coordinates = np.array(np.unravel_index(pixels, self._shape))
        is_outer = ((coordinates < self._inner_start) | (coordinates >= self._inner_stop)).any(0)
        if is_outer.any():
            shifted = coordinates[:, None, is_outer] + self._offsets[:, :count]
            neighbours[:, is_outer] = np.ravel_multi_index(tuple(shifted), self._shape, "clip")
        return neighbours


def labels_on_edges(
    scores: Floats, pyramid: list[Array], scribbles: Array, thickness: float = 1
) -> Array:
    """Return class indices at the pyramid's finest level, from small planes of log-odds.

    `thickness` is that of a volume's slices, in pixels. Scribbled pixels keep their class.
    """
    first_level = least_level(pyramid, scores.shape)
    resized = np.stack([resize_plane(plane, pyramid[first_level].shape[1:]) for plane in scores])
    labels = first_largest(resized)
    level_scores: Floats | None = resized.clip(-_MAX_SCORE, _MAX_SCORE, out=resized)
    for level in range(first_level, -1, -1):
        step = 1 << level
        neighbourhood = _Neighbourhood(labels.shape, thickness / step)
        level_scribbles = scribbles[..., ::step, ::step]
        _move_borders(labels, pyramid[level], level_scribbles, level_scores, neighbourhood)
        if level:
            labels = _doubled(labels, pyramid[level - 1].shape[-2:])
            level_scores = None
    return labels


def edge_contrast(labels: Array, levels: Array) -> float:
    """Return the image's contrast across the labels' borders, over that a little way beside them.

    It is about 1 for a coarse mask, and well above for one that follows the edges. A volume is
    measured within its slices.
    """
    is_border = labels[..., 1:, 1:] != labels[..., :-1, 1:]
    is_border |= labels[..., 1:, 1:] != labels[..., 1:, :-1]
    is_border = is_border.reshape(-1, *is_border.shape[-2:]).any(axis=0)
    height, width = is_border.any(axis=1).sum(), is_border.any(axis=0).sum()
    shift = max(round(_COMPARISON_SHIFT * (height * width) ** 0.5), _MIN_COMPARISON_SHIFT)
    contrast = _contrast_ratio(labels, levels, shift, slack=1)
    if labels.ndim == 3 and _contrast_ratio(labels, levels, 1, slack=0) < 1:
        return 1  # In an organ of few voxels, a border that is one voxel off is far off.
    return contrast


def _contrast_ratio(labels: Array, levels: Array, shift: int, slack: int) -> float:
    """An edge still counts as on a border if it is `slack` pixels from it."""
    shifts = np.array([[0], [-shift], [shift]])
    on_border = beside_border = _MIN_VOTES
    for plane, bands in ((labels, levels), (labels.swapaxes(-1, -2), levels.swapaxes(-1, -2))):
        *rows, x = np.nonzero(plane[..., 1:] != plane[..., :-1])
        last_column = plane.shape[-1] - 1
        before, after = (
            np.array([band[*rows, columns.clip(0, last_column)] for band in bands], np.float32)
            for columns in (x + shifts - slack, x + shifts + 1 + slack)
        )
        contrast = np.sqrt(np.abs(after - before).sum(axis=0)).sum(axis=1)
        on_border += contrast[0]
        beside_border += contrast[1:].mean()
    return float(on_border / beside_border)


def _doubled(labels: Array, shape: tuple[int, ...]) -> Array:
    # Times 257, each byte of a 16-bit number holds the label.
    wide = (labels.astype(np.uint16) * np.uint16(257)).view(np.uint8)[..., : shape[1]]
    return wide.take(np.arange(shape[0]) // 2, axis=-2)


def _move_borders(
    labels: Array,
    levels: Array,
    scribbles: Array,
    scores: Floats | None,
    neighbourhood: _Neighbourhood,
) -> None:
    """Change the class indices of one level in place."""
    find_border = partial(_pin_and_find_border, labels, scribbles, neighbourhood.adjacent // 2)
    active = np.concatenate(in_parallel(find_border, strips(labels.shape)))
    vote = partial(_vote, labels, levels.reshape(len(levels), -1), scores, neighbourhood)
    for _ in range(_MAX_ROUNDS):
        active = active[scribbles[np.unravel_index(active, labels.shape)] == 0]
        if not len(active):
            return
        blocks = [active[at : at + _BLOCK_PIXELS] for at in range(0, len(active), _BLOCK_PIXELS)]
        changed, new_classes = map(np.concatenate, zip(*in_parallel(vote, blocks), strict=True))
        labels.reshape(-1)[changed] = new_classes
        adjacent = np.sort(neighbourhood.around(changed, neighbourhood.adjacent), axis=None)
        active = adjacent[np.diff(adjacent, prepend=-1) > 0]


def _pin_and_find_border(labels: Array, scribbles: Array, axes: int, rows: slice) -> Ints:
    """Give some rows' scribbled pixels their class, and return the pixels beside another class."""
    padded = slice(max(rows.start - 1, 0), rows.stop + 1)
    unpadded = slice(rows.start - padded.start, rows.stop - padded.start)
    block = np.where(scribbles[padded] > 0, scribbles[padded] - 1, labels[padded])
    labels[rows] = block[unpadded]
    is_border: Bools = np.zeros(block.shape, bool)
    for axis in range(-axes, 0):
        along_axis = block.swapaxes(0, axis)
        differs = along_axis[1:] != along_axis[:-1]
        is_border.swapaxes(0, axis)[1:] |= differs
        is_border.swapaxes(0, axis)[:-1] |= differs
    pixels: Ints = np.flatnonzero(is_border[unpadded]) + rows.start * labels[0].size
    return pixels


def _vote(
    labels: Array, bands: Array, scores: Floats | None, neighbourhood: _Neighbourhood, pixels: Ints
) -> tuple[Ints, Array]:
    """Return those of the pixels that change class, and their new classes."""
    neighbours = neighbourhood.around(pixels)
    neighbour_classes = labels.take(neighbours)
    current = rival = labels.take(pixels)
    for side in neighbour_classes[: neighbourhood.adjacent]:
        rival = np.where(side != current, side, rival)
    squares = np.zeros(neighbours.shape, np.float32)
    for band in bands:
        step = np.subtract(band.take(neighbours), band.take(pixels), dtype=np.float32)
        squares += np.square(step, out=step)
    squares /= -(_COLOUR_TOLERANCE * squares.mean(axis=0) + 1)
    similarity = np.exp(squares, out=squares)

    def support_for(classes: Array) -> Floats:
        members = (neighbour_classes == classes).astype(np.float32)
        count = members.sum(axis=0) + _MIN_COUNT
        similar = np.einsum("ij,ij->j", members, similarity)
        votes = similar + _SMOOTHNESS * (neighbourhood.nearness @ members)
        support: Floats = np.log(votes + _MIN_VOTES)
        support += (similar / count) ** _PURITY_POWER
        support -= _CLASS_BALANCE * np.log(count)
        if scores is not None:
            support += _SCORE_WEIGHT * scores.take(classes.astype(np.intp) * labels.size + pixels)
        return support

    changes = support_for(rival) > support_for(current)
    return pixels[changes], rival[changes]
