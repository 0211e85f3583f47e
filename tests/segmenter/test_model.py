"""fit and predict, apart from each other."""

import gc
import weakref

import pytest
from examples import disc_example, iou, three_class_example
from numpy.testing import assert_array_equal
from segtool.segmenter.model import fit, predict

import segtool
from segtool.core.classes import ClassMap
from segtool.core.image import Image
from segtool.core.prompts import Prompts
from segtool.interactive.context import features_for
from segtool.methods.defaults import image_settings

KINDS = [(False, {}), (False, {"features.set": "bank"}), (True, {})]
CLASSES = ClassMap.of_ids([1, 2, 3])


@pytest.mark.parametrize("refine, values", KINDS)
def test_a_model_learns_from_images_that_each_show_some_classes_and_holds_none(refine, values):
    image, strokes, truth = three_class_example()
    settings = image_settings(refine=refine, values=values | {"features.position": 0})
    examples = [
        (features_for(Image(image), settings), Prompts(strokes * (strokes != k), CLASSES))
        for k in (2, 3)
    ]
    model, held = fit(examples, settings), weakref.ref(examples[0][0].image)
    del examples
    gc.collect()
    assert held() is None
    found = predict(model, features_for(Image(image[::-1, 10:]), settings))
    assert (found.mask() == truth[::-1, 10:]).mean() > 0.93
    assert_array_equal(found.probabilities().argmax(axis=2), found.labels)


def test_unrefined_segment_is_fit_and_then_predict():
    image, strokes, truth = disc_example()
    settings = image_settings(refine=False)
    features = features_for(Image(image), settings)
    prompts = Prompts.of(strokes, ClassMap.of_ids([1, 2]))
    mask = predict(fit([(features, prompts)], settings), features, prompts).mask()
    assert_array_equal(mask, segtool.segment(image, strokes, refine=False).labels)
    assert iou(mask == 1, truth) > 0.95
