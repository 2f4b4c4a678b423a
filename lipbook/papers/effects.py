"""`effects.csv`: all the evidence as one table."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from lipbook.experiments.statistics import Estimate
from lipbook.files import atomic_write
from lipbook.papers import rule
from lipbook.papers.claims import Claim
from lipbook.papers.readings import Reading
from lipbook.papers.verdicts import Verdict
from lipbook.spreadsheets import never_a_formula

POOLED = "pooled"  # stands in the place of a corpus
FILE_NAME = "effects.csv"


def table(verdicts: Iterable[Verdict]) -> pd.DataFrame:
    """A row for each claim, corpus and reading, in percentage points."""
    rows = []
    for verdict in verdicts:
        claim = verdict.claim
        for evidence in verdict.evidence:
            for corpus, estimate in evidence.by_corpus.items():
                answer = rule.judge_estimate(estimate, claim.region)
                rows.append(_row(claim, corpus, evidence.reading, estimate, answer))
            rows.append(_row(claim, POOLED, evidence.reading, evidence.pooled, evidence.answer))
    return pd.DataFrame(rows)


def as_csv(effects: pd.DataFrame) -> str:
    """The table as the text of `effects.csv`."""
    corpus = effects["corpus"].map(never_a_formula)  # the one column that users name
    return effects.assign(corpus=corpus).to_csv(index=False, lineterminator="\n")


def write(verdicts: Iterable[Verdict], folder: Path) -> None:
    """Write `effects.csv` in the folder of the records."""
    with atomic_write(folder / FILE_NAME) as file:
        file.write(as_csv(table(verdicts)).encode())


def _row(
    claim: Claim, corpus: str, reading: Reading, estimate: Estimate, answer: str
) -> dict[str, Any]:
    effect, low, high = rule.interval(estimate)
    return {
        "claim": claim.name,
        "paper": claim.paper,
        "corpus": corpus,
        "reading": reading.name,
        "role": reading.role,
        "effect": _points(effect),
        "low": _points(low),
        "high": _points(high),
        "evidence": answer,
    }


def _points(fraction: float) -> float:
    return round(100 * fraction, 2) + 0.0  # adding zero turns -0.0 into 0.0
