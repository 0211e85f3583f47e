"""What every kind of clip is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from segtool.core.errors import InputError
from segtool.core.image import Image, check_flat
from segtool.core.limits import size_of


@dataclass(frozen=True)
class Clip:
    """Frames that are read when they are asked for.

    Attributes:
        names: Each frame's. In a folder, it is that of its file.
        files: The file that holds each frame.
        seconds: Each one's time, if the file states it.
        damage: Why the frames after these cannot be read, if there are any.
    """

    path: Path
    names: Sequence[str]
    files: Sequence[Path]
    seconds: Sequence[float | None]
    read: Callable[[int], Image]
    is_stack: bool = False
    damage: str = ""

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """Return (frames, H, W)."""
        return len(self), *self.read(0).shape[-2:]

    def frame(self, index: int) -> Image:
        """Return one, counted from 0."""
        self.check_has(index)
        image = self.read(index)
        check_flat(image, "A frame")
        if image.shape != self.shape[1:]:
            raise InputError(
                f"{image.name} has {size_of(image.shape)}, but the first frame has "
                f"{size_of(self.shape[1:])}; give all frames one size."
            )
        return image

    def check_has(self, index: int) -> None:
        """Refuse a frame that does not exist."""
        if not 0 <= index < len(self):
            raise InputError(
                self.damage or f"{self.path} has no frame {index + 1}, only 1 to {len(self)}."
            )


def frame_name(stem: str, index: int) -> str:
    """Return what a frame of a video or of a stack is called."""
    return f"{stem}_{index + 1:06}"
