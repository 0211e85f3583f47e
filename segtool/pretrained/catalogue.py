"""The models that --pretrained knows. One more of a kind is one row."""

from dataclasses import dataclass

ENCODER = "encoder.onnx"
QUANTISED = "encoder-int8.onnx"
THREE_MASK_DECODER = "guesses.onnx"
ONE_MASK_DECODER = "answer.onnx"


@dataclass(frozen=True)
class Kind:
    """A family of networks.

    Attributes:
        loader: transformers' class for it.
        side: Of its square input.
        use: What it serves, as a message says it.
    """

    loader: str
    side: int
    use: str


KINDS = {
    "sam2": Kind("Sam2Model", 1024, "segmenting from prompts"),
    "dinov2": Kind("Dinov2Model", 518, "`segtool train`"),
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
