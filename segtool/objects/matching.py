"""Score objects against the true ones: which were found, and which were split or merged."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from segtool.core.arrays import Array

# As in Cellpose and StarDist, two objects match from such an IoU, and each matches at most once.
_THRESHOLDS = np.arange(50, 100, 5) / 100
# As in Caicedo et al. 2019, an object is split or merged if it overlaps several by more than this.
_PIECE_IOU = 0.1


def object_scores(predicted: Array, truth: Array) -> dict[str, float]:
    """Return the figures of reports, given objects that are numbered from 1 amid 0."""
    ious = _ious(predicted, truth)
    predicted_count, true_count = ious.shape
    matches = np.array([_match_count(ious >= threshold) for threshold in _THRESHOLDS])
    total = predicted_count + true_count
    f1 = 2 * matches / total if total else np.ones(len(matches))  # Nothing to find, none found.
    pieces = ious > _PIECE_IOU
    return {
        "f1": float(f1[0]),
        "mean_f1": float(f1.mean()),
        "objects": predicted_count,
        "true_objects": true_count,
        "matched": int(matches[0]),
        "splits": int((pieces.sum(axis=0) > 1).sum()),
        "merges": int((pieces.sum(axis=1) > 1).sum()),
    }


def _ious(predicted: Array, truth: Array) -> sparse.csr_array:
    """Return (predicted, true) IoUs. Only the pairs that overlap take room."""
    predicted_areas = np.bincount(predicted[predicted > 0], minlength=1)[1:]
    true_areas = np.bincount(truth[truth > 0], minlength=1)[1:]
    both = (predicted > 0) & (truth > 0)
    pairs = predicted[both] - 1, truth[both] - 1
    shape = len(predicted_areas), len(true_areas)
    overlaps = sparse.coo_array((np.ones(len(pairs[0])), pairs), shape)
    overlaps.sum_duplicates()
    overlaps.data /= predicted_areas[overlaps.row] + true_areas[overlaps.col] - overlaps.data
    return overlaps.tocsr()


def _match_count(is_pair: sparse.csr_array) -> int:
    return int((csgraph.maximum_bipartite_matching(is_pair) >= 0).sum())
