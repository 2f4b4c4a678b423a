"""The static site: chapters run, Jupyter Book renders them, and only a whole site is installed."""

import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import nbformat
import yaml
from jupyter_book.sphinx import REDIRECT_TEXT, build_sphinx
from nbformat import NotebookNode

from lipbook.checks import check_choice
from lipbook.publish import edition, launch
from lipbook.publish.chromium import find_chromium
from lipbook.publish.declarations import declared
from lipbook.publish.execute import raise_failures, run_all
from lipbook.publish.figures import figure_files
from lipbook.publish.folders import check_free, install, read_tree
from lipbook.publish.jobs import Fingerprint, Job, prepare
from lipbook.publish.live.markup import obstacle
from lipbook.publish.parameters import overrides, parse
from lipbook.publish.pdf import print_book
from lipbook.publish.sources import code_cells, find_page, pages

PDF = "lipbook.pdf"


class RenderError(ValueError):
    """Sphinx failed, or warned of something."""


def build(
    root: Path,
    out: Path,
    given: Mapping[str, Any],
    fingerprint: Fingerprint,
    only: Sequence[str] = (),
    pdf: bool = False,
    credit: str = "",
) -> None:
    """Build the book at `root` into `out`/html, with its figures in `out`/figures."""
    for name in ("_config.yml", "_toc.yml"):
        with (root / name).open("rb") as file:
            parse(file)  # refuses a key that is given twice, of which Sphinx would take the last
    sources = _chosen_pages(root, only)
    names = [_page_name(path, root) for path in sources]
    check_free(out, ["html/index.html", PDF] if pdf else ["html/index.html"])
    if pdf and not find_chromium():
        raise OSError("--pdf needs Chromium or Chrome: put it on the PATH or in $LIPBOOK_CHROMIUM")
    jobs = _jobs([path for path in sources if path.suffix == ".ipynb"], given, fingerprint)
    notebooks = run_all(jobs)
    raise_failures(notebooks)

    chapters = [launch.Chapter(root, job.path, edition.public(job.values)) for job in jobs]
    files = launch.branch_files(root, chapters, "colab/")
    # This page leads to the first one, unless the book has an index.html of its own.
    files["html/index.html"] = REDIRECT_TEXT.format(first_page=f"{names[0]}.html").encode()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for job, notebook in zip(jobs, notebooks, strict=True):
            files |= figure_files(notebook, f"figures/{job.path.stem}/")
            page_name = _page_name(job.path, root)
            _stage(job, notebook, scratch / "executed" / f"{page_name}.ipynb")
        toc = _write_toc(names, scratch) if only else root / "_toc.yml"
        settings = {
            "external_toc_path": toc.as_posix(),
            "lipbook_executed": str(scratch / "executed"),
            "lipbook_partial": bool(only),
            "html_theme_options": {"extra_footer": edition.footer(jobs, credit)},
        }
        _render(root, scratch / "html", settings)
        files |= read_tree(scratch / "html", "html/")
        if pdf:
            files[PDF] = print_book(scratch / "html", names)
    install(out, files, replaces=("html/", "figures/", "colab/", PDF))


def _chosen_pages(root: Path, only: Sequence[str]) -> list[Path]:
    paths = [find_page(name, root) for name in only] if only else pages(root)
    missing = [str(path) for path in paths if not path.is_file()]
    if missing:
        raise FileNotFoundError(f"_toc.yml lists pages that do not exist: {', '.join(missing)}")
    return list(dict.fromkeys(paths))  # each once, in order


def _page_name(path: Path, root: Path) -> str:
    """What Sphinx calls the page, as in notebooks/03_hmm."""
    return path.relative_to(root).with_suffix("").as_posix()


def _jobs(paths: list[Path], given: Mapping[str, Any], fingerprint: Fingerprint) -> list[Job]:
    """Each given value goes to every chapter that declares it. One that none declares fails."""
    parameters = {path: declared(path) for path in paths}
    all_names: set[str] = set()
    for path in paths:
        all_names.update(parameters[path])
    for name in given:
        check_choice("parameter", name, sorted(all_names))
    values = {}
    for path in paths:
        its_own = {name: value for name, value in given.items() if name in parameters[path]}
        values[path] = overrides(path, its_own)
    return [prepare(path, values[path], fingerprint) for path in paths]


def _stage(job: Job, notebook: NotebookNode, target: Path) -> None:
    """Save the notebook for Sphinx. What is meant for the builder goes to the terminal instead."""
    values = edition.public(job.values)
    notebook = edition.with_settings(notebook, values)
    notebook.metadata.papermill.parameters = values
    for cell in code_cells(notebook):
        warnings = [output for output in cell.outputs if output.get("name") == "stderr"]
        for output in warnings:
            print(f"Warning from {job.path.stem}: {output.text.strip()}", file=sys.stderr)
            cell.outputs.remove(output)
        if obstacle(cell):
            place = f"Cell {cell.metadata.lipbook_number} of {job.path.stem}"
            print(f"{place} will not run in the page: {obstacle(cell)}", file=sys.stderr)
    target.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, target)


def _write_toc(names: list[str], folder: Path) -> Path:
    """A table of contents with just these pages."""
    first, *rest = names
    toc: dict[str, Any] = {"root": first}
    if rest:
        toc["entries"] = [{"file": name} for name in rest]
    path = folder / "_toc.yml"
    path.write_text(yaml.safe_dump(toc), "utf-8")
    return path


def _render(root: Path, target: Path, settings: dict[str, Any]) -> None:
    """What `jupyter-book build -W -n --keep-going` does, writing nothing beside the sources."""
    always = {
        "nitpicky": True,
        "latex_individualpages": False,
        "nb_execution_excludepatterns": ["*.ipynb"],  # they have run already
    }
    status = build_sphinx(
        root,
        target,
        noconfig=True,
        path_config=root / "_config.yml",
        confoverrides=settings | always,
        warningiserror=True,
        keep_going=True,
        quiet=True,
    )
    if isinstance(status, KeyboardInterrupt):  # build_sphinx returns what it catches
        raise status
    if status:
        raise RenderError("Jupyter Book reported the problems above, so the site was not replaced")
