"""When the frames of a TIFF stack were taken, as ImageJ, OME or segtool says."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import tifffile

from segtool.core.units import in_seconds
from segtool.io.stamps import SECONDS, stamp_in


def times_of_tiff(path: Path) -> list[float | None]:
    """Return seconds from the first frame, or None for each. Only a stack in time has any."""
    with tifffile.TiffFile(path) as file:
        series = file.series[0]
        if [axis for axis in series.axes if axis not in "YXSC"] != ["T"] or file.series[1:]:
            return []
        count = series.shape[series.axes.index("T")]
        with suppress(KeyError, TypeError, ValueError, ElementTree.ParseError):
            times = stamp_in(file.pages.first.description).get(SECONDS) or _stated(file, count)
            if len(times) == count and all(map(math.isfinite, times)) and times[-1] > times[0]:
                return [round(each - times[0], 6) for each in times]
        return [None] * count


def _stated(file: tifffile.TiffFile, count: int) -> list[float]:
    """ImageJ's `fps` is only the speed of playing."""
    if (imagej := file.imagej_metadata) is not None:
        interval = in_seconds(imagej["finterval"], imagej.get("tunit", "s"))
        return [index * interval for index in range(count)]
    pixels: Any = ElementTree.fromstring(file.ome_metadata or "").find(".//{*}Pixels")
    taken = {
        int(plane.get("TheT")): in_seconds(plane.get("DeltaT"), plane.get("DeltaTUnit", "s"))
        for plane in pixels.findall("{*}Plane")
        if plane.get("DeltaT") and plane.get("TheC") == "0"
    }
    if len(taken) == count:
        return [taken[index] for index in range(count)]
    interval = in_seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    return [index * interval for index in range(count)]
