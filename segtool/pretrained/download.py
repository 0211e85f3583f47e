"""Fetch a model from Hugging Face. Its client shows the progress, and keeps the files."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from huggingface_hub import hf_hub_download

from segtool.core.errors import InputError
from segtool.core.notes import announce
from segtool.pretrained.catalogue import CONFIG, WEIGHTS


def downloaded(repository: str) -> Path:
    """Return a folder with a repository's checkpoint. The network is used only if it must be."""
    with suppress(OSError):
        folder = _fetched(repository, local_files_only=True)
        if not _discard_damaged(folder):
            return folder
    announce(f"Downloading {repository} from Hugging Face, once.")
    try:
        folder = _fetched(repository, local_files_only=False)
    except Exception as error:  # The hub's client passes on its HTTP library's own errors.
        raise InputError(
            f"{repository} could not be downloaded ({type(error).__name__}); check the connection, "
            f"HF_HUB_OFFLINE and disk space and run this again, or give --pretrained a folder with "
            f"its {CONFIG} and {WEIGHTS}."
        ) from error
    if _discard_damaged(folder):
        raise InputError(f"{repository} arrived damaged; run this again to download it anew.")
    return folder


def _fetched(repository: str, local_files_only: bool) -> Path:
    config = Path(hf_hub_download(repository, CONFIG, local_files_only=local_files_only))
    commit = config.parent.name  # So that both files are of one version.
    hf_hub_download(repository, WEIGHTS, revision=commit, local_files_only=local_files_only)
    return config.parent


def _discard_damaged(folder: Path) -> bool:
    """Delete the files that differ from the hub's, and say whether there were any."""
    damaged = [path for path in (folder / CONFIG, folder / WEIGHTS) if not _has_its_hash(path)]
    for path in damaged:
        path.resolve().unlink()
        path.unlink(missing_ok=True)
    return bool(damaged)


def _has_its_hash(link: Path) -> bool:
    """The hub's cache links to a file that is named by its SHA-256 or, if small, by Git's hash.

    The client itself checks only the size. Where a system has no links, that has to do.
    """
    blob = link.resolve()
    if re.fullmatch("[0-9a-f]{64}", blob.name):
        with blob.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == blob.name
    if re.fullmatch("[0-9a-f]{40}", blob.name):
        content = blob.read_bytes()
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == blob.name
    return True
