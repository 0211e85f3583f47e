"""Masks as a training set: COCO, YOLO segmentation or labelme."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from segtool.core.classes import ClassMap, is_unused
from segtool.core.errors import InputError
from segtool.io.datasets import writing
from segtool.io.datasets.pixels_only import copy_suffix, write_pixels_only
from segtool.objects.polygons import polygon_of, polygons_of
from segtool.workflows.job import Job
from segtool.workflows.objects import Finder

_YOLO_IMAGES = "images/train"
_YOLO_LABELS = "labels/train"
_YOLO_DATA = "data.yaml"
_MAX_YOLO_CLASSES = 2000  # Its list has a name for every index.


@dataclass(frozen=True)
class Exported:
    """What is left to write of one image, once all are done."""

    name: str
    file: str
    shape: tuple[int, ...]
    names: Mapping[int, str]
    count: int
    annotations: list[dict[str, Any]]


@dataclass(frozen=True)
class Export:
    """One run. A job's `mask` is its label file, and its `cutout` the copy of its image."""

    kind: str
    target: Path
    images: Path
    finder: Finder

    def with_outputs(self, job: Job) -> Job:
        """Name the files that the format has for each image."""
        if self.kind == "yolo":
            name = _name_for_yolo(job.name)
            copy = self.target / _YOLO_IMAGES / f"{name}{copy_suffix(job.image)}"
            return replace(job, mask=self.target / _YOLO_LABELS / f"{name}.txt", cutout=copy)
        return replace(
            job, mask=self.target / f"{job.name}.json" if self.kind == "labelme" else None
        )

    def index(self) -> Path | None:
        """Return the file that describes the whole set."""
        return {"coco": self.target, "yolo": self.target / _YOLO_DATA}.get(self.kind)

    def __call__(self, job: Job) -> Exported:
        """Write an image's own files."""
        objects, mask, image = self.finder(job)
        shape = objects.numbers.shape
        annotations = []
        if len(shape) > 2:
            raise InputError(f"{job.rough} is a volume, which these formats cannot hold.")
        each = (
            (class_id, inside, np.array([box[1].start, box[0].start]))
            for class_id, inside, box in objects
        )
        if job.mask is None:
            annotations = [writing.coco_annotation(*item, shape) for item in objects]
        elif job.cutout is None:
            parts = [
                (mask.names[class_id], [corners + start for corners in polygons_of(inside)])
                for class_id, inside, start in each
            ]
            writing.write_labelme(job.mask, job.image, shape, parts)
        else:
            lines = [
                (self._yolo_index(class_id), polygon_of(inside) + start)
                for class_id, inside, start in each
            ]
            if image is None:
                raise InputError(f"{job.image} is both the mask and the image; check --images.")
            write_pixels_only(job.cutout, image, job.image, not self.finder.options.bands)
            writing.write_yolo_labels(job.mask, lines, shape)
        file = (
            job.image.relative_to(self.images).as_posix()
            if self.images.is_dir()
            else job.image.name
        )
        return Exported(job.name, file, shape, mask.names, len(objects.ids), annotations)

    def finish(self, exported: list[Exported]) -> dict[int, str]:
        """Write the index, and return the name of each class id."""
        names = _listed_names(self.finder.options.classes)
        for image in exported:
            names = dict(image.names) | names
        if self.kind == "coco":
            writing.write_coco(
                self.target,
                ((image.file, image.shape, image.annotations) for image in exported),
                names,
            )
        elif self.kind == "yolo":
            known = {self._yolo_index(class_id): name for class_id, name in names.items()}
            every = [known.get(k, f"unused_{k}") for k in range(max(known, default=0) + 1)]
            writing.write_yolo_data(self.target / _YOLO_DATA, _YOLO_IMAGES, every)
        return dict(sorted(names.items()))

    def _yolo_index(self, class_id: int) -> int:
        """YOLO counts from 0, and has no background."""
        listed = self.finder.options.classes
        if class_id > _MAX_YOLO_CLASSES:
            raise InputError(
                f"The id {class_id} is too high for YOLO, which names every lower one too."
            )
        return class_id - (class_id > (listed.background if listed else 0))


def _name_for_yolo(name: str) -> str:
    """Ultralytics finds a label by turning the last folder named images into labels."""
    *folders, stem = name.split("/")
    return "/".join([*(f"{each}_" if each == "images" else each for each in folders), stem])


def _listed_names(listed: ClassMap | None) -> dict[int, str]:
    if listed is None:
        return {}
    return {
        class_id: name
        for class_id, name in enumerate(listed.names)
        if class_id != listed.background and not is_unused(name)
    }
