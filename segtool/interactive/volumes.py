"""Bring a volume's window to the grid on which its voxels are decided."""

import math
from dataclasses import dataclass

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.prompts import Prompts
from segtool.core.resample import resize_plane, volume_within
from segtool.features.colour import colour_planes
from segtool.interactive.context import Context
from segtool.refine.voxels import Voxels

# Voxels times classes. It bounds the memory of the cues, at about 400 MiB.
_MAX_VALUES = 2_500_000
# So many of a class's scribbled voxels are enough to tell the planes that they lie in.
_STROKE_SAMPLES = 5000


@dataclass(frozen=True)
class VoxelGrid:
    """The cues of a window. Their Z is the volume's `axis`, through the drawn planes."""

    cues: Voxels
    axis: int

    def in_volume_order(self, rows: Array) -> Array:
        """Swap the axes of (rows, Z, H, W), from the cues' order to the volume's or back."""
        return rows.swapaxes(1, self.axis + 1)


def voxels_of(context: Context, supervoxel_scores: Floats) -> VoxelGrid:
    """Return the voxels' cues, from the graph cut's (classes, n) log-odds."""
    features = context.features
    image = features.image
    supervoxels = features.superpixels()
    voxel_count = min(math.prod(features.working_shape), _MAX_VALUES // len(supervoxel_scores))
    shape = volume_within(image.shape, image.spacing, voxel_count)
    scores = np.array([resize_plane(row[supervoxels.ids], shape) for row in supervoxel_scores])
    colours = colour_planes(features.levels_at(shape))

    strokes = context.initial
    if not strokes.counts().all():  # The surrounding class was drawn only outside the window.
        strokes = context.initial_with_sides()
    cells = np.arange(math.prod(shape)).reshape(shape)
    scribbled = strokes.counts_in(cells, cells.size).reshape(scores.shape) > 0

    axis = _axis_through_drawn_planes(context.initial)
    spacing = image.spacing * image.shape / shape
    spacing[[0, axis]] = spacing[[axis, 0]]
    colours = colours.swapaxes(1, axis + 1).copy()
    scribbled = scribbled.swapaxes(1, axis + 1).copy()
    scores = scores.swapaxes(1, axis + 1).copy()
    surrounding = supervoxels.frame_class(supervoxel_scores.argmax(axis=0))
    return VoxelGrid(Voxels(colours, scribbled, scores, surrounding, spacing), axis)


def _axis_through_drawn_planes(prompts: Prompts) -> int:
    """Return the axis along which a scribbled voxel is least often next to another."""
    scribbles = prompts.scribbles
    voxels, _ = prompts.some_scribbled(_STROKE_SAMPLES)
    coordinates = np.array(np.unravel_index(voxels, scribbles.shape))
    neighbour_counts = []
    for axis, step in enumerate(np.eye(3, dtype=int)):
        before = coordinates[:, coordinates[axis] > 0] - step[:, None]
        neighbour_counts.append(np.count_nonzero(scribbles[*before]))
    return int(np.argmin(neighbour_counts))
