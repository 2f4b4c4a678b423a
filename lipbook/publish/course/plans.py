"""Which cells of a student's notebook must run before its answers can be judged."""

from dataclasses import dataclass, field

from nbformat import NotebookNode

from lipbook.publish.course.running import Step
from lipbook.publish.exercises import Exercise, exercises, is_answer, is_check
from lipbook.publish.live.runner import THE_CHECK, YOUR_CODE
from lipbook.publish.names import imports, names_read, names_set
from lipbook.publish.sources import has_tag
from lipbook.publish.student import AsIssued

# A chapter's own cells may train models, so they get this many times as long as an answer.
_PATIENCE = 10


@dataclass
class Trial:
    """An exercise, its check, and the book's version of the check if that should pass as well."""

    exercise: Exercise
    check: str
    books_check: str = ""

    @property
    def can_run(self) -> bool:
        return bool(self.check or self.books_check)

    @property
    def position(self) -> int:
        """The index of the cell after which the check runs: the check's own, or else the last."""
        cells = self.exercise.cells
        checks = [index for index, cell in enumerate(cells) if is_check(cell)]
        last = checks[-1] if checks else len(cells) - 1
        return self.exercise.start + last


@dataclass
class Places:
    """Where the parts of one exercise are among a plan's steps."""

    givens: list[int]  # everything before the check that is no student's work
    work: list[int]
    answers: list[int]  # the part of the work that is in the cells meant for it
    check: int
    books_check: int | None = None


@dataclass
class Plan:
    steps: list[Step] = field(default_factory=list)
    places: dict[str, Places] = field(default_factory=dict)  # by the exercise's name

    def add(self, name: str, source: str, seconds: float) -> int:
        self.steps.append(Step(name, source, seconds))
        return len(self.steps) - 1


def whole_plan(notebook: NotebookNode, trials: list[Trial], seconds: float) -> Plan:
    """Every cell, down to the last check."""
    return _plan(notebook, _code(notebook, trials), trials, seconds)


def short_plan(notebook: NotebookNode, trials: list[Trial], seconds: float) -> Plan | None:
    """The code exercises and their imports alone, or None if they use any other cell's variable."""
    code = _code(notebook, trials)
    in_exercises: set[int] = set()
    tried = {trial.exercise.name for trial in trials}
    for exercise in exercises(notebook.cells, AsIssued.of(notebook).headings):
        if exercise.check or exercise.name in tried:
            in_exercises.update(range(exercise.start, exercise.start + len(exercise.cells)))
    checks = {trial.position: f"{trial.check}\n{trial.books_check}" for trial in trials}

    chosen = {}
    needed: set[str] = set()  # what the cells below read, and must find already set
    for index in reversed(range(max(checks) + 1)):
        needed.update(names_read(checks.get(index, "")))
        source = code.get(index, "")
        if index in in_exercises:
            chosen[index] = source
            needed.difference_update(names_set(source))
            needed.update(names_read(source))
            continue
        statements = imports(source)
        provided = [name for name in names_set(source) if name in needed]
        if any(name not in statements for name in provided):
            return None
        chosen[index] = "".join(statements[name] for name in provided)
    return _plan(notebook, chosen, trials, seconds)


def _code(notebook: NotebookNode, trials: list[Trial]) -> dict[int, str]:
    """The source of each code cell by its index, apart from the checks of `trials`."""
    code = {}
    for index, cell in enumerate(notebook.cells):
        if cell.cell_type == "code" and not has_tag(cell, "hidden-check"):
            code[index] = cell.source
    for trial in trials:
        for index, cell in enumerate(trial.exercise.cells, trial.exercise.start):
            if is_check(cell):
                del code[index]
    return code


def _plan(
    notebook: NotebookNode, code: dict[int, str], trials: list[Trial], seconds: float
) -> Plan:
    students_cells: set[int] = set()  # by identity, since two cells may be equal
    for exercise in exercises(notebook.cells, AsIssued.of(notebook).headings):
        students_cells.update(id(cell) for cell in exercise.work)
    trial_at = {trial.position: trial for trial in trials}

    plan = Plan()
    givens = []
    work = {}  # the step of each of the student's cells, by the cell's index
    for index, cell in enumerate(notebook.cells[: max(trial_at) + 1]):
        source = code.get(index)
        if source and id(cell) in students_cells:
            work[index] = plan.add(f"{YOUR_CODE} in cell {index + 1}", source, seconds)
        elif source and is_check(cell):  # of a blank exercise; a later one may use its arrays
            plan.add(THE_CHECK, source, seconds)
        elif source:
            givens.append(plan.add(f"cell {index + 1}", source, _PATIENCE * seconds))
        if index in trial_at:
            trial = trial_at[index]
            own = [position for position in work if position >= trial.exercise.start]
            plan.places[trial.exercise.name] = Places(
                givens=list(givens),
                work=[work[position] for position in own],
                answers=[work[position] for position in own if is_answer(notebook.cells[position])],
                check=plan.add(THE_CHECK, trial.check, seconds),
            )
            if trial.books_check:
                step = plan.add(THE_CHECK, trial.books_check, seconds)
                plan.places[trial.exercise.name].books_check = step
    return plan
