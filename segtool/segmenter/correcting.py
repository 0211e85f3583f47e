"""Apply the corrections to a first answer, close up if its objects are small."""

import numpy as np

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.prompts import Box, Prompts
from segtool.core.resample import covering, resize_ids
from segtool.features.cache import ImageFeatures
from segtool.refine.corrections import corrected, second_opinion
from segtool.refine.edges import EdgeRules, enlarge
from segtool.refine.weights import networks_for
from segtool.segmenter.scores import affinities_of
from segtool.segmenter.windows import carried, window_on


def correct(
    labels: Array,
    planes: Floats,
    features: ImageFeatures,
    prompts: Prompts,
    scores: Floats,
    counts: Floats,
    first: Bools,
    level: int,
    rules: EdgeRules,
) -> None:
    """Mend the first answer's labels and planes in place, and only where a correction reaches."""
    (height, width), (network,) = features.image.shape, networks_for("correction")
    window = window_on(features, scores.argmax(axis=0), counts)
    part, prompts, scores, areas, first = close_up(features, prompts, scores, first, window)
    superpixels, affinities = part.superpixels(), affinities_of(part)
    again = second_opinion(affinities, scores, areas)
    after = corrected(affinities, scores, again, areas, first, network)
    reached = superpixels.graph.grown(after.argmax(axis=0) != scores.argmax(axis=0))[
        superpixels.ids
    ]
    after = after.take(superpixels.ids, axis=1)
    redone = enlarge(after, part.pyramid[level:], prompts.at_level(level), rules)
    left, top, right, bottom = window or (0, 0, width, height)
    own = labels[top >> level :, left >> level :][: len(redone), : redone.shape[1]]
    np.copyto(own, redone, where=resize_ids(reached, redone.shape))
    rows, columns = (
        covering(np.array([top, bottom - 1]), height, planes.shape[1]),
        covering(np.array([left, right - 1]), width, planes.shape[2]),
    )
    for plane, new in zip(
        planes[:, rows[0] : rows[1] + 1, columns[0] : columns[1] + 1], after, strict=True
    ):
        np.copyto(plane, resize_ids(new, plane.shape), where=resize_ids(reached, plane.shape))


def close_up(
    features: ImageFeatures, prompts: Prompts, scores: Floats, first: Bools, window: Box | None
) -> tuple[ImageFeatures, Prompts, Floats, Floats, Bools]:
    """Return a window's features, prompts, scores, scribbled areas and leading scribbles."""
    if window:
        scores, first = carried(scores, features, window), carried(first, features, window) > 0
        features, prompts = features.part(window), prompts.part(window)
    superpixels = features.superpixels()
    counts = prompts.counts_in(superpixels.ids, superpixels.count)
    areas = counts * superpixels.areas.sum() / prompts.scribbles.size
    return features, prompts, scores, areas, first
