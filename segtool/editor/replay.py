"""The Segmenter of an open image, which follows its record on a thread of its own."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from segtool.core import steps
from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.errors import sentence_for
from segtool.core.ids import tally_by_appearance
from segtool.core.image import Image
from segtool.core.notes import NoEffect, collecting
from segtool.core.prediction import Prediction
from segtool.core.settings import Settings
from segtool.core.threads import StaleError, cancelled_when
from segtool.editor.messages import tell_terminal
from segtool.editor.outcomes import Planned, decoded, encoded, planned
from segtool.editor.record import Edit, Record
from segtool.interactive.backends import backend_for
from segtool.interactive.context import features_for
from segtool.interactive.history import Entry
from segtool.interactive.segmenter import Segmenter, segmented
from segtool.interactive.state import Outcome


@dataclass(frozen=True)
class Target:
    """What the Segmenter is to arrive at."""

    steps: Sequence[Planned]
    settings: Settings
    listed: ClassMap | None


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The objects after some steps. Nothing changes it, so any thread may read it.

    Attributes:
        target: None if more steps are to come.
        areas: How many pixels each object has, if it has any.
        problem: Why a step could not be taken.
    """

    target: Target | None
    owners: Array
    labels: Mapping[int, steps.Label]
    areas: Mapping[int, int]
    prompts: Sequence[Entry]
    estimate: Prediction | None
    problem: str


class Replay:
    """Any thread may call it. Work on a step stops as soon as the record no longer wants it."""

    def __init__(self, image: Image, settings: Settings) -> None:
        self.features = features_for(image, settings)
        self._warming = threading.Lock()
        self._changed = threading.Condition()
        self._outcomes: dict[str, Outcome | Mapping[str, Any]] = {}  # New ones, or as stored.
        self._target: Target | None = None
        self._keys: set[str] = set()
        self._is_running = False
        self._snapshot: Snapshot | None = None
        # The rest belongs to the thread. With each step that was tried goes why it failed.
        self._segmenter = Segmenter(self.features, settings)
        self._made_for: tuple[Settings, ClassMap | None] = settings, None
        self._tried: list[tuple[Planned, str]] = []
        self._published: object = None

    def warm_up(self, settings: Settings) -> None:
        """Do what depends on the image alone. With a model, that takes seconds."""
        with self._warming:
            backend_for(self.features, settings).warm_up()

    def segmented(self, step: steps.Picture | steps.Subject, settings: Settings) -> Prediction:
        """Return what `segment` makes of files of strokes and masks, or of --subject."""
        self.warm_up(settings)
        classes = step.prompts.classes if isinstance(step, steps.Picture) else None
        with collecting() as notes:
            result = segmented(self.features, settings, [step], classes)
        for sentence in notes:
            if isinstance(sentence, NoEffect):
                tell_terminal(sentence)
        return result

    def follow(self, record: Record, settings: Settings, listed: ClassMap | None) -> Target:
        """Start towards a record's last step, and return that target."""
        with self._changed:
            self._outcomes |= record.outcomes
            target = Target(planned(record.edits, self._outcomes), settings, listed)
            if self._target is None or target != self._target:
                self._target = target
                self._keys = {each.key for each in target.steps}
                if not self._is_running:
                    self._is_running = True
                    threading.Thread(target=self._run, daemon=True).start()
            return self._target

    def snapshot(self, patience: float | None = None) -> Snapshot:
        """Return the objects at the target or, after so many seconds, on the way to it."""
        with self._changed:
            self._changed.wait_for(lambda: self.is_current(self._snapshot), patience)
            self._changed.wait_for(lambda: self._snapshot)
            assert self._snapshot is not None
            return self._snapshot

    def is_current(self, snapshot: Snapshot | None) -> bool:
        """Tell whether a snapshot has every step."""
        return snapshot is not None and snapshot.target is self._target

    def outcomes_of(self, edits: Sequence[Edit]) -> dict[str, Any]:
        """Return those that are known of some edits' steps, as they are stored."""
        with self._changed:
            keys = [each.key for each in planned(edits, self._outcomes)]
            known = {key: self._outcomes[key] for key in keys if key in self._outcomes}
        stored = {
            key: encoded(each) if isinstance(each, Outcome) else each for key, each in known.items()
        }
        with self._changed:
            self._outcomes |= stored
        return stored

    def _run(self) -> None:
        while True:
            with self._changed:
                target = self._target
                if target is None or self.is_current(self._snapshot):
                    self._is_running = False
                    return
            with suppress(StaleError):
                self._go_to(target)

    def _go_to(self, target: Target) -> None:
        if self._made_for != (target.settings, target.listed):
            self._made_for = target.settings, target.listed
            self._segmenter = Segmenter(self.features, *self._made_for)
            self._tried = []
        while [each for each, _ in self._tried] != target.steps[: len(self._tried)]:
            _, problem = self._tried.pop()
            if not problem:
                self._segmenter.undo()
        for each in target.steps[len(self._tried) :]:
            if self._target is not target:
                return
            try:
                self._take(each, target.settings)
                self._tried.append((each, ""))
            except StaleError:
                raise
            except Exception as error:
                self._tried.append((each, sentence_for(error)))
        self._publish(target)

    def _take(self, planned: Planned, settings: Settings) -> None:
        key, step, is_skipped = planned
        known = Outcome() if is_skipped else self._outcomes.get(key)
        if known is not None:
            self._segmenter.add(step, known if isinstance(known, Outcome) else decoded(known))
            return
        if isinstance(step, steps.Instances):  # It is its own outcome.
            self._segmenter.add(step)
            return
        if self._published != self._last_key():
            self._publish(None)
        if not isinstance(step, steps.Paint | steps.Relabel | steps.Regrouping):
            self.warm_up(settings)
        with cancelled_when(lambda: key not in self._keys), collecting():
            self._segmenter.add(step)
        for sentence in self._segmenter.unused or ():
            tell_terminal(sentence)
        outcome = self._segmenter.outcome()
        with self._changed:
            if key in self._keys:
                self._outcomes[key] = outcome

    def _last_key(self) -> str:
        return self._tried[-1][0].key if self._tried else ""

    def _publish(self, target: Target | None) -> None:
        segmenter = self._segmenter
        areas = tally_by_appearance(segmenter.owners)
        areas.pop(0, None)
        snapshot = Snapshot(
            target,
            segmenter.owners.copy(),
            segmenter.labels(),
            areas,
            list(segmenter.history),
            segmenter.estimate,
            next((problem for _, problem in self._tried if problem), ""),
        )
        self._published = self._last_key()
        with self._changed:
            self._snapshot = snapshot
            self._changed.notify_all()
