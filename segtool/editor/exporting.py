"""Export a project's masks from the page, as `export` and `measure` do."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from segtool.core.errors import InputError
from segtool.editor.folder import Folder
from segtool.editor.messages import for_page
from segtool.editor.project import EXPORTS, Entry
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.images.read import depth_of
from segtool.workflows.batch import finished
from segtool.workflows.export import ExportOptions, export
from segtool.workflows.formats import FORMATS
from segtool.workflows.frames import by_frames
from segtool.workflows.job import Job, Record
from segtool.workflows.measure import measure_image, write_summary, write_table
from segtool.workflows.objects import finder_for

TABLE = "table"


def kinds_for(entries: Sequence[Entry]) -> list[str]:
    """Return the exports that some of the images can go into."""
    has_flat_images = any(map(_is_flat, entries))
    return [*(kind for kind in FORMATS if has_flat_images or FORMATS[kind].takes_volumes), TABLE]


def export_masks(
    folder: Folder, entries: Sequence[Entry], kind: str, min_area: float, val: float
) -> str:
    """Write into a new folder, so that no earlier export mixes in. Return a sentence on it."""
    if kind not in (TABLE, *FORMATS) or not 0 <= val < 1:
        raise InputError("Choose a format, and a share below 100% for validation.")
    unfinished = len(folder.project.entries) - len(entries)
    count = len(entries)
    if kind != TABLE and not FORMATS[kind].takes_volumes:
        entries = [*filter(_is_flat, entries)]
    if not entries:
        raise InputError("There is nothing to export yet; mark an image as done with D.")
    if val and kind != TABLE and len(entries) < 2:
        raise InputError("It takes two images to keep some apart for validation.")
    given = folder.options
    options = ReadOptions(
        page=given.page, bands=given.bands, classes=folder.classes(), labels=given.labels
    )
    jobs = [Job(entry.name, entry.image, None, rough=entry.mask()) for entry in entries]
    finder = finder_for(jobs, options, False, min_area)
    target = _new_folder(folder.project.home / EXPORTS, kind)
    failures: list[Record] = []
    if kind == TABLE:
        work = partial(measure_image, finder=replace(finder, is_calibrated=True))
        measured = finished(
            work, by_frames(jobs, options.page), None, lambda results, _: results, failures
        )
        counts = [len(image.rows) for image in measured]
        if measured:
            write_table(target / "objects.csv", measured)
            write_summary(target / "summary.csv", measured, options.classes)
    else:
        source = folder.project.source
        chosen = ExportOptions(kind, source, target, source, polygons=True, val=val)
        exported, _ = export(jobs, finder, chosen, failures, workers=None)
        counts = [image.count for image in exported]
    if not counts:
        raise InputError(str(failures[0].error))
    sentences = [
        f"Wrote {_counted(sum(counts), 'object')} of {_counted(len(counts), 'image')} to {target}."
    ]
    if unfinished:
        sentences.append(f"Left out {_counted(unfinished, 'unfinished image')}.")
    if volumes := count - len(entries):
        sentences.append(f"Left out {_counted(volumes, 'volume')}, which this format cannot hold.")
    if failures:
        sentences.append(f"{len(failures)} failed: {for_page(str(failures[0].error))}")
    return " ".join(sentences)


def _is_flat(entry: Entry) -> bool:
    return entry.place().suffix == ".png" or depth_of(entry.image) == 1


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _new_folder(parent: Path, name: str) -> Path:
    names = (name if number == 1 else f"{name}-{number}" for number in itertools.count(1))
    return next(parent / each for each in names if not (parent / each).exists())
