"""The steps that join, split, delete or replace objects, and what becomes of their prompts."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from segtool.core import steps
from segtool.core.arrays import Array, Floats
from segtool.core.prompts import slices_of
from segtool.interactive.history import Entry, pixel_entries
from segtool.interactive.layers import Layers, Patch


def regroup(step: steps.Regrouping, layers: Layers, spacing: Floats, free: int) -> range:
    """Change the pixels. Return the numbers of a split's new objects, which start at `free`."""
    if isinstance(step, steps.Instances):
        layers.put(Patch(layers.whole(), step.values, np.zeros((), np.uint8)))
    elif isinstance(step, steps.Delete):
        layers.clear(step.instance)
    elif span := layers.span_around(step.instance):
        if isinstance(step, steps.Join):
            layers.renumber(step.instance, span, step.into)
        else:
            from segtool.objects.splitting import pieces_of  # Slow to import.

            pieces = pieces_of(layers.owners[span] == step.instance, spacing)
            numbers = np.where(pieces > 1, pieces - 2 + free, step.instance)
            steps.checked_instance(int(numbers.max()))
            layers.renumber(step.instance, span, numbers)
            return range(free, free + int(pieces.max()) - 1)
    return range(0)


def reassigned(
    history: Sequence[Entry], old: Collection[int], new: Collection[int], owners: Array
) -> list[Entry]:
    """Return the prompts, with those of the `old` objects given to the `new` ones.

    A prompt on an object goes to the one that it lies on, and a prompt against one goes to all.
    Whatever the new objects contradict is left out.
    """
    found: list[Entry] = []
    for entry in history:
        if entry.labels.keys().isdisjoint(old):
            found.append(entry)
        elif entry.box is not None:
            found += _box_for(entry, new, owners)
        else:
            for part in pixel_entries(entry):
                found += _pixels_for(part, old, new, owners)
    return found


def _box_for(entry: Entry, new: Collection[int], owners: Array) -> Iterator[Entry]:
    """A box stays only if one object is left, and lies in it."""
    assert entry.box is not None
    if len(new) == 1:
        (number,) = new
        inside = owners == number
        if np.count_nonzero(inside[slices_of(entry.box)]) == np.count_nonzero(inside):
            yield replace(entry, labels={number: None})


def _pixels_for(
    entry: Entry, old: Collection[int], new: Collection[int], owners: Array
) -> Iterator[Entry]:
    assert entry.pixels is not None
    others = [number for number in entry.labels if number not in old]
    under = owners[*entry.pixels.T]
    is_on_new = np.isin(under, list(new))
    if not entry.is_positive:
        if (others or new) and not is_on_new.all():
            yield replace(
                entry, labels=dict.fromkeys([*others, *new]), pixels=entry.pixels[~is_on_new]
            )
    elif others:
        yield entry
    else:
        for number in np.unique(under[is_on_new]).tolist():
            yield replace(entry, labels={number: None}, pixels=entry.pixels[under == number])
