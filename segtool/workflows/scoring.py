"""The figures of a mask against its truth that go beyond its pixels: objects and distances."""

from statistics import fmean
from typing import Any

import numpy as np

from segtool.core.arrays import Array
from segtool.core.ids import distinct
from segtool.core.metrics import Matched
from segtool.core.notes import note
from segtool.core.resample import resize_ids
from segtool.objects.distances import surface_distances
from segtool.objects.finding import objects_of
from segtool.objects.matching import object_scores


def instance_scores(
    matched: Matched, predicted: Array | None, truth: Array | None, background: int
) -> dict[str, Any]:
    """Return F1 and the counts. A mask without instances has its connected parts as objects."""

    def numbered(ids: Array, instances: Array | None) -> Array:
        is_object = (ids if ids.dtype == bool else ids != background) & matched.scored
        fitted = None if instances is None else resize_ids(instances, ids.shape)
        return objects_of(is_object.view(np.uint8), fitted, False, 0).numbers

    return object_scores(numbered(matched.predicted, predicted), numbered(matched.truth, truth))


def distance_scores(
    name: str, matched: Matched, spacing: tuple[float, ...], unit: str, background: int
) -> dict[str, Any]:
    """Return the mean over the classes and, if there are several, each one's own distances."""
    values: list[int] = [1]
    if matched.truth.dtype != bool:
        shown = (
            np.where(matched.scored, ids, background) for ids in (matched.predicted, matched.truth)
        )
        values = sorted({value for ids in shown for value in distinct(ids, name)} - {background})
    by_class = {}
    for value in values:
        mask = (matched.predicted == value) & matched.scored
        truth = (matched.truth == value) & matched.scored
        class_name = matched.names.get(value, str(value))
        if mask.any() and truth.any():
            by_class[class_name] = surface_distances(mask, truth, spacing)
        elif mask.any() or truth.any():
            lacking = "truth" if mask.any() else "mask"
            note(f"{name}: the {lacking} lacks class {class_name}, so the distances leave it out.")
    scores: dict[str, Any] = {}
    for place, figure in enumerate(("hd95", "assd") if by_class else ()):
        key = f"{figure}_{unit}" if unit else figure
        scores[key] = fmean(distances[place] for distances in by_class.values())
        if len(values) > 1:
            scores[f"class_{key}"] = {each: by_class[each][place] for each in by_class}
    return scores
