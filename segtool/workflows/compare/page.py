"""Write a comparison as one self-contained HTML page."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import jinja2

from segtool.io.atomic import write_text
from segtool.workflows.compare.trial import Compared


def write_page(path: Path, report: dict[str, Any], photos: Sequence[Compared]) -> None:
    """Show the table, a plot of every photo's IoU, and the photos from worst to best."""
    ious: dict[str, dict[str, float]] = {photo.name: {} for photo in photos}
    for image in report["images"]:
        ious[image["name"]][image["method"]] = image["iou"]
    worst_first = sorted(photos, key=lambda photo: (fmean(ious[photo.name].values()), photo.name))
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("segtool.workflows.compare", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    page = templates.get_template("page.html").render(report, photos=worst_first, ious=ious)
    write_text(path, page)
