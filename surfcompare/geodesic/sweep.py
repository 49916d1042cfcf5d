"""Shortest paths from 64 sources at once, one in each vector lane.

For sources that lie close together, nodes are visited in order of distance from the nearest one. A visit relaxes
the edges from visited neighbors, in all lanes together. That order is not Dijkstra's for any one lane, so a node that
could improve a neighbor is marked, and marked nodes relax their outgoing edges until none is left. Scattered sources
share no such order, and start with whole passes along the crossing orders instead. Either way, the result is the
graph's exact distance.
"""

from itertools import cycle

import numpy as np

from surfcompare._runtime.jit import compile_kernel
from surfcompare._runtime.simd import (
    LANE_COUNT,
    VALUES_PER_CACHE_LINE,
    allocate_block,
    broadcast_scalar,
    is_any_less,
    load_row,
    prefetch_element,
    reduce_maximum,
    reduce_minimum,
    select_maximum,
    select_minimum,
    store_row,
)
from surfcompare.geodesic.crossing import relax_along_order
from surfcompare.geodesic.graph import Graph

_NO_TARGETS = np.empty(0, np.int32)
_BUCKET_COUNT = 1024
# Errors near the sources would propagate, so they are corrected at this node count, and at each doubling of it.
_FIRST_CORRECTION_COUNT = 512
# Past this fraction of the nodes, they are corrected in the graph's crossing orders.
_CROSSING_FRACTION = 0.1
# Two more passes over all nodes are slower than correcting from this fraction of them.
_MAX_CORRECTED_FRACTION = 0.25
# How many nodes ahead the edges are prefetched, where the order is known.
PREFETCH_DISTANCE = 5


def group_parcels_into_lanes(labels: np.ndarray, parcels: np.ndarray) -> list[np.ndarray]:
    """Split ``parcels`` into sorted groups of up to 64 that lie close together, given each node's label.

    A sweep from scattered sources has many more distances to correct, and takes many times longer.
    """
    mean_nodes = (
        np.bincount(labels + 1, np.arange(len(labels)))[parcels + 1] / np.bincount(labels + 1)[parcels + 1]
    )
    ordered = parcels[np.argsort(mean_nodes, kind="stable")]
    return [np.sort(ordered[first : first + LANE_COUNT]) for first in range(0, len(ordered), LANE_COUNT)]


class Sweeper:
    """The buffers for one thread's sweeps. Each result is overwritten by the next."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.block = allocate_block(graph.n_nodes)
        self._order = np.empty(graph.n_nodes, np.int32)
        self._queue = np.empty((graph.n_nodes + len(graph.ring_lengths), 2), np.int32)
        self._visited_edges = np.empty(graph.n_nodes + 1, np.int64)
        # A path to an unvisited node enters a triangle whose third corner waits in the queue, with a key that
        # is at most 1.5 mesh edges longer than the path so far.
        self._margin = 1.5 * float(graph.ring_lengths.max(initial=0))
        mean_edge_length = float(graph.ring_lengths.sum()) / max(1, len(graph.ring_lengths))
        self._bucket_width = max(mean_edge_length / 8, self._margin / _BUCKET_COUNT) or 1.0

    def from_nodes(self, sources: np.ndarray) -> np.ndarray:
        """``(nodes, 64)``: lane k holds the distances from ``sources[k]``, which should lie close together.

        Unused lanes repeat sources.
        """
        reached = self.sweep_within(sources, np.inf)
        if len(reached) < self.graph.n_nodes:
            self.block[np.bincount(reached, minlength=len(self.block)) == 0] = np.inf
        return self.block

    def from_sets(self, sources: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        """``(nodes, 64)``: each lane's distances to the nearest of its sources, which may be scattered."""
        graph, block = self.graph, self.block
        _initialize_block(sources.astype(np.int32, copy=False), lanes.astype(np.int32, copy=False), block)
        edges, has_changed = (graph.ends, graph.lengths), np.empty(graph.n_nodes, np.uint8)
        for forward, backward in cycle([(0, 2), (1, 3)]):
            relax_along_order(*graph.crossing, forward, *edges, block, has_changed)
            relax_along_order(*graph.crossing, backward, *edges, block, has_changed)
            # Now only the nodes that the backward pass changed can improve a neighbor.
            if np.count_nonzero(has_changed) <= _MAX_CORRECTED_FRACTION * graph.n_nodes:
                break
        is_visited = np.ones_like(has_changed)
        _correct_distances(graph.starts, *edges, *graph.crossing.orders[:2], block, is_visited, has_changed)
        return block

    def sweep_within(
        self, sources: np.ndarray, radius: float, targets: np.ndarray = _NO_TARGETS
    ) -> np.ndarray:
        """Return the nodes reached by a sweep to ``radius``. Their rows of `block` are final up to it.

        With ``targets``, the sweep stops once their rows are final, and other rows may not be.
        """
        graph, n = self.graph, self.graph.n_nodes
        reached_count = _run_sweep(
            graph.starts, graph.ends, graph.lengths, *graph.ring, graph.ring_lengths, graph.crossing.orders,
            np.resize(sources, LANE_COUNT).astype(np.int32), targets.astype(np.int32),
            float(radius), self._margin, self._bucket_width,
            self.block, self._order, self._queue, self._visited_edges,
            np.zeros((3, n), np.uint8), np.full(n, np.inf, np.float32), np.full(_BUCKET_COUNT, -1, np.int32),
        )  # fmt: skip
        return self._order[:reached_count]


@compile_kernel
def _initialize_block(sources: np.ndarray, lanes: np.ndarray, block: np.ndarray) -> None:
    for v in range(len(block)):
        store_row(block, v, broadcast_scalar(np.inf))
    for i in range(len(sources)):
        block[np.uint32(sources[i]), np.uint32(lanes[i])] = 0


@compile_kernel
def _run_sweep(
    starts: np.ndarray,
    ends: np.ndarray,
    lengths: np.ndarray,
    ring_starts: np.ndarray,
    ring: np.ndarray,
    ring_lengths: np.ndarray,
    crossing_orders: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    radius: float,
    margin: float,
    bucket_width: float,
    block: np.ndarray,
    order: np.ndarray,
    queue: np.ndarray,
    visited_edges: np.ndarray,
    flags: np.ndarray,
    keys: np.ndarray,
    buckets: np.ndarray,
) -> int:
    """Fill the block's rows out to the radius, or until the targets are final. Returns how many were reached.

    The queue is a ring buffer of buckets, each a linked list of (node, next entry).
    """
    visited, marked, is_target = flags[0], flags[1], flags[2]
    for v in targets:
        is_target[v] = 1
    n = 0
    for lane in range(len(sources)):
        v = sources[lane]
        if keys[v] > 0:
            store_row(block, v, broadcast_scalar(np.inf))
            keys[v], order[n] = 0, v
            n += 1
        block[v, lane] = 0
    source_count, n, entry_count, queue_size, bucket = n, 0, 0, 0, 0
    remaining_targets = len(targets) if len(targets) else -1
    correct_at = _FIRST_CORRECTION_COUNT
    while True:
        finished = False
        while n < correct_at and remaining_targets:
            if n < source_count:
                prefetch_edges(order[min(n + PREFETCH_DISTANCE, source_count - 1)], starts, ends, lengths)
                v = order[n]
            else:
                while queue_size and buckets[bucket % _BUCKET_COUNT] < 0:
                    bucket += 1
                if not queue_size or bucket * bucket_width > radius + margin:
                    finished = True
                    break
                entry = buckets[bucket % _BUCKET_COUNT]
                v, buckets[bucket % _BUCKET_COUNT] = queue[entry, 0], queue[entry, 1]
                queue_size -= 1
                if visited[v]:
                    continue
                store_row(block, v, broadcast_scalar(np.inf))
                order[n] = v
            n += 1
            marked[v] = _relax_incoming_edges(v, starts, ends, lengths, block, visited, visited_edges)
            visited[v] = 1
            remaining_targets -= is_target[v]
            nearest = reduce_minimum(load_row(block, v))
            for ring_edge in range(ring_starts[v], ring_starts[v + 1]):
                u, key = ring[ring_edge], nearest + ring_lengths[ring_edge]
                if key < keys[u] and not visited[u]:
                    if keys[u] == np.inf:  # The front is scattered in memory: prefetching halves the time.
                        prefetch_edges(u, starts, ends, lengths)
                        for lane in range(0, LANE_COUNT, VALUES_PER_CACHE_LINE):
                            prefetch_element(block, u * LANE_COUNT + lane)
                        prefetch_element(ring, ring_starts[u])
                        prefetch_element(ring_lengths, ring_starts[u])
                    keys[u] = key
                    slot = (
                        min(max(int(key / bucket_width), bucket), bucket + _BUCKET_COUNT - 1) % _BUCKET_COUNT
                    )
                    queue[entry_count, 0], queue[entry_count, 1], buckets[slot] = (
                        u,
                        buckets[slot],
                        entry_count,
                    )
                    entry_count += 1
                    queue_size += 1
        # Alternating between crossing orders needs a third fewer relaxations, but scans every node.
        if n > _CROSSING_FRACTION * len(keys):
            _correct_distances(
                starts, ends, lengths, crossing_orders[0], crossing_orders[1], block, visited, marked
            )
        else:
            _correct_distances(starts, ends, lengths, order[:n], order[:n], block, visited, marked)
        if finished:
            return n
        if n >= correct_at:
            correct_at = 2 * n
        if not remaining_targets:
            remaining_targets, farthest = -1, 0.0
            for v in targets:
                farthest = max(farthest, reduce_maximum(load_row(block, v)))
            radius = min(radius, farthest)


@compile_kernel
def prefetch_edges(v: int, starts: np.ndarray, ends: np.ndarray, lengths: np.ndarray) -> None:
    """Start loading the edges of node ``v`` into the CPU cache."""
    for edge in range(starts[v], starts[v + 1] + VALUES_PER_CACHE_LINE - 1, VALUES_PER_CACHE_LINE):
        prefetch_element(ends, edge)
        prefetch_element(lengths, edge)


@compile_kernel
def _relax_incoming_edges(
    v: int,
    starts: np.ndarray,
    ends: np.ndarray,
    lengths: np.ndarray,
    block: np.ndarray,
    visited: np.ndarray,
    visited_edges: np.ndarray,
) -> bool:
    """Relax the edges from visited neighbors into ``v``. Return whether ``v`` could improve one of them."""
    # Listing the edges to visited nodes first, without a branch, is far cheaper than mispredicting half of them.
    n = np.uint64(0)
    for edge in range(np.uint64(starts[v]), np.uint64(starts[v + 1])):
        visited_edges[n] = edge
        n += visited[np.uint32(ends[edge])]
    best, improvement_bound = load_row(block, v), broadcast_scalar(0.0)
    for i in range(n):
        visited_edge = np.uint64(visited_edges[i])
        neighbor_distances, length = (
            load_row(block, ends[visited_edge]),
            broadcast_scalar(lengths[visited_edge]),
        )
        best, improvement_bound = (
            select_minimum(best, neighbor_distances + length),
            select_maximum(improvement_bound, neighbor_distances - length),
        )
    store_row(block, v, best)
    return is_any_less(best, improvement_bound)


@compile_kernel
def _correct_distances(
    starts: np.ndarray,
    ends: np.ndarray,
    lengths: np.ndarray,
    first_order: np.ndarray,
    second_order: np.ndarray,
    block: np.ndarray,
    visited: np.ndarray,
    marked: np.ndarray,
) -> None:
    """Relax the outgoing edges of marked nodes until none is left, backward and forward along each order in turn."""
    pass_index, has_changed = 0, True
    while has_changed:
        order = second_order if pass_index // 2 % 2 else first_order
        has_changed, is_forward = False, pass_index % 2
        for i in range(len(order)):
            ahead = min(i + PREFETCH_DISTANCE, len(order) - 1)
            upcoming = order[np.uint64(ahead if is_forward else len(order) - 1 - ahead)]
            if marked[np.uint32(upcoming)]:
                prefetch_edges(upcoming, starts, ends, lengths)
            v = np.uint32(order[np.uint64(i if is_forward else len(order) - 1 - i)])
            if marked[v]:
                marked[v], has_changed = 0, True
                distances = load_row(block, v)
                for edge in range(np.uint64(starts[v]), np.uint64(starts[v + 1])):
                    u = np.uint32(ends[edge])
                    if visited[u]:
                        current, candidates = load_row(block, u), distances + broadcast_scalar(lengths[edge])
                        marked[u] |= is_any_less(candidates, current)
                        store_row(block, u, select_minimum(candidates, current))
        pass_index += 1
