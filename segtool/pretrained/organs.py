"""Choose an organ among SAM's masks on one slice of a scan.

In a photo, a click usually means the whole thing. In a scan that would be the body, and what is
meant is one tissue. So the masks are judged by how even they are, beside SAM's own confidence.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from segtool.core.arrays import TINY, Array, Bools, Floats
from segtool.pretrained.candidates import box_of
from segtool.pretrained.sam import Encoding, Point

# A mask whose brightness spreads twice as much needs about 0.4 more confidence. Spreads count from
# this share of the slice's own, so that a plain speck does not win.
_SPREAD_WEIGHT = 0.6
_MIN_SPREAD = 0.05
_BOX_WEIGHT = 2  # Of the IoU between the box and that around a mask.


def organ_logits(
    encoding: Encoding, brightness: Array, points: Sequence[Point], box: Floats | None
) -> Floats:
    """Return the best mask's logits. `brightness` lies on SAM's grid."""
    candidates = encoding.masks(points, box)
    if box is not None and not points:  # An organ usually covers the middle of its box.
        y, x = box.mean(axis=0).tolist()
        candidates += encoding.masks([(y, x, True)], box) + encoding.masks([(y, x, True)])

    def merit(logits: Floats, confidence: float) -> float:
        inside = _parts_under(points, logits > 0)
        if not inside.any():
            return -np.inf
        spread = brightness[inside].std() / (brightness.std() + TINY)
        fit = 0 if box is None else _overlap(box, box_of(inside))
        return float(
            confidence + _BOX_WEIGHT * fit - _SPREAD_WEIGHT * np.log(max(spread, _MIN_SPREAD))
        )

    logits = max(candidates, key=lambda mask: merit(mask.logits, mask.confidence)).logits
    return np.where(_parts_under(points, logits > 0), logits, -np.abs(logits))


def _overlap(box: Floats, other: Floats) -> float:
    shared = (np.minimum(box[1], other[1]) - np.maximum(box[0], other[0])).clip(0).prod()
    return float(shared / (np.ptp(box, axis=0).prod() + np.ptp(other, axis=0).prod() - shared))


def _parts_under(points: Sequence[Point], mask: Bools) -> Bools:
    """Return the parts of a mask that the points lie on. A box has none, and keeps all."""
    if not points:
        return mask
    parts, _ = ndimage.label(mask)
    return np.asarray(mask & np.isin(parts, [parts[int(y), int(x)] for y, x, _ in points]))
