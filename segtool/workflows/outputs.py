"""Results in a folder: spare other people's files, and leave no outdated one in use."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from segtool.core.errors import CallError, InputError
from segtool.core.notes import collecting
from segtool.io.atomic import without
from segtool.io.images.read import decode
from segtool.io.masks import MASK_SUFFIXES
from segtool.io.names import stem_of
from segtool.io.ownership import check_replaceable, is_own_picture, move_to_outdated, remove
from segtool.io.stamps import LABEL_IMAGE, read_stamp
from segtool.workflows.job import Job, Plan, Record
from segtool.workflows.resume import digests_of, fingerprint
from segtool.workflows.single import run_job


def run_into_folders(job: Job, plan: Plan, named: Collection[Path | None] = ()) -> Record:
    """Run a job, whose mask replaces one in another format. The user `named` some outputs."""
    other_masks = [] if job.mask in named else _masks_in_other_formats(job)
    if not plan.overwrite:
        in_folders = [path for path in job.outputs() if path not in named]
        check_replaceable([*in_folders, *other_masks], partial(_is_own, job))
    record = run_job(job, plan)
    for path in other_masks:
        remove(path)
    return record


@contextmanager
def remaking(path: Path, overwrite: bool) -> Iterator[None]:
    """Guard the writing of a file that is quickly made. If that fails, the earlier one goes."""
    if not overwrite:
        check_replaceable([path], is_own_picture)
    try:
        yield
    except InputError:
        if path.exists() and is_own_picture(path):
            remove(path)
        raise


def without_outdated_results(failure: Record, plan: Plan, inputs: Iterable[Path]) -> Record:
    """Move a failed image's results of other inputs or settings aside, and say so in its error."""
    job = failure.job
    if job is None:
        return failure
    is_outdated = _test_for_outdated(job, plan)
    earlier = [path for path in job.outputs() if path.exists()] + _masks_in_other_formats(job)
    outdated = [path for path in earlier if is_outdated(path) and _is_own(job, path)]
    folders = []
    for path in without(outdated, inputs) if outdated else ():
        with suppress(OSError):  # The image may have failed because nothing can be written.
            folders.append(move_to_outdated(path))
    if not folders:
        return failure
    return replace(failure, error=f"{failure.error} Its earlier result was moved to {folders[0]}.")


def _is_own(job: Job, path: Path) -> bool:
    is_mask = job.mask is not None and path.parent == job.mask.parent
    return not (job.is_done and is_mask) and is_own_picture(path)


def _test_for_outdated(job: Job, plan: Plan) -> Callable[[Path], bool]:
    """Settings count only if the job has prompts. Otherwise a result is another command's."""
    digests = None
    with suppress(InputError, CallError):
        digests = digests_of(job)
    was_run = bool(job.scribbles or job.rough or job.boxes or plan.model or plan.subject)

    def is_outdated(path: Path) -> bool:
        stamp = read_stamp(path)
        if "run" not in stamp:
            return False
        return stamp.get("inputs", []) != digests or (
            was_run and stamp["run"] != fingerprint(plan, job)
        )

    return is_outdated


def _masks_in_other_formats(job: Job) -> list[Path]:
    """Return the files that would count as a second mask of the job's image."""
    if job.mask is None:
        return []
    namesakes = [job.mask.with_name(stem_of(job.mask) + suffix) for suffix in MASK_SUFFIXES]
    others = without(filter(Path.is_file, namesakes), [*job.inputs(), *job.outputs()])
    return [path for path in others if _is_mask(path)]


def _is_mask(path: Path) -> bool:
    """Overlays, cut-outs, probabilities and label images may share the masks' folder."""
    with suppress(InputError, CallError), collecting():
        decoded = decode(path)
        holds_ids = decoded.pixels.shape[-1] == 1 and decoded.pixels.dtype.kind != "f"
        return holds_ids and LABEL_IMAGE not in decoded.stamp
    return False
