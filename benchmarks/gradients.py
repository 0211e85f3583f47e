"""Make segtool's own cues differentiable, so that fit_weights.py holds no copy of them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import autograd.numpy
import numpy as np
from autograd.extend import defvjp_argnums, primitive
from scipy.sparse import csgraph
from segtool.pixels import cues, evidence, likeness, mesh, shares

from segtool.core.arrays import Array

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
        return lambda g: [found[k].astype(np.float32) for found in [pullback(g)] for k in places]

    wrapped = primitive(value)
    defvjp_argnums(wrapped, maker)
    return wrapped


def _distances(graph: mesh.Mesh, costs: Array, starts: Array) -> tuple[Array, Pullback]:
    n = graph.count
    found, parents = csgraph.dijkstra(
        mesh.with_sources(graph, costs, starts), True, n + np.arange(len(starts)), True
    )

    def pullback(g: Array) -> dict[int, Array]:
        by_cost, by_start = np.zeros(len(costs)), np.zeros(starts.shape)
        for k, parent in enumerate(np.minimum(parents[:, :n], n)):
            below, ancestor = np.append(g[k], 0.0), np.append(parent, n)
            while (ancestor < n).any():  # Sum over each region's subtree, by doubling.
                below, ancestor = below + np.bincount(ancestor, below, n + 1), ancestor[ancestor]
            by_cost += (parent[graph.first] == graph.second) * below[graph.first]
            by_cost += (parent[graph.second] == graph.first) * below[graph.second]
            by_start[k] = (parent == n) * below[:n]
        return {1: by_cost, 2: by_start}

    return found[:, :n].astype(np.float32), pullback


def _diffused(graph: mesh.Mesh, conductances: Array, sources: Array) -> tuple[Array, Pullback]:
    factors = mesh.factored(graph, conductances, sources.sum(axis=0))
    walk = factors.solve(sources.T.astype(float))

    def pullback(g: Array) -> dict[int, Array]:
        back = factors.solve(g.T.astype(float))
        by_conductance = -((graph.incidence @ back) * (graph.incidence @ walk)).sum(axis=1)
        return {1: by_conductance, 2: back.T - (back * walk).sum(axis=1)}

    return walk.T.astype(np.float32), pullback


def _smoothed(
    graph: mesh.Mesh, areas: Array, prices: Array, margins: Array
) -> tuple[Array, Pullback]:
    differences, sums = graph.incidence, graph.incidence.T.tocsr()
    sizes, areas, prices = mesh.step_sizes(graph, areas)[:, None], areas[:, None], prices[:, None]
    signs = (
        np.array([[1], [-1]], np.float32)
        if len(margins) == 2
        else np.eye(len(margins), dtype=np.float32)
    )
    own = margins[: signs.shape[1]].T
    flow = ahead = np.zeros((len(prices), own.shape[1]), np.float32)
    clipped = []
    for k in range(mesh.SMOOTHING_STEPS):
        free = ahead + sizes * (differences @ (own - sums @ ahead / areas))
        moved = np.minimum(np.maximum(free, -prices), prices)
        clipped.append(np.sign(free - moved))
        flow, ahead = moved, moved + k / (k + 3) * (moved - flow)

    def pullback(g: Array) -> dict[int, Array]:
        by_margin = (g.T @ signs).astype(np.float32)
        by_flow = -(differences @ (by_margin / areas))
        by_ahead, by_price = np.zeros_like(flow), np.zeros_like(flow)
        for k, side in reversed(list(enumerate(clipped))):
            by_moved = by_flow + (1 + k / (k + 3)) * by_ahead
            by_price += side * by_moved
            by_free = by_moved * (side == 0)
            by_inner = sums @ (sizes * by_free)
            by_margin += by_inner
            by_flow, by_ahead = -k / (k + 3) * by_ahead, by_free - differences @ (by_inner / areas)
        return {
            2: by_price.sum(axis=1),
            3: np.pad(by_margin.T, [(0, len(g) - own.shape[1]), (0, 0)]),
        }

    return signs @ (own - sums @ flow / areas).T, pullback


def _take(rows: Array, columns: Array, axis: int) -> tuple[Array, Pullback]:
    count = rows.shape[axis]
    return rows.take(columns, axis), lambda g: {
        0: np.array([np.bincount(columns, row, count) for row in g])
    }


def _least(rows: Array, axis: int) -> tuple[Array, Pullback]:
    least = rows.min(axis)
    return least, lambda g: {0: (chosen := rows == least) * (g / chosen.sum(axis, np.float32))}


@contextmanager
def tracing() -> Iterator[None]:
    """Let autograd see through the spatial stage."""
    replacements = [
        (cues, "np", autograd.numpy),
        (evidence, "np", autograd.numpy),
        (autograd.numpy, "take", _differentiable(_take)),
        (autograd.numpy, "min", _differentiable(_least)),
        (likeness, "np", autograd.numpy),
        (shares, "np", autograd.numpy),
        (cues, "distances", _differentiable(_distances)),
        (cues, "diffused", _differentiable(_diffused)),
        (evidence, "smoothed", _differentiable(_smoothed)),
    ]
    with ExitStack() as stack:
        for module, name, value in replacements:
            stack.enter_context(patch.object(module, name, value))
        yield
