"""The files beside an image that place it on a map, or say where it has data."""

import re
from pathlib import Path

PLACING = ".aux.xml"
VALIDITY = ".msk"
OURS = "WRITTEN_BY_SEGTOOL"  # GDAL keeps this item when it adds statistics to the file.
_SIDECAR = re.compile(
    r"\.(aux\.xml|msk|wld|tab|prj|(tf|tif|tiff|pg|png|jg|jpg|jpeg|j2|jp2)w)$", re.I
)
# QGIS leaves a file of mere statistics beside any picture that it opens.
_OF_A_MAP = re.compile(
    rb"<(GeoTransform|SRS|GCPList|GeodataXform|NoDataValue|Scale|Offset)|\"RPC\""
)


def is_sidecar(name: str) -> bool:
    """Tell by a file's name."""
    return bool(_SIDECAR.search(name))


def sidecars_of(path: Path) -> list[Path]:
    """Return those that GDAL would read with an image."""
    kind = path.suffix[1:].lower()
    ends = [f"{kind[:1]}{kind[-1:]}w", f"{kind}w", "wld", "tab"] if kind else []
    files = [path.with_name(path.name + suffix) for suffix in (PLACING, VALIDITY)]
    files += [path.with_suffix(f".{each}") for end in ends for each in (end, end.upper())]
    return [file for file in files if file.is_file()]


def own_sidecars(path: Path) -> list[Path]:
    """Return those that segtool wrote."""
    placing, validity = (path.with_name(path.name + suffix) for suffix in (PLACING, VALIDITY))
    if not (placing.is_file() and OURS.encode() in placing.read_bytes()):
        return []
    return [file for file in (validity, placing) if file.is_file()]


def is_placed_by_sidecars(path: Path) -> bool:
    """Tell whether any of them makes a map of an image."""
    files = sidecars_of(path)
    return any(not f.name.endswith(PLACING) or _OF_A_MAP.search(f.read_bytes()) for f in files)
