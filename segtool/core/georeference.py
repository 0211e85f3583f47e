"""Where an image lies on a map."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Georeference:
    """What a GeoTIFF or GDAL's .aux.xml says.

    Attributes:
        transform: GDAL's six numbers, from a pixel's corner to the map. Control points and camera
            models have none.
        crs: The coordinate system as GDAL reads it, such as "EPSG:32633", if it is known so.
        tiff_tags: A GeoTIFF's own tags, as tifffile writes them. They may say more than `crs`.
    """

    transform: tuple[float, ...] | None
    crs: str = ""
    tiff_tags: tuple[Any, ...] = ()
