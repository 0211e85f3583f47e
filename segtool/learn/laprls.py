"""Laplacian regularised least squares with a Gaussian kernel."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from segtool.core.arrays import Floats, Ints
from segtool.learn.graph import BLOCK_ENTRIES, squared_distances

# exp() of less than this is a denormal number in float32, which processors handle slowly.
_MIN_EXPONENT = -60.0
_JITTER = 1e-6  # Equal landmarks would make the system singular.


@dataclass(frozen=True)
class KernelMachine:
    """f(x) = sum_i coefficients_i exp(-|x - support_i|^2 / sigma^2)."""

    support: Floats
    coefficients: Floats
    sigma: float

    def __call__(self, queries: Floats) -> Floats:
        """Evaluate f in cache-sized blocks, in the queries' precision."""
        origin = self.support.mean(axis=0)
        support = (self.support - origin) / self.sigma
        scaled = (queries - origin.astype(queries.dtype)) / self.sigma
        # With two extra coordinates, one product gives the whole exponent.
        left = np.column_stack(
            [scaled, np.einsum("ij,ij->i", scaled, scaled), np.ones_like(scaled[:, 0])]
        )
        right = np.vstack([2 * support.T, -np.ones(len(support)), -(support**2).sum(axis=1)])
        right = right.astype(queries.dtype)
        coefficients = self.coefficients.astype(queries.dtype)
        scores = np.empty((len(queries), coefficients.shape[1]), queries.dtype)
        step = max(BLOCK_ENTRIES // 2 // len(support), 16)
        for start in range(0, len(queries), step):
            block = left[start : start + step] @ right
            np.exp(block.clip(_MIN_EXPONENT, 0, out=block), out=block)
            scores[start : start + step] = block @ coefficients
        return scores


class LapRLS:
    """Minimise |Y - J K a|^2 / l + gamma1 a'K a + gamma2 a'K Lap K a / N^2.

    Rows of `targets` that are zero are unlabelled. What does not depend on the gammas is computed
    once, so that a search over them is cheap.
    """

    def __init__(
        self, samples: Floats, targets: Floats, weights: sparse.csr_array, sigma: float
    ) -> None:
        self._samples = samples
        self._targets = targets
        self._sigma = sigma
        scaled = (samples - samples.mean(axis=0)) / sigma
        exponents = np.maximum(-squared_distances(scaled, scaled), _MIN_EXPONENT)
        kernel = np.exp(exponents, out=exponents)
        labelled = targets.any(axis=1)
        self._labelled_count = int(labelled.sum())
        self._smoothness = csgraph.laplacian(weights).tocsr() @ kernel
        kernel[~labelled] = 0
        self._fit = kernel

    def solve(self, gamma1: float, gamma2: float) -> KernelMachine:
        """Solve (J K + gamma1 l I + gamma2 l Lap K / N^2) a = Y, which is not symmetric."""
        size = len(self._samples)
        count = self._labelled_count
        system = self._smoothness * (gamma2 * count / size**2)
        system += self._fit
        system.flat[:: size + 1] += gamma1 * count
        return KernelMachine(self._samples, np.linalg.solve(system, self._targets), self._sigma)


class ReducedLapRLS:
    """LapRLS whose expansion has only some landmarks (Nystrom), so that it can learn from many
    samples and still be quick to evaluate. With all samples as landmarks, it is LapRLS.
    """

    def __init__(
        self,
        samples: Floats,
        targets: Floats,
        weights: sparse.csr_array | None,
        sigma: float,
        landmarks: Ints,
    ) -> None:
        self._support = samples[landmarks]
        self._sigma = sigma
        scaled = (samples - samples.mean(axis=0)) / sigma
        kernel = np.exp(np.maximum(-squared_distances(scaled, scaled[landmarks]), _MIN_EXPONENT))
        labelled = kernel[targets.any(axis=1)]
        self._fit = labelled.T @ labelled / len(labelled)
        self._targets = kernel.T @ targets / len(labelled)
        self._norm = kernel[landmarks] + _JITTER * np.eye(len(landmarks))
        self._smoothness = np.zeros_like(self._fit)
        if weights is not None:
            self._smoothness = kernel.T @ (csgraph.laplacian(weights) @ kernel) / len(samples) ** 2

    def solve(self, gamma1: float, gamma2: float) -> KernelMachine:
        """Solve the normal equations of the same objective."""
        system = self._fit + gamma1 * self._norm + gamma2 * self._smoothness
        return KernelMachine(self._support, np.linalg.solve(system, self._targets), self._sigma)
