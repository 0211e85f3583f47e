"""Where a scan's voxels lie, and how labels that were saved another way come onto its grid."""

import math
from dataclasses import dataclass

import numpy as np

from segtool.core.arrays import Array, Floats, Ints
from segtool.core.errors import InputError
from segtool.core.georeference import Georeference
from segtool.core.limits import check_size
from segtool.core.orientation import Orientation

# DICOM and NRRD count towards the patient's left and back, and NIfTI the other way.
LPS_TO_RAS = np.diag([-1.0, -1, 1, 1])
_SCANNER = 1  # NIfTI's code for a scanner's coordinates.
# In voxels: how far two affines of one grid may differ by rounding, in a step and in the origin.
_STEP_TOLERANCE = 0.002
_ORIGIN_TOLERANCE = 0.1
# The cosine between two axes, up to which headers only round a right angle.
_SHEAR_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Placement:
    """NIfTI's two 4 x 4 maps from a voxel's x, y, z to RAS. A code of 0 means that one is unset.

    Attributes:
        is_anatomical: Whether the file says that its axes are the patient's.
        is_from_nrrd: ITK takes that format's numbers for millimetres, whatever unit it names.
    """

    sform: Floats
    sform_code: int
    qform: Floats
    qform_code: int
    is_anatomical: bool = True
    is_from_nrrd: bool = False

    @classmethod
    def in_scanner(cls, affine: Array) -> "Placement":
        """Return that of one affine. A qform cannot hold a shear, so it is then left unset."""
        return cls(affine, _SCANNER, affine, 0 if _is_sheared(affine) else _SCANNER)

    @property
    def affine(self) -> Floats:
        """Return the one that counts."""
        return self.sform if self.sform_code else self.qform

    def is_set(self) -> bool:
        """Tell whether the file says where the voxels lie."""
        return bool(self.sform_code or self.qform_code)

    def is_sheared(self) -> bool:
        """Tell whether the axes lean, as they do under a tilted gantry."""
        return _is_sheared(self.affine)

    def steps(self) -> tuple[float, ...]:
        """Return a voxel's depth, height and width. Even if sheared, they give its volume."""
        sides = np.abs(np.linalg.qr(self.affine[:3, :3]).R.diagonal())
        return tuple(float(f"{side:.6g}") for side in sides[::-1])  # Headers hold about so much.


@dataclass(frozen=True)
class Grid:
    """The voxels of a file, or the pixels of one slice. `name` is what messages call it."""

    name: object
    shape: tuple[int, ...]
    placement: Placement | None
    georeference: Georeference | None = None


@dataclass(frozen=True)
class _Alignment:
    """How to turn one grid's voxels, and at which (z, y, x) of another they then start and stop."""

    orientation: Orientation
    start: Ints
    stop: Ints


def placed_on(grid: Grid, values: Array, source: Grid, blank: object) -> Array:
    """Turn and pad labels so that they fit a grid, if both say where they lie.

    `values` have the source's shape, and any further axes. All that is not `blank` must fit in.
    """
    alignment = _alignment(source, grid)
    if alignment is None:
        return values
    bands = values.shape[len(source.shape) :]
    turned = alignment.orientation.turn(values.reshape(*_with_depth(source.shape), *bands))
    shape = _with_depth(grid.shape)
    start = alignment.start.clip(0, shape)
    stop = alignment.stop.clip(0, shape)
    inside = turned[tuple(map(slice, start - alignment.start, stop - alignment.start))]
    if inside.shape != turned.shape and (inside != blank).sum() < (turned != blank).sum():
        raise InputError(
            f"{source.name} has labels outside {grid.name}, by the origin in its affine; "
            "check that they belong together."
        )
    if inside.shape[:3] == shape:
        return np.ascontiguousarray(inside).reshape(*grid.shape, *bands)
    placed = np.full((*shape, *bands), blank, values.dtype)
    placed[tuple(map(slice, start, stop))] = inside
    return placed.reshape(*grid.shape, *bands)


def grid_around(grid: Grid, other: Grid) -> Grid:
    """Return a grid, grown so that it holds the other too. Either may be a crop of their scan."""
    alignment = _alignment(other, grid)
    if alignment is None or grid.placement is None:
        return grid
    start = np.minimum(alignment.start, 0)
    shape = tuple((np.maximum(alignment.stop, _with_depth(grid.shape)) - start).tolist())
    if shape == _with_depth(grid.shape):
        return grid
    check_size(f"The box around {grid.name} and {other.name}", shape, 1)
    affine = grid.placement.affine.copy()
    affine[:, 3] = affine @ [*start[::-1], 1]
    return Grid(grid.name, shape, Placement.in_scanner(affine))


def _alignment(source: Grid, grid: Grid) -> _Alignment | None:
    """Return None unless both say where they lie. Refuse voxels that do not coincide."""
    if source.placement is None or not source.placement.is_set():
        return None
    if grid.placement is None or not grid.placement.is_set():
        return None
    affine = source.placement.affine
    # A scan in microns or metres has its NRRD mask in millimetres.
    ratio = source.placement.steps()[-1] / grid.placement.steps()[-1]
    unit = 1000.0 ** round(math.log(ratio, 1000))
    to_grid = np.linalg.solve(grid.placement.affine, np.diag([*[1 / unit] * 3, 1]) @ affine)
    steps = to_grid[2::-1, 2::-1]  # Column k is a step along the source's axis k, as z, y, x.
    origin = to_grid[2::-1, 3]
    sides = np.array(_with_depth(source.shape))
    if sides[0] == 1:  # The thickness of a single slice moves no voxel.
        steps[:, 0] = np.cross(steps[:, 1], steps[:, 2])
    signs = np.rint(steps)
    is_turn = np.array_equal(signs @ signs.T, np.eye(3))
    if not is_turn or np.abs(steps - signs).max() > _STEP_TOLERANCE:
        raise _another_grid(source, grid, "voxel spacing or orientation")
    if np.abs(origin - np.rint(origin)).max() > _ORIGIN_TOLERANCE:
        raise _another_grid(source, grid, "origin")
    axes = np.abs(signs).argmax(axis=1)
    flips = signs.sum(axis=1) < 0
    start = np.rint(origin).astype(np.intp) - flips * (sides[axes] - 1)
    orientation = Orientation(tuple(axes.tolist()), tuple(flips.tolist()))
    return _Alignment(orientation, start, start + sides[axes])


def _another_grid(source: Grid, grid: Grid, difference: str) -> InputError:
    return InputError(
        f"{source.name} lies on another grid than {grid.name}: its affine has another "
        f"{difference}; resample it to that grid, by nearest neighbour."
    )


def _with_depth(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (1, *shape)[-3:]


def _is_sheared(affine: Array) -> bool:
    directions = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    return bool(np.abs(directions.T @ directions - np.eye(3)).max() > _SHEAR_TOLERANCE)
