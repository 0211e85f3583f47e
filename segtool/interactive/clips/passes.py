"""Follow each object forwards from the frame of its first prompt, and then backwards from there.

A frame's steps go to a Segmenter, which starts from the objects that were followed into it. So they
correct that frame, and the pass carries that on. Each result has a key, which stands for all the
frames and steps that led to it. A result that is stored under the same key is not made again.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Protocol

import numpy as np

from segtool.core import steps
from segtool.core.arrays import Array, crc_of
from segtool.core.classes import ClassMap
from segtool.core.errors import InputError, about
from segtool.core.ids import tally_by_appearance
from segtool.core.settings import Settings
from segtool.features.cache import ImageFeatures
from segtool.interactive.clips import frame_steps
from segtool.interactive.clips.frame_steps import FrameStep
from segtool.interactive.segmenter import Segmenter
from segtool.interactive.tracker import Tracker

_FORWARDS = 0
_BACKWARDS = 1


@dataclass(frozen=True)
class Pass:
    """What one pass made of a frame: its key, and each object's label, also if that is hidden."""

    key: str = ""
    labels: Mapping[int, steps.Label] = field(default_factory=dict)


@dataclass(frozen=True)
class Frame:
    """A frame's objects. The way back takes no pixel from those of the way forwards."""

    owners: Array
    passes: tuple[Pass, Pass]

    def labels(self) -> dict[int, steps.Label]:
        """Return those of all its objects."""
        return {**self.passes[_BACKWARDS].labels, **self.passes[_FORWARDS].labels}

    def of_pass(self, way: int) -> Array:
        """Return the pixels of one pass's objects."""
        return np.asarray(self.owners * np.isin(self.owners, [*self.passes[way].labels]))


class Frames(Protocol):
    """Where the results are kept."""

    def get(self, frame: int, /) -> Frame | None:
        """Return a frame's, if there is one."""

    def __setitem__(self, frame: int, result: Frame, /) -> None: ...


class Passes:
    """The work on one clip. `features_of` should keep the last two frames."""

    def __init__(
        self,
        shape: tuple[int, ...],
        features_of: Callable[[int], ImageFeatures],
        settings: Settings,
        classes: ClassMap | None,
        results: Frames,
    ) -> None:
        self._count, *self._shape = shape
        self._features_of = features_of
        self._settings = settings
        self._classes = classes
        self._results = results
        self._tracker = Tracker(str(settings.pretrained), features_of, self._owners_of)

    def run(self, taken: Sequence[FrameStep]) -> Iterator[int]:
        """Store every frame's objects, and yield the frames as they are passed."""
        starts = starts_of(taken)
        ahead = defaultdict[int, list[steps.Step]](list)
        behind = defaultdict[int, list[steps.Step]](list)
        for frame, step in taken:
            start = starts.get(getattr(step, "instance", None), 0)
            (ahead if frame >= start else behind)[frame].append(step)
        first = min(starts.values(), default=0)
        last_prompted = max(ahead, default=0)
        first_seen: dict[int, int] = {}
        passed = Pass()
        for frame in range(first, self._count):
            passed = self._pass(frame, _FORWARDS, passed, ahead[frame])
            if frame >= last_prompted:
                self._put(frame, _BACKWARDS, Pass())
            owners = self._owners_of(frame)
            for number in tally_by_appearance(owners).keys() & passed.labels:
                first_seen.setdefault(number, frame)
            self._tracker.note(frame, owners, passed.labels, passed.labels if ahead[frame] else ())
            yield frame
        yield from self._go_back(max(first, last_prompted), first, first_seen, behind)

    def _go_back(
        self,
        start: int,
        first: int,
        first_seen: Mapping[int, int],
        behind: Mapping[int, Sequence[steps.Step]],
    ) -> Iterator[int]:
        self._tracker.turn()
        passed = Pass()
        for frame in range(start, -1, -1):
            if frame < first:
                self._put(frame, _FORWARDS, Pass())
            forwards = self._result_of(frame).passes[_FORWARDS]
            if passed.labels:
                passed = Pass(passed.key + forwards.key, passed.labels)
                passed = self._pass(frame, _BACKWARDS, passed, behind.get(frame, ()))
                yield frame
            else:
                self._put(frame, _BACKWARDS, Pass())
            new = {n: label for n, label in forwards.labels.items() if first_seen.get(n) == frame}
            if new:
                passed = Pass(passed.key + forwards.key, {**passed.labels, **new})
            prompted = passed.labels if behind.get(frame) else new
            self._tracker.note(frame, self._owners_of(frame), passed.labels, prompted)

    def _pass(self, frame: int, way: int, last: Pass, taken: Sequence[steps.Step]) -> Pass:
        """Find a frame's objects, given the pass through the frame before."""
        stored = self._results.get(frame)
        key = self._key_of(frame, last, taken)
        if stored is not None and stored.passes[way].key == key:
            return stored.passes[way]
        labels = {} if any(map(frame_steps.replaces_all, taken)) else dict(last.labels)
        owners = None
        if labels and not self._tracker.is_idle():
            owners = self._tracker.find(frame)
        if taken:
            owners, labels = self._corrected(frame, owners, labels, taken)
        passed = Pass(key, labels)
        self._put(frame, way, passed, owners)
        return passed

    def _corrected(
        self,
        frame: int,
        owners: Array | None,
        labels: Mapping[int, steps.Label],
        taken: Sequence[steps.Step],
    ) -> tuple[Array, dict[int, steps.Label]]:
        features = self._features_of(frame)
        segmenter = Segmenter(features, self._settings, self._classes)
        if labels:
            owners = segmenter.owners.copy() if owners is None else owners
            segmenter.add(steps.Tracked.of(owners, labels))
            taken = [each for step in taken for each in frame_steps.as_corrections(step)]
        with about(f"Frame {frame + 1}"):
            segmenter.add_all(taken if labels else map(frame_steps.as_first, taken))
        return segmenter.owners, segmenter.labels()

    def _put(self, frame: int, way: int, passed: Pass, owners: Array | None = None) -> None:
        """Store one pass's objects. New ones on the way forwards outdate those of the way back."""
        stored = self._results.get(frame)
        if stored is not None and stored.passes[way] == passed:
            return
        if owners is None:
            owners = np.zeros(self._shape, np.uint8)
        if way == _FORWARDS:
            self._results[frame] = Frame(owners, (passed, Pass()))
            return
        assert stored is not None
        ahead = stored.of_pass(_FORWARDS)
        joined = np.where(ahead > 0, ahead, owners)
        self._results[frame] = Frame(joined, (stored.passes[_FORWARDS], passed))

    def _result_of(self, frame: int) -> Frame:
        result = self._results.get(frame)
        if result is None:
            raise InputError(f"The mask of frame {frame + 1} is gone; run this again.")
        return result

    def _owners_of(self, frame: int) -> Array:
        return self._result_of(frame).owners

    def _key_of(self, frame: int, last: Pass, taken: Sequence[steps.Step]) -> str:
        is_seen = bool(taken) or not self._tracker.is_idle()
        pixels = self._features_of(frame).image.pixels if is_seen else None
        text = json.dumps([last.key, frame, pixels, taken], default=_plain)
        return hashlib.sha256(text.encode()).hexdigest()[:16]


def starts_of(taken: Sequence[FrameStep]) -> dict[int | None, int]:
    """Return the frame of each object's first prompt. Steps for whole classes count as one's."""
    starts: dict[int | None, int] = {}
    for frame, step in taken:
        if not frame_steps.is_against(step):
            starts.setdefault(getattr(step, "instance", None), frame)
    return starts


def _plain(value: Any) -> object:
    """Return what stands for an array or a step in a key."""
    if isinstance(value, np.ndarray | np.generic):
        return value.shape, crc_of(np.asarray(value))
    return type(value).__name__, [getattr(value, each.name) for each in fields(value)]
