"""Tell a TIFF that is cut short. tifffile only logs that, and returns the pages that are left."""

from contextlib import suppress
from pathlib import Path

import tifffile

_TAG_BYTES = 256  # A page's own tags may need so much after its pixels.


def is_whole_tiff(path: Path) -> bool:
    """Tell whether a file has all its pages, without decoding them."""
    with suppress(Exception), tifffile.TiffFile(path) as file:  # Damage raises nearly any type.
        return first_cut_page(file) is None
    return False


def first_cut_page(file: tifffile.TiffFile) -> int | None:
    """Return the number, from 1, of the first page that is missing in part or whole."""
    count = len(file.pages)
    last = file.pages[count - 1]
    ends = map(sum, zip(last.dataoffsets, last.databytecounts, strict=False))
    end = max(ends, default=0)
    if end > file.filehandle.size:
        return count
    # ImageJ writes all pixels in one run after the first page's tags, and may leave it at that.
    images = int((file.imagej_metadata or {}).get("images", 1))
    if images > count:
        first = file.pages.first
        held = (file.filehandle.size - first.dataoffsets[0]) // max(first.nbytes, 1)
        if not first.is_contiguous:
            return count + 1
        return held + 1 if held < images else None
    # The last page links to no other. Some programs leave rubbish in the link of a single page,
    # so that counts only if the file also goes on past that page's pixels.
    file.filehandle.seek(file.pages.next_page_offset)
    link = file.filehandle.read(file.tiff.offsetsize)
    goes_on = count > 1 or (file.filehandle.size - end > _TAG_BYTES and end > last.offset)
    return count + 1 if goes_on and any(link) else None
