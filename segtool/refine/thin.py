"""Follow, at full size, what is too thin to show in the superpixels: a wire, a crack, a vessel."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from segtool.core.arrays import Array, Bools, Floats, Ints
from segtool.core.levels import TOP_LEVEL
from segtool.core.prompts import Prompts
from segtool.core.threads import in_parallel, strips
from segtool.features.cache import ImageFeatures
from segtool.refine.strokes import connected

_LEAST_CONTRAST = 0.1 * TOP_LEVEL
_STEADINESS = 4  # The contrast over the spread of a stroke's own colours.
_LEAST_RUN = 4  # Superpixels.
_MOSTLY = 0.7  # Of a class's scribbles.
_MOST_COLOURS = 8
_MOST_PROBES = 5000


@dataclass(frozen=True)
class Thin:
    """Strokes that lie on something much narrower than their superpixels.

    Attributes:
        under: (classes, n), the superpixels that such strokes cross.
        colours: For each such stroke, its class, its levels and its contrast.
    """

    under: Bools
    colours: list[tuple[int, Floats, float]]


def thin_strokes(features: ImageFeatures, prompts: Prompts) -> Thin | None:
    """Find runs of superpixels whose scribbled pixels are alike, and unlike their other ones."""
    superpixels, levels = features.superpixels(), features.pyramid[0]
    surround = features.kept("surround", lambda: superpixels.means(features.working_levels()))
    pixels, owners = prompts.some_scribbled(_MOST_PROBES)
    cells = owners * superpixels.count + prompts.cells_of(pixels, superpixels.ids)
    values, size = (
        levels.reshape(len(levels), -1)[:, pixels].astype(float),
        len(prompts.classes) * superpixels.count,
    )
    counts = np.bincount(cells, None, size)
    means, squares = (
        np.array([np.bincount(cells, row, size) for row in rows]) / np.maximum(counts, 1)
        for rows in (values, values**2)
    )
    contrast = np.sqrt(((means - np.tile(surround, len(prompts.classes))) ** 2).mean(axis=0))
    spread = np.sqrt((squares - means**2).mean(axis=0).clip(0))
    unlike = (
        (counts > 0) & (contrast > np.maximum(_LEAST_CONTRAST, _STEADINESS * spread))
    ).reshape(-1, superpixels.count)
    under, runs = np.zeros_like(unlike), []
    for k in np.flatnonzero(unlike.sum(axis=1) >= _LEAST_RUN).tolist():
        parts = superpixels.graph.parts(unlike[k])
        for part in np.flatnonzero(np.bincount(parts[unlike[k]]) >= _LEAST_RUN):
            own = np.flatnonzero(parts == part) + k * superpixels.count
            colour, least = np.median(means[:, own], axis=1), float(np.median(contrast[own]))
            if np.median(np.abs(means[:, own].T - colour)) < least / _STEADINESS:
                # Also where the stroke only grazes a superpixel, or one holds more of the thing.
                same = np.abs(means.T - colour).mean(axis=1) < least / 2
                under[k] |= (same & (counts > 0) & (contrast > least / 3)).reshape(under.shape)[k]
                runs.append((len(own), (k, colour, least)))
    if features.image.is_volume:  # A wall in a scan is thin in places, and its colour leads astray.
        drawn = counts.reshape(under.shape)
        under[(drawn * under).sum(axis=1) < _MOSTLY * drawn.sum(axis=1)] = False
        runs = [run for run in runs if under[run[1][0]].any()]
    longest = [colour for _, colour in sorted(runs, key=lambda run: -run[0])[:_MOST_COLOURS]]
    return Thin(under, longest) if runs else None


def followed(features: ImageFeatures, prompts: Prompts, thin: Thin) -> Array:
    """Return the scribbles, grown along the pixels that look like them on something narrow."""
    levels, superpixels = features.pyramid[0], features.superpixels()
    grown, shape, spacing = prompts.scribbles.copy(), features.image.shape, features.image.spacing
    side = (grown.size * spacing.prod() / superpixels.count) ** (1 / len(shape))
    reaches = np.diag(np.round(side / spacing / 2).astype(np.intp) + 1)

    def narrow(k: int, colour: Floats, contrast: float, rows: slice) -> Ints:
        def alike(values: Array) -> Bools:
            gaps = sum(
                (band - np.float32(own)) ** 2 for band, own in zip(values, colour, strict=True)
            )
            return np.asarray(gaps < len(levels) * (contrast / 2) ** 2)

        pixels = np.flatnonzero(
            alike(levels[:, rows]) & np.isin(prompts.scribbles[rows], (0, k + 1))
        )
        pixels += rows.start * grown[0].size
        places, is_wide = np.array(np.unravel_index(pixels, shape)), np.ones(len(pixels), bool)
        for reach in reaches[-2:, :, None]:  # In a stack of thick slices, much is one slice deep.
            ends = [
                np.ravel_multi_index(tuple(own), shape, "clip")
                for own in (places - reach, places + reach)
            ]
            is_wide &= alike(levels.reshape(len(levels), -1)[:, ends]).any(axis=0)
        return pixels[~is_wide]

    for k, colour, contrast in thin.colours:
        pixels = np.concatenate(
            in_parallel(partial(narrow, k, colour, contrast), strips(grown.shape))
        )
        parts = connected(pixels, shape)
        drawn = (prompts.scribbles.flat[pixels] == k + 1) & thin.under[
            k, prompts.cells_of(pixels, superpixels.ids)
        ]
        grown.flat[pixels[np.isin(parts, parts[drawn])]] = k + 1
    return grown
