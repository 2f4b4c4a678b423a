"""The recorded evidence on the papers' claims, as figures and tables."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lipbook.papers import rule, wording
from lipbook.papers.corpora import describe
from lipbook.papers.evidence import Evidence, load_records
from lipbook.papers.verdicts import Verdict, judge
from lipbook.plots.page import emit, say, show, table, text
from lipbook.plots.style import BLUE, GREY, PURPLE, SKY, VERMILION, figure

REPORT_PAGE = "13_report.html"
_MARKS: dict[str, dict[str, Any]] = {
    rule.SUPPORTS: {"marker": "o", "color": BLUE},
    rule.RULES_OUT: {"marker": "X", "color": VERMILION},
    rule.SPLIT: {"marker": "s", "color": PURPLE},
    rule.OPEN: {"marker": "o", "color": GREY, "markerfacecolor": "white"},
}
_PAPER_LINE: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1}
_PRIMARY_BAND: dict[str, Any] = {"color": SKY, "alpha": 0.3, "linewidth": 0}


def verdict_table(verdicts: Iterable[Verdict], caption: str, page: str = "") -> None:
    """Display a row for each claim, linked to its figure in `page` (by default, this page)."""
    rows = {}
    links = {}
    for verdict in verdicts:
        rows[verdict.claim.text] = {
            "paper": wording.published(verdict),
            "ours": wording.effect(verdict, verdict.primary),
            "verdict": wording.label(verdict),
        }
        links[verdict.claim.text] = f"{page}#figure-claim-{verdict.claim.name}"
    table(pd.DataFrame.from_dict(rows, orient="index"), caption, links=links)


def show_claim(verdict: Verdict) -> None:
    """Display one claim: its figure, what is measured, and the verdict with its grounds."""
    claim = verdict.claim
    show(
        evidence(verdict),
        name=f"claim-{claim.name}",
        caption=f"We measure {claim.measured_as}.",
        alt=f"Intervals on each corpus, and the pooled effect under {len(verdict.readings)} "
        f"readings, for the claim “{claim.text}”. The next paragraph gives the figures.",
    )
    say(wording.explanation(verdict, safe=text))


def show_recorded(names: Sequence[str]) -> list[Verdict]:
    """Display a table of the book's recorded verdicts on the named claims, and return them."""
    verdicts = list(judge(load_records(), names).values())
    caption = "Points, pooled over the recorded corpora under the primary reading; 95% intervals."
    verdict_table(verdicts, caption, REPORT_PAGE)
    return verdicts


def explain(verdicts: Sequence[Verdict]) -> None:
    """Display each verdict's grounds, which are too long to share a slide with the table."""
    for verdict in verdicts:
        say(f"*{verdict.claim.text}.* {wording.explanation(verdict, safe=text)}")


def download(content: str, file_name: str) -> None:
    """Display a link that saves CSV text, even in a page opened from a file."""
    address = "data:text/csv;base64," + base64.b64encode(content.encode()).decode()
    name = escape(file_name)
    emit(f'<p><a download="{name}" href="{address}">Download {name}</a></p>', file_name)


def evidence(verdict: Verdict) -> Figure:
    """Above, the primary reading on each corpus. Below, the specification curve over its key."""
    changes = _changes(verdict)
    heights = [0.2 * (len(verdict.primary.by_corpus) + 1), 1.5, 0.155 * len(changes)]
    fig, (forest, curve, key) = figure(3, 1, height=sum(heights) + 1.5, height_ratios=heights)
    fig.suptitle(verdict.claim.text, x=0.01, ha="left", size=11, weight="bold")
    _draw_corpora(forest, verdict)
    in_order = sorted(verdict.readings, key=lambda each: each.pooled.mean)
    _draw_curve(curve, verdict, in_order)
    _draw_key(key, in_order, changes)

    primary_place = [each.reading.name for each in in_order].index(verdict.primary.reading.name)
    for ax in curve, key:
        band = ax.axvspan(primary_place - 0.5, primary_place + 0.5, **_PRIMARY_BAND)
        ax.set(xlim=(-0.7, len(in_order) - 0.3), xticks=[])
    handles = {answer: curve.plot([], [], **mark)[0] for answer, mark in _MARKS.items()}
    handles["primary"] = band
    if verdict.claim.published is not None:
        handles["paper"] = curve.plot([], [], **_PAPER_LINE)[0]
    spacing = {"columnspacing": 1, "handletextpad": 0.4, "handlelength": 1.3, "fontsize": 9}
    fig.legend(handles.values(), handles, loc="outside lower center", ncols=6, **spacing)
    return fig


def _draw_corpora(ax: Any, verdict: Verdict) -> None:
    labels: list[str] = []
    for name, estimate in verdict.primary.by_corpus.items():
        mark = _MARKS[rule.judge_estimate(estimate, verdict.claim.region)]
        mean, low, high = 100 * np.array(rule.interval(estimate))
        ax.errorbar(
            mean, len(labels), xerr=_arms(mean, low, high), markersize=6, linewidth=1.3, **mark
        )
        corpus = describe(name)
        labels.append(corpus.title if corpus.role == "pooled" else f"({corpus.title})")

    mean, low, high = 100 * np.array(rule.interval(verdict.primary.pooled))
    mark = _MARKS[verdict.primary.answer]
    ax.errorbar(mean, len(labels), xerr=_arms(mean, low, high), markersize=8, linewidth=2.5, **mark)
    ax.axhspan(len(labels) - 0.5, len(labels) + 0.5, **_PRIMARY_BAND)
    labels.append("pooled")

    _draw_landmarks(ax.axvline, verdict)
    ax.set_yticks(range(len(labels)), labels, size=9)
    ax.set_ylim(len(labels) - 0.5, -0.6)
    ax.set_xlabel("points under the primary reading, with 95% interval", size=9)
    ax.tick_params(axis="y", length=0)
    ax.tick_params(axis="x", labelsize=9)


def _arms(mean: float, low: float, high: float) -> list[list[float]]:
    """How far one error bar reaches to each side."""
    return [[mean - low], [high - mean]]


def _draw_curve(ax: Any, verdict: Verdict, in_order: Sequence[Evidence]) -> None:
    intervals = 100 * np.array([rule.interval(each.pooled) for each in in_order])
    answers = np.array([each.answer for each in in_order])
    for answer, mark in _MARKS.items():
        places = np.flatnonzero(answers == answer)
        mean, low, high = intervals[places].T
        ax.vlines(places, low, high, color=mark["color"], linewidth=1, alpha=0.6)
        ax.plot(places, mean, linestyle="none", markersize=5, **mark)
    _draw_landmarks(ax.axhline, verdict)
    ax.set_ylabel("pooled effect\n(points)", size=9)
    ax.tick_params(axis="y", labelsize=9)


def _draw_key(ax: Any, in_order: Sequence[Evidence], changes: Mapping[str, str]) -> None:
    for row, (option, parameter) in enumerate(changes.items()):
        taken = [each.reading.options[parameter] == option for each in in_order]
        places = np.flatnonzero(taken)
        ax.plot(places, np.full(len(places), row), "s", color="0.15", markersize=3.5)
    ax.set_yticks(range(len(changes)), list(changes), size=9)
    ax.set_ylim(len(changes) - 0.4, -0.6)
    ax.set_xlabel("readings, sorted by effect", size=9)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y")


def _draw_landmarks(draw_line: Any, verdict: Verdict) -> None:
    """The boundaries of the claim's region, and the paper's figure."""
    region = verdict.claim.region
    for boundary in region.least, region.most:
        if np.isfinite(boundary):
            draw_line(100 * boundary, color="0.5", linewidth=0.8)
    if verdict.claim.published is not None:
        draw_line(100 * verdict.claim.published, **_PAPER_LINE)


def _changes(verdict: Verdict) -> dict[str, str]:
    """Every option but the primary ones, with the parameter that it sets."""
    changes = {}
    for choice in verdict.choices:
        for option in list(choice.options)[1:]:
            changes[option] = choice.parameter
    return changes
