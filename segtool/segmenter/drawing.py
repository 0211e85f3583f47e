"""Draw samples from one image of a series: on its strokes, in its refined mask, and anywhere."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from segtool.core.arrays import Array, Floats, Ints
from segtool.core.image import Image
from segtool.core.notes import collecting
from segtool.core.prompts import Prompts
from segtool.learn.labels import draw, training_rows
from segtool.segmenter.defaults import image_settings
from segtool.segmenter.recipe import TILE, Description
from segtool.segmenter.refining import features_for, refine
from segtool.segmenter.samples import some_pixels

_MOST_TILES = 4


@dataclass(frozen=True)
class Samples:
    """Samples with their classes, and the part of the strokes or the image that each is from."""

    raw: Floats
    labels: Ints
    halves: Ints
    images: Ints

    def __getitem__(self, rows: Array) -> "Samples":
        return Samples(*(own[rows] for own in vars(self).values()))

    @staticmethod
    def joined(parts: "list[Samples]") -> "Samples":
        """Return all together."""
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Samples(*map(np.concatenate, columns))


def scribbled_samples(
    image: Description, prompts: Prompts, number: int, per_class: int, rng: Generator
) -> tuple[Samples, Ints]:
    """Draw from each class's scribbles, and return the flat positions too."""
    pixels = some_pixels(prompts, per_class, 0, rng)
    labels = prompts.scribbles[np.divmod(pixels, image.shape[1])].astype(np.intp) - 1
    rows = training_rows(labels, per_class, 0, rng)
    pixels, labels = pixels[rows], labels[rows]
    halves = halves_of(pixels, labels, prompts)
    return Samples(image.at(pixels), labels, halves, np.full(len(pixels), number)), pixels


def unlabelled_samples(
    image: Description, valid: Array | None, count: int, rng: Generator
) -> Floats:
    """Draw from anywhere in a few of an image's tiles."""
    tiles = image.tiles()
    corners = np.array([[own.start for own in tile] for tile in tiles])
    corners = rng.choice(corners[draw(np.arange(len(tiles)), _MOST_TILES, rng)], count)
    y, x = rng.integers(corners, np.minimum(corners + TILE, image.shape)).T
    kept = slice(None) if valid is None or not valid[y, x].any() else valid[y, x]
    return image.at((y * image.shape[1] + x)[kept])


def halves_of(pixels: Ints, labels: Ints, prompts: Prompts) -> Ints:
    """Part each class's scribbles in two, across their longer extent, and say where pixels lie."""
    known, owners = prompts.some_scribbled(2000)
    width, halves = prompts.scribbles.shape[1], np.zeros(len(pixels), np.intp)
    for k in np.unique(owners):
        places = np.array(np.divmod(known[owners == k], width))
        axis = int(places.var(axis=1).argmax())
        halves[labels == k] = np.divmod(pixels[labels == k], width)[axis] > np.median(places[axis])
    return halves


def half_of(prompts: Prompts, half: int) -> Prompts:
    """Return the prompts with one half of each class's scribbles."""
    scribbles = np.zeros_like(prompts.scribbles)
    for pixels, owners in prompts.scribbled():
        scribbles.flat[pixels] = (owners + 1) * (halves_of(pixels, owners, prompts) == half)
    return replace(prompts, scribbles=scribbles)


def is_refinable(prompts: Prompts) -> bool:
    """Tell whether a mask could say more. It could not show a class that has no stroke."""
    counts = prompts.counts()
    return bool(counts.min() > 1 and counts.sum() < prompts.scribbles.size / 2)


def refined(image: Image, prompts: Prompts, seed: int) -> Prompts:
    """Return the image's own mask, as scribbles on every pixel that has data."""
    settings = image_settings(seed=seed)
    with collecting():  # Notes on masks that nobody sees would only puzzle.
        found = refine(features_for(image, settings), prompts, settings)
    numbers = found.labels_among(prompts.classes) + 1
    return replace(prompts, scribbles=numbers if image.valid is None else numbers * image.valid)
