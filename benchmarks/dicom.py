"""Reading an enhanced DICOM file, beside pydicom's own reading of its pixels and positions.

python -m benchmarks.dicom
"""

import tempfile
from pathlib import Path

import numpy as np
import pydicom

from benchmarks.measuring import print_table, timed
from segtool.io.images.read import read_image

FRAME_COUNTS = (200, 2000)
SIDE = 256


def save_enhanced(path: Path, frames: int) -> None:
    """Write a CT with a functional group for each frame."""
    file = pydicom.Dataset()
    file.SOPClassUID = pydicom.uid.EnhancedCTImageStorage
    file.set_pixel_data(np.zeros((frames, SIDE, SIDE), np.uint16), "MONOCHROME2", 12)
    file.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
    file.PerFrameFunctionalGroupsSequence = [pydicom.Dataset() for _ in range(frames)]
    for z, groups in enumerate(file.PerFrameFunctionalGroupsSequence):
        groups.PlanePositionSequence = [pydicom.Dataset()]
        groups.PlanePositionSequence[0].ImagePositionPatient = [0, 0, z]
    file.save_as(path, enforce_file_format=True)


def by_pydicom(path: Path) -> tuple[np.ndarray, list[object]]:
    """Return the values as floats, and the positions."""
    file = pydicom.dcmread(path)
    places = [each.PlanePositionSequence[0] for each in file.PerFrameFunctionalGroupsSequence]
    return file.pixel_array.astype(np.float32), [place.ImagePositionPatient for place in places]


def row_for(path: Path, frames: int) -> list[object]:
    """Return the least of three times."""
    save_enhanced(path, frames)
    runs = [[timed(read, path)[1] for read in (read_image, by_pydicom)] for _ in range(3)]
    ours, peer = np.min(runs, axis=0)
    return [frames, f"{ours:.2f}", f"{1000 * ours / frames:.2f}", f"{ours / peer:.1f}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        rows = (row_for(Path(folder, "scan.dcm"), frames) for frames in FRAME_COUNTS)
        print_table(["Frames", "Seconds", "Milliseconds a frame", "Times pydicom's"], rows)
