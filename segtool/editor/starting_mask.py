"""The mask that an image's strokes correct, if it has one: that of --rough, or a suggestion."""

from contextlib import AbstractContextManager

import numpy as np

from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.colours import PALETTE
from segtool.core.image import Image
from segtool.editor.project import Entry
from segtool.editor.stored import FORMAT
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.annotations.masks import read_rough
from segtool.io.atomic import set_aside, signature
from segtool.io.masks import write_mask
from segtool.io.stamps import read_stamp


class StartingMask:
    """A suggestion is only on show until the first save, which keeps it in a file."""

    def __init__(self, entry: Entry, image: Image, strokes_lock: AbstractContextManager[object]):
        self._entry = entry
        self._image = image
        self._strokes_lock = strokes_lock
        self._on_show: Array | None = None
        self._cached: tuple[object, Array] | None = None

    def exists(self) -> bool:
        """Tell whether there is one, of either kind."""
        return self._entry.rough is not None or self.is_suggestion()

    def is_suggestion(self) -> bool:
        """Tell whether it is a suggestion, on show or kept."""
        return self._on_show is not None or self._entry.outline() not in (None, self._entry.rough)

    def state(self) -> object:
        """Return what changes whenever the mask does."""
        path = self._entry.outline()
        on_show = self._on_show
        return path and signature(path), on_show is not None and id(on_show)

    def read(self, listed: ClassMap | None) -> tuple[Array | None, bool]:
        """Return its ids, and whether it is exact, as a suggestion is."""
        on_show = self._on_show
        path = self._entry.outline()
        if path is None:
            return on_show, on_show is not None
        key = path, signature(path), listed
        cached = self._cached
        if cached is None or cached[0] != key:
            cached = self._cached = (
                key,
                read_rough(path, self._image.grid, ReadOptions(classes=listed)).ids,
            )
        return cached[1], "suggested" in read_stamp(path)

    def show_suggestion(self, mask: Array) -> None:
        """Show a classifier's mask, if it holds anything and the image is still untouched."""
        with self._strokes_lock:
            is_untouched = not self._entry.place().source().exists()
            if np.ptp(mask) and mask.dtype == np.uint8 and is_untouched:
                self._on_show = mask

    def keep_suggestion(self) -> None:
        """Store what is on show, since a later classifier would suggest something else."""
        if self._on_show is None:
            self.drop_suggestion()  # One may be left from strokes that were deleted.
        else:
            stamp = {"editor": FORMAT, "suggested": True}
            write_mask(self._entry.suggestion(), self._on_show, PALETTE, stamp)

    def hide_suggestion(self) -> None:
        """Forget what is on show, once the strokes' file makes the kept one count."""
        self._on_show = None

    def drop_suggestion(self) -> None:
        """Take it away. One that was kept moves to replaced/."""
        with self._strokes_lock:
            self._on_show = None
            if self._entry.suggestion().exists():
                set_aside(self._entry.suggestion())
