"""From pixels to the Earth: longitudes, latitudes and true areas. It needs segtool[maps]."""

import io
import warnings
from functools import lru_cache
from typing import Any

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.errors import InputError, missing_extra
from segtool.core.georeference import Georeference
from segtool.core.threads import strips

_LONGITUDE_LATITUDE = "OGC:CRS84"
_GEOCENTRIC = "EPSG:4978"  # Metres from the Earth's centre, which no projection distorts.
# A pixel's area is worked out at so many places each way, and interpolated between. Over a whole
# globe, that is within 0.01%.
_AREA_SAMPLES = 129


@lru_cache(maxsize=16)
def crs_of(georeference: Georeference) -> Any:
    """Return rasterio's coordinate system, or None."""
    rasterio = _rasterio()
    if not georeference.tiff_tags:
        try:
            return rasterio.CRS.from_user_input(georeference.crs) if georeference.crs else None
        except rasterio.errors.CRSError as error:
            raise InputError(f"Its coordinate system cannot be read ({error}).") from None
    import tifffile

    file = io.BytesIO()
    tifffile.imwrite(file, np.zeros((1, 1), np.uint8), extratags=georeference.tiff_tags)
    with (
        warnings.catch_warnings(action="ignore"),
        rasterio.open(io.BytesIO(file.getvalue())) as one,
    ):
        return one.crs


def is_on_earth(georeference: Georeference) -> bool:
    """Tell whether its pixels can be taken to longitudes and latitudes."""
    crs = georeference.transform and crs_of(georeference)
    return bool(crs and (crs.is_geographic or crs.is_projected))


def longitudes_and_latitudes(georeference: Georeference, corners: Array) -> Floats:
    """Take (n, 2) x and y, where a pixel's corners are whole numbers."""
    return _transformed(georeference, corners, _LONGITUDE_LATITUDE)[:, :2]


def square_metres(georeference: Georeference, numbers: Array) -> Floats:
    """Return the area on the WGS 84 ellipsoid of each object, which are numbered from 1."""
    from scipy import ndimage  # Slow to import.

    sides = np.array(numbers.shape)
    axes = [np.linspace(0, side - 1, min(side, _AREA_SAMPLES)) for side in sides]
    samples = np.stack(np.meshgrid(axes[1], axes[0]), axis=-1)
    corners = samples + np.array([[0, 0], [1, 1], [1, 0], [0, 1]])[:, None, None]
    places = _transformed(georeference, corners.reshape(-1, 2), _GEOCENTRIC)
    first, opposite, second, last = places.reshape(*corners.shape[:3], 3)
    sampled = np.linalg.norm(np.cross(opposite - first, last - second), axis=-1) / 2
    scale = (np.array(sampled.shape) - 1) / np.maximum(sides - 1, 1)
    areas = np.zeros(int(numbers.max()) + 1)
    for rows in strips(numbers.shape):
        y, x = np.nonzero(numbers[rows])
        y += rows.start
        each = ndimage.map_coordinates(
            sampled, [y * scale[0], x * scale[1]], order=1, mode="nearest"
        )
        np.add.at(areas, numbers[y, x], each)
    return areas[1:]


def _transformed(georeference: Georeference, corners: Array, target: str) -> Floats:
    from rasterio import warp

    assert georeference.transform is not None
    matrix = np.reshape(georeference.transform, (2, 3))
    x, y = (corners @ matrix[:, 1:].T + matrix[:, 0]).T
    try:
        places = np.array(warp.transform(crs_of(georeference), target, x, y, np.zeros(len(x)))).T
    except Exception as error:  # GDAL's own errors have no public type.
        raise InputError(f"Its place on the map leads to none on the Earth ({error}).") from None
    if not np.isfinite(places).all():
        raise InputError("Its place on the map reaches off the Earth; check its coordinate system.")
    return places


def _rasterio() -> Any:
    try:
        import rasterio
    except ImportError:
        raise missing_extra("An image on a map", "maps") from None
    return rasterio
