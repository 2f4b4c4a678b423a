"""The commands that fetch and inspect corpora, and the one that looks after the cache."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lipbook.cli.options import FOLDER_SETTINGS, given_corpus, out_option, settings

if TYPE_CHECKING:
    from lipbook.corpus import Corpus


@click.command()
@click.argument("name", metavar="C")
@settings("framing", "words", "speakers", *FOLDER_SETTINGS, parameters=False)
@out_option("FILE.png", "_runs/NAME-contact.png")
@click.option("--save", type=Path, metavar="FILE.npz", help="Also save the clips as one file.")
def corpus(name: str, given: dict[str, Any], out: Path | None, save: Path | None) -> None:
    """Summarise a corpus and draw its contact sheet."""
    from lipbook.corpus import BadTakesError, SwappedLevelsError, write_arrays

    if save and save.exists():
        raise FileExistsError(f"{save} is already there. Remove it, or choose another name")
    given = given | {"corpus": name}
    try:
        data = given_corpus(given)
    except BadTakesError:
        # The sheet of the other takes helps to judge the bad ones, if there are any others.
        with suppress(BadTakesError, SwappedLevelsError):
            _describe(given_corpus(given | {"skip_bad": True}), out)
        raise
    _describe(data, out)
    if save:
        write_arrays(data, save)
        click.echo(f"The clips are in {save}")


@click.command()
@click.argument("name")
@click.option("--from", "source", metavar="SOURCE", help="Your own archive, folder or address.")
def fetch(name: str, source: str | None) -> None:
    """Download a named corpus, or `pyodide` for Python in the site's pages, into $LIPBOOK_DATA."""
    if name == "pyodide":
        from lipbook.publish.live import runtime

        path = runtime.fetch(Path(source) if source else None)
        click.echo(f"Every site that you build from now on will carry {path}")
        return
    from lipbook.corpus import fetch

    fetch(name, source)


@click.command()
@click.option("--clear", is_flag=True, help="Delete the cached results.")
def cache(clear: bool) -> None:
    """Show where the cache is and how full, or clear it."""
    from lipbook import cache_folder

    limit = cache_folder.limit_bytes()
    if clear:
        cache_folder.trim(0)
    sizes = [entry.size for entry in cache_folder.entries()]
    click.echo(f"Folder:  {cache_folder.cache_dir()}")
    click.echo(f"Entries: {len(sizes):,}")
    click.echo(f"Size:    {sum(sizes) / 1e9:.2f} GB of {limit / 1e9:g} GB")


def _describe(data: "Corpus", out: Path | None) -> None:
    from lipbook.corpus import summary
    from lipbook.plots.contact import contact_sheet, stand_in_names
    from lipbook.plots.style import render
    from lipbook.publish.folders import install

    click.echo(summary(data))
    out = out or Path("_runs") / f"{data.name}-contact.png"
    png = render(contact_sheet(data), dpi=110)
    install(out.parent, {out.name: png})
    click.echo(f"The contact sheet is at {out}")
    if stand_ins := stand_in_names(data):
        click.echo("No installed font can draw some names. On the sheet:")
        for name, stand_in in stand_ins.items():
            click.echo(f"  {stand_in} is {name}")
