"""Follow a clip's objects, and write their masks and a film of them."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from segtool import __version__
from segtool.core import steps
from segtool.core.arrays import Array
from segtool.core.classes import ClassMap
from segtool.core.ids import recode, tally_by_appearance
from segtool.core.prediction import Prediction
from segtool.features.cache import ImageFeatures
from segtool.interactive.clips.passes import Frame, Passes, starts_of
from segtool.interactive.context import features_for
from segtool.io.atomic import check_outputs, remove_unfinished
from segtool.io.clips.clip import Clip
from segtool.io.clips.write import write_film
from segtool.io.ownership import check_replaceable, is_own_picture
from segtool.pretrained.store import digest_of_folder
from segtool.workflows.job import Plan
from segtool.workflows.overlays import overlay_of
from segtool.workflows.track.masks import MaskFiles
from segtool.workflows.track.prompts import ClipPrompts

# Frames a second in a film. A clip that states none, or a time-lapse, gets the usual rate.
_USUAL_RATE = 10
_PLAYABLE_RATES = (1, 120)


def track(
    clip: Clip,
    prompts: ClipPrompts,
    plan: Plan,
    target: Path,
    film: Path | None,
    other_files: tuple[Sequence[Path], Sequence[Path | None]],
    progress: Callable[[Iterable[int], int], Iterable[int]],
) -> list[dict[str, Any]]:
    """Return a row for each object. `other_files` are the run's further outputs and inputs."""
    settings = prompts.settings
    made_by = [__version__, settings.as_report(), prompts.classes]
    made_by.append(digest_of_folder(str(settings.pretrained)))
    run = hashlib.sha256(repr(made_by).encode()).hexdigest()[:16]
    masks = MaskFiles(clip, target, prompts.classes, run, plan.resume)
    outputs, inputs = other_files
    check_outputs([*masks.outputs, film, *outputs], [*clip.files, *prompts.files, *inputs])
    if not plan.overwrite:
        check_replaceable(masks.outputs, is_own_picture)

    @lru_cache(maxsize=2)
    def features_of(index: int) -> ImageFeatures:
        return features_for(clip.frame(index), settings)

    passes = Passes(clip.shape, features_of, settings, prompts.classes, masks)
    starts = starts_of(prompts.steps).values()
    masks.start()
    for _ in progress(passes.run(prompts.steps), len(clip) - min(starts) + max(starts)):
        pass
    masks.write_stack()
    if film:
        write_film(film, _overlays(clip, masks, prompts.classes), _rate_of(clip))
    rows = _rows_of(masks.frames(), prompts.classes)
    masks.clean_up()
    remove_unfinished(masks.outputs[0].parent)
    return rows


def _rows_of(frames: Iterable[Frame], classes: ClassMap) -> list[dict[str, Any]]:
    labels: dict[int, steps.Label] = {}
    shown = defaultdict[int, list[int]](list)
    for count, frame in enumerate(frames, 1):
        labels |= frame.labels()
        for number in tally_by_appearance(frame.owners).keys() - {0}:
            shown[number].append(count)
    return [
        {
            "number": number,
            "class": _name_of(labels[number], classes),
            "frames": len(shown[number]),
            "first": shown[number][0],
            "last": shown[number][-1],
        }
        for number in sorted(shown)
    ]


def _name_of(label: steps.Label, classes: ClassMap) -> str:
    name = classes.names[steps.index_of_label(label, classes)]
    return steps.UNNAMED if name.isdecimal() and classes.foreground is not None else name


def _overlays(clip: Clip, masks: MaskFiles, classes: ClassMap) -> Iterator[Array]:
    """Yield the frames with each object in a colour of its own, which it keeps."""
    for index, frame in enumerate(masks.frames()):
        labels = frame.labels()
        numbers = sorted(tally_by_appearance(frame.owners).keys() - {0})
        names = [f"{_name_of(labels[number], classes)} {number}" for number in numbers]
        objects = ClassMap((0, *numbers), ("background", *names))
        indices = recode(frame.owners, {number: k for k, number in enumerate(objects.ids)})
        yield overlay_of(clip.frame(index), Prediction.given(indices, objects))


def _rate_of(clip: Clip) -> float:
    length = clip.seconds[-1]
    rate = (len(clip) - 1) / length if length else 0
    return rate if _PLAYABLE_RATES[0] <= rate <= _PLAYABLE_RATES[1] else _USUAL_RATE
