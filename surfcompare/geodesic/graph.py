"""One hemisphere's geodesic graph."""

from dataclasses import dataclass

import numpy as np

from surfcompare._runtime.jit import compile_kernel
from surfcompare._runtime.parallel import Executor
from surfcompare._runtime.simd import LANE_COUNT
from surfcompare.core.grouping import Adjacency, build_adjacency
from surfcompare.core.surface import Surface
from surfcompare.geodesic.cache import get_cached
from surfcompare.geodesic.crossing import Crossing, sort_edges_for_crossing
from surfcompare.geodesic.patches import compute_patch_order
from surfcompare.geodesic.unfolding import find_straight_paths


@dataclass(frozen=True, eq=False)
class Graph:
    """Its nodes are the vertices inside the mask, numbered so that each run of 64 is a compact patch.

    Attributes
    ----------
    vertices
        Each node's vertex.
    nodes
        Each vertex's node, or -1 outside the mask.
    starts
        Node v's edges are those from ``starts[v]`` to ``starts[v + 1]``.
    ends
        The node at the far end of each edge.
    lengths
        Each edge's length in mm.
    ring
        Each node's neighbors in the mesh itself.
    ring_lengths
        The distances to them in mm.
    crossing
        The orders of the nodes in which sweeps correct their distances.
    """

    vertices: np.ndarray
    nodes: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    lengths: np.ndarray
    ring: Adjacency
    ring_lengths: np.ndarray
    crossing: Crossing

    @property
    def n_nodes(self) -> int:
        return len(self.vertices)

    @property
    def n_patches(self) -> int:
        return -(-self.n_nodes // LANE_COUNT)


def get_graph(surface: Surface, executor: Executor) -> Graph:
    """Return the cached graph of one hemisphere, building it if necessary."""
    return get_cached(surface, "graph", lambda: _build_graph(surface, Executor(executor.n_jobs)))


def _build_graph(surface: Surface, executor: Executor) -> Graph:
    triangles = surface.cortex_triangles
    edges = Surface(surface.vertices, triangles).edges if len(triangles) else np.empty((0, 2), np.int32)
    inside = np.flatnonzero(surface.mask)
    nodes = np.where(surface.mask, np.cumsum(surface.mask) - 1, -1).astype(np.int32)
    vertices = inside[compute_patch_order(build_adjacency(nodes[edges], len(inside)))]
    nodes[vertices] = np.arange(len(vertices))
    points = surface.vertices[vertices]
    ring = build_adjacency(nodes[edges], len(vertices))
    edge_vectors = points[ring.vertices] - points.repeat(np.diff(ring.starts), axis=0)
    ring_lengths = np.linalg.norm(edge_vectors, axis=1).astype(np.float32)
    triangles = nodes[triangles]
    starts, ends, lengths = find_straight_paths(
        points, triangles[np.argsort(triangles[:, 0], kind="stable")], executor
    )
    _quantize_lengths(lengths, float(np.linalg.norm(np.ptp(points, axis=0))))
    crossing = sort_edges_for_crossing(ring, starts, ends, lengths)
    return Graph(vertices, nodes, starts, ends, lengths, ring, ring_lengths, crossing)


def _quantize_lengths(lengths: np.ndarray, extent: float) -> None:
    """Make lengths multiples of one power of two (0.00003 mm on a brain), so that float32 adds them exactly.

    A path then has the same length from both ends. Edges so short that this would change them by 0.01 % are
    left as they are.
    """
    if extent > 0:
        step = np.float32(2.0 ** (np.ceil(np.log2(2 * extent)) - 24))
        _round_up_lengths(lengths, step)


@compile_kernel
def _round_up_lengths(lengths: np.ndarray, step: np.float32) -> None:
    for edge in range(len(lengths)):
        length = lengths[edge]
        lengths[edge] = np.ceil(length / step) * step if length > np.float32(10_000) * step else length
