"""Gather records into the objects that --json prints and reports hold."""

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from statistics import fmean
from typing import Any

from segtool import __version__
from segtool.core.metrics import NamedScores
from segtool.core.settings import Settings
from segtool.io.names import in_name_order
from segtool.io.reports import FORMAT
from segtool.workflows.job import Record

SCORES = ("pcr", "apcr", "iou", "dice")
# How the keys begin that only some runs have. Those of distances end in their unit.
_FURTHER_SCORES = (
    "f1",
    "mean_f1",
    "objects",
    "true_objects",
    "matched",
    "splits",
    "merges",
    "hd95",
    "assd",
)
_LEAST_CERTAIN = (3, 10)  # The fewest and the most that are named.


def provenance(settings: Settings | None) -> dict[str, Any]:
    """Return what it takes to repeat a run."""
    return {"format": FORMAT, "version": __version__, **(settings.as_report() if settings else {})}


def method_in_words(report: Mapping[str, Any]) -> str:
    """Say whether a mask is the work of a paper's method alone."""
    method = report["method"]
    if report.get("subject"):
        return "Method: DINOv2 finds the subject, and SAM redraws it."
    if not report["refine"]:
        return f"Method: {method} alone, as published, without refinement."
    if report["pretrained"] is not None:
        return f"Method: {method}, refined by a graph cut and SAM."
    return f"Method: {method}, refined by a graph cut."


def entry_of(record: Record) -> dict[str, Any]:
    """Return one image's name, scores, time and details, or its error."""
    entry: dict[str, Any] = {"name": record.name}
    if record.error is not None:
        return entry | {"error": record.error}
    if record.scores is not None:
        entry |= {key: getattr(record.scores, key) for key in SCORES}
    if isinstance(record.scores, NamedScores):
        entry["class_iou"] = dict(record.scores.class_iou)
    if record.seconds is not None:
        entry["seconds"] = record.seconds
    return entry | record.details


def means_of(entries: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Average each figure over the images that have it. A resumed image was not timed."""
    further = (key for entry in entries for key in entry if key.startswith(_FURTHER_SCORES))
    keys = dict.fromkeys([*SCORES, *further])
    columns = {key: [entry[key] for entry in entries if key in entry] for key in keys}
    columns["seconds"] = [e["seconds"] for e in entries if "seconds" in e and "resumed" not in e]
    means: dict[str, Any] = {key: fmean(values) for key, values in columns.items() if values}
    if named := [entry["class_iou"] for entry in entries if "class_iou" in entry]:
        names = dict.fromkeys(name for ious in named for name in ious)
        means["class_iou"] = {n: fmean(ious[n] for ious in named if n in ious) for n in names}
    return means


def folder_report(records: Iterable[Record], with_truth: bool) -> dict[str, Any]:
    """Return `images`, their `mean`, those that `failed` and those `unscored` for lack of truth."""
    entries = [entry_of(record) for record in in_name_order(records, attrgetter("name"))]
    images = [entry for entry in entries if "error" not in entry]
    return {
        "images": images,
        "mean": means_of(images),
        "failed": [entry for entry in entries if "error" in entry],
        "unscored": [entry["name"] for entry in images if with_truth and "pcr" not in entry],
    }


def least_certain(images: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Return the names and confidences of those to check first: a tenth, within limits."""
    rated = [
        {"name": image["name"], "confidence": image["confidence"]}
        for image in images
        if "confidence" in image
    ]
    count = min(max(len(rated) // 10, _LEAST_CERTAIN[0]), _LEAST_CERTAIN[1])
    return sorted(rated, key=lambda image: image["confidence"])[:count]


def objects_report(
    classes: Mapping[str, Any], counts: Mapping[str, int], failures: Iterable[Record]
) -> dict[str, Any]:
    """Return the report of `measure` or `export`."""
    images = [{"name": name, "objects": count} for name, count in counts.items()]
    return provenance(None) | {
        "classes": classes,
        "images": images,
        "failed": [*map(entry_of, failures)],
    }


def notes_of(records: Iterable[Record]) -> list[str]:
    """Return each note of a run once."""
    groups = (record.notes + (record.scores.notes if record.scores else ()) for record in records)
    return sorted({note for group in groups for note in group})
