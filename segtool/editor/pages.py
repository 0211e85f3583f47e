"""Work from before file names held the page. The user says once which page it belongs to."""

from dataclasses import replace

from segtool.core.errors import InputError
from segtool.editor.folder import Folder
from segtool.editor.project import Entry
from segtool.io.atomic import replacing
from segtool.io.images.decoded import ALL_PAGES
from segtool.io.pairing import on_page
from segtool.io.progress import Progress


def is_unassigned(folder: Folder, entry: Entry) -> bool:
    """Tell whether an image has such files, and the user has not been asked."""
    return bool(entry.pageless) and entry.file not in folder.progress().assigned


def assign(folder: Folder, entry: Entry, page: str) -> None:
    """Copy the files to that page's names. The old ones stay as they are."""
    if page != ALL_PAGES:
        if not (page.isdecimal() and int(page)):
            raise InputError(f"A page is a number from 1, or {ALL_PAGES}.")
        page = str(int(page))

    def change(progress: Progress) -> Progress:
        if entry.file in progress.assigned:
            return progress
        for path in entry.pageless:
            if not on_page(path, page).exists():
                with replacing(on_page(path, page)) as copy:
                    copy.write(path.read_bytes())
        done = {replace(entry, page=page).key} if entry.file in progress.done else set()
        return replace(
            progress, done=progress.done | done, assigned=progress.assigned | {entry.file}
        )

    folder.change_progress(change)
