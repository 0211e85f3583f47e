"""The errors that a user can correct. Each message is a sentence to show as it is."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """An image, strokes, mask or table cannot be used."""


class NoSubjectError(InputError):
    """A photo shows nothing that stands out from its background."""

    def __init__(self, name: object) -> None:
        super().__init__(name)
        self.name = name

    def __str__(self) -> str:
        return f"{self.name} shows no subject; click on the object that you want."


class CallError(ValueError):
    """An option, a setting or a combination of them is wrong."""


@contextmanager
def about(name: object) -> Iterator[None]:
    """Name the file in an error from code that sees only arrays."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def sentence_for(error: BaseException) -> str:
    """Say what went wrong, also for a failure that was not foreseen."""
    if isinstance(error, InputError | CallError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory; use a smaller input or fewer --jobs."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename} cannot be used ({error.strerror}); check the path."
    return f"Unexpected {type(error).__name__}: {error}"


def missing_extra(option: str, extra: str) -> CallError:
    """Return the answer to an option whose libraries are not installed."""
    return CallError(
        f"{option} needs the extra segtool[{extra}]; "
        f'in a clone of segtool, run: pip install ".[{extra}]"'
    )
