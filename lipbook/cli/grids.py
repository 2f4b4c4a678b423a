"""The results of a recognizer at every point of a grid, as text, JSON, a table and a plot."""

from collections import Counter
from pathlib import Path
from typing import Any

from lipbook.experiments import Result, score_table, statistics
from lipbook.publish.folders import install
from lipbook.publish.grid import Point, describe
from lipbook.publish.sweep_report import PLOT, TABLE, Outcome, to_csv, to_png
from lipbook.scores import Score


class GridResults:
    """A `Result` or a `SentenceResult` for each point of a grid, all on the same test clips."""

    def __init__(self, points: list[Point], results: list[Any]) -> None:
        self.points = points
        self.results = results
        self.by_number = dict(enumerate(self.results))
        self.best = max(self.by_number, key=lambda number: self.results[number].accuracy)
        self.of_words = isinstance(self.results[0], Result)
        self.has_inner_folds = self.of_words and self.results[0].inner_accuracy is not None
        table = score_table(self.by_number, against=self.best if self.of_words else None)
        table.columns = table.columns.str.replace("difference", "minus_best")
        # The best point has no interval for its difference from itself, and `dropna` omits it.
        self.rows = [row.dropna().to_dict() for _, row in table.iterrows()]

    def warning(self) -> str:
        """Why the best point's score should not be reported, and what to do about it."""
        if len(self.points) == 1:
            return ""
        text = (
            f"The best point, {describe(self.points[self.best])}, was chosen on the test clips, "
            f"so its {self.results[self.best].accuracy:.1%} is optimistic."
        )
        if self.has_inner_folds:
            clean = statistics.best_on_inner(self.by_number)
            low, high = clean.interval()
            return (
                f"{text} Choosing on inner folds of the training speakers gives the score to "
                f"report: {clean.accuracy:.1%} (95% interval {low:.1%} to {high:.1%})."
            )
        if self.of_words:
            return f"{text} For a score to report, add --inner-folds 3."
        return f"{text} For a score to report, test it on other sentences with --test-corpus."

    def summary(self) -> dict[str, Any]:
        """Everything, for JSON."""
        points = []
        for point, result, row in zip(self.points, self.results, self.rows, strict=True):
            figures = {"point": point} | result.summary()
            if "minus_best_low" in row:
                figures["minus_best_interval"] = [row["minus_best_low"], row["minus_best_high"]]
            if "minus_best" in row:
                figures["minus_best"] = row["minus_best"]
            points.append(figures)
        inner = None
        if self.has_inner_folds:
            clean = statistics.best_on_inner(self.by_number)
            inner = clean.summary() | {"choices": self._inner_choices()}
        return {
            "points": points,
            "best_on_test": self.points[self.best],
            "best_on_inner": inner,
            "warning": self.warning(),
        }

    def lines(self) -> list[str]:
        """The table and the warning, as text."""
        last_heading = "points from the best (95% interval)" if self.of_words else ""
        table = [[*self.points[0], "accuracy", "95% interval", last_heading]]
        for number, point in enumerate(self.points):
            row = self.rows[number]
            interval = f"{row['accuracy_low']:.1%} to {row['accuracy_high']:.1%}"
            distance = "the best" if number == self.best else _minus_best(row)
            table.append([*map(str, point.values()), f"{row['accuracy']:.1%}", interval, distance])

        lines = _aligned(table)
        if self.of_words:
            lines.append(f"Chance is {self.results[0].chance:.1%}.")
        if warning := self.warning():
            lines.append(warning)
        if self.has_inner_folds:
            tally = Counter(describe(point) for point in self._inner_choices())
            for choice, count in tally.most_common():
                lines.append(f"  {count} of {tally.total()} folds chose {choice}")
        return lines

    def write(self, out: Path, title: str) -> None:
        """Write the table and the plot."""
        outcomes = [Outcome(*pair) for pair in zip(self.points, self.rows, strict=True)]
        percents = []
        for row in self.rows:
            low = 100 * row["accuracy_low"]
            high = 100 * row["accuracy_high"]
            percents.append(Score(100 * row["accuracy"], low, high))
        ylabel = "% correct, with 95% interval"
        chance = 100 * self.results[0].chance if self.of_words else None
        plot = to_png(self.points, {title: percents}, self.warning(), ylabel, chance)
        install(out, {TABLE: to_csv(outcomes), PLOT: plot})

    def _inner_choices(self) -> list[Point]:
        """The point that each fold chose."""
        winners = statistics.inner_scores(self.by_number).argmax(axis=0)
        return [self.points[number] for number in winners]


def _minus_best(row: dict[str, float]) -> str:
    if "minus_best_low" not in row:
        return ""
    difference = statistics.points(row["minus_best"])
    low = statistics.points(row["minus_best_low"])
    high = statistics.points(row["minus_best_high"])
    return f"{difference} ({low} to {high})"


def _aligned(table: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append("  " + "   ".join(cells).rstrip())
    return lines
