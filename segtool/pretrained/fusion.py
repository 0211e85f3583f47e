"""Add the model's masks to the graph learner's scores, each as far as it can be trusted."""

import numpy as np
from scipy import ndimage

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.levels import displayed
from segtool.core.prompts import Prompts
from segtool.core.resample import resize_plane, shape_within
from segtool.core.scores import first_largest, softmax
from segtool.core.settings import Settings
from segtool.features.cache import ImageFeatures
from segtool.pretrained import sam
from segtool.pretrained.questions import Target, candidates

_SQUARE = (sam.GRID, sam.GRID)
_SURE = 12.0  # Logits past this say no more.
_GRAPH_SCALE = 5.5  # Likewise for the graph's log-odds, gradually.
_GRAPH_WEIGHT = 1.15
_SURROUNDING_FRAME = 0.92  # Of two classes, one that holds this much of the frame is no thing.
_MOST_PIXELS, _MOST_VALUES = 1 << 20, 1 << 24
_TOUCHING = np.ones((3, 3))


def encoding_of(features: ImageFeatures, name: str) -> sam.Encoding:
    """Encode an image, once."""
    return features.kept(
        ("encoding", name),
        lambda: sam.encode(name, displayed(features.image.flattened(), features.image.valid)),
    )


def with_model(
    features: ImageFeatures, prompts: Prompts, planes: Floats, settings: Settings
) -> Floats:
    """Return new planes of log-odds, given the graph learner's."""
    assert settings.pretrained is not None
    encoding, cells = (
        encoding_of(features, settings.pretrained),
        np.arange(sam.GRID**2).reshape(_SQUARE),
    )
    stroked = prompts.counts_in(cells, cells.size).reshape(-1, *_SQUARE) > 0
    graph = np.stack([resize_plane(plane, _SQUARE) for plane in planes])
    guess, anywhere = first_largest(graph), stroked.any(axis=0)

    def opinion(k: int) -> Floats:
        return _opinion(encoding, Target(stroked[k], anywhere & ~stroked[k], guess == k))

    if len(planes) > 2:
        model = np.stack([opinion(k) for k in range(len(planes))])
    else:  # The model knows things, so it is asked about the object and not about the rest.
        asked = _objects(guess, [k for k in (0, 1) if prompts.classes.foreground in (None, k)])
        lead = np.mean([opinion(k) * (-1) ** k for k in asked], axis=0)
        model = np.stack([lead, -lead])
    fused = model + _GRAPH_WEIGHT * np.tanh(graph / _GRAPH_SCALE)
    overruled = _left_to_graph(first_largest(fused), guess, stroked, settings.keep_unmarked_regions)
    fused = np.where(overruled, graph, fused).astype(np.float32)
    shape = shape_within(features.image.shape, min(_MOST_PIXELS, _MOST_VALUES // len(planes)))
    return np.stack([resize_plane(plane, shape) for plane in fused])


def _objects(guess: Array, otherwise: list[int]) -> list[int]:
    """Return the one of two classes that the other plainly surrounds, if there is one."""
    second = np.concatenate([guess[[0, -1]], guess.T[[0, -1]]]).mean()
    return [
        k for k, held in enumerate([second, 1 - second]) if held > _SURROUNDING_FRAME
    ] or otherwise


def _opinion(encoding: sam.Encoding, target: Target) -> Floats:
    """Return the candidates' logits, averaged by merit and faded where the model is unsure."""
    masks = candidates(encoding, target)
    logits = np.array([mask.logits for mask in masks]).clip(-_SURE, _SURE)
    inside = logits > 0
    # Under the root, a first contradiction counts for much.
    missed = np.sqrt([target.missed(plane) for plane in logits])
    trespassed = np.sqrt([target.trespassed(plane) for plane in logits])
    crisp = (logits > 1).sum(axis=(1, 2)) / ((logits > -1).sum(axis=(1, 2)) + 1)
    backed = (inside & target.guess).sum(axis=(1, 2)) / (inside.sum(axis=(1, 2)) + 1)
    revised = np.arange(len(masks)) >= 3
    confidence = np.array([mask.confidence for mask in masks])
    # These weights, like those above, were fitted on the benchmark sets.
    merits = softmax(12 * crisp + 8 * backed + 2 * revised - 3.3 * missed - 16 * trespassed)
    odds = merits @ (18 * confidence - 11.3 - 4.4 * missed - 7.2 * trespassed)
    return np.asarray((np.tensordot(merits, logits, 1) + 0.4) / (1 + np.exp(-odds)))


def _left_to_graph(labels: Array, guess: Array, stroked: Bools, keep_unmarked: bool) -> Bools:
    """Find where the graph gives a class more than the model does, with the strokes on its side."""
    overruled = np.zeros(_SQUARE, bool)
    for k, own in enumerate(stroked):
        # A stroke that the model mostly leaves out, unlike one that strays over an edge.
        strokes = ndimage.label(own, _TOUCHING)[0]
        missed = np.bincount(strokes[own], labels[own] != k) > np.bincount(strokes[own]) / 2
        # Slivers along the model's outline would join all disputed areas into one.
        disputed = ndimage.binary_opening((guess == k) & (labels != k), border_value=1)
        areas = ndimage.label(disputed | missed[strokes])[0]
        overruled |= np.isin(areas, areas[missed[strokes]])
        if keep_unmarked:
            parts = ndimage.label(guess == k, _TOUCHING)[0]
            overruled |= (parts > 0) & ~np.isin(parts, parts[own])
    return overruled
