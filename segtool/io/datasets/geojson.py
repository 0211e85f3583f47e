"""Write objects as GeoJSON (RFC 7946): in longitude and latitude, or in pixels for QuPath."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from segtool.core.arrays import Array
from segtool.core.errors import missing_extra
from segtool.core.georeference import Georeference
from segtool.io.atomic import write_text
from segtool.objects.earth import longitudes_and_latitudes

Shape: TypeAlias = Sequence[Sequence[Array]]  # Each part's closed rings, with its outline first.
SUFFIXES = (".geojson", ".json")
# In pixels. A projection bends a longer edge enough that its chord could cross the next ring.
LONGEST_SIDE = 32
_HALF_TURN = 180


def geometries_of(
    shapes: Sequence[Shape], tolerance: float | None, georeference: Georeference | None
) -> list[dict[str, Any]]:
    """Return a valid geometry for each shape in pixels."""
    if tolerance:
        shapes = [_simplified(shape, tolerance, georeference is not None) for shape in shapes]
    if georeference is None or not shapes:
        return [_geometry_of(shape) for shape in shapes]
    rings = [ring for shape in shapes for part in shape for ring in part]
    places = longitudes_and_latitudes(georeference, np.vstack(rings))
    placed = iter(np.split(places, np.cumsum([len(ring) for ring in rings])))
    return [_on_the_globe([[next(placed) for _ in part] for part in shape]) for shape in shapes]


def feature_of(geometry: Mapping[str, Any], name: str, **properties: object) -> dict[str, Any]:
    """Return an object of a named class. QuPath reads `objectType` and `classification`."""
    for_qupath = {"objectType": "annotation", "classification": {"name": name}}
    properties = {"class": name, **properties, **for_qupath}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def write_features(path: Path, features: Iterable[Mapping[str, Any]]) -> None:
    """Write a feature collection."""
    write_text(path, json.dumps({"type": "FeatureCollection", "features": list(features)}))


def _simplified(shape: Shape, tolerance: float, is_projected: bool) -> Shape:
    """Rings that are simplified one by one may cross, so Shapely does it."""
    try:
        import shapely
    except ImportError:
        raise missing_extra("--tolerance in GeoJSON", "maps") from None
    exact = shapely.MultiPolygon([(outline, holes) for outline, *holes in shape])
    fewer = exact.simplify(tolerance)
    # After a projection, a corner that touched a straight side would cross it.
    is_fragile = is_projected and not shapely.is_simple(fewer.boundary)
    if is_fragile or not fewer.is_valid:
        return shape
    return [
        [shapely.get_coordinates(ring) for ring in shapely.get_rings(part)]
        for part in shapely.get_parts(fewer)
    ]


def _on_the_globe(shape: Shape) -> dict[str, Any]:
    """Bring longitudes to within half a turn, and cut a shape that crosses the antimeridian."""
    longitudes = np.concatenate([part[0][:, 0] for part in shape])
    jumps = any(np.abs(np.diff(part[0][:, 0])).max() > _HALF_TURN for part in shape)
    if not jumps and np.abs(longitudes).max() <= _HALF_TURN:
        return _geometry_of(shape)
    import shapely

    def eastwards(ring: Array) -> Array:
        return np.column_stack([ring[:, 0] % (2 * _HALF_TURN), ring[:, 1]]) if jumps else ring

    whole = shapely.MultiPolygon(
        [(eastwards(part[0]), [*map(eastwards, part[1:])]) for part in shape]
    )
    parts = []
    for shift in (-2 * _HALF_TURN, 0, 2 * _HALF_TURN):
        window = shapely.box(shift - _HALF_TURN, -_HALF_TURN, shift + _HALF_TURN, _HALF_TURN)
        parts += [
            [shapely.get_coordinates(ring) - [shift, 0] for ring in shapely.get_rings(part)]
            for part in shapely.get_parts(whole & window)
            if part.area
        ]
    return _geometry_of(parts)


def _geometry_of(shape: Shape) -> dict[str, Any]:
    parts = [[_wound(ring, place == 0) for place, ring in enumerate(part)] for part in shape]
    if len(parts) == 1:
        return {"type": "Polygon", "coordinates": parts[0]}
    return {"type": "MultiPolygon", "coordinates": parts}


def _wound(ring: Array, is_outline: bool) -> Any:
    """Outlines run anticlockwise, and holes clockwise."""
    x, y = (ring - ring[0]).T
    is_anticlockwise = (x[:-1] * y[1:] - x[1:] * y[:-1]).sum() > 0
    return (ring if is_anticlockwise == is_outline else ring[::-1]).tolist()
