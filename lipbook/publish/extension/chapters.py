"""From a notebook to the cells of its page, as their tags direct."""

import itertools
import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell
from sphinx.application import Sphinx

from lipbook.publish.exercises import checks_by_solution
from lipbook.publish.launch import Chapter
from lipbook.publish.live import markup
from lipbook.publish.sources import code_cells, has_tag
from lipbook.publish.student import public_edition

Cells = list[NotebookNode]

# A folded cell shows its first line in JupyterLab, so solutions begin with this one.
_SOLUTION_LABEL = re.compile(r"\A(# Solution|\*\*Solution\*\*)\n+")


def connect(app: Sphinx) -> None:
    app.connect("source-read", _prepare_notebook)


def is_notebook(app: Sphinx, docname: str) -> bool:
    return str(app.env.doc2path(docname)).endswith(".ipynb")


def _prepare_notebook(app: Sphinx, docname: str, source: list[str]) -> None:
    """Sphinx passes the page's text as a list of one item, so that it can be replaced."""
    if not is_notebook(app, docname):
        return
    if app.config.lipbook_executed:
        source[0] = Path(app.config.lipbook_executed, f"{docname}.ipynb").read_text("utf-8")
    notebook = public_edition(nbformat.reads(source[0], as_version=4))
    run_record = notebook.metadata.pop("papermill", {})
    values = run_record.get("parameters", {})
    chapter = Chapter(Path(app.srcdir), Path(app.env.doc2path(docname)), values)

    _hide_plumbing(code_cells(notebook))
    cells = _with_run_box(notebook.cells, chapter.box())
    cells = _with_editors(cells)
    cells = _with_solutions_folded(cells)
    for cell in cells:
        cell.metadata.pop("lipbook_givens", None)  # the editors carry them now
        if cell.cell_type == "markdown" and has_tag(cell, "screen-only"):
            cell.source = _marked_screen_only(cell.source)
    notebook.cells = cells
    source[0] = nbformat.writes(notebook)


def _hide_plumbing(code: Cells) -> None:
    for cell, following in itertools.pairwise(code):
        if has_tag(following, "parameters"):
            _fold(cell, "Imports")
            _fold(following, "Parameters")
    for cell in code:
        if has_tag(cell, "results"):
            cell.metadata.tags = ["results", "remove-input"]


def _fold(cell: NotebookNode, label: str) -> None:
    if not has_tag(cell, "remove-input"):
        cell.metadata.setdefault("tags", []).append("hide-input")
        cell.metadata.mystnb = {"code_prompt_show": label, "code_prompt_hide": label}


def _with_run_box(cells: Cells, box: str) -> Cells:
    """The box goes before the first code that the page shows, or else at the end."""
    for index, cell in enumerate(cells):
        shows_code = cell.cell_type == "code" and not has_tag(cell, "remove-input")
        if shows_code and index > 0:  # the box never opens the page
            return [*cells[:index], new_markdown_cell(box), *cells[index:]]
    return [*cells, new_markdown_cell(box)]


def _with_editors(cells: Cells) -> Cells:
    """An editor after each hand-sized case, and before the solution of each code exercise."""
    checks = checks_by_solution(cells)
    result: Cells = []
    for index, cell in enumerate(cells):
        result.append(cell)
        if not markup.runs_in_page(cell):
            continue
        if index in checks:
            place = len(result)
            while place > 0 and has_tag(result[place - 1], "solution"):  # it may be several cells
                place -= 1
            result.insert(place, new_markdown_cell(markup.exercise_html(cell, checks[index])))
        else:
            result.append(new_markdown_cell(markup.case_html(cell)))
    return result


def _with_solutions_folded(cells: Cells) -> Cells:
    """Each run of solution cells, with the check that follows it, inside one fold."""
    result = []
    for _, group in itertools.groupby(cells, lambda cell: has_tag(cell, "solution", "check")):
        members = list(group)
        if has_tag(members[0], "solution"):
            for cell in members:
                cell.source = _SOLUTION_LABEL.sub("", cell.source)
            start = new_markdown_cell('<details class="solution"><summary>Solution</summary>')
            members = [start, *members, new_markdown_cell("</details>")]
        result += members
    return result


def _marked_screen_only(markdown: str) -> str:
    """Mark text for the PDF to leave out. Text that starts a section takes the section along."""
    if markdown.startswith("#"):
        heading, _, rest = markdown.partition("\n")
        return f'{heading}\n\n<div class="screen-only-section"></div>\n\n{rest}'
    return f'<div class="screen-only">\n\n{markdown}\n\n</div>'
