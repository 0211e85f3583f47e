"""The prompts of `track`, as steps on frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from segtool.core import steps
from segtool.core.classes import ClassMap
from segtool.core.errors import InputError, about
from segtool.core.ids import tally_by_appearance
from segtool.core.image import Image
from segtool.core.outlines import with_ids
from segtool.core.settings import Settings
from segtool.interactive.clips.frame_steps import FrameStep, is_against, on_frames
from segtool.interactive.entries import entry_for
from segtool.io.clips.clip import Clip
from segtool.io.clips.read import are_numbered_alike
from segtool.io.images.read import depth_of
from segtool.io.masks import needs_tiff
from segtool.io.names import PROMPTS_SUFFIX, is_prompts_file, stem_of
from segtool.io.pairing import MASKS_AND_OUTLINES, files_in, partners
from segtool.io.prompts_file import read_prompts
from segtool.workflows.batch import surveyed
from segtool.workflows.job import Job, Plan
from segtool.workflows.task import Task, steps_after, task_of
from segtool.workflows.workers import started


@dataclass(frozen=True)
class ClipPrompts:
    """The steps in order, their classes, and the files that they were read from."""

    steps: Sequence[FrameStep]
    classes: ClassMap
    settings: Settings
    files: Sequence[Path]


def prompts_for(clip: Clip, given: Job, frame: int | None, plan: Plan) -> ClipPrompts:
    """Read the command line's prompts, which lie on `frame` unless they say otherwise."""
    jobs: list[tuple[int, Job]] = []
    if given.scribbles and given.scribbles.is_dir():
        jobs = _jobs_in_folder(clip, given.scribbles)
        with started(1) as workers:
            _, plan = surveyed([job for _, job in jobs], plan, workers)
        given = replace(given, scribbles=None)
    if frame is None:
        stems = [stem_of(path) for path in (given.scribbles, given.rough) if path]
        frame = next((clip.names.index(stem) for stem in stems if stem in clip.names), 0)
    clip.check_has(frame)
    if _is_for_whole_clip(given.scribbles) or _is_for_whole_clip(given.rough):
        jobs.append((frame, replace(given, corners=(), points=())))
        given = replace(given, scribbles=None, rough=None)
    if given.scribbles or given.rough or (not jobs and (given.corners or given.points)):
        jobs.append((frame, given))
        given = replace(given, corners=(), points=())

    tasks = []
    taken: list[FrameStep] = []
    for index, job in jobs:
        task = task_of(job, plan, _image_for(clip, job, index))
        tasks.append(task)
        for number, step in enumerate(task.steps, 1):
            with about(f"{task.file}, step {number}" if task.file else clip.path):
                taken += [_checked(each, clip) for each in on_frames(step, clip.shape, index)]
    later = steps_after((step for _, step in taken), given, clip.shape[1:])
    taken += [_checked((frame, step), clip) for step in later]
    if all(is_against(step) for _, step in taken):
        raise InputError("The prompts show no object; click or draw on one.")
    classes = _classes_of(tasks, taken)
    if needs_tiff(classes.mask_values().tolist()):
        raise InputError("The classes of a clip need ids from 0 to 255.")
    settings = replace(tasks[0].settings, refine=True)
    settings = replace(settings, pretrained=settings.pretrained or plan.settings.pretrained)
    files = [path for _, job in jobs for path in (job.scribbles, job.rough) if path]
    return ClipPrompts(taken, classes, settings, files)


def _jobs_in_folder(clip: Clip, folder: Path) -> list[tuple[int, Job]]:
    """Return a job for each frame that has prompts. What the editor tracked is none."""
    frames = {
        name: file if clip.path.is_dir() else file.with_name(f"{name}.png")
        for name, file in zip(clip.names, clip.files, strict=True)
    }
    pairing = partners(frames, folder, False, scribbles=True, in_order=True)
    for doubt in pairing.doubts.values():
        raise InputError(doubt)
    paired = {stem_of(path) for path in pairing.found.values()} | {*clip.names}
    for name, path in files_in(folder, False, {*MASKS_AND_OUTLINES, PROMPTS_SUFFIX})[0]:
        if name not in paired and are_numbered_alike([name, clip.names[0]]):
            raise InputError(
                clip.damage or f"{path} is for a frame that {clip.path} does not have."
            )
    if not pairing.found:
        raise InputError(f"No file in {folder} is named like a frame, such as {clip.names[0]}.")
    return [
        (index, Job(name, frames[name], pairing.found[name]))
        for index, name in enumerate(clip.names)
        if name in pairing.found and not _is_only_tracked(pairing.found[name])
    ]


def _is_only_tracked(path: Path) -> bool:
    return is_prompts_file(path) and all(
        isinstance(step, steps.Tracked) for step in read_prompts(path).steps
    )


def _is_for_whole_clip(path: Path | None) -> bool:
    if path is None:
        return False
    return len(read_prompts(path).shape or ()) == 3 if is_prompts_file(path) else depth_of(path) > 1


def _image_for(clip: Clip, job: Job, index: int) -> Image:
    """Return the frame or, for a stack of prompts, a blank stack of the clip's size."""
    if _is_for_whole_clip(job.scribbles) or _is_for_whole_clip(job.rough):
        return Image(np.broadcast_to(np.uint8(0), (*clip.shape, 1)), clip.path)
    return clip.frame(index)


def _checked(placed: FrameStep, clip: Clip) -> FrameStep:
    """Refuse a prompt that lies off its frame now, and not after an hour's work."""
    if isinstance(placed[1], steps.Click | steps.Line | steps.Box):
        entry_for(placed[1], np.ones(2), {}, np.broadcast_to(np.uint8(0), clip.shape[1:]))
    return placed


def _classes_of(tasks: Sequence[Task], taken: Sequence[FrameStep]) -> ClassMap:
    """Return the classes of all frames, so that a class has one value throughout."""
    stated = [task.classes for task in tasks if task.classes is not None]
    if stated:
        classes = max(stated, key=len)
        others = [c for each in stated for c in np.compress(each.objects(), each.ids).tolist()]
        return with_ids(classes, others, "The prompts")
    labels: set[steps.Label] = set()
    named: dict[int, bool] = {}
    for _, step in taken:
        numbered = {getattr(step, "instance", None): getattr(step, "label", None)}
        if isinstance(step, steps.Instances):
            shown = tally_by_appearance(step.values)
            numbered = {n: label for n, label in enumerate(step.labels, 1) if n in shown}
        labels |= {*numbered.values()} - {None}
        named |= {n: named.get(n, False) or label is not None for n, label in numbered.items() if n}
    return steps.classes_of_labels(
        labels if all(named.values()) else labels | {None}, tasks[0].legend
    )
