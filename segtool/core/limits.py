"""The largest inputs that segtool accepts. docs/files.md states them."""

import math
from collections.abc import Sequence

from segtool.core.errors import InputError

MAX_PIXELS = 250_000_000
MAX_VOXELS = 250_000_000
MAX_FRAMES = 100_000  # Of a video. They would take about two days.
MAX_EDITED_CLIP_PIXELS = 2_000_000_000  # The editor writes them as pictures, of about 3 GB.
MAX_BANDS = 64
MAX_VALUES = 4 * MAX_PIXELS  # Pixels times bands.
MAX_CLASSES = 255  # With "unmarked", they fit in one byte a pixel.
MAX_TRACKED = MAX_CLASSES - 1  # Objects in a clip. Their borders are found as those of classes are.
MAX_NUMBER = 65535  # Of an object or a class. A mask file holds at most 16 bits.
MAX_COORDINATE = 1e6  # Pillow's time grows with a shape's size, even off the image.
MAX_JSON_BYTES = 64 << 20  # Of a prompts file, or of ImageJ's ROIs.
MAX_TEXT_BYTES = 1 << 20  # Settings and class lists.
MAX_DATASET_BYTES = 1 << 30  # A COCO file.
MAX_MODEL_BYTES = 256 << 20
MAX_TABLE_BYTES = 256 << 20
MAX_TABLE_ROWS = 200_000
MAX_TABLE_CLASSES = 500


def check_size(name: object, shape: Sequence[int], bands: int) -> None:
    """Refuse an image or a volume that is empty or past the limits."""
    count = math.prod(shape)
    sides = size_of(shape)
    if count * bands == 0:
        raise InputError(f"{name} has no pixels.")
    if count > (most := MAX_VOXELS if len(shape) == 3 else MAX_PIXELS):
        raise InputError(f"{name} has {sides}, past the limit of {most:,}; crop or shrink it.")
    if bands > MAX_BANDS or count * bands > MAX_VALUES:
        raise InputError(
            f"{name} has {bands} bands of {sides}, past the limit of "
            f"{MAX_BANDS} bands or {MAX_VALUES:,} values; keep the bands that matter."
        )


def size_of(shape: Sequence[int]) -> str:
    """Say a shape as people do, with the width first."""
    return f"{' x '.join(map(str, shape[::-1]))} {'voxels' if len(shape) == 3 else 'pixels'}"
