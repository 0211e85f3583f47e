"""Tables list images as a person expects."""

from pathlib import Path

import pytest
from examples import make_folders, rows_of

from segtool.io.clips.read import open_clip
from segtool.io.names import in_name_order

NUMBERED = ["cell2", "Cell9", "cell10"]
HASHES = ["00071198", "0280fa8f", "02903040", "0a7d30b2", "1a75de9e"]


@pytest.mark.parametrize(
    "names",
    [
        NUMBERED,
        HASHES,
        ["0280fa8f_2", "0280fa8f_10", "0a7d30b2_1"],
        ["99999999", "100000000"],
        ["a/0280fa8f", "a/0a7d30b2", "b/2", "b/10"],
        ["0280fa8f-9c1b-4a2e", "0a7d30b2-11aa-4b3c", "1a75de9e-0000-4c4d"],
    ],
)
def test_numbers_count_by_value_and_hashes_by_letter(names, rng):
    assert in_name_order(rng.permutation(names).tolist()) == names


@pytest.mark.parametrize("names", [NUMBERED, HASHES])
@pytest.mark.parametrize(
    "call",
    [
        "batch photos strokes -o out",
        "evaluate truth truth",
        "simulate photos truth -o made",
        "compare photos strokes --truth truth --method fcm --no-refine",
        "measure truth -o objects.csv",
        "export truth --format geojson -o out",
    ],
)
def test_every_table_has_that_order(run, call, names):
    make_folders(Path(), names)
    run(*call.split(), "--report", "r.csv")
    assert [row["name"] for row in rows_of("r.csv")] == names


def test_frames_are_numbered_however_like_a_hash_their_names_are(run):
    names = ["f000001c9", "f000001c10"]
    make_folders(Path(), names)
    assert open_clip(Path("photos")).names == names
