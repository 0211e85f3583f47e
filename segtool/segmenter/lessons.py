"""All that training keeps of a series.

Images are read one at a time, and only a fixed number of samples stays, so memory does not grow
with the series. A model sees a volume slice by slice.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TypeAlias

import numpy as np

from segtool.core.arrays import Array, Floats, Ints
from segtool.core.image import Image
from segtool.core.prompts import Prompts
from segtool.core.settings import Settings
from segtool.refine.appearance import evenly
from segtool.segmenter.drawing import (
    Samples,
    half_of,
    is_refinable,
    refined,
    scribbled_samples,
    unlabelled_samples,
)
from segtool.segmenter.recipe import Description, check_bands, described, patches_of

Drawn: TypeAlias = Callable[[], tuple[Image, Prompts]]
Undrawn: TypeAlias = Callable[[], Image | None]  # None if it cannot be used.
_MOST_STUDIED, _MOST_SAMPLED = 5, 400  # Images.
_LABELLED, _UNLABELLED = 6000, 40_000  # Samples, of each class and in all.
_DRAWN_SLICES, _UNDRAWN_SLICES = 12, 5  # Of each volume.
_PATCH_FEATURES = 24
_PIECE = 384  # Pixels a side.


@dataclass(frozen=True)
class Piece:
    """Part of a drawn image, with its scribbles and its refined mask in the same numbering."""

    number: int
    image: Description
    scribbles: Array
    mask: Array


class Lessons:
    """The samples of a series.

    Attributes:
        strokes: Samples on the strokes.
        masks: Samples in the refined masks.
        foreseen: For a few images, the class of each stroke sample in a mask made without it.
        pieces: Of the same few.
        undrawn: Unlabelled samples of images without strokes, by their place.
        pool: Those, and the drawn images' own.
    """

    def __init__(
        self, drawn: Sequence[Drawn], undrawn: Sequence[Undrawn], settings: Settings
    ) -> None:
        self._settings, self.rng = settings, np.random.default_rng(settings.seed)
        drawn = _flat(drawn)
        studied = evenly(np.arange(len(drawn)), _MOST_STUDIED).tolist()
        self._patches = {
            k: patches_of(drawn[k]()[0], settings.pretrained)
            for k in studied
            if settings.pretrained
        }
        self.projection, self.bands = _principal_axes(list(self._patches.values())), 0
        self.foreseen, self.pieces = dict[int, Ints](), list[Piece]()
        some = evenly(np.arange(len(undrawn)), _MOST_SAMPLED).tolist()
        share = min(_UNLABELLED // min(len(drawn) + len(some), _MOST_SAMPLED), 5000)
        parts, pool, most = [], list[Floats](), min(_LABELLED // len(drawn) + 1, 1500)
        for number, read in enumerate(drawn):
            image, prompts = read()
            self.classes, own = prompts.classes, self._described(image, number)
            parts.append(self._labelled(number, image, own, prompts, most, number in studied))
            if len(pool) < _MOST_SAMPLED:
                pool.append(unlabelled_samples(own, image.valid, share, self.rng))
        self.strokes, self.masks = (Samples.joined(list(own)) for own in zip(*parts, strict=True))
        self.undrawn = {
            k: self._unlabelled(other.planes(_UNDRAWN_SLICES), share)
            for k in some
            if (other := undrawn[k]()) is not None
        }
        self.pool = np.vstack([*pool, *self.undrawn.values()])

    def spreads(self) -> Floats:
        """Return each feature's standard deviation. The patches' features share theirs."""
        raw = np.vstack(
            [self.pool[:: len(self.pool) // len(self.strokes.raw) + 1], self.strokes.raw]
        )
        spreads, count = raw.std(axis=0, dtype=np.float64), self.projection.shape[1]
        if count:
            spreads[-count:] = (spreads[-count:] ** 2).mean() ** 0.5
        # What rounding alone leaves in a constant band must not be blown up.
        largest = np.abs(raw).max(axis=0)
        return np.asarray(np.where(spreads > 1e-5 * largest, spreads, np.maximum(largest, 1)))

    def _labelled(
        self,
        number: int,
        image: Image,
        own: Description,
        prompts: Prompts,
        most: int,
        closely: bool,
    ) -> tuple[Samples, Samples]:
        strokes, pixels = scribbled_samples(own, prompts, number, most, self.rng)
        samples, mask, seed = strokes, prompts, self._settings.seed
        if is_refinable(prompts):
            mask = refined(image, prompts, seed)
            samples = scribbled_samples(own, mask, number, most, self.rng)[0]
            halves = [half_of(prompts, half) for half in (1, 0) if closely]
            if halves and all(map(is_refinable, halves)):
                masks = [refined(image, half, seed).scribbles.flat[pixels] for half in halves]
                self.foreseen[number] = np.choose(strokes.halves, masks).astype(np.intp) - 1
        if closely:
            middle = np.array(np.divmod(pixels[len(pixels) // 4], image.shape[1]))
            top, left = np.minimum(middle - _PIECE // 2, np.subtract(image.shape, _PIECE)).clip(0)
            tile = own.grown((slice(top, top + _PIECE), slice(left, left + _PIECE)), 0)
            piece = Description(own.pixels[tile].copy(), own.patches_in(tile)[:, ::2, ::2].copy())
            self.pieces.append(
                Piece(number, piece, prompts.scribbles[tile].copy(), mask.scribbles[tile].copy())
            )
        return strokes, samples

    def _unlabelled(self, planes: list[Image], count: int) -> Floats:
        each = -(-count // len(planes))
        return np.vstack(
            [
                unlabelled_samples(self._described(own, None), own.valid, each, self.rng)
                for own in planes
            ]
        )

    def _described(self, image: Image, number: int | None) -> Description:
        self.bands = self.bands or image.bands
        check_bands(image, self.bands)
        patches = (
            self._patches.pop(number)
            if number in self._patches
            else patches_of(image, self._settings.pretrained)
        )
        return described(image, patches, self.projection)


def _flat(drawn: Sequence[Drawn]) -> list[Drawn]:
    """Replace each volume by some slices with strokes, which between them show all its classes."""
    latest = lru_cache(1)(lambda read: read())

    def slice_of(read: Drawn, z: int) -> tuple[Image, Prompts]:
        image, prompts = latest(read)
        return image.part(z), Prompts(prompts.scribbles[z], prompts.classes)

    flat: list[Drawn] = []
    for read in drawn:
        image, prompts = latest(read)
        if not image.is_volume:
            flat.append(read)
            continue
        size = len(prompts.classes) + 1
        counts = np.array([np.bincount(own.ravel(), None, size)[1:] for own in prompts.scribbles])
        some = evenly(np.flatnonzero(counts.any(axis=1)), _DRAWN_SLICES)
        fullest = counts.argmax(axis=0)[counts.any(axis=0)]
        flat += [partial(slice_of, read, z) for z in np.union1d(some, fullest).tolist()]
    return flat


def _principal_axes(patches: list[Floats]) -> Floats:
    if not patches:
        return np.zeros((0, 0), np.float32)
    covariance = np.cov(np.hstack([own.reshape(len(own), -1) for own in patches]))
    return np.asarray(np.linalg.eigh(covariance)[1][:, : -_PATCH_FEATURES - 1 : -1], np.float32)
