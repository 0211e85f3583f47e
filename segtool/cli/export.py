"""segtool export"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from segtool.cli import options as shared
from segtool.cli.help import command_named
from segtool.cli.options import PATH, folder_option
from segtool.cli.output import Output, listed, printable

if TYPE_CHECKING:
    from segtool.io.annotations.annotation import ReadOptions


@command_named("export", "masks --images images --format coco -o coco.json --classes classes.txt")
@click.argument("masks", type=PATH)
@folder_option("--images", required=True, help="The images that the masks belong to.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["coco", "yolo", "labelme"]),
    required=True,
    help="What to write.",
)
@click.option(
    "-o",
    "--output",
    "target",
    type=PATH,
    required=True,
    help="A .json file for COCO, or else a folder.",
)
@shared.finding_objects
@shared.reporting()
def command(
    masks: Path,
    images: Path,
    kind: str,
    target: Path,
    split: bool,
    min_area: float,
    recursive: bool,
    jobs: int | None,
    options: "ReadOptions",
    output: Output,
) -> int:
    """Write masks as a COCO, YOLO or labelme training set.

    MASKS is a mask, a labelme file, or a folder of them.
    """
    from segtool.workflows.batch import check_jobs, finished
    from segtool.workflows.export import Export
    from segtool.workflows.objects import finder_for, jobs_for
    from segtool.workflows.summary import objects_report

    if kind == "coco" and target.suffix.lower() != ".json":
        target /= "annotations.json"
    todo, failures = jobs_for(masks, images, recursive, [target] * (kind == "yolo"))
    export = Export(kind, target, images, finder_for(todo, options, split, min_area))
    todo = list(map(export.with_outputs, todo))
    check_jobs(todo, [export.index(), *output.reports], shared.option_files())
    exported = finished(export, todo, jobs, output.progress, failures)
    names = export.finish(exported) if exported else {}
    counts = {image.name: image.count for image in exported}
    classes = [*names.values()]
    text = f"Wrote {sum(counts.values())} objects of {len(exported)} images to {target}."
    text += f" Classes: {listed(classes)}." * bool(classes)
    report = objects_report(
        {str(class_id): name for class_id, name in names.items()}, counts, failures
    )
    return output.results(
        report,
        report["images"] + report["failed"],
        printable(text) if exported else "Wrote nothing.",
    )
