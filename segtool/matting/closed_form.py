"""Closed-form matting (Levin, Lischinski and Weiss 2008), on the unknown pixels alone.

PyMatting has this too. It is not used because its first import
compiles Numba code for about a minute, which is far longer than a matte takes.
"""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse import linalg

from segtool.core.arrays import EIGHT_NEIGHBOURS, Array, Bools, Floats

_WINDOW = np.indices((3, 3)).reshape(2, -1) - 1
_PULL = 1e-7  # Towards the start, so that a band with nothing known beside it has an answer.


def solved_alpha(colours: Floats, start: Array, unknown: Bools, epsilon: float) -> Floats:
    """Minimise a' L a over the unknown pixels, given (3, H, W) colours from 0 to 1."""
    if not unknown.any():
        return start.astype(np.float32)
    y, x = np.nonzero(ndimage.binary_dilation(unknown, EIGHT_NEIGHBOURS)[1:-1, 1:-1])
    windows = (y[:, None] + 1 + _WINDOW[0]) * unknown.shape[1] + x[:, None] + 1 + _WINDOW[1]
    centred = colours.reshape(3, -1).T[windows].astype(np.float64)
    centred -= centred.mean(axis=1, keepdims=True)
    spread = np.linalg.inv(centred.mT @ centred + epsilon * np.eye(3))
    blocks = np.eye(9) - 1 / 9 - centred @ spread @ centred.mT
    count = int(unknown.sum())
    numbers = np.where(unknown.ravel(), np.cumsum(unknown) - 1, count).astype(np.int32)[windows]
    # All known pixels share one last row and column, which are then dropped.
    places = numbers.repeat(9, axis=1).ravel(), np.tile(numbers, 9).ravel()
    system = sparse.csc_array((blocks.ravel(), places), (count + 1,) * 2)[:-1, :-1]
    known = np.einsum("nij,nj->ni", blocks, (start * ~unknown).ravel()[windows])
    right = _PULL * start[unknown] - np.bincount(numbers.ravel(), known.ravel(), count + 1)[:-1]
    system += _PULL * sparse.eye_array(count, format="csc")
    factors = linalg.splu(system, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    alpha = start.astype(np.float32)
    alpha[unknown] = factors.solve(right).clip(0, 1)
    return alpha
