"""The editor's record of a folder: which images are done, its model, and where the user was."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from segtool.core.errors import InputError
from segtool.io.atomic import write_text
from segtool.io.reading import reading

PROGRESS = "segtool-progress.json"
FORMAT = 1
MASKS = "masks"  # Where the editor keeps a folder's masks, unless it is told otherwise.


@dataclass(frozen=True)
class Progress:
    """Images go by their path below the folder, suffix included.

    Attributes:
        done: Those and `last` have #pageN after the path, if the work is on one page of the file.
        assigned: The files whose work from before that has been given its page.
        pretrained: The model that is turned on.
        views: The position and the window in which each scan was last seen.
    """

    done: frozenset[str] = frozenset()
    last: str | None = None
    assigned: frozenset[str] = frozenset()
    pretrained: str | None = None
    views: Mapping[str, Any] = field(default_factory=dict)


def read_progress(path: Path) -> Progress:
    """Read the record. A folder that has none is untouched."""
    if not path.exists():
        return Progress()
    with reading(path):
        stored = json.loads(path.read_bytes())
        if stored["format"] != FORMAT:
            raise InputError(f"{path} is from a later segtool; upgrade this one.")
        return Progress(
            frozenset(stored["done"]),
            stored["last"],
            frozenset(stored.get("assigned", ())),
            stored.get("pretrained"),
            stored.get("views", {}),
        )


def done_images(images: Path, masks: Path | None) -> set[Path]:
    """Return the images that are marked as done, if their masks are those of this folder."""
    if masks is None or masks.resolve() != (images / MASKS).resolve():
        return set()
    return {images / key for key in read_progress(images / PROGRESS).done}


def write_progress(path: Path, progress: Progress) -> None:
    """Write the record."""
    stored: dict[str, Any] = {
        "format": FORMAT,
        "last": progress.last,
        "done": sorted(progress.done),
    }
    optional = {
        "assigned": sorted(progress.assigned),
        "pretrained": progress.pretrained,
        "views": progress.views,
    }
    stored |= {key: value for key, value in optional.items() if value}
    write_text(path, json.dumps(stored, indent=1) + "\n")
