"""Figures that pyplot does not manage: creation, layout in inches, literal text, and saving."""

import io
import math
import os
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.patches import Patch
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from PIL import Image

from surfcompare._runtime.atomic_writes import check_writable, write_atomically

PAGE_WIDTH = 7.2  # Inches: two columns of a journal.
DPI = 300
FONT_SIZE = 8
SMALL_FONT_SIZE = 6.5
# Names come from users' files, so "$x_1$" must not be typeset as mathematics.
LITERAL_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}

_TICK_FONT_SIZE = 6
_MAX_TICK_LENGTH = 40
_POINTS_PER_INCH = 72
_MEAN_CHARACTER_WIDTH = 0.56  # In units of the font size, as are the legend's dimensions.
_LEGEND_HANDLE, _LEGEND_TEXT_PAD, _LEGEND_COLUMN_GAP, _LEGEND_ROW_GAP = 1.0, 0.5, 1.2, 0.3
_FIGURE_SUFFIXES = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".tif", ".tiff")

type ColorbarExtension = Literal["neither", "min", "max", "both"]


class _NotebookFigure(Figure):
    """A figure that displays itself. Jupyter displays a plain Figure only after pyplot has created one."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return render_png(self), {"width": round(120 * self.get_figwidth())}


def create_figure(width: float, height: float) -> Figure:
    """Create a white figure, sized in inches. It is not registered with pyplot and needs no display."""
    figure = _NotebookFigure(figsize=(width, height), dpi=DPI, facecolor="white")
    figure.set_layout_engine("none")
    FigureCanvasAgg(figure)
    return figure


def add_axes(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """Add axes, positioned in inches from the top left corner. A layout engine would draw everything twice."""
    figure_width, figure_height = figure.get_size_inches()
    bottom = figure_height - top - height
    return figure.add_axes(
        (left / figure_width, bottom / figure_height, width / figure_width, height / figure_height)
    )


def style_axes(axes: Axes, line_width: float = 0.4, tick_pad: float = 1.5) -> None:
    """Give a chart small ticks and thin lines, and remove its top and right spines. Sizes are in points."""
    axes.tick_params(labelsize=SMALL_FONT_SIZE, length=2, width=line_width, pad=tick_pad)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_linewidth(line_width)


def add_colorbar(
    axes: Axes, mappable: ScalarMappable, label: str, extend: ColorbarExtension = "neither"
) -> None:
    """Fill ``axes`` with a horizontal color bar."""
    colorbar = axes.figure.colorbar(mappable, cax=axes, orientation="horizontal", extend=extend)
    colorbar.set_label(label, fontsize=SMALL_FONT_SIZE, labelpad=2, **LITERAL_TEXT)
    if axes.get_xscale() == "linear":
        colorbar.locator = MaxNLocator(6, steps=[1, 2, 2.5, 5, 10])
    axes.tick_params(labelsize=SMALL_FONT_SIZE, length=2, width=0.4, pad=1.5)
    axes.spines["outline"].set_linewidth(0.4)


def add_legend(
    parent: Figure | Axes,
    colors: Iterable[Iterable[float]],
    names: Sequence[str],
    anchor: tuple[float, float],
    column_count: int,
) -> Legend:
    """Add a legend of color swatches. ``anchor`` is the middle of its top edge, as a fraction of ``parent``."""
    swatches = [
        Patch(facecolor=(red, green, blue), edgecolor="0.4", linewidth=0.3) for red, green, blue, *_ in colors
    ]
    legend = parent.legend(  # type: ignore[call-overload]
        swatches,
        [""] * len(names),  # Set below, because matplotlib treats a leading underscore specially.
        loc="upper center",
        bbox_to_anchor=anchor,
        ncols=column_count,
        frameon=False,
        fontsize=SMALL_FONT_SIZE,
        handlelength=_LEGEND_HANDLE,
        handletextpad=_LEGEND_TEXT_PAD,
        columnspacing=_LEGEND_COLUMN_GAP,
        labelspacing=_LEGEND_ROW_GAP,
        borderaxespad=0.2,
        borderpad=0.2,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **LITERAL_TEXT)
    return legend


def plan_legend(names: Sequence[str], max_width: float) -> tuple[int, float]:
    """Return the column count and the height in inches of the lowest legend that fits ``max_width`` inches."""
    if not names:
        return 1, 0.0
    em = SMALL_FONT_SIZE / _POINTS_PER_INCH
    padding = (_LEGEND_HANDLE + _LEGEND_TEXT_PAD + _LEGEND_COLUMN_GAP) * em
    widths = np.array([measure_text_width(name) + padding for name in names])
    for row_count in range(1, len(names) + 1):
        column_count = math.ceil(len(names) / row_count)
        if sum(column.max() for column in np.array_split(widths, column_count)) <= max_width:
            break
    return column_count, (row_count * (1.1 + _LEGEND_ROW_GAP) + 0.7) * em


def measure_text_width(text: str, font_size: float = SMALL_FONT_SIZE) -> float:
    """Return the width of one line in inches, with a margin for font hinting."""
    width, _, _ = text_to_path.get_text_width_height_descent(text, FontProperties(size=font_size), False)
    return 1.05 * width / _POINTS_PER_INCH


def set_tick_names(axis: Axis, names: Sequence[str], label: str) -> None:
    """Name the rows or the columns of a heat map. With no ``names``, only ``label`` is shown."""
    rotation = 90 if axis is axis.axes.xaxis else 0
    axis.set_ticks(
        range(len(names)), truncate_names(names), size=_TICK_FONT_SIZE, rotation=rotation, **LITERAL_TEXT
    )
    axis.set_tick_params(length=0, pad=2)
    axis.set_label_text(label, size=FONT_SIZE - 1, **LITERAL_TEXT)
    axis.axes.spines[:].set_linewidth(0.4)


def measure_tick_margin(names: Sequence[str]) -> float:
    """Return the margin in inches that `set_tick_names` needs next to the axes."""
    return (
        max((measure_text_width(name, _TICK_FONT_SIZE) for name in truncate_names(names)), default=0) + 0.28
    )


def truncate_names(names: Sequence[str], max_length: int = _MAX_TICK_LENGTH) -> list[str]:
    """Truncate the names, unless that would make two of them equal."""
    truncated = [truncate_text(name, max_length) for name in names]
    return truncated if len(set(truncated)) == len(set(names)) else list(names)


def truncate_text(text: str, max_length: int) -> str:
    """Replace the middle of a long text with an ellipsis. Names usually differ at their ends."""
    if len(text) <= max_length:
        return text
    head_length = max_length // 3
    return f"{text[:head_length]}…{text[head_length + 1 - max_length :]}"


def wrap_text(text: str, width: float, font_size: float = FONT_SIZE, max_lines: int = 6) -> str:
    """Break text into lines of about ``width`` inches, and truncate it to about ``max_lines``."""
    line_length = max(10, int(width * _POINTS_PER_INCH / (_MEAN_CHARACTER_WIDTH * font_size)))
    return textwrap.fill(truncate_text(text, max_lines * line_length), line_length)


def render_png(figure: Figure) -> bytes:
    """Render a figure from `create_figure`. Compression is light: the default takes as long as drawing."""
    canvas = FigureCanvasAgg(figure)
    with rc_context(
        {"text.hinting": "no_hinting"}
    ):  # Hinting is slow, and has no benefit at this resolution.
        canvas.draw()
    buffer = io.BytesIO()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    image.save(buffer, "png", compress_level=2, dpi=(figure.dpi, figure.dpi))
    return buffer.getvalue()


def check_figure_path(path: str | os.PathLike[str]) -> None:
    """Raise if `save_figure` cannot write to ``path``. No input has an image suffix, so none is overwritten."""
    if Path(path).suffix.lower() not in _FIGURE_SUFFIXES:
        raise ValueError(
            f"Cannot save a figure as {path}. End the name in one of: {', '.join(_FIGURE_SUFFIXES)}."
        )
    check_writable(Path(path).parent)


def save_figure(figure: Figure, path: str | os.PathLike[str], *, dpi: float = DPI) -> None:
    """Save a figure atomically, in the format that the suffix of ``path`` names.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        Any figure.
    path : str or path-like
        A name that ends in ``.png``, ``.pdf``, ``.svg``, ``.tif`` or ``.jpg``.
    dpi : float, default 300
        The resolution. In PDF and SVG it applies to the surfaces; text and lines are vectors.

    Examples
    --------
    >>> import tempfile
    >>> from matplotlib.figure import Figure
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     save_figure(Figure(), f"{directory}/figure.pdf")
    """
    check_figure_path(path)
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, dpi=dpi)
