"""Find objects in a frame, from what is remembered of them in other frames."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.errors import InputError
from segtool.core.ids import recode, tally_by_appearance
from segtool.core.limits import MAX_TRACKED
from segtool.core.resample import resize_ids
from segtool.core.scores import first_largest
from segtool.core.threads import serial_blas, stop_if_stale
from segtool.features.cache import ImageFeatures
from segtool.pretrained import fusion
from segtool.pretrained.memory import Memory, check_can_track, memory_of, recalled
from segtool.refine.edges import labels_on_edges

# An object is remembered in its first and its latest prompted frame, and in so many of the last
# frames that showed it. More are slower, and gain under 0.001 in IoU.
_RECENT_FRAMES = 2
KEPT_FRAMES = 32  # Of a stack in memory, with their features. Each one's encoding takes 16 MiB.
# An organ keeps the brightness that it has on its prompted slice: that between these percentiles,
# and as much again to each side. A blur of so many pixels takes out the noise.
_TISSUE_PERCENTILES = (10, 90)
_TISSUE_BLUR = 0.7


@dataclass
class _Track:
    """The frames in which one object is remembered. `recent` starts with the newest."""

    prompted: list[int] = field(default_factory=list)
    recent: list[int] = field(default_factory=list)
    is_hidden: bool = False


class Tracker:
    """It holds a few memories for each object, however many frames there are.

    `features_of` and `owners_of` give a frame, and its finished objects. In a scan, an object
    keeps its brightness, is joined from slice to slice, and does not come back once it has ended.
    """

    def __init__(
        self,
        model: str,
        features_of: Callable[[int], ImageFeatures],
        owners_of: Callable[[int], Array],
        is_scan: bool = False,
    ) -> None:
        check_can_track(model)
        self._model = model
        self._features_of = features_of
        self._owners_of = owners_of
        self._is_scan = is_scan
        self._tracks: dict[int, _Track] = {}
        self._memories: dict[tuple[int, int], Memory] = {}  # By frame and object.
        self._firsts: set[tuple[int, int]] = set()  # Those that the way back starts from.

    def turn(self) -> None:
        """Follow no object any more, so as to go the other way."""
        self._tracks = {}

    def is_idle(self) -> bool:
        """Tell whether there is nothing to look for."""
        return not self._sought()

    def note(
        self, frame: int, owners: Array, numbers: Collection[int], prompted: Collection[int]
    ) -> None:
        """Follow these objects on from a finished frame, where the user has `prompted` some."""
        shown = tally_by_appearance(owners)
        known = {*shown, *self._tracks}
        self._tracks = {n: self._tracks.get(n, _Track()) for n in sorted(numbers) if n in known}
        if len(self._tracks) > MAX_TRACKED:
            raise InputError(f"There are more objects to follow than the limit of {MAX_TRACKED}.")
        for number, track in self._tracks.items():
            track.is_hidden = number not in shown
            if track.is_hidden:
                continue
            if not track.prompted:
                self._firsts.add((frame, number))
            if number in prompted or not track.prompted:
                track.prompted = [*track.prompted[:1], frame]
                track.recent = []  # They may show the error that was corrected.
            else:
                track.recent = [frame, *track.recent][:_RECENT_FRAMES]

    def find(self, frame: int) -> Array:
        """Return each pixel's object, or 0."""
        self._remember()
        features = self._features_of(frame)
        shape = features.image.shape
        found = {number: self._logits_of(number, frame, features) for number in self._sought()}
        shown = {number: logits for number, logits in found.items() if (logits > 0).any()}
        if not shown:
            return np.zeros(shape, np.uint8)
        planes = np.array([*shown.values()])
        planes = fusion.enlarged(np.vstack([np.zeros_like(planes[:1]), planes]), shape)
        if self._is_scan:  # Its borders are moved at the end, in all three directions.
            labels = resize_ids(first_largest(planes), shape)
        else:
            with serial_blas():
                labels = labels_on_edges(planes, features.pyramid, np.zeros(shape, np.uint8))
        owners = recode(labels, dict(enumerate([0, *shown])), np.min_scalar_type(max(shown)))
        for number in shown if self._is_scan else ():
            inside = owners == number
            owners[inside & ~self._same_tissue(number, frame, inside)] = 0
        return owners if features.image.valid is None else owners * features.image.valid

    def _sought(self) -> list[int]:
        return [n for n, track in self._tracks.items() if not (self._is_scan and track.is_hidden)]

    def _remember(self) -> None:
        """Make the memories that are lacking. Usually those are of the frame that is at hand."""
        wanted = {
            (frame, number)
            for number in self._sought()
            for frame in (*self._tracks[number].prompted, *self._tracks[number].recent)
        }
        kept = self._memories.keys() & (wanted | self._firsts)
        self._memories = {key: self._memories[key] for key in kept}
        for frame, number in sorted(wanted - kept):
            stop_if_stale()
            encoding = fusion.encoding_of(self._features_of(frame), self._model)
            self._memories[frame, number] = memory_of(encoding, self._owners_of(frame) == number)

    def _logits_of(self, number: int, frame: int, features: ImageFeatures) -> Floats:
        stop_if_stale()
        track = self._tracks[number]
        prompted = [(abs(frame - each), self._memories[each, number]) for each in track.prompted]
        recent = [self._memories[each, number] for each in track.recent]
        last = recent[0] if recent else prompted[-1][1]
        encoding = fusion.encoding_of(features, self._model)
        return recalled(encoding, prompted, recent, last.cells | track.is_hidden)

    def _same_tissue(self, number: int, frame: int, inside: Bools) -> Bools:
        """Where an organ ends, SAM goes on into the next one."""
        track = self._tracks[number]
        prompted = track.prompted[-1]
        known = self._brightness(prompted)[self._owners_of(prompted) == number]
        low, high = np.percentile(known, _TISSUE_PERCENTILES)
        reach = high - low + 1
        brightness = self._brightness(frame)
        is_alike = (brightness > low - reach) & (brightness < high + reach)
        parts, _ = ndimage.label(ndimage.binary_fill_holes(inside & is_alike))
        last = self._owners_of([*track.recent, prompted][0]) == number
        return np.asarray(np.isin(parts, parts[last]) & (parts > 0))

    def _brightness(self, frame: int) -> Floats:
        grey = self._features_of(frame).image.pixels.mean(axis=-1, dtype=np.float32)
        return np.asarray(ndimage.gaussian_filter(grey, _TISSUE_BLUR))
