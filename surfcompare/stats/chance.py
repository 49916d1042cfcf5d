"""Chance levels and p values of scores, from their null draws."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from surfcompare.core.arrays import divide_or_nan
from surfcompare.engine.scoring import Scores
from surfcompare.indices.registry import INDICES
from surfcompare.stats.p_values import TIE_TOLERANCE, compute_p_value
from surfcompare.stats.regression import Prediction, predict_at_target

# The covariates do not capture all the geometry that two maps share, so their term of the adjustment is taken to be
# uncertain by this share of its size. See docs/chance.md.
ADJUSTMENT_UNCERTAINTY = 0.2


class NullDraws(NamedTuple):
    """The draws that replace one map.

    Attributes
    ----------
    values : ndarray of shape (draws, statistics)
        Their statistics, NaN where undefined.
    covariates : ndarray of shape (draws, covariates) or (draws, hemispheres, covariates)
        From `Sampler.compute_covariates`. Those of several hemispheres are added.
    observed_covariates : ndarray of shape (covariates,) or (hemispheres, covariates)
        Those of the map itself.
    uses_borders : bool or ndarray of shape (statistics,)
        Whether a statistic is a distance between borders.
    """

    values: np.ndarray
    covariates: np.ndarray
    observed_covariates: np.ndarray
    uses_borders: bool | np.ndarray = False

    def predict_observed(self) -> Prediction:
        """Regress the values on the covariates, and predict the value for the map's own covariates."""
        covariates, target = self.covariates, self.observed_covariates
        if target.ndim == 2:
            covariates, target = covariates.sum(axis=1), target.sum(axis=0)
        return predict_at_target(self.values, covariates, target, self.uses_borders)


class ChanceEstimate(NamedTuple):
    """The chance level of each statistic, its Monte Carlo standard error, the p value, and the adjusted draws.

    ``lacks_adjustment`` marks the statistics that were defined on some draws of a map, but too few for the fit.
    """

    chance: np.ndarray
    chance_se: np.ndarray
    p: np.ndarray
    draws: np.ndarray
    lacks_adjustment: np.ndarray


def estimate_chance(
    observed: np.ndarray,
    null_draws: Sequence[NullDraws],
    draw_count: int | None = None,
    lower_is_better: bool | np.ndarray = False,
    maximum: float | np.ndarray = np.inf,
) -> ChanceEstimate:
    """Adjust null draws to the observed maps' covariates, and compare the observed statistics with them.

    Without covariates, the draws stay as they are, and the chance level is their mean.

    Parameters
    ----------
    observed : ndarray of shape (statistics,)
        The observed values.
    null_draws : list of NullDraws
        One entry for each map that is replaced, with equally many draws. Each is fitted separately.
    draw_count : int, optional
        How many draws the p value counts and ``draws`` holds. The fit uses all of them.
    lower_is_better : bool or ndarray of shape (statistics,)
        The direction of the one-sided test.
    maximum : float or ndarray of shape (statistics,)
        The largest possible value, at which the adjusted values are clipped.

    Returns
    -------
    ChanceEstimate
        ``draws`` is ``(draw_count, statistics)``, and alternates between the entries of ``null_draws``.
    """
    predictions = [group.predict_observed() for group in null_draws]
    adjusted = np.stack(
        [_adjust_draws(group.values, fit) for group, fit in zip(null_draws, predictions, strict=True)], axis=1
    )
    counts = (~np.isnan(adjusted)).sum(axis=0)
    group_weights = divide_or_nan(counts, counts.sum(axis=0))
    # Draws of one index share their random numbers, so their errors are added before they are squared.
    errors = (
        np.nan_to_num([fit.weights * fit.residuals for fit in predictions]) * group_weights[:, None]
    ).sum(0)
    chance_se = np.where(counts.max(axis=0) > 1, np.sqrt((errors**2).sum(axis=0)), np.nan)

    draws = adjusted.reshape(-1, len(observed))
    chance, draws = average_defined(draws), draws[:draw_count]
    is_adjusted = np.any([fit.is_adjusted for fit in predictions], axis=0)
    draws = draws + np.where(is_adjusted, chance - average_defined(draws), 0)
    # A linear fit can extrapolate below 0 for a statistic that cannot be negative.
    is_negative = np.any([(group.values < 0).any(axis=0) for group in null_draws], axis=0) | (observed < 0)
    minimum = np.where(is_negative, -np.inf, 0)
    draws, chance = np.clip(draws, minimum, maximum), np.clip(chance, minimum, maximum)
    margins = np.where(lower_is_better, observed - draws, draws - observed)
    p = compute_p_value((margins >= -TIE_TOLERANCE).sum(axis=0), (~np.isnan(margins)).sum(axis=0))
    lacks_adjustment = np.any([~fit.is_adjusted & ~np.isnan(fit.value) for fit in predictions], axis=0)
    return ChanceEstimate(chance, chance_se, p, draws, lacks_adjustment)


def _adjust_draws(values: np.ndarray, fit: Prediction) -> np.ndarray:
    """Center the residuals on the prediction, and widen them by its Monte Carlo and its systematic uncertainty."""
    residuals = fit.residuals - average_defined(fit.residuals)
    variance = average_defined(residuals**2)
    systematic_variance = (ADJUSTMENT_UNCERTAINTY * fit.geometric_term) ** 2
    scale = np.sqrt(1 + fit.leverage + systematic_variance / np.maximum(variance, TIE_TOLERANCE**2))
    return np.where(fit.is_adjusted, fit.value + scale * residuals, values)


def estimate_mean_chance(
    values: np.ndarray,
    covariates: np.ndarray,
    observed_covariates: np.ndarray,
    uses_borders: bool | np.ndarray = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean chance level of a random sample of pairs, and its standard error.

    The slopes are fitted within each map of each pair, so that differences between the maps do not bias them.

    Parameters
    ----------
    values : ndarray of shape (pairs, draws, 2, statistics)
        The statistics of the draws that replace a and b.
    covariates : ndarray of shape (pairs, draws, 2, covariates)
        The covariates of those draws.
    observed_covariates : ndarray of shape (pairs, 2, covariates)
        The covariates of a and b.
    uses_borders : bool or ndarray of shape (statistics,)
        As in `NullDraws`.
    """
    pair_count, draw_count, _, statistic_count = values.shape
    row_count = pair_count * draw_count * 2
    means, covariate_means = average_defined(values, axis=1), covariates.mean(axis=1)
    fit = predict_at_target(
        (values - means[:, None]).reshape(row_count, statistic_count),
        (covariates - covariate_means[:, None]).reshape(row_count, covariates.shape[-1]),
        (observed_covariates - covariate_means).mean(axis=(0, 1)),
        uses_borders,
    )
    mean = average_defined(values.reshape(row_count, statistic_count))
    pair_means = average_defined(means, axis=1)
    defined_count = (~np.isnan(pair_means)).sum(axis=0)
    sampling_variance = divide_or_nan(average_defined((pair_means - mean) ** 2), defined_count - 1)
    # Centering takes one degree of freedom from each map's draws.
    fit_variance = np.nansum((fit.weights * fit.residuals) ** 2, axis=0) * draw_count / max(draw_count - 1, 1)
    return mean + fit.value, np.sqrt(sampling_variance + fit_variance)


def average_defined(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """The mean without the NaNs, and NaN where nothing else is there."""
    counts = (~np.isnan(values)).sum(axis)
    return np.nansum(values, axis) / np.where(counts, counts, np.nan)


def compute_above_chance(
    index_name: str, value: np.ndarray, chance: np.ndarray, least_entropy: np.ndarray
) -> np.ndarray:
    """Return (value - chance) / (best - chance), or NaN where the chance level is the best value."""
    best = INDICES[index_name].best
    headroom = (least_entropy if best is None else best) - chance
    return (value - chance) / np.where(np.abs(headroom) > TIE_TOLERANCE, headroom, np.nan) + 0.0


def build_chance_table(
    observed: Scores, scopes: list[str], chance: np.ndarray, chance_se: np.ndarray, p: np.ndarray
) -> pd.DataFrame:
    """Return a row for each scope and index, from one row of scores and arrays of ``(scopes, indices)``."""
    names = list(observed.values)
    undefined = np.full(len(scopes), np.nan)
    values = [observed.values[name][0] for name in names]
    swapped = [undefined if INDICES[name].symmetric else observed.swapped[name][0] for name in names]
    above_chance = [
        compute_above_chance(name, value, level, observed.least_entropy[0])
        for name, value, level in zip(names, values, chance.T, strict=True)
    ]
    return pd.DataFrame(
        {
            "hemisphere": np.repeat(scopes, len(names)),
            "index": names * len(scopes),
            "value": np.transpose(values).ravel(),
            "chance": chance.ravel(),
            "above_chance": np.transpose(above_chance).ravel(),
            "p": p.ravel(),
            "chance_se": chance_se.ravel(),
            "swapped": np.transpose(swapped).ravel(),
        }
    )


def build_long_table(values: dict[str, np.ndarray], scopes: list[str], **by_row: object) -> pd.DataFrame:
    """Arrays of ``(rows, scopes)`` by index as one long table, after some columns that describe the rows."""
    stacked = np.stack(list(values.values()), axis=2)
    row, scope, index = np.indices(stacked.shape, np.int32).reshape(3, -1)
    columns = {key: pd.Series(column).array.take(row) for key, column in by_row.items()}
    columns["hemisphere"] = pd.Series(scopes).array.take(scope)
    columns["index"] = pd.Series(list(values)).array.take(index)
    return pd.DataFrame(columns | {"value": stacked.ravel()})


def count_dropped_draws(draws: Scores, scopes: list[str]) -> dict[str, dict[str, int]]:
    """By hemisphere and index, how many draws had no value. Zeros are left out."""
    counts = {name: np.isnan(drawn).sum(axis=0) for name, drawn in draws.values.items()}
    by_scope = {
        scope: {name: int(n[k]) for name, n in counts.items() if n[k]} for k, scope in enumerate(scopes)
    }
    return {scope: dropped for scope, dropped in by_scope.items() if dropped}
