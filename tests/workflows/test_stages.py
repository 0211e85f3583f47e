"""--stages shows what the first paper's method really did."""

from unittest.mock import patch

import numpy as np
import pytest
from examples import iou, load, save, three_class_example
from numpy.testing import assert_array_equal

from segtool.core.classes import ClassMap
from segtool.core.image import Image
from segtool.core.prompts import Prompts
from segtool.core.resample import resize_ids
from segtool.interactive.context import features_for
from segtool.methods import table
from segtool.methods.defaults import image_settings
from segtool.methods.samples import samples_at
from segtool.methods.stages import stages_of

CALL = ["segment", "photo.png", "strokes.png", "--stages", "stages.png"]


def test_the_samples_and_labels_on_show_are_those_that_laprls_learned_from():
    image, strokes, truth = three_class_example()
    settings = image_settings(refine=False, seed=3)
    features = features_for(Image(image), settings)
    prompts = Prompts.of(strokes, ClassMap.of_ids([1, 2, 3]))
    with patch.object(table, "LapRLS", wraps=table.LapRLS) as learner:
        stages = stages_of(features, prompts, settings)
    samples, targets = learner.call_args.args[:2]
    chosen = np.flatnonzero(targets.any(axis=1))[-settings["preselect.samples"] :]
    assert_array_equal(samples[chosen], samples_at(features, settings, stages.pixels))
    assert_array_equal(targets[chosen].argmax(axis=1), stages.labels)
    assert not strokes.flat[stages.pixels].any()
    assert (np.take(prompts.classes.ids, stages.labels) == truth.flat[stages.pixels]).mean() > 0.9


@pytest.mark.parametrize("refine", ["--refine", "--no-refine"])
def test_the_picture_has_five_panels_that_end_in_the_scores_and_the_mask(run, files, refine):
    run(*CALL, "-o", "mask.png", refine)
    panels = [load("stages.png")[30:, 406 * k : 406 * k + 400] for k in range(5)]
    assert len({panel.tobytes() for panel in panels}) == 5
    assert_array_equal(panels[4][..., 0], resize_ids(load("mask.png"), (300, 400)))
    assert iou(panels[3][..., 1] > panels[3][..., 0], resize_ids(files.truth, (300, 400))) > 0.9


def test_a_run_without_the_papers_stages_is_refused_before_any_work(run, files):
    assert "gt-border" in run(*CALL, "--method", "gfhf", status=2).err
    save("strokes.png", np.uint8(files.strokes == 1))
    assert "two classes" in run(*CALL, status=1).err
