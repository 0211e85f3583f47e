"""A filter bank at full resolution: colour, edges, ridges and texture, an octave at a time.

Each octave is computed at its own size, and enlarged only where it is asked for. A window that
starts on a multiple of STEP gives, MARGIN inside its edges, just what the whole image would.
"""

import numpy as np

from segtool.core.arrays import Array, Floats, Ints
from segtool.core.resample import box_blur, resize_plane

OCTAVES = 5  # Gaussians of about 1, 2, 4, 8 and 16 pixels.
# In pixels: the size of the coarsest octave's pixel, and how far its filters reach together.
STEP = 1 << OCTAVES - 1
MARGIN = 208
_SHAPES = 5  # Planes an octave has beside those of the bands.


class FilterBank:
    """The responses of (H, W, bands) pixels."""

    def __init__(self, pixels: Array, octaves: int = OCTAVES) -> None:
        planes = planes_of(pixels)
        self._octaves = []
        for _ in range(octaves):
            smooth = blurred(planes)
            self._octaves.append(_responses(planes, smooth))
            planes = _halved(smooth)

    def rows(self, rows: slice, step: int = 1) -> Floats:
        """Return (features, rows, W), or with a `step` of 2 every second pixel each way."""
        responses = list(self._octaves[0][:, rows.start : rows.stop : step, ::step])
        rows = slice(rows.start // step, -(-rows.stop // step))
        width = responses[0].shape[1]
        for k, planes in enumerate(self._octaves[1:], 1):
            shape = (planes.shape[1] << k) // step, (planes.shape[2] << k) // step
            responses += [resize_plane(plane, shape, rows)[:, :width] for plane in planes]
        return np.array(responses)

    def at(self, y: Ints, x: Ints) -> Floats:
        """Return (features, pixels)."""
        return np.vstack(
            [
                interpolated(planes, (y + 0.5) / (1 << k), (x + 0.5) / (1 << k))
                for k, planes in enumerate(self._octaves)
            ]
        )


def layout(bands: int, octaves: int = OCTAVES) -> tuple[Ints, Array]:
    """Return each feature's octave, and whether it is a colour rather than a contrast or shape."""
    is_band = np.arange(bands + _SHAPES) < bands
    return np.repeat(np.arange(octaves), len(is_band)), np.tile(is_band, octaves)


def interpolated(planes: Floats, y: Floats, x: Floats) -> Floats:
    """Return (planes, points), bilinearly. A pixel's centre lies at a half."""
    corners = []
    for places, size in zip((y, x), planes.shape[1:], strict=True):
        places = np.clip(places - 0.5, 0, size - 1)
        low = places.astype(np.intp)
        share = (places % 1).astype(np.float32)
        corners.append([(low, 1 - share), (np.minimum(low + 1, size - 1), share)])
    terms = [planes[:, y, x] * (a * b) for y, a in corners[0] for x, b in corners[1]]
    return np.asarray(sum(terms))


def blurred(planes: Floats) -> Floats:
    """Smooth the last two axes by the binomial filter, a Gaussian of one pixel."""
    planes = np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(2, 2)] * 2, mode="symmetric")
    for _ in range(4):
        planes = planes[..., 1:, :] + planes[..., :-1, :]
        planes = planes[..., 1:] + planes[..., :-1]
    return planes * np.float32(1 / 256)


def guided_filter(scores: Floats, pixels: Array, radius: int, edge: float) -> Floats:
    """Average planes of scores over 2 * radius each way, but less across the image's edges.

    This is the guided filter (He, Sun and Tang 2010), on brightness or else the first band.
    A step counts as an edge from about the height `edge`.
    """
    from scipy import ndimage  # Slow to import.

    def mean(planes: Floats) -> Floats:
        if radius == 1:  # The same, and quicker.
            return box_blur(planes, radius)
        return np.asarray(ndimage.uniform_filter(planes, 2 * radius + 1, axes=(-2, -1)))

    if not radius:
        return scores
    guide = planes_of(pixels if pixels.shape[2] == 3 else pixels[..., :1])[0]
    level = mean(guide)
    means = mean(scores)
    slopes = (mean(scores * guide) - means * level) / (mean(guide**2) - level**2 + edge**2)
    return np.asarray(mean(slopes) * guide + mean(means - slopes * level))


def unit_values(pixels: Array) -> Floats:
    """Return a float32 copy, in which 8-bit and 16-bit copies of an image are alike."""
    values = pixels.astype(np.float32)
    if pixels.dtype in (np.uint8, np.uint16):
        values /= np.iinfo(pixels.dtype).max
    return values


def planes_of(pixels: Array) -> Floats:
    """Return (bands, H, W), with colour as brightness and two opponent hues."""
    planes = unit_values(np.moveaxis(pixels, -1, 0))
    if len(planes) != 3:
        return planes
    red, green, blue = planes
    return np.array([(red + green + blue) / 3, red - green, blue - (red + green) / 2])


def _halved(planes: Floats) -> Floats:
    even = np.pad(planes, [(0, 0), (0, planes.shape[1] % 2), (0, planes.shape[2] % 2)], mode="edge")
    pairs = even[:, ::2] + even[:, 1::2]
    return (pairs[..., ::2] + pairs[..., 1::2]) / 4


def _responses(planes: Floats, smooth: Floats) -> Floats:
    """Return the bands, the gradient, the Hessian's eigenvalues, texture, and lines that run on."""
    grey = np.pad(smooth[0] if len(smooth) == 3 else smooth.mean(axis=0), 1, mode="edge")
    down = grey[2:] - grey[:-2]
    centre = 2 * grey[1:-1, 1:-1]
    yy = grey[2:, 1:-1] + grey[:-2, 1:-1] - centre
    xx = grey[1:-1, 2:] + grey[1:-1, :-2] - centre
    skew = np.array([yy - xx, (down[:, 2:] - down[:, :-2]) / 2])
    gap = np.sqrt(skew[0] ** 2 + skew[1] ** 2)
    around = blurred(blurred(np.array([*skew, np.abs(planes - smooth).sum(axis=0)])))
    gradient = np.sqrt(down[:, 1:-1] ** 2 + (grey[1:-1, 2:] - grey[1:-1, :-2]) ** 2)
    lines = np.sqrt(around[0] ** 2 + around[1] ** 2)
    shapes = np.array([gradient, yy + xx + gap, yy + xx - gap, around[2], lines])
    # Under the root, a few strong edges do not swamp the rest.
    return np.concatenate([smooth, np.copysign(np.sqrt(np.abs(shapes)), shapes)])
