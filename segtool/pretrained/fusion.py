"""Add SAM's masks to the graph cut's scores, each as far as it can be trusted."""

import numpy as np
from scipy import ndimage

from segtool.core.arrays import EIGHT_NEIGHBOURS, Array, Bools, Floats
from segtool.core.levels import displayed
from segtool.core.prompts import Prompts
from segtool.core.resample import resize_plane, shape_within
from segtool.core.scores import first_largest
from segtool.features.cache import ImageFeatures
from segtool.pretrained import sam
from segtool.pretrained.candidates import ClassPrompts, box_of, candidates_for
from segtool.pretrained.choice import combined_logits
from segtool.pretrained.clicks import add_clicks

_GRID_SHAPE = (sam.GRID, sam.GRID)
# The graph cut's log-odds say ever less past this. The choice network is fitted to it.
_GRAPH_SATURATION = 5.5
# The result has at most so many pixels, and pixels times classes, which bounds its memory.
_MAX_PIXELS = 1 << 20
_MAX_VALUES = 1 << 24


def encoding_of(features: ImageFeatures, name: str) -> sam.Encoding:
    """Encode an image, once."""
    image = features.image
    return features.cached(
        ("encoding", name), lambda: sam.encode(name, displayed(image.flattened(), image.valid))
    )


def add_sam(
    scores: Floats,
    features: ImageFeatures,
    initial: Prompts,
    corrections: Prompts | None,
    name: str,
) -> Floats:
    """Return new planes of log-odds, given those that the initial prompts have led to."""
    encoding = encoding_of(features, name)
    graph = on_grid(scores)
    prompts = class_prompts_of(initial, graph)
    logits = np.full(graph.shape, -np.inf, np.float32)
    for k, class_prompts in prompts.items():
        logits[k] = combined_logits(candidates_for(encoding, class_prompts), class_prompts)
    if len(prompts) == len(graph) == 2:
        logits = (logits - logits[::-1]) / 2
    # A class that SAM was not prompted for is whatever the others are not.
    logits = np.where(np.isfinite(logits), logits, -logits.max(axis=0) if prompts else 0)
    fused = logits + graph_term(graph)
    ignored = _around_ignored_strokes(first_largest(fused), first_largest(graph), initial)
    fused = np.where(ignored, graph, fused).astype(np.float32)
    if corrections is not None:
        add_clicks(fused, encoding, prompts, _counts_on_grid(corrections))
    shape = shape_within(features.image.shape, min(_MAX_PIXELS, _MAX_VALUES // len(scores)))
    return np.stack([resize_plane(plane, shape) for plane in fused])


def on_grid(planes: Array) -> Floats:
    """Bring (classes, H, W) to SAM's grid."""
    return np.stack([resize_plane(plane.astype(np.float32), _GRID_SHAPE) for plane in planes])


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
        rough = None
        if initial.rough is not None:
            rough = resize_plane(np.uint8(255) * (initial.rough == k), _GRID_SHAPE) > 127
            box = box_of(rough) if rough.any() else None
        elif initial.box is not None and not strokes.any():
            box = np.reshape(initial.box, (2, 2))[:, ::-1] / initial.scribbles.shape * sam.GRID
        if box is not None or strokes[k].any():
            others = strokes.any(axis=0) & ~strokes[k]
            is_multiclass = len(classes) > 2
            prompts[k] = ClassPrompts(
                strokes[k], others, graph_labels == k, box, rough, is_multiclass
            )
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
