"""Keep each mask in step with its scribbles, and never at the cost of another tool's file."""

import itertools
import math
import threading
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from pathlib import Path

import numpy as np

from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.colours import describe
from segtool.core.errors import InputError, sentence_for
from segtool.editor.folder import Folder
from segtool.editor.project import Entry
from segtool.editor.stored import FORMAT
from segtool.io.atomic import set_aside, signature
from segtool.io.images.read import decode
from segtool.io.masks import write_mask
from segtool.io.stamps import digest_of, read_stamp
from segtool.workflows.resume import fingerprint

_PAUSE = 0.9  # Seconds after an edit before its mask is made, so that previews stay quick.
_RETRY = 3  # Seconds before a mask that could not be written is tried again.
# Every so many seconds, the files of so many images are looked at.
_TICK = 0.15
_ENTRIES_A_TICK = 50


class State(StrEnum):
    """How an image's mask stands."""

    NONE = auto()  # The scribbles make no mask, and none of ours is on disk.
    PENDING = auto()
    SAVED = auto()
    EARLIER = auto()  # It is of these scribbles, but under other settings.
    FOREIGN = auto()  # Another tool's file is in its place.
    FAILED = auto()


@dataclass(frozen=True)
class Status:
    """What was found of an image's files when they had the signatures `seen`."""

    seen: object
    state: State
    started: bool
    message: str = ""
    expires: float = math.inf


class MaskKeeper:
    """Goes round the project on a thread of its own, and makes the masks that are due.

    Attributes:
        statuses: What was last found of each image.
        replacing: Whether the user has let other tools' masks be set aside.
    """

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self.replacing = False
        self._run = fingerprint(
            replace(folder.plan, options=replace(folder.plan.options, classes=None))
        )
        self.statuses: dict[Entry, Status] = {}
        self._written: dict[Path, object] = {}  # A BMP holds no stamp.
        self._edited: dict[Entry, float] = {}
        self._making = threading.Lock()
        self._stopping = threading.Event()
        listed = folder.classes()
        for entry in folder.project.entries:
            self.status(entry, listed)

    def start(self) -> None:
        """Begin the rounds."""
        threading.Thread(target=self._go_round, daemon=True).start()

    def stop(self) -> list[Entry]:
        """End the rounds, and return the images whose masks are still due, newest work first."""
        self._stopping.set()
        listed = self._folder.classes()
        entries = self._folder.project.entries
        due = [e for e in entries if self.status(e, listed).state in (State.PENDING, State.FAILED)]
        return sorted(due, key=lambda entry: -self._edited.get(entry, 0))

    def edited(self, entry: Entry) -> None:
        """Note that an image is being worked on."""
        self._edited[entry] = time.monotonic()

    def status(self, entry: Entry, listed: ClassMap | None) -> Status:
        """Look at an image's files, reading no more than their stamps."""
        place = entry.place()
        known = self.statuses.get(entry)
        seen = self._seen(entry, listed)
        if known is None or known.seen != seen:
            stamp = read_stamp(place.source())
            started = place.source().exists() and bool(stamp.get("drawn", True) or stamp.get("box"))
            known = self.statuses[entry] = Status(seen, self._state_of(entry, listed), started)
        return known

    def make(self, entry: Entry) -> Status:
        """Bring an image's masks in line with its scribbles and with today's settings."""
        with self._making:
            listed = self._folder.classes()
            before = self.status(entry, listed)
            seen = self._seen(entry, listed)
            if before.state is State.SAVED:
                return before
            try:
                state, started, message = self._made(entry, listed)
                written = [signature(path) for path in entry.place().masks]
                if state is State.SAVED and None in written:  # It was moved away at once.
                    state = State.PENDING
                # If the scribbles changed meanwhile, `seen` is already out of date.
                status = Status((seen[0], written), state, started, message)
            except Exception as error:
                passing = isinstance(error.__cause__ or error, OSError)  # A full disk, say.
                retry = time.monotonic() + _RETRY if passing else math.inf
                status = Status(seen, State.FAILED, before.started, sentence_for(error), retry)
            self.statuses[entry] = status
            return status

    def _go_round(self) -> None:
        entries = self._folder.project.entries
        cycle = itertools.cycle(entries)
        while not self._stopping.wait(_TICK):
            with suppress(InputError):  # A damaged class list, which the page reports.
                listed = self._folder.classes()
                recent = sorted(self._edited.copy(), key=self._edited.__getitem__)[:-4:-1]
                some = itertools.islice(cycle, min(_ENTRIES_A_TICK, len(entries)))
                for entry in itertools.chain(recent, some):
                    if self._is_due(entry, listed):
                        self.make(entry)
                        break

    def _is_due(self, entry: Entry, listed: ClassMap | None) -> bool:
        status = self.status(entry, listed)
        now = time.monotonic()
        resting = now > max(self._edited.copy().values(), default=-math.inf) + _PAUSE
        left = entry in self._edited and self._edited[entry] < max(self._edited.copy().values())
        return (resting or left) and (status.state is State.PENDING or now > status.expires)

    def _seen(self, entry: Entry, listed: ClassMap | None) -> tuple[object, object]:
        place = entry.place()
        inputs = (
            signature(place.source()),
            signature(entry.image),
            (outline := entry.outline()) and signature(outline),
            listed,
            self.replacing,
        )
        return inputs, [signature(path) for path in place.masks]

    def _state_of(self, entry: Entry, listed: ClassMap | None) -> State:
        place = entry.place()
        stamps = [read_stamp(path) for path in place.masks]
        if not place.source().exists():
            foreign = place.masks[0].exists() and "editor" not in stamps[0] and not self.replacing
            return State.FOREIGN if foreign else State.NONE
        with suppress(InputError, OSError, IndexError):
            version = digest_of(place.source())
            if all(
                s.get("from") == _basis(entry, version, listed, s.get("ids", ())) for s in stamps
            ):
                return State.SAVED if all(s["run"] == self._run for s in stamps) else State.EARLIER
        return State.PENDING

    def _made(self, entry: Entry, listed: ClassMap | None) -> tuple[State, bool, str]:
        document = self._folder.document(entry, keep=False)
        place = entry.place()
        stored = document.strokes.read(listed)
        started = bool(stored.canvas.drawn() or stored.canvas.box())
        if stored.version is None:
            return self._state_of(entry, listed), False, ""
        foreign = [path for path in place.masks if path.exists() and not self._is_ours(path)]
        # The masks of an editor from before stamps can be told only by where they are.
        if foreign and not (self.replacing or (stored.inherited and place.usual)):
            return State.FOREIGN, started, ""
        try:
            document.prompts(stored)
        except InputError as error:
            for path in place.masks:
                set_aside(path) if path in foreign else path.unlink(missing_ok=True)
            return State.NONE, started, str(error) if document.has_prompts(stored) else ""
        prediction = document.result(stored)
        mask = prediction.mask()
        ids = sorted(prediction.classes.ids)
        basis = _basis(entry, stored.version, listed, ids)
        stamp = {"editor": FORMAT, "run": self._run, "from": basis, "ids": ids, "crc": _crc(mask)}
        for path in place.masks:
            if path in foreign and not _holds(path, _crc(mask)):
                set_aside(path)
            classes = prediction.classes
            write_mask(
                path, mask, classes.mask_palette(), stamp, of=document.image, classes=classes
            )
            self._written[path] = signature(path)
        return State.SAVED, started, ""

    def _is_ours(self, path: Path) -> bool:
        """A paint program may keep the stamp of a mask that it retouches, so check the pixels."""
        if self._written.get(path) == signature(path):
            return True
        stamp = read_stamp(path)
        return "crc" in stamp and _holds(path, stamp["crc"])


def _basis(entry: Entry, version: str, listed: ClassMap | None, ids: Sequence[int]) -> list[object]:
    """Return what a mask of these classes follows from, besides the settings."""
    colours = listed and [describe(listed.palette[class_id]) for class_id in ids]
    return [
        version,
        entry.image.stat().st_size,
        colours,
        *([digest_of(outline)] if (outline := entry.outline()) else []),
    ]


def _crc(mask: Array) -> int:
    return zlib.crc32(np.ascontiguousarray(mask).data)


def _holds(path: Path, crc: int) -> bool:
    with suppress(InputError):
        return _crc(decode(path).pixels) == crc
    return False
