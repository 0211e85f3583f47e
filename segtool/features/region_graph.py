"""The graph of touching regions, and four ways to carry class evidence across it.

Values on regions are (classes, n). Values on borders are (m,).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from segtool.core.arrays import Array, Bools, Floats, Ints

SMOOTHING_STEPS = 40


@dataclass(frozen=True)
class Mesh:
    """Border k lies between regions first[k] and second[k]."""

    count: int
    first: Ints
    second: Ints

    @cached_property
    def incidence(self) -> sparse.csr_array:
        """Return the (m, n) matrix that takes differences across borders."""
        borders = len(self.first)
        signs = np.tile(np.array([1, -1], np.float32), borders)
        columns = np.column_stack([self.first, self.second]).ravel()
        return sparse.csr_array((signs, columns, 2 * np.arange(borders + 1)), (borders, self.count))

    def matrix(self, between: Array, diagonal: Array) -> sparse.csr_array:
        """Return the symmetric (n, n) matrix with these entries."""
        order, columns, starts = self._layout
        entries = np.concatenate([between, between, diagonal], dtype=np.float64)[order]
        return sparse.csr_array((entries, columns, starts), (self.count, self.count))

    def around(self, values: Floats) -> Floats:
        """Sum the borders' values around each region."""
        sums = [np.bincount(side, values, self.count) for side in (self.first, self.second)]
        return np.asarray(sums[0] + sums[1], np.float64)

    @cached_property
    def _layout(self) -> tuple[Ints, Ints, Ints]:
        own = np.arange(self.count)
        rows = np.concatenate([self.first, self.second, own])
        columns = np.concatenate([self.second, self.first, own])
        order = np.argsort(rows * self.count + columns)
        starts = np.searchsorted(rows[order], np.arange(self.count + 1))
        return order, columns[order].astype(np.int32), starts.astype(np.int32)


def with_sources(mesh: Mesh, costs: Floats, starts: Floats) -> sparse.csr_array:
    """Return the mesh with one more node a class, which leads to wherever its start is finite."""
    graph = mesh.matrix(costs, np.ones(mesh.count))
    open_ = np.isfinite(starts)
    entries = np.concatenate([graph.data, starts[open_]])
    columns = np.concatenate([graph.indices, np.nonzero(open_)[1]], dtype=np.int32)
    ends = np.concatenate([graph.indptr, graph.nnz + open_.sum(axis=1).cumsum()], dtype=np.int32)
    return sparse.csr_array((entries, columns, ends), (len(ends) - 1,) * 2)


def distances(mesh: Mesh, costs: Floats, starts: Floats) -> Floats:
    """Return, for each class, the least start plus the costs of the borders crossed from there."""
    sources = mesh.count + np.arange(len(starts))
    found = csgraph.dijkstra(with_sources(mesh, costs, starts), indices=sources)
    return np.asarray(found[:, : mesh.count], np.float32)


def factored(mesh: Mesh, conductances: Floats, leaks: Floats) -> linalg.SuperLU:
    """Factor the Laplacian plus a diagonal."""
    system = mesh.matrix(-conductances, mesh.around(conductances) + leaks).T
    return linalg.splu(
        system, "MMD_AT_PLUS_A", 0, relax=1, panel_size=1, options={"SymmetricMode": True}
    )


def diffused(mesh: Mesh, conductances: Floats, sources: Floats) -> Floats:
    """Return the chance that a random walk ends in each class's sources."""
    solved = factored(mesh, conductances, sources.sum(axis=0)).solve(sources.T.astype(np.float64))
    return np.asarray(solved.T, np.float32)


def step_sizes(mesh: Mesh, areas: Floats) -> Floats:
    """Return, for each border, the longest step at which `smoothed` is sure to converge."""
    loads = mesh.around(np.ones(len(mesh.first))) / areas
    return (1 / (loads[mesh.first] + loads[mesh.second])).astype(np.float32)


def smoothed(
    mesh: Mesh, areas: Floats, prices: Floats, margins: Floats, steps: int = SMOOTHING_STEPS
) -> Floats:
    """Minimise sum(area (u - margin)^2) / 2 + sum(price |u_i - u_j|), by FISTA on the dual.

    At the minimum, u > 0 is the minimum cut of margins against prices (Chambolle 2005).
    """
    differences, sizes = mesh.incidence, step_sizes(mesh, areas)
    sums, least = differences.T.tocsr(), -prices

    def smooth(margin: Floats) -> Floats:
        flow = ahead = np.zeros_like(sizes)
        for k in range(steps):
            moved = ahead + sizes * (differences @ (margin - sums @ ahead / areas))
            moved = np.minimum(np.maximum(moved, least, out=moved), prices, out=moved)
            flow, ahead = moved, moved + k / (k + 3) * (moved - flow)
        return np.asarray(margin - sums @ flow / areas)

    if len(margins) == 2:  # One margin is the other's negative.
        return np.outer(np.array([1, -1], np.float32), smooth(margins[0]))
    return np.array([smooth(margin) for margin in margins])


def attached(mesh: Mesh, labels: Ints, anchors: Bools) -> Bools:
    """Tell which regions are joined to an anchor through regions of their own label."""
    joined = labels[mesh.first] == labels[mesh.second]
    links = np.ones(int(joined.sum())), (mesh.first[joined], mesh.second[joined])
    parts = csgraph.connected_components(sparse.csr_array(links, (mesh.count,) * 2), False)[1]
    return np.isin(parts, parts[anchors])
