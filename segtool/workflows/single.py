"""One image from its files to its files: the unit of work of `segment` and `batch`."""

import json
import time
import warnings
from dataclasses import replace
from typing import Any, TypeAlias

from segtool import __version__
from segtool.core.classes import ClassMap
from segtool.core.errors import InputError
from segtool.core.image import Image, check_flat
from segtool.core.metrics import Mask, Scores, score_matched
from segtool.core.prediction import Prediction
from segtool.core.settings import USUAL_SAM
from segtool.interactive.context import features_for
from segtool.io import masks
from segtool.io.annotations.masks import mask_from
from segtool.io.annotations.recorded import BACKGROUND_ID, NUMBERED, background_record, with_records
from segtool.io.images.read import decode, read_image
from segtool.io.stamps import Stamp
from segtool.methods.stages import check_has_stages
from segtool.workflows.job import Job, Plan, Record, image_of, matched_with, read_truth, truth_on
from segtool.workflows.overlays import overlay_of
from segtool.workflows.pictures import cutout_of
from segtool.workflows.resume import digests_of, fingerprint, stored_stamp
from segtool.workflows.stages import stages_picture
from segtool.workflows.task import Task, load_models, task_of, timed

_Scored: TypeAlias = tuple[Scores | None, dict[str, Any]]  # Of the pixels, and of any instances.


def run_job(job: Job, plan: Plan) -> Record:
    """Segment one image and write its files. Nothing is written unless all inputs are good."""
    if plan.version != __version__:
        raise InputError(f"A worker runs segtool {__version__}; install {plan.version} there too.")
    stored = stored_stamp(job) if plan.resume and (job.mask or not job.truth) else None
    if stored and stored["run"] == fingerprint(plan, job):
        kept, figures = _scores_of_kept_mask(job, plan, stored)
        return Record(job.name, kept, 0.0, stored["details"] | figures | {"resumed": True})
    digests = digests_of(job)  # Before they are read, so that a change meanwhile outdates the mask.
    image = image_of(job, plan)
    task = task_of(job, plan, image)
    truth = truth_on(image, job, plan)
    if task.classes is not None:  # Otherwise the steps will show them.
        _check_outputs(job, task.classes, image)
    if job.stages:
        check_has_stages(image, task.settings)
    with warnings.catch_warnings(record=True) as caught:
        if plan.model is None:
            result, seconds = timed(task, image)
        else:
            result, seconds = _timed_prediction(task, image, plan)
    if plan.options.keep_ids and task.file:
        result = replace(result, classes=replace(result.classes, keep_ids=True))
    classes = result.classes
    _check_outputs(job, classes, image)
    stages = (
        stages_picture(image, task.drawn(result), task.settings, result) if job.stages else None
    )
    mask = result.mask()
    scores, figures = _scores(
        truth,
        Mask(mask, None, result.instances, background=background_record(classes)[BACKGROUND_ID]),
        classes.object_value(),
        job,
        plan,
    )
    names = {str(classes.ids[k]): classes.names[k] for k in classes.by_id()}
    details: dict[str, object] = {
        "strokes": task.summary(result),
        "classes": names,
    }
    if task.settings != plan.settings:  # Those of a prompts file.
        details |= json.loads(json.dumps(task.settings.as_report()))
    if task.has_subject():
        details["subject"] = True
    details |= {} if result.confidence is None else {"confidence": result.confidence}
    stamp: Stamp = {
        "run": fingerprint(plan, job),
        "object": classes.object_value(),
        "details": details,
    }
    stamp |= {"inputs": digests, "gaps": image.valid is not None}
    if job.overlay:
        masks.write_picture(job.overlay, overlay_of(image, result), stamp)
    if job.stages and stages is not None:
        masks.write_picture(job.stages, stages, stamp)
    if job.cutout:
        cutout = cutout_of(image, result, plan.style, is_deep=job.cutout.suffix.lower() == ".png")
        masks.write_picture(job.cutout, cutout, stamp, image)
    if job.probabilities:
        masks.write_probabilities(job.probabilities, result.probabilities(), image, stamp)
    if job.mask:
        records = background_record(classes) | {NUMBERED: plan.model is None}
        if image.tags.georeference and job.mask.suffix == ".png":
            records["sidecars"] = True
        coco = job.boxes.coco if job.boxes else None
        masks.write_mask(
            job.mask,
            mask,
            classes.mask_palette(),
            with_records(stamp | records, result.instances, coco),
            of=image,
            classes=classes,
        )
    notes = [str(warning.message) for warning in caught if warning.category is RuntimeWarning]
    if job.cutout and classes.foreground is None:
        notes.append(f"The cut-out leaves out class {classes.background}, as the background.")
    if stored:
        notes.append("Masks made with other settings were made again.")
    return Record(job.name, scores, seconds, details | figures, tuple(notes))


def _check_outputs(job: Job, classes: ClassMap, image: Image) -> None:
    if job.cutout and classes.objects().all():
        raise InputError(
            f"{job.sources()[-1]} has several classes and none is the background; "
            "name the one to cut out with --foreground."
        )
    if job.cutout:
        check_flat(image, "A cut-out")
    if job.mask:
        masks.check_holds(job.mask, classes, image)


def _timed_prediction(task: Task, image: Image, plan: Plan) -> tuple[Prediction, float]:
    from segtool.interactive.trained import predict_and_correct  # Slow to import.

    assert plan.model is not None and task.picture is not None
    load_models(plan.settings, sharpen=plan.sharpen)
    start = time.perf_counter()
    features = features_for(image, plan.settings)
    sam = USUAL_SAM if plan.sharpen else None
    result = predict_and_correct(plan.model, plan.decision, features, task.picture, sam)
    return result, time.perf_counter() - start


def _scores_of_kept_mask(job: Job, plan: Plan, stamp: Stamp) -> _Scored:
    if job.truth is None or job.mask is None:
        return None, {}
    decoded = decode(job.mask)
    truth = read_truth(job, plan, decoded.grid(job.image))
    if truth and stamp.get("gaps"):
        truth = truth.within(read_image(job.image, plan.options.page, plan.options.bands).valid)
    mask = mask_from(job.mask, decoded, plan.options)
    return _scores(truth, mask, stamp["object"], job, plan)


def _scores(
    truth: Mask | None, mask: Mask, object_value: int | None, job: Job, plan: Plan
) -> _Scored:
    if truth is None:
        return None, {}
    options = plan.options
    if plan.model is not None and plan.model.classes.keep_ids and len(plan.model.classes) > 2:
        options = replace(options, shared_ids=plan.model.classes.ids)
    matched = matched_with(truth, mask.ids, object_value, job.truth, options, mask.background)
    if not (truth.is_label_image or options.labels == "instances"):
        return score_matched(matched), {}
    from segtool.workflows.scoring import instance_scores  # Slow to import.

    return score_matched(matched), instance_scores(matched, mask.instances, truth.instances, 0)
