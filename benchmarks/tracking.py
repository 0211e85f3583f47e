"""`track` beside transformers' video model, both run live. It needs segtool[oracle].

    python -m benchmarks.tracking DATA --cache FOLDER [--only PART]

The parts share each frame's encoding through the cache (8 GB). The peer and the times do without.
"""

import itertools
import tempfile
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import PIL.Image
from numpy.random import Generator

import segtool
from benchmarks import tasks
from benchmarks.measuring import SEGTOOL, cached_run, measured, print_table, timed
from segtool.core.arrays import Array
from segtool.pretrained import sam
from training import protocols, volumes
from training.encodings import cached_encoder

SIDE = 1024
UNMARKED = 255


class Clip(NamedTuple):
    """Frames, their true masks, and strokes on the first: 1 on the object and 0 off it."""

    name: str
    frames: Array
    truth: Array
    strokes: Array

    def iou(self, masks: Array) -> float:
        """Return the mean over all frames but the first."""
        pairs = zip(masks[1:], self.truth[1:], strict=True)
        return float(np.mean([(a & b).sum() / max((a | b).sum(), 1) for a, b in pairs]))


def load_clips(data: Path) -> list[Clip]:
    """Read the set."""

    def stack(folder: Path) -> Array:
        return np.array([PIL.Image.open(path) for path in sorted(folder.iterdir())])

    return [
        Clip(at.name, stack(at / "images"), stack(at / "truth") > 0, stack(at / "scribbles")[0])
        for at in sorted((data / "clips").iterdir())
    ]


def tracked(clip: Clip, _: Generator | None, prompt: str = "mask") -> float:
    """Return the IoU from the first frame's true "mask", a "click" on it, or its "strokes"."""
    segmenter = segtool.Segmenter(clip.frames, clip=True)
    if prompt == "mask":
        segmenter.rough(clip.truth[0])
    elif prompt == "click":
        segmenter.click(*protocols.deepest_in(clip.truth[0])[::-1], 0)
    else:
        segmenter.scribbles(clip.strokes, unmarked=UNMARKED)
    return clip.iou(segmenter.result.mask)


def peer_masks(model: Any, clip: Clip) -> Array:
    """Return those of transformers' model with its default memory, from the first true mask."""
    import torch
    from transformers import Sam2VideoInferenceSession

    def squares(planes: Array) -> Array:
        how = PIL.Image.Resampling.BILINEAR
        return np.array([PIL.Image.fromarray(each).resize((SIDE, SIDE), how) for each in planes])

    # Its processor would do this, and needs torchvision.
    pixels = (squares(clip.frames) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    video = torch.tensor(pixels.transpose(0, 3, 1, 2), dtype=torch.float32).contiguous()
    session = Sam2VideoInferenceSession(video, *clip.truth.shape[1:], dtype=torch.float32)
    mask = torch.tensor(squares(np.float32(clip.truth[:1])) >= 0.5, dtype=torch.float32)
    session.add_mask_inputs(session.obj_id_to_idx(1), 0, mask[None])
    session.obj_with_new_inputs = [1]
    with torch.inference_mode():
        logits = [each.pred_masks for each in model.propagate_in_video_iterator(session, 0)]
    enlarged = torch.nn.functional.interpolate(
        torch.cat(logits), clip.truth.shape[1:], None, "bilinear"
    )
    return enlarged[:, 0].numpy() > 0


def print_peer(clips: list[Clip]) -> None:
    """Run both in turn on each clip."""
    from transformers import Sam2VideoModel

    from segtool.pretrained.catalogue import MODELS
    from segtool.pretrained.download import downloaded

    model = Sam2VideoModel.from_pretrained(downloaded(MODELS["sam2"])[0].parent)
    sam.load("sam2").load()
    rows = []
    for clip in clips:
        ours, our_seconds = timed(tracked, clip, None)
        masks, seconds = timed(peer_masks, model, clip)
        rows.append([ours, clip.iou(masks), *np.divide([our_seconds, seconds], len(masks))])
    named = [[clip.name, *row] for clip, row in zip(clips, rows, strict=True)]
    header = ["", "segtool", "transformers", "Our seconds a frame", "Theirs"]
    print_table(header, [*named, ["Mean", *np.mean(rows, axis=0)]])


def print_prompts(clips: list[Clip]) -> None:
    """Print each clip's IoU from each prompt, and that of keeping the first true mask in place."""
    prompts = ("mask", "click", "strokes")
    columns = [tasks.results_of(partial(tracked, prompt=prompt), clips) for prompt in prompts]
    columns.append([clip.iou(clip.truth[:1].repeat(len(clip.truth), 0)) for clip in clips])
    rows = [[clip.name, *row] for clip, row in zip(clips, np.transpose(columns), strict=True)]
    print_table(["", *prompts, "unmoved"], [*rows, ["Mean", *np.mean(columns, axis=1)]])


def print_scans(data: Path) -> None:
    """Print the IoU in scans, from one slice and from the strokes on several."""
    groups = volumes.unseen(data)
    groups["hippocampus"] = groups["hippocampus"][:4]

    def row(stack: volumes.Stack, rng: Generator) -> list[float]:
        task = partial(tasks.volume_from_one_slice, stack, rng)
        strokes = stack.iou(stack.segmented(pretrained="sam2"))
        return [task(), task(pretrained="sam2"), task(True, pretrained="sam2"), strokes]

    rows = ([name, *tasks.results_of(row, groups[name]).mean(axis=0)] for name in groups)
    print_table(["", "A click without SAM", "A click", "A box on its slice", "Strokes"], rows)


def print_memory(data: Path) -> None:
    """Take the command's peak at two lengths. The clip plays forwards and backwards."""
    folder = data / "clips/dog"
    paths = sorted((folder / "images").iterdir())
    for count in (30, 300):
        with tempfile.TemporaryDirectory() as frames, tempfile.TemporaryDirectory() as out:
            for number, path in zip(range(count), itertools.cycle(paths + paths[-2:0:-1])):
                Path(frames, f"{number}.jpg").symlink_to(path.absolute())
            rough = min((folder / "truth").iterdir())
            film = Path(out, "film.gif")
            call = ["track", frames, "--rough", rough, "-o", out, "--overlay", film, "-q"]
            seconds, peak = measured([*SEGTOOL, *call])
        print(f"{count} frames take {seconds:.0f} s, and peak at {peak:.0f} MiB.", flush=True)


if __name__ == "__main__":
    given, parts = cached_run(__doc__, ["peer", "prompts", "scans", "memory"])
    with patch.object(sam, "encode", cached_encoder(given.cache)):
        if "prompts" in parts:
            print_prompts(load_clips(given.data))
        if "scans" in parts:
            print_scans(given.data)
    if "peer" in parts:
        print_peer(load_clips(given.data))
    if "memory" in parts:
        print_memory(given.data)
