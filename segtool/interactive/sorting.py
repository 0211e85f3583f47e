"""Sort the strokes of a picture into those that make the estimate, and corrections of it.

A strokes file has no order, so a correction is told by its shape, and by what else there is.
"""

import math
from dataclasses import replace

import numpy as np

from segtool.core.ids import tally
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings
from segtool.features.cache import ImageFeatures
from segtool.refine.distances import distances_of
from segtool.refine.strokes import CLICK_LENGTH, Strokes

# As a share of the image's side. SAM learns more from a short stroke than the graph cut does.
_SAM_CLICK_LENGTH = 0.025
# An "object" whose geodesic distance to the frame is under this share of the background's is what
# surrounds the other, as the sky may be. The frame cannot stand in for its background.
_SURROUNDING_DISTANCE = 0.5
# In pixels. Nor can it in a narrower strip, where it surrounds nothing.
_MIN_FRAMED_SIDE = 8


def initial_prompts(
    prompts: Prompts, features: ImageFeatures, settings: Settings, keeps_rough: bool
) -> Prompts:
    """Return the prompts without the corrections."""
    if not prompts.scribbles.any():
        return prompts
    strokes = Strokes(prompts)
    if keeps_rough or (prompts.is_outlined() and not _add_to_outline(strokes, prompts)):
        return replace(prompts, scribbles=np.zeros_like(prompts.scribbles))
    initial = strokes.without_corrections(_click_length(prompts, settings))
    if not prompts.is_outlined() and _background_only_corrects(strokes, initial, features):
        is_object = np.append(False, prompts.classes.objects())
        return replace(prompts, scribbles=initial.scribbles * is_object[initial.scribbles])
    return initial


def _add_to_outline(strokes: Strokes, prompts: Prompts) -> bool:
    """Tell whether strokes say enough to be evidence beside a box or a rough mask."""
    is_long = strokes.has_long_stroke()
    if prompts.rough is not None:  # It shows every class already, so they must too.
        return bool(is_long[list(tally(prompts.rough, "The rough mask"))].all())
    object_count = np.count_nonzero(prompts.counts()[prompts.classes.objects()])
    return bool(object_count >= 2 or (object_count and is_long.any()))


def _background_only_corrects(strokes: Strokes, initial: Prompts, features: ImageFeatures) -> bool:
    """Tell whether the background of one object has only clicks, which say less than the frame."""
    is_object = initial.classes.objects()
    if len(is_object) != 2 or is_object.all() or not strokes.has_only_clicks()[~is_object].all():
        return False
    superpixels = features.superpixels()
    is_scribbled = initial.counts_in(superpixels.ids, superpixels.count) > 0
    if not is_scribbled.any(axis=1).all() or min(superpixels.ids.shape[-2:]) < _MIN_FRAMED_SIDE:
        return False
    on_frame = superpixels.frame[0] > 0
    distances = distances_of(features).geodesic(*is_scribbled)
    background, object_ = np.median(distances[:, on_frame], 1)[is_object.argsort()]
    return bool(object_ > background + math.log(_SURROUNDING_DISTANCE))


def _click_length(prompts: Prompts, settings: Settings) -> float:
    """In a volume only round strokes are clicks, since an object's last slices have short ones."""
    if prompts.scribbles.ndim == 3:
        return 0
    return CLICK_LENGTH if settings.pretrained is None else _SAM_CLICK_LENGTH
