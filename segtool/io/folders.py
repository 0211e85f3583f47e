"""Find the images in a folder, and say what was left out."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import PIL.Image

from segtool.core.errors import InputError
from segtool.core.notes import note
from segtool.io.images.read import IMAGE_SUFFIXES
from segtool.io.names import in_name_order, stem_of
from segtool.io.pairing import beginnings, files_in, has_role
from segtool.io.stamps import LABEL_IMAGE, read_stamp

_MAX_LABELS = 16  # A grey or indexed file with no more values than this holds labels.


@dataclass(frozen=True)
class Listing:
    """A folder's images by name, in order, and the reason for each skipped file.

    A name is the path below the folder. It keeps its suffix only where two would be alike.
    """

    files: dict[str, Path]
    skipped: dict[Path, str]

    def note_skipped(self, used: Iterable[Path] = ()) -> None:
        """Count the skipped files in a note, but for those that the run uses in another role."""
        known = {path.resolve() for path in used}
        left = sorted(path for path in self.skipped if path.resolve() not in known)
        for why in dict.fromkeys(self.skipped[path] for path in left):
            names = [path.name for path in left if self.skipped[path] == why]
            note(
                f"Skipped {len(names)} ({why}): {', '.join(names[:5])}{', ...' * (len(names) > 5)}."
            )


def images_in(
    folder: Path,
    recursive: bool,
    inputs: Iterable[Path | None] = (),
    outputs: Iterable[Path | None] = (),
    *,
    masks: bool = False,
    suffixes: Collection[str] = IMAGE_SUFFIXES,
) -> Listing:
    """List the images, or the `masks`, that a run goes through. Its other folders are skipped."""
    inputs = [path.resolve() for path in inputs if path]
    candidates, skipped = files_in(folder, recursive, suffixes, [*inputs, *outputs])
    stems = Counter(name for name, _ in candidates)
    shared = folder.resolve() in inputs  # Strokes of any form may then lie among the images.
    for name, path in candidates:
        kin = stems[name] > 1 or any(start in stems for start in beginnings(name)[1:])
        if kin and ((shared and has_role(path)) or (not masks and _holds_labels(path))):
            skipped[path] = "a mask, strokes or other result of another image"
        elif masks and stems[name] > 1 and LABEL_IMAGE in read_stamp(path):
            skipped[path] = "the label image of a mask"
    # labelme saves its shapes beside their images.
    shapes = {name for name, path in candidates if path.suffix.lower() == ".json"}
    skipped |= {
        path: "the image of a labelme file"
        for name, path in candidates
        if name in shapes and path.suffix.lower() != ".json"
    }
    candidates = [(name, path) for name, path in candidates if path not in skipped]
    if not candidates:
        advice = "check the path" if recursive else "check the path, or add --recursive"
        raise InputError(f"{folder} holds no images; {advice}.")
    alike = Counter(name for name, _ in candidates)
    files = {
        name + path.name.removeprefix(stem_of(path)) * (alike[name] > 1): path
        for name, path in candidates
    }
    return Listing({name: files[name] for name in in_name_order(files)}, skipped)


def _holds_labels(path: Path) -> bool:
    if read_stamp(path):
        return True
    try:
        with PIL.Image.open(path, formats=["PNG"]) as image:
            return image.mode in ("1", "L", "P") and bool(image.getcolors(_MAX_LABELS))
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError):
        return False
