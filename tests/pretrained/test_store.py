"""Downloading, converting and caching models. They run where segtool[onnx] is installed."""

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

import pytest
from examples import SEGTOOL, sample
from numpy.testing import assert_array_equal

from segtool.core.errors import CallError, InputError
from segtool.pretrained import runtime, sam, store
from segtool.pretrained.catalogue import ENCODER, MODELS

pytest.importorskip("onnx")
from segtool.pretrained.download import downloaded

SEGMENT = ["segment", "photo.png", "strokes.png", "-o", "mask.png", "--pretrained"]


@pytest.fixture
def converter(tmp_path, monkeypatch):
    """Stand in for the converter, with a folder `own` to convert."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEGTOOL_CACHE", "cache")
    Path("own").mkdir()
    for name in ("config.json", "model.safetensors"):
        Path("own", name).write_text("given")

    def convert(kind, source, target):
        time.sleep(0.2)
        (target / ENCODER).write_text("converted")

    with patch("segtool.pretrained.convert.convert", side_effect=convert) as mock:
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


def test_another_format_and_another_kind_are_named(converter):
    folder = store.converted("own", "sam2")
    for name, kind in ((str(folder), "dinov2"), ("dinov2", "sam2")):
        with pytest.raises(CallError, match=f"name {kind}"):
            store.converted(name, kind)
    for version, said in ((store.FORMAT + 1, "later segtool"), (1, "convert the model again")):
        (folder / store.MANIFEST).write_text(json.dumps({"format": version}))
        with pytest.raises(InputError, match=said):
            store.converted(str(folder), "sam2")


def test_a_failed_conversion_leaves_nothing_and_can_be_repeated(converter):
    working = converter.side_effect
    converter.side_effect = OSError(errno.ENOSPC, "No space left on device")
    with pytest.raises(InputError, match=r"No space.*SEGTOOL_CACHE"):
        store.converted("own", "sam2")
    assert not [path for path in Path("cache").glob("*/*") if path.is_dir()]
    converter.side_effect = working
    assert (store.converted("own", "sam2") / ENCODER).exists()


@pytest.mark.parametrize("missing", ["onnxruntime", "onnx"])
def test_without_the_extra_the_message_is_its_command(run, files, monkeypatch, missing):
    monkeypatch.setenv("SEGTOOL_CACHE", "empty")
    monkeypatch.setitem(sys.modules, missing, None)
    runtime._networks.cache_clear()
    assert 'pip install ".[onnx]"' in run(*SEGMENT, "sam2", status=2).err


def run_without(absent, model, **environment):
    code = f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
    code += "from segtool.cli import main; main()"
    call = [sys.executable, "-c", code, *SEGMENT, model]
    subprocess.run(call, env=os.environ | environment, check=True)


def test_converting_needs_no_pytorch_and_its_result_needs_no_converter(run, files):
    run_without(["torch", "transformers"], "sam2", SEGTOOL_CACHE="fresh")
    (folder,) = Path("fresh").glob("*/*tiny")
    for model in (folder, "sam2"):
        run_without(["onnx", "huggingface_hub"], model, SEGTOOL_CACHE="fresh")


def test_wrong_weights_and_failed_downloads_are_explained(run, files, monkeypatch):
    weights = downloaded(MODELS["sam2"])[0].parent
    monkeypatch.setenv("SEGTOOL_CACHE", "cache")
    assert "sam2-large" in run(*SEGMENT, "sam9", status=2).err
    Path("model").mkdir()
    shutil.copy(weights / "config.json", "model")
    assert "no model.safetensors" in run(*SEGMENT, "model", status=1).err
    Path("model/model.safetensors").write_text("cut short")
    said = run(*SEGMENT, "model", status=1).err
    assert "Converting" in said and "damaged" in said
    shutil.copy(downloaded(MODELS["dinov2"])[1], "model")
    assert "another model" in run(*SEGMENT, "model", status=1).err
    empty = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(Path("empty").absolute())}
    failed = subprocess.run([*SEGTOOL, *SEGMENT, "sam2"], env=empty, capture_output=True)
    assert b"could not be downloaded" in failed.stderr


def test_the_models_logits_do_not_depend_on_the_thread_count():
    found = []
    for threads in (1, 3):
        with patch.object(runtime, "thread_count", return_value=threads):
            networks, points = runtime.Networks("sam2", "sam2"), [(110, 110, True)]
            encoding = sam.Encoding(networks, networks.encode(sample("horse").image))
            found.append(
                encoding.masks(points, previous=encoding.masks(points)[0].logits)[0].logits
            )
    assert_array_equal(*found)
