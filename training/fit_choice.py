"""Fit how --pretrained weighs SAM's candidates, and write segtool/pretrained/choice.json.

python -m training.fit_choice DATA --cache FOLDER [--seed 0]
"""

import argparse
from pathlib import Path
from typing import Any
from unittest.mock import patch

import autograd.numpy as anp
import numpy as np
from autograd import grad
from autograd.misc.optimizers import adam
from numpy.random import Generator

from segtool.core.arrays import Array
from segtool.core.image import Image
from segtool.core.prompts import Prompts
from segtool.core.scores import margins_of
from segtool.interactive.backends.graph_cut import superpixel_estimate
from segtool.interactive.context import Context, features_for
from segtool.learn.network import Network
from segtool.methods.defaults import image_settings
from segtool.pretrained import choice, fusion, sam
from segtool.pretrained.candidates import candidates_for
from training import sets, users, variations
from training.encodings import cached_encoder
from training.parallel import parallel_map
from training.sets import Case
from training.storing import origin, write_network

SOURCES = (
    "voc-fit, heart and every fourth of objects, without their test fifth; the tuning half of "
    "grabcut and graz, and every fourth of weizmann"
)
SETTINGS = image_settings(pretrained="sam2")
# Of each image: the classes that give an example, and the cells that stand for all disputed ones.
MAX_CLASSES = 4
CELLS = 400
MAX_CANDIDATES = 14
# The network is the mean of so many, each with so many hidden units.
MEMBERS = 4
HIDDEN = 8
STEPS = 1200
BATCH = 64
WEIGHT_DECAY = 3e-4


def cases_of(data: Path) -> list[Case]:
    """Return all that is fitted on. voc is left out, to check on."""
    cases = sets.load_more(data, "voc-fit", False) + sets.load_more(data, "objects", False)[::4]
    cases += sets.load_more(data, "heart", False) + sets.load(data, "weizmann")[::4]
    for name in ("grabcut-1", "grabcut-2", "graz"):
        cases += sets.load(data, name, "tuning")
    return [case for case in cases if (case.truth == 1).sum() > 50]


def prompts_for(case: Case, rng: Generator) -> list[Prompts]:
    """Return the case's strokes whole and shortened and, for one object, other prompts."""
    case = case if case.scribbles.any() else variations.redrawn(case, rng)
    if case.truth.max() > 2:
        return [case.prompts(), variations.shortened(case, rng, 0.05).prompts()]
    reaches = 0.01, rng.uniform(0.03, 0.08)
    short = [variations.shortened(case, rng, reach).prompts() for reach in reaches]
    kinds = [
        "clicks",
        rng.choice(["clicks", "object strokes"]),
        "box",
        rng.choice(["box and strokes", "box and object strokes"]),
    ]
    return [case.prompts(), *short, *(users.prompts_of(case, kind, rng) for kind in kinds)]


def examples_of(case: Case, rng: Generator) -> list[dict[str, Array]]:
    """Return an example for each class that SAM is prompted for, under each kind of prompt."""
    features = features_for(Image(case.image), SETTINGS)
    encoding = fusion.encoding_of(features, "sam2")
    examples = []
    for prompts in prompts_for(case, rng):
        context = Context.of(features, prompts, SETTINGS)
        scores = superpixel_estimate(context)
        graph = fusion.on_grid(scores.in_box(features.whole_box, features.working_shape))
        terms = margins_of(fusion.graph_term(graph).reshape(len(graph), -1)) / 2
        by_class = fusion.class_prompts_of(context.initial, graph)
        for k, class_prompts in list(by_class.items())[:MAX_CLASSES]:
            candidates = candidates_for(encoding, class_prompts)
            is_class = case.truth == context.prompts.classes.ids[k]
            truth = fusion.on_grid(np.array([is_class, case.truth > 0]))
            logits = np.array([mask.logits.ravel() for _, mask in candidates])
            example = sampled(logits.clip(-sam.MAX_LOGIT, sam.MAX_LOGIT), terms[k], truth, rng)
            example["cues"] = choice.candidate_cues(candidates, class_prompts)
            example["offered"] = np.ones(len(candidates))
            for key in ("logits", "cues", "offered"):
                padding = np.zeros((MAX_CANDIDATES - len(candidates), *example[key].shape[1:]))
                example[key] = np.concatenate([example[key], padding])
            examples.append(example)
    return examples


def sampled(logits: Array, term: Array, truth: Array, rng: Generator) -> dict[str, Array]:
    """Keep some of the cells that are in dispute, and sum up the others."""
    (inside, scored) = truth.reshape(2, -1)
    votes = np.vstack([logits, term]) > 0
    agreed = votes.all(axis=0)
    disputed = np.flatnonzero(votes.any(axis=0) & ~votes.all(axis=0))
    cells = rng.choice(disputed if len(disputed) else 1, CELLS)
    share = len(disputed) / CELLS
    sums = inside @ agreed, inside.sum() + (scored - inside) @ agreed + 1
    return {
        "logits": logits[:, cells],
        "term": term[cells],
        "right": share * inside[cells],
        "wrong": share * (scored - inside)[cells],
        "sums": np.array(sums),
    }


def soft_iou(layers: list[Array], examples: dict[str, Array], sharpness: float = 4) -> Any:
    """Return each example's IoU as the product would give it, but smooth."""
    hidden = anp.maximum(examples["cues"] @ layers[0][:-1] + layers[0][-1], 0)
    outputs = hidden @ layers[1][:-1] + layers[1][-1]
    merits = outputs[..., 0] - 100 * (1 - examples["offered"])
    merits = anp.exp(merits - anp.max(merits, axis=1, keepdims=True))
    merits = (merits / anp.sum(merits, axis=1, keepdims=True))[:, None]
    means = (merits @ outputs)[:, 0]
    model = (merits @ examples["logits"])[:, 0] + means[:, 2:]
    fused = (1 + anp.tanh(means[:, 1:2] / 2)) / 2 * model + examples["term"]
    chance = (1 + anp.tanh(sharpness * fused / 2)) / 2
    hits = examples["sums"][:, 0] + anp.sum(chance * examples["right"], axis=1)
    return hits / (examples["sums"][:, 1] + anp.sum(chance * examples["wrong"], axis=1))


def fitted(examples: list[dict[str, Array]], rng: Generator) -> list[Array]:
    """Maximise the mean soft IoU, and fold the cues' scaling into the first layer."""
    stacked = {key: np.array([each[key] for each in examples], float) for key in examples[0]}
    offered = stacked["cues"][stacked["offered"] > 0]
    mean = offered.mean(axis=0)
    spread = offered.std(axis=0) + 0.05
    stacked["cues"] = (stacked["cues"] - mean) / spread

    def loss(layers: list[Array], _: int) -> Any:
        some = rng.integers(len(examples), size=BATCH)
        ious = soft_iou(layers, {key: values[some] for key, values in stacked.items()})
        return WEIGHT_DECAY * sum(anp.sum(layer[:-1] ** 2) for layer in layers) - anp.mean(ious)

    def member() -> list[Array]:
        shapes = (len(mean) + 1, HIDDEN), (HIDDEN + 1, 3)
        layers = [rng.normal(0, 0.1, shape) for shape in shapes]
        for rate in (0.02, 0.005, 0.001):
            layers = adam(grad(loss), layers, num_iters=STEPS // 3, step_size=rate)
        return layers

    # One fit depends much on its start. The mean of several is itself one wider network.
    firsts, lasts = zip(*(member() for _ in range(MEMBERS)), strict=True)
    layers = [
        np.hstack(firsts),
        np.vstack([*(last[:-1] for last in lasts), sum(lasts)[-1]]) / MEMBERS,
    ]
    layers[0][:-1] /= spread[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    return layers


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    command = f"python -m training.fit_choice DATA --cache FOLDER --seed {given.seed}"
    made_by = origin(command, SOURCES, given.seed)
    with patch.object(sam, "encode", cached_encoder(given.cache)):
        by_case = parallel_map(examples_of, cases_of(given.data), np.random.default_rng(given.seed))
    examples = [example for each in by_case for example in each]
    layers = fitted(examples, np.random.default_rng(given.seed))
    write_network(choice.FILE, Network(layers), made_by)
