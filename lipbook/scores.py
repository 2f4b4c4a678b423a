"""Named numbers with their intervals, as chapters report them and sweeps read them.

In JSON and CSV, the ends of the 95% interval of `accuracy` are `accuracy_low` and `accuracy_high`.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Score(NamedTuple):
    """A value, and the ends of its 95% interval if it has one."""

    value: Any
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        shown = f"{self.value:.4g}" if isinstance(self.value, float) else str(self.value)
        if self.low is None or self.high is None:
            return shown
        return f"{shown} (95% interval {self.low:.4g} to {self.high:.4g})"


def flatten(scores: Mapping[str, Score]) -> dict[str, Any]:
    """Every value under its name, and after them the ends of the intervals."""
    numbers = {name: score.value for name, score in scores.items()}
    for name, score in scores.items():
        if score.low is not None and score.high is not None:
            numbers.setdefault(f"{name}_low", score.low)
            numbers.setdefault(f"{name}_high", score.high)
    return numbers


def gather(numbers: Mapping[str, Any]) -> dict[str, Score]:
    """The reverse of `flatten`: the ends of each interval join their value."""
    scores = {name: Score(value) for name, value in numbers.items()}
    for name, value in numbers.items():
        low = numbers.get(f"{name}_low")
        high = numbers.get(f"{name}_high")
        if name in scores and is_number(low) and is_number(high):
            scores[name] = Score(value, low, high)
            del scores[f"{name}_low"]
            del scores[f"{name}_high"]
    return scores


def is_number(value: Any) -> bool:
    return isinstance(value, int | float)
