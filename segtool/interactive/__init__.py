"""The engine of `segment`: one image or volume, and its prompts in order, to a mask.

It knows no files. segmenter.py states the four rules, and keeps them with:

    entries.py      a step, checked, with the objects that it is for
    history.py      what the steps so far say about each object
    state.py        the objects so far, and undo
    layers.py       which object lies on each pixel
    regrouping.py   join, split, delete or replace objects
    corrections.py  a later prompt changes only what is joined to it
    compose.py      objects to classes and instances

An object's mask is made by pipeline.py, which weighs a picture of prompts all at once:

    context.py      turn the image, and have sorting.py tell a picture's corrections by their shape
    backends/       the estimate, in a window of windows.py, as the log-odds of estimate.py
    edges.py        labels at full size
    look_alikes.py  --keep-unmarked-regions
    instances.py    keep apart the objects that a file numbers

Beside them:

    options.py      refuse the options that cannot work, and name those that have no effect
    sharpening.py   a photo's subject, and a classifier's objects as SAM redraws them
    tracker.py      find objects in a frame or a slice, from their masks in others
    clips/          follow them through a clip
    trained.py      masks for a classifier to learn from, and corrections to its own
"""
