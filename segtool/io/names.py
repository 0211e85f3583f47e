"""What a file's name and first bytes say it is, where one suffix does not."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

from segtool.core.classes import composed, folded
from segtool.core.errors import InputError

_PICTURES = (
    "avif bmp gif heic heif hif j2k jfif jp2 jpe jpeg jpg ndpi pbm pgm png pnm ppm qptiff svs tga "
    "tif tiff webp"
)
PICTURE_FILE_SUFFIXES = tuple(f".{suffix}" for suffix in _PICTURES.split())
_VIDEOS = "3gp avi flv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv ts webm wmv"
VIDEO_SUFFIXES = tuple(f".{suffix}" for suffix in _VIDEOS.split())
NIFTI_SUFFIXES = (".nii", ".nii.gz")
NRRD_SUFFIXES = (".nrrd", ".seg.nrrd")
DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
OUTLINE_SUFFIXES = frozenset({".json", ".geojson", ".roi", ".zip"})
PROMPTS_SUFFIX = ".prompts.json"
NRRD_HEADER = ".nhdr"  # Its voxels are in a file beside it.
_HEXADECIMAL = re.compile(r"(?<![0-9a-z])[0-9a-f]{8,}(?![0-9a-z])")
_DIGITS_AS_LETTERS = str.maketrans("0123456789abcdef", "abcdefghijklmnop")
_Item = TypeVar("_Item")


def suffix_of(path: Path) -> str:
    """Return the suffix in lower case. A few have two parts."""
    both = "".join(path.suffixes[-2:]).lower()
    return both if both in (".nii.gz", ".seg.nrrd", PROMPTS_SUFFIX) else path.suffix.lower()


def stem_of(path: Path) -> str:
    """Return the name without its suffix. A folder has none, nor a DICOM file named by numbers."""
    if path.is_dir():
        return path.resolve().name if path.name in ("", "..") else path.name
    suffix = suffix_of(path)
    return path.name[: -len(suffix)] if suffix and not suffix[1:].isdecimal() else path.name


def is_named_for(path: Path, kind: str) -> bool:
    """Tell whether a name asks for a format such as "tif" or "jpg", in either of its spellings."""
    return suffix_of(path).replace("tiff", "tif").replace("jpeg", "jpg") == f".{kind}"


def is_nifti(path: Path) -> bool:
    """Tell by the name, as every program does."""
    return suffix_of(path) in NIFTI_SUFFIXES


def is_prompts_file(path: Path | None) -> bool:
    """Likewise."""
    return path is not None and suffix_of(path) == PROMPTS_SUFFIX


def is_video(path: Path) -> bool:
    """Likewise."""
    return suffix_of(path) in VIDEO_SUFFIXES and not path.is_dir()


def is_outlines(path: Path) -> bool:
    """Likewise."""
    return suffix_of(path) in OUTLINE_SUFFIXES


def is_nrrd(path: Path) -> bool:
    """Likewise."""
    return suffix_of(path) in (*NRRD_SUFFIXES, NRRD_HEADER)


def is_dicom(path: Path) -> bool:
    """Tell by the suffix, or by the mark after the preamble: scanners write no suffix."""
    try:
        if not path.is_file() or path.name == "DICOMDIR":  # That is a disc's index.
            return False
        with path.open("rb") as file:
            return file.read(132)[128:] == b"DICM" or suffix_of(path) in DICOM_SUFFIXES
    except OSError:
        return False


def dicom_files(folder: Path) -> list[Path]:
    """Return those directly in a folder, but for hidden ones."""
    return sorted(filter(is_dicom, folder.glob("[!.]*")))


def slice_files(folder: Path) -> list[Path]:
    """Return the pictures directly in a folder, in the order of their numbers."""
    pictures = (path for path in folder.glob("[!.]*") if suffix_of(path) in PICTURE_FILE_SUFFIXES)
    return sorted(pictures, key=lambda path: natural(path.name))


def natural(name: str) -> tuple[list[str | int], str]:
    """Return the key that sorts 2 before 10."""
    parts = re.split(r"([0-9]+)", folded(name))
    return [int(part) if k % 2 else part for k, part in enumerate(parts)], name


def in_name_order(items: Iterable[_Item], name_of: Callable[[_Item], str] = str) -> list[_Item]:
    """Sort as a person expects: 2 before 10, but hashes letter by letter.

    A hash may have digits alone, so every such word counts as one once any is plainly one.
    """
    items = list(items)
    words = (word for item in items for word in _HEXADECIMAL.findall(folded(name_of(item))))
    hash_lengths = {len(word) for word in words if re.search("[0-9][a-f]", word)}

    def spelled(word: re.Match[str]) -> str:
        return word[0].translate(_DIGITS_AS_LETTERS) if len(word[0]) in hash_lengths else word[0]

    def key(item: _Item) -> tuple[object, str]:
        name = name_of(item)
        return natural(_HEXADECIMAL.sub(spelled, folded(name)))[0], name

    return sorted(items, key=key)


class ByImage:
    """What one file holds for each of several images, under the name or the path that it gives."""

    def __init__(self, path: Path, entries: Iterable[tuple[str, Any]]) -> None:
        self._path = path
        self._by_stem = defaultdict[str, list[tuple[PureWindowsPath, Any]]](list)
        for name, entry in entries:
            listed = PureWindowsPath(composed(name))
            has_suffix = listed.suffix.lower() in PICTURE_FILE_SUFFIXES + DICOM_SUFFIXES
            self._by_stem[listed.stem if has_suffix else listed.name].append((listed, entry))

    def like(self, file: object) -> list[Any]:
        """Return the entries that best fit an image or its mask, by name and then by folders."""
        own = Path(composed(str(file))).absolute()
        stems = stem_of(own), own.name, re.sub(r"[-_. ](mask|pred|seg)$", "", stem_of(own))
        fits = []
        for listed, entry in next(filter(None, map(self._by_stem.get, stems)), []):
            pairs = zip(listed.parts[::-1], own.parts[::-1], strict=False)
            agreeing = [ours == its for ours, its in pairs]
            fits.append(((sum(agreeing[1:]), agreeing[0], all(agreeing[1:])), entry))
        best = max((fit for fit, _ in fits), default=None)
        return [entry for fit, entry in fits if fit == best]

    def of(self, file: object) -> Any:
        """Return the one entry for a file. A lone one is meant under any name."""
        found = self.like(file)
        if not found and len(self._by_stem) == 1:
            found = [entry for _, entry in next(iter(self._by_stem.values()))]
        if len(found) != 1:
            which = "several images" if found else "no image"
            raise InputError(f"{self._path} lists {which} like {file}.")
        return found[0]
