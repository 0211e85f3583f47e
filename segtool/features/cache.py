"""All that is worked out from an image alone, and so serves any prompts."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from segtool.core.arrays import Floats
from segtool.core.image import Image
from segtool.core.levels import levels_of
from segtool.core.resample import pyramid_of, resize_ids, shape_within, shrink
from segtool.features.colour import colour_planes
from segtool.features.pixels import bank_planes
from segtool.features.superpixels import Superpixels, superpixels_of

_Value = TypeVar("_Value")
_PIXELS_A_SUPERPIXEL = 17


class ImageFeatures:
    """Each is made on first use. `pyramid` holds the levels and their halvings, finest first."""

    def __init__(self, image: Image, superpixels: int) -> None:
        self.image, self._count = image, superpixels
        self.working_shape = shape_within(image.shape, superpixels * _PIXELS_A_SUPERPIXEL)
        self.pyramid = pyramid_of(
            levels_of(image.flattened(), image.valid), superpixels * _PIXELS_A_SUPERPIXEL
        )
        self._kept: dict[Hashable, Any] = {}

    def kept(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        """Return what `make` gives, calling it only the first time."""
        if key not in self._kept:
            self._kept[key] = make()
        value: _Value = self._kept[key]
        return value

    def colours(self) -> Floats:
        """Return colour planes at the working size."""
        return self.kept(
            "colours", lambda: colour_planes(shrink(self.pyramid[-1], self.working_shape))
        )

    def bank(self) -> Floats:
        """Return colour and texture planes at the working size."""
        return self.kept("bank", lambda: bank_planes(self.colours()))

    def superpixels(self) -> Superpixels:
        """Return the superpixels that refinement works on."""

        def make() -> Superpixels:
            valid = self.image.valid
            small = None if valid is None else resize_ids(valid, self.working_shape)
            return superpixels_of(self.colours(), self._count, small)

        return self.kept("superpixels", make)
