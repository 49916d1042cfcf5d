"""A cohort's figures: how alike its maps are, and where on the surface they vary."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
lazy from scipy.cluster import hierarchy
lazy from scipy.spatial.distance import squareform

from surfcompare.analysis.cohort_result import Cohort
from surfcompare.indices.registry import Index, find_index
from surfcompare.load import SurfaceLike
from surfcompare.plotting.colors import GRAY, generate_distinct_colors, get_parcel_colors
from surfcompare.plotting.figure import (
    add_axes,
    add_colorbar,
    add_legend,
    create_figure,
    measure_tick_margin,
    plan_legend,
    set_tick_names,
    truncate_names,
)
from surfcompare.plotting.formatting import format_count
from surfcompare.plotting.layers import Layer, build_map_layer, build_parcel_layer
from surfcompare.plotting.map_styles import DEFAULT_COLORMAP, MapStyle
from surfcompare.plotting.panels import AxesLike, draw_layers, require_surface
from surfcompare.plotting.views import Views

_MAP_STYLES = {
    "agreement": MapStyle(
        "Agreement: how many subjects give a vertex its consensus parcel", "share of subjects", low=0, high=1
    ),
    "entropy": MapStyle("Entropy: how varied the subjects' parcels at a vertex are", "entropy (nats)", low=0),
    "disagreement": MapStyle(
        "Disagreement: how little the parcels at a vertex overlap, on average", "mean of 1 − Dice", high=1
    ),
}
MAX_TICK_NAMES = 60
MAX_LEGEND_GROUPS = 20
NO_GROUP = "no group"
# Inches.
_STRIP_WIDTH, _STRIP_GAP = 0.09, 0.03


def plot_variability(
    cohort: Cohort, *, views: Views = None, axes: AxesLike = None, mesh: SurfaceLike | None = None
) -> Figure:
    """Draw the consensus parcellation and each of the cohort's maps, one to a row.

    Parameters
    ----------
    cohort : Cohort
        The result of `compare_cohort`.
    views, axes, mesh
        As for `plot_comparison`.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import surfcompare as sc
    >>> cohort = sc.compare_cohort(["yeo7", "yeo17"], hemi="left", indices="ARI", n_spins=0)
    >>> figure = plot_variability(cohort, views="lateral")
    """
    return draw_layers(
        require_surface(cohort.surface), list(build_cohort_layers(cohort).values()), views, axes, mesh
    )


def build_cohort_layers(cohort: Cohort) -> dict[str, Layer]:
    """Return the layers of the consensus and of the maps, by name."""
    consensus, surface = cohort.consensus, require_surface(cohort.surface)
    title = f"Consensus of {format_count(len(cohort.ids), 'parcellation')}"
    layers = {"consensus": build_parcel_layer(title, consensus, get_parcel_colors(consensus, False), surface)}
    for name, values in cohort.maps.items():
        layers[name] = build_map_layer(_MAP_STYLES[name], values, surface=surface)
    return layers


def plot_similarity(
    cohort: Cohort, index: str | None = None, *, hemi: str | None = None, max_names: int = MAX_TICK_NAMES
) -> Figure:
    """Draw each pair's score as a heat map, clustered so that similar parcellations are adjacent.

    Parameters
    ----------
    cohort : Cohort
        The result of `compare_cohort`.
    index : str, optional
        By default, the first of the cohort's indices.
    hemi : str, optional
        One hemisphere. By default, the scores for both.
    max_names : int, default 60
        With more parcellations than this, they are not named.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import surfcompare as sc
    >>> cohort = sc.compare_cohort([[1, 1, 2, 2], [1, 2, 2, 2], [1, 1, 1, 2]], indices="ARI", n_spins=0)
    >>> figure = plot_similarity(cohort)
    """
    definition = find_index(index or cohort.options.indices[0])
    return draw_similarity(cohort, cohort.matrix(definition.name, hemi), definition, hemi, max_names)


def draw_similarity(
    cohort: Cohort,
    matrix: pd.DataFrame,
    index: Index,
    hemi: str | None = None,
    max_names: int = MAX_TICK_NAMES,
) -> Figure:
    """Draw a matrix over all or some of the cohort's maps, with the groups along its edges."""
    values = matrix.to_numpy(float, copy=True)
    # A map's perfect score against itself would take up most of the color bar.
    np.fill_diagonal(values, np.nan)
    order = order_by_clustering(values if index.lower_is_better else -values)
    ids = matrix.index[order]
    tick_names = list(ids) if len(ids) <= max_names else []
    size = max(0.1 * len(tick_names), min(0.2 * len(ids), 4.2), 2.2)

    groups = _list_map_groups(cohort, ids)
    group_names = sorted(set(groups)) if len(set(groups)) <= MAX_LEGEND_GROUPS else []
    legend_names = truncate_names(group_names, 36)
    column_count, legend_height = plan_legend(legend_names, size)
    strip_margin = _STRIP_WIDTH + _STRIP_GAP if group_names else 0
    tick_margin, top = measure_tick_margin(tick_names), legend_height + 0.1 + strip_margin

    figure = create_figure(tick_margin + size + strip_margin + 0.1, top + size + tick_margin + 0.5)
    axes = add_axes(figure, tick_margin, top, size, size)
    colormap = (
        colormaps[DEFAULT_COLORMAP].reversed() if index.lower_is_better else colormaps[DEFAULT_COLORMAP]
    )
    image = axes.imshow(
        values[np.ix_(order, order)],
        cmap=colormap.with_extremes(bad=GRAY),
        origin="upper",
        interpolation="nearest",
    )
    label = f"{len(cohort.ids):,} parcellations"
    if len(ids) < len(cohort.ids):
        label = f"{len(ids):,} of {label}"
    set_tick_names(axes.yaxis, tick_names, label if index.symmetric else f"{label} as a, the reference")
    set_tick_names(axes.xaxis, tick_names, label if index.symmetric else f"{label} as b")
    colorbar_label = format_index_label(index)
    colorbar_axes = add_axes(figure, tick_margin + size / 2 - 1, top + size + tick_margin + 0.08, 2, 0.07)
    add_colorbar(colorbar_axes, image, f"{colorbar_label}, {hemi}" if hemi else colorbar_label)

    if group_names:
        palette = generate_distinct_colors(len(group_names))
        strip_colors = palette[[group_names.index(group) for group in groups]]
        for bounds, pixels in [
            ((tick_margin, top - strip_margin, size, _STRIP_WIDTH), strip_colors[None]),
            ((tick_margin + size + _STRIP_GAP, top, _STRIP_WIDTH, size), strip_colors[:, None]),
        ]:
            strip_axes = add_axes(figure, *bounds)
            strip_axes.imshow(pixels, aspect="auto", origin="upper", interpolation="nearest")
            strip_axes.set_axis_off()
        add_legend(figure, palette, legend_names, (0.5, 1), column_count)
    return figure


def format_index_label(index: Index) -> str:
    """Return an index's name, with its unit if it has one."""
    return f"{index.name} ({index.unit})" if index.unit else index.name


def _list_map_groups(cohort: Cohort, ids: pd.Index) -> list[str]:
    if cohort.groups is None:
        return []
    subject_indices = cohort.members.subject_indices[pd.Index(cohort.ids).get_indexer(ids)]
    return cohort.groups.iloc[subject_indices].fillna(NO_GROUP).astype(str).tolist()


def order_by_clustering(distances: np.ndarray) -> np.ndarray:
    """Return the leaves of an average-linkage tree. Pairs with no score count as the most distant."""
    is_finite = np.isfinite(distances)
    if not is_finite.any():
        return np.arange(len(distances))
    distances = np.where(is_finite, distances, distances[is_finite].max()) - distances[is_finite].min()
    condensed = squareform((distances + distances.T) / 2, checks=False)
    return hierarchy.leaves_list(hierarchy.linkage(condensed, "average"))
