"""Read GeoJSON: in pixels, as QuPath writes it, or on the map of an image that has one."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from segtool.core.errors import InputError
from segtool.core.placement import Grid
from segtool.core.shapes import Shape
from segtool.core.steps import UNNAMED
from segtool.io.names import ByImage
from segtool.io.reading import entry_of, kept_for_last_file, read_json
from segtool.objects.earth import corners_at, is_on_earth

_WIDTH = 3  # Of lines and points, which have none of their own.


def fits(document: Any) -> bool:
    """Tell whether a JSON document is of this format. QuPath also writes a bare list."""
    first = document[0] if isinstance(document, list) and document else document
    return first == [] or (isinstance(first, dict) and "Feature" in str(first.get("type")))


@kept_for_last_file
def by_image(path: Path) -> ByImage:
    """Return the features of each image, where they name one as those of `export` do."""
    features = defaultdict[str, list[Any]](list)
    with entry_of(path, "a feature"):
        for feature in _features_in(read_json(path)):
            features[str((feature.get("properties") or {}).get("image", ""))].append(feature)
    return ByImage(path, features.items())


def shapes_in(
    path: Path, document: Any, grid: Grid | None, as_mask: bool
) -> tuple[list[Shape], tuple[int, ...] | None]:
    """Return an image's shapes, and its size if they lie on its slices."""
    features = _features_in(document)
    features = by_image(path).of(grid.name) if grid and features else features
    is_volume = grid is not None and len(grid.shape) == 3
    system = document.get("crs") if isinstance(document, dict) else None
    place = (
        grid.georeference if grid and grid.georeference and is_on_earth(grid.georeference) else None
    )
    shapes = []
    for number, feature in enumerate(features, 1):
        with entry_of(path, f"feature {number}"):
            properties = feature.get("properties") or {}
            if not feature["geometry"]:
                continue
            if grid and not place and (system or "area_m2" in properties):
                raise InputError(f"{path} lies on a map, but {grid.name} does not; check them.")
            z = feature["geometry"].get("plane", {}).get("z", 0) if is_volume else 0
            for shape in _shapes_of(feature["geometry"], _name_in(properties)):
                rings = shape.rings
                if place:
                    crs = system and system["properties"]["name"]
                    rings = [corners_at(place, ring, crs) for ring in rings]
                group = number if as_mask else None
                class_id = properties.get("class_id")
                shapes.append(replace(shape, rings=rings, group=group, z=z, class_id=class_id))
    return shapes, grid.shape if grid else None


def _features_in(document: Any) -> list[Any]:
    return document if isinstance(document, list) else list(document.get("features", [document]))


def _name_in(properties: Any) -> str:
    """QuPath's `name` is that of one object, and its classification is the class."""
    own = properties.get("classification")
    if isinstance(own, dict):
        own = own.get("name") or ": ".join(own.get("names", ()))
    names = own, properties.get("class"), properties.get("label")
    return str(next((name for name in names if name not in (None, "")), UNNAMED))


def _shapes_of(geometry: Any, name: str) -> Iterator[Shape]:
    kind = geometry["type"].removeprefix("Multi")
    if kind == "GeometryCollection":
        for each in geometry["geometries"]:
            yield from _shapes_of(each, name)
        return
    for part in geometry["coordinates"] if kind != geometry["type"] else [geometry["coordinates"]]:
        lines = {"Polygon": part, "LineString": [part], "Point": [[part]]}[kind]
        rings = [np.array(line, float)[:, :2] for line in lines]
        if rings:
            yield Shape(name, "area" if kind == "Polygon" else "line", rings, _WIDTH)
