"""Check a step, and find the objects that it is for."""

from collections.abc import Mapping
from itertools import count

import numpy as np

from segtool.core import steps
from segtool.core.arrays import Array, Floats, Ints
from segtool.core.errors import InputError
from segtool.core.ids import ids_for, tally_by_appearance
from segtool.core.outlines import checked_box, prompts_of_arrays
from segtool.core.steps import Label, checked_instance, checked_label
from segtool.interactive.history import Entry

# The nearest object is sought among about so many pixels.
_SAMPLES = 250_000


def entry_for(
    step: steps.Step, spacing: Floats, labels: Mapping[int, Label], owners: Array
) -> Entry:
    """Return a step's entry, given the label of each object so far, and each pixel's object."""
    shape = owners.shape
    if isinstance(step, steps.Recompute):
        return Entry(step)
    if isinstance(step, steps.Instances):
        return _of_instances(step, shape)
    if isinstance(step, steps.Delete):  # To delete an object twice does no harm.
        checked_instance(step.instance)
        return Entry(step)
    if isinstance(step, steps.Relabel | steps.Join | steps.Split):
        for number in (step.instance, getattr(step, "into", step.instance)):
            if checked_instance(number) not in labels:
                raise InputError(f"There is no object {number}.")
        return Entry(step)
    if isinstance(step, steps.Picture):
        return _of_picture(step, step, step.instance, None, labels)
    if isinstance(step, steps.Click | steps.Line):
        pixels = step.pixels(shape, spacing)
        if not isinstance(step.positive, bool | np.bool_):
            raise InputError(f"`positive` is true or false, not {step.positive!r}.")
        if step.instance is None:
            number = _object_of_class(step, pixels, labels, owners)
            objects = {number: step.label if step.positive else None} if number else {}
            return Entry(step, objects, pixels, step.positive, is_for_classes=True)
        objects = {checked_instance(step.instance): checked_label(step.label)}
        return Entry(step, objects, pixels, bool(step.positive))
    if isinstance(step, steps.Subject):
        number = 1 if step.instance is None else checked_instance(step.instance)
        return Entry(
            step, {number: checked_label(step.label)}, is_for_classes=step.instance is None
        )
    instance = checked_instance(step.instance)
    label = checked_label(step.label)
    if isinstance(step, steps.Box):
        return Entry(step, {instance: label}, box=checked_box(step.corners, shape))
    if isinstance(step, steps.Rough):
        prompts = prompts_of_arrays(shape, None, (), ids_for(step.values, shape, "The rough mask"))
    else:
        values = ids_for(step.values, shape, "The scribbles array")
        prompts = prompts_of_arrays(shape, values, step.unmarked)
    if len(prompts.classes) > 2 and label is not None:
        raise InputError("An array of several classes has their ids already; leave out the label.")
    return _of_picture(step, steps.Picture(prompts), instance, label, labels)


def _of_instances(step: steps.Instances, shape: tuple[int, ...]) -> Entry:
    hidden = map(checked_instance, step.hidden if isinstance(step, steps.Tracked) else ())
    numbers = sorted({*tally_by_appearance(ids_for(step.values, shape, "The instances")), *hidden})
    if not 0 <= numbers[0] <= numbers[-1] <= len(step.labels):
        raise InputError("The instances need a label for each number from 1 to their highest.")
    labels = {checked_instance(n): checked_label(step.labels[n - 1]) for n in numbers if n}
    return Entry(step, labels)


def _of_picture(
    step: steps.Step,
    picture: steps.Picture,
    instance: int | None,
    label: Label,
    labels: Mapping[int, Label],
) -> Entry:
    """Give each class but the background one object: its own if it has one, and else a new one."""
    classes = picture.prompts.classes
    background = classes.background_index()
    numbers = [0] * len(classes)
    objects: dict[int, Label] = {}
    first = instance or 1
    if picture.prompts.instances is not None:  # Its own objects keep their numbers.
        first += int(picture.prompts.instances.max())
    for k in (k for k in classes.by_id() if k != background):
        class_id = classes.ids[k]
        if instance is not None and len(classes) == 2 and background is not None:
            numbers[k] = instance
            objects[instance] = class_id if step is picture else label
            continue
        known = (number for number in labels if labels[number] == class_id and step is not picture)
        free = (number for number in count(first) if number not in {*labels, *objects})
        numbers[k] = next(known, None) or next(free)
        objects[numbers[k]] = class_id
    return Entry(
        step, objects, picture=picture, numbers=tuple(numbers), is_for_classes=instance is None
    )


def _object_of_class(
    step: steps.Click | steps.Line, pixels: Ints, labels: Mapping[int, Label], owners: Array
) -> int:
    """Return the object under a negative prompt. A positive one has the nearest of its class."""
    under = int(owners[*pixels[0]])
    if not step.positive:
        return under
    alike = [
        number
        for number in labels
        if step.label in (None, labels[number]) or labels[number] is None
    ]
    if len(alike) < 2 or under in alike:
        return under if under in alike else next(iter(alike), max(labels, default=0) + 1)
    stride = int((owners.size / _SAMPLES) ** (1 / owners.ndim)) + 1
    sampled = owners[(slice(None, None, stride),) * owners.ndim]
    places = np.argwhere(np.isin(sampled, alike))
    if not len(places):
        return alike[0]
    return int(sampled[*places[np.linalg.norm(places * stride - pixels[0], axis=1).argmin()]])
