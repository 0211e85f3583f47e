"""The project's pretrained model, which the page turns on and off, and the progress remembers."""

import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from segtool.core.errors import sentence_for
from segtool.core.image import Depth, Image
from segtool.core.settings import USUAL_SAM, Settings


class Model:
    """`remember` is given the model's name, or None, whenever that changes.

    Attributes:
        problem: Why it could not be turned on.
    """

    def __init__(self, settings: Settings, remember: Callable[[str | None], None]) -> None:
        self.name = USUAL_SAM
        self.is_on = False
        self.is_loading = False
        self.problem = ""
        self._settings = replace(settings, pretrained=None)
        self._remember = remember

    def suits(self, image: Image) -> bool:
        """Tell whether it can have a part in an image's steps."""
        return self._settings.refine and image.tags.depth is not Depth.TIME

    def settings_for(self, image: Image) -> Settings:
        """Return those of an image's next step."""
        if self.is_on and self.suits(image):
            return replace(self._settings, pretrained=self.name)
        return self._settings

    def load(self, name: str) -> None:
        """Turn a model on, or raise why that cannot be. Its first use downloads it."""
        from segtool.pretrained.sam import load

        self.name = name
        load(name)
        self.is_on = True
        self._remember(str(Path(name).resolve()) if Path(name).is_dir() else name)

    def try_to_load(self, name: str) -> None:
        """Do the same, and keep any failure for the page to show."""
        try:
            self.load(name)
        except Exception as error:
            self.problem = sentence_for(error)
        finally:
            self.is_loading = False

    def turn(self, on: bool) -> None:
        """Turn it off, or start to turn it on."""
        if self.is_loading:
            return
        self.problem = ""
        if on:
            self.is_loading = True
            threading.Thread(target=self.try_to_load, args=[self.name], daemon=True).start()
        else:
            self.is_on = False
            self._remember(None)
