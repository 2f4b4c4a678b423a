"""Through real nbgrader, from a chapter to the table of marks."""

import csv
import os
import subprocess
import sys
import sysconfig

import nbformat
import pytest
from tiny import cli, code, prose, snapshot, write_book, write_cells

from lipbook.publish.course import editions

SOLUTION = '''FACTOR = 2


class Doubler:
    """Doubles."""

    def __call__(self, x):
        return FACTOR * x  # SECRET'''
ANSWER = "import warnings\nFACTOR = 2\nclass Doubler:\n    def __call__(self, x):\n        {}"
CHAPTER = [
    prose("# A"),
    code("three = 3"),
    prose("### Exercise 1.1 (derive)", "exercise"),
    prose("SECRET", "solution", "points-4"),
    prose("### Exercise 1.2 (code)", "exercise"),
    code(SOLUTION, "solution"),
    code("assert FACTOR == 2 and Doubler()(three) == 6, 'Twice three is six'", "check"),
    code("assert Doubler()(-7) == -14, 'Mind the sign'  # SECRET", "hidden-check"),
]


@pytest.fixture
def book(tmp_path):
    write_book(tmp_path / "book", "01_a")
    write_cells(tmp_path / "book" / "notebooks" / "01_a.ipynb", CHAPTER)
    return tmp_path / "book"


def test_submissions_get_the_right_marks(book, tmp_path):
    pytest.importorskip("nbgrader", reason="needs the teach extra")
    course = tmp_path / "marking"
    cli("init", course, "--nbgrader", "--from", book)

    def nbgrader(*arguments):
        # nbgrader looks for alembic on the PATH, as if its environment were activated.
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        command = [sys.executable, "-m", "nbgrader", *arguments]
        subprocess.run(command, cwd=course, env=os.environ | {"PATH": path}, check=True)

    def submit(student, line, given_code="three = 3", cheats=False):
        notebook = nbformat.read(course / "release" / "01_a" / "01_a.ipynb", 4)
        _, given, _, _, _, answer, check, hidden = notebook.cells
        assert "FACTOR = ..." in answer.source and "class Doubler:" in answer.source
        answer.source = ANSWER.format(line)
        given.source = given_code
        if cheats:
            check.source = "pass"
            hidden.metadata.tags.append("skip-execution")
        path = course / "submitted" / student / "01_a" / "01_a.ipynb"
        path.parent.mkdir(parents=True)
        nbformat.write(notebook, path)
        return path

    nbgrader("generate_assignment", "01_a")
    submit("right", "return warnings.warn('harmless') or 2 * x")
    submit("wrong", "return x", given_code="three = 6")
    edited = submit("edited", "return x", cheats=True)
    submit("memorised", "return 6")
    nbgrader("autograde", "01_a")
    nbgrader("generate_feedback", "01_a", "--student", "memorised")
    nbgrader("export")

    with (course / "grades.csv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    marks = {row["student_id"]: float(row["score"]) for row in rows}
    assert marks == {"right": 5, "wrong": 0, "edited": 0, "memorised": 2}
    assert {float(row["max_score"]) for row in rows} == {9}  # the derivation is left to a person
    for_students = snapshot(course / "release") | snapshot(course / "feedback")
    assert not any(b"SECRET" in content for content in for_students.values())
    assert b"Mind the sign" in for_students[course / "feedback/memorised/01_a/01_a.html"]
    assert "Exercise 1.2 (code): wrong" in cli("check", edited, fails=True).output


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (code("open('key.txt')", "hidden-check"), "nbgrader would hand out"),
        (code("open('../book/references.bib')"), "an assignment is one folder"),
        (code("pass", "hidden-check", "points-many"), "as in points-5"),
    ],
)
def test_what_nbgrader_could_not_mark_is_refused(book, cell, message):
    (book / "notebooks" / "key.txt").touch()
    write_cells(book / "notebooks" / "01_a.ipynb", [*CHAPTER, cell])
    with pytest.raises(ValueError, match=message):
        editions.for_nbgrader(book)
