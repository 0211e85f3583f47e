"""Draw samples from one image of a series: on its strokes, or anywhere."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from segtool.classifier.features import TILE, PixelFeatures
from segtool.core.arrays import EIGHT_NEIGHBOURS, Array, Floats, Ints
from segtool.core.prompts import Prompts
from segtool.core.resample import pooled
from segtool.learn.labels import draw, training_rows
from segtool.methods.samples import random_pixels

# So many of a class's scribbled pixels are enough to find their median.
_MEDIAN_PIXELS = 2000
# Strokes are told apart on a grid of at most so many pixels.
_STROKE_GRID_PIXELS = 4_000_000
# In a mask, a pixel is on a border if another class lies within so many pixels.
_BORDER_PIXELS = 3


@dataclass(frozen=True)
class Samples:
    """Labelled samples. Each array has a row for each.

    Attributes:
        raw: Their features, not yet weighed.
        halves: 0 or 1, the half of its class's strokes that each lies in.
        strokes: The number of the stroke that each lies on, among its class's in its image.
        images: The number of the image that each is from.
    """

    raw: Floats
    labels: Ints
    halves: Ints
    strokes: Ints
    images: Ints

    def __getitem__(self, rows: Array) -> "Samples":
        return Samples(*(column[rows] for column in vars(self).values()))

    @staticmethod
    def joined(parts: "list[Samples]") -> "Samples":
        """Return all together."""
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Samples(*map(np.concatenate, columns))


def scribbled_pixels(prompts: Prompts, per_class: int, rng: Generator) -> Ints:
    """Draw flat positions from each class's scribbles."""
    pixels = random_pixels(prompts, per_class, 0, rng)
    return pixels[training_rows(_labels_at(pixels, prompts), per_class, 0, rng)]


def mask_pixels(mask: Prompts, per_class: int, rng: Generator) -> Ints:
    """Draw half from anywhere in each class, and half from its borders.

    Borders are few pixels, but they are all that a mask teaches beyond strokes.
    """
    side = 2 * _BORDER_PIXELS + 1
    ids = mask.scribbles
    is_border = ndimage.maximum_filter(ids, side) != ndimage.minimum_filter(ids, side)
    anywhere = scribbled_pixels(mask, per_class // 2 + 1, rng)
    if not (is_border & (ids > 0)).any():
        return anywhere
    borders = replace(mask, scribbles=ids * is_border)
    return np.append(anywhere, scribbled_pixels(borders, per_class // 2 + 1, rng))


def samples_at(
    pixels: Ints, features: PixelFeatures, prompts: Prompts, image_number: int
) -> Samples:
    """Return the samples at some flat positions of scribbles."""
    labels = _labels_at(pixels, prompts)
    return Samples(
        raw=features.at(pixels),
        labels=labels,
        halves=_halves_of(pixels, labels, prompts),
        strokes=_strokes_of(pixels, labels, prompts),
        images=np.full(len(pixels), image_number),
    )


def unlabelled_samples(
    features: PixelFeatures, valid: Array | None, count: int, tile_count: int, rng: Generator
) -> Floats:
    """Draw from anywhere in a few of an image's tiles."""
    corners = np.array([[span.start for span in tile] for tile in features.tiles()])
    corners = rng.choice(corners[draw(np.arange(len(corners)), tile_count, rng)], count)
    y, x = rng.integers(corners, np.minimum(corners + TILE, features.shape)).T
    has_data = slice(None) if valid is None or not valid[y, x].any() else valid[y, x]
    return features.at((y * features.shape[1] + x)[has_data])


def half_of(prompts: Prompts, half: int) -> Prompts:
    """Return the prompts with one half of each class's scribbles."""
    scribbles = np.zeros_like(prompts.scribbles)
    for pixels, labels in prompts.scribbled():
        scribbles.flat[pixels] = (labels + 1) * (_halves_of(pixels, labels, prompts) == half)
    return replace(prompts, scribbles=scribbles)


def _labels_at(pixels: Ints, prompts: Prompts) -> Ints:
    return prompts.scribbles.flat[pixels].astype(np.intp) - 1


def _strokes_of(pixels: Ints, labels: Ints, prompts: Prompts) -> Ints:
    """Number each class's connected scribbles from 0, and say which of them pixels lie on."""
    step = int((prompts.scribbles.size / _STROKE_GRID_PIXELS) ** 0.5) + 1
    cells = np.array(np.divmod(pixels, prompts.scribbles.shape[1])) // step
    strokes = np.zeros(len(pixels), np.intp)
    for k in np.unique(labels):
        parts, _ = ndimage.label(pooled(prompts.scribbles == k + 1, step), EIGHT_NEIGHBOURS)
        _, strokes[labels == k] = np.unique(parts[*cells[:, labels == k]], return_inverse=True)
    return strokes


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
