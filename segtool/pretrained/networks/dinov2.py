"""DINOv2 (Oquab et al. 2023): a vision transformer that describes each patch of an image."""

import math

import numpy as np

from segtool.core.arrays import Floats
from segtool.pretrained.catalogue import KINDS
from segtool.pretrained.networks.checkpoint import Config, Weights, require
from segtool.pretrained.networks.graph import Graph, Tensor
from segtool.pretrained.networks.layers import (
    Linear,
    attention,
    bicubic_matrix,
    convolution,
    gelu,
    layer_norm,
)

_SIDE = KINDS["dinov2"].side


def encoder(graph: Graph, config: Config, weights: Weights) -> dict[str, Tensor]:
    """Take (1, 3, side, side) pixels to (patches, channels)."""
    require(config, model_type="dinov2", hidden_act="gelu", use_swiglu_ffn=False)
    if "dinov2.layernorm.weight" in weights:  # A checkpoint with a head on top.
        weights = weights / "dinov2"
    pixels = graph.input("pixels", (1, 3, _SIDE, _SIDE))
    tokens = _embedded(pixels, config, weights / "embeddings")
    for index in range(config["num_hidden_layers"]):
        tokens = _block(tokens, config, weights / "encoder.layer" / index)
    tokens = layer_norm(tokens, weights / "layernorm", config["layer_norm_eps"])
    patch_count = (_SIDE // config["patch_size"]) ** 2
    return {"patches": tokens.take(0).sliced(1, 1 + patch_count, axis=0)}


def _embedded(pixels: Tensor, config: Config, weights: Weights) -> Tensor:
    """Return the class token and then a token for each patch, with their positions added."""
    side = _SIDE // config["patch_size"]
    patches = convolution(pixels, weights / "patch_embeddings.projection", config["patch_size"])
    tokens = pixels.graph.apply(
        "Concat", weights["cls_token"], patches.reshape(1, side * side, -1), axis=1
    )
    return tokens + _resized_positions(weights["position_embeddings"][0], side)


def _resized_positions(positions: Floats, side: int) -> Floats:
    old_side = math.isqrt(len(positions) - 1)
    grid = positions[1:].reshape(old_side, old_side, -1)
    resize = bicubic_matrix(old_side, side)
    resized = np.einsum("yi,xj,ijc->yxc", resize, resize, grid, optimize=True)
    return np.vstack([positions[:1], resized.reshape(side * side, -1)])


def _block(tokens: Tensor, config: Config, weights: Weights) -> Tensor:
    """Attention and a perceptron. Each one's learned scale is folded into its last layer."""
    normal = layer_norm(tokens, weights / "norm1", config["layer_norm_eps"])
    queries, keys, values = (
        Linear.of(weights / "attention.attention" / role)(normal)
        for role in ("query", "key", "value")
    )
    attended = attention(queries, keys, values, config["num_attention_heads"])
    merge = Linear.of(weights / "attention.output.dense").scaled(weights["layer_scale1.lambda1"])
    tokens = tokens + merge(attended)

    normal = layer_norm(tokens, weights / "norm2", config["layer_norm_eps"])
    widen = Linear.of(weights / "mlp.fc1")
    narrow = Linear.of(weights / "mlp.fc2").scaled(weights["layer_scale2.lambda1"])
    return tokens + narrow(gelu(widen(normal)))
