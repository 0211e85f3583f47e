"""The loop of a Segmenter: clicks alone, strokes one at a time, and the time of a correction.

python -m benchmarks.loop DATA [--only PART] [--cache FOLDER]
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from numpy.random import Generator
from scipy import ndimage

import segtool
from benchmarks import tasks
from benchmarks.measuring import print_table, timed
from segtool.core.arrays import EIGHT_NEIGHBOURS, Array
from segtool.pretrained import sam
from training import protocols, sets, volumes
from training.encodings import cached_encoder
from training.sets import Case
from training.volumes import Stack

LARGE_HARM = 0.1
# The field's NoC90 is the number of clicks that reach this IoU, and it gives up at so many.
WANTED_IOU = 0.9
MAX_CLICKS = 20
_SHOWN = (1, 2, 3, 5, 8)


def clicks_alone(
    case: Case, _: Generator, count: int = 8, goal: float = 0, **options: Any
) -> list[float]:
    """Return the IoU after each click, which is one pixel, deepest in the largest error.

    Past `count` clicks, it goes on only until the `goal` is reached.
    """
    segmenter = segtool.Segmenter(case.image, **options)
    ious: list[float] = []
    while len(ious) < count or (max(ious) < goal and len(ious) < MAX_CLICKS):
        labels = segmenter.result.labels
        place = protocols.deepest_in_largest_error(labels, case.truth)
        if not ious:
            place = protocols.deepest_in(case.truth == 1)
        if place is not None:
            labels = segmenter.click(*place[::-1], positive=case.truth[place] == 1).labels
        ious.append(case.iou(labels))
    return ious + [np.nan] * (MAX_CLICKS - len(ious))


def harms(ious: Array, count: int) -> tuple[float, float]:
    """Return the shares of the later clicks that are harmful, and very much so."""
    losses = -np.diff(ious[:, :count])
    return float((losses > protocols.HARM).mean()), float((losses > LARGE_HARM).mean())


def clicks_needed(ious: Array) -> float:
    """Return NoC90."""
    is_reached = ious >= WANTED_IOU
    return float(np.where(is_reached.any(axis=1), is_reached.argmax(axis=1) + 1, MAX_CLICKS).mean())


def strokes_in_turn(case: Case, rng: Generator) -> list[float]:
    """Return the IoU from a set's strokes one at a time, and from the same ones at once."""
    strokes = protocols.strokes_in_order(case.scribbles)
    segmenter = segtool.Segmenter(case.image)
    for stroke in strokes:
        segmenter.stroke(_walk_through(np.argwhere(stroke))[:, ::-1], positive=stroke.max() == 1)
    return [case.iou(segmenter.result.labels), tasks.object_iou(case, scribbles=sum(strokes))]


def _walk_through(pixels: Array) -> Array:
    """Return a path from neighbour to neighbour that covers exactly some connected pixels."""
    left = set(map(tuple, pixels[1:].tolist()))
    stack = [tuple(pixels[0].tolist())]
    path = [*stack]
    while left:
        y, x = stack[-1]
        around = ((y + down, x + across) for down in (-1, 0, 1) for across in (-1, 0, 1))
        if (following := next((place for place in around if place in left), None)) is None:
            stack.pop()
        else:
            left.remove(following)
            stack.append(following)
        path.append(stack[-1])
    return np.array(path)


def corrections_in_order(case: Case, _: Generator) -> list[float]:
    """Return the IoU from the strokes, and after each of five dabs on the largest error."""
    segmenter = segtool.Segmenter(case.image)
    ious = [case.iou(segmenter.scribbles(case.scribbles).labels)]
    for _ in range(tasks.CLICKS):
        if place := protocols.deepest_in_largest_error(segmenter.result.labels, case.truth):
            dab = protocols.with_click(Case("", case.image, 0 * case.scribbles, case.truth), place)
            parts, _ = ndimage.label(dab.scribbles, EIGHT_NEIGHBOURS)
            path = _walk_through(np.argwhere(parts == parts[place]))
            segmenter.stroke(path[:, ::-1], positive=case.truth[place] == 1)
        ious.append(case.iou(segmenter.result.labels))
    return ious


def volume_corrections(stack: Stack, _: Generator) -> list[float]:
    """Return a volume's IoU from its strokes, and after each click on its deepest error."""
    segmenter = segtool.Segmenter(stack.image, spacing=stack.spacing)
    # Each class but the background is one object, whose number is one less than the stack's.
    segmenter.scribbles(stack.scribbles.astype(int) - 1, unmarked=-1)
    ious = []
    for _ in range(tasks.CLICKS + 1):
        found = segmenter.result.instances
        ious.append(stack.iou(found + 1))
        place = protocols.deepest_in_any_slice(found + 1 != stack.truth)
        wanted = int(stack.truth[place]) - 1
        segmenter.click(*place[::-1], positive=wanted > 0, instance=wanted or int(found[place]))
    return ious


def time_ratio(
    image: Array, truth: Array, scribbles: Array | None = None, **options: Any
) -> list[float]:
    """Return the seconds of the first answer, and the median of five corrections."""
    segmenter = segtool.Segmenter(image, **options)
    if scribbles is None:
        _, first = timed(segmenter.click, *protocols.deepest_in(truth == 1)[::-1])
    else:
        _, first = timed(segmenter.scribbles, scribbles)
    later = []
    for _ in range(tasks.CLICKS):
        if place := protocols.deepest_in_largest_error(segmenter.result.labels, truth):
            later.append(
                timed(partial(segmenter.click, positive=truth[place] == 1), *place[::-1])[1]
            )
    return [first, float(np.median(later))]


def print_clicks(groups: dict[str, list[Case]], count: int, **options: Any) -> None:
    """Print a row for each group."""
    rows = []
    for name, cases in groups.items():
        ious = tasks.results_of(partial(clicks_alone, count=count, **options), cases)
        means = [ious[:, clicks - 1].mean() for clicks in _SHOWN if clicks <= count]
        needed = f"{clicks_needed(ious):.2f}" if "goal" in options else "-"
        shares = (f"{share:.1%}" for share in harms(ious, count))
        rows.append([f"{name} ({len(cases)})", *means, *shares, needed])
    shown = [clicks for clicks in _SHOWN if clicks <= count]
    print_table(["Clicks", *shown, "Cost over 0.03", "Over 0.1", "NoC90"], rows)


def print_times(data: Path, photos: list[Case]) -> None:
    """Time each kind of image in one process, after a run that loads everything."""
    (stack,) = volumes.organs(data, "abdomen")[:1]
    zoom = np.divide((200, 512, 512), stack.image.shape)
    image, truth, scribbles = (
        ndimage.zoom(each, zoom, order=0) for each in (stack.image, stack.truth, stack.scribbles)
    )
    as_one = np.array([0, 2, *[1] * 254], np.uint8)
    runs = {
        "A photo": [partial(time_ratio, case.image, case.truth) for case in photos[:20]],
        "With SAM": [
            partial(time_ratio, case.image, case.truth, pretrained="sam2") for case in photos[:4]
        ],
        "512 x 512 x 200 voxels": [
            partial(time_ratio, image, as_one[truth], as_one[scribbles], spacing=1 / zoom)
        ],
    }
    rows = []
    for name, some in runs.items():
        first, later = np.median([run() for run in some][len(some) > 1 :], axis=0)
        rows.append([name, first, later, later / first])
    print_table(["Seconds", "First answer", "A correction", "Ratio"], rows)


if __name__ == "__main__":
    parts = ["clicks", "strokes", "corrections", "volumes", "sam", "time"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--cache", type=Path)
    given = parser.parse_args()
    parts = given.only or parts
    salient = sets.load_salient(given.data, test=True)
    held_out = partial(sets.load, given.data, half="held-out")
    if "clicks" in parts:
        groups = {"salient": salient, "objects": sets.load_more(given.data, "objects", True)}
        groups |= {"grabcut": held_out("grabcut-1"), "voc": sets.load(given.data, "voc")}
        print_clicks(groups, 8, goal=WANTED_IOU)
    if "strokes" in parts:
        ious = {
            name: tasks.results_of(strokes_in_turn, held_out(name))
            for name in ("weizmann", "grabcut-1", "voc")
        }
        rows = ([name, *each.mean(axis=0)] for name, each in ious.items())
        print_table(["Strokes", "One at a time", "At once"], rows)
    if "corrections" in parts:
        ious = {
            name: tasks.results_of(corrections_in_order, sets.load(given.data, name))
            for name in ("grabcut-1", "voc")
        }
        rows = ([name, *each.mean(axis=0)] for name, each in ious.items())
        print_table(["Corrections", *range(tasks.CLICKS + 1)], rows)
    if "volumes" in parts:
        rows = []
        for name, stacks in volumes.unseen(given.data).items():
            ious = tasks.results_of(volume_corrections, stacks)
            harmful = f"{harms(ious, tasks.CLICKS + 1)[0]:.1%}"
            rows.append([name, *ious.mean(axis=0), harmful])
        print_table(["Clicks in a volume", *range(tasks.CLICKS + 1), "Cost over 0.03"], rows)
    if "sam" in parts:
        with (
            tempfile.TemporaryDirectory() as scratch,
            patch.object(sam, "encode", cached_encoder(given.cache or Path(scratch))),
        ):
            print_clicks({"salient, with SAM": salient[::3]}, 5, pretrained="sam2")
    if "time" in parts:
        print_times(given.data, salient)
