import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from segtool.core.orientation import QUARTER_TURNS, Orientation
from segtool.core.prompts import slices_of

EVERY = [
    Orientation(axes, flips)
    for axes in itertools.permutations(range(3))
    for flips in itertools.product((False, True), repeat=3)
]


@pytest.mark.parametrize("turns", range(4))
def test_quarter_turns_are_numpys(turns):
    plane = np.arange(12).reshape(3, 4)
    assert_array_equal(QUARTER_TURNS[turns].turn(plane), np.rot90(plane, turns))


def test_every_orientation_is_undone_by_its_inverse_and_takes_a_box_along():
    volume = np.arange(120).reshape(4, 5, 6)
    box = (1, 0, 2, 5, 3, 3)
    for orientation in EVERY:
        turned = orientation.turn(volume)
        assert_array_equal(orientation.inverse().turn(turned), volume)
        in_box = turned[slices_of(orientation.turn_box(box, volume.shape))]
        assert_array_equal(in_box, orientation.turn(volume[slices_of(box)]))
