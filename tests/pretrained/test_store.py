"""Converting and caching models. The tests with a real one run where segtool[deep] is installed."""

import errno
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from examples import SEGTOOL, iou, sample
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from segtool.core.errors import CallError, InputError
from segtool.pretrained import runtime, sam, store
from segtool.pretrained.catalogue import ENCODER, MODELS

SEGMENT = ["segment", "photo.png", "strokes.png", "-o", "mask.png", "--pretrained"]


@pytest.fixture
def converter(tmp_path, monkeypatch):
    """Stand in for the libraries and the converting process, with a folder `own` to convert."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEGTOOL_CACHE", "cache")
    monkeypatch.setattr(store, "find_spec", lambda _: True)
    Path("own").mkdir()
    for name in ("config.json", "model.safetensors"):
        Path("own", name).write_text("given")

    def convert(call, **_):
        time.sleep(0.2)
        Path(call[-1], ENCODER).write_text("converted")
        return subprocess.CompletedProcess(call, 0)

    with patch.object(store.subprocess, "run", side_effect=convert) as mock:
        yield mock


def test_several_at_once_convert_once_and_other_weights_again(converter):
    with ThreadPoolExecutor(3) as pool:
        (folder,) = set(pool.map(store.converted, ["own"] * 3, ["sam2"] * 3))
    assert converter.call_count == 1
    Path("own/model.safetensors").write_text("other")
    assert store.converted("own", "sam2") != folder


@pytest.mark.parametrize("file", [ENCODER, store.MANIFEST])
def test_a_damaged_cache_is_made_again_and_a_damaged_copy_is_refused(converter, file):
    folder = store.converted("own", "sam2")
    (folder / file).write_text("converter")
    shutil.copytree(folder, "copy")
    assert (store.converted("own", "sam2") / ENCODER).read_text() == "converted"
    assert converter.call_count == 2
    with pytest.raises(InputError, match="damaged"):
        store.converted("copy", "sam2")


def test_a_later_format_and_another_kind_are_named(converter):
    folder = store.converted("own", "sam2")
    for name, kind in ((str(folder), "dinov2"), ("dinov2", "sam2")):
        with pytest.raises(CallError, match=f"name {kind}"):
            store.converted(name, kind)
    (folder / store.MANIFEST).write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="later segtool"):
        store.converted(str(folder), "sam2")


@pytest.mark.parametrize(
    ("outcome", "said"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), "No space.*SEGTOOL_CACHE"),
        ([subprocess.CompletedProcess([], 1, "", "warned\nNo space left\n")], r"\. No space left$"),
        ([subprocess.CompletedProcess([], -9, "", "warned")], "memory"),
    ],
)
def test_a_failed_conversion_leaves_nothing_and_can_be_repeated(converter, outcome, said):
    working, converter.side_effect = converter.side_effect, outcome
    with pytest.raises(InputError, match=said):
        store.converted("own", "sam2")
    assert not [path for path in Path("cache").glob("*/*") if path.is_dir()]
    converter.side_effect = working
    assert (store.converted("own", "sam2") / ENCODER).exists()


@pytest.mark.parametrize("missing", ["onnxruntime", "torch"])
def test_without_the_extra_the_message_is_its_command(run, files, monkeypatch, missing):
    monkeypatch.setenv("SEGTOOL_CACHE", "empty")
    monkeypatch.setitem(sys.modules, missing, None)
    runtime.networks_of.cache_clear()
    assert 'pip install ".[deep]"' in run(*SEGMENT, "sam2", status=2).err


@pytest.fixture
def torch():
    pytest.importorskip("transformers")
    return pytest.importorskip("torch")


def pixels_for(torch, image, side):
    square = np.asarray(Image.fromarray(image).resize((side, side), Image.Resampling.BILINEAR))
    values = (square / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return torch.tensor(values.transpose(2, 0, 1)[None].copy(), dtype=torch.float32)


def test_converted_sam_answers_as_transformers_does(torch):
    from transformers import Sam2Model

    image, networks = sample("horse").image, sam.load("sam2")
    model = Sam2Model.from_pretrained(store.weights_of(MODELS["sam2"][1])).requires_grad_(False)
    pixels = pixels_for(torch, image, 1024)
    embeddings = model.get_image_embeddings(pixels)
    exact = sam.Encoding(networks, networks.run(ENCODER, {"pixels": pixels.numpy()}))
    quantised, previous = sam.encode("sam2", image), None
    for box in (None, np.array([[20.0, 30], [240, 220]])):
        theirs = model(
            image_embeddings=embeddings,
            input_points=torch.tensor([[[[520.0, 440], [40, 80]]]]),
            input_labels=torch.tensor([[[1, 0]]]),
            input_boxes=None if box is None else torch.tensor([[[120.0, 80, 880, 960]]]),
            input_masks=None if previous is None else torch.tensor(previous)[None, None],
            multimask_output=previous is None,
        )
        asked = [(110, 130, True), (20, 10, False)], box, previous
        logits, scores = theirs.pred_masks[0, 0].numpy(), theirs.iou_scores[0, 0].numpy()
        assert_allclose([mask.logits for mask in exact.masks(*asked)], logits, atol=0.02)
        assert_allclose([mask.confidence for mask in exact.masks(*asked)], scores, atol=1e-3)
        previous = logits[scores.argmax()]
        assert iou(quantised.masks(*asked)[scores.argmax()].logits > 0, previous > 0) > 0.98


def test_converted_dinov2_describes_patches_as_transformers_does(torch):
    from transformers import Dinov2Model

    image = sample("horse").image
    model = Dinov2Model.from_pretrained(store.weights_of(MODELS["dinov2"][1])).requires_grad_(False)
    theirs = model(pixels_for(torch, image, 518)).last_hidden_state[0, 1:].numpy()
    (ours,) = runtime.networks_of("dinov2", "dinov2").encode(image)
    assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.95


def test_a_converted_folder_needs_neither_the_converters_nor_the_network(run, files, torch):
    shutil.copytree(sam.load("sam2").folder, "copied")
    absent = ["torch", "transformers", "onnx", "huggingface_hub"]
    code = f"import sys; sys.modules.update(dict.fromkeys({absent})); import segtool.__main__"
    for name in ("copied", "sam2"):
        subprocess.run([sys.executable, "-c", code, *SEGMENT, name], check=True)


def test_wrong_weights_and_failed_downloads_are_explained(run, files, torch, monkeypatch):
    weights = store.weights_of(MODELS["sam2"][1])
    monkeypatch.setenv("SEGTOOL_CACHE", "cache")
    assert "sam2-large" in run(*SEGMENT, "sam9", status=2).err
    Path("model").mkdir()
    shutil.copy(weights / "config.json", "model")
    assert "no model.safetensors" in run(*SEGMENT, "model", status=1).err
    Path("model/model.safetensors").write_text("cut short")
    said = run(*SEGMENT, "model", status=1).err
    assert "Converting" in said and "damaged" in said
    empty = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(Path("empty").absolute())}
    failed = subprocess.run([*SEGTOOL, *SEGMENT, "sam2"], env=empty, capture_output=True)
    assert b"could not be downloaded" in failed.stderr


def test_the_models_logits_do_not_depend_on_the_thread_count(torch):
    found = []
    for threads in (1, 3):
        with patch.object(runtime, "thread_count", return_value=threads):
            networks, points = runtime.Networks("sam2", "sam2"), [(110, 110, True)]
            encoding = sam.Encoding(networks, networks.encode(sample("horse").image))
            found.append(
                encoding.masks(points, previous=encoding.masks(points)[0].logits)[0].logits
            )
    assert_array_equal(*found)
