"""A TIFF's pixel size and place on the map: read from an image, and written with its results."""

import json
import math
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import tifffile
from tifffile import FILETYPE, RESUNIT

from segtool.core.arrays import Array
from segtool.core.image import Image, Tags, plain_unit
from segtool.io.atomic import replacing
from segtool.io.stamps import IN_DESCRIPTION, Stamp

# GeoTIFF's scale, tie points, matrix and three key tables, and the coefficients of a camera model.
_GEOREFERENCE = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
_UNITS = {"inch": RESUNIT.INCH, "cm": RESUNIT.CENTIMETER}
_METRES = {"nm": 1e-9, "um": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1}
_UNSTATED = KeyError, TypeError, ValueError, IndexError, ElementTree.ParseError


def read_tags(file: tifffile.TiffFile, page: tifffile.TiffPage, is_volume: bool) -> Tags:
    """Return what a page says. ImageJ and OME name their units in the description."""
    tags = _in_plane(file, page)
    if not is_volume:
        return tags
    (down, across) = tags.spacing or (1.0, 1.0)
    step = 0.0
    unit = tags.unit
    with suppress(*_UNSTATED):
        if (imagej := file.imagej_metadata) is None:
            size = _ome_pixels(file)
            step = float(size["PhysicalSizeZ"])
            unit = size.get("PhysicalSizeZUnit", "µm")
        else:  # It leaves out a spacing of 1.
            step = float(imagej.get("spacing", 1 if "unit" in imagej else 0))
            unit = str(imagej.get("zunit", unit))
    if {plain_unit(unit), plain_unit(tags.unit)} <= _METRES.keys():
        step *= _METRES[plain_unit(unit)] / _METRES[plain_unit(tags.unit)]
    if 0 < abs(step) < math.inf:
        return replace(tags, spacing=(abs(step), down, across))
    return replace(tags, spacing=tags.spacing and (across, down, across))


def _ome_pixels(file: tifffile.TiffFile) -> dict[str, str]:
    return ElementTree.fromstring(file.ome_metadata).findall(".//{*}Pixels")[0].attrib


def _in_plane(file: tifffile.TiffFile, page: tifffile.TiffPage) -> Tags:
    geo_tags = filter(None, map(page.tags.get, _GEOREFERENCE))
    georeference = tuple((tag.code, tag.dtype, tag.count, tag.value, True) for tag in geo_tags)
    with suppress(*_UNSTATED):
        size = _ome_pixels(file)
        spacing = float(size["PhysicalSizeY"]), float(size["PhysicalSizeX"])
        if min(spacing) > 0:
            return Tags(spacing, size.get("PhysicalSizeXUnit", "µm"), georeference)
    (across, down) = page.resolution
    unit = (file.imagej_metadata or {}).get("unit", "")
    unit = str(unit) or next(
        (name for name, code in _UNITS.items() if code == page.resolutionunit), ""
    )
    stated = "XResolution" in page.tags and min(across, down) > 0 and (unit or across != 1)
    return (
        Tags((1 / down, 1 / across), unit, georeference)
        if stated
        else Tags(georeference=georeference)
    )


def write_tiff(
    path: Path, values: Array, image: Image | None, stamp: Stamp | None, **options: object
) -> None:
    """Write results so that they lie on their image in QGIS, and measure like it in Fiji.

    A volume's values are (Z, H, W) or (Z, channels, H, W).
    """
    tags, valid = (image.tags, image.valid) if image else (Tags(), None)
    description = json.dumps(stamp) if stamp else ""
    # The description is ASCII, in which ImageJ reads "um" as micrometres.
    unit = re.sub("[µμ]", "u", tags.unit).encode("ascii", "backslashreplace").decode()
    imagej: dict[str, object] = {"unit": unit} if unit and unit not in _UNITS else {}
    if image and image.is_volume:
        valid = None
        imagej = {"images": math.prod(values.shape[:-2]), "slices": len(values)}
        imagej |= {"channels": values.shape[1], "hyperstack": "true"} if values.ndim == 4 else {}
        imagej |= {"unit": unit or "pixel", "spacing": tags.spacing[0]} if tags.spacing else {}
        options = {
            "photometric": "minisblack" if options.get("colormap") is None else "palette"
        } | options
    if imagej:
        lines = "".join(f"\n{key}={value}" for key, value in imagej.items())
        description = f"ImageJ=1.11a{lines}{IN_DESCRIPTION}{description}\n"
    with (
        replacing(path) as file,
        tifffile.TiffWriter(file, bigtiff=values.nbytes > 2**32 - 2**26) as tiff,
    ):
        tiff.write(
            values,
            description=description,
            metadata=None,
            extratags=tags.georeference,
            resolution=tags.spacing and (1 / tags.spacing[-1], 1 / tags.spacing[-2]),
            resolutionunit=_UNITS.get(tags.unit, RESUNIT.NONE),
            **options,
        )
        if valid is not None:
            tiff.write(
                valid,
                photometric="mask",
                subfiletype=FILETYPE.MASK,
                compression="zlib",
                metadata=None,
            )
