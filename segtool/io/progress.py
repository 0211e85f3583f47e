"""The editor's record of a folder: which images are done, and which was open last."""

import json
from dataclasses import dataclass
from pathlib import Path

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
    """

    done: frozenset[str] = frozenset()
    last: str | None = None
    assigned: frozenset[str] = frozenset()


def read_progress(path: Path) -> Progress:
    """Read the record. A folder that has none is untouched."""
    if not path.exists():
        return Progress()
    with reading(path):
        stored = json.loads(path.read_bytes())
        if stored["format"] != FORMAT:
            raise InputError(f"{path} is from a later segtool; upgrade this one.")
        return Progress(
            frozenset(stored["done"]), stored["last"], frozenset(stored.get("assigned", ()))
        )


def done_images(images: Path, masks: Path | None) -> set[Path]:
    """Return the images that are marked as done, if their masks are those of this folder."""
    if masks is None or masks.resolve() != (images / MASKS).resolve():
        return set()
    return {images / key for key in read_progress(images / PROGRESS).done}


def write_progress(path: Path, progress: Progress) -> None:
    """Write the record."""
    stored = {"format": FORMAT, "last": progress.last, "done": sorted(progress.done)}
    stored |= {"assigned": sorted(progress.assigned)} if progress.assigned else {}
    write_text(path, json.dumps(stored, indent=1) + "\n")
