"""Run converted networks on ONNX Runtime, with NumPy arrays on the outside."""

import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from segtool.core.arrays import Array, Floats
from segtool.core.settings import USUAL_SAM, Settings
from segtool.core.threads import cores, thread_count
from segtool.pretrained.catalogue import ENCODER, KINDS, QUANTISED
from segtool.pretrained.store import converted, is_converted

_MEAN = np.array([0.485, 0.456, 0.406], np.float32)  # ImageNet's, as both kinds were trained.
_SPREAD = np.array([0.229, 0.224, 0.225], np.float32)
_CPU = "CPUExecutionProvider"
_GPUS = ("CUDAExecutionProvider", "DmlExecutionProvider")
_SLOW_FUSIONS = ["SkipLayerNormFusion"]  # On a processor, it takes twice as long as its parts.
_WORKER_BYTES = 1 << 30  # Beside twice the encoder's weights.


class Networks:
    """A converted model. Each of its networks is loaded on first use."""

    def __init__(self, name: str, kind: str) -> None:
        self.folder = converted(name, kind)
        self._kind = kind
        # Unless it is told so before it loads, the runtime reports to its maker over the network.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        offered = onnxruntime.get_available_providers()
        self._providers = [*(gpu for gpu in _GPUS if gpu in offered), _CPU]
        self._sessions: dict[str, Any] = {}
        self._loading = threading.Lock()
        self._encoding = threading.Lock()

    def encoder(self) -> str:
        """Load the encoder, and return its file. Only a processor gains from 8-bit weights."""
        on_gpu = self._providers != [_CPU] and self._session(ENCODER).get_providers() != [_CPU]
        file = ENCODER if on_gpu else QUANTISED
        self._session(file)
        return file

    def load(self) -> None:
        """Load every network that a run will need."""
        self.encoder()
        for file in KINDS[self._kind].decoders:
            self._session(file)

    def encode(self, rgb: Array) -> list[Floats]:
        """Run the encoder on (H, W, 3) uint8, which is squeezed into a square."""
        size = (KINDS[self._kind].side,) * 2
        how = PIL.Image.Resampling.BILINEAR
        square = np.asarray(PIL.Image.fromarray(rgb).resize(size, how), np.float32)
        pixels = ((square / 255 - _MEAN) / _SPREAD).transpose(2, 0, 1)[None]
        with self._encoding:  # Two at once would take twice the memory, and no less time.
            return self.run(self.encoder(), {"pixels": np.ascontiguousarray(pixels)})

    def run(self, file: str, inputs: Mapping[str, Array]) -> list[Floats]:
        """Return a network's outputs."""
        return list(self._session(file).run(None, inputs))

    def _session(self, file: str) -> Any:
        import onnxruntime

        with self._loading:
            if file not in self._sessions:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = thread_count()
                options.log_severity_level = 3
                options.enable_mem_pattern = False  # It would reserve all the memory a second time.
                # Idle threads would otherwise spin, and take the cores from the other stages.
                options.add_session_config_entry("session.force_spinning_stop", "1")
                self._sessions[file] = onnxruntime.InferenceSession(
                    self.folder / file, options, self._providers, disabled_optimizers=_SLOW_FUSIONS
                )
            return self._sessions[file]


_finding = threading.Lock()
_networks = lru_cache(maxsize=2)(Networks)


def networks_of(name: str, kind: str) -> Networks:
    """Return a model by its name or folder. A process finds and checks it once."""
    with _finding:
        return _networks(name, kind)


def load_ahead(name: str, kind: str) -> None:
    """Load a model on another core while the caller gets ready, unless that takes a download."""

    def load() -> None:
        with suppress(Exception):  # Its first use will say what is wrong.
            networks_of(name, kind).load()

    if is_converted(name):
        threading.Thread(target=load).start()


def networks_for(
    settings: Settings, subject: bool = False, sharpen: bool = False
) -> list[Networks]:
    """Return the models of a run. That of its settings is SAM, or DINOv2 for a classifier."""
    models = {"sam2": USUAL_SAM} if subject or sharpen else {}
    if subject:
        models["dinov2"] = "dinov2"
    if settings.pretrained is not None:
        models["sam2" if settings.refine else "dinov2"] = settings.pretrained
    return [networks_of(name, kind) for kind, name in models.items()]


def affordable_workers(models: Sequence[Networks]) -> int:
    """Return how many workers, each with its own models, fit in half of the memory."""
    import psutil

    memory: int = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # A container may have less than its machine.
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    each = _WORKER_BYTES + 2 * sum((model.folder / ENCODER).stat().st_size for model in models)
    # A worker's threads share one model, so a few workers already fill every core.
    return max(min(memory // 2 // each, cores(), 4), 1)
