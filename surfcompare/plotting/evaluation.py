"""Figures of an `Evaluation`: the ranking, correlation against distance, and each parcel's fit."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from surfcompare.analysis.evaluation_result import Evaluation
from surfcompare.analysis.evaluation_tables import compute_excess
from surfcompare.core.messages import format_name_list, suggest_names
from surfcompare.indices.data_fit import DCBC, FIT_INDICES, PARCEL_HOMOGENEITY, find_fit_index
from surfcompare.plotting.colors import BLUE, VERMILION
from surfcompare.plotting.figure import (
    FONT_SIZE,
    LITERAL_TEXT,
    PAGE_WIDTH,
    SMALL_FONT_SIZE,
    add_axes,
    create_figure,
    measure_text_width,
    style_axes,
    truncate_names,
)
from surfcompare.plotting.formatting import format_count, format_hemisphere_heading, select_result_hemisphere
from surfcompare.plotting.layers import build_map_layer
from surfcompare.plotting.map_styles import MapStyle
from surfcompare.plotting.panels import draw_layers, require_surface
from surfcompare.plotting.views import Views

_MAX_DEFAULT_SURFACE_ROWS = 4
_ROW_HEIGHT, _LEGEND_HEIGHT, _AXIS_HEIGHT = 0.22, 0.3, 0.5  # Inches.
_MAX_COLUMNS, _PANEL_WIDTH, _PANEL_HEIGHT = 4, PAGE_WIDTH / 4, 1.65
_MAX_TITLE_LENGTH = 28


def plot_evaluation(result: Evaluation, *, hemi: str | None = None) -> Figure:
    """Plot each index's excess over chance: the parcellations in order of rank, with a dot for each subject.

    Parameters
    ----------
    result : Evaluation
    hemi : {"left", "right", "both"}, optional
        By default, both hemispheres combined, or the only one.

    Returns
    -------
    matplotlib.figure.Figure
        One panel for each index. The rows follow the first index's ranking.

    Examples
    --------
    >>> import surfcompare as sc
    >>> data = np.random.default_rng(0).normal(size=(6, 5))
    >>> result = sc.evaluate_parcellations([[1, 1, 1, 2, 2, 2]], data, indices="parcel_homogeneity", n_spins=0)
    >>> len(plot_evaluation(result).axes)
    1
    """
    scopes = list(result.scores["hemisphere"].unique())
    scope = select_result_hemisphere(hemi, scopes) if hemi else scopes[-1]
    scores = result.scores.assign(excess=compute_excess(result.scores)).loc[
        lambda table: table["hemisphere"] == scope
    ]
    names = _list_ranked_names(result, scope)
    tick_names = truncate_names(names)
    margin = max(map(measure_text_width, tick_names)) + 0.25
    panel_width = min(3.0, (PAGE_WIDTH - min(margin, PAGE_WIDTH / 2)) / len(result.indices))
    height = max(2, len(names)) * _ROW_HEIGHT
    figure = create_figure(margin + panel_width * len(result.indices), _LEGEND_HEIGHT + height + _AXIS_HEIGHT)
    for column, index in enumerate(result.indices):
        axes = add_axes(figure, margin + column * panel_width, _LEGEND_HEIGHT, panel_width - 0.25, height)
        index_scores = scores[scores["index"] == index]
        excess = index_scores.pivot(index="parcellation", columns="subject", values="excess").loc[names]
        _draw_ranking(axes, excess, index, bool(index_scores["chance"].notna().any()))
        axes.set_yticks(range(len(names)), tick_names if column == 0 else [""] * len(names), **LITERAL_TEXT)
    _add_figure_legend(figure, format_hemisphere_heading(scope))
    return figure


def _list_ranked_names(result: Evaluation, scope: str | None = None) -> list[str]:
    """Return the parcellations' names in order of the first index's rank."""
    summary = result.summary
    is_selected = summary["hemisphere"] == (scope or summary["hemisphere"].iloc[-1])
    return summary.loc[is_selected & (summary["index"] == result.indices[0]), "parcellation"].tolist()


def _draw_ranking(axes: Axes, excess: pd.DataFrame, index: str, has_chance: bool) -> None:
    rows, subject_count = np.arange(len(excess)), excess.shape[1]
    if subject_count > 1:
        # A subject has the same offset in every row, so that it can be followed.
        offsets = np.linspace(-0.22, 0.22, subject_count)
        axes.scatter(
            excess.to_numpy(),
            rows[:, None] + offsets,
            s=6,
            color=BLUE,
            alpha=0.55,
            linewidths=0,
            label="subject",
        )
        axes.scatter(
            excess.mean(axis=1), rows, s=110, marker="|", color=VERMILION, linewidths=1.4, label="mean"
        )
    else:
        axes.scatter(excess.mean(axis=1), rows, s=20, color=BLUE, linewidths=0, label="score")
    if has_chance:
        axes.axvline(0, color="0.4", linewidth=0.6, linestyle="--", label="chance")
    label = DCBC if index == DCBC else FIT_INDICES[index].description + (" − chance" if has_chance else "")
    direction = "lower" if FIT_INDICES[index].lower_is_better else "higher"
    axes.set_xlabel(f"{label}\n({direction} is better)", size=SMALL_FONT_SIZE, labelpad=2)
    axes.set_ylim(len(excess) - 0.5, -0.5)
    axes.grid(axis="y", color="0.92", linewidth=0.5)
    axes.set_axisbelow(True)
    _style_score_axes(axes)


def _style_score_axes(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    style_axes(axes, tick_pad=2)


def _add_figure_legend(figure: Figure, heading: str) -> None:
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(
        entries.values(),
        entries,
        loc="upper right",
        ncols=3,
        frameon=False,
        fontsize=SMALL_FONT_SIZE,
        columnspacing=1,
        handletextpad=0.4,
    )
    figure.text(
        0.08 / figure.get_figwidth(),
        1 - 0.09 / figure.get_figheight(),
        heading,
        size=SMALL_FONT_SIZE,
        va="top",
    )


def plot_distance_bins(result: Evaluation, *, hemi: str | None = None) -> Figure:
    """Plot the correlation of vertex pairs within and between parcels against their distance.

    The DCBC is the weighted mean of the gap between the two curves.

    Parameters
    ----------
    result : Evaluation
        An evaluation that includes the DCBC.
    hemi : {"left", "right", "both"}, optional
        By default, the mean of the hemispheres.

    Returns
    -------
    matplotlib.figure.Figure
        One panel for each parcellation, with the mean over subjects and a band of ± 1 standard error.

    Examples
    --------
    >>> import surfcompare as sc
    >>> data = sc.load_surface("fsLR32k", hemi="left").vertices
    >>> result = sc.evaluate_parcellations(["yeo7"], data, hemi="left", max_distance=5, indices="DCBC")
    >>> len(plot_distance_bins(result).axes)
    1
    """
    if DCBC not in result.indices:
        raise ValueError("There are no distance bins to plot. Evaluate again with DCBC in indices=.")
    scopes = list(result.scores["hemisphere"].unique())
    scope = select_result_hemisphere(hemi, scopes) if hemi else scopes[-1]
    bins = result.bins if scope == "both" else result.bins[result.bins["hemisphere"] == scope]
    by_subject = bins.groupby(["parcellation", "distance", "subject"])[["r_within", "r_between"]].mean()
    curves = by_subject.groupby(["parcellation", "distance"]).agg(["mean", "sem"])
    dcbc = result.summary[(result.summary["hemisphere"] == scope) & (result.summary["index"] == DCBC)]
    names = dcbc["parcellation"].tolist()
    column_count = min(_MAX_COLUMNS, len(names))
    panel_width = max(_PANEL_WIDTH, PAGE_WIDTH * 0.6 / column_count)
    figure = create_figure(
        column_count * panel_width, math.ceil(len(names) / column_count) * _PANEL_HEIGHT + _LEGEND_HEIGHT
    )
    for panel, (name, title, value) in enumerate(
        zip(names, truncate_names(names, _MAX_TITLE_LENGTH), dcbc["value"], strict=True)
    ):
        row, column = divmod(panel, column_count)
        top = _LEGEND_HEIGHT + row * _PANEL_HEIGHT + 0.2
        axes = add_axes(figure, column * panel_width + 0.45, top, panel_width - 0.55, _PANEL_HEIGHT - 0.6)
        if panel:
            axes.sharey(figure.axes[0])
        _draw_curves(axes, curves.loc[name])
        axes.set_title(title, size=FONT_SIZE - 1, pad=3, **LITERAL_TEXT)
        axes.text(
            0.97,
            0.95,
            f"DCBC {value:.3f}",
            size=SMALL_FONT_SIZE,
            ha="right",
            va="top",
            transform=axes.transAxes,
        )
        if column == 0:
            axes.set_ylabel("correlation", size=SMALL_FONT_SIZE, labelpad=2)
    heading = [format_hemisphere_heading(scope), format_count(len(result.subjects), "subject")]
    _add_figure_legend(figure, ", ".join(filter(None, heading)))
    return figure


def _draw_curves(axes: Axes, curves: pd.DataFrame) -> None:
    for column, label, color in [
        ("r_within", "within parcels", VERMILION),
        ("r_between", "between parcels", BLUE),
    ]:
        mean, error = curves[column, "mean"], curves[column, "sem"]
        axes.plot(curves.index, mean, color=color, linewidth=1, marker=".", markersize=1.5, label=label)
        axes.fill_between(curves.index, mean - error, mean + error, color=color, alpha=0.2, linewidth=0)
    axes.set_xlim(left=0)
    axes.set_xlabel("geodesic distance (mm)", size=SMALL_FONT_SIZE, labelpad=2)
    _style_score_axes(axes)


def plot_parcel_fit(
    result: Evaluation,
    names: str | Sequence[str] | None = None,
    index: str | None = None,
    *,
    views: Views = None,
) -> Figure:
    """Color each parcel by its homogeneity or its task inhomogeneity, averaged over subjects.

    Parameters
    ----------
    result : Evaluation
        An evaluation with a surface.
    names : str or list of str, optional
        The parcellations to draw. By default, the four that rank highest.
    index : {"parcel_homogeneity", "task_inhomogeneity"}, optional
        By default, the first that was computed.
    views : str or list, optional
        As for `plot_map`.

    Returns
    -------
    matplotlib.figure.Figure
        One row for each parcellation, all on one color scale.

    Examples
    --------
    >>> import surfcompare as sc
    >>> data = sc.load_surface("fsLR32k", hemi="left").vertices
    >>> result = sc.evaluate_parcellations(["yeo7"], data, hemi="left", indices="parcel_homogeneity", n_spins=0)
    >>> figure = plot_parcel_fit(result, views="lateral")
    """
    surface = require_surface(result.surface)
    index = next(iter(result.maps)) if index is None else find_fit_index(index).name
    if index not in result.maps:
        raise ValueError(
            f"index= must be {' or '.join(map(repr, result.maps))} for this result; got {index!r}."
        )
    names = (
        [names] if isinstance(names, str) else names or _list_ranked_names(result)[:_MAX_DEFAULT_SURFACE_ROWS]
    )
    for name in names:
        if name not in result.names:
            raise ValueError(
                f"{name!r} was not evaluated. {suggest_names(name, result.names)}"
                f"The parcellations are {format_name_list(result.names)}."
            )
    maps = [result.maps[index][name] for name in names]
    label = (
        "mean correlation in the parcel"
        if index == PARCEL_HOMOGENEITY
        else "standard deviation in the parcel"
    )
    low, high = float(np.nanmin(maps)), float(np.nanmax(maps))
    vmin, vmax = (low, high) if low < high else (None, None)
    layers = [
        build_map_layer(
            MapStyle(
                f"{FIT_INDICES[index].description.capitalize()}: {name}", label, missing_label="not scored"
            ),
            values,
            vmin,
            vmax,
            surface=surface,
        )
        for name, values in zip(names, maps, strict=True)
    ]
    return draw_layers(surface, layers, views)
