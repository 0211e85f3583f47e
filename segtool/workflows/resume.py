"""Tell from their stamps whether a job's outputs are up to date, so that --resume can keep them."""

import hashlib
import json
from dataclasses import asdict, replace

from segtool.core.errors import InputError
from segtool.io.annotations.recorded import COCO, MASK_ONLY_KEYS
from segtool.io.images.read import decode
from segtool.io.maps.geotiff import georeference_of
from segtool.io.maps.sidecars import sidecars_of
from segtool.io.masks import TIFF_SUFFIXES
from segtool.io.reading import reading
from segtool.io.stamps import Stamp, digest_of, read_stamp
from segtool.workflows.job import Job, Plan
from segtool.workflows.pictures import Style

# A stamp holds the run's fingerprint, the object's value in the mask, and the record's details.
_KEYS = {"run", "object", "details"}
_LATER_OPTIONS = ("classes", "bands", "shared_ids", "labels")


def fingerprint(plan: Plan) -> str:
    """Return a digest of all that decides a mask besides the image and its scribbles."""
    # Two colours or names are object and background, whatever else the batch holds.
    legend = sorted(map(str, plan.legend.items())) if plan.legend and len(plan.legend) > 2 else []
    options = asdict(replace(plan.options, ignore=None))
    # An option that is not used must not outdate the masks from before it.
    options = {key: v for key, v in options.items() if v or key not in _LATER_OPTIONS}
    major = f"{plan.version.partition('.')[0]}.0.0"  # An upgrade must not redo finished work.
    parts = [major, plan.settings.as_report(), options, legend, *filter(None, [plan.digest])]
    parts += [asdict(plan.style)] * (plan.style != Style())
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def digests_of(job: Job) -> list[str]:
    """Return what tells a replaced input, whatever its date."""
    boxes = (
        [] if job.boxes is None else [hashlib.sha256(str(job.boxes.rows).encode()).hexdigest()[:16]]
    )
    return [digest_of(path) for path in job.sources()] + boxes


def stored_stamp(job: Job) -> Stamp | None:
    """Return the stamp that all outputs share, if they are whole and of these very inputs."""
    first, *others = (read_stamp(path, verify=True) for path in job.outputs())
    if job.boxes and first.get(COCO, job.boxes.coco) != job.boxes.coco:
        return None
    first = {key: value for key, value in first.items() if key not in MASK_ONLY_KEYS}
    if not set(first) >= _KEYS or any(stamp != first for stamp in others):
        return None
    if first.get("inputs") not in (None, digests_of(job)):  # The first release went by dates alone.
        return None
    newest = max(path.stat().st_mtime_ns for path in job.sources())
    if any(path.stat().st_mtime_ns < newest for path in job.outputs()):
        return None
    if job.mask and job.mask.suffix != ".png":  # Only a PNG can be verified without decoding it.
        try:
            decode(job.mask)
        except InputError:
            return None
    return None if _lacks_its_place(job) else first


def _lacks_its_place(job: Job) -> bool:
    """Tell whether a GeoTIFF's mask is without the file that puts it on the map."""
    if job.mask is None or job.mask.suffix != ".png" or sidecars_of(job.mask)[0].exists():
        return False
    if job.image.suffix.lower() not in TIFF_SUFFIXES:
        return False
    import tifffile  # Slow to import.

    with reading(job.image), tifffile.TiffFile(job.image) as file:
        georeference = georeference_of(file.pages.first.tags)
    return georeference is not None and georeference.transform is not None
