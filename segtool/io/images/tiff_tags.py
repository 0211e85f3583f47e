"""A TIFF's pixel size and place on the map: read from an image, and written with its results."""

import json
import re
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import tifffile
from tifffile import FILETYPE, RESUNIT

from segtool.core.arrays import Array
from segtool.core.image import Image, Tags
from segtool.io.atomic import replacing
from segtool.io.stamps import IN_DESCRIPTION, Stamp

# GeoTIFF's scale, tie points, matrix and three key tables, and the coefficients of a camera model.
_GEOREFERENCE = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
_UNITS = {"inch": RESUNIT.INCH, "cm": RESUNIT.CENTIMETER}


def read_tags(file: tifffile.TiffFile, page: tifffile.TiffPage) -> Tags:
    """Return what a page says. ImageJ and OME name their units in the description."""
    found = filter(None, map(page.tags.get, _GEOREFERENCE))
    georeference = tuple((tag.code, tag.dtype, tag.count, tag.value, True) for tag in found)
    with suppress(KeyError, TypeError, ValueError, IndexError, ElementTree.ParseError):
        size = ElementTree.fromstring(file.ome_metadata).findall(".//{*}Pixels")[0].attrib
        spacing = float(size["PhysicalSizeY"]), float(size["PhysicalSizeX"])
        if min(spacing) > 0:
            return Tags(spacing, size.get("PhysicalSizeXUnit", "µm"), georeference)
    (across, down), unit = page.resolution, (file.imagej_metadata or {}).get("unit", "")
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
    """Write results so that they lie on their image in QGIS, and measure like it in Fiji."""
    tags, valid = (image.tags, image.valid) if image else (Tags(), None)
    description = json.dumps(stamp) if stamp else ""
    if tags.unit and tags.unit not in _UNITS:
        # The description is ASCII, in which ImageJ reads "um" as micrometres.
        unit = re.sub("[µμ]", "u", tags.unit).encode("ascii", "backslashreplace").decode()
        description = f"ImageJ=1.11a\nunit={unit}{IN_DESCRIPTION}{description}\n"
    with (
        replacing(path) as file,
        tifffile.TiffWriter(file, bigtiff=values.nbytes > 2**32 - 2**26) as tiff,
    ):
        tiff.write(
            values,
            description=description,
            metadata=None,
            extratags=tags.georeference,
            resolution=tags.spacing and (1 / tags.spacing[1], 1 / tags.spacing[0]),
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
