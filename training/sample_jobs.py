"""Make up the samples of four jobs in the manual: cells, fields on a map, an organ and a clip.

python -m training.sample_jobs sample_jobs
"""

import sys
from pathlib import Path

import numpy as np
import PIL.Image
import skimage.data
import tifffile
from numpy.random import Generator
from scipy import ndimage

from segtool.core.arrays import Array
from segtool.core.colours import PALETTE
from segtool.core.image import Image, Tags
from segtool.core.placement import Placement
from segtool.io.masks import write_mask
from segtool.workflows.strokes import simulated_scribbles

SIDE = 128
WELLS = 5
LABELLED_WELLS = 3
TILES = 2
FRAMES = 8
METRES_A_PIXEL = 10.0
UTM_33N = (1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, 1, 3072, 0, 1, 32633)  # GeoTIFF's keys.
LAND_COLOURS = np.array([(120, 110, 90), (70, 140, 60), (200, 180, 80)])  # Bare, maize and wheat.
SCAN_SHAPE = (16, 56, 64)
VOXEL_MM = (5.0, 3.0, 3.0)


def well(rng: Generator) -> tuple[Array, Array]:
    """Return a fluorescence image, and its nuclei, some of which touch."""
    y, x = np.indices((SIDE, SIDE))
    instances = np.zeros((SIDE, SIDE), np.uint16)
    depth = np.zeros((SIDE, SIDE))
    centres = np.empty((0, 2))
    for centre in rng.uniform(6, SIDE - 6, (26, 2)):
        if np.linalg.norm(centres - centre, axis=1).min(initial=SIDE) > 14:
            centres = np.vstack([centres, centre])
            own = 1 - np.hypot(y - centre[0], x - centre[1]) / rng.uniform(8, 10)
            instances[own > depth] = len(centres)
            depth = np.maximum(depth, own)
    image = ndimage.gaussian_filter(20 + 190 * depth**0.3, 0.7) + rng.normal(0, 3, depth.shape)
    return image.clip(0, 255).astype(np.uint8), instances


def tile(rng: Generator) -> tuple[Array, Array]:
    """Return an aerial image, and each pixel's crop. Bare tracks run between the fields."""
    crops = rng.permutation(np.arange(16) % 3).reshape(4, 4).repeat(32, 0).repeat(32, 1)
    crops[(np.indices(crops.shape) % 32 < 4).any(axis=0)] = 0
    image = LAND_COLOURS[crops] + rng.normal(0, 3, (SIDE, SIDE, 1))
    return image.astype(np.uint8), crops.astype(np.uint8)


def scan(rng: Generator) -> tuple[Array, Array]:
    """Return a CT of a body, and the organ in it."""
    places = np.moveaxis(np.indices(SCAN_SHAPE), 0, -1)
    body = np.linalg.norm((places - (8, 28, 32)) / (99, 24, 30), axis=-1) < 1
    organ = np.linalg.norm((places - (8, 22, 44)) / (5.5, 9, 8), axis=-1) < 1
    values = ndimage.gaussian_filter(np.where(body, 20.0 + 110 * organ, -1000), (0, 0.6, 0.6))
    return (values + body * rng.normal(0, 10, SCAN_SHAPE)).astype(np.int16), organ


def write_cells(folder: Path, rng: Generator) -> None:
    """Write images, label images of some as Cellpose names them, and the truth of the others."""
    for number in range(1, WELLS + 1):
        image, instances = well(rng)
        role = "labels" if number <= LABELLED_WELLS else "truth"
        for name, pixels in ((f"images/{number}", image), (f"{role}/{number}_cp_masks", instances)):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            PIL.Image.fromarray(pixels).save(folder / f"{name}.png")


def write_fields(folder: Path, rng: Generator) -> None:
    """Write tiles that lie side by side, and strokes on the first."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    (folder / "classes.txt").write_text("background\nmaize\nwheat\n")
    for number in range(TILES):
        image, crops = tile(rng)
        corner = 500_000 + number * SIDE * METRES_A_PIXEL, 5_400_000
        place = [
            (33550, "d", 3, (METRES_A_PIXEL, METRES_A_PIXEL, 0)),
            (33922, "d", 6, (0, 0, 0, *corner, 0)),
            (34735, "H", len(UTM_33N), UTM_33N),
        ]
        tifffile.imwrite(
            folder / f"images/{number}.tif", image, compression="zlib", extratags=place
        )
        if number == 0:
            strokes = simulated_scribbles(crops + 1, {1: 8, 2: 3, 3: 3}, rng) - np.uint8(1)
            write_mask(folder / f"scribbles/{number}.png", strokes, None)


def write_organ(folder: Path, rng: Generator) -> None:
    """Write a scan, its truth, and strokes on three slices."""
    values, organ = scan(rng)
    strokes = np.zeros(SCAN_SHAPE, np.uint8)
    for z in (5, 8, 11):
        strokes[z] = simulated_scribbles(np.uint8(2) - organ[z], {1: 1, 2: 5}, rng)
    placement = Placement.in_scanner(np.diag([*VOXEL_MM[::-1], 1]))
    of = Image(values[..., None], tags=Tags(VOXEL_MM, "mm", placement=placement))
    for role, volume in (("scans", values), ("scribbles", strokes), ("truth", np.uint8(organ))):
        write_mask(folder / role / "patient.nii.gz", volume, PALETTE, of=of)


def write_clip(folder: Path, rng: Generator) -> None:
    """Write the frames of a horse that passes behind another, in scikit-image's textures."""

    def tinted(texture: Array, colour: tuple[int, int, int]) -> PIL.Image.Image:
        shades = 0.6 + 0.4 * texture / texture.mean()
        return PIL.Image.fromarray(np.uint8((shades[..., None] * colour).clip(0, 255)))

    meadow = tinted(skimage.data.grass()[:240, :480], (215, 190, 130))
    shape = PIL.Image.fromarray(np.uint8(~skimage.data.horse()) * 255).resize((170, 140))
    mirrored = shape.transpose(PIL.Image.Transpose.FLIP_LEFT_RIGHT)
    brown = tinted(skimage.data.gravel()[:140, :170], (135, 80, 45))
    grey = tinted(skimage.data.gravel()[:140, :170], (85, 85, 95))
    folder.mkdir(parents=True, exist_ok=True)
    for k in range(FRAMES):
        frame = meadow.copy()
        frame.paste(brown, (5 + 42 * k, int(rng.integers(20, 32))), shape)
        frame.paste(grey, (290 - 36 * k, int(rng.integers(76, 88))), mirrored)
        frame.save(folder / f"{k + 1}.jpg", quality=80)


if __name__ == "__main__":
    jobs = {"cells": write_cells, "fields": write_fields, "organ": write_organ, "clip": write_clip}
    for name, write in jobs.items():
        write(Path(sys.argv[1], name), np.random.default_rng(0))
