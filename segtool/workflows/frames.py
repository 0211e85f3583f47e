"""Masks in time, as `measure` and `export` take them: a job for each frame."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from segtool.core.errors import InputError
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.annotations.meaning import Legend
from segtool.io.annotations.objects import Labelled, read_labelled
from segtool.io.atomic import signature
from segtool.io.clips.clip import frame_name
from segtool.io.clips.read import frame_times
from segtool.io.clips.video import open_video
from segtool.io.images.read import depth_of
from segtool.io.names import is_outlines
from segtool.io.stamps import FRAME, SECONDS, read_stamp
from segtool.workflows.job import Job

_last_stack: list[tuple[object, Labelled]] = []  # With all that it was read from.


def by_frames(jobs: list[Job], page: str | None) -> list[Job]:
    """Give each job the frame that its mask records, and each frame of a stack in time a job."""
    found = []
    for job in jobs:
        assert job.rough is not None
        times = _times_of(job.rough, job.image) if page is None or job.image == job.rough else []
        if times:
            found += [
                replace(job, name=frame_name(job.name, k), frame=k + 1, seconds=at, stack=job.name)
                for k, at in enumerate(times)
            ]
            continue
        stamp = read_stamp(job.rough)
        if job.frame is None and FRAME in stamp:
            job = replace(job, frame=stamp[FRAME], seconds=stamp.get(SECONDS))
        found.append(job)
    return found


def jobs_on_video(masks: Mapping[str, Path], video: Path) -> list[Job]:
    """Return a job for each mask that is named like a frame."""
    clip = open_video(video)
    names = clip.names
    jobs = [
        Job(name, video, None, rough=masks[name], frame=k + 1, seconds=clip.seconds[k])
        for k, name in enumerate(names)
        if name in masks
    ]
    if not jobs:
        raise InputError(f"No mask is named like a frame of {video}, such as {names[0]}.")
    return jobs


def frame_of_stack(job: Job, options: ReadOptions, legend: Legend) -> Labelled:
    """Return the mask of a job's frame. The whole stack is read, and kept for the next frame."""
    assert job.rough is not None and job.frame is not None
    key = job.rough, signature(job.rough), options, legend
    stack = next((mask for read_as, mask in _last_stack if read_as == key), None)
    if stack is None:
        stack = read_labelled(job.rough, options, legend, None)
        _last_stack[:] = [(key, stack)]
    z = job.frame - 1
    instances, valid = (
        None if each is None else each[z] for each in (stack.instances, stack.valid)
    )
    tags = stack.tags.of_frame()
    return replace(stack, ids=stack.ids[z], instances=instances, valid=valid, tags=tags)


def _times_of(mask: Path, image: Path) -> list[float | None]:
    """Return those of a stack of masks, if it or its image says that it is one in time."""
    stated = [times for times in map(frame_times, dict.fromkeys([image, mask])) if times]
    if not stated or is_outlines(mask):
        return []
    count = depth_of(mask, partner=image)
    if count != depth_of(image, pageable=image != mask):
        return []  # Reading them will say that they do not fit.
    return next((times for times in stated if times[0] is not None), stated[0])
