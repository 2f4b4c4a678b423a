"""The points of a grid, for sweeps of chapters and of recognizers."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

MAX_POINTS = 1000

Point = dict[str, Any]  # a value for each axis


def grid_points(grid: Mapping[str, list[Any]]) -> list[Point]:
    """Every combination of the axes' values."""
    size = math.prod(len(values) for values in grid.values())
    if not 1 <= size <= MAX_POINTS:
        raise ValueError(f"The grid has {size} points: expected from 1 to {MAX_POINTS}")
    combinations = itertools.product(*grid.values())
    return [dict(zip(grid, values, strict=True)) for values in combinations]


def check_distinct(points: Sequence[Point]) -> None:
    """Refuse points that became equal when their text was converted, as 1 and 1.0 may."""
    if len({repr(point) for point in points}) < len(points):
        raise ValueError("An axis of the grid has the same value twice")


def describe(point: Point) -> str:
    return ", ".join(f"{name}={value}" for name, value in point.items())
