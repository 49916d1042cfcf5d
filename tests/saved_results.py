"""Saving a result quickly, and comparing it with its reopened copy."""

import dataclasses
from collections.abc import Mapping
from unittest.mock import patch

import numpy as np
import pandas as pd

from surfcompare import Parcellation, Surface
from surfcompare.analysis.results import Result


def write_without_figures(result, directory):
    """Save only the record and the archive, which are what `load_result` reads."""
    with (
        patch.object(type(result), "_save_files"),
        patch.object(type(result), "_list_background_writers", return_value=[]),
    ):
        result.save(directory)
    return directory


def assert_same_value(actual, expected):
    """Assert that two results, or any two of their fields, are equal in value and in type."""
    if isinstance(expected, np.generic):
        expected = expected.item()
    assert type(actual) is type(expected)
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(actual, expected, check_exact=True)
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(actual, expected, check_exact=True)
    elif isinstance(expected, np.ndarray | float):
        np.testing.assert_array_equal(actual, expected, strict=True)
    elif isinstance(expected, Mapping):
        assert_same_value(list(actual.items()), list(expected.items()))
    elif isinstance(expected, list | tuple):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_same_value(actual_item, expected_item)
    elif isinstance(expected, Result | Parcellation | Surface) or dataclasses.is_dataclass(expected):
        names = expected.list_fields() if isinstance(expected, Result) else vars(expected)
        for name in list(names):
            assert_same_value(getattr(actual, name), getattr(expected, name))
    else:
        assert actual == expected
