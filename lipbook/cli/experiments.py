"""The commands that score recognizers and record the papers' experiments."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from lipbook.cli.options import CORPUS_OPTIONS, force_option, given_corpus, out_option, settings
from lipbook.publish.grid import grid_points


@click.command()
@click.argument("recognizer")
@click.option("-g", "axes", multiple=True, metavar="NAME=V1,V2,...", help="An axis of a grid.")
@settings(*CORPUS_OPTIONS)
@force_option
@click.option("--protocol", metavar="P", help="unseen-speaker or seen-speaker.")
@click.option("--folds", "n_folds", type=int, metavar="K", help="Leave out K groups of speakers.")
@click.option("--test-corpus", metavar="C", help="Train on all of --corpus, and test on this one.")
@click.option(
    "--inner-folds",
    type=click.IntRange(min=2),
    metavar="K",
    help="With -g: also choose a point without the test clips, on K folds of training speakers.",
)
@out_option("DIR", "_sweeps/RECOGNIZER, for the table and plot of a grid")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def evaluate(
    recognizer: str,
    axes: tuple[str, ...],
    given: dict[str, Any],
    protocol: str | None,
    n_folds: int | None,
    test_corpus: str | None,
    inner_folds: int | None,
    out: Path | None,
    as_json: bool,
) -> None:
    """Train and test a recognizer, by default on unseen speakers or unseen sentences.

    RECOGNIZER is a name, such as dct, or your own module:Class.
    """
    from lipbook.publish.parameters import parse_grid

    if not axes and (inner_folds or out):
        raise click.UsageError("--inner-folds and --out are for a grid: give -g NAME=V1,V2,...")
    points = grid_points(parse_grid(axes))  # before the slow imports, since it may be too large

    from lipbook.cli import scoring

    test = scoring.Testing(protocol, n_folds, test_corpus, inner_folds or 0)
    if axes:
        report = scoring.score_grid(recognizer, given, points, test, out)
    else:
        report = scoring.score_one(recognizer, given, test)
    click.echo(json.dumps(report.figures) if as_json else report.text)


@click.command()
@click.argument("corpora", nargs=-1, required=True, metavar="CORPUS...")
@settings("framing", "words", "speakers", parameters=False)
@out_option("DIR", "book/results")
@click.option("--only", multiple=True, metavar="EXPERIMENT", help="Run this one alone; repeatable.")
@click.option("--again", is_flag=True, help="Also redo what is already recorded.")
def record(
    corpora: tuple[str, ...],
    given: dict[str, Any],
    out: Path | None,
    only: tuple[str, ...],
    again: bool,
) -> None:
    """Run the papers' experiments in full, for the report."""
    from lipbook.papers import effects, findings, recording
    from lipbook.papers.corpora import CORPORA
    from lipbook.papers.evidence import load_records
    from lipbook.papers.verdicts import judge

    only_a_part = "words" in given or "speakers" in given
    if out is None and only_a_part:
        raise ValueError("Part of a corpus would replace the records of the whole: give --out too")
    out = out or Path("book/results")
    for name in corpora:
        if study := CORPORA.get(name):
            data = given_corpus({"corpus": study.source, "words": study.words} | given)
            data = replace(data, name=name)
        else:
            data = given_corpus({"corpus": name} | given)
        recording.record(data, out, only, again)
    if recorded := load_records(out):  # those that have every experiment
        verdicts = judge(recorded)
        effects.write(verdicts.values(), out)
        findings.write(findings.summary(verdicts, recorded), out)
        click.echo(f"The effects are in {out / effects.FILE_NAME}")
