"""The Segmenter: the steps so far, each object's mask, and undo. Four rules hold.

1. An object's first prompt makes its mask. A box, a rough mask or the subject makes it anew, with
   the object's earlier prompts.
2. A later click or stroke changes only pixels that are joined to it, and only towards its own side.
   If it agrees with the mask, it changes nothing.
3. One object takes pixels from another only where it now lies itself, and never those under the
   other's prompts.
4. Undo gives back the mask exactly as it was.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from segtool.core import steps
from segtool.core.arrays import Array, Bools, Ints
from segtool.core.classes import BACKGROUND, OBJECT, ClassMap
from segtool.core.errors import InputError, NoSubjectError, about
from segtool.core.ids import recode, tally_by_appearance
from segtool.core.notes import NoEffect, holding_back_no_effects, note, warn
from segtool.core.prediction import Prediction
from segtool.core.prompts import Box, Prompts, slices_of
from segtool.core.resample import span_of
from segtool.core.settings import USUAL_SAM, Settings
from segtool.core.threads import serial_blas
from segtool.features.cache import ImageFeatures
from segtool.interactive.backends import backend_for
from segtool.interactive.compose import composed
from segtool.interactive.context import oriented
from segtool.interactive.corrections import joined_gain
from segtool.interactive.entries import entry_for
from segtool.interactive.history import OTHERS, Entry, marks_of, pictures_of
from segtool.interactive.options import unused_by_subject
from segtool.interactive.pipeline import weigh_together
from segtool.interactive.regrouping import reassigned, regroup
from segtool.interactive.state import Extent, Object, Outcome, State
from segtool.refine.corrector import OWN, RIVAL, Correction

# An object that fills less than this share of its box was not found.
_MIN_SHARE_OF_BOX = 0.03


class Segmenter:
    """One image, and the steps that were taken on it.

    Labels name `classes` if those are given, and else make their own, with the ids of any `legend`.

    Attributes:
        unused: The options that had no effect on any mask so far. A later step may still use them.
    """

    def __init__(
        self,
        features: ImageFeatures,
        settings: Settings,
        classes: ClassMap | None = None,
        legend: Mapping[str, int] | None = None,
    ) -> None:
        self._features = features
        self._settings = settings
        self._classes = classes
        self._legend = legend
        self._backend = backend_for(features, settings)
        self._state = State(features.image.shape)
        self._layers = self._state.layers
        self._objects = self._state.objects
        self._taken = self._state.taken
        # The newest estimate gives the probabilities. It is large, so undo does not bring one back.
        self._last: tuple[int, Prediction, Sequence[int]] | None = None
        self.unused: list[NoEffect] | None = None

    @property
    def taken(self) -> list[steps.Step]:
        """Return the steps so far."""
        return [each.step for each in self._taken]

    @property
    def history(self) -> list[Entry]:
        """Return the prompts that count now, each with the objects that it is for now."""
        return self._state.history

    @property
    def owners(self) -> Array:
        """Return each pixel's object, or 0. Later steps change this very array."""
        return self._layers.owners

    @property
    def estimate(self) -> Prediction | None:
        """Return the newest result of weighing prompts together, if that is still at hand."""
        return self._last[1] if self._last else None

    def labels(self) -> dict[int, steps.Label]:
        """Return each object's class, by its number."""
        return {number: each.label for number, each in self._objects.items()}

    def add(self, step: steps.Step, outcome: Outcome | None = None) -> None:
        """Take a step. One that fails leaves everything as it was.

        Given the `outcome` that it had after the same steps, nothing is worked out again.
        """
        entry = entry_for(step, self._features.image.spacing, self.labels(), self.owners)
        self._state.begin(step)
        try:
            if isinstance(step, steps.Regrouping):
                self._regroup(step, entry, outcome)
            elif isinstance(step, steps.Relabel):
                relabelled = replace(self._objects[step.instance], label=step.label)
                self._state.set(step.instance, relabelled)
            elif isinstance(step, steps.Subject):
                self._subject(entry, outcome)
            else:
                self._prompt(entry, outcome)
            classes = self.classes()
            for label in {each.label for each in self._state.changed().values()}:
                steps.index_of_label(label, classes)
        except BaseException:
            self.undo()
            raise

    def add_all(self, taken: Iterable[steps.Step], file: object = None) -> None:
        """Take the steps of a run or of a `file`. They may make up for the lack of a subject."""
        lack = None
        for number, step in enumerate(taken, 1):
            with about(f"{file}, step {number}") if file else nullcontext():
                try:
                    self.add(step)
                except NoSubjectError as error:
                    lack = error
        if lack is not None:
            if not self.owners.any():
                raise lack
            note(f"{lack.name} shows no subject, so its mask comes from the prompts alone.")

    def outcome(self) -> Outcome:
        """Return that of the last step."""
        return self._state.outcome()

    def undo(self) -> None:
        """Take back the last step."""
        self._state.undo()
        if self._last is not None and self._last[0] > len(self._taken):
            self._last = None

    def classes(self) -> ClassMap:
        """Return those of the result."""
        return self._classes or steps.classes_of_labels(self.labels().values(), self._legend)

    def result(self) -> Prediction:
        """Return the mask so far. Later steps do not change it."""
        unnumbered = {number for number, each in self._objects.items() if each.is_class}
        last = self._last and self._last[1:]
        return composed(self.owners, self.labels(), unnumbered, self.classes(), self.history, last)

    def finished(self) -> Prediction:
        """Return the result where no further step will come, and name options that none used."""
        are_prompts = all(isinstance(step, steps.Click | steps.Stroke) for step in self.taken)
        if not self._settings.refine and self._taken and are_prompts and self._last is None:
            raise InputError("With --no-refine, the method needs strokes on the background too.")
        for sentence in self.unused or ():
            warn(sentence)
        return self.result()

    def _regroup(self, step: steps.Regrouping, entry: Entry, outcome: Outcome | None) -> None:
        if outcome is None:
            free = max(self._objects, default=0) + 1
            pieces = [*regroup(step, self._layers, self._features.image.spacing, free)]
        else:
            pieces = [*outcome.extents]
            self._put(outcome)
        old: list[int] = [*self._objects] if isinstance(step, steps.Instances) else [step.instance]
        new = dict(entry.labels)
        if isinstance(step, steps.Join):
            old = [*{step.instance, step.into}]
            new = {step.into: self._objects[step.into].label}
        elif isinstance(step, steps.Split):
            new = dict.fromkeys([step.instance, *pieces], self._objects[step.instance].label)
        for number in self._objects.keys() & old:
            self._state.set(number, None)
        areas = tally_by_appearance(self.owners)
        for number, label in new.items():
            is_hidden = isinstance(step, steps.Tracked) and number not in areas
            extent = None if is_hidden else Extent(areas.get(number, 0))
            self._state.set(number, Object(label, extent=extent))
        self._state.history = reassigned(self.history, old, new, self.owners)
        self._last = None

    def _put(self, outcome: Outcome) -> None:
        if outcome.patch is not None:
            self._layers.put(outcome.patch)

    def _subject(self, entry: Entry, outcome: Outcome | None) -> None:
        """Start an object from the subject. From then on, that counts as a finished rough mask."""
        from segtool.interactive.sharpening import subject_of  # Slow to import.

        (number,) = entry.labels
        classes = ClassMap.of_ids([OBJECT, BACKGROUND], OBJECT)
        if outcome is None:
            with serial_blas():
                found = subject_of(self._features, classes, self._settings.pretrained or USUAL_SAM)
        else:
            self._put(outcome)
            found = Prediction.given((self.owners != number).view(np.uint8), classes)
        picture = steps.Picture(Prompts(found.scribbles, classes, rough=found.labels), True)
        entry = replace(entry, picture=picture, numbers=(number, 0))
        self._prompt(entry, outcome, found)

    def _prompt(
        self, entry: Entry, outcome: Outcome | None, subject: Prediction | None = None
    ) -> None:
        if not isinstance(entry.step, steps.Recompute):
            self.history.append(entry)
        for number, label in entry.labels.items():
            old = self._objects.get(number, Object(is_class=entry.is_for_classes))
            self._state.set(number, old if label is None else replace(old, label=label))
        if outcome is not None:
            self._put(outcome)
            for number, extent in outcome.extents.items():
                self._state.set_extent(number, extent)
        elif isinstance(entry.step, steps.Paint):
            self._paint(entry)
        elif subject is not None and len(self._bearing_on(entry.labels)) == 1:
            assert entry.picture is not None
            self._note_unused(unused_by_subject(self._settings))
            self._adopt(entry, subject, entry.picture.prompts, entry.numbers)
        else:
            with serial_blas():
                self._apply(entry)

    def _paint(self, entry: Entry) -> None:
        assert entry.pixels is not None
        start = entry.pixels.min(axis=0)
        stop = entry.pixels.max(axis=0) + 1
        painted = np.zeros(stop - start, bool)
        painted[*(entry.pixels - start).T] = True
        change = self._layers.take if entry.is_positive else self._layers.give_up
        for number in entry.labels:
            change(number, tuple(map(slice, start.tolist(), stop.tolist())), painted)
            if entry.is_positive and self._objects[number].extent is None:
                self._state.set_extent(number, Extent(len(entry.pixels)))

    def _apply(self, entry: Entry) -> None:
        shown = entry.shown_objects()
        made = {number for number, each in self._objects.items() if each.extent is not None}
        is_all_at_once = isinstance(entry.step, steps.Recompute) or not self._settings.refine
        if entry.pixels is not None and not is_all_at_once and set(entry.labels) <= made:
            for number in entry.labels:
                self._correct(number, entry.pixels, entry.is_positive)
            return
        numbers = shown
        if is_all_at_once:  # A given object that has no prompt stays as it is.
            numbers = sorted(self._prompted())
        if entry.picture is not None and not shown:  # Strokes against an object make it anew too.
            numbers = sorted(entry.labels.keys() & made & self._prompted())
        bearing = self._bearing_on(numbers)
        if len(bearing) == 1 and bearing[0].picture is not None:
            self._make(entry, bearing[0].picture, bearing[0].numbers)
            return
        for picture, class_numbers in pictures_of(numbers, self.history, self.owners):
            self._make(entry, picture, class_numbers)

    def _bearing_on(self, numbers: Collection[int]) -> list[Entry]:
        return [each for each in self.history if not each.labels.keys().isdisjoint(numbers)]

    def _prompted(self) -> set[int]:
        """Return the objects that can be made anew. Paint alone is too little for that."""
        prompts = [each for each in self.history if not isinstance(each.step, steps.Paint)]
        return {number for each in prompts for number in each.shown_objects()}

    def _make(self, entry: Entry, picture: steps.Picture, numbers: Sequence[int]) -> None:
        """The first rule: make some objects anew from a picture, given the object of each class."""
        prompts = picture.prompts
        if not self._settings.refine and entry.pixels is not None:
            if np.count_nonzero(prompts.counts()) < 2:  # The method needs a second class to start.
                number = max(numbers)
                self._place(number, prompts.scribbles == numbers.index(number) + 1, None, None)
                return
            if not prompts.counts().all():  # It knows only the classes that it is shown.
                alone = prompts.scribbles_alone()
                numbers = [numbers[prompts.classes.ids.index(each)] for each in alone.classes.ids]
                prompts = alone
        with holding_back_no_effects() as unused:
            result = weigh_together(self._features, prompts, self._settings, picture.keeps_rough)
        self._note_unused(unused)
        self._adopt(entry, result, prompts, numbers)

    def _note_unused(self, unused: list[NoEffect]) -> None:
        self.unused = [each for each in unused if self.unused is None or each in self.unused]

    def _adopt(
        self, entry: Entry, result: Prediction, prompts: Prompts, numbers: Sequence[int]
    ) -> None:
        """Give some objects the masks that were made from their prompts."""
        numbers = [numbers[prompts.classes.ids.index(class_id)] for class_id in result.classes.ids]
        self._last = len(self._taken), result, numbers
        if len(self._taken) == 1 and entry.picture is not None:
            self._fill(result, numbers, prompts.box)
            return
        for number in filter(None, numbers):
            if self._objects[number].extent is not None:
                self._layers.clear(number)
        for k, number in enumerate(numbers):
            if number:
                mask = self._found_or_ellipse(result.labels == k, prompts)
                self._place(number, mask, prompts.box, result.window)

    def _fill(self, result: Prediction, numbers: Sequence[int], box: Box | None) -> None:
        """Start from the result of a picture, which may number objects of its own."""
        owners = recode(result.labels, dict(enumerate(numbers)), np.min_scalar_type(max(numbers)))
        for number in self.history[0].shown_objects():
            size = _area_of(box) if box else owners.size
            self._state.set_extent(number, Extent(size, result.window))
        if result.instances is not None:
            is_numbered = result.instances > 0
            found, firsts = np.unique(result.instances[is_numbered], return_index=True)
            for number, k in zip(found.tolist(), result.labels[is_numbered][firsts], strict=True):
                self._state.set(number, Object(result.classes.ids[k], extent=Extent(owners.size)))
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

    def _place(self, number: int, mask: Bools, box: Box | None, window: Box | None) -> None:
        """The third rule: a new mask takes only from objects that it was drawn on or lies amid."""
        marks = marks_of(number, self.history, mask.shape)
        owners = self._layers.owners
        if len(self._objects) > 1 and (marks[mask] == OTHERS).any():
            from segtool.interactive.instances import own_share  # Slow to import.

            mask = own_share(mask, marks, self._features.pyramid)
        size = _area_of(box) if box else int(np.count_nonzero(mask))
        self._state.set_extent(number, Extent(size, window))
        span = span_of(mask)
        if span is None:
            return
        pixels = mask[span]
        is_taken = pixels & (owners[span] > 0)
        if is_taken.any():
            is_outlined = not (marks[span] == OWN).any() or box is not None
            touched = np.unique(owners[span][marks[span] == OWN]).tolist()
            spared = [
                other
                for other in np.unique(owners[span][is_taken]).tolist()
                if other not in touched
                and not (is_outlined and self._state.extent(other).size >= size)
            ]
            pixels[is_taken] = ~np.isin(owners[span][is_taken], spared)
        self._layers.take(number, span, pixels)

    def _correct(self, number: int, pixels: Ints, is_positive: bool) -> None:
        """The second rule."""
        owners = self._layers.owners
        marks = marks_of(number, self.history, owners.shape)
        pixels = pixels[(owners[*pixels.T] == number) != is_positive]
        if is_positive:
            pixels = pixels[marks[*pixels.T] != OTHERS]
        if not len(pixels):
            return
        orientation, features = oriented(self._features, self._settings)
        sides = (0, OWN, RIVAL, RIVAL) if is_positive else (0, RIVAL, OWN, OWN)
        others = orientation.turn(owners) if is_positive and len(self._objects) > 1 else None
        correction = Correction(
            features.pyramid,
            features.image.spacing,
            orientation.turn(owners == number if is_positive else owners != number),
            orientation.turn(recode(marks, dict(enumerate(sides)))),
            orientation.turn_pixels(pixels, owners.shape),
            is_positive,
        )
        self.unused = [each for each in self.unused or () if "--pretrained" not in each]
        window, odds = self._backend.correct(correction, self._state.extent(number).window)
        span, gain = joined_gain(correction, window, odds, others)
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
) -> Prediction:
    """Return the result of some steps."""
    segmenter = Segmenter(features, settings, classes)
    segmenter.add_all(taken)
    return segmenter.finished()


def _area_of(box: Box) -> int:
    return math.prod(side.stop - side.start for side in slices_of(box))
