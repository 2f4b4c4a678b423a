"""A bank of hidden Markov models, one for each word, as a scikit-learn classifier.

Chapter 3: recognition is equation 3.3, and training equations 3.13 to 3.15.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple, Self, get_args

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from lipbook.checks import check_choice, check_count, check_labels, check_switch
from lipbook.choices import MOST_GAUSSIANS, MOST_ITERATIONS, MOST_STATES, Covariance
from lipbook.hmm import reference
from lipbook.hmm.checks import check_bank, check_number, check_weights, left_right
from lipbook.hmm.engine import inference
from lipbook.hmm.engine.batches import moments, standardize
from lipbook.hmm.engine.emissions import Bank
from lipbook.hmm.engine.training import Settings, train
from lipbook.hmm.sequences import Sequences

if TYPE_CHECKING:
    from hmmlearn.hmm import GMMHMM

COVARIANCES = get_args(Covariance)
LOWEST_FLOOR = 1e-6  # below that, float32 products lose the answer
Data = Iterable[np.ndarray] | Sequences


class Trellis(NamedTuple):
    """One clip under one word's model. Each array is (frames, states).

    Parameters
    ----------
    log_b
        The log density of each frame in each state, log b_j(x_t).
    log_alpha
        The forward variables, log P(x_1..x_t, q_t = j).
    gamma
        The state posteriors, P(q_t = j | X).
    """

    log_b: np.ndarray
    log_alpha: np.ndarray
    gamma: np.ndarray


@dataclass(eq=False, repr=False)
class HMMClassifier(ClassifierMixin, BaseEstimator):
    """One left-right Gaussian-mixture HMM for each word; a clip goes to the likeliest.

    A path starts in the first state, may stay, step or skip one state, and may end anywhere.
    Scoring reads `transitions_`, `weights_`, `means_` and `variances_`, so they may be edited. An
    edit that leaves no such model, like a move backwards, is refused when it is next used.

    Parameters
    ----------
    n_states
        States in each word's model, at most 256.
    n_mix
        Gaussians in each state, at most 256. Under "diag" a Gaussian needs ten frames to start
        from, and one that lacks them starts with no weight.
    covariance
        "diag" gives each Gaussian its own variances. "tied-diag" shares one set among all of a
        word's Gaussians, and "tied-spherical" one number.
    n_iter
        The most Baum-Welch updates to make.
    tol
        Stop sooner, once the log-likelihood per frame gains less than this. None never does.
    random_state
        Seeds the k-means that starts each state's mixture.
    variance_floor
        The least variance, as a fraction of that feature's variance over all training frames.
    warm_start
        Continue from the present parameters, on the same words.

    Attributes
    ----------
    classes_
        (words,) the vocabulary, sorted. It orders the first axis of all the others.
    transitions_
        (words, states, states) the probability of each move.
    weights_
        (words, states, mix) the weight of each Gaussian in its state.
    means_
        (words, states, mix, features) the Gaussians' means.
    variances_
        Their variances, shaped like `means_`, or (words, 1, 1, features) when tied.
    center_
        (features,) the mean training frame, which the engine subtracts.
    scale_
        (features,) the spread of the training frames, by which it then divides.
    history_
        (words, n_iter) log-likelihood per frame before each update; NaN after convergence.
    n_iter_
        (words,) the updates made.
    converged_
        (words,) whether the last gain was below `tol`.

    Examples
    --------
    >>> import numpy as np
    >>> from lipbook import HMMClassifier
    >>> rising = np.linspace(0, 1, 10)[:, None]
    >>> model = HMMClassifier(n_states=3, n_mix=1).fit([rising, rising[::-1]], ["up", "down"])
    >>> model.predict([rising[::2]]).tolist()
    ['up']
    """

    n_states: int = 5
    n_mix: int = 3
    covariance: str = "diag"
    n_iter: int = 10
    tol: float | None = None
    random_state: int | None = 0
    variance_floor: float = 1e-3
    warm_start: bool = False

    def fit(self, sequences: Data, words: Any, sample_weight: Any = None) -> Self:
        """Train each word's model on that word's clips.

        Parameters
        ----------
        sequences
            One array (frames, features) for each clip.
        words
            The word of each clip.
        sample_weight
            A weight for each clip. A clip of weight 2 counts twice; of 0, not at all.

        Returns
        -------
        HMMClassifier
            This classifier, fitted.
        """
        self.check_parameters()
        data = Sequences.stack(sequences)
        words = check_labels("words", words, len(data.lengths))
        weights = check_weights(sample_weight, len(data.lengths))
        groups = _group_by_word(words, weights, data.lengths)
        settings = self._settings()

        n_features = data.frames.shape[1]
        shape = (len(groups.classes), self.n_states, self.n_mix, n_features)
        if not settings.fresh:
            self._check_unchanged(groups.classes, shape, settings.tied)
        self.classes_ = groups.classes
        self.n_features_in_ = n_features
        # The engine works on standardised features, in which one floor suits them all.
        self.center_, variance = _center_and_variance(data, weights, settings.spherical)
        self.scale_ = np.sqrt(variance)

        bank = _blank_bank(shape, settings.tied) if settings.fresh else self._bank()
        # The engine has no random numbers of its own. These seed k-means, alike for every word.
        rng = np.random.default_rng(self.random_state)
        draws = rng.random((self.n_states, self.n_mix))
        history = train(
            bank,
            standardize(data.frames, self.center_, self.scale_),
            data.starts[groups.clips],
            data.lengths[groups.clips],
            groups.weights,
            groups.bounds,
            draws,
            settings,
        )

        # Back to the features' own units
        self.transitions_, self.weights_, self.means_, self.variances_ = bank
        self.means_ *= self.scale_
        self.means_ += self.center_
        self.variances_ *= variance
        self.history_ = history - self._log_scale()
        self.n_iter_ = np.isfinite(history).sum(axis=1)
        gains = history[:, 1:] - history[:, :-1]
        self.converged_ = (gains < settings.tol).any(axis=1)
        return self

    def check_parameters(self) -> None:
        """Raise ValueError for a parameter out of range, so callers can do so before long work."""
        check_count("n_states", self.n_states, high=MOST_STATES)
        check_count("n_mix", self.n_mix, high=MOST_GAUSSIANS)
        check_count("n_iter", self.n_iter, low=0, high=MOST_ITERATIONS)
        check_choice("covariance", self.covariance, COVARIANCES)
        check_switch("warm_start", self.warm_start)
        check_number("variance_floor", self.variance_floor, LOWEST_FLOOR, 1)
        if self.tol is not None:
            check_number("tol", self.tol, 0, np.inf)
        if isinstance(self.random_state, int):
            check_count("random_state", self.random_state, low=0)

    def log_likelihood(self, sequences: Data) -> np.ndarray:
        """Score every clip under every word's model.

        Parameters
        ----------
        sequences
            One array (frames, features) for each clip.

        Returns
        -------
        numpy.ndarray
            (clips, words) log P(X | word), in the order of `classes_`.
        """
        data = self._standardized(sequences)
        longest_first = np.argsort(-data.lengths, kind="stable")
        scores = np.empty((len(data.lengths), len(self.classes_)))
        scores[longest_first] = inference.score(
            self._bank(),
            data.frames,
            data.starts[longest_first],
            data.lengths[longest_first],
            self._tied,
        )
        return scores - data.lengths[:, None] * self._log_scale()

    def predict(self, sequences: Data) -> np.ndarray:
        """Recognise clips.

        Parameters
        ----------
        sequences
            One array (frames, features) for each clip.

        Returns
        -------
        numpy.ndarray
            (clips,) the likeliest word for each.
        """
        best = self.log_likelihood(sequences).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, sequences: Data) -> np.ndarray:
        """Each word's share of a clip's likelihood. The shares are not calibrated.

        The models count every frame as fresh evidence, so the winner gets nearly 1 even for noise
        or a word that they never learned. Use the shares to rank words. They do not say how often
        an answer is right.

        Parameters
        ----------
        sequences
            One array (frames, features) for each clip.

        Returns
        -------
        numpy.ndarray
            (clips, words) shares in the order of `classes_`; each row sums to 1.
        """
        return softmax(self.log_likelihood(sequences), axis=1)

    def predict_log_proba(self, sequences: Data) -> np.ndarray:
        """The logarithm of `predict_proba`, which still ranks words whose shares round to 0.

        Parameters
        ----------
        sequences
            One array (frames, features) for each clip.

        Returns
        -------
        numpy.ndarray
            (clips, words) log shares, which are not calibrated.
        """
        return log_softmax(self.log_likelihood(sequences), axis=1)

    def trellis(self, sequence: np.ndarray, word: Any) -> Trellis:
        """Run the forward and backward recursions on one clip.

        Parameters
        ----------
        sequence
            The clip, as (frames, features).
        word
            The word whose model explains it.

        Returns
        -------
        Trellis
            The emissions, forward variables and state posteriors.
        """
        data = self._standardized([sequence])
        bank = self._bank(word)
        log_b, log_alpha, gamma = inference.trellis(bank, data.frames, self._tied)

        # The engine leaves out the part of each frame's density that is the same in every state.
        left_out = np.full((len(data.frames), 1), -self._log_scale())
        if self._tied:  # the -½ x²/σ² of `emissions.tied_term`
            scaled_squares = data.frames.astype(float) ** 2 / bank.variances[0, 0]
            left_out -= 0.5 * scaled_squares.sum(axis=1, keepdims=True)
        return Trellis(log_b + left_out, log_alpha + left_out.cumsum(axis=0), gamma)

    def state_posteriors(self, sequence: np.ndarray, word: Any) -> np.ndarray:
        """How probable each state is at each frame of one clip.

        Parameters
        ----------
        sequence
            The clip, as (frames, features).
        word
            The word whose model explains it.

        Returns
        -------
        numpy.ndarray
            (frames, states) P(q_t = j | X).
        """
        return self.trellis(sequence, word).gamma

    def stacked_posteriors(self, sequences: Data, word: Any) -> np.ndarray:
        """`state_posteriors` of many clips of one word, which is quicker than asking for each.

        Parameters
        ----------
        sequences
            One array (frames, features) for each clip.
        word
            The word whose model explains them.

        Returns
        -------
        numpy.ndarray
            (total frames, states), one clip after another.
        """
        data = self._standardized(sequences)
        bank = self._bank(word)
        gammas = []
        for start, length in zip(data.starts, data.lengths, strict=True):
            _, _, gamma = inference.trellis(bank, data.frames[start : start + length], self._tied)
            gammas.append(gamma)
        return np.concatenate(gammas)

    def viterbi(self, sequence: np.ndarray, word: Any) -> np.ndarray:
        """Align one clip with the states of one word.

        Parameters
        ----------
        sequence
            The clip, as (frames, features).
        word
            The word whose model explains it.

        Returns
        -------
        numpy.ndarray
            (frames,) the most probable state path.
        """
        log_b = self.trellis(sequence, word).log_b
        path, _ = reference.viterbi(log_b, self.transitions_[self._index(word)])
        return path

    def to_hmmlearn(self, word: Any) -> "GMMHMM":
        """Export one word's model.

        Parameters
        ----------
        word
            The word whose model is wanted.

        Returns
        -------
        hmmlearn.hmm.GMMHMM
            A model that gives the same likelihoods.

        Raises
        ------
        ModuleNotFoundError
            If hmmlearn is not installed, as on Python 3.14 and later.
        """
        index = self._index(word)
        bank = self._bank(word)
        if find_spec("hmmlearn") is None:
            raise ModuleNotFoundError(
                "to_hmmlearn needs hmmlearn, which comes with lipbook only up to Python 3.13. "
                "On a later one, `pip install hmmlearn` builds it if you have a C++ compiler",
                name="hmmlearn",
            )
        from hmmlearn.hmm import GMMHMM

        _, n_states, n_mix = bank.weights.shape
        model = GMMHMM(n_states, n_mix, covariance_type="diag", init_params="")
        model.n_features = self.n_features_in_
        model.startprob_ = np.eye(n_states)[0]  # every path starts in the first state
        model.transmat_ = bank.transitions[0]
        model.weights_ = bank.weights[0]
        model.means_ = self.means_[index].copy()
        model.covars_ = np.broadcast_to(self.variances_[index], model.means_.shape).copy()
        return model

    @property
    def _tied(self) -> bool:
        """Whether each fitted word has one set of variances."""
        states_and_mix = self.variances_.shape[1:3]
        return states_and_mix == (1, 1)

    def _settings(self) -> Settings:
        continuing = self.warm_start and hasattr(self, "classes_")
        return Settings(
            tied=self.covariance != "diag",
            spherical=self.covariance == "tied-spherical",
            floor=float(self.variance_floor),
            n_iter=int(self.n_iter),
            tol=-np.inf if self.tol is None else float(self.tol),
            fresh=not continuing,
        )

    def _bank(self, word: Any = None) -> Bank:
        """A checked copy of all the models, or of one word's, in standardised units."""
        chosen = slice(None)
        if word is not None:
            index = self._index(word)
            chosen = slice(index, index + 1)  # a slice keeps the axis of words
        bank = Bank(
            np.array(self.transitions_[chosen], float),
            np.array(self.weights_[chosen], float),
            (self.means_[chosen] - self.center_) / self.scale_,
            self.variances_[chosen] / self.scale_**2,
        )
        check_bank(bank, self.classes_[chosen], self._tied)
        return bank

    def _log_scale(self) -> float:
        """How much standardising raises the log density of a frame."""
        return np.log(self.scale_).sum()

    def _check_unchanged(self, classes: np.ndarray, shape: tuple[int, ...], tied: bool) -> None:
        variances_fit = self._tied if tied else self.variances_.shape == shape
        same_architecture = self.means_.shape == shape and variances_fit
        if not same_architecture or (classes != self.classes_).any():
            raise ValueError("warm_start needs the same words, features and architecture as before")

    def _index(self, word: Any) -> int:
        vocabulary = [str(known) for known in self.classes_]
        check_choice("word", str(word), vocabulary)
        return vocabulary.index(str(word))

    def _standardized(self, sequences: Data) -> Sequences:
        if not hasattr(self, "means_"):
            raise NotFittedError("This HMMClassifier is not fitted yet: call fit first")
        frames, lengths = Sequences.stack(sequences)
        if frames.shape[1] != self.n_features_in_:
            raise ValueError(
                f"clip 0 has {frames.shape[1]} features, "
                f"but the models were trained on {self.n_features_in_}"
            )
        return Sequences(standardize(frames, self.center_, self.scale_), lengths)


class _Groups(NamedTuple):
    """The training clips in the engine's order: word by word, and longest first within a word."""

    classes: np.ndarray  # (words,)
    clips: np.ndarray  # the positions of the clips that have any weight
    weights: np.ndarray  # of those clips, relative to the heaviest of the same word
    bounds: np.ndarray  # word w has `clips[bounds[w] : bounds[w + 1]]`


def _group_by_word(words: np.ndarray, weights: np.ndarray, lengths: np.ndarray) -> _Groups:
    clips = np.flatnonzero(weights)
    classes, labels = np.unique(words[clips], return_inverse=True)
    order = np.lexsort((-lengths[clips], labels))  # the last key decides first
    clips = clips[order]
    labels = labels[order]
    bounds = np.searchsorted(labels, np.arange(len(classes) + 1))
    # Only ratios within a word matter, and the kernels' thresholds assume a top weight of 1.
    heaviest = np.maximum.reduceat(weights[clips], bounds[:-1])  # (words,) each group's maximum
    return _Groups(classes, clips, weights[clips] / heaviest[labels], bounds)


def _center_and_variance(
    data: Sequences, weights: np.ndarray, spherical: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's mean, and a positive variance to standardise it by."""
    center, variance = moments(data.frames, data.lengths, weights / weights.max())
    typical = variance.mean() or 1.0  # if nothing ever varies, any scale will do
    if spherical:  # one scale for all, or a sphere would not stay a sphere
        variance[:] = typical
    else:  # a constant feature must not be divided by 0
        variance[variance == 0] = typical
    return center, variance


def _blank_bank(shape: tuple[int, int, int, int], tied: bool) -> Bank:
    """Equal odds for the allowed moves. What no frame reaches stays as broad as all the data."""
    n_words, n_states, n_mix, n_features = shape
    return Bank(
        transitions=np.repeat(left_right(n_states)[None], n_words, axis=0),
        weights=np.full((n_words, n_states, n_mix), 1 / n_mix),
        means=np.zeros(shape),
        variances=np.ones((n_words, 1, 1, n_features) if tied else shape),
    )
