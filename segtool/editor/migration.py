"""What segtool 1.2 and earlier stored beside the pixels: an undo history, and waiting edits.

Its strokes were a label image, whose stamp lists each edit as an id, a stroke, the runs of (value,
length) that the stroke covered, and a box. An edit that was undone has neither a stroke nor a box.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from segtool.core import steps
from segtool.core.arrays import Array, Bools
from segtool.core.classes import BACKGROUND, ClassMap
from segtool.core.errors import InputError
from segtool.core.ids import distinct
from segtool.editor.replay import Snapshot
from segtool.io.annotations.annotation import Annotation, Numbering
from segtool.io.annotations.conventions import id_of_brush
from segtool.io.prompts_file import array_from, runs_of
from segtool.io.stamps import Stamp

# Its eraser reached this many times its width, and so many pixels more.
_ERASER_REACH = 1.75
_ERASER_PIXELS = 4


def earlier_of(stamp: Stamp, values: Array) -> dict[str, Any] | None:
    """Return all that it takes to undo the edits of a strokes file, if it has any."""
    history = [(*edit, None)[:4] for edit in stamp.get("history", ())]
    history = [edit for edit in history if edit[1] or edit[3] is not None]
    if not history:
        return None
    kept = {key: stamp.get(key) for key in ("unmarked", "listed", "first_box")}
    return kept | {"history": history, "values": runs_of(values)}


def ids_in(earlier: Mapping[str, Any] | None) -> list[str]:
    """Return the ids of the edits that can still be undone."""
    return [edit[0] for edit in earlier["history"]] if earlier else []


def after_undo(
    earlier: Mapping[str, Any], shape: tuple[int, ...]
) -> tuple[dict[str, Any], Annotation]:
    """Take back the last edit. Return what is left, and the strokes as they then are."""
    *history, (_, stroke, covered, _) = earlier["history"]
    values = array_from(earlier["values"], shape).astype(np.uint8)
    if stroke:
        plane = values if stroke.get("slice") is None else values[stroke["slice"]]
        runs = np.array(covered, np.intp).reshape(-1, 2)
        plane[_reach_of(stroke, plane.shape)] = np.repeat(runs[:, 0], runs[:, 1])
    boxes = [earlier["first_box"], *(edit[3] for edit in history if edit[3] is not None)]
    drawn = [value for value in distinct(values, "The strokes") if value != earlier["unmarked"]]
    numbering = Numbering.LISTED if earlier["listed"] else Numbering.BRUSHES
    annotation = Annotation.of_ids(values, drawn, None, numbering)
    left = {**earlier, "history": history, "values": runs_of(values)}
    return left, replace(annotation, box=boxes[-1] or None)


def _reach_of(stroke: Mapping[str, Any], shape: tuple[int, ...]) -> Bools:
    """Return the pixels that a stroke may have changed."""
    width = stroke["width"]
    if stroke["value"] is None:
        width = int(width * _ERASER_REACH) + _ERASER_PIXELS
    # Pillow rounds by position, so the canvas must start where that release's did.
    rows = stroke.get("rows", ())
    points = np.array([*stroke["points"], *((start, y) for y, start, _ in rows)])
    last = np.subtract(shape[::-1], 1)
    left, top = np.clip(points.min(axis=0) - (width // 2 + 3), 0, last).tolist()
    canvas = Image.new("1", (shape[1] - left, shape[0] - top))
    pen = ImageDraw.Draw(canvas)
    centres = [(x - left, y - top) for x, y in stroke["points"]]
    pen.line(centres, fill=1, width=width)
    pen.point(centres, fill=1)
    for centre in centres:
        pen.circle(centre, width // 2, fill=1)
    reach = np.zeros(shape, bool)
    reach[top:, left:] = np.asarray(canvas)
    for y, start, stop in rows:
        reach[y, start:stop] = True
    return reach


def step_of_waiting_edit(
    edit: Mapping[str, Any], snapshot: Snapshot, listed: ClassMap | None
) -> steps.Step:
    """Return the step for a stroke, a box or a removal that was left waiting in a browser."""
    first = min(snapshot.labels, default=1)
    if edit.get("box"):
        return steps.Box(edit["box"], first)
    stroke = edit.get("stroke", edit.get("remove"))
    if not isinstance(stroke, dict) or (stroke["value"] is None and "stroke" in edit):
        raise InputError("An earlier version left an erasure waiting. Use Undo in its place.")
    z = [] if stroke.get("slice") is None else [stroke["slice"]]
    line = steps.Stroke([[x, y, *z] for x, y in stroke["points"]], stroke["width"], False, first)
    touched = int(snapshot.owners[*line.pixels(snapshot.owners.shape, np.ones(3)).T].max())
    if "remove" in edit:
        return steps.Delete(touched)
    class_id = stroke["value"]
    if listed is not None and not edit.get("listed"):
        class_id = id_of_brush(class_id, listed.background)
    if class_id == (listed.background if listed else BACKGROUND):
        return replace(line, instance=touched or first)
    label = class_id if listed or class_id > BACKGROUND else None
    alike = [number for number, each in snapshot.labels.items() if each == label]
    free = max(snapshot.labels, default=0) + 1
    number = touched if touched in alike else min(alike, default=free)
    return replace(line, positive=True, instance=number, label=label)
