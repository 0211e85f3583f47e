"""Apply a trained model at full resolution, a tile at a time, with the same result as whole."""

from dataclasses import dataclass

import numpy as np

from segtool.core.arrays import Array, Bools, Floats
from segtool.core.classes import ClassMap
from segtool.core.scores import first_largest, softmax
from segtool.core.threads import in_parallel, strips
from segtool.features.filters import MARGIN, STEP, FilterBank, layout, smoothed
from segtool.learn.scorers import Scorer
from segtool.segmenter.prediction import Prediction, made_whole
from segtool.segmenter.recipe import Description, Recipe, Tile

_LOG_ODDS = 6  # For a lead of 1 in the scores.
_NEGLIGIBLE = 0.02  # Or the faint doubts of a wide background would outweigh a small object.
_PIXELS_AT_ONCE = 1 << 14
_TILES_AT_ONCE = 4
_BLURRING = 4  # Under so much smoothing, scores of every second pixel do as well.


@dataclass(frozen=True)
class Tiled:
    """A learner at work on one image."""

    scorer: Scorer
    recipe: Recipe
    image: Description

    def decide(self, labels: Array) -> Floats:
        """Fill in each pixel's class, and return the tally."""

        def decide(tile: Tile) -> Floats:
            scores = self.scores(tile) + self.recipe.leanings[:, None, None]
            labels[tile] = first_largest(scores)
            return tally(scores[:, ::2, ::2])

        tiles, counts = self.image.tiles(), np.zeros((2, len(self.recipe.leanings)))
        for start in range(0, len(tiles), _TILES_AT_ONCE):
            counts += np.sum(in_parallel(decide, tiles[start : start + _TILES_AT_ONCE]), axis=0)
        return counts

    def fill(self, probabilities: Floats) -> None:
        """Fill in (classes, H, W)."""
        leanings = self.recipe.leanings[:, None, None]
        for tile in self.image.tiles():
            probabilities[:, *tile] = softmax(_LOG_ODDS * (self.scores(tile) + leanings))

    def scores(self, tile: Tile) -> Floats:
        """Return the learner's smoothed scores, as (classes, h, w)."""
        radius = self.recipe.smoothing
        wide = self.image.grown(tile, -(-2 * radius // STEP) * STEP)
        scores = smoothed(self._learned(wide), self.image.pixels[wide], radius, self.recipe.edge)
        return scores[:, *_within(tile, wide)]

    def _learned(self, tile: Tile) -> Floats:
        recipe, window = self.recipe, self.image.grown(tile, MARGIN)
        bank, (down, across) = (
            FilterBank(self.image.pixels[window], recipe.octaves),
            _within(tile, window),
        )
        in_bank = recipe.used < len(layout(recipe.bands)[0])
        shape = down.stop - down.start, across.stop - across.start

        step = 2 if recipe.smoothing >= _BLURRING else 1
        columns = slice(across.start // step, -(-across.stop // step))

        def score(rows: slice) -> Floats:
            planes = bank.rows(_moved(rows, down.start), step)[recipe.used[in_bank], :, columns]
            if not in_bank.all():
                patches = self.image.patches_in((_moved(rows, tile[0].start), tile[1]))
                planes = np.concatenate([planes, patches[:, ::step, ::step]])
            planes *= recipe.weights[recipe.used, None, None]
            scores = self.scorer(planes.reshape(len(planes), -1).T).astype(np.float32)
            whole = scores.T.reshape(-1, *planes.shape[1:]).repeat(step, 1).repeat(step, 2)
            return whole[:, : rows.stop - rows.start, : shape[1]]

        blocks = strips(shape, _PIXELS_AT_ONCE * step**2, step)
        alone = shape == self.image.shape  # Then no other tile is using the cores.
        return np.concatenate(in_parallel(score, blocks) if alone else [*map(score, blocks)], 1)


def prediction_of(planes: list[Tiled], shape: tuple[int, ...], classes: ClassMap) -> Prediction:
    """Return the classes of an image or of a volume's slices, and how sure the model is of all."""
    labels = np.empty(shape, np.uint8)
    counts = np.sum([*map(Tiled.decide, planes, labels.reshape(-1, *shape[-2:]))], axis=0)

    def whole() -> Floats:
        values = np.empty((len(classes), len(planes), *shape[-2:]), np.float32)
        for z, plane in enumerate(planes):
            plane.fill(values[:, z])
        return values.reshape(-1, *shape)

    blank, confidence = (
        np.broadcast_to(np.uint8(0), shape),
        confidence_of(counts, classes.objects()),
    )
    return Prediction(labels, classes, blank, made_whole(whole), confidence)


def tally(scores: Floats) -> Floats:
    """Return each class's expected intersection and union with the truth, as (2, classes)."""
    chances = softmax(_LOG_ODDS * scores.reshape(len(scores), -1))
    chances *= chances > _NEGLIGIBLE
    found = chances == chances.max(axis=0)
    return np.array([(chances * found).sum(axis=1), np.maximum(chances, found).sum(axis=1)], float)


def confidence_of(counts: Floats, objects: Bools) -> float:
    """Return the objects' mean expected IoU. An image that is surely empty gets 1."""
    return round(float(((counts[0] + 1) / (counts[1] + 1))[objects].mean()), 3)


def _within(tile: Tile, window: Tile) -> Tile:
    return _moved(tile[0], -window[0].start), _moved(tile[1], -window[1].start)


def _moved(own: slice, by: int) -> slice:
    return slice(own.start + by, own.stop + by)
