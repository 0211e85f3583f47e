"""Turn a scene and its strokes into the labelled and unlabelled samples of a learner."""

from dataclasses import replace

import numpy as np

from segtool.core.arrays import Array, Floats, Ints
from segtool.core.prompts import marked_in, order_of_appearance, sample_pixels
from segtool.core.resample import covering
from segtool.features.cache import Scene
from segtool.features.pixels import colour_rows, positions_of
from segtool.learn.labels import UNLABELLED, as_shares, training_rows
from segtool.learn.models import Model
from segtool.segmenter.defaults import Recipe
from segtool.segmenter.methods import METHODS
from segtool.segmenter.prediction import Enlarged, PerPixel, Shares


class Problem:
    """What a learner is given: samples of one scene, labelled by its strokes.

    Classes are numbered in `order` of appearance, so that their ids cannot sway the result.
    """

    def __init__(self, scene: Scene, marks: Array, ids: tuple[int, ...], recipe: Recipe) -> None:
        self.scene, self.order = scene, order_of_appearance(marks)
        self.rng = np.random.default_rng(recipe.seed)
        self._refine, self._position = recipe.refine, recipe.settings["features.position"]
        self._bank = recipe.settings["features.set"] == "bank"
        self.recipe = _with_priors_in(self.order, ids, recipe)
        most = recipe.settings["sample.per_class"], recipe.settings["sample.unlabelled"]
        places: Ints
        if recipe.refine:
            regions = scene.regions()
            self.seeds = marked_in(regions.ids, regions.count, marks, len(ids))[self.order]
            own = regions.means(scene.bank()) if self._bank else regions.features
            self.regional = np.vstack([own, regions.positions * self._position]).T
            labels, places = np.nonzero(np.vstack([self.seeds, ~self.seeds.any(axis=0)]))
            labels[labels == len(ids)] = UNLABELLED
        else:
            places = sample_pixels(marks, *most, self.rng)
            ranks = np.array([UNLABELLED, *np.argsort(self.order)])
            labels = ranks[marks[np.divmod(places, marks.shape[1])]]
        rows = training_rows(labels, *most, self.rng)
        samples = self.regional[places[rows]] if recipe.refine else self.features_at(places[rows])
        self.samples, self.labels = samples.astype(np.float64), labels[rows]

    def features_at(self, pixels: Ints) -> Floats:
        """Return the features that decide the pixels at some flat positions."""
        if not (self._refine or self._bank):
            return colour_rows(self.scene.pyramid[0], pixels, self._position)
        (height, width), (rows, columns) = self.scene.shape, self.scene.colours().shape[1:]
        small = covering(pixels // width, height, rows) * columns
        small += covering(pixels % width, width, columns)
        if self._refine:
            own: Floats = self.regional[self.scene.regions().ids.take(small)]
            return own
        return self._bank_rows(small)

    def learn(self) -> Model:
        """Fit the recipe's method."""
        fit = METHODS[self.recipe.method].fit
        return fit(self.samples, self.labels, self.recipe.settings, self.rng)

    def unrefined(self, model: Model, halvings: int) -> Shares:
        """Return the model's own shares for every pixel of a level of the pyramid."""
        levels = self.scene.pyramid[halvings]
        if not self._bank:
            return PerPixel(model, levels, self._position)
        small = self.scene.colours()[0]
        shares = as_shares(model(self._bank_rows(np.arange(small.size)))).astype(np.float32)
        return Enlarged(shares.T.reshape(-1, *small.shape), levels.shape[1:])

    def _bank_rows(self, pixels: Ints) -> Floats:
        bank = self.scene.bank()
        positions = positions_of(pixels, bank.shape[1:]) * np.float32(self._position)
        return np.vstack([bank.reshape(len(bank), -1)[:, pixels], positions]).T


def _with_priors_in(order: Ints, ids: tuple[int, ...], recipe: Recipe) -> Recipe:
    priors = recipe.settings.get("rmgt.priors")
    if not isinstance(priors, tuple) or len(priors) != len(ids):
        return recipe
    reordered = tuple(priors[sorted(ids).index(ids[k])] for k in order)
    return replace(recipe, settings={**recipe.settings, "rmgt.priors": reordered})
