"""Exact sums of any curve of distance within parcels, for many pairs of maps in one pass over the distances.

Each patch is swept only as far as its parcels reach, and no farther than the curves' cutoff radius. On a mesh
that is much finer than a smooth curve's length scale, a few adjacent nodes may share the distances from one of them.
The number of sweeps then does not grow with the mesh.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from itertools import batched
from typing import NamedTuple

import numpy as np

from surfcompare._runtime.parallel import Executor
from surfcompare._runtime.simd import LANE_COUNT, allocate_block
from surfcompare.engine import runs
from surfcompare.engine.runs import Runs
from surfcompare.geodesic.graph import Graph
from surfcompare.geodesic.sweep import Sweeper
from surfcompare.indices.spatial import Curve

_GROUPS_PER_UNIT = 8
# Runs of these lengths are compact in the patch order.
_NODES_PER_LANE = (1, 2, 4, 8)


class ExactRequest(NamedTuple):
    """The partitions to sum within, and ``(4, pairs)``: the partition for each set of each pair, or -1."""

    partitions: Runs
    partition_indices: np.ndarray


def build_exact_request(maps: np.ndarray, pairs: np.ndarray, is_needed: np.ndarray) -> ExactRequest:
    """List each partition once for the sets where ``is_needed``, of shape ``(4, pairs)``. ``maps`` is by node."""
    partitions: dict[Hashable, tuple[int, np.ndarray, np.ndarray]] = {}
    scored_sets: dict[bytes, np.ndarray] = {}
    partition_indices = np.full(is_needed.shape, -1)
    for pair in np.flatnonzero(is_needed.any(axis=0)):
        i, j = pairs[pair]
        is_unscored = (maps[i] | maps[j]) < 0
        set_key = np.packbits(is_unscored).tobytes()
        # The scored set as a map with one parcel: 0 where both maps label a node, else -1.
        scored = scored_sets.setdefault(set_key, -is_unscored.astype(np.int32))
        candidates = [
            ((i, set_key), maps[i], scored),
            ((j, set_key), maps[j], scored),
            ((i, j), maps[i], maps[j]),
            (set_key, scored, scored),
        ]
        for pair_set, (key, x, y) in enumerate(candidates):
            if is_needed[pair_set, pair]:
                partition_indices[pair_set, pair] = partitions.setdefault(key, (len(partitions), x, y))[0]
    return ExactRequest(
        runs.find_runs([(x, y) for _, x, y in partitions.values()], maps.shape[1]), partition_indices
    )


@dataclass(frozen=True, eq=False)
class ExactSums:
    """Curves to sum on one hemisphere.

    Attributes
    ----------
    graph
        The hemisphere.
    weights
        Each node's weight.
    curves
        The curves, each with its length scale in mm.
    radius
        The distance in mm past which every curve counts as 0.
    max_offset
        The limit in mm on the root mean square distance between a node and the one whose distances it shares.
    """

    graph: Graph
    weights: np.ndarray
    curves: tuple[tuple[Curve, float], ...]
    radius: float = np.inf
    max_offset: float = 0.0

    def sum_requests(self, requests: list[ExactRequest], executor: Executor) -> list[np.ndarray]:
        """Return ``(curves, 4, pairs)`` for each request: the sums over unordered pairs, where it asks for them."""
        stacks = [request.partitions for request in requests]
        totals = sum(executor.map(partial(self._sum_patches, stacks), self._list_units(), "Distances"))
        ends = np.cumsum([stack.partition_count for stack in stacks])
        return [
            sums[:, request.partition_indices]
            for sums, request in zip(np.split(totals, ends[:-1], axis=1), requests, strict=True)
        ]

    def sum_rows(self, maps: np.ndarray, executor: Executor) -> np.ndarray:
        """Return ``(curves, maps, nodes)``: each node's weighted sum over the other nodes of its parcel."""
        stack = runs.find_runs([(labels, labels) for labels in maps], self.graph.n_nodes)
        chunks = executor.map(partial(self._sum_patch_rows, stack), self._list_units(), "Distances")
        return np.dstack(list(chunks)).astype(np.float64)

    def _list_units(self) -> list[tuple[range, ...]]:
        """Return groups of patches, in units. One sweep serves a group."""
        mean_square_edge = np.square(self.graph.ring_lengths).sum() / max(len(self.graph.ring_lengths), 1)
        size = max(
            (count for count in _NODES_PER_LANE if count * mean_square_edge < self.max_offset**2), default=1
        )
        patches = range(self.graph.n_patches)
        groups = [patches[first : first + size] for first in patches[::size]]
        return list(batched(groups, _GROUPS_PER_UNIT, strict=False))

    def _allocate_buffers(self) -> tuple[Sweeper, np.ndarray]:
        return Sweeper(self.graph), runs.allocate_running_sums(self.graph.n_patches)

    def _sum_patches(self, stacks: list[Runs], groups: tuple[range, ...]) -> np.ndarray:
        buffers, total = self._allocate_buffers(), np.zeros(())
        for patches in groups:
            rows = self._sum_from_patches(*buffers, stacks, patches, upper_triangle=True)
            total = total + np.einsum("cpn,n->cp", rows, self.weights[self._list_nodes(np.array(patches))])
        return total

    def _sum_patch_rows(self, stack: Runs, groups: tuple[range, ...]) -> np.ndarray:
        buffers = self._allocate_buffers()
        return np.dstack(
            [self._sum_from_patches(*buffers, [stack], patches, upper_triangle=False) for patches in groups]
        )

    def _sum_from_patches(
        self,
        sweeper: Sweeper,
        running_sums: np.ndarray,
        stacks: list[Runs],
        patches: range,
        upper_triangle: bool,
    ) -> np.ndarray:
        """Return ``(curves, partitions, nodes of the patches)``: each node's sum over the other nodes of its parcel.

        With ``upper_triangle``, earlier patches are excluded and a node's own counts half, so each pair counts once.
        """
        nodes = self._list_nodes(np.array(patches))
        ends = np.cumsum([stack.partition_count for stack in stacks]).tolist()
        rows = np.zeros((len(self.curves), ends[-1], len(nodes)), np.float32)
        start_column = runs.FIRST_RUN_IN_PATCH if upper_triangle else runs.FIRST_RUN
        visits = [
            stack.visits[stack.patch_starts[patches.start] : stack.patch_starts[patches.stop]]
            for stack in stacks
        ]
        is_target = np.zeros(self.graph.n_patches, bool)
        for stack, stack_visits in zip(stacks, visits, strict=True):
            runs.mark_patches(stack.codes, stack_visits, start_column, is_target)
            if is_target[patches.start if upper_triangle else 0 :].all():
                break
        if not is_target.any():
            return rows
        is_target[patches] = True
        sources = nodes.take(np.arange(0, len(nodes), len(patches)) + len(patches) // 2, mode="clip")
        is_target = self._sweep_to_patches(sweeper, sources, is_target)
        lanes = np.arange(len(nodes), dtype=np.uint32) // len(patches)
        if np.square(sweeper.block[nodes, lanes]).mean() > self.max_offset**2:
            # These nodes are too far apart, or in different components.
            singles = (range(patch, patch + 1) for patch in patches)
            return np.dstack(
                [
                    self._sum_from_patches(sweeper, running_sums, stacks, single, upper_triangle)
                    for single in singles
                ]
            )

        targets = self._list_nodes(np.flatnonzero(is_target))
        slots = np.where(is_target, np.cumsum(is_target) - 1, -1)
        weights, scratch = self.weights[targets].astype(np.float32), allocate_block(1)
        for (curve, scale), curve_rows in zip(self.curves, rows, strict=True):
            runs.fill_running_sums(sweeper.block, targets, curve, scale, weights, running_sums)
            self_terms = (curve(np.zeros(len(nodes), np.float32)) * self.weights[nodes]).astype(np.float32)
            for stack, stack_visits, end in zip(stacks, visits, ends, strict=True):
                runs.sum_parcels(
                    stack.codes, stack_visits, start_column, slots, running_sums,
                    nodes[0], lanes, self_terms, scratch, curve_rows[end - stack.partition_count : end],
                )  # fmt: skip
        return rows

    def _sweep_to_patches(self, sweeper: Sweeper, sources: np.ndarray, is_target: np.ndarray) -> np.ndarray:
        """Fill the rows of the target patches that lie within the radius, and return which those are."""
        targets = self._list_nodes(np.flatnonzero(is_target))
        reached = sweeper.sweep_within(sources, self.radius, targets)
        if np.isfinite(self.radius):
            is_target = is_target & (np.bincount(reached // LANE_COUNT, minlength=len(is_target)) > 0)
            targets = self._list_nodes(np.flatnonzero(is_target))
        is_reached = np.zeros(self.graph.n_nodes, bool)
        is_reached[reached] = True
        sweeper.block[targets[~is_reached[targets]]] = np.inf
        return is_target

    def _list_nodes(self, patches: np.ndarray) -> np.ndarray:
        nodes = (patches[:, None] * LANE_COUNT + np.arange(LANE_COUNT)).ravel()
        return nodes[nodes < self.graph.n_nodes]
