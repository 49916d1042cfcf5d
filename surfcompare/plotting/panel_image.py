"""The image of one surface panel, which Pillow downsamples several times as fast as matplotlib."""

from typing import Any, override

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.image import AxesImage
from matplotlib.transforms import IdentityTransform
from PIL import Image


class _DownsampledImage(AxesImage):
    """RGBA bytes with the top row first. Its edges snap to whole output pixels."""

    @override
    def make_image(self, renderer: RendererBase, magnification: float = 1.0, unsampled: bool = False) -> Any:
        pixels = np.asarray(self.get_array())
        corners = self.get_transform().transform(np.reshape(self.get_extent(), (2, 2)).T)
        (left, bottom), (right, top) = np.rint(corners * magnification).astype(int).tolist()
        width, height = right - left, top - bottom
        is_downsampled = 0 < width <= pixels.shape[1] and 0 < height <= pixels.shape[0]
        # The user may have zoomed in, inverted an axis or made the image translucent.
        if unsampled or not is_downsampled or self.get_alpha() is not None:
            return super().make_image(renderer, magnification, unsampled)
        resized = Image.fromarray(pixels).resize((width, height), Image.Resampling.HAMMING)
        # A renderer takes the bottom row first.
        output = np.asarray(resized)[::-1].copy()
        return output, left / magnification, bottom / magnification, IdentityTransform()


def add_panel_image(axes: Axes, pixels: np.ndarray, extent: tuple[float, float, float, float]) -> None:
    """Show RGBA bytes as ``axes.imshow`` does, with the top row first and square pixels."""
    image = _DownsampledImage(axes, origin="upper", extent=extent, interpolation="hanning")
    image.set_data(pixels)
    image.set_clip_path(axes.patch)
    axes.add_image(image)
    axes.set_aspect("equal")
