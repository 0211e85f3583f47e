"""Corrections, boxes, rough masks and rotation, by the protocols of docs/benchmarks.md.

python -m benchmarks.prompts DATA [--only corrections|outlines|together|box-peer|rotation]
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

import segtool
from benchmarks import peers, tasks
from benchmarks.measuring import print_table, timed
from training import protocols, sets, variations
from training.sets import Case

Groups = dict[str, list[Case]]


def groups_of(data: Path) -> Groups:
    """Return the sets that are measured. Of grabcut-1, only the odd rows are held out."""
    groups = {name: sets.load(data, name) for name in ("grabcut-1", "voc")}
    groups |= {name: sets.load_more(data, name, True) for name in ("objects", "voc-fit", "heart")}
    groups["objects"] = variations.all_redrawn(groups["objects"])
    return groups | {"salient": variations.all_redrawn(sets.load_salient(data))}


def with_held_out_half(results: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Add a row for grabcut-1's held-out half."""
    return results | {"grabcut-1, held-out half": results["grabcut-1"][1::2]}


def clicked(case: Case, rng: Generator, **options: Any) -> list[float]:
    """Return IoU after 0 to 5 clicks, the number of harmful clicks, and that of all clicks."""
    ious = tasks.after_each_click(case, rng, **options)
    near_edges = [protocols.with_click(case, at) for at in protocols.near_edges(case.truth, rng)]
    alone = [tasks.from_strokes(each, rng, **options) for each in near_edges]
    changes = np.append(np.diff(ious), np.subtract(alone, ious[0]))
    return [*ious, (changes < -protocols.HARM).sum(), len(changes)]


def print_corrections(groups: Groups, **options: Any) -> None:
    """Print a row for each group."""
    task = partial(clicked, **options)
    results = {name: tasks.results_of(task, cases) for name, cases in groups.items()}
    rows = []
    for name, figures in with_held_out_half(results).items():
        *ious, harmful, clicks = figures.mean(axis=0)
        rows.append([name, *ious[:4], ious[5], f"{harmful / clicks:.1%}"])
    print_table(["", "Strokes alone", 1, 2, 3, "5 clicks", "Harmful"], rows)


def outlined(case: Case, rng: Generator) -> list[float]:
    """Return IoU from a box, of a rough mask and from it, and from the truth as a rough mask."""
    return [
        tasks.from_box(case, rng),
        case.iou(2 - protocols.coarsened(case.truth == 1)),
        tasks.from_rough_mask(case, rng),
        tasks.from_true_mask(case, rng),
    ]


def print_outlines(groups: Groups) -> None:
    """Print a row for each group that has two classes."""
    results = {name: tasks.results_of(outlined, groups[name]) for name in groups if name != "heart"}
    rows = ([name, *ious.mean(axis=0)] for name, ious in with_held_out_half(results).items())
    print_table(["", "Box", "A rough mask", "Snapped", "The truth, snapped"], rows)


def together(case: Case, rng: Generator) -> list[float]:
    """Return IoU from the strokes, from a box, and from both."""
    ways = tasks.from_strokes, tasks.from_box, tasks.from_strokes_and_box
    return [way(case, rng) for way in ways]


def print_together(groups: Groups) -> None:
    """Print a row for each group, with the share of photos that the box makes worse."""
    rows = []
    for name, cases in groups.items():
        strokes, box, both = tasks.results_of(together, cases).T
        worse = (both < strokes - protocols.HARM).mean()
        rows.append([name, strokes.mean(), box.mean(), both.mean(), f"{worse:.0%}"])
    print_table(["", "Strokes", "Box", "Both", "Made worse by the box"], rows)


def print_box_peer(cases: list[Case]) -> None:
    """Each image in turn under each tool, so that a slow moment hits them alike."""
    tools = {
        "OpenCV grabCut": peers.grabcut_from_box,
        "segtool": lambda image, box: segtool.segment(image, box=box).labels,
    }
    ious = []
    times = []
    for case in cases:
        box = protocols.box_around(case.truth == 1)
        runs = [timed(tool, case.image, box) for tool in tools.values()]
        ious.append([case.iou(labels) for labels, _ in runs])
        times.append([seconds for _, seconds in runs])
    medians = np.median(times, axis=0)
    ratios = [f"{ratio:.1f}" for ratio in medians[0] / medians]
    rows = zip(tools, np.mean(ious, axis=0), medians, ratios, strict=True)
    print_table(["From a box", "IoU", "Median seconds", "Times faster"], rows)


def turned(case: Case, _: Generator) -> list[float]:
    """Return the IoU of the mask with that of the image turned by one, two and three quarters."""
    upright = tasks.labels_of(case)
    ious = []
    for turns in (1, 2, 3):
        labels = segtool.segment(
            np.rot90(case.image, turns), np.rot90(case.scribbles, turns)
        ).labels
        ious.append(segtool.score(np.rot90(labels, -turns), upright).iou)
    return ious


if __name__ == "__main__":
    parts = ["corrections", "outlines", "together", "box-peer", "rotation"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts, action="append")
    given = parser.parse_args()
    parts = given.only or parts
    groups = groups_of(given.data)
    grabcut = groups["grabcut-1"]
    if "corrections" in parts:
        print_corrections(groups)
    if "outlines" in parts:
        print_outlines(groups)
    if "together" in parts:
        horses = sets.load(given.data, "weizmann", "held-out")[::2]
        held_out = {name: groups[name][1::2] for name in ("grabcut-1", "voc", "salient")}
        print_together({"weizmann": horses} | held_out)
    if "box-peer" in parts:
        print_box_peer(grabcut)
    if "rotation" in parts:
        below = (tasks.results_of(turned, grabcut) < 0.9).sum(axis=0)
        print_table(
            ["Turned by", 90, 180, 270], [[f"Masks of {len(grabcut)} below IoU 0.9", *below]]
        )
