"""What a classifier sees of an image, tile by tile, so that any size fits in memory."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from segtool.classifier.exposure import Levelling, Levels
from segtool.core.arrays import Array, Floats, Ints
from segtool.core.errors import InputError
from segtool.core.image import Image
from segtool.core.levels import displayed
from segtool.features.filters import MARGIN, OCTAVES, FilterBank, interpolated, layout

# Pixels a side. The filter bank of such a tile takes about 100 MiB.
TILE = 1024
Tile: TypeAlias = tuple[slice, slice]


@dataclass(frozen=True, eq=False)
class FeatureConfig:
    """How pixels become samples.

    Attributes:
        bands: How many the images have.
        weights: For the filter bank's features and then DINOv2's. They scale all images alike.
        projection: From DINOv2's patch features to a few, or (0, 0) without that model.
        levelling: How each image is levelled first, or None if all have the same exposure.
    """

    bands: int
    weights: Floats
    projection: Floats
    levelling: Levelling | None = None

    @cached_property
    def used(self) -> Ints:
        """Return the features that count."""
        return np.flatnonzero(self.weights)

    @cached_property
    def octaves(self) -> int:
        """Return how many of the filter bank's octaves count."""
        octave_of_feature, _ = layout(self.bands)
        is_used = self.weights[: len(octave_of_feature)] > 0
        return int(octave_of_feature[is_used].max(initial=0)) + 1

    def samples(self, raw: Floats) -> Floats:
        """Select and weigh (n, features)."""
        return np.asarray(raw[:, self.used] * self.weights[self.used], np.float32)


class PixelFeatures:
    """The features of one flat image, computed where they are asked for.

    Attributes:
        patches: (features, rows, columns) from DINOv2, if any, to spread over the pixels.
    """

    def __init__(self, pixels: Array, patches: Floats, levels: Levels | None = None) -> None:
        self._pixels = pixels
        self._levels = levels
        self.patches = patches
        self.shape = pixels.shape[:2]

    @classmethod
    def of(
        cls, image: Image, patches: Floats, projection: Floats, levels: Levels | None
    ) -> "PixelFeatures":
        """Return an image's features, with its patches projected to a few."""
        return cls(image.flattened(), np.tensordot(projection.T, patches, 1), levels)

    def pixels_in(self, tile: Tile) -> Array:
        """Return a tile's (h, w, bands) pixels, levelled if the series is."""
        pixels = self._pixels[tile]
        return pixels if self._levels is None else self._levels.applied(pixels)

    def tiles(self) -> list[Tile]:
        """Return squares that cover the image."""
        rows, columns = (
            [slice(start, min(start + TILE, side)) for start in range(0, side, TILE)]
            for side in self.shape
        )
        return [(down, across) for down in rows for across in columns]

    def padded(self, tile: Tile, margin: int) -> Tile:
        """Return a tile with a margin, within the image."""
        down, across = (
            slice(max(span.start - margin, 0), min(span.stop + margin, side))
            for span, side in zip(tile, self.shape, strict=True)
        )
        return down, across

    def at(self, pixels: Ints) -> Floats:
        """Return (n, features) for some flat positions."""
        y, x = np.divmod(pixels, self.shape[1])
        responses = np.empty((len(layout(self._pixels.shape[2])[0]), len(y)), np.float32)
        for down, across in self.tiles():
            in_tile = (y // TILE == down.start // TILE) & (x // TILE == across.start // TILE)
            if in_tile.any():
                rows, columns = self.padded((down, across), MARGIN)
                bank = FilterBank(self.pixels_in((rows, columns)), OCTAVES)
                responses[:, in_tile] = bank.at(y[in_tile] - rows.start, x[in_tile] - columns.start)
        y_scale, x_scale = np.divide(self.patches.shape[1:], self.shape)
        patches = interpolated(self.patches, (y + 0.5) * y_scale, (x + 0.5) * x_scale)
        return np.vstack([responses, patches]).T

    def patches_in(self, tile: Tile) -> Floats:
        """Return DINOv2's features at a tile's pixels, as `at` would."""
        down, across = map(_interpolation_matrix, tile, self.shape, self.patches.shape[1:])
        return np.asarray(down.T @ self.patches @ across)


def patches_of(image: Image, pretrained: str | None) -> Floats:
    """Return DINOv2's features as (features, rows, columns), or none."""
    if pretrained is None:
        return np.zeros((0, 1, 1), np.float32)
    from segtool.pretrained import dinov2

    return np.moveaxis(dinov2.encode(pretrained, displayed(image.flattened(), image.valid)), -1, 0)


def check_bands(image: Image, bands: int) -> None:
    """Refuse an image that a model cannot compare with the others."""
    if image.bands != bands:
        raise InputError(
            f"{image.name} has {image.bands} band{'s' * (image.bands > 1)}, but the model learns "
            f"from {bands}; save all images alike, or choose the same ones with --bands."
        )


def _interpolation_matrix(span: slice, pixels: int, patches: int) -> Floats:
    """Return each patch's weight at each pixel of a span, along a side of so many of both."""
    places = (np.arange(span.start, span.stop) + 0.5) * patches / pixels
    return interpolated(np.eye(patches, dtype=np.float32)[..., None], places, 0 * places)
