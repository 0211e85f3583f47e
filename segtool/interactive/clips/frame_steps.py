"""Prompts on a whole stack, as steps on its frames. A position's z is its frame, from 0."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import TypeAlias

import numpy as np

from segtool.core import steps
from segtool.core.errors import InputError
from segtool.core.outlines import checked_box, prompts_of_arrays
from segtool.core.points import checked_place
from segtool.interactive.pipeline import strokes_of

FrameStep: TypeAlias = tuple[int, steps.Step]


def on_frames(step: steps.Step, shape: tuple[int, ...], frame: int) -> list[FrameStep]:
    """Return a step on a stack of some shape as flat ones. One that has no z lies on `frame`."""
    if isinstance(step, steps.Click) and np.size(step.position) == 3:
        _check_frames([step.position[2]], shape)
        z, y, x = checked_place(step.position, shape)
        return [(z, replace(step, position=(x, y)))]
    if isinstance(step, steps.Line) and np.array(step.points, object).shape[-1:] == (3,):
        _check_frames([at[2] for at in step.points], shape)
        frames = np.unique(step.pixels(shape, np.ones(3))[:, 0]).tolist()
        if len(frames) > 1:
            raise InputError("A stroke in a clip must lie on one frame; give all its points one z.")
        return [(frames[0], replace(step, points=[at[:2] for at in step.points], plane=None))]
    if isinstance(step, steps.Box) and np.size(step.corners) == 6:
        _check_frames([step.corners[2]], shape)
        left, top, first, right, bottom, stop = checked_box(step.corners, shape)
        return [((first + stop - 1) // 2, replace(step, corners=(left, top, right, bottom)))]
    if isinstance(step, steps.Picture) and step.prompts.scribbles.ndim == 3:
        flats = enumerate(map(step.prompts.on_slice, range(shape[0])))
        drawn_on = [(z, flat) for z, flat in flats if flat.is_outlined() or flat.counts().any()]
        return [(z, replace(step, prompts=flat)) for z, flat in drawn_on]
    if isinstance(step, steps.Scribbles | steps.Rough | steps.Instances) and step.values.ndim == 3:
        if step.values.shape != shape:
            raise InputError(f"An array of prompts must be {shape}, not {step.values.shape}.")
        blank = getattr(step, "unmarked", 0)
        drawn = [z for z, plane in enumerate(step.values) if not np.isin(plane, blank).all()]
        return [(z, replace(step, values=step.values[z])) for z in drawn]
    return [(frame, step)]


def _check_frames(places: Sequence[object], shape: tuple[int, ...]) -> None:
    for z in places:
        if isinstance(z, Real) and not 0 <= float(z) < shape[0]:
            raise InputError(f"The clip has no frame at z = {z}; z runs from 0 to {shape[0] - 1}.")


def replaces_all(step: steps.Step) -> bool:
    """Tell whether a step says what every object of its frame is."""
    if isinstance(step, steps.Picture):
        return step.prompts.rough is not None and step.instance is None
    return isinstance(step, steps.Instances)


def is_against(step: steps.Step) -> bool:
    """Tell whether a step can only take from an object, and so cannot start one."""
    if isinstance(step, steps.Picture):
        return not step.prompts.shows_object()
    return not getattr(step, "positive", True)


def as_first(step: steps.Step) -> steps.Step:
    """Return a step for a frame with no objects yet. A picture keeps only the classes it shows."""
    if isinstance(step, steps.Picture):
        return replace(step, prompts=step.prompts.with_shown_classes())
    return step


def as_corrections(step: steps.Step) -> Sequence[steps.Step]:
    """Return a step for a frame that has objects. A picture's strokes correct them one by one."""
    if isinstance(step, steps.Scribbles):
        prompts = prompts_of_arrays(step.values.shape, step.values, step.unmarked)
        instance = step.instance if len(prompts.classes) == 2 else None
    elif isinstance(step, steps.Picture) and not step.prompts.is_outlined():
        prompts = step.prompts
        instance = step.instance
    else:
        return [step]
    found = []
    for k, pixels in strokes_of(prompts.scribbles):
        is_positive = k != prompts.classes.background_index()
        label = prompts.classes.ids[k] if is_positive and instance is None else None
        points = pixels[:, ::-1].tolist()
        found.append(steps.Scribbled(points, 1, is_positive, instance, label))
    return sorted(found, key=is_against)
