"""Nothing of an image's header gets into any output of any command."""

import gzip
import re
import zlib
from base64 import b64decode
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import tifffile
from editing import editing, line
from examples import disc_example, save
from numpy.testing import assert_array_equal
from PIL import ExifTags, Image, ImageOps, PngImagePlugin
from scans import PATIENT, dicom_of, save_dicom, save_nifti, save_nrrd

EXAMPLE = disc_example()
SECRET = PATIENT.encode()
EXPORT = ["export", "out/masks", "--images", "in", "--jobs", 1, "--format"]


def save_photo(path, orientation=1, **options):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = PATIENT
    exif[ExifTags.Base.Orientation] = orientation
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = PATIENT
    text = PngImagePlugin.PngInfo()
    text.add_text("Author", PATIENT)
    pixels = np.rot90(EXAMPLE.image) if orientation == 6 else EXAMPLE.image
    Image.fromarray(pixels).save(
        path, exif=exif, pnginfo=text, comment=SECRET, xmp=SECRET, **options
    )
    if path.endswith(".jpg"):  # As a phone adds a film.
        Path(path).write_bytes(Path(path).read_bytes() + SECRET)


def contents_of(path):
    """Yield a file's bytes, and whatever is packed in them."""
    content = path.read_bytes()
    yield content
    with suppress(OSError):
        yield gzip.decompress(content)
    for start in re.finditer(rb"zTXt[^\0]*\0\0", content):
        yield zlib.decompressobj().decompress(content[start.end() :])
    yield from map(b64decode, re.findall(rb"base64,([A-Za-z0-9+/=]+)", content))


@pytest.fixture
def photos(run):
    Path("in").mkdir()
    for name in ("a.jpg", "b.png", "c.webp"):
        save_photo(f"in/{name}")
    save_photo("in/d.jpg", orientation=6)
    save_photo("in/e.jpg", progressive=True, restart_marker_blocks=2)
    tifffile.imwrite("in/f.tif", EXAMPLE.image, description=PATIENT, software=PATIENT)


def test_no_output_holds_a_header(run, photos):
    pytest.importorskip("nrrd")
    grey = EXAMPLE.image.mean(axis=2).astype(np.uint16)
    save_dicom("in/g.dcm", dicom_of(grey))
    save_nifti("in/h.nii", grey[None])
    save_nrrd("in/i.nrrd", grey[None])
    for path in Path("in").iterdir():
        assert SECRET in path.read_bytes()
        save(f"truth/{path.stem}.png", EXAMPLE.truth)
    one = ["--jobs", 1]
    run("simulate", "in", "truth", "-o", "out/strokes", *one)
    pictures = ["--overlays", "out/overlays", "--cutouts", "out/cutouts", "--report", "out/r.json"]
    run("batch", "in", "out/strokes", "-o", "out/masks", *pictures, *one)
    run("measure", "out/masks", "--images", "in", "-o", "out/t.csv", "--instances", "out/n", *one)
    for kind in ("coco", "yolo", "labelme", "geojson", "imagej"):
        run(*EXPORT, kind, "-o", f"out/{kind}")
    for name in ("a.jpg", "g.dcm"):
        files = f"in/{name}", f"out/strokes/{name[0]}.png"
        outputs = ["--cutout", f"out/{name}.webp", "--probabilities", f"out/{name}.tif"]
        run("segment", *files, "-o", f"out/{name}.nrrd", *outputs)
        run("train", *files, "-o", f"out/{name}.npz")
        run("predict", f"out/{name}.npz", files[0], "-o", f"out/{name}.nii.gz")
    run(
        "compare",
        "in",
        "out/strokes",
        "--truth",
        "truth",
        "--method",
        "gfhf",
        "--report",
        "out/page.html",
        *one,
    )
    with editing("in") as editor:
        assert editor.send(line((60, 50), (70, 50)), line((5, 5), (90, 5), positive=False)) == []
        editor.save()
    written = [*Path("out").rglob("*.*"), *Path("in").glob("*/*.*")]
    files = [path for path in written if path.is_file()]
    assert len(files) > 70
    assert [path for path in files if any(SECRET in each for each in contents_of(path))] == []


def test_a_training_set_has_the_same_pixels_upright(run, photos):
    for path in Path("in").iterdir():
        save(f"out/masks/{path.stem}.png", EXAMPLE.truth)
    run(*EXPORT, "yolo", "-o", "set")
    for path in Path("in").iterdir():
        with Image.open(path) as source, Image.open(f"set/images/train/{path.name}") as copy:
            assert ExifTags.Base.Artist not in copy.getexif()
            upright = np.array(ImageOps.exif_transpose(source), int)
            if path.name == "d.jpg":  # Turning it took another compression.
                assert np.abs(upright - copy).mean() < 3
            else:
                assert_array_equal(upright, copy)
