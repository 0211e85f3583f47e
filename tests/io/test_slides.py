"""Slides and microscopes' files, as their own tools write them."""

import numpy as np
import pytest
import tifffile
from examples import disc_example, iou, load, rows_of, save

IMAGE, STROKES, TRUTH = disc_example()


def measured(run, image, *options):
    run("measure", save("m.png", TRUTH), "--images", image, "-o", "t.csv", *options)
    return rows_of("t.csv")[0]


def test_a_slides_thumbnail_and_label_are_no_slices_and_its_pixel_size_counts(run):
    save("strokes/a.png", STROKES)
    aperio = "Aperio Image Library v12\n"
    with tifffile.TiffWriter(save("in/a.png", IMAGE).rename("in/a.svs")) as file:
        description = f"{aperio}80x60 (16x16) RAW|AppMag = 40|MPP = 0.25"
        file.write(IMAGE, tile=(16, 16), description=description, metadata=None)
        file.write(IMAGE[::4, ::4], description=f"{aperio}80x60 -> 20x15", metadata=None)
        file.write(IMAGE[:9, :9], description=f"{aperio}label 9x9", subfiletype=1, metadata=None)
    run("batch", "in", "strokes", "-o", "out")
    assert iou(load("out/a.png") > 0, TRUTH) > 0.95
    assert float(measured(run, "in/a.svs")["area_um2"]) == TRUTH.sum() / 16


def test_each_image_of_an_ome_tiff_has_its_own_size_and_channels_and_they_are_no_volume(run):
    with tifffile.TiffWriter("a.ome.tif") as file:
        for side, names in ((2, ["DAPI", "GFP"]), (3, ["area", "=Cy5"])):
            sizes = {"PhysicalSizeX": side, "PhysicalSizeY": side, "Channel": {"Name": names}}
            channels = np.uint8(np.full((2, *TRUTH.shape), [[[side]], [[50]]]))
            file.write(channels, metadata={"axes": "CYX", **sizes})
        file.write(IMAGE[:9, :9], metadata={"Name": "macro image"})
    first, second = (measured(run, "a.ome.tif", "--page", page) for page in (1, 2))
    assert [float(row["area_um2"]) / TRUTH.sum() for row in (first, second)] == [4, 9]
    assert [float(first[f"mean_{band}"]) for band in (1, "DAPI", "GFP")] == [2, 2, 50]
    assert [float(second[f"mean_{band}"]) for band in ("1_area", "=Cy5")] == [3, 50]
    said = run("segment", "a.ome.tif", "--point", "30,26", "-o", "m.tif", status=1).err
    assert "2 separate images" in said


def test_imagejs_channels_keep_their_labels(run):
    labels = {"axes": "CYX", "Labels": ["DAPI\nexposure 5", "GFP"]}
    tifffile.imwrite("a.tif", np.moveaxis(IMAGE[..., :2], -1, 0), imagej=True, metadata=labels)
    row = measured(run, "a.tif")
    assert (row["mean_DAPI"], row["mean_GFP"]) == (row["mean_1"], row["mean_2"])


def test_a_photos_dpi_leaves_its_area_in_pixels(run):
    row = measured(run, save("a.jpg", IMAGE, dpi=(300, 300)))
    assert float(row["area"]) == TRUTH.sum()
    assert float(row["area_inch2"]) == pytest.approx(TRUTH.sum() / 300**2)
