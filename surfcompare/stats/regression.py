"""The regression of many statistics of null draws on the same covariates, with a prediction at one point.

docs/chance.md defines it. The covariates are those of `CovariateBasis.compute_covariates`: the size covariates come
first and have no ridge penalty, and the geometric ones follow.
"""

from typing import NamedTuple

import numpy as np

from surfcompare.nulls.covariates import (
    BORDER_COVARIATE,
    SHORT_RANGE_COVARIATES,
    SHORT_RANGE_GAIN,
    SIZE_COVARIATE_COUNT,
)

RIDGE_PENALTY = 0.03
"""Relative to the mean sum of squares of the geometric covariates."""
# With fewer draws than this for each covariate, the fit would be mostly noise, and only the mean is fitted.
_MIN_DRAWS_PER_COVARIATE = 2
_RANK_TOLERANCE = 1e-9
_MAX_LEVERAGE = 0.99


class Prediction(NamedTuple):
    """The fit of each statistic. Arrays of ``(draws, statistics)`` are NaN where a draw's value was NaN.

    Attributes
    ----------
    value : ndarray of shape (statistics,)
        The prediction at the target.
    geometric_term : ndarray of shape (statistics,)
        The part of it that is due to the geometric covariates.
    leverage : ndarray of shape (statistics,)
        The target's leverage: the variance of the prediction over the variance of the errors.
    residuals : ndarray of shape (draws, statistics)
        The residuals, scaled to the variance of the errors.
    weights : ndarray of shape (draws, statistics)
        The weight of each draw in the prediction.
    is_adjusted : ndarray of shape (statistics,)
        Whether any covariate was fitted.
    """

    value: np.ndarray
    geometric_term: np.ndarray
    leverage: np.ndarray
    residuals: np.ndarray
    weights: np.ndarray
    is_adjusted: np.ndarray


class _Design(NamedTuple):
    """Orthonormal columns over the draws, their ridge factors, and two offsets from the draws' mean in their terms."""

    columns: np.ndarray
    shrinkage: np.ndarray
    offset: np.ndarray
    geometric_offset: np.ndarray


def predict_at_target(
    values: np.ndarray, covariates: np.ndarray, target: np.ndarray, uses_borders: bool | np.ndarray = False
) -> Prediction:
    """Regress each column of ``values`` on ``(draws, covariates)`` with an intercept, and predict at ``target``.

    Draws that are NaN are omitted for that column. The border covariate serves only the columns that ``uses_borders``
    marks: for other statistics, its extrapolation adds more error than it removes.
    """
    column_count = values.shape[1]
    prediction = Prediction(
        value=np.full(column_count, np.nan),
        geometric_term=np.full(column_count, np.nan),
        leverage=np.full(column_count, np.nan),
        residuals=np.full(values.shape, np.nan),
        weights=np.full(values.shape, np.nan),
        is_adjusted=np.zeros(column_count, bool),
    )
    is_defined = ~np.isnan(values)
    uses_borders = np.broadcast_to(uses_borders, column_count)
    columns_by_pattern: dict[tuple[bytes, bool], list[int]] = {}
    for column in np.flatnonzero(is_defined.any(axis=0)).tolist():
        pattern = is_defined[:, column].tobytes(), uses_borders[column]
        columns_by_pattern.setdefault(pattern, []).append(column)
    for columns in columns_by_pattern.values():
        rows = np.flatnonzero(is_defined[:, columns[0]])
        basis, shrinkage, offset, geometric_offset = _build_design(
            covariates[rows], target, uses_borders[columns[0]]
        )
        weights = 1 / len(rows) + basis @ (shrinkage * offset)
        # The share of an error's variance that the fit removes from its residual.
        leverages = np.minimum(1 / len(rows) + basis**2 @ (shrinkage * (2 - shrinkage)), _MAX_LEVERAGE)

        cells = np.ix_(rows, columns)
        means = values[cells].mean(axis=0)
        centered = values[cells] - means
        coefficients = shrinkage[:, None] * (basis.T @ centered)
        prediction.value[columns] = means + offset @ coefficients
        prediction.geometric_term[columns] = geometric_offset @ coefficients
        prediction.leverage[columns] = weights @ weights
        prediction.residuals[cells] = (centered - basis @ coefficients) / np.sqrt(1 - leverages)[:, None]
        prediction.weights[cells] = weights[:, None]
        prediction.is_adjusted[columns] = basis.shape[1] > 0
    return prediction


def _build_design(covariates: np.ndarray, target: np.ndarray, uses_borders: bool) -> _Design:
    """The columns span the centered size covariates, then the geometric ones' residuals on those."""
    # A covariate that is constant over half of the draws would be fitted to a few of them, and then extrapolated.
    is_usable = np.median(np.abs(covariates - np.median(covariates, axis=0)), axis=0) > _RANK_TOLERANCE
    is_usable &= (np.arange(len(target)) != BORDER_COVARIATE) | uses_borders
    is_usable &= len(covariates) >= _MIN_DRAWS_PER_COVARIATE * is_usable.sum()
    means, size_count = covariates.mean(axis=0), np.count_nonzero(is_usable[:SIZE_COVARIATE_COUNT])
    offsets = target - means
    offsets[SHORT_RANGE_COVARIATES] *= SHORT_RANGE_GAIN
    sizes, geometry = np.hsplit((covariates - means)[:, is_usable], [size_count])
    size_offset, geometric_offset = np.split(offsets[is_usable], [size_count])

    size_whitening = _compute_whitening(sizes / sizes.std(axis=0))[0] / sizes.std(axis=0)[:, None]
    size_columns, size_offset = sizes @ size_whitening, size_offset @ size_whitening
    slopes = size_columns.T @ geometry
    residuals = geometry - size_columns @ slopes
    whitening, eigenvalues = _compute_whitening(residuals)
    penalty = RIDGE_PENALTY * eigenvalues.sum() / max(residuals.shape[1], 1)
    return _Design(
        np.c_[size_columns, residuals @ whitening],
        np.r_[np.ones(len(size_offset)), eigenvalues / (eigenvalues + penalty)],
        np.r_[size_offset, (geometric_offset - size_offset @ slopes) @ whitening],
        np.r_[np.zeros(len(size_offset)), geometric_offset @ whitening],
    )


def _compute_whitening(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrix that takes ``columns`` to their orthonormal principal components, and their eigenvalues."""
    eigenvalues, eigenvectors = np.linalg.eigh(columns.T @ columns)
    is_retained = eigenvalues > _RANK_TOLERANCE * eigenvalues.max(initial=_RANK_TOLERANCE)
    return eigenvectors[:, is_retained] / np.sqrt(eigenvalues[is_retained]), eigenvalues[is_retained]
