"""Have GDAL, through rasterio, write down where a result lies and where it has data."""

import io
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from segtool.core.arrays import Array, Bools
from segtool.core.errors import missing_extra
from segtool.core.georeference import Georeference
from segtool.io.atomic import replacing
from segtool.io.maps.sidecars import OURS, PLACING, VALIDITY, own_sidecars

# GeoTIFF's: the pixel scale, tie points, matrix, keys and their two tables, and a camera model.
PLACE_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)


def tiff_tags_for(place: Georeference) -> tuple[Any, ...]:
    """Return the tags that put a TIFF at a place, as tifffile writes them."""
    return place.tiff_tags or place_tags_in(
        io.BytesIO(_written(place, (1, 1), None, "GeoTIFF")[""])
    )


def write_sidecars(path: Path, place: Georeference | None, valid: Bools | None) -> None:
    """Put beside an image what it cannot hold itself. With nothing, remove what we wrote before."""
    files = {}
    if place is not None or valid is not None:
        shape = (1, 1) if valid is None else valid.shape
        files = _written(place or Georeference(), shape, valid, "BASELINE")
    for sidecar in own_sidecars(path):
        if sidecar.name.removeprefix(path.name) not in files:
            sidecar.unlink()
    for suffix in files.keys() & {PLACING, VALIDITY}:
        with replacing(path.with_name(path.name + suffix)) as file:
            file.write(files[suffix])


def _written(
    place: Georeference, shape: tuple[int, ...], valid: Array | None, profile: str
) -> dict[str, bytes]:
    """Return the files of a blank map, by what their names add. A baseline TIFF holds no place."""
    with rasterio_for("A map's mask") as rasterio, tempfile.TemporaryDirectory() as folder:
        sizes = {"height": shape[0], "width": shape[1], "count": 1, "dtype": "uint8"}
        options = {
            "crs": place.crs if place.crs and not place.points else None,
            "transform": place.transform and rasterio.Affine.from_gdal(*place.transform),
            "profile": profile,
            "sparse_ok": True,
            "rpb": False,
        }
        with rasterio.open(Path(folder, "map"), "w", "GTiff", **sizes, **options) as dataset:
            dataset.update_tags(**{OURS: 1})
            dataset.update_tags(ns="RPC", **dict(place.camera))
            if points := [rasterio.control.GroundControlPoint(*each) for each in place.points]:
                dataset.gcps = points, place.crs or rasterio.CRS()
            if valid is not None:
                dataset.write_mask(valid)
        return {file.name.removeprefix("map"): file.read_bytes() for file in Path(folder).iterdir()}


def place_tags_in(source: Path | io.BytesIO) -> tuple[Any, ...]:
    """Return the tags that place a GeoTIFF."""
    import tifffile  # Slow to import.

    with tifffile.TiffFile(source) as file:
        tags = filter(None, map(file.pages.first.tags.get, PLACE_TAGS))
        return tuple(tag.astuple() for tag in tags)  # As bytes, since names need not be ASCII.


@contextmanager
def rasterio_for(user: object) -> Iterator[Any]:
    """Yield the library, or refuse a map for want of it."""
    try:
        import rasterio
    except ImportError:
        raise missing_extra(f"{user} is a map, and", "maps") from None
    with warnings.catch_warnings(action="ignore"), rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False):
        yield rasterio
