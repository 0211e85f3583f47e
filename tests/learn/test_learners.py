"""The mathematics, against dense closed forms and other libraries."""

import numpy as np
import pytest
import skfuzzy
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, optimize, sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import NearestNeighbors, kneighbors_graph
from sklearn.semi_supervised import LabelSpreading

import segtool
from segtool.learn import fuzzy, propagate
from segtool.learn.graph import knn_graph, nearest
from segtool.learn.laprls import LapRLS
from segtool.learn.preselect import border_samples, centre_samples
from segtool.learn.subspace import sda, vote
from segtool.learn.weights import doubly_stochastic_graph, reconstruction_graph

LABELLED = 9
SIGMA = 1.5


@pytest.fixture(params=range(3))
def problem(request):
    """Three overlapping clouds. The first rows are labelled."""
    rng = np.random.default_rng(request.param)
    classes = np.arange(72) % 3
    samples = rng.normal(size=(72, 5)) + 1.5 * np.eye(5)[classes]
    return samples, np.where(np.arange(72) < LABELLED, classes, -1)


def targets_of(labels):
    return (labels[:, None] == np.arange(3)).astype(float)


def dense_graph(samples, k=6, sigma=SIGMA):
    joined = kneighbors_graph(samples, k).toarray()
    return np.maximum(joined, joined.T) * np.exp(-cdist(samples, samples, "sqeuclidean") / sigma**2)


def dense_laplacian(weights):
    return np.diag(weights.sum(axis=1)) - weights


def dense_gfhf(weights, labels):
    free, scores = labels < 0, targets_of(labels)
    scores[free] = np.linalg.solve(dense_laplacian(weights)[free][:, free], weights[free] @ scores)
    return scores


def dense_sda(samples, labels, k=6):
    centred = samples - samples[:LABELLED].mean(axis=0)
    groups = [centred[labels == c] for c in range(3)]
    between = sum(len(g) * np.outer(g.mean(axis=0), g.mean(axis=0)) for g in groups)
    smooth = centred.T @ dense_laplacian(dense_graph(samples, k, np.inf)) @ centred
    total = centred[:LABELLED].T @ centred[:LABELLED] + 0.1 * smooth + 0.1 * np.eye(len(between))
    values, vectors = np.linalg.eig(np.linalg.inv(total) @ between)
    return vectors[:, np.argsort(-values.real)[:2]].real


def dense_laprls(samples, targets, gamma1, gamma2):
    """Minimise the objective as one stacked least-squares problem."""
    kernel = np.exp(-cdist(samples, samples, "sqeuclidean") / SIGMA**2)
    known, size = targets.any(axis=1), len(samples)
    values, vectors = np.linalg.eigh(dense_laplacian(dense_graph(samples)))
    rows = [
        kernel[known] / known.sum() ** 0.5,
        gamma1**0.5 * linalg.cholesky(kernel),
        gamma2**0.5 / size * (vectors * values.clip(0) ** 0.5).T @ kernel,
    ]
    right = np.vstack([targets[known] / known.sum() ** 0.5, np.zeros((2 * size, 3))])
    return np.linalg.lstsq(np.vstack(rows), right)[0]


def probabilities_from(method, samples, labels, **settings):
    settings = {key.replace("_", ".", 1): value for key, value in settings.items()}
    if "fcm" not in method:
        settings |= {"graph.neighbors": 6} | ({} if method == "lnp" else {"graph.sigma": SIGMA})
    return segtool.classify(samples, labels, method=method, settings=settings).probabilities


@pytest.mark.parametrize("size, dimensions", [(50, 3), (2000, 3), (300, 40)])
def test_neighbours_match_scikit_learn(size, dimensions):
    samples = np.random.default_rng(0).normal(1e4, 1, (size, dimensions))
    distances, indices = NearestNeighbors(algorithm="kd_tree").fit(samples).kneighbors(samples, 4)
    found, squares = nearest(samples, samples, 4)
    assert_array_equal(found, indices)
    assert_allclose(squares, distances**2, atol=1e-9)


def test_graph_matches_its_definition(problem):
    assert_allclose(knn_graph(problem[0], 6, SIGMA).toarray(), dense_graph(problem[0]), atol=1e-9)


def test_identical_samples_get_no_self_edges():
    graph = knn_graph(np.zeros((30, 2)), 4, 1.0)
    assert not graph.diagonal().any()
    assert (graph.sum(axis=1) >= 4).all()


def test_gfhf_matches_its_closed_form(problem):
    expected = dense_gfhf(dense_graph(problem[0]), problem[1])
    assert_allclose(probabilities_from("gfhf", *problem), expected, atol=1e-8)


@pytest.mark.parametrize("method", ["gfhf", "lgc", "lnp", "rmgt"])
def test_iterative_solvers_match_the_direct_one(problem, method, monkeypatch):
    direct = probabilities_from(method, *problem)
    monkeypatch.setattr(propagate, "_DIRECT_SIZE", 0)
    assert_allclose(probabilities_from(method, *problem), direct, atol=1e-6)


@pytest.mark.parametrize("method", ["gfhf", "lgc", "lnp", "rmgt", "sda-gfhf", "rs-gfhf", "mgtec"])
def test_an_island_takes_the_nearest_label(method):
    clouds = np.random.default_rng(0).normal(size=(60, 2)) + np.repeat([0, 100, 130], 20)[:, None]
    labels = np.full(60, -1)
    labels[[0, 1, 2, 20, 21, 22]] = [0, 0, 0, 1, 1, 1]
    assert (segtool.classify(clouds, labels, method=method).labels[40:] == 1).all()


def test_lgc_matches_scikit_learn(problem):
    samples, labels = problem
    oracle = LabelSpreading(lambda *_: dense_graph(samples), alpha=0.9, max_iter=5000, tol=1e-12)
    expected = oracle.fit(samples, labels).label_distributions_
    found = probabilities_from("lgc", *problem, lgc_alpha=0.9)
    assert_allclose(found[LABELLED:], expected[LABELLED:], atol=1e-7)


def test_lnp_matches_a_general_optimiser(problem):
    samples, labels = problem
    weights = kneighbors_graph(samples, 6).toarray()
    for row, around in enumerate(weights > 0):
        gram = (samples[around] - samples[row]) @ (samples[around] - samples[row]).T
        gram += 0.1 * gram.trace() * np.eye(6)
        weights[row, around] = optimize.minimize(
            lambda w, gram=gram: w @ gram @ w,
            np.full(6, 1 / 6),
            bounds=[(0, 1)] * 6,
            constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
            tol=1e-12,
        ).x
    assert_allclose(reconstruction_graph(samples, 6, 0.1).toarray(), weights, atol=1e-5)
    scores = np.linalg.solve(np.eye(72) - 0.99 * weights, targets_of(labels))[LABELLED:]
    expected = scores / scores.sum(axis=1, keepdims=True)
    assert_allclose(probabilities_from("lnp", *problem)[LABELLED:], expected, atol=1e-4)


def test_rmgt_solves_its_constrained_problem(problem):
    samples, labels = problem
    graph, priors = doubly_stochastic_graph(samples, 6, SIGMA), np.array([0.2, 0.3, 0.5])
    assert_allclose(graph.sum(axis=0), 1, atol=1e-7)
    assert_allclose(graph.toarray(), graph.toarray().T, atol=1e-12)
    constraints = np.vstack([np.eye(72)[:LABELLED], np.ones(72)])
    zeros = np.zeros((LABELLED + 1,) * 2)
    system = np.block([[dense_laplacian(graph.toarray()), constraints.T], [constraints, zeros]])
    right = np.vstack([np.zeros((72, 3)), targets_of(labels)[:LABELLED], 72 * priors])
    expected = np.linalg.solve(system, right)[:72]
    assert_allclose(propagate.rmgt(samples, labels, graph, priors), expected, atol=1e-7)
    found = probabilities_from("rmgt", *problem, rmgt_priors="2,3,5")
    assert_array_equal(found.argmax(axis=1), expected.argmax(axis=1))


@pytest.mark.parametrize("gamma2", [0.0, 1.0, 300.0])
def test_laprls_is_optimal(problem, gamma2):
    samples, targets = problem[0], targets_of(problem[1])
    machine = LapRLS(samples, targets, knn_graph(samples, 6, SIGMA), SIGMA).solve(0.01, gamma2)
    kernel, found = np.exp(-cdist(samples, samples, "sqeuclidean") / SIGMA**2), machine.coefficients
    misfit = (kernel @ found - targets) * targets.any(axis=1)[:, None]
    roughness = dense_laplacian(dense_graph(samples)) @ kernel @ found
    gradient = kernel @ (misfit / LABELLED + 0.01 * found + gamma2 / 72**2 * roughness)
    assert_allclose(gradient, 0, atol=1e-9)
    assert_allclose(found, dense_laprls(samples, targets, 0.01, gamma2), atol=1e-7)


def test_laprls_without_its_graph_is_kernel_ridge(problem):
    samples, targets = problem[0], targets_of(problem[1])
    machine = LapRLS(samples, targets, sparse.csr_array((72, 72)), SIGMA).solve(0.01, 0)
    oracle = KernelRidge(0.01 * LABELLED, kernel="rbf", gamma=SIGMA**-2)
    queries = np.random.default_rng(0).normal(size=(5000, 5))  # Several blocks.
    expected = oracle.fit(samples[:LABELLED], targets[:LABELLED]).predict(queries)
    assert_allclose(machine(queries), expected, atol=1e-9)


@pytest.mark.parametrize("method", ["gt-border", "gt-center", "gt-random"])
def test_three_stages_are_propagation_then_laprls(problem, method):
    samples, labels = problem  # Fewer than M samples, so all are chosen.
    targets = np.eye(3)[dense_gfhf(dense_graph(samples), labels).argmax(axis=1)]
    kernel = np.exp(-cdist(samples, samples, "sqeuclidean") / SIGMA**2)
    scores = kernel @ dense_laprls(samples, targets, 0.05, 1)
    scores -= np.minimum(scores.min(axis=1, keepdims=True), 0)
    found = probabilities_from(method, *problem, laprls_gamma1=0.05)
    assert_allclose(found[LABELLED:], (scores / scores.sum(axis=1)[:, None])[LABELLED:], atol=1e-6)


def test_preselection_finds_the_border_and_the_centres():
    samples, centres = np.linspace(-10, 10, 200)[:, None], np.array([[-5.0], [5.0]])
    assert sorted(border_samples(samples, centres, 6)) == [97, 98, 99, 100, 101, 102]
    assert sorted(centre_samples(samples, centres, 4)) == [49, 50, 149, 150]


def test_sda_matches_a_general_eigensolver(problem):
    found = sda(*problem, neighbors=6, alpha=0.1, beta=0.1)
    expected = dense_sda(*problem)
    assert_allclose(np.abs((found * expected).sum(axis=0)), 1, atol=1e-8)
    scores = dense_gfhf(dense_graph(problem[0] @ expected), problem[1])
    assert_allclose(probabilities_from("sda-gfhf", *problem), scores, atol=1e-7)


@pytest.mark.parametrize("method", ["rs-gfhf", "mgtec"])
def test_ensembles_are_a_vote_of_dense_members(problem, method):
    samples, labels = problem
    rng, votes, total = np.random.default_rng(0), 0, 0
    for _ in range(5):
        view = samples[:, rng.choice(5, 3, replace=False)]
        view = view @ dense_sda(view, labels) if method == "mgtec" else view
        scores = dense_gfhf(dense_graph(view), labels)
        votes, total = votes + np.eye(3)[scores.argmax(axis=1)], total + scores
    found = probabilities_from(method, *problem, ensemble_members=5, ensemble_features=3)
    assert_array_equal(found.argmax(axis=1), (votes + total / 100).argmax(axis=1))


def test_scores_break_only_ties():
    sure, weak = np.array([[1.0, 0.0]]), np.array([[0.49, 0.51]])
    assert vote([sure, weak]).argmax() == 0
    assert vote([sure, weak, weak]).argmax() == 1


def test_fcm_matches_scikit_fuzzy():
    samples = load_iris().data
    rng = np.random.default_rng(0)
    ours = fuzzy.fcm(samples, 3, rng, restarts=3, tolerance=1e-10, iterations=500)
    centres, memberships, _, _, objectives, *_ = skfuzzy.cmeans(samples.T, 3, 2, 1e-10, 500, seed=0)
    our_order, their_order = ours.centres[:, 0].argsort(), centres[:, 0].argsort()
    assert_allclose(ours.centres[our_order], centres[their_order], atol=1e-6)
    assert_allclose(ours.memberships.T[our_order], memberships[their_order], atol=1e-6)
    assert ours.objective == pytest.approx(objectives[-1])


@pytest.mark.parametrize("method, alpha, weight", [("fcm", 0, 0), ("sfcm", 8, 0), ("ssfcm", 8, 8)])
def test_fuzzy_methods_match_their_formulas(problem, method, alpha, weight):
    samples, labels = problem
    centres = np.array([samples[labels == k].mean(axis=0) for k in range(3)])
    for _ in range(20):
        distances = cdist(samples, centres)
        shares = 1 / ((distances[:, :, None] / distances[:, None, :]) ** 2).sum(axis=2)
        shares[:LABELLED] = (shares + alpha * targets_of(labels))[:LABELLED] / (1 + alpha)
        pull = shares**2 * np.where(labels < 0, 1, 1 + weight)[:, None]
        centres = np.array([np.average(samples, 0, pull[:, k]) for k in range(3)])
    found = probabilities_from(method, *problem, fcm_iterations=19, fcm_tolerance=0)
    assert_allclose(found[LABELLED:], shares[LABELLED:], atol=1e-9)


def test_iris_ranks_the_fuzzy_methods_as_their_paper_does():
    samples, truth = load_iris(return_X_y=True)
    rng, hits = np.random.default_rng(0), {"fcm": [], "sfcm": [], "ssfcm": []}
    for _ in range(100):
        labels = np.full(150, -1)
        for k, count in enumerate((3, 3, 4)):
            labels[50 * k + rng.choice(50, count, replace=False)] = k
        for method, found in hits.items():
            found.append((segtool.classify(samples, labels, method=method).labels == truth).mean())
    assert np.mean(hits["ssfcm"]) > np.mean(hits["sfcm"]) > np.mean(hits["fcm"]) > 0.89


def test_reduced_laprls_is_laprls_with_all_landmarks_and_ridge_on_nystrom_features_with_few(rng):
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import Ridge

    from segtool.learn.graph import knn_graph
    from segtool.learn.laprls import LapRLS, ReducedLapRLS

    samples, queries = rng.normal(size=(60, 4)), rng.normal(size=(9, 4))
    targets, graph = np.eye(3)[rng.integers(3, size=60)], knn_graph(samples, 5, 1.5)
    mapping = Nystroem(gamma=1.5**-2, n_components=15, random_state=0).fit(samples)
    ridge = Ridge(60 * 0.01, fit_intercept=False).fit(mapping.transform(samples), targets)
    few = ReducedLapRLS(samples, targets, None, 1.5, mapping.component_indices_).solve(0.01, 0)
    np.testing.assert_allclose(few(queries), ridge.predict(mapping.transform(queries)), atol=1e-4)
    targets[20:] = 0
    every = ReducedLapRLS(samples, targets, graph, 1.5, np.arange(60)).solve(0.01, 30)
    whole = LapRLS(samples, targets, graph, 1.5).solve(0.01, 30)
    np.testing.assert_allclose(every(queries), whole(queries), atol=1e-3)
