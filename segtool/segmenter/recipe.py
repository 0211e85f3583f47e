"""What a trained model sees of an image, tile by tile, so that any size fits in memory."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from segtool.core.arrays import Array, Floats, Ints
from segtool.core.errors import InputError
from segtool.core.image import Image
from segtool.core.levels import displayed
from segtool.features.filters import MARGIN, OCTAVES, FilterBank, interpolated, layout

TILE = 1024
Tile: TypeAlias = tuple[slice, slice]


@dataclass(frozen=True, eq=False)
class Recipe:
    """How pixels become samples, and scores become labels.

    Attributes:
        bands: How many the images have.
        weights: For each of the bank's features and then the patches'. They scale all images alike.
        projection: From a pretrained model's patch features to a few, or (0, 0) without one.
        leanings: What is added to each class's score, for how common it is.
        smoothing: The radius over which scores are averaged, in pixels.
        edge: The step in brightness from which smoothing stops.
    """

    bands: int
    weights: Floats
    projection: Floats
    leanings: Floats
    edge: float
    smoothing: int = 0

    @cached_property
    def used(self) -> Ints:
        """Return the features that count."""
        return np.flatnonzero(self.weights)

    @cached_property
    def octaves(self) -> int:
        """Return how many of the bank's octaves count."""
        own = layout(self.bands)[0]
        return int(own[self.weights[: len(own)] > 0].max(initial=0)) + 1

    def samples(self, raw: Floats) -> Floats:
        """Weigh (n, features)."""
        return np.asarray(raw[:, self.used] * self.weights[self.used], np.float32)


class Description:
    """An image's pixels, and any (features, rows, columns) of patches that are spread over them."""

    def __init__(self, pixels: Array, patches: Floats) -> None:
        self.pixels, self.patches, self.shape = pixels, patches, pixels.shape[:2]

    def tiles(self) -> list[Tile]:
        """Return squares that cover the image."""
        rows, columns = (
            [slice(start, min(start + TILE, side)) for start in range(0, side, TILE)]
            for side in self.shape
        )
        return [(down, across) for down in rows for across in columns]

    def grown(self, tile: Tile, margin: int) -> Tile:
        """Return a tile with a margin, within the image."""
        down, across = (
            slice(max(own.start - margin, 0), min(own.stop + margin, side))
            for own, side in zip(tile, self.shape, strict=True)
        )
        return down, across

    def at(self, pixels: Ints) -> Floats:
        """Return (n, features) for some flat positions."""
        y, x = np.divmod(pixels, self.shape[1])
        found = np.empty((len(layout(self.pixels.shape[2])[0]), len(y)), np.float32)
        for down, across in self.tiles():
            own = (y // TILE == down.start // TILE) & (x // TILE == across.start // TILE)
            if own.any():
                window = self.grown((down, across), MARGIN)
                bank = FilterBank(self.pixels[window], OCTAVES)
                found[:, own] = bank.at(y[own] - window[0].start, x[own] - window[1].start)
        scale = np.divide(self.patches.shape[1:], self.shape)
        patches = interpolated(self.patches, (y + 0.5) * scale[0], (x + 0.5) * scale[1])
        return np.vstack([found, patches]).T

    def patches_in(self, tile: Tile) -> Floats:
        """Return the patches' features at a tile's pixels, as `at` would."""
        down, across = (
            interpolated(np.eye(count, dtype=np.float32)[..., None], places, 0 * places)
            for own, side, count in zip(tile, self.shape, self.patches.shape[1:], strict=True)
            for places in [(np.arange(own.start, own.stop) + 0.5) * count / side]
        )
        return np.asarray(down.T @ self.patches @ across)


def patches_of(image: Image, pretrained: str | None) -> Floats:
    """Return DINOv2's features as (features, rows, columns), or none."""
    if pretrained is None:
        return np.zeros((0, 1, 1), np.float32)
    from segtool.pretrained.runtime import networks_of

    (tokens,) = networks_of(pretrained, "dinov2").encode(displayed(image.flattened(), image.valid))
    return tokens.T.reshape(-1, *[round(len(tokens) ** 0.5)] * 2)


def described(image: Image, patches: Floats, projection: Floats) -> Description:
    """Return an image with its patches brought to a few features."""
    return Description(image.flattened(), np.tensordot(projection.T, patches, 1))


def check_bands(image: Image, bands: int) -> None:
    """Refuse an image that a model cannot compare with the others."""
    if (own := image.bands) != bands:
        raise InputError(
            f"{image.name} has {own} band{'s' * (own > 1)}, but the model learns from {bands}; "
            "save all images alike, or choose the same ones with --bands."
        )
