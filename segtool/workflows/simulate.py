"""Make strokes files from truth masks."""

from pathlib import Path

import numpy as np

from segtool.core.arrays import Array
from segtool.core.classes import BACKGROUND, OBJECT
from segtool.core.colours import PALETTE
from segtool.core.errors import InputError, about
from segtool.core.ids import distinct, recode
from segtool.core.image import may_hide_a_turn, note_read_upright
from segtool.core.metrics import fit_truth, object_id, truth_classes
from segtool.core.resample import resize_ids
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.annotations.masks import read_mask
from segtool.io.folders import images_in
from segtool.io.images.read import mask_suffix, read_image
from segtool.io.masks import VOLUME_SUFFIXES, write_mask
from segtool.io.names import suffix_of
from segtool.io.pairing import MASKS_AND_OUTLINES, partners
from segtool.io.stamps import SIMULATED, read_stamp
from segtool.workflows.job import Job, Record
from segtool.workflows.outputs import remaking
from segtool.workflows.strokes import simulated_on_slices, simulated_scribbles

_MORE_BACKGROUND = 2  # It surrounds the object, and holds more kinds of things.


def simulation_jobs(
    images: Path, truth: Path, output: Path, recursive: bool, page: str | None
) -> tuple[list[Job], list[Record]]:
    """Return a job for each image with a truth, and a failure for each without."""
    listing = images_in(images, recursive, [truth], [output])
    files = listing.files
    truths = partners(files, truth, recursive, suffixes=MASKS_AND_OUTLINES)
    if not truths.found:
        advice = f"No file in {truth} is named like an image in {images}; check the paths."
        raise InputError(next(iter(truths.doubts.values()), advice))
    jobs = [
        Job(name, files[name], output / f"{name}{mask_suffix(files[name], path, page)}", path)
        for name, path in truths.found.items()
    ]
    listing.note_skipped(truths.found.values())
    lacking = f"has no truth in {truth}; add one, or move it away."
    return jobs, [
        Record(name, error=truths.doubts.get(name, f"{image} {lacking}"))
        for name, image in files.items()
        if name not in truths.found
    ]


def simulate(job: Job, count: int, seed: int, options: ReadOptions, overwrite: bool) -> Record:
    """Write the job's strokes file, at the image's size, with `count` strokes a class."""
    assert job.scribbles is not None
    with remaking(job.scribbles, overwrite):
        return _simulate(job, count, seed, options)


def _simulate(job: Job, count: int, seed: int, options: ReadOptions) -> Record:
    assert job.truth is not None and job.scribbles is not None
    image = read_image(job.image, options.page, scribbles=job.truth)
    if image.is_volume and suffix_of(job.scribbles) not in VOLUME_SUFFIXES:
        raise InputError(f"{job.scribbles} cannot hold a volume; end it with .tif or .nii.gz.")
    shape = image.shape
    known = read_mask(job.truth, options, image.grid).within(image.valid)
    if may_hide_a_turn(image) and not read_stamp(job.truth):
        note_read_upright(job.truth, image)
    truth = known.ids
    notes = () if truth.shape == shape else ("Truth of another size was resized to its image.",)
    with about(job.truth):
        ids, void = truth_classes(truth, options.ignore, [])
        listed = (
            options.classes if options.classes and set(ids) <= set(options.classes.ids) else None
        )
        if (foreground := None if listed else object_id(ids)) is None:
            numbers = dict.fromkeys(void, 0) | {value: k for k, value in enumerate(ids, 1)}
            areas = _fitted(recode(truth, numbers), shape)
        else:
            ids = [OBJECT, BACKGROUND]
            inside = _fitted(truth == foreground, shape)
            areas = (np.uint8(BACKGROUND) - inside) * resize_ids(~np.isin(truth, void), shape)
    if known.valid is not None:
        areas = areas * resize_ids(known.valid, shape)
    strokes = {number: count for number in distinct(areas, job.truth) if number}
    if len(strokes) < 2:
        raise InputError(f"{job.truth} has one class only, so there is nothing to tell apart.")
    if foreground is not None:
        strokes[BACKGROUND] += _MORE_BACKGROUND
    elif listed and listed.background in ids:
        strokes[ids.index(listed.background) + 1] += _MORE_BACKGROUND
    blank = 255 if 0 in ids or listed else 0
    if blank in ids or not 0 <= min(ids) <= max(ids) <= 255:
        raise InputError(
            f"{job.truth} has ids that a strokes PNG cannot hold; use ids from 0 to 254."
        )
    rng = np.random.default_rng(seed)
    if image.is_volume:
        scribbles = simulated_on_slices(areas, strokes, image.spacing, rng)
    else:
        scribbles = simulated_scribbles(areas, strokes, rng)
    values = np.array([blank, *ids], np.uint8)[scribbles]
    scan = image if image.is_volume else None
    stamp = {SIMULATED: True}
    if listed:
        palette = listed.mask_palette()
        write_mask(job.scribbles, values, palette, stamp | {"listed": True}, of=scan, clear=blank)
    else:
        write_mask(job.scribbles, values, PALETTE, stamp, of=scan)
    return Record(job.name, details={"scribbles": str(job.scribbles)}, notes=notes)


def _fitted(truth: Array, shape: tuple[int, ...]) -> Array:
    return truth if truth.shape == shape else fit_truth(truth, shape)
