"""The three folders that `lipbook init` writes: for a teacher, for students, and for nbgrader."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lipbook.locations import SHIPPED
from lipbook.publish.course import handout, marking, mentions, opened
from lipbook.publish.course.wheel import wheel
from lipbook.publish.folders import MANIFEST, check_free, install
from lipbook.publish.launch import RUNTIME
from lipbook.publish.sources import code_cells, read_notebook
from lipbook.publish.student import has_solutions

_TEMPLATES = Path(__file__).parent / "templates"
_WORKFLOW = ".github/workflows/book.yml"


@dataclass
class Edition:
    """What to write, and what to tell whoever asked for it."""

    root: Path
    files: dict[str, bytes]
    sources: set[Path]  # the files of `root` that went into it
    set_up: dict[str, str]  # the template of each file that lets it stand alone
    warnings: list[str] = field(default_factory=list)

    def left_out(self) -> list[str]:
        names = []
        for path in handout.left_out(self.root, self.sources):
            name = path.relative_to(self.root).as_posix()
            if name != MANIFEST:
                names.append(f"{name}/" if path.is_dir() else name)
        return names

    def extras(self) -> list[str]:
        """The files that were taken for being used, and that the book did not come with."""
        extras = self.sources - set(handout.listed_pages(self.root))
        names = sorted(path.relative_to(self.root).as_posix() for path in extras)
        return [name for name in names if not (SHIPPED / name).is_file()]


def for_teacher(root: Path) -> Edition:
    """Everything, solutions and all."""
    listed = handout.listed_pages(root)
    used = [root / "_toc.yml", root / "_config.yml", *listed, *mentions.in_config(root)]
    for folder in ("book", "notebooks", "_static"):
        used += (root / folder).rglob("*")
    for page in listed:
        used += _used_by(page, root)
    sources = set()
    for path in map(handout.normalized, used):
        if mentions.is_file(path) and path.is_relative_to(root) and not _is_hidden(path, root):
            sources.add(path)
    files = {path.relative_to(root).as_posix(): path.read_bytes() for path in sorted(sources)}
    edition = Edition(root, files, sources, _book_set_up("teacher.md"))
    if root == SHIPPED.resolve() and not _with_solutions(root):
        edition.warnings.append("This lipbook came with a course, so its book has no solutions.")
    return edition


def for_students(root: Path, also: Sequence[Path] = ()) -> Edition:
    """The pages in the contents with no solutions, the files that they use, and `also` these."""
    taken = handout.of_the_book(root, _chosen_files(also, root))
    set_up = _book_set_up("student.md")
    return Edition(root, taken.files(), set(taken.contents), set_up, taken.warnings)


def for_nbgrader(root: Path, also: Sequence[Path] = ()) -> Edition:
    """An assignment for each chapter that has solutions."""
    chapters = _with_solutions(root)
    if not chapters:
        raise ValueError(
            f"The book in {root} has no solutions to mark against. Give a teacher's edition with "
            "--from"
        )
    set_up = {
        "README.md": "nbgrader.md",
        "nbgrader_config.py": "nbgrader_config.py.txt",
        ".gitignore": "nbgrader_ignored.txt",
    }
    edition = Edition(root, {}, {root / "_toc.yml"}, set_up)
    chosen = _chosen_files(also, root)
    for chapter in chapters:
        if f"source/{chapter.stem}/{chapter.name}" in edition.files:
            raise ValueError(f"Two chapters are called {chapter.stem}. Rename one of them")
        beside_it = [path for path in chosen if path.is_relative_to(chapter.parent)]
        taken = marking.assignment(chapter, root, chapters, beside_it)
        for path, content in taken.contents.items():
            name = path.relative_to(chapter.parent).as_posix()
            edition.files[f"source/{chapter.stem}/{name}"] = content
        edition.sources.update(taken.contents)
        edition.warnings += taken.warnings
    return edition


def write(edition: Edition, folder: Path) -> None:
    """Write the edition and its set-up, and remove what is left of an earlier one."""
    if folder.resolve() == edition.root.resolve():
        raise ValueError(f"{folder} is the book that is being copied. Choose another place")
    # Students install this wheel, so the book inside it has no solutions.
    wheel_name, wheel_content = wheel(handout.of_the_book(handout.normalized(SHIPPED)).files())
    set_up = {name: (_TEMPLATES / source).read_bytes() for name, source in edition.set_up.items()}
    set_up["requirements.txt"] = f"# The lipbook that wrote this folder\n./{wheel_name}\n".encode()
    if _WORKFLOW in set_up:
        set_up["runtime.txt"] = RUNTIME

    files = {wheel_name: wheel_content}
    for name, content in set_up.items():
        try:
            check_free(folder, [name])
        except FileExistsError:
            advice = f" It should list ./{wheel_name}" if name == "requirements.txt" else ""
            edition.warnings.append(f"Your own {name} was kept.{advice}")
        else:
            files[name] = content
    install(folder, files | edition.files, replaces=("",))  # every name starts with ""


def _with_solutions(root: Path) -> list[Path]:
    notebooks = [path for path in handout.listed_pages(root) if path.suffix == ".ipynb"]
    return [path for path in notebooks if has_solutions(read_notebook(path))]


def _book_set_up(readme: str) -> dict[str, str]:
    return {"README.md": readme, _WORKFLOW: "workflow.yml", ".gitignore": "ignored.txt"}


def _used_by(page: Path, root: Path) -> list[Path]:
    if page.suffix != ".ipynb":
        return list(mentions.in_text(page.read_text("utf-8"), page.parent, root))
    notebook = read_notebook(page)
    text = "\n\n".join(cell.source for cell in notebook.cells if cell.cell_type != "code")
    code = [cell.source for cell in code_cells(notebook)]
    return [*mentions.in_text(text, page.parent, root), *opened.in_code(code, page.parent)]


def _is_hidden(path: Path, root: Path) -> bool:
    parts = path.relative_to(root).parts
    return any(part.startswith(".") or part == "__pycache__" for part in parts)


def _chosen_files(names: Sequence[Path], root: Path) -> list[Path]:
    """The files that the teacher named by their paths in the book, and those in named folders."""
    files = []
    for name in names:
        path = handout.normalized(root / name)
        if not path.exists() or not path.is_relative_to(root):
            raise FileNotFoundError(f"--also {name}: there is no such file or folder in {root}")
        if path.is_file():
            files.append(path)
        for inner in sorted(path.rglob("*")):
            if inner.is_file() and not inner.is_symlink() and not _is_hidden(inner, path):
                files.append(inner)
    return files
