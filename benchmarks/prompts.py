"""Clicks, corrections, boxes, rough masks and rotation, by training/protocols.py.

python -m benchmarks.prompts DATA [--only PART]
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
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
Pairs = Sequence[tuple[str, str]]


def groups_of(data: Path) -> Groups:
    """Return the sets that are measured. Of grabcut-1, only the odd rows are held out."""
    groups = {name: sets.load(data, name) for name in ("grabcut-1", "voc")}
    groups |= {name: sets.load_more(data, name, True) for name in ("objects", "voc-fit", "heart")}
    groups["objects"] = variations.all_redrawn(groups["objects"])
    return groups | {"salient": variations.all_redrawn(sets.load_salient(data, test=True))}


def with_held_out_half(results: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Add a row for grabcut-1's held-out half."""
    return results | {"grabcut-1, held-out half": results["grabcut-1"][1::2]}


def clicked(case: Case, rng: Generator) -> list[float]:
    """Return IoU after 0 to 5 clicks, and then four counts.

    Two are of the harmful clicks and of all. The other two add clicks near the frame, and are of
    the floods and of all.
    """
    ious = tasks.after_each_click(case, rng)

    def changes_at(places: list[tuple[int, ...]]) -> list[float]:
        alone = (protocols.with_click(case, place) for place in places)
        return [tasks.from_strokes(each, rng) - ious[0] for each in alone]

    changes = np.append(np.diff(ious), changes_at(protocols.near_edges(case.truth, rng)))
    near_frame = protocols.near_frame(case.truth, tasks.labels_of(case), rng)
    every = np.append(changes, changes_at(near_frame))
    harmful = (changes < -protocols.HARM).sum()
    return [*ious, harmful, len(changes), (every < -protocols.FLOOD).sum(), len(every)]


def print_corrections(groups: Groups) -> None:
    """Print a row for each group."""
    results = {name: tasks.results_of(clicked, cases) for name, cases in groups.items()}
    rows = []
    for name, figures in with_held_out_half(results).items():
        ious = figures[:, :-4].mean(axis=0)
        harmful, clicks, floods, every = figures[:, -4:].sum(axis=0)
        shares = f"{harmful / clicks:.1%}", f"{floods:.0f} of {every:.0f}"
        rows.append([name, *ious[:4], ious[5], *shares])
    print_table(["", "Strokes alone", 1, 2, 3, "5 clicks", "Harmful", "Floods"], rows)


def object_alone(case: Case, rng: Generator) -> list[float]:
    """Return IoU from one click and from the object's strokes, each beside the simple way.

    That is to draw the frame as background, and to make the click a dab.
    """
    frame = np.pad(np.zeros(np.subtract(case.truth.shape, 4), np.uint8), 2, constant_values=2)
    framed = replace(case, scribbles=frame)
    dab = protocols.with_click(framed, protocols.deepest_in(case.truth == 1))
    strokes = replace(case, scribbles=np.where(case.scribbles == 1, 1, frame))
    return [
        tasks.from_one_click(case, rng),
        tasks.from_strokes(dab, rng),
        tasks.from_object_strokes(case, rng),
        tasks.from_strokes(strokes, rng),
    ]


def print_object_alone(groups: Groups) -> None:
    """Print a row for each group, and one for all their objects that run off the frame."""
    results = {name: tasks.results_of(object_alone, cases) for name, cases in groups.items()}
    touches = [_touches_frame(case) for cases in groups.values() for case in cases]
    on_frame = np.vstack([*results.values()])[touches]
    results = with_held_out_half(results) | {"Those that touch the frame": on_frame}
    rows = ([f"{name} ({len(ious)})", *ious.mean(axis=0)] for name, ious in results.items())
    print_table(["", "One click", "With the frame", "Object strokes", "With the frame"], rows)


def _touches_frame(case: Case) -> bool:
    is_object = case.truth == 1
    return bool(is_object[[0, -1]].any() or is_object[:, [0, -1]].any())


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


# Two kinds of prompt that are given alone, and then together.
PAIRS = (
    ("strokes", "box"),
    ("strokes", "rough mask"),
    ("object strokes", "box"),
    ("click", "box"),
    ("click", "rough mask"),
    ("box", "rough mask"),
)


def together(case: Case, _: Generator, pairs: Pairs, **options: Any) -> list[list[float]]:
    """Return, for each pair, IoU from the first, from the second, and from both."""
    is_object = case.truth == 1
    prompts = {
        "strokes": {"scribbles": case.scribbles},
        "object strokes": {"scribbles": case.scribbles * (case.scribbles == 1)},
        "click": {"points": [protocols.deepest_in(is_object)[::-1]]},
        "box": {"box": protocols.box_around(is_object)},
        "rough mask": {"rough": protocols.coarsened(is_object)},
    }

    @cache
    def iou(*kinds: str) -> float:
        given = {key: value for kind in kinds for key, value in prompts[kind].items()}
        return tasks.object_iou(case, **given, **options)

    return [[iou(first), iou(second), iou(first, second)] for first, second in pairs]


def print_together(groups: Groups, pairs: Pairs, **options: Any) -> None:
    """Print a row for each pair and group, with the share of photos that the second makes worse."""
    task = partial(together, pairs=pairs, **options)
    results = {name: tasks.results_of(task, cases) for name, cases in groups.items()}
    results |= {f"{name}, held out": results[name][1::2] for name in groups if name in sets.FOLDERS}
    rows = []
    for number, pair in enumerate(pairs):
        for name, ious in results.items():
            first, second, both = ious[:, number].T
            worse = f"{(both < first - protocols.HARM).mean():.1%}"
            rows.append([" and ".join(pair), name, first.mean(), second.mean(), both.mean(), worse])
    print_table(["", "", "The first", "The second", "Both", "Worse than the first"], rows)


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
    parts = ["alone", "corrections", "outlines", "together", "pairs", "box-peer", "rotation"]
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
    if "alone" in parts:
        horses = {"weizmann": sets.load(given.data, "weizmann")}
        names = "grabcut-1", "salient", "voc", "objects"
        print_object_alone(horses | {name: groups[name] for name in names})
    if "together" in parts:
        horses = {"weizmann": sets.load(given.data, "weizmann")}
        print_together(horses | {name: groups[name] for name in ("grabcut-1", "voc")}, PAIRS[:1])
    if "pairs" in parts:
        unseen = grabcut[1::2] + groups["voc"][1::2] + groups["salient"][::2]
        print_together({"unseen photos": unseen}, PAIRS)
    if "box-peer" in parts:
        print_box_peer(grabcut)
    if "rotation" in parts:
        below = (tasks.results_of(turned, grabcut) < 0.9).sum(axis=0)
        print_table(
            ["Turned by", 90, 180, 270], [[f"Masks of {len(grabcut)} below IoU 0.9", *below]]
        )
