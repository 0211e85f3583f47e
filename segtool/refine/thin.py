"""Follow, at full size, what is too thin to show in the superpixels: a wire, a crack, a vessel."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from segtool.core.arrays import Array, Bools, Floats, Ints
from segtool.core.levels import TOP_LEVEL
from segtool.core.prompts import Prompts
from segtool.core.threads import in_parallel, strips
from segtool.features.cache import ImageFeatures
from segtool.refine.strokes import connected_parts

# A stroke's contrast is the distance, in levels, from its own colour to that of its superpixel.
# On something thin it is at least this, which noise and shading seldom reach,
_MIN_CONTRAST = 0.1 * TOP_LEVEL
# and this many times the spread of the stroke's own colours,
_MIN_CONTRAST_TO_SPREAD = 4
# in this many adjoining superpixels.
_MIN_RUN = 4
# As shares of a run's contrast: how far a pixel may be from the run's colour and still match it,
_COLOUR_TOLERANCE = 1 / 2
# and the contrast that is enough where a stroke grazes a superpixel that is mostly the thing
# itself.
_GRAZING_CONTRAST = 1 / 3
# In a volume, a class is thin only if this share of its strokes is.
_MIN_THIN_SHARE = 0.7
# These bound the time: the runs that are followed, and the pixels sampled from each class's
# strokes.
_MAX_RUNS = 8
_MAX_SAMPLES = 5000


@dataclass(frozen=True)
class _Run:
    """A stretch of stroke on something thin. Its length is in superpixels."""

    class_index: int
    length: int
    colour: Floats
    contrast: float


@dataclass(frozen=True)
class ThinStrokes:
    """Strokes that lie on something much narrower than their superpixels.

    Attributes:
        crossed: (classes, n), the superpixels that such strokes cross.
    """

    features: ImageFeatures
    prompts: Prompts
    crossed: Bools
    runs: list[_Run]

    def other_prompts(self) -> Prompts:
        """Return the prompts without these strokes, which would claim whole superpixels."""
        return self.prompts.only(~self.crossed, self.features.superpixels().ids)

    def followed(self) -> Array:
        """Return all scribbles, with these grown along the narrow things that they lie on."""
        prompts = self.prompts
        grown = prompts.scribbles.copy()
        for run in self.runs:
            blocks = in_parallel(partial(self._narrow_matches, run), strips(grown.shape))
            pixels = np.concatenate(blocks)
            parts = connected_parts(pixels, grown.shape)
            superpixels = prompts.cells_of(pixels, self.features.superpixels().ids)
            is_drawn = prompts.scribbles.flat[pixels] == run.class_index + 1
            is_drawn &= self.crossed[run.class_index, superpixels]
            grown.flat[pixels[np.isin(parts, parts[is_drawn])]] = run.class_index + 1
        return grown

    def _narrow_matches(self, run: _Run, rows: slice) -> Ints:
        """Return the pixels in some rows that have a run's colour, but in no wide area."""
        image = self.features.image
        levels = self.features.pyramid[0]
        is_free = np.isin(self.prompts.scribbles[rows], (0, run.class_index + 1))
        pixels = np.flatnonzero(_matches(levels[:, rows], run) & is_free)
        pixels += rows.start * levels[0, 0].size

        superpixel_size = levels[0].size * image.spacing.prod() / self.features.superpixels().count
        superpixel_side = superpixel_size ** (1 / len(image.shape))
        half_sides = np.diag(np.round(superpixel_side / image.spacing / 2).astype(np.intp) + 1)
        coordinates = np.array(np.unravel_index(pixels, image.shape))
        is_wide = np.ones(len(pixels), bool)
        for step in half_sides[
            -2:, :, None
        ]:  # Within the slice: much is only one thick slice deep.
            ends = [tuple(coordinates - step), tuple(coordinates + step)]
            flat_ends = [np.ravel_multi_index(end, image.shape, "clip") for end in ends]
            is_wide &= _matches(levels.reshape(len(levels), -1)[:, flat_ends], run).any(axis=0)
        return pixels[~is_wide]


def find_thin_strokes(features: ImageFeatures, prompts: Prompts) -> ThinStrokes | None:
    """Find runs of superpixels whose scribbled pixels are alike, and unlike their other pixels."""
    pixels, classes = prompts.some_scribbled(_MAX_SAMPLES)
    if not len(pixels):
        return None
    superpixels = features.superpixels()
    shape = len(prompts.classes), superpixels.count
    cells = np.ravel_multi_index((classes, prompts.cells_of(pixels, superpixels.ids)), shape)
    levels = features.pyramid[0]
    values = levels.reshape(len(levels), -1)[:, pixels].astype(float)
    counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)

    def cell_means(bands: Floats) -> Floats:
        sums = np.array([np.bincount(cells, band, counts.size) for band in bands])
        return np.asarray(sums.reshape(-1, *shape) / np.maximum(counts, 1))

    colours = cell_means(values)  # (bands, classes, n)
    spread = np.sqrt((cell_means(values**2) - colours**2).mean(axis=0).clip(0))
    around = features.cached("mean levels", lambda: superpixels.means(features.working_levels()))
    contrast = np.sqrt(((colours - around[:, None]) ** 2).mean(axis=0)) * (counts > 0)
    stands_out = contrast > np.maximum(_MIN_CONTRAST, _MIN_CONTRAST_TO_SPREAD * spread)

    crossed = np.zeros(shape, bool)
    runs = []
    for k in np.flatnonzero(stands_out.sum(axis=1) >= _MIN_RUN).tolist():
        parts = superpixels.graph.parts(stands_out[k])
        for part in np.flatnonzero(np.bincount(parts[stands_out[k]]) >= _MIN_RUN):
            members = np.flatnonzero(parts == part)
            colour = np.median(colours[:, k, members], axis=1)
            run = _Run(k, len(members), colour, float(np.median(contrast[k, members])))
            deviations = np.abs(colours[:, k].T - colour)
            if np.median(deviations[members]) < run.contrast / _MIN_CONTRAST_TO_SPREAD:
                has_colour = deviations.mean(axis=1) < _COLOUR_TOLERANCE * run.contrast
                crossed[k] |= has_colour & (contrast[k] > _GRAZING_CONTRAST * run.contrast)
                runs.append(run)
    if features.image.is_volume:  # A wall in a scan is thin in places, and its colour leads astray.
        crossed[(counts * crossed).sum(axis=1) < _MIN_THIN_SHARE * counts.sum(axis=1)] = False
        runs = [run for run in runs if crossed[run.class_index].any()]
    runs.sort(key=lambda run: -run.length)
    return ThinStrokes(features, prompts, crossed, runs[:_MAX_RUNS]) if runs else None


def _matches(levels: Array, run: _Run) -> Bools:
    bands = zip(levels, run.colour, strict=True)
    squares = sum((band - np.float32(level)) ** 2 for band, level in bands)
    return np.asarray(squares < len(levels) * (_COLOUR_TOLERANCE * run.contrast) ** 2)
