"""A clip's masks on disk. Each records what the passes need to go on from it."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.errors import InputError
from segtool.core.image import Depth, Tags
from segtool.core.limits import check_size
from segtool.interactive.clips.passes import Frame, Pass
from segtool.interactive.clips.segmenter import prediction_of
from segtool.io.annotations.recorded import (
    NUMBERED,
    background_record,
    recorded_instances,
    records_of_planes,
    with_records,
)
from segtool.io.clips.clip import Clip
from segtool.io.images.read import decode
from segtool.io.masks import TIFF_SUFFIXES, write_mask, write_mask_stack
from segtool.io.names import stem_of, suffix_of
from segtool.io.stamps import CHECKSUM, FRAME, SECONDS, Stamp, checksum_of

_PASSES = "passes"


class MaskFiles:
    """The `Frames` of a run. A stack's wait in a hidden folder until all are there.

    Attributes:
        outputs: The files that the user gets.
    """

    def __init__(
        self, clip: Clip, target: Path, classes: ClassMap, run: str, resumes: bool
    ) -> None:
        self._clip = clip
        self._classes = classes
        self._stack: Path | None = None
        if clip.is_stack:
            check_size(clip.path, clip.shape, 1)
            is_named = suffix_of(target) in TIFF_SUFFIXES
            self._stack = target if is_named else target / f"{stem_of(clip.path)}.tif"
            target = self._stack.with_name(f".{self._stack.name}.frames")
        self._tags = clip.frame(0).tags
        is_measured = self._tags.has_pixel_size() or self._tags.georeference
        suffix = ".tif" if is_measured and not clip.is_stack else ".png"
        self.folder = target
        self._paths = [target / f"{name}{suffix}" for name in clip.names]
        self.outputs = [self._stack] if self._stack else self._paths
        names = {str(classes.ids[k]): classes.names[k] for k in classes.by_id()}
        self._stamp: Stamp = {"run": run, "object": classes.object_value(), NUMBERED: True}
        self._stamp |= {"details": {"classes": names}, **background_record(classes)}
        self._trusted = set(range(len(clip)) if resumes else ())
        self._last: tuple[int, Frame] | None = None

    def get(self, index: int) -> Frame | None:
        """Return a frame's objects, if this run or one like it has stored them."""
        if self._last is not None and self._last[0] == index:
            return self._last[1]
        if index not in self._trusted:
            return None
        stored = self._read(self._paths[index])
        if stored is None:
            return None
        owners, stamp = stored
        frame = _frame_of(owners, stamp[_PASSES])
        self._last = index, frame
        return frame

    def __setitem__(self, index: int, frame: Frame) -> None:
        stamp = self._stamp | {FRAME: index + 1, SECONDS: self._clip.seconds[index]}
        stamp = with_records(stamp | {_PASSES: _as_json(frame)}, frame.owners)
        mask = prediction_of(frame, self._classes).mask()
        path = self._paths[index]
        image = self._clip.frame(index) if path.suffix == ".tif" else None
        write_mask(path, mask, self._classes.mask_palette(), stamp, of=image)
        self._trusted.add(index)
        self._last = index, frame

    def frames(self) -> Iterator[Frame]:
        """Yield all, once they are there."""
        for index, path in enumerate(self._paths):
            frame = self.get(index)
            if frame is None:
                raise InputError(f"{path} was changed or removed meanwhile; run this again.")
            yield frame

    def start(self) -> None:
        """Take a finished stack apart again, so that what still holds of it is kept."""
        is_due = self._stack is not None and self._trusted and not self.folder.exists()
        if is_due and (stored := self._read(self.outputs[0])):
            owners, stamp = stored
            if owners.shape == self._clip.shape:
                for index, passes in enumerate(stamp[_PASSES]):
                    self[index] = _frame_of(owners[index], passes)

    def write_stack(self) -> None:
        """Join a stack's frames into one file."""
        if self._stack is None:
            return
        seconds = self._clip.seconds
        stamp = self._stamp | {SECONDS: None if None in seconds else seconds}
        stamp[_PASSES] = [_as_json(frame) for frame in self.frames()]
        stamp |= records_of_planes(frame.owners for frame in self.frames())
        in_plane = self._tags.spacing
        tags = Tags(in_plane and (in_plane[1], *in_plane), self._tags.unit, depth=Depth.TIME)

        def planes() -> Iterator[Array]:
            return (prediction_of(frame, self._classes).mask() for frame in self.frames())

        palette = self._classes.mask_palette()
        write_mask_stack(self._stack, planes, self._clip.shape, palette, stamp, tags)

    def clean_up(self) -> None:
        """Remove a stack's single frames."""
        if self._stack is not None:
            shutil.rmtree(self.folder)

    def _read(self, path: Path) -> tuple[Array, Stamp] | None:
        with suppress(InputError):  # It is missing or damaged.
            decoded = decode(path)
            stamp = decoded.stamp
            is_as_written = stamp.get(CHECKSUM) == checksum_of(decoded.pixels)
            if is_as_written and stamp["run"] == self._stamp["run"] and _PASSES in stamp:
                owners = recorded_instances(path, stamp, decoded.pixels[..., 0])
                return None if owners is None else (owners, stamp)
        return None


def _as_json(frame: Frame) -> list[Any]:
    return [[each.key, list(each.labels.items())] for each in frame.passes]


def _frame_of(owners: Array, passes: list[Any]) -> Frame:
    forwards, backwards = (Pass(key, dict(labels)) for key, labels in passes)
    return Frame(owners, (forwards, backwards))
