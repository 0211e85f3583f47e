"""One image from its files to its files: the unit of work of `segment` and `batch`."""

import time
import warnings
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeAlias

from segtool import __version__
from segtool.core.decision import Decision
from segtool.core.errors import InputError
from segtool.core.image import Image, check_flat
from segtool.core.metrics import Mask, Scores, score_matched
from segtool.core.outlines import Boxes
from segtool.core.prediction import Prediction
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings
from segtool.interactive.boxes import segment_boxes
from segtool.interactive.context import features_for
from segtool.interactive.pipeline import segment
from segtool.io import masks
from segtool.io.annotations.masks import mask_from
from segtool.io.annotations.meaning import summary_of
from segtool.io.annotations.recorded import background_record, with_records
from segtool.io.images.read import decode, read_image
from segtool.io.stamps import Stamp
from segtool.methods.stages import check_has_stages
from segtool.workflows.job import Job, Plan, Record, matched_with, read_inputs, read_truth
from segtool.workflows.overlays import overlay_of
from segtool.workflows.pictures import cutout_of
from segtool.workflows.resume import digests_of, fingerprint, stored_stamp
from segtool.workflows.stages import stages_picture

if TYPE_CHECKING:
    from segtool.classifier.model import PixelClassifier

_Scored: TypeAlias = tuple[Scores | None, dict[str, Any]]  # Of the pixels, and of any instances.


def run_job(job: Job, plan: Plan) -> Record:
    """Segment one image and write its files. Nothing is written unless all inputs are good."""
    if plan.version != __version__:
        raise InputError(f"A worker runs segtool {__version__}; install {plan.version} there too.")
    stored = stored_stamp(job) if plan.resume and (job.mask or not job.truth) else None
    if stored and stored["run"] == fingerprint(plan):
        kept, figures = _scores_of_kept_mask(job, plan, stored)
        return Record(job.name, kept, 0.0, stored["details"] | figures | {"resumed": True})
    digests = digests_of(job)  # Before they are read, so that a change meanwhile outdates the mask.
    image, prompts, truth = read_inputs(job, plan)
    classes = prompts.classes
    if job.cutout and classes.objects().all():
        raise InputError(
            f"{job.sources()[-1]} has several classes and none is the background; "
            "name the one to cut out with --foreground."
        )
    if job.cutout:
        check_flat(image, "A cut-out")
    if job.stages:
        check_has_stages(image, prompts, plan.settings)
    if job.mask:
        masks.check_holds(job.mask, classes, image)
    with warnings.catch_warnings(record=True) as caught:
        result, seconds = timed_segment(
            image, prompts, plan.settings, plan.model, job.boxes, plan.decision
        )
    mask = result.mask()
    scores, figures = _scores(
        truth, Mask(mask, None, result.instances), classes.object_value(), job, plan
    )
    names = {str(classes.ids[k]): classes.names[k] for k in classes.by_id()}
    details: dict[str, object] = {
        "strokes": f"boxes, {len(job.boxes.rows)}" if job.boxes else summary_of(prompts),
        "classes": names,
    }
    details |= {} if result.confidence is None else {"confidence": result.confidence}
    stamp: Stamp = {"run": fingerprint(plan), "object": classes.object_value(), "details": details}
    stamp |= {"inputs": digests, "gaps": image.valid is not None}
    if job.overlay:
        masks.write_picture(job.overlay, overlay_of(image, result), stamp)
    if job.stages:
        masks.write_picture(
            job.stages, stages_picture(image, prompts, plan.settings, result), stamp
        )
    if job.cutout:
        masks.write_picture(job.cutout, cutout_of(image, result, plan.style), stamp, image.profile)
    if job.probabilities:
        masks.write_probabilities(job.probabilities, result.probabilities(), image, stamp)
    if job.mask:
        coco = job.boxes.coco if job.boxes else None
        masks.write_mask(
            job.mask,
            mask,
            classes.mask_palette(),
            with_records(stamp | background_record(classes), result.instances, coco),
            of=image,
            classes=classes,
        )
    notes = [str(warning.message) for warning in caught if warning.category is RuntimeWarning]
    if job.cutout and classes.foreground is None:
        notes.append(f"The cut-out leaves out class {classes.background}, as the background.")
    if stored:
        notes.append("Masks made with other settings were made again.")
    return Record(job.name, scores, seconds, details | figures, tuple(notes))


def timed_segment(
    image: Image,
    prompts: Prompts,
    settings: Settings,
    model: "PixelClassifier | None" = None,
    boxes: Boxes | None = None,
    decision: Decision = Decision(),
) -> tuple[Prediction, float]:
    """Segment, and return the seconds that it took, leaving out the loading of any model."""
    if settings.pretrained is not None:
        from segtool.pretrained.runtime import networks_for_settings

        import_module("segtool.pretrained.fusion")  # Before the wait, as the model may be loading.
        networks_for_settings(settings).load()
    start = time.perf_counter()
    features = features_for(image, settings)
    if boxes is not None:
        result = segment_boxes(features, boxes, prompts.classes, settings)
    elif model is not None:
        from segtool.interactive.trained import predict_and_correct  # Slow to import.

        result = predict_and_correct(model, decision, image, prompts)
    else:
        result = segment(features, prompts, settings)
    if prompts.groups is not None:
        from segtool.interactive.instances import with_instances  # Slow to import.

        result = with_instances(result, features, prompts, 0)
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
    matched = matched_with(truth, mask.ids, object_value, job.truth, options)
    if not (truth.is_label_image or options.labels == "instances"):
        return score_matched(matched), {}
    from segtool.workflows.scoring import instance_scores  # Slow to import.

    return score_matched(matched), instance_scores(matched, mask.instances, truth.instances, 0)
