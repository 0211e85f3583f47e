"""Where an image lies on a map."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Georeference:
    """What GDAL says of a file.

    Attributes:
        transform: GDAL's six numbers, from a pixel's corner to the map.
        crs: The coordinate system as WKT, if it is known.
        points: Without a transform, control points: each one's row, column, x, y and z.
        camera: The items of any camera model (RPC).
        tiff_tags: A GeoTIFF's own tags for all this, as tifffile writes them.
    """

    transform: tuple[float, ...] | None = None
    crs: str = ""
    points: tuple[tuple[float, ...], ...] = ()
    camera: tuple[tuple[str, str], ...] = ()
    tiff_tags: tuple[Any, ...] = ()
