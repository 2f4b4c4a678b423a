"""Checks on arguments, with messages that quote the bad value and say what is allowed."""

import difflib
from collections.abc import Collection, Iterable
from numbers import Integral
from typing import Any

import numpy as np

CLIP_AXES = ("frames", "height", "width")


def check_count(
    name: str, value: Any, low: int = 1, high: int | None = None, why: str = ""
) -> None:
    """Refuse anything but a whole number from `low` to `high`; `why` explains the upper limit."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or value < low or (high is not None and value > high):
        allowed = f"of at least {low}" if high is None else f"from {low} to {high}"
        reason = f" ({why})" if why else ""
        raise ValueError(f"{name}={value!r}: expected a whole number {allowed}{reason}")


def check_switch(name: str, value: Any) -> None:
    """Refuse anything but True or False. The text "false" would otherwise count as true."""
    if value not in (True, False):
        raise ValueError(f"{name}={value!r}: expected True or False")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Refuse a value outside `choices`, and suggest the nearest."""
    if value not in list(choices):
        near = difflib.get_close_matches(str(value), list(choices), n=1)
        hint = f" Did you mean {near[0]!r}?" if near else ""
        raise ValueError(f"Unknown {name} {value!r}.{hint} Choose from: {', '.join(choices)}")


def check_labels(name: str, labels: Any, n_clips: int) -> np.ndarray:
    """The labels as an array with one for each clip. A missing one is refused, naming its clip."""
    if np.shape(labels) != (n_clips,):
        raise ValueError(f"{name} has shape {np.shape(labels)}, but there are {n_clips} clips")
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "biu":
        return labels  # booleans and integers cannot be missing
    # Look before converting: among texts, NumPy would turn a NaN into the word "nan".
    for index, label in enumerate(labels):
        if _is_missing(label):
            raise ValueError(f"clip {index} has no label in {name}: found {label!r}")
    return np.asarray(labels)


def check_clips(
    clips: Iterable[Any], axes: tuple[str, ...], finite: bool = True
) -> list[np.ndarray]:
    """The clips as finite, non-empty arrays with the given axes; an error names a bad one."""
    arrays = [np.asarray(clip) for clip in clips]
    if not arrays:
        raise ValueError("There are no clips")
    for index, clip in enumerate(arrays):
        holds_numbers = clip.dtype.kind in "buif"  # booleans, unsigned, integers or floats
        if clip.ndim != len(axes) or clip.size == 0 or not holds_numbers:
            raise ValueError(
                f"clip {index} has shape {clip.shape} and type {clip.dtype}: "
                f"expected a non-empty array of numbers with axes ({', '.join(axes)})"
            )
        if finite and clip.dtype.kind == "f" and not np.isfinite(clip).all():
            raise ValueError(f"clip {index} holds NaN or infinity")
    return arrays


def _is_missing(label: Any) -> bool:
    if isinstance(label, str):
        return not label.strip()
    if isinstance(label, int | np.integer):
        return False
    import pandas as pd  # slow to import, and labels are nearly always texts or whole numbers

    return bool(pd.isna(label))
