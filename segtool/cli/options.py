"""Options that several commands share, and the objects that groups of them make."""

import functools
import inspect
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import click
from click.core import ParameterSource

from segtool.cli.output import Output
from segtool.core.errors import CallError
from segtool.core.limits import MAX_BANDS
from segtool.core.notes import collecting, report_no_effect
from segtool.core.settings import USUAL_SAM

if TYPE_CHECKING:
    from segtool.core.settings import Settings
    from segtool.io.annotations.annotation import ReadOptions
    from segtool.workflows.pictures import Style

_Command: TypeAlias = Callable[..., Any]
_Decorator: TypeAlias = Callable[[_Command], _Command]
PATH = click.Path(path_type=Path, readable=False)  # Readers word their own refusals.


def file_option(*names: str, help: str, required: bool = False) -> _Decorator:
    """Return an option that names a file."""
    return click.option(*names, type=PATH, metavar="FILE", help=help, required=required)


def folder_option(*names: str, help: str, required: bool = False) -> _Decorator:
    """Return an option that names a folder."""
    return click.option(*names, type=PATH, metavar="FOLDER", help=help, required=required)


@dataclass(frozen=True)
class Choices:
    """A settings file, overruled by the options given beside it."""

    methods: tuple[str, ...]
    values: dict[str, Any]
    seed: int
    refine: bool
    keep_unmarked_regions: bool
    pretrained: str | None
    asked: dict[str, Any]  # Only what the user gave, by the keywords of `segtool.segment`.

    def for_subject(self) -> "Choices":
        """Return them with SAM, which --subject needs."""
        if not self.refine:
            raise CallError("With --no-refine, only strokes count; leave it out to use --subject.")
        return replace(self, pretrained=self.pretrained or USUAL_SAM)

    def settings(self) -> "Settings":
        """Return the settings of a command that runs one method."""
        return self.for_each_method()[0]

    def for_each_method(self, otherwise: tuple[str, ...] = ()) -> list["Settings"]:
        """Return the settings of each method. A setting goes to those that have it."""
        from segtool.methods.defaults import DEFAULT_METHOD, image_defaults, image_settings

        names = self.methods or otherwise or (DEFAULT_METHOD,)
        known = {name: image_defaults(name, self.refine) for name in names}
        used = {key for defaults in known.values() for key in defaults}
        return [
            image_settings(
                name,
                self.refine,
                {k: v for k, v in self.values.items() if k in defaults or k not in used},
                self.seed,
                self.keep_unmarked_regions,
                self.pretrained,
            )
            for name, defaults in known.items()
        ]


def _choices(
    method: str | tuple[str, ...] | None,
    assignments: tuple[str, ...],
    config: Path | None,
    seed: int | None,
    refine: bool | None = None,
    keep_unmarked_regions: bool = False,
    pretrained: str | None = None,
) -> Choices:
    from segtool.io.settings import SettingsFile, read_settings

    stored = read_settings(config) if config else SettingsFile()
    method = method or stored.choices.get("method", ())
    methods = (method,) if isinstance(method, str) else method
    values = stored.values | dict(split_assignment("--set", text) for text in assignments)
    given = {
        "method": methods[0] if methods else None,
        "settings": values or None,
        "seed": stored.choices.get("seed") if seed is None else seed,
        "refine": stored.choices.get("refine") if refine is None else refine,
        "keep_unmarked_regions": keep_unmarked_regions or None,
        "pretrained": pretrained,
    }
    asked: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    chosen = asked.get("seed", 0), asked.get("refine", True)
    return Choices(methods, values, *chosen, keep_unmarked_regions, pretrained, asked)


def option_files() -> list[Path | None]:
    """Return the inputs that the running command's options name, which no output may replace."""
    given = click.get_current_context().params
    return [given.get("config"), given.get("classes"), given.get("trained"), given.get("boxes")]


def class_list_file() -> Path | None:
    """Return what --classes names."""
    return click.get_current_context().params.get("classes")


def note_unused(options: str, reason: str) -> None:
    """Say of any of some options, if the user gave it, that it has no effect."""
    context = click.get_current_context()
    given = [
        option
        for parameter in context.command.params
        if context.get_parameter_source(str(parameter.name)) is ParameterSource.COMMANDLINE
        for option in options.split()
        if option in parameter.opts
    ]
    report_no_effect(given, reason)


def note_unused_readers(has_strokes: bool, has_rough: bool, has_truth: bool) -> None:
    """Name the options that are about a kind of file which this run does not read."""
    if not has_strokes:
        note_unused("--unmarked --unrotated-strokes", "there is no strokes file")
    if not (has_truth or has_rough):
        note_unused("--ignore", "there is no --truth")
    if not (has_truth or has_rough or has_strokes):
        note_unused("--labels", "no mask is read")


def note_unused_finders(masks: Path, images: Path | None) -> None:
    """Name those of `finding_objects` that have nothing to do."""
    if images is None:
        note_unused("--bands --page", "there is no --images")
    if not masks.is_dir() and not (images and images.is_dir()):
        note_unused("--recursive", "there is no folder")


def split_assignment(option: str, text: str) -> tuple[str, str]:
    """Return the two sides of KEY=VALUE."""
    key, equals, value = text.partition("=")
    if not equals:
        raise CallError(f"{option} takes KEY=VALUE, such as graph.neighbors=10, not {text!r}.")
    return key.strip(), value.strip()


def _read_options(
    classes: Path | None,
    ignore: int | None = None,
    foreground: str | None = None,
    unmarked: tuple[str, ...] = (),
    page: str | None = None,
    unrotated_strokes: bool = False,
    keep_ids: bool = False,
    bands: tuple[int, ...] = (),
    labels: Literal["classes", "instances"] | None = None,
) -> "ReadOptions":
    from segtool.io.annotations.annotation import ReadOptions
    from segtool.io.class_list import read_class_list

    listed = read_class_list(classes) if classes else None
    return ReadOptions(
        foreground,
        unmarked,
        ignore,
        keep_ids,
        page,
        unrotated_strokes,
        listed,
        bands,
        labels=labels,
    )


def _checked_page(_: click.Context, __: click.Parameter, page: str | None) -> str | None:
    if page not in (None, "all") and not (str(page).isdecimal() and int(str(page))):
        raise CallError(f"--page takes a number from 1, or all, not {page!r}.")
    return str(int(page)) if page and page.isdecimal() else page


def _checked_bands(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, ...]:
    parts = [] if text is None else [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and int(part) for part in parts) or len(parts) > MAX_BANDS:
        raise CallError(
            f"--bands takes up to {MAX_BANDS} numbers from 1, such as 4,3,2; not {text!r}."
        )
    return tuple(map(int, parts))


def _numbers(counts: tuple[int, ...], usage: str) -> Callable[..., list[tuple[float, ...]]]:
    """Return the callback of a repeatable option, each of whose values is some numbers."""

    def parsed(text: str) -> tuple[float, ...]:
        with suppress(ValueError):
            if len(numbers := tuple(map(float, text.split(",")))) in counts:
                return numbers
        raise CallError(f"{usage}; not {text!r}.")

    return lambda _, __, texts: [*map(parsed, texts)]


def _announcing(context: click.Context, _: click.Parameter, quiet: bool) -> bool:
    logger = logging.getLogger("segtool")
    handler = logging.StreamHandler()
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    logger.addHandler(handler)
    context.call_on_close(lambda: logger.removeHandler(handler))
    return quiet


def together(*options: _Decorator) -> _Decorator:
    """Return one decorator that adds several options, in this order."""
    return lambda command: functools.reduce(
        lambda decorated, add: add(decorated), reversed(options), command
    )


def _grouped(name: str, build: Callable[..., object], *options: _Decorator) -> _Decorator:
    """Add options to a command, which receives what `build` makes of them as `name`."""

    def decorate(command: _Command) -> _Command:
        @functools.wraps(command)
        def run(**values: Any) -> Any:
            given = {k: values.pop(k) for k in inspect.signature(build).parameters if k in values}
            return command(**values, **{name: build(**given)})

        return together(*options)(run)

    return decorate


_METHOD = click.option(
    "--method", metavar="NAME", help="The learner; `segtool methods` lists them. [gt-border]"
)
_METHODS = click.option(
    "--method",
    metavar="NAME",
    multiple=True,
    help="A method to run; repeatable. [gt-border, gt-center, gt-random, gfhf]",
)
_SETTINGS = (
    click.option(
        "--set",
        "assignments",
        metavar="KEY=VALUE",
        multiple=True,
        help="Change a setting; repeatable.",
    ),
    file_option("--config", help="Read the method and settings from TOML. Options overrule it."),
    click.option("--seed", type=click.IntRange(0), metavar="N", help="Seed of all sampling. [0]"),
)
_REFINEMENT = (
    click.option(
        "--refine/--no-refine",
        default=None,
        help="Add the spatial stage, or run the method as published. [refine]",
    ),
    click.option(
        "--keep-unmarked-regions",
        is_flag=True,
        help="Also keep look-alike regions that hold no stroke, such as other cells.",
    ),
)
_PRETRAINED = click.option(
    "--pretrained",
    metavar="NAME|FOLDER",
    help="Add a model's evidence: sam2, sam2-small, sam2-base-plus, sam2-large or a folder.",
)
_TRUTH = (
    file_option("--classes", help="A class list: CVAT's labelmap.txt, or one name a line."),
    click.option("--ignore", type=int, metavar="VALUE", help="A truth value not to score."),
)
_LABELS = click.option(
    "--labels",
    type=click.Choice(["classes", "instances"]),
    help="What the numbers in a mask are. [instances if there are over 255, else classes]",
)
_PAGE = click.option(
    "--page",
    metavar="N|all",
    callback=_checked_page,
    help="The page of a stack to read, or all of them as bands.",
)
quiet = click.option(
    "-q", "--quiet", is_flag=True, callback=_announcing, help="Show no progress and no notes."
)
subject = click.option(
    "--subject", is_flag=True, help="Find the photo's subject without a prompt. Prompts correct it."
)
prompting = together(
    click.option(
        "--point",
        "points",
        metavar="X,Y[,ID]",
        multiple=True,
        callback=_numbers((2, 3, 4), "--point takes X,Y, such as 120,80"),
        help="A click on the object, or on class ID; 2 is the background. Later ones correct it.",
    ),
    click.option(
        "--box",
        "corners",
        metavar="X0,Y0,X1,Y1",
        multiple=True,
        callback=_numbers((4, 6), "--box takes X0,Y0,X1,Y1, such as 40,30,200,150"),
        help="Pixels that an object lies inside. Repeat it for more objects.",
    ),
    file_option("--rough", help="A coarse mask to snap to the edges."),
)
recursive = click.option("--recursive", is_flag=True, help="Go into subfolders too.")
overwrite = click.option(
    "--overwrite",
    is_flag=True,
    help="In a folder, also replace what segtool's commands did not write.",
)
jobs = click.option(
    "--jobs",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Local worker processes. [one a core; fewer with a model]",
)
segmenting = _grouped("choices", _choices, _METHOD, *_REFINEMENT, _PRETRAINED, *_SETTINGS)
comparing = _grouped("choices", _choices, _METHODS, *_REFINEMENT, _PRETRAINED, *_SETTINGS)
tuning = _grouped("choices", _choices, _METHOD, *_REFINEMENT, *_SETTINGS)
training = _grouped(
    "choices",
    _choices,
    _METHOD,
    click.option(
        "--pretrained", metavar="NAME|FOLDER", help="Add a model's features: dinov2 or a folder."
    ),
    *_SETTINGS,
)
classifying = _grouped("choices", _choices, _METHOD, *_SETTINGS)
reading_masks = _grouped("options", _read_options, _LABELS, *_TRUTH)
reading_truth = _grouped("options", _read_options, *_TRUTH, _PAGE)
_UNMARKED = click.option(
    "--unmarked",
    metavar="VALUE",
    multiple=True,
    help="A value or colour of the strokes that means nothing is drawn; repeatable.",
)
_IMAGES = (
    _PAGE,
    click.option(
        "--bands",
        metavar="N,N,...",
        callback=_checked_bands,
        help="The bands to use, from 1. Three are taken as red, green and blue.",
    ),
    click.option(
        "--unrotated-strokes",
        is_flag=True,
        help="The strokes were drawn on the image as stored, before its EXIF rotation.",
    ),
)
reading_corrections = _grouped("options", _read_options, _UNMARKED, _LABELS, *_TRUTH, *_IMAGES)
_STROKES = (
    click.option(
        "--foreground", metavar="VALUE|COLOUR|NAME", help="The strokes that mark the object."
    ),
    _UNMARKED,
    click.option(
        "--keep-ids", is_flag=True, help="Keep the strokes' ids in a two-class mask, not 255 and 0."
    ),
    _LABELS,
)
reading = _grouped("options", _read_options, *_STROKES, *_TRUTH, *_IMAGES)
reading_frames = _grouped("options", _read_options, *_STROKES, _TRUTH[0], _IMAGES[1])


def _style(matte: bool, background: str | None, crop: bool) -> "Style":
    from segtool.workflows.pictures import Style

    return Style.of(matte, background, crop)


styling = _grouped(
    "style",
    _style,
    click.option("--matte", is_flag=True, help="Give hair, fur and blur their true transparency."),
    click.option("--background", metavar="COLOUR", help="Put the cut-out on this colour."),
    click.option("--crop", is_flag=True, help="Crop the cut-out to the object."),
)
finding_objects = together(
    click.option("--split", is_flag=True, help="Part round objects that touch."),
    click.option(
        "--min-area",
        type=click.FloatRange(0),
        default=0,
        metavar="N",
        help="Drop objects of fewer pixels.",
    ),
    recursive,
    jobs,
    overwrite,
    _grouped("options", _read_options, _LABELS, *_TRUTH, *_IMAGES[:2]),
)


def reporting(*suffixes: str) -> _Decorator:
    """Return --report, for these formats beside JSON and CSV, with --json and -q."""
    allowed = (".json", ".csv", *suffixes)

    def build(report: tuple[Path, ...], as_json: bool, quiet: bool) -> Output:
        for path in report:
            if path.suffix.lower() not in allowed:
                raise CallError(
                    f"{path} names no report format; end it with {' or '.join(allowed)}."
                )
        notes = click.get_current_context().with_resource(collecting())
        return Output(report, as_json, quiet, notes)

    return _grouped(
        "output",
        build,
        click.option(
            "--report",
            type=PATH,
            metavar="FILE",
            multiple=True,
            help=f"Write the results to {' or '.join(allowed)}; repeatable.",
        ),
        click.option("--json", "as_json", is_flag=True, help="Print one JSON object, not a table."),
        quiet,
    )
