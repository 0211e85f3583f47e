"""A clip as a project: a folder of its frames, each of which is an image like any other."""

import math
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from segtool.core.arrays import crc_of
from segtool.core.errors import InputError
from segtool.core.limits import MAX_EDITED_CLIP_PIXELS, size_of
from segtool.core.notes import announce
from segtool.editor.project import Entry, project_of
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.clips.clip import Clip
from segtool.io.clips.read import are_numbered_alike, frame_times
from segtool.io.images.read import read_image
from segtool.io.masks import write_picture
from segtool.io.names import is_video, stem_of
from segtool.io.stamps import CLIP, SECONDS, read_stamp


def is_clip(entries: Sequence[Entry], options: ReadOptions) -> bool:
    """Tell whether some images may be frames: numbered pictures that begin and end in one size."""
    if len(entries) < 2 or not are_numbered_alike(entry.name for entry in entries):
        return False
    ends = entries[0], entries[-1]
    with suppress(InputError):
        if all(entry.place().suffix == ".png" for entry in ends):
            return len({read_image(entry.image, options.page).shape for entry in ends}) == 1
    return False


def opens_by_frames(source: Path, named: Sequence[Path | None], page: str | None) -> bool:
    """A stack in time opens as a volume if it has work as one, or if files are `named` for that."""
    if is_video(source):
        return True
    if page is not None or any(path and path.suffix for path in named) or not frame_times(source):
        return False
    (entry,) = project_of(source, None, None, None, False).entries
    return not (entry.place().has_work() or entry.mask().exists())


def folder_of_frames(clip: Clip) -> Path:
    """Return the folder beside a video or a stack that has its frames. The first call writes it."""
    if clip.damage:
        raise InputError(clip.damage)
    if math.prod(clip.shape) > MAX_EDITED_CLIP_PIXELS:
        raise InputError(
            f"{clip.path} has {len(clip):,} frames of {size_of(clip.shape[1:])}, past the editor's "
            f"limit of {MAX_EDITED_CLIP_PIXELS:,} pixels; cut it shorter, or use `segtool track`."
        )
    folder = clip.path.with_name(f"{stem_of(clip.path)}_frames")
    suffix = ".tif" if clip.is_stack else ".png"
    source = [len(clip), *(crc_of(clip.frame(k).pixels) for k in (0, len(clip) - 1))]
    if not folder.exists():
        announce(f"Writing the {len(clip):,} frames of {clip.path}, once, into {folder}.")
        unfinished = Path(tempfile.mkdtemp(prefix=f".{folder.name}-", dir=folder.parent))
        try:
            for index, name in enumerate(clip.names):
                _write_frame(unfinished / folder.name / f"{name}{suffix}", clip, index, source)
            (unfinished / folder.name).rename(folder)
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)
    if read_stamp(folder / f"{clip.names[0]}{suffix}").get(CLIP) != source:
        raise InputError(
            f"{folder} does not hold the frames of {clip.path} as it is now; "
            "move that folder away, or open it by its own name."
        )
    return folder


def _write_frame(path: Path, clip: Clip, index: int, source: list[int]) -> None:
    image = clip.frame(index)
    stamp = {CLIP: source, SECONDS: clip.seconds[index]}
    if not clip.is_stack:
        write_picture(path, image.pixels, stamp)
        return
    from segtool.io.images.tiff_tags import write_tiff  # Slow to import.

    planes = np.moveaxis(image.pixels, -1, 0)
    layout = "separate" if image.bands > 1 else None
    colours = "rgb" if image.bands == 3 else "minisblack"
    write_tiff(path, planes, image, stamp, photometric=colours, planarconfig=layout)
