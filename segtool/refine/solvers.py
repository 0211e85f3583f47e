"""Three ways to carry evidence across the region graph."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from segtool.core.arrays import Array, Floats, Ints
from segtool.features.region_graph import RegionGraph

CUT_STEPS = 40


@dataclass(frozen=True)
class Solvers:
    """The solvers on one graph. training/ has a subclass that gives their gradients too."""

    graph: RegionGraph
    _places: list[Ints] = field(default_factory=list, compare=False)

    def relaxed_cut(
        self, areas: Floats, pairwise: Floats, margins: Floats, steps: int = CUT_STEPS
    ) -> Floats:
        """Minimise sum(area (u - margin)^2) / 2 + sum(pairwise |u_i - u_j|), by FISTA on the dual.

        At the minimum, u > 0 is the minimum cut (Chambolle 2005), and |u| says how sure it is.
        """
        first, second, sizes = self.graph.first, self.graph.second, self.step_sizes(areas)
        sums, least = self.graph.sums, -pairwise

        def cut(margin: Floats) -> Floats:
            flow = ahead = np.zeros_like(sizes)
            for k in range(steps):
                odds = margin - sums @ ahead / areas
                moved = ahead + sizes * (odds.take(first) - odds.take(second))
                moved = np.minimum(np.maximum(moved, least, out=moved), pairwise, out=moved)
                flow, ahead = moved, moved + k / (k + 3) * (moved - flow)
            return np.asarray(margin - sums @ flow / areas)

        if len(margins) == 2:  # One margin is the other's negative.
            return np.outer(np.array([1, -1], np.float32), cut(margins[0]))
        return np.array([cut(margin) for margin in margins])

    def geodesic_distances(self, costs: Floats, starts: Floats) -> Floats:
        """Return, for each class, the least start plus the costs of the borders crossed since."""
        sources = self.graph.count + np.arange(len(starts))
        found = csgraph.dijkstra(self.with_sources(costs, starts), indices=sources)
        return np.asarray(found[:, : self.graph.count], np.float32)

    def random_walk(self, conductances: Floats, sources: Floats) -> Floats:
        """Return the chance that a random walk ends in each class's sources."""
        solve = self.factored(conductances, sources.sum(axis=0))
        return np.asarray(solve(sources.T.astype(np.float64)).T, np.float32)

    def step_sizes(self, areas: Floats) -> Floats:
        """Return, for each border, the longest step at which the cut is sure to converge."""
        loads = self.graph.around(np.ones(len(self.graph.first))) / areas
        return (1 / (loads[self.graph.first] + loads[self.graph.second])).astype(np.float32)

    def with_sources(self, costs: Floats, starts: Floats) -> sparse.csr_array:
        """Return the graph with one more node a class, joined to wherever its start is finite."""
        graph = self.graph.matrix(costs, np.ones(self.graph.count))
        open_ = np.isfinite(starts)
        entries = np.concatenate([graph.data, starts[open_]])
        columns = np.concatenate([graph.indices, np.nonzero(open_)[1]], dtype=np.int32)
        ends = np.concatenate(
            [graph.indptr, graph.nnz + open_.sum(axis=1).cumsum()], dtype=np.int32
        )
        return sparse.csr_array((entries, columns, ends), (len(ends) - 1,) * 2)

    def factored(self, conductances: Floats, leaks: Floats) -> Callable[[Array], Array]:
        """Factor the Laplacian plus a diagonal, and return what solves it for (n, columns)."""
        system = self.graph.matrix(-conductances, self.graph.around(conductances) + leaks)
        factor = partial(
            linalg.splu, diag_pivot_thresh=0, relax=1, panel_size=1, options={"SymmetricMode": True}
        )
        if not self._places:  # Finding the order of elimination takes a third of the time.
            factors = factor(system.T, "MMD_AT_PLUS_A")
            self._places.append(factors.perm_c)
            return lambda sides: np.asarray(factors.solve(sides))
        places, order = self._places[0], np.argsort(self._places[0])
        factors = factor(system[order].T.tocsr()[order].tocsc(), "NATURAL")
        return lambda sides: np.asarray(factors.solve(sides[order])[places])
