"""Read a GeoTIFF's place from its tags (OGC GeoTIFF 1.1)."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from segtool.core.georeference import Georeference

_SCALE = 33550
_TIE_POINTS = 33922
_MATRIX = 34264
_KEYS = 34735
# With those go two tables of the keys' values, and the coefficients of a camera model.
_TAGS = (_SCALE, _TIE_POINTS, _MATRIX, _KEYS, 34736, 34737, 50844)
_MODEL_KEY = 1024
_RASTER_KEY = 1025
_PIXEL_IS_POINT = 2
# The key of the EPSG code, in a projected and in a geographic model.
_CRS_KEYS = {1: 3072, 2: 2048}
_USER_DEFINED = 32767


def georeference_of(page_tags: Any) -> Georeference | None:
    """Return what the tags of a page of tifffile's say, if anything."""
    tags = [tag for code in _TAGS if (tag := page_tags.get(code)) is not None]
    if not tags:
        return None
    values = {tag.code: tag.value for tag in tags}
    transform = None
    crs = ""
    with suppress(LookupError, TypeError, ValueError):  # Odd tags can still be passed on.
        directory = np.reshape(values.get(_KEYS, ()), (-1, 4)).tolist()
        keys = {key: value for key, table, _, value in directory[1:] if not table}
        code = keys.get(_CRS_KEYS.get(keys.get(_MODEL_KEY, 1)), 0)
        crs = f"EPSG:{code}" if 0 < code < _USER_DEFINED else ""
        transform = _transform_of(values, keys.get(_RASTER_KEY) == _PIXEL_IS_POINT)
    as_written = tuple((tag.code, tag.dtype, tag.count, tag.value, True) for tag in tags)
    return Georeference(transform, crs, as_written)


def _transform_of(values: Mapping[int, Any], counts_from_centres: bool) -> tuple[float, ...]:
    if _SCALE in values:
        column, row, _, x, y = values[_TIE_POINTS][:5]
        across, down = values[_SCALE][:2]
        matrix = np.array([[x - column * across, across, 0], [y + row * down, 0, -down]])
    else:
        matrix = np.reshape(values[_MATRIX], (4, 4))[:2, [3, 0, 1]]
    if counts_from_centres:
        matrix[:, 0] -= matrix[:, 1:].sum(axis=1) / 2
    return tuple(matrix.ravel().tolist())
