"""Mean IoU and time on the five sets, beside peers that run live, and what each stage adds.

python benchmarks/accuracy.py DATA [--only peers|ablation|variations] [--every N]
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import peers
import sets
from measuring import print_table, timed

import segtool
from segtool.core.arrays import Array
from segtool.refine.edges import EdgeRules
from segtool.refine.weights import Weights
from segtool.segmenter.defaults import make_recipe
from segtool.segmenter.segment import Constants, scene_for, solve

Tool = Callable[[Array, Array], Array]
Sets = dict[str, list[sets.Case]]


def ours(constants: Constants | None = None, **options: Any) -> Tool:
    """Return segtool.segment with some options, or its pipeline with other constants."""

    def varied(photo: Array, marks: Array) -> Array:
        recipe, ids = make_recipe(**options), tuple(range(marks.max()))
        return solve(scene_for(photo, recipe), marks, ids, recipe, 0, constants).labels + 1

    return varied if constants else lambda *inputs: segtool.segment(*inputs, **options).labels


def without(*names: str) -> Constants:
    """Silence some cues. The other weights are not fitted again."""
    weights = Weights()
    silent = dict.fromkeys(names, (0.0,) * (len(weights.prices) + 1))
    return Constants(
        replace(weights, cues=weights.cues | silent, backdrop_cues=weights.backdrop_cues | silent)
    )


TOOLS = {
    "segtool": ours(),
    "segtool `--no-refine`": ours(refine=False),
    "OpenCV grabCut": peers.grabcut,
    "OpenCV watershed": peers.watershed,
    "scikit-image random walker": peers.random_walker,
    "Filter bank and forest": peers.forest,
}
ABLATION = {
    "The default": ours(),
    "Stage 1: random samples, not FCM's border": ours(method="gt-random"),
    "Stages 1 and 2: no propagated samples": ours(settings={"preselect.samples": 0}),
    "Stage 3: no Laplacian term": ours(settings={"laprls.gamma2": 0}),
    "Stages 1 and 3: propagation alone": ours(method="gfhf"),
    "The learner's scores as a cue": ours(without("learner")),
    "Likeness to strokes and frame": ours(without("likeness", "rim")),
    "Paths and random walks": ours(without("path", "walk", "entry")),
    "Distance to strokes": ours(without("gap", "reach", "extent")),
    "Colours learned from the last round": ours(without("palette", "local")),
    "The price of boundaries": ours(settings={"refine.smoothness": 0}),
    "Rounds 2 and 3": ours(Constants(replace(Weights(), prices=Weights().prices[:1]))),
    "Following edges at full size": ours(Constants(edges=EdgeRules(rounds=0))),
}


def run(tool: Tool, cases: list[sets.Case]) -> Array:
    """Return (2, cases): IoU and seconds."""
    runs = ((case, timed(tool, case.photo, case.marks)) for case in cases)
    return np.array([(case.iou(labels), seconds) for case, (labels, seconds) in runs]).T


def peer_rows(data: Sets) -> Iterator[list[object]]:
    """Yield each tool's figures, and then on how many photos it beats the default."""
    default: dict[str, Array] = {}
    for name, tool in TOOLS.items():
        fit = [key for key in data if key != "graz" or tool is not peers.grabcut]  # Two classes.
        found = {key: run(tool, data[key]) for key in fit}
        default = default or found
        ious = [found[key][0].mean() if key in found else "-" for key in data]
        wins = np.concatenate([found[key][0] > default[key][0] + 0.01 for key in found])
        yield [name, *ious, np.median(found["weizmann"][1]), f"{wins.sum()} of {len(wins)}"]
        if found is default:
            for half in ("tuning", "held-out"):
                yield [
                    f"- {half} half",
                    *(found[key][0, sets.HALVES[half]].mean() for key in data),
                    "",
                    "",
                ]


def variation_rows(data: Sets) -> Iterator[list[object]]:
    """Yield IoU on harder forms of the held-out photos, and on made-up scans."""
    rng = np.random.default_rng(7)
    cases = data["weizmann"][1::6] + data["grabcut-1"][1::2] + data["voc"][1::2]
    variations = {
        "As they are": cases,
        "In grey": [sets.grey(case) for case in cases],
        "Cropped, so that the object leaves the frame": [sets.cropped(case, rng) for case in cases],
        "A dab of each stroke": [sets.clicked(case, rng) for case in cases],
        "Made-up grey scans": [sets.phantom(rng) for _ in range(60)],
    }
    for name, group in variations.items():
        group = [replace(c, photo=c.photo.repeat(3 // c.photo.shape[2], axis=2)) for c in group]
        yield [
            name,
            *(run(tool, group)[0].mean() for tool in (ours(), peers.grabcut, peers.watershed)),
        ]
    mended = []
    for case in cases:
        again, wrong = sets.corrected(case, ours()(case.photo, case.marks), rng)
        if wrong.any():
            mended.append((ours()(again.photo, again.marks) == case.truth)[wrong].mean())
    yield ["Share of the largest error that one more stroke mends", np.mean(mended), "-", "-"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=["peers", "ablation", "variations"])
    parser.add_argument("--every", type=int, default=1, help="use every Nth photo; keep it odd")
    given = parser.parse_args()
    data = {name: sets.load(given.data, name)[:: given.every] for name in sets.FOLDERS}
    if given.only in (None, "peers"):
        print_table(["", *data, "Seconds", "Beats the default"], peer_rows(data))
    if given.only in (None, "ablation"):
        rows = (
            [name, *(run(tool, c)[0].mean() for c in data.values())]
            for name, tool in ABLATION.items()
        )
        print_table(["Without", *data], rows)
    if given.only in (None, "variations"):
        print_table(["", "segtool", "grabCut", "watershed"], variation_rows(data))
