"""A way to turn an image or a volume: an order of its axes, and a direction for each."""

from dataclasses import dataclass

import numpy as np

from segtool.core.arrays import Array


@dataclass(frozen=True)
class Orientation:
    """New axis i is the old `axes[i]`, and runs backwards if `flips[i]`."""

    axes: tuple[int, ...]
    flips: tuple[bool, ...]

    @classmethod
    def unchanged(cls, axis_count: int) -> "Orientation":
        """Return the one that leaves everything as it is."""
        return cls(tuple(range(axis_count)), (False,) * axis_count)

    def is_unchanged(self) -> bool:
        """Tell whether it leaves everything as it is."""
        return self == self.unchanged(len(self.axes))

    def inverse(self) -> "Orientation":
        """Return the one that turns back."""
        axes = tuple(np.argsort(self.axes).tolist())
        return Orientation(axes, tuple(self.flips[axis] for axis in axes))

    def turn(self, values: Array, leading: int = 0) -> Array:
        """Return a view. The `leading` axes stay as they are, and so do any after the image's."""
        order = list(range(values.ndim))
        order[leading : leading + len(self.axes)] = [leading + axis for axis in self.axes]
        flipped = tuple(leading + axis for axis, flip in enumerate(self.flips) if flip)
        return np.flip(values.transpose(order), flipped)

    def turn_pixels(self, pixels: Array, shape: tuple[int, ...]) -> Array:
        """Return where (n, axes) pixels of an array of some shape come to lie."""
        pixels = pixels[:, self.axes]
        return np.where(self.flips, np.take(shape, self.axes) - 1 - pixels, pixels)

    def turn_span(self, span: tuple[slice, ...], shape: tuple[int, ...]) -> tuple[slice, ...]:
        """Likewise, for the index of a box."""
        return tuple(
            slice(shape[axis] - span[axis].stop, shape[axis] - span[axis].start)
            if flip
            else span[axis]
            for axis, flip in zip(self.axes, self.flips, strict=True)
        )

    def turn_box(self, box: tuple[int, ...], shape: tuple[int, ...]) -> tuple[int, ...]:
        """Return where a box in an array of some shape comes to lie. Its corners start with x."""
        corners = np.reshape(box, (2, -1))[:, ::-1][:, self.axes]
        corners = np.where(self.flips, np.take(shape, self.axes) - corners[::-1], corners)
        return tuple(corners[:, ::-1].ravel().tolist())


# Anticlockwise, by none to three quarters.
QUARTER_TURNS = (
    Orientation((0, 1), (False, False)),
    Orientation((1, 0), (True, False)),
    Orientation((0, 1), (True, True)),
    Orientation((1, 0), (False, True)),
)
