"""The figures of Gray, Movellan and Sejnowski (chapters 2 and 5 to 7), and marks on a mouth."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from skimage import draw

from lipbook.experiments.statistics import Difference, points
from lipbook.plots.images import color_levels, image_grid, to_rgb
from lipbook.plots.style import ORANGE, SKY, WIDTH, YELLOW, BookFigure, book_style, figure

_ZOOM = 4  # marks are drawn on a frame enlarged this many times
_RIM = 1.5  # pixels of black round a dot


def gray_levels(frames: np.ndarray) -> np.ndarray:
    """Frames as uint8, so that they are drawn at their own brightness and not stretched."""
    return np.rint(frames).clip(0, 255).astype(np.uint8)


def with_cross(frame: np.ndarray) -> np.ndarray:
    """A frame in colour, with dashed lines through its centre."""
    image = _enlarged(frame)
    height, width, _ = image.shape
    half_thickness = 2
    middle_rows = slice(height // 2 - half_thickness, height // 2 + half_thickness)
    middle_columns = slice(width // 2 - half_thickness, width // 2 + half_thickness)
    image[middle_rows, _dashes(width)] = color_levels(ORANGE)
    image[_dashes(height), middle_columns] = color_levels(ORANGE)
    return image


def with_marks(
    frame: np.ndarray, dots: Any = (), boxes: Any = (), size: int = 12, radius: float = 4.5
) -> np.ndarray:
    """A frame in colour, with dots at (row, column) and squares of `size` from (top, left)."""
    image = _enlarged(frame)
    for dot in dots:
        centre = (dot + 0.5) * _ZOOM  # the middle of the enlarged pixel
        rim = draw.disk(centre, radius + _RIM, shape=image.shape[:2])
        inside = draw.disk(centre, radius, shape=image.shape[:2])
        image[rim] = 0
        image[inside] = color_levels(ORANGE)
    side = size * _ZOOM
    edges = [0, 1, -2, -1]  # two pixels thick
    for top, left in np.multiply(boxes, _ZOOM):
        box = image[top : top + side, left : left + side]
        box[edges, :] = color_levels(SKY)
        box[:, edges] = color_levels(SKY)
    return image


def with_spectra(
    rows: Mapping[str, np.ndarray], size: int | None = None, depth: float = 1000
) -> Figure:
    """Figure 1: each row of signed images over its log-magnitude spectra, zero-padded to `size`.

    Zero frequency is in the centre, and black is each spectrum's peak divided by `depth`.
    """
    padded_shape = (size, size) if size else None
    images = []
    labels = []
    for label, row in rows.items():
        spectra = np.abs(np.fft.fft2(row, padded_shape))
        spectra = np.fft.fftshift(spectra, axes=(1, 2))
        black = spectra.max(axis=(1, 2), keepdims=True) / depth
        levels = np.log(np.maximum(spectra / black, 1))
        images += [row, to_rgb(levels, limits=(0, np.log(depth)))]
        labels += [label, "spectrum"]
    ranks = range(1, len(images[0]) + 1)
    return image_grid(images, labels, ranks, signed=True)


@book_style()
def patches_and_kernels(
    frame: np.ndarray, corners: np.ndarray, placed: np.ndarray, kernels: Mapping[str, np.ndarray]
) -> Figure:
    """Figure 2: patches on a frame, four basis images, and two sets of ten kernels."""
    fig: Any = BookFigure(figsize=(WIDTH, 4.7))
    left, middle, right = fig.subfigures(1, 3, width_ratios=(1.65, 1, 1), wspace=0.06)
    upper_left, lower_left = left.subfigures(2)
    upper_left.suptitle("random patches", size=11)
    _show(upper_left.subplots(), with_marks(frame, boxes=corners))
    _show_in_pairs(lower_left, "one kernel, four places", placed)
    for subfigure, name in zip((middle, right), kernels, strict=True):
        _show_in_pairs(subfigure, name, kernels[name])
    return fig


def chosen_places(panels: Mapping[str, tuple[np.ndarray, np.ndarray, Sequence[int]]]) -> Figure:
    """Figure 3, from four `{title: (kernel, its (15, 20) output, locations in order chosen)}`."""
    fig, axes = figure(4, 2, height=6.2, height_ratios=(1, 3.6, 1, 3.6))
    kernel_axes = axes[0::2].flat
    output_axes = axes[1::2].flat
    for title, above, below in zip(panels, kernel_axes, output_axes, strict=True):
        kernel, output, locations = panels[title]
        _show(above, to_rgb(kernel, signed=True))
        _show(below, to_rgb(output))
        above.set_title(title)
        locations_a_row = output.shape[1] // 2  # only the left half has locations
        for number, location in enumerate(locations, 1):
            y, x = divmod(location, locations_a_row)
            below.plot(x, y, "o", color=YELLOW, ms=11, mec="black", mew=0.5)
            below.text(x, y, number, ha="center", va="center_baseline", size=7.5)
    return fig


def in_points(difference: Difference) -> str:
    """A difference in accuracy as Markdown, with its interval and whether that settles its sign."""
    mean = points(difference.mean)
    interval = f"{points(difference.low)} to {points(difference.high)}"
    verb = "excludes" if difference.low > 0 or difference.high < 0 else "includes"
    return f"**{mean} points** (95% interval {interval}, which {verb} zero)"


def _enlarged(frame: np.ndarray) -> np.ndarray:
    return to_rgb(gray_levels(frame)).repeat(_ZOOM, axis=0).repeat(_ZOOM, axis=1)


def _dashes(length: int) -> np.ndarray:
    """A mask along a line: 15 pixels on, then 9 off."""
    return np.arange(length) % 24 < 15


def _show_in_pairs(subfigure: Any, title: str, images: np.ndarray) -> None:
    subfigure.suptitle(title, size=11)
    axes = subfigure.subplots(len(images) // 2, 2, squeeze=False)
    for ax, image in zip(axes.flat, images, strict=True):
        _show(ax, to_rgb(image, signed=True))


def _show(ax: Axes, image: np.ndarray) -> None:
    ax.imshow(image, interpolation="nearest")
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color="0.7")
