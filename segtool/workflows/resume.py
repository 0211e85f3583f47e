"""Tell from their stamps whether a job's outputs are up to date, so that --resume can keep them."""

import hashlib
import json
from dataclasses import asdict, replace
from pathlib import Path

from segtool.io.annotations.recorded import COCO
from segtool.io.images.read import companions_of
from segtool.io.maps.sidecars import own_sidecars
from segtool.io.names import is_prompts_file
from segtool.io.ownership import checksum_now
from segtool.io.stamps import CHECKSUM, Stamp, digest_of, read_stamp
from segtool.workflows.job import Job, Plan
from segtool.workflows.pictures import Style

# The stamps of a job's outputs all hold the run's fingerprint, the inputs' digests, the object's
# value in the mask, the record's details, and whether the image has pixels without data.
_SHARED_KEYS = ("run", "inputs", "object", "details", "gaps")
_LATER_OPTIONS = ("classes", "bands", "shared_ids", "labels")


def fingerprint(plan: Plan, job: Job | None = None) -> str:
    """Return a digest of all that decides a mask besides the image and its scribbles."""
    # Two colours or names are object and background, whatever else the batch holds.
    legend = sorted(map(str, plan.legend.items())) if plan.legend and len(plan.legend) > 2 else []
    options = asdict(replace(plan.options, ignore=None))
    # An option that is not used must not outdate the masks from before it.
    options = {key: v for key, v in options.items() if v or key not in _LATER_OPTIONS}
    major = f"{plan.version.partition('.')[0]}.0.0"  # An upgrade must not redo finished work.
    parts = [major, plan.settings.as_report(), options, legend, *filter(None, [plan.digest])]
    if job and is_prompts_file(job.scribbles):  # Even a default may overrule its settings.
        parts += [dict(plan.asked), sorted(map(str, (plan.legend or {}).items()))]
    parts += [asdict(plan.style)] * (plan.style != Style())
    parts += [option for option in ("subject", "sharpen") if getattr(plan, option)]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def with_weights_digest(plan: Plan) -> Plan:
    """Return a plan whose fingerprint changes with the files in a --pretrained folder."""
    if plan.settings.pretrained is None:
        return plan
    from segtool.pretrained.store import digest_of_folder

    return replace(plan, digest=plan.digest + digest_of_folder(plan.settings.pretrained))


def digests_of(job: Job) -> list[str]:
    """Return what tells a replaced input, whatever its date."""
    files = [file for path in job.sources() for file in (path, *companions_of(path))]
    digests = [digest_of(file) for file in files]
    if job.boxes is not None:
        digests.append(hashlib.sha256(str(job.boxes.rows).encode()).hexdigest()[:16])
    return digests


def stored_stamp(job: Job) -> Stamp | None:
    """Return the stamp that all outputs share, if they are whole and of these very inputs."""
    stamps = [read_stamp(path) for path in job.outputs()]
    if job.boxes and stamps[0].get(COCO, job.boxes.coco) != job.boxes.coco:
        return None
    first, *others = ({key: stamp.get(key) for key in _SHARED_KEYS} for stamp in stamps)
    if any(stamp != first for stamp in others) or first["inputs"] != digests_of(job):
        return None
    newest = max(path.stat().st_mtime_ns for path in job.sources())
    if any(path.stat().st_mtime_ns < newest for path in job.outputs()):
        return None
    for path, stamp in zip(job.outputs(), stamps, strict=True):
        if not _is_as_written(path, stamp, is_planes=path == job.probabilities):
            return None
    lacks_its_place = job.mask and stamps[0].get("sidecars") and not own_sidecars(job.mask)
    return None if lacks_its_place else first


def _is_as_written(path: Path, stamp: Stamp, is_planes: bool) -> bool:
    if is_planes:  # They are large, so only their length is checked.
        from segtool.io.tiff_damage import is_whole_tiff

        return is_whole_tiff(path)
    checksum = checksum_now(path)
    return checksum is not None and stamp.get(CHECKSUM, checksum) == checksum
