"""From pixels to the Earth: longitudes, latitudes and true areas. It needs segtool[maps]."""

from functools import lru_cache
from typing import Any

import numpy as np

from segtool.core.arrays import Array, Floats
from segtool.core.errors import InputError
from segtool.core.georeference import Georeference
from segtool.core.image import filled
from segtool.core.threads import strips

_LONGITUDE_LATITUDE = "OGC:CRS84"
_GEOCENTRIC = "EPSG:4978"  # Metres from the Earth's centre, which no projection distorts.
# A pixel's area is worked out at so many places each way, and interpolated between. Over a whole
# globe, that is within 0.01%.
_AREA_SAMPLES = 129
_POLE = 90
_TURN = 360


@lru_cache(maxsize=16)
def _crs_of(georeference: Georeference) -> Any:
    import rasterio  # It is there, since it has read the map.

    return rasterio.CRS.from_wkt(georeference.crs)


@lru_cache(maxsize=16)
def is_on_earth(georeference: Georeference) -> bool:
    """Tell whether its pixels can be taken to longitudes and latitudes."""
    crs = georeference.transform and georeference.crs and _crs_of(georeference)
    if not (crs and (crs.is_geographic or crs.is_projected)):
        return False
    # Infinity stays itself in any of the Earth's systems. From another planet, there is no way.
    return not np.isnan(_where_possible(crs, _LONGITUDE_LATITUDE, np.full((1, 2), np.inf))).all()


def corners_at(georeference: Georeference, places: Array, crs: str | None) -> Floats:
    """Take (n, 2) places in some system, or else longitudes and latitudes, to x and y in pixels."""
    from rasterio import warp

    assert georeference.transform is not None
    own = _crs_of(georeference)
    on_map = np.array(warp.transform(crs or _LONGITUDE_LATITUDE, own, *places.T)).T
    matrix = np.reshape(georeference.transform, (2, 3))
    if own.is_geographic:  # The grid may run on past the antimeridian.
        on_map[on_map[:, 0] < matrix[0, 0] - _POLE, 0] += _TURN
    return np.asarray(np.linalg.solve(matrix[:, 1:], (on_map - matrix[:, 0]).T).T)


def longitudes_and_latitudes(georeference: Georeference, corners: Array) -> Floats:
    """Take (n, 2) x and y, where a pixel's corners are whole numbers."""
    places = _transformed(georeference, corners, _LONGITUDE_LATITUDE)[:, :2]
    if np.isnan(places).any():
        raise InputError("An object on the map reaches off the Earth; check its coordinate system.")
    return places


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
    is_off = np.isnan(sampled)
    if is_off.all():
        raise InputError("Its place on the map is off the Earth; check its coordinate system.")
    if is_off.any():  # A projection of the whole globe leaves the corners of its grid empty.
        sampled = filled(sampled[..., None], ~is_off)[..., 0]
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
    """Return (n, 3) places in a system. Those that lie off the Earth are NaN."""
    assert georeference.transform is not None
    crs = _crs_of(georeference)
    matrix = np.reshape(georeference.transform, (2, 3))
    on_map = corners @ matrix[:, 1:].T + matrix[:, 0]
    if crs.is_geographic:  # Cells that are centred on a pole reach past it.
        pole = np.radians(_POLE) / crs.units_factor[1]
        on_map[:, 1] = on_map[:, 1].clip(-pole, pole)
    places = _where_possible(crs, target, on_map)
    return np.where(np.isfinite(places), places, np.nan)


def _where_possible(crs: Any, target: str, on_map: Array) -> Floats:
    """GDAL raises an error for the first few places that fail, and then returns infinity."""
    from rasterio import warp

    try:
        return np.array(warp.transform(crs, target, *on_map.T, np.zeros(len(on_map)))).T
    except Exception:  # GDAL's own errors have no public type.
        if len(on_map) == 1:
            return np.full((1, 3), np.nan)
        return np.vstack([_where_possible(crs, target, half) for half in np.array_split(on_map, 2)])
