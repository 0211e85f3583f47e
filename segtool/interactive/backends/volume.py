"""The back end for volumes: networks decide the voxels around the supervoxels' objects."""

import math
from dataclasses import dataclass, replace

import numpy as np

from segtool.core.arrays import Array, Bools
from segtool.core.prompts import Prompts
from segtool.core.resample import resize_ids, volume_within
from segtool.features.colour import colour_planes
from segtool.interactive.backends.contrast import stretched_around_prompts
from segtool.interactive.backends.foreground import filled_box
from segtool.interactive.backends.graph_cut import GraphCut, superpixel_estimate
from segtool.interactive.context import Context
from segtool.interactive.estimate import Estimate, Window
from segtool.interactive.windows import window_on_objects
from segtool.refine.fitted import network_for
from segtool.refine.voxels import ROUNDS, VoxelPrompts, Voxels

# Voxels times classes. It bounds the memory of the cues, at about 400 MiB.
_MAX_VALUES = 2_200_000
# So many of a class's scribbled voxels are enough to tell the planes that they lie in.
_STROKE_SAMPLES = 5000


class Volume(GraphCut):
    """See `Backend`."""

    def prepared(self, context: Context) -> Context:
        return replace(
            context, features=stretched_around_prompts(context.features, context.initial)
        )

    def estimate(self, context: Context) -> Estimate:
        return VoxelGrid.of(superpixel_estimate(context), context).estimate()


@dataclass(frozen=True)
class VoxelGrid:
    """The window on a volume's objects, and the cues there.

    Attributes:
        axis: The volume's axis that leads through the drawn planes. The cues have it first.
    """

    window: Window
    cues: Voxels
    axis: int

    @classmethod
    def of(cls, coarse: Estimate, context: Context) -> "VoxelGrid":
        """Return the grid around the objects of the supervoxels' scores."""
        window = window_on_objects(coarse, context)
        context = context.crop(window.box)
        image = context.features.image
        prompts = context.initial
        class_count = len(coarse.planes)
        voxel_count = min(math.prod(context.features.working_shape), _MAX_VALUES // class_count)
        shape = volume_within(image.shape, image.spacing, voxel_count)
        axis = axis_through_drawn_planes(prompts)

        def planes_first(rows: Array) -> Array:
            return rows.swapaxes(1, axis + 1).copy()

        cells = np.arange(math.prod(shape)).reshape(shape)
        scribbled = prompts.counts_in(cells, cells.size).reshape(-1, *shape) > 0
        outlines = planes_first(_outlines_of(prompts, shape)) if prompts.is_outlined() else None
        is_box = prompts.box is not None and prompts.rough is None
        spacing = image.spacing * image.shape / shape
        spacing[[0, axis]] = spacing[[axis, 0]]
        cues = Voxels(
            planes_first(colour_planes(context.features.levels_at(shape))),
            VoxelPrompts(planes_first(scribbled), outlines, is_box),
            planes_first(coarse.in_box(window.box, shape)),
            window.surrounding,
            spacing,
        )
        return cls(window, cues, axis)

    def estimate(self) -> Estimate:
        """Return the voxels' log-odds, with the volume's own order of axes."""
        networks = [network_for(f"voxels-{number}") for number in range(1, ROUNDS + 1)]
        return Estimate(self.swapped(self.cues.scores(networks)), self.window)

    def swapped(self, rows: Array) -> Array:
        """Bring (rows, Z, H, W) from the cues' order of axes to the volume's, or back."""
        return rows.swapaxes(1, self.axis + 1)


def _outlines_of(prompts: Prompts, shape: tuple[int, ...]) -> Bools:
    """Return (classes, ...) where the rough mask, or else the box, puts each class."""
    if prompts.rough is not None:
        return np.equal.outer(np.arange(len(prompts.classes)), resize_ids(prompts.rough, shape))
    return np.equal.outer(prompts.classes.objects(), filled_box(prompts, shape))


def axis_through_drawn_planes(prompts: Prompts) -> int:
    """Return the axis along which a scribbled voxel is least often next to another."""
    scribbles = prompts.scribbles
    voxels, _ = prompts.some_scribbled(_STROKE_SAMPLES)
    coordinates = np.array(np.unravel_index(voxels, scribbles.shape))
    neighbour_counts = []
    for axis, step in enumerate(np.eye(3, dtype=int)):
        before = coordinates[:, coordinates[axis] > 0] - step[:, None]
        neighbour_counts.append(np.count_nonzero(scribbles[*before]))
    return int(np.argmin(neighbour_counts))
