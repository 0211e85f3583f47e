"""Score mask files that already exist."""

from pathlib import Path

from segtool.core.errors import InputError, about
from segtool.core.metrics import match, score_matched
from segtool.io.masks import read_mask
from segtool.io.pairing import leading_files, partners
from segtool.workflows.job import Record


def evaluate_pair(name: str, predicted: Path, truth: Path, ignore: int | None) -> Record:
    """Score one mask file."""
    mask, actual = read_mask(predicted), read_mask(truth)
    with about(f"{predicted} against {truth}"):
        return Record(name, score_matched(match(mask, actual, ignore)))


def evaluate_folders(
    predicted: Path, truth: Path, recursive: bool, ignore: int | None
) -> list[Record]:
    """Score every mask. A truth with no mask fails, and a mask with no truth is left unscored."""
    masks = leading_files(predicted, recursive, [truth])
    truths = partners(masks, truth, recursive)
    if not truths:
        raise InputError(
            f"No file in {truth} is named like a mask in {predicted}; check the paths."
        )
    records = []
    for name, path in masks.items():
        try:
            scored = name in truths
            records.append(
                evaluate_pair(name, path, truths[name], ignore) if scored else Record(name)
            )
        except InputError as error:
            records.append(Record(name, error=str(error)))
    used = {*truths.values(), *masks.values()}
    for name, path in leading_files(truth, recursive, [predicted]).items():
        if path not in used:
            records.append(Record(name, error=f"{path} has no mask in {predicted}; make one."))
    return records
