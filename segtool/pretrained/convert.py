"""Write a checkpoint's networks as ONNX files."""

from pathlib import Path

from segtool.core.errors import InputError
from segtool.pretrained.catalogue import (
    ENCODER,
    MEMORY_ATTENTION,
    MEMORY_ENCODER,
    ONE_MASK_DECODER,
    QUANTISED,
    THREE_MASK_DECODER,
    TRACKING_DECODER,
)
from segtool.pretrained.networks import dinov2, sam_decoder, sam_encoder, sam_memory
from segtool.pretrained.networks.checkpoint import read_checkpoint
from segtool.pretrained.networks.graph import Graph

# The network in each file of each kind of model.
_NETWORKS = {
    "sam2": {
        ENCODER: sam_encoder.encoder,
        QUANTISED: sam_encoder.encoder,
        THREE_MASK_DECODER: sam_decoder.three_masks,
        ONE_MASK_DECODER: sam_decoder.one_mask,
    },
    "dinov2": {ENCODER: dinov2.encoder, QUANTISED: dinov2.encoder},
}
# A SAM that was saved for images alone lacks the weights of these.
_TRACKING = {
    TRACKING_DECODER: sam_decoder.tracked_mask,
    MEMORY_ENCODER: sam_memory.memory_encoder,
    MEMORY_ATTENTION: sam_memory.memory_attention,
}
_IN_8_BITS = (QUANTISED, MEMORY_ENCODER, MEMORY_ATTENTION)


def convert(kind: str, checkpoint: tuple[Path, Path], target: Path) -> None:
    """Write a model's networks into a folder, and its encoder once more with 8-bit weights."""
    config, weights = read_checkpoint(*checkpoint)
    has_memory = "memory_temporal_positional_encoding" in weights
    for file, network in (_NETWORKS[kind] | (_TRACKING if has_memory else {})).items():
        graph = Graph(quantised=file in _IN_8_BITS)
        try:
            outputs = network(graph, config, weights)
        except KeyError as missing:
            raise InputError(
                f"{checkpoint[1]} holds another model than {kind}: it has no {missing}."
            ) from None
        graph.save(target / file, outputs)
