"""A notebook as students and readers get it: with no hidden checks, and stubs for solutions."""

import copy
from collections.abc import Callable
from dataclasses import asdict, dataclass, field

from nbformat import NotebookNode, from_dict

from lipbook.publish.exercises import exercises, headings, is_assignment, stubs
from lipbook.publish.names import imports, names_read, names_set
from lipbook.publish.sources import code_cells, has_tag

WRITE_HERE = "*Your answer here.*"
CODE_HERE = "# Your code here"
# A build skips such cells, and JupyterLab's "Run All" goes on past them.
_UNTIL_SOLVED = ["skip-execution", "raises-exception"]
# Outputs of widgets, a run's settings, and the path of a paired file with the solutions.
_PRIVATE_METADATA = ("widgets", "papermill", "jupytext")


@dataclass
class AsIssued:
    """What a handout remembers, in its metadata, of how its exercises were handed out."""

    checks: dict[str, str] = field(default_factory=dict)  # by exercise; "" if it has none
    given_cells: list[str] = field(default_factory=list)  # the rest of what follows a question
    headings: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, notebook: NotebookNode) -> "AsIssued":
        stored = notebook.metadata.get("lipbook_issued", {})
        return cls(
            stored.get("checks", {}), stored.get("given_cells", []), stored.get("headings", [])
        )


def student_edition(notebook: NotebookNode) -> NotebookNode:
    """The notebook with a place for the student's answer in each solution cell."""
    notebook = copy.deepcopy(notebook)
    for key in _PRIVATE_METADATA:
        notebook.metadata.pop(key, None)
    for cell in code_cells(notebook):  # a teacher's saved outputs may hold answers
        cell.update(outputs=[], execution_count=None)
    if has_solutions(notebook):
        _withhold_solutions(notebook)
        notebook.metadata.lipbook_issued = from_dict(asdict(_as_issued(notebook)))
    _drop_hidden_checks(notebook)
    return notebook


def public_edition(notebook: NotebookNode) -> NotebookNode:
    """The notebook as the site may show it: an assignment has no solutions there."""
    notebook = copy.deepcopy(notebook)
    if is_assignment(notebook.cells):
        _withhold_solutions(notebook)
        notebook.metadata.pop("widgets", None)
    _drop_hidden_checks(notebook)
    return notebook


def has_solutions(notebook: NotebookNode) -> bool:
    return any(has_tag(cell, "solution") for cell in notebook.cells)


def change_prose(notebook: NotebookNode, change: Callable[[str], str]) -> None:
    """Edit a handout's Markdown, and its record, or the new text would pass for a student's."""
    given_cells = AsIssued.of(notebook).given_cells
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            changed = change(cell.source)
            if cell.source in given_cells:
                given_cells[given_cells.index(cell.source)] = changed
            cell.source = changed


def _drop_hidden_checks(notebook: NotebookNode) -> None:
    notebook.cells = [cell for cell in notebook.cells if not has_tag(cell, "hidden-check")]


def _withhold_solutions(notebook: NotebookNode) -> None:
    outlines = stubs(notebook.cells)
    unsolved: set[str] = set()  # the variables that have no proper value until a student's work
    for index, cell in enumerate(notebook.cells):
        if has_tag(cell, "solution"):
            if cell.cell_type == "code":
                unsolved.update(_results_of(cell.source))
            blank = WRITE_HERE if cell.cell_type == "markdown" else CODE_HERE
            cell.source = outlines.get(index, blank)
            cell.pop("attachments", None)  # a picture pasted into the solution
            _reset(cell, ["answer"])
        elif cell.cell_type == "code":
            needs_an_answer = bool(unsolved.intersection(names_read(cell.source)))
            if needs_an_answer:
                unsolved.update(_results_of(cell.source))
            else:
                unsolved.difference_update(names_set(cell.source))
            if needs_an_answer or has_tag(cell, "check"):
                tags = [tag for tag in cell.metadata.get("tags", []) if tag not in _UNTIL_SOLVED]
                _reset(cell, tags + _UNTIL_SOLVED)


def _results_of(source: str) -> set[str]:
    """The names that a cell sets, apart from modules that it imports."""
    return set(names_set(source)) - set(imports(source))


def _reset(cell: NotebookNode, tags: list[str]) -> None:
    """Unfold the cell, and forget all about it but its place in the slides."""
    slideshow = cell.metadata.get("slideshow")
    cell.metadata = from_dict({"tags": tags})
    if slideshow:
        cell.metadata.slideshow = slideshow
    if cell.cell_type == "code":
        cell.update(outputs=[], execution_count=None)


def _as_issued(notebook: NotebookNode) -> AsIssued:
    issued = AsIssued(headings=headings(notebook.cells))
    for exercise in exercises(notebook.cells):
        issued.checks[exercise.name] = exercise.check
        for cell in exercise.cells[1:]:
            if not has_tag(cell, "answer", "hidden-check"):
                issued.given_cells.append(cell.source)
    return issued
