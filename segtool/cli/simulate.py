"""segtool simulate"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from segtool.cli import options as shared
from segtool.cli.help import command_named
from segtool.cli.options import PATH, folder_option
from segtool.cli.output import Output

if TYPE_CHECKING:
    from segtool.io.annotations.annotation import ReadOptions


@command_named("simulate", "images truth -o scribbles", everyday="--output --strokes --seed")
@click.argument("images", type=PATH)
@click.argument("truth", type=PATH)
@folder_option(
    "-o",
    "--output",
    "target",
    required=True,
    help="Where the strokes go; for one image, a file too.",
)
@click.option(
    "--strokes",
    type=click.IntRange(1, 100),
    default=1,
    metavar="N",
    help="Strokes on each class. A background gets two more. [1]",
)
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="Seed of the strokes. [0]"
)
@shared.reading_truth
@shared.recursive
@shared.jobs
@shared.overwrite
@shared.reporting()
def command(
    images: Path,
    truth: Path,
    target: Path,
    strokes: int,
    seed: int,
    options: "ReadOptions",
    recursive: bool,
    jobs: int | None,
    overwrite: bool,
    output: Output,
) -> int:
    """Make strokes from truth masks, for data sets that have none.

    IMAGES and TRUTH are two folders or two files. Say that the strokes were simulated when you
    report scores from them. A volume is drawn on in three slices, and in any more that it takes to
    show every class.
    """
    from segtool.io.atomic import check_outputs
    from segtool.io.images.read import IMAGE_SUFFIXES, is_folder_of_images, mask_suffix
    from segtool.io.masks import MASK_SUFFIXES, check_suffix
    from segtool.io.names import stem_of, suffix_of
    from segtool.workflows.batch import results_for, workers_for
    from segtool.workflows.job import Job
    from segtool.workflows.simulate import simulate, simulation_jobs
    from segtool.workflows.summary import folder_report, notes_of, provenance

    is_folder = is_folder_of_images(images, truth)
    if is_folder:
        todo, records = simulation_jobs(images, truth, target, recursive, options.page)
    else:
        shared.note_unused("--recursive --jobs", "there is one image")
        file = target
        if suffix_of(target) not in (*IMAGE_SUFFIXES, *MASK_SUFFIXES):
            file = target / f"{stem_of(images)}{mask_suffix(images, truth, options.page)}"
        check_suffix(file, MASK_SUFFIXES, "strokes")
        todo = [Job(stem_of(images), images, file, truth)]
        records = []
        overwrite = overwrite or file == target  # A file that the user names is theirs to replace.
    inputs = [path for job in todo for path in (job.image, job.truth)]
    check_outputs(
        [*(job.scribbles for job in todo), *output.reports], [*inputs, *shared.option_files()]
    )
    work = partial(simulate, count=strokes, seed=seed, options=options, overwrite=overwrite)
    if is_folder:
        with workers_for(todo, None, jobs) as workers:
            records += output.progress(results_for(work, todo, workers), len(todo))
    else:
        records.append(work(todo[0]))
    output.note(*notes_of(records))
    report: dict[str, Any] = (
        provenance(None) | {"seed": seed, "strokes": strokes} | folder_report(records, False)
    )
    done = len(report["images"])
    text = f"Wrote simulated strokes for {done} {'image' if done == 1 else 'images'} to {target}."
    return output.results(report, report["images"] + report["failed"], text)
