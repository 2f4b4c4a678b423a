"""A chapter's headline numbers, shown to the reader and handed to `lipbook sweep`."""

import math
from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np

from lipbook.plots.page import emit
from lipbook.scores import Score, flatten


def headline(numbers: Mapping[str, Any]) -> None:
    """Display a chapter's headline numbers, as a folded table and as the JSON that sweeps read.

    Parameters
    ----------
    numbers : mapping
        `{name: value}`, where a value is a number, text, a result or a `Difference`. A result
        stands for its accuracy and a `Difference` for its mean. Both bring their 95% interval,
        which the JSON holds as `NAME_low` and `NAME_high`.
    """
    scores = {name: _score(value) for name, value in numbers.items()}
    rows = ""
    for name, score in scores.items():
        rows += f"<tr><th>{escape(name)}</th><td>{escape(str(score))}</td></tr>"
    html = f'<div class="lipbook-scroll"><table>{rows}</table></div>'
    html = f"<details><summary>This run’s headline numbers</summary>{html}</details>"
    as_json = {name: _finite(value) for name, value in flatten(scores).items()}
    emit(html, str(as_json), {"application/json": as_json})


def _score(value: Any) -> Score:
    if hasattr(value, "accuracy"):  # a Result or a SentenceResult
        return Score(value.accuracy, *value.interval())
    if hasattr(value, "low"):  # a Difference
        if math.isnan(value.low):  # one clip has no spread
            return Score(float(value.mean))
        return Score(float(value.mean), float(value.low), float(value.high))
    return Score(np.asarray(value).tolist())  # NumPy's types become Python's


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so those become None."""
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
