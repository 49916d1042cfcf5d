"""A fixed sample of sources, spread evenly over a hemisphere, and the largest and median distance."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from surfcompare._runtime.jit import compile_kernel
from surfcompare._runtime.parallel import Executor
from surfcompare._runtime.simd import LANE_COUNT, broadcast_scalar, load_row, reduce_minimum, select_minimum
from surfcompare.core.surface import Surface
from surfcompare.geodesic.cache import get_cached
from surfcompare.geodesic.graph import Graph, get_graph
from surfcompare.geodesic.sweep import Sweeper

LANDMARK_COUNT = 512
# Up to this node count, every node is a landmark and nothing is estimated.
MAX_UNSAMPLED_NODES = 2048
_MAX_SAMPLED_TARGETS = 4096
# The largest distance is exact up to rounding, unless the proof takes more sweeps than these, as on a sphere.
_RELATIVE_TOLERANCE = 1e-6
_MAX_SWEEPS = 64
# Bounding all pairs of more candidates, as on a sphere, would take longer than those sweeps.
_MAX_PAIRED_CANDIDATES = 4096


@dataclass(frozen=True, eq=False)
class Landmarks:
    """The landmarks, with their distances.

    Attributes
    ----------
    nodes
        The middle node of each of some equal ranges of the patch order.
    blocks
        For each group of 64 landmarks, their distances to all nodes, as a ``(nodes, 64)`` array.
    largest
        The largest finite distance from a landmark.
    bounds
        For each node, an upper bound on the largest finite distance from it.
    """

    nodes: np.ndarray
    blocks: tuple[np.ndarray, ...]
    largest: float
    bounds: np.ndarray

    def get_distances(self, nodes: np.ndarray | slice) -> np.ndarray:
        """Return a new ``(nodes, landmarks)`` array."""
        return np.hstack([block[nodes] for block in self.blocks])[:, : len(self.nodes)]


def select_sample_nodes(node_count: int) -> np.ndarray:
    """Return a few thousand evenly spaced nodes."""
    return np.arange(0, node_count, -(-node_count // _MAX_SAMPLED_TARGETS))


def get_landmarks(surface: Surface, executor: Executor) -> Landmarks:
    """Return the cached landmarks of one hemisphere, sweeping from them if necessary."""
    sweep = partial(_sweep_landmarks, get_graph(surface, executor), Executor(executor.n_jobs))
    return get_cached(surface, "landmarks", sweep, evict_first=True)


def get_largest_distance(surface: Surface, executor: Executor) -> float:
    """Return the largest finite distance on one hemisphere, in mm."""
    return get_cached(
        surface,
        "largest distance",
        lambda: _search_largest_distance(get_graph(surface, executor), get_landmarks(surface, executor)),
    )


def compute_median_distance(surface: Surface, weights: np.ndarray, executor: Executor) -> float:
    """Estimate the median finite distance between two nodes, each pair counted by the product of its weights."""
    landmarks, targets = get_landmarks(surface, executor), select_sample_nodes(len(weights))
    distances = landmarks.get_distances(targets)
    is_counted = np.isfinite(distances) & (targets[:, None] != landmarks.nodes)
    if not is_counted.any():
        return 0.0
    if not np.ptp(weights):
        return float(np.median(distances[is_counted]))
    count = len(landmarks.nodes)
    landmark_weights = np.add.reduceat(weights, np.arange(count) * len(weights) // count)
    products = np.outer(weights[targets], landmark_weights)[is_counted]
    return float(np.quantile(distances[is_counted], 0.5, weights=products, method="inverted_cdf"))


def _sweep_landmarks(graph: Graph, executor: Executor) -> Landmarks:
    count = graph.n_nodes if graph.n_nodes <= MAX_UNSAMPLED_NODES else LANDMARK_COUNT
    nodes = (2 * np.arange(count) + 1) * graph.n_nodes // (2 * count)

    def sweep_group(first: int) -> tuple[np.ndarray, float, np.ndarray]:
        sources = np.resize(nodes[first : first + LANE_COUNT], LANE_COUNT)
        block = Sweeper(graph).from_sets(sources, np.arange(LANE_COUNT))
        return block, *_compute_bounds(block)

    results = executor.map(sweep_group, range(0, count, LANE_COUNT), "Measuring the surface")
    blocks, largest, bounds = zip(*results, strict=True)
    return Landmarks(nodes, blocks, max(largest), np.min(bounds, axis=0))


def _compute_bounds(block: np.ndarray) -> tuple[float, np.ndarray]:
    """Return a block's largest finite distance, and by the triangle inequality a bound on each node's."""
    eccentricities, bounds = np.zeros((1, LANE_COUNT), np.float32), np.empty(len(block), np.float32)
    _fill_bounds(block, eccentricities, bounds)
    return float(eccentricities.max()), bounds


@compile_kernel
def _fill_bounds(block: np.ndarray, eccentricities: np.ndarray, bounds: np.ndarray) -> None:
    for node in range(len(block)):
        for lane in range(LANE_COUNT):
            distance = block[node, lane] if block[node, lane] < np.inf else np.float32(0)
            eccentricities[0, lane] = max(eccentricities[0, lane], distance)
    for node in range(len(block)):
        bounds[node] = reduce_minimum(load_row(block, node) + load_row(eccentricities, 0))


def _search_largest_distance(graph: Graph, landmarks: Landmarks) -> float:
    """Sweep from the patch that could hold the end of the longest path, until no other can."""
    sweeper, largest = Sweeper(graph), landmarks.largest
    bounds = np.where(np.diff(graph.starts) > 0, landmarks.bounds, 0)
    # Both ends of a longer path than `largest` are among these, and some landmark lies close to that path.
    candidates = np.flatnonzero((bounds > largest) & np.isfinite(bounds))
    if len(candidates) <= _MAX_PAIRED_CANDIDATES:
        pair_bounds = np.zeros(len(candidates), np.float32)
        _fill_pair_bounds(np.stack([block[candidates] for block in landmarks.blocks], axis=1), pair_bounds)
        bounds[candidates] = pair_bounds
    for _ in range(_MAX_SWEEPS):
        if bounds.max() <= largest * (1 + _RELATIVE_TOLERANCE):
            break
        # Components that no landmark reaches have no bound yet. They are small, and come last.
        priorities = np.where(np.isinf(bounds), largest * (1 + 2 * _RELATIVE_TOLERANCE), bounds)
        first = int(priorities.argmax()) // LANE_COUNT * LANE_COUNT
        block = sweeper.from_nodes(np.arange(first, min(first + LANE_COUNT, graph.n_nodes)))
        patch_largest, patch_bounds = _compute_bounds(block)
        largest, bounds = max(largest, patch_largest), np.minimum(bounds, patch_bounds)
    return largest


@compile_kernel
def _fill_pair_bounds(distances: np.ndarray, bounds: np.ndarray) -> None:
    """Bound each node's finite distances to the others by paths via landmarks. ``distances[node]`` is a block."""
    block, group_count = distances.reshape(-1, LANE_COUNT), distances.shape[1]
    for u in range(len(bounds)):
        for v in range(u):
            via_landmarks = broadcast_scalar(np.inf)
            for group in range(group_count):
                lengths = load_row(block, u * group_count + group) + load_row(block, v * group_count + group)
                via_landmarks = select_minimum(via_landmarks, lengths)
            bound = reduce_minimum(via_landmarks)
            if bound < np.inf:
                bounds[u], bounds[v] = max(bounds[u], bound), max(bounds[v], bound)
