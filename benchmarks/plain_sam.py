"""SAM 2.1 by itself, prompted as well as we know how: the peer of --pretrained."""

import numpy as np
from scipy import ndimage

from segtool.core.arrays import EIGHT_NEIGHBOURS, Array
from segtool.core.levels import displayed
from segtool.core.resample import resize_plane
from segtool.pretrained import sam
from segtool.pretrained.candidates import points_on


def plain_sam(image: Array, scribbles: Array) -> Array:
    """Prompt for the object or, with more classes, for each, and take the largest logit."""
    encoding = sam.encode("sam2", displayed(image))
    classes = int(scribbles.max())
    if classes == 2:
        return np.where(_logits(encoding, scribbles, 1) > 0, 1, 2)
    return np.argmax([_logits(encoding, scribbles, k + 1) for k in range(classes)], axis=0) + 1


def plain_sam_from_click(image: Array, place: tuple[int, ...]) -> Array:
    """Take the mask that SAM is most confident of, as its makers' demo does."""
    encoding = sam.encode("sam2", displayed(image))
    y, x = np.add(place, 0.5) * sam.GRID / image.shape[:2]
    best = max(encoding.masks([(y, x, True)]), key=lambda mask: mask.confidence)
    return np.where(resize_plane(best.logits, image.shape[:2]) > 0, 1, 2)


def _logits(encoding: sam.Encoding, scribbles: Array, mark: int) -> Array:
    """Three points, the mask that agrees best, then up to six points on contradicted strokes."""
    strokes = scribbles == mark
    other = (scribbles != mark) & (scribbles > 0)

    def grid_points(pixels: Array, count: int, inside: bool) -> list[sam.Point]:
        down, across = sam.GRID / np.array(scribbles.shape)
        return [(y * down, x * across, inside) for y, x, _ in points_on(pixels, count, inside)]

    def disagreement(mask: sam.SamMask) -> float:
        inside = resize_plane(mask.logits, scribbles.shape) > 0
        return float((~inside[strokes]).mean() + inside[other].mean())

    points = grid_points(strokes, 3, True)
    mask = min(encoding.masks(points), key=disagreement)
    for _ in range(6):
        inside = resize_plane(mask.logits, scribbles.shape) > 0
        wrong = (strokes & ~inside) | (other & inside)
        if wrong.sum() <= 0.002 * np.count_nonzero(scribbles):
            break
        pieces = ndimage.label(wrong, EIGHT_NEIGHBOURS)[0]
        piece = pieces == np.bincount(pieces[wrong]).argmax()
        points += grid_points(piece, 1, bool(strokes[piece].mean() > 0.5))
        (mask,) = encoding.masks(points, previous=mask.logits)
    return resize_plane(mask.logits, scribbles.shape)
