"""A fixed sample of vertex pairs on a hemisphere, with features that describe the cortex between them.

A null model preserves one kind of distance: a spin preserves the distance on the sphere, and regrowth preserves the
number of edges. This is its *null distance*. The features measure the geometry that the null distance ignores.
Lengths are in units of 1/60 of the square root of the cortical area, about 4 mm on a human hemisphere.
"""

from collections.abc import Iterable
from functools import partial
from itertools import batched, pairwise
from typing import NamedTuple

import numpy as np
lazy from scipy.spatial.distance import cdist

from surfcompare._runtime.jit import compile_kernel
from surfcompare._runtime.parallel import Executor
from surfcompare._runtime.simd import LANE_COUNT
from surfcompare.core.surface import Surface
from surfcompare.geodesic.graph import Graph, get_graph
from surfcompare.geodesic.search import Searcher
from surfcompare.geodesic.sweep import Sweeper
from surfcompare.nulls.pair_bands import (
    EndpointFeatures,
    PairBand,
    VertexPairs,
    build_band,
    create_empty_band,
)
from surfcompare.nulls.pair_levels import (
    UNITS_PER_SIDE,
    Level,
    build_null_metric,
    coarsen_level,
    drop_long_edges,
)

# Both vertices of a pair are among this many, so that the cost per draw does not grow with the mesh.
_MAX_ENDPOINTS = 10_240
# Long distances are paths through this many of the endpoints, which is far cheaper than sweeping the mesh.
_MAX_COARSE_NODES = 2560
_SHORT_BAND_EDGES = (0, 1, 2)
_LONG_BAND_EDGES = (2, 4, 8, 16, 32)
# `build_band` thins these to a third.
_CANDIDATES_PER_BAND = 90_000
# A pair is omitted if one of its distances exceeds the upper edge of the bands by this factor.
_MAX_STRETCH = 1.5
_DISK_RADIUS = 3
_SWEEPS_PER_UNIT = 10
_RANDOM_FRACTIONS = np.random.default_rng(0).random(max(_CANDIDATES_PER_BAND, _MAX_ENDPOINTS))


class PairSample(NamedTuple):
    """The vertices that pairs are drawn from, and the bands. A band with too few pairs is empty."""

    endpoints: np.ndarray
    bands: list[PairBand]


class _GroupResult(NamedTuple):
    """What one sweep finds: the pairs of each band, all pairs of coarse nodes, and the sources' disk features."""

    bands: list[VertexPairs]
    coarse_pairs: VertexPairs
    disks: np.ndarray


def sample_vertex_pairs(surface: Surface, on_sphere: bool, executor: Executor) -> PairSample:
    """Sample one hemisphere's pairs. The null distance is on the sphere if ``on_sphere``, else in edges."""
    graph = get_graph(surface, executor)
    areas = surface.areas[graph.vertices]
    if not graph.ring_lengths.any() or not areas.any():
        band_count = len(_SHORT_BAND_EDGES) + len(_LONG_BAND_EDGES) - 2
        return PairSample(graph.vertices[:0], [create_empty_band()] * band_count)
    unit = float(np.sqrt(areas.sum())) / UNITS_PER_SIDE
    points, areas = surface.vertices[graph.vertices] / unit, (areas / unit**2).clip(1e-9)
    points -= points.mean(axis=0)
    nodes = _select_evenly(graph.n_nodes, _MAX_ENDPOINTS)
    coarse_nodes = nodes[_select_evenly(len(nodes), _MAX_COARSE_NODES)]
    endpoints, is_coarse = np.full(graph.n_nodes, -1), np.zeros(graph.n_nodes, bool)
    endpoints[nodes], is_coarse[coarse_nodes] = np.arange(len(nodes)), True
    moments = np.c_[np.ones(len(areas)), areas, areas[:, None] * points].astype(np.float32)
    null_metric = build_null_metric(surface, graph, unit, on_sphere)

    level = Level(_SHORT_BAND_EDGES, drop_long_edges(graph), unit, null_metric, endpoints, is_coarse, moments)
    short_range = _sweep_level(level, executor)
    long_range = _sweep_level(coarsen_level(level, short_range.coarse_pairs, _LONG_BAND_EDGES), executor)

    # Of a geodesic disk around each endpoint: the area (which measures intrinsic curvature), the area per vertex,
    # and the distance from the centroid to the endpoint (which measures folding).
    counts, disk_areas = short_range.disks[:, :2].T
    offsets = np.linalg.norm(short_range.disks[:, 2:] / disk_areas[:, None] - points[nodes], axis=1)
    local_features = np.c_[np.log(areas[nodes]), np.log(disk_areas), np.log(disk_areas / counts), offsets]
    rim_distances = _compute_rim_distances(surface, level.graph)[nodes] / unit
    features = EndpointFeatures(points[nodes], rim_distances, local_features)
    edges = pairwise(_SHORT_BAND_EDGES + _LONG_BAND_EDGES[1:])
    bands = [
        build_band(pairs, band_edges, features)
        for pairs, band_edges in zip(short_range.bands + long_range.bands, edges, strict=True)
    ]
    return PairSample(graph.vertices[nodes], bands)


def _select_evenly(count: int, limit: int) -> np.ndarray:
    """Return at most ``limit`` indices below ``count``, one at random from each of as many equal ranges."""
    edges = np.arange(min(count, limit) + 1) * count // max(min(count, limit), 1)
    return edges[:-1] + (_RANDOM_FRACTIONS[: len(edges) - 1] * np.diff(edges)).astype(int)


def _compute_rim_distances(surface: Surface, graph: Graph) -> np.ndarray:
    """Return each node's geodesic distance to the edge of the mask or the mesh, or inf if there is none."""
    triangle_counts = np.bincount(surface.cortex_triangles.ravel(), minlength=surface.n_vertices)
    rim = np.flatnonzero(triangle_counts[graph.vertices] != np.diff(graph.ring.starts))
    if not len(rim):
        return np.full(graph.n_nodes, np.inf)
    return Searcher(graph).measure_to_nearest(rim, np.arange(graph.n_nodes)).astype(float)


def _concatenate_pairs(parts: Iterable[VertexPairs]) -> VertexPairs:
    return VertexPairs(*map(np.concatenate, zip(*parts, strict=True)))


def _sweep_level(level: Level, executor: Executor) -> _GroupResult:
    """Sweep from every endpoint of a level, and join the results."""
    sources = np.flatnonzero(level.endpoints >= 0)
    groups = np.split(sources, range(LANE_COUNT, len(sources), LANE_COUNT))
    sweep = partial(_sweep_groups, level, -(-_CANDIDATES_PER_BAND // len(groups)))
    units = list(batched(groups, _SWEEPS_PER_UNIT, strict=False))
    results = [result for unit in executor.map(sweep, units, "Sampling vertex pairs") for result in unit]
    bands, coarse_pairs, disks = zip(*results, strict=True)
    return _GroupResult(
        [_concatenate_pairs(band) for band in zip(*bands, strict=True)],
        _concatenate_pairs(coarse_pairs),
        np.vstack(disks, dtype=float),
    )


def _sweep_groups(level: Level, pairs_per_band: int, groups: tuple[np.ndarray, ...]) -> list[_GroupResult]:
    null_metric = Sweeper(level.null_metric) if isinstance(level.null_metric, Graph) else level.null_metric
    sweeper = Sweeper(level.graph)
    return [_sweep_group(level, pairs_per_band, sweeper, null_metric, sources) for sources in groups]


def _sweep_group(
    level: Level,
    pairs_per_band: int,
    sweeper: Sweeper,
    null_metric: Sweeper | np.ndarray,
    sources: np.ndarray,
) -> _GroupResult:
    limit = _MAX_STRETCH * level.band_edges[-1]
    reached = sweeper.sweep_within(sources, limit * level.unit)
    targets = reached[level.endpoints[reached] >= 0]
    if isinstance(null_metric, Sweeper):
        targets = np.intersect1d(targets, null_metric.sweep_within(sources, limit))
        null_distances = null_metric.block[targets, : len(sources)].astype(float)
    else:
        null_distances = cdist(null_metric[targets], null_metric[sources])
    geodesic_distances = sweeper.block[targets, : len(sources)] / level.unit
    band_indices = np.empty(null_distances.shape, np.int8)
    upper_edges = np.array(level.band_edges[1:], float)
    _assign_bands(sources, targets, null_distances, geodesic_distances, upper_edges, limit, band_indices)

    def select_pairs(indices: np.ndarray) -> VertexPairs:
        rows, columns = np.divmod(indices, len(sources))
        endpoints = level.endpoints[sources[columns]], level.endpoints[targets[rows]]
        return VertexPairs(*endpoints, null_distances.take(indices), geodesic_distances.take(indices))

    candidates = (np.flatnonzero(band_indices == index) for index in range(len(upper_edges)))
    bands = [select_pairs(indices[_select_evenly(len(indices), pairs_per_band)]) for indices in candidates]
    is_coarse = (band_indices >= 0) & level.is_coarse[sources] & level.is_coarse[targets, None]
    coarse_pairs = select_pairs(np.flatnonzero(is_coarse))
    if level.moments is None:
        return _GroupResult(bands, coarse_pairs, np.empty((0, 5)))
    # A parabolic kernel, 1 - (distance / radius)², which varies smoothly even on a coarse mesh.
    kernel = sweeper.block.take(reached, axis=0)
    np.square(kernel, out=kernel)
    np.subtract(np.float32((_DISK_RADIUS * level.unit) ** 2), kernel, out=kernel)
    np.maximum(kernel, 0, out=kernel)
    return _GroupResult(bands, coarse_pairs, (kernel.T @ level.moments.take(reached, axis=0))[: len(sources)])


@compile_kernel
def _assign_bands(
    sources: np.ndarray,
    targets: np.ndarray,
    null_distances: np.ndarray,
    geodesic_distances: np.ndarray,
    upper_edges: np.ndarray,
    limit: float,
    band_indices: np.ndarray,
) -> None:
    """Count the band edges below each pair's null distance, or give -1 if a distance is 0 or exceeds ``limit``."""
    for row in range(len(targets)):
        for column in range(len(sources)):
            source, target = sources[column], targets[row]
            null, geodesic = null_distances[row, column], geodesic_distances[row, column]
            # A pair is found from both its ends. This keeps it at one, and leaves each source half of its pairs.
            is_kept = (source < target) == ((source + target) & 1)
            band_indices[row, column] = (
                is_kept & (min(null, geodesic) > 0) & (max(null, geodesic) <= limit)
            ) - 1
        for edge in upper_edges:
            for column in range(len(sources)):
                band_indices[row, column] += (band_indices[row, column] >= 0) & (
                    null_distances[row, column] > edge
                )
