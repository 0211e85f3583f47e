"""Export safetensors to ONNX. store.py runs this once, in a process of its own:

python -m segtool.pretrained.convert KIND SOURCE TARGET

The networks are transformers' own. The functions here only say what goes in and what comes out.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import onnx
import torch
import transformers
from onnxruntime.quantization import quantize_dynamic

from segtool.core.errors import InputError, sentence_for
from segtool.pretrained.catalogue import (
    ENCODER,
    KINDS,
    ONE_MASK_DECODER,
    QUANTISED,
    THREE_MASK_DECODER,
)

# A network's file name, its function, an example of each input, and the axes that may vary.
_Network: TypeAlias = tuple[str, Callable[..., Any], dict[str, Any], dict[str, Any]]


def _sam2(model: Any, pixels: Any) -> Iterator[_Network]:
    yield ENCODER, model.get_image_embeddings, {"pixels": pixels}, {}

    def decoder(several: bool) -> Callable[..., Any]:
        def decode(fine: Any, middle: Any, coarse: Any, points: Any, labels: Any, last: Any) -> Any:
            prompts = model.prompt_encoder
            sparse, blank = prompts(points[None, None], labels[None, None], None, None)
            dense = torch.where(last.any(), prompts.mask_embed(last[None, None]), blank)
            places = model.get_image_wide_positional_embeddings()
            outputs = model.mask_decoder(coarse, places, sparse, dense, several, [fine, middle])
            return outputs[0][0, 0], outputs[1][0, 0]

        return decode

    sizes = zip((32, 64, 256), model.backbone_feature_sizes, strict=True)
    images = [torch.zeros(1, channels, *size) for channels, size in sizes]
    inputs = dict(zip(("fine", "middle", "coarse"), images, strict=True))
    inputs |= {"points": torch.zeros(3, 2), "labels": torch.ones(3, dtype=torch.int64)}
    inputs["last"] = torch.zeros(model.prompt_encoder.mask_input_size)  # Zeros stand for none.
    for name in (THREE_MASK_DECODER, ONE_MASK_DECODER):
        axes = {"points": {0: "points"}, "labels": {0: "points"}}
        yield name, decoder(name == THREE_MASK_DECODER), inputs, axes


def _dinov2(model: Any, pixels: Any) -> Iterator[_Network]:
    yield ENCODER, lambda batch: model(batch).last_hidden_state[0, 1:], {"pixels": pixels}, {}


_NETWORKS = {"sam2": _sam2, "dinov2": _dinov2}


def _fused_attention(
    _: Any, query: Any, key: Any, value: Any, *__: Any, scaling: float, **___: Any
) -> Any:
    """Leave attention to ONNX Runtime's own kernel, which never holds all pairs of tokens."""
    rows = [each.transpose(1, 2).flatten(2) for each in (query, key, value)]
    attributes = {"num_heads": query.shape[1], "scale": scaling}
    result = torch.onnx.ops.symbolic(
        "com.microsoft::MultiHeadAttention",
        rows,
        attributes,
        dtype=query.dtype,
        shape=rows[0].shape,
        version=1,
    )
    return result.unflatten(2, (query.shape[1], -1)), None


def convert(kind: str, source: Path, target: Path) -> None:
    """Write a model's networks into a folder, and its encoder once more with 8-bit weights."""
    model = _loaded(KINDS[kind].loader, source)
    side = KINDS[kind].side
    transformers.AttentionInterface.register("fused", _fused_attention)
    model.set_attn_implementation("fused")
    for name, function, inputs, axes in _NETWORKS[kind](model, torch.zeros(1, 3, side, side)):
        module = torch.nn.Module()
        module.model = model
        module.forward = function
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            target / name,
            input_names=list(inputs),
            dynamic_shapes=tuple(map(axes.get, inputs)) if axes else None,
            dynamo=True,
            external_data=False,
            verbose=False,
        )
    # With all 8 bits, sums saturate on processors without VNNI, so results would differ by machine.
    quantize_dynamic(
        target / ENCODER,
        target / QUANTISED,
        ["MatMul"],
        per_channel=True,
        reduce_range=True,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},  # What attention gives.
    )


def _loaded(loader: str, source: Path) -> Any:
    try:
        model, loading = getattr(transformers, loader).from_pretrained(
            source, use_safetensors=True, dtype=torch.float32, output_loading_info=True
        )
    except Exception as error:  # Damaged files raise nearly every type.
        raise InputError(f"{source} holds a damaged model ({error}); download it again.") from error
    if loading["missing_keys"]:
        raise InputError(f"{source} holds the weights of another model than {loader}.")
    return model.eval().requires_grad_(False)


if __name__ == "__main__":
    try:
        convert(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
    except Exception as failure:
        sys.exit(" ".join(sentence_for(failure).split()))  # The last line is what a user sees.
