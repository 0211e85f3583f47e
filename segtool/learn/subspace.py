"""Semi-supervised discriminant analysis (SDA), random subspaces, and the vote among them."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import linalg
from scipy.sparse import csgraph

from segtool.core.arrays import Floats, Ints
from segtool.learn.graph import knn_graph
from segtool.learn.labels import one_hot


def sda(samples: Floats, labels: Ints, *, neighbors: int, alpha: float, beta: float) -> Floats:
    """Return the (d, classes - 1) solutions of Sb a = lambda (St + alpha X'LX + beta I) a.

    Centring on the labelled mean makes Sb the usual between-class scatter.
    """
    labelled = labels >= 0
    centred = samples - samples[labelled].mean(axis=0)
    targets = one_hot(labels)
    sums = targets.T @ centred
    between = sums.T @ (sums / targets.sum(axis=0)[:, None])
    laplacian = csgraph.laplacian(knn_graph(samples, neighbors, np.inf)).tocsr()
    smoothness = centred.T @ (laplacian @ centred)
    total = centred[labelled].T @ centred[labelled] + alpha * smoothness
    size = len(total)
    # With features on a vast scale, beta alone would vanish in rounding.
    total.flat[:: size + 1] += max(beta, 1e-12 * total.trace())
    kept = min(targets.shape[1] - 1, size)
    vectors: Floats = linalg.eigh(between, total, subset_by_index=(size - kept, size - 1))[1]
    projection: Floats = vectors[:, ::-1] / np.linalg.norm(vectors[:, ::-1], axis=0)
    return projection


def random_subspaces(
    samples: Floats, size: int, count: int, rng: np.random.Generator
) -> Iterator[Floats]:
    """Yield `count` views of the samples, each with `size` distinct columns drawn at random."""
    columns = samples.shape[1]
    for _ in range(count):
        yield samples[:, rng.choice(columns, min(size, columns), replace=False)]


def vote(members: Iterable[Floats]) -> Floats:
    """Return each class's share of the members' votes. Summed scores break ties."""
    votes = np.zeros(())
    total = np.zeros(())
    count = 0
    for scores in members:
        votes = votes + np.eye(scores.shape[1])[scores.argmax(axis=1)]
        total = total + scores
        count = count + 1
    probabilities: Floats = (votes + 0.5 * total / count) / (count + 0.5)  # Less than one vote.
    return probabilities
