"""Boundary vertices and their geodesic distances to the other map's.

In a pair, a map's border lies between the nodes that both maps label, so it is a subset of the map's full border.
A map that is in many pairs is swept once from its full border, and the distances are updated for each pair.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from surfcompare._runtime.jit import compile_kernel
from surfcompare._runtime.parallel import Executor
from surfcompare._runtime.simd import LANE_COUNT
from surfcompare.core.grouping import Adjacency, build_adjacency
from surfcompare.core.surface import Surface
from surfcompare.engine.layout import VertexLayout
from surfcompare.engine.node_maps import select_node_maps
from surfcompare.geodesic.cache import get_cached
from surfcompare.geodesic.graph import Graph, get_graph
from surfcompare.geodesic.hemisphere_setup import build_per_hemisphere
from surfcompare.geodesic.search import Searcher
from surfcompare.geodesic.sweep import Sweeper
from surfcompare.indices.boundary import Border, Borders, pool_borders
from surfcompare.indices.contingency import Contingency, LabelPairs

# A unit of this many null draws fills one sweep with the replaced maps.
PAIRS_PER_SWEEP = LANE_COUNT
# Updating over this fraction of the nodes is slower than a lane of a sweep.
_MAX_UPDATED_FRACTION = 1 / 25
# Fewer sets of sources than this are searched one by one, which is faster than a sweep with empty lanes.
_MIN_LANES = 5
# With fewer updates, the distances to a full border cost more than they save.
_MIN_SHARED_USES = 6


def get_node_adjacency(surface: Surface, executor: Executor) -> Adjacency:
    """Return the mesh edges between the nodes of one hemisphere, including those in no unmasked triangle."""

    def build_node_adjacency() -> Adjacency:
        graph = get_graph(surface, executor)
        edges = graph.nodes[surface.edges]
        return build_adjacency(edges[(edges >= 0).all(axis=1)], graph.n_nodes)

    return get_cached(surface, "node adjacency", build_node_adjacency)


@dataclass(frozen=True, eq=False)
class BoundaryProvider:
    """The borders of each pair. ``meshes`` holds each hemisphere's graph and its `get_node_adjacency`."""

    layout: VertexLayout
    meshes: list[tuple[Graph, Adjacency]]

    @classmethod
    def from_surface(cls, surface: Surface, layout: VertexLayout, executor: Executor) -> BoundaryProvider:
        adjacencies = build_per_hemisphere(get_node_adjacency, surface.parts, executor)
        graphs = [get_graph(part, executor) for part in surface.parts]
        return cls(layout, list(zip(graphs, adjacencies, strict=True)))

    def gather_statistics(self, labels: LabelPairs, tables: list[Contingency]) -> list[Borders]:
        borders = self.find_borders(labels)
        return [*borders, pool_borders(borders)] if self.layout.pooled else borders

    def find_borders(self, labels: LabelPairs) -> list[Borders]:
        """Return the borders of each pair, for each hemisphere. Their vertices are numbered as nodes."""
        return [
            _find_borders(graph, adjacency, self.layout.weights[span], *select_node_maps(labels, span, graph))
            for (graph, adjacency), span in zip(self.meshes, self.layout.spans.values(), strict=True)
        ]


def find_border_nodes(adjacency: Adjacency, labels: np.ndarray) -> np.ndarray:
    """Return the labeled nodes that have a neighbor with another label. Negative labels do not count."""
    return np.flatnonzero(_mark_nodes(*adjacency, labels)[0])


def _find_borders(
    graph: Graph, adjacency: Adjacency, weights: np.ndarray, maps: np.ndarray, pairs: np.ndarray
) -> Borders:
    # A use is one input of one pair: the use 2 k + i is input i of pair k, and the other input is use ^ 1.
    map_indices = pairs.ravel().tolist()
    is_on_border, is_near_gap = zip(*(_mark_nodes(*adjacency, labels) for labels in maps), strict=True)
    full_borders = [np.flatnonzero(marks).astype(np.int32) for marks in is_on_border]
    borders, removed = [], []
    for use, index in enumerate(map_indices):
        other, nodes = map_indices[use ^ 1], np.empty_like(full_borders[index])
        count = _split_border(
            *adjacency, maps[index], full_borders[index], maps[other], is_near_gap[other], nodes
        )
        borders.append(nodes[:count])
        removed.append(nodes[count:])

    sweeper, searcher = Sweeper(graph), Searcher(graph)
    similar_uses: dict[int, list[int]] = {}
    for use, index in enumerate(map_indices):
        if len(removed[use]) <= _MAX_UPDATED_FRACTION * len(borders[use]):
            similar_uses.setdefault(index, []).append(use)
    shared = [index for index, uses in similar_uses.items() if len(uses) >= _MIN_SHARED_USES]
    # For each use, the distances to its border from the other input's.
    distances: dict[int, np.ndarray] = {}
    max_nodes, all_nodes = (
        int(_MAX_UPDATED_FRACTION * graph.n_nodes),
        np.arange(graph.n_nodes, dtype=np.int32),
    )
    transforms = _measure_to_sets(sweeper, searcher, [(full_borders[index], all_nodes) for index in shared])
    for index, transform in zip(shared, transforms, strict=True):
        for use in similar_uses[index]:
            updated = searcher.measure_after_removal(
                transform, borders[use], removed[use], borders[use ^ 1], max_nodes
            )
            if updated is not None:
                distances[use] = updated

    remaining = [use for use in range(len(map_indices)) if use not in distances]
    results = _measure_to_sets(sweeper, searcher, [(borders[use], borders[use ^ 1]) for use in remaining])
    distances.update(zip(remaining, results, strict=True))

    weights, is_uniform = weights[graph.vertices], not np.ptp(weights)

    def build_border(use: int) -> Border:
        nodes, border_distances = borders[use], distances.pop(use ^ 1)
        if border_distances.max(initial=0) == np.inf:
            is_reached = np.isfinite(border_distances)
            nodes, border_distances = nodes[is_reached], border_distances[is_reached]
        return Border(nodes, border_distances, weights[: len(nodes)] if is_uniform else weights[nodes])

    return [(build_border(use), build_border(use + 1)) for use in range(0, len(map_indices), 2)]


def _measure_to_sets(
    sweeper: Sweeper, searcher: Searcher, queries: list[tuple[np.ndarray, np.ndarray]]
) -> Iterator[np.ndarray]:
    """Yield, for each ``(sources, targets)``, each target's distance to the nearest source."""
    for first in range(0, len(queries), LANE_COUNT):
        group = queries[first : first + LANE_COUNT]
        if len(group) < _MIN_LANES:
            yield from (searcher.measure_to_nearest(sources, targets) for sources, targets in group)
            continue
        nodes = np.concatenate([sources for sources, _ in group])
        lanes = np.arange(len(group), dtype=np.int32).repeat([len(sources) for sources, _ in group])
        block = sweeper.from_sets(nodes, lanes)
        yield from (_read_lane(block, targets, lane) for lane, (_, targets) in enumerate(group))


@compile_kernel
def _mark_nodes(
    starts: np.ndarray, neighbors: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each node is on the map's full border, and whether it or a neighbor is unlabeled."""
    is_on_border, is_near_gap = np.empty(len(labels), np.bool_), np.empty(len(labels), np.bool_)
    for v in range(len(labels)):
        differences, sign_bits = 0, labels[v]
        for edge in range(np.uint64(starts[v]), np.uint64(starts[v + 1])):
            label = labels[np.uint32(neighbors[edge])]
            # The shift gives a mask from the sign bit. A branch here would often be mispredicted.
            differences |= (label ^ labels[v]) & ~(label >> 31)
            sign_bits |= label
        is_on_border[v], is_near_gap[v] = (labels[v] >= 0) & (differences != 0), sign_bits < 0
    return is_on_border, is_near_gap


@compile_kernel
def _split_border(
    starts: np.ndarray,
    neighbors: np.ndarray,
    labels: np.ndarray,
    full_border: np.ndarray,
    other_labels: np.ndarray,
    is_near_other_gap: np.ndarray,
    out: np.ndarray,
) -> int:
    """Fill ``out`` with the nodes that remain on the border in a pair, then the others. Return the first count."""
    kept_count, end = 0, len(out)
    for i in range(len(full_border)):
        v, is_kept = np.uint32(full_border[i]), True
        if is_near_other_gap[v]:
            is_kept = False
            for edge in range(starts[v], starts[v + 1]):
                u = neighbors[edge]
                is_kept |= (labels[u] | other_labels[u] | other_labels[v]) >= 0 and labels[u] != labels[v]
        if is_kept:
            out[np.uint64(kept_count)] = v
            kept_count += 1
        else:
            end -= 1
            out[end] = v
    return kept_count


@compile_kernel
def _read_lane(block: np.ndarray, nodes: np.ndarray, lane: int) -> np.ndarray:
    distances = np.empty(len(nodes), np.float32)
    for i in range(len(nodes)):
        distances[i] = block[np.uint32(nodes[i]), lane]
    return distances
