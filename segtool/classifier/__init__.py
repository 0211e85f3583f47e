"""The engine of `train` and `predict`. Nothing here knows of files.

Training, from strokes on a few images to a PixelClassifier, reads in this order:

    training.py          the steps
    exposure.py          how each image is levelled, if exposure varies
    exposure_choice.py   whether it does
    training_set.py      the samples that are kept of a series
    sampling.py          how they are drawn from one image
    cross_validation.py  the choice of hyperparameters
    confusion.py         how well each class is learned

Prediction, from that and any image to labels:

    model.py             the PixelClassifier
    features.py          what it sees of an image
    tiles.py             its scores, a tile at a time
    snapping.py          their borders, moved onto the image's edges
    lines.py             classes of lines, which are smoothed along themselves instead
    specks.py            the removal of what is too small
    parting.py           objects that touch, told apart
    familiarity.py       whether an image is like those that it learned from
    stored.py            the contents of a model file
"""
