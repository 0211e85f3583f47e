"""The Segmenter: the steps so far, each object's mask, and undo. Four rules hold.

1. An object's first prompt makes its mask. A box or a rough mask makes it anew, with the object's
   earlier prompts.
2. A later click or stroke changes only pixels that are joined to it, and only towards its own side.
   If it agrees with the mask, it changes nothing.
3. One object takes pixels from another only where it now lies itself, and never those under the
   other's prompts.
4. Undo gives back the mask exactly as it was.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from segtool.core import steps
from segtool.core.arrays import Bools, Ints
from segtool.core.classes import ClassMap
from segtool.core.errors import InputError
from segtool.core.ids import recode
from segtool.core.notes import NoEffect, holding_back_no_effects, note, warn
from segtool.core.prediction import Prediction
from segtool.core.prompts import Box, Prompts, slices_of
from segtool.core.resample import span_of
from segtool.core.settings import Settings
from segtool.core.threads import serial_blas
from segtool.features.cache import ImageFeatures
from segtool.interactive.backends import backend_for
from segtool.interactive.compose import composed
from segtool.interactive.context import oriented
from segtool.interactive.corrections import joined_gain
from segtool.interactive.entries import entry_for
from segtool.interactive.history import OTHERS, Entry, marks_of, pictures_of
from segtool.interactive.layers import Layers
from segtool.interactive.pipeline import weigh_together
from segtool.refine.corrector import OWN, RIVAL, Correction

# An object that fills less than this share of its box was not found.
_MIN_SHARE_OF_BOX = 0.03


@dataclass(frozen=True)
class _Object:
    """What is kept of one object, beside its pixels.

    Attributes:
        is_class: Whether it stands for a whole class, whose parts nobody has numbered.
        size: The area of its box or else of its first mask, or None until it has one.
        window: Where the back end looked for that mask.
    """

    label: steps.Label = None
    is_class: bool = False
    size: int | None = None
    window: Box | None = None


class Segmenter:
    """One image, and the steps that were taken on it.

    Labels name `classes` if those are given, and else make their own, with the ids of any `legend`.
    At a `level` above 0, it previews a single picture.
    """

    def __init__(
        self,
        features: ImageFeatures,
        settings: Settings,
        classes: ClassMap | None = None,
        legend: Mapping[str, int] | None = None,
        level: int = 0,
    ) -> None:
        self._features = features
        self._settings = settings
        self._classes = classes
        self._legend = legend
        self._level = level
        self._backend = backend_for(features, settings)
        *slices, height, width = features.image.shape
        self._layers = Layers((*slices, -(-height >> level), -(-width >> level)))
        self._history: list[Entry] = []
        self._objects: dict[int, _Object] = {}
        # For each step: how many patches there were before it, and the objects that it replaced.
        self._undoing: list[tuple[int, dict[int, _Object | None]]] = []
        # The newest estimate gives the probabilities. It is large, so undo does not bring one back.
        self._last: tuple[int, Prediction, Sequence[int]] | None = None
        # What has held for every mask so far. A later step may still use the option.
        self._unused: list[NoEffect] | None = None

    @property
    def taken(self) -> list[steps.Step]:
        """Return the steps so far."""
        return [entry.step for entry in self._history]

    def add(self, step: steps.Step) -> None:
        """Take a step. One that fails leaves everything as it was."""
        shape = self._features.image.shape
        entry = entry_for(step, shape, self._labels(), self._layers.owners)
        self._history.append(entry)
        self._undoing.append((len(self._layers.patches), {}))
        try:
            for number, label in entry.labels.items():
                old = self._objects.get(number, _Object(is_class=entry.is_for_classes))
                self._set(number, old if label is None else replace(old, label=label))
                steps.index_of_label(self._objects[number].label, self.classes())
            with serial_blas():
                self._apply(entry)
        except BaseException:
            self.undo()
            raise

    def undo(self) -> None:
        """Take back the last step."""
        patch_count, objects = self._undoing.pop()
        self._history.pop()
        self._layers.restore(patch_count)
        for number, old in objects.items():
            if old is None:
                del self._objects[number]
            else:
                self._objects[number] = old
        if self._last is not None and self._last[0] > len(self._history):
            self._last = None

    def classes(self) -> ClassMap:
        """Return those of the result."""
        return self._classes or steps.classes_of_labels(self._labels().values(), self._legend)

    def result(self) -> Prediction:
        """Return the mask so far. Later steps do not change it."""
        unnumbered = {number for number, each in self._objects.items() if each.is_class}
        last = self._last and self._last[1:]
        owners = self._layers.owners
        return composed(
            owners, self._labels(), unnumbered, self.classes(), self._history, last, self._level
        )

    def finished(self) -> Prediction:
        """Return the result where no further step will come, and name options that none used."""
        if not self._settings.refine and self._history and self._last is None:
            raise InputError("With --no-refine, the method needs strokes on the background too.")
        for sentence in self._unused or ():
            warn(sentence)
        return self.result()

    def _labels(self) -> dict[int, steps.Label]:
        return {number: each.label for number, each in self._objects.items()}

    def _set(self, number: int, new: _Object) -> None:
        self._undoing[-1][1].setdefault(number, self._objects.get(number))
        self._objects[number] = new

    def _apply(self, entry: Entry) -> None:
        shown = entry.shown_objects()
        made = [number for number, each in self._objects.items() if each.size is not None]
        is_all_at_once = isinstance(entry.step, steps.Recompute) or not self._settings.refine
        if entry.pixels is not None and not is_all_at_once and set(entry.labels) <= set(made):
            for number in entry.labels:
                self._correct(number, entry.pixels, entry.is_positive)
            return
        prompted = [each for each in self._history if not isinstance(each.step, steps.Recompute)]
        numbers = sorted({*shown, *made}) if is_all_at_once else shown
        if entry.picture is not None and not shown:  # Strokes against an object make it anew too.
            numbers = [number for number in entry.labels if number in made]
        bearing = [each for each in prompted if not each.labels.keys().isdisjoint(numbers)]
        if len(bearing) == 1 and bearing[0].picture is not None:
            picture = bearing[0].picture
            self._make(picture.prompts, bearing[0].numbers, picture.keeps_rough)
            return
        for prompts, class_numbers in pictures_of(numbers, prompted, self._layers.owners):
            self._make(prompts, class_numbers, False)

    def _make(self, prompts: Prompts, numbers: Sequence[int], keeps_rough: bool) -> None:
        """The first rule: make some objects anew from a picture, given the object of each class."""
        entry = self._history[-1]
        if not self._settings.refine and entry.pixels is not None:
            if np.count_nonzero(prompts.counts()) < 2:  # The method needs a second class to start.
                number = max(numbers)
                self._place(number, prompts.scribbles == numbers.index(number) + 1, None)
                return
            if not prompts.counts().all():  # It knows only the classes that it is shown.
                alone = prompts.scribbles_alone()
                numbers = [numbers[prompts.classes.ids.index(each)] for each in alone.classes.ids]
                prompts = alone
        with holding_back_no_effects() as unused:
            result = weigh_together(
                self._features, prompts, self._settings, self._level, keeps_rough
            )
        self._unused = [each for each in unused if self._unused is None or each in self._unused]
        numbers = [numbers[prompts.classes.ids.index(class_id)] for class_id in result.classes.ids]
        self._last = len(self._history), result, numbers
        if len(self._history) == 1 and entry.picture is not None:
            self._fill(result, numbers, prompts.box)
            return
        for number in filter(None, numbers):
            if self._objects[number].size is not None:
                self._layers.clear(number)
        for k, number in enumerate(numbers):
            if number:
                self._set(number, replace(self._objects[number], window=result.window))
                self._place(
                    number, self._found_or_ellipse(result.labels == k, prompts), prompts.box
                )

    def _fill(self, result: Prediction, numbers: Sequence[int], box: Box | None) -> None:
        """Start from the result of a picture, which may number objects of its own."""
        owners = recode(result.labels, dict(enumerate(numbers)), np.min_scalar_type(max(numbers)))
        for number in self._history[0].shown_objects():
            size = _area_of(box) if box else owners.size
            self._set(number, replace(self._objects[number], size=size, window=result.window))
        if result.instances is not None:
            is_numbered = result.instances > 0
            found, firsts = np.unique(result.instances[is_numbered], return_index=True)
            for number, k in zip(found.tolist(), result.labels[is_numbered][firsts], strict=True):
                self._set(number, _Object(result.classes.ids[k], size=owners.size))
            owners[is_numbered] = result.instances[is_numbered]
        self._layers.fill(owners)

    def _found_or_ellipse(self, mask: Bools, prompts: Prompts) -> Bools:
        if prompts.box is None or prompts.rough is not None or prompts.counts().any():
            return mask
        inside = mask[slices_of(prompts.box)]
        if inside.mean() < _MIN_SHARE_OF_BOX:
            name = self._features.image.name
            note(f"{name}: nothing stood out in a box, so its object is an ellipse.")
            offsets = np.ix_(*((np.arange(side) + 0.5) / side - 0.5 for side in inside.shape))
            inside[:] = sum(offset**2 for offset in offsets) <= 0.25
        return mask

    def _place(self, number: int, mask: Bools, box: Box | None) -> None:
        """The third rule: a new mask takes only from objects that it was drawn on or lies amid."""
        marks = marks_of(number, self._history, mask.shape)
        owners = self._layers.owners
        if (marks[mask] == OTHERS).any():
            from segtool.interactive.instances import own_share  # Slow to import.

            mask = own_share(mask, marks, self._features.pyramid)
        size = _area_of(box) if box else int(np.count_nonzero(mask))
        self._set(number, replace(self._objects[number], size=size))
        span = span_of(mask)
        if span is None:
            return
        pixels = mask[span]
        others = np.unique(owners[span][pixels & (owners[span] > 0)]).tolist()
        is_outlined = not (marks[span] == OWN).any() or box is not None
        touched = np.unique(owners[span][marks[span] == OWN]).tolist()
        spared = [
            other
            for other in others
            if other not in touched
            and not (is_outlined and (self._objects[other].size or 0) >= size)
        ]
        self._layers.take(number, span, pixels & ~np.isin(owners[span], spared))

    def _correct(self, number: int, pixels: Ints, is_positive: bool) -> None:
        """The second rule."""
        owners = self._layers.owners
        marks = marks_of(number, self._history, owners.shape)
        pixels = pixels[(owners[*pixels.T] == number) != is_positive]
        if is_positive:
            pixels = pixels[marks[*pixels.T] != OTHERS]
        if not len(pixels):
            return
        orientation, features = oriented(self._features, self._settings)
        sides = (0, OWN, RIVAL, RIVAL) if is_positive else (0, RIVAL, OWN, OWN)
        correction = Correction(
            features.pyramid,
            features.image.spacing,
            orientation.turn(owners == number if is_positive else owners != number),
            orientation.turn(recode(marks, dict(enumerate(sides)))),
            orientation.turn_pixels(pixels, owners.shape),
            is_positive,
        )
        self._unused = [each for each in self._unused or () if "--pretrained" not in each]
        window, odds = self._backend.correct(correction, self._objects[number].window)
        span, gain = joined_gain(
            correction, window, odds, orientation.turn(owners) if is_positive else None
        )
        if is_positive and features.image.valid is not None:
            gain &= features.image.valid[span]
        back = orientation.inverse()
        change = self._layers.take if is_positive else self._layers.give_up
        change(number, back.turn_span(span, correction.held.shape), back.turn(gain))


def segmented(
    features: ImageFeatures,
    settings: Settings,
    taken: Iterable[steps.Step],
    classes: ClassMap | None,
    level: int = 0,
) -> Prediction:
    """Return the result of some steps."""
    segmenter = Segmenter(features, settings, classes, level=level)
    for step in taken:
        segmenter.add(step)
    return segmenter.finished()


def _area_of(box: Box) -> int:
    return math.prod(side.stop - side.start for side in slices_of(box))
