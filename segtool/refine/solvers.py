"""Three ways to carry evidence across the region graph."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from segtool.core.arrays import Array, Floats, Ints
from segtool.features.region_graph import RegionGraph

# Iterations of the cut. It has not converged by then, but the weights are fitted to this number.
CUT_STEPS = 40
# A sink this strong, beside conductances of about 1, ends every random walk that reaches it.
ABSORBING = 1e3


class Solvers:
    """The solvers on one graph. training/ has a subclass that gives their gradients too."""

    def __init__(self, graph: RegionGraph) -> None:
        self.graph = graph
        self._elimination_order: Ints | None = None

    def relaxed_cut(
        self, areas: Floats, pairwise: Floats, margins: Floats, steps: int = CUT_STEPS
    ) -> Floats:
        """Minimise sum(area (u - margin)^2) / 2 + sum(pairwise |u_i - u_j|), by FISTA on the dual.

        At the minimum, u > 0 is the minimum cut (Chambolle 2005), and |u| says how sure it is.
        """
        graph = self.graph
        step_sizes = self.step_sizes(areas)
        lower_bound = -pairwise

        def cut(margin: Floats) -> Floats:
            flow = extrapolated = np.zeros_like(step_sizes)
            for step in range(steps):
                odds = margin - graph.outflows @ extrapolated / areas
                slope = odds.take(graph.first) - odds.take(graph.second)
                next_flow = extrapolated + step_sizes * slope
                np.maximum(next_flow, lower_bound, out=next_flow)
                np.minimum(next_flow, pairwise, out=next_flow)
                extrapolated = next_flow + step / (step + 3) * (next_flow - flow)
                flow = next_flow
            return np.asarray(margin - graph.outflows @ flow / areas)

        if len(margins) == 2:  # One margin is the other's negative.
            return np.outer(np.array([1, -1], np.float32), cut(margins[0]))
        return np.array([cut(margin) for margin in margins])

    def geodesic_distances(self, costs: Floats, starts: Floats) -> Floats:
        """Return, for each class, the least start plus the costs of the borders crossed since."""
        sources = self.graph.count + np.arange(len(starts))
        distances = csgraph.dijkstra(self.with_sources(costs, starts), indices=sources)
        return np.asarray(distances[:, : self.graph.count], np.float32)

    def random_walk(self, conductances: Floats, sinks: Floats) -> Floats:
        """Return the chance that a random walk ends in each class's (classes, n) sinks."""
        solve = self.factored(conductances, sinks.sum(axis=0))
        return np.asarray(solve(sinks.T.astype(np.float64)).T, np.float32)

    def step_sizes(self, areas: Floats) -> Floats:
        """Return, for each border, the longest step at which the cut is sure to converge."""
        graph = self.graph
        degrees_over_area = graph.border_sums(np.ones(len(graph.first))) / areas
        bounds = degrees_over_area[graph.first] + degrees_over_area[graph.second]
        return (1 / bounds).astype(np.float32)

    def with_sources(self, costs: Floats, starts: Floats) -> sparse.csr_array:
        """Return the graph with one more node a class, joined to wherever its start is finite."""
        graph = self.graph.matrix(costs, np.ones(self.graph.count))
        is_start = np.isfinite(starts)
        entries = np.concatenate([graph.data, starts[is_start]])
        columns = np.concatenate([graph.indices, np.nonzero(is_start)[1]], dtype=np.int32)
        source_ends = graph.nnz + is_start.sum(axis=1).cumsum()
        row_ends = np.concatenate([graph.indptr, source_ends], dtype=np.int32)
        return sparse.csr_array((entries, columns, row_ends), (len(row_ends) - 1,) * 2)

    def factored(self, conductances: Floats, diagonal: Floats) -> Callable[[Array], Array]:
        """Factor the Laplacian plus a diagonal, and return what solves it for (n, columns)."""
        system = self.graph.matrix(-conductances, self.graph.border_sums(conductances) + diagonal)
        factor = partial(
            linalg.splu, diag_pivot_thresh=0, relax=1, panel_size=1, options={"SymmetricMode": True}
        )
        if self._elimination_order is None:  # Finding it takes a third of the time, so it is kept.
            factors = factor(system.T, "MMD_AT_PLUS_A")
            self._elimination_order = np.argsort(factors.perm_c)
            return lambda right_sides: np.asarray(factors.solve(right_sides))
        order = self._elimination_order
        inverse = np.argsort(order)
        factors = factor(system[order].T.tocsr()[order].tocsc(), "NATURAL")
        return lambda right_sides: np.asarray(factors.solve(right_sides[order])[inverse])
