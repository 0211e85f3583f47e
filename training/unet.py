"""Fit the U-Net of segtool/learn/unet.py with PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from segtool.core.arrays import Array
from segtool.core.orientation import Orientation
from segtool.learn.unet import LEVELS, UNet
from segtool.refine.corrector_cues import MAX_CUE

CUE_STEPS = 127 / MAX_CUE  # Cues are kept as signed bytes.
_HEAD_WIDTH = 8
_BATCH = 16
_LEARNING_RATE = 2.5e-3
_WEIGHT_DECAY = 0.05
# The cross-entropy keeps the log-odds calibrated, beside the loss on the IoU.
_ENTROPY_WEIGHT = 2.0
# What a step leaves of the error is divided by the error before it plus this, so that late clicks
# count nearly as much as early ones.
_ERROR_OFFSET = 0.05
# A loss of IoU beyond this is a harm, and costs this many times its size on top.
_TOLERATED_LOSS = 0.01
_HARM_PENALTY = 10.0


@dataclass(frozen=True)
class Sample:
    """One view of a mask.

    Attributes:
        cues: (..., cues) int8.
        shares: (2, ...) uint8, of 255: how much of each cell it is right and wrong to gain.
        areas: In cells, the object's intersection and union with its truth if nothing is gained.
        is_object: Whether a gain adds to the object, and does not take from it.
        iou: That of the mask before.
    """

    cues: Array
    shares: Array
    areas: tuple[float, float]
    is_object: bool
    iou: float


class Twin(nn.Module):
    """The same network, with the same names for its layers."""

    def __init__(self, axes: int, cue_count: int, widths: Sequence[int]) -> None:
        super().__init__()
        convolution = {2: nn.Conv2d, 3: nn.Conv3d}[axes]
        layers = {
            "bottom": convolution(widths[-1], widths[-1], 3, padding=1),
            "overall": convolution(widths[-1], widths[-1], 1),
            "up": convolution(widths[0], _HEAD_WIDTH, 1),
            "direct": convolution(cue_count, _HEAD_WIDTH, 1),
            "out": convolution(_HEAD_WIDTH, 1, 1),
        }
        for level, (finer, width) in enumerate(pairwise([cue_count, *widths])):
            layers[f"down{level}"] = convolution(finer, width, 2, stride=2)
            layers[f"encode{level}"] = convolution(width, width, 3, padding=1)
        for level, (width, coarser) in enumerate(pairwise(widths)):
            layers[f"up{level}"] = convolution(coarser, width, 1)
            layers[f"decode{level}"] = convolution(width, width, 3, padding=1)
        self.layers = nn.ModuleDict(layers)

    def forward(self, cues: Tensor) -> Tensor:
        layers = self.layers
        values = cues
        skips = []
        for level in range(LEVELS):
            values = layers[f"down{level}"](values).relu()
            values = (values + layers[f"encode{level}"](values)).relu()
            skips.append(values)
        overall = values.mean(dim=tuple(range(2, values.ndim)), keepdim=True)
        values = (layers["bottom"](values) + layers["overall"](overall)).relu()
        for level in reversed(range(LEVELS - 1)):
            values = (skips[level] + _doubled(layers[f"up{level}"](values))).relu()
            values = (values + layers[f"decode{level}"](values)).relu()
        values = (_doubled(layers["up"](values)) + layers["direct"](cues)).relu()
        return layers["out"](values)[:, 0]

    def exported(self) -> UNet:
        """Return the network that the product runs."""
        return UNet(matrices_of(self.layers))


def matrices_of(layers: nn.ModuleDict) -> dict[str, Array]:
    """Return layers as FittedLayers holds them, rounded as their file will be."""
    matrices = {}
    for name, layer in layers.items():
        weights = layer.weight.detach().movedim(1, -1).flatten(1).T
        matrices[name] = torch.vstack([weights, layer.bias.detach()]).half().float().numpy()
    return matrices


def fit(twin: Twin, samples: Sequence[Sample], steps: int, rng: Generator) -> None:
    """Go on fitting, on samples that are turned and mirrored at random."""
    is_flat = samples[0].cues.ndim == 3
    layout = torch.channels_last if is_flat else torch.channels_last_3d
    twin.to(memory_format=layout)
    optimiser = torch.optim.AdamW(twin.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, steps, pct_start=0.1)
    for _ in range(steps):
        batch = [samples[k] for k in rng.integers(len(samples), size=_BATCH)]
        cues, shares = map(np.array, zip(*(_turned(each, rng) for each in batch), strict=True))
        odds = twin(torch.from_numpy(cues).float().mul_(1 / CUE_STEPS).movedim(-1, 1))
        optimiser.zero_grad()
        _loss(odds.flatten(1), torch.from_numpy(shares).flatten(2) / 255, batch).backward()
        nn.utils.clip_grad_norm_(twin.parameters(), 1)
        optimiser.step()
        schedule.step()


def _loss(odds: Tensor, shares: Tensor, batch: Sequence[Sample]) -> Tensor:
    """Return the error that is left after each gain, with a penalty on any harm."""
    right, wrong = shares.unbind(1)
    entropy = right * functional.softplus(-odds) + wrong * functional.softplus(odds)
    rightly, wrongly = (odds.sigmoid()[:, None] * shares).sum(2).unbind(1)
    intersection, union = torch.tensor([each.areas for each in batch], dtype=torch.float32).T
    before = torch.tensor([each.iou for each in batch], dtype=torch.float32)
    added = (intersection + rightly) / (union + wrongly + 1)
    removed = (intersection - wrongly).relu() / ((union - rightly).relu() + 1)
    after = torch.where(torch.tensor([each.is_object for each in batch]), added, removed).clamp(
        0, 1
    )
    error_left = (1 - after) / (1 - before + _ERROR_OFFSET)
    harm = (before - after - _TOLERATED_LOSS).relu()
    return (error_left + _HARM_PENALTY * harm).mean() + _ENTROPY_WEIGHT * entropy.mean()


def _turned(sample: Sample, rng: Generator) -> tuple[Array, Array]:
    """Return the cues and the shares in a random orientation."""
    axes = sample.cues.ndim - 1
    orientation = Orientation(tuple(rng.permutation(axes)), tuple(rng.random(axes) < 0.5))
    return orientation.turn(sample.cues), orientation.turn(sample.shares, leading=1)


def _doubled(values: Tensor) -> Tensor:
    return functional.interpolate(values, scale_factor=2)
