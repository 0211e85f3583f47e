"""Clips of discs that move, and a model that knows each disc by its colour."""

from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from examples import disc, save

from segtool.core.resample import resize_ids
from segtool.interactive import tracker
from segtool.pretrained import sam

SHAPE = (96, 128)
RED, BLUE, GROUND = (220, 40, 40), (40, 60, 230), (70, 110, 70)


def red(k):
    return disc(SHAPE, 30, 25 + 9 * k, 14)


def blue(k):
    return disc(SHAPE, 72, 100 - 7 * k, 12)


def frame_of(k, hidden=()):
    pixels = np.select(
        [red(k)[..., None] & (k not in hidden), blue(k)[..., None]], [RED, BLUE], GROUND
    )
    return np.uint8(pixels + np.random.default_rng(k).integers(-4, 5, pixels.shape))


def save_frames(folder, count, hidden=()):
    for k in range(count):
        save(Path(folder, f"frame{k + 8}.png"), frame_of(k, hidden))


@dataclass
class Colours:
    """It stands in for an encoding."""

    rgb: np.ndarray

    def like(self, colours):
        gaps = np.abs(self.rgb[:, :, None] - np.reshape(colours, (-1, 3))).max(axis=3).min(axis=2)
        return np.where(gaps < 30, 10, -10).astype(np.float32)

    def masks(self, points, box=None, previous=None):
        places = [point[:2] for point in points if point[2]] or [np.mean(box, axis=0)]
        logits = self.like([self.rgb[int(y), int(x)] for y, x in places])
        return [sam.SamMask(logits, 0.95)] * (3 if previous is None else 1)


def pretend(monkeypatch):
    """Put that model in SAM's place. Return the list of the images that it has encoded."""
    encoded = []

    def encode(_, rgb):
        encoded.append(rgb)
        return Colours(resize_ids(rgb, (sam.GRID, sam.GRID)).astype(int))

    def memory_of(encoding, mask):
        inside = encoding.rgb[resize_ids(mask, (sam.GRID, sam.GRID))]
        _, firsts, counts = np.unique(inside // 128, axis=0, return_index=True, return_counts=True)
        return SimpleNamespace(colours=inside[firsts[counts > len(inside) / 5]], cells=mask)

    def recalled(encoding, prompted, recent, near):
        return encoding.like(prompted[-1][1].colours)

    monkeypatch.setattr(sam, "encode", encode)
    monkeypatch.setattr(tracker, "memory_of", memory_of)
    monkeypatch.setattr(tracker, "recalled", recalled)
    monkeypatch.setattr(tracker, "check_can_track", lambda _: None)
    return encoded
