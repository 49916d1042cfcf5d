"""Scoring a batch of subjects against their parcellations, and against null draws of those.

A draw scores other vertices than the parcellation does, because its medial wall and its gaps are rotated too. Real
data are noisier in some regions than in others, so that alone changes the score. An adjusted null removes the effect
with a baseline: the value that a vertex's parcel has on average over some draws. The baseline's mean over a draw's
vertices, less its mean over the parcellation's, is subtracted from the draw's score.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import batched

import numpy as np

from surfcompare._runtime.parallel import Executor, limit_blas_threads
from surfcompare.core.arrays import divide_or_nan, lookup_values
from surfcompare.engine.feature_vectors import FeatureVectors
from surfcompare.engine.parcel_fit import score_parcels
from surfcompare.indices.data_fit import FIT_INDICES, average_by_size
from surfcompare.nulls import Sampler
from surfcompare.stats.chance import NullDraws, estimate_chance

type Subject = Sequence[FeatureVectors]
"""One subject's data for each hemisphere."""

type Baselines = Mapping[tuple[int, int, str], Sequence[np.ndarray]]
"""Each hemisphere's baseline, by map, subject and index."""

_DRAWN_MAPS_PER_UNIT, _MAPS_PER_UNIT, _BASELINE_DRAW_COUNT = 64, 8, 20


@dataclass(frozen=True, eq=False)
class SubjectBatch:
    """The subjects whose data are in memory together.

    Attributes
    ----------
    subjects : list of Subject
    spans : list of slice
        The vertices of each hemisphere in a label map.
    map_indices : ndarray of shape (subjects, parcellations)
        The label maps to score on each subject.
    baselines : Baselines
        Those to subtract from the scores, if any.
    """

    subjects: list[Subject]
    spans: list[slice]
    map_indices: np.ndarray
    baselines: Baselines = field(default_factory=dict)

    def find_subjects(self, map_index: int) -> list[int]:
        """Return the indices of the subjects that a label map is scored on."""
        return np.flatnonzero((self.map_indices == map_index).any(axis=1)).tolist()

    def score_maps(self, map_index: int, maps: np.ndarray, indices: Sequence[str]) -> np.ndarray:
        """Score versions of one label map. Returns ``(maps, its subjects, scopes, indices)``."""
        scores = [
            [
                self._score_subject(map_index, subject, index, maps)
                for subject in self.find_subjects(map_index)
            ]
            for index in indices
        ]
        return np.transpose(scores, (2, 1, 3, 0))

    def _score_subject(self, map_index: int, subject: int, index: str, maps: np.ndarray) -> np.ndarray:
        baselines = self.baselines.get((map_index, subject, index))
        scores, scored_counts = np.empty((2, len(maps), len(self.spans)))
        for column, (vectors, span) in enumerate(zip(self.subjects[subject], self.spans, strict=True)):
            values, vertex_counts = score_parcels(index, vectors, maps[:, span])
            scores[:, column], scored_counts[:, column] = (
                average_by_size(values, vertex_counts),
                vertex_counts.sum(axis=1),
            )
            if baselines is not None:
                baseline_sums = ((maps[:, span] >= 0) * baselines[column]).sum(axis=1)
                scores[:, column] -= divide_or_nan(baseline_sums, scored_counts[:, column])
        return append_combined_scope(scores, scored_counts)


def append_combined_scope(values: np.ndarray, vertex_counts: np.ndarray) -> np.ndarray:
    """If the last axis has two hemispheres, append their mean, with scored vertices as weights."""
    if values.shape[-1] == 1:
        return values
    return np.concatenate([values, average_by_size(values, vertex_counts)[..., None]], axis=-1)


def score_parcel_means(
    batch: SubjectBatch,
    maps: np.ndarray,
    indices: Sequence[str],
    sampler: Sampler | None,
    draw_count: int,
    executor: Executor,
) -> np.ndarray:
    """Return ``(subjects, parcellations, scopes, indices, 4)``: the value, chance, p and standard error of chance."""
    used_maps = np.unique(batch.map_indices).tolist()
    draws = (
        {} if sampler is None else _score_all_draws(batch, used_maps, indices, sampler, draw_count, executor)
    )
    scope_count = 1 if len(batch.spans) == 1 else 3
    results = np.full((*batch.map_indices.shape, scope_count, len(indices), 4), np.nan)
    for map_index in used_maps:
        (observed,) = batch.score_maps(map_index, maps[map_index][None], indices)
        cells = batch.map_indices == map_index
        results[cells, ..., 0] = observed
        if sampler is not None:
            (observed_covariates,) = sampler.compute_covariates([maps[map_index]])
            results[cells, ..., 1:] = _estimate_scopes(
                observed, observed_covariates, *draws[map_index], indices, draw_count
            )
    return results


def _score_all_draws(
    batch: SubjectBatch,
    used_maps: list[int],
    indices: Sequence[str],
    sampler: Sampler,
    draw_count: int,
    executor: Executor,
) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """Return each map's scores and covariates, with the draws along the first axis."""
    if sampler.is_adjusted:
        by_map = executor.map(partial(_compute_baselines, batch, indices, sampler), used_maps, "Baselines")
        batch = replace(
            batch, baselines={key: value for baselines in by_map for key, value in baselines.items()}
        )
    draws_per_unit = _DRAWN_MAPS_PER_UNIT // min(len(used_maps), _MAPS_PER_UNIT)
    draw_groups = list(batched(range(sampler.count_required_draws(draw_count)), draws_per_unit, strict=False))
    units = [
        (group, draws) for group in batched(used_maps, _MAPS_PER_UNIT, strict=False) for draws in draw_groups
    ]
    chunks: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {map_index: [] for map_index in used_maps}
    for results in executor.map(partial(_score_draws, batch, indices, sampler), units, "Null draws"):
        for map_index, chunk in results.items():
            chunks[map_index].append(chunk)
    return {
        map_index: (
            np.concatenate([scores for scores, _ in parts]),
            np.concatenate([terms for _, terms in parts]),
        )
        for map_index, parts in chunks.items()
    }


def _compute_baselines(
    batch: SubjectBatch, indices: Sequence[str], sampler: Sampler, map_index: int
) -> Baselines:
    draws = np.array([sampler.sample_map(map_index, draw) for draw in range(_BASELINE_DRAW_COUNT)])
    return {
        (map_index, subject, index): [
            _compute_baseline(index, vectors, draws[:, span], sampler.maps[map_index, span])
            for vectors, span in zip(batch.subjects[subject], batch.spans, strict=True)
        ]
        for subject in batch.find_subjects(map_index)
        for index in indices
    }


def _compute_baseline(
    index: str, vectors: FeatureVectors, draws: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Return one hemisphere's baseline, centered on the vertices that ``labels`` scores, and 0 where undefined."""
    parcel_values, _ = score_parcels(index, vectors, draws)
    sums = sum(lookup_values(values, codes, 0) for values, codes in zip(parcel_values, draws, strict=True))
    counts = (draws >= 0).sum(axis=0) * vectors.is_valid
    baseline = divide_or_nan(sums, counts)
    return np.nan_to_num(baseline - average_by_size(baseline, labels >= 0)).astype(np.float32)


def _score_draws(
    batch: SubjectBatch, indices: Sequence[str], sampler: Sampler, unit: tuple[Sequence[int], Sequence[int]]
) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    map_indices, draw_indices = unit
    drawn_maps = np.array([sampler.sample_maps(list(map_indices), draw) for draw in draw_indices]).swapaxes(
        0, 1
    )
    covariates = sampler.compute_covariates([labels for maps in drawn_maps for labels in maps])
    return {
        map_index: (batch.score_maps(map_index, maps, indices), map_covariates)
        for map_index, maps, map_covariates in zip(
            map_indices, drawn_maps, np.split(covariates, len(drawn_maps)), strict=True
        )
    }


@limit_blas_threads()
def _estimate_scopes(
    observed: np.ndarray,
    observed_covariates: np.ndarray,
    draws: np.ndarray,
    covariates: np.ndarray,
    indices: Sequence[str],
    draw_count: int,
) -> np.ndarray:
    """Return ``(subjects, scopes, indices, 3)``. A hemisphere uses its covariates, and the combined scope all."""
    subject_count, scope_count, _ = observed.shape
    lower_is_better = np.tile([FIT_INDICES[index].lower_is_better for index in indices], subject_count)
    results = np.empty((*observed.shape, 3))
    for scope in range(scope_count):
        rows = scope if scope < len(observed_covariates) else slice(None)
        null = NullDraws(
            draws[:, :, scope].reshape(len(draws), -1), covariates[:, rows], observed_covariates[rows]
        )
        estimate = estimate_chance(
            observed[:, scope].ravel(), [null], draw_count=draw_count, lower_is_better=lower_is_better
        )
        columns = np.stack([estimate.chance, estimate.p, estimate.chance_se], axis=-1)
        results[:, scope] = columns.reshape(subject_count, len(indices), 3)
    return results
