"""Linear discriminant analysis whose classes are HMM states, and HMMs that share a variance.

Chapter 12, equation 12.4.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import solve_triangular
from sklearn.utils import Tags

from lipbook.checks import check_count, check_labels
from lipbook.choices import MOST_STATES
from lipbook.features.base import Clips, ClipTransformer
from lipbook.hmm.checks import check_number
from lipbook.hmm.classifier import Data, HMMClassifier
from lipbook.hmm.sequences import Sequences

MOST_REALIGNMENTS = 1000


@dataclass(eq=False, repr=False)
class SharedVarianceHMM(HMMClassifier):
    """After training, every Gaussian of every word takes the mean of all their variances."""

    def fit(self, sequences: Data, words: Any, sample_weight: Any = None) -> Self:
        super().fit(sequences, words, sample_weight)
        self.variances_[:] = self.variances_.mean(axis=(0, 1, 2))
        return self


@dataclass(eq=False, repr=False)
class StateLDA(ClipTransformer):
    """(frames, d) becomes (frames, n_discriminants), on the axes that best tell states apart.

    Each state of each word is a class. Frames are first dealt evenly among their word's states.

    Parameters
    ----------
    n_discriminants
        The most axes to keep. There are never more than features, or than classes minus one.
    n_states
        States in each word.
    n_realign
        How many times HMMs, trained on the projected clips, deal the frames again.
    shrinkage
        This times the features' mean variance is added to the diagonal of the scatter within
        classes, so that axes along which the training frames barely vary are not trusted.

    Attributes
    ----------
    mean_
        (d,) the mean training frame.
    axes_
        (d, n_discriminants) the axes, best first.
    """

    n_discriminants: int = 40
    n_states: int = 12
    n_realign: int = 3
    shrinkage: float = 0.25

    def check_parameters(self) -> None:
        check_count("n_discriminants", self.n_discriminants)
        check_count("n_states", self.n_states, high=MOST_STATES)
        check_count("n_realign", self.n_realign, low=0, high=MOST_REALIGNMENTS)
        check_number("shrinkage", self.shrinkage, 0.001, 1000)

    def fit(self, clips: Clips, words: Any = None) -> Self:
        self.check_parameters()
        words = check_labels("words", words, len(clips))
        # With each word's clips side by side, one product serves them all.
        order = np.argsort(words, kind="stable")
        _, labels = np.unique(words[order], return_inverse=True)
        lengths = np.array([len(clips[index]) for index in order])
        frames = np.concatenate([clips[index] for index in order])
        frames = frames.astype(np.result_type(frames, np.float32), copy=False)
        # Summed in float64 for accuracy, but kept in float32 so that float32 clips stay so.
        self.mean_: np.ndarray = frames.mean(axis=0, dtype=float).astype(np.float32)
        frames -= self.mean_
        covariance = (frames.T @ frames).astype(float) / len(frames)
        root = shrunken_root(covariance, self.shrinkage)

        by_word = _split_by_word(Sequences(frames, lengths), labels)
        gammas = [self._deal_evenly(word.lengths) for word in by_word]
        self.axes_: np.ndarray = self._best_axes(root, by_word, gammas)
        for _ in range(self.n_realign):
            projected = Sequences(frames @ self.axes_, lengths)
            gammas = self._realign(projected, labels)
            self.axes_ = self._best_axes(root, by_word, gammas)
        return self

    def transform_clip(self, clip: np.ndarray) -> np.ndarray:
        return (clip - self.mean_) @ self.axes_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True  # it learns from the words
        return tags

    def _deal_evenly(self, lengths: np.ndarray) -> np.ndarray:
        """(total frames, states) posteriors that cut each clip into equal parts."""
        states = [np.arange(length) * self.n_states // length for length in lengths]
        return np.eye(self.n_states)[np.concatenate(states)]  # a 1 at each frame's state

    def _realign(self, projected: Sequences, labels: np.ndarray) -> list[np.ndarray]:
        """The state posteriors of each word's frames, under HMMs trained on the present axes."""
        hmm = HMMClassifier(self.n_states, n_mix=1, covariance="tied-spherical", n_iter=2)
        hmm.fit(projected, labels)
        by_word = _split_by_word(projected, labels)
        return [hmm.stacked_posteriors(clips, word) for word, clips in enumerate(by_word)]

    def _best_axes(
        self, root: np.ndarray, by_word: list[Sequences], gammas: list[np.ndarray]
    ) -> np.ndarray:
        """The leading discriminants, when `gammas` share each frame among its word's states."""
        state_counts = []
        state_sums = []
        for clips, gamma in zip(by_word, gammas, strict=True):
            state_counts.append(gamma.sum(axis=0))
            state_sums.append(gamma.T.astype(clips.frames.dtype) @ clips.frames)
        counts = np.concatenate(state_counts)
        sums = np.concatenate(state_sums)
        visited = counts > 0
        axes = discriminants(root, sums[visited], counts[visited], self.n_discriminants)
        return axes.astype(np.float32)


def _split_by_word(clips: Sequences, labels: np.ndarray) -> list[Sequences]:
    """The clips of each word, given clips that are sorted by their `labels`."""
    first_clips = np.flatnonzero(np.diff(labels)) + 1  # of every word but the first
    frames = np.split(clips.frames, clips.starts[first_clips])
    lengths = np.split(clips.lengths, first_clips)
    return list(map(Sequences, frames, lengths))


def shrunken_root(covariance: np.ndarray, shrinkage: float) -> np.ndarray:
    """The Cholesky factor of a covariance, after adding a share of its mean variance to each."""
    ridge = shrinkage * covariance.diagonal().mean()
    if ridge == 0:  # nothing ever moves, so any axes will do
        ridge = 1.0
    return np.linalg.cholesky(covariance + ridge * np.eye(len(covariance)))


def discriminants(root: np.ndarray, sums: np.ndarray, counts: np.ndarray, most: int) -> np.ndarray:
    """The `most` best axes, as columns, from each class's count and sum of centred frames.

    `root` is the `shrunken_root` of the total covariance, which no realignment changes. Each axis
    is scaled so that the shrunken variance within classes is one.
    """
    # The rows of this matrix M give the scatter between classes as MᵀM.
    weighted_means = sums / np.sqrt(counts * counts.sum())[:, None]
    # After whitening, the total variance is 1 in every direction. The best axes are then those
    # along which the class means spread most, and what is left of the 1 lies within classes.
    whitened = solve_triangular(root, weighted_means.T, lower=True)
    n_useful = max(len(counts) - 1, 1)  # k centred means span only k - 1 directions
    directions = _leading_directions(whitened, min(most, n_useful))
    variance_between = ((directions.T @ whitened) ** 2).sum(axis=1)
    spread_within = np.sqrt(1 - variance_between)
    return solve_triangular(root.T, directions / spread_within)  # for unwhitened features


def _leading_directions(points: np.ndarray, count: int) -> np.ndarray:
    """(d, count): the orthonormal directions along which the columns of `points` reach farthest."""
    n_features, n_points = points.shape
    if n_features <= n_points:
        _, directions = np.linalg.eigh(points @ points.T)
        return np.fliplr(directions)[:, :count]  # eigh puts the weakest first
    # Each direction is a mixture of the points, and a smaller matrix says which.
    _, mixtures = np.linalg.eigh(points.T @ points)
    directions, _ = np.linalg.qr(points @ np.fliplr(mixtures)[:, :count])
    return directions
