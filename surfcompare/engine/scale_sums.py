"""One pair's spatial scores at many length scales. The scales that need exact sums share their sweeps."""

from dataclasses import dataclass, replace

import numpy as np

from surfcompare._runtime.parallel import Executor
from surfcompare._runtime.progress import track_progress
from surfcompare.core.surface import Surface
from surfcompare.engine.exact_sums import ExactSums, build_exact_request
from surfcompare.engine.hemisphere_sums import HemisphereSums, get_pair_counts
from surfcompare.engine.layout import VertexLayout
from surfcompare.engine.node_maps import select_node_maps
from surfcompare.engine.pair_sums import combine_hemisphere_sums
from surfcompare.engine.providers import ContingencyProvider
from surfcompare.engine.scoring import Scorer, Scores
from surfcompare.geodesic.graph import get_graph
from surfcompare.indices.contingency import Contingency, LabelPairs
from surfcompare.indices.registry import TABLE
from surfcompare.indices.spatial import PairSums, Weighting


def score_length_scales(
    surface: Surface, layout: VertexLayout, labels: LabelPairs, length_scales: list[float], executor: Executor
) -> Scores:
    """Return spARI and ARI for the one pair in ``labels``, with a row for each length scale."""
    weighting = Weighting.from_option("published")
    curve_sums = [
        _sum_at_scales(part, layout, hemisphere, labels, weighting, length_scales, executor)
        for part, hemisphere in zip(surface.parts, layout.spans, strict=True)
    ]
    provider = _PrecomputedSums(layout, weighting, curve_sums)
    scorer = Scorer(("spARI", "ARI"), layout, {TABLE: ContingencyProvider(), weighting.name: provider})
    repeated_pairs = labels.pairs.repeat(len(length_scales), axis=0)
    return scorer.score(lambda pairs: labels._replace(pairs=pairs), [repeated_pairs], executor)


@dataclass(frozen=True, eq=False)
class _PrecomputedSums:
    """A statistic provider for one unit, given each hemisphere's ``(curves, 4, pairs)`` sums."""

    layout: VertexLayout
    weighting: Weighting
    curve_sums: list[np.ndarray]

    def gather_statistics(self, labels: LabelPairs, tables: list[Contingency]) -> list[PairSums]:
        return combine_hemisphere_sums(
            self.layout, self.weighting, list(map(get_pair_counts, tables)), self.curve_sums
        )


def _sum_at_scales(
    part: Surface,
    layout: VertexLayout,
    hemisphere: str,
    labels: LabelPairs,
    weighting: Weighting,
    length_scales: list[float],
    executor: Executor,
) -> np.ndarray:
    """Return one hemisphere's ``(1, 4, scales)`` sums."""
    span, table = layout.spans[hemisphere], layout.build_table(labels, hemisphere)
    maps, pairs = select_node_maps(labels, span, get_graph(part, executor))
    sums = np.empty((1, 4, len(length_scales)))
    # The scales are grouped by the sets that they need exactly.
    groups: dict[tuple[bool, ...], dict[int, ExactSums]] = {}
    for index, length_scale in enumerate(track_progress(length_scales, "Length scales", len(length_scales))):
        scale_sums = HemisphereSums.from_surface(
            part, layout.weights[span], weighting, length_scale, executor
        )
        sums[..., index : index + 1], needs_exact = scale_sums.estimate_sums(maps, pairs, table)
        if needs_exact.any():
            groups.setdefault(tuple(needs_exact[:, 0]), {})[index] = scale_sums.exact
    for is_needed, group in groups.items():
        combined = replace(
            max(group.values(), key=lambda exact: exact.radius),
            curves=tuple(exact.curves[0] for exact in group.values()),
            max_offset=min(exact.max_offset for exact in group.values()),
        )
        request = build_exact_request(maps, pairs, np.array(is_needed)[:, None])
        (exact_sums,) = combined.sum_requests([request], executor)
        for index, values in zip(group, exact_sums, strict=True):
            np.copyto(sums[0, :, index], values[:, 0], where=is_needed)
    return sums
