"""One weighting's sums on one hemisphere: low-rank where the estimated error is within tolerance, else exact.

The published pair score is linear in the kernel, so that the sum over the pairs that both maps join cancels:

    loss = only_b + (1 − alpha) · only_a + alpha · (sum within a − sum within b)

where ``only_a`` counts the pairs that ``a`` alone joins. Neither path computes that sum for the published weighting.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from surfcompare._runtime.parallel import Executor
from surfcompare.core.surface import Surface
from surfcompare.engine.exact_sums import ExactSums
from surfcompare.engine.low_rank_sums import SumEstimates, estimate_pair_sums, estimate_row_sums
from surfcompare.geodesic.cache import get_cached
from surfcompare.geodesic.features import KernelFeatures, compute_kernel_features
from surfcompare.geodesic.graph import Graph, get_graph
from surfcompare.geodesic.landmarks import (
    MAX_UNSAMPLED_NODES,
    compute_median_distance,
    get_landmarks,
    get_largest_distance,
)
from surfcompare.indices.contingency import Contingency
from surfcompare.indices.spatial import ALL, IN_A, IN_B, IN_BOTH, PairSums, Weighting

SPARI_TOLERANCE = 1e-4
# As a fraction of the range of the map.
_SPATIAL_LOSS_TOLERANCE = 0.01
# In length scales. Sharing the distances of a node this near changes the mean of the kernel by about 1e-5.
_MAX_RELATIVE_OFFSET = 0.007
# In length scales. On a plane, the pairs past the cutoff hold under 1e-6 of the curve's sum.
_CUTOFFS = {"published": 3.75, "exponential": 17.0}


def choose_length_scale(
    weighting: Weighting,
    length_scale: float | None,
    get_largest: Callable[[], float],
    get_median: Callable[[], float],
) -> float:
    """Return ``length_scale``, or the weighting's default. If all distances are 0, any scale gives one result."""
    get_default = get_median if weighting.name == "exponential" else get_largest
    return float(length_scale or get_default() or 1)


def get_pair_counts(table: Contingency) -> np.ndarray:
    """Return ``(4, tables)``: the sizes of the four sets of pairs."""
    return np.array([table.pairs_a, table.pairs_b, table.pairs_both, table.pairs])


def build_pair_sums(weighting: Weighting, pair_counts: np.ndarray, curve_sums: np.ndarray) -> PairSums:
    """Convert the sums of a weighting's curves, of shape ``(curves, sets, ...)``, to the sums of f and h."""
    if weighting.name == "published":
        # Any value in the feasible range gives the same loss. This is the upper end of that range.
        curve_sums = curve_sums.copy()
        curve_sums[:, IN_BOTH] = np.minimum(curve_sums[:, IN_A], curve_sums[:, IN_B])
    return PairSums(pair_counts, *weighting.credit(pair_counts, curve_sums))


class PartialSums(NamedTuple):
    """``sums`` is ``(curves, 4, pairs)``. Where ``needs_exact``, of shape ``(4, pairs)``, it is yet to be computed."""

    sums: np.ndarray
    needs_exact: np.ndarray


@dataclass(frozen=True, eq=False)
class HemisphereSums:
    """A weighting at one length scale. ``weights`` is by node. Without ``features``, all sums are exact."""

    graph: Graph
    weights: np.ndarray
    weighting: Weighting
    length_scale: float
    features: KernelFeatures | None

    @classmethod
    def from_surface(
        cls,
        surface: Surface,
        vertex_weights: np.ndarray,
        weighting: Weighting,
        length_scale: float | None,
        executor: Executor,
    ) -> HemisphereSums:
        graph = get_graph(surface, executor)
        weights = vertex_weights[graph.vertices]
        scale = choose_length_scale(
            weighting,
            length_scale,
            partial(get_largest_distance, surface, executor),
            partial(compute_median_distance, surface, weights, executor),
        )

        def compute_features() -> KernelFeatures:
            landmarks = get_landmarks(surface, executor)
            return compute_kernel_features(graph, landmarks, weighting.curves[0], scale, weights, executor)

        # The exponential has a cusp at 0, and a custom curve may have one. On a small mesh the exact path is faster.
        if weighting.name != "published" or graph.n_nodes <= MAX_UNSAMPLED_NODES:
            features = None
        elif length_scale is None:
            features = get_cached(surface, ("features", hashlib.sha256(weights).digest()), compute_features)
        else:
            features = compute_features()
        return cls(graph, weights, weighting, scale, features)

    @property
    def exact(self) -> ExactSums:
        curves = tuple((curve, self.length_scale) for curve in self.weighting.curves)
        radius = _CUTOFFS.get(self.weighting.name, np.inf) * self.length_scale
        max_offset = 0 if self.features is None else _MAX_RELATIVE_OFFSET * self.length_scale
        return ExactSums(self.graph, self.weights, curves, radius, max_offset)

    def estimate_sums(self, maps: np.ndarray, pairs: np.ndarray, table: Contingency) -> PartialSums:
        """Compute the sums that the features give accurately enough. ``maps`` holds each node's label."""
        sums, needs_exact = (
            np.zeros((len(self.weighting.curves), 4, len(pairs))),
            np.ones((4, len(pairs)), bool),
        )
        needs_exact[IN_BOTH] = self.weighting.name != "published"
        if self.features is not None:
            estimates = estimate_pair_sums(self.features, maps, pairs, table.sizes_a.shape[1])
            sums[0, [IN_A, IN_B]] = (estimates.within - table.squares) / 2
            sums[0, ALL] = (estimates.total - table.squares) / 2
            within_error, total_error = _estimate_spari_errors(
                estimates, sums[0], table, self.weighting.alpha
            )
            needs_exact[ALL] = total_error > SPARI_TOLERANCE / 2
            needs_exact[[IN_A, IN_B]] = needs_exact[ALL] | (within_error + total_error > SPARI_TOLERANCE)
        return PartialSums(sums, needs_exact)

    def compute_losses(self, maps: np.ndarray, executor: Executor) -> np.ndarray:
        """Return each node's mean of 1 − pair score under the published weighting, NaN where it is not scored."""
        is_scored = (maps >= 0).all(axis=0)
        losses, weights = np.full(len(is_scored), np.nan), self.weights[is_scored]
        if len(weights) < 2:
            return losses
        maps = np.where(is_scored, maps, np.int32(-1))
        a, b = maps[:, is_scored]
        cells = np.unique(a.astype(np.int64) * (b.max() + 1) + b, return_inverse=True)[1]
        pair_counts = np.array([np.bincount(labels, weights)[labels] - weights for labels in (a, b, cells)])
        other_weight = weights.sum() - weights

        def convert_to_losses(row_sums: np.ndarray) -> np.ndarray:
            curve_sums = np.vstack([row_sums, np.zeros(len(weights))])[None]
            return build_pair_sums(self.weighting, pair_counts, curve_sums).lost / other_weight

        if self.features is not None:
            estimates = [estimate_row_sums(self.features, labels, self.weights) for labels in maps]
            row_sums, term_errors = np.stack(estimates, axis=1)[..., is_scored]
            losses[is_scored] = convert_to_losses(row_sums - weights)
            # Only the pairs that one map alone joins enter the loss, and distant ones add no error.
            disputed = pair_counts[[IN_A, IN_B]] - pair_counts[IN_BOTH]
            errors = (term_errors * disputed / (1 + disputed / self.features.cell_weight)).sum(axis=0)
            if (errors / other_weight).max() <= _SPATIAL_LOSS_TOLERANCE * np.ptp(losses[is_scored]):
                return losses
        losses[is_scored] = convert_to_losses(self.exact.sum_rows(maps, executor)[0][:, is_scored])
        return losses


def _estimate_spari_errors(
    estimates: SumEstimates, sums: np.ndarray, table: Contingency, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the errors in spARI from the sums within parcels and from the total, for the worse order of inputs.

    spARI is 1 − loss / expected loss. The sums within parcels enter the loss, and the total the expected loss.
    """
    pair_counts = get_pair_counts(table)
    count = np.where(pair_counts[ALL] > 0, pair_counts[ALL], np.inf)
    # Each row has one input as the reference.
    p, kernel_sums = pair_counts[[IN_A, IN_B]] / count, sums[[IN_A, IN_B]] / count
    q, both, mean_f = p[::-1], pair_counts[IN_BOTH] / count, alpha * np.clip(sums[ALL] / count, 0, 1)
    loss = np.abs(q - both + (1 - alpha) * (p - both) + alpha * (kernel_sums - kernel_sums[::-1]))
    expected = (1 - p) * q * (1 - mean_f) + p * (1 - q) * (1 - alpha + mean_f)
    # For identical partitions the loss is exactly 0. An expected loss of 0 is rounded up, to give a large error.
    sensitivity = np.where(table.identical, 0, alpha / (2 * count)) / expected.clip(1e-100)
    within_errors = sensitivity * estimates.within_error
    total_errors = sensitivity * estimates.total_error * np.abs(p - q) * loss / expected.clip(1e-100)
    return within_errors.max(axis=0), total_errors.max(axis=0)
