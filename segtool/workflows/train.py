"""From folders of images and strokes to a model file, and back to a plan for predicting."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segtool import __version__
from segtool.classifier.exposure import Exposure
from segtool.classifier.features import check_bands
from segtool.classifier.model import PixelClassifier
from segtool.classifier.stored import as_stored, from_stored
from segtool.classifier.training import TrainingResult
from segtool.core.classes import ClassMap
from segtool.core.decision import Decision
from segtool.core.errors import CallError, InputError
from segtool.core.image import Image
from segtool.core.notes import note
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings
from segtool.interactive.trained import train_classifier
from segtool.io.annotations.annotation import Annotation, ReadOptions, shared_ids
from segtool.io.annotations.instances import labels_among
from segtool.io.annotations.series import classes_of, prompts_among, read_example, read_instances
from segtool.io.images.read import read_image
from segtool.io.models import read_model, write_model
from segtool.io.reading import reading
from segtool.io.stamps import digest_of
from segtool.objects.finding import objects_of
from segtool.workflows.job import Job, Plan
from segtool.workflows.summary import provenance

_MAX_NAMED = 5


def trained_on(
    jobs: Sequence[Job],
    settings: Settings,
    options: ReadOptions,
    exposure: Exposure = "auto",
    step: Callable[[], object] = int,
) -> tuple[TrainingResult, dict[str, Any]]:
    """Return the model of some images, and its report. `step` is called for each that is read."""
    if options.labels is None:
        examples = [job.scribbles for job in jobs if job.scribbles]
        options = replace(options, labels=labels_among(examples, options))
    has_instances = options.labels == "instances"
    read = read_instances if has_instances else read_example
    surveyed = dict[Path, Annotation]()
    id_sets = []
    bands = 0
    for job in jobs:
        if job.scribbles:
            image = _image_of(job, options)
            annotation = read(job.scribbles, image, options)
            bands = image.bands
            id_sets.append(annotation.id_set())
            if annotation.drawn:
                surveyed[job.scribbles] = replace(
                    annotation, values=annotation.values[:0].copy(), groups=None
                )
    if not surveyed:
        raise InputError("No image has strokes; make some with `segtool draw`.")
    options = replace(options, shared_ids=shared_ids(id_sets))
    surveyed = {path: each.sharing(options.shared_ids) for path, each in surveyed.items()}
    classes = classes_of(surveyed, options)

    def labelled(job: Job) -> tuple[Image, Prompts]:
        assert job.scribbles is not None
        image = _image_of(job, options)
        annotation = read(job.scribbles, image, options)
        prompts = prompts_among(classes, job.scribbles, annotation, options.classes)
        if not has_instances:
            return image, prompts
        is_object = np.append(False, classes.objects())[prompts.scribbles]
        instances = objects_of(is_object.view(np.uint8), annotation.groups, False, 0).numbers
        return image, replace(prompts, instances=instances)

    def unlabelled(job: Job) -> Image | None:
        step()
        try:
            image = _image_of(job, options)
            check_bands(image, bands)
        except InputError as error:
            note(f"Left out: {error}")
            return None
        return image

    others = [job for job in jobs if job.scribbles not in surveyed]
    trained = train_classifier(
        [partial(labelled, job) for job in jobs if job.scribbles in surveyed],
        [partial(unlabelled, job) for job in others],
        settings,
        exposure,
    )
    for sentence in trained.confusion.warnings(classes.names):
        note(sentence)
    return trained, _report_of(trained, len(surveyed), [job.name for job in others])


def _report_of(trained: TrainingResult, drawn: int, others: list[str]) -> dict[str, Any]:
    """Return the report, given how many images have strokes and the names of the others."""
    classifier = trained.classifier
    classes = classifier.classes
    ids = {k: str(classes.ids[k]) for k in classes.by_id()}
    accuracies = trained.confusion.class_accuracies()
    least_confident = sorted(trained.confidences, key=trained.confidences.__getitem__)[:_MAX_NAMED]
    return provenance(classifier.settings) | {
        "classes": {class_id: classes.names[k] for k, class_id in ids.items()},
        "drawn": drawn,
        "undrawn": len(trained.confidences),
        "accuracy": float(accuracies.mean()),
        "class_accuracy": {class_id: float(accuracies[k]) for k, class_id in ids.items()},
        "one_stroke": [class_id for k, class_id in ids.items() if k in trained.one_stroke],
        "chosen": asdict(trained.hyperparameters)
        | {
            "smoothing": classifier.smoothing.radius,
            "from_masks": trained.from_masks,
            "exposure": "same" if classifier.feature_config.levelling is None else "varies",
            "instances": classifier.parting is not None,
            "snapping": classifier.smoothing.snaps,
            "lines": [ids[k] for k in classifier.smoothing.lines],
            "min_area": {class_id: int(classifier.least_areas[k]) for k, class_id in ids.items()},
        },
        "draw_next": [
            {"name": others[place], "confidence": trained.confidences[place]}
            for place in least_confident
        ],
        "unlike": [others[place] for place in trained.unlike],
    }


def save_model(path: Path, model: PixelClassifier, options: ReadOptions = ReadOptions()) -> None:
    """Write a model, with the bands and the page that it was trained on."""
    header, arrays = as_stored(model)
    read = {"bands": options.bands, "page": options.page}
    write_model(path, {"version": __version__, **header, "read": read}, arrays)


def load_model(path: Path, pretrained: str | None = None) -> tuple[PixelClassifier, ReadOptions]:
    """Read a model and how its images were read. `pretrained` is where its network now is."""
    header, arrays = read_model(path)
    model = from_stored(header, arrays, path)
    if pretrained is not None:
        if model.settings.pretrained is None:
            raise CallError(f"{path} was trained without --pretrained; leave that out.")
        model = replace(model, settings=replace(model.settings, pretrained=pretrained))
    with reading(path):
        read = header["read"]
        return model, ReadOptions(
            page=read["page"] and str(read["page"]), bands=tuple(map(int, read["bands"]))
        )


def plan_for(
    path: Path, pretrained: str | None, decision: Decision, options: ReadOptions, resume: bool
) -> Plan:
    """Return the plan that applies a model file. Images are read as they were for training."""
    model, read = load_model(path, pretrained)
    decision.check(model.classes)
    options = replace(
        options,
        classes=options.classes or _list_of(model.classes),
        page=options.page or read.page,
        bands=options.bands or read.bands,
        labels=options.labels or (None if model.parting is None else "instances"),
    )
    # An option that is not used must not outdate the masks from before it.
    digest = digest_of(path) + (str(asdict(decision)) if decision != Decision() else "")
    return Plan(
        model.settings, options, None, resume, model=model, decision=decision, digest=digest
    )


def _list_of(classes: ClassMap) -> ClassMap | None:
    """Return the class list that a model was trained under, as far as the model knows it."""
    names = dict(zip(classes.ids, classes.names, strict=True))
    ids = range(len(classes.palette))
    every = tuple(names.get(class_id, str(class_id)) for class_id in ids)
    return (
        ClassMap(tuple(ids), every, None, True, classes.background, classes.palette)
        if ids
        else None
    )


def _image_of(job: Job, options: ReadOptions) -> Image:
    return read_image(job.image, options.page, options.bands, job.scribbles)
