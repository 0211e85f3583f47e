"""Pretrained models as one more source of evidence. Only --pretrained imports any of this.

catalogue, store, convert and runtime bring any model to ONNX Runtime. For SAM 2.1, read sam,
questions, choice, revising and fusion.
"""
