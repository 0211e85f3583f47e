"""Tell a TIFF that is cut short. tifffile only logs that, and returns the pages that are left."""

import tifffile


def first_cut_page(file: tifffile.TiffFile) -> int | None:
    """Return the number, from 1, of the first page that is missing in part or whole."""
    count = len(file.pages)
    last = file.pages[count - 1]
    ends = map(sum, zip(last.dataoffsets, last.databytecounts, strict=False))
    if max(ends, default=0) > file.filehandle.size:
        return count
    # ImageJ writes all pixels in one run after the first page's tags, and may leave it at that.
    images = int((file.imagej_metadata or {}).get("images", 1))
    if images > count:
        first = file.pages.first
        held = (file.filehandle.size - first.dataoffsets[0]) // max(first.nbytes, 1)
        if not first.is_contiguous:
            return count + 1
        return held + 1 if held < images else None
    # The last page links to no other. Some programs leave the link of a single page unset.
    file.filehandle.seek(file.pages.next_page_offset)
    link = file.filehandle.read(file.tiff.offsetsize)
    return count + 1 if count > 1 and any(link) else None
