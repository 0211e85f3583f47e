"""Have SAM redraw a soft mask, object by object. The mask says what is meant, and SAM its edge."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from segtool.core.arrays import EIGHT_NEIGHBOURS, Bools, Floats
from segtool.core.scores import sigmoid, softmax
from segtool.pretrained.candidates import box_of, points_on
from segtool.pretrained.sam import GRID, MAX_LOGIT, Encoding

# Each object takes about a tenth of a second, so only so many of the largest are redrawn.
MAX_OBJECTS = 20
_MIN_CELLS = 30  # A smaller object is finer than SAM's grid.
_POINTS = 3
# SAM keeps within a box, and a rough mask lacks thin limbs. So the two boxes that it is prompted
# with are looser by these shares of their size.
_BOX_MARGINS = (0.03, 0.25)
# A candidate's merit is its IoU with the object, plus this much of SAM's own confidence. For the
# same reason, a cell that it adds counts only so much against it (Tversky's index).
_CONFIDENCE_WEIGHT = 0.5
_ADDED_WEIGHT = 0.5
_MERIT_SHARPNESS = 10
# An object that no candidate matches with this IoU is no thing that SAM knows, and stays as it is.
_MIN_IOU = 0.5
# The soft mask's log-odds count this much beside SAM's logits, and so decide where SAM wavers.
_ODDS_WEIGHT = 0.15
# What SAM leaves out of an object is asked about by itself, as one person of a group must be, if
# it is so many cells deep, has this share of the object's area, and has these log-odds.
_REST_DEPTH = 4
_REST_SHARE = 0.02
_REST_ODDS = 5
# Loose pieces and holes in SAM's mask are noise under this share of its area.
_SPECK_SHARE = 0.01
# In cells: how far beside an object SAM's word holds.
_REACH = 2


class Sharpened(NamedTuple):
    """Log-odds on SAM's grid, and the cells in which SAM had a say."""

    odds: Floats
    is_redrawn: Bools


def sharpened_classes(encoding: Encoding, planes: Floats, is_object: Bools) -> Sharpened:
    """Sharpen each class of objects in (classes, GRID, GRID) log-odds."""
    result = planes - planes[~is_object].max(axis=0, initial=-MAX_LOGIT)
    is_redrawn = np.zeros(planes.shape[1:], bool)
    for k in np.flatnonzero(is_object):
        result[k], cells = sharpened(encoding, planes[k] - np.delete(planes, k, 0).max(axis=0))
        is_redrawn |= cells
    return Sharpened(result, is_redrawn)


def sharpened(encoding: Encoding, odds: Floats) -> Sharpened:
    """Sharpen one class. Each of its connected parts is an object."""
    logits = np.full_like(odds, -MAX_LOGIT)
    is_redrawn = np.zeros(odds.shape, bool)
    waiting = _parts_of(odds > 0, _MIN_CELLS)
    for _ in range(MAX_OBJECTS):
        if not waiting:
            break
        part = waiting.pop(0)
        redrawn = _redrawn(encoding, part, odds)
        if redrawn is None:
            continue
        logits = np.maximum(logits, redrawn)
        is_redrawn |= part | (redrawn > 0)
        rest = ndimage.binary_opening(part & (logits <= 0) & (odds > _REST_ODDS), None, _REST_DEPTH)
        waiting += _parts_of(rest, _REST_SHARE * part.sum())
    is_left = (odds > 0) & ~is_redrawn
    is_redrawn = ndimage.binary_dilation(is_redrawn, EIGHT_NEIGHBOURS, _REACH, ~is_left)
    return Sharpened(np.where(is_redrawn, logits + _ODDS_WEIGHT * odds, odds), is_redrawn)


def _redrawn(encoding: Encoding, part: Bools, odds: Floats) -> Floats | None:
    """Return the mean logits of the candidates that match an object best, if any does.

    The mask itself is no prompt, since SAM would copy its faults.
    """
    depths = ndimage.distance_transform_edt(np.pad(part, 1))[1:-1, 1:-1]
    points = points_on(depths >= depths.max() / 2, _POINTS, inside=True)
    near, far = (_widened(box_of(part), margin) for margin in _BOX_MARGINS)
    candidates = encoding.masks([], near) + encoding.masks(points, far)
    logits = np.clip([mask.logits for mask in candidates], -MAX_LOGIT, MAX_LOGIT)
    beliefs = sigmoid(np.where(part, odds, -np.abs(odds)))
    ious = np.array([soft_iou(plane > 0, beliefs, _ADDED_WEIGHT) for plane in logits])
    if max(soft_iou(plane > 0, part.astype(np.float32)) for plane in logits) < _MIN_IOU:
        return None
    merits = ious + _CONFIDENCE_WEIGHT * np.array([mask.confidence for mask in candidates])
    mean = np.tensordot(softmax(_MERIT_SHARPNESS * merits), logits, 1).astype(np.float32)
    return _without_specks(mean, beliefs > 0.5)


def _widened(box: Floats, margin: float) -> Floats:
    slack = margin * (box[1] - box[0])
    return np.array([box[0] - slack, box[1] + slack]).clip(0, GRID)


def soft_iou(mask: Bools, beliefs: Floats, added_weight: float = 1) -> float:
    """Return the IoU that a mask can expect, given each cell's probability."""
    shared = beliefs[mask].sum()
    return float(shared / (beliefs.sum() + added_weight * (mask.sum() - shared) + 1))


def _without_specks(logits: Floats, part: Bools) -> Floats:
    """Turn over the small pieces and holes that contradict the object."""
    inside = logits > 0
    least = _SPECK_SHARE * inside.sum()
    for side, is_meant in ((inside, part), (~inside, ~part)):
        pieces, _ = ndimage.label(side)
        areas = np.bincount(pieces.ravel())
        is_noise = (areas < least) & (np.bincount(pieces.ravel(), is_meant.ravel()) < areas / 2)
        logits = np.where(side & is_noise[pieces], -logits, logits)
    return logits


def _parts_of(cells: Bools, least: float) -> list[Bools]:
    """Return the largest connected parts, which have at least so many cells."""
    parts, _ = ndimage.label(cells, EIGHT_NEIGHBOURS)
    areas = np.bincount(parts[cells], minlength=1)
    largest = np.argsort(-areas, kind="stable")[:MAX_OBJECTS]
    return [parts == number for number in largest if areas[number] >= max(least, _MIN_CELLS)]
