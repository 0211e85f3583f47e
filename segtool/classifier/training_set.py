"""All that training keeps of a series.

Images are read one at a time, and only a fixed number of samples stays, so memory does not grow
with the series. A classifier sees a volume slice by slice.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import TypeAlias

import numpy as np

from segtool.classifier.exposure import Levelling, Levels
from segtool.classifier.features import PixelFeatures, check_bands, patches_of
from segtool.classifier.parting import cores_of
from segtool.classifier.sampling import (
    Samples,
    half_of,
    mask_pixels,
    samples_at,
    scribbled_pixels,
    unlabelled_samples,
)
from segtool.classifier.specks import object_areas
from segtool.core.arrays import Array, Floats, Ints, evenly_spaced
from segtool.core.image import Image
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings

# Each reads one image. An unlabelled one is None if it cannot be used.
LabelledImage: TypeAlias = Callable[[], tuple[Image, Prompts]]
UnlabelledImage: TypeAlias = Callable[[], Image | None]
# It returns the class indices of a flat image from its strokes. The interactive engine has one.
Segmenter: TypeAlias = Callable[[Image, Prompts], Array]

# These limits bound the time and the memory of training.
_MAX_VALIDATION_IMAGES = 5
_MAX_SAMPLED_IMAGES = 400
_SAMPLES_PER_CLASS = 6000
_MAX_SAMPLES_PER_CLASS_AND_IMAGE = 1500
_UNLABELLED_SAMPLES = 40_000
_MAX_UNLABELLED_PER_IMAGE = 5000
_TILES_PER_IMAGE = 4  # That unlabelled samples come from.
_LABELLED_SLICES = 12
_UNLABELLED_SLICES = 5
_CROP_SIDE = 384
# DINOv2's features are projected to so many, which is about as many as the filter bank has.
_PATCH_FEATURES = 24
# A feature that varies by less than this share of its size is constant, but for rounding.
_ROUNDING = 1e-5


@dataclass(frozen=True)
class _LabelledPlane:
    """A flat image, or a slice with the levels of its whole volume."""

    image: Image
    prompts: Prompts
    levels: Levels | None


@dataclass(frozen=True)
class ValidationCrop:
    """Part of a labelled image. In its scribbles and its mask, k + 1 is class k."""

    image_number: int
    features: PixelFeatures
    scribbles: Array
    mask: Array
    instances: Array | None


class TrainingSet:
    """The samples of a series. A pseudo-label is a class that comes from segmenting the strokes.

    Attributes:
        strokes: Samples on the strokes, or on the full masks that stand for them.
        pseudo_labelled: Samples from all over the labelled images.
        held_out_labels: For each validation image, each stroke sample's class in a mask
            that was made from the other half of the strokes.
        cores: Of each image that has instances, samples in which 1 is the core of an object.
        crops: One of each validation image.
        mask_areas: For each class, the areas of its objects in the full masks.
        unlabelled_of_labelled: Samples from anywhere in the labelled images.
        unlabelled_by_image: Samples of the images without strokes, by their place in that list.
        unlabelled: Both of those together.
    """

    def __init__(
        self,
        labelled: Sequence[LabelledImage],
        unlabelled: Sequence[UnlabelledImage],
        settings: Settings,
        segmenter: Segmenter | None,
        levelling: Levelling | None,
        tiles_per_image: int = _TILES_PER_IMAGE,
    ) -> None:
        """Without a `segmenter`, the strokes are their own pseudo-labels."""
        self.levelling = levelling
        self.mask_areas = defaultdict[int, list[int]](list)
        self.rng = np.random.default_rng(settings.seed)
        self.bands = 0
        self.held_out_labels: dict[int, Ints] = {}
        self.crops: list[ValidationCrop] = []
        self.cores: list[Samples] = []
        self._pretrained = settings.pretrained
        self._segmenter = segmenter
        self._tiles_per_image = tiles_per_image

        planes = self._as_planes(labelled)
        self._validation = evenly_spaced(np.arange(len(planes)), _MAX_VALIDATION_IMAGES).tolist()
        self._patches = {
            number: patches_of(planes[number]().image, settings.pretrained)
            for number in self._validation
            if settings.pretrained
        }
        self.projection = _principal_axes(list(self._patches.values()))

        sampled = evenly_spaced(np.arange(len(unlabelled)), _MAX_SAMPLED_IMAGES).tolist()
        image_count = min(len(planes) + len(sampled), _MAX_SAMPLED_IMAGES)
        per_image = min(_UNLABELLED_SAMPLES // image_count, _MAX_UNLABELLED_PER_IMAGE)
        self.unlabelled_of_labelled = self._sample_labelled(planes, per_image)
        self.unlabelled_by_image = {
            place: self._sample_unlabelled(image, per_image)
            for place in sampled
            if (image := unlabelled[place]()) is not None
        }
        parts = self.unlabelled_of_labelled, *self.unlabelled_by_image.values()
        self.unlabelled = np.vstack(parts)

    def feature_scales(self) -> Floats:
        """Return each feature's standard deviation. DINOv2's features share theirs."""
        step = len(self.unlabelled) // len(self.strokes.raw) + 1
        raw = np.vstack([self.unlabelled[::step], self.strokes.raw])
        scales = raw.std(axis=0, dtype=np.float64)
        if patch_features := self.projection.shape[1]:
            scales[-patch_features:] = (scales[-patch_features:] ** 2).mean() ** 0.5
        largest = np.abs(raw).max(axis=0)
        return np.asarray(np.where(scales > _ROUNDING * largest, scales, np.maximum(largest, 1)))

    def _sample_labelled(
        self, planes: Sequence[Callable[[], _LabelledPlane]], unlabelled_count: int
    ) -> Floats:
        """Keep their labelled samples, and return unlabelled ones of them."""
        per_class = min(_SAMPLES_PER_CLASS // len(planes) + 1, _MAX_SAMPLES_PER_CLASS_AND_IMAGE)
        stroke_parts = []
        mask_parts = []
        unlabelled_parts: list[Floats] = []
        for number, read in enumerate(planes):
            plane = read()
            self.classes = plane.prompts.classes
            features = self._features_of(plane.image, plane.levels, self._patches.pop(number, None))
            strokes, pseudo_labelled = self._labelled_samples(plane, features, number, per_class)
            stroke_parts.append(strokes)
            mask_parts.append(pseudo_labelled)
            if len(unlabelled_parts) < _MAX_SAMPLED_IMAGES:
                unlabelled_parts.append(self._anywhere_in(plane.image, features, unlabelled_count))
        self.strokes = Samples.joined(stroke_parts)
        self.pseudo_labelled = Samples.joined(mask_parts)
        return np.vstack(unlabelled_parts)

    def _labelled_samples(
        self, plane: _LabelledPlane, features: PixelFeatures, number: int, per_class: int
    ) -> tuple[Samples, Samples]:
        """Return the samples of its strokes and of its mask, and keep what validation needs."""
        prompts = plane.prompts
        is_full_mask = prompts.instances is not None or _is_full_mask(plane.image, prompts)
        pixels = (mask_pixels if is_full_mask else scribbled_pixels)(prompts, per_class, self.rng)
        strokes = samples_at(pixels, features, prompts, number)
        if prompts.instances is not None:
            areas = np.bincount(prompts.instances[prompts.instances > 0])
            self.mask_areas[int(self.classes.objects().argmax())] += areas[areas > 0].tolist()
            cores = replace(
                prompts,
                scribbles=(cores_of(prompts.instances) + np.uint8(1)) * (prompts.scribbles > 0),
            )
            self.cores.append(
                samples_at(mask_pixels(cores, per_class, self.rng), features, cores, number)
            )
        elif is_full_mask:
            for k in np.flatnonzero(self.classes.objects()).tolist():
                self.mask_areas[k] += object_areas(prompts.scribbles == k + 1).tolist()

        mask = None if is_full_mask else self._mask_of(plane.image, prompts)
        if number in self._validation:
            self.crops.append(_crop_of(number, features, prompts, mask or prompts, pixels))
        if mask is None:
            return strokes, strokes
        if number in self._validation:
            first, second = (self._mask_of(plane.image, half_of(prompts, half)) for half in (0, 1))
            if first and second:
                from_other_half = [second.scribbles.flat[pixels], first.scribbles.flat[pixels]]
                held_out = np.choose(strokes.halves, from_other_half)
                self.held_out_labels[number] = held_out.astype(np.intp) - 1
        return strokes, samples_at(mask_pixels(mask, per_class, self.rng), features, mask, number)

    def _sample_unlabelled(self, image: Image, count: int) -> Floats:
        check_bands(image, self.bands)
        levels = self._levels_of(image)
        planes = image.planes(_UNLABELLED_SLICES)
        per_plane = -(-count // len(planes))
        parts = [
            self._anywhere_in(plane, self._features_of(plane, levels), per_plane)
            for plane in planes
        ]
        return np.vstack(parts)

    def _anywhere_in(self, image: Image, features: PixelFeatures, count: int) -> Floats:
        return unlabelled_samples(features, image.valid, count, self._tiles_per_image, self.rng)

    def _mask_of(self, image: Image, strokes: Prompts) -> Prompts | None:
        """Return the image's segmentation, as scribbles on every pixel that has data.

        There is none unless the strokes show every class.
        """
        if self._segmenter is None or strokes.counts().min() < 2:
            return None
        scribbles = self._segmenter(image, strokes) + 1
        return replace(
            strokes, scribbles=scribbles if image.valid is None else scribbles * image.valid
        )

    def _levels_of(self, image: Image) -> Levels | None:
        return None if self.levelling is None else self.levelling.levels_of(image)

    def _features_of(
        self, image: Image, levels: Levels | None, patches: Floats | None = None
    ) -> PixelFeatures:
        if patches is None:
            patches = patches_of(image, self._pretrained)
        return PixelFeatures.of(image, patches, self.projection, levels)

    def _as_planes(self, labelled: Sequence[LabelledImage]) -> list[Callable[[], _LabelledPlane]]:
        """Return a reader for each flat image, and for some slices of each volume."""
        read_once = lru_cache(1)(lambda read: read())

        def plane_of(read: LabelledImage, levels: Levels | None, z: int | None) -> _LabelledPlane:
            image, prompts = read_once(read)
            if z is None:
                return _LabelledPlane(image, prompts, levels)
            instances = None if prompts.instances is None else prompts.instances[z]
            on_slice = replace(prompts, scribbles=prompts.scribbles[z], instances=instances)
            return _LabelledPlane(image.crop(z), on_slice, levels)

        planes: list[Callable[[], _LabelledPlane]] = []
        for read in labelled:
            image, prompts = read_once(read)
            self.bands = self.bands or image.bands
            check_bands(image, self.bands)
            levels = self._levels_of(image)
            slices = _slices_to_learn_from(prompts) if image.is_volume else [None]
            planes += [partial(plane_of, read, levels, z) for z in slices]
        return planes


def _is_full_mask(image: Image, prompts: Prompts) -> bool:
    """Tell whether scribbles cover most of the pixels that have data, as strokes never do."""
    size = prompts.scribbles.size if image.valid is None else np.count_nonzero(image.valid)
    return bool(prompts.counts().sum() >= size / 2)


def _crop_of(
    number: int, features: PixelFeatures, prompts: Prompts, mask: Prompts, pixels: Ints
) -> ValidationCrop:
    """Crop around one of the stroke samples at `pixels`."""
    middle = np.array(np.divmod(pixels[len(pixels) // 4], features.shape[1]))
    last_corner = np.subtract(features.shape, _CROP_SIDE)
    top, left = np.minimum(middle - _CROP_SIDE // 2, last_corner).clip(0)
    tile = features.padded((slice(top, top + _CROP_SIDE), slice(left, left + _CROP_SIDE)), 0)
    patches = features.patches_in(tile)[:, ::2, ::2]
    # Copies, since a view would keep the whole image in memory.
    cropped = PixelFeatures(features.pixels_in(tile).copy(), patches.copy())
    instances = None if prompts.instances is None else prompts.instances[tile].copy()
    return ValidationCrop(
        number, cropped, prompts.scribbles[tile].copy(), mask.scribbles[tile].copy(), instances
    )


def _slices_to_learn_from(prompts: Prompts) -> Sequence[int | None]:
    """Return some of a volume's slices with strokes, which between them show all its classes."""
    bins = len(prompts.classes) + 1
    counts = np.array([np.bincount(plane.ravel(), None, bins)[1:] for plane in prompts.scribbles])
    spaced = evenly_spaced(np.flatnonzero(counts.any(axis=1)), _LABELLED_SLICES)
    fullest = counts.argmax(axis=0)[counts.any(axis=0)]
    return [int(z) for z in np.union1d(spaced, fullest)]


def _principal_axes(patches: list[Floats]) -> Floats:
    if not patches:
        return np.zeros((0, 0), np.float32)
    covariance = np.cov(np.hstack([image.reshape(len(image), -1) for image in patches]))
    _, ascending_axes = np.linalg.eigh(covariance)
    return np.asarray(ascending_axes[:, ::-1][:, :_PATCH_FEATURES], np.float32)
