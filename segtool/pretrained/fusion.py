"""Add the model's masks to the first answer's scores, each as far as it can be trusted."""

import numpy as np
from scipy import ndimage

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.levels import displayed
from segtool.core.prompts import Prompts
from segtool.core.resample import resize_plane, shape_within
from segtool.core.scores import first_largest
from segtool.core.settings import Settings
from segtool.features.cache import ImageFeatures
from segtool.pretrained import sam
from segtool.pretrained.choice import chosen
from segtool.pretrained.questions import TOUCHING, Target, box_of, candidates
from segtool.pretrained.revising import revise

SQUARE = (sam.GRID, sam.GRID)
_GRAPH_SCALE = 5.5  # The graph's log-odds say ever less past this. The choice is fitted to it.
_SURROUNDING_FRAME = 0.92  # Of two classes, one that holds this much of the frame is no thing.
_MOST_PIXELS, _MOST_VALUES = 1 << 20, 1 << 24


def encoding_of(features: ImageFeatures, name: str) -> sam.Encoding:
    """Encode an image, once."""
    return features.kept(
        ("encoding", name),
        lambda: sam.encode(name, displayed(features.image.flattened(), features.image.valid)),
    )


def with_model(
    features: ImageFeatures, prompts: Prompts, leading: Prompts, planes: Floats, settings: Settings
) -> Floats:
    """Return new planes of log-odds, given the first answer's and the strokes that led to it."""
    assert settings.pretrained is not None
    encoding, graph = encoding_of(features, settings.pretrained), on_grid(planes)
    targets, model = targets_of(leading, graph), np.full(graph.shape, -np.inf, np.float32)
    for k, target in targets.items():
        opinion = chosen(candidates(encoding, target), target)
        model[k] = opinion.trust * opinion.logits
    if len(targets) == len(planes) == 2:
        model = (model - model[::-1]) / 2
    # What the model was not asked about is whatever the others are not.
    model = np.where(np.isfinite(model), model, -model.max(axis=0) if targets else 0)
    fused, stroked = model + graph_term(graph), cells_of(leading) > 0
    overruled = _left_to_graph(
        first_largest(fused), first_largest(graph), stroked, settings.keep_unmarked_regions
    )
    fused = np.where(overruled, graph, fused).astype(np.float32)
    revise(fused, encoding, targets, cells_of(prompts) * ~stroked)
    shape = shape_within(features.image.shape, min(_MOST_PIXELS, _MOST_VALUES // len(planes)))
    return np.stack([resize_plane(plane, shape) for plane in fused])


def on_grid(planes: Array) -> Floats:
    """Bring (classes, H, W) to the model's grid."""
    return np.stack([resize_plane(plane.astype(np.float32), SQUARE) for plane in planes])


def cells_of(prompts: Prompts) -> Floats:
    """Count each class's scribbled pixels in the cells of the model's grid."""
    cells = np.arange(sam.GRID**2).reshape(SQUARE)
    return prompts.counts_in(cells, cells.size).reshape(-1, *SQUARE)


def graph_term(graph: Floats) -> Floats:
    """Return what the first answer's log-odds add to the model's logits."""
    return np.asarray(np.tanh(graph / _GRAPH_SCALE))


def targets_of(leading: Prompts, graph: Floats) -> dict[int, Target]:
    """Return what is known of each class that the model is to be asked about."""
    stroked, guess, classes = cells_of(leading) > 0, first_largest(graph), leading.classes
    asked = list(range(len(graph)))
    if leading.is_outlined():
        asked = np.flatnonzero(classes.objects()).tolist()
    elif len(graph) == 2:  # The model knows things, so it is asked about the object alone.
        asked = _objects(guess, stroked, classes.foreground)
    targets = {}
    for k in asked:
        box, rough, other = None, None, stroked.any(axis=0) & ~stroked[k]
        if leading.rough is not None:
            rough = resize_plane(np.uint8(255) * (leading.rough == k), SQUARE) > 127
            box = box_of(rough) if rough.any() else None
        elif leading.box is not None and not stroked.any():
            box = np.reshape(leading.box, (2, 2))[:, ::-1] / leading.scribbles.shape * sam.GRID
        if box is not None or stroked[k].any():
            targets[k] = Target(stroked[k], other, guess == k, box, rough, len(graph) > 2)
    return targets


def _objects(guess: Array, stroked: Bools, foreground: int | None) -> list[int]:
    """Return the one of two classes that the other plainly surrounds, or else the foreground."""
    second = np.concatenate([guess[[0, -1]], guess.T[[0, -1]]]).mean()
    inner = [k for k, held in enumerate([second, 1 - second]) if held > _SURROUNDING_FRAME]
    if foreground is None:
        return inner or [0, 1]
    # The guess may be wrong, so it overrules the user only if the strokes surround the other's too.
    spreads = [np.argwhere(own).var(axis=0).sum() if own.any() else 0 for own in stroked]
    return inner if inner and spreads[foreground] > 4 * spreads[1 - foreground] else [foreground]


def _left_to_graph(labels: Array, guess: Array, stroked: Bools, keep_unmarked: bool) -> Bools:
    """Find where the graph gives a class more than the model does, with the strokes on its side."""
    overruled = np.zeros(SQUARE, bool)
    for k, own in enumerate(stroked):
        # A stroke that the model mostly leaves out, unlike one that strays over an edge.
        strokes = ndimage.label(own, TOUCHING)[0]
        missed = (
            np.bincount(strokes[own], labels[own] != k, 1) > np.bincount(strokes[own], None, 1) / 2
        )
        # Slivers along the model's outline would join all disputed areas into one.
        disputed = ndimage.binary_opening((guess == k) & (labels != k), border_value=1)
        areas = ndimage.label(disputed | missed[strokes])[0]
        overruled |= np.isin(areas, areas[missed[strokes]])
        if keep_unmarked:
            parts = ndimage.label(guess == k, TOUCHING)[0]
            overruled |= (parts > 0) & ~np.isin(parts, parts[own])
    return overruled
