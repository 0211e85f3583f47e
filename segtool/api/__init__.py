"""The Python interface: arrays in, small frozen results out."""

from segtool.api.functions import Classification, Model, classify, load_model, segment, train
from segtool.api.segmentation import Segmentation
from segtool.api.segmenter import Segmenter

__all__ = [
    "Classification",
    "Model",
    "Segmentation",
    "Segmenter",
    "classify",
    "load_model",
    "segment",
    "train",
]
