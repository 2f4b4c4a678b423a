"""The book's one figure style. It applies to the book's figures, and to no others."""

import functools
import inspect
import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from PIL import Image

# Okabe and Ito's colour-blind-safe set.
COLORS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#555555", "#F0E442")
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, GREY, YELLOW = COLORS
SIGNED = "RdBu_r"
# At this width in inches, 11-point type is still 9 pixels high on a phone.
WIDTH = 6.0
SLIDE_DPI = 240
_PNG_EFFORT = 3  # of 9; the usual 6 takes 40% longer, to save an eighth of the size

_FALLBACK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei")
_installed_fonts = {font.name for font in font_manager.fontManager.ttflist}
FONTS = ["DejaVu Sans"] + [name for name in _FALLBACK_FONTS if name in _installed_fonts]

SETTINGS: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "figure.constrained_layout.h_pad": 0.06,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.w_pad": 0.06,
    "figure.figsize": (WIDTH, 3.4),
    "font.family": FONTS,
    "font.size": 11,
    "grid.color": "#e4e4e4",
    "image.cmap": "gray",
    "legend.fontsize": 10,
    "legend.frameon": False,
    "lines.linewidth": 2,
    "text.parse_math": False,  # a word called $x_1$ is text
    "text.usetex": False,
    "xtick.labelsize": 10,
    "ytick.labelsize": 10,
}

Class = TypeVar("Class", bound=type)
_style_is_on = ContextVar("style_is_on", default=False)


@contextmanager
def book_style() -> Iterator[None]:
    """Use the book's matplotlib settings inside a `with` block, or a function that this decorates.

    Axes from `figure` need no such block. Those of subfigures do.
    """
    if _style_is_on.get():
        yield
        return
    token = _style_is_on.set(True)
    try:
        with mpl.rc_context(SETTINGS):
            yield
    finally:
        _style_is_on.reset(token)


def _in_book_style(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def styled_method(*args: Any, **kwargs: Any) -> Any:
        if _style_is_on.get():  # matplotlib calls its own methods many thousand times a figure
            return method(*args, **kwargs)
        with book_style():
            return method(*args, **kwargs)

    return styled_method


def _always_styled(cls: Class) -> Class:
    """Make the constructor and every public method of a class run in the book's style.

    Matplotlib reads its global settings whenever a line or a label is added. So the only way to
    style one figure, and leave the user's others alone, is to swap the settings for each call.
    """
    for name in dir(cls):
        if name == "get_data_ratio":  # matplotlib denies some layouts to axes that override it
            continue
        method = inspect.getattr_static(cls, name)
        needs_style = name == "__init__" or not name.startswith("_")
        if needs_style and inspect.isfunction(method):
            setattr(cls, name, _in_book_style(method))
    return cls


@_always_styled
class BookAxes(Axes):
    """Axes on which everything is drawn in the book's style."""


@_always_styled
class BookFigure(Figure):
    """A figure in the book's style, whose subplots are `BookAxes`."""

    def add_subplot(self, *args: Any, **options: Any) -> Any:
        # A projection brings its own class of axes, and matplotlib refuses to be given both.
        if not options.get("projection") and not options.get("polar"):
            options.setdefault("axes_class", BookAxes)
        return super().add_subplot(*args, **options)


def figure(
    rows: int = 1, columns: int = 1, height: float = 3.4, **options: Any
) -> tuple[Figure, Any]:
    """Like `pyplot.subplots`, at the book's width and in its style.

    Parameters
    ----------
    rows, columns : int
        The grid of axes.
    height : float
        The figure's height in inches. Its width is 6.
    **options
        Passed to matplotlib's `Figure.subplots`, such as `sharey=True`.

    Returns
    -------
    fig : Figure
        The figure, to pass to `show`.
    axes : Axes or array of Axes
        What is drawn on these takes the book's style, and their labels are never read as maths.

    Examples
    --------
    >>> fig, ax = figure(height=2)
    >>> (line,) = ax.plot([0, 1, 4])
    >>> line.get_color() == COLORS[0]
    True
    """
    fig = BookFigure(figsize=(WIDTH, height))
    return fig, fig.subplots(rows, columns, **options)


def render(fig: Figure, dpi: int = SLIDE_DPI) -> bytes:
    """The figure as a PNG."""
    file = io.BytesIO()
    picture(fig, dpi).save(file, "png", dpi=(dpi, dpi), compress_level=_PNG_EFFORT)
    return file.getvalue()


@book_style()
def picture(fig: Figure, dpi: int) -> Image.Image:
    """The figure's pixels, on white so that it reads the same in either theme."""
    for ax in fig.axes:
        for axis in (ax.xaxis, ax.yaxis):
            # Logarithmic ticks are written as maths, which the style would show unparsed.
            if isinstance(axis.get_major_formatter(), ticker.LogFormatter):
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter(ticker.NullFormatter())
    if fig.canvas.manager is not None:  # pyplot would show its own figure a second time
        from matplotlib import pyplot

        pyplot.close(fig)
    own_settings = {"dpi": fig.get_dpi(), "facecolor": fig.get_facecolor()}
    fig.set(dpi=dpi, facecolor="white")
    canvas = FigureCanvasAgg(fig)
    with warnings.catch_warnings():
        # A script that no installed font covers is drawn as boxes, which is warning enough.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        canvas.draw()  # `savefig` would draw everything twice
    pixels = np.asarray(canvas.buffer_rgba())
    fig.set(**own_settings)
    return Image.fromarray(pixels).convert("RGB")
