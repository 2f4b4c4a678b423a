"""Intervals and comparisons (chapter 4, equations 4.3 and 4.4).

Clips of one speaker are alike, so the speaker is the unit of evidence.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

if TYPE_CHECKING:
    from lipbook.experiments.results import Result


class Difference(NamedTuple):
    """A mean with its confidence interval.

    Parameters
    ----------
    mean
        The estimate.
    low, high
        The ends of the interval.
    p
        The two-sided p-value against zero.
    """

    mean: float
    low: float
    high: float
    p: float


class Estimate(NamedTuple):
    """A mean with its standard error.

    Parameters
    ----------
    mean
        The estimate.
    error
        Its standard error.
    freedom
        The error's degrees of freedom: as a rule, one fewer than the speakers.
    """

    mean: float
    error: float
    freedom: float

    def interval(self, level: float = 0.95) -> Difference:
        """Student's interval and test.

        Parameters
        ----------
        level
            How often such an interval should hold the true value.

        Returns
        -------
        Difference
        """
        # These are scipy.stats.t.ppf and t.cdf, without the checks that take most of their time.
        half_width = float(stdtrit(self.freedom, (1 + level) / 2) * self.error)
        if self.error == 0:
            p = 1.0 if self.mean == 0 else 0.0
        else:
            p = float(2 * stdtr(self.freedom, -abs(self.mean) / self.error))
        return Difference(self.mean, self.mean - half_width, self.mean + half_width, p)


def points(fraction: float) -> str:
    """Write a difference in percentage points, with its sign.

    Parameters
    ----------
    fraction
        The difference between two accuracies, each from 0 to 1.

    Returns
    -------
    str
        Such as "+4.2".
    """
    rounded = round(100 * fraction, 1)
    return f"{rounded:+.1f}".replace("-", "−") if rounded else "0.0"


def standard_error(values: np.ndarray, speakers: np.ndarray) -> tuple[float, int]:
    """The standard error of the mean of `values`, clustered by speaker.

    With as many values from each speaker, this is the s.e.m. of the speakers' means.

    Parameters
    ----------
    values
        One number for each clip.
    speakers
        Whose clip each is.

    Returns
    -------
    error : float
    freedom : int
        Its degrees of freedom.
    """
    names, speaker_number = np.unique(speakers, return_inverse=True)
    residuals = values - np.mean(values)
    totals = np.bincount(speaker_number, weights=residuals)
    if len(names) == 1:  # a lone speaker shows no spread, so each clip counts as a unit
        totals = residuals
    freedom = len(totals) - 1
    if freedom == 0:
        return np.nan, 0
    # Dividing by `freedom` is Bessel's correction, since the mean came from the same values.
    variance_of_sum = np.sum(totals**2) * len(totals) / freedom
    return float(np.sqrt(variance_of_sum) / len(values)), freedom


def mean_over_speakers(values: Any, speakers: Any, level: float = 0.95) -> Difference:
    """The mean of `values`, with Student's interval and test over the speakers.

    Parameters
    ----------
    values
        Numbers, such as one for each clip.
    speakers
        Whose number each is.
    level
        The interval's confidence level.

    Returns
    -------
    Difference

    Examples
    --------
    >>> found = mean_over_speakers([50, 75, 75, 100], ["A", "B", "C", "D"])
    >>> round(found.low), round(found.high)
    (43, 107)
    """
    values = np.asarray(values, float)
    error, freedom = standard_error(values, np.asarray(speakers))
    return Estimate(float(values.mean()), error, freedom).interval(level)


def accuracy_gain(gains: np.ndarray, speakers: np.ndarray) -> Estimate:
    """The mean of what one method gains over another on each clip.

    Two methods that agree on a few clips may still differ on the next. So the error is never less
    than it would be had they disagreed on two clips, one each way.

    Parameters
    ----------
    gains
        For each clip, the first method's score (1 if right, 0 if wrong) minus the second's.
    speakers
        Whose clip each is.

    Returns
    -------
    Estimate
    """
    error, freedom = standard_error(gains, speakers)
    least_error = np.sqrt(2) / len(gains)  # that of the gains +1, -1 and otherwise 0
    return Estimate(float(gains.mean()), float(max(error, least_error)), freedom)


def paired(first: "Result", second: "Result", level: float = 0.95) -> Difference:
    """The first accuracy minus the second: a paired t-test over speakers, by `accuracy_gain`.

    Parameters
    ----------
    first, second
        Results on the same test clips.
    level
        The interval's confidence level.

    Returns
    -------
    Difference
    """
    same_clips = np.array_equal(first.test_index, second.test_index)
    if not (same_clips and np.array_equal(first.speakers, second.speakers)):
        raise ValueError("A paired comparison needs two results on the same test clips")
    gains = first.correct.astype(float) - second.correct
    found = accuracy_gain(gains, first.speakers).interval(level)
    # Very few speakers can stretch Student's interval past what two accuracies can differ by.
    return found._replace(low=max(found.low, -1.0), high=min(found.high, 1.0))


def jackknife(values: Any, level: float = 0.95) -> Difference:
    """The mean and interval of a figure computed once without each speaker.

    Those training sets overlap, so the values spread far less than independent ones would.

    Parameters
    ----------
    values
        The figure without the first speaker, without the second, and so on.
    level
        The interval's confidence level.

    Returns
    -------
    Difference
    """
    values = np.asarray(values, float)
    freedom = len(values) - 1
    error = float(np.sqrt(freedom * values.var()))
    return Estimate(float(values.mean()), error, freedom).interval(level)


def best_on_test(results: Mapping[Any, "Result"]) -> "Result":
    """The result with the highest test accuracy. Choosing this way flatters the score.

    Parameters
    ----------
    results
        A result for each setting.

    Returns
    -------
    Result
    """
    return max(results.values(), key=lambda result: result.accuracy)


def inner_scores(results: Mapping[Any, "Result"]) -> np.ndarray:
    """The accuracies on the inner folds. Each fold chooses the best row of its column.

    Parameters
    ----------
    results
        A result for each setting, from `evaluate_many` with `inner_folds`.

    Returns
    -------
    ndarray of shape (settings, folds)
    """
    scores = [result.inner_accuracy for result in results.values()]
    if any(score is None for score in scores):
        raise ValueError("These results have no inner scores: evaluate with inner_folds=3")
    return np.array(scores)


def best_on_inner(results: Mapping[Any, "Result"]) -> "Result":
    """In each fold, the predictions of the setting that did best on that fold's inner folds.

    Parameters
    ----------
    results
        A result for each setting, from `evaluate_many` with `inner_folds`.

    Returns
    -------
    Result
    """
    scores = inner_scores(results)
    winner_of_fold = scores.argmax(axis=0)

    any_result = next(iter(results.values()))
    winner_of_clip = winner_of_fold[any_result.fold]
    predictions = np.array([result.predictions for result in results.values()])
    every_clip = np.arange(len(winner_of_clip))
    chosen = predictions[winner_of_clip, every_clip]  # from (settings, clips)
    return replace(any_result, predictions=chosen, inner_accuracy=scores.max(axis=0))
