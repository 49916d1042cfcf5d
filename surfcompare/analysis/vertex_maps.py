"""Where two parcellations differ: one value for each vertex, NaN where it is not scored."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
lazy from nilearn.surface import SurfaceImage

from surfcompare._runtime.parallel import Executor
from surfcompare.analysis.overlap_table import OverlapTable
from surfcompare.core.arrays import divide_or_nan, lookup_values
from surfcompare.core.hemispheres import make_read_only
from surfcompare.core.surface import Surface
from surfcompare.engine.label_set import NO_CODE, LabelSet
from surfcompare.engine.layout import VertexLayout
from surfcompare.engine.vertex_statistics import (
    compute_boundary_distances,
    compute_spatial_loss,
    compute_target_distances,
)
from surfcompare.indices.contingency import Contingency, LabelPairs, sum_cell_values_by_vertex
from surfcompare.load.parcel_images import build_surface_image


class VertexMaps(Mapping[str, np.ndarray]):
    """Read-only maps by name. Each is given as an array, or as a function that is called when it is first read."""

    def __init__(
        self, sources: Mapping[str, np.ndarray | Callable[[], np.ndarray]], surface: Surface | None
    ) -> None:
        self.surface = surface
        self._sources = sources
        self._values: dict[str, np.ndarray] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._sources:
            hint = " Other maps need a surface." if self.surface is None else ""
            raise KeyError(f"There is no map {name!r}. Choose from: {', '.join(self)}.{hint}")
        if name not in self._values:
            source = self._sources[name]
            self._values[name] = make_read_only(source() if callable(source) else source, np.float64)
        return self._values[name]

    def __contains__(self, name: object) -> bool:
        return name in self._sources

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)

    def __repr__(self) -> str:
        return f"<maps: {', '.join(self)}>"

    def image(self, name: str) -> SurfaceImage:
        """Return a map as a nilearn ``SurfaceImage``. nilearn needs a hemisphere, so an unknown one is left."""
        if self.surface is None:
            raise ValueError(
                "An image needs a surface, and the result has none. Pass surface= when comparing."
            )
        return build_surface_image(self.surface, self[name])


def sum_by_vertex(
    layout: VertexLayout, labels: LabelPairs, compute_cell_values: Callable[[Contingency], np.ndarray]
) -> np.ndarray:
    """Return ``(2, vertices)``: the sum over the pairs of the value of a vertex's cell, and the number of terms."""
    sums = []
    for scope, span in layout.matching_spans.items():
        table = layout.build_table(labels, scope)
        sums.append(sum_cell_values_by_vertex(table, labels, span, compute_cell_values(table)))
    return np.hstack(sums)


def average_vertex_sums(sums: np.ndarray) -> np.ndarray:
    """Return the means of the sums from `sum_by_vertex`."""
    return divide_or_nan(sums[0], sums[1])


def compute_cell_disagreement(table: Contingency) -> np.ndarray:
    """Return 1 − the Dice coefficient of each cell's two parcels."""
    return 1 - table.cell_dice


def _compute_cell_crossing(table: Contingency) -> np.ndarray:
    smaller_sizes = np.minimum(table.whole_sizes_a[0, table.rows], table.whole_sizes_b[0, table.columns])
    return 1 - table.shared / smaller_sizes


@dataclass(frozen=True, eq=False)
class MapInputs:
    """What a comparison's maps and its parcel table are computed from."""

    label_set: LabelSet
    overlap_table: OverlapTable
    executor: Executor

    @property
    def scored_maps(self) -> np.ndarray:
        """The two maps, each with -1 wherever either has no label."""
        maps = self.label_set.maps
        return np.where((maps >= 0).all(axis=0), maps, np.int32(NO_CODE))

    @property
    def surface(self) -> Surface:
        assert self.label_set.surface is not None
        return self.label_set.surface

    @cached_property
    def boundary_distances(self) -> np.ndarray:
        """``(2, vertices)``: the result of `compute_boundary_distances`, or NaN without a surface."""
        label_set = self.label_set
        if label_set.surface is None:
            return np.full(label_set.maps.shape, np.nan)
        return compute_boundary_distances(label_set.surface, label_set.layout, label_set.maps, self.executor)


def _map_cell_values(
    inputs: MapInputs, compute_cell_values: Callable[[Contingency], np.ndarray]
) -> np.ndarray:
    pair = inputs.label_set.select_pairs([0, 1])
    return average_vertex_sums(sum_by_vertex(inputs.label_set.layout, pair, compute_cell_values))


def map_disagreement(inputs: MapInputs) -> np.ndarray:
    """Return 1 − the Dice coefficient of the vertex's two parcels."""
    return _map_cell_values(inputs, compute_cell_disagreement)


def map_crossing(inputs: MapInputs) -> np.ndarray:
    """Return 1 − the two parcels' shared size over the smaller one's: 0 where one lies within the other."""
    return _map_cell_values(inputs, _compute_cell_crossing)


def map_mismatch(inputs: MapInputs) -> np.ndarray:
    """Return 1 unless the vertex's two parcels are partners."""
    codes_a, codes_b = inputs.scored_maps
    return np.where(codes_a >= 0, inputs.overlap_table.partners[0, codes_a] != codes_b, np.nan)


def map_displacement(inputs: MapInputs) -> np.ndarray:
    """Return the geodesic mm to the nearest vertex of the partner of the vertex's parcel in ``a``."""
    codes_b = inputs.label_set.maps[1]
    targets = lookup_values(inputs.overlap_table.partners[0], inputs.scored_maps[0])
    return compute_target_distances(
        inputs.surface, inputs.label_set.layout, codes_b, targets, inputs.executor
    )


def map_spatial_loss(inputs: MapInputs) -> np.ndarray:
    """Return the mean of 1 − pair score over the vertex's pairs, under the published weighting."""
    label_set = inputs.label_set
    return compute_spatial_loss(
        inputs.surface, label_set.layout, label_set.maps, label_set.options.length_scale, inputs.executor
    )


def map_boundary_distance(inputs: MapInputs) -> np.ndarray:
    """Return, on the boundary vertices of either input, the mm to the other's nearest boundary."""
    return np.fmax(*inputs.boundary_distances)


@dataclass(frozen=True)
class MapDefinition:
    """How to compute one of a comparison's maps."""

    compute: Callable[[MapInputs], np.ndarray]
    needs_surface: bool = False


VERTEX_MAPS = {
    "disagreement": MapDefinition(map_disagreement),
    "crossing": MapDefinition(map_crossing),
    "mismatch": MapDefinition(map_mismatch),
    "displacement": MapDefinition(map_displacement, needs_surface=True),
    "spatial_loss": MapDefinition(map_spatial_loss, needs_surface=True),
    "boundary_distance": MapDefinition(map_boundary_distance, needs_surface=True),
}


def build_comparison_maps(inputs: MapInputs) -> VertexMaps:
    """Return the maps of the label set's two parcellations, each to be computed on first use."""
    surface = inputs.label_set.surface
    sources = {
        name: partial(definition.compute, inputs)
        for name, definition in VERTEX_MAPS.items()
        if surface is not None or not definition.needs_surface
    }
    return VertexMaps(sources, surface)
