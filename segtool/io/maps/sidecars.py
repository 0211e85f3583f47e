"""GDAL's files beside an image: NAME.aux.xml places it, and NAME.msk says where it has data."""

from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from segtool.core.arrays import Bools
from segtool.core.errors import CallError, InputError
from segtool.core.georeference import Georeference
from segtool.core.notes import note
from segtool.io.atomic import replacing, write_text
from segtool.io.maps.earth import crs_of
from segtool.io.reading import reading

SUFFIXES = (".aux.xml", ".msk")
_OURS = "WRITTEN_BY_SEGTOOL"  # GDAL keeps this item when it adds statistics to the file.
_GDAL_METADATA = 42112
_FOR_ALL_BANDS = '<GDALMetadata><Item name="INTERNAL_MASK_FLAGS_1">2</Item></GDALMetadata>'


def sidecars_of(path: Path) -> list[Path]:
    """Return the names of both."""
    return [path.with_name(path.name + suffix) for suffix in SUFFIXES]


def own_sidecars(path: Path) -> list[Path]:
    """Return those that exist, if segtool wrote them."""
    placing, validity = sidecars_of(path)
    if not (placing.is_file() and _OURS.encode() in placing.read_bytes()):
        return []
    return [file for file in (validity, placing) if file.is_file()]


def read_sidecars(path: Path, shape: tuple[int, ...]) -> tuple[Georeference | None, Bools | None]:
    """Return a flat image's place and where it has data, as far as they say."""
    placing, validity = sidecars_of(path)
    if not placing.is_file():
        return None, None
    with reading(placing):
        document = ElementTree.parse(placing)
        if not (numbers := document.findtext("GeoTransform")):
            return None, None
        transform = tuple(map(float, numbers.split(",")))
        if len(transform) != 6:
            raise InputError(f"{placing} has a GeoTransform without six numbers; correct it.")
    georeference = Georeference(transform, (document.findtext("SRS") or "").strip())
    if not validity.is_file():
        return georeference, None
    import tifffile  # Slow to import.

    with reading(validity):
        return georeference, tifffile.imread(validity, key=0).reshape(shape) > 0


def write_sidecars(path: Path, georeference: Georeference | None, valid: Bools | None) -> None:
    """Place an image that cannot hold its place itself. With none, remove what we wrote before."""
    placing, validity = sidecars_of(path)
    if georeference is not None and georeference.transform is None:
        note("Only a .tif mask keeps the control points that place its image on the map.")
    if georeference is None or georeference.transform is None:
        for sidecar in own_sidecars(path):
            sidecar.unlink()
        return
    document = ElementTree.Element("PAMDataset")
    ElementTree.SubElement(document, "SRS").text = _crs_text(georeference)
    ElementTree.SubElement(document, "GeoTransform").text = ", ".join(
        map(repr, georeference.transform)
    )
    ElementTree.SubElement(
        ElementTree.SubElement(document, "Metadata"), "MDI", key=_OURS
    ).text = "1"
    ElementTree.indent(document)
    write_text(placing, ElementTree.tostring(document, "unicode") + "\n")
    if valid is None:
        validity.unlink(missing_ok=True)
        return
    import tifffile

    with replacing(validity) as file:
        flags = [(_GDAL_METADATA, "s", 0, _FOR_ALL_BANDS, True)]
        tifffile.imwrite(file, valid.view("u1") * 255, compression="zlib", extratags=flags)


def _crs_text(georeference: Georeference) -> str:
    """Only GDAL can spell out a coordinate system that has no code."""
    if not georeference.tiff_tags:
        return georeference.crs
    with suppress(CallError):  # The extra is missing.
        crs = crs_of(georeference)
        return str(crs.to_wkt()) if crs else ""
    if not georeference.crs:
        note(
            "The map's coordinate system has no EPSG code, so PNG masks do not name it; install "
            "segtool[maps], or write .tif masks."
        )
    return georeference.crs
