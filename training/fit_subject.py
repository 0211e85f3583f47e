"""Fit the head that finds a photo's subject, and write segtool/pretrained/subject_head.npz.

python -m training.fit_subject DATA --cache FOLDER [--seed 0]
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from segtool.core.resample import shrink
from segtool.pretrained import subject_head
from segtool.pretrained.subject_head import CELLS_PER_PATCH, ROUNDS, SubjectHead
from training.encodings import cached_patches
from training.storing import origin, write_layers
from training.subject_photos import photos_to_fit
from training.unet import matrices_of

SOURCES = "salient and objects, without their test fifths, and photos made from them"
_WIDTH = 48
_PROTOTYPES = 6
_EPOCHS = 14
_BATCH = 8
_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.05
# The share of DINOv2's features that each sample hides, so that no kind is learned by heart.
_DROPOUT = 0.3
# The cross-entropy keeps the log-odds calibrated, beside the loss on the IoU.
_ENTROPY_WEIGHT = 2


class Twin(nn.Module):
    """The same network as SubjectHead, with the same names for its layers."""

    def __init__(self, feature_count: int) -> None:
        super().__init__()
        layers = {
            "features": nn.Linear(feature_count, _WIDTH),
            "place": nn.Linear(3, _WIDTH),
            "out": nn.Linear(_WIDTH, CELLS_PER_PATCH**2),
        }
        for number in range(ROUNDS):
            layers[f"gather{number}"] = nn.Linear(_WIDTH, _PROTOTYPES)
            layers[f"near{number}"] = nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1)
            layers[f"likeness{number}"] = nn.Linear(_PROTOTYPES, _WIDTH)
            layers[f"overall{number}"] = nn.Linear(_WIDTH, _WIDTH)
            layers[f"mix{number}"] = nn.Linear(_WIDTH, _WIDTH)
        self.layers = nn.ModuleDict(layers)

    def forward(self, patches: Tensor) -> Tensor:
        layers = self.layers
        grid = patches.shape[1:3]
        directions = functional.normalize(patches.flatten(1, 2), dim=-1)
        kept = functional.dropout(torch.ones_like(directions[:, :1]), _DROPOUT, self.training)
        places = torch.from_numpy(subject_head.places_on(grid[0])).flatten(0, 1)
        values = layers["features"](directions * (subject_head.FEATURE_SCALE * kept))
        values = values + layers["place"](places)
        for number in range(ROUNDS):
            active = values.relu()
            weights = layers[f"gather{number}"](active).softmax(1)
            prototypes = functional.normalize(weights.mT @ directions, dim=-1)
            likeness = subject_head.LIKENESS_SCALE * (directions @ prototypes.mT)
            near = layers[f"near{number}"](active.unflatten(1, grid).movedim(-1, 1))
            context = (
                near.movedim(1, -1).flatten(1, 2)
                + layers[f"likeness{number}"](likeness)
                + layers[f"overall{number}"](active.amax(1, keepdim=True))
            )
            values = values + layers[f"mix{number}"](context.relu())
        cells = layers["out"](values.relu()).mT.unflatten(2, grid)
        return functional.pixel_shuffle(cells, CELLS_PER_PATCH)[:, 0]

    def exported(self) -> SubjectHead:
        """Return the network that the product runs."""
        return SubjectHead(matrices_of(self.layers))


def fitted(patches: Tensor, shares: Tensor, rng: Generator) -> SubjectHead:
    """Fit to each photo's patches, and to the share of each cell that its subject covers."""
    twin = Twin(patches.shape[-1])
    order = np.concatenate([rng.permutation(len(patches)) for _ in range(_EPOCHS)])
    batches = np.array_split(order, len(order) // _BATCH)
    optimiser = torch.optim.AdamW(twin.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _LEARNING_RATE, len(batches), pct_start=0.1
    )
    for batch in batches:
        optimiser.zero_grad()
        _loss(twin(patches[batch].float()), shares[batch]).backward()
        nn.utils.clip_grad_norm_(twin.parameters(), 1)
        optimiser.step()
        schedule.step()
    return twin.exported()


def _loss(odds: Tensor, shares: Tensor) -> Tensor:
    beliefs = odds.sigmoid()
    intersection = (beliefs * shares).sum((1, 2))
    union = (beliefs + shares).sum((1, 2)) - intersection
    has_subject = shares.amax((1, 2)) > 0
    entropy = functional.binary_cross_entropy_with_logits(odds, shares)
    return ((1 - intersection / (union + 1)) * has_subject).mean() + _ENTROPY_WEIGHT * entropy


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    command = f"python -m training.fit_subject DATA --cache FOLDER --seed {given.seed}"
    made_by = origin(command, SOURCES, given.seed)
    torch.manual_seed(given.seed)
    rng = np.random.default_rng(given.seed)
    photos = list(photos_to_fit(given.data, rng))
    encoded = (cached_patches(given.cache, "dinov2", photo.image) for photo in photos)
    patches = np.array([each.astype(np.float16) for each in encoded])
    cells = (patches.shape[1] * CELLS_PER_PATCH,) * 2
    shares = np.array([shrink(photo.subject[None], cells)[0] for photo in photos])
    head = fitted(torch.from_numpy(patches), torch.from_numpy(shares), rng)
    write_layers(subject_head.FILE, head, made_by)
