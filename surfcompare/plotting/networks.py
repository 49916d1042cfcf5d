"""Figures of `compare_networks`: outlines on the surface, ranked bars, and a heat map."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from surfcompare._runtime.parallel import is_integer_at_least
from surfcompare.analysis.network_result import NetworkComparison, check_name
from surfcompare.core.messages import format_name_list
from surfcompare.core.surface import Surface
from surfcompare.plotting.colors import BLUE, GREEN, INDIGO, VERMILION
from surfcompare.plotting.figure import (
    FONT_SIZE,
    LITERAL_TEXT,
    PAGE_WIDTH,
    SMALL_FONT_SIZE,
    add_axes,
    add_colorbar,
    add_legend,
    create_figure,
    measure_text_width,
    measure_tick_margin,
    set_tick_names,
    style_axes,
    truncate_names,
    truncate_text,
)
from surfcompare.plotting.formatting import SIGNIFICANCE_LEVEL, format_count
from surfcompare.plotting.layers import Layer, describe_gray
from surfcompare.plotting.panels import AxesLike, draw_layers
from surfcompare.plotting.views import Views

type AtlasNames = str | Sequence[str] | None

_CORTEX_COLOR, _MAP_COLOR, _BAR_COLOR = "#f4f4f4", "#f7c948", "#b9bec6"
_OUTLINE_COLORS = (BLUE, VERMILION, GREEN)
# A network is outlined if its Dice is at least this share of the best network's, or if it is significant.
_MIN_OUTLINED_DICE_RATIO = 0.5
_DEFAULT_OUTLINE_ATLAS_COUNT, _DEFAULT_HEAT_MAP_ATLAS_COUNT = 3, 6
_SIGNIFICANCE_LABEL = f"* family-wise p < {SIGNIFICANCE_LEVEL}"
_MAX_PANEL_COLUMNS, _MAX_BAR_NAME_LENGTH = 3, 30
_MAX_NAMED_CELLS = 70
# Inches.
_BAR_PITCH, _TITLE_HEIGHT, _AXIS_HEIGHT, _KEY_HEIGHT, _MARGIN = 0.125, 0.24, 0.32, 0.25, 0.08
_MAX_CELL, _MIN_CELL, _MAX_HEAT_MAP_HEIGHT, _COLORBAR_ROW_HEIGHT = 0.22, 0.095, 6.5, 0.5


def plot_network_outlines(
    result: NetworkComparison,
    map: str | None = None,
    *,
    atlases: AtlasNames = None,
    views: Views = None,
    axes: AxesLike = None,
) -> Figure:
    """Draw a map on the surface, with a row for each atlas in which up to three of its best networks are outlined.

    Parameters
    ----------
    result : NetworkComparison
        The result of `compare_networks`.
    map : str, optional
        A key of ``result.maps``. It is required if there are several.
    atlases : str or list of str, optional
        By default, the three atlases with the highest Dice.
    views : str or list, optional
        As for `plot_comparison`.
    axes : array of Axes, optional
        As for `plot_comparison`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import surfcompare as sc
    >>> result = sc.compare_networks("yeo7", "yeo17", hemi="left", n_spins=0)
    >>> figure = plot_network_outlines(result, "Default", views="lateral")
    """
    map_name, rows = _select_map(result, map)
    layers = [
        _build_outline_layer(result, map_name, rows[rows["atlas"] == atlas])
        for atlas in _select_atlases(rows, atlases, _DEFAULT_OUTLINE_ATLAS_COUNT)
    ]
    return draw_layers(result.surface, layers, views, axes, legend=True)


def _select_map(result: NetworkComparison, name: str | None) -> tuple[str, pd.DataFrame]:
    names = list(result.maps)
    if name is None and len(names) > 1:
        raise ValueError(f"The result has several maps. Pass one as map=: {format_name_list(names, 8)}.")
    name = names[0] if name is None else check_name("map", name, names)
    return name, result.overlaps[result.overlaps["map"] == name]


def _select_atlases(rows: pd.DataFrame, atlases: AtlasNames, default_count: int | None) -> list[str]:
    """Return the requested atlases, or those whose best networks have the highest mean Dice over the maps."""
    best_dice = rows.drop_duplicates(["map", "atlas"]).groupby("atlas", sort=False)["Dice"].mean()
    ranked_names = best_dice.sort_values(ascending=False, kind="stable").index.tolist()
    if not atlases:
        return ranked_names[:default_count]
    return [
        check_name("atlas", name, ranked_names)
        for name in ([atlases] if isinstance(atlases, str) else atlases)
    ]


def _find_significant(rows: pd.DataFrame) -> np.ndarray:
    return (rows["p_corrected"] < SIGNIFICANCE_LEVEL).to_numpy()


def _build_outline_layer(result: NetworkComparison, map_name: str, rows: pd.DataFrame) -> Layer:
    surface, atlas, dice = result.surface, rows["atlas"].iloc[0], rows["Dice"]
    is_outlined = (dice > 0) & ((dice >= _MIN_OUTLINED_DICE_RATIO * dice.max()) | _find_significant(rows))
    rows = rows[is_outlined].head(len(_OUTLINE_COLORS))
    legend = ["", map_name]
    codes = np.where(surface.mask, result.maps[map_name], -1).astype(np.int32)
    outlines = []
    for network, value, is_significant in zip(
        rows["network"], rows["Dice"], _find_significant(rows), strict=True
    ):
        outlines.append((len(legend), _find_border_vertices(result.get_network(atlas, network), surface)))
        legend.append(f"{truncate_text(network, 32)} (Dice {value:.2f}{'*' if is_significant else ''})")
    for code, vertices in reversed(outlines):  # The best network is drawn on top.
        codes[vertices] = code
    title = f"{map_name}, with the best networks of {atlas} outlined"
    if _find_significant(rows).any():
        title += f" ({_SIGNIFICANCE_LABEL})"
    colors = np.array([to_rgb(color) for color in (_CORTEX_COLOR, _MAP_COLOR, *_OUTLINE_COLORS)])
    return Layer(title, codes, colors, legend=tuple(legend), gray_label=describe_gray("", surface, codes < 0))


def _find_border_vertices(is_inside: np.ndarray, surface: Surface) -> np.ndarray:
    """Return the vertices of a set that share a triangle with a vertex outside it."""
    corners_inside = is_inside[surface.triangles]
    return surface.triangles[corners_inside & ~corners_inside.all(axis=1, keepdims=True)]


def plot_network_ranking(
    result: NetworkComparison, map: str | None = None, *, atlases: AtlasNames = None, max_networks: int = 8
) -> Figure:
    """Draw a panel for each atlas, with a map's Dice with its best networks as bars.

    Significant networks are blue and have an asterisk. A tick marks each network's chance level.

    Parameters
    ----------
    result : NetworkComparison
        The result of `compare_networks`.
    map : str, optional
        A key of ``result.maps``. It is required if there are several.
    atlases : str or list of str, optional
        By default all, the one with the highest Dice first.
    max_networks : int, default 8
        The number of bars in each panel.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import surfcompare as sc
    >>> result = sc.compare_networks("yeo7", "yeo17", hemi="left", n_spins=0)
    >>> figure = plot_network_ranking(result, "Default", max_networks=5)
    """
    if not is_integer_at_least(max_networks, 1):
        raise ValueError(f"max_networks must be 1 or more; got {max_networks!r}.")
    map_name, rows = _select_map(result, map)
    panels = [
        rows[rows["atlas"] == atlas].head(max_networks) for atlas in _select_atlases(rows, atlases, None)
    ]
    column_count = min(len(panels), _MAX_PANEL_COLUMNS)
    bar_count = max(map_rows.shape[0] for map_rows in panels)
    page_width = PAGE_WIDTH if column_count > 1 else PAGE_WIDTH / 2
    panel_width, panel_height = (
        page_width / column_count,
        _TITLE_HEIGHT + bar_count * _BAR_PITCH + _AXIS_HEIGHT,
    )
    page_height = _TITLE_HEIGHT + math.ceil(len(panels) / column_count) * panel_height + _KEY_HEIGHT
    figure = create_figure(page_width, page_height)
    _add_title(figure, f"Overlap of {truncate_text(map_name, 40)} with each network")

    names = [truncate_names(panel["network"].tolist(), _MAX_BAR_NAME_LENGTH) for panel in panels]
    name_width = max(measure_text_width(name) for panel_names in names for name in panel_names)
    name_width = min(name_width + _MARGIN, 0.65 * panel_width)
    limit = 1.15 * max(np.nanmax(panel[["Dice", "chance"]].to_numpy()) for panel in panels) or 1
    for index, (panel, panel_names) in enumerate(zip(panels, names, strict=True)):
        row, column = divmod(index, column_count)
        left, top = column * panel_width + name_width, 2 * _TITLE_HEIGHT + row * panel_height
        axes = add_axes(figure, left, top, panel_width - name_width - _MARGIN, bar_count * _BAR_PITCH)
        axes.set(xlim=(0, limit), ylim=(bar_count - 0.5, -0.5))
        _draw_bars(axes, panel, panel_names, len(result.network_names[panel["atlas"].iloc[0]]))
    if result.options.n_spins:
        key_names = [_SIGNIFICANCE_LABEL, "not significant", "chance (tick)"]
        key_colors = [to_rgb(color) for color in (BLUE, _BAR_COLOR, INDIGO)]
        add_legend(figure, key_colors, key_names, (0.5, _KEY_HEIGHT / page_height), len(key_names))
    return figure


def _add_title(figure: Figure, title: str) -> None:
    width, height = figure.get_size_inches()
    figure.text(_MARGIN / width, 1 - _MARGIN / height, title, size=FONT_SIZE, va="top", **LITERAL_TEXT)


def _draw_bars(axes: Axes, rows: pd.DataFrame, names: Sequence[str], network_count: int) -> None:
    positions, is_significant = np.arange(len(rows)), _find_significant(rows)
    axes.barh(positions, rows["Dice"], height=0.72, color=np.where(is_significant, BLUE, _BAR_COLOR))
    axes.vlines(rows["chance"], positions - 0.42, positions + 0.42, color=INDIGO, linewidth=0.9)
    for position, value in zip(positions[is_significant], rows["Dice"][is_significant], strict=True):
        axes.text(value, position + 0.2, " *", size=FONT_SIZE, va="center")
    axes.set_yticks(positions, names, **LITERAL_TEXT)
    axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    axes.set_xlabel("Dice", size=SMALL_FONT_SIZE, labelpad=1)
    style_axes(axes)
    shown = (
        format_count(network_count, "network")
        if len(rows) == network_count
        else f"{len(rows)} of {network_count}"
    )
    title = f"{truncate_text(rows['atlas'].iloc[0], 24)} ({shown})"
    axes.set_title(title, size=FONT_SIZE - 1, weight="bold", loc="right", pad=3, y=1, **LITERAL_TEXT)


def plot_network_heat_map(result: NetworkComparison, *, atlases: AtlasNames = None) -> Figure:
    """Draw a heat map of Dice for each atlas, with a row for each map and a column for each network.

    Significant cells have an asterisk.

    Parameters
    ----------
    result : NetworkComparison
        The result of `compare_networks`.
    atlases : str or list of str, optional
        By default, the six atlases with the highest Dice.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import surfcompare as sc
    >>> figure = plot_network_heat_map(sc.compare_networks("yeo7", "yeo17", hemi="left", n_spins=0))
    """
    map_names = list(result.maps)
    atlas_names = _select_atlases(result.overlaps, atlases, _DEFAULT_HEAT_MAP_ATLAS_COUNT)
    row_names = map_names if len(map_names) <= _MAX_NAMED_CELLS else []
    left = measure_tick_margin(row_names)
    max_column_count = max(len(result.network_names[atlas]) for atlas in atlas_names)
    cell_width = min(_MAX_CELL, (PAGE_WIDTH - left - _MARGIN) / max_column_count)
    height = min(max(cell_width, _MIN_CELL) * len(map_names), _MAX_HEAT_MAP_HEIGHT)
    column_names = [result.network_names[atlas] if cell_width >= _MIN_CELL else () for atlas in atlas_names]
    panel_heights = [
        _TITLE_HEIGHT + height + measure_tick_margin(names) - 2 * _MARGIN for names in column_names
    ]
    page_width = max(left + cell_width * max_column_count + _MARGIN, PAGE_WIDTH / 2)
    figure = create_figure(page_width, sum(panel_heights) + _COLORBAR_ROW_HEIGHT)

    rows = result.overlaps[result.overlaps["atlas"].isin(atlas_names)]
    mappable = ScalarMappable(Normalize(0, math.ceil(10 * rows["Dice"].max()) / 10 or 1), "magma_r")
    top = 0.0
    for atlas, names, panel_height in zip(atlas_names, column_names, panel_heights, strict=True):
        networks = result.network_names[atlas]
        cells = pd.MultiIndex.from_product([map_names, networks])
        atlas_rows = rows[rows["atlas"] == atlas].set_index(["map", "network"]).reindex(cells)
        axes = add_axes(figure, left, top + _TITLE_HEIGHT, cell_width * len(networks), height)
        _draw_cells(axes, atlas_rows, len(map_names), mappable, min(cell_width, height / len(map_names)))
        axes.set_title(truncate_text(atlas, 40), size=FONT_SIZE, loc="left", pad=3, y=1, **LITERAL_TEXT)
        set_tick_names(axes.yaxis, row_names, "" if row_names else format_count(len(map_names), "map"))
        set_tick_names(axes.xaxis, names, "")
        top += panel_height
    label = f"Dice ({_SIGNIFICANCE_LABEL})" if result.options.n_spins else "Dice"
    add_colorbar(add_axes(figure, page_width / 2 - 1, top + _MARGIN, 2, 0.07), mappable, label)
    return figure


def _draw_cells(
    axes: Axes, rows: pd.DataFrame, map_count: int, mappable: ScalarMappable, cell_size: float
) -> None:
    dice = rows["Dice"].to_numpy().reshape(map_count, -1)
    axes.imshow(mappable.to_rgba(dice), aspect="auto", interpolation="none")
    row_indices, column_indices = np.nonzero(_find_significant(rows).reshape(dice.shape))
    colors = np.where(dice[row_indices, column_indices] > 0.4 * mappable.get_clim()[1], "white", "black")
    marker_size = min(5, 40 * cell_size)  # Points.
    axes.scatter(
        column_indices, row_indices, marker_size**2, colors.tolist(), marker=(6, 2, 0), linewidths=0.5
    )
