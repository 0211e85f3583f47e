"""Find things among the strokes, strip by strip, however much of the photo they cover."""

from collections.abc import Iterator

import numpy as np

from segtool.core.arrays import Array, Floats, Ints
from segtool.core.ids import run_starts, tally
from segtool.core.resample import covering
from segtool.core.threads import strips


def order_of_appearance(marks: Array) -> Ints:
    """Return the classes in the order in which a scan of the rows meets them."""
    met: dict[int, None] = {}
    for rows in strips(marks.shape):
        flat = marks[rows].ravel()
        values, firsts = np.unique(flat[run_starts(flat)], return_index=True)
        met |= dict.fromkeys(values[np.argsort(firsts)].tolist())
    return np.array([mark - 1 for mark in met if mark], np.uint8)


def marked_in(regions: Ints, count: int, marks: Array, classes: int) -> Floats:
    """Count each class's stroke pixels in each region of a smaller map, as (classes, count)."""
    counts = np.zeros(classes * count)
    row_of = covering(np.arange(marks.shape[0]), marks.shape[0], regions.shape[0])
    column_of = covering(np.arange(marks.shape[1]), marks.shape[1], regions.shape[1])
    for pixels, owners in _marked(marks):
        y, x = np.divmod(pixels, marks.shape[1])
        counts += np.bincount(owners * count + regions[row_of[y], column_of[x]], None, len(counts))
    return counts.reshape(classes, count)


def sample_pixels(marks: Array, per_class: int, unmarked: int, rng: np.random.Generator) -> Ints:
    """Return flat positions of random pixels, with at least about so many of each kind."""
    counts = np.array([count for mark, count in tally(marks, "The strokes").items() if mark])
    chance = (2 * per_class + 30) / counts
    drawn = [at[rng.random(len(at)) < chance[owners]] for at, owners in _marked(marks)]
    tries = unmarked * marks.size // max(marks.size - counts.sum(), marks.size // 20, 1)
    anywhere = rng.choice(marks.size, min(tries + 100, marks.size), replace=False)
    return np.concatenate([*drawn, anywhere[marks[np.divmod(anywhere, marks.shape[1])] == 0]])


def _marked(marks: Array) -> Iterator[tuple[Ints, Ints]]:
    """Yield flat positions of stroke pixels, and their classes."""
    for rows in strips(marks.shape):
        flat = marks[rows].ravel()
        pixels = np.flatnonzero(flat > 0)
        yield pixels + rows.start * marks.shape[1], flat[pixels].astype(np.intp) - 1
