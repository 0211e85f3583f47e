"""Masks as a training set, or as outlines for another program."""

import hashlib
import math
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from segtool.core.classes import object_names
from segtool.core.errors import CallError, InputError
from segtool.io.atomic import witnessed
from segtool.io.ownership import Ledger, check_replaceable
from segtool.workflows.batch import check_jobs, failure, finished
from segtool.workflows.formats import FORMATS, TRAIN, VALIDATION, Exported, Format
from segtool.workflows.frames import by_frames
from segtool.workflows.job import Job, Record
from segtool.workflows.objects import Finder


@dataclass(frozen=True)
class ExportOptions:
    """The options of the same names. `kind` is --format."""

    kind: str
    masks: Path
    target: Path
    images: Path | None
    polygons: bool = False
    tolerance: float | None = None
    val: float = 0
    seed: int = 0
    overwrite: bool = False

    def check(self) -> None:
        """Refuse what does not go together."""
        if not all(map(math.isfinite, (self.val, self.tolerance or 0))):
            raise CallError("--val and --tolerance take numbers.")
        if self.images is None and FORMATS[self.kind].needs_images:
            raise CallError(f"--format {self.kind} needs --images, the images of the masks.")
        if self.kind == "coco" and self.tolerance is not None and not self.polygons:
            raise CallError("--tolerance simplifies polygons, and COCO has them with --polygons.")


@dataclass(frozen=True)
class _Work:
    """The export of one image, which a worker can run."""

    writer: Format
    finder: Finder
    images: Path | None
    validation: frozenset[str]
    recording: Callable[[], AbstractContextManager[None]]

    def subset_of(self, job: Job) -> str:
        return "" if not self.validation else VALIDATION if job.name in self.validation else TRAIN

    def __call__(self, job: Job) -> Exported:
        found = self.finder(job)
        shape = found.objects.numbers.shape
        if len(shape) > 2 and not self.writer.takes_volumes:
            raise InputError(f"{job.rough} is a volume, which only --format imagej can hold.")
        with self.recording():
            items = self.writer.write(job, found)
        is_below = self.images is not None and self.images.is_dir()
        file = job.image.relative_to(str(self.images)).as_posix() if is_below else job.image.name
        count = len(found.objects.ids)
        mask = found.mask
        return Exported(
            job.name,
            file,
            self.subset_of(job),
            shape,
            mask.names,
            count,
            items,
            mask.coco,
            job.time(),
        )


def export(
    jobs: list[Job],
    finder: Finder,
    options: ExportOptions,
    failures: list[Record],
    *,
    other_outputs: Sequence[Path] = (),
    other_inputs: Sequence[Path | None] = (),
    workers: int | None = 1,
    progress: Callable[[Iterable[Any], int], Iterable[Any]] = lambda items, _: items,
) -> tuple[list[Exported], dict[int, str]]:
    """Write all files, and add to the failures. Return the images, and each class id's name."""
    listed = finder.options.classes
    writer = FORMATS[options.kind](
        options.target,
        options.tolerance,
        options.polygons,
        background=listed.background if listed else 0,
        keeps_bands=not finder.options.bands,
    )
    if not writer.takes_volumes:
        jobs = by_frames(jobs, finder.options.page)
    ledger = _ledger_for(options, writer)
    # A file that the user names is theirs to replace. Any other lies in a folder.
    is_named = writer.is_one_file() and not options.val
    validation = _validation_names(jobs, options.val, options.seed)
    # Workers get a ledger of their own, which never reads the entries.
    recording = nullcontext if is_named else partial(witnessed, _ledger_for(options, writer).record)
    work = _Work(writer, finder, options.images, validation, recording)
    todo = [writer.with_outputs(job, work.subset_of(job)) for job in jobs]
    indexes = {index for job in jobs if (index := writer.index(work.subset_of(job)))}
    misplaced = {job.name: _files_in_other_subsets(job, writer) for job in todo}
    removed = [path for paths in misplaced.values() for path in paths]
    check_jobs(todo, [*indexes, *removed, *other_outputs], list(other_inputs))

    is_own = (lambda _: True) if options.overwrite or is_named else ledger.is_own
    check_replaceable(indexes, is_own)
    allowed = []
    refused = []
    for job in todo:
        try:
            check_replaceable([*job.outputs(), *misplaced[job.name]], is_own)
            allowed.append(job)
        except InputError as error:
            refused.append(job)
            failures.append(failure(job, error))
    earlier = [] if is_named else ledger.files_of_source()
    exported = finished(work, allowed, workers, progress, failures) if allowed else []
    if not exported:
        return [], {}

    names = object_names(listed)
    for image in exported:
        names = dict(image.names) | names
    with recording():
        writer.finish(exported, names)
    done = {image.name for image in exported}
    kept = {writer.index(image.subset) for image in exported}
    kept |= {path for job in todo if job.name in done for path in job.outputs()}
    kept |= {path for job in refused for path in (*job.outputs(), *misplaced[job.name])}
    for path in {*earlier, *(path for name in done for path in misplaced[name])} - kept:
        path.unlink()
    return exported, dict(sorted(names.items()))


def _ledger_for(options: ExportOptions, writer: Format) -> Ledger:
    """The source is a digest, since a training set must not tell where its masks lay."""
    target = options.target
    is_file = writer.is_one_file()
    source = [str(options.masks.resolve()), options.kind, target.name if is_file else ""]
    digest = hashlib.sha256(b"\0".join(map(os.fsencode, source))).hexdigest()[:16]
    return Ledger(target.parent if is_file else target, digest)


def _files_in_other_subsets(job: Job, writer: Format) -> list[Path]:
    """An image must not be trained on and also validated on."""
    return [
        path
        for subset in (TRAIN, VALIDATION)
        for path in writer.with_outputs(job, subset).outputs()
        if path not in job.outputs() and path.is_file()
    ]


def _validation_names(jobs: Sequence[Job], share: float, seed: int) -> frozenset[str]:
    """Draw by each name's hash, so that more images hardly change where the earlier ones go."""
    if not share:
        return frozenset()
    if len(jobs) < 2:
        raise InputError("--val needs at least two images, one to train on and one to validate.")

    def lot(name: str) -> bytes:
        return hashlib.sha256(f"{seed} {name}".encode(errors="surrogateescape")).digest()

    count = min(max(round(share * len(jobs)), 1), len(jobs) - 1)
    return frozenset(sorted((job.name for job in jobs), key=lot)[:count])
