"""Which cells run in the page, and the HTML that hands them to static/live.js."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from nbformat import NotebookNode

from lipbook.cache import digest
from lipbook.publish.exercises import checks_by_solution, is_assignment
from lipbook.publish.live import runtime
from lipbook.publish.sources import has_tag
from lipbook.publish.stubs import stub

_HERE = Path(__file__).parent


def live_sources(cells: Sequence[NotebookNode]) -> dict[int, str]:
    """All the code that each in-page cell runs, by its index: an exercise's includes its check."""
    checks = {} if is_assignment(cells) else checks_by_solution(cells)
    sources = {}
    for index, cell in enumerate(cells):
        if index in checks:
            sources[index] = f"{cell.source}\n{checks[index].source}"
        elif cell.cell_type == "code" and has_tag(cell, "live"):
            sources[index] = cell.source
    return sources


def capture(source: str) -> str:
    """Code that reports the givens of `source`, and leaves no name of its own in the notebook."""
    givens = "__import__('importlib').import_module('lipbook.publish.live.givens')"
    return f"{givens}.report({source!r}, globals())"


def obstacle(cell: NotebookNode) -> str:
    """Why an executed cell that was meant for the page cannot run there, or ""."""
    return cell.metadata.get("lipbook_givens", {}).get("obstacle", "")


def runs_in_page(cell: NotebookNode) -> bool:
    return "lipbook_givens" in cell.metadata and not obstacle(cell)


def case_html(cell: NotebookNode) -> str:
    """What follows a hand-sized case, to make it editable."""
    return _element(cell, code=cell.source, check="")


def exercise_html(solution: NotebookNode, check: NotebookNode) -> str:
    """The place where a reader answers a code exercise."""
    return _element(solution, code=stub(solution.source, check.source), check=check.source)


def settings_script(own_copy: str | None) -> str:
    """Tells live.js what to run in its worker, and where Python comes from.

    `own_copy` is the address of the site's copy of the runtime, if it has one.
    """
    settings: dict[str, Any] = {
        "worker": (_HERE / "worker.js").read_text("utf-8"),
        "runner": (_HERE / "runner.py").read_text("utf-8"),
        "ownCopy": own_copy,
    }
    if own_copy is None:
        settings["host"] = urlsplit(runtime.PUBLIC_COPY).hostname
        settings["files"] = runtime.public_files()
    return f"window.lipbookPython = {_json_for_html(settings)};"


def _element(cell: NotebookNode, code: str, check: str) -> str:
    data = {
        "code": code,
        "check": check,
        "givens": cell.metadata.lipbook_givens,
        "draftKey": digest(code),  # under which the browser keeps the reader's edits
    }
    script = f'<script type="application/json">{_json_for_html(data)}</script>'
    return f'<div class="live screen-only">{script}</div>'


def _json_for_html(value: Any) -> str:
    """JSON in which no text can close the script element around it."""
    return json.dumps(value).replace("<", "\\u003c")
