"""Write what was fitted into the package, with what made it."""

import json
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from segtool.io.atomic import replacing, write_text
from segtool.learn.layers import FittedLayers
from segtool.learn.network import Network

# Weights are stored to so many places, which moves no log-odds by a noticeable amount.
DECIMALS = 3


def origin(command: str, data: str, seed: int) -> dict[str, object]:
    """Return what it takes to fit something again. It refuses local changes, so call it first.

    What a fit reads must be committed, also the results of the fits before it.
    """
    if subprocess.check_output(["git", "status", "--porcelain", "--untracked-files=no"]):
        raise SystemExit("Commit your changes first, so that the record names what was fitted.")
    commit = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], text=True).strip()
    return {"command": command, "commit": commit, "data": data, "seed": seed}


def write_network(path: Path, network: Network, made_by: Mapping[str, object]) -> None:
    """Write the file that Network.read reads."""
    layers = [layer.astype(float).round(DECIMALS).tolist() for layer in network.layers]
    write(path, {"made_by": made_by, "layers": layers})


def write_layers(path: Path, network: FittedLayers, made_by: Mapping[str, object]) -> None:
    """Write the file that FittedLayers.read reads."""
    layers = {name: layer.astype(np.float16) for name, layer in network.layers.items()}
    with replacing(path) as file:
        np.savez_compressed(file, made_by=json.dumps(made_by), **layers)


def write(path: Path, content: Mapping[str, object]) -> None:
    """Write JSON with a line for each row of numbers."""
    text = json.dumps(content, indent=2)
    rows = re.sub(r"\[[^\[\]]*\]", lambda row: json.dumps(json.loads(row[0])), text)
    write_text(path, rows + "\n")
