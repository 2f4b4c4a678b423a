"""Markdown that a build generates in place of a marker in a page."""

import os
import platform
import re
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from lipbook.cache import LIBRARIES
from lipbook.publish.declarations import Parameter, declared
from lipbook.publish.sources import pages, read_notebook

Parameters = dict[str, Parameter]


def parameter_lists(root: Path, executed: Path | None) -> str:
    """Every chapter's parameters; those that all chapters declare alike are listed once."""
    chapters = {}
    for path in pages(root):
        parameters = declared(path) if path.suffix == ".ipynb" else {}
        if parameters:
            chapters[path.stem] = parameters
    shared = _declared_alike(list(chapters.values()))
    sections = [_section("In every chapter", shared)]
    for chapter, parameters in chapters.items():
        own = {name: parameters[name] for name in parameters if name not in shared}
        sections.append(_section(f"`{chapter}`", own))
    return "\n".join(sections)


def timings(root: Path, executed: Path | None) -> str:
    """How long each chapter ran."""
    if not executed:  # Jupyter Book ran the chapters itself, and has its own table
        return "```{nb-exec-table}\n```"
    rows = []
    for path in sorted(executed.rglob("*.ipynb")):
        seconds = read_notebook(path).metadata.papermill.duration
        rows.append((f"`{path.stem}`", f"{seconds:.1f}"))
    return _table(("Chapter", "Seconds"), rows)


def versions(root: Path, executed: Path | None) -> str:
    """The machine and the libraries that shape the results."""
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    rows = [("Machine", machine), ("Python", platform.python_version())]
    names = {*LIBRARIES, "lipbook", "hmmlearn", "jupyter-book", "matplotlib", "papermill"}
    for name in sorted(names):
        try:
            rows.append((name, version(name)))
        except PackageNotFoundError:
            rows.append((name, "not installed"))
    return _table(("Component", "Version"), rows)


# Each takes the book's root and the folder of executed notebooks, whether it needs both or not.
GENERATED = {
    "<!-- lipbook: parameters -->": parameter_lists,
    "<!-- lipbook: timings -->": timings,
    "<!-- lipbook: versions -->": versions,
}


def _declared_alike(chapters: list[Parameters]) -> Parameters:
    if not chapters:
        return {}
    shared = {}
    for name, parameter in chapters[0].items():
        if all(chapter.get(name) == parameter for chapter in chapters):
            shared[name] = parameter
    return shared


def _section(title: str, parameters: Parameters) -> str:
    if not parameters:
        return ""
    text = f"## {title}\n\n"
    for name, parameter in parameters.items():
        meaning = _escape_markdown(parameter.meaning) or "-"
        text += f"`{name}: {parameter.annotation} = {parameter.default!r}`\n: {meaning}\n\n"
        if parameter.allowed:
            text += f"  Allowed: {_escape_markdown(parameter.allowed)}.\n\n"
    return text


def _escape_markdown(text: str) -> str:
    """Put a backslash before each character that would start markup or a formula."""
    return re.sub(r"([\\*_<$\[{])", r"\\\1", text)


def _table(header: tuple[str, str], rows: Iterable[tuple[str, str]]) -> str:
    alignment = ("---", "--:")  # the second column to the right
    lines = [header, alignment, *rows]
    return "\n".join(f"| {left} | {right} |" for left, right in lines)
