"""Draw samples from one image of a series: on its strokes, or anywhere."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from segtool.classifier.features import TILE, PixelFeatures
from segtool.core.arrays import Array, Floats, Ints
from segtool.core.prompts import Prompts
from segtool.learn.labels import draw, training_rows
from segtool.methods.samples import random_pixels

# Unlabelled samples come from so many of an image's tiles, so that a huge image costs no more.
_MAX_TILES = 4
# So many of a class's scribbled pixels are enough to find their median.
_MEDIAN_PIXELS = 2000


@dataclass(frozen=True)
class Samples:
    """Labelled samples. Each array has a row for each.

    Attributes:
        raw: Their features, not yet weighed.
        halves: 0 or 1, the half of its class's strokes that each lies in.
        images: The number of the image that each is from.
    """

    raw: Floats
    labels: Ints
    halves: Ints
    images: Ints

    def __getitem__(self, rows: Array) -> "Samples":
        return Samples(*(column[rows] for column in vars(self).values()))

    @staticmethod
    def joined(parts: "list[Samples]") -> "Samples":
        """Return all together."""
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Samples(*map(np.concatenate, columns))


def scribbled_samples(
    features: PixelFeatures, prompts: Prompts, image_number: int, per_class: int, rng: Generator
) -> tuple[Samples, Ints]:
    """Draw from each class's scribbles, and return the flat positions too."""
    pixels = random_pixels(prompts, per_class, 0, rng)
    labels = prompts.scribbles[np.divmod(pixels, features.shape[1])].astype(np.intp) - 1
    rows = training_rows(labels, per_class, 0, rng)
    pixels = pixels[rows]
    labels = labels[rows]
    halves = _halves_of(pixels, labels, prompts)
    return Samples(features.at(pixels), labels, halves, np.full(len(pixels), image_number)), pixels


def unlabelled_samples(
    features: PixelFeatures, valid: Array | None, count: int, rng: Generator
) -> Floats:
    """Draw from anywhere in a few of an image's tiles."""
    corners = np.array([[span.start for span in tile] for tile in features.tiles()])
    corners = rng.choice(corners[draw(np.arange(len(corners)), _MAX_TILES, rng)], count)
    y, x = rng.integers(corners, np.minimum(corners + TILE, features.shape)).T
    has_data = slice(None) if valid is None or not valid[y, x].any() else valid[y, x]
    return features.at((y * features.shape[1] + x)[has_data])


def half_of(prompts: Prompts, half: int) -> Prompts:
    """Return the prompts with one half of each class's scribbles."""
    scribbles = np.zeros_like(prompts.scribbles)
    for pixels, labels in prompts.scribbled():
        scribbles.flat[pixels] = (labels + 1) * (_halves_of(pixels, labels, prompts) == half)
    return replace(prompts, scribbles=scribbles)


def _halves_of(pixels: Ints, labels: Ints, prompts: Prompts) -> Ints:
    """Split each class's scribbles across their longer extent, and say which side pixels lie on."""
    scribbled, scribbled_labels = prompts.some_scribbled(_MEDIAN_PIXELS)
    width = prompts.scribbles.shape[1]
    halves = np.zeros(len(pixels), np.intp)
    for k in np.unique(scribbled_labels):
        coordinates = np.array(np.divmod(scribbled[scribbled_labels == k], width))
        axis = int(coordinates.var(axis=1).argmax())
        median = np.median(coordinates[axis])
        halves[labels == k] = np.divmod(pixels[labels == k], width)[axis] > median
    return halves
