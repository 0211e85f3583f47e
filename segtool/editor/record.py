"""An image's edits, and the prompts file that stores them."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from segtool.core import steps
from segtool.core.classes import BACKGROUND, ClassMap
from segtool.core.errors import InputError
from segtool.core.image import Image
from segtool.core.settings import Settings
from segtool.io.annotations.conventions import id_of_brush
from segtool.io.prompts_file import PromptsFile, read_prompts, step_from, text_of, write_prompts
from segtool.io.reading import reading
from segtool.io.stamps import checksum_of
from segtool.methods.defaults import keywords_of

FORMAT = 3  # Formats 1 and 2 were a history in the stamp of the strokes.
BASE = "base"  # The id of the work that an image came with. It cannot be undone.
_REMEMBERED_IDS = 2000  # A page sends an edit again only until it hears that it was stored.
_PLAIN_FIELDS = ("applied", "files", "written", "background", "earlier", "outcomes")


@dataclass(frozen=True)
class Edit:
    """The steps that one Undo takes back."""

    id: str
    steps: Sequence[steps.Step]

    @cached_property
    def checksums(self) -> list[int]:
        """Return one for each step. Labels are left out, since they change no pixel."""
        found = []
        for step in self.steps:
            values = {key: v for key, v in vars(step).items() if not key.startswith("label")}
            text = json.dumps([type(step).__name__, values], default=checksum_of)
            found.append(zlib.crc32(text.encode()))
        return found


@dataclass(frozen=True)
class Record:
    """All that the editor knows of the work on an image.

    Attributes:
        undone: The edits that Redo brings back, the next one last.
        applied: The ids of the page's latest edits, so that none is applied twice.
        files: The digests of the strokes and masks from elsewhere that the edits start from.
        written: The checksums of the last two masks that were made from it.
        outcomes: What the steps did, as outcomes.py stores it.
        background: Its id among the labels, while the folder has no class list.
        earlier: What migration.py needs to undo the strokes of an earlier release.
        is_stored: Whether the editor has written all this to the prompts file.
        frame: Its number in a clip, from 1, once objects have been followed through it.
    """

    edits: Sequence[Edit] = ()
    undone: Sequence[Edit] = ()
    applied: Sequence[str] = ()
    files: Sequence[str] = ()
    written: Sequence[int] = ()
    outcomes: Mapping[str, Any] = field(default_factory=dict)
    background: int = 0
    earlier: Mapping[str, Any] | None = None
    is_stored: bool = False
    frame: int | None = None

    def added(self, edit: Edit) -> "Record":
        """Return it with one more edit."""
        return replace(self, edits=[*self.edits, edit], undone=(), is_stored=False)

    def joined(self, offer: "Record") -> "Record":
        """Return it with the objects of a suggestion or a rough mask as its last edit."""
        record = self.added(offer.edits[0])
        return replace(record, files=[*self.files, *offer.files], background=offer.background)

    def with_applied(self, edit_id: str) -> "Record":
        """Return it with the id of an edit that must not be applied again."""
        return replace(self, applied=[*self.applied, edit_id][-_REMEMBERED_IDS:])

    def after_undo(self, edit_id: str) -> "Record":
        """Return it without its last edit, which must be the one that the user saw."""
        if not self.edits or self.edits[-1].id != edit_id or edit_id == BASE:
            raise InputError("Nothing was undone, since this image has changed in another tab.")
        return replace(self, edits=self.edits[:-1], undone=[*self.undone, self.edits[-1]])

    def after_redo(self, edit_id: str) -> "Record":
        """Return it with the edit that was undone last."""
        if not self.undone or self.undone[-1].id != edit_id:
            raise InputError("Nothing was redone, since this image has changed in another tab.")
        return replace(self, edits=[*self.edits, self.undone[-1]], undone=self.undone[:-1])

    def labels(self) -> set[steps.Label]:
        """Return every label that a step names."""
        return {
            label for edit in self.edits for step in edit.steps for label in steps.labels_in(step)
        }

    def listed_label(self, label: steps.Label, listed: ClassMap) -> steps.Label:
        """Return one of its labels as the id in a class list, if that has the class."""
        if isinstance(label, str):
            class_id = listed.id_named(label)
            return label if class_id is None else class_id
        if label is not None and self.background == BACKGROUND:
            return id_of_brush(label, listed.background)
        return label

    def under(self, listed: ClassMap | None) -> "Record":
        """Return it with the ids of a class list, where it names classes or has ids of its own."""
        if listed is None:
            return self

        def relabelled(step: Any) -> Any:
            labels = [self.listed_label(label, listed) for label in steps.labels_in(step)]
            if labels == steps.labels_in(step):
                return step
            if isinstance(step, steps.Instances):
                return replace(step, labels=labels)
            return replace(step, label=labels[0])

        edits, undone = (
            [Edit(edit.id, [*map(relabelled, edit.steps)]) for edit in each]
            for each in (self.edits, self.undone)
        )
        return replace(self, edits=edits, undone=undone, background=0)


def read_record(path: Path, shape: tuple[int, ...] | None) -> Record:
    """Read a prompts file, whoever wrote it. An image that has none has an empty record."""
    if not path.exists():
        return Record()
    stored = read_prompts(path)
    if shape is not None:
        stored.check_fits(path, shape)
    edits = [Edit(f"step-{k}", [step]) for k, step in enumerate(stored.steps)]
    if stored.editor is None:
        return Record(edits)
    with reading(path):
        own = stored.editor
        if own["format"] != FORMAT:
            raise InputError(f"{path} is from a later segtool; upgrade this one.")
        remaining = iter(stored.steps)
        if sum(count for _, count in own["edits"]) == len(edits):  # Unless changed by hand.
            edits = [Edit(id_, [next(remaining) for _ in range(n)]) for id_, n in own["edits"]]
        undone = [
            Edit(edit_id, [step_from(step, stored.shape) for step in each])
            for edit_id, each in own["undone"]
        ]
        plain = {key: own[key] for key in _PLAIN_FIELDS}
        return Record(edits, undone, **plain, is_stored=True, frame=own.get("frame"))


def write_record(path: Path, record: Record, image: Image, settings: Settings) -> None:
    """Write the prompts file."""
    own = {
        "format": FORMAT,
        "edits": [[edit.id, len(edit.steps)] for edit in record.edits],
        "undone": [
            [edit.id, [json.loads(text_of(step)) for step in edit.steps]] for edit in record.undone
        ],
        **{key: getattr(record, key) for key in _PLAIN_FIELDS},
    }
    if record.frame is not None:
        own["frame"] = record.frame
    taken = [step for edit in record.edits for step in edit.steps]
    spacing = image.tags.spacing if image.is_volume else None
    write_prompts(path, PromptsFile(taken, image.shape, spacing, keywords_of(settings), own))
