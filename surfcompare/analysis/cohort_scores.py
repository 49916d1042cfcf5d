"""The two ways of scoring a cohort: all pairs of its maps, or each map against a reference."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from surfcompare._runtime.parallel import Executor
from surfcompare.analysis.cohort_matrices import (
    assemble_matrices,
    list_pair_tiles,
    score_pairs,
)
from surfcompare.analysis.cohort_members import CohortMembers
from surfcompare.analysis.coverage import check_coverage, compute_coverage, count_scored_vertices
from surfcompare.analysis.pair_scores import estimate_cohort_chance, score_label_pairs
from surfcompare.core.arrays import divide_or_nan
from surfcompare.engine.label_set import LabelSet
from surfcompare.engine.scoring import Scores
from surfcompare.indices.registry import INDICES
from surfcompare.stats import chance

_REFERENCE_PAIRS_PER_UNIT = 32


@dataclass(frozen=True, eq=False)
class CohortScores:
    """What either way of scoring yields.

    Attributes
    ----------
    scores : DataFrame
        The mean over the pairs, with its chance level.
    matrices : dict of ndarray
        By index, ``(maps, maps, scopes)`` with rows as ``a``. Empty if the maps were not scored against each other.
    build_pair_table : callable
        Returns the table with a row for each pair, scope and index.
    agreement : ndarray
        Each subject's agreement by the first index: with the other subjects, or with the reference.
    pair_units : list of ndarray
        The pairs of maps that the mean is taken over, as work units.
    pair_weights : list of ndarray
        Their weights in that mean.
    scored_counts : ndarray
        The number of scored vertices of each of those pairs.
    length_scales, dropped : dict
        As on `Cohort`.
    draw_count : int
        The number of null draws.
    unadjusted_indices : list of str
        The indices whose chance level could not be adjusted for some pair.
    """

    scores: pd.DataFrame
    matrices: dict[str, np.ndarray]
    build_pair_table: Callable[[], pd.DataFrame]
    agreement: np.ndarray
    pair_units: list[np.ndarray]
    pair_weights: list[np.ndarray]
    scored_counts: np.ndarray
    length_scales: dict[str, dict[str, float]]
    dropped: dict[str, dict[str, int]]
    draw_count: int
    unadjusted_indices: list[str]


def score_all_pairs(label_set: LabelSet, members: CohortMembers, executor: Executor) -> CohortScores:
    """Score every pair of maps. The null draws go to random pairs of subjects."""
    options = label_set.options
    scorer = label_set.create_scorer(executor)
    tiles = list_pair_tiles(members.map_order)
    observed = score_pairs(label_set, scorer, tiles, executor)
    pairs = np.vstack(tiles)
    is_distinct = pairs[:, 0] != pairs[:, 1]
    check_coverage(label_set, pairs[is_distinct], observed.n_scored[is_distinct], members.ids)
    null = estimate_cohort_chance(
        label_set, scorer, partial(_sample_pairs, members, seed=options.seed), executor
    )
    matrices = assemble_matrices(pairs, observed, np.arange(len(members.ids)))
    weights = members.compute_pair_weights(pairs)
    first_matrix = matrices[options.indices[0]][..., -1][np.ix_(members.map_order, members.map_order)]
    subject_matrix = members.average_session_pairs(first_matrix, members.map_order, members.subject_order)
    agreement = chance.average_defined((subject_matrix + subject_matrix.T) / 2)
    scores = _summarize_mean(label_set, _average_orders(observed), weights, null.chance, null.chance_se)
    return CohortScores(
        # The value is the mean of both orders, so no swapped value is left to report.
        scores=scores.assign(swapped=np.nan),
        matrices=matrices,
        build_pair_table=partial(
            _build_all_pairs_table, label_set, members.ids, matrices, pairs, observed.n_scored
        ),
        agreement=agreement[np.argsort(members.subject_order)],
        pair_units=tiles,
        pair_weights=[members.compute_pair_weights(tile) for tile in tiles],
        scored_counts=observed.n_scored[weights > 0, -1],
        length_scales=scorer.length_scales,
        dropped=null.dropped,
        draw_count=options.n_spins,
        unadjusted_indices=[],
    )


def score_against_reference(label_set: LabelSet, members: CohortMembers, executor: Executor) -> CohortScores:
    """Score the label set's last map against each of the others, with the draws that `compare` gives each pair."""
    options, scopes, map_count = label_set.options, label_set.layout.scopes, len(members.ids)
    pairs = np.c_[np.full(map_count, map_count), np.arange(map_count)]
    boundaries = range(_REFERENCE_PAIRS_PER_UNIT, map_count, _REFERENCE_PAIRS_PER_UNIT)
    scored_counts = np.array([count_scored_vertices(label_set, *pair) for pair in pairs])
    check_coverage(label_set, pairs, scored_counts, [*members.ids, label_set.parcellations[-1].name])
    tables, rows, unadjusted_indices = [], [], set()
    dropped: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for pair in score_label_pairs(label_set, pairs, executor):
        tables.append(pair.scores)
        rows.append(pair.observed)
        unadjusted_indices.update(pair.unadjusted_indices)
        for scope, counts in pair.dropped.items():
            dropped[scope].update(counts)
    observed = _concatenate_scores(rows)
    # The pairs share their random numbers, so the mean of their standard errors bounds that of their mean.
    levels, standard_errors = (
        _average_weighted(np.array([table[column] for table in tables]), members.map_weights).reshape(
            len(scopes), -1
        )
        for column in ("chance", "chance_se")
    )
    return CohortScores(
        scores=_summarize_mean(label_set, observed, members.map_weights, levels, standard_errors),
        matrices={},
        build_pair_table=partial(_build_reference_table, label_set, members.ids, tables, scored_counts),
        agreement=members.average_sessions(observed.values[options.indices[0]][:, -1]),
        pair_units=np.split(pairs[members.map_order], boundaries),
        pair_weights=np.split(members.map_weights[members.map_order], boundaries),
        scored_counts=observed.n_scored[:, -1],
        length_scales=pair.length_scales,
        dropped={scope: dict(counts) for scope, counts in dropped.items()},
        draw_count=map_count * options.n_spins,
        unadjusted_indices=[name for name in options.indices if name in unadjusted_indices],
    )


def _sample_pairs(members: CohortMembers, pair_count: int, seed: int) -> np.ndarray:
    """Draw pairs of distinct subjects, and then one map of each."""
    rng = np.random.default_rng([seed, 1])
    subjects = [rng.choice(members.subject_order, 2, replace=False) for _ in range(pair_count)]
    maps = [rng.choice(members.select_maps(subject)) for subject in np.ravel(subjects)]
    return np.array(maps, int).reshape(-1, 2)


def _concatenate_scores(rows: Sequence[Scores]) -> Scores:
    return Scores(
        {name: np.vstack([row.values[name] for row in rows]) for name in rows[0].values},
        {name: np.vstack([row.swapped[name] for row in rows]) for name in rows[0].values},
        np.vstack([row.least_entropy for row in rows]),
        np.vstack([row.n_scored for row in rows]),
    )


def _average_orders(scores: Scores) -> Scores:
    return scores._replace(
        values={name: (values + scores.swapped[name]) / 2 for name, values in scores.values.items()}
    )


def _average_weighted(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean of the rows as a single row. NaN is skipped."""
    is_defined = ~np.isnan(values) & (weights[:, None] > 0)
    weighted_sum = (np.where(is_defined, values, 0) * weights[:, None]).sum(axis=0, keepdims=True)
    return divide_or_nan(weighted_sum, (is_defined * weights[:, None]).sum(axis=0))


def _average_scores(scores: Scores, weights: np.ndarray) -> Scores:
    return scores._replace(
        values={name: _average_weighted(values, weights) for name, values in scores.values.items()},
        swapped={name: _average_weighted(values, weights) for name, values in scores.swapped.items()},
        least_entropy=_average_weighted(scores.least_entropy, weights),
    )


def _summarize_mean(
    label_set: LabelSet,
    observed: Scores,
    weights: np.ndarray,
    levels: np.ndarray,
    standard_errors: np.ndarray,
) -> pd.DataFrame:
    """Return the mean score of the pairs with its chance level, from arrays of ``(scopes, indices)``."""
    # Draws vary as single pairs do, not as their mean does, so they give the mean no p value.
    p = np.full(levels.shape, np.nan)
    mean = _average_scores(observed, weights)
    table = chance.build_chance_table(mean, label_set.layout.scopes, levels, standard_errors, p)
    coverage = compute_coverage(label_set, _average_weighted(observed.n_scored, weights))
    return table.drop(columns="p").assign(coverage=coverage.repeat(len(observed.values)))


def _build_all_pairs_table(
    label_set: LabelSet,
    ids: list[str],
    matrices: dict[str, np.ndarray],
    pairs: np.ndarray,
    scored_counts: np.ndarray,
) -> pd.DataFrame:
    scopes, id_array = label_set.layout.scopes, pd.array(ids, "str")
    coverage = np.empty((len(ids), len(ids), len(scopes)))
    coverage[pairs[:, 0], pairs[:, 1]] = coverage[pairs[:, 1], pairs[:, 0]] = compute_coverage(
        label_set, scored_counts
    )
    frames = []
    for name, matrix in matrices.items():
        is_listed = (
            np.tri(len(ids), k=-1, dtype=bool).T if INDICES[name].symmetric else ~np.eye(len(ids), dtype=bool)
        )
        rows, columns = np.nonzero(is_listed)
        frame = chance.build_long_table(
            {name: matrix[rows, columns]}, scopes, a=id_array[rows], b=id_array[columns]
        )
        frames.append(frame.assign(coverage=coverage[rows, columns].ravel()))
    return pd.concat(frames, ignore_index=True)


def _build_reference_table(
    label_set: LabelSet, ids: list[str], tables: list[pd.DataFrame], scored_counts: np.ndarray
) -> pd.DataFrame:
    table = pd.concat(tables, ignore_index=True)
    table.insert(0, "a", label_set.parcellations[-1].name)
    table.insert(1, "b", np.repeat(ids, len(tables[0])))
    return table.assign(
        coverage=compute_coverage(label_set, scored_counts).repeat(len(label_set.options.indices))
    )
