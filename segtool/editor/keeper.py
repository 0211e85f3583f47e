"""Know how the work on each image stands, and save those that are due."""

import itertools
import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum

from segtool.core.classes import ClassMap, object_names
from segtool.core.errors import InputError, sentence_for
from segtool.core.ids import distinct
from segtool.core.threads import StaleError
from segtool.editor import saving
from segtool.editor.folder import Folder
from segtool.editor.project import Entry
from segtool.io.annotations.masks import read_mask
from segtool.io.atomic import signature
from segtool.io.masks import restamp
from segtool.io.ownership import is_own_picture
from segtool.io.stamps import ACCEPTED, read_stamp

_PAUSE = 0.9  # Seconds after an edit before its mask is written, so that the next one is quick.
_RETRY = 3  # Seconds before a mask that could not be written is tried again.
# Every so many seconds, the files of so many images are looked at.
_TICK = 0.15
_ENTRIES_A_TICK = 25


class State(StrEnum):
    """Where the work on an image stands, by the letter that the page is sent."""

    UNTOUCHED = "u"
    STARTED = "s"
    DONE = "d"
    EMPTY = "e"  # It is done, and has no object.


@dataclass(frozen=True)
class Status:
    """What was found of an image's files when they had the signatures `seen`.

    Attributes:
        is_due: Whether its mask may lag behind its record.
        failure: Why the mask could not be written.
        expires: When that is worth another try.
    """

    seen: object
    state: State
    is_due: bool
    failure: str = ""
    expires: float = math.inf

    @property
    def is_done(self) -> bool:
        """Tell whether it is marked so, and has its mask."""
        return self.state in (State.DONE, State.EMPTY)


@dataclass(frozen=True)
class _Shared:
    """What the folder's own files said at one moment."""

    listed: ClassMap | None
    done: frozenset[str]


class Keeper:
    """Goes round the project on a thread of its own."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._entries = folder.project.entries
        self._edited: dict[Entry, float] = {}
        self._saving = threading.RLock()
        self._stopping = threading.Event()
        # Until its files have been looked at, the progress alone speaks for an image.
        done = folder.progress().done
        self.statuses = {
            entry: Status(None, State.DONE if entry.key in done else State.UNTOUCHED, False)
            for entry in self._entries
        }

    def start(self) -> None:
        """Begin the rounds."""
        threading.Thread(target=self._go_round, daemon=True).start()

    def stop(self) -> list[Entry]:
        """End the rounds, and return the images that are still due, newest work first."""
        self._stopping.set()
        due = [entry for entry, each in self.every_status().items() if each.is_due or each.failure]
        return sorted(due, key=lambda entry: -self._edited.get(entry, 0))

    def edited(self, entry: Entry) -> None:
        """Note that an image is being worked on."""
        self._edited[entry] = time.monotonic()

    def status(self, entry: Entry) -> Status:
        """Look at an image's files, reading no more than their stamps."""
        return self._status(entry, self._shared())

    def every_status(self) -> dict[Entry, Status]:
        """Look at those of all images."""
        shared = self._shared()
        return {entry: self._status(entry, shared) for entry in self._entries}

    def save(self, entry: Entry) -> Status:
        """Write an image's mask and strokes, if they are due."""
        with self._saving:
            while (status := self._saved(entry, self._shared())).is_due:
                pass  # A newer step came first, or another editor stored the record meanwhile.
            return status

    def finish(self, entry: Entry) -> None:
        """Mark an image as done once its mask is on disk, or raise why it is not."""
        with self._saving:
            shared = self._shared()
            shared = replace(shared, done=shared.done | {entry.key})
            document = self._folder.document(entry)
            record = document.read(shared.listed)
            if document.problem:
                raise InputError(f"{document.problem} Correct that, or draw on the image.")
            if not (record.is_stored or entry.mask().exists()):
                self._folder.adopt(entry, shared.listed)
            self.adopt_black_and_white([entry])
            while (status := self._saved(entry, shared)).is_due:
                pass  # A newer step came first.
            if status.failure:
                raise InputError(status.failure)
            if is_own_picture(entry.mask()):
                restamp(entry.mask(), {ACCEPTED: True})  # So that no command replaces it.
            self._folder.mark(entry, done=True)

    def reopen(self, entry: Entry) -> None:
        """Mark an image as not done. An empty mask then goes."""
        with self._saving:
            self._folder.mark(entry, done=False)
            if read_stamp(entry.mask()).get(ACCEPTED):
                restamp(entry.mask(), {ACCEPTED: False})
            self.save(entry)

    def adopt_black_and_white(self, entries: list[Entry]) -> None:
        """Among several classes, other programs' masks of 0 and 255 must come to say which."""
        listed = self._folder.classes()
        for entry in entries if len(object_names(listed)) > 1 else ():
            path = entry.mask()
            with suppress(InputError):  # The export will say what is wrong with it.
                is_foreign = path.exists() and "editor" not in read_stamp(path)
                if is_foreign and distinct(read_mask(path).ids, path) in ([0, 255], [255]):
                    self._folder.adopt(entry, listed)

    def _go_round(self) -> None:
        with suppress(InputError):
            self.every_status()
        cycle = itertools.cycle(self._entries)
        while not self._stopping.wait(_TICK):
            with suppress(InputError):  # A damaged class list, which the page reports.
                shared = self._shared()
                recent = sorted(self._edited.copy().items(), key=lambda item: -item[1])[:3]
                some = itertools.islice(cycle, min(_ENTRIES_A_TICK, len(self._entries)))
                for entry in itertools.chain(dict(recent), some):
                    if self._is_ready(entry, shared):
                        with self._saving:  # One try: a newer step gets its pause.
                            self._saved(entry, self._shared())

    def _is_ready(self, entry: Entry, shared: _Shared) -> bool:
        status = self._status(entry, shared)
        now = time.monotonic()
        if self._stopping.is_set() or not (status.is_due or now > status.expires):
            return False
        last_edit = max(self._edited.copy().values(), default=-math.inf)
        is_left = self._edited.get(entry, math.inf) < last_edit
        return is_left or now > last_edit + _PAUSE

    def _shared(self) -> _Shared:
        return _Shared(self._folder.classes(), self._folder.progress().done)

    def _status(self, entry: Entry, shared: _Shared) -> Status:
        seen = _seen(entry, shared, signature(entry.place().prompts))
        status = self.statuses[entry]
        if status.seen != seen:
            is_due = True  # Saving it will say what is wrong.
            with suppress(InputError):
                is_due = saving.is_due(entry, shared.listed, entry.key in shared.done)
            status = self.statuses[entry] = Status(seen, _state_of(entry, shared, is_due), is_due)
        return status

    def _saved(self, entry: Entry, shared: _Shared) -> Status:
        status = self._status(entry, shared)
        if not (status.is_due or status.failure):
            return status
        version: object = signature(entry.place().prompts)
        failure = ""
        retry = math.inf
        try:
            document = self._folder.document(entry, keep=False)
            version = saving.save(self._folder, document, shared.listed, entry.key in shared.done)
        except StaleError:
            return replace(status, is_due=True, failure="")
        except Exception as error:
            failure = sentence_for(error)
            if isinstance(error.__cause__ or error, OSError):  # A full disk, say.
                version = signature(entry.place().prompts)
                retry = time.monotonic() + _RETRY
        state = _state_of(entry, shared, bool(failure))
        self.statuses[entry] = Status(_seen(entry, shared, version), state, False, failure, retry)
        return self.statuses[entry] if failure else self._status(entry, shared)


def _seen(entry: Entry, shared: _Shared, prompts: object) -> object:
    """Return all that a status follows from, given the signature of the prompts file."""
    place = entry.place()
    others = [signature(path) for path in (place.source(), *place.masks, entry.mask())]
    return prompts, others, shared.listed, entry.key in shared.done


def _state_of(entry: Entry, shared: _Shared, is_unsaved: bool) -> State:
    if not entry.mask().exists():
        has_strokes = read_stamp(entry.place().source()).get("drawn")
        return State.STARTED if is_unsaved or has_strokes else State.UNTOUCHED
    if entry.key not in shared.done:
        return State.STARTED
    return State.EMPTY if read_stamp(entry.mask()).get("empty") else State.DONE
