"""Write a comparison as one self-contained HTML page."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import jinja2

from segtool.io.atomic import write_text
from segtool.workflows.compare.trial import Compared


def write_page(path: Path, report: dict[str, Any], images: Sequence[Compared]) -> None:
    """Show the table, a plot of every image's IoU, and the images from worst to best."""
    ious: dict[str, dict[str, float]] = {image.name: {} for image in images}
    for image in report["images"]:
        ious[image["name"]][image["method"]] = image["iou"]
    worst_first = sorted(images, key=lambda image: (fmean(ious[image.name].values()), image.name))
    best = max(figures["iou"] for figures in report["mean"].values())
    winners = [
        name for name, means in report["mean"].items() if round(means["iou"], 4) == round(best, 4)
    ]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("segtool.workflows.compare", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    page = templates.get_template("page.html").render(
        report, compared=worst_first, ious=ious, winners=winners
    )
    write_text(path, page)
