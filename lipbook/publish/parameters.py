"""Text from the command line or a YAML file, converted to the types that parameters declare."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import yaml
from pydantic import ConfigDict, TypeAdapter, ValidationError

from lipbook.checks import check_choice

_WORDS_FOR_NONE = ("None", "null", "Null", "NULL", "~")


class YAMLSyntaxError(ValueError):
    """Text that had to be YAML is not."""


class _TextLoader(yaml.BaseLoader):
    """Refuses a key that is given twice, where PyYAML would silently keep the last value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        first_lines: dict[str, int] = {}
        for key, _ in node.value:
            if key.value in first_lines:
                problem = f"{key.value!r} is given twice: on line {first_lines[key.value]}, and"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            first_lines[key.value] = key.start_mark.line + 1  # the parser counts lines from 0
        return mapping


def convert(given: Mapping[str, Any], types: Mapping[str, Any]) -> dict[str, Any]:
    """The given values as the types of their names. An unknown name or a bad value is refused."""
    values = {}
    for name, value in given.items():
        check_choice("parameter", name, types)
        values[name] = _convert(name, value, types[name])
    return values


def overrides(path: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    """`convert`, by the types that a notebook declares."""
    from lipbook.publish.declarations import declared  # slow to import, and only notebooks need it

    types = {name: parameter.type for name, parameter in declared(path).items()}
    try:
        return convert(given, types)
    except ValueError as error:
        raise ValueError(f"{path.stem}: {error}") from None


def parse(source: str | BinaryIO) -> Any:
    """YAML with every scalar left as text, so that the words "no" and "01" survive."""
    try:
        return yaml.load(source, _TextLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise YAMLSyntaxError(f"This is not valid YAML: {error}") from error


def parse_grid(axes: Iterable[str]) -> dict[str, list[Any]]:
    """The values, still text, of each axis written as NAME=V1,V2,..."""
    grid: dict[str, list[Any]] = {}
    for axis in axes:
        name, _, text = axis.partition("=")
        if not text or name in grid:
            raise ValueError(f"-g {name}: give each axis once, as NAME=V1,V2,...")
        has_lists = "[" in text  # as in [3,5],[7,9], where not every comma ends a value
        grid[name] = parse(f"[{text}]") if has_lists else split(text)
    return grid


def split(text: str) -> list[str]:
    """The items between commas."""
    return [item.strip() for item in text.split(",") if item.strip()]


def _convert(name: str, value: Any, kind: Any) -> Any:
    """The first reading of `value` that is of the type `kind`."""
    adapter = TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False))
    complaints = []
    for reading in _readings(value):
        try:
            return adapter.validate_python(reading)
        except ValidationError as error:
            if reading is not None:  # a complaint about None would not describe the user's text
                complaints += error.errors()
    if not complaints:
        raise ValueError(f"{name}={value!r}: a value is needed")
    best = min(complaints, key=lambda complaint: _vagueness(complaint["type"]))
    raise ValueError(f"{name}={value!r}: {best['msg']}")


def _vagueness(code: str) -> int:
    """Ranks pydantic's complaints. For 1e9, "at most 10000" helps more than "cannot be parsed"."""
    if code.endswith("_type"):  # as in "is not a list"
        return 2
    if code.endswith("_parsing"):
        return 1
    return 0


def _readings(value: Any) -> Iterator[Any]:
    """What command-line text may stand for, in the order in which to try the readings."""
    if value in _WORDS_FOR_NONE:
        yield None
    yield value
    if not isinstance(value, str):
        return
    with suppress(YAMLSyntaxError):
        yield parse(value)
    if not value.startswith("["):
        yield split(value)
    try:
        literal = ast.literal_eval(value)
    except (ValueError, SyntaxError, TypeError):
        return
    if not isinstance(literal, bool):  # pydantic would take True for the number 1
        yield literal
