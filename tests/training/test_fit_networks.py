"""The networks' fitter, on a few made-up shapes."""

from dataclasses import replace

import numpy as np
from segtool.refine.weights import networks_for

from training import fit_networks, variations


def test_a_fitted_network_gives_the_odds_of_its_rows(rng, monkeypatch):
    monkeypatch.setattr(fit_networks, "ROWS_A_FIT", 20_000)
    cues = rng.normal(3, [0.5, 4], (5000, 2)).astype(np.float32)
    odds = 2 * (cues[:, 0] - 3) - np.abs(cues[:, 1] - 3) / 4
    network = fit_networks.fitted([(cues, 1 / (1 + np.exp(-odds)), np.ones(5000))], (16, 8), rng)
    assert np.abs(network(cues.T) - odds).mean() < 0.25


def test_the_fitters_rows_have_the_cues_that_the_shipped_networks_take():
    rng = np.random.default_rng(0)
    case = variations.plain(rng)
    for task in ("box", "rough"):
        example = fit_networks.outline_example(case, rng, task)
        cues, target, weight = fit_networks.outline_rows(example, rng, networks_for(task)[:-1])
        assert (
            np.average((networks_for(task)[-1](cues.T) > 0) == (target > 0.5), weights=weight) > 0.9
        )
    (network,) = networks_for("correction")
    wrong = replace(case, truth=np.roll(case.truth, 30, axis=1))
    rows = fit_networks.correction_rows(fit_networks.correction_example(wrong, rng), rng, network)
    assert {cues.shape[1] for cues, *_ in rows} == {len(network.layers[0]) - 1}
