"""The second rule, for every back end: a correction changes only what is joined to it."""

import numpy as np

from segtool.core.arrays import Array, Bools, Floats, Ints
from segtool.core.resample import Span, at_level, resize_ids, resize_plane, span_of
from segtool.refine.corrector import OWN, RIVAL, Correction
from segtool.refine.edges import labels_on_edges

# The log-odds of what the prompt's side holds already, and from which no edge overrules a gain.
_SURE_ODDS = 2.0
# In pixels of the level at which a gain is first found: how far its border may move to an edge,
_EDGE_REACH = 2
# and the margin that the edge stage needs to see around that.
_MARGIN = 6


def joined_gain(
    correction: Correction, window: Span, odds: Floats, instances: Array | None = None
) -> tuple[Span, Bools]:
    """Return a box, and the pixels in it that go over to the prompt's side.

    `odds` are that side's log-odds in a window, on a grid of any size. The gain has the prompt's
    own pixels, and is joined to them. It leaves out the other side's prompts, and any of the
    numbered `instances` that the prompt does not touch.
    """
    from scipy import ndimage  # Slow to import.

    level = _level_for(window, odds.shape, len(correction.pyramid))
    step = 1 << level
    unit = np.array([1, step, step][-odds.ndim :])
    held = correction.held[window][..., ::step, ::step]
    odds = resize_plane(odds.astype(np.float32), held.shape).copy()
    prompt = tuple(((correction.contradicted - _start_of(window)) // unit).T)
    is_joined = _joined_to(prompt, (odds > 0) & ~held)
    odds = np.where(held, np.float32(_SURE_ODDS), np.where(is_joined, odds, -np.abs(odds)))

    cells = tuple(
        slice(max(side.start - _MARGIN, 0), side.stop + _MARGIN)
        for side in span_of(is_joined) or ()
    )
    span = tuple(
        slice(outer.start + inner.start * size, min(outer.start + inner.stop * size, outer.stop))
        for outer, inner, size in zip(window, cells, unit.tolist(), strict=True)
    )
    marks = correction.marks[span]
    wanted = _on_edges(odds[cells], correction, span, level)
    reach = ndimage.maximum_filter(
        is_joined[cells], [1, 2 * _EDGE_REACH + 1, 2 * _EDGE_REACH + 1][-odds.ndim :]
    )
    core = ndimage.minimum_filter(odds[cells], [1, 3, 3][-odds.ndim :]) >= _SURE_ODDS
    wanted = (wanted | resize_ids(core, marks.shape)) & resize_ids(reach, marks.shape)
    wanted &= ~correction.held[span] & (marks != RIVAL)
    if instances is not None:
        wanted &= np.isin(instances[span], np.append(instances[*correction.contradicted.T], 0))
    return span, _joined_to(tuple((correction.contradicted - _start_of(span)).T), wanted)


def _level_for(window: Span, shape: tuple[int, ...], levels: int) -> int:
    """Return the coarsest level that is as fine as a grid, and has the window's corner."""
    rows, columns = window[-2:]
    return max(
        level
        for level in range(levels)
        if level == 0
        or (
            (rows.start | columns.start) % (1 << level) == 0
            and (rows.stop - rows.start) * (columns.stop - columns.start) >> 2 * level
            >= shape[-2] * shape[-1]
        )
    )


def _on_edges(odds: Floats, correction: Correction, span: Span, level: int) -> Bools:
    """Bring log-odds at a level to full size, with their border on the image's edges."""
    pyramid = [
        np.ascontiguousarray(levels[:, *at_level(span, k)])
        for k, levels in enumerate(correction.pyramid[: level + 1])
    ]
    spacing = correction.spacing
    thickness = spacing[0] / max(spacing[1:]) if len(spacing) == 3 else 1
    planes = np.array([odds, np.zeros_like(odds)])  # In the order of OWN and RIVAL.
    return np.asarray(
        labels_on_edges(planes, pyramid, correction.marks[span], thickness) == OWN - 1
    )


def _joined_to(pixels: tuple[Ints, ...], wanted: Bools) -> Bools:
    """Return some pixels, with all that is wanted and joined to them by whole sides."""
    from scipy import ndimage

    wanted[pixels] = True
    parts, count = ndimage.label(wanted)
    is_kept = np.zeros(count + 1, bool)
    is_kept[parts[pixels]] = True
    return np.asarray(is_kept[parts])


def _start_of(span: Span) -> list[int]:
    return [side.start for side in span]
