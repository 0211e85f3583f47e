"""Mean IoU and time on the five sets, beside peers that run live.

python -m benchmarks.accuracy DATA [--only peers|variations] [--half tuning]
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import segtool
from benchmarks import peers
from benchmarks.measuring import print_table, timed
from segtool.core.arrays import Array
from training import sets, variations

Tool = Callable[[Array, Array], Array]
Sets = dict[str, list[sets.Case]]


def ours(**options: Any) -> Tool:
    """Return segtool.segment with some options."""
    return lambda *inputs: segtool.segment(*inputs, **options).labels


TOOLS = {
    "segtool": ours(),
    "segtool `--no-refine`": ours(refine=False),
    "OpenCV grabCut": peers.grabcut,
    "OpenCV watershed": peers.watershed,
    "scikit-image random walker": peers.random_walker,
    "Filter bank and forest": peers.forest,
}


def run(tool: Tool, cases: list[sets.Case]) -> Array:
    """Return (2, cases): IoU and seconds."""
    runs = ((case, timed(tool, case.image, case.scribbles)) for case in cases)
    return np.array([(case.iou(labels), seconds) for case, (labels, seconds) in runs]).T


def peer_rows(data: Sets) -> Iterator[list[object]]:
    """Yield each tool's figures, and then on how many images it beats the default."""
    default: dict[str, Array] = {}
    for name, tool in TOOLS.items():
        fit = [key for key in data if key != "graz" or tool is not peers.grabcut]  # Two classes.
        results = {key: run(tool, data[key]) for key in fit}
        default = default or results
        ious = [results[key][0].mean() if key in results else "-" for key in data]
        wins = np.concatenate([results[key][0] > default[key][0] + 0.01 for key in results])
        yield [name, *ious, np.median(results["weizmann"][1]), f"{wins.sum()} of {len(wins)}"]


def variation_rows(data: Sets) -> Iterator[list[object]]:
    """Yield IoU on harder forms of the images, and on made-up scans."""
    rng = np.random.default_rng(7)
    cases = data["weizmann"][::3] + data["grabcut-1"] + data["voc"]
    groups = {
        "As they are": cases,
        "In grey": [variations.grey(case) for case in cases],
        "Cropped, so that the object leaves the frame": [
            variations.cropped(case, rng) for case in cases
        ],
        "A click of each stroke": [variations.clicked(case, rng) for case in cases],
        "Made-up grey scans": [variations.phantom(rng) for _ in range(60)],
    }
    for name, group in groups.items():
        group = [replace(c, image=c.image.repeat(3 // c.image.shape[2], axis=2)) for c in group]
        yield [
            name,
            *(run(tool, group)[0].mean() for tool in (ours(), peers.grabcut, peers.watershed)),
        ]
    shares = []
    for case in cases:
        again, wrong = variations.corrected(case, ours()(case.image, case.scribbles), rng)
        if wrong.any():
            shares.append((ours()(again.image, again.scribbles) == case.truth)[wrong].mean())
    yield ["Share of the largest error that one more stroke corrects", np.mean(shares), "-", "-"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=["peers", "variations"])
    parser.add_argument("--half", choices=sets.HALVES, default="held-out")
    given = parser.parse_args()
    data = {name: sets.load(given.data, name, given.half) for name in sets.FOLDERS}
    if given.only in (None, "peers"):
        print_table(["", *data, "Seconds", "Beats the default"], peer_rows(data))
    if given.only in (None, "variations"):
        print_table(["", "segtool", "grabCut", "watershed"], variation_rows(data))
