"""The voxels' fitter, on a few phantoms."""

import numpy as np

from training import fit_networks, fit_voxels, volumes


def test_a_fitted_round_improves_on_a_blurred_first_answer(monkeypatch):
    monkeypatch.setattr(fit_networks, "ROWS_A_FIT", 100_000)
    rng = np.random.default_rng(1)
    examples = [*filter(None, (fit_voxels.example_of(volumes.phantom(rng)) for _ in range(4)))]
    guesses, rows, before = zip(
        *(fit_voxels.played(own, rng, None) for own in examples), strict=True
    )
    network = fit_networks.fitted(rows, fit_voxels.HIDDEN, rng)
    after = [
        fit_voxels.played(fit_voxels.Example(own.near, own.truth, 1, guess), rng, network)[2]
        for own, guess in zip(examples, guesses, strict=True)
    ]
    assert np.mean(after) > np.mean(before) + 0.02
