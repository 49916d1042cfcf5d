"""A band of vertex pairs, with their features: the geometry between two vertices that their null distance omits.

Lengths are in the units of `vertex_pairs`. docs/chance.md lists the features.
"""

from typing import NamedTuple

import numpy as np

FEATURE_COUNT = 13
_PAIRS_PER_BAND = 30_000
_MIN_PAIRS_PER_BAND = 500
_MAX_SAMPLING_WEIGHT = 8


class VertexPairs(NamedTuple):
    """Pairs of endpoints, by index, with their two distances."""

    first: np.ndarray
    second: np.ndarray
    null_distances: np.ndarray
    geodesic_distances: np.ndarray


class EndpointFeatures(NamedTuple):
    """Each endpoint's coordinates, distance to the rim, and ``(endpoints, 4)`` features of its neighborhood."""

    points: np.ndarray
    rim_distances: np.ndarray
    local_features: np.ndarray


class PairBand(NamedTuple):
    """The pairs in one band of null distance.

    ``first`` and ``second`` index `PairSample.endpoints`. ``features`` is ``(FEATURE_COUNT, pairs)``. ``weight`` scales
    its covariates, and so sets their ridge penalty: a band with more vertex pairs has more effect on a score.
    """

    first: np.ndarray
    second: np.ndarray
    features: np.ndarray
    weight: float


def create_empty_band() -> PairBand:
    return PairBand(
        np.empty(0, np.uint16), np.empty(0, np.uint16), np.empty((FEATURE_COUNT, 0), np.float32), 0
    )


def _thin_pairs(pairs: VertexPairs, edges: tuple[int, int], points: np.ndarray) -> VertexPairs:
    """Sample a band's pairs, favoring those that a fold brings close together: they are rare, and cause much bias."""
    if len(pairs.first) <= _PAIRS_PER_BAND:
        return pairs
    chords = _compute_chords(pairs, points)
    cumulative_weights = np.cumsum(1 / chords.clip(edges[1] / _MAX_SAMPLING_WEIGHT))
    counts = (cumulative_weights * (_PAIRS_PER_BAND / cumulative_weights[-1])).astype(int)
    indices = np.flatnonzero(np.diff(counts, prepend=0))
    return VertexPairs(*(column[indices] for column in pairs))


def build_band(pairs: VertexPairs, edges: tuple[int, int], endpoints: EndpointFeatures) -> PairBand:
    """Return a sample of the ``pairs``, whose null distances lie between ``edges``, with its features."""
    if len(pairs.first) < _MIN_PAIRS_PER_BAND:
        return create_empty_band()
    pairs = _thin_pairs(pairs, edges, endpoints.points)
    features, weight = _compute_features(pairs, endpoints), (edges[1] ** 2 - edges[0] ** 2) ** 0.25
    return PairBand(pairs.first.astype(np.uint16), pairs.second.astype(np.uint16), features, weight)


def _compute_chords(pairs: VertexPairs, points: np.ndarray) -> np.ndarray:
    """Return each pair's Euclidean distance."""
    vectors = points.take(pairs.first, axis=0) - points.take(pairs.second, axis=0)
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def _compute_features(pairs: VertexPairs, endpoints: EndpointFeatures) -> np.ndarray:
    """Return ``(FEATURE_COUNT, pairs)`` for the pairs of one band: uncorrelated, and with a variance of 1 or 0."""
    first, second = pairs.first, pairs.second
    chords = _compute_chords(pairs, endpoints.points).clip(0.01 * pairs.geodesic_distances)
    log_null = np.log(pairs.null_distances, dtype=float)
    log_geodesic = np.log(pairs.geodesic_distances, dtype=float)
    baseline = [np.ones(len(first)), log_null, log_null**2]
    null_distance, _, stretch, folding = _orthogonalize([*baseline, log_geodesic, np.log(chords)])[1:]
    # Beyond this distance, every feature of the rim is zero to within rounding.
    rim = np.minimum(endpoints.rim_distances, 1000)
    mean_rim = (rim[first] + rim[second]) / 2
    features = [
        stretch,
        folding,
        stretch**2,
        folding**2,
        stretch * folding,
        stretch * null_distance,
        *(endpoints.local_features[first] + endpoints.local_features[second]).T,
        np.exp(-mean_rim / 2),
        np.exp(-mean_rim / 5),
        np.abs(rim[first] - rim[second]) * np.exp(-mean_rim / 3),
    ]
    return _orthogonalize(baseline + features)[len(baseline) :].astype(np.float32)


def _orthogonalize(features: list[np.ndarray]) -> np.ndarray:
    """Return each feature's residual on those before it, with a mean square of 1, or zeros if there is none."""
    basis = np.zeros((len(features), len(features[0])))
    for index, feature in enumerate(features):
        residual = feature - (basis[:index] @ feature / len(feature)) @ basis[:index]
        deviation = np.sqrt(residual @ residual / len(feature))
        if deviation > 1e-6:
            basis[index] = residual / deviation
    return basis
