"""Merge pixels into superpixels of one colour, whose borders follow the image's edges.

This is Boruvka's algorithm with Ward's cost: in each round, the pieces with the cheapest merges
join their best neighbour. A few rounds of whole-array steps do it, with no loop over pixels.
"""

import math

import numpy as np

from segtool.core.arrays import Floats, Ints

_MERGING = 0.95  # The share of pieces that merge in a round. The most distinct ones wait.
_MIN_COST = 1e-5  # So that flat areas merge by size, into even pieces.
_SCRAMBLE = 2654435761  # Odd, so multiplying permutes; equal costs then favour no direction.
# Merging stops at this many times the pieces that are wanted: a further round would gain little.
_NEAR_ENOUGH = 1.1
# Two pieces may choose each other, so it takes about this many choices to lose one piece.
_CHOICES_PER_MERGE = 1.3


def pixel_pairs(shape: tuple[int, ...]) -> tuple[Ints, Ints]:
    """Return the flat positions of all pairs of pixels that share a side, last axis first."""
    index = np.arange(math.prod(shape)).reshape(shape)
    first, second = (
        np.concatenate(
            [index[(slice(None),) * axis + (end,)].ravel() for axis in reversed(range(len(shape)))]
        )
        for end in (slice(-1), slice(1, None))
    )
    return first, second


def merge(means: Floats, sizes: Floats, first: Ints, second: Ints, wanted: int) -> Ints:
    """Number the pieces of a connected graph, given as float32 (bands, n), 0 to about `wanted`."""
    count = len(sizes)
    renumberings = []
    while count > _NEAR_ENOUGH * wanted + 1:
        cost = np.full(len(first), _MIN_COST, np.float32)
        for mean in means:
            cost += (mean[first] - mean[second]) ** 2
        cost /= (1 / sizes)[first] + (1 / sizes)[second]
        merging = min(int(_MERGING * count), int(_CHOICES_PER_MERGE * (count - wanted)), count - 1)
        merged = _merge_cheapest(first, second, cost, count, merging)
        renumberings.append(merged)
        totals = [np.bincount(merged, mean * sizes) for mean in means]
        sizes = np.bincount(merged, sizes).astype(np.float32)
        means = np.array(totals, np.float32) / sizes
        count = len(sizes)
        first, second = _distinct_pairs(merged[first], merged[second], count)
    pieces = np.arange(count)
    for merged in reversed(renumberings):
        pieces = pieces[merged]
    return pieces


def _distinct_pairs(first: Ints, second: Ints, count: int) -> tuple[Ints, Ints]:
    """Return each unordered pair of different numbers once."""
    apart = np.flatnonzero(first != second)
    first = first[apart]
    second = second[apart]
    bits = count.bit_length()
    keys = np.minimum(first, second) << bits | np.maximum(first, second)
    keys = np.sort(keys.astype(np.uint32 if bits <= 16 else np.int64))
    starts = np.flatnonzero(np.concatenate([[len(keys) > 0], keys[1:] != keys[:-1]]))
    pairs = keys[starts].astype(np.intp)
    return pairs >> bits, pairs & ((1 << bits) - 1)


def _merge_cheapest(first: Ints, second: Ints, cost: Floats, count: int, merging: int) -> Ints:
    """Return each piece's new number."""
    # Positive floats sort as their bits do. With no two keys equal, choices form no long cycle.
    keys = cost.view(np.int32).astype(np.int64) << 32
    keys |= np.arange(len(cost), dtype=np.uint32) * np.uint32(_SCRAMBLE)
    best = np.full(count, np.iinfo(np.int64).max)
    np.minimum.at(best, first, keys)
    np.minimum.at(best, second, keys)
    edge = (best.astype(np.uint32) * np.uint32(pow(_SCRAMBLE, -1, 1 << 32))).astype(np.intp)
    pieces = np.arange(count)
    parent = first[edge] + second[edge] - pieces
    stays = (best > np.partition(best, merging)[merging]) | (
        (parent[parent] == pieces) & (pieces < parent)
    )
    parent = np.where(stays, pieces, parent)
    while not np.array_equal(higher := parent[parent], parent):
        parent = higher
    numbers: Ints = (np.cumsum(stays) - 1)[parent]
    return numbers
