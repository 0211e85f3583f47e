"""The editor: a local server, and the page in static/.

An image's record is its prompts file and its mask. The page sends edits, each with an id, and an
edit is added, under a lock, to whatever is on disk then, so tabs and servers merge. The file also
keeps what each step did to the pixels, so nothing is worked out twice, and a stored mask stays.

An edit is the steps that one Undo takes back. An offer is a suggestion or a rough mask that is only
on show. The requests are private to the page that ships with them.

    project.py      where each image's files are
    folder.py       the lock, the class list and the progress that the images share
    model.py        the project's pretrained model
    document.py     one open image, made with the next five
    record.py       its edits, and their file
    outcomes.py     what each step did, in that file
    imports.py      strokes and masks from elsewhere, as steps
    migration.py    the undo history and the waiting edits of segtool 1.2
    replay.py       the Segmenter that follows the record, on a thread of its own
    edits.py        what the page's edits do to a record
    keeper.py       which images are done, and which are due for saving.py
    files.py        the mask and the label image of strokes, with the classes of results.py
    clips.py        a video or a stack as a folder of frames; tracking.py follows its objects
    routes.py       the page's requests, with edit_routes.py and picture_routes.py
    views.py        the pictures' layers; scans.py has a scan's planes and windows
    ports.py        where the page is served, and where its unsent edits may wait
"""
