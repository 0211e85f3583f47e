"""The corrector's fit: its twin is the product's network, and it learns from a simulated user."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

torch = pytest.importorskip("torch")
from training import fit_subject, variations  # noqa: E402
from training.fit_corrector import samples_of  # noqa: E402
from training.unet import CUE_STEPS, Twin, fit  # noqa: E402


@pytest.mark.parametrize("shape", [(32, 48), (16, 32, 16)])
def test_numpy_runs_the_network_as_pytorch_does(shape):
    torch.manual_seed(0)
    twin = Twin(len(shape), 5, (4, 6, 8, 10)).half().float()
    cues = np.random.default_rng(0).normal(0, 9, (5, *shape)).astype(np.float32)
    theirs = twin(torch.from_numpy(cues)[None])[0].detach().numpy()
    assert theirs.std() > 0.1
    assert_allclose(twin.exported()(cues), theirs, atol=1e-4)


def test_a_short_fit_learns_what_a_correction_should_gain():
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    samples = samples_of(variations.phantom(rng), rng, None, None)
    twin = Twin(2, samples[0].cues.shape[-1], (8, 8, 8, 8))

    def error():
        network = twin.exported()
        gains = np.array(
            [network(np.moveaxis(each.cues, -1, 0) / CUE_STEPS) > 0 for each in samples]
        )
        right, wrong = np.array([each.shares for each in samples]).swapaxes(0, 1)
        return (right[~gains].sum() + wrong[gains].sum()) / right.sum()

    before = error()
    fit(twin, samples, 120, rng)
    assert error() < min(before, 0.6)


def test_the_subjects_head_gives_what_its_twin_does(rng):
    torch.manual_seed(0)
    twin = fit_subject.Twin(10).half().float().eval()
    patches = rng.normal(size=(7, 7, 10)).astype(np.float32)
    expected = twin(torch.from_numpy(patches)[None])[0].detach().numpy()
    assert_allclose(twin.exported()(patches), expected, atol=1e-4)
    assert expected.std() > 0.1
