"""The edges of a discrete geodesic graph: straight paths across triangles unfolded into the plane.

Each edge is a real path on the surface, so no graph distance underestimates the exact one.
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from surfcompare._runtime.jit import compile_kernel
from surfcompare._runtime.parallel import Executor
from surfcompare.core.grouping import group_by_key

# A path is kept if it is shorter by this fraction than the path via an earlier vertex. It sets the mean error.
_MIN_RELATIVE_SAVING = 0.002
# A window is propagated while a path through it could save this fraction. It sets the maximum error.
_MAX_RELATIVE_DETOUR = 0.02
# Slivers can keep a window open for very long; real cortex needs a few dozen triangles.
_MAX_TRIANGLES = 2048
_VERTICES_PER_UNIT = 2048


class _Paths(NamedTuple):
    """How many paths start at each of some consecutive vertices, and each path's end and length."""

    counts: np.ndarray
    ends: np.ndarray
    lengths: np.ndarray


def find_straight_paths(
    points: np.ndarray, triangles: np.ndarray, executor: Executor
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """``(starts, ends, lengths)``: for each vertex, the shortest straight path to or from each visible one."""
    n = len(points)
    # Half-edge s belongs to triangle s // 3 and lies opposite the corner corners[s].
    corners = np.array(triangles, np.int32).ravel()
    first, second = (np.roll(triangles, -shift, axis=1).ravel().astype(np.int64) for shift in (1, 2))
    half_edge_lengths = np.linalg.norm(points[first] - points[second], axis=1)
    twins = _link_twin_edges(np.minimum(first, second) * n + np.maximum(first, second))
    find_paths = partial(_find_paths_from, corners, half_edge_lengths, twins, *group_by_key(corners, n))
    results = list(executor.map(find_paths, range(0, n, _VERTICES_PER_UNIT), "Unfolding the mesh"))
    limits = np.linspace(0, n, executor.thread_count + 1).astype(int).tolist()
    merged = executor.map(partial(_merge_paths, n, results), list(pairwise(limits)), "Merging the paths")
    counts, ends, lengths = (np.concatenate(column) for column in zip(*merged, strict=True))
    return np.r_[0, np.cumsum(counts)], ends, lengths


def _link_twin_edges(edge_keys: np.ndarray) -> np.ndarray:
    """Link each edge's half-edges in a cycle: one on a boundary, normally two, more if non-manifold."""
    order = np.argsort(edge_keys, kind="stable")
    heads = np.flatnonzero(np.diff(edge_keys[order], prepend=-1))
    following = np.roll(order, -1)
    following[np.roll(heads, -1) - 1] = order[heads]
    twins = np.empty_like(order)
    twins[order] = following
    return twins


def _find_paths_from(
    corners: np.ndarray,
    half_edge_lengths: np.ndarray,
    twins: np.ndarray,
    starts: np.ndarray,
    half_edges: np.ndarray,
    first: int,
) -> _Paths:
    starts = starts[first : first + _VERTICES_PER_UNIT + 1]
    counts, stack = np.zeros(len(starts) - 1, np.int64), np.empty((_MAX_TRIANGLES + 2, 10))
    capacity = 128 * len(counts)
    while True:
        ends = np.empty(capacity + _MAX_TRIANGLES + 2, np.int32)
        lengths = np.empty(capacity + _MAX_TRIANGLES + 2, np.float32)
        if _propagate_windows(
            corners, half_edge_lengths, twins, starts, half_edges, stack, counts, ends, lengths, capacity
        ):
            return _Paths(counts, ends[: counts.sum()], lengths[: counts.sum()])
        capacity *= 4


@compile_kernel
def _propagate_windows(
    corners: np.ndarray,
    half_edge_lengths: np.ndarray,
    twins: np.ndarray,
    starts: np.ndarray,
    half_edges: np.ndarray,
    stack: np.ndarray,
    counts: np.ndarray,
    ends: np.ndarray,
    lengths: np.ndarray,
    capacity: int,
) -> bool:
    """Propagate windows from each vertex, placed at the origin, through the opposite edge of its triangles.

    A window is a half-edge with its ends p and q, and the vertices u and w, counterclockwise, that bound the view
    through it. Returns False if the paths exceed ``capacity``.
    """
    n = 0
    for vertex in range(len(counts)):
        first_path = n
        for half_edge in half_edges[starts[vertex] : starts[vertex + 1]]:
            if n > capacity:
                return False
            source, base = corners[half_edge], half_edge - half_edge % 3
            at_p, at_q = base + (half_edge + 1) % 3, base + (half_edge + 2) % 3
            to_p, to_q = half_edge_lengths[at_q], half_edge_lengths[at_p]
            opposite_length = half_edge_lengths[half_edge]
            ends[n], lengths[n], ends[n + 1], lengths[n + 1] = corners[at_p], to_p, corners[at_q], to_q
            n += 2
            qx = (to_p * to_p + to_q * to_q - opposite_length * opposite_length) / (2 * to_p)
            qy = np.sqrt(max(to_q * to_q - qx * qx, 0.0))
            window = stack[0]
            window[0], window[1], window[2] = half_edge, corners[at_p], to_p
            window[3], window[4], window[5] = 0.0, qx, qy
            window[6], window[7], window[8], window[9] = to_p, 0.0, qx, qy
            depth, remaining_triangles = 1, _MAX_TRIANGLES // 2
            while depth:
                depth -= 1
                window = stack[depth]
                entry, p, px = int(window[0]), int(window[1]), window[2]
                py, qx, qy = window[3], window[4], window[5]
                ux, uy, wx, wy = window[6], window[7], window[8], window[9]
                to_u, to_w = np.sqrt(ux * ux + uy * uy), np.sqrt(wx * wx + wy * wy)
                sine, cosine = ux * wy - uy * wx, ux * wx + uy * wy
                # Written so that NaN, from an edge of length 0, closes the window.
                if not sine > _MAX_RELATIVE_DETOUR * max(cosine, 0.0):
                    continue
                if 2 * sine < cosine:
                    # A detour via a vertex at distance a, to reach b at a small angle, adds angle² a / 2 (b - a).
                    cross_product, dx, dy, near = px * qy - py * qx, qx - px, qy - py, min(to_u, to_w)
                    far = cross_product * min(to_u / (ux * dy - uy * dx), to_w / (wx * dy - wy * dx))
                    if sine * sine * near <= 2 * _MAX_RELATIVE_DETOUR * cosine * cosine * (far - near):
                        continue
                twin = twins[entry]
                while twin != entry and remaining_triangles:
                    remaining_triangles -= 1
                    base = twin - twin % 3
                    at_p, at_q = base + (twin + 1) % 3, base + (twin + 2) % 3
                    if corners[at_p] != p:
                        at_p, at_q = at_q, at_p
                    # The new corner r, in units of the edge pq: its offsets along and perpendicular to it.
                    scale = 1 / half_edge_lengths[twin] ** 2
                    from_p = half_edge_lengths[at_q] ** 2 * scale
                    from_q = half_edge_lengths[at_p] ** 2 * scale
                    along = (1 + from_p - from_q) / 2
                    beyond = np.sqrt(max(from_p - along * along, 0.0))
                    rx = px + along * (qx - px) + beyond * (qy - py)
                    ry = py + along * (qy - py) - beyond * (qx - px)
                    after_u, before_w = ux * ry - uy * rx > 0, rx * wy - ry * wx > 0
                    is_visible = after_u and before_w
                    if is_visible and corners[twin] != source:
                        via_u = to_u + np.sqrt((rx - ux) ** 2 + (ry - uy) ** 2)
                        via_w = to_w + np.sqrt((rx - wx) ** 2 + (ry - wy) ** 2)
                        straight = np.sqrt(rx * rx + ry * ry)
                        ends[n], lengths[n] = corners[twin], straight
                        n += min(via_u, via_w) > straight * (1 + _MIN_RELATIVE_SAVING)
                    if after_u:
                        window = stack[depth]
                        window[0], window[1], window[2] = at_q, p, px
                        window[3], window[4], window[5] = py, rx, ry
                        window[6], window[7] = ux, uy
                        window[8], window[9] = rx if is_visible else wx, ry if is_visible else wy
                        depth += 1
                    if before_w:
                        window = stack[depth]
                        window[0], window[1], window[2] = at_p, corners[twin], rx
                        window[3], window[4], window[5] = ry, qx, qy
                        window[6], window[7] = rx if is_visible else ux, ry if is_visible else uy
                        window[8], window[9] = wx, wy
                        depth += 1
                    twin = twins[twin]
        counts[vertex] = n - first_path
    return True


def _merge_paths(vertex_count: int, paths: list[_Paths], limits: tuple[int, int]) -> _Paths:
    """Return the edges of the vertices within ``limits``: the shortest path to or from each other vertex."""
    first_vertices = range(0, vertex_count, _VERTICES_PER_UNIT)
    slots = np.zeros(limits[1] - limits[0] + 1, np.int64)
    for first_vertex, unit in zip(first_vertices, paths, strict=True):
        _count_paths(first_vertex, unit.counts, unit.ends, limits[0], slots[1:])
    np.cumsum(slots, out=slots)
    ends, lengths = np.empty(slots[-1], np.int32), np.empty(slots[-1], np.float32)
    for first_vertex, unit in zip(first_vertices, paths, strict=True):
        _list_paths(first_vertex, *unit, limits[0], slots[:-1], ends, lengths)
    counts = slots[:-1]
    edge_count = _keep_shortest_paths(counts, ends, lengths, np.full(vertex_count, -1))
    return _Paths(counts, ends[:edge_count], lengths[:edge_count])


@compile_kernel
def _count_paths(
    first_vertex: int, counts: np.ndarray, ends: np.ndarray, offset: int, totals: np.ndarray
) -> None:
    """Count each path at both its ends, where ``totals`` covers them. Its first entry is vertex ``offset``."""
    for i in range(len(counts)):
        if 0 <= first_vertex + i - offset < len(totals):
            totals[first_vertex + i - offset] += counts[i]
    for end in ends:
        if 0 <= end - offset < len(totals):
            totals[np.uint32(end - offset)] += 1


@compile_kernel
def _list_paths(
    first_vertex: int,
    counts: np.ndarray,
    ends: np.ndarray,
    lengths: np.ndarray,
    offset: int,
    slots: np.ndarray,
    listed_ends: np.ndarray,
    listed_lengths: np.ndarray,
) -> None:
    """Write each path that `_count_paths` counts to its vertex's next slot."""
    path = np.uint64(0)
    for i in range(len(counts)):
        for _ in range(counts[i]):
            start, end = first_vertex + i, np.int64(ends[path])
            for vertex, other in ((start, end), (end, start)):
                if 0 <= vertex - offset < len(slots):
                    slot = np.uint64(slots[np.uint32(vertex - offset)])
                    listed_ends[slot], listed_lengths[slot] = other, lengths[path]
                    slots[np.uint32(vertex - offset)] += 1
            path += np.uint64(1)


@compile_kernel
def _keep_shortest_paths(
    counts: np.ndarray, ends: np.ndarray, lengths: np.ndarray, edge_by_end: np.ndarray
) -> int:
    """Compact the lists to one edge for each pair, and return the edge count.

    ``counts`` holds the end of each vertex's list, and becomes its number of edges.
    """
    edge_count, list_start = 0, 0
    for vertex in range(len(counts)):
        first_edge = edge_count
        for path in range(np.uint64(list_start), np.uint64(counts[vertex])):
            end, length = np.uint32(ends[path]), lengths[path]
            if edge_by_end[end] < first_edge:
                edge_by_end[end], ends[np.uint64(edge_count)] = edge_count, end
                lengths[np.uint64(edge_count)] = length
                edge_count += 1
            else:
                edge = np.uint64(edge_by_end[end])
                lengths[edge] = min(lengths[edge], length)
        list_start, counts[vertex] = counts[vertex], edge_count - first_edge
    return edge_count
