"""Random contiguous parcels that match a given map's in number, size and compactness.

Compact parcels agree more with any other map than strips do, so a null whose parcels are less compact than the
real ones would call unrelated maps alike.
"""

from dataclasses import dataclass

import numpy as np

from surfcompare._runtime.jit import compile_kernel
from surfcompare.core.grouping import Adjacency, build_adjacency, find_nearest_sources, order_by_first_vertex
from surfcompare.core.surface import Surface

_MAX_ROUNDS = 6


@dataclass(frozen=True, eq=False)
class RegionGrower:
    """One hemisphere within its mask: the vertices, their neighbors, and whether each lies on the rim."""

    cortex: np.ndarray
    ring: Adjacency
    rim: np.ndarray

    @classmethod
    def from_surface(cls, surface: Surface) -> RegionGrower:
        ring = build_adjacency(surface.edges[surface.mask[surface.edges].all(axis=1)], surface.n_vertices)
        n_triangles = np.bincount(surface.cortex_triangles.ravel(), minlength=surface.n_vertices)
        return cls(np.flatnonzero(surface.mask), ring, n_triangles != np.diff(ring.starts))

    def regrow_parcels(
        self, labels: np.ndarray, candidates: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return a random map with the same labels on as many vertices, seeded among the vertices ``candidates``."""
        parcels = order_by_first_vertex(labels)
        if not len(parcels):
            return labels
        sizes = np.bincount(labels + 1)[parcels + 1]
        depth, n_pairs = self._compute_depths(labels).sum(), (sizes**2).sum()
        acceptance = rng.random()
        seeds = np.empty(len(parcels), np.int64)
        seeds[np.argsort(-sizes, kind="stable")] = self._draw_seeds(candidates, len(parcels), rng)
        previous_round = None
        # Random seeds squeeze each other's parcels into strips. Each round makes them more compact.
        for round_index in range(_MAX_ROUNDS):
            owner = self._grow_from_seeds(seeds, sizes)
            depths = self._compute_depths(owner)
            # Depth stands for the pairs shared with another map. Indices set those against all pairs in parcels.
            compactness = (
                depths.sum() / max(depth, 1) * 2 / (1 + (np.bincount(owner + 1)[1:] ** 2).sum() / n_pairs)
            )
            if compactness >= 1:
                # One of the last two rounds, with the odds that make it 1 on average.
                if previous_round and previous_round[0] + acceptance * (compactness - previous_round[0]) > 1:
                    owner = previous_round[1]
                break
            previous_round = compactness, owner
            _move_seeds_to_centers(owner, depths, seeds)
            if round_index:
                seeds[np.argsort(sizes, kind="stable")] = seeds[
                    np.argsort(self._count_nearest_vertices(seeds), kind="stable")
                ]
        return np.append(parcels, -1)[owner]

    def compute_log_border_share(self, labels: np.ndarray) -> float:
        """Return the logarithm of the share of the labeled vertices that have a neighbor with another label."""
        is_border = np.zeros(len(labels), bool)
        _mark_borders(*self.ring, labels, is_border)
        return float(np.log((1 + is_border[labels >= 0].sum()) / (1 + (labels >= 0).sum())))

    def _draw_seeds(self, candidates: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return ``count`` distinct vertices. With the same ``rng``, a longer list starts with the shorter one."""
        seeds = candidates[(rng.random(2 * count) * len(candidates)).astype(int)]
        if len(np.unique(seeds)) < count:
            seeds = np.r_[seeds, rng.permutation(self.cortex)]
        return seeds[np.sort(np.unique(seeds, return_index=True)[1])[:count]]

    def _compute_depths(self, labels: np.ndarray) -> np.ndarray:
        """1 along a parcel's border, one more for each step inwards, and 0 in no parcel."""
        is_border = self.rim | (labels < 0)
        _mark_borders(*self.ring, labels, is_border)
        return (find_nearest_sources(self.ring, np.flatnonzero(is_border))[1] + 1) * (labels >= 0)

    def _count_nearest_vertices(self, seeds: np.ndarray) -> np.ndarray:
        """How many vertices lie nearest to each seed."""
        return np.bincount(find_nearest_sources(self.ring, seeds)[0] + 1)[1:]

    def _grow_from_seeds(self, seeds: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        owner = np.full(len(self.rim), -1, np.int32)
        claims = np.empty((len(self.ring.vertices) + len(seeds), 2), np.int32)
        _grow_parcels(*self.ring, seeds, sizes, owner, claims, np.zeros((3, len(seeds)), np.int64))
        return owner


@compile_kernel
def _mark_borders(starts: np.ndarray, ring: np.ndarray, labels: np.ndarray, marked: np.ndarray) -> None:
    for v in range(len(labels)):
        for edge in range(starts[v], starts[v + 1]):
            marked[v] |= labels[ring[edge]] != labels[v]


@compile_kernel
def _move_seeds_to_centers(owner: np.ndarray, depths: np.ndarray, seeds: np.ndarray) -> None:
    for v in range(len(owner)):
        if owner[v] >= 0 and depths[v] > depths[seeds[owner[v]]]:
            seeds[owner[v]] = v


@compile_kernel
def _grow_parcels(
    starts: np.ndarray,
    ring: np.ndarray,
    seeds: np.ndarray,
    sizes: np.ndarray,
    owner: np.ndarray,
    claims: np.ndarray,
    state: np.ndarray,
) -> None:
    """Grow all parcels outwards in step, each at a rate set by its size, until they hold as many vertices as asked.

    Each parcel has a queue of claims, a linked list of (vertex, next claim). The vertices that an enclosed parcel
    cannot take go to the others.
    """
    head, tail, counts = state[0], state[1], state[2]
    remaining = 0
    for parcel in range(len(seeds)):
        claims[parcel, 0], claims[parcel, 1], head[parcel], tail[parcel] = seeds[parcel], -1, parcel, parcel
        owner[seeds[parcel]] = -2 - parcel
        remaining += sizes[parcel]
    n_claims, progress, growing = len(seeds), 0.0, True
    while remaining and growing:
        progress, growing = progress + max(progress, 1.0) / 64, False
        for parcel in range(len(seeds)):
            while remaining and head[parcel] >= 0 and counts[parcel] < progress * sizes[parcel]:
                v = claims[head[parcel], 0]
                if owner[v] == -1 or owner[v] == -2 - parcel:
                    owner[v] = parcel
                    counts[parcel] += 1
                    remaining -= 1
                    for edge in range(starts[v], starts[v + 1]):
                        if owner[ring[edge]] == -1:
                            claims[n_claims, 0], claims[n_claims, 1] = ring[edge], -1
                            claims[tail[parcel], 1], tail[parcel] = n_claims, n_claims
                            n_claims += 1
                head[parcel] = claims[head[parcel], 1]
            growing |= head[parcel] >= 0
