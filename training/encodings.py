"""Keep what the encoders have computed, since fitting and measuring use each image many times."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from segtool.core.arrays import Array
from segtool.io.atomic import replacing
from segtool.pretrained import dinov2, sam

_ENCODE = sam.encode
_ENCODE_PATCHES = dinov2.encode


@dataclass(frozen=True)
class _RememberingEncoding(sam.Encoding):
    """It decodes each prompt once. A series of corrections repeats all the prompts before."""

    decoded: dict[object, list[sam.SamMask]] = field(default_factory=dict)

    def masks(
        self, points: Sequence[sam.Point], box: Array | None = None, previous: Array | None = None
    ) -> list[sam.SamMask]:
        key = tuple(points), _digest(box), _digest(previous)
        if key not in self.decoded:
            self.decoded[key] = super().masks(points, box, previous)
        return self.decoded[key]


def cached_encoder(folder: Path) -> Callable[[str, Array], sam.Encoding]:
    """Return a stand-in for sam.encode that keeps its results, 16 MB an image, in a folder."""

    @lru_cache(maxsize=1)
    def read(name: str, path: Path) -> sam.Encoding:
        with np.load(path) as stored:
            return _RememberingEncoding(sam.load(name), list(stored.values()))

    def encode(name: str, rgb: Array) -> sam.Encoding:
        path = folder / f"{name}-{_digest(rgb)}.npz"
        if not path.exists():
            embeddings = _ENCODE(name, rgb).embeddings
            with replacing(path) as file:
                np.savez(file, *embeddings)
        return read(name, path)

    return encode


def cached_patches(folder: Path, name: str, rgb: Array) -> Array:
    """Return what dinov2.encode does, rounded to 16 bits. A folder keeps it, at 1 MB an image."""
    path = folder / f"{name}-{_digest(rgb)}.npy"
    if not path.exists():
        patches = _ENCODE_PATCHES(name, rgb)
        with replacing(path) as file:
            np.save(file, patches.astype(np.float16))
    return np.load(path).astype(np.float32)


def _digest(values: Array | None) -> str | None:
    return None if values is None else hashlib.sha256(values.tobytes()).hexdigest()[:16]
