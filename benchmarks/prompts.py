"""Corrections, boxes, rough masks and rotation, by the protocols of docs/benchmarks.md.

python -m benchmarks.prompts DATA [--only corrections|outlines|box-peer|rotation|test]
"""

import argparse
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

import segtool
from benchmarks.measuring import print_table, timed
from segtool.core.arrays import Array
from training import protocols, sets, variations
from training.parallel import parallel_map
from training.sets import Case


def labels_of(case: Case, pretrained: str | None = None) -> Array:
    """Segment from the case's scribbles."""
    return segtool.segment(case.image, case.scribbles, pretrained=pretrained).labels


def clicked(case: Case, rng: Generator, pretrained: str | None) -> list[float]:
    """Return IoU after 0 to 5 corrections, the harmful clicks, and all clicks."""
    labels = labels_of(case, pretrained)
    ious = [case.iou(labels)]
    alone = [
        case.iou(labels_of(protocols.with_click(case, at), pretrained))
        for at in protocols.near_edges(case.truth, rng)
    ]
    for _ in range(5):
        if place := protocols.deepest_in_largest_error(labels, case.truth):
            case = protocols.with_click(case, place)
            labels = labels_of(case, pretrained)
        ious.append(case.iou(labels))
    changes = np.append(np.diff(ious), np.subtract(alone, ious[0]))
    return [*ious, (changes < -protocols.HARM).sum(), len(changes)]


def print_corrections(groups: dict[str, list[Case]], pretrained: str | None = None) -> None:
    """Print a row for each group."""
    totals = {
        name: np.mean(
            parallel_map(partial(clicked, pretrained=pretrained), cases, np.random.default_rng(0)),
            axis=0,
        )
        for name, cases in groups.items()
    }
    rows = ([name, *own[[0, 1, 2, 3, 5]], f"{own[6] / own[7]:.1%}"] for name, own in totals.items())
    print_table(["", "First answer", 1, 2, 3, "5 clicks", "Harmful"], rows)


def outlined(case: Case, _: Generator) -> list[float]:
    """Return IoU from a box, of a rough mask and from it, and from the truth as a rough mask."""
    inside = case.truth == 1
    rough = protocols.coarsened(inside)
    box = protocols.box_around(inside)
    found = [
        segtool.segment(case.image, **own).mask
        for own in ({"box": box}, {"rough": rough}, {"rough": inside})
    ]
    return [case.iou(2 - mask) for mask in (found[0], rough, *found[1:])]


def print_outlines(groups: dict[str, list[Case]]) -> None:
    """Print a row for each group."""
    found = {
        name: np.array(parallel_map(outlined, cases, np.random.default_rng(0)))
        for name, cases in groups.items()
    }
    rows = (
        [name, *own.mean(axis=0), f"{(own[:, 3] < 0.99).sum()} of {len(own)}"]
        for name, own in found.items()
    )
    print_table(["", "Box", "A rough mask", "Snapped", "The truth, snapped", "Below 0.99"], rows)


def grabcut_from(image: Array, box: tuple[int, int, int, int]) -> Array:
    """Run OpenCV's grabCut for 5 rounds. It needs some pixels outside the box."""
    cv2.setRNGSeed(0)
    mask = np.zeros(image.shape[:2], np.uint8)
    left = max(box[0], 1)
    top = max(box[1], 1)
    models = np.zeros((1, 65)), np.zeros((1, 65))
    cv2.grabCut(
        image, mask, (left, top, box[2] - left, box[3] - top), *models, 5, cv2.GC_INIT_WITH_RECT
    )
    return 2 - (mask & 1)


def print_box_peer(cases: list[Case]) -> None:
    """Each image in turn under each tool, so that a slow moment hits them alike."""
    tools = {
        "OpenCV grabCut": grabcut_from,
        "segtool": lambda image, box: segtool.segment(image, box=box).labels,
    }
    runs = [
        [timed(tool, c.image, protocols.box_around(c.truth == 1)) for tool in tools.values()]
        for c in cases
    ]
    ious = np.mean(
        [[c.iou(labels) for labels, _ in row] for c, row in zip(cases, runs, strict=True)], axis=0
    )
    times = np.median([[seconds for _, seconds in row] for row in runs], axis=0)
    rows = zip(tools, ious, times, [f"{times[0] / own:.1f}" for own in times], strict=True)
    print_table(["From a box", "IoU", "Median seconds", "Times faster"], rows)


def turned(case: Case, _: Generator) -> list[float]:
    """Return the IoU of the mask with that of the image turned by one, two and three quarters."""
    own = labels_of(case)
    others = (
        segtool.segment(np.rot90(case.image, k), np.rot90(case.scribbles, k)) for k in (1, 2, 3)
    )
    return [segtool.score(np.rot90(other.labels, -k), own).iou for k, other in enumerate(others, 1)]


if __name__ == "__main__":
    parts = ["corrections", "outlines", "box-peer", "rotation", "test"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts, action="append")
    given = parser.parse_args()
    parts = given.only or parts
    rng = np.random.default_rng(0)
    grabcut = sets.load(given.data, "grabcut-1")
    groups = {
        "grabcut-1": grabcut,
        "Its held-out half": grabcut[1::2],
        "voc": sets.load(given.data, "voc"),
    }
    if "corrections" in parts:
        print_corrections(groups)
    if "outlines" in parts:
        print_outlines(groups)
    if "box-peer" in parts:
        print_box_peer(grabcut)
    if "rotation" in parts:
        below = (np.array(parallel_map(turned, grabcut, rng)) < 0.9).sum(axis=0)
        print_table(
            ["Turned by", 90, 180, 270], [[f"Masks of {len(grabcut)} below IoU 0.9", *below]]
        )
    if "test" in parts:
        groups = {
            name: sets.load_more(given.data, name, True) for name in ("objects", "voc-fit", "heart")
        }
        groups["objects"] = [variations.redrawn(case, rng) for case in groups["objects"]]
        print_corrections(groups)
        print_outlines({name: groups[name] for name in ("objects", "voc-fit")})
