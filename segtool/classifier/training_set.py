"""All that training keeps of a series.

Images are read one at a time, and only a fixed number of samples stays, so memory does not grow
with the series. A classifier sees a volume slice by slice.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import TypeAlias

import numpy as np

from segtool.classifier.features import PixelFeatures, check_bands, patches_of
from segtool.classifier.sampling import Samples, half_of, scribbled_samples, unlabelled_samples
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
_LABELLED_SLICES = 12
_UNLABELLED_SLICES = 5
_CROP_SIDE = 384
# DINOv2's features are projected to so many, which is about as many as the filter bank has.
_PATCH_FEATURES = 24
# A feature that varies by less than this share of its size is constant, but for rounding.
_ROUNDING = 1e-5


@dataclass(frozen=True)
class ValidationCrop:
    """Part of a labelled image. In its scribbles and its mask, k + 1 is class k."""

    image_number: int
    features: PixelFeatures
    scribbles: Array
    mask: Array


class TrainingSet:
    """The samples of a series. A pseudo-label is a class that comes from segmenting the strokes.

    Attributes:
        strokes: Samples on the strokes.
        pseudo_labelled: Samples from all over the labelled images.
        held_out_labels: For each validation image, each stroke sample's class in a mask
            that was made from the other half of the strokes.
        crops: One of each validation image.
        unlabelled_by_image: Samples of the images without strokes, by their place in that list.
        unlabelled: Those, and unlabelled samples of the labelled images.
    """

    def __init__(
        self,
        labelled: Sequence[LabelledImage],
        unlabelled: Sequence[UnlabelledImage],
        settings: Settings,
        segmenter: Segmenter,
    ) -> None:
        self.rng = np.random.default_rng(settings.seed)
        self.bands = 0
        self.held_out_labels: dict[int, Ints] = {}
        self.crops: list[ValidationCrop] = []
        self._pretrained = settings.pretrained
        self._segmenter = segmenter

        labelled = _as_slices(labelled)
        self._validation = evenly_spaced(np.arange(len(labelled)), _MAX_VALIDATION_IMAGES).tolist()
        self._patches = {
            number: patches_of(labelled[number]()[0], settings.pretrained)
            for number in self._validation
            if settings.pretrained
        }
        self.projection = _principal_axes(list(self._patches.values()))

        sampled = evenly_spaced(np.arange(len(unlabelled)), _MAX_SAMPLED_IMAGES).tolist()
        image_count = min(len(labelled) + len(sampled), _MAX_SAMPLED_IMAGES)
        per_image = min(_UNLABELLED_SAMPLES // image_count, _MAX_UNLABELLED_PER_IMAGE)
        unlabelled_parts = self._sample_labelled_images(labelled, per_image)
        self.unlabelled_by_image = {
            place: self._sample_planes(image.planes(_UNLABELLED_SLICES), per_image)
            for place in sampled
            if (image := unlabelled[place]()) is not None
        }
        self.unlabelled = np.vstack([*unlabelled_parts, *self.unlabelled_by_image.values()])

    def feature_scales(self) -> Floats:
        """Return each feature's standard deviation. DINOv2's features share theirs."""
        step = len(self.unlabelled) // len(self.strokes.raw) + 1
        raw = np.vstack([self.unlabelled[::step], self.strokes.raw])
        scales = raw.std(axis=0, dtype=np.float64)
        if patch_features := self.projection.shape[1]:
            scales[-patch_features:] = (scales[-patch_features:] ** 2).mean() ** 0.5
        largest = np.abs(raw).max(axis=0)
        return np.asarray(np.where(scales > _ROUNDING * largest, scales, np.maximum(largest, 1)))

    def _sample_labelled_images(
        self, labelled: Sequence[LabelledImage], unlabelled_count: int
    ) -> list[Floats]:
        """Keep their labelled samples, and return unlabelled ones of each."""
        per_class = min(_SAMPLES_PER_CLASS // len(labelled) + 1, _MAX_SAMPLES_PER_CLASS_AND_IMAGE)
        stroke_parts = []
        mask_parts = []
        unlabelled_parts: list[Floats] = []
        for number, read in enumerate(labelled):
            image, prompts = read()
            self.classes = prompts.classes
            features = self._features_of(image, self._patches.pop(number, None))
            strokes, pixels = scribbled_samples(features, prompts, number, per_class, self.rng)
            stroke_parts.append(strokes)
            if _can_be_segmented(prompts):
                mask = self._mask_of(image, prompts)
                mask_parts.append(scribbled_samples(features, mask, number, per_class, self.rng)[0])
            else:
                mask = prompts
                mask_parts.append(strokes)
            if number in self._validation:
                self.crops.append(_crop_of(number, features, prompts, mask, pixels))
                halves = [half_of(prompts, 1), half_of(prompts, 0)]
                if all(map(_can_be_segmented, [prompts, *halves])):
                    masks = [self._mask_of(image, half).scribbles.flat[pixels] for half in halves]
                    held_out = np.choose(strokes.halves, masks)
                    self.held_out_labels[number] = held_out.astype(np.intp) - 1
            if len(unlabelled_parts) < _MAX_SAMPLED_IMAGES:
                samples = unlabelled_samples(features, image.valid, unlabelled_count, self.rng)
                unlabelled_parts.append(samples)
        self.strokes = Samples.joined(stroke_parts)
        self.pseudo_labelled = Samples.joined(mask_parts)
        return unlabelled_parts

    def _sample_planes(self, planes: list[Image], count: int) -> Floats:
        per_plane = -(-count // len(planes))
        parts = [
            unlabelled_samples(self._features_of(plane), plane.valid, per_plane, self.rng)
            for plane in planes
        ]
        return np.vstack(parts)

    def _mask_of(self, image: Image, prompts: Prompts) -> Prompts:
        """Return the image's segmentation, as scribbles on every pixel that has data."""
        scribbles = self._segmenter(image, prompts) + 1
        return replace(
            prompts, scribbles=scribbles if image.valid is None else scribbles * image.valid
        )

    def _features_of(self, image: Image, patches: Floats | None = None) -> PixelFeatures:
        self.bands = self.bands or image.bands
        check_bands(image, self.bands)
        if patches is None:
            patches = patches_of(image, self._pretrained)
        return PixelFeatures.of(image, patches, self.projection)


def _can_be_segmented(prompts: Prompts) -> bool:
    """Tell whether the scribbles are strokes, not a full mask, and show every class."""
    counts = prompts.counts()
    return bool(counts.min() > 1 and counts.sum() < prompts.scribbles.size / 2)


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
    cropped = PixelFeatures(features.pixels[tile].copy(), patches.copy())
    return ValidationCrop(
        number, cropped, prompts.scribbles[tile].copy(), mask.scribbles[tile].copy()
    )


def _as_slices(labelled: Sequence[LabelledImage]) -> list[LabelledImage]:
    """Replace each volume by some slices with strokes, which between them show all its classes."""
    read_once = lru_cache(1)(lambda read: read())

    def slice_of(read: LabelledImage, z: int) -> tuple[Image, Prompts]:
        image, prompts = read_once(read)
        return image.crop(z), Prompts(prompts.scribbles[z], prompts.classes)

    slices: list[LabelledImage] = []
    for read in labelled:
        image, prompts = read_once(read)
        if not image.is_volume:
            slices.append(read)
            continue
        bins = len(prompts.classes) + 1
        counts = np.array(
            [np.bincount(plane.ravel(), None, bins)[1:] for plane in prompts.scribbles]
        )
        spaced = evenly_spaced(np.flatnonzero(counts.any(axis=1)), _LABELLED_SLICES)
        fullest = counts.argmax(axis=0)[counts.any(axis=0)]
        slices += [partial(slice_of, read, z) for z in np.union1d(spaced, fullest).tolist()]
    return slices


def _principal_axes(patches: list[Floats]) -> Floats:
    if not patches:
        return np.zeros((0, 0), np.float32)
    covariance = np.cov(np.hstack([image.reshape(len(image), -1) for image in patches]))
    _, ascending_axes = np.linalg.eigh(covariance)
    return np.asarray(ascending_axes[:, ::-1][:, :_PATCH_FEATURES], np.float32)
