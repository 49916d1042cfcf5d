"""Two orders of the nodes that cross the mesh, and the passes along them that serve scattered sources.

Most shortest paths are monotonic in one of the orders, forward or backward. A pass along an order relaxes each
node's edges from the nodes before it. Those edges are stored together, so a pass has no branch and no flag to read.
"""

from typing import NamedTuple

import numpy as np

from surfcompare._runtime.jit import compile_kernel
from surfcompare._runtime.simd import (
    LANE_COUNT,
    VALUES_PER_CACHE_LINE,
    broadcast_scalar,
    is_any_less,
    load_row,
    prefetch_element,
    select_minimum,
    store_row,
)
from surfcompare.core.grouping import Adjacency
from surfcompare.geodesic.patches import compute_crossing_orders

_QUADRANT_COUNT = 4
_PREFETCH_DISTANCE = 4


class Crossing(NamedTuple):
    """The crossing orders of a graph whose edges are sorted by quadrant.

    Attributes
    ----------
    orders
        ``(4, nodes)``: the first order, the second, the first reversed and the second reversed.
    quadrant_starts
        ``(nodes, 5)``: the limits of each node's four quadrants of edges. In ``orders[k]``, the neighbors that come
        before the node are those of quadrants k and k + 1, modulo 4.
    """

    orders: np.ndarray
    quadrant_starts: np.ndarray


def sort_edges_for_crossing(
    ring: Adjacency, starts: np.ndarray, ends: np.ndarray, lengths: np.ndarray
) -> Crossing:
    """Sort each node's ``ends`` and ``lengths`` by quadrant, in place. ``ring`` defines the orders."""
    orders = compute_crossing_orders(ring)
    ranks = np.empty(orders.shape[::-1], np.int32)
    for column, order in enumerate(orders):
        ranks[order, column] = np.arange(len(order))
    quadrant_starts = np.empty((len(ranks), _QUADRANT_COUNT + 1), np.int64)
    shape = (_QUADRANT_COUNT, np.diff(starts).max(initial=0))
    buffers = np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty(_QUADRANT_COUNT, np.uint64)
    _sort_by_quadrant(starts, ends, lengths, ranks, quadrant_starts, *buffers)
    return Crossing(np.vstack([orders, orders[:, ::-1]]), quadrant_starts)


@compile_kernel
def _sort_by_quadrant(
    starts: np.ndarray,
    ends: np.ndarray,
    lengths: np.ndarray,
    ranks: np.ndarray,
    quadrant_starts: np.ndarray,
    sorted_ends: np.ndarray,
    sorted_lengths: np.ndarray,
    counts: np.ndarray,
) -> None:
    for v in range(len(ranks)):
        for quadrant in range(_QUADRANT_COUNT):
            counts[quadrant] = 0
        for edge in range(np.uint64(starts[v]), np.uint64(starts[v + 1])):
            u = np.uint32(ends[edge])
            is_after_in_first, is_after_in_second = ranks[u, 0] > ranks[v, 0], ranks[u, 1] > ranks[v, 1]
            row = np.uint32(2 * is_after_in_first + (is_after_in_first == is_after_in_second))
            sorted_ends[row, counts[row]], sorted_lengths[row, counts[row]] = u, lengths[edge]
            counts[row] += np.uint64(1)
        quadrant_starts[v, 0] = starts[v]
        for quadrant in range(_QUADRANT_COUNT):
            first = np.uint64(quadrant_starts[v, quadrant])
            for i in range(counts[quadrant]):
                ends[first + i], lengths[first + i] = sorted_ends[quadrant, i], sorted_lengths[quadrant, i]
            quadrant_starts[v, quadrant + 1] = first + counts[quadrant]


@compile_kernel
def relax_along_order(
    orders: np.ndarray,
    quadrant_starts: np.ndarray,
    order_index: int,
    ends: np.ndarray,
    lengths: np.ndarray,
    block: np.ndarray,
    has_changed: np.ndarray,
) -> None:
    """Relax each node's edges from the nodes before it in ``orders[order_index]``, and record if it improved."""
    order = orders[order_index]
    quadrants = order_index, (order_index + 1) % _QUADRANT_COUNT
    for i in range(len(order)):
        prefetch_element(
            quadrant_starts, order[min(i + 2 * _PREFETCH_DISTANCE, len(order) - 1)] * (_QUADRANT_COUNT + 1)
        )
        upcoming = np.uint32(order[min(i + _PREFETCH_DISTANCE, len(order) - 1)])
        for lane in range(0, LANE_COUNT, VALUES_PER_CACHE_LINE):
            prefetch_element(block, upcoming * LANE_COUNT + lane)
        v = np.uint32(order[i])
        best = load_row(block, v)
        for quadrant in quadrants:
            for offset in (0, VALUES_PER_CACHE_LINE):
                prefetch_element(ends, quadrant_starts[upcoming, quadrant] + offset)
                prefetch_element(lengths, quadrant_starts[upcoming, quadrant] + offset)
            for edge in range(
                np.uint64(quadrant_starts[v, quadrant]), np.uint64(quadrant_starts[v, quadrant + 1])
            ):
                best = select_minimum(load_row(block, ends[edge]) + broadcast_scalar(lengths[edge]), best)
        has_changed[v] = is_any_less(best, load_row(block, v))
        store_row(block, v, best)
