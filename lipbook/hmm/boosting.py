"""Zhang and Yao's classifier: AdaBoost picks sub-vectors, each with its own bank of HMMs.

Chapter 10, equations 10.1 to 10.7. `lipbook.hmm.reference.boost` is the same loop without options.
"""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple, Self, get_args

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from lipbook.cache import reusable
from lipbook.checks import check_choice, check_clips, check_count, check_labels
from lipbook.choices import Combination
from lipbook.hmm import reference
from lipbook.hmm.classifier import HMMClassifier
from lipbook.hmm.sequences import Sequences
from lipbook.parallel import parallel_map

# Each rule's default learning rate. M1's is the paper's. SAMME's votes are larger, and undamped
# they would leave each word's model only a few heavy clips to learn from.
RULES = {"samme": 0.25, "m1": 1.0}
COMBINATIONS = get_args(Combination)
LEAST_WEIGHT = 1e-100  # a weight that reached zero could drop a word from the next banks
ROUNDING = 1e-9  # keeps an error that is at the limit from passing by rounding


class Round(NamedTuple):
    """What one round of boosting saw and chose.

    Parameters
    ----------
    choice
        The sub-vector kept.
    error
        Its weighted error on the training clips.
    vote
        Its say in the final answer.
    weights
        (clips,) the weights that the round trained with; they sum to 1.
    wrong
        (clips,) where the kept bank erred.
    errors
        (sub-vectors,) every candidate's error; NaN for those already taken.
    ranking
        The candidates, best first.
    """

    choice: int
    error: float
    vote: float
    weights: np.ndarray
    wrong: np.ndarray
    errors: np.ndarray
    ranking: np.ndarray


class _Attempt(NamedTuple):
    """How a bank trained on one sub-vector did on the training clips."""

    bank: HMMClassifier
    wrong: np.ndarray  # (clips,)
    margin: float  # the true word's weighted mean lead over its best rival


@dataclass(eq=False, repr=False)
class BoostedHMMClassifier(ClassifierMixin, BaseEstimator):
    """Boosted banks of HMMs over clips of shape (frames, sub-vectors, features).

    Each round trains `hmm` on every sub-vector left in the pool, keeps the bank with the least
    weighted error (among equals, the widest mean margin), and raises the weights of its mistakes.

    Parameters
    ----------
    hmm
        The unfitted bank that every candidate copies; by default `HMMClassifier()`.
    n_rounds
        T, the number of sub-vectors to select.
    rule
        "m1" is the paper's AdaBoost.M1, which needs an error below 1/2. "samme" needs one below
        that of guessing. A round that misses this ends the fit and is dropped, unless it is the
        first, which then decides alone.
    combine
        What the rounds add up, each times its vote: "likelihood" (the paper's Equation 5),
        "log-likelihood", "posterior" or "vote". It may be changed after fitting.
    learning_rate
        Above 0 and at most 1; it scales the votes, and so damps the reweighting. None takes 1 for
        "m1" and 0.25 for "samme".

    Attributes
    ----------
    pool_size_
        The number of sub-vectors in a frame.
    rounds_
        A `Round` for each round kept.
    banks_
        The fitted bank of each round kept.
    unweighted_
        The first round's bank for every sub-vector.
    stopped_at_
        The error that ended the fit early, or None.

    Examples
    --------
    Of three sub-vectors of noise, the last also carries the word.

    >>> import numpy as np
    >>> from lipbook import HMMClassifier
    >>> from lipbook.hmm.boosting import BoostedHMMClassifier
    >>> clips = np.random.default_rng(0).normal(size=(20, 8, 3, 2))
    >>> clips[10:, :, 2] += 3
    >>> model = BoostedHMMClassifier(HMMClassifier(n_states=2, n_mix=1), n_rounds=1)
    >>> model.fit(clips, ["no"] * 10 + ["yes"] * 10).rounds_[0].choice
    2
    """

    hmm: HMMClassifier | None = None
    n_rounds: int = 8
    rule: str = "samme"
    combine: str = "log-likelihood"
    learning_rate: float | None = None

    def fit(self, clips: Iterable[np.ndarray], words: Any) -> Self:
        """Select sub-vectors, and train a bank on each.

        Parameters
        ----------
        clips
            One array (frames, sub-vectors, features) for each clip.
        words
            The word of each clip.

        Returns
        -------
        BoostedHMMClassifier
            This classifier, fitted.
        """
        pool = _split(clips)
        self.check_parameters(len(pool))
        n_clips = len(pool[0].lengths)
        words = check_labels("words", words, n_clips)
        self.classes_, truth = np.unique(words, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("Boosting needs training clips of at least two words")
        rate = self.learning_rate or RULES[self.rule]
        rivals = len(self.classes_) - 1 if self.rule == "samme" else 1
        guessing_error = rivals / (rivals + 1)
        error_limit = guessing_error - ROUNDING
        try_all = _recall_or_try_all if _is_repeatable(self._template()) else _try_all

        self.pool_size_ = len(pool)
        self.rounds_: list[Round] = []
        self.banks_: list[HMMClassifier] = []
        self.stopped_at_: float | None = None
        weights = np.full(n_clips, 1 / n_clips)
        candidates = list(range(len(pool)))
        attempts: dict[int, _Attempt] = {}
        for number in range(1, self.n_rounds + 1):
            # 1. Try every candidate, unless it was tried with these very weights.
            if not attempts:
                attempts = try_all(self._template(), pool, truth, weights, candidates)
            if number == 1:
                self.unweighted_ = tuple(attempt.bank for attempt in attempts.values())
            errors, ranking = _rank(attempts, weights, len(pool))

            # 2. Keep the best, unless even that is too weak.
            choice = int(ranking[0])
            best = attempts[choice]
            error = float(errors[choice])
            too_weak = error > error_limit
            if number == 1 or not too_weak:  # a weak first round stays, and decides alone
                vote = 1.0 if too_weak else rate * vote_for(error, rivals, n_clips)
                self.banks_.append(best.bank)
                self.rounds_.append(
                    Round(choice, error, vote, weights, best.wrong, errors, ranking)
                )
            if too_weak:
                self.stopped_at_ = error
                break

            # 3. Reweight.
            candidates.remove(choice)
            del attempts[choice]
            if best.wrong.any():  # a flawless round leaves the weights as they are
                weights = reweight(weights, best.wrong, vote)
                attempts = {}
        return self

    def check_parameters(self, pool_size: int) -> None:
        """Raise ValueError for a parameter out of range, so callers can do so before long work.

        Parameters
        ----------
        pool_size
            The number of sub-vectors, which limits `n_rounds`.
        """
        check_count("n_rounds", self.n_rounds, high=pool_size, why="one sub-vector a round")
        check_choice("rule", self.rule, RULES)
        check_choice("combine", self.combine, COMBINATIONS)
        rate = self.learning_rate
        if rate is not None and not (isinstance(rate, Real) and 0 < float(rate) <= 1):
            raise ValueError(f"learning_rate={rate!r}: expected None, or above 0 and at most 1")
        self._template().check_parameters()

    def log_likelihoods(self, clips: Iterable[np.ndarray], unweighted: bool = False) -> np.ndarray:
        """Score clips with each bank on its own.

        Parameters
        ----------
        clips
            One array (frames, sub-vectors, features) for each clip.
        unweighted
            Use the first round's bank for every sub-vector, in place of the banks that were kept.

        Returns
        -------
        numpy.ndarray
            (banks, clips, words) log-likelihoods.
        """
        check_is_fitted(self)
        pool = _split(clips)
        if len(pool) != self.pool_size_:
            raise ValueError(
                f"clip 0 has {len(pool)} sub-vectors, but training had {self.pool_size_}"
            )
        if unweighted:
            banks = list(self.unweighted_)
            inputs = pool
        else:
            banks = self.banks_
            inputs = [pool[kept.choice] for kept in self.rounds_]

        def score(index: int) -> np.ndarray:
            return banks[index].log_likelihood(inputs[index])

        return np.array(parallel_map(score, range(len(banks))))

    def staged_predict_proba(self, clips: Iterable[np.ndarray]) -> np.ndarray:
        """`predict_proba` as it would be after one round, two rounds, and so on.

        Parameters
        ----------
        clips
            One array (frames, sub-vectors, features) for each clip.

        Returns
        -------
        numpy.ndarray
            (rounds, clips, words) each word's share of the support so far.
        """
        scores = self.log_likelihoods(clips)
        votes = [kept.vote for kept in self.rounds_]
        return combine_rounds(scores, votes, self.combine)

    def predict_proba(self, clips: Iterable[np.ndarray]) -> np.ndarray:
        """Each word's share of all the rounds' support. The shares are not calibrated.

        Use them to rank words. They do not say how often an answer is right.

        Parameters
        ----------
        clips
            One array (frames, sub-vectors, features) for each clip.

        Returns
        -------
        numpy.ndarray
            (clips, words) shares in the order of `classes_`; each row sums to 1.
        """
        return self.staged_predict_proba(clips)[-1]

    def predict_log_proba(self, clips: Iterable[np.ndarray]) -> np.ndarray:
        """The logarithm of `predict_proba`, which still ranks words whose shares round to 0.

        Parameters
        ----------
        clips
            One array (frames, sub-vectors, features) for each clip.

        Returns
        -------
        numpy.ndarray
            (clips, words) log shares, which are not calibrated.
        """
        scores = self.log_likelihoods(clips)
        votes = [kept.vote for kept in self.rounds_]
        return log_softmax(_log_support(scores, votes, self.combine)[-1], axis=1)

    def predict(self, clips: Iterable[np.ndarray]) -> np.ndarray:
        """Recognise clips.

        Parameters
        ----------
        clips
            One array (frames, sub-vectors, features) for each clip.

        Returns
        -------
        numpy.ndarray
            (clips,) the best supported word for each.
        """
        best = self.predict_proba(clips).argmax(axis=1)
        return self.classes_[best]

    def _template(self) -> HMMClassifier:
        return HMMClassifier() if self.hmm is None else self.hmm


def vote_for(error: float, rivals: int, n_clips: int) -> float:
    """A round's vote: equation 10.3, or equation 10.6 before its damping.

    Parameters
    ----------
    error
        The round's weighted error.
    rivals
        1 for AdaBoost.M1; for SAMME, the number of words minus 1.
    n_clips
        The number of training clips. A flawless round counts half a mistake among them, so that its
        vote is finite.

    Returns
    -------
    float
        log((1 - error) / error) + log(rivals).
    """
    error = max(error, 0.5 / n_clips)
    return float(np.log((1 - error) / error * rivals))


def reweight(weights: np.ndarray, wrong: np.ndarray, vote: float) -> np.ndarray:
    """Shrink the weights of the clips that were recognised: equation 10.4.

    Parameters
    ----------
    weights
        (clips,) the round's weights.
    wrong
        (clips,) where its bank erred.
    vote
        Its vote. The factor exp(-vote) is the paper's beta.

    Returns
    -------
    numpy.ndarray
        (clips,) the next round's weights, which sum to 1.
    """
    weights = np.where(wrong, weights, weights * np.exp(-vote))
    weights = np.maximum(weights, LEAST_WEIGHT)
    return weights / weights.sum()


def combine_rounds(log_likelihoods: np.ndarray, votes: Any, combine: str) -> np.ndarray:
    """Add up the rounds: equation 10.7 and its alternatives.

    Parameters
    ----------
    log_likelihoods
        (rounds, clips, words) each round's scores.
    votes
        (rounds,) each round's vote.
    combine
        What is added, times the vote: "likelihood", "log-likelihood", "posterior" or "vote".

    Returns
    -------
    numpy.ndarray
        (rounds, clips, words) each word's share of the support after each round.
    """
    return softmax(_log_support(log_likelihoods, votes, combine), axis=2)


def _log_support(log_likelihoods: np.ndarray, votes: Any, combine: str) -> np.ndarray:
    """(rounds, clips, words) the logarithm of each word's support after each round."""
    check_choice("combine", combine, COMBINATIONS)
    votes = np.reshape(votes, (-1, 1, 1))  # one for each round, over all clips and words

    def running_mean(values: np.ndarray) -> np.ndarray:
        return (votes * values).cumsum(axis=0) / votes.cumsum(axis=0)

    if combine == "likelihood":  # the running sum of vote × likelihood
        return np.logaddexp.accumulate(np.log(votes) + log_likelihoods, axis=0)
    if combine == "log-likelihood":
        return running_mean(log_likelihoods)
    if combine == "posterior":
        return reference.log(running_mean(softmax(log_likelihoods, axis=2)))
    n_words = log_likelihoods.shape[2]
    ballots = np.eye(n_words)[log_likelihoods.argmax(axis=2)]  # a 1 for each round's answer
    return reference.log(running_mean(ballots))


def _try_all(
    hmm: HMMClassifier,
    pool: list[Sequences],
    truth: np.ndarray,
    weights: np.ndarray,
    candidates: list[int],
) -> dict[int, _Attempt]:
    """Train a copy of `hmm` on each candidate sub-vector."""

    def attempt(candidate: int) -> _Attempt:
        bank = deepcopy(hmm).fit(pool[candidate], truth, sample_weight=weights)
        scores = bank.log_likelihood(pool[candidate])
        wrong = scores.argmax(axis=1) != truth

        every_clip = np.arange(len(truth))
        true_scores = scores[every_clip, truth]
        scores[every_clip, truth] = -np.inf  # leaves the rivals
        leads = true_scores - scores.max(axis=1)
        return _Attempt(bank, wrong, float(weights @ leads))

    attempts = parallel_map(attempt, candidates, f"{len(candidates)} candidates")
    return dict(zip(candidates, attempts, strict=True))


# A fit with fewer rounds is the start of a longer one, and every rule has the same first round.
_recall_or_try_all = reusable(_try_all)


def _is_repeatable(hmm: HMMClassifier) -> bool:
    """Whether it is our own code with a seed, so that the cache may answer for it."""
    return type(hmm) is HMMClassifier and hmm.random_state is not None


def _rank(
    attempts: dict[int, _Attempt], weights: np.ndarray, pool_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Every sub-vector's error (NaN if it was not tried), and those tried, best first."""
    candidates = np.array(list(attempts))
    mistakes = np.array([attempt.wrong for attempt in attempts.values()])
    margins = np.array([attempt.margin for attempt in attempts.values()])
    errors = np.full(pool_size, np.nan)
    errors[candidates] = mistakes @ weights
    rounded = errors[candidates].round(12)  # errors that differ only by rounding are a tie
    order = np.lexsort((-margins, rounded))  # the last key decides first
    return errors, candidates[order]


def _split(clips: Iterable[np.ndarray]) -> list[Sequences]:
    """All the clips' frames, stacked once for each sub-vector."""
    arrays = check_clips(clips, ("frames", "sub-vectors", "features"))
    frame_shape = arrays[0].shape[1:]
    for index, clip in enumerate(arrays):
        if clip.shape[1:] != frame_shape:
            raise ValueError(
                f"clip {index} has frames of {clip.shape[1:]}, but clip 0 of {frame_shape}"
            )
    n_sub_vectors, n_features = frame_shape
    lengths = np.array([len(clip) for clip in arrays])
    all_float32 = all(clip.dtype == np.float32 for clip in arrays)
    dtype = np.float32 if all_float32 else np.float64
    # Writing through a swapped view leaves each sub-vector's frames together, with no second copy.
    stacked = np.empty((n_sub_vectors, lengths.sum(), n_features), dtype)
    np.concatenate(arrays, out=stacked.swapaxes(0, 1))
    return [Sequences(frames, lengths) for frames in stacked]
