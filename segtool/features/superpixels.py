"""Divide an image into superpixels, and describe them and their borders."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from segtool.core.arrays import Array, Bools, Floats, Ints
from segtool.core.resample import box_blur
from segtool.features.merging import merge, pixel_pairs
from segtool.features.region_graph import RegionGraph

# Areas sum to this, so that weights mean the same for any number of superpixels.
_TOTAL_AREA = 2000
# The mean area of a superpixel is then about 1 over this. Supervoxels are scaled to match.
_SUPERPIXELS_PER_UNIT_AREA = 1.3
# The weight of lightness in merging. Shading changes it within an object, and leaves the hue.
_MERGING_LIGHTNESS = 0.6
# The weights of these features for the learner, beside a weight of 1 for hue.
_LIGHTNESS = 0.34
_CONTEXT = 0.13
_TEXTURE = 0.075
# The radii, in working pixels, of the blurs that give the context and that average the texture.
_CONTEXT_RADIUS = 4
_TEXTURE_RADIUS = 3
# A superpixel with no data keeps this share of its area, so that the cut stays well posed.
_MIN_VALID_SHARE = 0.01
# Less local contrast than this, in CIELAB / 100, is rounding.
_MIN_CONTRAST = 0.002
# The unit of distance is at least the longer side over this, or a panorama's distances would be
# vast.
_MAX_ASPECT = 1.5
# As shares of the shorter side: the frame, and a line past the thin dark rim of many scans and
# prints.
_INSETS = (0.0, 0.025)


@dataclass(frozen=True)
class Superpixels:
    """The n superpixels of an image and the m borders between them. Lightness is always band 0.

    In a volume they are supervoxels, with volumes for areas and areas for lengths.

    Attributes:
        ids: (h, w), each pixel's superpixel.
        areas: (n,), of the part that holds data.
        valid: (n,), whether any part does.
        positions: (2, n) centres, in units of the image's mean side.
        frame: (2, n), the length that each shares with the frame, and with a line just inside it.
        colours: (bands, n).
        context: (bands, n), the colour of a blurred image.
        texture: (n,), the logarithm of local contrast.
        lengths: (m,).
        steps: (m,), the mean difference between two pixels across a border.
    """

    ids: Ints
    graph: RegionGraph
    areas: Floats
    valid: Bools
    positions: Floats
    frame: Floats
    colours: Floats
    context: Floats
    texture: Floats
    lengths: Floats
    steps: Floats

    @property
    def count(self) -> int:
        """Return n."""
        return self.graph.count

    @property
    def features(self) -> Floats:
        """Return (d, n): what a learner sees."""
        rows = np.vstack([self.colours, _CONTEXT * self.context, _TEXTURE * self.texture])
        rows[[0, len(self.colours)]] *= _LIGHTNESS
        return rows

    def means(self, planes: Array) -> Floats:
        """Average (channels, h, w) over each superpixel."""
        return _means(self.ids.ravel(), planes)


def superpixels_of(
    colours: Floats, count: int, valid: Bools | None = None, spacing: Floats | None = None
) -> Superpixels:
    """Divide colour planes into about `count` superpixels. A volume's has a `spacing`."""
    if len(colours) != 3:  # Bands other than CIELAB: their mean stands in for lightness.
        mean = colours.mean(axis=0, keepdims=True)
        colours = np.concatenate([mean * np.float32(len(colours) ** 0.5), colours - mean])
    shape = colours.shape[1:]
    pixels = colours.reshape(len(colours), -1).copy()
    pixels[0] *= _MERGING_LIGHTNESS
    first, second = pixel_pairs(shape)
    places = np.indices(shape, np.float32)
    faces = np.ones(len(first))
    *_, shorter, longer = sorted(shape if spacing is None else shape * spacing)
    side = max((shorter * longer) ** 0.5, longer / _MAX_ASPECT)
    length = np.float32((shorter * longer / _TOTAL_AREA) ** 0.5)
    area = length**2
    if spacing is not None:
        places *= spacing[:, None, None, None].astype(np.float32)
        faces = np.repeat(1 / spacing[::-1], [pixels.shape[1] // n * (n - 1) for n in shape[::-1]])
        area = np.float32(pixels.shape[1] / count * _SUPERPIXELS_PER_UNIT_AREA)
        length = area / length
    flat = merge(pixels, np.ones(pixels.shape[1], np.float32), first, second, count)
    ids = flat.reshape(shape)
    sizes = np.bincount(flat).astype(np.float32)
    graph, lengths, steps = _borders(flat, pixels, first, second, faces)
    valid_shares = np.ones_like(sizes) if valid is None else _means(flat, valid[None])[0]
    contrast = np.sqrt(((colours - box_blur(colours, 1)) ** 2).sum(axis=0, keepdims=True))
    return Superpixels(
        ids=ids,
        graph=graph,
        areas=sizes / area * np.maximum(valid_shares, _MIN_VALID_SHARE),
        valid=valid_shares > 0,
        positions=_means(flat, places) / np.float32(side),
        frame=np.array([_ring(ids, inset, graph.count) for inset in _INSETS]) / length,
        colours=_means(flat, colours),
        context=_means(flat, box_blur(colours, _CONTEXT_RADIUS)),
        texture=np.log(_means(flat, box_blur(contrast, _TEXTURE_RADIUS))[0] + _MIN_CONTRAST),
        lengths=lengths / length,
        steps=steps,
    )


def _ring(ids: Ints, inset: float, count: int) -> Floats:
    """A volume's first and last slices are no frame: objects often run on through them."""
    (height, width) = ids.shape[-2:]
    skip = int(inset * min(ids.shape[-2:]))
    inner = ids[..., skip : height - skip, skip : width - skip]
    pairs = [inner[..., [0, -1], :], inner[..., [0, -1]]]
    shape = inner.shape[-2:]
    # An image of one or two rows lies wholly on its long sides, so only its ends say anything.
    sides = [pair.ravel() for k, pair in enumerate(pairs) if shape[k] > min(2, shape[1 - k] - 1)]
    return np.bincount(np.concatenate(sides), minlength=count).astype(np.float32)


def _means(flat: Ints, planes: Array) -> Floats:
    totals = [np.bincount(flat, plane.ravel()) for plane in planes]
    means: Floats = (totals / np.bincount(flat)).astype(np.float32)
    return means


def _borders(
    flat: Ints, pixels: Floats, first: Ints, second: Ints, faces: Floats
) -> tuple[RegionGraph, Floats, Floats]:
    """Return which superpixels touch, along how many pixels, and with what mean step in colour."""
    count = int(flat.max()) + 1
    crossing = np.flatnonzero(flat[first] != flat[second])
    first, second = first[crossing], second[crossing]
    steps = np.sqrt(((pixels.take(first, axis=1) - pixels.take(second, axis=1)) ** 2).sum(axis=0))
    one = flat[first]
    other = flat[second]
    places = np.minimum(one, other), np.maximum(one, other)
    # Summing into a sparse matrix needs no long sort. The real part counts the pixels.
    sums = sparse.csr_array(
        ((1 + 1j * steps.astype(np.float64)) * faces[crossing], places), (count, count)
    ).tocoo()
    graph = RegionGraph(count, sums.row.astype(np.intp), sums.col.astype(np.intp))
    lengths = sums.data.real
    totals = sums.data.imag
    return graph, lengths.astype(np.float32), (totals / lengths).astype(np.float32)
