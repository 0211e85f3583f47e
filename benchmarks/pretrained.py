"""--pretrained sam2 beside plain SAM 2.1, both run live. It needs segtool[oracle].

    python -m benchmarks.pretrained DATA --cache FOLDER [--only PART]

The two share each image's encoding through the cache (10 GB). Times are taken without it.
"""

import sys
import tempfile
from copy import deepcopy
from pathlib import Path
from unittest.mock import patch

import numpy as np
from numpy.random import Generator

from benchmarks import tasks
from benchmarks.measuring import SEGTOOL, cached_run, measured, print_table
from benchmarks.plain_sam import plain_sam, plain_sam_from_click
from benchmarks.prompts import PAIRS, print_together, with_held_out_half
from segtool.pretrained import sam
from training import protocols, sets, variations
from training.encodings import cached_encoder
from training.sets import Case

LENGTHS = {"Whole": None, "Short": 0.05, "Clicks": 0.01}  # How far from a point a stroke reaches.
ONLY_ENCODE = """
import sys, numpy, torch, PIL.Image
from transformers import Sam2Model
model = Sam2Model.from_pretrained("facebook/sam2.1-hiera-tiny", local_files_only=True)
pixels = numpy.float32(PIL.Image.open(sys.argv[1]).resize((1024, 1024))) / 255
model.get_image_embeddings(torch.from_numpy(pixels).permute(2, 0, 1)[None])
"""


def held_out(data: Path) -> dict[str, list[Case]]:
    """Return images that the choice network was not fitted on."""
    groups = {name: sets.load(data, name, "held-out") for name in sets.FOLDERS}
    groups |= {name: sets.load_more(data, name, True) for name in ("voc-fit", "heart")}
    return groups | {"objects": variations.all_redrawn(sets.load_more(data, "objects", True)[::2])}


def side_by_side(case: Case, rng: Generator) -> list[list[float]]:
    """Return the IoU of plain SAM and of ours from the same strokes, at each length of stroke."""
    ious = []
    for reach in LENGTHS.values():
        cut = case if reach is None else variations.shortened(case, deepcopy(rng), reach)
        ours = tasks.from_strokes(cut, rng, pretrained="sam2")
        ious.append([case.iou(plain_sam(cut.image, cut.scribbles)), ours])
    return ious


def print_strokes(groups: dict[str, list[Case]]) -> None:
    """Print plain SAM's IoU and then ours."""

    def row(name: str, cases: list[Case]) -> list[str]:
        means = tasks.results_of(side_by_side, cases).mean(axis=0)
        return [f"{name} ({len(cases)})", *(f"{plain:.3f}, {ours:.3f}" for plain, ours in means)]

    print_table(["Plain SAM, ours", *LENGTHS], map(row, groups, groups.values()))


def one_click(case: Case, rng: Generator) -> list[float]:
    """Return the IoU of plain SAM and of ours from the same click."""
    plain = plain_sam_from_click(case.image, protocols.deepest_in(case.truth == 1))
    return [case.iou(plain), tasks.from_one_click(case, rng, pretrained="sam2")]


def print_click(groups: dict[str, list[Case]]) -> None:
    """Print a row for each group."""
    rows = (
        [f"{name} ({len(cases)})", *tasks.results_of(one_click, cases).mean(axis=0)]
        for name, cases in groups.items()
    )
    print_table(["One click", "Plain SAM", "Ours"], rows)


def outlined(case: Case, rng: Generator) -> list[float]:
    """Return IoU from a box and from a rough mask."""
    return [task(case, rng, pretrained="sam2") for task in (tasks.from_box, tasks.from_rough_mask)]


def print_speed(data: Path) -> None:
    """Time whole commands in turn, once the model is converted."""
    sam.load("sam2")
    image = data / "weizmann/rgb/horse238.jpg"
    strokes = data / "weizmann/scribbles/horse238.png"
    with tempfile.TemporaryDirectory() as out:
        ours = ["segment", image, strokes, "-o", f"{out}/mask.png", "-q", "--pretrained", "sam2"]
        calls = [sys.executable, "-c", ONLY_ENCODE, image], [*SEGTOOL, *ours]
        runs = np.median([[measured(call) for call in calls] for _ in range(5)], axis=0)
    names = "Loading and encoding with transformers", "`segtool segment --pretrained sam2`"
    rows = (
        [name, f"{seconds:.1f}", f"{runs[0, 0] / seconds:.1f}", round(peak)]
        for name, (seconds, peak) in zip(names, runs, strict=True)
    )
    print_table(["horse238, median of 5", "Seconds", "Times faster", "Peak MiB"], rows)


if __name__ == "__main__":
    given, parts = cached_run(__doc__, ["strokes", "click", "pairs", "outlines", "speed"])
    groups = held_out(given.data)
    with patch.object(sam, "encode", cached_encoder(given.cache)):
        if "strokes" in parts:
            print_strokes(groups)
        if "click" in parts:
            salient = {"salient": sets.load_salient(given.data, test=True)[::3]}
            print_click({name: groups[name] for name in ("grabcut-1", "voc", "objects")} | salient)
        if "pairs" in parts:
            unseen = {"unseen photos": groups["grabcut-1"] + groups["voc"]}
            print_together(unseen, PAIRS, pretrained="sam2")
        if "outlines" in parts:
            outlines = {"grabcut-1": sets.load(given.data, "grabcut-1")}
            outlines |= {name: groups[name] for name in ("voc", "objects")}
            results = {name: tasks.results_of(outlined, cases) for name, cases in outlines.items()}
            rows = (
                [name, *ious.mean(axis=0)] for name, ious in with_held_out_half(results).items()
            )
            print_table(["", "Box", "Rough mask"], rows)
    if "speed" in parts:
        print_speed(given.data)
