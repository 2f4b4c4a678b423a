"""The work of `lipbook evaluate`: load the corpora, score the models and word the report."""

import json
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import lipbook
from lipbook.checks import check_choice
from lipbook.cli import own_code, sentences
from lipbook.cli.grids import GridResults
from lipbook.cli.options import given_corpus
from lipbook.cli.recognizers import configured
from lipbook.experiments import PROTOCOLS, Result, ScoreWarning, evaluate_many
from lipbook.publish.folders import check_free
from lipbook.publish.grid import Point, check_distinct
from lipbook.publish.sweep_report import PLOT, TABLE


@dataclass
class Testing:
    """The options that say how models are tested."""

    protocol: str | None
    n_folds: int | None
    test_corpus: str | None
    inner_folds: int


class Report(NamedTuple):
    """What the command prints: `text`, or with --json `figures`."""

    text: str
    figures: dict[str, Any]


class Scored(NamedTuple):
    """A result for each model, and the names of the corpus and the protocol."""

    results: list[Any]
    corpus: str
    protocol: str

    def title(self, recognizer: str) -> str:
        n_clips = len(self.results[0].speakers)
        return f"{recognizer} on {self.corpus}, {self.protocol}, {n_clips} test clips"

    def notes(self) -> list[str]:
        # The models share their folds, and so their problems.
        return [f"Note: {problem}" for problem in self.results[0].problems]

    def header(self, recognizer: str, parameters: dict[str, Any]) -> dict[str, Any]:
        names = {"recognizer": recognizer, "corpus": self.corpus, "protocol": self.protocol}
        return names | {"parameters": parameters}


def score_one(recognizer: str, given: dict[str, Any], test: Testing) -> Report:
    """Score the recognizer at one setting."""
    model, parameters = configured(recognizer, given)
    scored = _score(recognizer, [model], given, test)
    [result] = scored.results
    describe: Any = _describe_result if isinstance(result, Result) else sentences.describe_result
    lines = [scored.title(recognizer), *describe(result), *scored.notes()]
    figures = scored.header(recognizer, parameters) | result.summary()
    return Report("\n".join(lines), _for_json(figures))


def score_grid(
    recognizer: str, given: dict[str, Any], points: list[Point], test: Testing, out: Path | None
) -> Report:
    """Score the recognizer at every point, whose values are still text, and write to `out`."""
    axes = list(points[0])
    models = []
    converted = []
    for point in points:
        model, parameters = configured(recognizer, given, point)
        models.append(model)
        converted.append({axis: parameters[axis] for axis in axes})
    check_distinct(converted)
    folder_name = re.sub(r"[^\w-]+", "-", recognizer).strip("-")  # mine-Profile for mine:Profile
    out = (out or Path("_sweeps") / folder_name).expanduser()
    check_free(out, [TABLE, PLOT])

    scored = _score(recognizer, models, given, test)
    grid = GridResults(converted, scored.results)
    grid.write(out, scored.title(recognizer))
    lines = [scored.title(recognizer), *grid.lines(), *scored.notes()]
    lines.append(f"The results are in {out / TABLE} and {out / PLOT}")
    fixed = {name: value for name, value in parameters.items() if name not in axes}
    figures = scored.header(recognizer, fixed) | grid.summary()
    figures |= {"table": str(out / TABLE), "plot": str(out / PLOT)}
    return Report("\n".join(lines), _for_json(figures))


def _score(recognizer: str, models: list[Any], given: dict[str, Any], test: Testing) -> Scored:
    reads_sentences = isinstance(models[0], lipbook.SentenceHMM)
    if reads_sentences and test.inner_folds:
        raise ValueError("--inner-folds is for corpora of single words, and not for sentences")
    if test.protocol is not None:
        check_choice("protocol", test.protocol, PROTOCOLS)
    load: Any = sentences.given_sentences if reads_sentences else given_corpus
    data, test_data = _corpora(load, given, test.test_corpus)

    options: dict[str, Any] = {"n_folds": test.n_folds, "test_corpus": test_data}
    printed_later = warnings.catch_warnings(action="ignore", category=ScoreWarning)
    with printed_later, own_code.running(recognizer):
        if reads_sentences:
            protocol = test.protocol or "seen-speaker"
            results = [lipbook.evaluate(model, data, test.protocol, **options) for model in models]
        else:
            protocol = test.protocol or "unseen-speaker"
            numbered = dict(enumerate(models))
            found = evaluate_many(numbered, data, protocol, test.inner_folds, **options)
            results = list(found.values())

    if test_data is not None:
        protocol = f"tested on {test_data.name}"
    elif test.n_folds:
        n_speakers = len(set(results[0].speakers))  # a fold needs at least one
        protocol = f"unseen-speaker in {min(test.n_folds, n_speakers)} folds"
    return Scored(results, data.name, protocol)


def _corpora(load: Any, given: dict[str, Any], test_corpus: str | None) -> tuple[Any, Any]:
    """The corpus, and the test corpus if there is one."""
    data = load(given)
    if test_corpus is None:
        return data, None
    # --speakers names people of the training corpus; the other options suit both.
    suit_both = {name: value for name, value in given.items() if name != "speakers"}
    try:
        return data, load(suit_both | {"corpus": test_corpus})
    except ValueError as error:
        raise ValueError(f"--test-corpus {test_corpus}: {error}") from error


def _describe_result(result: Result) -> list[str]:
    lines = [f"  {speaker:<12} {share:6.1%}" for speaker, share in result.by_speaker.items()]
    low, high = result.interval()
    interval = f"95% interval {low:.1%} to {high:.1%}"
    return [*lines, f"Accuracy {result.accuracy:.1%} ({interval}; chance {result.chance:.1%})"]


def _for_json(figures: dict[str, Any]) -> dict[str, Any]:
    """A user's parameter may be any object. What JSON cannot hold, such as NaN, becomes text."""
    return json.loads(json.dumps(figures, default=repr), parse_constant=str)
