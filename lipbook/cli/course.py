"""The commands of a course: copying the book, and checking answers."""

import json
import textwrap
import warnings
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lipbook.locations import SHIPPED, book_root

if TYPE_CHECKING:
    from lipbook.publish.course.checking import Verdict

# The exit statuses of `check`. click itself ends with 2 on bad arguments.
_WRONG = 1
_UNCHECKED = 2
_BLANK = 3
_MAX_HINT_LENGTH = 1500
_MAX_SECONDS = 86_400


@click.command()
@click.argument("folder", type=Path, metavar="DIR")
@click.option("--student", is_flag=True, help="Write a handout, with stubs for the solutions.")
@click.option("--nbgrader", is_flag=True, help="Write a course for nbgrader to mark.")
@click.option("--from", "root", type=Path, metavar="DIR", help="Copy this edited book instead.")
@click.option(
    "--also",
    type=Path,
    multiple=True,
    metavar="PATH",
    help="Hand out this file or folder of the book too; repeatable.",
)
def init(
    folder: Path, student: bool, nbgrader: bool, root: Path | None, also: tuple[Path, ...]
) -> None:
    """Write an editable copy of the book, a handout, or an nbgrader course."""
    if student and nbgrader:
        raise click.UsageError("Give --student or --nbgrader: nbgrader makes its own handouts.")
    if also and not (student or nbgrader):
        raise click.UsageError("--also needs --student or --nbgrader.")
    from lipbook.publish.course import editions

    book = (root or SHIPPED).resolve()
    if nbgrader:
        edition = editions.for_nbgrader(book, also)
    elif student:
        edition = editions.for_students(book, also)
    else:
        edition = editions.for_teacher(book)
    left_out = edition.left_out() if root else []  # before the new folder can be among them
    editions.write(edition, folder)

    if student or nbgrader:
        _list("Handed out with the pages:", edition.extras())
    _list("Left out:", left_out)
    for warning in dict.fromkeys(edition.warnings):  # each once
        click.echo(f"Warning: {warning}", err=True)
    if nbgrader:
        click.echo(f"The course is in {folder}. Its README.md has nbgrader's commands.")
    else:
        click.echo(f"The sources are in {folder}. Run `lipbook build` there to build them.")


@click.command()
@click.argument("notebooks", type=Path, nargs=-1, required=True, metavar="NOTEBOOK...")
@click.option(
    "--timeout",
    "seconds",
    type=click.IntRange(1, _MAX_SECONDS),
    default=30,
    show_default=True,
    metavar="SECONDS",
    help="How long an answer or its check may run.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a list, with an object a notebook.")
def check(notebooks: tuple[Path, ...], seconds: int, as_json: bool) -> None:
    """Say of each exercise whether it is right, wrong or not attempted.

    This runs the notebooks' code. The exit status is 0 if all the code is right, 1 if any is wrong,
    or else 2 if any could not be checked, and 3 if any was not attempted.
    """
    from multiprocessing.pool import ThreadPool

    from lipbook.parallel import n_workers
    from lipbook.publish.course.checking import check_notebook

    # Reading students' code must not fill the report with Python's remarks on its style.
    warnings.filterwarnings("ignore", category=SyntaxWarning)

    def attempt(path: Path) -> tuple[list["Verdict"], str | None]:
        try:
            return check_notebook(path, book_root(), seconds), None
        except (ValueError, OSError) as error:  # one bad file must not hide the others
            return [], str(error)

    reports = []
    statuses = set()
    with ThreadPool(n_workers()) as pool:
        for path, (verdicts, error) in zip(notebooks, pool.imap(attempt, notebooks), strict=True):
            statuses |= {_UNCHECKED} if error else _exit_statuses(verdicts)
            exercises = [asdict(verdict) for verdict in verdicts]
            reports.append({"notebook": str(path), "exercises": exercises, "error": error})
            if not as_json:
                _show(path, verdicts, error)
    if as_json:
        click.echo(json.dumps(reports, indent=2))
    elif len(notebooks) > 1:
        click.echo(_tally(reports))
    click.get_current_context().exit(min(statuses, default=0))


def _list(heading: str, names: list[str]) -> None:
    if names:
        click.echo(heading)
        click.echo(textwrap.indent("\n".join(names), "  "))


def _exit_statuses(verdicts: list["Verdict"]) -> set[int]:
    """Written answers may be on paper, so they count only where there is nothing else."""
    from lipbook.publish.course.checking import Status

    faults = {Status.WRONG: _WRONG, Status.UNCHECKED: _UNCHECKED, Status.BLANK: _BLANK}
    counted = [verdict for verdict in verdicts if verdict.has_check] or verdicts
    return {faults[verdict.status] for verdict in counted if verdict.status in faults}


def _show(path: Path, verdicts: list["Verdict"], error: str | None) -> None:
    from lipbook.publish.course.checking import Status

    lines = [str(path)]
    if not verdicts:
        lines.append(f"  {error or 'It has no exercises.'}")
    for verdict in verdicts:
        caveat = " (for a person to judge)" if verdict.status == Status.ANSWERED else ""
        lines.append(f"  {verdict.exercise}: {verdict.status}{caveat}")
        hint = verdict.hint
        if len(hint) > _MAX_HINT_LENGTH:
            hint = f"{hint[:_MAX_HINT_LENGTH]}…"
        for line in [*hint.splitlines(), *verdict.note.splitlines()]:
            lines.append(f"      {line}")
    for line in lines:  # a student's text must not move the terminal's cursor
        click.echo("".join(letter if letter.isprintable() else " " for letter in line))


def _tally(reports: list[dict]) -> str:
    counts: Counter[str] = Counter()
    for report in reports:
        counts.update(exercise["status"] for exercise in report["exercises"])
        if report["error"]:
            counts["unreadable"] += 1
    summary = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    return f"In {len(reports)} notebooks: {summary or 'no exercises'}"
