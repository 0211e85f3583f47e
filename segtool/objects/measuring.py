"""A row of measures for each object, by scikit-image's regionprops."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from skimage import measure

from segtool.core.arrays import Array
from segtool.core.objects import Objects

# Contours at this level run through the centres of a shape's outermost pixels.
_CONTOUR_LEVEL = 0.999


def rows_of(
    objects: Objects, spacing: tuple[float, ...], unit: str, pixels: Array | None
) -> Iterator[dict[str, Any]]:
    """Yield measures whose names end in the unit, unless that is the pixel. Boxes are in pixels."""
    shape = objects.numbers.shape
    size = size_column(len(shape), unit)
    unit = unit and f"_{unit}"
    axes = "xyz"[: len(shape)]
    for region in measure.regionprops(objects.numbers, spacing=spacing):
        box = region.slice[::-1]
        row: dict[str, Any] = {size: region.area}
        if len(shape) == 2:
            row[f"perimeter{unit}"] = _perimeter(region, spacing)
        row |= {
            f"centroid_{axis}{unit}": at
            for axis, at in zip(axes, region.centroid[::-1], strict=True)
        }
        row |= {f"box_{axis}0": side.start for axis, side in zip(axes, box, strict=True)}
        row |= {f"box_{axis}1": side.stop for axis, side in zip(axes, box, strict=True)}
        row |= {
            f"major_axis{unit}": region.axis_major_length,
            f"minor_axis{unit}": _minor_axis(region),
        }
        sides = zip(region.slice, shape, strict=True)
        row["touches_border"] = any(side.start == 0 or side.stop == size for side, size in sides)
        if pixels is not None:
            means = pixels[region.slice][region.image].mean(axis=0, dtype=np.float64)
            row |= {f"mean_{band}": mean for band, mean in enumerate(means, 1)}
        yield {key: rounded(v) if isinstance(v, float) else v for key, v in row.items()}


def size_column(axes: int, unit: str) -> str:
    """Return the name of an area or of a volume."""
    return ("area" if axes == 2 else "volume") + (unit and f"_{unit}{axes}")


def rounded(figure: float) -> float:
    """Drop the digits that are only rounding."""
    return float(f"{figure:.10g}")


def _perimeter(region: Any, spacing: tuple[float, ...]) -> float:
    if math.isclose(*spacing[:2], rel_tol=1e-4):
        return float(measure.perimeter(region.image) * spacing[0])
    # regionprops has none for oblong pixels, so follow the same line through the edge's pixels.
    rings = measure.find_contours(np.pad(region.image, 1), _CONTOUR_LEVEL, fully_connected="high")
    return float(sum(np.hypot(*(np.diff(ring, axis=0) * spacing).T).sum() for ring in rings))


def _minor_axis(region: Any) -> float:
    try:
        return float(region.axis_minor_length)
    except ValueError:  # A flat object in a volume rounds to the root of less than 0.
        return 0.0
