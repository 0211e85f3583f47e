"""Photos and masks, as cameras, scanners and editors save them."""

import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from examples import disc_example, save
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

from segtool.core.errors import InputError
from segtool.io.images.read import read_image
from segtool.io.masks import read_mask

IMAGE, _, TRUTH = disc_example()
DEEP = np.random.default_rng(0).integers(65536, size=(20, 30, 7), dtype=np.uint16)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_photos_come_out_upright(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x112] = orientation
    path = save(tmp_path / f"a.{suffix}", IMAGE, exif=exif)
    with Image.open(path) as image:
        assert_array_equal(read_image(path).pixels, ImageOps.exif_transpose(image))


def test_a_tiff_comes_out_upright(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.rot90(IMAGE), extratags=[(274, "H", 1, 6, True)])
    assert_array_equal(read_image(tmp_path / "a.tif").pixels, IMAGE)


@pytest.mark.parametrize(
    "mode, suffix",
    [
        ("P", "png"),
        ("P", "gif"),
        ("P", "tif"),
        ("CMYK", "jpg"),
        ("CMYK", "tif"),
        ("RGBA", "png"),
        ("RGB", "bmp"),
    ],
)
def test_colour_modes_give_their_colours(tmp_path, mode, suffix):
    image = Image.fromarray(IMAGE).convert(mode)
    image.save(tmp_path / f"a.{suffix}", quality=100) if suffix == "jpg" else image.save(
        tmp_path / f"a.{suffix}"
    )
    found = read_image(tmp_path / f"a.{suffix}").pixels
    assert np.abs(found.astype(int) - np.array(image.convert("RGB"))).mean() < 1


@pytest.mark.parametrize("bands", [1, 3])
def test_sixteen_bit_png_keeps_every_bit(tmp_path, bands):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(DEEP[..., :bands].copy()))
    assert_array_equal(read_image(tmp_path / "a.png").pixels, DEEP[..., :bands])


def test_a_decoders_chatter_is_not_shown(tmp_path):
    # libpng warns about any interlaced file. With one pixel, only the header's flag differs.
    png = bytearray(imagecodecs.png_encode(DEEP[:1, :1, :3].copy()))
    png[28] = 1
    png[29:33] = zlib.crc32(png[12:29]).to_bytes(4)
    (tmp_path / "a.png").write_bytes(png)
    script = (
        "import pathlib, segtool.io.images.read as r;"
        "print(r.decode(pathlib.Path('a.png')).pixels.tolist())"
    )
    ran = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert (ran.stdout.strip(), ran.stderr) == (str(DEEP[:1, :1, :3].tolist()), "")


@pytest.mark.parametrize(
    "stored, options, expected",
    [
        (DEEP[..., :3], {"compression": "lzw"}, DEEP[..., :3]),
        (DEEP[..., :3], {"byteorder": ">", "bigtiff": True, "tile": (16, 16)}, DEEP[..., :3]),
        (DEEP[..., 0] / -7, {}, DEEP[..., :1] / -7),
        (DEEP[..., 0], {"photometric": "miniswhite"}, ~DEEP[..., :1]),
        (DEEP, {"photometric": "minisblack", "planarconfig": "contig"}, DEEP),
        (DEEP.transpose(2, 0, 1), {"photometric": "minisblack", "planarconfig": "separate"}, DEEP),
        (DEEP.transpose(2, 0, 1), {"imagej": True, "metadata": {"axes": "CYX"}}, DEEP),
    ],
)
def test_scientific_tiffs_keep_their_values(tmp_path, stored, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    assert_array_equal(read_image(tmp_path / "a.tif").pixels, expected)


def test_a_stack_needs_a_page(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, DEEP.transpose(2, 0, 1), photometric="minisblack")
    with pytest.raises(InputError, match=r"7 pages.*--page"):
        read_image(path)
    assert_array_equal(read_image(path, "2").pixels, DEEP[..., 1:2])
    assert_array_equal(read_image(path, "all").pixels, DEEP)


def test_the_content_decides_the_format_not_the_name(tmp_path):
    path = save(tmp_path / "a.jpg", IMAGE, format="tiff")
    assert_array_equal(read_image(path).pixels, IMAGE)


def test_what_lies_under_clear_pixels_does_not_show(tmp_path):
    path = save(tmp_path / "a.png", np.dstack([IMAGE, TRUTH * np.uint8(255)]))
    assert len(np.unique(read_image(path).flattened()[~TRUTH])) == 1


@pytest.mark.parametrize("side", [16_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    content = bytearray(save(tmp_path / "a.png", IMAGE).read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match="250,000,000"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_file_cut_short_is_refused(tmp_path, suffix, share):
    path = save(tmp_path / f"a.{suffix}", IMAGE)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=rf"a\.{suffix} is (damaged|not an image)"):
        read_image(path)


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
    assert_array_equal(read_mask(save(tmp_path / name, pixels)) > 0, TRUTH)


def test_an_optimised_black_and_white_mask_is_read_by_colour(tmp_path):
    image = Image.fromarray((~TRUTH).astype(np.uint8))
    image.putpalette([255, 255, 255, 0, 0, 0])
    image.save(tmp_path / "a.png")
    assert_array_equal(read_mask(tmp_path / "a.png") > 0, TRUTH)


def test_ids_in_a_jpeg_are_refused(tmp_path):
    with pytest.raises(InputError, match="lossy"):
        read_mask(save(tmp_path / "a.jpg", TRUTH.astype(np.uint8) + 1))
