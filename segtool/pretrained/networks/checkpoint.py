"""Read a model as its makers publish it on Hugging Face."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import ml_dtypes  # noqa: F401  It teaches NumPy bfloat16, in which some checkpoints are saved.
import numpy as np
import safetensors.numpy

from segtool.core.arrays import Array, Floats
from segtool.core.errors import InputError
from segtool.pretrained.catalogue import CONFIG

Config: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True)
class Weights:
    """The weights of one module. `weights / "attn"` gives those of a module inside it."""

    arrays: Mapping[str, Array]
    prefix: str = ""

    def __truediv__(self, module: str | int) -> "Weights":
        return Weights(self.arrays, f"{self.prefix}{module}.")

    def __getitem__(self, name: str) -> Floats:
        return np.asarray(self.arrays[self.prefix + name], np.float32)

    def __contains__(self, name: str) -> bool:
        return self.prefix + name in self.arrays


def read_checkpoint(config_file: Path, weights_file: Path) -> tuple[Config, Weights]:
    """Return a model's configuration and weights."""
    try:
        config = json.loads(config_file.read_bytes())
        return config, Weights(safetensors.numpy.load_file(weights_file))
    except (ValueError, safetensors.SafetensorError) as error:
        raise InputError(
            f"{weights_file.parent} holds a damaged model ({error}); download it again."
        ) from error


def require(config: Config, **expected: object) -> None:
    """Refuse a variant of a network that is not built here."""
    for key, value in expected.items():
        if config.get(key, value) != value:
            raise InputError(
                f"The model's {CONFIG} sets {key} to {config[key]}; segtool builds only {value}."
            )
