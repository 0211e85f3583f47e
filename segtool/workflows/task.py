"""What to segment: a job's files and options, as the steps of a Segmenter."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

import numpy as np

from segtool.core import steps
from segtool.core.arrays import crc_of
from segtool.core.classes import BACKGROUND, ClassMap
from segtool.core.errors import CallError, InputError
from segtool.core.image import Image, check_flat, may_hide_a_turn, note_read_upright
from segtool.core.limits import MAX_NUMBER
from segtool.core.notes import note, report_no_effect
from segtool.core.outlines import steps_of
from segtool.core.points import checked_points
from segtool.core.prediction import Prediction
from segtool.core.prompts import Prompts
from segtool.core.settings import USUAL_SAM, Settings
from segtool.interactive.context import features_for
from segtool.interactive.segmenter import Segmenter
from segtool.io.annotations.meaning import summary_of
from segtool.io.images.read import decode
from segtool.io.names import is_prompts_file
from segtool.io.prompts_file import read_prompts
from segtool.io.stamps import digest_of, read_stamp
from segtool.methods.defaults import settings_from
from segtool.workflows.job import Job, Plan, read_picture


@dataclass(frozen=True)
class Task:
    """The steps to take on an image.

    Attributes:
        classes: Without them, the steps' labels make the classes, with the ids of a `legend`.
        picture: What files of strokes and masks say, if the steps come from those.
        file: Or else their prompts file.
    """

    steps: Sequence[steps.Step]
    classes: ClassMap | None
    settings: Settings
    picture: Prompts | None = None
    file: Path | None = None
    legend: Mapping[str, int] | None = None

    @classmethod
    def of_picture(cls, prompts: Prompts, settings: Settings) -> "Task":
        """Return that of strokes alone."""
        return cls(steps_of(prompts), prompts.classes, settings, prompts)

    def has_subject(self) -> bool:
        """Tell whether a step finds the photo's subject."""
        return any(isinstance(step, steps.Subject) for step in self.steps)

    def drawn(self, result: Prediction) -> Prompts:
        """Return the strokes and the clicks of all the steps, as one picture."""
        picture = self.picture or Prompts(result.scribbles, result.classes)
        return replace(picture, scribbles=result.scribbles, classes=result.classes)

    def summary(self, result: Prediction) -> str:
        """Say in one line how the prompts were understood."""
        if self.picture is not None and sum(isinstance(step, steps.Box) for step in self.steps) < 2:
            return summary_of(self.drawn(result))
        if self.file is None:
            return f"boxes, {sum(isinstance(step, steps.Box) for step in self.steps)}"
        objects = {getattr(step, "instance", None) for step in self.steps} - {None}
        return f"steps in order, {len(self.steps)}; objects, {len(objects)}"


def task_of(job: Job, plan: Plan, image: Image) -> Task:
    """Read a job's prompts."""
    if job.scribbles and is_prompts_file(job.scribbles):
        return _of_prompts_file(job, plan, image, job.scribbles)
    is_reinterpreted = job.rough or job.corners or plan.options.foreground or plan.model
    if job.scribbles and not is_reinterpreted and (path := _prompts_file_behind(job.scribbles)):
        note(f"{job.scribbles} is a picture of {path}, whose steps were taken in their order.")
        return _of_prompts_file(job, plan, image, path)
    prompts = read_picture(job, plan, image)
    if job.boxes is not None:
        check_flat(image, "A box")
        if job.boxes.rows and may_hide_a_turn(image):
            note_read_upright("each box", image)
        if len(job.boxes.rows) > MAX_NUMBER:
            raise InputError(f"{image.name} has more boxes than the limit of {MAX_NUMBER:,}.")
        rows = enumerate(job.boxes.on(image), 1)
        boxes = [steps.Box(box, number, class_id) for number, (class_id, box) in rows]
        return Task(boxes, prompts.classes, plan.settings)
    keeps_rough = bool(job.rough and "suggested" in read_stamp(job.rough))
    points = checked_points(job.points, image.shape)
    taken = steps_of(prompts, job.corners, points, keeps_rough, plan.subject)
    return Task(taken, prompts.classes, plan.settings, prompts)


def timed(task: Task, image: Image) -> tuple[Prediction, float]:
    """Take the steps, and return the seconds that it took, leaving out the loading of any model."""
    load_models(task.settings, task.has_subject())
    start = time.perf_counter()
    segmenter = Segmenter(
        features_for(image, task.settings), task.settings, task.classes, task.legend
    )
    segmenter.add_all(task.steps, task.file)
    result = segmenter.finished()
    seconds = time.perf_counter() - start
    boxed = {step.instance for step in task.steps if isinstance(step, steps.Box)}
    if len(boxed) > 1 and not np.isin(list(boxed), np.asarray(result.instances)).all():
        note(f"{image.name}: an object is wholly hidden by others, as when a box is given twice.")
    return result, seconds


def load_models(settings: Settings, subject: bool = False, sharpen: bool = False) -> None:
    """Load any pretrained models, so that they are not timed."""
    if settings.pretrained is not None or subject or sharpen:
        from segtool.pretrained.runtime import networks_for

        import_module("segtool.pretrained.fusion")  # Before the wait, as the model may be loading.
        for networks in networks_for(settings, subject, sharpen):
            networks.load()


def steps_after(taken: Iterable[steps.Step], job: Job, shape: tuple[int, ...]) -> list[steps.Step]:
    """Return a job's boxes, as further objects after some steps, and then its points."""
    last = max(map(_highest_number, taken), default=0)
    found: list[steps.Step] = [steps.Box(box, n) for n, box in enumerate(job.corners, last + 1)]
    for point in checked_points(job.points, shape):
        is_positive = point.class_id not in (0, BACKGROUND)
        label = point.class_id if is_positive else None
        found.append(steps.Click(point.place[::-1], is_positive, None, label))
    return found


def _highest_number(step: steps.Step) -> int:
    """Return the highest that a step may give an object."""
    if isinstance(step, steps.Instances):
        return len(step.labels)
    if isinstance(step, steps.Picture):
        return len(step.prompts.classes) - 1
    return getattr(step, "instance", None) or 0


def _prompts_file_behind(scribbles: Path) -> Path | None:
    """Return the file that the editor wrote some strokes from, unless they have changed since."""
    stamp = read_stamp(scribbles)
    if "prompts" not in stamp:
        return None
    path = scribbles.parent / Path(str(stamp["prompts"]["name"])).name
    is_unchanged = path.is_file() and digest_of(path) == stamp["prompts"]["digest"]
    return path if is_unchanged and crc_of(decode(scribbles).pixels) == stamp["crc"] else None


def _of_prompts_file(job: Job, plan: Plan, image: Image, path: Path) -> Task:
    """Any boxes and points of the command line follow the file's steps."""
    if job.rough:
        raise InputError(f"{path} cannot be used with --rough; make the mask a step in it.")
    stored = read_prompts(path)
    stored.check_fits(path, image.shape)
    if may_hide_a_turn(image):
        note_read_upright(path, image)
    if plan.options.foreground is not None:
        report_no_effect(["--foreground"], "a prompts file says what its objects are")
    taken = list(stored.steps)
    # The editor's steps are whole: they start from the subject if the user kept that.
    is_whole = stored.editor is not None or any(isinstance(step, steps.Subject) for step in taken)
    needed = {}
    if plan.subject and not is_whole:
        taken.insert(0, steps.Subject())
        needed["pretrained"] = stored.settings.get("pretrained") or USUAL_SAM
    taken += steps_after(taken, job, image.shape)
    if not taken:
        raise InputError(f"{path} has no steps; add a click on the object.")
    values = {**stored.settings.get("settings", {}), **plan.asked.get("settings", {})}
    try:
        settings = settings_from({**stored.settings, **needed, **plan.asked, "settings": values})
    except CallError as error:
        raise InputError(f"{path}: {error}") from None
    legend = {
        key: class_id for key, class_id in (plan.legend or {}).items() if isinstance(key, str)
    }
    return Task(taken, plan.options.classes, settings, file=path, legend=legend)
