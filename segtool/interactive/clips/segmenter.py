"""A clip in memory, to which steps are added one by one."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext

import numpy as np

from segtool.core import steps
from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.errors import about
from segtool.core.ids import recode
from segtool.core.prediction import Prediction
from segtool.core.settings import Settings
from segtool.features.cache import ImageFeatures
from segtool.interactive.clips.frame_steps import FrameStep, on_frames
from segtool.interactive.clips.passes import Frame, Passes
from segtool.interactive.context import features_for
from segtool.interactive.tracker import KEPT_FRAMES


class ClipSegmenter:
    """A Segmenter's steps on a stack in time. One that has no z lies on the last step's frame."""

    def __init__(self, features: ImageFeatures, settings: Settings) -> None:
        self._features = features
        self._settings = settings
        self.taken: list[steps.Step] = []
        self._on_frames: list[list[FrameStep]] = []
        self._results: list[dict[int, Frame]] = [{}]  # They share the frames that did not change.

    def add(self, step: steps.Step) -> None:
        """Take a step, and follow the objects on from it. One that fails changes nothing."""
        self.add_all([step])

    def add_all(self, taken: Iterable[steps.Step], file: object = None) -> None:
        """Take several steps, and follow the objects once."""
        taken = list(taken)
        placed = list(self._on_frames)
        for number, step in enumerate(taken, 1):
            frame = next((each[-1][0] for each in reversed(placed) if each), 0)
            with about(f"{file}, step {number}") if file else nullcontext():
                placed.append(on_frames(step, self._features.image.shape, frame))
        results = self._followed(placed)
        self.taken += taken
        self._on_frames = placed
        self._results += [{}] * (len(taken) - 1) + [results] * bool(taken)

    def undo(self) -> None:
        """Take back the last step."""
        self.taken.pop()
        self._on_frames.pop()
        self._results.pop()
        if self.taken and not self._results[-1]:  # It was one of several steps at once.
            self._results[-1] = self._followed(self._on_frames)

    def result(self) -> Prediction:
        """Return all frames' masks as one stack."""
        frames = self._results[-1]
        labels = {label for frame in frames.values() for label in frame.labels().values()}
        classes = steps.classes_of_labels(labels)
        return _stacked(frames, self._features.image.shape, classes)

    def _followed(self, placed: Sequence[Sequence[FrameStep]]) -> dict[int, Frame]:
        results = dict(self._results[-1])
        passes = Passes(self._features.image.shape, self._frame, self._settings, None, results)
        for _ in passes.run([step for each in placed for step in each]):
            pass
        return results

    def _frame(self, z: int) -> ImageFeatures:
        def make() -> ImageFeatures:
            return features_for(self._features.image.crop(z), self._settings)

        return self._features.recent("frames", z, make, KEPT_FRAMES)


def prediction_of(frame: Frame, classes: ClassMap) -> Prediction:
    """Return a frame's objects with their classes."""
    indices = {n: steps.index_of_label(label, classes) for n, label in frame.labels().items()}
    labels = recode(frame.owners, indices | {0: classes.background_index() or 0})
    return Prediction.given(labels, classes, frame.owners)


def _stacked(frames: Mapping[int, Frame], shape: tuple[int, ...], classes: ClassMap) -> Prediction:
    """Return that of all frames."""
    labels: Array = np.full(shape, classes.background_index() or 0, np.uint8)
    highest = max((number for frame in frames.values() for number in frame.labels()), default=0)
    instances = np.zeros(shape, np.min_scalar_type(highest))
    for z, frame in frames.items():
        labels[z] = prediction_of(frame, classes).labels
        instances[z] = frame.owners
    return Prediction.given(labels, classes, instances)
