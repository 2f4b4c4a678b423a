"""A notebook's exercises: which cells ask, which answer, and which check the answer."""

import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from nbformat import NotebookNode

from lipbook.publish.sources import has_tag
from lipbook.publish.stubs import stub

Cells = Sequence[NotebookNode]

_EXERCISE_HEADING = re.compile(r"#+ +Exercise\b")
_PROBE = """\
# The checks of this exercise, tried on the student's stub
def _try_on_stub():
    for check in {checks!r}:
        namespace = dict(globals())
        exec({stub!r}, namespace)
        try:
            exec(check, namespace)
        except Exception:
            continue
        raise AssertionError("the check passes before the exercise is solved")


_try_on_stub()"""


@dataclass
class Exercise:
    """The cells of one exercise, from its question on."""

    name: str  # as in "Exercise 3.3 (code)"
    start: int  # the index of its first cell in the notebook
    cells: list[NotebookNode] = field(default_factory=list)

    @property
    def check(self) -> str:
        """The code of its visible check, or "" if it has none."""
        return "\n".join(cell.source for cell in self.cells if is_check(cell))

    @property
    def work(self) -> list[NotebookNode]:
        """Where a student may have written: the cells from the first answer on, but no checks."""
        places = [index for index, cell in enumerate(self.cells) if is_answer(cell)]
        first = places[0] if places else 1  # a student may have deleted the answer's cell
        following = self.cells[first:]
        return [cell for cell in following if not (is_check(cell) or has_tag(cell, "hidden-check"))]


def exercises(cells: Cells, given_headings: Collection[str] = ()) -> list[Exercise]:
    """The exercises of a chapter, a handout or an nbgrader assignment. Each has its own name.

    If the `given_headings` are known, any other is a student's, and starts nothing new.
    """
    found: list[Exercise] = []
    for index, cell in enumerate(cells):
        if _is_question(cell, given_headings):
            heading = _title(cell)
            found.append(Exercise(_unused_name(heading, found), index))
        elif is_answer(cell) and not found:
            found.append(Exercise("Exercise", index))
        elif is_answer(cell) and cell.cell_type == "code" and found[-1].check:
            # A second solution and check, with no question of their own.
            heading = found[-1].name.partition(", part ")[0]
            found.append(Exercise(_unused_name(heading, found), index))
        if found:
            found[-1].cells.append(cell)
    for exercise in found:
        exercise.cells = _until_the_next_section(exercise.cells, given_headings)
    return found


def headings(cells: Cells) -> list[str]:
    """The titles of the cells that start with a heading."""
    return [_title(cell) for cell in cells if _is_heading(cell)]


def is_answer(cell: NotebookNode) -> bool:
    """Whether the cell holds a solution, or is the place for a student's answer."""
    return has_tag(cell, "solution", "answer") or _nbgrader_flag(cell, "solution")


def is_check(cell: NotebookNode) -> bool:
    """Whether the cell is a check that students see."""
    if cell.cell_type != "code" or is_answer(cell) or has_tag(cell, "hidden-check"):
        return False
    return has_tag(cell, "check") or _nbgrader_flag(cell, "grade")


def is_assignment(cells: Cells) -> bool:
    """Whether the notebook's solutions are for its teacher alone."""
    return any(has_tag(cell, "assignment") for cell in cells)


def checks_by_solution(cells: Cells) -> dict[int, NotebookNode]:
    """The check that follows each code solution, by the index of that solution."""
    checks = {}
    for index, (cell, following) in enumerate(itertools.pairwise(cells)):
        if cell.cell_type == "code" and has_tag(cell, "solution") and has_tag(following, "check"):
            checks[index] = following
    return checks


def stubs(cells: Cells) -> dict[int, str]:
    """The stub of each solution that has a check, by the index of that solution."""
    found = {}
    for index in checks_by_solution(cells):
        all_checks = "\n".join(cell.source for cell in _checks_after(index, cells))
        found[index] = stub(cells[index].source, all_checks)
    return found


def probes(cells: Cells) -> dict[int, str]:
    """For each of those solutions, code that raises unless its checks fail on its stub."""
    found = {}
    for index, its_stub in stubs(cells).items():
        first, *others = _checks_after(index, cells)
        hidden = [cell.source for cell in others if has_tag(cell, "hidden-check")]
        found[index] = _PROBE.format(stub=its_stub, checks=[first.source, *hidden])
    return found


def _checks_after(index: int, cells: Cells) -> list[NotebookNode]:
    following = cells[index + 1 :]
    return list(itertools.takewhile(lambda cell: has_tag(cell, "check", "hidden-check"), following))


def _title(cell: NotebookNode) -> str:
    return cell.source.partition("\n")[0].strip("#* ")


def _is_heading(cell: NotebookNode, given_headings: Collection[str] = ()) -> bool:
    if cell.cell_type != "markdown" or not cell.source.startswith("#"):
        return False
    return not given_headings or _title(cell) in given_headings


def _is_question(cell: NotebookNode, given_headings: Collection[str]) -> bool:
    if cell.cell_type != "markdown" or is_answer(cell):
        return False
    if has_tag(cell, "exercise"):
        return True
    return _is_heading(cell, given_headings) and bool(_EXERCISE_HEADING.match(cell.source))


def _nbgrader_flag(cell: NotebookNode, flag: str) -> bool:
    return bool(cell.metadata.get("nbgrader", {}).get(flag))


def _unused_name(heading: str, earlier: list[Exercise]) -> str:
    taken = {exercise.name for exercise in earlier}
    name = heading
    part = 1
    while name in taken:
        part += 1
        name = f"{heading}, part {part}"
    return name


def _until_the_next_section(
    cells: list[NotebookNode], given_headings: Collection[str]
) -> list[NotebookNode]:
    """An exercise goes on past its last answer or check, since students add cells there."""
    end = 1
    for index, cell in enumerate(cells):
        if is_answer(cell) or is_check(cell):
            end = index + 1
    while end < len(cells) and not _starts_a_section(cells[end], given_headings):
        end += 1
    return cells[:end]


def _starts_a_section(cell: NotebookNode, given_headings: Collection[str]) -> bool:
    return _is_heading(cell, given_headings) or has_tag(cell, "quick-questions")
