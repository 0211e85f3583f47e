"""The stamp in each output, which says what made it, so that --resume can keep it."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from typing import Any

from segtool.io.masks import read_stamp
from segtool.workflows.job import Job, Plan


@dataclass(frozen=True)
class Stamp:
    """The run's fingerprint, the object's value in the mask, and the details of its record."""

    run: str
    object: int | None
    details: dict[str, Any]

    def text(self) -> str:
        """Return it as the outputs hold it."""
        return json.dumps(asdict(self))


def fingerprint(plan: Plan) -> str:
    """Return a digest of all that decides a mask besides the image and its scribbles."""
    # Two colours or names are object and background, whatever else the batch holds.
    legend = sorted(map(str, plan.legend.items())) if plan.legend and len(plan.legend) > 2 else []
    options = asdict(replace(plan.options, ignore=None))
    parts = [plan.version, plan.settings.as_report(), options, legend]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def stored_stamp(job: Job) -> Stamp | None:
    """Return the stamp that all outputs share, if they are whole and no older than the inputs."""
    try:
        newest = max(path.stat().st_mtime_ns for path in (job.image, job.scribbles))
        if any(path.stat().st_mtime_ns < newest for path in job.outputs()):
            return None
        (text,) = {read_stamp(path) for path in job.outputs()}
        return Stamp(**json.loads(text or ""))
    except (OSError, ValueError, TypeError):
        return None
