"""Whether each exercise of a student's notebook is right, wrong or not attempted."""

import functools
import itertools
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from nbformat import NotebookNode

from lipbook.locations import SHIPPED
from lipbook.publish.course.plans import Plan, Trial, short_plan, whole_plan
from lipbook.publish.course.running import Failure, run_steps
from lipbook.publish.exercises import Exercise, exercises, is_answer, is_check
from lipbook.publish.names import names_read, names_set
from lipbook.publish.sources import has_tag, pages, read_notebook
from lipbook.publish.stubs import is_attempt, is_stub, names_to_write, names_written
from lipbook.publish.student import WRITE_HERE, AsIssued

_PLACEHOLDERS = (WRITE_HERE, "YOUR ANSWER HERE")  # ours and nbgrader's


class Status(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    BLANK = "not attempted"
    ANSWERED = "answered"  # in words, which only a person can judge
    UNCHECKED = "not checked"


@dataclass
class Verdict:
    """What became of one exercise."""

    exercise: str
    has_check: bool
    status: Status
    hint: str = ""
    note: str = ""  # on an edited check, a misplaced answer, or a fault in an earlier one


def check_notebook(path: Path, book: Path, seconds: float) -> list[Verdict]:
    """Judge each exercise. This runs the notebook's code, and gives each answer `seconds`.

    A handout remembers its checks. For a notebook that does not, those of `book` are tried too.
    """
    notebook = read_notebook(path)
    issued = AsIssued.of(notebook)
    verdicts = {}
    trials = []
    found = exercises(notebook.cells, issued.headings)
    for exercise in found:
        trial = _trial(exercise, issued, book)
        verdicts[exercise.name] = _without_running(trial, issued)
        if verdicts[exercise.name].status == Status.UNCHECKED and trial.can_run:
            trials.append(trial)
    if trials:
        plan, failures = _run(notebook, trials, path.resolve().parent, seconds)
        for trial in trials:
            verdict = verdicts[trial.exercise.name]
            verdict.status, verdict.hint = _judge(trial, plan, failures)
            if verdict.status == Status.WRONG:
                notes = verdict.note.splitlines()
                notes += _misplaced(trial.exercise, issued)
                notes += _earlier_faults(trial.exercise, found, verdicts)
                verdict.note = "\n".join(notes)
    for name, check in issued.checks.items():
        if name not in verdicts:
            verdicts[name] = Verdict(name, bool(check), Status.BLANK, note="Its heading is gone.")
    return list(verdicts.values())


def _trial(exercise: Exercise, issued: AsIssued, book: Path) -> Trial:
    """The exercise with the checks that we have most reason to trust."""
    if exercise.name in issued.checks:
        return Trial(exercise, issued.checks[exercise.name])
    own = exercise.check if _tests_the_answer(exercise) else ""
    original = _in_the_book(exercise, book)
    if original is None or not original.check or original.check == own:
        return Trial(exercise, own)
    # The book's version may be newer, so take along the cells that prepare its arrays.
    code = [cell for cell in original.cells if cell.cell_type == "code"]
    preparation = [cell.source for cell in code[: _first_answer(code)]]
    return Trial(exercise, own, books_check="\n".join([*preparation, original.check]))


def _first_answer(cells: list[NotebookNode]) -> int:
    return next((index for index, cell in enumerate(cells) if is_answer(cell)), 0)


def _tests_the_answer(exercise: Exercise) -> bool:
    """A check that was cut down to `pass` or a `print` would pass anything."""
    asked_for = set(names_read(exercise.check))
    if not any(is_answer(cell) for cell in exercise.cells):  # then the answer could be anywhere
        return bool(asked_for - {"print"})
    defined = set()
    for cell in exercise.work:
        defined.update(names_set(cell.source))
    # An answer that defines nothing, as after a syntax error, is for the check to refuse.
    return bool(asked_for & defined) or bool(asked_for - {"print"} and not defined)


def _in_the_book(exercise: Exercise, book: Path) -> Exercise | None:
    """The book's exercise with the same question, word for word."""
    found = _questions(book).get(_question(exercise))
    if found and any(has_tag(cell, "solution") for cell in found.cells):
        return found
    # A book with no solutions may be the student's own handout, edits and all.
    return _questions(SHIPPED).get(_question(exercise))


@functools.cache
def _questions(book: Path) -> dict[str, Exercise]:
    found = {}
    for path in pages(book):
        if path.suffix == ".ipynb" and path.is_file():
            for exercise in exercises(read_notebook(path).cells):
                found[_question(exercise)] = exercise
    return found


def _question(exercise: Exercise) -> str:
    return " ".join(exercise.cells[0].source.split())


def _without_running(trial: Trial, issued: AsIssued) -> Verdict:
    """The verdict on a blank or written answer. Code that is worth running is "not checked"."""
    exercise = trial.exercise
    if exercise.name in issued.checks:
        has_check = trial.can_run
    else:  # its check may have been deleted
        has_check_cell = any(is_check(cell) for cell in exercise.cells)
        has_check = trial.can_run or has_check_cell or "(code)" in exercise.name
    written = [cell for cell in _students_cells(exercise, issued) if not _is_blank(cell)]
    if has_check:
        written = _attempts(written, trial)
    else:  # a student may have played with the experiment that the question comes with
        written = [cell for cell in written if cell.cell_type != "code" or cell in exercise.work]

    verdict = Verdict(exercise.name, has_check, Status.UNCHECKED)
    if not written:
        verdict.status = Status.BLANK
    elif not has_check:
        verdict.status = Status.ANSWERED
    elif not trial.can_run:
        verdict.hint = "Its check is gone, or does not use the answer."
    elif exercise.name in issued.checks and trial.check.split() != exercise.check.split():
        verdict.note = "Its check was edited or deleted, so the original was run."
    return verdict


def _students_cells(exercise: Exercise, issued: AsIssued) -> list[NotebookNode]:
    """The cells that may hold an answer. Only a handout can tell those above the stub from ours."""
    if exercise.name not in issued.checks:
        return exercise.work
    found = []
    for index, cell in enumerate(exercise.cells):
        is_given = index == 0 or cell.source in issued.given_cells
        if is_answer(cell) or not is_given:
            found.append(cell)
    return found


def _attempts(cells: list[NotebookNode], trial: Trial) -> list[NotebookNode]:
    """The code cells, apart from scratch work beside a stub that is still to be filled in."""
    code = [cell for cell in cells if cell.cell_type == "code"]
    unwritten = set()
    written = set()
    for cell in trial.exercise.cells:
        if is_answer(cell) and cell.cell_type == "code":
            unwritten.update(names_to_write(cell.source))
            written.update(names_written(cell.source))
    if not unwritten:
        return code
    wanted = unwritten | written.intersection(names_read(trial.check))
    return [cell for cell in code if is_attempt(cell.source, wanted)]


def _misplaced(exercise: Exercise, issued: AsIssued) -> list[str]:
    """Notes on answers that the check never meets: above the stub, or in or below the check."""
    written = set()
    for cell in _students_cells(exercise, issued):
        if cell.cell_type == "code":
            written.update(names_written(cell.source))
    still_stubs: set[str] = set()
    for cell in itertools.takewhile(lambda cell: not is_check(cell), exercise.cells):
        if cell.cell_type == "code":
            still_stubs.update(names_to_write(cell.source))
            still_stubs.difference_update(names_written(cell.source))
    return [
        f"Cells run from the top, so the check meets the stub of {name}. Put yours in its place."
        for name in sorted(written & still_stubs)
    ]


def _earlier_faults(
    exercise: Exercise, all_exercises: list[Exercise], verdicts: dict[str, Verdict]
) -> list[str]:
    """Notes on the wrong answers that this one builds on, since they make its hint mislead."""
    used = set()
    for cell in exercise.work:
        if cell.cell_type == "code":
            used.update(names_read(cell.source))
    notes = []
    for earlier in all_exercises:
        if earlier.start < exercise.start and verdicts[earlier.name].status == Status.WRONG:
            answer = "\n".join(cell.source for cell in earlier.work if cell.cell_type == "code")
            if used & names_written(answer):
                notes.append(f"It builds on {earlier.name}, so put that right first.")
    return notes


def _is_blank(cell: NotebookNode) -> bool:
    if cell.cell_type == "code":
        return is_stub(cell.source)
    text = cell.source
    for placeholder in _PLACEHOLDERS:
        text = text.replace(placeholder, "")
    return not text.strip()


def _run(
    notebook: NotebookNode, trials: list[Trial], folder: Path, seconds: float
) -> tuple[Plan, dict[int, Failure]]:
    """Run the exercises alone if they can do without the rest of the notebook."""
    plan = short_plan(notebook, trials, seconds)
    if plan:
        failures = run_steps(plan.steps, folder)
        if not any(failure.lacks_something for failure in failures.values()):
            return plan, failures
    plan = whole_plan(notebook, trials, seconds)
    return plan, run_steps(plan.steps, folder)


def _judge(trial: Trial, plan: Plan, failures: dict[int, Failure]) -> tuple[Status, str]:
    places = plan.places[trial.exercise.name]
    for index in places.answers:
        if index in failures:
            return Status.WRONG, _hint(failures[index])

    checks = [places.check] if trial.check else []
    if places.books_check is not None:
        checks.append(places.books_check)
    results = [failures.get(index) for index in checks]
    telling = [result for result in results if _tells_of_the_answer(result)]
    faults = [result for result in telling or results if result]
    if not faults:
        return Status.RIGHT, ""
    if not telling and not trial.check:
        return Status.UNCHECKED, "Its check is gone, and the book's does not fit it."
    failure = faults[0]

    # A cell that failed earlier is the likelier cause, the student's own first.
    own_failures = [failures[index] for index in places.work if index in failures]
    if own_failures and (failure.lacks_something or failure.outcome == "unsolved"):
        return Status.WRONG, _hint(own_failures[0])
    given_failures = [index for index in places.givens if index in failures]
    if given_failures and failure.lacks_something:
        cause = failures[given_failures[0]].message
        return Status.UNCHECKED, f"A cell above the exercise failed:\n{cause}"
    return Status.WRONG, _hint(failure)


def _tells_of_the_answer(result: Failure | None) -> bool:
    """A check that itself lacks a variable does not, and leaves the verdict to the other check."""
    return result is None or result.in_students_code or not result.lacks_something


def _hint(failure: Failure) -> str:
    if failure.outcome == "unsolved":
        return f"It reaches code that is not written yet. {failure.message}".strip()
    return failure.message.rstrip() or "The check failed, and gives no hint."
