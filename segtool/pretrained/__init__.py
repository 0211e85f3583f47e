"""Pretrained models as one more source of evidence. Only their options import any of this.

catalogue.py, store.py, download.py, convert.py, networks/ and runtime.py bring a model to
ONNX Runtime.
For SAM 2.1, read:

    sam.py         its encoder and its decoder
    candidates.py  one class's prompts, put to it in several ways, give candidate masks
    choice.py      a fitted network weighs those
    fusion.py      the result is added to the graph cut's scores; a correction goes to the decoder
    sharpen.py     a soft mask is redrawn, object by object
    organs.py      one tissue is chosen among the masks on a slice
    memory.py      an object is found in a frame, from its masks in others

dinov2.py describes an image's patches, and subject_head.py finds a photo's subject among them.
"""
