"""SAM 2's prompt encoder and mask decoder (Kirillov et al. 2023, Ravi et al. 2024).

The prompts become tokens, beside learned ones for the masks and their IoU. A two-way transformer
lets the tokens and the image attend to each other. Each mask's token then weighs the channels of
the enlarged image.
"""

from dataclasses import dataclass

import numpy as np

from segtool.core.arrays import Floats
from segtool.pretrained.catalogue import KINDS
from segtool.pretrained.networks.checkpoint import Config, Weights, require
from segtool.pretrained.networks.graph import Graph, Tensor
from segtool.pretrained.networks.layers import Linear, attention, convolution, gelu, layer_norm

_SIDE = KINDS["sam2"].side
_COARSE_SIDE = _SIDE // 16  # In tokens.
_MASK_SIDE = 4 * _COARSE_SIDE
# The learned tokens come first: one for whether there is an object, one for the IoUs, four masks.
_OBJECT_TOKEN = 0
_IOU_TOKEN = 1
_FIRST_MASK_TOKEN = 2
_MASK_COUNT = 4
# The configuration leaves these out. They are those of the makers' code.
_TRANSFORMER_EPSILON = 1e-5
_UPSCALING_EPSILON = 1e-6


def three_masks(graph: Graph, config: Config, weights: Weights) -> dict[str, Tensor]:
    """Return the masks for an ambiguous prompt: about a whole, a part and a part of that."""
    logits, ious = _prompted_masks(graph, config, weights)
    return {"logits": logits.sliced(1, _MASK_COUNT, 0), "ious": ious.sliced(1, _MASK_COUNT, 0)}


def one_mask(graph: Graph, config: Config, weights: Weights) -> dict[str, Tensor]:
    """Return the mask for a clear prompt or, if that is unstable, the best of the other three.

    A mask is stable if its area hardly changes with the threshold on its logits.
    """
    decoder = config["mask_decoder_config"]
    logits, ious = _prompted_masks(graph, config, weights)
    margin = decoder["dynamic_multimask_stability_delta"]
    least_area = (logits.take(0) > margin).count_nonzero()
    largest_area = (logits.take(0) > -margin).count_nonzero()
    is_unstable = largest_area * decoder["dynamic_multimask_stability_thresh"] > least_area
    best_other = ious.sliced(1, _MASK_COUNT, 0).apply("ArgMax") + 1
    chosen = is_unstable.apply("Where", best_other, [0])
    return {"logits": logits.take(chosen), "ious": ious.take(chosen)}


def tracked_mask(graph: Graph, config: Config, weights: Weights) -> dict[str, Tensor]:
    """Return the best mask with no points, the log-odds that the object shows, and its pointer.

    Given a `mask` that is not empty, the pointer is that mask's, and `coarse` is a plain frame's.
    """
    mask = graph.input("mask", (_SIDE, _SIDE))
    is_given = (mask.count_nonzero() > 0.0).count_nonzero()
    last = convolution(mask.reshape(1, 1, _SIDE, _SIDE), weights / "mask_downsample", 4) * is_given
    no_points = graph.constant(weights["prompt_encoder.not_a_point_embed.weight"])
    shift = is_given * -weights["no_memory_embedding"]
    logits, ious, tokens = _all_masks(no_points, last, config, weights, shift)
    best = ious.sliced(1, _MASK_COUNT, 0).apply("ArgMax", keepdims=0) + 1
    object_token = tokens.take(_OBJECT_TOKEN, axis=1)
    mask_token = tokens.take(best + _FIRST_MASK_TOKEN, axis=1)
    return {
        "logits": logits.take(best),
        "presence": _perceptron(object_token, weights / "mask_decoder.pred_obj_score_head"),
        "pointer": _perceptron(mask_token, weights / "object_pointer_proj").take(0),
    }


def _prompted_masks(graph: Graph, config: Config, weights: Weights) -> tuple[Tensor, Tensor]:
    """Points are (x, y) in pixels. Labels are 0 outside, 1 inside, and 2 and 3 for a box."""
    points = graph.input("points", ("points", 2))
    labels = graph.input("labels", ("points",), np.int64)
    last = graph.input("last", (_MASK_SIDE, _MASK_SIDE))
    prompts = weights / "prompt_encoder"
    positions = _fourier_features((points + 0.5) * (1 / _SIDE), prompts / "shared_embedding")
    embedded = positions + graph.constant(prompts["point_embed.weight"]).take(labels)
    return _all_masks(embedded, last, config, weights)[:2]


def _all_masks(
    points: Tensor, last: Tensor, config: Config, weights: Weights, shift: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """Return (4, side, side) logits, the IoU that the model expects of each, and the tokens."""
    graph = points.graph
    settings = config["mask_decoder_config"]
    prompt_settings = config["prompt_encoder_config"]
    require(settings, num_multimask_outputs=_MASK_COUNT - 1, dynamic_multimask_via_stability=True)
    require(prompt_settings, image_size=_SIDE, patch_size=_SIDE // _COARSE_SIDE, hidden_act="gelu")
    channels = settings["hidden_size"]
    fine = graph.input("fine", (_MASK_SIDE, _MASK_SIDE, channels // 8))
    middle = graph.input("middle", (2 * _COARSE_SIDE, 2 * _COARSE_SIDE, channels // 4))
    coarse = graph.input("coarse", (_COARSE_SIDE, _COARSE_SIDE, channels))
    if shift is not None:
        coarse = coarse + shift

    decoder = weights / "mask_decoder"
    tokens = _tokens(points, weights).reshape(1, -1, channels)
    last_embedded = _embedded_mask(last, prompt_settings, weights / "prompt_encoder")
    image = (coarse + last_embedded).reshape(1, -1, channels)
    transformer = _TwoWayTransformer(
        token_positions=tokens,
        image_positions=_grid_positions(graph, weights / "shared_image_embedding"),
        heads=settings["num_attention_heads"],
    )
    tokens, image = transformer(image, decoder / "transformer", settings["num_hidden_layers"])

    features = _enlarged(image, _COARSE_SIDE, decoder / "upscale_conv1") + middle
    features = gelu(layer_norm(features, decoder / "upscale_layer_norm", _UPSCALING_EPSILON))
    features = gelu(_enlarged(features, 2 * _COARSE_SIDE, decoder / "upscale_conv2") + fine)
    filters = [
        _perceptron(
            tokens.take(_FIRST_MASK_TOKEN + mask, axis=1),
            decoder / "output_hypernetworks_mlps" / mask,
        )
        for mask in range(_MASK_COUNT)
    ]
    filter_rows = graph.apply("Concat", *filters, axis=0)
    logits = filter_rows.apply("Gemm", features.reshape(_MASK_SIDE**2, -1), transB=1)
    ious = _perceptron(tokens.take(_IOU_TOKEN, axis=1), decoder / "iou_prediction_head")
    return logits.reshape(-1, _MASK_SIDE, _MASK_SIDE), ious.apply("Sigmoid").reshape(-1), tokens


def _tokens(points: Tensor, weights: Weights) -> Tensor:
    """Return the learned tokens, those of the points, and the one that ends the prompts."""
    learned = [
        weights[f"mask_decoder.{name}.weight"]
        for name in ("obj_score_token", "iou_token", "mask_tokens")
    ]
    end = weights["prompt_encoder.not_a_point_embed.weight"]
    return points.graph.apply("Concat", *learned, points, end, axis=0)


def _grid_positions(graph: Graph, weights: Weights) -> Tensor:
    centres = (np.indices((_COARSE_SIDE, _COARSE_SIDE)) + 0.5) / _COARSE_SIDE
    return _fourier_features(graph.constant(centres[::-1].reshape(2, -1).T), weights)


def _fourier_features(places: Tensor, weights: Weights) -> Tensor:
    """Embed (n, 2) places, which run from 0 to 1 across the image."""
    frequencies: Floats = 2 * np.pi * weights["positional_embedding"]
    angles = (places * 2.0 + -1.0) @ frequencies
    return angles.apply("Sin").apply("Concat", angles.apply("Cos"), axis=-1)


def _embedded_mask(logits: Tensor, settings: Config, prompts: Weights) -> Tensor:
    """Shrink the last mask to the coarse grid. Zeros stand for no mask."""
    layers = prompts / "mask_embed"
    grid = logits.reshape(1, _MASK_SIDE, _MASK_SIDE, 1)
    for step in (1, 2):
        grid = convolution(grid.transpose(0, 3, 1, 2), layers / f"conv{step}", stride=2)
        grid = gelu(layer_norm(grid, layers / f"layer_norm{step}", settings["layer_norm_eps"]))
    embedded = Linear.of(layers / "conv3")(grid)
    return (logits.count_nonzero() > 0.0).apply("Where", embedded, prompts["no_mask_embed.weight"])


@dataclass(frozen=True)
class _TwoWayTransformer:
    """Positions are added to the queries and keys of every attention, and never to its values."""

    token_positions: Tensor
    image_positions: Tensor
    heads: int

    def __call__(self, image: Tensor, weights: Weights, depth: int) -> tuple[Tensor, Tensor]:
        tokens = self.token_positions
        for index in range(depth):
            layer = weights / "layers" / index
            if index == 0:  # The tokens still are their positions.
                tokens = self._attend(tokens, tokens, tokens, layer / "self_attn")
            else:
                placed = tokens + self.token_positions
                tokens = tokens + self._attend(placed, placed, tokens, layer / "self_attn")
            tokens = _normalised(tokens, layer / "layer_norm1")

            placed_image = image + self.image_positions
            placed = tokens + self.token_positions
            seen = self._attend(placed, placed_image, image, layer / "cross_attn_token_to_image")
            tokens = _normalised(tokens + seen, layer / "layer_norm2")
            tokens = _normalised(tokens + _perceptron(tokens, layer / "mlp"), layer / "layer_norm3")

            placed = tokens + self.token_positions
            seen = self._attend(placed_image, placed, tokens, layer / "cross_attn_image_to_token")
            image = _normalised(image + seen, layer / "layer_norm4")

        placed_image = image + self.image_positions
        placed = tokens + self.token_positions
        seen = self._attend(placed, placed_image, image, weights / "final_attn_token_to_image")
        return _normalised(tokens + seen, weights / "layer_norm_final_attn"), image

    def _attend(self, queries: Tensor, keys: Tensor, values: Tensor, weights: Weights) -> Tensor:
        attended = attention(
            Linear.of(weights / "q_proj")(queries),
            Linear.of(weights / "k_proj")(keys),
            Linear.of(weights / "v_proj")(values),
            self.heads,
        )
        return Linear.of(weights / "o_proj")(attended)


def _normalised(values: Tensor, weights: Weights) -> Tensor:
    return layer_norm(values, weights, _TRANSFORMER_EPSILON)


def _perceptron(values: Tensor, weights: Weights) -> Tensor:
    values = Linear.of(weights / "proj_in")(values).apply("Relu")
    index = 0
    while f"layers.{index}.weight" in weights:
        values = Linear.of(weights / "layers" / index)(values).apply("Relu")
        index += 1
    return Linear.of(weights / "proj_out")(values)


def _enlarged(grid: Tensor, side: int, weights: Weights) -> Tensor:
    """Double a grid by a transposed convolution, which makes four cells of each."""
    kernels = weights["weight"].transpose(0, 2, 3, 1)
    to_cells = Linear(kernels.reshape(len(kernels), -1), np.tile(weights["bias"], 4))
    cells = to_cells(grid).reshape(side, side, 2, -1)
    return cells.transpose(0, 2, 1, 3).reshape(2 * side, 2 * side, -1)
