"""Bring an image's files in line with its record, and never at the cost of another's work."""

from dataclasses import replace

from segtool.core.arrays import crc_of
from segtool.core.classes import ClassMap
from segtool.core.errors import InputError
from segtool.core.threads import StaleError
from segtool.editor import files
from segtool.editor.document import Document
from segtool.editor.folder import Folder
from segtool.editor.project import Entry
from segtool.editor.record import Record
from segtool.editor.results import result_of
from segtool.io.atomic import signature
from segtool.io.ownership import remove
from segtool.io.stamps import FRAME, SECONDS, digest_of, read_stamp


def is_due(entry: Entry, listed: ClassMap | None, is_done: bool) -> bool:
    """Tell from the stamps alone whether an image's files may lag behind its record."""
    place = entry.place()
    has_prompts = place.prompts.exists()
    if not entry.mask().exists():
        return place.has_work()
    stamp = read_stamp(entry.mask())
    if "from" not in stamp:  # It is another program's.
        return has_prompts
    source = place.prompts if has_prompts else place.source()
    return (
        (stamp.get("empty", False) and not is_done)
        or (source.is_file() and stamp["from"][0] != digest_of(source))
        or stamp["from"][2] != files.colours_of(stamp["ids"], listed)
        or (has_prompts and "crc" not in read_stamp(place.scribbles))
        or not all(path.exists() for path in place.masks)
    )


def save(folder: Folder, document: Document, listed: ClassMap | None, is_done: bool) -> object:
    """Write what is due. Return the signature of the prompts file that the files now follow.

    It raises StaleError if a newer step comes first.
    """
    entry = document.entry
    place = entry.place()
    mask = entry.mask()
    with document.lock:
        version = signature(place.prompts)
        record = document.read(listed)
        is_foreign = mask.is_file() and not files.is_own(mask, record)
        if is_foreign and not record.is_stored:  # The user has not changed it.
            return version
        if document.problem:
            raise InputError(document.problem)
        if not (record.edits or is_done or mask.exists() or place.scribbles.exists()):
            return version
        target = document.follow(record)
    snapshot = document.replay.snapshot()
    if snapshot.target is not target:
        raise StaleError
    if snapshot.problem:
        raise InputError(f"A step could not be taken: {snapshot.problem}")
    result = result_of(snapshot, record.background, listed, folder.options.keep_ids)
    written = [*record.written[-1:], crc_of(result.mask())]
    with folder.locked(), document.lock:
        if document.read(listed).edits is not record.edits:
            raise StaleError
        if record.is_stored or (record.applied and place.prompts.exists()):
            record = document.store(replace(record, written=written))
        elif not mask.exists():  # The strokes cannot be trusted to give the mask that was done.
            folder.mark(entry, done=False)
        version = signature(place.prompts)
        source = place.prompts if version else place.source()
        digest = digest_of(source) if source.exists() else ""
        labelmap = folder.keep_classes() if listed else None
        document.is_saving = True
    try:
        if record.is_stored:
            _clear_the_way(entry, record, is_foreign)
            files.write_strokes(entry, document.image, snapshot, result, listed)
        stamp = files.mask_stamp(result, len(snapshot.areas), digest, listed)
        if record.frame is not None:
            stamp |= {FRAME: record.frame, SECONDS: read_stamp(entry.image).get(SECONDS)}
        for path in place.masks:
            if path != mask and path.is_file() and not files.is_own(path, record):
                continue  # Only the mask that the page has shown is the editor's to replace.
            if snapshot.areas or is_done:
                files.write_own_mask(path, result, stamp, document.image, labelmap)
            else:
                remove(path)
        document.saved()
    finally:
        document.is_saving = False
    return version


def _clear_the_way(entry: Entry, record: Record, is_foreign: bool) -> None:
    """Nothing is written over a file that the editor did not make."""
    strokes = entry.place().scribbles
    is_migrated = "history" in read_stamp(strokes)  # The record has all that such a file holds.
    if strokes.is_file() and not (is_migrated or files.is_own(strokes, record)):
        files.put_away(strokes)
    if is_foreign:
        files.put_away(entry.mask())
