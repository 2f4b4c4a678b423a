"""The commands that run chapters and build the book."""

from pathlib import Path
from typing import Any

import click

from lipbook.cli.options import (
    FOLDER_SETTINGS,
    SETTINGS,
    ClipFiles,
    Fingerprints,
    for_chapters,
    force_option,
    given_corpus,
    located,
    out_option,
    settings,
)
from lipbook.locations import book_root
from lipbook.publish import fork_server
from lipbook.scores import gather


@click.command()
@settings(*SETTINGS, *FOLDER_SETTINGS)
@out_option("DIR", "_site")
@force_option
@click.option("--only", multiple=True, metavar="CHAPTER", help="Build this page alone; repeatable.")
@click.option("--pdf", is_flag=True, help="Also print DIR/lipbook.pdf; needs Chromium.")
def build(given: dict[str, Any], out: Path | None, only: tuple[str, ...], pdf: bool) -> None:
    """Run every chapter and build the site."""
    fork_server.warm_up()
    _check_jupyter_book()
    from lipbook.publish import site

    out = out or Path("_site")
    given = for_chapters(given)
    credit = ""
    if given.get("corpus", "synthetic") != "synthetic":
        credit = given_corpus(given).credit
    site.build(book_root(), out, given, Fingerprints(), only=only, pdf=pdf, credit=credit)
    click.echo(f"The book is at {out / 'html' / 'index.html'}")
    if pdf:
        click.echo(f"The PDF is at {out / site.PDF}")


@click.command(add_help_option=False)  # its own --help can also describe a chapter
@click.argument("chapter", required=False)
@settings(*SETTINGS, *FOLDER_SETTINGS)
@out_option("FILE.ipynb", "_runs/CHAPTER.ipynb")
@force_option
@click.option("--help", "explain", is_flag=True, help="Show this, or CHAPTER's parameters.")
def run(chapter: str | None, given: dict[str, Any], out: Path | None, explain: bool) -> None:
    """Run one chapter and save the executed notebook.

    CHAPTER is a name, a number, both (03_hmm), or a notebook's path.
    """
    if chapter is None:
        if not explain:
            raise click.UsageError("Missing argument 'CHAPTER'.")
        click.echo(click.get_current_context().get_help())
        return
    if not explain:
        fork_server.warm_up()
    from lipbook.publish.sources import find_page

    path = find_page(chapter, book_root())
    if explain:
        _list_parameters(path)
    else:
        _run_chapter(path, given, out or Path("_runs") / path.name)


@click.command()
@click.argument("chapter")
@click.option(
    "-g",
    "axes",
    multiple=True,
    required=True,
    metavar="NAME=V1,V2,...",
    help="An axis of the grid.",
)
@settings(*SETTINGS, *FOLDER_SETTINGS)
@out_option("DIR", "_sweeps/CHAPTER")
@force_option
def sweep(chapter: str, axes: tuple[str, ...], given: dict[str, Any], out: Path | None) -> None:
    """Run one chapter at every point of a grid."""
    fork_server.warm_up()
    from lipbook.publish.parameters import parse_grid
    from lipbook.publish.sources import find_page
    from lipbook.publish.sweep import sweep

    path = find_page(chapter, book_root())
    out = out or Path("_sweeps") / path.stem
    grid = parse_grid(axes)
    if "corpus" in grid:
        grid["corpus"] = [located({"corpus": name})["corpus"] for name in grid["corpus"]]
    fixed = {name: value for name, value in given.items() if name not in FOLDER_SETTINGS}
    failures = sweep(path, grid, located(fixed), out, Fingerprints(), ClipFiles(given))
    click.echo(f"The results are in {out / 'results.csv'} and {out / 'results.png'}")
    if failures:
        tally = f"{len(failures)} of the points failed."
        raise click.ClickException("\n\n".join([*failures, tally]))


def _check_jupyter_book() -> None:
    from importlib.metadata import version

    installed = version("jupyter-book")
    if not installed.startswith("1."):
        raise click.ClickException(
            f"The book is built with Jupyter Book 1, and {installed} is installed, which is a "
            'different program. Run `pip install "jupyter-book<2"`, or give lipbook a virtual '
            "environment of its own"
        )


def _list_parameters(path: Path) -> None:
    from lipbook.publish.declarations import declared

    click.echo(f"Usage: lipbook run {path.stem} [-p NAME VALUE]... [--out FILE.ipynb]\n")
    for name, parameter in declared(path).items():
        click.echo(f"  {name}: {parameter.annotation} = {parameter.default!r}")
        click.echo(f"      {parameter.meaning}")
        if parameter.allowed:
            click.echo(f"      Allowed: {parameter.allowed}")


def _run_chapter(path: Path, given: dict[str, Any], out: Path) -> None:
    import nbformat

    from lipbook.publish import execute, folders, jobs, parameters

    folders.check_free(out.parent, [out.name])
    values = parameters.overrides(path, for_chapters(given))
    job = jobs.prepare(path, values, Fingerprints())
    [notebook] = execute.run_all([job])
    execute.raise_failures([notebook])
    folders.install(out.parent, {out.name: nbformat.writes(notebook).encode()})
    for name, score in gather(execute.headline(notebook)).items():
        click.echo(f"{name}: {score}")
    click.echo(f"The notebook is at {out}")
