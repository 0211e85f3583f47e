"""One photo from its files to its files: the unit of work of `segment` and `batch`."""

import hashlib
import json
import time
import warnings
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from segtool import __version__
from segtool.core.arrays import Array
from segtool.core.errors import InputError, about
from segtool.core.ids import distinct, recode
from segtool.core.metrics import Matched, Scores, match, score_matched
from segtool.io import masks
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.annotations.meaning import Legend, Strokes, interpret
from segtool.io.annotations.read import read_drawing
from segtool.io.images.read import Photo, read_photo
from segtool.segmenter.defaults import Recipe
from segtool.segmenter.segment import Outcome, scene_for, solve
from segtool.workflows.pictures import PALETTE, cutout, overlay


@dataclass(frozen=True)
class Job:
    """The files of one photo."""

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
    """What all photos of a run share."""

    recipe: Recipe
    options: ReadOptions
    legend: Legend | None = None
    resume: bool = False
    version: str = __version__


@dataclass(frozen=True)
class Record:
    """What became of one photo. `details` go into reports as they are."""

    name: str
    scores: Scores | None = None
    seconds: float | None = None
    details: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    error: str | None = None


def read_inputs(job: Job, plan: Plan) -> tuple[Photo, Strokes, Array | None]:
    """Read the photo, its strokes and any truth."""
    photo = read_photo(job.image, plan.options.page)
    drawing = read_drawing(job.scribbles, photo, plan.options)
    strokes = interpret(job.scribbles, drawing, plan.options, plan.legend)
    return photo, strokes, masks.read_mask(job.truth) if job.truth else None


def timed_solve(photo: Photo, strokes: Strokes, recipe: Recipe) -> tuple[Outcome, float]:
    """Segment, and return the seconds that it took, leaving out the loading of any model."""
    if recipe.pretrained is not None:
        from segtool.pretrained.sam import load

        load(recipe.pretrained)
    start = time.perf_counter()
    scene = scene_for(photo.pixels, recipe)
    outcome = solve(scene, strokes.marks, strokes.ids, recipe, foreground=strokes.foreground)
    return outcome, time.perf_counter() - start


def mask_of(outcome: Outcome, strokes: Strokes) -> Array:
    """Return the values of the mask file."""
    values = strokes.mask_values()
    return recode(outcome.labels, dict(enumerate(values.tolist())), values.dtype)


def matched_with(
    truth: Array, mask: Array, object_value: int | None, job: Job, plan: Plan
) -> Matched:
    """Bring a truth to a mask's encoding. `object_value` overrules what kept ids would suggest."""
    with about(job.truth):
        if object_value is not None and 0 not in distinct(mask, "The mask") and 0 in truth:
            mask = (mask == object_value).astype(np.uint8)
        return match(mask, truth, plan.options.ignore)


def object_value_of(strokes: Strokes) -> int | None:
    """Return the object's value in a mask of two classes."""
    if strokes.foreground is None or len(strokes.ids) > 2:
        return None
    return int(strokes.mask_values()[strokes.foreground])


def run_job(job: Job, plan: Plan) -> Record:
    """Segment one photo and write its files. Nothing is written unless all inputs are good."""
    if plan.version != __version__:
        raise InputError(f"A worker runs segtool {__version__}; install {plan.version} there too.")
    stored = _stored_stamp(job) if plan.resume else None
    if stored and stored["run"] == _fingerprint(plan):
        assert job.mask is not None
        scores = _scores(
            masks.read_mask(job.truth) if job.truth else None,
            masks.read_mask(job.mask),
            stored["object"],
            job,
            plan,
        )
        return Record(job.name, scores, 0.0, stored["details"] | {"resumed": True})
    photo, strokes, truth = read_inputs(job, plan)
    kept = _classes_to_cut_out(job, strokes) if job.cutout else []
    if job.mask and strokes.keep_ids:
        masks.check_holds(job.mask, strokes.ids)
    with warnings.catch_warnings(record=True) as caught:
        outcome, seconds = timed_solve(photo, strokes, plan.recipe)
    mask, object_value = mask_of(outcome, strokes), object_value_of(strokes)
    scores = _scores(truth, mask, object_value, job, plan)
    classes = dict(sorted(zip(strokes.ids, strokes.names, strict=True)))
    details = {"strokes": strokes.summary(), "classes": {str(k): v for k, v in classes.items()}}
    stamp = json.dumps({"run": _fingerprint(plan), "object": object_value, "details": details})
    if job.overlay:
        masks.write_picture(job.overlay, overlay_of(photo, strokes, outcome.labels), stamp)
    if job.cutout:
        picture = cutout(photo.rgb, np.isin(outcome.labels, kept))
        masks.write_picture(job.cutout, picture, stamp, photo.raster.profile)
    if job.probabilities:
        probabilities = outcome.probabilities()
        if list(strokes.ids) != sorted(strokes.ids):
            probabilities = probabilities[..., np.argsort(strokes.ids)]
        masks.write_probabilities(job.probabilities, probabilities)
    if job.mask:
        masks.write_mask(job.mask, mask, indexed=strokes.keep_ids, stamp=stamp)
    notes = [str(warning.message) for warning in caught if warning.category is RuntimeWarning]
    if stored:
        notes.append("Masks made with other settings, or by another version, were made again.")
    return Record(job.name, scores, seconds, details, tuple(notes))


def overlay_of(photo: Photo, strokes: Strokes, labels: Array) -> Array:
    """Show the object green on a dimmed background, or each class in its mask's colour."""
    colours = class_colours(strokes)
    tinted = (
        colours.max(axis=1) > 0 if strokes.foreground is None else colours[:, 1] > colours[:, 0]
    )
    return overlay(photo.rgb, labels, strokes.marks, colours, tinted)


def class_colours(strokes: Strokes) -> Array:
    """Return (classes, 3) uint8."""
    if strokes.foreground is None:
        colours: Array = PALETTE[np.array(strokes.ids) % len(PALETTE)]
        return colours
    return PALETTE[np.where(np.arange(len(strokes.ids)) == strokes.foreground, 1, 2)]


def _scores(
    truth: Array | None, mask: Array, object_value: int | None, job: Job, plan: Plan
) -> Scores | None:
    if truth is None:
        return None
    return score_matched(matched_with(truth, mask, object_value, job, plan))


def _classes_to_cut_out(job: Job, strokes: Strokes) -> list[int]:
    if strokes.foreground is not None:
        return [strokes.foreground]
    if 0 not in strokes.ids:
        raise InputError(
            f"{job.scribbles} has several classes and none is 0 or background; "
            "name the one to cut out with --foreground."
        )
    return [k for k, value in enumerate(strokes.ids) if value != 0]


def _fingerprint(plan: Plan) -> str:
    """Return a digest of all that decides a mask besides the photo and its strokes."""
    # Two colours or names are object and background, whatever else the batch holds.
    legend = sorted(map(str, plan.legend.items())) if plan.legend and len(plan.legend) > 2 else []
    parts = [plan.version, asdict(plan.recipe), asdict(replace(plan.options, ignore=None)), legend]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def _stored_stamp(job: Job) -> dict[str, Any] | None:
    """Return the stamp that all outputs share, if they are whole and no older than the inputs."""
    try:
        newest = max(path.stat().st_mtime_ns for path in (job.image, job.scribbles))
        if any(path.stat().st_mtime_ns < newest for path in job.outputs()):
            return None
        (stamp,) = {masks.read_stamp(path) for path in job.outputs()}
        stored = json.loads(stamp or "")
        return {key: stored[key] for key in ("run", "object", "details")}
    except (OSError, ValueError, KeyError, TypeError):
        return None
