"""The largest inputs that segtool accepts. docs/files.md states them."""

from segtool.core.errors import InputError

MAX_PIXELS = 250_000_000
MAX_BANDS = 64
MAX_VALUES = 4 * MAX_PIXELS  # Pixels times bands.
MAX_CLASSES = 255  # With "unmarked", they fit in one byte a pixel.
MAX_JSON_BYTES = 64 << 20  # labelme embeds the image, so its files are not small.
MAX_TEXT_BYTES = 1 << 20  # Settings and class lists.
MAX_DATASET_BYTES = 1 << 30  # A COCO file.
MAX_MODEL_BYTES = 256 << 20
MAX_TABLE_BYTES = 256 << 20
MAX_TABLE_ROWS = 200_000
MAX_TABLE_CLASSES = 500


def check_size(name: object, height: int, width: int, bands: int) -> None:
    """Refuse an image that is empty or past the limits."""
    if height * width * bands == 0:
        raise InputError(f"{name} has no pixels.")
    if height * width > MAX_PIXELS:
        raise InputError(
            f"{name} has {width} x {height} pixels, past the limit of {MAX_PIXELS:,}; "
            "crop or shrink it."
        )
    if bands > MAX_BANDS or height * width * bands > MAX_VALUES:
        raise InputError(
            f"{name} has {bands} bands of {width} x {height} pixels, past the limit of "
            f"{MAX_BANDS} bands or {MAX_VALUES:,} values; keep the bands that matter."
        )
