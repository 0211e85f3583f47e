"""The engine of `segment`: one image or volume, and its prompts, to a mask. It knows no files.

pipeline.py has the whole path. Its steps are, in order:

    context.py      sort the strokes into initial strokes, corrections and thin strokes
    windows.py      pick the region of interest, and put its result back in the image
    evidence.py     the initial estimate, from whatever evidence there is
    corrections.py  change it around each correction
    edges.py        bring it to full size, by way of volumes.py for a volume
    look_alikes.py  --keep-unmarked-regions

Beside them:

    estimate.py     the type that those steps hand on
    options.py      refuse the options that cannot work, and name those that have no effect
    boxes.py        run the pipeline once for each box of a detection set
    trained.py      run it on a trained classifier's mask, to correct that
"""
