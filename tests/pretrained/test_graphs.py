"""Our graphs against transformers, which segtool[oracle] installs."""

from dataclasses import replace

import numpy as np
import pytest
from examples import iou, sample
from numpy.testing import assert_allclose
from PIL import Image

from segtool.core.errors import InputError
from segtool.pretrained import memory, runtime, sam
from segtool.pretrained.catalogue import ENCODER, MODELS

transformers = pytest.importorskip("transformers")
import torch  # noqa: E402

from segtool.pretrained.download import downloaded  # noqa: E402

HORSE = sample("horse").image
# How the published sizes differ from the tiny one, in their config.json. The tests narrow them.
SIZES = {
    "small": {"blocks_per_stage": [1, 2, 11, 2], "global_attention_blocks": [7, 10, 13]},
    "base-plus": {
        "blocks_per_stage": [2, 3, 16, 3],
        "global_attention_blocks": [12, 16, 20],
        "num_attention_heads_per_stage": [2, 4, 8, 16],
        "window_positional_embedding_background_size": [14, 14],
    },
    "large": {
        "blocks_per_stage": [2, 6, 36, 4],
        "global_attention_blocks": [23, 33, 43],
        "num_attention_heads_per_stage": [2, 4, 8, 16],
        "window_size_per_stage": [8, 4, 16, 8],
    },
}


def pixels_for(side):
    square = np.asarray(Image.fromarray(HORSE).resize((side, side), Image.Resampling.BILINEAR))
    values = (square / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return torch.tensor(values.transpose(2, 0, 1)[None].copy(), dtype=torch.float32)


def saved_with_random_weights(model, folder):
    """Fresh models start with zeros and ones, which would hide a missing bias or scale."""
    torch.manual_seed(0)
    for weights in model.requires_grad_(False).parameters():
        weights += 0.05 * torch.randn_like(weights)
    model.eval().save_pretrained(folder)
    return str(folder)


def compare_sam(model, networks):
    """Return each prompt with the masks that both give."""
    pixels = pixels_for(1024)
    embeddings = model.get_image_embeddings(pixels)
    ours = networks.run(ENCODER, {"pixels": pixels.numpy()})
    for grid, theirs in zip(ours, embeddings, strict=True):
        assert_allclose(grid, theirs[0].permute(1, 2, 0), atol=1e-4 * theirs.abs().max().item())
    agreed = []
    previous = None
    for box in (None, np.array([[20.0, 30], [240, 220]]), None):
        theirs = model(
            image_embeddings=embeddings,
            input_points=torch.tensor([[[[520.0, 440], [40, 80]]]]),
            input_labels=torch.tensor([[[1, 0]]]),
            input_boxes=None if box is None else torch.tensor([[[120.0, 80, 880, 960]]]),
            input_masks=None if previous is None else torch.tensor(previous)[None, None],
            multimask_output=previous is None,
        )
        prompt = [(110, 130, True), (20, 10, False)], box, previous
        masks = sam.Encoding(networks, ours).masks(*prompt)
        logits = theirs.pred_masks[0, 0].numpy()
        assert_allclose([mask.logits for mask in masks], logits, atol=1e-4 * np.abs(logits).max())
        assert_allclose([mask.confidence for mask in masks], theirs.iou_scores[0, 0], atol=1e-4)
        agreed.append((prompt, masks))
        previous = max(masks, key=lambda mask: mask.confidence).logits
    return agreed


def test_sam_answers_as_transformers_does_and_the_quick_encoder_nearly():
    model = transformers.Sam2Model.from_pretrained(downloaded(MODELS["sam2"])[0].parent)
    quick = sam.encode("sam2", HORSE)
    for prompt, masks in compare_sam(model.requires_grad_(False), sam.load("sam2")):
        best = np.argmax([mask.confidence for mask in masks])
        assert iou(quick.masks(*prompt)[best].logits > 0, masks[best].logits > 0) > 0.98


@pytest.mark.parametrize("size", SIZES)
def test_the_other_sizes_of_sam_do_too(tmp_path, monkeypatch, size):
    monkeypatch.setenv("SEGTOOL_CACHE", str(tmp_path / "cache"))
    widths = [8, 16, 32, 64]
    backbone = transformers.Sam2HieraDetConfig(
        hidden_size=widths[0], embed_dim_per_stage=widths, **SIZES[size]
    )
    vision = transformers.Sam2VisionConfig(
        backbone_config=backbone, backbone_channel_list=widths[::-1]
    )
    model = transformers.Sam2Model(transformers.Sam2Config(vision_config=vision))
    compare_sam(model, runtime.Networks(saved_with_random_weights(model, tmp_path), "sam2"))


@pytest.fixture(scope="module")
def video_model():
    folder = downloaded(MODELS["sam2"])[0].parent
    return transformers.Sam2VideoModel.from_pretrained(folder).requires_grad_(False)


def run_video_model(model, mask):
    """Return what it stores of a prompted frame and of two later ones, and each frame's grids."""
    # A pointer's age counts in shares of 16 frames only if the clip has so many.
    video = torch.cat([pixels_for(1024).roll(40 * k, 3) for k in range(16)])
    session = transformers.Sam2VideoInferenceSession(video, 1024, 1024, dtype=torch.float32)
    session.add_mask_inputs(session.obj_id_to_idx(1), 0, torch.tensor(mask).float()[None, None])
    session.obj_with_new_inputs = [1]
    grids = []
    for k in range(3):
        model(session, frame_idx=k)
        *fine, coarse = session.cache.get_vision_features(k)["vision_feats"]
        flats = [*fine, coarse + model.no_memory_embedding]
        grids.append(
            [
                flat.reshape(side, side, -1).numpy()
                for flat, side in zip(flats, (256, 128, 64), strict=True)
            ]
        )
    stored = session.output_dict_per_obj[0]
    return stored["cond_frame_outputs"] | stored["non_cond_frame_outputs"], grids


def test_sams_memory_works_as_that_of_transformers_and_the_quick_one_nearly(
    video_model, tmp_path, monkeypatch
):
    mask = np.asarray(Image.fromarray(sample("horse").truth).resize((1024, 1024))) > 0
    projected = []  # They then drop a given mask's pointer if the decoder doubts that mask.
    video_model.object_pointer_proj.register_forward_hook(lambda *call: projected.append(call[2]))
    theirs, grids = run_video_model(video_model, mask)
    quick = [sam.Encoding(sam.load("sam2"), each) for each in grids]
    first = memory.memory_of(quick[0], mask)
    logits = memory.recalled(quick[1], [(1, first)], [], first.cells)
    assert iou(logits > 0, theirs[1]["pred_masks"][0, 0].numpy() > 0) > 0.97

    monkeypatch.setenv("SEGTOOL_CACHE", str(tmp_path))
    monkeypatch.setattr("segtool.pretrained.convert._IN_8_BITS", ())
    monkeypatch.setattr(memory, "_BLOCK", 1)
    exact = [sam.Encoding(runtime.Networks("sam2", "sam2"), each) for each in grids]
    first = memory.memory_of(exact[0], mask)
    stored = [theirs[k]["maskmem_features"][:, 0].float().numpy() for k in range(2)]
    assert_allclose(first.tokens.values, stored[0], rtol=2**-7, atol=1e-3)  # Theirs has 8 bits.
    pointers = [theirs[k]["object_pointer"].numpy().ravel() for k in range(2)]
    assert_allclose(first.pointer, projected[0].ravel(), atol=1e-3)
    first, second = (
        memory.Memory(replace(first.tokens, values=values), pointer, first.cells)
        for values, pointer in zip(stored, pointers, strict=True)
    )
    logits = memory.recalled(exact[2], [(2, first)], [second], first.cells)
    expected = theirs[2]["pred_masks"][0, 0].numpy()
    assert_allclose(logits, expected, atol=1e-3 * np.abs(expected).max())


def test_a_sam_without_memory_is_refused_for_tracking(tmp_path, monkeypatch):
    monkeypatch.setenv("SEGTOOL_CACHE", str(tmp_path / "cache"))
    model = transformers.Sam2Model(transformers.Sam2Config())
    with pytest.raises(InputError, match="cannot track"):
        memory.check_can_track(saved_with_random_weights(model, tmp_path))


def compare_dinov2(model, networks):
    pixels = pixels_for(518)
    theirs = model(pixels).last_hidden_state[0, 1:].numpy()
    (ours,) = networks.run(ENCODER, {"pixels": pixels.numpy()})
    assert_allclose(ours, theirs, atol=1e-4 * np.abs(theirs).max())
    assert np.corrcoef(networks.encode(HORSE)[0].ravel(), theirs.ravel())[0, 1] > 0.95


def test_dinov2_describes_patches_as_transformers_does():
    model = transformers.Dinov2Model.from_pretrained(downloaded(MODELS["dinov2"])[0].parent)
    compare_dinov2(model.requires_grad_(False), runtime.networks_of("dinov2", "dinov2"))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_dinov2_of_another_size_and_precision_does_too(tmp_path, monkeypatch, dtype):
    monkeypatch.setenv("SEGTOOL_CACHE", str(tmp_path / "cache"))
    config = transformers.Dinov2Config(
        hidden_size=32, num_hidden_layers=2, num_attention_heads=2, image_size=224, qkv_bias=False
    )
    model = transformers.Dinov2Model(config).to(dtype)
    folder = saved_with_random_weights(model, tmp_path)
    compare_dinov2(model.float(), runtime.Networks(folder, "dinov2"))


def test_a_variant_that_is_not_built_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("SEGTOOL_CACHE", str(tmp_path / "cache"))
    config = transformers.Dinov2Config(hidden_size=24, num_hidden_layers=1, hidden_act="relu")
    folder = saved_with_random_weights(transformers.Dinov2Model(config), tmp_path)
    with pytest.raises(InputError, match="hidden_act to relu"):
        runtime.Networks(folder, "dinov2")
