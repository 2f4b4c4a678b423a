"""The pages that a book's table of contents lists, and the cells of those that are notebooks."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from sphinx_external_toc.parsing import MalformedError, parse_toc_yaml
from yaml import YAMLError

from lipbook.checks import check_choice

PAGE_SUFFIXES = (".ipynb", ".md", ".rst")


def pages(root: Path) -> list[Path]:
    """The source files that `_toc.yml` lists, in its order."""
    try:
        site_map = parse_toc_yaml(root / "_toc.yml")
    except (MalformedError, YAMLError) as error:
        raise ValueError(f"{root / '_toc.yml'} is malformed: {error}") from error

    def page_and_children(name: str) -> list[Path]:
        paths = [_source_file(root, name)]
        for child in site_map[name].child_files():
            paths += page_and_children(child)
        for pattern in site_map[name].child_globs():
            paths += _matching_pages(root, pattern)
        return paths

    return list(dict.fromkeys(page_and_children(site_map.root.docname)))


def find_page(name: str, root: Path) -> Path:
    """A page by its name, its number or both, or a notebook by its path."""
    if name.endswith(".ipynb") and Path(name).is_file():
        return Path(name).resolve()
    candidates = [*pages(root), *root.glob("notebooks/*.ipynb")]
    known = {path.stem: path for path in candidates}
    name = name.removesuffix(".ipynb")
    if name not in known:
        for stem, path in known.items():
            if _is_short_for(name, stem):
                return path
    check_choice("chapter", name, known)
    return known[name]


def read_notebook(path: Path) -> NotebookNode:
    """The notebook at `path`, in format 4."""
    try:
        notebook = nbformat.reads(path.read_text("utf-8-sig"), as_version=4)
    # nbformat raises the last two on JSON that has the wrong shape.
    except (ValueError, nbformat.ValidationError, AttributeError, TypeError) as error:
        raise ValueError(f"{path} is not a notebook: {error}") from error
    for number, cell in enumerate(notebook.cells, 1):  # nbformat only logs such a fault
        if "cell_type" not in cell or not isinstance(cell.get("source"), str):
            raise ValueError(f"{path} is damaged: cell {number} has no type or no source")
    return notebook


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def has_tag(cell: NotebookNode, *tags: str) -> bool:
    """Whether the cell has any of the tags."""
    return any(tag in tags for tag in cell.metadata.get("tags", ()))


def outputs(cells: Iterable[NotebookNode], media_type: str) -> list[Any]:
    """Everything of one type, such as "text/html", that the cells displayed."""
    found = []
    for cell in cells:
        for output in cell.get("outputs", []):
            if media_type in output.get("data", {}):
                found.append(output.data[media_type])
    return found


def _source_file(root: Path, name: str) -> Path:
    """The file behind an entry of `_toc.yml`, which may leave out the suffix."""
    for suffix in PAGE_SUFFIXES:
        if (root / f"{name}{suffix}").is_file():
            return root / f"{name}{suffix}"
    return root / name


def _matching_pages(root: Path, pattern: str) -> list[Path]:
    """The pages behind a `glob` entry of `_toc.yml`."""
    paths: list[Path] = []
    for suffix in PAGE_SUFFIXES:
        paths += root.glob(pattern + suffix)
    return sorted(paths)


def _is_short_for(name: str, stem: str) -> bool:
    """Whether `name` is the number or the title in `stem`, as 3, 03 and hmm are in 03_hmm."""
    number, _, title = stem.partition("_")
    if not number.isdecimal():
        return False
    if name.isdecimal():
        return int(name) == int(number)
    return name == title
