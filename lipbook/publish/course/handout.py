"""What students get of a book: the pages in its contents, and the files that those pages use."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import nbformat

from lipbook.experiments import records
from lipbook.locations import SHIPPED
from lipbook.publish.course import mentions, opened
from lipbook.publish.names import imports, names_read, tree
from lipbook.publish.sources import code_cells, has_tag, pages, read_notebook
from lipbook.publish.student import change_prose, student_edition

_RESULTS = Path("book", "results")
_TEXT_SUFFIXES = (".md", ".rst", ".html", ".css")
_OUTPUT_FOLDERS = ("_site", "_build", "_runs", "_sweeps", "__pycache__")
_NBGRADER_FILES = ("source", "submitted", "autograded", "feedback", "gradebook.db")
NBGRADER_DELIMITER = re.compile(r"(BEGIN|END) (SOLUTION|HIDDEN TESTS|MARK SCHEME)")
_SOLUTION_IN_MARKDOWN = re.compile(r"^(:?tags:|\+\+\+).*\b(solution|hidden-check)\b", re.MULTILINE)


class Handout:
    """Files of the book at `root` as students may see them, each with the files that it uses."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.contents: dict[Path, bytes] = {}
        self.warnings: list[str] = []

    def add(self, path: Path, working_folder: Path | None = None) -> None:
        """Take a file. A module runs in the `working_folder` of the notebook that imports it."""
        if path in self.contents:
            return
        self.contents[path] = path.read_bytes()
        folder = working_folder or path.parent
        if path.suffix == ".ipynb":
            self._add_notebook(path)
        elif path.suffix == ".py":
            source = self.contents[path].decode("utf-8-sig", errors="replace")
            for place in {folder, path.parent}:
                self.add_used(opened.in_code([source], place), path, folder)
        elif path.suffix in _TEXT_SUFFIXES:
            text = self.contents[path].decode(errors="replace")
            if "{code-cell}" in text and _SOLUTION_IN_MARKDOWN.search(text):
                raise ValueError(f"{path} has solutions. Save it as .ipynb, so they can be removed")
            for place in {folder, path.parent}:  # an included page may count from either
                self.add_used(mentions.in_text(text, place, self.root), path, folder)

    def add_used(self, candidates: Iterable[Path], user: Path, working_folder: Path) -> None:
        """Take those that exist, unless they are of a kind that is never handed out."""
        for candidate in candidates:
            if not mentions.is_file(candidate):
                continue
            path = normalized(candidate)
            if path in self.contents:
                continue
            objection = _objection(path, self.root)
            if objection:
                self.warnings.append(f"{self.name(user)} uses {self.name(path)}, {objection}.")
            else:
                self.add(path, working_folder)

    def name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()

    def files(self) -> dict[str, bytes]:
        return {self.name(path): content for path, content in sorted(self.contents.items())}

    def _add_notebook(self, path: Path) -> None:
        notebook = student_edition(read_notebook(path))
        if any(NBGRADER_DELIMITER.search(cell.source) for cell in notebook.cells):
            raise ValueError(
                f"{path} has nbgrader's BEGIN and END lines, and what is between them would be "
                "handed out. Move that to cells tagged `solution` or `hidden-check`"
            )
        given = [cell.source for cell in code_cells(notebook) if not has_tag(cell, "answer")]
        self.add_used(opened.in_code(given, path.parent), path, path.parent)
        for cell in notebook.cells:
            if cell.cell_type != "code":
                self.add_used(
                    mentions.in_text(cell.source, path.parent, self.root), path, path.parent
                )
            elif has_tag(cell, "answer"):
                cell.source = self._without_private_imports(cell.source, given, path.parent)
                self.add_used(opened.in_code([cell.source], path.parent), path, path.parent)
        self.contents[path] = nbformat.writes(notebook).encode()

    def _without_private_imports(self, stub: str, given: list[str], folder: Path) -> str:
        """A module of the teacher's that only the solution uses may hold the answer."""
        lines = stub.split("\n")
        for statement in tree(stub).body:
            if not isinstance(statement, ast.Import | ast.ImportFrom):
                continue
            modules = [path for path in opened.imported_by(statement, folder) if path.is_file()]
            if all(path in self.contents for path in modules):
                continue
            line = ast.unparse(statement)
            others = [other for other in lines if other != line]
            still_read = set(names_read("\n".join(others)))
            for source in given:
                still_read.update(names_read(source))
            if not still_read.intersection(imports(line)):
                lines = others
        return "\n".join(lines).lstrip("\n")


def of_the_book(root: Path, also: Iterable[Path] = ()) -> Handout:
    """The student edition of the book at `root`, and `also` these files."""
    handout = Handout(root)
    for path in also:
        handout.add(path)
    listed = listed_pages(root)
    for path in [root / "_toc.yml", root / "_config.yml", *listed]:
        handout.add(path)
    handout.add_used(mentions.in_config(root), root / "_config.yml", root)
    handout.add_used(_records(root), root / "_toc.yml", root)
    for path in listed:
        _unlink_absent_pages(path, handout)
    return handout


def listed_pages(root: Path) -> list[Path]:
    """The pages in `_toc.yml`, all of which must be there, inside the book."""
    if not (root / "_toc.yml").is_file():
        raise FileNotFoundError(f"{root} is not a book: it has no _toc.yml")
    paths = [normalized(path) for path in pages(root)]
    for path in paths:
        if not path.is_file():
            raise FileNotFoundError(f"_toc.yml lists a page that does not exist: {path}")
        if not path.is_relative_to(root):
            raise ValueError(f"_toc.yml lists a page outside the book: {path}")
    return paths


def normalized(path: Path) -> Path:
    """The absolute path with no "..", and with no link followed."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def left_out(folder: Path, taken: set[Path]) -> list[Path]:
    """What is in `folder` but not `taken`. A folder from which nothing was taken stands for all."""
    visited: set[Path] = set()
    for path in taken:
        visited.update(path.parents)
    found = []
    for path in sorted(folder.iterdir()):
        if path in visited:
            found += left_out(path, taken)
        elif path not in taken:
            found.append(path)
    return found


def _objection(path: Path, root: Path) -> str:
    """Why the file stays behind although a page uses it, or ""."""
    if not path.is_relative_to(root):
        return "which is outside the book"
    place = root
    for part in path.relative_to(root).parts:
        is_nbgraders = part in _NBGRADER_FILES and (place / "nbgrader_config.py").exists()
        place = place / part
        if place.is_symlink():
            return "which is behind a symbolic link"
        if part.startswith(".") or part in _OUTPUT_FOLDERS or is_nbgraders:
            return f"but nothing is taken from {part}"
    return ""


def _records(root: Path) -> Iterator[Path]:
    """The recorded results, which lipbook opens on the chapters' behalf."""
    for path in (root / _RESULTS).rglob("*"):
        came_with_the_book = (SHIPPED / path.relative_to(root)).is_file()
        if came_with_the_book or _is_record(path):
            yield path


def _is_record(path: Path) -> bool:
    if path.suffix != ".json":
        return False
    try:
        records.read(path)
    except (ValueError, OSError):
        return False
    return True


def _unlink_absent_pages(path: Path, handout: Handout) -> None:
    """A link to a page that stays behind would lead nowhere, and fail the handout's build."""

    def address(page: Path, target: str) -> str | None:
        return target if normalized(page) in handout.contents else None

    def unlinked(text: str) -> str:
        return mentions.with_links_changed(text, path.parent, handout.root, address)

    if path.suffix == ".md":
        handout.contents[path] = unlinked(handout.contents[path].decode()).encode()
    elif path.suffix == ".ipynb":
        notebook = nbformat.reads(handout.contents[path].decode(), as_version=4)
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                needs = cell.source.partition("**You need**")[2].partition("\n\n")[0]
                if unlinked(needs) != needs:
                    name = handout.name(path)
                    handout.warnings.append(f"In {name}, “You need” names a page that is left out.")
        change_prose(notebook, unlinked)
        handout.contents[path] = nbformat.writes(notebook).encode()
