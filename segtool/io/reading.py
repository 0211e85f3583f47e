"""Say why a file could not be read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image, UnidentifiedImageError

from segtool.core.errors import CallError, InputError
from segtool.core.limits import MAX_PIXELS, MAX_TEXT_BYTES


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises into a sentence about the file."""
    try:
        yield
    except (InputError, CallError, MemoryError):
        raise
    except FileNotFoundError:
        raise InputError(f"{path} does not exist; check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder; name a file in it.") from None
    except PermissionError:
        raise InputError(f"{path} may not be read; check its permissions.") from None
    except UnidentifiedImageError:
        raise InputError(
            f"{path} is not an image that segtool reads; save it as PNG, JPEG or TIFF."
        ) from None
    except Image.DecompressionBombError:
        raise InputError(
            f"{path} has more pixels than the limit of {MAX_PIXELS:,}; crop or shrink it."
        ) from None
    except Exception as error:  # Decoders raise nearly every type on a damaged file.
        raise InputError(
            f"{path} is damaged or cut short ({error}); save or download it again."
        ) from error


def read_small_text(path: Path) -> str:
    """Read a UTF-8 file of the kind that people type."""
    with reading(path):
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB.")
        try:
            return path.read_text("utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text; save it with that encoding.") from None
