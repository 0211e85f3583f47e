"""Folders of photos: pair their files, agree on class ids, and run them all."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from segtool.errors import InputError, about, sentence_for
from segtool.files.atomic import remove_unfinished
from segtool.files.classes import Legend, legend_of
from segtool.files.drawing import Key, ReadOptions
from segtool.files.masks import needs_tiff, read_mask
from segtool.files.pairing import leading_files, partners
from segtool.files.photos import read_photo
from segtool.files.scribbles import survey_drawing
from segtool.job import Job, Plan, Record, run_job
from segtool.metrics import match, score_matched
from segtool.threads import cores
from segtool.workers import Workers, results_of

_SURVEY_CHUNK = 16  # Reading strokes takes about as long as handing a worker its task.


@dataclass(frozen=True)
class Folders:
    """Where a run's files are, and where its results go."""

    images: Path
    scribbles: Path
    truth: Path | None = None
    masks: Path | None = None
    overlays: Path | None = None
    cutouts: Path | None = None


def paired(folders: Folders, recursive: bool) -> tuple[list[Job], list[Record]]:
    """Return a job for each photo with strokes, and a failure for each without."""
    outputs = {"mask": folders.masks, "overlay": folders.overlays, "cutout": folders.cutouts}
    others = [folders.scribbles, folders.truth, *outputs.values()]
    photos = leading_files(folders.images, recursive, others)
    strokes = partners(photos, folders.scribbles, recursive, strokes=True)
    truths = partners(photos, folders.truth, recursive) if folders.truth else {}
    if not strokes:
        raise InputError(
            f"No file in {folders.scribbles} is named like a photo in {folders.images}; "
            "make strokes with `segtool draw` or `segtool simulate`."
        )
    if folders.truth and not truths:
        raise InputError(
            f"No file in {folders.truth} is named like a photo in {folders.images}; check the path."
        )
    jobs, failures = [], []
    for name, photo in photos.items():
        if name in strokes:
            files = {key: folder / f"{name}.png" for key, folder in outputs.items() if folder}
            jobs.append(Job(name, photo, strokes[name], truths.get(name), **files))
        else:
            reason = f"{photo} has no strokes in {folders.scribbles}; draw some, or move it away."
            failures.append(Record(name, error=reason))
    return jobs, failures


def default_jobs(pretrained: str | None) -> int:
    """Return a worker for each core, or for a model as many as its memory allows."""
    if pretrained is None:
        return cores()
    from segtool.pretrained.sam import affordable_workers

    return affordable_workers()


def surveyed(jobs: list[Job], options: ReadOptions, workers: Workers) -> tuple[list[Job], Legend]:
    """Number the colours and names of all strokes alike, and give wide ids a TIFF."""
    chunks = [jobs[start : start + _SURVEY_CHUNK] for start in range(0, len(jobs), _SURVEY_CHUNK)]
    drawings, wide = set(), set()
    for chunk, found in results_of(partial(_survey, options=options), chunks, workers):
        if isinstance(found, BaseException):  # One file killed a worker. The rest still count.
            singly = results_of(partial(_survey, options=options), [[j] for j in chunk], workers)
            found = {k: v for _, one in singly if isinstance(one, dict) for k, v in one.items()}
        drawings |= set(found.values())
        for name, (keys, _) in found.items():
            ids = [key for key in keys if isinstance(key, int)]
            if ids and needs_tiff(ids) and (options.keep_ids or (ids[2:] and not options.foreground)):
                wide.add(name)
    jobs = [
        replace(job, mask=job.mask.with_suffix(".tif")) if job.mask and job.name in wide else job
        for job in jobs
    ]
    return jobs, legend_of(sorted(drawings, key=str))


def run_batch(jobs: list[Job], plan: Plan, workers: Workers) -> Iterator[Record]:
    """Yield each photo's record as it is finished."""
    folders = {path.parent for job in jobs for path in job.outputs()}
    try:
        for job, result in results_of(partial(run_job, plan=plan), jobs, workers):
            yield failure(job, result) if isinstance(result, BaseException) else result
    finally:
        workers.close()
        for folder in folders:
            remove_unfinished(folder)


def failure(job: Job, error: BaseException) -> Record:
    """Return the record of a photo that failed, naming its file."""
    reason = sentence_for(error)
    named = any(str(path) in reason for path in job.inputs() + job.outputs())
    return Record(job.name, error=reason if named else f"{job.image}: {reason}")


def evaluate_pair(name: str, predicted: Path, truth: Path, ignore: int | None) -> Record:
    """Score one mask file."""
    mask, actual = read_mask(predicted), read_mask(truth)
    with about(f"{predicted} against {truth}"):
        return Record(name, score_matched(match(mask, actual, ignore)))


def evaluate_folders(
    predicted: Path, truth: Path, recursive: bool, ignore: int | None
) -> list[Record]:
    """Score every mask. A truth with no mask fails, and a mask with no truth is left unscored."""
    masks = leading_files(predicted, recursive, [truth])
    truths = partners(masks, truth, recursive)
    if not truths:
        raise InputError(f"No file in {truth} is named like a mask in {predicted}; check the paths.")
    records = []
    for name, path in masks.items():
        try:
            scored = name in truths
            records.append(evaluate_pair(name, path, truths[name], ignore) if scored else Record(name))
        except InputError as error:
            records.append(Record(name, error=str(error)))
    used = {*truths.values(), *masks.values()}
    for name, path in leading_files(truth, recursive, [predicted]).items():
        if path not in used:
            records.append(Record(name, error=f"{path} has no mask in {predicted}; make one."))
    return records


def _survey(jobs: list[Job], options: ReadOptions) -> dict[str, tuple[tuple[Key, ...], bool]]:
    found = {}
    for job in jobs:
        try:
            photo = partial(read_photo, job.image, options.page)
            drawing = survey_drawing(job.scribbles, photo, options)
        except (InputError, MemoryError):
            continue  # The job itself will say why.
        found[job.name] = drawing.keys, drawing.blended
    return found
