"""Table 1 of Gray, Movellan and Sejnowski: its grid of settings, its figures and its tests.

Chapter 8 uses these; the tests are its equations 8.1 and 8.2.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from lipbook.checks import check_choice
from lipbook.experiments.gray import RECOGNIZERS, GrayRecognizer
from lipbook.experiments.results import Result
from lipbook.experiments.statistics import Difference, Estimate, accuracy_gain, best_on_test

Setting = tuple[str, Any, int, int]  # row, variant, states, Gaussians a state
STATES = (5, 7, 9)
MIXTURES = (3, 5, 7)

GLOBAL = ("global-pca", "global-ica-image", "global-ica-pixel")
SINGLE = ("filter-pca", "filter-ica", "filter-gaussian")
BLOCKED = ("blocked-pca", "blocked-ica")
UNBLOCKED = ("unblocked-pca", "unblocked-ica")
LOCAL = SINGLE + BLOCKED + UNBLOCKED
# The paper's t(106) fits nine rows, and its value comes back only without image-space ICA.
TESTED_GLOBAL = ("global-pca", "global-ica-pixel")

# The parameter that each row varies, and its values: 29 representations in all.
VARIANTS: dict[str, tuple[str, tuple[Any, ...]]] = {
    **dict.fromkeys(GLOBAL, ("n_components", (50,))),
    "filter-pca": ("kernel", (0, 1, 2, 3, 4)),
    "filter-ica": ("kernel", (0, 1, 2, 3, 4)),
    "filter-gaussian": ("sigma", (1, 2, 3, 4)),
    **dict.fromkeys(BLOCKED + UNBLOCKED, ("n_variables", (50, 100, 150))),
}
CONTRASTS = {
    "local - global": (LOCAL, TESTED_GLOBAL),
    "unblocked - blocked": (UNBLOCKED, BLOCKED),
}


class TTest(NamedTuple):
    """Student's t, its degrees of freedom and the two-sided p-value."""

    t: float
    freedom: int
    p: float


# What the paper reports on Tulips1. Accuracies are fractions, and its p-values are upper bounds.
PAPER_SPEAKERS = 12
PAPER_TABLE = {  # accuracy, s.e.m.
    "global-pca": (0.792, 0.047),
    "global-ica-image": (0.615, 0.045),
    "global-ica-pixel": (0.740, 0.054),
    "filter-pca": (0.906, 0.031),
    "filter-ica": (0.896, 0.030),
    "filter-gaussian": (0.906, 0.038),
    "blocked-pca": (0.854, 0.037),
    "blocked-ica": (0.854, 0.030),
    "unblocked-pca": (0.917, 0.028),
    "unblocked-ica": (0.917, 0.032),
}
PAPER_ACCURACY = {row: accuracy for row, (accuracy, _) in PAPER_TABLE.items()}
PAPER_T_TESTS = {
    "local - global": TTest(4.10, 106, 0.001),
    "unblocked - blocked": TTest(1.95, 46, 0.06),
}
PAPER_IDENTIFICATION = {"global-pca": 0.948, "unblocked-pca": 0.445, "unblocked-ica": 0.390}
PAPER_VARIANCE_SHARE = 0.946


def grid(
    states: Iterable[int] = STATES,
    mixtures: Iterable[int] = MIXTURES,
    variants: Mapping[str, Iterable[Any]] | None = None,
    **parameters: Any,
) -> dict[Setting, GrayRecognizer]:
    """The paper's 261 recognizers for `evaluate_many`.

    Each is also given those of `parameters` that it has: a global row has no `ica_kernel`.
    `variants` maps some rows to the values that they try in place of the paper's.
    """
    known = {row: RECOGNIZERS[row]().get_params().keys() for row in VARIANTS}
    known_to_any_row = sorted(set().union(*known.values()))
    for name in parameters:
        check_choice("parameter", name, known_to_any_row)

    architectures = list(itertools.product(states, mixtures))
    models = {}
    for row, (varied, values) in VARIANTS.items():
        own = {name: value for name, value in parameters.items() if name in known[row]}
        for value in (variants or {}).get(row, values):
            for n_states, n_mix in architectures:
                settings = {varied: value, "n_states": n_states, "n_mix": n_mix}
                models[row, value, n_states, n_mix] = RECOGNIZERS[row](**settings, **own)
    return models


def by_row(results: Mapping[Setting, Result]) -> dict[str, dict[Setting, Result]]:
    """The results of a grid, grouped by their row of Table 1."""
    rows: dict[str, dict[Setting, Result]] = defaultdict(dict)
    for setting, result in results.items():
        row, *_ = setting
        rows[row][setting] = result
    return dict(rows)


def table1(
    results: Mapping[Setting, Result],
    choose: Callable[[Mapping[Setting, Result]], Result] = best_on_test,
) -> dict[str, Result]:
    """One result a row: the paper's way, or with `choose=best_on_inner` the clean way."""
    return {row: choose(tried) for row, tried in by_row(results).items()}


def paper_t_tests(table: Mapping[str, Result]) -> dict[str, TTest]:
    """The paper's two tests, which count each speaker again in every row, as if independent."""
    tests = {}
    for name, (first_rows, second_rows) in CONTRASTS.items():
        first = np.concatenate([table[row].by_speaker for row in first_rows])
        second = np.concatenate([table[row].by_speaker for row in second_rows])
        tests[name] = _unpaired_test(
            (first.mean(), first.var(), len(first)), (second.mean(), second.var(), len(second))
        )
    return tests


def lead(table: Mapping[str, Result], first: Iterable[str], second: Iterable[str]) -> Estimate:
    """The mean accuracy of the `first` rows minus that of the `second`, paired over speakers."""
    first_scores = np.mean([table[row].correct for row in first], axis=0)
    second_scores = np.mean([table[row].correct for row in second], axis=0)
    speakers = next(iter(table.values())).speakers
    return accuracy_gain(first_scores - second_scores, speakers)


def contrast(
    table: Mapping[str, Result], first: Iterable[str], second: Iterable[str]
) -> Difference:
    """`lead`, with its 95% interval."""
    return lead(table, first, second).interval()


def paper_lead(first: Iterable[str], second: Iterable[str]) -> float:
    """`lead` in the paper's own table."""
    first_mean = np.mean([PAPER_ACCURACY[row] for row in first])
    second_mean = np.mean([PAPER_ACCURACY[row] for row in second])
    return float(first_mean - second_mean)


def _unpaired_test(*samples: tuple[float, float, int]) -> TTest:
    """Student's test of two samples, each given as its mean, population variance and size."""
    summaries = []
    for mean, variance, size in samples:
        sample_deviation = np.sqrt(variance * size / (size - 1))
        summaries += [mean, sample_deviation, size]
    t, p = stats.ttest_ind_from_stats(*summaries)
    freedom = sum(size - 1 for _, _, size in samples)
    return TTest(float(t), freedom, float(p))
