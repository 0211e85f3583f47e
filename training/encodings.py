"""Keep images' encodings on disk, since fitting and measuring ask about each image many times."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from segtool.core.arrays import Array
from segtool.io.atomic import replacing
from segtool.pretrained import sam

_ENCODE = sam.encode


def cached_encoder(folder: Path) -> Callable[[str, Array], sam.Encoding]:
    """Return a stand-in for sam.encode that keeps its results, 16 MB an image, in a folder."""

    def encode(name: str, rgb: Array) -> sam.Encoding:
        path = folder / f"{name}-{hashlib.sha256(rgb.tobytes()).hexdigest()[:16]}.npz"
        if not path.exists():
            embeddings = _ENCODE(name, rgb).embeddings
            with replacing(path) as file:
                np.savez(file, *embeddings)
        with np.load(path) as stored:
            return sam.Encoding(sam.load(name), list(stored.values()))

    return encode
