"""The graphs on which `vertex_pairs` measures distances: the mesh's for short ones, and a coarse one for long ones."""

from dataclasses import dataclass, replace

import numpy as np

from surfcompare.core.grouping import Adjacency, group_by_key
from surfcompare.core.surface import Surface
from surfcompare.geodesic.crossing import sort_edges_for_crossing
from surfcompare.geodesic.graph import Graph
from surfcompare.nulls.pair_bands import VertexPairs

UNITS_PER_SIDE = 60
"""The side of a square with the cortex's area, in the units of the bands."""
_MAX_EDGE_SPACINGS = 2


@dataclass(frozen=True, eq=False)
class Level:
    """The graphs on which some bands are sampled: those of the mesh, or those of the coarse nodes.

    Attributes
    ----------
    band_edges : tuple of int
        The null distances that delimit the bands.
    graph : Graph
        The graph for geodesic distances.
    unit : float
        The length of one unit in that graph.
    null_metric : Graph or ndarray
        The graph for null distances, or each node's coordinates on the sphere.
    endpoints : ndarray
        Each node's index among the endpoints, or -1.
    is_coarse : ndarray
        Whether each node is a node of the next level.
    moments : ndarray or None
        ``(nodes, 5)``: 1, the area, and the area times the coordinates. None if no disks are needed.
    """

    band_edges: tuple[int, ...]
    graph: Graph
    unit: float
    null_metric: Graph | np.ndarray
    endpoints: np.ndarray
    is_coarse: np.ndarray
    moments: np.ndarray | None


def build_null_metric(surface: Surface, graph: Graph, unit: float, on_sphere: bool) -> Graph | np.ndarray:
    """Return the sphere, scaled to the cortex's area, or the graph of the mesh's edges, each of their mean length."""
    if on_sphere and surface.sphere is not None:
        sphere, radius = (
            surface.sphere[graph.vertices],
            UNITS_PER_SIDE / np.sqrt(4 * np.pi * surface.mask.mean()),
        )
        return sphere * radius / np.linalg.norm(sphere, axis=1, keepdims=True).clip(1e-300)
    return _build_graph(graph, graph.ring, np.full(len(graph.ring_lengths), graph.ring_lengths.mean() / unit))


def drop_long_edges(graph: Graph) -> Graph:
    """Keep the edges up to about two mesh edges long. Sweeps take half the time, and distances grow only slightly."""
    spacings = np.zeros(graph.n_nodes, np.float32)
    np.maximum.at(spacings, graph.ring.vertices, graph.ring_lengths)
    edges = np.flatnonzero(graph.lengths <= _MAX_EDGE_SPACINGS * spacings.take(graph.ends))
    starts, ends, lengths = np.searchsorted(edges, graph.starts), graph.ends[edges], graph.lengths[edges]
    crossing = sort_edges_for_crossing(graph.ring, starts, ends, lengths)
    return replace(graph, starts=starts, ends=ends, lengths=lengths, crossing=crossing)


def _build_graph(template: Graph, adjacency: Adjacency, lengths: np.ndarray) -> Graph:
    """Return a graph to sweep, with the array types of ``template`` so that no kernel is compiled again."""
    nodes, lengths = np.arange(len(adjacency.starts) - 1), lengths.astype(np.float32)
    starts, ends = (
        adjacency.starts.astype(template.starts.dtype),
        adjacency.vertices.astype(template.ends.dtype),
    )
    ring_lengths = lengths.copy()
    crossing = sort_edges_for_crossing(adjacency, starts, ends, lengths)
    return Graph(nodes, nodes, starts, ends, lengths, adjacency, ring_lengths, crossing)


def coarsen_level(level: Level, pairs: VertexPairs, band_edges: tuple[int, ...]) -> Level:
    """Return the level whose nodes are the coarse ones, and whose edges are their short-range ``pairs``."""
    if level.is_coarse.all():
        return replace(level, band_edges=band_edges, is_coarse=~level.is_coarse, moments=None)
    endpoints = level.endpoints[level.is_coarse]
    edges = np.searchsorted(endpoints, np.c_[pairs.first, pairs.second]).ravel()
    starts, order = group_by_key(edges, len(endpoints))
    adjacency = Adjacency(starts, edges[order ^ 1].astype(np.int32))
    graph = _build_graph(level.graph, adjacency, pairs.geodesic_distances[order // 2])
    null_metric: Graph | np.ndarray
    if isinstance(level.null_metric, Graph):
        null_metric = _build_graph(level.graph, adjacency, pairs.null_distances[order // 2])
    else:
        null_metric = level.null_metric[level.is_coarse]
    return Level(band_edges, graph, 1, null_metric, endpoints, np.zeros(len(endpoints), bool), None)
