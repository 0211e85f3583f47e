"""What a learner sees of an image: one sample for each superpixel, or for each pixel."""

import numpy as np
from numpy.random import Generator

from segtool.core.arrays import Floats, Ints
from segtool.core.prompts import Prompts
from segtool.core.resample import under
from segtool.core.settings import Settings
from segtool.features.cache import ImageFeatures
from segtool.features.pixels import bank_rows, colour_rows
from segtool.learn.labels import UNLABELLED, training_rows

# Beside twice the pixels that are wanted, so many more are drawn, so that chance leaves enough.
_SPARE_SCRIBBLED = 30
_SPARE_UNMARKED = 100
# For each unmarked pixel that is wanted, at most so many are tried.
_MAX_TRIES = 20


def labelled_samples(
    features: ImageFeatures, prompts: Prompts, settings: Settings, rng: Generator
) -> tuple[Floats, Ints]:
    """Draw as many of one image's samples as the settings allow, and return their labels too."""
    labels: Ints
    if settings.refine:
        most = settings["sample.per_class"], settings["sample.unlabelled"]
        superpixels = features.superpixels()
        scribbled = prompts.counts_in(superpixels.ids, superpixels.count) > 0
        labels, places = np.nonzero(
            np.vstack([scribbled, ~scribbled.any(axis=0) & superpixels.valid])
        )
        labels[labels == len(scribbled)] = UNLABELLED
        rows = training_rows(labels, *most, rng)
        return superpixel_samples(features, settings)[places[rows]], labels[rows]
    pixels, labels = labelled_pixels(features, prompts, settings, rng)
    return samples_at(features, settings, pixels), labels


def labelled_pixels(
    features: ImageFeatures, prompts: Prompts, settings: Settings, rng: Generator
) -> tuple[Ints, Ints]:
    """Return the flat positions and labels of the pixels that a published method learns from."""
    most = settings["sample.per_class"], settings["sample.unlabelled"]
    pixels = random_pixels(prompts, *most, rng)
    if features.image.valid is not None:
        pixels = pixels[features.image.valid[np.unravel_index(pixels, features.image.shape)]]
    labels = prompts.scribbles[np.unravel_index(pixels, features.image.shape)].astype(np.intp) - 1
    rows = training_rows(labels, *most, rng)
    return pixels[rows], labels[rows]


def superpixel_samples(features: ImageFeatures, settings: Settings) -> Floats:
    """Return a row for each superpixel."""
    superpixels = features.superpixels()
    bank = settings["features.set"] == "bank"
    appearance = superpixels.means(features.bank()) if bank else superpixels.features
    return np.vstack([appearance, superpixels.positions * settings["features.position"]]).T


def at_full_size(settings: Settings) -> bool:
    """Tell whether each pixel has a sample of its own, and not one from the working size."""
    return not settings.refine and settings["features.set"] == "colour"


def working_samples(features: ImageFeatures, settings: Settings) -> tuple[Floats, Ints]:
    """Return the samples at the working size, and a map of which one stands for each pixel."""
    if settings.refine:
        return superpixel_samples(features, settings), features.superpixels().ids
    pixels = np.arange(features.bank()[0].size)
    samples = bank_rows(features.bank(), pixels, settings["features.position"])
    return samples, pixels.reshape(features.working_shape)


def samples_at(features: ImageFeatures, settings: Settings, pixels: Ints) -> Floats:
    """Return the samples that decide the pixels at some flat positions."""
    if at_full_size(settings):
        return colour_rows(features.pyramid[0], pixels, settings["features.position"])
    samples, sample_map = working_samples(features, settings)
    chosen: Floats = samples[under(sample_map, pixels, features.image.shape)]
    return chosen


def random_pixels(prompts: Prompts, per_class: int, unmarked: int, rng: Generator) -> Ints:
    """Return flat positions of random pixels, with at least about so many of each kind."""
    scribbles = prompts.scribbles
    counts = prompts.counts()
    size = scribbles.size
    chance = (2 * per_class + _SPARE_SCRIBBLED) / np.maximum(counts, 1)
    drawn = [at[rng.random(len(at)) < chance[classes]] for at, classes in prompts.scribbled()]
    tries = unmarked * size // max(size - counts.sum(), size // _MAX_TRIES, 1)
    anywhere = rng.choice(size, min(tries + _SPARE_UNMARKED, size), replace=False)
    blank = scribbles[np.unravel_index(anywhere, scribbles.shape)] == 0
    return np.concatenate([*drawn, anywhere[blank]])
