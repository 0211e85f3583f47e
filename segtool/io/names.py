"""What a file's name and first bytes say it is, where one suffix does not."""

from pathlib import Path

NIFTI_SUFFIXES = (".nii", ".nii.gz")
DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")


def suffix_of(path: Path) -> str:
    """Return the suffix in lower case. NIfTI's may have two parts."""
    return ".nii.gz" if path.name.lower().endswith(".nii.gz") else path.suffix.lower()


def stem_of(path: Path) -> str:
    """Return the name without its suffix. A folder has none, nor a DICOM file named by numbers."""
    if path.is_dir():
        return path.resolve().name if path.name in ("", "..") else path.name
    suffix = suffix_of(path)
    return path.name[: -len(suffix)] if suffix and not suffix[1:].isdecimal() else path.name


def is_nifti(path: Path) -> bool:
    """Tell by the name, as every program does."""
    return suffix_of(path) in NIFTI_SUFFIXES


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
