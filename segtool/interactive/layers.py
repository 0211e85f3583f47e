"""Which object lies on each pixel, and the way back from any change."""

from dataclasses import dataclass

import numpy as np

from segtool.core.arrays import Array, Bools
from segtool.core.resample import Span, span_of


@dataclass(frozen=True)
class Patch:
    """A box of both layers at one moment. Where a layer holds nothing, it is one zero."""

    span: Span
    owners: Array
    beneath: Array


class Layers:
    """The objects of one image. Each change adds to `patches` what it takes to undo it.

    Attributes:
        owners: Each pixel's object, or 0.
        beneath: The object that the owner took the pixel from. It gets back what is given up.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.owners: Array = np.zeros(shape, np.uint8)
        self.beneath: Array = np.zeros(shape, np.uint8)
        self.patches: list[Patch] = []

    def fill(self, owners: Array) -> None:
        """Start an image that has no object yet from everything at once."""
        nothing = np.zeros((), np.uint8)
        self.patches.append(Patch(self.whole(), nothing, nothing))
        self.owners = owners
        self.beneath = np.zeros(owners.shape, owners.dtype)

    def take(self, number: int, span: Span, pixels: Bools) -> None:
        """Give an object some pixels of a box."""
        self._make_room_for(number)
        owners, beneath = self._changing(span)
        np.copyto(beneath, owners, where=pixels & (owners != number))
        owners[pixels] = number

    def give_up(self, number: int, span: Span, pixels: Bools) -> None:
        """Take from an object some pixels of a box, also where it lies beneath another."""
        owners, beneath = self._changing(span)
        is_owned = pixels & (owners == number)
        np.copyto(owners, beneath, where=is_owned)
        beneath[is_owned | (pixels & (beneath == number))] = 0

    def clear(self, number: int) -> None:
        """Take all its pixels from an object."""
        if span := self.span_around(number):
            self.give_up(number, span, np.ones(self.owners[span].shape, bool))

    def renumber(self, number: int, span: Span, numbers: Array | int) -> None:
        """Give an object's pixels in a box to others, or to one. It lies beneath none then."""
        self._make_room_for(int(np.max(numbers)))
        owners, beneath = self._changing(span)
        np.copyto(owners, numbers, "unsafe", where=owners == number)
        beneath[(beneath == number) | (beneath == owners)] = 0

    def put(self, patch: Patch) -> None:
        """Make a box what a patch says."""
        self._make_room_for(int(max(patch.owners.max(), patch.beneath.max())))
        owners, beneath = self._changing(patch.span)
        owners[...] = patch.owners
        beneath[...] = patch.beneath

    def changed_since(self, count: int) -> Patch | None:
        """Return the box of all changes after the first so many, as it is now."""
        spans = [patch.span for patch in self.patches[count:]]
        if not spans:
            return None
        span = tuple(
            slice(min(side.start for side in sides), max(side.stop for side in sides))
            for sides in zip(*spans, strict=True)
        )
        return Patch(span, _kept(self.owners[span]), _kept(self.beneath[span]))

    def span_around(self, number: int) -> Span | None:
        """Return the box around an object, also where it lies beneath another."""
        return span_of((self.owners == number) | (self.beneath == number))

    def whole(self) -> Span:
        """Return the box of all pixels."""
        return tuple(slice(0, side) for side in self.owners.shape)

    def restore(self, count: int) -> None:
        """Undo changes until so many are left."""
        while len(self.patches) > count:
            patch = self.patches.pop()
            self.owners[patch.span] = patch.owners
            self.beneath[patch.span] = patch.beneath

    def _make_room_for(self, number: int) -> None:
        if number > np.iinfo(self.owners.dtype).max:
            self.owners = self.owners.astype(np.min_scalar_type(number))
            self.beneath = self.beneath.astype(self.owners.dtype)

    def _changing(self, span: Span) -> tuple[Array, Array]:
        owners = self.owners[span]
        beneath = self.beneath[span]
        self.patches.append(Patch(span, _kept(owners), _kept(beneath)))
        return owners, beneath


def _kept(values: Array) -> Array:
    """Return a copy or, since most of what lies beneath is nothing, one zero."""
    return values.copy() if values.any() else np.zeros((), np.uint8)
