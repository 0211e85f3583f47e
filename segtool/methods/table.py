"""The named methods, each a short composition of learn/. docs/methods.md has the mathematics."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator
from scipy import sparse

from segtool.core.arrays import Floats, Ints
from segtool.core.errors import CallError
from segtool.core.settings import AUTO, Settings
from segtool.learn import fuzzy, propagate
from segtool.learn.graph import class_gap, knn_graph, mean_distance
from segtool.learn.labels import UNLABELLED, draw, one_hot, training_rows
from segtool.learn.laprls import LapRLS, ReducedLapRLS
from segtool.learn.preselect import border_samples, centre_samples
from segtool.learn.scorers import Scorer, Transductive
from segtool.learn.subspace import random_subspaces, sda, vote
from segtool.learn.weights import doubly_stochastic_graph, reconstruction_graph

Fit: TypeAlias = Callable[[Floats, Ints, Settings, Generator], Scorer]
_Transduce: TypeAlias = Callable[[Floats, Ints, Settings, Generator], Floats]
_Choose: TypeAlias = Callable[[Floats, Floats, int], Ints]
_MAX_KERNEL_LABELS = 3000  # LapRLS is dense, and cubic in its samples.


@dataclass(frozen=True)
class Method:
    """A learner, its defaults on pixels as published, and those that differ on plain arrays."""

    summary: str
    source: str
    fit: Fit
    published: Mapping[str, Any]
    arrays: Mapping[str, Any] = field(default_factory=dict)


class Propagation(NamedTuple):
    """The labelled and then the `chosen` samples, as `rows`, with each one's class scores."""

    rows: Ints
    chosen: Ints
    targets: Floats
    graph: sparse.csr_array
    sigma: float


@dataclass(frozen=True)
class ThreeStages:
    """Choose samples (at random, if `choose` is None), label them on a graph, and fit LapRLS."""

    choose: _Choose | None

    def __call__(self, samples: Floats, labels: Ints, settings: Settings, rng: Generator) -> Scorer:
        system = self.prepare(samples, labels, settings, rng)
        return system.solve(settings["laprls.gamma1"], settings["laprls.gamma2"])

    def propagate(
        self, samples: Floats, labels: Ints, settings: Settings, rng: Generator
    ) -> Propagation:
        """Run the first two stages."""
        classes = int(labels.max()) + 1
        pool = np.flatnonzero(labels == UNLABELLED)
        count = settings["preselect.samples"]
        sigma = _sigma(samples, settings)
        if settings["graph.sigma"] == AUTO:  # A kernel wider than its classes cannot part them.
            sigma = min(sigma, class_gap(samples, labels) / 2) or sigma
        if self.choose is None or not 0 < count < len(pool):
            chosen = draw(pool, count, rng)
        else:
            centres = _centres(samples, labels, settings, rng)
            chosen = pool[self.choose(samples[pool], centres, count)]
        is_reduced = "laprls.landmarks" in settings.values
        most_labelled = (2 if is_reduced else 1) * _MAX_KERNEL_LABELS // classes
        rows = np.concatenate([training_rows(labels, most_labelled, 0, rng), chosen])
        graph = knn_graph(samples[rows], settings["graph.neighbors"], sigma)
        targets = propagate.gfhf(samples[rows], labels[rows], graph)
        if settings["propagate.labels"] == "hard":
            targets = np.eye(classes)[targets.argmax(axis=1)]
        return Propagation(rows, chosen, targets, graph, sigma)

    def prepare(
        self, samples: Floats, labels: Ints, settings: Settings, rng: Generator
    ) -> LapRLS | ReducedLapRLS:
        """Do all that does not depend on the gammas."""
        rows, chosen, targets, graph, sigma = self.propagate(samples, labels, settings, rng)
        pool = np.flatnonzero(labels == UNLABELLED)
        others = draw(np.setdiff1d(pool, chosen, True), settings["laprls.unlabelled"], rng)
        training = samples[np.concatenate([rows, others])]
        if len(others):
            graph = knn_graph(training, settings["graph.neighbors"], sigma)
        targets = np.pad(targets, [(0, len(others)), (0, 0)])
        if landmarks := settings.values.get("laprls.landmarks"):
            some = draw(np.arange(len(training)), landmarks, rng)
            return ReducedLapRLS(training, targets, graph, sigma, some)
        return LapRLS(training, targets, graph, sigma)


def cluster(kind: str, samples: Floats, labels: Ints, settings: Settings) -> fuzzy.Clustering:
    """Run fcm, sfcm or ssfcm from the labelled class means."""
    alpha = 0.0 if kind == "fcm" else settings["fcm.alpha"]
    if alpha == AUTO:
        alpha = len(labels) / np.count_nonzero(labels != UNLABELLED)
    return fuzzy.supervised_fcm(
        samples,
        labels,
        alpha=alpha,
        centre_alpha=alpha if kind == "ssfcm" else 0.0,
        tolerance=settings["fcm.tolerance"],
        iterations=settings["fcm.iterations"],
    )


def ensemble_members(
    member: _Transduce, samples: Floats, labels: Ints, settings: Settings, rng: Generator
) -> Iterator[Floats]:
    """Yield a member's scores on each random subspace."""
    size = settings["ensemble.features"]
    size = 2 * (int(labels.max()) + 1) if size == AUTO else size
    for view in random_subspaces(samples, size, settings["ensemble.members"], rng):
        yield member(view, labels, settings, rng)


def gfhf(samples: Floats, labels: Ints, settings: Settings, _: Generator) -> Floats:
    """Harmonic functions on the Gaussian kNN graph."""
    return propagate.gfhf(samples, labels, _graph(samples, settings))


def sda_gfhf(samples: Floats, labels: Ints, settings: Settings, rng: Generator) -> Floats:
    """Harmonic functions on a new graph, built in SDA's embedding."""
    alpha = settings["sda.alpha"]
    beta = settings["sda.beta"]
    projection = sda(samples, labels, neighbors=settings["graph.neighbors"], alpha=alpha, beta=beta)
    return gfhf(samples @ projection, labels, settings, rng)


def _lgc(samples: Floats, labels: Ints, settings: Settings, _: Generator) -> Floats:
    return propagate.lgc(samples, labels, _graph(samples, settings), settings["lgc.alpha"])


def _lnp(samples: Floats, labels: Ints, settings: Settings, _: Generator) -> Floats:
    graph = reconstruction_graph(samples, settings["graph.neighbors"], settings["lnp.ridge"])
    return propagate.spread(samples, labels, graph, settings["lnp.alpha"])


def _rmgt(samples: Floats, labels: Ints, settings: Settings, _: Generator) -> Floats:
    counts = one_hot(labels).sum(axis=0)
    named = {"equal": np.ones_like(counts), "labelled": counts}
    priors = np.array(named.get(settings["rmgt.priors"], settings["rmgt.priors"]))
    if len(priors) != len(counts):
        raise CallError(f"rmgt.priors needs {len(counts)} numbers, one for each class.")
    graph = doubly_stochastic_graph(samples, settings["graph.neighbors"], _sigma(samples, settings))
    return propagate.rmgt(samples, labels, graph, priors / priors.sum())


def _centres(samples: Floats, labels: Ints, settings: Settings, rng: Generator) -> Floats:
    if settings["preselect.clustering"] != "fcm":
        return cluster(settings["preselect.clustering"], samples, labels, settings).centres
    return fuzzy.fcm(
        samples[labels == UNLABELLED],
        int(labels.max()) + 1,
        rng,
        restarts=settings["fcm.restarts"],
        tolerance=settings["fcm.tolerance"],
        iterations=settings["fcm.iterations"],
    ).centres


def _sigma(samples: Floats, settings: Settings) -> float:
    sigma = settings["graph.sigma"]
    return mean_distance(samples) if sigma == AUTO else float(sigma)


def _graph(samples: Floats, settings: Settings) -> sparse.csr_array:
    return knn_graph(samples, settings["graph.neighbors"], _sigma(samples, settings))


def _transductive(transduce: _Transduce) -> Fit:
    return lambda samples, *rest: Transductive(samples, transduce(samples, *rest))


def _voting(member: _Transduce) -> Fit:
    return _transductive(lambda *problem: vote(ensemble_members(member, *problem)))


def _fuzzy(kind: str) -> Fit:
    return lambda samples, labels, settings, _: fuzzy.Memberships(
        cluster(kind, samples, labels, settings).centres
    )


_PIXELS = {
    "features.set": "colour",
    "features.position": 0.5,
    "sample.per_class": 200,
    "sample.unlabelled": 3000,
}
_GRAPH = _PIXELS | {"graph.neighbors": 10, "graph.sigma": 0.2}
_FCM = {"fcm.iterations": 300, "fcm.tolerance": 1e-5}
_STAGES = _GRAPH | {
    "sample.unlabelled": 20000,
    "preselect.samples": 100,
    "propagate.labels": "hard",
    "laprls.gamma1": 1e-4,
    "laprls.gamma2": 1.0,
    "laprls.unlabelled": 100,
}
_CLUSTERED = _STAGES | {
    "preselect.clustering": "fcm",
    "fcm.restarts": 3,
    "fcm.iterations": 50,
    "fcm.tolerance": 1e-3,
    "fcm.alpha": AUTO,
}
_BANK = _GRAPH | {"features.set": "bank", "sample.unlabelled": 1500, "graph.sigma": AUTO}
_SDA = {"sda.alpha": 0.1, "sda.beta": 0.1}
_ENSEMBLE = {"ensemble.members": 20, "ensemble.features": 8}

# What changes before refinement, in a series and on arrays, for each method that has the key.
REFINED: Mapping[str, Any] = {
    "features.position": 0.03,
    "graph.sigma": 0.08,
    "sample.per_class": 100,
    "sample.unlabelled": 3000,
    "preselect.samples": 40,
    "fcm.restarts": 1,
    "propagate.labels": "soft",
    "laprls.gamma1": 7e-4,
    "laprls.unlabelled": 40,
}
SERIES: Mapping[str, Any] = {
    "sample.per_class": 2000,
    "sample.unlabelled": 5000,
    "graph.sigma": AUTO,
    "preselect.samples": 200,
    "fcm.restarts": 1,
    "propagate.labels": "soft",
    "laprls.gamma1": 1e-3,
    "laprls.unlabelled": 1000,
    "laprls.landmarks": 200,
}
ARRAYS: Mapping[str, Any] = {
    "sample.per_class": 5000,
    "sample.unlabelled": 20000,
    "graph.sigma": AUTO,
    "laprls.unlabelled": 1000,
    "ensemble.features": AUTO,
}
_FIRST = "Wang et al. 2017"
_SECOND = "Yu et al."
_THIRD = "Bai et al."
_FIVE = {"graph.neighbors": 5}  # The second paper's k.

METHODS = {
    "gt-border": Method(
        "FCM border samples, graph transduction, LapRLS",
        _FIRST,
        ThreeStages(border_samples),
        _CLUSTERED,
    ),
    "gt-center": Method(
        "The same with samples nearest the FCM centres",
        _FIRST,
        ThreeStages(centre_samples),
        _CLUSTERED,
    ),
    "gt-random": Method("The same with random samples", _FIRST, ThreeStages(None), _STAGES),
    "gfhf": Method(
        "Plain graph transduction by harmonic functions",
        "Zhu et al. 2003",
        _transductive(gfhf),
        _GRAPH,
        arrays=_FIVE,
    ),
    "lgc": Method(
        "Local and global consistency",
        "Zhou et al. 2003",
        _transductive(_lgc),
        _GRAPH | {"lgc.alpha": 0.99},
        arrays=_FIVE,
    ),
    "lnp": Method(
        "Linear neighbourhood propagation",
        "Wang and Zhang",
        _transductive(_lnp),
        _PIXELS | {"graph.neighbors": 10, "lnp.alpha": 0.99, "lnp.ridge": 0.1},
        arrays=_FIVE,
    ),
    "rmgt": Method(
        "Robust multi-class graph transduction with class priors",
        "Liu and Chang 2009",
        _transductive(_rmgt),
        _GRAPH | {"rmgt.priors": "equal"},
        arrays=_FIVE,
    ),
    "sda-gfhf": Method(
        "Semi-supervised discriminant analysis, then GFHF",
        _SECOND,
        _transductive(sda_gfhf),
        _BANK | _SDA,
        arrays=_FIVE,
    ),
    "rs-gfhf": Method(
        "A vote of GFHF on random subspaces",
        _SECOND,
        _voting(gfhf),
        _BANK | _ENSEMBLE,
        arrays=_FIVE,
    ),
    "mgtec": Method(
        "A vote of SDA and GFHF on random subspaces (RSSDA)",
        _SECOND,
        _voting(sda_gfhf),
        _BANK | _SDA | _ENSEMBLE,
        arrays=_FIVE,
    ),
    "fcm": Method(
        "Fuzzy C-means, started at the class means", "Bezdek", _fuzzy("fcm"), _PIXELS | _FCM
    ),
    "sfcm": Method(
        "FCM with labels in the memberships",
        "Pedrycz",
        _fuzzy("sfcm"),
        _PIXELS | _FCM | {"fcm.alpha": AUTO},
    ),
    "ssfcm": Method(
        "SFCM with labels weighted in the centres (reconstructed)",
        _THIRD,
        _fuzzy("ssfcm"),
        _PIXELS | _FCM | {"fcm.alpha": AUTO},
    ),
}
