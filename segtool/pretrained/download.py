"""Fetch a model from Hugging Face. Its client shows the progress, and alone manages its cache."""

import hashlib
from contextlib import suppress
from functools import partial
from pathlib import Path

from huggingface_hub import hf_hub_download

from segtool.core.errors import InputError
from segtool.core.notes import announce
from segtool.pretrained.catalogue import CONFIG, WEIGHTS, Checkpoint


def downloaded(checkpoint: Checkpoint) -> tuple[Path, Path]:
    """Return a checkpoint's configuration and weights. The network is used only if it must be."""
    return (
        _verified_file(checkpoint, CONFIG, checkpoint.config_sha256),
        _verified_file(checkpoint, WEIGHTS, checkpoint.weights_sha256),
    )


def _verified_file(checkpoint: Checkpoint, name: str, sha256: str) -> Path:
    """The client checks only a file's size, and damaged weights would give wrong masks."""
    repository = checkpoint.repository
    fetch = partial(hf_hub_download, repository, name, revision=checkpoint.revision)
    is_damaged = False
    with suppress(OSError):  # It is not in the cache.
        path = Path(fetch(local_files_only=True))
        if _sha256_of(path) == sha256:
            return path
        is_damaged = True
    if name == WEIGHTS:
        announce(f"Downloading {repository} from Hugging Face, once.")
    try:
        path = Path(fetch(force_download=is_damaged))
    except Exception as error:  # The hub's client passes on its HTTP library's own errors.
        raise InputError(
            f"{repository} could not be downloaded ({type(error).__name__}); check the connection, "
            f"HF_HUB_OFFLINE and disk space and run this again, or give --pretrained a folder with "
            f"its {CONFIG} and {WEIGHTS}."
        ) from error
    if _sha256_of(path) != sha256:
        raise InputError(f"{repository} arrived damaged; run this again to download it anew.")
    return path


def _sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
