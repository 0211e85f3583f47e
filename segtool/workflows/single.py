"""One image from its files to its files: the unit of work of `segment` and `batch`."""

import time
import warnings

import numpy as np

from segtool import __version__
from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.errors import InputError
from segtool.core.image import Image
from segtool.core.metrics import Scores, score_matched
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings
from segtool.io import masks
from segtool.io.annotations.meaning import summary_of
from segtool.segmenter.prediction import Prediction
from segtool.segmenter.segment import features_for, segment_image
from segtool.workflows.job import Job, Plan, Record, matched_with, read_inputs
from segtool.workflows.pictures import cutout, overlay_of
from segtool.workflows.resume import Stamp, fingerprint, stored_stamp


def run_job(job: Job, plan: Plan) -> Record:
    """Segment one image and write its files. Nothing is written unless all inputs are good."""
    if plan.version != __version__:
        raise InputError(f"A worker runs segtool {__version__}; install {plan.version} there too.")
    stored = stored_stamp(job) if plan.resume else None
    if stored and stored.run == fingerprint(plan):
        assert job.mask is not None
        truth = masks.read_mask(job.truth) if job.truth else None
        scores = _scores(truth, masks.read_mask(job.mask), stored.object, job, plan)
        return Record(job.name, scores, 0.0, stored.details | {"resumed": True})
    image, prompts, truth = read_inputs(job, plan)
    classes = prompts.classes
    kept = _classes_to_cut_out(job, classes) if job.cutout else []
    if job.mask and classes.keep_ids:
        masks.check_holds(job.mask, classes.ids)
    with warnings.catch_warnings(record=True) as caught:
        found, seconds = timed_segment(image, prompts, plan.settings)
    mask = found.mask()
    scores = _scores(truth, mask, classes.object_value(), job, plan)
    names = {str(classes.ids[k]): classes.names[k] for k in classes.by_id()}
    details = {"strokes": summary_of(prompts), "classes": names}
    stamp = Stamp(fingerprint(plan), classes.object_value(), details).text()
    if job.overlay:
        masks.write_picture(job.overlay, overlay_of(image, found), stamp)
    if job.cutout:
        cut = cutout(image.rgb, np.isin(found.labels, kept))
        masks.write_picture(job.cutout, cut, stamp, image.profile)
    if job.probabilities:
        masks.write_probabilities(job.probabilities, found.probabilities())
    if job.mask:
        masks.write_mask(job.mask, mask, indexed=classes.keep_ids, stamp=stamp)
    notes = [str(warning.message) for warning in caught if warning.category is RuntimeWarning]
    if stored:
        notes.append("Masks made with other settings, or by another version, were made again.")
    return Record(job.name, scores, seconds, details, tuple(notes))


def timed_segment(image: Image, prompts: Prompts, settings: Settings) -> tuple[Prediction, float]:
    """Segment, and return the seconds that it took, leaving out the loading of any model."""
    if settings.pretrained is not None:
        from segtool.pretrained.sam import load

        load(settings.pretrained)
    start = time.perf_counter()
    found = segment_image(features_for(image, settings), prompts, settings)
    return found, time.perf_counter() - start


def _scores(
    truth: Array | None, mask: Array, object_value: int | None, job: Job, plan: Plan
) -> Scores | None:
    if truth is None:
        return None
    return score_matched(matched_with(truth, mask, object_value, job, plan))


def _classes_to_cut_out(job: Job, classes: ClassMap) -> list[int]:
    if classes.foreground is not None:
        return [classes.foreground]
    if 0 not in classes.ids:
        raise InputError(
            f"{job.scribbles} has several classes and none is 0 or background; "
            "name the one to cut out with --foreground."
        )
    return [k for k, value in enumerate(classes.ids) if value != 0]
