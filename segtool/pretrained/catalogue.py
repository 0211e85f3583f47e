"""The models that --pretrained knows. One more of a kind is one row."""

from dataclasses import dataclass

# The files of a checkpoint, and of a converted model.
CONFIG = "config.json"
WEIGHTS = "model.safetensors"
ENCODER = "encoder.onnx"
QUANTISED = "encoder-int8.onnx"
THREE_MASK_DECODER = "guesses.onnx"
ONE_MASK_DECODER = "answer.onnx"


@dataclass(frozen=True)
class Kind:
    """A family of networks.

    Attributes:
        side: Of its square input.
        use: What it serves, as a message says it.
        decoders: Its files beside the encoder's.
    """

    side: int
    use: str
    decoders: tuple[str, ...] = ()


KINDS = {
    "sam2": Kind(1024, "segmenting from prompts", (THREE_MASK_DECODER, ONE_MASK_DECODER)),
    "dinov2": Kind(518, "`segtool train`"),
}
# Each name's kind, and its repository on Hugging Face.
MODELS = {
    "sam2": ("sam2", "facebook/sam2.1-hiera-tiny"),
    "sam2-tiny": ("sam2", "facebook/sam2.1-hiera-tiny"),
    "sam2-small": ("sam2", "facebook/sam2.1-hiera-small"),
    "sam2-base-plus": ("sam2", "facebook/sam2.1-hiera-base-plus"),
    "sam2-large": ("sam2", "facebook/sam2.1-hiera-large"),
    "dinov2": ("dinov2", "facebook/dinov2-small"),
}
