"""Write what was fitted into the package's files of weights, with what made it."""

import json
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from segtool.io.atomic import write_text
from segtool.refine.weights import FILE


def origin(command: str, data: str, seed: int) -> dict[str, object]:
    """Return what it takes to fit something again."""
    commit = subprocess.check_output(["git", "describe", "--always", "--dirty"], text=True).strip()
    return {"command": command, "commit": commit, "data": data, "seed": seed}


def update(path: Path, parts: Mapping[str, object]) -> None:
    """Write today's weights of the refinement, with some parts replaced."""
    write(path, json.loads(FILE.read_bytes()) | dict(parts))


def write(path: Path, content: Mapping[str, object]) -> None:
    """Write JSON with a line for each row of numbers."""
    text = json.dumps(content, indent=2)
    rows = re.sub(r"\[[^\[\]]*\]", lambda row: json.dumps(json.loads(row[0])), text)
    write_text(path, rows + "\n")
