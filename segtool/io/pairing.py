"""Find the files in a folder, and pair them with those of another by stem."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from segtool.core.errors import CallError, InputError
from segtool.io.images.read import IMAGE_SUFFIXES

STROKE_SUFFIXES = IMAGE_SUFFIXES | {".json"}
_STROKE_WORDS = "anno|annotations?|scribbles?|strokes?|trimap"
_MASK_WORDS = "masks?|gt|truth|seg|segmentation|pred"
_STROKE_ROLE = re.compile(rf"[-_. ]({_STROKE_WORDS})$", re.IGNORECASE)
_MASK_ROLE = re.compile(rf"[-_. ]({_MASK_WORDS})$", re.IGNORECASE)
_ROLE = re.compile(rf"[-_. ]({_STROKE_WORDS}|{_MASK_WORDS}|labels?)$", re.IGNORECASE)


def listing(
    folder: Path,
    recursive: bool,
    suffixes: Collection[str] = IMAGE_SUFFIXES,
    skip: Iterable[Path | None] = (),
) -> list[tuple[str, Path]]:
    """Return (name, file) in order. A name is the path below the folder, without its suffix."""
    if not folder.is_dir():
        what = "is not a folder" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {what}; name a folder of images.")
    skipped = {path.resolve() for path in skip if path is not None}
    found = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [
            name
            for name in folders
            if recursive and name[0] != "." and Path(parent, name).resolve() not in skipped
        ]
        for path in (Path(parent, name) for name in files if name[0] != "."):
            if path.suffix.lower() in suffixes:
                found.append((path.relative_to(folder).with_suffix("").as_posix(), path))
    return sorted(found)


def leading_files(folder: Path, recursive: bool, others: Iterable[Path | None]) -> dict[str, Path]:
    """Return the files that a run goes through, by name.

    `others` are the run's other folders. Inside this one they are skipped; if one is this one,
    files such as a_mask.png beside a.jpg are partners, not images.
    """
    others = [path.resolve() for path in others if path is not None]
    files = listing(folder, recursive, skip=others)
    if folder.resolve() in others:
        names = {name for name, _ in files}
        files = [(n, path) for n, path in files if plain(n) == n or plain(n) not in names]
    if not files:
        advice = "check the path" if recursive else "check the path, or add --recursive"
        raise InputError(f"{folder} holds no images; {advice}.")
    leaders: dict[str, Path] = {}
    for name, path in files:
        if name in leaders:
            raise CallError(f"{leaders[name]} and {path} share one name; rename or move one.")
        leaders[name] = path
    return leaders


def partners(
    leaders: dict[str, Path], folder: Path, recursive: bool, *, strokes: bool = False
) -> dict[str, Path]:
    """Return, for each leader that has one, the file in `folder` with the same stem."""
    beside = any(path.is_relative_to(folder) for path in leaders.values())
    own = {path.resolve() for path in leaders.values()} if beside and strokes else set()
    taken = {_composed(name) for name in leaders}
    candidates = defaultdict(list)
    for name, path in listing(folder, recursive, STROKE_SUFFIXES if strokes else IMAGE_SUFFIXES):
        name = _composed(name)
        if path.resolve() not in own:
            candidates[name if name in taken else plain(name)].append(path)
    paired = {}
    for name, leader in leaders.items():
        paths = candidates.get(_composed(name), [])
        if not paths and plain(_composed(name)) not in taken:
            paths = candidates.get(plain(_composed(name)), [])
        # A folder may hold the image, its strokes and its mask side by side.
        paths = [path for path in paths if path != leader] or paths
        other_role = _MASK_ROLE if strokes else _STROKE_ROLE
        paths = [path for path in paths if not other_role.search(path.stem)] or paths
        if len(paths) > 1:
            raise CallError(f"{paths[0]} and {paths[1]} both pair with {leader}; move one away.")
        if paths:
            paired[name] = paths[0]
    return paired


def plain(name: str) -> str:
    """Return a name without a suffix such as -anno or _mask."""
    return _ROLE.sub("", name)


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS stores accents as separate characters.
