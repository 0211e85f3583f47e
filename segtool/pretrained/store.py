"""Find a model's weights: in a folder, in the hub's cache, or by download."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import psutil

from segtool.core.errors import CallError, InputError, missing_extra
from segtool.core.threads import cores

_SIZES = ("tiny", "small", "base-plus", "large")
_NAMES = {"sam2": "tiny"} | {f"sam2-{size}": size for size in _SIZES}
REPOSITORIES = {name: f"facebook/sam2.1-hiera-{size}" for name, size in _NAMES.items()}
_CONFIG, _WEIGHTS = "config.json", "model.safetensors"
_WORKER_BYTES = 2 << 30  # Beside four times the weights: PyTorch and one image's activations.


def folder_of(name: str) -> Path:
    """Return a folder with the model's files. The network is used only if they are not cached."""
    if not all(find_spec(module) for module in ("torch", "transformers")):
        raise missing_extra("--pretrained", "deep")
    if name in REPOSITORIES or name in REPOSITORIES.values():
        return _from_hub(REPOSITORIES.get(name, name))
    if not Path(name).is_dir():
        raise CallError(f"There is no model {name!r}; name a folder, or {', '.join(REPOSITORIES)}.")
    for file in (_CONFIG, _WEIGHTS):
        if not Path(name, file).is_file():
            raise InputError(f"{name} has no {file}; name a folder with SAM 2.1 as safetensors.")
    return Path(name)


def affordable_workers(folder: Path) -> int:
    """Return how many workers, each with its own model, fit in half of the memory."""
    memory: int = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # A container may have less than its machine.
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    each = _WORKER_BYTES + 4 * (folder / _WEIGHTS).stat().st_size
    # A worker's threads share one model, so a few workers already fill every core.
    return max(min(memory // 2 // each, cores(), 4), 1)


def _from_hub(repository: str) -> Path:
    from huggingface_hub import snapshot_download

    def fetch(cached: bool) -> Path:
        files = [_CONFIG, _WEIGHTS]
        folder = Path(snapshot_download(repository, allow_patterns=files, local_files_only=cached))
        if not all((folder / file).is_file() for file in files):  # An interrupted download.
            raise FileNotFoundError(folder)
        return folder

    with suppress(OSError):
        return fetch(cached=True)
    try:
        return fetch(cached=False)
    except Exception as error:  # The hub's client passes on its HTTP library's own errors.
        raise InputError(
            f"{repository} could not be downloaded ({type(error).__name__}); check the connection, "
            f"HF_HUB_OFFLINE and disk space, or give --pretrained a folder with its {_CONFIG} and "
            f"{_WEIGHTS}."
        ) from error
