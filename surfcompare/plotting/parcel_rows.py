"""Plots with a row for each parcel, which shows a value's distribution across subjects."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from surfcompare.plotting.figure import LITERAL_TEXT, SMALL_FONT_SIZE, set_tick_names, style_axes

MAX_PARCELS = 40
# Inches. The minimum height of the axes fits their longest label.
ROW_HEIGHT, MIN_HEIGHT = 0.14, 1.9
_MAX_DOTS_PER_ROW = 200


def select_top_rows(values: np.ndarray, max_count: int) -> np.ndarray:
    """Return the positions of the ``max_count`` largest values, in their original order. NaN comes last."""
    if max_count < 1:
        raise ValueError(f"max_parcels must be 1 or more; got {max_count!r}.")
    return np.sort(np.argsort(-values, kind="stable")[:max_count])


def draw_distributions(
    axes: Axes, values: np.ndarray, positions: np.ndarray, height: float, color: Sequence[float]
) -> None:
    """Draw each column of ``(subjects, rows)`` as dots, a bar between its quartiles, and a line at its median."""
    is_defined = ~np.isnan(values).all(axis=0)
    values, positions = values[:, is_defined], positions[is_defined]
    if not len(positions):
        return
    low, median, high = np.nanpercentile(values, [25, 50, 75], axis=0)
    # Evenly spaced ranks keep the shape and the extremes of a large cohort.
    ranks = np.unique(np.linspace(0, len(values) - 1, _MAX_DOTS_PER_ROW).round().astype(int))
    dots = np.sort(values, axis=0)[ranks]
    jitter = np.random.default_rng(0).uniform(-0.4, 0.4, dots.shape) * height
    axes.barh(positions, high - low, height, low, color=color, alpha=0.25, linewidth=0)
    axes.scatter(dots, positions + jitter, s=1.6, color=color, alpha=0.7, linewidths=0)
    axes.vlines(median, positions - height / 2, positions + height / 2, color="black", linewidth=0.7)


def style_value_axis(axes: Axes, label: str, row_count: int | None = None) -> None:
    """Label the horizontal axis. With ``row_count``, the vertical axis holds that many rows, the first on top."""
    axes.set_xlabel(label, size=SMALL_FONT_SIZE, labelpad=2, **LITERAL_TEXT)
    style_axes(axes, line_width=0.5)
    if row_count is not None:
        axes.set(ylim=(row_count - 0.5, -0.5), yticks=[], axisbelow=True)
        axes.grid(axis="x", color="0.9", linewidth=0.5)


def label_parcel_rows(axes: Axes, names: Sequence[str], parcel_count: int, selection: str) -> None:
    """Name the rows, and say how they were selected if they are not all of the parcels."""
    label = (
        "parcel"
        if len(names) == parcel_count
        else f"the {len(names):,} {selection} of {parcel_count:,} parcels"
    )
    set_tick_names(axes.yaxis, names, label)
