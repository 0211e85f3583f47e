"""Level the images of a series, so that a change of lamp, gain or stain does not change a mask."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from math import gcd
from typing import Literal, TypeAlias

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.image import Image
from segtool.features.filters import unit_values

Exposure: TypeAlias = Literal["auto", "same", "varies"]

# A band's black is the mean of these percentiles, and its white that of their mirror images. So
# objects that cover little of an image still count, and a few hot pixels do not.
_TAIL_PERCENTILES = np.array([0.5, 1, 2, 4])
# So many pixels are enough for those percentiles.
_SAMPLED_PIXELS = 20_000
# Levelled values are cut this far beyond black and white, since a kernel knows nothing out there.
_OVERSHOOT = 0.5
# A band is blank if it spans less than this share of what it does in the faintest labelled image,
_BLANK_SPAN_SHARE = 0.25
# or has less than this share of that contrast, which is the span over the step between neighbours.
_BLANK_CONTRAST_SHARE = 0.5
# Noise alone has a contrast of about 4, so a band with this much is never blank for its noise.
_CLEAR_CONTRAST = 12


@dataclass(frozen=True, eq=False)
class Levels:
    """The values of one image that become 0 and 1, as `black` and `black + span` of each band."""

    black: Floats
    span: Floats

    def applied(self, pixels: Array) -> Floats:
        """Return (H, W, bands) pixels levelled."""
        planes = unit_values(np.ascontiguousarray(np.moveaxis(pixels, -1, 0)))  # Quicker by band.
        planes -= self.black[:, None, None]
        planes /= self.span[:, None, None]
        return np.moveaxis(planes.clip(-_OVERSHOOT, 1 + _OVERSHOOT, out=planes), 0, -1)


@dataclass(frozen=True, eq=False)
class Levelling:
    """How any image of a series is levelled. Each array has a value for each band.

    A blank band, as in an empty well, is not stretched until its noise looks like objects. It
    gets the least span, and its median is put where the labelled images have theirs.

    Attributes:
        min_span: The least span of a band that is not blank.
        min_contrast: Likewise, in steps between neighbouring pixels.
        median_level: Where the median lies between black and white.
    """

    min_span: Floats
    min_contrast: Floats
    median_level: Floats

    @classmethod
    def like(cls, images: Iterable[Image]) -> "Levelling":
        """Learn it from images that are not blank."""
        statistics = np.array([_statistics_of(image) for image in images])
        black, span, median, step = np.moveaxis(statistics, 1, 0)
        span = np.where(span > 0, span, 1)  # A band that is constant stays so.
        contrast = span / np.maximum(step, span / _CLEAR_CONTRAST * _BLANK_CONTRAST_SHARE)
        return cls(
            min_span=_BLANK_SPAN_SHARE * span.min(axis=0),
            min_contrast=_BLANK_CONTRAST_SHARE * contrast.min(axis=0),
            median_level=np.median((median - black) / span, axis=0),
        )

    def levels_of(self, image: Image) -> Levels:
        """Return the levels of an image, or of a whole volume."""
        black, span, median, step = _statistics_of(image)
        least_span = np.maximum(self.min_span, self.min_contrast * step)
        black = np.where(span < least_span, median - self.median_level * least_span, black)
        return Levels(black.astype(np.float32), np.maximum(span, least_span).astype(np.float32))


def _statistics_of(image: Image) -> Floats:
    """Return each band's black, span, median and mean step between neighbours, as (4, bands)."""
    values, neighbours = _sampled_pairs(image)
    percentiles = np.percentile(values, [*_TAIL_PERCENTILES, 50, *100 - _TAIL_PERCENTILES], axis=0)
    darkest, (median,), brightest = np.split(percentiles, np.add(len(_TAIL_PERCENTILES), [0, 1]))
    black = darkest.mean(axis=0)
    white = brightest.mean(axis=0)
    if image.bands == 3 and black.min() >= 0 and white.any():
        # In colour, black takes the hue of white. Otherwise the darkest things would lose theirs.
        black = white * black.sum() / white.sum()
    return np.array([black, white - black, median, np.abs(neighbours - values).mean(axis=0)])


def _sampled_pairs(image: Image) -> tuple[Floats, Floats]:
    """Return (n, bands) values from all over the image's data, and those just right of them."""
    size = int(np.prod(image.shape))
    # A stride that shares no factor with the width visits every column.
    stride = next(step for step in count(size // _SAMPLED_PIXELS + 1) if gcd(step, size) == 1)
    *rows, columns = np.unravel_index(np.arange(0, size, stride), image.shape)
    pair_columns = np.array([columns, np.minimum(columns + 1, image.shape[-1] - 1)])
    pairs = image.crop((*rows, pair_columns))
    values = unit_values(pairs.flattened())
    if pairs.valid is not None and pairs.valid[0].any():
        values = values[:, pairs.valid[0]]
    return values[0], values[1]
