"""The mask that an image's strokes correct, if it has one: that of --rough, or a suggestion."""

from contextlib import AbstractContextManager, suppress
from dataclasses import replace

import numpy as np

from segtool.core.classes import ClassMap
from segtool.core.colours import PALETTE
from segtool.core.errors import InputError
from segtool.core.image import Image
from segtool.core.metrics import Mask
from segtool.editor.project import Entry
from segtool.editor.stored import FORMAT
from segtool.io.annotations.annotation import ReadOptions
from segtool.io.annotations.masks import EmptyMaskError, read_rough
from segtool.io.annotations.recorded import with_records
from segtool.io.atomic import set_aside, signature
from segtool.io.masks import write_mask
from segtool.io.stamps import read_stamp


class StartingMask:
    """Either is only on show until the first save, which keeps it beside the strokes."""

    def __init__(
        self,
        entry: Entry,
        image: Image,
        options: ReadOptions,
        strokes_lock: AbstractContextManager[object],
    ) -> None:
        self._entry = entry
        self._image = image
        self._options = ReadOptions(labels=options.labels)
        self._strokes_lock = strokes_lock
        self._on_show: Mask | None = None
        self._cached: tuple[object, Mask | None] | None = None

    def exists(self, listed: ClassMap | None) -> bool:
        """Tell whether there is one. An empty mask is none."""
        return self.read(listed) is not None

    def is_suggestion(self) -> bool:
        """Tell whether it is taken as it is, and not snapped to the edges as a rough mask is."""
        path = self._entry.starting_mask()
        return self._on_show is not None or (path is not None and "suggested" in read_stamp(path))

    def state(self) -> object:
        """Return what changes whenever the mask does."""
        path = self._entry.starting_mask()
        on_show = self._on_show
        return path and signature(path), on_show is not None and id(on_show)

    def read(self, listed: ClassMap | None) -> Mask | None:
        """Return it, or raise why its file is of no use."""
        on_show = self._on_show
        path = self._entry.starting_mask()
        if path is None:
            return on_show
        key = path, signature(path), listed
        cached = self._cached
        if cached is None or cached[0] != key:
            mask = None
            with suppress(EmptyMaskError):
                mask = read_rough(path, self._image.grid, replace(self._options, classes=listed))
            cached = self._cached = key, mask
        return cached[1]

    def show_suggestion(self, mask: Mask) -> None:
        """Show a classifier's mask, if it holds anything and the image is still untouched."""
        with self._strokes_lock:
            is_touched = self._entry.place().source().exists() or self._entry.mask().exists()
            if np.ptp(mask.ids) and mask.ids.dtype == np.uint8 and not is_touched:
                self._on_show = mask

    def keep(self, listed: ClassMap | None) -> None:
        """Store it before the strokes are, since a later run may offer another or none."""
        kept = self._entry.kept_mask()
        if kept.exists() and self._entry.place().source().exists():
            return
        if kept.exists():  # It is left from strokes that were deleted.
            set_aside(kept)
        mask = None
        with suppress(
            InputError
        ):  # The strokes must be stored all the same, and the page says why.
            mask = self.read(listed)
        if mask is not None:
            self.write(mask, self.is_suggestion())

    def write(self, mask: Mask, is_suggestion: bool) -> None:
        """Make a mask the kept one."""
        kept = self._entry.kept_mask()
        if kept.exists():
            set_aside(kept)
        stamp = {"editor": FORMAT} | ({"suggested": True} if is_suggestion else {})
        fits_png = mask.ids.dtype == np.uint8 and not self._image.is_volume
        path = kept.with_suffix(".png" if fits_png else ".tif")
        write_mask(path, mask.ids, PALETTE, with_records(stamp, mask.instances))

    def hide_suggestion(self) -> None:
        """Forget what is on show, once the strokes' file makes the kept one count."""
        self._on_show = None

    def drop_suggestion(self) -> None:
        """Take it away. One that was kept moves to replaced/."""
        with self._strokes_lock:
            self._on_show = None
            if self._entry.kept_mask().exists():
                set_aside(self._entry.kept_mask())
