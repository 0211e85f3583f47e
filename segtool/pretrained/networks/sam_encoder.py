"""SAM 2's image encoder (Ravi et al. 2024): Hiera (Ryali et al. 2023) under a feature pyramid.

Hiera has four stages of transformer blocks. Each stage begins by halving the grid and doubling the
channels. Most blocks attend within square windows, and a few across the whole grid.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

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

_SIDE = KINDS["sam2"].side
_PATCH_STRIDE = 4  # Pixels from one token of the first stage to the next.
# A perceptron runs on so many tokens at once. On all, its hidden layer would take 100 MB.
_STRIP_TOKENS = 4096


@dataclass(frozen=True)
class _Block:
    """One transformer block, on a (side, side, channels) grid.

    Attributes:
        window: The side of the squares that it attends within.
        pooling: 2 if it halves the grid, and otherwise 1.
        channels: Of its output.
    """

    weights: Weights
    side: int
    window: int
    pooling: int
    channels: int
    heads: int
    epsilon: float


def encoder(graph: Graph, config: Config, weights: Weights) -> dict[str, Tensor]:
    """Take (1, 3, side, side) pixels to the three grids that the decoder reads."""
    vision = config["vision_config"]
    hiera = vision["backbone_config"]
    require(vision, fpn_top_down_levels=[2, 3], fpn_kernel_size=1)
    require(hiera, hidden_act="gelu", query_stride=[2, 2], num_query_pool_stages=3)
    require(hiera, patch_stride=[_PATCH_STRIDE] * 2)
    backbone = weights / "vision_encoder.backbone"

    pixels = graph.input("pixels", (1, 3, _SIDE, _SIDE))
    projection = backbone / "patch_embed.projection"
    grid = convolution(pixels, projection, _PATCH_STRIDE, hiera["patch_padding"][0]).take(0)
    grid = grid + _positions(graph, backbone)
    stages = []
    for blocks in _stages(hiera, backbone):
        for block in blocks:
            grid = _transformed(grid, block)
        stages.append(grid)
    return _pyramid(stages, weights)


def _positions(graph: Graph, backbone: Weights) -> Tensor:
    """A coarse embedding that is stretched over the grid, plus one that repeats in each window.

    The graph multiplies them out, since the result is nearly as large as all the other weights.
    """
    side = _SIDE // _PATCH_STRIDE
    coarse = backbone["pos_embed"][0].transpose(1, 2, 0)
    window = backbone["pos_embed_window"][0].transpose(1, 2, 0)
    repeat = np.tile(np.eye(len(window), dtype=np.float32), (side // len(window), 1))
    down = np.hstack([bicubic_matrix(coarse.shape[0], side), repeat])
    rows = np.vstack([bicubic_matrix(coarse.shape[1], side) @ coarse, repeat @ window])
    return graph.apply("MatMul", down, rows.reshape(len(rows), -1)).reshape(side, side, -1)


def _stages(hiera: Config, backbone: Weights) -> Iterator[list[_Block]]:
    """Yield each stage's blocks."""
    side = _SIDE // _PATCH_STRIDE
    first_index = 0
    for stage, count in enumerate(hiera["blocks_per_stage"]):
        blocks = []
        for index in range(first_index, first_index + count):
            halves = stage > 0 and index == first_index
            # The block that halves the grid still has the windows of the stage before.
            window = hiera["window_size_per_stage"][stage - 1 if halves else stage]
            block = _Block(
                backbone / "blocks" / index,
                side=side,
                window=side if index in hiera["global_attention_blocks"] else window,
                pooling=2 if halves else 1,
                channels=hiera["embed_dim_per_stage"][stage],
                heads=hiera["num_attention_heads_per_stage"][stage],
                epsilon=hiera["layer_norm_eps"],
            )
            blocks.append(block)
            side //= block.pooling
        first_index += count
        yield blocks


def _transformed(grid: Tensor, block: _Block) -> Tensor:
    weights = block.weights
    normal = layer_norm(grid, weights / "layer_norm1", block.epsilon)
    if "proj.weight" in weights:  # The channels change, so the shortcut's must too.
        grid = Linear.of(weights / "proj")(normal)
        grid = _pooled(grid, block.side, block).take(0)
    grid = grid + Linear.of(weights / "attn.proj")(_attended(normal, block))

    side = block.side // block.pooling
    rows = max(_STRIP_TOKENS // side, 1)
    if rows >= side:
        return grid + _perceptron(grid, block)
    strips = [_perceptron(grid.sliced(top, top + rows, 0), block) for top in range(0, side, rows)]
    return grid + grid.graph.apply("Concat", *strips, axis=0)


def _perceptron(grid: Tensor, block: _Block) -> Tensor:
    normal = layer_norm(grid, block.weights / "layer_norm2", block.epsilon)
    hidden = gelu(Linear.of(block.weights / "mlp.proj_in")(normal))
    return Linear.of(block.weights / "mlp.proj_out")(hidden)


def _attended(grid: Tensor, block: _Block) -> Tensor:
    """Attend within each window. Pooling the queries is what halves the grid."""
    to_queries, to_keys, to_values = Linear.of(block.weights / "attn.qkv").split(3)
    windows = _to_windows(grid, block.side, block.window)
    queries = to_queries(windows)
    window = block.window // block.pooling
    if block.pooling > 1:
        queries = _pooled(queries, block.window, block).reshape(-1, window**2, block.channels)
    attended = attention(queries, to_keys(windows), to_values(windows), block.heads)
    return _from_windows(attended, block.side // block.pooling, window)


def _pooled(grids: Tensor, side: int, block: _Block) -> Tensor:
    """Return (grids, side, side, channels) at the block's pooling, by the maximum of each cell."""
    half = side // block.pooling
    cells = grids.reshape(-1, block.pooling, half, block.pooling, block.channels)
    for axis in (3, 1):  # Several times as fast as ReduceMax.
        cells = cells.graph.apply("Max", *(cells.take(k, axis) for k in range(block.pooling)))
    return cells.reshape(-1, half, half, block.channels)


def _to_windows(grid: Tensor, side: int, window: int) -> Tensor:
    """Return (windows, tokens, channels). Zeros fill the windows that reach past the grid."""
    count = -(-side // window)
    padding = count * window - side
    if padding:
        grid = grid.apply("Pad", [0, 0, 0, padding, padding, 0])
    tiles = grid.reshape(count, window, count, -1).transpose(0, 2, 1, 3)
    return tiles.reshape(count**2, window**2, -1)


def _from_windows(windows: Tensor, side: int, window: int) -> Tensor:
    count = -(-side // window)
    tiles = windows.reshape(count, count, window, -1).transpose(0, 2, 1, 3)
    grid = tiles.reshape(count * window, count * window, -1)
    return grid.apply("Slice", [0, 0], [side, side]) if count * window > side else grid


def _pyramid(stages: list[Tensor], weights: Weights) -> dict[str, Tensor]:
    """Project each stage, and add the last into the one before it.

    The decoder's first layers on the two fine grids need no prompt, so they are folded in here.
    """
    fine, middle, coarse, coarsest = (
        Linear.of(weights / "vision_encoder.neck.convs" / index) for index in (3, 2, 1, 0)
    )
    fine = fine.then(Linear.of(weights / "mask_decoder.conv_s0"))
    middle = middle.then(Linear.of(weights / "mask_decoder.conv_s1"))
    twice = np.arange(_SIDE // _PATCH_STRIDE // 4) // 2
    from_above = coarsest.exact(stages[3]).take(twice, axis=0).take(twice, axis=1)
    # SAM 2 also segments videos. This says that there are no earlier frames.
    no_memory = weights["no_memory_embedding"]
    return {
        "fine": fine.exact(stages[0]),
        "middle": middle.exact(stages[1]),
        "coarse": coarse.exact(stages[2]) + from_above + no_memory,
    }
