"""Describe pixels as rows of numbers, for a learner that knows nothing of images."""

import numpy as np

from segtool.core.arrays import Array, Floats, Ints
from segtool.core.resample import box_blur
from segtool.features.colour import colour_planes

_BANK_RADII = (1, 2, 4, 8)  # In pixels of the working size.
# Added to each plane's standard deviation, so that a flat one is not blown up.
_MIN_SPREAD = np.float32(1e-3)
# A plane with this standard deviation keeps it, which is about that of colour in CIELAB / 100.
_USUAL_SPREAD = 0.1


def colour_rows(levels: Array, pixels: Ints, position: float) -> Floats:
    """Return colour and weighted position for the pixels at some flat positions."""
    colours = colour_planes(levels.reshape(len(levels), -1).take(pixels, axis=1))
    return np.vstack([colours, positions_of(pixels, levels.shape[1:]) * np.float32(position)]).T


def bank_rows(bank: Floats, pixels: Ints, position: float) -> Floats:
    """Return the bank's values and weighted position for some of its own pixels."""
    positions = positions_of(pixels, bank.shape[1:]) * np.float32(position)
    return np.vstack([bank.reshape(len(bank), -1)[:, pixels], positions]).T


def positions_of(pixels: Ints, shape: tuple[int, ...]) -> Floats:
    """Return (2, pixels): y and x over the longer side."""
    return np.array(np.unravel_index(pixels, shape), np.float32) / np.float32(max(shape))


def bank_planes(colours: Floats) -> Floats:
    """Return colour, and at four scales its mean, local contrast and directional texture."""
    grey = colours[0] if len(colours) == 3 else colours.mean(axis=0)
    down = np.abs(np.diff(grey, axis=-2, append=grey[..., -1:, :]))
    across = np.abs(np.diff(grey, axis=-1, append=grey[..., -1:]))
    planes = [colours]
    for radius in _BANK_RADII:
        mean = box_blur(colours, radius)
        contrast = np.sqrt(((colours - mean) ** 2).sum(axis=0))
        planes += [mean, box_blur(np.stack([contrast, down, across]), radius)]
    bank = np.concatenate(planes)
    # Texture varies far less than colour. Half-way to equal spreads suits both.
    spreads = bank.std(axis=tuple(range(1, bank.ndim)), keepdims=True) + _MIN_SPREAD
    scaled: Floats = bank * np.sqrt(_USUAL_SPREAD / spreads / len(bank) * 3)
    return scaled
