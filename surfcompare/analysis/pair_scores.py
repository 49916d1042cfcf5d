"""The scores of pairs of parcellations, with their chance levels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from surfcompare._runtime.parallel import Executor, limit_blas_threads
from surfcompare.analysis.parcel_p_values import DiceSummary, ParcelTest, PValues
from surfcompare.engine.label_set import LabelSet
from surfcompare.engine.scoring import Scorer, Scores
from surfcompare.engine.work_units import (
    NullPairs,
    PairFactory,
    build_null_units,
    build_observed_units,
    build_shared_null_units,
)
from surfcompare.indices.contingency import Contingency, LabelPairs
from surfcompare.indices.registry import BORDERS, INDICES
from surfcompare.nulls import Sampler
from surfcompare.stats import chance

# These bound the memory of a work unit's maps and tables, and of the draws' scores that await their fit.
_MAX_PAIRS_PER_BATCH = 64
_MAX_DRAWS_PER_BATCH = 100_000
_DRAWS_PER_COHORT_PAIR = 4


@dataclass(frozen=True, eq=False)
class PairScores:
    """The results for one pair that depend on the null draws. The functions run on first use.

    ``observed`` has one row. ``unadjusted_indices`` are those that an adjusted null could not adjust in some scope.
    ``scores`` and the other fields are as on `Comparison`.
    """

    observed: Scores
    scores: pd.DataFrame
    dropped: dict[str, dict[str, int]]
    unadjusted_indices: list[str]
    length_scales: dict[str, dict[str, float]]
    rotations: np.ndarray | None
    build_null_table: Callable[[], pd.DataFrame]
    get_parcel_p_values: Callable[[], dict[str, PValues]]


class CohortChance(NamedTuple):
    """The chance level of a random pair and its standard error, as ``(scopes, indices)``, and the dropped draws."""

    chance: np.ndarray
    chance_se: np.ndarray
    dropped: dict[str, dict[str, int]]


class _UnitExtras(NamedTuple):
    """The covariates of a unit's distinct draws, their indices for ``(rows, 2)``, and the parcels' Dice."""

    covariates: np.ndarray
    covariate_indices: np.ndarray
    dice: dict[str, DiceSummary] | None


def score_pair(label_set: LabelSet, executor: Executor) -> PairScores:
    """Score the label set's two parcellations and their null draws, with the p values of their parcels."""
    return next(_score_batches(label_set, np.array([[0, 1]]), executor, ParcelTest.from_label_set(label_set)))


def score_label_pairs(label_set: LabelSet, pairs: np.ndarray, executor: Executor) -> Iterator[PairScores]:
    """Yield what `score_pair` gives for each of ``(n, 2)`` pairs of the label set, without p values of parcels.

    The pairs of one batch share their maps' draws and covariates.
    """
    return _score_batches(label_set, pairs, executor, None)


def _score_batches(
    label_set: LabelSet, pairs: np.ndarray, executor: Executor, parcel_test: ParcelTest | None
) -> Iterator[PairScores]:
    scorer, sampler = label_set.create_scorer(executor), label_set.create_null(executor.n_jobs)
    factory = PairFactory(label_set.maps, label_set.code_count, sampler)
    draws_per_map = sampler.count_required_draws(label_set.options.n_spins // 2) if sampler else 0
    batch_size = int(np.clip(_MAX_DRAWS_PER_BATCH // max(2 * draws_per_map, 1), 1, _MAX_PAIRS_PER_BATCH))
    for batch in np.array_split(pairs, -(-len(pairs) // batch_size)):
        units = build_observed_units(batch, len(batch)) + build_shared_null_units(batch, draws_per_map)
        scores = scorer.score(
            factory, units, executor, collect=partial(_collect_extras, sampler, parcel_test)
        )
        extras = [unit_extras for unit_extras in scores.extras if unit_extras is not None]
        covariates, covariate_indices = _concatenate_covariates(extras, len(label_set.layout.spans))
        observed_covariates = _compute_map_covariates(label_set, sampler, batch)
        draw_rows = len(batch) + np.arange(2 * draws_per_map * len(batch)).reshape(-1, len(batch), 2)
        for index in range(len(batch)):
            scope_covariates = _split_by_scope(
                label_set, covariates[covariate_indices[index :: len(batch)]], observed_covariates[index]
            )
            dice = [unit_extras.dice for unit_extras in extras if unit_extras.dice is not None]
            yield _summarize_pair(
                label_set,
                scorer,
                sampler,
                scores.take(np.array([index])),
                scores.take(draw_rows[:, index].ravel()),
                scope_covariates,
                partial(
                    parcel_test.compute_p_values,
                    dice,
                    scope_covariates,
                    bool(sampler and sampler.is_adjusted),
                )
                if parcel_test
                else dict,
            )


def _collect_extras(
    sampler: Sampler | None,
    parcel_test: ParcelTest | None,
    labels: LabelPairs,
    tables: dict[str, Contingency],
) -> _UnitExtras | None:
    """Run in the worker that scores a unit, so that no draw is made twice."""
    if sampler is None or not isinstance(labels, NullPairs):
        return None
    map_indices, covariate_indices = np.unique(labels.replacements, return_inverse=True)
    covariates = sampler.compute_covariates([labels.maps[index] for index in map_indices])
    dice = parcel_test.summarize_draws(tables, 2 * labels.unit[0, 2]) if parcel_test else None
    return _UnitExtras(covariates, covariate_indices, dice)


def _concatenate_covariates(
    extras: list[_UnitExtras], hemisphere_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct draws' covariates, and ``(rows, 2)`` indices into them for the rows of all units."""
    if not extras:
        return np.empty((0, hemisphere_count, 0)), np.empty((0, 2), int)
    offsets = np.cumsum([0] + [len(unit.covariates) for unit in extras[:-1]])
    indices = [unit.covariate_indices + offset for unit, offset in zip(extras, offsets, strict=True)]
    return np.concatenate([unit.covariates for unit in extras]), np.concatenate(indices)


def _compute_map_covariates(label_set: LabelSet, sampler: Sampler | None, pairs: np.ndarray) -> np.ndarray:
    """Return ``(pairs, 2, hemispheres, covariates)`` for the observed maps."""
    if sampler is None:
        return np.empty((*pairs.shape, len(label_set.layout.spans), 0))
    map_indices, inverse = np.unique(pairs, return_inverse=True)
    return sampler.compute_covariates([label_set.maps[index] for index in map_indices])[inverse]


def _split_by_scope(
    label_set: LabelSet, covariates: np.ndarray, observed_covariates: np.ndarray
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Select each scope's hemispheres from arrays that end in ``(hemispheres, covariates)``."""
    hemispheres = {scope: slice(index, index + 1) for index, scope in enumerate(label_set.layout.spans)}
    selections = {
        scope: np.s_[..., hemispheres.get(scope, slice(None)), :] for scope in label_set.layout.scopes
    }
    return {scope: (covariates[key], observed_covariates[key]) for scope, key in selections.items()}


def _stack_indices(values: dict[str, np.ndarray]) -> np.ndarray:
    """Return ``(rows, scopes, indices)``."""
    return np.stack(list(values.values()), axis=2)


def _mark_boundary_indices(names: Sequence[str]) -> np.ndarray:
    return np.array([INDICES[name].needs == BORDERS for name in names])


def _summarize_pair(
    label_set: LabelSet,
    scorer: Scorer,
    sampler: Sampler | None,
    observed: Scores,
    draws: Scores,
    scope_covariates: dict[str, tuple[np.ndarray, np.ndarray]],
    compute_parcel_p_values: Callable[[], dict[str, PValues]],
) -> PairScores:
    draw_count, scopes, names = label_set.options.n_spins, label_set.layout.scopes, list(observed.values)
    values, draw_values = _stack_indices(observed.values)[0], _stack_indices(draws.values)
    lower_is_better = np.array([INDICES[name].lower_is_better for name in names])
    maxima = np.array([INDICES[name].best or np.inf for name in names])
    estimates = []
    for scope_index, (covariates, observed_covariates) in enumerate(scope_covariates.values()):
        null_draws = [
            chance.NullDraws(
                draw_values[index::2, scope_index],
                covariates[:, index],
                observed_covariates[index],
                _mark_boundary_indices(names),
            )
            for index in (0, 1)
        ]
        with limit_blas_threads():
            estimates.append(
                chance.estimate_chance(values[scope_index], null_draws, draw_count, lower_is_better, maxima)
            )
    levels, standard_errors, p, adjusted, lacks_adjustment = map(np.array, zip(*estimates, strict=True))
    is_unadjusted = lacks_adjustment.any(axis=0) & bool(sampler and sampler.is_adjusted)

    def build_null_table() -> pd.DataFrame:
        replaced = list(sampler.replaced) * (draw_count // 2) if sampler else []
        by_index = dict(zip(names, adjusted.transpose(2, 1, 0), strict=True))
        table = chance.build_long_table(by_index, scopes, draw=range(draw_count), replaced=replaced)
        return table.assign(unadjusted=draw_values[:draw_count].ravel())

    return PairScores(
        observed=observed,
        scores=chance.build_chance_table(observed, scopes, levels, standard_errors, p),
        dropped=chance.count_dropped_draws(draws.take(slice(draw_count)), scopes),
        unadjusted_indices=list(compress(names, is_unadjusted)),
        length_scales=scorer.length_scales,
        rotations=sampler.get_rotations(draw_count // 2) if sampler else None,
        build_null_table=build_null_table,
        get_parcel_p_values=cache(compute_parcel_p_values),
    )


def estimate_cohort_chance(
    label_set: LabelSet, scorer: Scorer, sample_pairs: Callable[[int], np.ndarray], executor: Executor
) -> CohortChance:
    """Estimate the chance level of a cohort's mean score, averaged over both orders of each pair.

    ``sample_pairs(count)`` returns ``(count, 2)`` random pairs of the label set's maps. With an adjusted null, each
    pair gets several draws, and the regression uses only the variation among the draws of one map in one pair.
    """
    options, scopes = label_set.options, label_set.layout.scopes
    levels, standard_errors = np.full((2, len(scopes), len(scorer.indices)), np.nan)
    if (sampler := label_set.create_null(executor.n_jobs)) is None:
        return CohortChance(levels, standard_errors, {})
    repeat_count = _DRAWS_PER_COHORT_PAIR if sampler.is_adjusted else 1
    pairs = sample_pairs(-(-sampler.count_required_draws(options.n_spins // 2) // repeat_count))
    draws = scorer.score(
        PairFactory(label_set.maps, label_set.code_count, sampler),
        build_null_units(pairs.repeat(repeat_count, axis=0)),
        executor,
        collect=partial(_collect_extras, sampler, None),
    )
    covariates, covariate_indices = _concatenate_covariates(list(draws.extras), len(label_set.layout.spans))
    grouped_covariates = covariates[covariate_indices.reshape(len(pairs), repeat_count, 2)]
    scope_covariates = _split_by_scope(
        label_set, grouped_covariates, _compute_map_covariates(label_set, sampler, pairs)
    )
    values = (_stack_indices(draws.values) + _stack_indices(draws.swapped)) / 2
    values = values.reshape(len(pairs), repeat_count, 2, len(scopes), -1)
    for scope_index, (covariates, observed_covariates) in enumerate(scope_covariates.values()):
        with limit_blas_threads():
            levels[scope_index], standard_errors[scope_index] = chance.estimate_mean_chance(
                values[..., scope_index, :],
                covariates.sum(axis=-2),
                observed_covariates.sum(axis=-2),
                _mark_boundary_indices(scorer.indices),
            )
    dropped = chance.count_dropped_draws(draws.take(slice(options.n_spins)), scopes)
    return CohortChance(levels, standard_errors, dropped)
