"""A TIFF's pixel size, calibration and channels, which its results inherit."""

import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import FILETYPE, RESUNIT

from segtool.core.arrays import Array
from segtool.core.errors import InputError
from segtool.core.image import Depth, Image, Tags
from segtool.core.notes import note
from segtool.core.units import converted, plain_unit
from segtool.io.atomic import replacing
from segtool.io.maps.gdal import tiff_tags_for
from segtool.io.stamps import IN_DESCRIPTION, SECONDS, Stamp

_UNITS = {"inch": RESUNIT.INCH, "cm": RESUNIT.CENTIMETER}
_UNSTATED = KeyError, TypeError, ValueError, IndexError, AttributeError, ElementTree.ParseError
# What tifffile and segtool write. Unlike ImageJ itself, they leave out no spacing that they know.
_IMAGEJ_VERSION = "1.11a"
# ImageJ's calibration functions, by their number in its description, of values and coefficients.
_CALIBRATIONS: dict[int, Callable[[Array, list[float]], Any]] = {
    **dict.fromkeys(range(4), np.polynomial.polynomial.polyval),
    4: lambda x, c: c[0] * np.exp(c[1] * x),
    5: lambda x, c: c[0] * x ** c[1],
    7: lambda x, c: c[3] + (c[0] - c[3]) / (1 + (x / c[2]) ** c[1]),
}
_NO_CALIBRATION = 20


def read_tags(
    file: tifffile.TiffFile, series: tifffile.TiffPageSeries, is_volume: bool, bands: int
) -> Tags:
    """Return what the file says of one of its images, which was read with so many bands."""
    ome = _ome_pixels(file, series)
    down, across, unit = _pixel_size(file, series.keyframe, ome)
    tags = Tags((down, across), unit) if down and across and min(down, across) > 0 else Tags()
    names = _channel_names(file, ome) if "C" in series.axes or bands == 1 else []
    if len(names) == bands and all(names):
        tags = replace(tags, band_names=tuple(names))
    if not is_volume:
        return tags
    down, across = tags.spacing or (1.0, 1.0)
    is_time = "T" in series.axes
    if not is_time and (step := _slice_step(file, tags, ome)):
        return replace(tags, spacing=(step, down, across))
    depth = Depth.TIME if is_time else Depth.UNSTATED
    return replace(tags, spacing=tags.spacing and (across, down, across), depth=depth)


def calibration_of(
    path: Path, file: tifffile.TiffFile, page: tifffile.TiffPage
) -> Callable[[Array], Array] | None:
    """Return what gives the values that ImageJ measures. To ImageJ, a palette is only a display."""
    imagej = file.imagej_metadata
    if imagej is None:
        return None
    number = imagej.get("cf", _NO_CALIBRATION)
    coefficients = [imagej[key] for key in ("c0", "c1", "c2", "c3", "c4") if key in imagej]

    def calibrated(stored: Array) -> Array:
        if number == _NO_CALIBRATION or stored.dtype not in (np.uint8, np.uint16):
            return stored
        if number not in _CALIBRATIONS or len(coefficients) < 2:
            raise InputError(
                f"{path} has an ImageJ calibration that segtool does not know (cf={number}); "
                "in Fiji, change its type to 32-bit, which applies it."
            )
        with np.errstate(all="ignore"):  # Values that do not occur may overflow.
            levels = np.arange(np.iinfo(stored.dtype).max + 1.0)
            table = np.float32(_CALIBRATIONS[number](levels, [*map(float, coefficients)]))
        return np.asarray(np.take(table.clip(0) if imagej.get("zeroclip") else table, stored))

    return calibrated if page.samplesperpixel == 1 else None


def _slice_step(file: tifffile.TiffFile, in_plane: Tags, ome: Any) -> float | None:
    """Return it in the unit of the pixels, if the file states it."""
    with suppress(*_UNSTATED):
        if (imagej := file.imagej_metadata) is None:
            step = _ome_size(ome, "Z", in_plane.unit) if in_plane.spacing else None
        elif "spacing" in imagej:
            unit = str(imagej.get("zunit", in_plane.unit))
            step = converted(float(imagej["spacing"]), unit, in_plane.unit)
        elif "unit" in imagej and imagej["ImageJ"] != _IMAGEJ_VERSION:
            note("ImageJ stacks that state no step between slices have one of 1, as in Fiji.")
            step = converted(1, str(imagej.get("zunit", in_plane.unit)), in_plane.unit)
        else:
            return None
        return abs(step) if step and math.isfinite(step) else None
    return None


def _ome_pixels(file: tifffile.TiffFile, series: tifffile.TiffPageSeries) -> Any:
    """Return the element of an OME header that describes one image, if there is one."""
    with suppress(*_UNSTATED):
        place = next(k for k, each in enumerate(file.series) if each is series)
        return ElementTree.fromstring(file.ome_metadata).findall(".//{*}Pixels")[place]
    return None


def _ome_size(ome: Any, axis: str, unit: str) -> float | None:
    """Each axis has a unit of its own, which is the micrometre unless it is named."""
    size = float(ome.get(f"PhysicalSize{axis}"))
    return converted(size, ome.get(f"PhysicalSize{axis}Unit", "µm"), unit)


def _channel_names(file: tifffile.TiffFile, ome: Any) -> list[str]:
    if ome is not None:
        return [channel.get("Name", "") for channel in ome.findall("{*}Channel")]
    imagej = file.imagej_metadata or {}
    labels = imagej.get("Labels", []) if imagej.get("channels") else []
    return [label.partition("\n")[0] for label in labels[: imagej.get("channels")]]


def _pixel_size(
    file: tifffile.TiffFile, page: tifffile.TiffPage, ome: Any
) -> tuple[float | None, float | None, str]:
    with suppress(*_UNSTATED):
        unit = ome.get("PhysicalSizeXUnit", "µm")
        return _ome_size(ome, "Y", unit), _ome_size(ome, "X", unit), unit
    if file.is_svs and (microns := re.search(r"\|MPP = (\d*[.,]?\d+)", page.description)):
        side = float(microns[1].replace(",", "."))
        return side, side, "µm"
    return _resolution(file, page)


def _resolution(
    file: tifffile.TiffFile, page: tifffile.TiffPage
) -> tuple[float | None, float | None, str]:
    """Return a pixel's height, width and unit. ImageJ names its units in the description."""
    across, down = page.resolution
    imagej = file.imagej_metadata or {}
    tiff_unit = next((name for name, code in _UNITS.items() if code == page.resolutionunit), "")
    unit = str(imagej.get("unit", "")) or tiff_unit
    if "XResolution" not in page.tags or min(across, down) <= 0 or (across == 1 and not unit):
        return None, None, unit
    if tiff_unit == "cm" and plain_unit(unit) == "um":  # ImageJ then reads pixels a centimetre.
        return converted(1 / down, "cm", unit), converted(1 / across, "cm", unit), unit
    return converted(1 / down, str(imagej.get("yunit", unit)), unit), 1 / across, unit


def write_tiff(
    path: Path,
    values: Array,
    image: Image | None,
    stamp: Stamp | None,
    planes: Iterator[Array] | None = None,
    **options: object,
) -> None:
    """Write results so that they lie on their image in QGIS, and measure like it in Fiji.

    A volume's values are (Z, H, W) or (Z, channels, H, W). Any `planes` take their place.
    """
    tags, valid = (image.tags, image.valid) if image else (Tags(), None)
    description = json.dumps(stamp) if stamp else ""
    # The description is ASCII, in which ImageJ reads "um" as micrometres.
    unit = re.sub("[µμ]", "u", tags.unit).encode("ascii", "backslashreplace").decode()
    imagej: dict[str, object] = {"unit": unit} if unit and unit not in _UNITS else {}
    if image and image.is_volume:
        valid = None
        through = "frames" if tags.depth is Depth.TIME else "slices"
        imagej |= {"images": math.prod(values.shape[:-2]), through: len(values)}
        imagej |= {"channels": values.shape[1], "hyperstack": "true"} if values.ndim == 4 else {}
        if stamp and (seconds := stamp.get(SECONDS)):
            imagej["finterval"] = seconds[-1] / (len(seconds) - 1)
        if tags.spacing and tags.depth is Depth.STATED:
            imagej |= {"unit": unit or "pixel", "spacing": tags.spacing[0]}
        options = {
            "photometric": "minisblack" if options.get("colormap") is None else "palette"
        } | options
    if imagej:
        lines = "".join(f"\n{key}={value}" for key, value in imagej.items())
        description = f"ImageJ={_IMAGEJ_VERSION}{lines}{IN_DESCRIPTION}{description}\n"
    with (
        replacing(path) as file,
        tifffile.TiffWriter(file, bigtiff=values.nbytes > 2**32 - 2**26) as tiff,
    ):
        tiff.write(
            values if planes is None else planes,
            shape=values.shape,
            dtype=values.dtype,
            description=description,
            metadata=None,
            extratags=tiff_tags_for(tags.georeference) if tags.georeference else (),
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
