"""Score mask files that already exist."""

from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from segtool.core.errors import InputError, about
from segtool.core.metrics import Mask, match, score_matched
from segtool.core.notes import note
from segtool.core.placement import Grid, grid_around
from segtool.core.units import plain_unit
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.annotations.instances import labels_among
from segtool.io.annotations.masks import mask_from, options_for_run, read_mask
from segtool.io.annotations.objects import stored_names
from segtool.io.folders import images_in
from segtool.io.images.decoded import Decoded
from segtool.io.images.read import decode
from segtool.io.names import is_outlines
from segtool.io.pairing import MASKS_AND_OUTLINES, partners
from segtool.workflows.job import Record
from segtool.workflows.scoring import distance_scores, instance_scores


def evaluate_pair(
    name: str, predicted: Path, truth: Path, options: ReadOptions, distances: bool
) -> Record:
    """Score one mask file, with its surface `distances` on request."""
    files = {path: decode(path) for path in (predicted, truth) if not is_outlines(path)}
    if not files:
        raise InputError(f"{predicted} and {truth} are both outlines; one must be a mask.")
    grid = reduce(grid_around, [decoded.grid(path) for path, decoded in files.items()])
    known = {name: k for decoded in files.values() for k, name in stored_names(decoded).items()}

    def both() -> list[Mask]:
        return [
            mask_from(path, files[path], options, grid)
            if path in files
            else read_mask(path, options, grid, known)
            for path in (predicted, truth)
        ]

    mask, actual = both()
    if mask.is_label_image != actual.is_label_image:  # The other may just have fewer objects.
        options = replace(options, labels="instances")
        mask, actual = both()
    background = options.classes.background if options.classes else 0
    figures: dict[str, object] = {}
    with about(f"{predicted} against {truth}"):
        matched = match(mask, actual, options.ignore, options.classes, options.shared_ids)
        if mask.is_label_image or actual.is_label_image or options.labels == "instances":
            figures |= instance_scores(matched, mask.instances, actual.instances, background)
        if distances:
            spacing, unit = _spacing_of(list(files.values()), grid)
            figures |= distance_scores(name, matched, spacing, unit, background)
        return Record(name, score_matched(matched), details=figures)


def _spacing_of(files: list[Decoded], grid: Grid) -> tuple[tuple[float, ...], str]:
    """Return the steps and the unit of the grid that both were brought to, or else pixels."""
    for decoded in files:
        tags = decoded.tags
        if tags.has_size() and tags.spacing:
            is_resized = len(grid.shape) == 2
            scale = np.divide(decoded.pixels.shape[:-1], grid.shape) if is_resized else 1
            return tuple(np.multiply(tags.spacing, scale).tolist()), plain_unit(tags.unit)
    note("Distances are in pixels where neither file states a size along every axis.")
    return (1,) * len(grid.shape), ""


def evaluate_folders(
    predicted: Path, truth: Path, recursive: bool, options: ReadOptions, distances: bool
) -> list[Record]:
    """Score every mask. A truth with no mask fails, and a mask with no truth is left unscored."""
    listing = images_in(predicted, recursive, [truth], masks=True)
    masks = listing.files
    pairing = partners(masks, truth, recursive, suffixes=MASKS_AND_OUTLINES)
    truths = pairing.found
    if not (truths or pairing.doubts):
        raise InputError(
            f"No file in {truth} is named like a mask in {predicted}; check the paths."
        )
    listing.note_skipped(truths.values())
    options = replace(options, labels=options.labels or labels_among(truths.values(), options))
    options = options_for_run(masks.values(), options)
    records = []
    for name, path in masks.items():
        try:
            if name in truths:
                records.append(evaluate_pair(name, path, truths[name], options, distances))
            else:
                records.append(Record(name, error=pairing.doubts.get(name)))
        except InputError as error:
            records.append(Record(name, error=str(error)))
    used = {*truths.values(), *masks.values()}
    others = (
        {}
        if all(map(is_outlines, truths.values()))
        else images_in(truth, recursive, [predicted], masks=True).files
    )
    for name, path in others.items():
        if path not in used and not any(str(path) in doubt for doubt in pairing.doubts.values()):
            records.append(Record(name, error=f"{path} has no mask in {predicted}; make one."))
    return records
