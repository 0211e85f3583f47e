"""What a file's name and first bytes say it is, where one suffix does not."""

import re
from pathlib import Path

from segtool.core.classes import folded

_PICTURES = (
    "avif bmp gif heic heif hif j2k jfif jp2 jpe jpeg jpg pbm pgm png pnm ppm tga tif tiff webp"
)
PICTURE_FILE_SUFFIXES = tuple(f".{suffix}" for suffix in _PICTURES.split())
NIFTI_SUFFIXES = (".nii", ".nii.gz")
NRRD_SUFFIXES = (".nrrd", ".seg.nrrd")
DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
PROMPTS_SUFFIX = ".prompts.json"
NRRD_HEADER = ".nhdr"  # Its voxels are in a file beside it.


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
