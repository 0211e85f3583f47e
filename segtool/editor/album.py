"""The files that an editor was started for. It touches no others."""

from dataclasses import replace
from pathlib import Path

from segtool.core.errors import CallError
from segtool.io.atomic import check_outputs
from segtool.io.masks import MASK_SUFFIXES, check_suffix
from segtool.io.pairing import leading_files, partners
from segtool.workflows.job import Job


def album_of(
    source: Path,
    scribbles: Path | None,
    masks: Path | None,
    truth: Path | None,
    recursive: bool,
    config: Path | None = None,
) -> list[Job]:
    """Return a job for one photo, or for each in a folder. Their strokes need not exist yet."""
    if source.is_dir():
        scribbles, masks = scribbles or source / "scribbles", masks or source / "masks"
        photos = leading_files(source, recursive, [scribbles, masks, truth])
        drawn = partners(photos, scribbles, recursive, strokes=True) if scribbles.is_dir() else {}
        truths = partners(photos, truth, recursive) if truth else {}
        jobs = [
            Job(name, photo, drawn.get(name, scribbles / f"{name}.png"), truths.get(name))
            for name, photo in photos.items()
        ]
        jobs = [replace(job, mask=masks / f"{job.name}.png") for job in jobs]
    else:
        scribbles = scribbles or source.parent / f"{source.stem}_scribbles.png"
        masks = masks or source.parent / f"{source.stem}_mask.png"
        check_suffix(masks, MASK_SUFFIXES, "a mask")
        if not scribbles.exists() and scribbles.suffix.lower() != ".png":
            raise CallError(f"{scribbles} does not exist; end the name of new strokes with .png.")
        jobs = [Job(source.stem, source, scribbles, truth, masks)]
    check_outputs(
        [path for job in jobs for path in (job.scribbles, edited_copy(job), job.mask)],
        [config, *(path for job in jobs for path in (job.image, job.truth))],
    )
    return jobs


def edited_copy(job: Job) -> Path:
    """Return where edits go when the strokes file is of a form that saving would destroy."""
    return job.scribbles.parent / "edited" / f"{job.scribbles.stem}.png"
