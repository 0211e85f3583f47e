"""Pair the files of two folders by their names.

A file belongs to the image whose name it repeats, with any words added or left off at the end:
a_Simple Segmentation goes with a. Numbers are no such words, so a_2 does not. The one exception
is _0000, which nnU-Net adds to an image and not to its labels.
"""

import itertools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from segtool.core.classes import composed
from segtool.core.errors import InputError
from segtool.io.annotations.outlines import has_outlines_of
from segtool.io.images.dicom import is_series
from segtool.io.images.read import IMAGE_SUFFIXES, mask_suffix
from segtool.io.maps import sidecars
from segtool.io.names import (
    OUTLINE_SUFFIXES,
    PROMPTS_SUFFIX,
    is_dicom,
    is_outlines,
    is_prompts_file,
    stem_of,
    suffix_of,
)
from segtool.io.stamps import LABEL_IMAGE, read_stamp

MASKS_AND_OUTLINES = IMAGE_SUFFIXES | OUTLINE_SUFFIXES
# These only decide among several files of one image, as when strokes and masks share a folder.
_SCRIBBLE_ROLE = re.compile(r"[-_. ](anno|annotations?|scribbles?|strokes?|trimap)$", re.I)
_MASK_ROLE = re.compile(r"[-_. ](masks?|gt|truth|seg|segmentation|pred)$", re.I)
_EITHER_ROLE = re.compile(r"[-_. ]labels?$", re.I)
_LAST_WORD = re.compile(r"(?<=[^-_. /])[-_. ]+[^-_. /]+$")
_PAGE = re.compile(r"_page(\d+|all)$")  # What the editor adds for one page of a file.
_FIRST_CHANNEL = "_0000"
_RANKS = 3  # How many `_rank` gives.


@dataclass(frozen=True)
class Pairing:
    """Each name's partner, and for names that have no clear one, the reason."""

    found: dict[str, Path]
    doubts: dict[str, str]


def files_in(
    folder: Path, recursive: bool, suffixes: Collection[str], skip: Iterable[Path | None] = ()
) -> tuple[list[tuple[str, Path]], dict[Path, str]]:
    """Return (name, file) in order, and why others were skipped. Hidden files don't count."""
    if not folder.is_dir():
        what = "is not a folder" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {what}; name a folder of images.")
    others = {path.resolve() for path in skip if path is not None}
    found = []
    skipped = dict[Path, str]()
    for parent, folders, files in os.walk(folder):
        folders[:] = [n for n in folders if n[0] != "." and Path(parent, n).resolve() not in others]
        series = [name for name in folders if is_series(Path(parent, name))]
        folders[:] = [name for name in folders if name not in series]
        if not recursive:
            skipped |= {Path(parent, name): "a folder; add --recursive" for name in folders}
            folders.clear()
        for path in (Path(parent, name) for name in files + series if name[0] != "."):
            if path.name in series or suffix_of(path) in suffixes or is_dicom(path):
                found.append((path.relative_to(folder).with_name(stem_of(path)).as_posix(), path))
            elif not sidecars.is_sidecar(path.name):
                skipped[path] = "not an image that segtool reads"
    return sorted(found), skipped


def partners(
    leaders: dict[str, Path],
    folder: Path,
    recursive: bool,
    *,
    scribbles: bool = False,
    suffixes: Collection[str] = IMAGE_SUFFIXES,
    page: str | None = None,
    without: Collection[Path] = (),
    in_order: bool = False,
) -> Pairing:
    """Find each leader's mask, or its `scribbles`, in a folder, but not another `page`'s.

    In place of the folder may stand one file of outlines that lists its images.

    For a command that takes prompts `in_order`, a prompts file wins over any strokes.
    """
    suffixes = {*(MASKS_AND_OUTLINES if scribbles else suffixes)}
    if folder.is_file() and suffix_of(folder) in OUTLINE_SUFFIXES & suffixes:
        return Pairing(
            {name: folder for name in leaders if has_outlines_of(folder, leaders[name])}, {}
        )
    files = files_in(folder, recursive, suffixes | {PROMPTS_SUFFIX} if in_order else suffixes)[0]
    files = [(name, path) for name, path in files if path not in without]
    stems = Counter(name for name, _ in files)
    # `measure --instances` may have put a label image beside each mask.
    files = [
        (name, path)
        for name, path in files
        if stems[name] == 1 or LABEL_IMAGE not in read_stamp(path)
    ]
    leader_paths = {path.resolve() for path in leaders.values()}
    claims: dict[str, list[tuple[float, Path, list[str]]]] = defaultdict(list)
    names_for = _matcher(list(leaders), [name for name, _ in files])
    for name, path in files:
        is_leader = path.resolve() in leader_paths
        names = names_for(name)
        if names != [name] and (owner := owner_of(path)):
            names = [each for each in names if leaders[each].name == owner]
        for each in () if scribbles and is_leader else names:
            own_page = None if beginnings(each)[0].endswith(composed(name)) else page_in(path)
            if is_leader or not (page and own_page) or own_page == page:
                rank = _rank(_PAGE.sub("", name) if own_page else name, each, scribbles)
                if is_prompts_file(path):
                    rank -= _RANKS
                claims[each].append(
                    (_RANKS if is_leader else rank - bool(page and own_page) / 2, path, names)
                )
    pairing = Pairing({}, {})
    for name, leader in leaders.items():
        ranked = sorted(claims[name])
        best = [claim[1:] for claim in ranked if claim[0] == ranked[0][0]]
        if not scribbles and suffixes >= OUTLINE_SUFFIXES:  # A mask wins over its outlines.
            best = [claim for claim in best if not is_outlines(claim[0])] or best
        if scribbles and len(best) > 1:  # The editor's label image is newer than what it began as.
            best = [claim for claim in best if "editor" in read_stamp(claim[0])] or best
        if len(best) > 1:
            reason = f"{best[0][0]} and {best[1][0]} both pair with {leader}; move one away."
            pairing.doubts[name] = reason
        elif best and len(best[0][1]) > 1:
            ((path, names),) = best
            pairing.doubts[name] = (
                f"{path} may belong to {' or '.join(str(leaders[each]) for each in names[:3])}; "
                f"if it is that of {leader.name}, name it {Path(name).name}{suffix_of(path)}."
            )
        elif best:
            pairing.found[name] = best[0][0]
    return pairing


def edited_copy(scribbles: Path) -> Path:
    """Return where segtool 1.2 kept its edits to strokes that were no label image."""
    suffix = ".png" if scribbles.suffix == ".png" else mask_suffix(scribbles, scribbles, None)
    return scribbles.parent / "edited" / (stem_of(scribbles) + suffix)


def kept_starting_mask(scribbles: Path) -> Path:
    """Return where segtool 1.2 kept the suggestion or rough mask that scribbles correct."""
    of_volume = scribbles.parent / "suggested" / f"{stem_of(scribbles)}.tif"
    return of_volume if of_volume.exists() else of_volume.with_suffix(".png")


def on_page(path: Path, page: str) -> Path:
    """Return the name of strokes or a mask for one page of their image."""
    stem = stem_of(path)
    return path.with_name(f"{stem}_page{page}{path.name.removeprefix(stem)}")


def page_in(path: Path) -> str | None:
    """Return the page that such a name holds."""
    match = _PAGE.search(stem_of(path))
    return match[1] if match else None


def beginnings(name: str) -> list[str]:
    """Return a name, and what is left of it as each last word is dropped."""
    found = [composed(name)]
    while (word := _LAST_WORD.search(found[-1])) and (
        word[0] == _FIRST_CHANNEL or any(map(str.isalpha, word[0]))
    ):
        found.append(found[-1][: word.start()])
    return found


def has_role(path: Path) -> bool:
    """Tell whether a file's name calls it strokes or a mask. No JPEG holds labels."""
    stem = stem_of(path)
    labels = _EITHER_ROLE.search(stem) and path.suffix.lower() not in (".jpg", ".jpeg")
    return bool(labels or _SCRIBBLE_ROLE.search(stem) or _MASK_ROLE.search(stem))


def owner_of(path: Path) -> str | None:
    """Return the file name of the image that the editor saved this for, unless it was renamed."""
    owner = read_stamp(path).get("image")
    return (
        owner
        if isinstance(owner, str)
        and beginnings(stem_of(path.with_name(Path(owner).name or "_")))[0]
        in beginnings(stem_of(path))
        else None
    )


def _matcher(leaders: list[str], others: list[str]) -> Callable[[str], list[str]]:
    """Return a function from one of the other names to the leaders that it may belong to."""
    exact = {beginnings(name)[0]: name for name in leaders}
    longer = defaultdict(list)
    for name in leaders:
        for start in beginnings(name)[1:]:
            longer[start].append(name)
    is_leaders_ending = _endings(leaders)
    is_others_ending = _endings(others)

    def names_for(other: str) -> list[str]:
        for number, start in enumerate(beginnings(other)):
            if start in exact:
                return [exact[start]]
            # cat_black is not cat_white, so where both names go on, both endings must be habits.
            names = [
                name
                for name in longer.get(start, ())
                if not number or (is_others_ending(other, start) and is_leaders_ending(name, start))
            ]
            if names:
                return names
        return []

    return names_for


def _endings(names: list[str]) -> Callable[[str, str], bool]:
    """Return a test of whether what follows a name's start is a role, or ends all the names."""
    backwards = zip(*(reversed(beginnings(name)[0]) for name in names), strict=False)
    shared = list(itertools.takewhile(lambda letters: len(set(letters)) == 1, backwards))

    def is_habit(name: str, start: str) -> bool:
        starts = beginnings(name)
        return len(starts[0]) - len(start) <= len(shared) or (
            start == starts[1] and has_role(Path(f"{name}.png"))
        )

    return is_habit


def _rank(name: str, leader: str, scribbles: bool) -> int:
    """Prefer a file that repeats the name or adds its own role, and take the other role last."""
    role, other = (_SCRIBBLE_ROLE, _MASK_ROLE) if scribbles else (_MASK_ROLE, _SCRIBBLE_ROLE)
    if (
        beginnings(name)[0] == beginnings(leader)[0]
        or role.search(name)
        or _EITHER_ROLE.search(name)
    ):
        return 0
    return 2 if other.search(name) else 1
