"""What each network and each special case earns, on data that it was not fitted on.

    python -m benchmarks.ablation DATA [--only PART] [--cache FOLDER]

Each row takes one thing away, without fitting the rest again. SAM's part needs segtool[onnx].

A part stays if it earns 0.005 on some set, or if a case needs it that the sets lack: a turned
image, strokes one pixel wide, thin or sharp things in a volume, a click in a plain area or with a
wide brush, drawings in plain colours, a correction in a large photo, or a stroke that SAM ignores.
The papers' three stages stay because --method and --no-refine are built on them.
"""

import argparse
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks import tasks
from benchmarks.measuring import print_table
from segtool.core.resample import resize_plane
from segtool.interactive.backends.graph_cut import GraphCut
from segtool.interactive.estimate import Estimate
from segtool.interactive.windows import window_on_click
from segtool.pretrained import sam
from segtool.refine.fitted import WEIGHTS
from training import series, sets, variations, volumes
from training.encodings import cached_encoder


@dataclass(frozen=True)
class Without:
    """One thing taken away: by a patch, which the forked workers inherit, or by options."""

    patched: AbstractContextManager[Any] = field(default_factory=nullcontext)
    options: Mapping[str, Any] = field(default_factory=dict)


def replaced(name: str, value: object) -> Without:
    """Give a name in segtool another value."""
    return Without(patch(f"segtool.{name}", value))


def silenced(*names: str) -> Without:
    """Give some of the graph cut's cues no weight."""
    zeros = dict.fromkeys(names, (0.0,) * (len(WEIGHTS.smoothness) + 1))
    cues = {**WEIGHTS.cues, **zeros}
    surrounding_cues = {**WEIGHTS.surrounding_cues, **zeros}
    weights = replace(WEIGHTS, cues=cues, surrounding_cues=surrounding_cues)
    return replaced("refine.graph_cut.WEIGHTS", weights)


def print_ablation(
    task: Callable[..., float], groups: Mapping[str, Sequence[Any]], rows: Mapping[str, Without]
) -> None:
    """Print the default's IoU on each group, and then each row's difference from it."""
    cases = [case for group in groups.values() for case in group]
    ends = np.cumsum([len(group) for group in groups.values()])[:-1]

    def means(without: Without) -> np.ndarray:
        with without.patched:
            ious = tasks.results_of(partial(task, **without.options), cases)
        return np.array([part.mean() for part in np.split(ious, ends)])

    default = means(Without())
    changes = [[name, *(f"{x:+.3f}" for x in means(row) - default)] for name, row in rows.items()]
    print_table(["Without", *groups], [["(The default)", *default], *changes])


def held_out(data: Path) -> dict[str, list[sets.Case]]:
    """Return photos of one object that no network was fitted on."""
    groups = {name: sets.load(data, name, "held-out") for name in ("grabcut-1", "voc")}
    groups["objects"] = variations.all_redrawn(sets.load_more(data, "objects", True))[::3]
    return groups | {"salient": variations.all_redrawn(sets.load_salient(data, test=True))[::4]}


def strokes(data: Path) -> None:
    """The graph cut."""
    groups = {name: sets.load(data, name, "held-out") for name in sets.FOLDERS}
    groups["weizmann"] = groups["weizmann"][::3]
    rows = {
        "Stage 1: random samples, not FCM's border": Without(options={"method": "gt-random"}),
        "Stages 1 and 2: no propagated samples": Without(
            options={"settings": {"preselect.samples": 0}}
        ),
        "Stage 3: no Laplacian term": Without(options={"settings": {"laprls.gamma2": 0}}),
        "Stages 1 and 3: propagation alone": Without(options={"method": "gfhf"}),
        "The learner's scores as a cue": silenced("learner"),
        "Similarity to strokes and frame": silenced("similarity", "frame_similarity"),
        "Geodesic distances and random walks": silenced("geodesic", "walk", "frame_geodesic"),
        "Distance to strokes": silenced("distance", "relative_distance", "extent"),
        "The appearance models": silenced("global_model", "local_model"),
        "The pairwise weights": Without(options={"settings": {"refine.smoothness": 0}}),
        "Rounds 2 and 3": replaced(
            "refine.graph_cut.WEIGHTS", replace(WEIGHTS, smoothness=WEIGHTS.smoothness[:1])
        ),
        "Dropping parts with no stroke": replaced(
            "refine.graph_cut._without_unmarked_parts", lambda scores, *_: scores
        ),
        "The edge stage": replaced("refine.edges._MAX_ROUNDS", 0),
    }
    print_ablation(tasks.from_strokes, groups, rows)


_NO_SECOND_LOOK = replaced("interactive.backends.graph_cut.second_look", lambda *_: None)


def outlines(data: Path) -> None:
    """Boxes and rough masks."""
    groups = held_out(data)
    rows = {
        "Box: the network": replaced(
            "refine.foreground.Foreground.odds",
            lambda found, _, smoothness: found.cut(4 * found.start - 2, smoothness),
        ),
        "Box: the second look": _NO_SECOND_LOOK,
        "Box: rounds 2 and 3": replaced("refine.foreground.ROUNDS", 1),
        "Box: the window": replaced("interactive.windows._MAX_SHARE", 0),
    }
    print_ablation(tasks.from_box, groups, rows)
    kept = replaced("interactive.context.EDGE_CONTRAST_TO_KEEP", np.inf)
    print_ablation(tasks.from_true_mask, groups, {"A true mask: keeping it as it is": kept})


def object_alone(data: Path) -> None:
    """One click."""
    rows = {
        "The network: the cut with the frame as background decides": replaced(
            "interactive.backends.foreground.foreground_estimate", lambda cut, _: cut
        ),
        "Rounds 2 and 3": replaced("refine.foreground.ROUNDS", 1),
        "The second look": _NO_SECOND_LOOK,
        "Widening the point": replaced("interactive.backends.strokes_cut._DAB_RADIUS", 0),
        "Sparing the near frame": replaced(
            "interactive.backends.strokes_cut._NEAR_FRAME_PERCENTILE", 0
        ),
    }
    print_ablation(tasks.from_one_click, held_out(data), rows)


def corrections(data: Path) -> None:
    """The mean IoU after one to five clicks."""
    rows = {
        "Widening the window": replaced("refine.corrector._MAX_WIDENINGS", 0),
        "The edge stage": replaced(
            "interactive.corrections._on_edges",
            lambda odds, correction, span, _: resize_plane(odds, correction.held[span].shape) > 0,
        ),
    }
    groups = held_out(data)
    print_ablation(tasks.after_clicks, {name: groups[name] for name in ("voc", "objects")}, rows)


def scans(data: Path) -> None:
    """Volumes."""
    groups = volumes.unseen(data)
    groups["hippocampus"] = groups["hippocampus"][::2]
    rows = {
        "The network": replaced(
            "refine.voxels.Voxels.scores", lambda voxels, _: np.log(voxels.start)
        ),
        "Its later rounds": replaced("interactive.backends.volume.ROUNDS", 1),
        "The window": replaced("interactive.windows._MAX_SHARE", 0),
        "Stretching the contrast": replaced("interactive.backends.contrast._NARROW_SPAN", 0),
    }
    print_ablation(tasks.from_slices, groups, rows)


def training(data: Path) -> None:
    """`train`."""
    groups = {name: [series.load(data, name)] for name in series.NAMES}
    rows = {
        "Levelling": Without(options={"exposure": "same"}),
        "Snapping": replaced("classifier.tiles.snapped", lambda scores, *_: scores),
        "Pseudo-labels": replaced(
            "classifier.cross_validation.CrossValidation.objects_are_compact", lambda _: False
        ),
        "Class priors": replaced(
            "classifier.training._log_priors", lambda scorer, rows, _: 0 * scorer(rows[:1])[0]
        ),
        "Knowing lines": replaced("classifier.cross_validation.is_made_of_lines", lambda _: False),
        "Stage 1: random samples, not FCM's border": Without(options={"method": "gt-random"}),
        "All three stages: kernel ridge regression": Without(
            options={"settings": {"preselect.samples": 0, "laprls.gamma2": 0}}
        ),
    }
    print_ablation(tasks.after_training, groups, rows)


def pretrained(data: Path) -> None:
    """SAM, from a click of each stroke, and then with corrections."""
    groups = {name: cases[::2] for name, cases in held_out(data).items() if name != "salient"}
    groups["objects"] = groups["objects"][::2]
    rows = {
        "The network: the best-agreeing candidate wins": replaced(
            "pretrained.fusion.combined_logits",
            lambda candidates, prompts: (
                min((mask for _, mask in candidates), key=prompts.disagreement).logits
            ),
        ),
        "The graph cut around ignored strokes": replaced(
            "pretrained.fusion._around_ignored_strokes", lambda *_: False
        ),
    }
    print_ablation(partial(tasks.from_short_strokes, reach=0.01, pretrained="sam2"), groups, rows)
    no_cut = replaced(
        "interactive.backends.sam.superpixel_estimate",
        lambda context: Estimate(np.zeros((2, 2, 2), np.float32), window_on_click(context)),
    )
    one_click = partial(tasks.from_one_click, pretrained="sam2")
    print_ablation(one_click, groups, {"One click: the graph cut before SAM": no_cut})
    clicks = {
        "SAM's decoder: the corrector alone": replaced(
            "interactive.backends.sam.Sam.correct", GraphCut.correct
        )
    }
    print_ablation(partial(tasks.after_clicks, pretrained="sam2"), groups, clicks)


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (strokes, outlines, object_alone, corrections, scans, training, pretrained)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--cache", type=Path)
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.object(sam, "encode", cached_encoder(given.cache or Path(scratch))),
    ):
        for name in given.only or parts:
            parts[name](given.data)
