"""Judge a matte by the image. Each trust is a plane from 0 to 1, to be read on the mask's edge.

Closed-form matting always has an answer. Where both sides look alike, or a side is shaded, that
answer is a ramp across the band, which shows as holes and haze. So it must show one of three
things: a sharp edge, hair or blur.

Each pair below is where a trust starts to rise, and where it is full. They were chosen to keep the
hair of eight studio photos, and to change the least on 110 everyday ones: benchmarks/mattes.py.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from segtool.core.arrays import TINY, Array, Bools, Floats
from segtool.core.resample import resize_plane, shrink

# A sharp edge: the share of the colours' variance that alpha explains, over so many pixels.
_SHARP_EXPLAINS = (0.4, 0.7)
_SHARP_REACH = 4
_SHARP_SIGMA = 3
# Hair: the share of alpha's squared gradient that runs along the edge, the softness that is left
# in the outer part of the band, and the distance between both sides' colours, from 0 to 1.
_HAIR_STRANDS = (0.22, 0.3)
_HAIR_LEFT_OVER = (0.012, 0.007)
_HAIR_CONTRAST = (0.12, 0.2)
_OUTER_PART = 0.6  # Of the band's reach.
_STRAND_SIGMA = 0.5  # Pixels. Finer than this is noise.
# Blur: the share of variance that the two sides explain by themselves, and the share of their
# contrast that lies within a few pixels of the edge.
_BLUR_PLAIN_SIDES = (0.85, 0.95)
_BLUR_STEP = (0.5, 0.35)
_STEP_GAPS = (1, 3)
_STEP_SIGMA = 5
_BLUR_EXPLAINS = (0.87, 0.95)  # The share of variance in the band that alpha explains.
# Hair and blur run along an edge, and a corner or a crease does not: the mean trust of the pixels
# nearby that lie within so many of the edge.
_SOFT_STRETCH = (0.35, 0.55)
_EDGE_GAP = 2
# Where the sides' colours and their plainness are measured, as shares of the band's reach.
_SIDE_GAPS = (0.3, 1.05)
_PLAIN_GAPS = (0.5, 1.2)

_GAUSSIAN_REACH = 2.5  # In sigmas.
# These are noise: a variance of colour or alpha, and a contrast.
_NOISE_VARIANCE = 1e-4
_NOISE_CONTRAST = 0.02


@dataclass(frozen=True)
class Edge:
    """A mask's edge in its image.

    Attributes:
        colours: (3, H, W), from 0 to 1.
        gaps: Each pixel's distance from the edge.
        reach: That of the wide band, to each side.
    """

    colours: Floats
    mask: Bools
    gaps: Floats
    reach: float

    def sharp_trust(self, alpha: Floats) -> Floats:
        """A sharp edge's alpha explains the colours beside it."""
        explained = self._explained_share(alpha, self.gaps < _SHARP_REACH, _SHARP_SIGMA)
        return ramp(explained, _SHARP_EXPLAINS)

    def soft_trust(self, alpha: Floats) -> Floats:
        """The wide band's alpha counts where it shows hair, or the image shows blur."""
        contrast = self._contrast(self._between(_SIDE_GAPS, self.reach), self.reach / 2)
        trust = np.minimum(self._hair(alpha, contrast) + self._blur(alpha, contrast), 1)
        (along_edge,) = _local_means(trust[None], self.gaps < _EDGE_GAP, self.reach)
        return trust * ramp(self._enlarged(along_edge), _SOFT_STRETCH)

    def _hair(self, alpha: Floats, contrast: Floats) -> Floats:
        """Hair has strands that cross the edge, and ends within the band. Shading has neither."""
        down, across = np.gradient(ndimage.gaussian_filter(alpha, _STRAND_SIGMA))
        outline = ndimage.gaussian_filter(self.mask, self.reach / 4, output=np.float32)
        normal_down, normal_across = np.gradient(outline)
        along = down * normal_across - across * normal_down
        along /= np.hypot(normal_down, normal_across) + TINY
        outer_softness = 4 * alpha * (1 - alpha) * (self.gaps > _OUTER_PART * self.reach)
        planes = np.array([along**2, down**2 + across**2, outer_softness])
        strands, gradient, left_over = _local_means(planes, self.gaps < self.reach, self.reach / 2)
        return (
            ramp(self._enlarged(strands / (gradient + TINY)), _HAIR_STRANDS)
            * ramp(self._enlarged(left_over), _HAIR_LEFT_OVER)
            * ramp(contrast, _HAIR_CONTRAST)
        )

    def _blur(self, alpha: Floats, contrast: Floats) -> Floats:
        """Blur mixes one plain colour into another, with no step. A shadow is darker than both."""
        is_inner = self.gaps < _OUTER_PART * self.reach
        mixing = ramp(self._explained_share(alpha, is_inner, self.reach / 2), _BLUR_EXPLAINS)
        sides = self._between(_PLAIN_GAPS, self.reach)
        plainness = self._explained_share(self.mask.astype(np.float32), sides, self.reach / 2)
        step = self._contrast(self._between(_STEP_GAPS), _STEP_SIGMA) / (contrast + _NOISE_CONTRAST)
        return mixing * ramp(plainness, _BLUR_PLAIN_SIDES) * ramp(step, _BLUR_STEP)

    def _between(self, gaps: tuple[float, float], unit: float = 1) -> Bools:
        return (self.gaps >= gaps[0] * unit) & (self.gaps < gaps[1] * unit)

    def _contrast(self, pixels: Bools, sigma: float) -> Floats:
        """Return the distance between the mean colours of some pixels inside and outside."""
        inside = _local_means(self.colours, pixels & self.mask, sigma)
        outside = _local_means(self.colours, pixels & ~self.mask, sigma)
        return self._enlarged(np.linalg.norm(inside - outside, axis=0))

    def _explained_share(self, alpha: Floats, pixels: Bools, sigma: float) -> Floats:
        """Return R squared of colour = alpha F + (1 - alpha) B, with local constants F and B."""
        squares = (self.colours**2).sum(axis=0)
        moments = np.concatenate([self.colours, self.colours * alpha, [squares, alpha, alpha**2]])
        colour, product, others = np.split(_local_means(moments, pixels, sigma), 3)
        square, opacity, opacity_square = others
        colour_variance = (square - (colour**2).sum(axis=0)).clip(_NOISE_VARIANCE)
        alpha_variance = opacity_square - opacity**2 + _NOISE_VARIANCE
        explained = ((product - colour * opacity) ** 2).sum(axis=0) / alpha_variance
        return self._enlarged((explained - _NOISE_VARIANCE) / colour_variance)

    def _enlarged(self, plane: Floats) -> Floats:
        return resize_plane(plane, self.mask.shape)


def ramp(values: Array, ends: tuple[float, float]) -> Floats:
    """Return 0 at the first end and past it, 1 at the second and past it, and a line between."""
    return np.asarray(np.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1), np.float32)


def _local_means(planes: Floats, pixels: Bools, sigma: float) -> Floats:
    """Average some pixels under a Gaussian, on a grid that is just fine enough for it."""
    step = max(int(sigma / 2), 1)
    shape = tuple(max(side // step, 1) for side in pixels.shape)
    cells = shrink(np.concatenate([planes * pixels, pixels[None]]), shape)
    sums = ndimage.gaussian_filter(cells, sigma / step, truncate=_GAUSSIAN_REACH, axes=(1, 2))
    return np.asarray(sums[:-1] / (sums[-1] + TINY), np.float32)
