"""A chapter as the source of an nbgrader assignment. nbgrader does all the marking."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from urllib.parse import quote

import nbformat
from nbformat import NotebookNode, from_dict
from nbformat.v4 import new_code_cell

from lipbook.publish.course import mentions, opened
from lipbook.publish.course.handout import NBGRADER_DELIMITER, Handout, normalized
from lipbook.publish.exercises import Exercise, exercises, is_check
from lipbook.publish.sources import has_tag, read_notebook
from lipbook.publish.student import change_prose

# What a cell is worth, unless it has a tag such as `points-5`.
CHECK_POINTS = 2
HIDDEN_POINTS = 3
PREDICTION_POINTS = 2
WRITTEN_POINTS = 3
_POINTS_TAG = re.compile(r"points-(\d+(?:\.\d+)?)")
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}

# nbgrader deletes what is between such lines, and leaves the stub above them.
_SOLUTION = "{stub}\n### BEGIN SOLUTION\n{solution}\n### END SOLUTION"
_HIDDEN = """\
# More cases are tried here when your work is marked.
### BEGIN HIDDEN TESTS
{check}
### END HIDDEN TESTS"""


def assignment(
    path: Path, root: Path, chapters: Collection[Path], also: Iterable[Path] = ()
) -> Handout:
    """The chapter at `path` with its marks and solutions, and the files that it uses.

    `chapters` are all those that become assignments, and `also` are more files for this one.
    """
    handout = Handout(root)
    for extra in also:
        handout.add(extra)
    handout.add(path)
    for used in handout.contents:
        if not used.is_relative_to(path.parent):
            raise ValueError(
                f"{handout.name(path)} uses {handout.name(used)}, but an assignment is one folder. "
                "Move the file beside the notebook, or below it"
            )
        if used != path and used.suffix == ".ipynb" and used.parent == path.parent:
            raise ValueError(
                f"{handout.name(path)} uses {handout.name(used)}, which nbgrader would mark too. "
                "Move it to a folder below"
            )
    teachers = read_notebook(path)
    _refuse_private_files(teachers, path, handout)

    notebook = nbformat.reads(handout.contents[path].decode(), as_version=4)
    notebook.metadata.kernelspec = from_dict(_KERNEL)
    _relink(notebook, path, root, chapters)
    _add_marks(notebook, teachers)
    handout.contents[path] = nbformat.writes(notebook).encode()
    return handout


def _refuse_private_files(teachers: NotebookNode, path: Path, handout: Handout) -> None:
    """nbgrader marks with the files that it released, and no others."""
    hidden = [cell.source for cell in teachers.cells if has_tag(cell, "hidden-check")]
    for used in opened.in_code(hidden, path.parent):
        if mentions.is_file(used) and normalized(used) not in handout.contents:
            raise ValueError(
                f"A hidden check of {handout.name(path)} uses {handout.name(used)}, which nbgrader "
                "would hand out. Put what the check needs in its own cell"
            )


def _relink(notebook: NotebookNode, path: Path, root: Path, chapters: Collection[Path]) -> None:
    """Students keep assignments side by side, each in its folder. They have no other page."""

    def address(page: Path, target: str) -> str | None:
        if normalized(page) not in chapters:
            return None
        _, mark, anchor = target.strip("<>").partition("#")
        return quote(f"../{page.stem}/{page.name}") + mark + anchor

    def relinked(text: str) -> str:
        return mentions.with_links_changed(text, path.parent, root, address)

    change_prose(notebook, relinked)


def _add_marks(notebook: NotebookNode, teachers: NotebookNode) -> None:
    """Put the solutions and hidden checks back, in the form that nbgrader knows."""
    for index, cell in enumerate(teachers.cells):  # now the two have the same cells again
        if has_tag(cell, "hidden-check"):
            source = _HIDDEN.format(check=_without_delimiters(cell.source))
            hidden = new_code_cell(source, id=f"hidden-check-{index}")
            hidden.metadata.tags = ["hidden-check"]
            if notebook.nbformat_minor < 5:  # cells have ids from 4.5 on
                del hidden["id"]
            notebook.cells.insert(index, hidden)

    for index, cell in enumerate(notebook.cells):
        cell.metadata.pop("nbgrader", None)
        if cell.cell_type == "code":
            # Marking restores the chapter's own code, whatever a student has tried there.
            _set_role(cell, f"cell-{index + 1}", locked=True)
            tags = cell.metadata.get("tags", [])
            cell.metadata.tags = [tag for tag in tags if tag != "skip-execution"]

    names: Counter[str] = Counter()
    for exercise in exercises(teachers.cells):
        cells = notebook.cells[exercise.start : exercise.start + len(exercise.cells)]
        total = 0.0
        for original, cell in zip(exercise.cells, cells, strict=True):
            role = _role(original, exercise)
            if role:
                grade_id = re.sub(r"[^a-z0-9]+", "-", f"{exercise.name} {role}".lower())
                names[grade_id] += 1
                if names[grade_id] > 1:
                    grade_id += f"-{names[grade_id]}"
                points = _points(original, role, exercise)
                _mark(cell, original, role, grade_id, points)
                total += points
        if total and not has_tag(cells[0], "answer"):
            cells[0].source += f"\n\n*Points: {total:g}*"


def _role(cell: NotebookNode, exercise: Exercise) -> str | None:
    if has_tag(cell, "hidden-check"):
        return "hidden"
    if is_check(cell):
        return "check"
    if not has_tag(cell, "solution"):
        return None
    if cell.cell_type != "code":
        return "written"
    solutions = [other for other in exercise.cells if has_tag(other, "solution")]
    is_explained = any(other.cell_type != "code" for other in solutions)
    # Code earns its points through a check or the words about it. With neither, a person marks it.
    return "code" if exercise.check or is_explained else "written"


def _points(cell: NotebookNode, role: str, exercise: Exercise) -> float:
    for tag in cell.metadata.get("tags", []):
        if tag.startswith("points-"):
            number = _POINTS_TAG.fullmatch(tag)
            if not number or role == "code":
                raise ValueError(
                    f"{exercise.name} has the tag {tag}. Points are written as in points-5 or "
                    "points-2.5, on a check, a hidden check or a written solution"
                )
            return float(number[1])
    if role == "written":
        return PREDICTION_POINTS if "(predict)" in exercise.name else WRITTEN_POINTS
    return {"check": CHECK_POINTS, "hidden": HIDDEN_POINTS, "code": 0}[role]


def _mark(
    cell: NotebookNode, original: NotebookNode, role: str, grade_id: str, points: float
) -> None:
    if role in ("check", "hidden"):
        _set_role(cell, grade_id, locked=True, grade=True, points=points)
        return
    solution = _without_delimiters(original.source)
    if cell.cell_type == "code":
        cell.source = _SOLUTION.format(stub=cell.source, solution=solution)
    else:
        cell.cell_type = "markdown"
        cell.source = solution  # nbgrader replaces the whole of a written answer
    if role == "written":
        _set_role(cell, grade_id, solution=True, grade=True, points=points)
    else:
        _set_role(cell, grade_id, solution=True)


def _without_delimiters(source: str) -> str:
    """With a teacher's own such lines, nbgrader would release what lies outside them."""
    return "\n".join(line for line in source.split("\n") if not NBGRADER_DELIMITER.search(line))


def _set_role(cell: NotebookNode, grade_id: str, **settings: bool | float) -> None:
    nothing = {"grade": False, "solution": False, "locked": False, "task": False}
    role = {"schema_version": 3, "grade_id": grade_id, **nothing, **settings}
    cell.metadata.nbgrader = from_dict(role)
