"""A table of the objects in masks."""

import math
from collections import Counter, defaultdict
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from segtool.core.arrays import Floats
from segtool.core.classes import ClassMap, object_names
from segtool.core.errors import about
from segtool.core.image import Image, Tags
from segtool.core.notes import note
from segtool.core.units import converted, plain_unit
from segtool.io.masks import write_mask
from segtool.io.names import is_nifti, is_nrrd
from segtool.io.reports import write_rows
from segtool.io.stamps import LABEL_IMAGE
from segtool.objects.earth import square_metres
from segtool.objects.measuring import rounded, rows_of, size_column
from segtool.workflows.job import Job
from segtool.workflows.objects import Finder, Found
from segtool.workflows.outputs import remaking

_COLUMNS = ("class", "number")


@dataclass(frozen=True)
class Measured:
    """One image's rows, and each one's pixels.

    Attributes:
        pixels: Of the whole image, and `valid_pixels` of the part that has data.
        sizes: The columns that hold an area or a volume.
        where: The columns that name the image and any frame.
    """

    name: str
    rows: list[dict[str, Any]]
    areas: list[int]
    pixels: int
    valid_pixels: int
    sizes: list[str]
    where: dict[str, Any]


def measure_image(job: Job, finder: Finder, overwrite: bool = False) -> Measured:
    """Measure one mask's objects, and write their label image to any `job.mask`."""
    with remaking(job.mask, overwrite) if job.mask else nullcontext():
        measured = measure_found(finder(job), job.name, job.mask)
    where = {"image": job.stack or job.name, **job.time()}
    return replace(measured, where=where, rows=[row | where for row in measured.rows])


def measure_found(found: Found, name: str, label_image: Path | None = None) -> Measured:
    """Measure objects that were found, and write any label image of them."""
    objects = found.objects
    image = found.image
    tags = _size_among(found.stated())
    spacing = tags.spacing or (1,) * objects.numbers.ndim
    unit = plain_unit(tags.unit)
    numbers = found.numbers()
    with about(image.name if image else name):
        sizes = _further_sizes(found, spacing, unit)
    measures = rows_of(objects, spacing, unit, image.pixels if image else None)
    rows = [
        {"image": name, "class": found.mask.names[objects.ids[place]], "number": numbers[place]}
        | row
        | {column: rounded(values[place]) for column, values in sizes.items()}
        | _named_means(row, image)
        for place, row in enumerate(measures)
    ]
    if label_image:
        dtype = np.promote_types(np.uint16, np.min_scalar_type(max(numbers, default=0)))
        labels = np.array([0, *numbers], dtype)[objects.numbers]
        of = image or Image(labels[..., None], valid=found.mask.valid, tags=found.mask.tags)
        write_mask(label_image, labels, None, {LABEL_IMAGE: True}, of=of)
    valid = image.valid if image and image.valid is not None else found.mask.valid
    pixels = objects.numbers.size
    valid_pixels = pixels if valid is None else int(np.count_nonzero(valid))
    columns = list(dict.fromkeys([size_column(objects.numbers.ndim, unit), *sizes]))
    areas = objects.areas().tolist()
    return Measured(name, rows, areas, pixels, valid_pixels, columns, {"image": name})


def _further_sizes(found: Found, spacing: tuple[float, ...], unit: str) -> dict[str, Floats]:
    """Return the objects' millilitres in a scan, or else their pixels and any square metres."""
    if len(spacing) == 3:
        centimetres = converted(1, unit, "cm")
        if centimetres is None:
            return {}
        return {
            "volume_ml": np.asarray(found.objects.areas() * math.prod(spacing) * centimetres**3)
        }
    sizes: dict[str, Floats] = {"area": found.objects.areas().astype(float)} if unit else {}
    place = found.place_on_earth()
    return (
        sizes if place is None else sizes | {"area_m2": square_metres(place, found.objects.numbers)}
    )


def _named_means(row: dict[str, Any], image: Image | None) -> dict[str, Any]:
    """Return the bands' means again, under their names. A name that is of no use keeps a number."""
    names = image.tags.band_names if image and len(image.tags.band_names) == image.bands else ()
    means = {}
    for band, name in enumerate(names, 1):
        is_taken = names.count(name) > 1 or name.isdecimal() or name.startswith(("area", "volume"))
        means[f"mean_{band}_{name}" if is_taken else f"mean_{name}"] = row[f"mean_{band}"]
    return means


def label_image_name(job: Job) -> str:
    """Return a name in a format that holds many objects, and the mask's geometry."""
    if job.rough and is_nrrd(job.rough):
        return f"{job.name}.nrrd"
    return job.name + (".nii.gz" if job.rough and is_nifti(job.rough) else ".tif")


def write_table(path: Path, measured: list[Measured]) -> None:
    """Write all rows. Images in different units have columns of their own."""
    rows = [row for image in measured for row in image.rows]
    first = [*dict.fromkeys(column for image in measured for column in image.where), *_COLUMNS]
    write_rows(path, rows, first if rows else (*first, "area"))


def write_summary(path: Path, measured: list[Measured], listed: ClassMap | None) -> None:
    """Write a row for each image and each class of the run, also where the image has none of it."""
    shown = {row["class"] for image in measured for row in image.rows}
    names = sorted(shown | set(object_names(listed).values())) or ["object"]
    rows = []
    for image in measured:
        members = defaultdict[str, list[int]](list)
        for place, row in enumerate(image.rows):
            members[row["class"]].append(place)
        rows += [_summary_row(image, name, members[name]) for name in names]
    write_rows(path, rows)


def _summary_row(image: Measured, name: str, members: list[int]) -> dict[str, Any]:
    rows = [image.rows[place] for place in members]
    areas = [image.areas[place] for place in members]
    totals = {column: math.fsum(row[column] for row in rows) for column in image.sizes}
    figures = {f"total_{column}": total for column, total in totals.items()}
    figures["share"] = sum(areas) / image.valid_pixels
    if rows:
        figures |= {f"mean_{column}": total / len(rows) for column, total in totals.items()}
        bands = [column for column in rows[0] if column.startswith("mean_")]
        figures |= {band: fmean([row[band] for row in rows], areas) for band in bands}
    summary = {**image.where, "class": name, "count": len(rows)}
    return summary | {column: rounded(figure) for column, figure in figures.items()}


def totals_of(measured: list[Measured]) -> dict[str, dict[str, float]]:
    """Return each class's count, its share of all pixels and, in scans, its millilitres."""
    counts = Counter[str]()
    areas = Counter[str]()
    for image in measured:
        for row, area in zip(image.rows, image.areas, strict=True):
            counts[row["class"]] += 1
            areas[row["class"]] += area
    pixels = sum(image.pixels for image in measured)
    totals = {
        name: {"count": counts[name], "area_share": areas[name] / pixels} for name in sorted(counts)
    }
    if all("volume_ml" in image.sizes for image in measured):
        for row in (row for image in measured for row in image.rows):
            total = totals[row["class"]]
            total["volume_ml"] = rounded(total.get("volume_ml", 0) + row["volume_ml"])
    return totals


def _size_among(stated: list[Tags]) -> Tags:
    """Return the first that has a size along every axis, and say why if none can be used."""
    sized = next((tags for tags in stated if tags.has_size()), None)
    if sized is None and any(tags.has_pixel_size() for tags in stated):
        note("Stacks that state no step between their slices were measured in voxels.")
    if sized is not None and sized.placement is not None and sized.placement.is_sheared():
        note(
            "In scans with a tilted gantry, volumes are true, but centroids and axes lean with it."
        )
    return sized or Tags()
