"""The numbers of a sweep, as a table and as a plot."""

import csv
import io
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lipbook.publish.grid import Point
from lipbook.scores import Score, gather, is_number
from lipbook.spreadsheets import never_a_formula

TABLE = "results.csv"
PLOT = "results.png"
MOST_PANELS = 12
_ROUNDING = 1e-6  # numbers that differ by less than this are the same

Panels = dict[str, list[Score]]  # for each name, a score at each point


@dataclass
class Outcome:
    """What one point of the grid gave. `remarks` are further columns of the table."""

    point: Point
    numbers: dict[str, Any]
    remarks: dict[str, str] = field(default_factory=dict)


def to_csv(outcomes: Sequence[Outcome]) -> bytes:
    """A row for each point: its parameters, numbers and remarks."""
    rows = [_row(outcome) for outcome in outcomes]
    # The fullest row sets the order of the columns, since a failed point has no numbers.
    fullest_first = sorted(rows, key=len, reverse=True)
    columns = list(dict.fromkeys(itertools.chain(*fullest_first)))  # each name once, in order
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(never_a_formula(name) for name in columns)
    for row in rows:
        writer.writerow(never_a_formula(row.get(name)) for name in columns)
    return text.getvalue().encode()


def to_png(
    points: Sequence[Point],
    panels: Mapping[str, Sequence[Score]],
    note: str,
    ylabel: str = "",
    chance: float | None = None,
) -> bytes:
    """The figure of `plots.sweeps`, as a file's content."""
    from lipbook.plots.style import render  # Matplotlib is slow to import
    from lipbook.plots.sweeps import sweep_panels

    return render(sweep_panels(points, panels, note, ylabel, chance), dpi=150)


def chapter_plot(outcomes: Sequence[Outcome]) -> bytes:
    """The plot of those headline numbers that are worth a panel."""
    points = [outcome.point for outcome in outcomes]
    panels = worth_a_panel(outcomes)
    if not panels:
        return to_png(points, {"No point gave a number": [Score(None)] * len(points)}, note="")
    notes = []
    if any(_has_interval(scores) for scores in panels.values()):
        notes.append("Bars are 95% intervals.")
    if len(panels) > MOST_PANELS:
        notes.append(f"{len(panels) - MOST_PANELS} more numbers are in {TABLE}.")
    shown = dict(itertools.islice(panels.items(), MOST_PANELS))
    return to_png(points, shown, " ".join(notes))


def worth_a_panel(outcomes: Sequence[Outcome]) -> Panels:
    """The measurements that change across the grid, those with intervals first.

    If there are none, the counts that change; and if nothing changes, the measurements.
    """
    candidates = _numbers_by_name(outcomes)
    measures = [name for name, scores in candidates.items() if not _is_count(scores)]
    changing = [name for name, scores in candidates.items() if _changes(scores)]
    changing_measures = [name for name in measures if name in changing]
    names = changing_measures or changing or measures or list(candidates)
    names.sort(key=lambda name: not _has_interval(candidates[name]))
    return {name: candidates[name] for name in names}


def _row(outcome: Outcome) -> dict[str, Any]:
    row = dict(outcome.point)
    for name, value in outcome.numbers.items():
        # A result named like an axis of the grid must not replace it.
        column = f"result_{name}" if name in outcome.point else name
        row[column] = value
    return row | outcome.remarks


def _numbers_by_name(outcomes: Sequence[Outcome]) -> Panels:
    """Every number but the standard errors, which only say how sure another number is."""
    by_point = [gather(outcome.numbers) for outcome in outcomes]
    found = {}
    for name in dict.fromkeys(itertools.chain(*by_point)):
        scores = [at_point.get(name, Score(None)) for at_point in by_point]
        is_error = name == "sem" or name.endswith("_sem")
        if _values(scores) and not is_error:
            found[name] = scores
    return found


def _values(scores: list[Score]) -> list[float]:
    return [score.value for score in scores if is_number(score.value)]


def _has_interval(scores: list[Score]) -> bool:
    return any(score.low is not None for score in scores)


def _is_count(scores: list[Score]) -> bool:
    return all(isinstance(value, int) for value in _values(scores)) and not _has_interval(scores)


def _changes(scores: list[Score]) -> bool:
    values = _values(scores)
    return not math.isclose(min(values), max(values), abs_tol=_ROUNDING)
