"""SAM 2's memory encoder and memory attention (Ravi et al. 2024).

The encoder fuses a frame with an object's mask. The attention lets the tokens of a new frame look
at each other and at such memories. Its tokens come with their places and counts, so that one may
stand for several cells of the grid.
"""

from dataclasses import dataclass

import numpy as np

from segtool.core.arrays import Floats
from segtool.pretrained.catalogue import KINDS
from segtool.pretrained.networks.checkpoint import Config, Weights, require
from segtool.pretrained.networks.graph import RUNTIME, Graph, Tensor
from segtool.pretrained.networks.layers import Linear, convolution, gelu, layer_norm

_SIDE = KINDS["sam2"].side
_HALVINGS = 4  # From the mask to the grid.
_GRID_SIDE = _SIDE >> _HALVINGS
# The configuration leaves these out. They are those of the makers' code.
_ENCODER_EPSILON = 1e-6
_ATTENTION_EPSILON = 1e-5
_POSITION_WEIGHT = 0.1
_LONGEST_WAVE = 10_000


def memory_encoder(graph: Graph, config: Config, weights: Weights) -> dict[str, Tensor]:
    """Take a frame's coarse grid and a mask from 0 to 1 to a grid of memory, and its positions."""
    require(config, mask_downsampler_stride=2, mask_downsampler_total_stride=1 << _HALVINGS)
    require(config, mask_downsampler_hidden_act="gelu", memory_fuser_hidden_act="gelu")
    encoder = weights / "memory_encoder"
    channels = config["memory_encoder_hidden_size"]
    coarse = graph.input("coarse", (_GRID_SIDE, _GRID_SIDE, channels))
    mask = graph.input("mask", (_SIDE, _SIDE))

    grid = mask * config["sigmoid_scale_for_mem_enc"] + config["sigmoid_bias_for_mem_enc"]
    grid = grid.reshape(1, _SIDE, _SIDE, 1)
    for index in range(_HALVINGS):
        layer = encoder / "mask_downsampler.layers" / index
        padding = config["mask_downsampler_padding"]
        grid = convolution(grid.transpose(0, 3, 1, 2), layer / "conv", 2, padding)
        grid = gelu(layer_norm(grid, layer / "layer_norm", _ENCODER_EPSILON))
    grid = Linear.of(encoder / "mask_downsampler.final_conv").exact(grid)
    frame = coarse + -weights["no_memory_embedding"]
    grid = grid + Linear.of(encoder / "feature_projection").exact(frame)
    for index in range(config["memory_fuser_num_layers"]):
        layer = encoder / "memory_fuser.layers" / index
        padding = config["memory_fuser_padding"]
        planes = grid.transpose(0, 3, 1, 2)
        mixed = convolution(planes, layer / "depthwise_conv", 1, padding, groups=channels)
        mixed = layer_norm(mixed, layer / "layer_norm", _ENCODER_EPSILON)
        hidden = gelu(Linear.of(layer / "pointwise_conv1")(mixed))
        grid = grid + Linear.of(layer / "pointwise_conv2").scaled(layer["scale"])(hidden)
    return {"memory": Linear.of(encoder / "projection").exact(grid).take(0)}


def memory_attention(graph: Graph, config: Config, weights: Weights) -> dict[str, Tensor]:
    """Return what is to be added to each of a frame's tokens, for the decoder to find an object.

    Places are (x, y) in cells. A memory's age is its distance in frames, or 0 on a prompted frame.
    """
    require(config, memory_attention_num_attention_heads=1, memory_attention_downsample_rate=1)
    require(config, memory_attention_feed_forward_hidden_act="relu")
    require(config, enable_temporal_pos_encoding_for_object_pointers=True)
    channels = config["memory_attention_hidden_size"]
    width = config["memory_encoder_output_channels"]
    frame = graph.input("frame", ("tokens", channels))
    places = graph.input("places", ("tokens", 2))
    counts = graph.input("counts", ("tokens",))
    memory = graph.input("memory", ("memories", width))
    memory_places = graph.input("memory_places", ("memories", 2))
    memory_counts = graph.input("memory_counts", ("memories",))
    memory_ages = graph.input("memory_ages", ("memories",), np.int64)
    pointers = graph.input("pointers", ("pointers", channels))
    pointer_ages = graph.input("pointer_ages", ("pointers",))

    by_age = np.roll(weights["memory_temporal_positional_encoding"].reshape(-1, width), 1, axis=0)
    placed = memory + _positions(memory_places, width) + graph.constant(by_age).take(memory_ages)
    # A pointer is cut into tokens. At the place 0, 0 they are not rotated.
    pieces = pointers.reshape(-1, channels // width, width)
    times = _pointer_times(pointer_ages, config, weights).reshape(-1, 1, width)
    zeros = pieces.reshape(-1, width).sliced(0, 2, 1) * 0.0
    values = _joined(memory, pieces.reshape(-1, width))
    keys = _joined(placed, (pieces + times).reshape(-1, width))
    theta = config.get("memory_attention_rope_theta", _LONGEST_WAVE)
    own = _Tokens.at(places, counts, channels, theta)
    remembered = _Tokens.at(
        _joined(memory_places, zeros),
        _joined(memory_counts, zeros.take(0, axis=1) + 1.0),
        channels,
        theta,
    )

    tokens = frame + -weights["no_memory_embedding"][0]
    tokens = tokens + _positions(places, channels) * _POSITION_WEIGHT
    for index in range(config["memory_attention_num_layers"]):
        layer = weights / "memory_attention.layers" / index
        normal = layer_norm(tokens, layer / "layer_norm1", _ATTENTION_EPSILON)
        tokens = tokens + own.attend(normal, own, normal, normal, layer / "self_attn")
        normal = layer_norm(tokens, layer / "layer_norm2", _ATTENTION_EPSILON)
        tokens = tokens + own.attend(normal, remembered, keys, values, layer / "cross_attn_image")
        normal = layer_norm(tokens, layer / "layer_norm3", _ATTENTION_EPSILON)
        hidden = Linear.of(layer / "linear1")(normal).apply("Relu")
        tokens = tokens + Linear.of(layer / "linear2")(hidden)
    attended = layer_norm(tokens, weights / "memory_attention.layer_norm", _ATTENTION_EPSILON)
    return {"change": attended.apply("Sub", frame)}


@dataclass(frozen=True)
class _Tokens:
    """The rotary embedding of some tokens (Su et al. 2021), and the logarithm of their counts."""

    cosines: Tensor
    sines: Tensor
    log_counts: Tensor
    channels: int

    @classmethod
    def at(cls, places: Tensor, counts: Tensor, channels: int, theta: float) -> "_Tokens":
        frequencies = 1 / _wavelengths(channels // 4, theta)
        angles = (places.reshape(-1, 2, 1) * frequencies).reshape(-1, channels // 2)
        log_counts = counts.apply("Log").reshape(-1, 1)
        return cls(angles.apply("Cos"), angles.apply("Sin"), log_counts, channels)

    def attend(
        self, queries: Tensor, others: "_Tokens", keys: Tensor, values: Tensor, weights: Weights
    ) -> Tensor:
        """One more channel adds the keys' log-counts, since a bias would need all pairs at once.

        Attention is a weighted mean, so the values can be projected after it, which is cheaper.
        """
        ones = self.log_counts * 0.0 + 1.0
        to_queries = Linear.of(weights / "q_proj").scaled(np.array(self.channels**-0.5))
        queries = _joined(*self._rotated(queries, to_queries), ones, axis=1)
        to_keys = Linear.of(weights / "k_proj")
        keys = _joined(*others._rotated(keys, to_keys), others.log_counts, axis=1)
        batch = (each.apply("Unsqueeze", [0]) for each in (queries, keys, values))
        seen = queries.graph.apply(f"{RUNTIME}.MultiHeadAttention", *batch, num_heads=1, scale=1.0)
        return Linear.of(weights / "v_proj").then(Linear.of(weights / "o_proj"))(seen.take(0))

    def _rotated(self, tokens: Tensor, layer: Linear) -> tuple[Tensor, Tensor]:
        """Return the even and the odd outputs of a layer, with each pair turned by its angle."""
        even, odd = (Linear(layer.matrix[:, k::2], layer.bias[k::2]).exact(tokens) for k in (0, 1))
        turned_even = (even * self.cosines).apply("Sub", odd * self.sines)
        return turned_even, odd * self.cosines + even * self.sines


def _positions(places: Tensor, channels: int) -> Tensor:
    """Return a sine and a cosine for each of several wavelengths, of y and then of x."""
    frequencies = 2 * np.pi / _GRID_SIDE / _wavelengths(channels // 4, _LONGEST_WAVE)
    angles = (places.take([1, 0], axis=1) + 1.0).reshape(-1, 2, 1) * frequencies.repeat(2)
    return (angles + np.tile([0, np.pi / 2], channels // 4)).apply("Sin").reshape(-1, channels)


def _pointer_times(ages: Tensor, config: Config, weights: Weights) -> Tensor:
    channels = config["memory_attention_hidden_size"]
    oldest = config["max_object_pointers_in_encoder"] - 1
    frequencies = 1 / oldest / _wavelengths(channels // 4, _LONGEST_WAVE).repeat(2)
    angles = ages.reshape(-1, 1) * frequencies
    waves = _joined(angles.apply("Sin"), angles.apply("Cos"), axis=1)
    return Linear.of(weights / "temporal_positional_encoding_projection_layer").exact(waves)


def _wavelengths(count: int, longest: float) -> Floats:
    return np.asarray(longest ** (np.arange(count) / count))


def _joined(*parts: Tensor, axis: int = 0) -> Tensor:
    return parts[0].graph.apply("Concat", *parts, axis=axis)
