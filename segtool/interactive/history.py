"""The steps so far, and what they say about each object."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from segtool.core import steps
from segtool.core.arrays import Array, Bools, Ints
from segtool.core.classes import ClassMap
from segtool.core.ids import recode
from segtool.core.prompts import Box, Prompts
from segtool.refine.corrector import OWN, RIVAL

# Beside OWN and RIVAL, in an object's marks: under another object's prompts.
OTHERS = 3


@dataclass(frozen=True)
class Entry:
    """A step that was checked, with its objects.

    Attributes:
        labels: The class of each of its objects, by number. None leaves that as it is.
        pixels: (n, axes), under a click or a stroke.
        picture: The prompts of any step that is made of arrays.
        numbers: The object of each of the picture's classes, or 0 for the background.
        is_for_classes: Whether its objects stand for whole classes, which nobody has numbered.
    """

    step: steps.Step
    labels: Mapping[int, steps.Label] = field(default_factory=dict)
    pixels: Ints | None = None
    is_positive: bool = True
    box: Box | None = None
    picture: steps.Picture | None = None
    numbers: tuple[int, ...] = ()
    is_for_classes: bool = False

    def shown_objects(self) -> list[int]:
        """Return the objects that it says something for, and not only against."""
        if self.picture is None:
            return list(self.labels) if self.is_positive else []
        prompts = self.picture.prompts
        if not prompts.shows_object():
            return []
        is_shown = (prompts.counts() > 0) | prompts.is_outlined()
        return [number for number in np.compress(is_shown, self.numbers).tolist() if number]


def pixel_entries(entry: Entry) -> Iterator[Entry]:
    """Yield an entry that has pixels, or else one for the strokes of each class of its picture."""
    if entry.pixels is not None:
        yield entry
    elif entry.picture is not None:
        prompts = entry.picture.prompts
        flat, classes = map(np.concatenate, zip(*prompts.scribbled(), strict=True))
        for k in np.unique(classes).tolist():
            number = entry.numbers[k]
            pixels = np.transpose(np.unravel_index(flat[classes == k], prompts.scribbles.shape))
            labels = dict.fromkeys([number] if number else entry.labels)
            yield Entry(entry.step, labels, pixels, is_positive=bool(number))


def marks_of(number: int, history: Sequence[Entry], shape: tuple[int, ...]) -> Array:
    """Return OWN, RIVAL and OTHERS under all the prompts, as one object sees them.

    An object's later prompt overrules its earlier one. Between two objects, the first stays.
    """
    marks = np.zeros(shape, np.uint8)
    for entry in history:
        is_own = number in entry.labels
        if entry.pixels is not None:
            old = marks[*entry.pixels.T]
            if is_own:
                new = np.where(old == OTHERS, old, OWN if entry.is_positive else RIVAL)
            elif entry.is_positive:
                new = np.where(old == OWN, old, OTHERS)
            else:
                new = np.where(old == OTHERS, 0, old)
            marks[*entry.pixels.T] = new
        elif entry.picture is not None:
            codes = np.array(
                [
                    RIVAL * is_own if not each else OWN if each == number else OTHERS
                    for each in entry.numbers
                ]
            )
            for flat, classes in entry.picture.prompts.scribbled():
                old = marks.flat[flat]
                is_held = (old == OTHERS) | ((old == OWN) & (not is_own)) | (codes[classes] == 0)
                marks.flat[flat] = np.where(is_held, old, codes[classes])
    return marks


class Outline(NamedTuple):
    """An object's last box and its last rough mask, and whether that is a finished one."""

    box: Box | None
    rough: Bools | None
    keeps_rough: bool


def outline_of(number: int, history: Sequence[Entry]) -> Outline:
    """Return what the prompts so far give of an object's outline."""
    box = None
    rough = None
    keeps_rough = False
    for entry in (entry for entry in history if number in entry.labels):
        box = entry.box or box
        if entry.picture is not None:
            prompts = entry.picture.prompts
            box = prompts.box or box
            if (
                prompts.rough is not None
                and (shown := np.equal(entry.numbers, number)[prompts.rough]).any()
            ):
                rough = shown
                keeps_rough = entry.picture.keeps_rough
    return Outline(box, rough, keeps_rough)


def pictures_of(
    numbers: Collection[int], history: Sequence[Entry], owners: Array
) -> Iterator[tuple[steps.Picture, tuple[int, ...]]]:
    """Yield prompts that make some objects anew, with the object of each class index.

    An object with an outline is made by itself. The others are weighed against each other.
    """
    outlines = {number: outline_of(number, history) for number in numbers}
    together = [
        number for number, each in outlines.items() if each.box is None and each.rough is None
    ]
    groups = [[number] for number in numbers if number not in together]
    for group in filter(None, [together, *groups]):
        background = len(group) + 1
        values = np.zeros(owners.shape, np.min_scalar_type(background))
        for class_id, number in enumerate(group, 1):
            marks = marks_of(number, history, owners.shape)
            # What is not this object may be another, and then it is no background.
            is_rest = (marks == RIVAL) & (values == 0)
            is_rest[is_rest] = ~np.isin(owners[is_rest], [each for each in group if each != number])
            values[is_rest] = background
            values[marks == OWN] = class_id
        ids = range(1, background + 1)
        classes = ClassMap(
            tuple(ids), tuple(map(str, ids)), 0 if len(group) == 1 else None, True, background
        )
        box, inside, keeps_rough = outlines[group[0]]
        rough = None if inside is None else recode(inside.view(np.uint8), {0: background, 1: 1})
        prompts = Prompts.of(values, classes, None, box, rough, keeps_classes=True)
        class_numbers = tuple([*group, 0][class_id - 1] for class_id in prompts.classes.ids)
        yield steps.Picture(prompts, keeps_rough), class_numbers
