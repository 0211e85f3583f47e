"""The pretrained networks, written as ONNX graphs. Only the first use of a model imports this.

    checkpoint.py   the makers' config.json and safetensors
    graph.py        tensors whose arithmetic records ONNX nodes
    layers.py       linear layers, normalisation and attention
    sam_encoder.py, sam_decoder.py, sam_memory.py, dinov2.py   the networks

The networks keep their channels in the last axis, and name their weights as the checkpoints do.
"""
