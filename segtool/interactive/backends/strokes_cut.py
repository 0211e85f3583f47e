"""What the initial strokes say by themselves: the method's scores, and a graph cut on them."""

from dataclasses import replace

import numpy as np

from segtool.core.arrays import Floats
from segtool.core.prompts import Prompts
from segtool.features.cache import ImageFeatures
from segtool.interactive.context import Context
from segtool.interactive.estimate import Estimate, Window
from segtool.interactive.windows import typical_side
from segtool.methods.fitting import Problem
from segtool.methods.samples import superpixel_samples
from segtool.refine.distances import distances_of
from segtool.refine.graph_cut import graph_cut

# The log-odds of a class where it cannot be, such as an object outside its box.
IMPOSSIBLE = -8.0
# The object may run off the frame, so up to this percentile of the geodesic distance from its
# strokes, the frame is not taken for background.
_NEAR_FRAME_PERCENTILE = 20
# As a share of the image's side. Only the cut sees such a dab, so it may stray over an edge.
_DAB_RADIUS = 0.015
# So many of a class's pixels are widened, which bounds the time.
_MAX_WIDENED_PIXELS = 20
# The frame gets a stroke on one line in this many, which is enough to reach its superpixels.
_FRAME_STEP = 4


def strokes_estimate(context: Context) -> Estimate:
    """Return scores of the whole image. A class with no stroke is impossible, if another has."""
    features = context.features
    prompts = context.initial
    window = Window(features.whole_box)
    if not prompts.scribbles.any():  # The superpixels of the whole image are not needed then.
        return Estimate(
            np.zeros((len(prompts.classes), *features.working_shape), np.float32), window
        )
    background_id = None
    if context.lacks_background():
        background = int(prompts.classes.objects().argmin())
        background_id = prompts.classes.ids[background]
        prompts = _with_frame_as(background, _with_points_as_dabs(prompts, features), features)
    strokes = prompts.scribbles_alone()
    superpixels = features.superpixels()
    scores = np.full((len(prompts.classes), superpixels.count), IMPOSSIBLE, np.float32)
    rows = [prompts.classes.ids.index(class_id) for class_id in strokes.classes.ids]
    scores[rows] = _cut_from(strokes, background_id, context) if len(rows) > 1 else 0
    return Estimate(scores.take(superpixels.ids, axis=1), window)


def _cut_from(strokes: Prompts, background_id: int | None, context: Context) -> Floats:
    features = context.features
    superpixels = features.superpixels()
    scorer = Problem.of_image(features, strokes, context.settings).fit()
    learner_scores = scorer(superpixel_samples(features, context.settings)).T
    counts = strokes.counts_in(superpixels.ids, superpixels.count)
    ids = strokes.classes.ids
    surrounding = ids.index(background_id) if background_id in ids else None
    return graph_cut(superpixels, counts, learner_scores, context.settings, surrounding)


def _with_points_as_dabs(prompts: Prompts, features: ImageFeatures) -> Prompts:
    """Widen the strokes of a class that has less than one dab: a pixel shows too little of it."""
    image = features.image
    radius = _DAB_RADIUS * typical_side(image.spacing * image.shape)
    reach = (radius / image.spacing).astype(np.intp)
    offsets = np.argwhere(np.ones(2 * reach + 1)) - reach
    offsets = offsets[np.linalg.norm(offsets * image.spacing, axis=1) <= radius]
    scribbles = prompts.scribbles.copy()
    pixels, classes = prompts.some_scribbled(_MAX_WIDENED_PIXELS)
    for k in np.flatnonzero(prompts.counts() < len(offsets)).tolist():
        for place in np.transpose(np.unravel_index(pixels[classes == k], image.shape)):
            dab = tuple((place + offsets).clip(0, np.subtract(image.shape, 1)).T)
            scribbles[dab] = np.where(scribbles[dab] > 0, scribbles[dab], k + 1)
    return replace(prompts, scribbles=scribbles)


def _with_frame_as(background: int, prompts: Prompts, features: ImageFeatures) -> Prompts:
    """Add strokes along the part of the frame that is farthest from the objects' strokes."""
    superpixels = features.superpixels()
    is_scribbled = np.asarray(prompts.counts_in(superpixels.ids, superpixels.count).any(axis=0))
    (distance,) = distances_of(features).geodesic(is_scribbled)
    near = np.percentile(distance[superpixels.frame[0] > 0], _NEAR_FRAME_PERCENTILE)
    is_far = (distance >= near) & ~is_scribbled
    frame = np.zeros_like(prompts.scribbles)
    for axis in range(frame.ndim):
        frame.swapaxes(0, axis)[[0, -1], ..., ::_FRAME_STEP] = background + 1
    kept = np.tile(is_far, (len(prompts.classes), 1))
    far_frame = replace(prompts, scribbles=frame).only(kept, superpixels.ids)
    return replace(prompts, scribbles=prompts.scribbles + far_frame.scribbles)
