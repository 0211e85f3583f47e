"""Follow one frame's objects through the others, on a thread of its own.

Later frames are made anew, and earlier ones only get the objects that they lack. So does any frame
that the user has worked on, and its own objects are followed on from there.
"""

import secrets
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from segtool.core import steps
from segtool.core.errors import InputError, sentence_for
from segtool.core.limits import size_of
from segtool.core.notes import collecting
from segtool.core.threads import StaleError, cancelled_when, stop_if_stale
from segtool.editor.document import Document
from segtool.editor.folder import Folder
from segtool.editor.keeper import Keeper
from segtool.editor.messages import for_page
from segtool.editor.project import Entry
from segtool.editor.record import Edit, Record
from segtool.editor.replay import Snapshot
from segtool.features.cache import ImageFeatures

if TYPE_CHECKING:
    from segtool.interactive.tracker import Tracker


class Tracking:
    """Each frame is stored as it arrives, as a step that Undo takes back."""

    def __init__(self, folder: Folder, keeper: Keeper) -> None:
        self._folder = folder
        self._keeper = keeper
        self._entries = folder.project.entries
        self._working = threading.Lock()
        self._stopping = threading.Event()
        self._newest: int | None = None
        self._problem = ""

    def status(self) -> dict[str, Any]:
        """Return whether it is at work, the frame that arrived last, and why it failed."""
        is_running = self._working.locked()
        return {"isRunning": is_running, "newest": self._newest, "problem": self._problem}

    def start(self, entry: Entry) -> None:
        """Begin with the objects that a frame has now."""
        image = self._folder.document(entry).image
        if image.is_volume or not self._folder.model.suits(image):
            raise InputError("Tracking takes flat pictures, and cannot be used with --no-refine.")
        if not self._objects_in(entry.number)[1].labels:
            raise InputError("Click on an object in this frame first.")
        if self._working.acquire(False):
            self._stopping.clear()
            self._newest = None
            self._problem = ""
            threading.Thread(target=self._work, args=[entry.number], daemon=True).start()

    def stop(self) -> None:
        """Give up the frame that is under way. The finished ones stay."""
        self._stopping.set()
        self._problem = ""

    def _work(self, start: int) -> None:
        try:
            with suppress(StaleError), collecting(), cancelled_when(self._stopping.is_set):
                self._follow_from(start)
        except Exception as error:
            self._problem = for_page(f"Tracking stopped. {sentence_for(error)}")
        finally:
            self._working.release()

    def _follow_from(self, start: int) -> None:
        from segtool.interactive.tracker import Tracker  # Slow to import.

        model = self._folder.model
        model.load(model.name)
        self._store(start, lambda _, record: _as_frame(record, start))
        record, first = self._objects_in(start)
        features_of = partial(self._features_of, first.owners.shape)
        tracker = Tracker(model.name, features_of, lambda k: self._objects_in(k)[1].owners)
        for frames in (range(start + 1, len(self._entries)), range(start - 1, -1, -1)):
            tracker.turn()
            self._recall_hidden(tracker, start, first.labels.keys() - first.areas.keys())
            tracker.note(start, first.owners, first.labels, first.labels)
            followed = first.labels
            for frame in frames:
                followed = self._pass(tracker, frame, followed, frame > start, record.background)

    def _pass(
        self,
        tracker: "Tracker",
        frame: int,
        followed: Mapping[int, steps.Label],
        is_later: bool,
        background: int,
    ) -> Mapping[int, steps.Label]:
        """Bring the objects into one frame, and return those to follow on."""
        stop_if_stale()
        entry = self._entries[frame]
        record, own = self._objects_in(frame)
        is_done = entry.key in self._folder.progress().done
        is_fixed = is_done or bool(self._folder.document(entry).problem)
        is_free = not is_fixed and all(_is_tracked(edit) for edit in record.edits)
        is_remade = is_free and is_later
        known = set() if is_remade else _numbers_in(record) | own.labels.keys()
        lacking = {number: label for number, label in followed.items() if number not in known}
        labels = {} if is_remade else dict(own.labels)
        owners = np.zeros_like(own.owners) if is_remade else own.owners
        if not is_fixed and (lacking or (is_remade and record.edits)):
            found = tracker.find(frame)
            owners = np.where(owners > 0, owners, found * np.isin(found, list(lacking)))
            edit = Edit(secrets.token_hex(8), [steps.Tracked.of(owners, labels | lacking)])
            start = replace(record, edits=(), background=background) if is_free else record
            tracked = _as_frame(start.added(edit), frame)
            if not self._store(frame, lambda _, now: tracked if now.edits is record.edits else now):
                return self._pass(tracker, frame, followed, is_later, background)  # It was edited.
            self._newest = frame
        elif record.is_stored:
            self._store(frame, lambda _, now: _as_frame(now, frame))
        onwards = lacking | {n: label for n, label in labels.items() if is_later or n in followed}
        tracker.note(frame, owners, onwards, () if is_free else own.labels)
        return onwards

    def _recall_hidden(self, tracker: "Tracker", start: int, hidden: Iterable[int]) -> None:
        """Remember each object that a frame does not show, from the nearest frame that does."""
        waiting = set(hidden)
        found: set[int] = set()
        for frame in sorted(range(len(self._entries)), key=lambda frame: abs(frame - start)):
            if waiting and self._entries[frame].mask().exists():
                stop_if_stale()
                _, objects = self._objects_in(frame)
                if shown := waiting & objects.areas.keys():
                    waiting -= shown
                    found |= shown
                    tracker.note(frame, objects.owners, found, ())

    def _objects_in(self, frame: int) -> tuple[Record, Snapshot]:
        """Return a frame's record, and its objects once they have every step."""
        document = self._folder.document(self._entries[frame])
        while True:
            record = document.read(self._folder.classes())
            target = document.follow(record)
            snapshot = document.replay.snapshot()
            if snapshot.target is target:
                return record, snapshot

    def _features_of(self, shape: tuple[int, ...], frame: int) -> ImageFeatures:
        document = self._folder.document(self._entries[frame])
        if document.image.shape != shape:
            raise InputError(
                f"{document.entry.name} has {size_of(document.image.shape)}, and not "
                f"{size_of(shape)} as the other frames."
            )
        document.replay.warm_up(document.settings())  # The page may be encoding it already.
        return document.replay.features

    def _store(self, frame: int, change: Callable[[Document, Record], Record]) -> bool:
        entry = self._entries[frame]
        is_changed = self._folder.change_record(entry, change)
        self._keeper.edited(entry)
        return is_changed


def _as_frame(record: Record, index: int) -> Record:
    return record if record.frame == index + 1 else replace(record, frame=index + 1)


def _is_tracked(edit: Edit) -> bool:
    return all(isinstance(step, steps.Tracked) for step in edit.steps)


def _numbers_in(record: Record) -> set[int]:
    """Return those that any step names. The user may have deleted or joined such an object."""
    return {getattr(step, "instance", 0) for edit in record.edits for step in edit.steps}
