"""Ask GDAL what a map says of itself, in its tags and in the files beside it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from segtool.core.arrays import Bools
from segtool.core.georeference import Georeference
from segtool.io.images.decoded import Decoded
from segtool.io.maps.gdal import place_tags_in, rasterio_for
from segtool.io.maps.sidecars import sidecars_of


def with_map(path: Path, decoded: Decoded, page: str | None) -> Decoded:
    """Return a decoded file with its place, its pixels that have data, and its bands' meaning."""
    with rasterio_for(path) as rasterio, rasterio.open(path.absolute()) as dataset:
        bands = list(dataset.indexes)[: decoded.pixels.shape[-1]]
        if page and page.isdecimal() and len(bands) == 1 < dataset.count:
            bands = [int(page)]
        scales, offsets, names = (
            [values[band - 1] for band in bands]
            for values in (dataset.scales, dataset.offsets, dataset.descriptions)
        )
        tags = replace(decoded.tags, georeference=_place_of(path, dataset))
        tags = replace(tags, band_names=tuple(names)) if all(names) else tags
        decoded = replace(decoded, tags=tags, valid=_valid(dataset, bands, decoded))
    if {*scales} == {1} and {*offsets} == {0}:
        return decoded
    return replace(decoded, calibration=lambda stored: (stored * scales + offsets).astype("f4"))


def _place_of(path: Path, dataset: Any) -> Georeference | None:
    points, points_crs = dataset.gcps
    crs = dataset.crs or points_crs
    place = Georeference(
        None if dataset.transform.is_identity else dataset.transform.to_gdal(),
        crs.to_wkt(version="WKT2_2019") if crs else "",
        tuple((each.row, each.col, each.x, each.y, each.z) for each in points),
        tuple(dataset.tags(ns="RPC").items()),
    )
    if place == Georeference():
        return None
    # GDAL would spell the same keys otherwise, so a GeoTIFF's own are passed on if they count.
    is_own = dataset.driver == "GTiff" and not sidecars_of(path)
    return replace(place, tiff_tags=place_tags_in(path)) if is_own else place


def _valid(dataset: Any, bands: list[int], decoded: Decoded) -> Bools | None:
    flags = {flag.name for flag in dataset.mask_flag_enums[bands[0] - 1]}
    # Writers call any fourth band alpha, and the decoder has told whether it is.
    if "all_valid" in flags or ("alpha" in flags and decoded.alpha is None):
        return None
    stored = decoded.pixels
    if dataset.subdatasets or stored.shape[:-1] != dataset.shape:  # GDAL shows one page alone.
        if dataset.nodata is None:
            return None
        has_data = ~np.isnan(stored) if np.isnan(dataset.nodata) else stored != dataset.nodata
    else:
        has_data = np.moveaxis(dataset.read_masks(bands if "nodata" in flags else [1]), 0, -1) > 0
    # One band of a colour may well be 0 or 255, but no measurement is NaN or -9999.
    return np.asarray(has_data.any(axis=-1) if stored.dtype.kind in "bu" else has_data.all(axis=-1))
