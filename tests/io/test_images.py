"""Photos and masks, as cameras, scanners and editors save them."""

import io
import itertools
import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from examples import ROOT, disc_example, load, painted, save
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from segtool.core.errors import InputError
from segtool.core.notes import collecting
from segtool.io.images.read import read_image

IMAGE, STROKES, TRUTH = disc_example()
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


def test_a_stack_is_a_volume_a_page_or_bands(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, DEEP.transpose(2, 0, 1), photometric="minisblack")
    with collecting():
        assert_array_equal(read_image(path).pixels[..., 0], DEEP.transpose(2, 0, 1))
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


def cmyk_profile():
    """A press whose only colours are the corners of a table: far from ideal inks."""
    corners = np.array(list(itertools.product((0, 1), repeat=4)))
    lab = np.array([255, 128, 128]) + corners @ [
        [-40, -25, -30],
        [-50, 45, 0],
        [-10, 0, 50],
        [-140, 0, 0],
    ]
    ramp, unit = bytes(range(256)), np.eye(3, dtype=">i4") * 65536
    table = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + unit.astype(">i4").tobytes()
    table += ramp * 4 + lab.astype(np.uint8).tobytes() + ramp * 3
    header = struct.pack(
        ">I4xI4s4s4s12x4s28x3I48x",
        144 + len(table),
        0x02100000,
        b"prtr",
        b"CMYK",
        b"Lab ",
        b"acsp",
        63190,
        65536,
        54061,
    )
    return header + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_profiled_cmyk_looks_as_in_a_viewer_and_takes_a_painted_copy(run, suffix):
    Image.fromarray(IMAGE).convert("CMYK").save(f"a.{suffix}", icc_profile=cmyk_profile())
    with Image.open(f"a.{suffix}") as stored:
        press, screen = io.BytesIO(cmyk_profile()), ImageCms.createProfile("sRGB")
        shown = np.array(ImageCms.profileToProfile(stored, press, screen, outputMode="RGB"))
    assert np.abs(shown.astype(int) - IMAGE).mean() > 20
    paints = np.uint8([(0, 0, 0), (0, 255, 0), (255, 0, 0)])[STROKES]
    copy = save("s.png", np.where(STROKES[..., None], paints, shown))
    run("segment", f"a.{suffix}", copy, "-o", "m.png", "--cutout", "c.png")
    assert np.abs(load("c.png")[20:30, 25:35, :3].astype(int) - shown[20:30, 25:35]).max() <= 2


@pytest.mark.parametrize("kind", ["cielab", "cielab16", "icclab", "ycbcr", "ycbcr jpeg"])
def test_other_colour_spaces_give_their_colours(tmp_path, kind):
    flat = painted(TRUTH, noise=0)
    spaces = [ImageCms.createProfile(name) for name in ("sRGB", "LAB")]
    lab = np.array(ImageCms.profileToProfile(Image.fromarray(flat), *spaces, outputMode="LAB"))
    stored, options = {
        "cielab": (lab, {}),
        "cielab16": (lab * np.uint16([257, 256, 256]), {}),
        "icclab": (lab + np.uint8([0, 128, 128]), {}),
        "ycbcr": (np.array(Image.fromarray(flat).convert("YCbCr")), {"subsampling": (1, 1)}),
        "ycbcr jpeg": (flat, {"compression": "jpeg", "photometric": "rgb"}),
    }[kind]
    tifffile.imwrite(tmp_path / "a.tif", stored, **{"photometric": kind.strip("16")} | options)
    found = read_image(tmp_path / "a.tif").rgb.astype(int)
    assert np.abs(found - flat)[[26, 55], [30, 70]].max() <= 3


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_cut_out_keeps_a_tiffs_profile_and_colours(run, dtype):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    tifffile.imwrite("a.tif", IMAGE * dtype(np.iinfo(dtype).max // 255), iccprofile=profile)
    run("segment", "a.tif", save("s.png", STROKES), "-o", "m.png", "--cutout", "c.png")
    with Image.open("c.png") as cut:
        assert (cut.info["icc_profile"], cut.getpixel((30, 26))[:3]) == (
            profile,
            tuple(IMAGE[26, 30]),
        )


@pytest.mark.parametrize(
    "content",
    [
        b"P6 30 20 65535 " + DEEP[..., :3].astype(">u2").tobytes(),
        b"P3\n# plain\n30 20\n65535\n" + " ".join(map(str, DEEP[..., :3].flat)).encode(),
        # Without room for noise, old versions grow their buffer and return its stray end too.
        imagecodecs.jpeg2k_encode(DEEP[..., :3].copy(), reversible=True, level=0, out=1 << 16),
    ],
    ids=["ppm", "plain ppm", "jp2"],
)
def test_deep_colour_keeps_every_bit(tmp_path, content):
    (tmp_path / "a").write_bytes(content)
    assert_array_equal(read_image(tmp_path / "a").pixels, DEEP[..., :3])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_grey_pngs_transparent_value_is_clear(tmp_path, dtype):
    path = save(tmp_path / "a.png", np.where(TRUTH, 200, 7).astype(dtype), transparency=7)
    assert_array_equal(read_image(path).alpha, TRUTH * 255)


def test_a_long_editing_history_is_no_obstacle(tmp_path):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", "<li/>" * 900_000, zip=True)
    assert_array_equal(read_image(save(tmp_path / "a.png", IMAGE, pnginfo=text)).pixels, IMAGE)


def test_heic_is_read():
    # pi-heif cannot write. pillow-heif made this from painted(TRUTH, noise=0), stored on its side.
    found = read_image(ROOT / "tests/io/disc.heic").pixels
    assert np.abs(found.astype(int) - painted(TRUTH, noise=0)).mean() < 3


@pytest.mark.parametrize("axes", ["CYX", "ZYX", "TYX"])
def test_a_page_is_picked_from_any_imagej_stack(tmp_path, axes):
    tifffile.imwrite(
        tmp_path / "a.tif", DEEP.transpose(2, 0, 1), imagej=True, metadata={"axes": axes}
    )
    assert_array_equal(read_image(tmp_path / "a.tif", "3").pixels, DEEP[..., 2:3])
    with pytest.raises(InputError, match="only 7 pages"):
        read_image(tmp_path / "a.tif", "8")


def test_bands_are_chosen_in_order(run):
    noise = np.random.default_rng(0).integers(256, size=(60, 80, 2), dtype=np.uint8)
    tifffile.imwrite(
        "a.tif",
        np.dstack([noise, IMAGE[..., ::-1]]),
        planarconfig="contig",
        photometric="minisblack",
    )
    call = [
        "segment",
        "a.tif",
        save("s.png", STROKES),
        "-o",
        "m.png",
        "--cutout",
        "c.png",
        "--bands",
    ]
    run(*call, "5,4,3")
    assert_array_equal(load("c.png")[26, 30, :3], IMAGE[26, 30])
    assert "no band 6" in run(*call, "6", status=1).err
    assert "from 1" in run(*call, "0,1", status=2).err
