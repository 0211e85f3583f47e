"""Mattes, and the other ways to shape a cut-out."""

from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from editing import editing
from examples import disc, load, make_folders, save
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms

from segtool.core.classes import ClassMap
from segtool.core.image import Image as Photo
from segtool.core.prediction import Prediction
from segtool.matting import alpha as matting
from segtool.matting.closed_form import solved_alpha
from segtool.matting.colours import foreground_of
from segtool.matting.plain import plain_alpha
from segtool.workflows.pictures import Style, cutout_of

FRONT, BACK = np.array([200, 60, 40]), np.array([30, 160, 90])
SEGMENT = ["segment", "photo.png", "strokes.png", "--cutout"]


def composite(scale=1):
    """Return an image and its alpha: a disc with a hard left edge, and a right one that fades."""
    y, x = np.indices((320 * scale, 400 * scale)) / scale
    depth = 130 - np.hypot(y - 160, x - 190)
    true = np.clip(0.5 + depth / np.maximum(24 * np.clip((x - 190) / 25, 0, 1), 1 / scale), 0, 1)
    grain = np.random.default_rng(0).normal(0, 1, (*true.shape, 3))
    return np.uint8(true[..., None] * FRONT + (1 - true[..., None]) * BACK + grain + 0.5), true


def test_the_solver_minimises_the_papers_cost(rng):
    colours, start = rng.random((3, 7, 8)), rng.random((7, 8))
    unknown = rng.random((7, 8)) < 0.5
    laplacian, numbers = np.zeros((56, 56)), np.arange(56).reshape(7, 8)
    for y, x in np.ndindex(5, 6):  # What a ridge fit of alpha on colour leaves, in each window.
        at = numbers[y : y + 3, x : x + 3].ravel()
        design = np.vstack([np.c_[colours.reshape(3, -1).T[at], np.ones(9)], np.eye(3, 4) * 0.1])
        laplacian[np.ix_(at, at)] += (np.eye(12) - design @ np.linalg.pinv(design))[:9, :9]
    free = unknown.ravel()
    exact = np.linalg.solve(laplacian[free][:, free], -laplacian[free][:, ~free] @ start[~unknown])
    assert_allclose(
        solved_alpha(colours, start, unknown, 0.01)[unknown], exact.clip(0, 1), atol=1e-3
    )


@pytest.mark.parametrize("scale", [1, 3])
def test_blur_gets_its_alpha_and_a_hard_edge_stays_crisp(monkeypatch, scale):
    monkeypatch.setattr(matting, "WORKING_PIXELS", 320 * 400)
    image, true = composite(scale)
    alpha = matting.alpha_of(image, true > 0.5, np.zeros(true.shape, bool))
    assert np.abs(alpha / 255 - true).sum() < 0.35 * np.abs((true > 0.5) - true).sum()
    left = alpha[160 * scale, : 170 * scale]
    assert ((left > 5) & (left < 250)).sum() <= 2


def matte_of(image, mask):
    return matting.alpha_of(np.uint8(image), mask, np.zeros(mask.shape, bool))


def test_hair_comes_back_though_the_mask_cuts_it(rng):
    y = np.indices((300, 400))[0]
    lengths = 140 + 24 * rng.random(200).repeat(2)
    true = np.clip((y - lengths) / 3 + 0.5, 0, 1)
    image = true[..., None] * FRONT + (1 - true[..., None]) * BACK + rng.normal(0, 1, (*y.shape, 3))
    mask = y > 152
    assert np.abs(matte_of(image, mask) / 255 - true).sum() < 0.3 * np.abs(mask - true).sum()


@pytest.mark.parametrize("grain", [0, 3, 30])
def test_the_mask_stands_where_both_sides_look_alike(rng, grain):
    mask = disc((200, 260), 100, 130, 70)
    image = 128 + rng.normal(0, grain, (*mask.shape, 3)).clip(-127, 127)
    assert_allclose(matte_of(image, mask), 255 * plain_alpha(mask), atol=1)


def test_shading_towards_a_dark_background_makes_no_holes(rng):
    y, x = np.indices((300, 300))
    depth = 120 - np.hypot(y - 150, x - 150)
    light = np.where(depth > 0, 0.4 + 0.6 * np.sqrt(depth.clip(0) / 120), 0.05)
    alpha = matte_of(light[..., None] * FRONT + rng.normal(0, 0.5, (300, 300, 3)), depth > 0)
    assert alpha[depth > 3].min() == 255


def test_a_thin_limb_of_the_backgrounds_colour_stays():
    body = disc((200, 300), 100, 90, 60)
    mask = body.copy()
    mask[97:103, 90:280] = True
    assert matte_of(np.where(body[..., None], FRONT, BACK), mask)[99:101, 170:275].min() == 255


def test_the_old_background_leaves_the_edge():
    image, true = composite()
    colours = foreground_of(image, np.uint8(255 * true + 0.5))[..., :3]
    assert np.abs(colours[true > 0.1] - FRONT).max() < 20
    assert not colours[true == 0].any()


def test_scribbles_hold_in_a_soft_edge():
    image, true = composite()
    click = disc(true.shape, 160, 325, 3)
    assert not matting.alpha_of(image, true > 0.5, click)[click].any()


def test_a_crop_on_a_colour_keeps_the_profile_in_every_format(run, files):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    save("photo.png", files.image, icc_profile=profile)
    for name in ("a.png", "a.webp", "a.jpg"):
        run(*SEGMENT, name, "--matte", "--crop", "--background", "#ff00ff")
        with Image.open(name) as picture:
            assert (picture.mode, picture.info["icc_profile"]) == ("RGB", profile)
            assert 31 <= min(picture.size) <= max(picture.size) <= 35
            assert_allclose(picture.getpixel((1, 1)), (255, 0, 255), atol=25)
    run(*SEGMENT, "clear.webp")
    assert_array_equal(load("clear.webp")[..., 3] > 127, files.truth)


def test_wrong_styles_are_explained(run, files):
    assert "--background" in run(*SEGMENT, "a.jpg", status=2).err
    assert "#336699" in run(*SEGMENT, "a.png", "--background", "sparkly", status=2).err
    assert "name one" in run(*SEGMENT[:3], "-o", "m.png", "--matte", status=2).err


@pytest.mark.parametrize("kind", ["webp", "jpg"])
def test_a_batch_of_cutouts_alone_resumes_until_the_style_changes(run, kind):
    make_folders(Path(), "a")
    call = [
        "batch",
        "photos",
        "strokes",
        "--cutouts",
        "out",
        "--cutout-format",
        kind,
        "--resume",
        "--json",
    ]
    found = [
        run(*call, "--background", own).json["images"][0] for own in ("white", "white", "black")
    ]
    assert ["resumed" in own for own in found] == [False, True, False]
    assert load(f"out/a.{kind}")[0, 0].max() < 9


@pytest.mark.parametrize("kind", ["png", "jpg", "webp"])
def test_a_cutout_prints_at_its_photos_size(run, files, kind):
    Image.open("photo.png").save("photo.png", dpi=(300, 300))
    run(*SEGMENT, f"cut.{kind}", "--background", "white")
    with Image.open(f"cut.{kind}") as cutout:
        dpi = cutout.info.get("dpi") or [cutout.getexif()[282], cutout.getexif()[283]]
    assert_allclose(np.float64(dpi), 300, atol=0.01)


@pytest.mark.parametrize("bands", [1, 3])
def test_a_cutout_keeps_16_bits_and_its_shades(run, files, rng, bands):
    dark = load("photo.png")[..., :bands] * np.uint16(64)
    deep = dark + rng.integers(0, 64, dark.shape, np.uint16)
    Path("photo.png").write_bytes(imagecodecs.png_encode(deep))
    run(*SEGMENT, "cut.png")
    run(*SEGMENT, "cut.webp")
    cutout = imagecodecs.png_decode(Path("cut.png").read_bytes())
    solid = cutout[..., 3] == 65535
    assert solid.mean() > 0.05
    assert (cutout[solid][:, :3] == deep[solid]).all()
    assert np.abs(load("cut.webp")[solid][:, :3] - deep[solid] / 256).mean() < 3


def test_the_editor_gives_the_commands_cutout(run, files):
    run(*SEGMENT, "own.png", "--matte", "--crop", "--background", "red")
    with editing("photo.png", "--scribbles", "strokes.png") as editor:
        Path("got.png").write_bytes(editor.ask("cutout?matte=1&crop=1&background=red"))
        assert "transparent" in editor.ask("cutout?format=jpeg")["error"]
    assert_array_equal(load("got.png"), load("own.png"))


@pytest.mark.parametrize("matte", [False, True])
def test_the_backgrounds_hue_leaves_the_rim_and_a_grey_trim_stays(matte):
    depth = 60 - np.hypot(*(np.indices((160, 160)) - 80))
    mask = depth > 0
    grey = np.full(3, 120)

    def rim_of(rim, front, back):
        image = np.select([depth[..., None] > 2, mask[..., None]], [front, rim], back)
        result = Prediction.given(np.uint8(~mask), ClassMap.of_ids([1, 2], 1))
        cutout = cutout_of(Photo(np.uint8(image)), result, Style(matte))
        assert (cutout[depth > 5, :3] == front).all()
        return cutout[(depth > 1.2) & (depth < 2), :3].mean(axis=0)

    assert np.ptp(rim_of([105, 150, 105], grey, [60, 200, 60])) < 3
    if not matte:
        assert_allclose(rim_of(grey, FRONT, [255] * 3)[1:], 110, atol=35)


def test_a_shadow_under_a_hard_object_is_no_blur(rng):
    y, x = np.indices((320, 400))
    depth = 110 - np.hypot(y - 140, x - 200)
    light = 1 - 0.75 * np.exp(-((y - 250) ** 2) / 150 - (x - 200) ** 2 / 1500)
    colours = np.where(depth[..., None] > 0, [170, 70, 20], [240, 180, 70]) * light[..., None]
    alpha = matte_of(np.uint8(colours + rng.normal(0, 1, colours.shape)), depth > 0)
    assert alpha[depth > 3].min() > 240 and alpha[depth < -3].max() < 15
