"""Keep each mask in step with its scribbles, and never at the cost of finished or foreign work."""

import itertools
import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from pathlib import Path

from segtool.core.arrays import crc_of
from segtool.core.classes import ClassMap
from segtool.core.errors import InputError, sentence_for
from segtool.core.prediction import Prediction
from segtool.editor import mask_file
from segtool.editor.document import Document
from segtool.editor.folder import Folder
from segtool.editor.project import Entry
from segtool.editor.stored import SETTINGS, Stored
from segtool.io.atomic import set_aside, signature
from segtool.io.maps.sidecars import sidecars_of
from segtool.io.masks import restamp
from segtool.io.ownership import is_own_picture
from segtool.io.stamps import ACCEPTED, Stamp, digest_of, read_stamp

_PAUSE = 0.9  # Seconds after an edit before its mask is made, so that previews stay quick.
_RETRY = 3  # Seconds before a mask that could not be written is tried again.
# Every so many seconds, the files of so many images are looked at.
_TICK = 0.15
_ENTRIES_A_TICK = 50


class MaskState(StrEnum):
    """How an image's mask stands."""

    NONE = auto()  # The scribbles make no mask, and none of ours is on disk.
    PENDING = auto()
    SAVED = auto()
    EARLIER = auto()  # It is of these scribbles, but under other settings.
    FOREIGN = auto()  # Another tool's file is in its place.
    FAILED = auto()


@dataclass(frozen=True)
class Status:
    """What was found of an image's files when they had the signatures `seen`.

    Attributes:
        is_done: Whether it is marked so and has its mask.
        is_empty: Whether the mask is one that stands for no object.
        expires: When a failure is worth another try.
    """

    seen: object
    mask: MaskState
    is_started: bool
    is_done: bool
    is_empty: bool
    message: str = ""
    expires: float = math.inf


@dataclass(frozen=True)
class _Shared:
    """What the folder's own files said at one moment."""

    listed: ClassMap | None
    done: frozenset[str]


class MaskKeeper:
    """Goes round the project on a thread of its own, and makes the masks that are due.

    Attributes:
        statuses: What was last found of each image.
        replaceable: The images whose foreign masks the user has let be set aside.
    """

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self.statuses: dict[Entry, Status] = {}
        self.replaceable: set[Entry] = set()
        self._written: dict[Path, object] = {}  # A BMP holds no stamp.
        self._edited: dict[Entry, float] = {}
        self._making = threading.RLock()
        self._stopping = threading.Event()
        self.every_status()

    def start(self) -> None:
        """Begin the rounds."""
        threading.Thread(target=self._go_round, daemon=True).start()

    def stop(self) -> list[Entry]:
        """End the rounds, and return the images whose masks are still due, newest work first."""
        self._stopping.set()
        unmade = (MaskState.PENDING, MaskState.FAILED)
        due = [entry for entry, status in self.every_status().items() if status.mask in unmade]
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
        return {entry: self._status(entry, shared) for entry in self._folder.project.entries}

    def make(self, entry: Entry, anew: bool = False) -> Status:
        """Bring an image's masks in line with its scribbles and, if `anew`, today's settings."""
        with self._making:
            shared = self._shared()
            before = self._status(entry, shared)
            if before.mask is MaskState.SAVED or (before.mask is MaskState.EARLIER and not anew):
                return before
            if entry.key in shared.done and self._would_differ(entry):
                self._folder.mark(entry, done=False)
                shared = self._shared()
            return self._make(entry, shared, anew)

    def finish(self, entry: Entry) -> None:
        """Mark an image as done once it has its mask, or raise why it has none."""
        with self._making:
            shared = self._shared()
            status = self._make(entry, replace(shared, done=shared.done | {entry.key}), anew=False)
            if status.mask is MaskState.FOREIGN and status.is_started:
                raise InputError(
                    "Another program's mask is in the way; start from it or replace it."
                )
            if status.mask is MaskState.FAILED:
                raise InputError(status.message)
            if status.mask is MaskState.FOREIGN and is_own_picture(entry.mask()):
                restamp(entry.mask(), {ACCEPTED: True})  # So that no command replaces it.
            self._folder.mark(entry, done=True)

    def reopen(self, entry: Entry) -> None:
        """Mark an image as not done. An empty mask then goes."""
        with self._making:
            self._folder.mark(entry, done=False)
            if read_stamp(entry.mask()).get(ACCEPTED):
                restamp(entry.mask(), {ACCEPTED: False})
            self.make(entry)

    def replace(self, entry: Entry) -> None:
        """Set an image's foreign masks aside, and make its own."""
        with self._making:
            for path in self._foreign(entry):
                _put_away(path, is_foreign=True)
            self.make(entry, anew=True)

    def _go_round(self) -> None:
        entries = self._folder.project.entries
        cycle = itertools.cycle(entries)
        while not self._stopping.wait(_TICK):
            with suppress(InputError):  # A damaged class list, which the page reports.
                shared = self._shared()
                recent = sorted(self._edited.copy(), key=self._edited.__getitem__)[:-4:-1]
                some = itertools.islice(cycle, min(_ENTRIES_A_TICK, len(entries)))
                for entry in itertools.chain(recent, some):
                    if self._is_due(entry, shared):
                        self.make(entry)
                        break

    def _is_due(self, entry: Entry, shared: _Shared) -> bool:
        status = self._status(entry, shared)
        now = time.monotonic()
        last_edit = max(self._edited.copy().values(), default=-math.inf)
        is_left = self._edited.get(entry, math.inf) < last_edit
        is_wanted = status.mask is MaskState.PENDING or now > status.expires
        return is_wanted and (is_left or now > last_edit + _PAUSE)

    def _shared(self) -> _Shared:
        return _Shared(self._folder.classes(), self._folder.progress().done)

    def _status(self, entry: Entry, shared: _Shared) -> Status:
        known = self.statuses.get(entry)
        inputs = self._inputs(entry, shared)
        if known is None or known.seen != (inputs, _signatures(entry)):
            known = self._recorded(entry, shared, inputs)
        return known

    def _inputs(self, entry: Entry, shared: _Shared) -> object:
        files = entry.place().source(), entry.image, entry.starting_mask()
        flags = entry.key in shared.done, entry in self.replaceable
        return [path and signature(path) for path in files], shared.listed, flags

    def _recorded(
        self, entry: Entry, shared: _Shared, inputs: object, mask: MaskState | None = None
    ) -> Status:
        """Keep what the stamps say. Making the `mask` may have shown more."""
        seen = inputs, _signatures(entry)
        strokes = entry.place().source()
        stamp = read_stamp(strokes)
        has_content = stamp.get("drawn", True) or stamp.get("box") or entry.kept_mask().exists()
        status = self.statuses[entry] = Status(
            seen,
            mask or self._by_stamps(entry, shared),
            is_started=bool(strokes.exists() and has_content),
            is_done=entry.key in shared.done and entry.mask().exists(),
            is_empty=bool(read_stamp(entry.mask()).get("empty")),
        )
        return status

    def _by_stamps(self, entry: Entry, shared: _Shared) -> MaskState:
        place = entry.place()
        is_done = entry.key in shared.done
        has_strokes = place.source().exists()
        if entry.mask().exists() and "editor" not in read_stamp(entry.mask()):
            may_go = entry in self.replaceable or read_stamp(place.source()).get("inherited", True)
            return MaskState.PENDING if has_strokes and may_go else MaskState.FOREIGN
        if not (has_strokes or is_done or entry.mask().exists()):
            return MaskState.NONE
        stamps = [read_stamp(path) for path in place.masks]
        with suppress(InputError, OSError):
            version = digest_of(place.source()) if has_strokes else None
            if all(
                mask_file.follows(stamp, entry, version, is_done)
                and mask_file.has_colours_of(stamp, shared.listed)
                for stamp in stamps
            ):
                return self._saved_or_earlier(entry, stamps[0], has_strokes)
        return MaskState.PENDING

    def _saved_or_earlier(self, entry: Entry, stamp: Stamp, has_strokes: bool) -> MaskState:
        if stamp.get("empty") or not has_strokes:  # No setting has a say in those.
            return MaskState.SAVED
        is_alike = (stamp["run"], mask_file.start_of(stamp)) == (
            self._folder.run,
            mask_file.start_now(entry),
        )
        return MaskState.SAVED if is_alike else MaskState.EARLIER

    def _would_differ(self, entry: Entry) -> bool:
        """Tell whether a mask is lost, and its strokes cannot be trusted to give it again."""
        if entry.mask().exists():
            return False
        stamp = read_stamp(entry.place().source())
        is_blank = "history" in stamp and not (
            stamp["history"] or stamp["drawn"] or stamp.get("box")
        )
        lost_its_start = is_blank and entry.starting_mask() is None
        return lost_its_start or stamp.get(SETTINGS, self._folder.run) != self._folder.run

    def _make(self, entry: Entry, shared: _Shared, anew: bool) -> Status:
        inputs = self._inputs(entry, shared)  # If they change meanwhile, the status is outdated.
        try:
            mask = self._bring_in_line(entry, shared, anew)
        except Exception as error:
            is_passing = isinstance(error.__cause__ or error, OSError)  # A full disk, say.
            retry = time.monotonic() + _RETRY if is_passing else math.inf
            failed = self._recorded(entry, shared, inputs, MaskState.FAILED)
            self.statuses[entry] = replace(failed, message=sentence_for(error), expires=retry)
            return self.statuses[entry]
        if mask is MaskState.SAVED and not all(path.exists() for path in entry.place().masks):
            mask = MaskState.PENDING  # It was moved away at once.
        return self._recorded(entry, shared, inputs, mask)

    def _bring_in_line(self, entry: Entry, shared: _Shared, anew: bool) -> MaskState:
        document = self._folder.document(entry, keep=False)
        place = entry.place()
        stored = document.strokes.read(shared.listed)
        foreign = self._foreign(entry)
        # The masks of an editor from before stamps can be told only by where they are.
        is_inherited = stored.inherited and place.usual and entry.existing not in foreign
        if foreign and not (stored.version and (entry in self.replaceable or is_inherited)):
            return MaskState.FOREIGN
        wanted = self._wanted(
            entry, document, stored, entry.key in shared.done, anew or bool(foreign)
        )
        crc = crc_of(wanted[0].mask()) if wanted and foreign else 0
        for path in foreign:
            if path not in place.masks or not mask_file.holds(path, crc):
                _put_away(path, is_foreign=True)
        if wanted is None:
            for path in place.masks:
                _put_away(path, is_foreign=False)
            return MaskState.NONE
        if shared.listed is not None and not self._folder.labelmap.exists():
            self._folder.keep_classes()
        for path in place.masks:
            document.mask_file.write(path, *wanted, stored, self._folder.labelmap)
            self._written[path] = signature(path)
        return self._saved_or_earlier(entry, wanted[1], stored.version is not None)

    def _wanted(
        self, entry: Entry, document: Document, stored: Stored, is_done: bool, anew: bool
    ) -> tuple[Prediction, Stamp] | None:
        """Return the mask that the image should have. One that follows its strokes stays."""
        following = None if anew else document.mask_file.following(stored, is_done)
        if following is not None:
            return document.mask_file.read(following[0], stored), following[1]
        has_prompts = stored.version is not None and document.has_prompts(stored)
        if not (has_prompts or is_done):
            return None
        stamp = mask_file.new_stamp(entry, stored.version, self._folder.run, not has_prompts)
        if has_prompts:
            return document.result(stored), stamp
        return mask_file.empty_prediction(document.image, stored.listed), stamp

    def _foreign(self, entry: Entry) -> list[Path]:
        paths = dict.fromkeys([*entry.place().masks, entry.mask()])
        return [path for path in paths if path.exists() and not self._is_ours(path)]

    def _is_ours(self, path: Path) -> bool:
        """A paint program may keep the stamp of a mask that it retouches, so check the pixels."""
        if self._written.get(path) == signature(path):
            return True
        stamp = read_stamp(path)
        return "crc" in stamp and mask_file.holds(path, stamp["crc"])


def _signatures(entry: Entry) -> list[object]:
    return [signature(path) for path in (*entry.place().masks, entry.mask())]


def _put_away(path: Path, is_foreign: bool) -> None:
    """Move a foreign mask to replaced/, or delete one of ours, with the files that place it."""
    for file in (path, *sidecars_of(path)) if path.exists() else ():
        if not is_foreign:
            file.unlink(missing_ok=True)
        elif file.exists():
            set_aside(file)
