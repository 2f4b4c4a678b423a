"""The conventions that keep the committed notebooks runnable, and clean in stock JupyterLab."""

import ast
import itertools
import re
from collections import defaultdict

import nbformat
import papermill
import pytest

from lipbook.locations import SHIPPED
from lipbook.publish.declarations import declared
from lipbook.publish.sources import has_tag, pages, read_notebook
from lipbook.publish.student import student_edition

NOTEBOOKS = sorted(SHIPPED.glob("notebooks/*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
CHAPTERS = [path for path in NOTEBOOKS if "capstone" not in path.stem]  # that is an assignment
each_chapter = pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)


def test_the_contents_list_every_page():
    assert set(pages(SHIPPED)) == {SHIPPED / "index.md", *NOTEBOOKS, *SHIPPED.glob("book/*.md")}


@each_notebook
def test_plain_markdown_and_no_outputs(path):
    notebook = read_notebook(path)
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == "python3"
    assert notebook.cells[0].source.startswith("# ")
    for cell in notebook.cells:
        assert not cell.get("outputs") and not cell.get("execution_count")
        if cell.cell_type == "markdown":
            assert not re.search(r"(```|:::)\{|\{[a-z:]+\}`", cell.source), "MyST markup"


@each_notebook
def test_parameters_and_results(path):
    for tag in ("parameters", "results"):
        assert sum(has_tag(cell, tag) for cell in read_notebook(path).cells) == 1
    found = declared(path)
    assert {"corpus", "framing", "words", "speakers", "preset", "seed"} <= set(found)
    assert all(parameter.meaning for parameter in found.values())


@each_notebook
def test_papermill_lists_every_parameter_as_we_do(path, caplog):
    theirs = papermill.inspect_notebook(path)
    assert [record.message for record in caplog.records if record.levelname == "WARNING"] == []
    ours = declared(path)
    assert list(theirs) == list(ours)  # papermill calls any other name an unknown parameter
    for name, parameter in ours.items():
        assert theirs[name]["inferred_type_name"] == parameter.annotation
        assert ast.literal_eval(theirs[name]["default"]) == parameter.default
        assert theirs[name]["help"] == parameter.meaning


@each_chapter
def test_three_quick_questions_follow_the_take_aways_and_keep_their_answers(path):
    notebook = read_notebook(path)
    [take_aways] = [cell for cell in notebook.cells if cell.source.startswith("## Take-aways")]
    start = notebook.cells.index(take_aways) + 1
    questions = [cell for cell in notebook.cells if has_tag(cell, "quick-questions")]
    assert questions == notebook.cells[start : start + 3]
    for cell in questions:
        # Markdown inside HTML is rendered only after a blank line.
        question, answer = cell.source.split(
            '<details class="answer"><summary>Answer</summary>\n\n'
        )
        assert "?" in question
        assert answer.endswith(".\n\n</details>")
    assert student_edition(notebook).cells[start : start + 3] == questions


@each_chapter
def test_a_deck_has_the_figures_and_take_aways_and_no_solution(path):
    cells = read_notebook(path).cells
    deck = []
    for cell in cells:
        assert "slideshow" in cell.metadata, f"nbconvert would show {cell.source[:40]!r}"
        if cell.metadata.slideshow.slide_type != "skip":
            deck.append(cell)
    assert deck[0] == cells[0]
    assert any(re.search(r"plots\.(show|player)\(|show_claim\(", cell.source) for cell in deck)
    assert any(cell.source.startswith("## Take-aways") for cell in deck)
    assert sum(has_tag(cell, "quick-questions") for cell in deck) == 3
    for cell in deck:
        assert not has_tag(cell, "parameters", "results", "solution", "check", "hidden-check")
        assert not re.search(r"^import ", cell.source, re.MULTILINE)


def test_a_shared_parameter_has_one_type():
    types = defaultdict(set)
    for path in NOTEBOOKS:
        for name, parameter in declared(path).items():
            # Chapters may offer different choices: a build refuses one that any of them lacks.
            kind = re.sub(r"\w+Border", "Border", parameter.annotation)
            types[name].add(re.sub(r"^Optional\[(.*)\]$", r"\1", kind))
    assert {name: kinds for name, kinds in types.items() if len(kinds) > 1} == {}


@each_notebook
def test_solutions_are_folded_and_students_get_none(path):
    notebook = read_notebook(path)
    visible = [cell for cell in notebook.cells if not has_tag(cell, "hidden-check")]
    for cell, theirs in zip(visible, student_edition(notebook).cells, strict=True):
        if has_tag(cell, "solution"):
            assert cell.metadata.get("jupyter", {}).get("source_hidden")
            # JupyterLab shows the first line of a folded cell.
            assert cell.source.splitlines()[0] in ("# Solution", "**Solution**")
            assert "Solution" not in theirs.source
            assert not re.search(r"^\s*return\b", theirs.source, re.MULTILINE)


@pytest.mark.parametrize(
    "path",
    [path for path in NOTEBOOKS if int(path.name[:2]) not in (0, 13, 14)],
    ids=lambda p: p.stem,
)
def test_method_chapters_have_exercises_to_predict_derive_and_code(path):
    cells = read_notebook(path).cells
    kinds = set()
    for index, (before, cell) in enumerate(itertools.pairwise(cells)):
        if has_tag(before, "exercise"):
            kinds |= set(re.findall(r"^### Exercise \d+\.\d+ \((\w+)\)", before.source))
            # One cell may stand between them, to prepare the arrays that a check needs.
            assert any(has_tag(later, "solution") for later in cells[index + 1 : index + 3])
        if has_tag(cell, "check"):  # so that every run tries it on the stub too
            assert has_tag(before, "solution") and before.cell_type == "code"
    assert kinds >= {"predict", "derive", "code"}
    assert any(has_tag(cell, "check") for cell in cells)
