"""Where a run's files show three or more ids between them, an id means the same in each."""

import csv
from pathlib import Path

import numpy as np
import pytest
from examples import disc_example, load, save, three_class_example

from segtool.core.colours import PALETTE
from segtool.io.masks import write_mask

BATCH = ["batch", "photos", "strokes", "-o", "out", "--jobs", 1]


@pytest.fixture
def tiles(run):
    """Write a scene of the ids 1, 2 and 3 as two tiles, which show two each."""
    example = three_class_example((1, 2, 3))
    for name, columns in (("left", np.s_[:, :40]), ("right", np.s_[:, 40:])):
        for folder, pixels in zip(("photos", "strokes", "truth"), example, strict=True):
            save(f"{folder}/{name}.png", pixels[columns])


def agreement(name):
    return (load(f"out/{name}.png") == load(f"truth/{name}.png")).mean()


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize("trains", [False, True])
def test_a_tile_of_just_1_and_2_keeps_both(run, tiles, listed, trains):
    Path("classes.txt").write_text("background\nwater\nforest\nfield\n")
    options = ["--classes", "classes.txt"] * listed
    if trains:
        run("train", "photos", "strokes", "-o", "m.npz", *options)
        run("predict", "m.npz", "photos", "-o", "out", "--jobs", 1)
    else:
        assert "ids 1, 2, 3" in run(*BATCH, *options).err
    assert min(agreement("left"), agreement("right")) > 0.97


def test_resume_makes_a_mask_again_once_its_ids_are_shared(run, tiles):
    Path("strokes/right.png").rename("later.png")
    run(*BATCH, status=1)
    assert load("out/left.png").max() == 255
    Path("later.png").rename("strokes/right.png")
    run(*BATCH, "--resume")
    assert agreement("left") > 0.97


def test_two_classes_in_two_numberings_are_still_an_object_and_the_rest(run):
    image, strokes, _ = disc_example()
    for name, ids in (("a", [0, 1, 2]), ("b", [255, 1, 0])):
        save(f"photos/{name}.png", image)
        save(f"strokes/{name}.png", np.uint8(ids)[strokes])
    run(*BATCH)
    assert np.array_equal(load("out/a.png"), load("out/b.png")) and load("out/a.png").max() == 255


def test_the_editors_green_and_red_keep_their_meaning(run, tiles):
    image, strokes, _ = three_class_example()
    save("photos/right.png", image)
    save("strokes/right.png", strokes)
    write_mask(Path("strokes/left.png"), load("strokes/left.png"), PALETTE)
    run(*BATCH)
    assert np.unique(load("out/left.png")).tolist() == [0, 255]


def test_masks_are_scored_id_by_id(run):
    left = np.indices((8, 8))[1] < 4
    for name, predicted, true in (("a", 1, 2), ("b", 2, 2), ("c", 1, 1)):
        save(f"out/{name}.png", np.uint8(left * predicted))
        save(f"truth/{name}.png", np.uint8(left * true))
    images = run("evaluate", "out", "truth", "--json").json["images"]
    assert [image["pcr"] for image in images] == [0.5, 1, 1]


def test_class_2_is_measured_in_a_mask_that_shows_no_background(run):
    left = np.uint8(np.indices((8, 8))[1] < 4)
    save("masks/a.png", left)
    save("masks/b.png", left + 1)
    run("measure", "masks", "-o", "objects.csv", "--jobs", 1)
    rows = csv.DictReader(Path("objects.csv").read_text().splitlines())
    assert sorted(row["class"] for row in rows) == ["1", "1", "2"]
