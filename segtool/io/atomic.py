"""Write files whole or not at all, and never over an input."""

import itertools
import os
import platform
import re
import secrets
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from segtool.core.errors import CallError, InputError

_UNFINISHED = ".segtool-{}.part"  # Hidden, and with no image's suffix.
_HOST = f"{zlib.crc32(os.fsencode(platform.node())):x}"
_ABANDONED = 86400  # Seconds after which no other machine can still be writing a file.
_witness: ContextVar[Callable[[Path, Path], None] | None] = ContextVar("witness", default=None)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once it is complete."""
    unfinished = path.with_name(_UNFINISHED.format(f"{_HOST}-{os.getpid()}-{secrets.token_hex(8)}"))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with unfinished.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if witness := _witness.get():
            witness(path, unfinished)
        unfinished.replace(path)
    except OSError as error:
        raise InputError(
            f"{path} could not be written ({error.strerror or error}); "
            "check the folder's permissions and free space."
        ) from error
    finally:
        with suppress(OSError):
            unfinished.unlink()


@contextmanager
def witnessed(witness: Callable[[Path, Path], None]) -> Iterator[None]:
    """Call `witness` with each path and its complete content, just before that takes its place."""
    token = _witness.set(witness)
    try:
        yield
    finally:
        _witness.reset(token)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8. File names that were not valid text keep their bytes."""
    with replacing(path) as file:
        file.write(text.encode("utf-8", "surrogateescape"))


def remove_unfinished(folder: Path) -> None:
    """Delete what a killed run was in the middle of writing. A living run's files stay."""
    import psutil

    for leftover in folder.glob(_UNFINISHED.format("*")):
        with suppress(OSError):
            gone = time.time() - leftover.stat().st_mtime > _ABANDONED
            if writer := re.search(rf"-{_HOST}-(\d+)-", leftover.name):
                try:
                    gone |= psutil.Process(int(writer[1])).status() == psutil.STATUS_ZOMBIE
                except psutil.Error as error:
                    gone |= isinstance(error, psutil.NoSuchProcess)
            if gone:
                leftover.unlink()


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse an output that is an input, another output or a folder, or that lies in a file."""
    taken = {_identity(path) for path in inputs if path is not None}
    written = set()
    for path in filter(None, outputs):
        identity = _identity(path)
        if identity in taken:
            raise CallError(f"{path} is an input and would be overwritten; choose another output.")
        if identity in written:
            raise CallError(f"{path} would be written twice; give each output its own name.")
        if path.is_dir():
            raise CallError(f"{path} is a folder; name a file to write.")
        holder = next(parent for parent in path.absolute().parents if parent.exists())
        if not holder.is_dir():
            raise CallError(f"{holder} is a file, so it cannot hold {path.name}; name a folder.")
        written.add(identity)


def without(paths: Iterable[Path], others: Iterable[Path]) -> list[Path]:
    """Return the paths that are none of the others, under any name."""
    taken = set(map(_identity, others))
    return [path for path in paths if _identity(path) not in taken]


def _identity(path: Path) -> object:
    """Return what is equal for two names of one file, through links and letter case."""
    try:
        status = path.stat()
    except OSError:
        return os.path.normcase(os.path.realpath(path))
    return status.st_dev, status.st_ino


def signature(path: Path) -> tuple[int, ...] | None:
    """Return what changes whenever a file is written or replaced, or None if there is none."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def set_aside(path: Path) -> None:
    """Move a file into replaced/ beside it, under a name that is free there."""
    folder = path.with_name("replaced")
    names = (f"{path.stem}{f'-{k}' * (k > 1)}{path.suffix}" for k in itertools.count(1))
    folder.mkdir(exist_ok=True)
    path.rename(next(folder / name for name in names if not (folder / name).exists()))
