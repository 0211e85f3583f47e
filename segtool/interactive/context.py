"""What every step of the pipeline is given."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from segtool.core.arrays import Array
from segtool.core.image import Image
from segtool.core.levels import TOP_LEVEL
from segtool.core.prompts import Box, Prompts, slices_of
from segtool.core.settings import Settings
from segtool.core.threads import serial_blas
from segtool.features.cache import ImageFeatures
from segtool.methods.defaults import REFINEMENT
from segtool.refine.edges import edge_contrast
from segtool.refine.strokes import CLICK_LENGTH, Strokes
from segtool.refine.thin import ThinStrokes, find_thin_strokes

# A rough mask whose outline has this many times the contrast of its surroundings is kept as it is.
EDGE_CONTRAST_TO_KEEP = 1.25
# As a share of the image's side. SAM learns more from a short stroke than the graph cut does.
_SAM_CLICK_LENGTH = 0.025
# The sides of a window get a stroke on one line in this many, which is enough to reach its
# superpixels.
_SIDE_STROKE_STEP = 4

# A volume's contrast is stretched if its strokes span less than this share of its levels.
_NARROW_SPAN = 0.25
# The stretched range reaches this many spans from their middle, and at least so many levels.
_SPANS_TO_EACH_SIDE = 1.25
_MIN_LEVELS_TO_EACH_SIDE = 16
# So many of a class's scribbled voxels are enough to find its percentiles.
_PERCENTILE_SAMPLES = 5000


@dataclass(frozen=True)
class Window:
    """A region of interest, and the index of the class that lies all around it, if one does."""

    box: Box
    surrounding: int | None = None


@dataclass(frozen=True)
class Context:
    """An image or a window of one, with its prompts sorted by what they do.

    Attributes:
        prompts: All but the thin strokes.
        initial: The same without the corrections: what decides the initial estimate.
        level: The level of the pyramid at which labels are wanted.
        turns: How the image was turned to its standard orientation.
        thin: Any strokes that are followed at full size.
        sides: In a window, strokes of the surrounding class along its cut sides.
    """

    features: ImageFeatures
    prompts: Prompts
    initial: Prompts
    settings: Settings
    level: int = 0
    turns: int = 0
    thin: ThinStrokes | None = None
    sides: Array | None = None

    @classmethod
    def of(
        cls, features: ImageFeatures, prompts: Prompts, settings: Settings, level: int = 0
    ) -> "Context":
        """Return the context of a whole image."""
        settings = settings.updated(REFINEMENT | dict(settings.values))  # An exact mask needs them.
        turns, features = oriented(features, settings)
        prompts = prompts.turned(turns)
        if prompts.rough is not None and not prompts.is_exact:
            prompts = replace(prompts, is_exact=_lies_on_edges(prompts.rough, features))
        if prompts.is_exact and settings.pretrained is not None:  # SAM has no part in such a mask.
            return cls.of(features, prompts, replace(settings, pretrained=None), level)
        thin = find_thin_strokes(features, prompts)
        if thin is not None:
            prompts = thin.other_prompts()
        initial = _initial_prompts(prompts, settings)
        if features.image.is_volume:
            features = _stretched_around_strokes(features, initial)
        return cls(features, prompts, initial, settings, level, turns, thin)

    def crop(self, window: Window) -> "Context":
        """Return the context of a window, which has as many superpixels as a whole image."""
        if window.box == self.features.whole_box:
            return self
        prompts = self.prompts.crop(window.box)
        initial = prompts if self.initial is self.prompts else self.initial.crop(window.box)
        sides = _strokes_on_sides(window, prompts.scribbles.shape, self.features.image.shape)
        features = self.features.crop(window.box)
        return replace(self, features=features, prompts=prompts, initial=initial, sides=sides)

    def with_sides(self, prompts: Prompts) -> Prompts:
        """Add the strokes that stand in for those outside a window."""
        if self.sides is None:
            return prompts
        return replace(
            prompts, scribbles=np.where(prompts.scribbles > 0, prompts.scribbles, self.sides)
        )

    def corrections(self) -> Prompts | None:
        """Return the strokes that are not initial strokes, if there are any."""
        if self.initial is self.prompts:
            return None
        scribbles = self.prompts.scribbles - self.initial.scribbles
        return replace(self.prompts, scribbles=scribbles) if scribbles.any() else None


def features_for(image: Image, settings: Settings) -> ImageFeatures:
    """Prepare an image for some settings."""
    return ImageFeatures(image, (REFINEMENT | dict(settings.values))["refine.regions"])


def oriented(features: ImageFeatures, settings: Settings) -> tuple[int, ImageFeatures]:
    """Return the turns and the features to segment. SAM needs them upright."""
    if settings.refine and settings.pretrained is None:
        return features.in_standard_orientation()
    return 0, features


def warm_up(features: ImageFeatures, settings: Settings) -> None:
    """Do now what depends on the image alone, so that the first strokes are answered quickly."""
    if settings.refine:
        with serial_blas():
            oriented(features, settings)[1].superpixels()
    if settings.pretrained is not None:
        from segtool.pretrained.fusion import encoding_of

        encoding_of(features, settings.pretrained)


def _initial_prompts(prompts: Prompts, settings: Settings) -> Prompts:
    """Return the prompts without the corrections."""
    if prompts.rough is None and prompts.scribbles.any():
        strokes = Strokes(prompts)
        initial = strokes.without_corrections(_click_length(prompts, settings))
        if prompts.box is None:
            return initial
        # Beside a box, strokes are initial if they would do alone, or tell its objects apart.
        scribbled_objects = (prompts.counts() > 0) & prompts.classes.objects()
        if strokes.has_long_stroke().sum() >= 2 or scribbled_objects.sum() >= 2:
            return initial
    return replace(prompts, scribbles=np.zeros_like(prompts.scribbles))


def _click_length(prompts: Prompts, settings: Settings) -> float:
    """In a volume only round strokes are clicks, since an object's last slices have short ones."""
    if prompts.scribbles.ndim == 3:
        return 0
    return CLICK_LENGTH if settings.pretrained is None else _SAM_CLICK_LENGTH


def _lies_on_edges(rough: Array, features: ImageFeatures) -> bool:
    rough = np.ascontiguousarray(rough)
    key = "edge contrast", zlib.crc32(rough.data)  # The editor asks again after every stroke.
    contrast = features.cached(key, lambda: edge_contrast(rough, features.pyramid[0]))
    return contrast > EDGE_CONTRAST_TO_KEEP


def _strokes_on_sides(
    window: Window, shape: tuple[int, ...], image_shape: tuple[int, ...]
) -> Array | None:
    """Return strokes that stand in for those of the surrounding class outside a window."""
    if window.surrounding is None:
        return None
    strokes = np.zeros(shape, np.uint8)
    for axis, (span, side) in enumerate(zip(slices_of(window.box), image_shape, strict=True)):
        cut_ends = [0] * (span.start > 0) + [-1] * (span.stop < side)
        strokes.swapaxes(0, axis)[cut_ends, ::_SIDE_STROKE_STEP] = window.surrounding + 1
    return strokes


def _stretched_around_strokes(features: ImageFeatures, prompts: Prompts) -> ImageFeatures:
    """Stretch a grey volume's levels if its strokes lie in few: soft tissue, beside air and bone.

    Of the most varied class, which is the background if any is, only the nearest quartile counts.
    """
    levels = features.pyramid[0]
    voxels, classes = prompts.some_scribbled(_PERCENTILE_SAMPLES)
    if len(levels) > 1 or len(np.unique(classes)) < 2:
        return features
    values = levels[0][np.unravel_index(voxels, levels.shape[1:])]
    percentiles = [np.percentile(values[classes == k], [5, 25, 75, 95]) for k in np.unique(classes)]
    *uniform, most_varied = sorted(percentiles, key=np.ptp)
    quartiles = most_varied[1:3]
    spanned = np.append(uniform, quartiles[np.abs(quartiles - np.mean(uniform)).argmin()])
    # The range moves in steps, so that one more stroke seldom needs new supervoxels.
    wanted = max(_SPANS_TO_EACH_SIDE * np.ptp(spanned), _MIN_LEVELS_TO_EACH_SIDE)
    half_range = int(2 ** np.ceil(np.log2(wanted)))
    if 2 * half_range > _NARROW_SPAN * (TOP_LEVEL + 1):
        return features
    step = half_range // 4
    middle = round((spanned.min() + spanned.max()) / 2 / step) * step
    return features.stretched(middle - half_range, middle + half_range)
