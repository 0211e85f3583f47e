"""Add SAM's masks to the graph cut's scores, each as far as it can be trusted."""

import numpy as np
from scipy import ndimage

from segtool.core.arrays import EIGHT_NEIGHBOURS, Array, Bools, Floats, Ints
from segtool.core.levels import displayed
from segtool.core.prompts import Prompts
from segtool.core.resample import resize_ids, resize_plane, shape_within
from segtool.core.scores import first_largest
from segtool.features.cache import ImageFeatures
from segtool.pretrained import sam
from segtool.pretrained.candidates import ClassPrompts, candidates_for, points_on
from segtool.pretrained.choice import combined_logits
from segtool.pretrained.sharpen import sharpened_classes

_GRID_SHAPE = (sam.GRID, sam.GRID)
# The graph cut's log-odds say ever less past this. The choice network is fitted to it.
_GRAPH_SATURATION = 5.5
# The result has at most so many pixels, and pixels times classes, which bounds its memory.
_MAX_PIXELS = 1 << 20
_MAX_VALUES = 1 << 24
# The last mask is given as logits of this size, blurred by so many cells.
_LAST_LOGIT = 8
_LAST_BLUR = 1
# On each side of a mask. Given many at once, SAM does worse.
_MAX_POINTS = 8


def encoding_of(features: ImageFeatures, name: str) -> sam.Encoding:
    """Encode an image, once."""
    image = features.image
    return features.cached(
        ("encoding", name), lambda: sam.encode(name, displayed(image.flattened(), image.valid))
    )


def add_sam(scores: Floats, features: ImageFeatures, initial: Prompts, name: str) -> Floats:
    """Return new planes of log-odds, given those that the initial prompts have led to."""
    encoding = encoding_of(features, name)
    graph = on_grid(scores)
    fused: Floats
    if initial.rough is None:
        fused = _prompted_logits(encoding, initial, graph) + graph_term(graph)
    else:
        fused = sharpened_classes(encoding, graph, initial.classes.objects()).odds
    ignored = _around_ignored_strokes(first_largest(fused), first_largest(graph), initial)
    return enlarged(np.where(ignored, graph, fused), features.image.shape)


def _prompted_logits(encoding: sam.Encoding, initial: Prompts, graph: Floats) -> Floats:
    """Return each class's logits from its strokes or its box."""
    prompts = class_prompts_of(initial, graph)
    logits = np.full(graph.shape, -np.inf, np.float32)
    for k, class_prompts in prompts.items():
        logits[k] = combined_logits(candidates_for(encoding, class_prompts), class_prompts)
    if len(prompts) == len(graph) == 2:
        logits = (logits - logits[::-1]) / 2
    # A class that SAM was not prompted for is whatever the others are not.
    return np.where(np.isfinite(logits), logits, -logits.max(axis=0) if prompts else 0)


def corrected_logits(
    encoding: sam.Encoding, mask: Bools, inside: Bools, outside: Bools, new: Ints, is_inside: bool
) -> Floats:
    """Give the decoder an object's last mask, and points on its prompts.

    `inside` and `outside` are the pixels under those, and `new` is (n, 2) of the latest.
    """

    def cells_on(pixels: Ints) -> Bools:
        cells = np.zeros(_GRID_SHAPE, bool)
        cells[*((pixels + 0.5) * sam.GRID / mask.shape).astype(np.intp).T] = True
        return cells

    points = points_on(cells_on(new), 1, is_inside)
    for pixels, side in ((inside, True), (outside, False)):
        parts, count = ndimage.label(cells_on(np.argwhere(pixels)), EIGHT_NEIGHBOURS)
        if count > _MAX_POINTS:
            points += points_on(parts > 0, _MAX_POINTS, side)
        else:
            points += [points_on(parts == n + 1, 1, side)[0] for n in range(count)]
    shares = resize_plane(np.uint8(255) * resize_ids(mask, (2 * sam.GRID,) * 2), _GRID_SHAPE) / 255
    previous = _LAST_LOGIT * (2 * ndimage.gaussian_filter(shares, _LAST_BLUR) - 1)
    return encoding.masks(list(dict.fromkeys(points)), previous=previous)[0].logits


def on_grid(planes: Array) -> Floats:
    """Bring (classes, H, W) to SAM's grid."""
    return np.stack([resize_plane(plane.astype(np.float32), _GRID_SHAPE) for plane in planes])


def enlarged(planes: Floats, shape: tuple[int, ...]) -> Floats:
    """Bring (classes, GRID, GRID) to an image's shape or, if that is large, to its aspect."""
    shape = shape_within(shape, min(_MAX_PIXELS, _MAX_VALUES // len(planes)))
    return np.stack([resize_plane(plane.astype(np.float32), shape) for plane in planes])


def graph_term(graph: Floats) -> Floats:
    """Return what the graph cut's log-odds add to SAM's logits."""
    return np.asarray(np.tanh(graph / _GRAPH_SATURATION))


def class_prompts_of(initial: Prompts, graph: Floats) -> dict[int, ClassPrompts]:
    """Return what is known of each class that SAM is prompted for, by its index."""
    strokes = _counts_on_grid(initial) > 0
    graph_labels = first_largest(graph)
    classes = initial.classes
    # SAM knows things and not backgrounds, so it is prompted for the objects wherever they are
    # known.
    objects_are_known = initial.is_outlined() or (
        len(classes) == 2 and classes.foreground is not None
    )
    prompted = np.flatnonzero(classes.objects() | (not objects_are_known)).tolist()
    prompts = {}
    for k in prompted:
        box = None
        if initial.box is not None and not strokes.any():
            box = np.reshape(initial.box, (2, 2))[:, ::-1] / initial.scribbles.shape * sam.GRID
        if box is not None or strokes[k].any():
            others = strokes.any(axis=0) & ~strokes[k]
            is_multiclass = len(classes) > 2
            prompts[k] = ClassPrompts(strokes[k], others, graph_labels == k, box, is_multiclass)
    return prompts


def _counts_on_grid(prompts: Prompts) -> Floats:
    """Count each class's scribbled pixels in the cells of SAM's grid."""
    cells = np.arange(sam.GRID**2).reshape(_GRID_SHAPE)
    return prompts.counts_in(cells, cells.size).reshape(-1, *_GRID_SHAPE)


def _around_ignored_strokes(labels: Array, graph_labels: Array, initial: Prompts) -> Bools:
    """Find where the graph cut gives a class more than SAM does, with a stroke on its side."""
    regions = np.zeros(_GRID_SHAPE, bool)
    for k, scribbled in enumerate(_counts_on_grid(initial) > 0):
        # A stroke that SAM mostly leaves out, unlike one that strays over an edge.
        strokes, _ = ndimage.label(scribbled, EIGHT_NEIGHBOURS)
        sizes = np.bincount(strokes[scribbled], minlength=1)
        left_out = np.bincount(strokes[scribbled], labels[scribbled] != k, minlength=1)
        is_ignored = (left_out > sizes / 2)[strokes]
        # Slivers along SAM's outline would join all disputed areas into one.
        disputed = ndimage.binary_opening((graph_labels == k) & (labels != k), border_value=1)
        areas, _ = ndimage.label(disputed | is_ignored)
        regions |= np.isin(areas, areas[is_ignored])
    return regions
