"""Ids meet indices in ClassMap and Prompts, and nowhere else."""

import numpy as np
from numpy.testing import assert_array_equal

from segtool.core.classes import ClassMap
from segtool.core.prompts import Prompts


def test_any_ids_give_the_same_indices_and_come_back(rng):
    plain = rng.integers(4, size=(9, 9))
    ids = rng.choice(np.arange(-5, 900), 4, replace=False).tolist()
    classes = ClassMap.of_ids(ids[1:], object_id=ids[2])
    prompts = Prompts.of(np.array(ids)[plain], classes)
    assert_array_equal(prompts.scribbles, Prompts.of(plain, ClassMap.of_ids([1, 2, 3])).scribbles)
    assert list(dict.fromkeys(prompts.scribbles[plain > 0])) == [1, 2, 3]
    found = prompts.classes
    mask = found.mask_of(np.maximum(prompts.scribbles, 1) - 1)
    assert_array_equal(mask[plain > 0], np.array(ids)[plain[plain > 0]])
    assert found.ids[found.foreground] == ids[2]
    assert found.by_index(sorted(ids[1:])) == found.ids
    assert prompts.counts().tolist() == [(plain == ids.index(id_)).sum() for id_ in found.ids]


def test_scribbles_over_several_strips_are_counted_in_order_of_appearance():
    scribbles = np.zeros((3000, 1000), np.uint8)
    scribbles[5:2900, 7] = 3
    scribbles[2000:2002, 1:4] = 1
    prompts = Prompts(scribbles, ClassMap.of_ids([10, 20, 30]))
    assert prompts.counts().tolist() == [6, 0, 2895]
    assert prompts.classes_by_appearance().ids == (30, 10, 20)
    alone = prompts.scribbles_alone()
    assert alone.classes.ids == (30, 10)
    assert_array_equal(alone.scribbles, np.array([0, 2, 0, 1])[scribbles])
    assert_array_equal(alone.scribbles_alone().scribbles, alone.scribbles)
