"""What `export` writes in each format: the files of an image, and those of the whole set."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from segtool.core.arrays import Bools, Ints
from segtool.core.errors import InputError, about
from segtool.core.notes import note
from segtool.io.datasets import geojson, writing
from segtool.io.datasets.coco_ids import Origin, categories_for, image_ids_for
from segtool.io.datasets.imagej import write_rois
from segtool.io.datasets.pixels_only import copy_suffix, write_pixels_only
from segtool.io.names import is_video
from segtool.objects import earth
from segtool.objects.polygons import edge_rings, joined, polygon_of, polygons_of, simplified
from segtool.workflows.job import Job
from segtool.workflows.objects import Found

TRAIN = "train"
VALIDATION = "val"
_MAX_YOLO_CLASSES = 2000  # Its list has a name for every index.


@dataclass(frozen=True)
class Exported:
    """What is left to write of one image, once all are done.

    Attributes:
        file: The image's path below its folder.
        subset: TRAIN or VALIDATION, or "" if the set is not split.
        items: Its objects, in a format that keeps all in one file.
        time: Its frame and seconds, in a clip.
    """

    name: str
    file: str
    subset: str
    shape: tuple[int, ...]
    names: Mapping[int, str]
    count: int
    items: list[dict[str, Any]]
    origin: Origin | None
    time: Mapping[str, float]


@dataclass(frozen=True)
class Format:
    """By default, each image has one file, which is its job's `mask`.

    Attributes:
        tolerance: As --tolerance, and `polygons` as --polygons.
        background: Its class id.
        keeps_bands: Whether images are read whole, without --bands.
    """

    target: Path
    tolerance: float | None
    polygons: bool
    background: int
    keeps_bands: bool

    suffix: ClassVar[str] = ""
    file_suffixes: ClassVar[tuple[str, ...]] = ()  # With these, the target is one file.
    needs_images: ClassVar[bool] = True
    takes_volumes: ClassVar[bool] = False

    def is_one_file(self) -> bool:
        """Tell whether the target is a file, and not a folder."""
        return self.target.suffix.lower() in self.file_suffixes

    def with_outputs(self, job: Job, subset: str) -> Job:
        """Name an image's own files."""
        return replace(job, mask=self.target / subset / f"{job.name}{self.suffix}")

    def index(self, subset: str) -> Path | None:
        """Return the file that describes a subset, if the format has one."""
        return None

    def write(self, job: Job, found: Found) -> list[dict[str, Any]]:
        """Write an image's own files, and return its items for the index."""
        raise NotImplementedError

    def finish(self, exported: Sequence[Exported], names: Mapping[int, str]) -> None:
        """Write the index, given the name of each class id."""

    def _rings(self, inside: Bools, start: Ints) -> list[list[Ints]]:
        """Return each part's rings along the pixels' edges."""
        tolerance = self.tolerance or 0
        return [
            [simplified(ring, tolerance) + start for ring in part] for part in edge_rings(inside)
        ]

    def _split_target(self, subset: str) -> Path:
        return self.target.with_stem(f"{self.target.stem}_{subset}") if subset else self.target


class Coco(Format):
    """One JSON file for each subset."""

    file_suffixes = (".json",)

    def with_outputs(self, job: Job, subset: str) -> Job:
        return job

    def index(self, subset: str) -> Path:
        file = self.target if self.is_one_file() else self.target / "annotations.json"
        return replace(self, target=file)._split_target(subset)

    def write(self, job: Job, found: Found) -> list[dict[str, Any]]:
        annotations = []
        for number, (class_id, inside, start) in zip(found.numbers(), _each_of(found), strict=True):
            segmentation: object
            if self.polygons:
                parts = self._rings(inside, start)
                segmentation = [joined(rings).ravel().tolist() for rings in parts]
            else:
                segmentation = writing.run_lengths(inside, start, found.objects.numbers.shape)
            annotations.append(writing.coco_annotation(class_id, inside, start, segmentation))
            if job.frame is not None and found.mask.keeps_numbers():
                annotations[-1]["track_id"] = number
        return annotations

    def finish(self, exported: Sequence[Exported], names: Mapping[int, str]) -> None:
        origins = [image.origin for image in exported]
        categories, category_ids = categories_for(origins, names)
        image_ids = image_ids_for(origins)
        for subset in {image.subset for image in exported}:
            images = [
                (
                    writing.coco_image(image_id, image.file, image.shape) | {**image.time},
                    image.items,
                )
                for image_id, image in zip(image_ids, exported, strict=True)
                if image.subset == subset
            ]
            writing.write_coco(self.index(subset), images, categories, category_ids)


class Yolo(Format):
    """Ultralytics' layout. A job's `cutout` is the copy of its image."""

    def with_outputs(self, job: Job, subset: str) -> Job:
        # Ultralytics finds a label by turning the last folder named images into labels.
        *folders, stem = job.name.split("/")
        below = Path(
            subset or TRAIN, *(f"{each}_" if each == "images" else each for each in folders)
        )
        labels = self.target / "labels" / below / f"{stem}.txt"
        copy = self.target / "images" / below / f"{stem}{copy_suffix(job.image)}"
        return replace(job, mask=labels, cutout=copy)

    def index(self, subset: str) -> Path:
        return self.target / "data.yaml"

    def write(self, job: Job, found: Found) -> list[dict[str, Any]]:
        assert job.mask is not None and job.cutout is not None
        lines = [
            (self._index_of(class_id), polygon_of(inside, self.tolerance) + start)
            for class_id, inside, start in _each_of(found)
        ]
        if found.image is None:
            raise InputError(f"{job.image} is both the mask and the image; check --images.")
        write_pixels_only(job.cutout, found.image, job.image, self.keeps_bands)
        writing.write_yolo_labels(job.mask, lines, found.image.shape)
        return []

    def finish(self, exported: Sequence[Exported], names: Mapping[int, str]) -> None:
        known = {self._index_of(class_id): name for class_id, name in names.items()}
        every = [known.get(k, f"unused_{k}") for k in range(max(known, default=0) + 1)]
        is_split = any(image.subset == VALIDATION for image in exported)
        if not is_split:
            note("data.yaml validates on the training images; --val SHARE keeps some apart.")
        validation = VALIDATION if is_split else TRAIN
        writing.write_yolo_data(self.index(""), f"images/{TRAIN}", f"images/{validation}", every)

    def _index_of(self, class_id: int) -> int:
        """YOLO counts from 0, and has no background."""
        if class_id > _MAX_YOLO_CLASSES:
            raise InputError(
                f"The id {class_id} is too high for YOLO, which names every lower one too."
            )
        if class_id == self.background:
            raise InputError(f"The class {class_id} is no background here; give its --classes.")
        return class_id - (class_id > self.background)


class Labelme(Format):
    """A JSON file that points to its image."""

    suffix = ".json"

    def write(self, job: Job, found: Found) -> list[dict[str, Any]]:
        assert job.mask is not None
        if job.stack or is_video(job.image):
            raise InputError(f"labelme opens only single pictures, and {job.image} is a clip.")
        shapes = [
            (
                found.mask.names[class_id],
                [each + start for each in polygons_of(inside, self.tolerance)],
            )
            for class_id, inside, start in _each_of(found)
        ]
        writing.write_labelme(job.mask, job.image, found.objects.numbers.shape, shapes)
        return []


class GeoJson(Format):
    """A file for each image in a folder, or one file for all."""

    suffix = ".geojson"
    file_suffixes = geojson.SUFFIXES
    needs_images = False

    def with_outputs(self, job: Job, subset: str) -> Job:
        return job if self.index(subset) else super().with_outputs(job, subset)

    def index(self, subset: str) -> Path | None:
        return self._split_target(subset) if self.is_one_file() else None

    def write(self, job: Job, found: Found) -> list[dict[str, Any]]:
        objects = found.objects
        with about(job.image):
            place = found.place_on_earth()
            longest_side = geojson.LONGEST_SIDE if place else None
            shapes = [
                [[ring + start for ring in part] for part in edge_rings(inside, longest_side)]
                for _, inside, start in _each_of(found)
            ]
            geometries = geojson.geometries_of(shapes, self.tolerance, place)
            columns = {
                "class_id": objects.ids,
                "number": found.numbers(),
                "area": objects.areas().tolist(),
            }
            if place:
                columns["area_m2"] = earth.square_metres(place, objects.numbers).tolist()
        features = []
        for row, geometry in enumerate(geometries):
            properties = {key: values[row] for key, values in columns.items()}
            name = found.mask.names[objects.ids[row]]
            features.append(
                geojson.feature_of(
                    geometry, name, image=job.stack or job.name, **job.time(), **properties
                )
            )
        if job.mask is None:
            return features
        geojson.write_features(job.mask, features)
        return []

    def finish(self, exported: Sequence[Exported], names: Mapping[int, str]) -> None:
        on_earth = {
            "area_m2" in image.items[0]["properties"]: image.name
            for image in exported
            if image.items
        }
        if len(on_earth) > 1:
            raise InputError(
                f"{on_earth[True]} lies on a map and {on_earth[False]} does not, so they cannot "
                "share a file; name a folder with -o."
            )
        for subset in {image.subset for image in exported}:
            if path := self.index(subset):
                features = (
                    each for image in exported if image.subset == subset for each in image.items
                )
                geojson.write_features(path, features)


class ImageJ(Format):
    """A RoiSet for each image. An object of a volume has a ROI on each of its slices."""

    suffix = "_RoiSet.zip"
    file_suffixes = (".zip",)
    needs_images = False
    takes_volumes = True

    def with_outputs(self, job: Job, subset: str) -> Job:
        if self.is_one_file():
            return replace(job, mask=self.target)
        return super().with_outputs(job, subset)

    def write(self, job: Job, found: Found) -> list[dict[str, Any]]:
        assert job.mask is not None
        rois = []
        for number, (class_id, inside, start) in zip(found.numbers(), _each_of(found), strict=True):
            name = f"{found.mask.names[class_id]}-{number}"
            planes = enumerate(inside, start[2] + 1) if inside.ndim == 3 else [(0, inside)]
            for position, plane in planes:
                if rings := [ring for part in self._rings(plane, start[:2]) for ring in part]:
                    rois.append((name, int(position), rings))
        write_rois(job.mask, rois)
        return []


FORMATS: Mapping[str, type[Format]] = {
    "coco": Coco,
    "yolo": Yolo,
    "labelme": Labelme,
    "geojson": GeoJson,
    "imagej": ImageJ,
}


def _each_of(found: Found) -> Iterator[tuple[int, Bools, Ints]]:
    """Yield each object's class, its pixels within its box, and that box's least x, y and any z."""
    for class_id, inside, box in found.objects:
        yield class_id, inside, np.array([side.start for side in box[::-1]])
