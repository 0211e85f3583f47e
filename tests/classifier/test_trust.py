"""What train and predict say of their own results."""

import numpy as np
from examples import cell_example, painted, save

import segtool

TRAIN = ["train", "photos", "strokes", "-o", "m.npz"]


def fields(colours, ids):
    """Return a row of plain fields, and a stroke on each."""
    rows, columns = np.indices((40, 40 * len(ids)))
    is_drawn = (abs(rows - 20) < 3) & (abs(columns % 40 - 20) < 12)
    return painted(columns // 40, colours), np.uint8(np.array(ids)[columns // 40] * is_drawn)


def test_whole_strokes_are_left_out_so_a_class_of_unlike_fields_is_warned_of(run):
    green, blue, brown = (60, 170, 60), (40, 60, 200), (150, 110, 40)
    # Each field of class 3 looks more like another class than like its other field.
    colours = [green, (70, 185, 60), green, brown, blue, (40, 45, 185), blue]
    image, strokes = fields(colours, [1, 3, 1, 4, 2, 3, 2])
    save("photos/a.png", image)
    save("strokes/a.png", strokes)
    result = run(*TRAIN, "--json")
    accuracy = result.json["class_accuracy"]
    assert accuracy["3"] < 0.3 and min(accuracy["1"], accuracy["2"]) > 0.8
    assert result.json["accuracy"] == np.mean(list(accuracy.values()))
    assert result.err.count("is not learned") == result.err.count("Class 3 is not learned") == 1
    assert result.json["one_stroke"] == ["4"]
    printed = run(*TRAIN).out
    assert f"3 at {accuracy['3']:.0%}" in printed and "flatter: 4." in printed


def test_whole_images_are_left_out(run):
    green, blue = (60, 170, 60), (40, 60, 200)
    for name, colours in (("a", [green, blue] * 2), ("b", [blue, green] * 2)):
        image, strokes = fields(colours, [1, 2] * 2)
        save(f"photos/{name}.png", image)
        save(f"strokes/{name}.png", strokes)
    assert run(*TRAIN, "--json").json["accuracy"] < 0.2


def test_an_image_unlike_every_drawn_one_is_named(run, caplog):
    cases = [cell_example(seed) for seed in range(8)]
    images = [painted(case.truth, seed=seed) for seed, case in enumerate(cases)]
    images[5] = painted(cases[5].truth, [(20, 230, 40), (220, 30, 220)])
    for k, image in enumerate(images):
        save(f"photos/{k}.png", image)
    save("strokes/0.png", cases[0].strokes)
    assert run(*TRAIN, "--json").json["unlike"] == ["5"]
    assert "unlike every drawn image: 5." in run(*TRAIN).out
    said = run("predict", "m.npz", "photos", "-o", "out", "--jobs", 1).err
    assert said.count("looks unlike") == said.count("5.png looks unlike") == 1
    segtool.train(images, [cases[0].strokes] + [None] * 7)
    assert caplog.messages[-1] == "These images look unlike every one with scribbles: 5."
