"""Score mask files that already exist."""

from dataclasses import replace
from pathlib import Path

from segtool.core.errors import InputError, about
from segtool.core.metrics import match, score_matched
from segtool.core.placement import grid_around
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.annotations.masks import mask_from, shared_ids_of
from segtool.io.folders import images_in
from segtool.io.images.read import decode
from segtool.io.pairing import partners
from segtool.workflows.job import Record


def evaluate_pair(name: str, predicted: Path, truth: Path, options: ReadOptions) -> Record:
    """Score one mask file."""
    files = [(path, decode(path)) for path in (predicted, truth)]
    grid = grid_around(*(decoded.grid(path) for path, decoded in files))
    mask, actual = (mask_from(path, decoded, options.classes, grid) for path, decoded in files)
    with about(f"{predicted} against {truth}"):
        matched = match(mask, actual, options.ignore, options.classes, options.shared_ids)
        return Record(name, score_matched(matched))


def evaluate_folders(
    predicted: Path, truth: Path, recursive: bool, options: ReadOptions
) -> list[Record]:
    """Score every mask. A truth with no mask fails, and a mask with no truth is left unscored."""
    listing = images_in(predicted, recursive, [truth], masks=True)
    masks = listing.files
    pairing = partners(masks, truth, recursive)
    truths = pairing.found
    if not (truths or pairing.doubts):
        raise InputError(
            f"No file in {truth} is named like a mask in {predicted}; check the paths."
        )
    listing.note_skipped(truths.values())
    options = replace(options, shared_ids=shared_ids_of(masks.values(), options))
    records = []
    for name, path in masks.items():
        try:
            if name in truths:
                records.append(evaluate_pair(name, path, truths[name], options))
            else:
                records.append(Record(name, error=pairing.doubts.get(name)))
        except InputError as error:
            records.append(Record(name, error=str(error)))
    used = {*truths.values(), *masks.values()}
    for name, path in images_in(truth, recursive, [predicted], masks=True).files.items():
        if path not in used and not any(str(path) in doubt for doubt in pairing.doubts.values()):
            records.append(Record(name, error=f"{path} has no mask in {predicted}; make one."))
    return records
