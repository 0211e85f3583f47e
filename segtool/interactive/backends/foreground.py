"""Find objects whose background is not drawn, or that have a box or a rough mask."""

import math
from collections.abc import Iterator

import numpy as np

from segtool.core.arrays import Bools, Floats
from segtool.core.prompts import Prompts
from segtool.core.resample import resize_ids
from segtool.interactive.backends.strokes_cut import IMPOSSIBLE
from segtool.interactive.context import Context
from segtool.interactive.estimate import Estimate, Window
from segtool.interactive.windows import window_on_objects, window_on_outline
from segtool.refine.distances import distances_of
from segtool.refine.fitted import network_for
from segtool.refine.foreground import Foreground, ObjectPrompts


def foreground_estimate(cut: Estimate, context: Context) -> Estimate:
    """Weigh the strokes' cut together with any outline. The background's log-odds are 0."""
    window = foreground_window(cut, context)
    context = context.crop(window.box)
    features = context.features
    prompts = context.initial
    superpixels = features.superpixels()
    planes = cut.in_box(window.box, features.working_shape)
    cut_scores = superpixels.means(planes)
    is_object = prompts.classes.objects()
    scores = np.zeros_like(cut_scores)
    scores[is_object] = IMPOSSIBLE
    for members, foreground in foregrounds(planes, context):
        odds = foreground.odds(network_for("foreground"), context.settings["refine.smoothness"])
        # The cut shares a box out among the classes in it.
        scores[members] = odds + cut_scores[members] - cut_scores[members].max(axis=0)
    if prompts.box is not None:
        (coverage,) = superpixels.means(filled_box(prompts, features.working_shape)[None])
        scores[np.ix_(is_object, coverage == 0)] = IMPOSSIBLE
    return Estimate(scores.take(superpixels.ids, axis=1), window)


def foreground_window(cut: Estimate, context: Context) -> Window:
    """Without an outline, a photo's superpixels are fine enough, and a volume's are not."""
    if context.features.image.is_volume and not context.initial.is_outlined():
        return window_on_objects(cut, context)
    return window_on_outline(context)


def foregrounds(cut: Floats, context: Context) -> Iterator[tuple[Bools, Foreground]]:
    """Yield the classes of each thing that is to be found in a window, and its cues.

    `cut` is the planes of the strokes' scores there, at the working size.
    """
    features = context.features
    prompts = context.initial
    superpixels = features.superpixels()
    scribbled = prompts.areas_in(superpixels.ids, superpixels.count, superpixels.areas.sum())
    is_object = prompts.classes.objects()
    is_box = prompts.box is not None and prompts.rough is None
    groups = [is_object] if is_box else np.eye(len(is_object), dtype=bool)[is_object]
    for members in groups:
        margins = cut[members].max(axis=0) - cut[~members].max(axis=0)
        if prompts.rough is not None:
            outline = members[resize_ids(prompts.rough, features.working_shape)]
        elif prompts.box is not None:
            outline = filled_box(prompts, features.working_shape)
        else:
            outline = margins > 0
        if outline.any():
            object_prompts = ObjectPrompts(
                outline=outline,
                spacing=features.image.spacing * features.image.shape / features.working_shape,
                is_box=is_box,
                is_rough=prompts.rough is not None,
                cut=superpixels.means(margins[None])[0],
                strokes=scribbled[members].sum(axis=0),
                rival_strokes=scribbled[~members].sum(axis=0),
            )
            yield members, Foreground(distances_of(features), object_prompts)


def filled_box(prompts: Prompts, shape: tuple[int, ...]) -> Bools:
    """Return where the box is, on a grid of some shape."""
    assert prompts.box is not None
    corners = np.reshape(prompts.box, (2, -1))[:, ::-1]
    starts, stops = (corners * shape / prompts.scribbles.shape).clip(0)
    inside = np.zeros(shape, bool)
    inside[tuple(map(slice, map(math.floor, starts), map(math.ceil, stops)))] = True
    return inside
