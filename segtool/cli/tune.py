"""segtool tune"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from segtool.cli import options as shared
from segtool.cli.help import command_named
from segtool.cli.options import PATH, Choices, file_option, folder_option, split_assignment
from segtool.cli.output import Output, score_table

if TYPE_CHECKING:
    from segtool.io.annotations.annotation import ReadOptions


@command_named(
    "tune", "images scribbles --truth truth -o settings.toml", everyday="--truth --output --grid"
)
@click.argument("images", type=PATH)
@click.argument("scribbles", type=PATH, required=False, metavar="SCRIBBLES")
@folder_option("--truth", required=True, help="True masks to score against.")
@file_option(
    "-o", "--output", "target", required=True, help="The TOML file to write, for --config."
)
@click.option(
    "--grid",
    metavar="KEY=A,B,...",
    multiple=True,
    help="Search these values in place of the paper's sigma, gamma1 and gamma2; repeatable.",
)
@shared.recursive
@shared.jobs
@shared.tuning
@shared.reading
@shared.reporting()
def command(
    images: Path,
    scribbles: Path | None,
    truth: Path,
    target: Path,
    grid: tuple[str, ...],
    recursive: bool,
    jobs: int | None,
    choices: Choices,
    options: "ReadOptions",
    output: Output,
) -> int:
    """Search for the settings with the best mean IoU on your images.

    Every second image is held out, and shows what to expect on new ones. The settings that the
    search starts from take part too, and are kept if nothing beats them.
    """
    from segtool.io.settings import SettingsFile, write_settings
    from segtool.workflows.batch import Folders, check_jobs, paired, surveyed, workers_for
    from segtool.workflows.job import Plan
    from segtool.workflows.summary import entry_of, provenance
    from segtool.workflows.tune import Search, grid_for

    settings = choices.settings()
    values = grid_for(settings, dict(split_assignment("--grid", g) for g in grid), choices.values)
    image_jobs, failures = paired(Folders(images, scribbles, truth), recursive)
    check_jobs(image_jobs, [target, *output.reports], [*shared.option_files()])
    with workers_for(image_jobs, None, jobs) as workers:
        _, plan = surveyed(image_jobs, Plan(settings, options), workers)
        search = Search(plan, workers, output.progress, failures)
        result = search.run([job for job in image_jobs if job.truth], values)
    settings = settings.updated(result["best"])
    chosen = {"method": settings.method, "refine": settings.refine, "seed": settings.seed}
    comment = f"From segtool tune. Held-out IoU: {result['held_out']['after']['iou']:.4f}."
    write_settings(target, SettingsFile(chosen, dict(settings.values)), comment)
    rows = [
        {"name": f"{title} ({len(result[half]['photos'])}), {when}", **result[half][when]}
        for half, title in (("tuning", "tuning images"), ("held_out", "held-out images"))
        for when in ("before", "after")
    ]
    best = ", ".join(f"{key}={value}" for key, value in result["best"].items())
    report = provenance(settings) | result | {"failed": [entry_of(r) for r in search.failures]}
    report["unscored"] = [job.name for job in image_jobs if not job.truth]
    text = f"{score_table(rows)}\nBest of {result['points']:,} points: {best}"
    return output.results(report, rows + report["failed"], text)
