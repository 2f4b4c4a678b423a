"""The commands of a course: copying the book, and checking answers."""

from pathlib import Path

import click

from lipbook.locations import SHIPPED


@click.command()
@click.argument("folder", type=Path, metavar="DIR")
@click.option("--student", is_flag=True, help="Put stubs in place of the solutions.")
@click.option("--from", "root", type=Path, metavar="DIR", help="Copy this edited book instead.")
def init(folder: Path, student: bool, root: Path | None) -> None:
    """Write an editable copy of the book's sources."""
    from lipbook.publish.student import init

    init(folder, student, root or SHIPPED)
    click.echo(f"The sources are in {folder}. Run `lipbook build` there to build them.")
