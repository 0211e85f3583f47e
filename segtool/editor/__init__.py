"""The editor: a local server, and the page in static/.

The files are the only record. The page sends edits, each with an id, and shows the pixels that
were stored. An edit is applied, under a lock, to whatever is on disk then, so tabs and servers
merge. Masks are derived, and made again whenever their stamp does not match their scribbles.

    project.py        where each image's files are
    folder.py         the lock, the class list and the progress that the images share
    document.py       one open image, made of the next four
    strokes_file.py   its strokes on disk, and edits to them
    starting_mask.py  the rough mask or the suggestion that they correct
    predictor.py      its features and predictions
    live_scores.py    those against its truth
    canvas.py         strokes as pixels, and their history
    stored.py         a canvas to and from its file
    masks.py          keeps the masks in step
"""
