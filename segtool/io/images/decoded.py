"""What every decoder returns."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from segtool.core.arrays import Array
from segtool.core.errors import InputError
from segtool.io.stamps import Stamp

ALL_PAGES = "all"


@dataclass(frozen=True)
class Decoded:
    """A decoded file.

    Attributes:
        pixels: (H, W, bands), without alpha. One band of indices if there is a palette.
        alpha: (H, W) uint8, or None if the image is opaque.
        palette: (entries, 3) uint8, for an indexed file.
        lossy: Whether compression has changed the values.
        orientation: The EXIF orientation that was applied.
        profile: The ICC profile of an RGB file.
        clear: The palette's transparent entries, whether in use or not.
        stamp: What segtool recorded, if it wrote the file.
    """

    pixels: Array
    alpha: Array | None = None
    palette: Array | None = None
    lossy: bool = False
    orientation: int = 1
    profile: bytes | None = None
    clear: tuple[int, ...] = ()
    stamp: Stamp = field(default_factory=dict)

    def colours(self) -> Array:
        """Return the pixels with any palette applied."""
        return self.pixels if self.palette is None else self.palette[self.pixels[..., 0]]

    def turned(self, orientation: int) -> "Decoded":
        """Return the decoded as an EXIF orientation says to show it."""
        alpha = None if self.alpha is None else upright(self.alpha, orientation)
        pixels = upright(self.pixels, orientation)
        return replace(self, pixels=pixels, alpha=alpha, orientation=orientation)


def upright(stored: Array, orientation: int) -> Array:
    """Return a view of the pixels, turned and mirrored by an EXIF orientation."""
    if orientation in (5, 6, 7, 8):
        stored = stored.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        stored = stored[:, ::-1]
    return stored[::-1] if orientation in (3, 4, 7, 8) else stored


def chosen_pages(path: Path, count: int, page: str | None, pageable: bool) -> range:
    """Return the pages to read, counted from 0."""
    if count == 1 or page == ALL_PAGES:
        return range(count)
    if page is None:
        advice = "pick one with --page N, or read them as bands with --page all"
        advice = advice if pageable else "save the one you mean"
        raise InputError(f"{path} is a stack of {count} pages; {advice}.")
    if int(page) > count:
        raise InputError(f"{path} has only {count} pages; give a lower --page.")
    return range(int(page) - 1, int(page))
