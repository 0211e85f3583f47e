"""segtool measure, against shapes whose measures are known."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from examples import disc, rows_of, save
from skimage import draw

from segtool.objects.finding import objects_of

MEASURE = ["measure", "mask.png", "-o", "t.csv"]


def discs(rng, cells):
    """Return a mask and its count. Each cell has a disc, and every fifth a second that touches."""
    mask, count = np.zeros((60 * cells, 60 * cells), np.uint8), 0
    for k, corner in enumerate(np.ndindex(cells, cells)):
        radii, turn = rng.uniform(6, 12, 2), rng.uniform(0, 7)
        step = radii.sum() * rng.uniform(0.35, 0.5) * np.array([np.sin(turn), np.cos(turn)])
        for radius, side in zip(radii[: 1 + (k % 5 == 0)], (1, -1), strict=False):
            mask[draw.disk(60 * np.array(corner) + 30 + side * step, radius)] = 1
            count += 1
    return mask, count


def test_a_rectangle_and_a_disc_have_their_measures(run):
    mask = np.zeros((80, 100), np.uint8)
    mask[:10, 20:60], mask[disc(mask.shape, 50, 40, 20)], mask[70, 90] = 1, 2, 2
    save("mask.png", mask)
    save("photo.png", np.dstack([mask * 10, mask * 20, mask * 0]))
    Path("c.txt").write_text("=bar\nball\n")
    printed = run(*MEASURE, "--images", "photo.png", "--classes", "c.txt", "--min-area", 2).out
    bar, ball = rows_of("t.csv")
    assert [bar[key] for key in ("image", "class", "number", "touches_border")] == [
        "photo",
        "'=bar",
        "1",
        "true",
    ]
    wanted = {"area": 400, "perimeter": 96, "centroid_x": 39.5, "centroid_y": 4.5, "mean_2": 20}
    wanted |= {"box_x0": 20, "box_y0": 0, "box_x1": 60, "box_y1": 10}
    assert {key: float(bar[key]) for key in wanted} == wanted
    assert [float(ball[key]) for key in ("major_axis", "minor_axis")] == pytest.approx(
        [40, 40], 0.01
    )
    assert printed.split()[3:6] == ["=bar", "1", "5.00%"]


@pytest.mark.parametrize("down", [0.5, 2])
def test_the_files_units_are_used_and_named(run, down):
    mask = np.zeros((30, 40), np.uint8)
    mask[5:16, 10:31] = 255
    tifffile.imwrite(
        "mask.tif", mask, imagej=True, resolution=(2, 1 / down), metadata={"unit": "micron"}
    )
    run("measure", "mask.tif", "-o", "t.csv")
    (row,) = rows_of("t.csv")
    assert float(row["area_um2"]) == 11 * 21 * down / 2
    assert float(row["perimeter_um"]) == pytest.approx(2 * (10 * down + 10), 0.01)


@pytest.mark.parametrize(("dots", "column"), [(7, "area"), (96, "area"), (600, "area_inch2")])
def test_a_scanners_resolution_is_a_pixel_size_and_a_screens_is_not(run, dots, column):
    save("mask.png", disc((30, 30), 15, 15, 5), dpi=(dots, dots))
    run(*MEASURE)
    assert column in rows_of("t.csv")[0]


def test_touching_discs_are_counted(rng):
    mask, count = discs(rng, 12)
    assert len(objects_of(mask, None, False, 0).ids) < 0.87 * count
    assert len(objects_of(mask, None, True, 0).ids) == pytest.approx(count, 0.02)


def test_long_shapes_stay_whole(rng):
    mask = np.zeros((400, 400), np.uint8)
    mask[draw.ellipse(60, 100, 9, 55, rotation=rng.uniform(0, 3))] = 1
    mask[150:153, 20:380], mask[170:190, 20:380] = 1, 1
    for x in range(30, 370):
        mask[draw.disk((300 + 40 * np.sin(x / 25), x), 7 + 0.3 * rng.random())] = 1
    assert len(objects_of(mask, None, True, 0).ids) == 4


def test_label_images_hold_many_objects_in_the_tables_order(run, rng):
    save("masks/a.png", discs(rng, 17)[0])
    save("masks/empty.png", np.zeros((9, 9), np.uint8))
    Path("masks/bad.png").write_text("no image")
    assert (
        "bad.png"
        in run("measure", "masks", "-o", "t.csv", "--instances", "out", "--jobs", 1, status=1).err
    )
    numbers = tifffile.imread("out/a.tif")
    assert (numbers.dtype, numbers.max()) == (np.uint16, 289)
    assert np.bincount(numbers.ravel())[1:].tolist() == [
        float(row["area"]) for row in rows_of("t.csv")
    ]
