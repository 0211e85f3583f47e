"""The region graph: which superpixels touch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from segtool.core.arrays import Array, Bools, Floats, Ints


@dataclass(frozen=True)
class RegionGraph:
    """Border k lies between superpixels first[k] and second[k]."""

    count: int
    first: Ints
    second: Ints

    @cached_property
    def incidence(self) -> sparse.csr_array:
        """Return the (m, n) matrix that takes differences across borders."""
        borders = len(self.first)
        signs = np.tile(np.array([1, -1], np.float32), borders)
        columns = np.column_stack([self.first, self.second]).ravel()
        return sparse.csr_array((signs, columns, 2 * np.arange(borders + 1)), (borders, self.count))

    @cached_property
    def outflows(self) -> sparse.csr_array:
        """Return its transpose, which sums what flows out of each superpixel."""
        return self.incidence.T.tocsr()

    def matrix(self, between: Array, diagonal: Array) -> sparse.csr_array:
        """Return the symmetric (n, n) matrix with these entries."""
        order, columns, starts = self._layout
        entries = np.concatenate([between, between, diagonal], dtype=np.float64)[order]
        return sparse.csr_array((entries, columns, starts), (self.count, self.count))

    def border_sums(self, values: Floats) -> Floats:
        """Sum the borders' values around each superpixel."""
        sums = [np.bincount(side, values, self.count) for side in (self.first, self.second)]
        return np.asarray(sums[0] + sums[1], np.float64)

    def grown(self, members: Bools) -> Bools:
        """Return the members and their neighbours."""
        return members | (self.border_sums((members[self.first] | members[self.second]) * 1.0) > 0)

    def boundary(self, members: Bools) -> Bools:
        """Return the members that touch any other superpixel."""
        return members & self.grown(~members)

    def attached(self, labels: Array, anchors: Bools) -> Bools:
        """Tell which superpixels are joined to an anchor through others of their own label."""
        parts = self.parts(labels)
        return np.isin(parts, parts[anchors])

    def parts(self, labels: Array) -> Ints:
        """Number the connected parts of one label."""
        _, columns, starts = self._layout
        kept = np.flatnonzero(labels.repeat(np.diff(starts)) == labels.take(columns))
        entries = np.ones(len(kept)), columns.take(kept), kept.searchsorted(starts).astype(np.int32)
        links = sparse.csr_array(entries, (self.count, self.count))
        parts: Ints = csgraph.connected_components(links, connection="strong")[1]  # The quickest.
        return parts

    @cached_property
    def _layout(self) -> tuple[Ints, Ints, Ints]:
        diagonal = np.arange(self.count)
        rows = np.concatenate([self.first, self.second, diagonal])
        columns = np.concatenate([self.second, self.first, diagonal])
        order = np.argsort(rows * self.count + columns, kind="stable")  # Much is in order already.
        starts = np.searchsorted(rows[order], np.arange(self.count + 1))
        return order, columns[order].astype(np.int32), starts.astype(np.int32)
