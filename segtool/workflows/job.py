"""What a run is made of: a job for each image, one plan, and a record of each result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from segtool import __version__
from segtool.core.arrays import Array
from segtool.core.decision import Decision
from segtool.core.errors import about
from segtool.core.ids import distinct
from segtool.core.image import Image, may_hide_a_turn, note_read_upright
from segtool.core.metrics import Mask, Matched, Scores, match
from segtool.core.outlines import Boxes
from segtool.core.placement import Grid
from segtool.core.points import checked_points
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings
from segtool.io.annotations.annotation import Annotation, ReadOptions
from segtool.io.annotations.masks import read_mask, read_rough
from segtool.io.annotations.meaning import Legend, interpret
from segtool.io.annotations.read import read_annotation
from segtool.io.annotations.series import prompts_among, read_example
from segtool.io.images.read import read_image
from segtool.io.stamps import read_stamp
from segtool.workflows.pictures import Style

if TYPE_CHECKING:
    from segtool.classifier.model import PixelClassifier


@dataclass(frozen=True)
class Job:
    """The files of one image. It `is_done` if its mask was marked so in the editor."""

    name: str
    image: Path
    scribbles: Path | None
    truth: Path | None = None
    mask: Path | None = None
    overlay: Path | None = None
    cutout: Path | None = None
    probabilities: Path | None = None
    rough: Path | None = None
    corners: Sequence[Sequence[float]] = ()  # Of each --box.
    boxes: Boxes | None = None
    points: Sequence[Sequence[float]] = ()
    stages: Path | None = None
    is_done: bool = False
    frame: int | None = None  # Its number in a clip, from 1.
    seconds: float | None = None
    stack: str | None = None  # The name of the stack in time that it is one frame of.

    def time(self) -> dict[str, float]:
        """Return the frame and the seconds, as far as it has them."""
        known = {"frame": self.frame, "seconds": self.seconds}
        return {key: value for key, value in known.items() if value is not None}

    def sources(self) -> list[Path]:
        """Return the files that decide the mask."""
        return [path for path in (self.image, self.scribbles, self.rough) if path]

    def inputs(self) -> list[Path]:
        """Return the files that are read."""
        return [
            *self.sources(),
            *filter(None, [self.truth, self.boxes.file if self.boxes else None]),
        ]

    def outputs(self) -> list[Path]:
        """Return the files that are written."""
        paths = self.mask, self.overlay, self.cutout, self.probabilities, self.stages
        return [path for path in paths if path]


@dataclass(frozen=True)
class Plan:
    """What all images of a run share.

    Attributes:
        digest: That of the user's own models.
        asked: The settings that the user gave, which overrule those of a prompts file.
    """

    settings: Settings
    options: ReadOptions
    legend: Legend | None = None
    resume: bool = False
    version: str = __version__
    model: "PixelClassifier | None" = None
    decision: Decision = Decision()
    digest: str = ""
    style: Style = Style()
    overwrite: bool = False
    asked: Mapping[str, Any] = field(default_factory=dict)
    subject: bool = False
    sharpen: bool = False


@dataclass(frozen=True)
class Record:
    """What became of one image. `details` go into reports as they are.

    A failure has its `job` where that is known, so that earlier results of it can be found.
    """

    name: str
    scores: Scores | None = None
    seconds: float | None = None
    details: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    error: str | None = None
    job: Job | None = None


def read_inputs(job: Job, plan: Plan) -> tuple[Image, Prompts, Mask | None]:
    """Read the image, its picture of prompts, and any truth."""
    image = image_of(job, plan)
    return image, read_picture(job, plan, image), truth_on(image, job, plan)


def image_of(job: Job, plan: Plan) -> Image:
    """Read the image."""
    return read_image(job.image, plan.options.page, plan.options.bands, job.scribbles or job.rough)


def read_picture(job: Job, plan: Plan, image: Image) -> Prompts:
    """Read the strokes and any rough mask, with the classes of all the job's prompts."""
    if job.scribbles is None:
        annotation = Annotation.of_ids(np.zeros(image.shape, np.uint8), [])
    else:
        read = read_example if plan.model else read_annotation
        annotation = read(job.scribbles, image, plan.options).within(image.valid)
        annotation = annotation.sharing(plan.options.shared_ids)
    annotation = replace(annotation, box=job.corners[0] if job.corners else annotation.box)
    path = job.scribbles or job.image
    if job.boxes is not None and (listed := plan.options.classes):
        shown = sorted({listed.background, *(row[0] for row in job.boxes.rows)})
        prompts = Prompts(annotation.values, listed.reordered(shown))
    elif plan.model is not None:
        prompts = prompts_among(plan.model.classes, path, annotation, plan.options.classes)
    else:
        rough = read_rough(job.rough, image.grid, plan.options) if job.rough else None
        points = checked_points(job.points, image.shape)
        prompts = interpret(
            path,
            annotation,
            plan.options,
            plan.legend,
            rough.ids if rough else None,
            points,
            plan.subject,
        )
        groups = annotation.groups if rough is None or rough.instances is None else rough.instances
        prompts = replace(prompts, instances=groups)
    if job.rough and may_hide_a_turn(image) and not read_stamp(job.rough):
        note_read_upright(job.rough, image)
    return prompts


def truth_on(image: Image, job: Job, plan: Plan) -> Mask | None:
    """Read any truth, as far as the image has data."""
    if job.truth and may_hide_a_turn(image) and not read_stamp(job.truth):
        note_read_upright(job.truth, image)
    truth = read_truth(job, plan, image.grid)
    return truth and truth.within(image.valid)


def read_truth(job: Job, plan: Plan, grid: Grid) -> Mask | None:
    """Read the truth, if there is one."""
    known = {key: class_id for key, class_id in (plan.legend or {}).items() if isinstance(key, str)}
    if plan.model is not None:
        known = dict(zip(plan.model.classes.names, plan.model.classes.ids, strict=True))
    return read_mask(job.truth, plan.options, grid, known) if job.truth else None


def matched_with(
    truth: Mask,
    mask: Array,
    object_value: int | None,
    path: Path | None,
    options: ReadOptions,
    background: int | None = None,
) -> Matched:
    """Bring a truth to a mask's encoding. `object_value` overrules what kept ids would suggest."""
    listed = options.classes if options.foreground is None else None
    with about(path):
        if (
            not listed
            and object_value is not None
            and 0 not in distinct(mask, "The mask")
            and 0 in truth.ids
        ):
            mask = (mask == object_value).astype(np.uint8)
            background = 0
        return match(
            Mask(mask, background=background), truth, options.ignore, listed, options.shared_ids
        )
