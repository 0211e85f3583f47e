"""Folders of images: pair their files, agree on class ids, and run them all."""

import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from segtool.core.errors import CallError, InputError, sentence_for
from segtool.core.notes import collecting, note
from segtool.core.outlines import Boxes
from segtool.core.steps import Instances, Label, names_among
from segtool.core.threads import cores
from segtool.io.annotations.annotation import IdSet, Key, ReadOptions, shared_ids
from segtool.io.annotations.meaning import legend_of
from segtool.io.annotations.read import survey_annotation
from segtool.io.atomic import check_outputs, remove_unfinished
from segtool.io.datasets.coco import read_coco
from segtool.io.datasets.yolo import read_yolo
from segtool.io.folders import images_in
from segtool.io.images.read import mask_suffix, read_image
from segtool.io.masks import needs_tiff
from segtool.io.names import is_prompts_file
from segtool.io.pairing import (
    MASKS_AND_OUTLINES,
    Pairing,
    edited_copy,
    kept_starting_mask,
    partners,
)
from segtool.io.progress import done_images
from segtool.io.prompts_file import read_prompts
from segtool.workflows.job import Job, Plan, Record
from segtool.workflows.outputs import run_into_folders
from segtool.workflows.workers import ThisProcess, Workers, results_of, started

_Result = TypeVar("_Result")
_SURVEY_CHUNK = 16  # Reading strokes takes about as long as handing a worker its task.


class _Survey(NamedTuple):
    """What an Annotation says of its classes."""

    keys: tuple[Key, ...]
    blended: bool
    id_set: IdSet


@dataclass(frozen=True)
class Folders:
    """Where a run's files are, and where its results go."""

    images: Path
    scribbles: Path | None
    truth: Path | None = None
    masks: Path | None = None
    overlays: Path | None = None
    cutouts: Path | None = None
    rough: Path | None = None
    boxes: Path | None = None
    cutout_suffix: str = ".png"
    probabilities: Path | None = None
    mask_format: str = "png"
    min_score: float = 0
    subject: bool = False  # Then an image needs no prompts.

    def outputs(self) -> list[Path | None]:
        """Return those that results go to."""
        return [self.masks, self.overlays, self.cutouts, self.probabilities]

    def absolute(self) -> "Folders":
        """Return the same folders, named so that they do not depend on the working directory."""
        paths: dict[str, Any] = {
            k: v.absolute() for k, v in vars(self).items() if isinstance(v, Path)
        }
        return replace(self, **paths)


def paired(
    folders: Folders,
    recursive: bool,
    *,
    all_images: bool = False,
    page: str | None = None,
    in_order: bool = False,
) -> tuple[list[Job], list[Record]]:
    """Return a job for each image with prompts, or for `all_images`, and a failure for the rest."""
    _check_has_strokes(folders, all_images)
    outputs = folders.outputs()
    inputs = {"scribbles": folders.scribbles, "rough": folders.rough, "truth": folders.truth}
    listing = images_in(folders.images, recursive, inputs.values(), outputs)
    by_role = dict[str, dict[str, Path]]()
    doubts = dict[str, str]()
    for role, folder in inputs.items():
        pairing = (
            partners(
                listing.files,
                folder,
                recursive,
                scribbles=role == "scribbles",
                suffixes=MASKS_AND_OUTLINES,
                page=page,
                in_order=in_order and role == "scribbles",
            )
            if folder
            else Pairing({}, {})
        )
        by_role[role] = pairing.found
        doubts = pairing.doubts | doubts
        if folder and not (
            pairing.found
            or pairing.doubts
            or (role == "scribbles" and (folders.rough or folders.subject))
        ):
            problem = f"No file in {folder} is named like an image in {folders.images}"
            if role != "scribbles":
                raise InputError(f"{problem}; check the path.")
            raise InputError(
                f"{problem}; make strokes with `segtool draw`. "
                + how_to_simulate(folders.images, folders.truth or "TRUTH")
            )
    done = done_images(folders.images, folders.masks)
    jobs = []
    failures = []
    for name, image in listing.files.items():
        scribbles, rough, truth = (by_role[role].get(name) for role in inputs)
        mask, overlay, cutout, planes = (each and each / f"{name}.png" for each in outputs)
        mask = mask and mask.with_suffix(mask_suffix(image, scribbles, page, folders.mask_format))
        cutout = cutout and cutout.with_suffix(folders.cutout_suffix)
        planes = planes and planes.with_suffix(".tif")
        job = Job(
            name,
            image,
            scribbles,
            truth,
            mask,
            overlay,
            cutout,
            planes,
            rough,
            is_done=image in done,
        )
        if name not in doubts and (scribbles or rough or all_images):
            jobs.append(job)
        else:
            lacking = (
                f"rough mask in {folders.rough}; add one"
                if folders.rough
                else f"strokes in {folders.scribbles}; draw some"
            )
            reason = doubts.get(name, f"{image} has no {lacking}, or move it away.")
            failures.append(Record(name, error=reason, job=job))
    if not jobs:
        raise InputError(next(iter(doubts.values())))
    if not all_images and all(job.scribbles and job.scribbles == job.truth for job in jobs):
        advice = how_to_simulate(folders.images, str(folders.truth))
        raise InputError(f"The strokes are the truth itself, so no score would count. {advice}")
    listing.note_skipped(path for job in jobs for path in job.inputs() + job.outputs())
    for edited in (edited_copy(job.scribbles) for job in jobs if job.scribbles):
        if edited.exists():
            note(f"{edited} holds later edits from `segtool draw`, which were not used.")
    for kept in (
        kept_starting_mask(job.scribbles) for job in jobs if job.scribbles and not job.rough
    ):
        if kept.exists() and not all_images:
            note(f"Some strokes correct a starting mask; to use it, add --rough {kept.parent}.")
    return jobs, failures


def how_to_simulate(images: Path, truth: Path | str) -> str:
    """Return the advice for someone who has true masks and no strokes."""
    command = shlex.join(["segtool", "simulate", str(images), str(truth), "-o", "scribbles"])
    return f"To make strokes from the truth, run: {command}"


def _check_has_strokes(folders: Folders, are_optional: bool) -> None:
    """Public sets come with truth and without strokes."""
    scribbles = folders.scribbles
    if folders.truth is None or folders.rough or are_optional or (scribbles and scribbles.exists()):
        return
    advice = how_to_simulate(folders.images, folders.truth)
    if scribbles is None:
        raise CallError(f"Give SCRIBBLES, the folder of strokes. {advice}")
    raise InputError(f"{scribbles} does not exist; check the path. {advice}")


def with_boxes(
    jobs: list[Job], folders: Folders, plan: Plan, list_file: Path | None
) -> tuple[list[Job], list[Record], Plan]:
    """Give each job its boxes, and the plan their classes. Return those that fail too."""
    assert folders.boxes is not None
    images = {job.name: job.image for job in jobs}
    listed = plan.options.classes
    if folders.boxes.is_dir():
        detections = read_yolo(
            folders.boxes, images, folders.images, listed, list_file, folders.min_score
        )
    else:
        detections = read_coco(folders.boxes, images, folders.images, listed, folders.min_score)
    failures = [
        Record(job.name, error=problem, job=job)
        for job in jobs
        if isinstance(problem := detections.boxes[job.name], str)
    ]
    jobs = [
        replace(job, boxes=boxes)
        for job in jobs
        if isinstance(boxes := detections.boxes[job.name], Boxes)
    ]
    if not jobs:
        raise InputError(str(failures[0].error))
    if detections.unsure:
        least = f"--min-score {folders.min_score:g}"
        note(f"Boxes that score under {least} were left out: {detections.unsure:,}.")
    return jobs, failures, replace(plan, options=replace(plan.options, classes=detections.classes))


def check_jobs(jobs: list[Job], outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Refuse collisions among the jobs' files and the run's own."""
    check_outputs(
        [*(path for job in jobs for path in job.outputs()), *outputs],
        [*(path for job in jobs for path in job.inputs()), *inputs],
    )


def workers_for(
    jobs: list[Job], plan: Plan | None, count: int | None, scheduler: str | None = None
) -> AbstractContextManager[Workers]:
    """Start `count` workers: by default one a core, or as many as memory holds models."""
    if plan and (plan.settings.pretrained is not None or plan.sharpen) and scheduler is None:
        from segtool.pretrained.runtime import affordable_workers, networks_for

        # One conversion, and one message if it fails.
        models = networks_for(plan.settings, plan.subject, plan.sharpen)
        count = count or affordable_workers(models)
    if len(jobs) == 1 and scheduler is None:
        # A process takes a second to start, and here its death would spare no other image.
        return nullcontext(ThisProcess())
    return started(min(count or cores(), len(jobs)), scheduler)


def results_for(
    work: Callable[[Job], _Result], jobs: list[Job], workers: Workers
) -> Iterator[_Result | Record]:
    """Yield each job's result, or the record of its failure."""
    for job, result in results_of(partial(_with_notes, work), jobs, workers):
        if isinstance(result, BaseException):
            yield failure(job, result)
            continue
        for sentence in result[1]:
            note(sentence)
        yield result[0]


def finished(
    work: Callable[[Job], _Result],
    jobs: list[Job],
    count: int | None,
    progress: Callable[[Iterable[Any], int], Iterable[Any]],
    failures: list[Record],
) -> list[_Result]:
    """Return the results in the jobs' order, each with its `name`, and add to the failures."""
    with workers_for(jobs, None, count) as workers:
        results = {
            result.name: result for result in progress(results_for(work, jobs, workers), len(jobs))
        }
    ordered = [results[job.name] for job in jobs]
    failures += [result for result in ordered if isinstance(result, Record)]
    return [result for result in ordered if not isinstance(result, Record)]


def surveyed(jobs: list[Job], plan: Plan, workers: Workers) -> tuple[list[Job], Plan]:
    """Read the colours, names and ids of all strokes alike, and give wide ids a TIFF."""
    surveys = _surveys_of([job for job in jobs if job.scribbles], plan.options, workers)
    options = replace(plan.options, shared_ids=shared_ids(each.id_set for each in surveys.values()))
    plan = replace(plan, options=options)
    if plan.model is not None:
        classes = plan.model.classes
        is_wide = classes.keep_ids and needs_tiff(classes.ids)
        return [_as_tiff(job) if is_wide else job for job in jobs], plan
    if options.classes is not None:  # The list has done the rest.
        return jobs, plan

    def has_wide_ids(job: Job) -> bool:
        keys = surveys[job.name].keys if job.name in surveys else ()
        ids = [key for key in keys if isinstance(key, int)]
        has_many = len(ids) > 2 or bool(options.shared_ids) or is_prompts_file(job.scribbles)
        keeps_ids = options.keep_ids or (has_many and not options.foreground)
        return bool(ids) and needs_tiff(ids) and keeps_ids

    annotations = {(survey.keys, survey.blended) for survey in surveys.values()}
    plan = replace(plan, legend=legend_of(sorted(annotations, key=str)))
    return [_as_tiff(job) if has_wide_ids(job) else job for job in jobs], plan


def run_batch(jobs: list[Job], plan: Plan, workers: Workers) -> Iterator[Record]:
    """Yield each image's record as it is finished."""
    folders = {path.parent for job in jobs for path in job.outputs()}
    try:
        yield from results_for(partial(run_into_folders, plan=plan), jobs, workers)
    finally:
        workers.close()
        for folder in folders:
            remove_unfinished(folder)


def failure(job: Job, error: BaseException) -> Record:
    """Return the record of an image that failed, naming its file."""
    reason = sentence_for(error)
    named = any(str(path) in reason for path in job.inputs() + job.outputs())
    return Record(job.name, error=reason if named else f"{job.image}: {reason}", job=job)


def _as_tiff(job: Job) -> Job:
    if job.mask and job.mask.suffix == ".png":
        return replace(job, mask=job.mask.with_suffix(".tif"))
    return job


def _with_notes(work: Callable[[Job], _Result], job: Job) -> tuple[_Result, list[str]]:
    with collecting() as notes:
        return work(job), notes


def _surveys_of(jobs: list[Job], options: ReadOptions, workers: Workers) -> dict[str, _Survey]:
    work = partial(_survey, options=options)
    chunks = [jobs[start : start + _SURVEY_CHUNK] for start in range(0, len(jobs), _SURVEY_CHUNK)]
    surveys: dict[str, _Survey] = {}
    for chunk, result in results_of(work, chunks, workers):
        if isinstance(result, dict):
            surveys |= result
            continue
        # One file killed a worker. The rest still count.
        for _, single in results_of(work, [[job] for job in chunk], workers):
            surveys |= single if isinstance(single, dict) else {}
    return surveys


def _survey_of_steps(path: Path) -> _Survey:
    labels: dict[int, Label] = {}
    for step in read_prompts(path).steps:
        if isinstance(step, Instances):
            labels = dict(enumerate(step.labels, 1))
        elif (instance := getattr(step, "instance", None)) is not None:
            labels[instance] = getattr(step, "label", None) or labels.get(instance)
    ids = [label for label in labels.values() if isinstance(label, int)]
    return _Survey((*names_among(labels.values()), *ids), False, IdSet(frozenset()))


def _survey(jobs: list[Job], options: ReadOptions) -> dict[str, _Survey]:
    surveys = {}
    for job in jobs:
        assert job.scribbles is not None
        try:
            if is_prompts_file(job.scribbles):
                surveys[job.name] = _survey_of_steps(job.scribbles)
                continue
            image = partial(read_image, job.image, options.page, options.bands, job.scribbles)
            annotation = survey_annotation(job.scribbles, image, options)
        except (InputError, CallError, MemoryError):
            continue  # The job itself will say why.
        surveys[job.name] = _Survey(annotation.keys, annotation.blended, annotation.id_set())
    return surveys
