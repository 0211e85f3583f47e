"""The default back end: a graph cut on superpixels, and the corrector."""

from dataclasses import dataclass, replace

import numpy as np

from segtool.core.arrays import Floats
from segtool.core.prompts import Box, slices_of
from segtool.core.resample import Span, least_level, pooled, resize_plane
from segtool.core.settings import Settings
from segtool.core.threads import serial_blas
from segtool.features.cache import ImageFeatures
from segtool.interactive.backends.strokes_cut import strokes_estimate
from segtool.interactive.context import Context, oriented
from segtool.interactive.estimate import Estimate
from segtool.interactive.windows import window_on_click
from segtool.refine import corrector
from segtool.refine.corrector import OWN, RIVAL, Correction, View

# In a second look, the superpixels' log-odds count up to this size. Their borders are the finer.
_MAX_FIRST_ODDS = 0.5


@dataclass(frozen=True)
class GraphCut:
    """See `Backend`."""

    features: ImageFeatures
    settings: Settings

    def warm_up(self) -> None:
        if self.settings.refine:
            with serial_blas():
                oriented(self.features, self.settings)[1].superpixels()

    def prepared(self, context: Context) -> Context:
        return context

    def estimate(self, context: Context) -> Estimate:
        estimate = superpixel_estimate(context)
        view = second_look(estimate, context)
        if view is None:
            return estimate
        k = int(context.initial.classes.objects().argmax())
        margins = _margins(estimate, k, view.correction.held.shape).copy()
        seen = margins[view.span]
        odds = resize_plane(corrector.predicted_odds(view), seen.shape)
        seen[:] = odds + seen.clip(-_MAX_FIRST_ODDS, _MAX_FIRST_ODDS)
        if view.correction.box is None:  # Only a box says that there is an object off the strokes.
            margins = _without_unmarked_parts(margins, view.correction)
        planes = np.zeros((2, *margins.shape), np.float32)
        planes[k] = margins
        return replace(estimate, planes=planes)

    def correct(self, correction: Correction, window: Box | None) -> tuple[Span, Floats]:
        return corrector.error_around_prompt(correction.by_frame())


def superpixel_estimate(context: Context) -> Estimate:
    """Cut from the strokes and, unless they show the background too, find the foreground."""
    window = window_on_click(context)
    context = context.crop(window.box)
    estimate = strokes_estimate(context)
    if context.initial.is_outlined() or context.lacks_background():
        from segtool.interactive.backends.foreground import foreground_estimate  # Slow to import.

        estimate = foreground_estimate(estimate, context)
    return estimate.within(window)


def second_look(estimate: Estimate, context: Context) -> View | None:
    """Return the corrector's view on one object whose background had to be guessed."""
    prompts = context.initial
    is_object = prompts.classes.objects()
    is_guessed = context.lacks_background()
    if not is_guessed or prompts.rough is not None or sorted(is_object) != [False, True]:
        return None
    cropped = context.crop(estimate.window.box)
    level = least_level(cropped.features.pyramid, cropped.features.working_shape)
    pyramid = cropped.features.pyramid[level:]
    held = _margins(estimate, int(is_object.argmax()), pyramid[0].shape[1:]) > 0
    box = cropped.initial.box and slices_of(cropped.initial.box, level)
    if not (box or held.any()):
        return None
    codes = np.array([0, *np.where(is_object, OWN, RIVAL)], np.uint8)
    marks = codes[pooled(cropped.initial.scribbles, 1 << level)]
    no_pixels = np.empty((0, 2), np.intp)
    correction = Correction(pyramid, np.ones(2), held, marks, no_pixels, True, box or None)
    return corrector.view_on_object(correction)


def _margins(estimate: Estimate, k: int, shape: tuple[int, ...]) -> Floats:
    """Return the log-odds of one of two classes, resized."""
    return resize_plane((estimate.planes[k] - estimate.planes[1 - k]).astype(np.float32), shape)


def _without_unmarked_parts(margins: Floats, correction: Correction) -> Floats:
    from scipy import ndimage  # Slow to import.

    is_marked = correction.marks == OWN
    parts, _ = ndimage.label((margins > 0) | is_marked)
    is_joined = np.isin(parts, np.unique(parts[is_marked | correction.held & (margins > 0)]))
    return np.where(is_joined, margins, -np.abs(margins))
