"""Array idioms that several packages share."""

import numpy as np
from numpy.typing import ArrayLike


def lookup_values(table: ArrayLike, indices: ArrayLike, fill: float | None = -1) -> np.ndarray:
    """Return ``table[indices]``, with ``fill`` wherever an index is negative.

    >>> lookup_values([10, 20], [1, -1, 0])
    array([20, -1, 10])
    """
    return np.append(table, np.array([fill]))[np.maximum(indices, -1)]


def divide_or_nan(numerator: ArrayLike, denominator: ArrayLike) -> np.ndarray:
    """Return ``numerator / denominator``, with NaN wherever the denominator is 0."""
    return np.divide(numerator, np.where(np.equal(denominator, 0), np.nan, denominator))


def is_integer_array(values: np.ndarray) -> bool:
    """Return whether no value is fractional. NaN is allowed."""
    return values.dtype.kind != "f" or np.array_equal(values, np.round(values), equal_nan=True)
