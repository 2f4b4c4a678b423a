"""The book's own code exercises, tried without their chapters."""

import pytest

from lipbook.locations import SHIPPED
from lipbook.publish.course.editions import for_nbgrader
from lipbook.publish.course.plans import Trial, short_plan
from lipbook.publish.exercises import exercises, probes
from lipbook.publish.names import imports
from lipbook.publish.sources import code_cells, has_tag, read_notebook

NOTEBOOKS = sorted(SHIPPED.glob("notebooks/*.ipynb"))[1:]  # the game has no exercises


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_both_checks_fail_on_the_stub_and_pass_on_the_solution(path):
    notebook = read_notebook(path)
    with_code = [exercise for exercise in exercises(notebook.cells) if exercise.check]
    trials = [Trial(exercise, exercise.check) for exercise in with_code]
    assert short_plan(notebook, trials, seconds=1), "`lipbook check` would run the whole chapter"

    namespace = {"__name__": __name__}
    exec("".join(imports(code_cells(notebook)[0].source).values()), namespace)
    stub_trials = probes(notebook.cells)
    for exercise in with_code:
        assert has_tag(exercise.cells[-1], "hidden-check")
        for index, cell in enumerate(exercise.cells, exercise.start):
            exec(stub_trials.get(index, ""), namespace)
            if cell.cell_type == "code":
                exec(cell.source, namespace)


def test_each_chapter_with_exercises_is_an_assignment_that_needs_no_other_file():
    course = for_nbgrader(SHIPPED)
    assert list(course.files) == [f"source/{path.stem}/{path.name}" for path in NOTEBOOKS]
    assert course.warnings == []
