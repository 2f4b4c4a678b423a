"""The commands that train a model and read new takes with it."""

import gc
import json
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import lipbook
from lipbook.cli import sentences
from lipbook.cli.options import CORPUS_OPTIONS, given_corpus, settings

if TYPE_CHECKING:
    from lipbook.experiments.lipreader import Lipreader, Reading
    from lipbook.experiments.sentences import SentenceReader

MOST_DRAWN = 24  # takes in one figure


@click.command()
@click.argument("recognizer")
@settings(*CORPUS_OPTIONS)
@click.option("--out", type=Path, required=True, metavar="MODEL", help="The file to write.")
def train(recognizer: str, given: dict[str, Any], out: Path) -> None:
    """Train a recognizer on a whole corpus, and save it.

    RECOGNIZER is a name, such as dct, or your own module:function that returns a named one.
    """
    from lipbook.cli.recognizers import configured
    from lipbook.experiments import ScoreWarning
    from lipbook.experiments.saved import check_savable
    from lipbook.experiments.saved.archive import check_replaceable

    unfitted = configured(recognizer, given).model
    check_savable(unfitted)
    out = out.expanduser()
    check_replaceable(out)
    if isinstance(unfitted, lipbook.SentenceHMM):
        sentences.train(unfitted, given, out)
        return
    data = given_corpus(given)
    with warnings.catch_warnings(record=True, action="always", category=ScoreWarning) as caught:
        model = lipbook.train_model(unfitted, data)
    replaced = ", in place of an earlier one" if out.exists() else ""
    lipbook.save_model(model, out)

    sizes = f"{len(data)} clips of {len(model.classes_)} words, framing {model.framing}"
    click.echo(f"Trained {recognizer} on {data.name}: {sizes}")
    if calibration := model.calibration:
        right = f"{calibration.n_right} of {calibration.n_clips}"
        share = calibration.n_right / calibration.n_clips
        click.echo(f"With {calibration.held_out} held out, it read {right} clips ({share:.0%})")
    for warning in caught:
        click.echo(f"Warning: {warning.message}", err=True)
    click.echo(f"The model is at {out}{replaced}")


@click.command()
@click.argument("model_file", type=Path, metavar="MODEL")
@click.argument("takes", nargs=-1, required=True, metavar="TAKE...")
@click.option(
    "--framing",
    type=click.Choice(["face", "loose", "mouth"]),
    help="How to crop the takes; by default as the model's own were.",
)
@click.option("--draw", type=Path, metavar="FILE.png", help="Draw each crop with its alignment.")
@click.option("--json", "as_json", is_flag=True, help="Print the answers as a JSON list.")
def read(
    model_file: Path, takes: tuple[str, ...], framing: str | None, draw: Path | None, as_json: bool
) -> None:
    """Say which word or sentence is spoken in each take: a video, or a folder of frames."""
    if draw:
        _check_drawing(draw, len(takes))
    model = _load_quickly(model_file)
    # Imported only now, so that its libraries are first loaded inside `_load_quickly`.
    from lipbook.experiments.sentences import SentenceReader

    if isinstance(model, SentenceReader):
        if draw:
            raise ValueError(f"--draw is for single words, and {model_file} reads sentences")
        sentences.read(model, takes, framing, as_json)
        return

    answers = []
    readings = []
    for take in takes:
        try:
            reading = model.read(take, framing)
        except (ValueError, OSError) as error:
            answers.append(_answer(take, "error", str(error)))
            click.echo(f"Error: {error}", err=True)
            continue
        readings.append((take, reading))
        status = "not sure" if reading.doubt else "read"
        answers.append(_answer(take, status, reading.doubt, reading))
        if not as_json:
            click.echo(f"{take}: {reading}")
            for remark in reading.remarks:
                click.echo(f"  {remark}")

    if as_json:
        click.echo(json.dumps(answers))
    if model.calibration is None:
        click.echo("This model has no calibration, so it gives no probabilities.", err=True)
    if draw:
        _draw(model, readings, draw)
    if len(readings) < len(takes):
        raise SystemExit(1)


def _load_quickly(path: Path) -> "Lipreader | SentenceReader":
    # Loading imports large libraries, whose objects are never garbage. The garbage collector would
    # spend a fifth of the command's time on them, so it is paused, and then told to skip them.
    gc.disable()
    try:
        return lipbook.load_model(path)
    finally:
        gc.freeze()
        gc.enable()


def _answer(
    take: str, status: str, reason: str | None, reading: "Reading | None" = None
) -> dict[str, Any]:
    candidates = [candidate._asdict() for candidate in reading.candidates] if reading else []
    best = candidates[0] if candidates else {"word": None, "probability": None}
    return {
        "take": take,
        **best,
        "status": status,
        "reason": reason,
        "candidates": candidates,
        "remarks": reading.remarks if reading else [],
    }


def _check_drawing(path: Path, n_takes: int) -> None:
    from lipbook.publish.folders import check_free

    if path.suffix.lower() != ".png":
        raise ValueError(f"--draw {path}: expected a file that ends in .png")
    if n_takes > MOST_DRAWN:
        raise ValueError(f"--draw has room for {MOST_DRAWN} takes, and there are {n_takes}")
    check_free(path.parent, [path.name])


def _draw(model: "Lipreader", readings: list[tuple[str, "Reading"]], path: Path) -> None:
    from lipbook.plots.readings import reading_strips
    from lipbook.plots.style import render
    from lipbook.publish.folders import install

    clips = []
    titles = []
    alignments = []
    for take, reading in readings:
        if reading.clip is not None:
            clips.append(reading.clip)
            titles.append(f"{Path(take).name}: {reading}")
            states = None if reading.word is None else model.align(reading.clip, reading.word)
            alignments.append(states)
    if not clips:
        click.echo("There is no crop to draw.", err=True)
        return
    png = render(reading_strips(clips, titles, alignments), dpi=160)
    install(path.parent, {path.name: png})
    click.echo(f"The figure is at {path}", err=True)
