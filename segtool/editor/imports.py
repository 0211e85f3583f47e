"""Strokes and masks that the editor's own steps did not make, as steps."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from segtool.core import steps
from segtool.core.arrays import Array
from segtool.core.classes import BACKGROUND, OBJECT, ClassMap
from segtool.core.errors import InputError
from segtool.core.ids import distinct, recode
from segtool.core.image import Image
from segtool.core.limits import MAX_NUMBER, size_of
from segtool.core.metrics import Mask, fit_truth, truth_classes
from segtool.core.prediction import Prediction
from segtool.core.prompts import Prompts
from segtool.io.annotations.annotation import Annotation, ReadOptions
from segtool.io.annotations.conventions import conventional_place, id_of_brush, listed_ids, lone_id
from segtool.io.annotations.masks import read_mask
from segtool.io.annotations.meaning import interpret
from segtool.io.stamps import read_stamp
from segtool.objects.finding import objects_of


@dataclass(frozen=True)
class Strokes:
    """A file of strokes, and how to read it."""

    path: Path
    annotation: Annotation
    options: ReadOptions

    def prompts(self, rough: Mask | None = None) -> Prompts | None:
        """Return what `segment` makes of it, or None if nothing but the background is drawn."""
        annotation = self.annotation
        options = self.options
        keys = list(annotation.drawn.values())
        if options.classes is not None:
            ids = listed_ids(self.path, annotation, options.classes)
            shows_object = bool(set(ids.values()) - {options.classes.background})
        else:
            lone_ids = {OBJECT if options.foreground else lone_id(key) for key in keys}
            shows_object = len(keys) > 1 or bool(lone_ids - {BACKGROUND})
        if not (shows_object or annotation.box or rough):
            return None
        if len(keys) == 2 and not options.foreground and conventional_place(keys) is None:
            options = replace(options, keep_ids=True)
        prompts = interpret(self.path, annotation, options, rough=rough.ids if rough else None)
        groups = annotation.groups if rough is None or rough.instances is None else rough.instances
        return replace(prompts, instances=groups)

    def as_steps(self) -> list[steps.Step]:
        """Return its strokes and its box. The objects that follow say whose they are."""
        prompts = self.prompts()
        if prompts is None:
            is_drawn = np.isin(self.annotation.values, list(self.annotation.drawn))
            sides = is_drawn * np.uint8(BACKGROUND)
        else:
            is_object = prompts.classes.objects().tolist()
            table = {k: OBJECT if each else BACKGROUND for k, each in enumerate(is_object, 1)}
            sides = recode(prompts.scribbles, {0: 0} | table)
        found: list[steps.Step] = [steps.Scribbles(sides)] if self.annotation.drawn else []
        if self.annotation.box:
            found.append(steps.Box(list(self.annotation.box)))
        return found


@dataclass(frozen=True)
class Found:
    """A mask's objects.

    Attributes:
        background: Its id among their labels, if there is no class list.
        problem: Why the mask cannot stay as it is.
    """

    step: steps.Instances
    background: int = 0
    problem: str = ""


def found_in_result(result: Prediction, strokes: Strokes | None, listed: ClassMap | None) -> Found:
    """Return the objects of a result that was made from some strokes, or by a classifier."""
    classes = result.classes
    names = strokes.annotation.keys if strokes else ()
    labels: dict[int, steps.Label] = {}
    for k in np.flatnonzero(classes.objects()).tolist():
        if classes.foreground is not None and not (listed and classes.palette):
            labels[k] = None
        else:
            is_named = listed is None and classes.names[k] in names
            labels[k] = classes.names[k] if is_named else classes.ids[k]
    background = 0 if listed or classes.foreground is not None else classes.background
    return Found(_instances_of(result.labels, result.instances, labels), background)


def found_by(
    segment: Callable[[steps.Picture], Prediction],
    strokes: Strokes,
    rough: Mask | None,
    keeps_rough: bool,
) -> Found:
    """Return the objects that `segment` makes of some strokes and any rough mask."""
    prompts = strokes.prompts(rough)
    if prompts is None:
        return Found(steps.Instances(np.zeros(strokes.annotation.values.shape, np.uint8), []))
    result = segment(steps.Picture(prompts, keeps_rough))
    return found_in_result(result, strokes, strokes.options.classes)


def found_in_mask(path: Path, image: Image, options: ReadOptions, strokes: Strokes | None) -> Found:
    """Return the objects of any mask file, with the class of each."""
    listed = options.classes
    mask = read_mask(path, ReadOptions(classes=listed, labels=options.labels), image.grid)
    problem = ""
    if mask.ids.shape != image.shape:
        problem = f"{path} is {size_of(mask.ids.shape)}, but its image is {size_of(image.shape)}."
        try:
            mask = Mask(fit_truth(mask.ids, image.shape), background=mask.background)
        except InputError:
            raise InputError(problem) from None
    values, _ = truth_classes(mask.ids, None, [])
    background = mask.background or 0
    if mask.background is None and 0 not in values and BACKGROUND in values:
        background = BACKGROUND
    labels: Mapping[int, steps.Label]
    if listed is not None:
        ids = _listed_ids(path, mask.ids, values, background, listed, strokes)
        labels = {value: each for value, each in ids.items() if each != listed.background}
    elif set(values) <= {0, 255} or (background == BACKGROUND and set(values) <= {1, 2}):
        labels = {255: None, OBJECT: None}
    else:
        labels = {value: value for value in values if value != background}
    has_ids_of_its_own = listed is None and None not in labels.values()
    step = _instances_of(mask.ids, mask.instances, labels)
    return Found(step, background if has_ids_of_its_own else 0, problem)


def _listed_ids(
    path: Path,
    ids: Array,
    values: list[int],
    background: int,
    listed: ClassMap,
    strokes: Strokes | None,
) -> dict[int, int]:
    """Return the class list's id for each value of a mask, which may be from before that list."""
    stamp = read_stamp(path)
    was_unlisted = "from" in stamp and stamp["from"][2] is None
    table = dict(zip(values, values, strict=True))
    if set(values) <= {0, 255} and (was_unlisted or 255 in values):
        table = {0: listed.background, 255: id_of_brush(OBJECT, listed.background)}
    elif was_unlisted and background == BACKGROUND:
        table = {value: id_of_brush(value, listed.background) for value in values}
    if was_unlisted and strokes is not None:  # Strokes keep their class in the editor's masks.
        by_value = listed_ids(strokes.path, strokes.annotation, listed)
        for value in values:
            under = np.unique(strokes.annotation.values[ids == value]).tolist()
            drawn = {by_value[each] for each in under if each in by_value}
            if len(drawn) == 1:
                table[value] = drawn.pop()
    if unknown := set(table.values()) - set(listed.ids):
        raise InputError(f"{path} has the id {min(unknown)}, which the class list lacks; add it.")
    return table


def _instances_of(
    values: Array, instances: Array | None, labels: Mapping[int, steps.Label]
) -> steps.Instances:
    """Number the objects as `measure` does, given the label of each value that holds any."""
    order = list(labels)
    table = {v: order.index(v) + 1 if v in labels else 0 for v in distinct(values, "The mask")}
    objects = objects_of(recode(values, table), instances, False, 0)
    if len(objects.ids) > MAX_NUMBER:
        raise InputError(f"The mask has more objects than the limit of {MAX_NUMBER:,}.")
    numbers = objects.numbers.astype(np.min_scalar_type(len(objects.ids)))
    return steps.Instances(numbers, [labels[order[place - 1]] for place in objects.ids])
