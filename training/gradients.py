"""Gradients through segtool's own refinement, so that the fitter holds no copy of it.

NumPy hands a call to any argument that defines __array_function__ (NEP 18), so traced arrays run
through the product's code as it is. Only the three graph solvers need gradients of their own.
"""

from collections.abc import Callable
from typing import Any

import autograd.numpy
import numpy as np
from autograd.extend import defvjp_argnums, primitive
from autograd.numpy.numpy_boxes import ArrayBox
from scipy.sparse import csgraph

from segtool.core.arrays import Array
from segtool.refine.solvers import CUT_STEPS, Solvers

Pullback = Callable[[Array], dict[int, Array]]  # A result's gradient to its arguments', by place.


def _differentiable(both: Callable[..., tuple[Array, Pullback]]) -> Any:
    """Wrap a function that returns its value and its pullback for autograd."""
    last: list[Pullback] = []

    def value(*args: Any, **options: Any) -> Array:
        result, pullback = both(*args, **options)
        last[:] = [pullback]
        return result

    def maker(places: tuple[int, ...], *_: object) -> Callable[[Array], list[Array]]:
        pullback = last.pop()
        return lambda g: [values[k].astype(np.float32) for values in [pullback(g)] for k in places]

    wrapped = primitive(value)
    defvjp_argnums(wrapped, maker)
    return wrapped


def _geodesic_distances(solvers: Solvers, costs: Array, starts: Array) -> tuple[Array, Pullback]:
    graph = solvers.graph
    n = solvers.graph.count
    values, parents = csgraph.dijkstra(
        solvers.with_sources(costs, starts), True, n + np.arange(len(starts)), True
    )

    def pullback(g: Array) -> dict[int, Array]:
        by_cost = np.zeros(len(costs))
        by_start = np.zeros(starts.shape)
        for k, parent in enumerate(np.minimum(parents[:, :n], n)):
            below = np.append(g[k], 0.0)
            ancestor = np.append(parent, n)
            while (ancestor < n).any():  # Sum over each superpixel's subtree, by doubling.
                below = below + np.bincount(ancestor, below, n + 1)
                ancestor = ancestor[ancestor]
            by_cost += (parent[graph.first] == graph.second) * below[graph.first]
            by_cost += (parent[graph.second] == graph.first) * below[graph.second]
            by_start[k] = (parent == n) * below[:n]
        return {1: by_cost, 2: by_start}

    return values[:, :n].astype(np.float32), pullback


def _random_walk(solvers: Solvers, conductances: Array, sources: Array) -> tuple[Array, Pullback]:
    graph = solvers.graph
    solve = solvers.factored(conductances, sources.sum(axis=0))
    walk = solve(sources.T.astype(float))

    def pullback(g: Array) -> dict[int, Array]:
        back = solve(g.T.astype(float))
        by_conductance = -((graph.incidence @ back) * (graph.incidence @ walk)).sum(axis=1)
        return {1: by_conductance, 2: back.T - (back * walk).sum(axis=1)}

    return walk.T.astype(np.float32), pullback


def _relaxed_cut(
    solvers: Solvers, areas: Array, pairwise: Array, margins: Array
) -> tuple[Array, Pullback]:
    differences = solvers.graph.incidence
    sums = solvers.graph.outflows
    sizes = solvers.step_sizes(areas)[:, None]
    areas = areas[:, None]
    pairwise = pairwise[:, None]
    signs = (
        np.array([[1], [-1]], np.float32)
        if len(margins) == 2
        else np.eye(len(margins), dtype=np.float32)
    )
    independent = margins[: signs.shape[1]].T
    flow = ahead = np.zeros((len(pairwise), independent.shape[1]), np.float32)
    clipped = []
    for k in range(CUT_STEPS):
        free = ahead + sizes * (differences @ (independent - sums @ ahead / areas))
        moved = np.minimum(np.maximum(free, -pairwise), pairwise)
        clipped.append(np.sign(free - moved))
        ahead = moved + k / (k + 3) * (moved - flow)
        flow = moved

    def pullback(g: Array) -> dict[int, Array]:
        by_margin = (g.T @ signs).astype(np.float32)
        by_flow = -(differences @ (by_margin / areas))
        by_ahead = np.zeros_like(flow)
        by_pairwise = np.zeros_like(flow)
        for k, side in reversed(list(enumerate(clipped))):
            by_moved = by_flow + (1 + k / (k + 3)) * by_ahead
            by_pairwise += side * by_moved
            by_free = by_moved * (side == 0)
            by_inner = sums @ (sizes * by_free)
            by_margin += by_inner
            by_flow = -k / (k + 3) * by_ahead
            by_ahead = by_free - differences @ (by_inner / areas)
        return {
            2: by_pairwise.sum(axis=1),
            3: np.pad(by_margin.T, [(0, len(g) - independent.shape[1]), (0, 0)]),
        }

    return signs @ (independent - sums @ flow / areas).T, pullback


def _take(rows: Array, columns: Array, axis: int) -> tuple[Array, Pullback]:
    count = rows.shape[axis]
    return rows.take(columns, axis), lambda g: {
        0: np.array([np.bincount(columns, row, count) for row in g])
    }


def _least(rows: Array, axis: int) -> tuple[Array, Pullback]:
    least = rows.min(axis)
    return least, lambda g: {0: (chosen := rows == least) * (g / chosen.sum(axis, np.float32))}


class DifferentiableSolvers(Solvers):
    """The same three solvers, each with its adjoint."""

    geodesic_distances = _differentiable(_geodesic_distances)
    random_walk = _differentiable(_random_walk)
    relaxed_cut = _differentiable(_relaxed_cut)


_FASTER = {np.take: _differentiable(_take), np.min: _differentiable(_least)}


class Traced(ArrayBox):
    """autograd's array, which also answers NumPy's own functions."""

    __slots__ = ()

    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> Any:
        return (_FASTER.get(function) or getattr(autograd.numpy, function.__name__))(
            *args, **options
        )


for _kind in (np.ndarray, np.float32, np.float64):
    Traced.register(_kind)
