"""The back end of --pretrained on a scan: SAM follows an object from slice to slice."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage

from segtool.core.anatomy import ct_window_for, is_ct
from segtool.core.arrays import Array, Bools, Floats
from segtool.core.classes import ClassMap
from segtool.core.levels import windowed
from segtool.core.orientation import Orientation
from segtool.core.prediction import Prediction
from segtool.core.prompts import Box, Prompts, slices_of
from segtool.core.resample import Span
from segtool.core.scores import first_largest
from segtool.features.cache import ImageFeatures
from segtool.interactive.backends.graph_cut import GraphCut
from segtool.interactive.backends.sam import Sam
from segtool.interactive.backends.volume import axis_through_drawn_planes
from segtool.interactive.context import Context, features_for
from segtool.interactive.corrections import joined_gain
from segtool.interactive.estimate import Estimate, Window, odds_of_labels
from segtool.interactive.tracker import KEPT_FRAMES, Tracker
from segtool.interactive.windows import bounds_of_cells, box_around
from segtool.pretrained import fusion, sam
from segtool.pretrained.candidates import points_on
from segtool.pretrained.organs import organ_logits
from segtool.refine.corrector import OWN, RIVAL, Correction

_POINTS = 3  # On an organ's strokes.


class Slices(GraphCut):
    """See `Backend`."""

    def warm_up(self) -> None:
        """Which slices will be needed is not known yet."""

    def estimate(self, context: Context) -> Estimate:
        prompts = context.initial
        turn = _with_first(_axis_across(prompts))
        turned = prompts.turned(turn)
        labels = turn.inverse().turn(
            self._followed(turned, self._slices(turn, _pixels_on_objects(prompts)))
        )
        surrounding = prompts.classes.background_index() or 0
        box = self._box_around(labels != surrounding)
        planes = odds_of_labels(labels[slices_of(box)], len(prompts.classes))
        return Estimate(planes, Window(box, surrounding))

    def _followed(self, prompts: Prompts, slice_at: Callable[[int], ImageFeatures]) -> Array:
        """Return class indices. A class goes on from its drawn slices, and back from the first."""
        surrounding = prompts.classes.background_index() or 0
        owners = np.zeros(prompts.scribbles.shape, np.uint8)  # One above the index, or 0.
        numbers = [k + 1 for k in range(len(prompts.classes)) if k != surrounding]
        tracker = Tracker(str(self.settings.pretrained), slice_at, owners.__getitem__, is_scan=True)
        first_slices: dict[int, int] = {}
        for z in range(len(owners)):
            flat = prompts.on_slice(z)
            drawn = []
            if not tracker.is_idle():
                owners[z] = _off_the_background(tracker.find(z), flat)
            if flat.shows_object():
                made = self._made(slice_at(z), flat.with_shown_classes(), prompts.classes) + 1
                drawn = [number for number in numbers if (made == number).any()]
                is_made = np.isin(made, drawn)
                owners[z] = np.where(is_made, made, owners[z] * ~np.isin(owners[z], drawn))
                first_slices = dict.fromkeys(drawn, z) | first_slices
            tracker.note(z, owners[z], numbers, drawn)
        tracker.turn()
        for z in range(max(first_slices.values(), default=-1), -1, -1):
            if not tracker.is_idle():
                found = _off_the_background(tracker.find(z), prompts.on_slice(z))
                owners[z] = np.where(owners[z] > 0, owners[z], found)
            tracker.note(z, owners[z], [n for n in first_slices if first_slices[n] >= z], [])
        return np.where(owners > 0, owners - 1, np.uint8(surrounding))

    def _made(self, features: ImageFeatures, prompts: Prompts, classes: ClassMap) -> Array:
        """Return a slice's indices among some classes, from its own prompts."""
        if prompts.rough is not None:
            return Prediction.given(prompts.rough, prompts.classes).labels_among(classes)
        context = Context.of(features, prompts, self.settings)
        if prompts.lacks_background() and len(prompts.classes) == 2:
            estimate = _organ(context)
        else:
            estimate = Sam(features, self.settings).estimate(context)
        labels = first_largest(estimate.in_box(features.whole_box, features.image.shape))
        return Prediction.given(labels, context.initial.classes).labels_among(classes)

    def correct(self, correction: Correction, window: Box | None) -> tuple[Span, Floats]:
        """Correct the prompt's slice, and carry that on through the slices that share its error."""
        axes = np.flatnonzero(np.ptp(correction.contradicted, axis=0) == 0).tolist()
        if not axes:
            return super().correct(correction, window)
        turn = _with_first(axes[0])
        contradicted = turn.turn_pixels(correction.contradicted, correction.held.shape)
        z = int(contradicted[0, 0])
        is_object = correction.is_object
        slice_at = self._slices(turn, correction.held == is_object)
        held = turn.turn(correction.held)
        marks = turn.turn(correction.marks)
        pixels = contradicted[:, 1:]
        flat = Correction(slice_at(z).pyramid, np.ones(2), held[z], marks[z], pixels, is_object)
        span, gain = joined_gain(flat, *Sam(slice_at(z), self.settings).correct(flat, None))
        gained = np.zeros(held.shape, bool)
        gained[z][span] = gain

        def owners_of(k: int) -> Array:
            return np.asarray((held[k] | gained[k]) == is_object, np.uint8)

        tracker = Tracker(str(self.settings.pretrained), slice_at, owners_of, is_scan=True)
        on_object = marks == (OWN if is_object else RIVAL)
        on_object[*contradicted.T] = False
        for onwards in _away_from_the_start(z, on_object, held == is_object):
            tracker.turn()
            tracker.note(z, owners_of(z), [1], [1])
            for k in onwards:
                wanted = ~held[k] & ((tracker.find(k) > 0) == is_object)
                gained[k] = _error_like(gained[k - onwards.step], wanted)
                if not gained[k].any():
                    break
                tracker.note(k, owners_of(k), [1], [])
        gained = turn.inverse().turn(gained)
        span = slices_of(self._box_around(gained))
        odds = odds_of_labels(gained[span].view(np.uint8), 2)
        return span, odds[1] - odds[0]

    def _slices(self, turn: Orientation, inside: Bools) -> Callable[[int], ImageFeatures]:
        """Return the turned volume's slices. A CT's are in the window for what lies `inside`."""
        image = self.features.image
        window = None
        if is_ct(image.pixels):
            window = ct_window_for(image.pixels[inside])

        def make(z: int) -> ImageFeatures:
            flat = image.turned(turn).crop(z)
            pixels = turn.turn(image.rgb)[z] if window is None else windowed(flat.pixels, window)
            return features_for(replace(flat, pixels=pixels), self.settings)

        def slice_at(z: int) -> ImageFeatures:
            return self.features.recent("slices", (turn, z, window), partial(make, z), KEPT_FRAMES)

        return slice_at

    def _box_around(self, inside: Bools) -> Box:
        return box_around(bounds_of_cells(inside, inside.shape), self.features)


def _organ(context: Context) -> Estimate:
    """Return the estimate of one object on a slice, from its strokes or its box alone."""
    prompts = context.prompts
    image = context.features.image
    scale = sam.GRID / np.array(image.shape)
    points = points_on(prompts.scribbles > 0, _POINTS, True) if prompts.counts().any() else []
    box = None if prompts.box is None else np.reshape(prompts.box, (2, 2))[:, ::-1] * scale
    logits = organ_logits(
        fusion.encoding_of(context.features, str(context.settings.pretrained)),
        fusion.on_grid(image.pixels.mean(axis=-1)[None])[0],
        [(y * scale[0], x * scale[1], True) for y, x, _ in points],
        box,
    )
    planes = fusion.enlarged(logits * prompts.classes.objects()[:, None, None], image.shape)
    return Estimate(planes, Window(context.features.whole_box))


def _off_the_background(owners: Array, prompts: Prompts) -> Array:
    """Drop the parts that a stroke on the background touches."""
    parts, _ = ndimage.label(owners)
    is_against = np.append(False, ~prompts.classes.objects())[prompts.scribbles]
    return np.asarray(owners * ~np.isin(parts, parts[is_against]))


def _away_from_the_start(z: int, prompted: Bools, mask: Bools) -> list[range]:
    """Return the slices on each side of one, unless the object came from that side.

    It came from its prompted slices or, if it has only a box or a rough mask, from its largest.
    """
    starts = np.flatnonzero(prompted.any(axis=(1, 2))).tolist()
    starts = starts or [int(np.count_nonzero(mask, axis=(1, 2)).argmax())]
    sides = range(z + 1, len(mask)), range(z - 1, -1, -1)
    return [side for side in sides if not any(start in side for start in starts)]


def _error_like(last: Bools, wanted: Bools) -> Bools:
    """Return the wanted parts that overlap the last slice's. A sliver along an edge is no error."""
    parts, _ = ndimage.label(ndimage.binary_opening(wanted))
    kept = np.isin(parts, parts[last]) & (parts > 0)
    return np.asarray(ndimage.binary_dilation(kept, mask=wanted))


def _with_first(axis: int) -> Orientation:
    return Orientation((axis, *(other for other in range(3) if other != axis)), (False,) * 3)


def _axis_across(prompts: Prompts) -> int:
    """Return the axis that leads through the drawn slices, or through a box on one."""
    if prompts.box is not None and not prompts.counts().any():
        sides = [side.stop - side.start for side in slices_of(prompts.box)]
        return sides.index(1) if 1 in sides else 0
    return axis_through_drawn_planes(prompts)


def _pixels_on_objects(prompts: Prompts) -> Bools:
    """Return those under their strokes or their rough mask, or else the middle of their box."""
    is_object = prompts.classes.objects()
    if prompts.rough is not None:
        return np.asarray(is_object[prompts.rough])
    inside: Bools = np.append(False, is_object)[prompts.scribbles]
    if prompts.box is not None and not inside.any():
        boxed = inside[slices_of(prompts.box)]
        boxed[tuple(slice(side // 4, side - side // 4) for side in boxed.shape)] = True
    return inside
