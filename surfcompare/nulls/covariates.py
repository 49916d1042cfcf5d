"""The covariates of a label map: numbers that say how well it fits the geometry of a hemisphere.

They depend on one map alone, so all pairs that hold a draw can share them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from surfcompare._runtime.jit import compile_kernel
from surfcompare._runtime.parallel import Executor, limit_blas_threads
from surfcompare._runtime.simd import (
    LANE_COUNT,
    allocate_block,
    broadcast_scalar,
    load_row,
    select_where_equal,
    store_row,
)
from surfcompare.core.surface import Surface
from surfcompare.geodesic.cache import get_cached
from surfcompare.nulls.pair_bands import FEATURE_COUNT
from surfcompare.nulls.vertex_pairs import PairSample, sample_vertex_pairs

SIZE_COVARIATE_COUNT = 3
BORDER_COVARIATE = 2
"""The index of the log share of the vertices on a border. Only a null model that changes it fills it in."""
SHORT_RANGE_COVARIATES = slice(SIZE_COVARIATE_COUNT, SIZE_COVARIATE_COUNT + 4 * (1 + FEATURE_COUNT))
"""Those of the first four bands, which end at about 32 mm on a human hemisphere."""
SHORT_RANGE_GAIN = 1.15
"""They recover only part of the bias, so a map's offset from its draws in them is multiplied by this."""
# The events of this many pairs stay in the first-level cache while each feature is summed over them.
_PAIRS_PER_CHUNK = 64


@dataclass(frozen=True, eq=False)
class CovariateBasis:
    """What the covariates need of one hemisphere: its mask and a sample of vertex pairs."""

    mask: np.ndarray
    pairs: PairSample

    @classmethod
    def from_surface(cls, surface: Surface, on_sphere: bool, executor: Executor) -> CovariateBasis:
        """Return the cached basis of a hemisphere. ``on_sphere`` is as for `sample_vertex_pairs`."""

        def build_basis() -> CovariateBasis:
            with limit_blas_threads():
                return cls(np.array(surface.mask), sample_vertex_pairs(surface, on_sphere, executor))

        return get_cached(surface, ("covariate basis", on_sphere), build_basis)

    def compute_covariates(self, maps: Sequence[np.ndarray]) -> np.ndarray:
        """Return ``(maps, covariates)`` for int32 maps of the hemisphere, where a negative label means not labeled.

        The size covariates are the share of the vertices that are labeled and in the mask, their entropy, and 0
        for `BORDER_COVARIATE`. Then each band has the share of its pairs that lie in one parcel and the covariance of
        that event with each feature, times the band's weight. Up to 64 maps take about as long as one.
        """
        by_band = [
            self._compute_geometric_covariates(maps[first : first + LANE_COUNT])
            for first in range(0, len(maps), LANE_COUNT)
        ]
        return np.hstack([[self._compute_size_covariates(labels) for labels in maps], np.vstack(by_band)])

    def _compute_size_covariates(self, labels: np.ndarray) -> tuple[float, float, float]:
        sizes = np.zeros(max(labels.max(), 0) + 1, np.int64)
        _count_sizes(labels, self.mask, sizes)
        # Sorted, so that the rounding does not depend on how the parcels are numbered.
        shares = np.sort(sizes[sizes > 0]) / sizes.sum()
        return sizes.sum() / len(labels), -(shares * np.log(shares)).sum(), 0

    def _compute_geometric_covariates(self, maps: Sequence[np.ndarray]) -> np.ndarray:
        labels, events = allocate_block(len(self.pairs.endpoints)), allocate_block(_PAIRS_PER_CHUNK)
        # float32 holds every label exactly. NaN, which equals nothing, means not labeled.
        labels.T[: len(maps)] = [map_labels.take(self.pairs.endpoints) for map_labels in maps]
        labels.T[len(maps) :] = np.nan
        np.putmask(labels, labels < 0, np.nan)
        by_band = np.zeros((len(self.pairs.bands), 1 + FEATURE_COUNT, LANE_COUNT), np.float32)
        for band, covariates in zip(self.pairs.bands, by_band, strict=True):
            counts = np.empty((2, LANE_COUNT), np.float32)
            _count_events(labels, band.first, band.second, counts)
            labeled_counts = counts[0].clip(1)
            covariates[0] = counts[1] / labeled_counts
            _sum_features(labels, band.first, band.second, band.features, events, covariates)
            covariates[1:] /= labeled_counts
            covariates *= band.weight
        return by_band.reshape(-1, LANE_COUNT).T[: len(maps)]


@compile_kernel
def _count_sizes(labels: np.ndarray, mask: np.ndarray, sizes: np.ndarray) -> None:
    for vertex in range(len(labels)):
        if mask[vertex] and labels[vertex] >= 0:
            sizes[np.uint32(labels[vertex])] += 1


@compile_kernel
def _count_events(labels: np.ndarray, first: np.ndarray, second: np.ndarray, counts: np.ndarray) -> None:
    """Count, in each lane, the pairs whose vertices are both labeled, and those that lie in one parcel."""
    increment, labeled_counts, same_counts = (
        broadcast_scalar(1.0),
        broadcast_scalar(0.0),
        broadcast_scalar(0.0),
    )
    for pair in range(len(first)):
        a, b = load_row(labels, first[pair]), load_row(labels, second[pair])
        labeled_counts = labeled_counts + select_where_equal(a + b, a + b, increment)
        same_counts = same_counts + select_where_equal(a, b, increment)
    store_row(counts, 0, labeled_counts)
    store_row(counts, 1, same_counts)


@compile_kernel
def _sum_features(
    labels: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    features: np.ndarray,
    events: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each labeled pair's features to ``sums[1:]``, times its event of lying in one parcel less ``sums[0]``."""
    for start in range(0, len(first), _PAIRS_PER_CHUNK):
        pair_count = min(_PAIRS_PER_CHUNK, len(first) - start)
        for i in range(pair_count):
            a, b = load_row(labels, first[start + i]), load_row(labels, second[start + i])
            is_same = select_where_equal(a, b, broadcast_scalar(1.0))
            store_row(events, i, is_same - select_where_equal(a + b, a + b, load_row(sums, 0)))
        for index in range(len(features)):
            total = broadcast_scalar(0.0)
            for i in range(pair_count):
                total = total + load_row(events, i) * broadcast_scalar(features[index, np.uint64(start + i)])
            store_row(sums, 1 + index, load_row(sums, 1 + index) + total)
