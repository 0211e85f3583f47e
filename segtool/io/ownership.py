"""The rule for writing into a folder: only what segtool's commands wrote is replaced or removed.

A picture or a mask is known by its stamp, and by the checksum of its pixels there. The files of an
export have no room for a stamp, so a hidden ledger in its folder lists their digests.
"""

import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from segtool.core.errors import InputError
from segtool.core.notes import collecting
from segtool.io.images.read import decode
from segtool.io.maps.sidecars import own_sidecars
from segtool.io.stamps import ACCEPTED, CHECKSUM, checksum_of, digest_of, read_stamp

LEDGER = ".segtool-exported"
LEDGER_FORMAT = 1
OUTDATED = ".outdated"
_RIFF_HEADER = 8  # Bytes: the word RIFF, and the length of all that follows.


def check_replaceable(paths: Iterable[Path], is_own: Callable[[Path], bool]) -> None:
    """Refuse to replace or remove any file that is somebody's work."""
    for path in paths:
        if path.exists() and not is_own(path):
            raise InputError(
                f"{path} is not as a segtool command left it, so it may be somebody's work; "
                "choose another output, or add --overwrite to replace it."
            )


def is_own_picture(path: Path) -> bool:
    """Tell whether a command wrote a mask or a picture, and nobody has changed or accepted it."""
    stamp = read_stamp(path)
    if not stamp:
        return _has_lost_its_stamp(path)
    if "editor" in stamp or stamp.get(ACCEPTED):
        return False
    if CHECKSUM not in stamp:
        return "run" in stamp
    checksum = checksum_now(path)
    return checksum is None or checksum == stamp[CHECKSUM]  # A damaged file is nobody's work.


def checksum_now(path: Path) -> str | None:
    """Return the checksum of a file's pixels, or None if the file is damaged."""
    with suppress(InputError), collecting():
        decoded = decode(path)
        return checksum_of(decoded.pixels, decoded.alpha)
    return None


def _has_lost_its_stamp(path: Path) -> bool:
    """Tell an empty file, or a WebP that is cut short, since that keeps its stamp at its end."""
    with suppress(OSError), path.open("rb") as file:
        header = file.read(_RIFF_HEADER)
        length = _RIFF_HEADER + int.from_bytes(header[4:], "little")
        return not header or (header[:4] == b"RIFF" and path.stat().st_size < length)
    return False


def remove(path: Path) -> None:
    """Delete a result, with the files that put it on a map."""
    for file in (path, *own_sidecars(path)):
        file.unlink(missing_ok=True)


def move_to_outdated(path: Path) -> Path:
    """Move a result into a hidden folder beside it, which no command reads. Return that folder."""
    folder = path.with_name(OUTDATED)
    folder.mkdir(exist_ok=True)
    for file in (path, *own_sidecars(path)):
        file.replace(folder / file.name)
    return folder


class Ledger:
    """What exports wrote below a folder: a line of JSON for each file.

    `source` tells this export's files from those of other masks or formats in the same folder.
    """

    def __init__(self, folder: Path, source: str) -> None:
        self._folder = folder
        self._source = source

    def is_own(self, path: Path) -> bool:
        """Tell whether an export wrote a file, and nobody has changed it."""
        name = self._name_of(path)
        return name in self._entries and path.is_file() and digest_of(path) in self._entries[name]

    def files_of_source(self) -> list[Path]:
        """Return the unchanged files that earlier exports of the same source left."""
        return [
            self._folder / name
            for name, sources in self._entries.items()
            if (self._folder / name).is_file()
            and sources.get(digest_of(self._folder / name)) == self._source
        ]

    def record(self, path: Path, content: Path) -> None:
        """Add a line before a file takes its place, so that a killed run leaves none unlisted."""
        entry = {
            "format": LEDGER_FORMAT,
            "file": self._name_of(path),
            "digest": digest_of(content),
            "source": self._source,
        }
        with (self._folder / LEDGER).open("a", encoding="ascii") as ledger:
            ledger.write(f"\n{json.dumps(entry)}")  # The line before it may be cut short.

    def _name_of(self, path: Path) -> str:
        return path.relative_to(self._folder).as_posix()

    @cached_property
    def _entries(self) -> dict[str, dict[str, str]]:
        """Return each file's digests, with the source of each."""
        entries: dict[str, dict[str, str]] = {}
        ledger = self._folder / LEDGER
        for line in ledger.read_bytes().splitlines() if ledger.is_file() else ():
            with suppress(ValueError, KeyError, TypeError):  # Then its file counts as somebody's.
                entry = json.loads(line)
                name = Path(entry["file"])
                if not (name.anchor or os.pardir in name.parts):
                    entries.setdefault(entry["file"], {})[entry["digest"]] = entry["source"]
        return entries
