from dataclasses import astuple

import numpy as np
import pytest
from examples import disc
from sklearn import metrics

from segtool import score


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("ids", [(0, 1), (0, 1, 2), (3, 8, 9, 400)])
def test_scores_match_scikit_learn(ids, seed):
    rng = np.random.default_rng(seed)
    truth = rng.choice(ids, (30, 40), p=rng.dirichlet(np.full(len(ids), 9)))
    predicted = np.where(rng.random(truth.shape) < 0.7, truth, rng.choice(ids, truth.shape))
    pair, average = (truth.ravel(), predicted.ravel()), "binary" if len(ids) == 2 else "macro"
    assert astuple(score(predicted, truth))[:4] == pytest.approx(
        [
            metrics.accuracy_score(*pair),
            metrics.balanced_accuracy_score(*pair),
            metrics.jaccard_score(*pair, average=average),
            metrics.f1_score(*pair, average=average),
        ]
    )


ENCODINGS = [(False, True), (0, 1), (0, 255), (2, 1), (0, 15), (0, 65535), (0.0, 1.0)]


@pytest.mark.parametrize("ours", ENCODINGS)
@pytest.mark.parametrize("theirs", ENCODINGS)
def test_two_class_encodings_all_match(ours, theirs):
    found = score(np.array(ours)[[[1, 1, 0, 0, 0]]], np.array(theirs)[[[1, 0, 0, 0, 1]]])
    assert (found.pcr, found.iou) == pytest.approx((3 / 5, 1 / 3))


@pytest.mark.parametrize(
    "truth, ignore", [([255, 128, 0, 0], None), ([1, 255, 0, 0], None), ([1, 7, 0, 0], 7)]
)
def test_void_pixels_are_left_out_and_said_so(truth, ignore):
    found = score([[True, True, False, True]], [truth], ignore=ignore)
    assert (found.pcr, found.iou) == pytest.approx((2 / 3, 1 / 2))
    assert f"value {truth[1]} are not scored" in found.notes[0]


def test_an_empty_mask_scores_zero_and_two_score_one():
    assert score([[0, 0]], [[0, 1]]).iou == 0
    assert score([[0, 0]], [[0, 0]]).iou == 1


def test_a_smaller_truth_is_resized_smoothly():
    found = score(disc((300, 400), 149.5, 199.5, 100), disc((75, 100), 37, 49.5, 25))
    blocky = np.kron(disc((75, 100), 37, 49.5, 25), np.ones((4, 4), bool))
    assert found.iou > score(disc((300, 400), 149.5, 199.5, 100), blocky).iou > 0.97
    assert "resized" in found.notes[0]


@pytest.mark.parametrize(
    "predicted, truth, cause",
    [
        ([[0, 255, 0]], [[1, 2, 3]], "cannot be matched"),
        ([[1, 2, 3]], [[0, 1, 2]], "cannot be matched"),
        (np.eye(10), np.eye(10, 12), "aspect"),
    ],
)
def test_what_cannot_be_matched_is_refused(predicted, truth, cause):
    with pytest.raises(ValueError, match=cause):
        score(predicted, truth)
