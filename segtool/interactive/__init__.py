"""The engine of `segment`: one image or volume, and its prompts, to a mask. It knows no files.

pipeline.py has the whole path. Its steps are, in order:

    context.py      turn the image, and have sorting.py tell initial strokes from corrections
    evidence.py     the initial estimate, which goes through whichever of these apply:
        cut.py          the strokes' graph cut
        foreground.py   that cut together with an outline, or without a drawn background
        volumes.py      a volume's voxels
        edges.py        labels at full size
    corrections.py  change it around each correction, in the windows of correction_groups.py
    look_alikes.py  --keep-unmarked-regions

Beside them:

    estimate.py     the types that those steps hand on
    windows.py      the region of interest that a step works in
    contrast.py     stretch a volume's levels around its prompts
    options.py      refuse the options that cannot work, and name those that have no effect
    boxes.py        run the pipeline once for each box of a detection set
    instances.py    keep apart the objects that the prompts number
    trained.py      run it on a trained classifier's mask, to correct that
"""
