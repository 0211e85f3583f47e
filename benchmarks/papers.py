"""Repeat the three papers' experiments, as far as their data is to be had.

python -m benchmarks.papers DATA [--only horses|methods|faces|iris]
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import astuple
from functools import cache
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.io import loadmat
from sklearn.datasets import load_iris

import segtool
from benchmarks import peers
from benchmarks.measuring import print_table, timed
from segtool.core.arrays import Array
from segtool.learn.graph import mean_distance
from segtool.methods import table as methods
from segtool.methods.defaults import array_settings
from segtool.workflows.compare.trial import FIRST_PAPER, thinned
from training import sets

SECOND_PAPER = ("gfhf", "lgc", "lnp", "rmgt", "sda-gfhf", "rs-gfhf", "mgtec")
FACE_DRAWS = 3


def unrefined(case: sets.Case, method: str, seed: int = 0, fraction: float = 1) -> list[float]:
    """Return PCR, APCR, IoU and seconds."""
    some = thinned(case.prompts(), fraction, seed)
    scribbles = np.uint8([0, *some.classes.ids])[some.scribbles]
    start = time.perf_counter()
    mask = segtool.segment(case.image, scribbles, method=method, refine=False, seed=seed).mask
    seconds = time.perf_counter() - start
    return [*astuple(segtool.score(mask, case.truth))[:3], seconds]


def horses(data: Path) -> None:
    """The first paper: its four horses over five seeds, and fewer labels on every fourth horse."""
    cases = sets.load(data, "weizmann")
    four = [case for case in cases if case.name in sets.FOUR_HORSES]
    print_table(
        ["PCR / APCR", *sets.FOUR_HORSES],
        (
            [
                method,
                *(
                    "{:.3f} / {:.3f}".format(
                        *np.mean([unrefined(case, method, seed) for seed in range(5)], 0)
                    )
                    for case in four
                ),
            ]
            for method in FIRST_PAPER
        ),
    )
    fractions = (0.002, 0.01, 0.05, 1)
    print_table(
        ["PCR, by share of stroke pixels", *(f"{fraction:.1%}" for fraction in fractions)],
        (
            [
                method,
                *(np.mean([unrefined(c, method, 0, f)[0] for c in cases[::4]]) for f in fractions),
            ]
            for method in FIRST_PAPER
        ),
    )


def every_method(data: Path) -> None:
    """Every method on all the horses, with time and the refined IoU on every fourth."""
    cases = sets.load(data, "weizmann")
    grabcut = np.median([timed(peers.grabcut, c.image, c.scribbles)[1] for c in cases[::4]])

    def rows() -> Iterator[list[object]]:
        for name in methods.METHODS:
            found = np.array([unrefined(case, name) for case in cases])
            refined = [
                c.iou(segtool.segment(c.image, c.scribbles, method=name).labels)
                for c in cases[1::4]
            ]
            ratio = np.median(found[::4, 3]) / grabcut
            yield [name, *found[:, :3].mean(axis=0), f"{ratio:.2f}", np.mean(refined)]

    print_table(["", "PCR", "APCR", "IoU", "Time over grabCut's", "IoU, refined"], rows())


def some_labels(truth: Array, counts: list[int], rng: Generator) -> Array:
    """Keep counts[k] labels of class k."""
    labels = np.full(len(truth), -1)
    for k, count in enumerate(counts):
        labels[rng.choice(np.flatnonzero(truth == k), count, replace=False)] = k
    return labels


def faces(data: Path) -> None:
    """The second paper, on Yale B. Accuracy is on the unlabelled faces."""
    stored = loadmat(data / "faces/YaleB_32x32.mat")
    samples = stored["fea"] / 255
    truth = stored["gnd"].ravel().astype(int) - 1

    @cache
    def accuracy(method: str, each: int = 10, *settings: tuple[str, float]) -> float:
        hits = []
        for seed in range(FACE_DRAWS):
            labels = some_labels(truth, [each] * 38, np.random.default_rng(seed))
            found = segtool.classify(
                samples, labels, method=method, settings=dict(settings), seed=seed
            )
            hits.append((found.labels == truth)[labels < 0].mean())
        return float(np.mean(hits))

    counts = (3, 5, 10, 20)
    print_table(
        ["Labels a person", *counts], ([m, *(accuracy(m, n) for n in counts)] for m in SECOND_PAPER)
    )
    for key, values in (
        ("ensemble.features", (19, 38, 76, 152, 304)),
        ("ensemble.members", (1, 5, 10, 20, 40)),
    ):
        rows = ([m, *(accuracy(m, 10, (key, v)) for v in values)] for m in ("rs-gfhf", "mgtec"))
        print_table([f"`{key}`", *values], rows)
    factors = (1 / 64, 1 / 16, 1 / 4, 1, 4)
    mean = mean_distance(samples)
    print_table(
        ["Sigma over the mean distance of the raw faces", *(f"{factor:.3g}" for factor in factors)],
        (
            [m, *(accuracy(m, 10, ("graph.sigma", f * mean)) for f in factors)]
            for m in ("gfhf", "sda-gfhf", "mgtec")
        ),
    )
    rows = []
    labels = some_labels(truth, [10] * 38, np.random.default_rng(0))
    for name, member in (("rs-gfhf", methods.gfhf), ("mgtec", methods.sda_gfhf)):
        settings = array_settings(name, None, 0)
        rng = np.random.default_rng(0)
        scores = list(methods.ensemble_members(member, samples, labels, settings, rng))
        *singly, together = [
            (s.argmax(1) == truth)[labels < 0].mean() for s in [*scores, methods.vote(scores)]
        ]
        rows.append([name, min(singly), np.mean(singly), max(singly), together])
    print_table(["One draw", "Worst member", "Mean member", "Best member", "Ensemble"], rows)


def iris(_: Path) -> None:
    """The third paper: 100 draws of 3, 3 and 4 labels. Each cluster counts as its class."""
    (samples, truth) = load_iris(return_X_y=True)
    rng = np.random.default_rng(0)
    draws = [some_labels(truth, [3, 3, 4], rng) for _ in range(100)]
    rows = []
    for kind in ("fcm", "sfcm", "ssfcm"):
        settings = array_settings(kind, None, 0)
        runs = [timed(methods.cluster, kind, samples, labels, settings) for labels in draws]
        hits = 100 * np.array([(run.memberships.argmax(1) == truth).mean() for run, _ in runs])
        steps, seconds = np.mean([(run.iterations, seconds) for run, seconds in runs], axis=0)
        figures = (hits.mean(), hits.std(), hits.max(), steps, 1000 * seconds)
        rows.append([kind, *(f"{figure:.2f}" for figure in figures)])
    print_table(["", "Accuracy, %", "Deviation", "Best draw", "Iterations", "Milliseconds"], rows)


if __name__ == "__main__":
    parts = {"horses": horses, "methods": every_method, "faces": faces, "iris": iris}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts, action="append")
    given = parser.parse_args()
    for name in given.only or parts:
        parts[name](given.data)
