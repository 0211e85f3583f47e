"""Truth and predicted masks, as other tools save them."""

from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from examples import disc_example, save
from numpy.testing import assert_array_equal
from scipy import ndimage

from segtool.core.errors import InputError
from segtool.io.annotations.masks import read_mask

IMAGE, STROKES, TRUTH = disc_example()
SOFT = ndimage.gaussian_filter(TRUTH * 1.0, 1.2)
INVERTING = np.tile(np.arange(255, -1, -1, dtype=np.uint16) * 257, (3, 1))


def indexed(path, indices, palette):
    image = PIL.Image.fromarray(indices.astype(np.uint8))
    image.putpalette(np.uint8(palette).repeat(3).tobytes())
    image.save(path)


def pgm(path, ids):
    path.write_bytes(b"P5 80 60 %d " % ids.max() + ids.astype(np.uint8).tobytes())


@pytest.mark.parametrize(
    "name, pixels",
    [
        ("jpeg.jpg", TRUTH),
        ("ones.png", TRUTH.astype(np.uint8)),
        ("deep.png", TRUTH * np.uint16(65535)),
        ("float.tif", TRUTH.astype(np.float32)),
        ("rgb.png", TRUTH[..., None] * np.uint8([255, 255, 255])),
        ("red.png", TRUTH[..., None] * np.uint8([128, 0, 0])),
        ("alpha.png", TRUTH[..., None] * np.uint8([0, 0, 0, 255])),
    ],
)
def test_two_class_masks_read_alike(tmp_path, name, pixels):
    assert_array_equal(read_mask(save(tmp_path / name, pixels)).ids > 0, TRUTH)


def test_ids_in_a_jpeg_are_refused(tmp_path):
    with pytest.raises(InputError, match="lossy"):
        read_mask(save(tmp_path / "a.jpg", TRUTH.astype(np.uint8) + 1))


@pytest.mark.parametrize(
    "name, write",
    [
        ("white-is-zero.tif", partial(tifffile.imwrite, photometric="miniswhite")),
        ("lookup-table.tif", partial(tifffile.imwrite, colormap=INVERTING)),
        ("white-first.png", partial(indexed, palette=[255, 0, 128])),
        ("small-maxval.pgm", pgm),
    ],
)
def test_values_are_ids_however_they_look(run, tmp_path, name, write):
    for truth in (TRUTH, ~TRUTH):
        write(tmp_path / name, truth.astype(np.uint8))
        assert_array_equal(read_mask(Path(name)).ids, truth)
    write(tmp_path / name, STROKES)
    call = ["segment", save("p.png", IMAGE), name, "-o", "m.png", "--truth", save("t.png", TRUTH)]
    assert run(*call, "--json").json["iou"] > 0.97


def test_a_boolean_tiff_and_a_reindexed_black_and_white_mask(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", TRUTH)
    indexed(tmp_path / "a.png", 2 - TRUTH, [90, 255, 0])
    for name in ("a.tif", "a.png"):
        assert_array_equal(read_mask(tmp_path / name).ids > 0, TRUTH)


@pytest.mark.parametrize(
    "name, pixels",
    [
        ("soft.png", np.uint8(np.rint(255 * SOFT))),
        ("few-levels.png", np.uint8(np.rint(3 * SOFT) * 85)),
        ("deep.png", np.uint16(65535 * SOFT)),
        ("float.tif", np.float32(SOFT)),
        ("rgb.png", np.uint8(np.rint(255 * SOFT))[..., None].repeat(3, axis=2)),
        ("cut-out.png", np.dstack([IMAGE, np.uint8(np.rint(255 * SOFT))])),
        ("grey-cut-out.png", np.dstack([IMAGE[..., 0], np.uint8(np.rint(255 * SOFT))])),
        ("lossy-cut-out.webp", np.dstack([IMAGE, np.uint8(np.rint(255 * SOFT))])),
    ],
)
def test_soft_masks_and_cut_outs_are_cut_at_a_half(tmp_path, name, pixels):
    assert ((read_mask(save(tmp_path / name, pixels)).ids == 255) != (SOFT > 0.5)).sum() < 3


@pytest.mark.parametrize(
    "ids", [(0, 85, 170, 255), (0, 128, 255), (0, 1, 2, 255), range(0, 256, 15)]
)
def test_classes_in_flat_greys_are_not_taken_for_a_ramp(tmp_path, ids):
    mask = np.uint8(ids).repeat(6)[None].repeat(20, axis=0)
    assert_array_equal(read_mask(save(tmp_path / "a.png", mask)).ids, mask)


@pytest.mark.parametrize("no_data, pcr", [(-9999, 1), (0, 0.875)])
def test_a_truths_no_data_is_not_scored_unless_it_is_its_only_background(run, no_data, pcr):
    pytest.importorskip("rasterio")
    truth, mask = TRUTH.astype(np.int16), TRUTH.copy()
    truth[:, 70:], mask[:, 70:] = no_data, True
    tifffile.imwrite("t.tif", truth, extratags=[(42113, "s", 0, str(no_data), True)])
    assert run("evaluate", save("m.png", mask), "t.tif", "--json").json["pcr"] == pcr
