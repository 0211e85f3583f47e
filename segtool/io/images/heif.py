"""Decode HEIC, as phones save it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pi_heif

from segtool.core.limits import check_size
from segtool.io.images.decoded import Decoded, with_alpha


def read_heif(path: Path) -> Decoded:
    """Read the primary image, which libheif turns upright."""
    file = pi_heif.open_heif(path, convert_hdr_to_8bit=False)
    check_size(path, file.size[::-1], 3)
    pixels = np.atleast_3d(np.array(file))
    decoded = with_alpha(pixels) if file.has_alpha else Decoded(pixels)
    return replace(decoded, lossy=True, profile=file.info.get("icc_profile"))
