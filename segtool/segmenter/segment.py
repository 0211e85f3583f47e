"""From a scene and its strokes to classes: describe, learn, refine, enlarge."""

from dataclasses import dataclass

from segtool.core.arrays import Array, Floats, Ints
from segtool.core.threads import serial_blas
from segtool.features.cache import Scene
from segtool.refine.edges import EdgeRules, enlarge
from segtool.refine.rounds import class_scores
from segtool.refine.weights import Weights
from segtool.segmenter.defaults import REFINEMENT, Recipe
from segtool.segmenter.prediction import Shares, Softened, likeliest, probabilities_of
from segtool.segmenter.samples import Problem


@dataclass(frozen=True)
class Outcome:
    """Each pixel's class, and what it takes to give their probabilities."""

    labels: Array
    marks: Array
    shares: Shares
    order: Ints

    def probabilities(self) -> Floats:
        """Return (H, W, classes) float32."""
        return probabilities_of(self.shares, self.order, self.labels, self.marks)


@dataclass(frozen=True)
class Constants:
    """What refinement does not leave to settings. Benchmarks vary it."""

    weights: Weights = Weights()
    edges: EdgeRules = EdgeRules()


def scene_for(photo: Array, recipe: Recipe) -> Scene:
    """Prepare (H, W, bands) pixels for a recipe."""
    return Scene(photo, recipe.settings.get("refine.regions", REFINEMENT["refine.regions"]))


def warm_up(scene: Scene, recipe: Recipe) -> None:
    """Do now what depends on the photo alone, so that the first strokes are answered quickly."""
    if recipe.refine:
        with serial_blas():
            scene.regions()
    if recipe.pretrained is not None:
        from segtool.pretrained.fusion import encoding_of

        encoding_of(scene, recipe.pretrained)


def solve(
    scene: Scene,
    marks: Array,
    ids: tuple[int, ...],
    recipe: Recipe,
    halvings: int = 0,
    constants: Constants = Constants(),
    foreground: int | None = None,
) -> Outcome:
    """Segment a scene whose marks hold each of len(ids) classes.

    With `halvings`, the outcome is a preview at that level of the scene's pyramid. Only a
    pretrained model is told `foreground`, the object's class.
    """
    with serial_blas():
        problem = Problem(scene, marks, ids, recipe)
        model, order = problem.learn(), problem.order
        shown = marks[:: 1 << halvings, :: 1 << halvings]
        if not recipe.refine:
            shares = problem.unrefined(model, halvings)
            return Outcome(likeliest(shares, order, shown), shown, shares, order)
        regions = scene.regions()
        scores = class_scores(
            regions,
            problem.seeds,
            model(problem.regional).T,
            recipe.settings["refine.smoothness"],
            recipe.keep_unmarked_regions,
            constants.weights,
        )
        planes = scores.take(regions.ids, axis=1)
        if recipe.pretrained is not None:
            from segtool.pretrained.fusion import with_model  # The default imports none of it.

            planes = with_model(scene, marks, order, planes, recipe, foreground)
        labels = enlarge(planes, order, scene.pyramid[halvings:], shown, constants.edges)
        return Outcome(labels, shown, Softened(planes, shown.shape), order)
