"""The plot of a sweep: numbers against the first axis of a grid, with their intervals."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lipbook.plots.style import COLORS, GREY, WIDTH, figure
from lipbook.scores import Score, is_number

_PANELS_ACROSS = 3
_PANEL_WIDTH = 4.2  # inches, like all the sizes here
_PANEL_HEIGHT = 3.2
_TEXT_LINE_HEIGHT = 0.24
_CHARACTERS_AN_INCH = 11
_NOTE_CHARACTERS_AN_INCH = 14
_MOST_LINES_NAMED = 24
_MOST_TICKS = 12
_TICK_CHARACTERS = 24
_MARKERS = "osD^v<>"  # seven, against eight colours, so that 56 lines differ
_DODGE = 0.3  # the lines share this much of the room between two ticks


def sweep_panels(
    points: Sequence[Mapping[str, Any]],
    panels: Mapping[str, Sequence[Score]],
    note: str = "",
    ylabel: str = "",
    chance: float | None = None,
) -> Figure:
    """A panel for each name, which has a score for each point, and a note above them.

    The first axis of the grid runs across, and each setting of the others has a line.
    """
    n_columns = min(len(panels), _PANELS_ACROSS)
    n_rows = math.ceil(len(panels) / n_columns)
    width = max(WIDTH, _PANEL_WIDTH * n_columns)
    fig, grid = figure(n_rows, n_columns, squeeze=False)
    for ax, (name, scores) in zip(grid.flat, panels.items(), strict=False):
        _draw_panel(ax, points, scores)
        ax.set_title(textwrap.fill(name, int(_CHARACTERS_AN_INCH * width / n_columns)))
        ax.set_ylabel(ylabel)
        if chance is not None:
            ax.axhline(chance, color="#333333", linestyle=":", linewidth=1.5, label="chance")
            ax.set_ylim(bottom=0)
    for ax in grid.flat[len(panels) :]:
        ax.remove()

    n_text_lines = _add_legend(fig, grid[0, 0], width)
    if note:
        lines = textwrap.wrap(note, int(_NOTE_CHARACTERS_AN_INCH * width), break_on_hyphens=False)
        fig.suptitle("\n".join(lines), x=0.02, ha="left", size=9, color=GREY)
        n_text_lines += len(lines)
    fig.set_size_inches(width, _PANEL_HEIGHT * n_rows + _TEXT_LINE_HEIGHT * n_text_lines)
    return fig


def _draw_panel(ax: Axes, points: Sequence[Mapping[str, Any]], scores: Sequence[Score]) -> None:
    first_axis, *other_axes = points[0]
    # The axis's values need not be numbers, so they stand at 0, 1, 2, ... as labels.
    values = list({repr(point[first_axis]): point[first_axis] for point in points}.values())
    ordered = all(is_number(value) for value in values)
    if ordered:
        values.sort()

    lines: dict[str, dict[int, Score]] = defaultdict(dict)
    for point, score in zip(points, scores, strict=True):
        label = ", ".join(f"{axis}={point[axis]}" for axis in other_axes)
        lines[label][values.index(point[first_axis])] = score
    for number, (label, line) in enumerate(lines.items()):
        shift = _DODGE * ((number + 0.5) / len(lines) - 0.5)  # so that no interval hides another
        places = sorted(line)
        x = np.array(places) + shift
        y, low, high = np.array([_numbers(line[place]) for place in places], float).T
        color = COLORS[number % len(COLORS)]
        marker = _MARKERS[number % len(_MARKERS)]
        linestyle = "-" if ordered else "none"  # nothing lies between two names
        ax.plot(x, y, marker=marker, linestyle=linestyle, color=color, label=label)
        ax.vlines(x, low, high, color=color, linewidth=1.2)

    _label_ticks(ax, [str(value) for value in values])
    ax.set(xlabel=first_axis, xlim=(-0.5, len(values) - 0.5))
    ax.grid(axis="y")


def _numbers(score: Score) -> list[Any]:
    """The value and the interval's ends, with NaN, which draws nothing, for any that is missing."""
    return [part if is_number(part) else math.nan for part in score]


def _label_ticks(ax: Axes, labels: list[str]) -> None:
    step = math.ceil(len(labels) / _MOST_TICKS)
    shown = [_shortened(label) for label in labels[::step]]
    ax.set_xticks(range(0, len(labels), step), shown)
    side_by_side = len(shown) * max(len(label) for label in shown)
    if side_by_side > _CHARACTERS_AN_INCH * _PANEL_WIDTH * 0.8:
        ax.tick_params(axis="x", labelrotation=30)
        for label in ax.get_xticklabels():
            label.set_horizontalalignment("right")


def _shortened(label: str) -> str:
    """The end of a long label, which for a path is the part that differs."""
    if len(label) <= _TICK_CHARACTERS:
        return label
    return "…" + label[-_TICK_CHARACTERS:]


def _add_legend(fig: Figure, ax: Axes, width: float) -> int:
    """Name the lines of one panel, since all have the same. Returns the legend's rows."""
    lines = [line for line in ax.lines if not str(line.get_label()).startswith("_child")]
    if not lines:
        return 0
    if len(lines) > _MOST_LINES_NAMED:
        fig.supxlabel("There are too many lines to name: see the table.", size=10)
        return 1
    labels = [str(line.get_label()) for line in lines]
    widest = max(len(label) for label in labels) + 8  # the symbol takes about 8 characters
    n_columns = max(int(_CHARACTERS_AN_INCH * width) // widest, 1)
    fig.legend(lines, labels, loc="outside lower center", ncols=n_columns)
    return math.ceil(len(labels) / n_columns)
