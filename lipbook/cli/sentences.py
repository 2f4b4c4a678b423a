"""What `evaluate`, `train` and `read` do when the model reads sentences."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import lipbook
from lipbook.cli.options import CORPUS_OPTIONS

if TYPE_CHECKING:
    from lipbook.corpus import Sentences
    from lipbook.experiments.sentences import SentenceHMM, SentenceReader, SentenceResult

SENTENCE_OPTIONS = ("corpus", "framing", "skip_bad")


def given_sentences(given: dict[str, Any]) -> "Sentences":
    """The sentences that the settings name."""
    from lipbook.publish.parameters import convert

    chosen = {name: value for name, value in given.items() if name in CORPUS_OPTIONS}
    for name in chosen:
        if name not in SENTENCE_OPTIONS:
            raise ValueError(f"--{name} is for corpora of single words, and not for sentences")
    return lipbook.load_sentences(**convert(chosen, CORPUS_OPTIONS))


def describe_result(result: "SentenceResult") -> list[str]:
    """The figures of an evaluation, as lines of text."""
    figures = result.summary()
    low, high = figures["interval"]
    edits = [f"{figures[kind]} {kind}" for kind in ("substitutions", "deletions", "insertions")]
    errors = f"{', '.join(edits)} in {result.n_words} words"
    return [
        f"Word accuracy {result.accuracy:.1%} (95% interval {low:.1%} to {high:.1%})",
        f"Word error rate {result.word_error_rate:.1%}: {errors}",
        f"{figures['n_sentences_right']} sentences are wholly right",
    ]


def train(model: "SentenceHMM", given: dict[str, Any], out: Path) -> None:
    """Train on every sentence, and save the model."""
    from lipbook.experiments.sentences.evaluation import check_trainable

    data = given_sentences(given)
    check_trainable(model, data)
    model.fit(data.clips, data.transcripts)
    replaced = ", in place of an earlier one" if out.exists() else ""
    lipbook.save_model(model, out, data.framing)
    sizes = f"{len(data)} sentences, {len(model.words_)} different words"
    click.echo(f"Trained sentence-hmm on {data.name}: {sizes}, framing {data.framing}")
    for problem in data.problems:
        click.echo(f"Warning: {problem}", err=True)
    click.echo(f"The model is at {out}{replaced}")


def read(
    model: "SentenceReader", takes: tuple[str, ...], framing: str | None, as_json: bool
) -> None:
    """Print each take's words with their times. A take that fails does not stop the others."""
    from lipbook.experiments.sentences import SentenceReading

    answers = []
    for take in takes:
        try:
            reading = model.read(take, framing)
        except (ValueError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            reading = SentenceReading(doubt=str(error))
            status = "error"
        else:
            status = "not sure" if reading.doubt else "read"
            if not as_json:
                click.echo(f"{take}: {reading}")
                for remark in reading.remarks:
                    click.echo(f"  {remark}")
        answers.append(
            {
                "take": take,
                "sentence": " ".join(timed.word for timed in reading.words) or None,
                "words": [timed._asdict() for timed in reading.words],
                "status": status,
                "reason": reading.doubt,
                "remarks": reading.remarks,
            }
        )
    if as_json:
        click.echo(json.dumps(answers))
    if any(answer["status"] == "error" for answer in answers):
        raise SystemExit(1)
