"""Find a model's converted folder: as given, in the cache, or by download and conversion."""

import json
import mmap
import os
import shutil
import zlib
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import filelock
import platformdirs

from segtool.core.errors import CallError, InputError, missing_extra
from segtool.core.notes import announce
from segtool.core.threads import in_parallel
from segtool.pretrained.catalogue import CONFIG, KINDS, MODELS, WEIGHTS

MANIFEST = "segtool-model.json"
FORMAT = 3
_KNOWN = MODELS | {each.repository: each for each in MODELS.values()}
_CONVERTERS = ("huggingface_hub", "onnx", "safetensors")


def converted(name: str, kind: str) -> Path:
    """Return the folder of a model's ONNX files. They are made the first time."""
    _check_kind(name, _KNOWN[name].kind if name in _KNOWN else kind, kind)
    if not find_spec("onnxruntime"):
        raise missing_extra("A pretrained model", "onnx")
    if name in _KNOWN:
        key = _KNOWN[name].repository
    elif Path(name, MANIFEST).exists():
        _check_kind(name, _checked_manifest(Path(name))["kind"], kind)
        return Path(name)
    else:
        key = f"{kind}-{_digest_of(_own_weights(name, kind))}"
    folder = _cached(key)
    if _is_whole(folder):
        return folder
    if not all(map(find_spec, _CONVERTERS)):
        raise missing_extra(f"Converting {name}", "onnx")
    from segtool.pretrained.download import downloaded

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder.with_name(f"{folder.name}.lock")):
            if not _is_whole(folder):  # Another process may have been quicker.
                files = downloaded(_KNOWN[name]) if name in _KNOWN else _own_weights(name, kind)
                _convert(kind, files, folder)
    except OSError as error:
        raise InputError(
            f"{folder} could not be written ({error.strerror or error}); "
            "free some space, or name another folder in SEGTOOL_CACHE."
        ) from error
    return folder


def is_converted(name: str) -> bool:
    """Tell, at a glance, whether a known name or a folder needs no more work."""
    folder = _cached(_KNOWN[name].repository) if name in _KNOWN else Path(name)
    return (folder / MANIFEST).exists()


def digest_of_folder(name: str) -> str:
    """Return what changes with the files of a user's own model. A known name is pinned anyway."""
    files = [] if name in _KNOWN else [Path(name, file) for file in (CONFIG, WEIGHTS, MANIFEST)]
    return _digest_of(filter(Path.is_file, files))


def _cached(key: str) -> Path:
    home = Path(os.environ.get("SEGTOOL_CACHE") or platformdirs.user_cache_dir("segtool"))
    return home / f"models-{FORMAT}" / key.replace("/", "--")


def _check_kind(name: str, kind: str, wanted: str) -> None:
    if kind != wanted:
        raise CallError(f"{name} is a model for {KINDS[kind].use}; here, name {wanted}.")


def _own_weights(name: str, kind: str) -> tuple[Path, Path]:
    if not Path(name).is_dir():
        names = ", ".join(sorted(known for known in MODELS if MODELS[known].kind == kind))
        raise CallError(f"There is no model {name!r}; name a folder, or {names}.")
    for file in (CONFIG, WEIGHTS):
        if not Path(name, file).is_file():
            raise InputError(
                f"{name} has no {file}; name a folder of safetensors, or a converted one."
            )
    return Path(name, CONFIG), Path(name, WEIGHTS)


def _convert(kind: str, checkpoint: tuple[Path, Path], folder: Path) -> None:
    """The caller holds the lock."""
    from segtool.pretrained.convert import convert

    announce(f"Converting the model, once, into {folder}.")
    unfinished = folder.with_name(f"{folder.name}.part")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir()
    try:
        convert(kind, checkpoint, unfinished)
        files = {path.name: _crc_of(path) for path in unfinished.iterdir()}
        manifest = {"format": FORMAT, "kind": kind, "files": files}
        (unfinished / MANIFEST).write_text(json.dumps(manifest, indent=2), "utf-8")
        shutil.rmtree(folder, ignore_errors=True)
        unfinished.rename(folder)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def _is_whole(folder: Path) -> bool:
    with suppress(InputError):
        return bool(_checked_manifest(folder))
    return False


def _checked_manifest(folder: Path) -> dict[str, Any]:
    """Check every byte, since damaged weights would load and give wrong masks."""
    fault = "holds a damaged model; copy or convert it again"
    with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            fault = "was converted by a later segtool; upgrade this one"
        elif manifest["format"] < FORMAT:
            fault = "was converted by an earlier segtool; convert the model again with this one"
        elif manifest["kind"] in KINDS:
            crcs = in_parallel(_crc_of, [folder / name for name in manifest["files"]])
            if crcs == list(manifest["files"].values()):
                return manifest
    raise InputError(f"{folder} {fault}.")


def _crc_of(path: Path) -> int:
    """Take it in one call, during which other threads can run."""
    if not path.stat().st_size:  # An empty file cannot be mapped.
        return 0
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return zlib.crc32(content)


def _digest_of(paths: Iterable[Path]) -> str:
    return "".join(f"{_crc_of(path):08x}" for path in paths)
