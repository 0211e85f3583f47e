"""Say why a file could not be read."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from PIL import Image, UnidentifiedImageError

from segtool.core.errors import CallError, InputError
from segtool.core.limits import MAX_DATASET_BYTES, MAX_PIXELS, MAX_TEXT_BYTES
from segtool.io.atomic import signature

_Value = TypeVar("_Value")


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


def kept_for_last_file(read: Callable[[Path], _Value]) -> Callable[[Path], _Value]:
    """Read a file anew only once it has changed, since it may be that of a whole folder."""
    cached = lru_cache(maxsize=1)(lambda path, _version: read(path))
    return lambda path: cached(path, signature(path))


@kept_for_last_file
def read_json(path: Path) -> Any:
    """Read a file of shapes or boxes."""
    with reading(path):
        if path.stat().st_size > MAX_DATASET_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_DATASET_BYTES >> 20} MiB.")
        try:
            return json.loads(path.read_bytes())
        except ValueError as error:
            raise InputError(f"{path} is not valid JSON ({error}); correct it.") from None


@contextmanager
def entry_of(path: Path, which: str) -> Iterator[None]:
    """Say which entry of a JSON file lacks what its format asks for."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(
            f"{path}: {which} needs {error}, which is not there; correct it."
        ) from None
    except (AttributeError, IndexError, TypeError, ValueError, OverflowError):
        raise InputError(f"{path}: {which} has a value of the wrong kind; correct it.") from None
