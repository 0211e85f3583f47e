"""The engine of `train` and `predict`. Nothing here knows of files.

Training, from strokes on a few images to a PixelClassifier, reads in this order:

    training.py          the steps
    training_set.py      the samples that are kept of a series
    sampling.py          how they are drawn from one image
    cross_validation.py  the choice of hyperparameters

Prediction, from that and any image to labels:

    model.py             the PixelClassifier
    features.py          what it sees of an image
    tiles.py             its scores, a tile at a time
    stored.py            the contents of a model file
"""
