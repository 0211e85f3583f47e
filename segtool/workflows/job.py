"""What a run is made of: a job for each image, one plan, and a record of each result."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from segtool import __version__
from segtool.core.arrays import Array
from segtool.core.errors import about
from segtool.core.ids import distinct
from segtool.core.image import Image
from segtool.core.metrics import Matched, Scores, match
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.annotations.meaning import Legend, interpret
from segtool.io.annotations.read import read_annotation
from segtool.io.images.read import read_image
from segtool.io.masks import read_mask


@dataclass(frozen=True)
class Job:
    """The files of one image."""

    name: str
    image: Path
    scribbles: Path
    truth: Path | None = None
    mask: Path | None = None
    overlay: Path | None = None
    cutout: Path | None = None
    probabilities: Path | None = None

    def inputs(self) -> list[Path]:
        """Return the files that are read."""
        return [path for path in (self.image, self.scribbles, self.truth) if path]

    def outputs(self) -> list[Path]:
        """Return the files that are written."""
        return [path for path in (self.mask, self.overlay, self.cutout, self.probabilities) if path]


@dataclass(frozen=True)
class Plan:
    """What all images of a run share."""

    settings: Settings
    options: ReadOptions
    legend: Legend | None = None
    resume: bool = False
    version: str = __version__


@dataclass(frozen=True)
class Record:
    """What became of one image. `details` go into reports as they are."""

    name: str
    scores: Scores | None = None
    seconds: float | None = None
    details: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    error: str | None = None


def read_inputs(job: Job, plan: Plan) -> tuple[Image, Prompts, Array | None]:
    """Read the image, its prompts and any truth."""
    image = read_image(job.image, plan.options.page)
    annotation = read_annotation(job.scribbles, image, plan.options)
    prompts = interpret(job.scribbles, annotation, plan.options, plan.legend)
    return image, prompts, read_truth(job, plan)


def read_truth(job: Job, plan: Plan) -> Array | None:
    """Read the truth, if there is one."""
    return read_mask(job.truth, plan.options.classes) if job.truth else None


def matched_with(
    truth: Array, mask: Array, object_value: int | None, path: Path | None, options: ReadOptions
) -> Matched:
    """Bring a truth to a mask's encoding. `object_value` overrules what kept ids would suggest."""
    with about(path):
        if options.classes and options.foreground is None:
            return match(mask, truth, options.ignore, options.classes)
        if object_value is not None and 0 not in distinct(mask, "The mask") and 0 in truth:
            mask = (mask == object_value).astype(np.uint8)
        return match(mask, truth, options.ignore)
