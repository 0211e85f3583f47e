"""A table of the objects in masks."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from segtool.core.image import Depth, Image, Tags
from segtool.core.notes import note
from segtool.core.units import plain_unit
from segtool.io.masks import write_mask
from segtool.io.names import is_nifti, is_nrrd
from segtool.io.reports import write_rows
from segtool.objects.measuring import rows_of
from segtool.workflows.job import Job
from segtool.workflows.objects import Finder

_COLUMNS = ("image", "class", "number")


@dataclass(frozen=True)
class Measured:
    """One image's rows, its pixels in all, and those of each class."""

    name: str
    rows: list[dict[str, Any]]
    pixels: int
    areas: Counter[str]


def measure_image(job: Job, finder: Finder) -> Measured:
    """Measure one mask's objects, and write their label image to any `job.mask`."""
    objects, mask, image = finder(job)
    tags = _size_among([image.tags, mask.tags] if image else [mask.tags])
    spacing = tags.spacing or (1,) * objects.numbers.ndim
    unit = plain_unit(tags.unit)
    names = [mask.names[class_id] for class_id in objects.ids]
    measures = rows_of(objects, spacing, unit, image.pixels if image else None)
    rows = [
        {"image": job.name, "class": name, **row} for name, row in zip(names, measures, strict=True)
    ]
    areas = Counter[str]()
    for name, area in zip(names, np.bincount(objects.numbers.ravel())[1:].tolist(), strict=True):
        areas[name] += area
    if job.mask:
        numbers = objects.numbers.astype(np.uint16 if len(names) < 1 << 16 else np.uint32)
        write_mask(job.mask, numbers, None, of=image or Image(numbers[..., None], tags=mask.tags))
    return Measured(job.name, rows, objects.numbers.size, areas)


def label_image_name(job: Job) -> str:
    """Return a name in a format that holds many objects, and the mask's geometry."""
    if job.rough and is_nrrd(job.rough):
        return f"{job.name}.nrrd"
    return job.name + (".nii.gz" if job.rough and is_nifti(job.rough) else ".tif")


def write_table(path: Path, measured: list[Measured]) -> None:
    """Write all rows. Images in different units have columns of their own."""
    rows = [row for image in measured for row in image.rows]
    write_rows(path, rows, _COLUMNS if rows else (*_COLUMNS, "area"))


def totals_of(measured: list[Measured]) -> dict[str, dict[str, float]]:
    """Return each class's count, and its share of all pixels."""
    counts = Counter(row["class"] for image in measured for row in image.rows)
    areas = sum((image.areas for image in measured), Counter[str]())
    pixels = sum(image.pixels for image in measured)
    return {
        name: {"count": counts[name], "area_share": areas[name] / pixels} for name in sorted(counts)
    }


def _size_among(stated: list[Tags]) -> Tags:
    """Return the first that has a size along every axis, and say why if none can be used."""
    if any(tags.depth is Depth.TIME for tags in stated):
        note("Frames in time have no volume, so their objects were measured in pixels.")
        return Tags()
    sized = next((tags for tags in stated if tags.has_size()), None)
    if sized is None and any(tags.has_pixel_size() for tags in stated):
        note("Stacks that state no step between their slices were measured in voxels.")
    if sized is not None and sized.placement is not None and sized.placement.is_sheared():
        note(
            "In scans with a tilted gantry, volumes are true, but centroids and axes lean with it."
        )
    return sized or Tags()
