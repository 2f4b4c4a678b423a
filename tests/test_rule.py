"""The readings, the pooling and the verdict rule, on cases whose answers are known."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import lipbook
from lipbook.experiments import Result
from lipbook.experiments.records import Record
from lipbook.experiments.statistics import Estimate
from lipbook.papers import readings, rule, simulation
from lipbook.papers.claims import CLAIMS
from lipbook.papers.evidence import Evidence, gather
from lipbook.papers.gray import table
from lipbook.papers.gray.recorded import fixed_model, row_name
from lipbook.papers.pooling import p_same_effect, pool
from lipbook.papers.readings import FULL, Design
from lipbook.papers.rule import OPEN, RULES_OUT, SPLIT, SUPPORTS, Region
from lipbook.papers.verdicts import Verdict

CLAIM = {claim.name: claim for claim in CLAIMS}


def corpora(*means, error=0.01):
    return [Estimate(mean, error, 9) for mean in means]


def test_the_primary_reading_is_the_first_papers_default():
    for row in table.PAPER_TABLE:
        default = lipbook.recognizer(row).get_params()
        assert all(default.get(k, v) == v for k, v in FULL.gray[0].parameters.items())


@pytest.mark.parametrize(
    ("found", "choices", "fraction"),
    [
        (FULL.gray[1:], readings.GRAY_CHOICES, FULL.gray[-24:]),
        (FULL.zhang, readings.ZHANG_CHOICES, FULL.zhang[-12:]),
    ],
)
def test_readings_hold_every_single_change_and_a_balanced_fraction(found, choices, fraction):
    assert len({reading.name for reading in found}) == len(found) == 32
    for choice in choices:
        for option in choice.options:
            assert found[0].options | {choice.parameter: option} in [r.options for r in found]
        counts = Counter(reading.options[choice.parameter] for reading in fraction)
        assert list(counts.values()) == [len(fraction) / len(choice.options)] * len(choice.options)


def test_the_first_papers_fraction_is_balanced_in_pairs():
    for a, b in itertools.combinations(readings.GRAY_CHOICES, 2):
        pairs = Counter((r.options[a.parameter], r.options[b.parameter]) for r in FULL.gray[-24:])
        assert set(pairs.values()) == {24 / len(a.options) / len(b.options)}


def test_readings_share_a_name_only_where_they_share_a_model():
    for row in table.PAPER_TABLE:
        models = {}
        for reading in FULL.gray:
            settings = fixed_model(row, **reading.parameters).get_params()
            assert models.setdefault(row_name(row, reading), settings) == settings
        assert len(models) == {"global-pca": 6, "unblocked-ica": 32}.get(row, len(models))


def test_pooling_equal_errors_is_a_t_test_on_the_corpora():
    means = [0.02, 0.10, 0.21]
    expected = stats.ttest_1samp(means, 0).confidence_interval()
    assert pool(corpora(*means)).interval()[1:3] == pytest.approx(expected, abs=1e-4)


def test_corpora_that_agree_are_weighted_by_their_precision():
    pooled = pool([Estimate(0.050, 0.01, 9), Estimate(0.051, 0.03, 14)])
    assert pooled == pytest.approx((0.0501, (1 / 0.01**2 + 1 / 0.03**2) ** -0.5, 23))


def test_two_corpora_differ_by_welchs_test():
    first, second = np.random.default_rng(0).normal([[0], [1]], [[1], [3]], (2, 12))
    estimates = [Estimate(x.mean(), stats.sem(x), 11) for x in (first, second)]
    expected = stats.ttest_ind(first, second, equal_var=False).pvalue
    assert p_same_effect(estimates) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("low", "high", "region", "expected"),
    [
        (0.01, 0.05, Region(), SUPPORTS),
        (-0.05, -0.01, Region(), RULES_OUT),
        (-0.01, 0.019, Region(), RULES_OUT),
        (0.005, 0.015, Region(), RULES_OUT),  # real, but not worth having
        (-0.01, 0.021, Region(), OPEN),
        (np.nan, np.nan, Region(), OPEN),
        (0.93, 0.96, Region(0.92, 0.98, 0), SUPPORTS),
        (0.97, 0.99, Region(0.92, 0.98, 0), OPEN),
        (0.985, 0.99, Region(0.92, 0.98, 0), RULES_OUT),
    ],
)
def test_one_interval(low, high, region, expected):
    assert rule.judge_range(low, high, region) == expected


@pytest.mark.parametrize(
    ("means", "expected"),
    [
        ((0.021, 0.021, 0.021), SUPPORTS),  # no corpus decides alone, but pooled they do
        ((0.021, 0.10, 0.30), SUPPORTS),  # the pooled interval is wide, but most corpora decide
        ((0.01, 0.10, 0.30), OPEN),
        ((0.021, 0.021, 0.30), OPEN),
        ((-0.05, 0.10, 0.12), SPLIT),
        ((0, 0, 0), RULES_OUT),
        ((0.01, -0.10, -0.30), RULES_OUT),
    ],
)
def test_one_reading(means, expected):
    assert rule.judge_reading(corpora(*means), Region()) == expected


@pytest.mark.parametrize(
    ("primary", "others", "confirmation", "expected"),
    [
        (SUPPORTS, [SUPPORTS, OPEN], OPEN, rule.HOLDS),
        (SUPPORTS, [SUPPORTS], RULES_OUT, rule.DEPENDS_ON_CORPUS),
        (SUPPORTS, [SUPPORTS, RULES_OUT], SUPPORTS, rule.DEPENDS_ON_READING),
        (SUPPORTS, [SPLIT], SUPPORTS, rule.DEPENDS_ON_READING),
        (RULES_OUT, [RULES_OUT, OPEN], OPEN, rule.FAILS),
        (RULES_OUT, [SUPPORTS], OPEN, rule.DEPENDS_ON_READING),
        (RULES_OUT, [], SUPPORTS, rule.DEPENDS_ON_CORPUS),
        (SPLIT, [SUPPORTS], SUPPORTS, rule.DEPENDS_ON_CORPUS),
        (OPEN, [SUPPORTS, SPLIT], SUPPORTS, rule.UNDECIDED),
        (OPEN, [SUPPORTS, RULES_OUT], OPEN, rule.DEPENDS_ON_READING),
    ],
)
def test_the_verdict(primary, others, confirmation, expected):
    assert rule.verdict(primary, others, confirmation) == expected


@pytest.mark.parametrize(("effect", "spread"), [(0, 0), (0.05, 0.03), (0.05, 0.08)])
def test_intervals_cover_about_95_percent(effect, spread):
    rates = simulation.error_rates(effect, spread, n_studies=500, seed=1)
    assert 0.93 < rates.one_corpus_covers < 0.97
    assert 0.92 < rates.pooled_covers < 0.99
    if effect == 0:
        assert rates.supports <= 0.025


def test_a_real_effect_is_found_and_seldom_ruled_out():
    assert simulation.error_rates(0.08, n_studies=100).supports > 0.9
    assert simulation.error_rates(0.02, n_studies=400).rules_out <= 0.025


def scoring(accuracy):
    """A result in which each of 10 speakers has that accuracy, on 1,000 clips."""
    words, speakers = np.zeros(10_000, int), np.repeat(np.arange(10), 1000)
    predictions = (np.arange(10_000) % 1000 >= round(1000 * accuracy)).astype(int)
    return Result(np.arange(10_000), predictions, words, speakers, speakers)


def test_the_papers_own_table_gives_the_papers_own_leads():
    record = Record({f"printed/test/{r}": scoring(a) for r, a in table.PAPER_ACCURACY.items()})
    by_hand = {
        "local-global": 17.72,
        "local-global-nine-rows": 12.69,
        "blur-global": 19.03,
        "unblocked-blocked": 6.30,
        "selection-single": 1.43,
    }
    for name, points in by_hand.items():
        assert 100 * CLAIM[name].published == pytest.approx(points, abs=0.01)
        assert CLAIM[name].measure(record, FULL.gray[0]).mean == pytest.approx(
            CLAIM[name].published
        )


def test_the_second_papers_measures_by_hand():
    accuracies = {"T=1": 0.4, "T=5": 0.8, "T=8": 0.83, "dct": 0.7, "fft": 0.9}
    record = Record({f"zhang/primary/{label}": scoring(a) for label, a in accuracies.items()})
    by_hand = {"rounds-rise": 0.43, "rounds-flatten": 0.09, "boosting-dct": 0.13}
    for name, effect in (by_hand | {"boosting-fft": -0.07}).items():
        assert CLAIM[name].measure(record, FULL.zhang[0]).mean == pytest.approx(effect)


def test_seeds_widen_the_interval_and_only_pooled_corpora_are_pooled():
    effect_by_seed = {"primary": 0.1, "one setting": 0.1, "seed 1": 0.14, "seed 2": 0.06}

    def record(shift):
        stored = {f"gray/{name}/edges": (e + shift, 0.03, 9) for name, e in effect_by_seed.items()}
        return Record(measures=stored)

    recorded = {"grid": record(0), "grid-one-to-four": record(1), "miracl-phrases": record(-1)}
    design = Design(gray=FULL.gray[:1], other_seeds=[1, 2])
    verdict = Verdict(CLAIM["selection-edges"], gather(CLAIM["selection-edges"], recorded, design))
    assert verdict.primary.pooled == pytest.approx((0.1, 0.05, 9))  # 0.03² + 0.04² = 0.05²
    assert (verdict.confirmation, len(verdict.readings)) == (RULES_OUT, 1)


def test_the_deciding_choice_and_the_speakers_needed():
    def evidence(reading):
        effect = 0.03 + 0.1 * reading.parameters["deltas"] - 0.02 * (reading.parameters["f"] < 2)
        estimate = Estimate(effect, 0.06 / np.sqrt(10), 9)
        return Evidence(reading, {"grid": estimate}, estimate, OPEN)

    verdict = Verdict(CLAIM["boosting-dct"], [evidence(reading) for reading in FULL.zhang])
    weights = verdict.weights_of_choices()
    assert list(weights[["deltas", "f", "border"]]) == pytest.approx([0.1, 0.02, 0])
    assert verdict.deciding_choice().parameter == "deltas"
    assert verdict.speakers_needed() == 34  # the textbook figure for half a deviation


def mean_deviation_and_count(rows):
    """Of all the rows' scores, reading an s.e.m. as a population deviation over a root of 12."""
    means, errors = np.transpose([table.PAPER_TABLE[row] for row in rows])
    count = len(means) * table.PAPER_SPEAKERS
    variance = np.mean(errors**2 * table.PAPER_SPEAKERS) + means.var()
    return means.mean(), np.sqrt(variance * count / (count - 1)), count


def test_the_papers_t_values_come_back_from_its_table():
    for name, (first, second) in table.CONTRASTS.items():
        printed = table.PAPER_T_TESTS[name]
        summaries = (*mean_deviation_and_count(first), *mean_deviation_and_count(second))
        assert (len(first) + len(second)) * table.PAPER_SPEAKERS - 2 == printed.freedom
        t, _ = stats.ttest_ind_from_stats(*summaries)
        assert t == pytest.approx(printed.t, abs=0.03)
