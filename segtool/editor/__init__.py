"""The editor: a local server, and the page in static/.

The files are the only record. The page sends edits, each with an id, and shows the pixels that
were stored. An edit is applied, under a lock, to whatever is on disk then, so tabs and servers
merge. A mask is made when its scribbles change, and from then on it is shown as it is stored.

    states.py         what an image's state can be, and what each action does to it
    actions.py        those actions
    project.py        where each image's files are
    folder.py         the lock, the class list and the progress that the images share
    masks.py          keeps the masks in step
    document.py       one open image, made of the next five
    strokes_file.py   its strokes on disk, and edits to them
    starting_mask.py  the rough mask or the suggestion that they correct
    mask_file.py      its mask on disk
    predictor.py      its features and predictions
    live_scores.py    those against its truth
    canvas.py         strokes as pixels, and their history
    stored.py         a canvas to and from its file
    ports.py          where the page is served, and where its unsent edits may wait
    routes.py         the page's requests, which action_routes.py and picture_routes.py answer
    views.py          the pictures' layers, in the greys of shades.py
"""
