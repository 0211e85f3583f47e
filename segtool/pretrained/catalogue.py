"""The models that --pretrained knows. One more of a kind is one row."""

from dataclasses import dataclass

# The files of a checkpoint, and of a converted model.
CONFIG = "config.json"
WEIGHTS = "model.safetensors"
ENCODER = "encoder.onnx"
QUANTISED = "encoder-int8.onnx"
THREE_MASK_DECODER = "decoder-three-masks.onnx"
ONE_MASK_DECODER = "decoder-one-mask.onnx"
TRACKING_DECODER = "decoder-tracking.onnx"
MEMORY_ENCODER = "memory-encoder-int8.onnx"
MEMORY_ATTENTION = "memory-attention-int8.onnx"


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


@dataclass(frozen=True)
class Checkpoint:
    """One revision of a repository on Hugging Face, with the SHA-256 of its two files."""

    kind: str
    repository: str
    revision: str
    config_sha256: str
    weights_sha256: str


MODELS = {
    "sam2-tiny": Checkpoint(
        "sam2",
        "facebook/sam2.1-hiera-tiny",
        "de431c4043854a71d8101e17995dfe596bf101a5",
        "860aff9751b139d83a4ad7df1e5535416fded533e0ead02625edbefcb9953cce",
        "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
    ),
    "sam2-small": Checkpoint(
        "sam2",
        "facebook/sam2.1-hiera-small",
        "ee5bba1d82bb8749febdf90f45e84b687142ba03",
        "97ff9f65b76d107acda4247885f0a5555d0048850ae3c5f97183df289aaecde9",
        "0a4067b11ce1e23d5229203f11c718a823060d15a4b23fa2372a7d4b77cbbc60",
    ),
    "sam2-base-plus": Checkpoint(
        "sam2",
        "facebook/sam2.1-hiera-base-plus",
        "b7320756a13354e7530a63935656d35b2f91a290",
        "8e24a93b6a40d4dad86eaec383ce7b4044f37ec6360136460f5ff2ce55f87390",
        "2012733a0de5d03efd1bba550a2847c4551be9ef2e0d497c83074df66189f780",
    ),
    "sam2-large": Checkpoint(
        "sam2",
        "facebook/sam2.1-hiera-large",
        "665f8e2ad61cf5f53d65644ff27c8ee525124610",
        "00446988cf4d617118d2d347eabe2c46aebed744628facdd540508be30b69ec3",
        "dc407dce21301fd94abb395c5099b4f2c455fdc8a8f261ac3d0ea6d4cd197230",
    ),
    "dinov2": Checkpoint(
        "dinov2",
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "1809f83e3bdb1609a501a610ad4a742f4fd8ae44d72ca4aa0df52d1f2ac8628d",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
}
MODELS["sam2"] = MODELS["sam2-tiny"]
