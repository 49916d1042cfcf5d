import numpy as np
import pytest

from surfcompare.plotting.figure import create_figure
from surfcompare.plotting.panel_image import add_panel_image

EXTENT = (-3, 3, -2, 2)


def render_image(add_image, **limits):
    rows, columns = np.mgrid[:200, :300]
    pixels = np.dstack([rows, columns // 2, 0 * rows, 255 * (rows + columns > 50)]).astype(np.uint8)
    figure = create_figure(0.8, 0.6)
    axes = figure.add_axes((0, 0, 1, 1))
    add_image(axes, pixels, EXTENT)
    axes.set(**{"xlim": (-4, 4), "ylim": (-2.5, 3.5)} | limits)
    figure.canvas.draw()
    return np.asarray(figure.canvas.buffer_rgba()).astype(int)


@pytest.mark.parametrize("limits", [{}, {"xlim": (4, -4)}, {"xlim": (-1, 1), "ylim": (0, 1.5)}])
def test_panel_image_matches_imshow(limits):
    expected = render_image(
        lambda axes, pixels, extent: axes.imshow(pixels, extent=extent, interpolation="hanning"), **limits
    )
    assert np.abs(render_image(add_panel_image, **limits) - expected).mean() < 0.5
