"""Accuracies with their intervals, and confusions."""

import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lipbook.plots.style import COLORS, figure

if TYPE_CHECKING:
    from lipbook.experiments.results import Result

_CHANCE_LINE: dict[str, Any] = {"color": "#333333", "linestyle": ":", "linewidth": 1.5}
_ACCURACY_LABEL = "% correct, with 95% interval"
_MARKERS = "os^vP<>X"
_NUMBERS_AT = 116  # the bars end at 100, and their values are printed beyond
_HIGHEST_Y = 103  # leaves room for a marker at 100
_MOST_TICKS = 10
_ROW_LABEL_CHARACTERS = 22
_WORD_CHARACTERS = 20
_MOST_WORDS_WITH_COUNTS = 12
_DARK_CELL = 55  # per cent; above it, black type is hard to read
_MOST_LEGEND_COLUMNS = 4
_LEGEND_CHARACTERS = 66  # that fit across a figure
_LEGEND_KEY_CHARACTERS = 7  # the room that an entry's symbol takes


def accuracy_bars(
    results: Mapping[Any, "Result | Mapping[Any, Result]"],
    paper: Mapping[Any, float] | None = None,
    paper_label: str = "paper, on its own corpus",
) -> Figure:
    """Draw accuracies as bars, with their 95% intervals and a line at chance.

    Parameters
    ----------
    results : mapping
        `{label: result}` for a bar each, or `{label: {variant: result}}` for a group of bars each.
    paper : mapping, optional
        `{label: published accuracy}`, as fractions, to mark with diamonds.
    paper_label : str
        What the legend calls the diamonds.

    Returns
    -------
    Figure
    """
    groups = [each if isinstance(each, Mapping) else {"": each} for each in results.values()]
    colors: dict[Any, str] = {}
    for group in groups:
        for variant in group:
            colors.setdefault(variant, COLORS[len(colors) % len(COLORS)])
    thickness = 0.8 / max(len(group) for group in groups)  # of a bar, in rows
    inches_a_row = max(0.42, 0.21 / thickness)  # room for a two-line label, and each bar's number
    fig, ax = figure(height=1.2 + len(groups) * inches_a_row)

    legend = {}
    chances = set()
    for row, group in enumerate(groups):
        middle = (len(group) - 1) / 2
        for place, (variant, result) in enumerate(group.items()):
            y = row + (place - middle) * thickness
            bar = _draw_bar(ax, y, result, 0.9 * thickness, colors[variant])
            chances.add(result.chance)
            if variant != "":
                legend[str(variant)] = bar
    for chance in chances:  # several, if the results are of different vocabularies
        legend["chance"] = ax.axvline(100 * chance, **_CHANCE_LINE)
    for row, label in enumerate(results):
        if paper and label in paper:
            (diamond,) = ax.plot(100 * paper[label], row, "D", color="black", mfc="white")
            legend[paper_label] = diamond

    row_labels = [textwrap.fill(str(label), _ROW_LABEL_CHARACTERS) for label in results]
    ax.set_yticks(range(len(groups)), row_labels)
    ax.set_ylim(len(groups) - 0.5, -0.5)  # the first row on top
    ax.set(xlim=(0, _NUMBERS_AT), xticks=range(0, 101, 20), xlabel=_ACCURACY_LABEL)
    ax.spines["bottom"].set_bounds(0, 100)
    ax.tick_params(axis="y", length=0)
    _add_legend(fig, legend)
    return fig


def accuracy_curves(
    curves: Mapping[Any, Mapping[float, "Result"]],
    xlabel: str,
    paper: Mapping[Any, Mapping[float, float]] | None = None,
    log: bool = False,
) -> Figure:
    """Draw accuracy against a setting, with a band for the 95% interval and a line at chance.

    Parameters
    ----------
    curves : mapping
        `{label: {x: result}}`, a line for each label.
    xlabel : str
        What x is.
    paper : mapping, optional
        `{label: {x: published accuracy}}`, as fractions, to add as dashed lines.
    log : bool
        Whether the x axis is logarithmic.

    Returns
    -------
    Figure
    """
    paper = paper or {}
    fig, ax = figure(height=3.6 + 0.1 * (len(curves) + len(paper)))
    legend = {}
    ticks: set[float] = set()
    chances: set[float] = set()
    for index, (label, curve) in enumerate(curves.items()):
        color = COLORS[index % len(COLORS)]
        marker = _MARKERS[index % len(_MARKERS)]
        x = list(curve)
        y = [100 * result.accuracy for result in curve.values()]
        intervals = 100 * np.array([result.interval() for result in curve.values()])
        (line,) = ax.plot(x, y, marker=marker, color=color)
        ax.fill_between(x, intervals[:, 0], intervals[:, 1], color=color, alpha=0.13, linewidth=0)
        legend[str(label)] = line
        ticks.update(x)
        chances.update(result.chance for result in curve.values())
    for index, (label, published) in enumerate(paper.items()):
        color = COLORS[index % len(COLORS)]
        y = [100 * fraction for fraction in published.values()]
        (line,) = ax.plot(list(published), y, "D--", color=color, mfc="white", linewidth=1.2)
        legend[str(label)] = line
    for chance in chances:
        legend["chance"] = ax.axhline(100 * chance, **_CHANCE_LINE)

    ax.set(xlabel=xlabel, ylabel=_ACCURACY_LABEL, xscale="log" if log else "linear")
    if log:  # Matplotlib's own labels are maths, which the book's style would show unparsed
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter("")
    _, top = ax.get_ylim()
    ax.set_ylim(0, min(_HIGHEST_Y, top))
    if len(ticks) <= _MOST_TICKS:
        ax.set_xticks(sorted(ticks))
    ax.grid(axis="y")
    _add_legend(fig, legend)
    return fig


def confusion(result: "Result") -> Figure:
    """Draw which words are taken for which.

    Parameters
    ----------
    result : Result
        What `evaluate` returned.

    Returns
    -------
    Figure
        Rows are the spoken word and columns the answer. Up to twelve words, cells show counts.
    """
    confusions = result.confusion
    counts = confusions.to_numpy()
    clips_of_word = counts.sum(axis=1, keepdims=True)
    shares = 100 * counts / np.maximum(clips_of_word, 1)
    fig, ax = figure(height=min(5.4, 2.6 + 0.25 * len(counts)))
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    fig.colorbar(image, label="% of the spoken word’s clips", shrink=0.8)

    spoken = [str(word)[:_WORD_CHARACTERS] for word in confusions.index]
    answers = [str(word)[:_WORD_CHARACTERS] for word in confusions.columns]
    font_size = min(10, 260 / len(answers))  # the labels share about 260 points of axis
    ax.set_xticks(range(len(answers)), answers, size=font_size)
    ax.set_yticks(range(len(spoken)), spoken, size=font_size)
    ax.set(xlabel="answer", ylabel="spoken word")
    longest = max(len(word) for word in answers)
    if longest * len(answers) > 30:  # characters that fit side by side
        ax.tick_params(axis="x", rotation=90)
    if len(answers) <= _MOST_WORDS_WITH_COUNTS:
        for row, column in np.argwhere(counts):
            color = "white" if shares[row, column] > _DARK_CELL else "black"
            ax.text(column, row, counts[row, column], ha="center", va="center", color=color, size=9)
    return fig


def _draw_bar(ax: Axes, y: float, result: "Result", thickness: float, color: str) -> Any:
    percent = 100 * result.accuracy
    low, high = result.interval()
    bar = ax.barh(y, percent, thickness, color=(color, 0.7))  # pale, so that lines show on it
    ax.plot([100 * low, 100 * high], [y, y], "k|-", linewidth=1.2)
    ax.text(_NUMBERS_AT, y, f"{percent:.1f}", ha="right", va="center", size=10)
    return bar


def _add_legend(fig: Figure, artists: Mapping[str, Any]) -> None:
    """A legend of `{label: artist}` above the axes, in as many columns as fit."""
    widest_entry = max(len(label) for label in artists) + _LEGEND_KEY_CHARACTERS
    columns = np.clip(_LEGEND_CHARACTERS // widest_entry, 1, _MOST_LEGEND_COLUMNS)
    fig.legend(artists.values(), artists.keys(), loc="outside upper center", ncols=int(columns))
