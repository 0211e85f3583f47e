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


@command_named(
    "export",
    "masks --images images --format coco -o coco.json --classes classes.txt",
    everyday="--format --output --images --classes --val --seed",
)
@click.argument("masks", type=PATH)
@folder_option("--images", help="The masks' images. GeoJSON and ImageJ can do without.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["coco", "yolo", "labelme", "geojson", "imagej"]),
    required=True,
    help="What to write.",
)
@click.option(
    "-o",
    "--output",
    "target",
    type=PATH,
    required=True,
    help="A folder, or one file: .json for COCO, .geojson, or .zip for ImageJ.",
)
@click.option("--polygons", is_flag=True, help="In COCO, write polygons and not run lengths.")
@click.option(
    "--tolerance",
    type=click.FloatRange(0, 1000),
    metavar="PX",
    help="Simplify outlines by up to so many pixels.",
)
@click.option(
    "--val",
    type=click.FloatRange(0, 1, max_open=True),
    default=0,
    metavar="SHARE",
    help="Keep this share of the images apart, for validation.",
)
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="Seed of that split. [0]"
)
@shared.finding_objects
@shared.reporting()
def command(
    masks: Path,
    images: Path | None,
    kind: str,
    target: Path,
    polygons: bool,
    tolerance: float | None,
    val: float,
    seed: int,
    split: bool,
    min_area: float,
    recursive: bool,
    jobs: int | None,
    overwrite: bool,
    options: "ReadOptions",
    output: Output,
) -> int:
    """Write masks as a training set, or as outlines for QGIS, QuPath or Fiji.

    MASKS is a mask, a labelme file, or a folder of them.
    """
    from segtool.workflows.export import ExportOptions, export
    from segtool.workflows.objects import finder_for, jobs_for
    from segtool.workflows.summary import objects_report

    chosen = ExportOptions(kind, masks, target, images, polygons, tolerance, val, seed, overwrite)
    chosen.check()
    shared.note_unused_finders(masks, images)
    if not val:
        shared.note_unused("--seed", "it draws the images of --val")
    if kind != "coco":
        shared.note_unused("--polygons", "only COCO has another form")
    todo, failures = jobs_for(masks, images, recursive, [target] * (kind == "yolo"), options.page)
    exported, names = export(
        todo,
        finder_for(todo, options, split, min_area),
        chosen,
        failures,
        other_outputs=output.reports,
        other_inputs=shared.option_files(),
        workers=jobs,
        progress=output.progress,
    )
    counts = {image.name: image.count for image in exported}
    classes = [*names.values()]
    text = f"Wrote {sum(counts.values())} objects of {len(exported)} images to {target}."
    if val:
        text += f" For validation: {sum(image.subset == 'val' for image in exported)} of them."
    text += f" Classes: {listed(classes)}." * bool(classes)
    report = objects_report(
        {str(class_id): name for class_id, name in names.items()}, counts, failures
    )
    return output.results(
        report,
        report["images"] + report["failed"],
        printable(text) if exported else "Wrote nothing.",
    )
