"""The editor: a local server, and the page in static/.

The files are the only record. The page sends edits, each with an id, and shows the pixels that
were stored. An edit is applied, under a lock, to whatever is on disk then, so tabs and servers
merge. Masks are derived, and made again whenever their stamp does not match their scribbles.

    album.py    where each image's files are
    folder.py   the lock, the class list and the progress that the images share
    sheet.py    one open image: its scribbles, edits and predictions
    canvas.py   strokes as pixels, and their history
    stored.py   a canvas to and from its file
    masks.py    keeps the masks in step
"""
