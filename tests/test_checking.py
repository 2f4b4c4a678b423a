import json

import nbformat
import pytest
from click.testing import CliRunner
from tiny import code, prose, snapshot, write_book, write_cells

from lipbook.cli import main
from lipbook.publish.course.handout import of_the_book
from lipbook.publish.student import student_edition

RIGHT = "def double(x):\n    return 2 * x"
WRONG = "def double(x):\n    return x"
CHECK = "assert double(3) == 6, 'Twice three is six'"


def exercise(number, check=CHECK):
    heading = prose(f"### Exercise {number} (code)\n\nDouble it.", "exercise")
    return [heading, code(RIGHT, "solution"), code(check, "check")]


def written(number):
    return [prose(f"### Exercise {number} (derive)", "exercise"), prose("Proof", "solution")]


def handout(path, cells, answers=()):
    """The student edition of `cells`, with these answers in turn. None leaves one as it is."""
    notebook = student_edition(nbformat.read(write_cells(path, [prose("# Title"), *cells]), 4))
    places = [cell for cell in notebook.cells if "answer" in cell.metadata.tags]
    for cell, answer in zip(places, answers, strict=False):
        if answer is not None:
            cell.source = answer
    nbformat.write(notebook, path)
    return notebook


def check(*arguments):
    result = CliRunner().invoke(main, ["check", *map(str, arguments)], catch_exceptions=False)
    return result.exit_code, result.output


def verdicts(*arguments):
    status, output = check("--json", *arguments)
    return status, [found for report in json.loads(output) for found in report["exercises"]]


def test_no_answer_hides_another(tmp_path):
    path = tmp_path / "03_hmm (1).ipynb"
    answers = {
        WRONG: ("wrong", "Twice three is six"),
        "def double(x:\n    return": ("wrong", "SyntaxError"),
        "def double(x):\n    return x / 0": ("wrong", "return x / 0"),
        "def double(x):\n    while True:\n        print(x)": ("wrong", "endless loop"),
        "import os\nos._exit(1)": ("wrong", "Python itself ended"),
        "x = input()": ("wrong", "EOFError"),
        "def double(x):\n    y = 2 * x\n    raise NotImplementedError": ("wrong", "not written"),
        None: ("not attempted", ""),
        "def double(x):\n    pass  # later": ("not attempted", ""),
        f"%matplotlib inline\n%time 1\n{RIGHT}\ndisplay(double(1))": ("right", ""),
    }
    cells = []
    for number in range(len(answers)):
        cells += exercise(number)
    handout(path, cells, answers)
    before = snapshot(tmp_path)
    status, found = verdicts(path, "--timeout", 2)
    assert status == 1
    for verdict, (expected, hint) in zip(found, answers.values(), strict=True):
        assert verdict["status"] == expected and hint in verdict["hint"]
    assert snapshot(tmp_path) == before


def test_the_exit_status_and_the_report(tmp_path):
    cells = [*written(1), *exercise(2)]
    handout(tmp_path / "blank.ipynb", cells)
    handout(tmp_path / "right.ipynb", cells, ["By induction.", RIGHT])
    (tmp_path / "damaged.ipynb").write_text("{")
    (tmp_path / "list.ipynb").write_text("[]")
    assert check(tmp_path / "blank.ipynb")[0] == 3
    status, output = check(tmp_path / "right.ipynb")
    assert status == 0
    assert "Exercise 1 (derive): answered (for a person to judge)" in output
    assert "Exercise 2 (code): right" in output
    names = ["damaged", "absent", "list", "blank"]
    status, output = check(*[tmp_path / f"{name}.ipynb" for name in names])
    assert status == 2
    assert "is not a notebook" in output and "3 unreadable, 2 not attempted" in output


def test_a_written_answer_counts_wherever_it_is_but_the_teachers_text_does_not(tmp_path):
    path = tmp_path / "a.ipynb"
    cells = [*written(1), *written(2), prose("That was the last."), *written(3), *written(4)]
    notebook = handout(path, cells)
    notebook.cells.insert(3, prose("It follows from (3.4)."))
    del notebook.cells[-2:]
    nbformat.write(notebook, path)
    status, found = verdicts(path)
    assert [verdict["status"] for verdict in found] == ["answered"] + 3 * ["not attempted"]
    assert status == 3


def test_a_handout_remembers_its_checks(tmp_path):
    path = tmp_path / "a.ipynb"
    notebook = handout(path, [*exercise(1), *exercise(2), *exercise(3)], [WRONG, WRONG, RIGHT])
    notebook.cells[3].source = "assert double(3) == 3"
    del notebook.cells[9], notebook.cells[6]
    nbformat.write(notebook, path)
    _, found = verdicts(path)
    assert [verdict["status"] for verdict in found] == ["wrong", "wrong", "right"]
    assert all("the original was run" in verdict["note"] for verdict in found)


def test_a_handout_that_remembers_nothing_is_held_to_the_books_checks(tmp_path, monkeypatch):
    write_book(tmp_path / "book", "01_a")
    newer = exercise(3, "assert double(only_in_this_version) == 6")
    write_cells(tmp_path / "book" / "notebooks" / "01_a.ipynb", [*exercise(1), *newer])
    monkeypatch.chdir(tmp_path / "book")
    path = tmp_path / "a.ipynb"
    notebook = handout(path, [*exercise(1), *exercise(2), *exercise(3)], [WRONG, WRONG, RIGHT])
    del notebook.metadata["lipbook_issued"]
    notebook.cells[3].source = "assert double(3) == 3"
    notebook.cells[6].source = "print('double is right')"
    nbformat.write(notebook, path)
    _, found = verdicts(path)
    assert [verdict["status"] for verdict in found] == ["wrong", "not checked", "right"]


@pytest.mark.parametrize(
    ("above", "answer", "runs_all", "expected"),
    [
        ("factor = 2", "def double(x):\n    return helper.TWO * x", False, "right"),
        ("factor = 2", "def double(x):\n    return factor * x", True, "right"),
        ("factor = 1 / 0", "def double(x):\n    return factor * x", True, "not checked"),
    ],
)
def test_the_chapter_runs_only_if_it_is_needed(tmp_path, above, answer, runs_all, expected):
    (tmp_path / "helper.py").write_text("TWO = 2")
    cells = [code("import helper"), code("open('ran', 'w').close()"), code(above), *exercise(1)]
    handout(tmp_path / "a.ipynb", cells, [answer])
    _, [verdict] = verdicts(tmp_path / "a.ipynb")
    assert verdict["status"] == expected
    assert (tmp_path / "ran").exists() == runs_all


def test_an_answer_is_found_above_its_place_and_under_a_students_own_heading(tmp_path):
    path = tmp_path / "a.ipynb"
    cells = [*written(1), *written(2), *exercise(3), *written(4), prose("## Notes"), prose("Ours")]
    notebook = handout(path, cells, [None, None, RIGHT])
    notebook.cells.insert(6, prose("### Exercise 3, second try"))
    notebook.cells.insert(5, prose("### My answer\n\nBy induction."))
    notebook.cells.insert(2, prose("It follows from (3.4)."))
    nbformat.write(notebook, path)
    status, found = verdicts(path)
    expected = ["answered", "answered", "right", "not attempted"]
    assert [verdict["status"] for verdict in found] == expected
    assert status == 0


def test_scratch_work_beside_a_stub_is_no_attempt(tmp_path):
    path = tmp_path / "a.ipynb"
    notebook = handout(path, [*exercise(1), *exercise(2)])
    notebook.cells.append(code("x = 2 * 3\nx"))
    notebook.cells[2].source += "\nprint('later')"
    nbformat.write(notebook, path)
    status, found = verdicts(path)
    assert [verdict["status"] for verdict in found] == 2 * ["not attempted"]
    assert status == 3


def test_an_answer_that_the_check_never_meets_is_pointed_out(tmp_path):
    path = tmp_path / "a.ipynb"
    notebook = handout(path, [*exercise(1), *exercise(2), *exercise(3)])
    notebook.cells.insert(9, code(WRONG))  # between stub and check, which is a good place
    notebook.cells.insert(7, code(RIGHT))  # below the check
    notebook.cells.insert(2, code(RIGHT))  # above the stub
    nbformat.write(notebook, path)
    _, found = verdicts(path)
    assert [verdict["status"] for verdict in found] == 3 * ["wrong"]
    assert ["the stub of double" in verdict["note"] for verdict in found] == [True, True, False]


def test_a_fault_is_traced_to_the_answer_that_it_builds_on(tmp_path):
    fourfold = "def fourfold(x):\n    return double(double(x))"
    second = [prose("### Exercise 2"), code(fourfold, "solution")]
    cells = [*exercise(1), *second, code("assert fourfold(1) == 4", "check")]
    handout(tmp_path / "a.ipynb", cells, [WRONG, fourfold])
    _, found = verdicts(tmp_path / "a.ipynb")
    assert [verdict["note"] for verdict in found] == [
        "",
        "It builds on Exercise 1 (code), so put that right first.",
    ]


def test_given_text_is_no_answer_once_its_link_is_gone(tmp_path):
    write_book(tmp_path, "01_a")
    path = tmp_path / "notebooks" / "01_a.ipynb"
    write_cells(tmp_path / "notebooks" / "02_dropped.ipynb", [prose("# Dropped")])
    write_cells(path, [prose("# A"), *written(1), prose("See [the next](02_dropped.ipynb).")])
    (tmp_path / "issued.ipynb").write_bytes(of_the_book(tmp_path).contents[path])
    assert nbformat.read(tmp_path / "issued.ipynb", 4).cells[-1].source == "See the next."
    _, [verdict] = verdicts(tmp_path / "issued.ipynb")
    assert verdict["status"] == "not attempted"


def test_a_constant_is_an_attempt_though_the_class_is_still_a_stub(tmp_path):
    rows = "class Rows:\n    def count(self):\n"
    solution = code(f"N = 3\n{rows}        return N", "solution")
    cells = [prose("### Exercise 1"), solution, code("assert N == Rows().count()", "check")]
    handout(tmp_path / "a.ipynb", cells, [f"N = 3\n{rows}        pass"])
    _, [verdict] = verdicts(tmp_path / "a.ipynb")
    assert verdict["status"] == "wrong"
