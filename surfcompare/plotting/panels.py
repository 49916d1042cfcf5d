"""The grid of a surface figure: a row for each layer and a column for each view."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure

from surfcompare.core.hemispheres import UNKNOWN
from surfcompare.core.surface import Surface
from surfcompare.load import SurfaceLike, load_surface
from surfcompare.load.sources import join_hemispheres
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
    plan_legend,
    truncate_names,
    wrap_text,
)
from surfcompare.plotting.layers import ColorScale, Layer, Rgb
from surfcompare.plotting.panel_image import add_panel_image
from surfcompare.plotting.raster import rasterize_view
from surfcompare.plotting.views import View, Views, choose_views

type AxesLike = Axes | Sequence[Axes] | Sequence[Sequence[Axes]] | np.ndarray | None

# A third above print resolution, so that edges are smooth after downsampling.
_PIXELS_PER_INCH = 400
_MAX_IMAGE_PIXELS = 2400
_PANEL_PADDING = 1.025
# Inches.
_MARGIN, _LINE_HEIGHT, _LETTER_WIDTH, _SWATCH_WIDTH = 0.04, 0.14, 0.15, 0.25
_COLORBAR_WIDTH, _COLORBAR_HEIGHT, _COLORBAR_ROW_HEIGHT = 2.2, 0.07, 0.38


@dataclass(frozen=True)
class _LegendLayout:
    """The legend of one layer. ``height`` is in inches, and 0 if there is no entry."""

    names: list[str]
    colors: list[Rgb]
    column_count: int
    height: float

    @classmethod
    def from_layer(cls, layer: Layer, max_width: float, is_shown: bool) -> _LegendLayout:
        entries = layer.legend_entries if is_shown else []
        names = truncate_names([name for name, _ in entries], 48)
        return cls(names, [color for _, color in entries], *plan_legend(names, max_width))

    def draw_on(self, parent: Figure | Axes, anchor: tuple[float, float]) -> None:
        if self.names:
            add_legend(parent, self.colors, self.names, anchor, self.column_count)


def require_surface(surface: Surface | None) -> Surface:
    """Return ``surface``, or raise if it is None."""
    if surface is None:
        raise ValueError("There is no surface to draw on. Pass the mesh as surface=.")
    return surface


def draw_layers(
    surface: Surface,
    layers: Sequence[Layer],
    views: Views = None,
    axes: AxesLike = None,
    mesh: SurfaceLike | None = None,
    legend: bool | None = None,
) -> Figure:
    """Draw every layer in every view. The last four parameters are those of `plot_comparison`."""
    columns = choose_views(surface if mesh is None else _replace_coordinates(surface, mesh), views)
    widths = np.array([view.size[0] for view in columns]) * _PANEL_PADDING
    height = max(view.size[1] for view in columns) * _PANEL_PADDING
    if axes is None:
        panels = _create_panels(layers, columns, widths, height, legend is not False)
    else:
        panels = _prepare_user_panels(layers, columns, axes, legend)
        widths[:] = widths.max()  # Axes of equal size then show every view at the same scale.

    for view, width, column_panels in zip(columns, widths, panels.T, strict=True):
        inches_per_mm = max(
            min(panel.bbox.width / width, panel.bbox.height / height) / panel.figure.dpi
            for panel in column_panels
        )
        raster = rasterize_view(
            view, min(_PIXELS_PER_INCH * inches_per_mm, _MAX_IMAGE_PIXELS / view.size[:2].max())
        )
        start = 0 if view.mesh.hemisphere == surface.hemispheres[0] else surface.parts[0].n_vertices
        for layer, panel in zip(layers, column_panels, strict=True):
            image = raster.render_layer(layer, slice(start, start + view.mesh.surface.n_vertices))
            add_panel_image(panel, image, raster.extent)
            panel.set(xlim=(-width / 2, width / 2), ylim=(-height / 2, height / 2), label=view.heading)
            panel.set_axis_off()
    return panels[0, 0].get_figure(root=True)


def _replace_coordinates(surface: Surface, mesh: SurfaceLike) -> Surface:
    """Return ``surface`` with the coordinates of ``mesh``, and with its triangles, since a flat map has cuts."""
    display_surface = load_surface(mesh, mask=False)
    parts = []
    for part in surface.parts:
        (hemisphere,) = part.hemispheres
        display_part = (
            display_surface[hemisphere] if hemisphere in display_surface.hemispheres else display_surface
        )
        is_same_hemisphere = display_part.hemispheres == (hemisphere,) or (
            len(surface.parts) == 1 and UNKNOWN in (hemisphere, *display_part.hemispheres)
        )
        if not is_same_hemisphere or not _has_same_vertex_order(part, display_part):
            raise ValueError(
                f"mesh must have the hemispheres ({' and '.join(surface.hemispheres)}) and the "
                f"{surface.n_vertices:,} vertices of {surface.name}, in the same order; "
                f"{display_surface.name} does not."
            )
        parts.append(
            part.replace(vertices=display_part.vertices, triangles=display_part.triangles, inflated=None)
        )
    return join_hemispheres(parts)


def _has_same_vertex_order(surface: Surface, display_surface: Surface) -> bool:
    if surface.n_vertices != display_surface.n_vertices:
        return False
    edges, display_edges = (
        mesh.edges.astype(np.int64) @ [surface.n_vertices, 1] for mesh in (surface, display_surface)
    )
    return bool(np.isin(display_edges, edges).mean() > 0.9)


def _create_panels(
    layers: Sequence[Layer], views: list[View], widths: np.ndarray, height: float, has_legends: bool
) -> np.ndarray:
    """Create the figure with its text and legends, and return its axes by layer and view. Sizes are in mm."""
    max_row_height = 2.4 if len(layers) == 1 else 1.7
    inches_per_mm = min((PAGE_WIDTH - 2 * _MARGIN) / widths.sum(), max_row_height / height)
    widths, height = widths * inches_per_mm, height * inches_per_mm
    page_width = max(widths.sum() + 2 * _MARGIN, PAGE_WIDTH / 2)
    lefts = (page_width - widths.sum()) / 2 + np.cumsum(widths) - widths
    indent = _LETTER_WIDTH if 1 < len(layers) <= len(ascii_lowercase) else 0

    titles = [wrap_text(layer.title, page_width - 2 * _MARGIN - indent) for layer in layers]
    title_heights = [_LINE_HEIGHT * len(title.splitlines()) + _MARGIN for title in titles]
    legends = [_LegendLayout.from_layer(layer, page_width - 2 * _MARGIN, has_legends) for layer in layers]
    key_heights = [
        _measure_key(layer, legend, page_width) for layer, legend in zip(layers, legends, strict=True)
    ]
    # The views are named once, under the first row.
    is_narrow = any(
        measure_text_width(view.heading) > width for view, width in zip(views, widths, strict=True)
    )
    headings = [view.heading.replace(", ", "\n", 1) if is_narrow else view.heading for view in views]
    heading_height = _LINE_HEIGHT * (1.8 if is_narrow else 1)
    page_height = sum(title_heights) + sum(key_heights) + len(layers) * height + heading_height + _MARGIN
    figure = create_figure(page_width, page_height)

    panels, top = np.empty((len(layers), len(views)), object), 0.0
    for row, layer in enumerate(layers):
        if indent:
            _add_text(figure, ascii_lowercase[row], _MARGIN, top + _MARGIN, size=FONT_SIZE, weight="bold")
        _add_text(figure, titles[row], _MARGIN + indent, top + _MARGIN, size=FONT_SIZE)
        top += title_heights[row]
        for column, (left, width) in enumerate(zip(lefts, widths, strict=True)):
            panels[row, column] = add_axes(figure, left, top, width, height)
        top += height
        if row == 0:
            for heading, center in zip(headings, lefts + widths / 2, strict=True):
                _add_text(figure, heading, center, top + 0.01, size=SMALL_FONT_SIZE, ha="center")
            top += heading_height
        _add_key(figure, layer, legends[row], top)
        top += key_heights[row]
    return panels


def _add_text(figure: Figure, text: str, left: float, top: float, **style: Any) -> None:
    width, height = figure.get_size_inches()
    figure.text(left / width, 1 - top / height, text, va="top", **(LITERAL_TEXT | style))


def _can_fit_beside_colorbar(legend: _LegendLayout, page_width: float) -> bool:
    free_width = (page_width - _COLORBAR_WIDTH) / 2 - 2 * _SWATCH_WIDTH
    return len(legend.names) == 1 and measure_text_width(legend.names[0]) < free_width


def _measure_key(layer: Layer, legend: _LegendLayout, page_width: float) -> float:
    """Return the height in inches of what `_add_key` draws."""
    if layer.scale is None:
        return legend.height
    return _COLORBAR_ROW_HEIGHT + (0 if _can_fit_beside_colorbar(legend, page_width) else legend.height)


def _add_key(figure: Figure, layer: Layer, legend: _LegendLayout, top: float) -> None:
    """Add a layer's color bar and legend, from ``top`` inches down."""
    page_width, page_height = figure.get_size_inches()
    center = page_width / 2
    if layer.scale:
        bar_axes = add_axes(
            figure, center - _COLORBAR_WIDTH / 2, top + 0.05, _COLORBAR_WIDTH, _COLORBAR_HEIGHT
        )
        _add_layer_colorbar(bar_axes, layer.scale, layer.colors)
        if _can_fit_beside_colorbar(legend, page_width):
            center += (_COLORBAR_WIDTH + measure_text_width(legend.names[0])) / 2 + _SWATCH_WIDTH
        else:
            top += _COLORBAR_ROW_HEIGHT
    legend.draw_on(figure, (center / page_width, 1 - top / page_height))


def _prepare_user_panels(
    layers: Sequence[Layer], views: list[View], axes: AxesLike, has_legends: bool | None
) -> np.ndarray:
    """Check the user's axes, add titles and keys, and return the axes by layer and view."""
    panels: np.ndarray = np.array(axes, object).ravel()
    if len(panels) != len(layers) * len(views) or not all(isinstance(panel, Axes) for panel in panels):
        raise ValueError(
            f"axes must hold {len(layers)} × {len(views)} matplotlib axes (rows × views); got {len(panels)}. "
            f"Create them with plt.subplots({len(layers)}, {len(views)}), or change views."
        )
    for index, panel in enumerate(panels):
        if panel.name == "3d":  # nilearn's functions take 3D axes, so users may pass them here too.
            panel.set_axis_off()
            panels[index] = panel.figure.add_axes(panel.get_position(original=True))
    panels = panels.reshape(len(layers), len(views))
    for layer, row_panels in zip(layers, panels, strict=True):
        row_width = sum(panel.bbox.width / panel.figure.dpi for panel in row_panels)
        # Without y, matplotlib lays out the hidden ticks to position the title.
        row_panels[0].set_title(
            wrap_text(layer.title, row_width), loc="left", y=1, size=FONT_SIZE, **LITERAL_TEXT
        )
        middle_panel = row_panels[len(row_panels) // 2]
        if layer.scale:
            _add_layer_colorbar(middle_panel.inset_axes((0.1, -0.1, 0.8, 0.05)), layer.scale, layer.colors)
            if len(row_panels) > 1:
                legend = _LegendLayout.from_layer(layer, row_width, has_legends is not False)
                legend.draw_on(row_panels[0], (0.5, 0))
            continue
        legend = _LegendLayout.from_layer(layer, row_width, has_legends is not False)
        # A legend of several lines would overlap the user's next row, unless the user made space for it.
        if has_legends or legend.column_count == len(legend.names) or layer.values is not None:
            legend.draw_on(middle_panel, (0.5 if len(row_panels) % 2 else 0, 0))
    return panels


def _add_layer_colorbar(axes: Axes, scale: ColorScale, colors: np.ndarray) -> None:
    mappable = ScalarMappable(Normalize(scale.low, scale.high), ListedColormap(colors))
    add_colorbar(axes, mappable, scale.label, extend=scale.extend)
