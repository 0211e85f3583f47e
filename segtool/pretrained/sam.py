"""SAM 2.1's encoder and decoder, with NumPy arrays on the outside."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from PIL import Image

from segtool.core.arrays import Array, Floats
from segtool.core.errors import InputError
from segtool.pretrained.store import folder_of

GRID = 256  # Masks are this many cells wide and high, whatever the image's aspect.
_INPUT = 1024
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_SPREAD = np.array([0.229, 0.224, 0.225], np.float32)

Point: TypeAlias = tuple[float, float, bool]  # y and x in cells, and whether it is inside.


@dataclass(frozen=True)
class Answer:
    """(GRID, GRID) logits, and the IoU that the model expects of them."""

    logits: Floats
    confidence: float


@dataclass(frozen=True)
class Encoding:
    """An image that the model has seen. Asking about it costs only the small decoder."""

    model: Any
    embeddings: list[Any]

    def masks(
        self, points: Sequence[Point], box: Floats | None = None, last: Floats | None = None
    ) -> list[Answer]:
        """Return three guesses or, given the `last` logits, one. A box is two (y, x) corners."""
        import torch

        def tensor(values: object, scale: float = 1) -> Any:
            return torch.tensor(np.array(values, np.float32) * scale, device=self.model.device)

        scale = _INPUT / GRID
        with _inference():
            answer = self.model(
                image_embeddings=self.embeddings,
                input_points=tensor([[[(x, y) for y, x, _ in points]]], scale),
                input_labels=tensor([[[inside for *_, inside in points]]]).int(),
                input_boxes=None if box is None else tensor([[box[:, ::-1].ravel()]], scale),
                input_masks=None if last is None else tensor([[last]]),
                multimask_output=last is None,
            )
        logits, scores = answer.pred_masks[0, 0].cpu().numpy(), answer.iou_scores[0, 0].tolist()
        return [Answer(*pair) for pair in zip(logits, scores, strict=True)]


@lru_cache(maxsize=1)
def load(name: str) -> Any:
    """Return the model, on a GPU if there is one. A process loads it once."""
    folder = folder_of(name)
    import torch
    from transformers import Sam2Model
    from transformers.utils import logging

    logging.set_verbosity_error()  # It warns that these weights also serve a video model.
    bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        model, found = Sam2Model.from_pretrained(
            folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True
        )
    except Exception as error:  # Damaged files raise nearly every type.
        raise InputError(f"{folder} holds a damaged model ({error}); download it again.") from error
    finally:
        if bars:
            logging.enable_progress_bar()
    if found["missing_keys"]:
        raise InputError(f"{folder} holds the weights of another model; name one of SAM 2.1.")
    for layer in model.modules():
        # On one thread PyTorch sums a plain 1 x 1 convolution in another order than on several.
        # Dilation means nothing for such a kernel, and keeps it on one path.
        if isinstance(layer, torch.nn.Conv2d) and layer.kernel_size == (1, 1):
            layer.dilation = (2, 2)
    return model.to("cuda" if torch.cuda.is_available() else "cpu").eval()


def encode(name: str, rgb: Array) -> Encoding:
    """Run the encoder on (H, W, 3) uint8."""
    model = load(name)
    import torch

    square = Image.fromarray(rgb).resize((_INPUT, _INPUT), Image.Resampling.BILINEAR)
    values = (np.asarray(square, np.float32) / 255 - _MEAN) / _SPREAD
    with _inference():
        pixels = torch.from_numpy(values).permute(2, 0, 1)[None].to(model.device)
        return Encoding(model, [part.contiguous() for part in model.get_image_embeddings(pixels)])


@contextmanager
def _inference() -> Iterator[None]:
    """Use a power of two of threads. Other counts split tensors unevenly, which moves rounding."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1 << threads.bit_length() - 1)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(threads)
