"""Units of length and of time, as files spell them."""

import re
import unicodedata

_METRES = {
    "pm": 1e-12,
    "Å": 1e-10,
    "nm": 1e-9,
    "um": 1e-6,
    "mm": 1e-3,
    "cm": 1e-2,
    "dm": 0.1,
    "m": 1,
    "km": 1e3,
    "in": 0.0254,
    "inch": 0.0254,
    "ft": 0.3048,
}
# By how a unit's name starts. The first that fits counts.
_SECONDS = {"ms": 1e-3, "mil": 1e-3, "min": 60, "s": 1, "h": 3600, "day": 86400, "ns": 1e-9}
_SECONDS |= dict.fromkeys(("us", "µs", "μs", "mic"), 1e-6)


def plain_unit(unit: str) -> str:
    """Return one spelling of a unit, in letters alone."""
    unit = unicodedata.normalize("NFC", unit)
    return re.sub(r"\W", "", re.sub(r"[µμ]m|\\u00B5m|microns?", "um", unit))


def in_seconds(time: float | str, unit: str) -> float:
    """Return a time in seconds, or raise ValueError if its unit is not known."""
    unit = "day" if unit == "d" else unit  # OME's.
    for start, seconds in _SECONDS.items():
        if unit.lower().startswith(start):
            return float(time) * seconds
    raise ValueError(unit)


def converted(length: float, unit: str, wanted: str) -> float | None:
    """Return a length in another unit, or None if the two cannot be compared."""
    unit = plain_unit(unit)
    wanted = plain_unit(wanted)
    if unit == wanted:
        return length
    if unit in _METRES and wanted in _METRES:
        return length * _METRES[unit] / _METRES[wanted]
    return None
