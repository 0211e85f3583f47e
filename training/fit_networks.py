"""Fit the small networks for boxes, rough masks and corrections, and write them to weights.json.

python -m training.fit_networks DATA [--only box|rough|correction] [--seed 0]
"""

import argparse
import json
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.image import Image
from segtool.core.prompts import Prompts
from segtool.core.resample import resize_ids
from segtool.features.cache import ImageFeatures
from segtool.features.superpixels import Superpixels
from segtool.learn.network import Network
from segtool.refine.affinities import Affinities
from segtool.refine.corrections import contradicting, corrected, correction_cues, second_opinion
from segtool.refine.outlines import Outline, palettes_of
from segtool.refine.weights import FILE, FITTED, networks_for
from segtool.segmenter.correcting import close_up
from segtool.segmenter.defaults import image_settings
from segtool.segmenter.refining import features_for
from segtool.segmenter.scores import first_answer, outline_of
from segtool.segmenter.windows import window_for, window_on
from training import protocols, sets, variations
from training.parallel import parallel_map
from training.sets import Case
from training.storing import origin, update

Rows: TypeAlias = tuple[Array, Array, Array]  # Cues (n, cues), the true share, and a weight.
HIDDEN = {"box": (16, 8), "rough": (16, 8), "correction": (32, 16)}
OUTLINE_ROUNDS = {"box": 3, "rough": 2}
HARM_PENALTY = 3.0  # How much more a wrongly gained pixel counts when its dab was harmful.
ROWS_A_CASE, ROWS_A_FIT = 250, 500_000
SOURCES = (
    "objects, voc-fit and heart without their test fifth; the tuning half of weizmann, grabcut and "
    "graz; made-up shapes"
)
SETTINGS = image_settings()


def cases_of(data: Path, rng: Generator) -> list[Case]:
    """Return all that is fitted on. voc is left out, to check on."""
    cases = [
        case
        for name in ("objects", "voc-fit", "heart")
        for case in sets.load_more(data, name, False)
    ]
    for name in ("grabcut-1", "grabcut-1", "grabcut-1", "grabcut-2", "graz"):
        cases += sets.load(data, name, "tuning")
    cases += sets.load(data, "weizmann", "tuning")[::2] + [variations.plain(rng) for _ in range(50)]
    return [case for case in cases if (case.truth == 1).sum() > 50 and (case.truth == 2).any()]


def sampled(cues: Array, target: Array, weight: Array, interest: Array, rng: Generator) -> Rows:
    """Keep some rows, more of the interesting ones, and weigh them to stand for all."""
    chance = np.minimum(ROWS_A_CASE * weight * interest / (weight @ interest + 1e-9), 1)
    kept = rng.random(len(chance)) < chance
    return cues.T[kept], target[kept], weight[kept] / chance[kept]


def fitted(rows: Sequence[Rows], hidden: tuple[int, ...], rng: Generator) -> Network:
    """Minimise weighted cross-entropy, and fold the cues' scaling into the first layer."""
    cues, target, weight = map(np.concatenate, zip(*rows, strict=True))
    chosen = rng.choice(len(cues), ROWS_A_FIT, p=weight**0.75 / (weight**0.75).sum())
    mean, spread = cues[chosen].mean(axis=0), cues[chosen].std(axis=0) + 1e-3
    learner = MLPClassifier(
        hidden, alpha=0.01, batch_size=1024, random_state=int(rng.integers(1 << 31))
    )
    for rate in (0.01, 0.01, 0.006, 0.004, 0.002, 0.001, 0.0004):
        learner.set_params(learning_rate_init=rate, max_iter=2, warm_start=True)
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):  # It never converges.
            learner.fit(
                (cues[chosen] - mean) / spread,
                rng.random(len(chosen)) < target[chosen],
                sample_weight=np.float32(weight[chosen] ** 0.25),
            )
    layers = [np.vstack(layer) for layer in zip(learner.coefs_, learner.intercepts_, strict=True)]
    layers[0][:-1] /= spread[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    return Network([np.round(layer, 3).astype(np.float32) for layer in layers])


def store(task: str, networks: Sequence[Network], made_by: dict[str, object]) -> None:
    """Write a task's networks, and use them from here on."""
    rounds = [
        [np.round(layer.astype(float), 3).tolist() for layer in each.layers] for each in networks
    ]
    stored = json.loads(FILE.read_bytes()).get("networks", {})
    update(FILE, {"networks": stored | {task: {"made_by": made_by, "rounds": rounds}}})
    networks_for.cache_clear()
    print(f"Fitted {task}.", flush=True)


def outlined(case: Case, task: str, rng: Generator) -> Prompts:
    """Return a box or a rough mask of the object, as loose as people and other tools make them."""
    inside, blank = case.truth == 1, np.zeros_like(case.truth)
    classes = ClassMap.of_ids([1, 2], 1)
    if task == "box":
        return Prompts.of(
            blank,
            classes,
            box=protocols.box_around(inside, rng.uniform(0, 0.09) + rng.uniform(0, 0.03, 4)),
        )
    size = inside.sum() ** 0.5
    if rng.random() < 0.65:
        rough = protocols.coarsened(
            inside, int(rng.choice([6, 8, 8, 8, 10, 14, 28])), rng.uniform(0.3, 0.55)
        )
    else:
        waves = ndimage.zoom(rng.normal(size=(7, 7)), np.divide(inside.shape, 7), order=1)
        signed = ndimage.distance_transform_edt(inside) - ndimage.distance_transform_edt(~inside)
        rough = signed + size * rng.uniform(0, 0.05) * (waves + rng.normal(0, 0.7)) > 0
    return Prompts.of(blank, classes, rough=np.uint8(2) - (rough if rough.any() else inside))


def framed(case: Case, prompts: Prompts) -> tuple[ImageFeatures, Prompts, Array]:
    """Return the features and prompts as the product has them, and the truth as scribbles."""
    features = features_for(Image(case.image), SETTINGS)
    numbers = np.zeros(256, np.uint8)
    numbers[list(prompts.classes.ids)] = np.arange(len(prompts.classes)) + 1
    truth = numbers[case.truth]
    if window := window_for(features, prompts):
        return (
            features.part(window),
            prompts.part(window),
            truth[window[1] : window[3], window[0] : window[2]],
        )
    return features, prompts, truth


def shares_of(superpixels: Superpixels, truth: Array, classes: ClassMap) -> Array:
    """Return (classes, n): the share of the image that each class has in each superpixel."""
    return Prompts(truth, classes).counts_in(superpixels.ids, superpixels.count) / truth.size


def outline_example(case: Case, rng: Generator, task: str) -> tuple[Any, ...]:
    features, prompts, truth = framed(case, outlined(case, task, rng))
    k, superpixels = prompts.classes.ids.index(1), features.superpixels()
    shares = shares_of(superpixels, truth, prompts.classes)
    target = shares[k] / np.maximum(shares.sum(axis=0), 1e-12)
    return (
        superpixels,
        outline_of(features, prompts, k),
        target,
        shares.sum(axis=0) / shares[k].sum(),
    )


def outline_rows(example: tuple[Any, ...], rng: Generator, networks: Sequence[Network]) -> Rows:
    superpixels, inside, target, weight = example
    affinities = Affinities(superpixels, FITTED)
    outline = Outline(affinities, inside, palettes_of(affinities))
    guess = 1 / (1 + np.exp(-outline.odds(networks))) if networks else outline.cover
    weight = weight / max(weight @ outline.cover / 2, 1)  # A thin thing must not outweigh the rest.
    return sampled(
        outline.cues(guess), target, weight, 0.2 + np.maximum(outline.cover, target), rng
    )


def fit_outlines(cases: list[Case], task: str, rng: Generator) -> list[Network]:
    """Fit each round on what the rounds before it give."""
    pairs = [case for case in cases if case.truth.max() == 2]
    examples, networks = (
        parallel_map(partial(outline_example, task=task), pairs, rng),
        list[Network](),
    )
    for _ in range(OUTLINE_ROUNDS[task]):
        rows = parallel_map(partial(outline_rows, networks=networks), examples, rng)
        networks.append(fitted(rows, HIDDEN[task], rng))
    return networks


def correction_example(case: Case, rng: Generator) -> tuple[Any, ...]:
    """Return a first answer from strokes or, now and then, from an outline."""
    if case.truth.max() == 2 and rng.random() < 0.15:
        prompts = outlined(case, "box" if rng.random() < 0.7 else "rough", rng)
    else:
        case = (
            case if case.scribbles.any() and rng.random() < 0.8 else variations.redrawn(case, rng)
        )
        prompts = case.prompts()
    features, prompts, truth = framed(case, prompts)
    superpixels = features.superpixels()
    counts = prompts.counts_in(superpixels.ids, superpixels.count)
    scores, first = first_answer(features, prompts, counts, SETTINGS, FITTED)
    # The product's window also holds the dabs, which will lie in the true objects.
    true_objects = shares_of(superpixels, truth, prompts.classes) > 0
    window = window_on(features, scores.argmax(axis=0), counts + true_objects)
    features, prompts, scores, areas, first = close_up(features, prompts, scores, first, window)
    superpixels = features.superpixels()
    truth = truth[window[1] : window[3], window[0] : window[2]] if window else truth
    shares = shares_of(superpixels, truth, prompts.classes)
    objects = [prompts.classes.ids.index(1)] if len(shares) == 2 else list(range(len(shares)))
    return superpixels, scores, first, areas, truth, shares, objects


def correction_rows(example: tuple[Any, ...], rng: Generator, network: Network) -> list[Rows]:
    """Play a user: a sequence of corrections, and dabs near edges that are each made alone."""
    superpixels, scores, first, start, truth, shares, objects = example
    affinities, rows = Affinities(superpixels, FITTED), []
    ids, small = resize_ids(superpixels.ids, truth.shape), resize_ids(truth, superpixels.ids.shape)
    scale, labels = truth.shape[0] / small.shape[0], scores.argmax(axis=0)

    def iou(found: Array) -> float:
        hits = [
            (shares[k] @ (found == k), shares[k].sum() + shares.sum(axis=0) @ (found == k))
            for k in objects
        ]
        return float(np.mean([hit / max(both - hit, 1e-9) for hit, both in hits]))

    def play(areas: Array, before: Array, places: Sequence[tuple[int, ...]]) -> tuple[Array, Array]:
        radius = protocols.RADIUS * rng.choice([0.6, 1, 1, 1, 1.6])
        drawn = Case("", truth, np.zeros_like(truth), truth)
        for place in places:
            drawn = protocols.with_click(drawn, place, radius)
        k, areas = int(truth[places[0]]) - 1, areas.copy()
        areas[k] += (
            np.bincount(ids[drawn.scribbles == k + 1], None, superpixels.count)
            * superpixels.areas.sum()
            / truth.size
        )
        dabs = contradicting(scores, areas, first)[k]
        if not contradicting(scores, areas, first).any():
            return areas, labels
        again = second_opinion(affinities, scores, areas)
        after = corrected(affinities, scores, again, areas, first, network).argmax(axis=0)
        if dabs.any():
            weight = (
                shares.sum(axis=0) * (labels != k) / max(shares[objects].sum(axis=1).mean(), 0.004)
            )
            target = shares[k] / np.maximum(shares.sum(axis=0), 1e-12)
            weight = weight / (1.15 - iou(before))  # Late corrections count as much.
            if iou(after) < iou(before) - protocols.HARM / 2:
                weight = weight * np.where((after == k) & (target < 0.5), HARM_PENALTY, 1)
            near = 0.05 + target + (after == k) + np.exp(-np.exp(affinities.gap(dabs)) / 0.1)
            cues = correction_cues(affinities, scores, again, areas, first, k)
            rows.append(sampled(cues, target, weight, near, rng))
        return areas, after

    for place in protocols.near_edges(truth, rng) if truth.all() or len(objects) == 1 else ():
        play(start, labels, [place])
    areas, found = start, labels
    for _ in range(5):
        place = protocols.deepest_in_largest_error(found[superpixels.ids] + 1, small)
        if place is None:
            break
        place = tuple(
            int((own + 0.5) * scale)
            if k == 0
            else int((own + 0.5) * truth.shape[1] / small.shape[1])
            for k, own in enumerate(place)
        )
        if not truth[place]:
            break
        # Now and then the correction is a short stroke, which may start anywhere in the error.
        steps = np.arange(rng.choice([1, 1, 1, 4, 8]))[:, None] * rng.normal(0, 3, 2) + place
        line = [
            tuple(each) for each in steps.clip(0, np.subtract(truth.shape, 1)).astype(int).tolist()
        ]
        areas, found = play(areas, found, [each for each in line if truth[each] == truth[place]])
    return rows


def fit_corrections(cases: list[Case], rng: Generator) -> list[Network]:
    """Fit on the sequences that today's network, and then the new one, bring about (DAgger)."""
    examples, rows, network = (
        parallel_map(correction_example, cases, rng),
        [],
        networks_for("correction")[0],
    )
    for _ in range(2):
        played = parallel_map(partial(correction_rows, network=network), examples, rng)
        rows += [own for each in played for own in each]
        network = fitted(rows, HIDDEN["correction"], rng)
    return [network]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=HIDDEN, action="append")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    cases = cases_of(given.data, np.random.default_rng(given.seed))
    for task in given.only or HIDDEN:
        rng = np.random.default_rng(given.seed)
        networks = (
            fit_corrections(cases, rng) if task == "correction" else fit_outlines(cases, task, rng)
        )
        command = f"python -m training.fit_networks DATA --only {task} --seed {given.seed}"
        store(task, networks, origin(command, SOURCES, given.seed))
