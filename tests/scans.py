"""A ball in a turned volume, saved as scanners and viewers save it."""

from pathlib import Path

import numpy as np
from examples import ball_example
from scipy.spatial.transform import Rotation

IMAGE, STROKES, TRUTH = ball_example()
AFFINE = np.eye(4)  # From x, y, z to DICOM's LPS.
AFFINE[:3, :3] = Rotation.from_euler("xyz", [20, 160, -40], degrees=True).as_matrix() * [1, 1.5, 3]
AFFINE[:3, 3] = -100, 33, 7
RAS = np.diag([-1, -1, 1, 1]) @ AFFINE
VOXEL_VOLUME = 4.5
PATIENT = "Nomen^Nescio"


def save_nifti(path, values, affine=RAS):
    import nibabel

    scan = nibabel.Nifti1Image(values.T, affine)
    scan.header["descrip"] = scan.header["db_name"] = PATIENT
    scan.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", PATIENT.encode()))
    Path(path).parent.mkdir(exist_ok=True)
    nibabel.save(scan, path)


def load_nifti(path):
    import nibabel

    return nibabel.load(path).get_fdata().T


def save_nrrd(path, values, affine=AFFINE, **fields):
    """`values` are (Z, H, W), or (Z, H, W, layers) as Slicer stores segments."""
    import nrrd

    has_layers = values.ndim == 4
    header = {
        "space": "left-posterior-superior",
        "space directions": np.vstack([*[[np.nan] * 3] * has_layers, affine[:3, :3].T]),
        "space origin": affine[:3, 3],
        "kinds": ["list"] * has_layers + ["domain"] * 3,
        "DICOM_0010_0010": PATIENT,
    }
    Path(path).parent.mkdir(exist_ok=True)
    nrrd.write(str(path), values, header | fields, index_order="C")


def dicom_of(pixels, z=0, series="1.2.3", shown="MONOCHROME2", bits=12, **tags):
    import pydicom

    file = pydicom.Dataset()
    file.SOPClassUID, file.SOPInstanceUID = pydicom.uid.CTImageStorage, f"{series}.{z}"
    file.set_pixel_data(pixels, shown, bits)
    file.RescaleSlope, file.RescaleIntercept, file.PixelSpacing = 1, -1024, [1.5, 1]
    file.PatientName, file.SeriesInstanceUID, file.InstanceNumber = PATIENT, series, 50 - z
    file.ImageOrientationPatient = (AFFINE[:3, :2] / [1, 1.5]).T.round(6).ravel().tolist()
    file.ImagePositionPatient = (AFFINE @ [0, 0, z, 1])[:3].round(4).tolist()
    file.update(tags)
    return file


def stored(values):
    return (values + 1024).astype(np.uint16)


def save_dicom(path, file):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    file.save_as(path, enforce_file_format=True)


def save_slice(path, z, series="1.2.3", **tags):
    save_dicom(path, dicom_of(stored(IMAGE[z]), z, series, **tags))


def save_series(folder="series", suffix=""):
    for z in range(len(IMAGE)):  # Neither names nor numbers give the order.
        save_slice(f"{folder}/IM{z * 5 % 14}{suffix}", z)
