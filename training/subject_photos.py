"""The photos that the subject's head is fitted on: everyday ones, and others made from them.

Everyday photos show few products, and always have a subject. So objects are also put on a studio's
backdrop, and pieces of background stand for photos of nothing.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from segtool.core.arrays import Array, Bools
from segtool.core.resample import span_of
from training import sets

# In pixels a side. Anything smaller is too blurred once it is enlarged.
_MIN_OBJECT_SIDE = 90
_MIN_BACKGROUND_SIDE = 120
_STUDIO_SHOTS = 240
_BARE_BACKDROPS = 20
_BACKGROUNDS = 140


class Photo(NamedTuple):
    """An image, its subject, and the name of the photo that it was made from."""

    name: str
    image: Array
    subject: Bools


def photos_to_fit(data: Path, rng: Generator) -> Iterator[Photo]:
    """Yield them all, from salient and objects without their test fifths."""
    everyday, things = (
        [Photo(case.name, case.image, case.truth == 1) for case in cases]
        for cases in (sets.load_salient(data, False), sets.load_more(data, "objects", False))
    )
    yield from everyday
    for photo in everyday[::2]:
        yield _reframed(photo, rng)
    whole = [photo for photo in things + everyday[::3] if _is_whole_and_large(photo.subject)]
    for k in rng.permutation(len(whole))[:_STUDIO_SHOTS]:
        yield _in_studio(whole[k], rng)
    for _ in range(_BARE_BACKDROPS):
        backdrop = _backdrop((300, 400), rng)
        yield Photo("backdrop", _with_noise(backdrop, rng), np.zeros(backdrop.shape[:2], bool))
    backgrounds = [piece for piece in map(background_of, everyday) if piece is not None]
    for k in rng.permutation(len(backgrounds))[:_BACKGROUNDS]:
        yield backgrounds[k]


def background_of(photo: Photo) -> Photo | None:
    """Return the largest square beside the subject, unless that is small."""
    free = np.pad(~photo.subject, 1)
    depths = ndimage.distance_transform_cdt(free, "chessboard")[1:-1, 1:-1]
    reach = int(depths.max()) - 1
    if 2 * reach < _MIN_BACKGROUND_SIDE:
        return None
    y, x = np.unravel_index(depths.argmax(), depths.shape)
    span = slice(y - reach, y + reach), slice(x - reach, x + reach)
    return Photo(photo.name, np.ascontiguousarray(photo.image[span]), photo.subject[span])


def _reframed(photo: Photo, rng: Generator) -> Photo:
    """Mirror and crop a photo, so that its subject is larger, off centre, or cut by the frame."""
    span = []
    for side, length in zip(span_of(photo.subject) or (), photo.subject.shape, strict=True):
        overlap = (side.stop - side.start) // 10
        start = rng.integers(side.start + overlap + 1)
        span.append(slice(start, rng.integers(side.stop - overlap, length + 1)))
    image, subject = (np.fliplr(values[*span]).copy() for values in (photo.image, photo.subject))
    return Photo(photo.name, image, subject)


def _is_whole_and_large(subject: Bools) -> bool:
    is_cut = subject[[0, -1]].any() or subject[:, [0, -1]].any()
    return not is_cut and subject.sum() >= _MIN_OBJECT_SIDE**2 / 2


def _in_studio(photo: Photo, rng: Generator) -> Photo:
    """Put the subject on a plain backdrop, with a soft shadow beneath it."""
    span = span_of(photo.subject)
    assert span is not None
    side = max(photo.subject[span].shape)
    room = side * np.exp(rng.uniform(np.log(0.03), np.log(1.2)))
    shortfall = side - np.array(photo.subject[span].shape)
    margins = (room * rng.uniform(0.4, 1, (2, 2)) + 0.4 * shortfall[:, None]).astype(int)
    subject = np.pad(photo.subject[span], margins)
    colours = np.pad(photo.image[span], [*margins, (0, 0)])
    alpha = ndimage.gaussian_filter(np.float32(subject), 0.7)[..., None]
    cast = ndimage.shift(np.float32(subject), side * rng.uniform((0, -0.08), (0.08, 0.08)), order=0)
    shadow = rng.uniform(0, 0.6) * ndimage.gaussian_filter(cast, side * rng.uniform(0.01, 0.06))
    backdrop = _backdrop(subject.shape, rng) * (1 - shadow[..., None])
    return Photo(photo.name, _with_noise(alpha * colours + (1 - alpha) * backdrop, rng), subject)


def _backdrop(shape: tuple[int, ...], rng: Generator) -> Array:
    """Return a colour that is most often near white, and is lit from one side."""
    colour = rng.uniform(20, 255, 3) if rng.random() < 0.4 else np.full(3, rng.uniform(200, 270))
    down, across = np.meshgrid(*(np.linspace(-1, 1, side) for side in shape), indexing="ij")
    light = 1 + rng.normal(0, 0.08) * down + rng.normal(0, 0.04) * across
    return (light[..., None] * colour).clip(0, 255)


def _with_noise(colours: Array, rng: Generator) -> Array:
    noise = rng.normal(0, rng.uniform(0, 3), colours.shape)
    return np.rint(colours + noise).clip(0, 255).astype(np.uint8)
