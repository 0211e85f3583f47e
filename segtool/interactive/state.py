"""All that a Segmenter's steps have made so far, and the way back from each step."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from segtool.core import steps
from segtool.core.prompts import Box
from segtool.interactive.history import Entry
from segtool.interactive.layers import Layers, Patch


@dataclass(frozen=True)
class Extent:
    """How an object's mask was made.

    Attributes:
        size: The area of its box or else of its first mask.
        window: Where the back end looked for that mask.
    """

    size: int
    window: Box | None = None


@dataclass(frozen=True)
class Outcome:
    """What a step did to the pixels and to some objects. By default, that is nothing."""

    patch: Patch | None = None
    extents: Mapping[int, Extent] = field(default_factory=dict)


@dataclass(frozen=True)
class Object:
    """What is kept of one object, beside its pixels.

    Attributes:
        is_class: Whether it stands for a whole class, whose parts nobody has numbered.
        extent: None until it has a mask.
    """

    label: steps.Label = None
    is_class: bool = False
    extent: Extent | None = None


@dataclass(frozen=True)
class _Taken:
    """A step, and what there was before it: of the objects, only those that it changed."""

    step: steps.Step
    patch_count: int
    history: list[Entry]
    entry_count: int
    objects: dict[int, Object | None] = field(default_factory=dict)


class State:
    """Call `begin` before a step changes anything.

    Attributes:
        history: The prompts that count now. A step appends to this list, or puts another here.
        objects: By their numbers. Only `set` changes them.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.layers = Layers(shape)
        self.history: list[Entry] = []
        self.objects: dict[int, Object] = {}
        self.taken: list[_Taken] = []

    def begin(self, step: steps.Step) -> None:
        """Note what there is before a step."""
        self.taken.append(_Taken(step, len(self.layers.patches), self.history, len(self.history)))

    def undo(self) -> None:
        """Go back to before the last step."""
        last = self.taken.pop()
        self.history = last.history
        del self.history[last.entry_count :]
        self.layers.restore(last.patch_count)
        for number, old in last.objects.items():
            if old is None:
                self.objects.pop(number, None)
            else:
                self.objects[number] = old

    def set(self, number: int, new: Object | None) -> None:
        """Add, change or remove an object."""
        self.taken[-1].objects.setdefault(number, self.objects.get(number))
        if new is None:
            del self.objects[number]
        else:
            self.objects[number] = new

    def set_extent(self, number: int, extent: Extent) -> None:
        """Record how an object's mask was made."""
        self.set(number, replace(self.objects[number], extent=extent))

    def extent(self, number: int) -> Extent:
        """Return an object's, which has no size until it has a mask."""
        return self.objects[number].extent or Extent(0)

    def changed(self) -> dict[int, Object]:
        """Return the objects that the last step has added or changed."""
        numbers = self.taken[-1].objects
        return {number: self.objects[number] for number in numbers if number in self.objects}

    def outcome(self) -> Outcome:
        """Return that of the last step."""
        extents = {number: each.extent for number, each in self.changed().items() if each.extent}
        return Outcome(self.layers.changed_since(self.taken[-1].patch_count), extents)
