"""Each score against the scores of its null draws."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from surfcompare.analysis.comparison_result import Comparison
from surfcompare.indices.registry import INDICES
from surfcompare.nulls import NULL_MODELS
from surfcompare.plotting.colors import VERMILION
from surfcompare.plotting.figure import (
    FONT_SIZE,
    PAGE_WIDTH,
    SMALL_FONT_SIZE,
    add_axes,
    create_figure,
    style_axes,
)
from surfcompare.plotting.formatting import (
    format_hemisphere_heading,
    format_number,
    format_p_value,
    select_result_hemisphere,
)

_COLUMNS = 4
_WIDTH, _HEIGHT, _LEGEND_HEIGHT = PAGE_WIDTH / _COLUMNS, 1.35, 0.22  # Inches.


def plot_nulls(result: Comparison, *, hemi: str | None = None) -> Figure:
    """Plot a histogram of each index's null draws, with the chance level and the observed score.

    Parameters
    ----------
    result : Comparison
        A comparison with ``n_spins`` above 0.
    hemi : {"left", "right", "both"}, optional
        By default, the scores that ``result[name]`` gives.

    Returns
    -------
    matplotlib.figure.Figure
        One panel for each index.

    Examples
    --------
    >>> import surfcompare as sc
    >>> result = sc.compare("yeo7", "yeo17", hemi="left", indices="ARI", n_spins=20)
    >>> len(plot_nulls(result).axes)
    1
    """
    if not result.options.n_spins:
        raise ValueError("There are no null draws to plot. Compare again with n_spins= above 0.")
    present = list(result.scores["hemisphere"].unique())
    hemisphere = select_result_hemisphere(hemi, present) if hemi else present[-1]
    scores = result.scores[result.scores["hemisphere"] == hemisphere]
    draws = result.nulls[result.nulls["hemisphere"] == hemisphere]

    column_count = max(2, min(_COLUMNS, len(scores)))
    figure = create_figure(column_count * _WIDTH, -(-len(scores) // column_count) * _HEIGHT + _LEGEND_HEIGHT)
    for panel_index, score in enumerate(scores.to_dict("records")):
        row, column = divmod(panel_index, column_count)
        axes = add_axes(
            figure, column * _WIDTH + 0.15, row * _HEIGHT + _LEGEND_HEIGHT + 0.33, _WIDTH - 0.3, 0.68
        )
        _draw_histogram(axes, score, draws.loc[draws["index"] == score["index"], "value"].to_numpy(float))
    draw_noun = NULL_MODELS[str(result.options.null)].draw_noun
    draws_label = f"{result.options.n_spins:,} {draw_noun}, {format_hemisphere_heading(hemisphere)}"
    figure.legend(
        figure.axes[0].get_legend_handles_labels()[0],
        [draws_label.rstrip(", "), "chance", "observed"],
        loc="upper center",
        ncols=3,
        frameon=False,
        fontsize=SMALL_FONT_SIZE,
        handlelength=1.5,
        columnspacing=1,
    )
    return figure


def _draw_histogram(axes: Axes, score: dict[Any, Any], draws: np.ndarray) -> None:
    index, draws = INDICES[score["index"]], draws[np.isfinite(draws)]
    values = np.r_[draws, score["value"]]
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    margin = 0.06 * (high - low) if high - low > 1e-9 else 0.05
    # The bins span the whole axis: a tight null far from the score would otherwise be a hairline.
    counts, edges = np.histogram(draws, 48, (low - margin, high + margin))
    axes.stairs(counts, edges, fill=True, color="#aab3bb", label="draws")
    axes.axvline(score["chance"], color="black", linewidth=0.7, linestyle=(0, (3, 2)), label="chance")
    axes.axvline(score["value"], color=VERMILION, linewidth=1.5, label="observed")
    axes.set(xlim=(edges[0], edges[-1]), ylim=(0, 1.05 * counts.max(initial=1)), label=index.name)

    title = index.name + (f" ({index.unit})" if index.unit else "")
    if index.lower_is_better:
        axes.text(
            0.5, -0.37, "lower is better", size=SMALL_FONT_SIZE - 1, ha="center", transform=axes.transAxes
        )
    value, chance = format_number(score["value"]), format_number(score["chance"])
    subtitle = f"{value}; chance {chance}; p = {format_p_value(score['p'])}"
    for text, y, size in [(title, 1.25, FONT_SIZE - 1), (subtitle, 1.06, SMALL_FONT_SIZE - 0.7)]:
        axes.text(0.5, y, text, size=size, ha="center", transform=axes.transAxes)
    axes.yaxis.set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter("{x:g}")
    style_axes(axes, line_width=0.5)
    axes.spines["left"].set_visible(False)
