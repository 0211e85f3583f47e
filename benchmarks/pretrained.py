"""--pretrained sam2 beside plain SAM 2.1, both run live. It needs segtool[deep].

    python -m benchmarks.pretrained DATA --cache FOLDER [--only PART]

The two share each image's encoding through the cache (10 GB). Times are taken without it.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from numpy.random import Generator

import segtool
from benchmarks.measuring import SEGTOOL, measured, print_table
from benchmarks.plain_sam import plain_sam
from benchmarks.prompts import labels_of, print_corrections
from segtool.pretrained import sam
from training import protocols, sets, variations
from training.encodings import cached_encoder
from training.parallel import parallel_map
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
    """Return images that the choice was not fitted on."""
    groups = {name: sets.load(data, name, "held-out") for name in sets.FOLDERS}
    groups |= {name: sets.load_more(data, name, True) for name in ("voc-fit", "heart")}
    objects = sets.load_more(data, "objects", True)[::2]
    rng = np.random.default_rng(0)
    return groups | {"objects": [variations.redrawn(case, rng) for case in objects]}


def iou_of(case: Case, _: Generator) -> float:
    """Return our IoU from the case's own strokes."""
    return case.iou(labels_of(case, "sam2"))


def side_by_side(case: Case, rng: Generator, reach: float | None) -> list[float]:
    """Return the IoU of plain SAM and of ours, from the same strokes."""
    case = case if reach is None else variations.shortened(case, rng, reach)
    return [case.iou(plain_sam(case.image, case.scribbles)), case.iou(labels_of(case, "sam2"))]


def print_strokes(groups: dict[str, list[Case]]) -> None:
    """Print plain SAM's IoU and then ours, at each length of stroke."""

    def cell(cases: list[Case], reach: float | None) -> str:
        ious = parallel_map(partial(side_by_side, reach=reach), cases, np.random.default_rng(0))
        return "{:.3f}, {:.3f}".format(*np.mean(ious, axis=0))

    rows = (
        [f"{name} ({len(cases)})", *(cell(cases, reach) for reach in LENGTHS.values())]
        for name, cases in groups.items()
    )
    print_table(["Plain SAM, ours", *LENGTHS], rows)


def outlined(case: Case, _: Generator) -> list[float]:
    """Return IoU from a box and from a rough mask."""
    prompts = (
        {"box": protocols.box_around(case.truth == 1)},
        {"rough": protocols.coarsened(case.truth == 1)},
    )
    return [
        case.iou(2 - segtool.segment(case.image, pretrained="sam2", **own).mask) for own in prompts
    ]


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
    parts = ["strokes", "whole-sets", "outlines", "corrections", "speed"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--only", choices=parts, action="append")
    given = parser.parse_args()
    parts = given.only or parts
    groups = held_out(given.data)
    with patch.object(sam, "encode", cached_encoder(given.cache)):
        if "strokes" in parts:
            print_strokes(groups)
        if "whole-sets" in parts:
            every = (sets.load(given.data, name) for name in sets.FOLDERS)
            means = [np.mean(parallel_map(iou_of, own, np.random.default_rng(0))) for own in every]
            print_table(list(sets.FOLDERS), [means])
        if "outlines" in parts:
            groups["grabcut"] = sets.load(given.data, "grabcut-1")
            rows = (
                [
                    name,
                    *np.mean(
                        parallel_map(outlined, groups[name], np.random.default_rng(0)), axis=0
                    ),
                ]
                for name in ("grabcut", "grabcut-1", "voc", "objects")
            )
            print_table(["", "Box", "Rough mask"], rows)
        if "corrections" in parts:
            print_corrections(
                {name: sets.load(given.data, name) for name in ("grabcut-1", "voc")}, "sam2"
            )
    if "speed" in parts:
        print_speed(given.data)
