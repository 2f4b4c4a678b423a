"""Linear discriminant analysis whose classes are HMM states, and HMMs that share a variance.

Chapter 12, equation 12.4.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import cholesky, solve_triangular, svd
from sklearn.utils import Tags

from lipbook.checks import check_count, check_labels
from lipbook.features.base import Clips, ClipTransformer
from lipbook.hmm.checks import check_number
from lipbook.hmm.classifier import MOST_STATES, Data, HMMClassifier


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
        check_count("n_realign", self.n_realign, low=0)
        check_number("shrinkage", self.shrinkage, 0.001, 1000)

    def fit(self, clips: Clips, words: Any = None) -> Self:
        self.check_parameters()
        words = check_labels("words", words, len(clips))
        _, labels = np.unique(words, return_inverse=True)

        frames = np.concatenate(clips)
        # Summed in float64 for accuracy, but kept in float32 so that float32 clips stay so.
        self.mean_: np.ndarray = frames.mean(axis=0, dtype=float).astype(np.float32)
        frames = frames - self.mean_
        covariance = (frames.T @ frames).astype(float) / len(frames)
        root = shrunken_root(covariance, self.shrinkage)

        gammas = [self._deal_evenly(len(clip)) for clip in clips]
        self.axes_: np.ndarray = self._best_axes(root, clips, gammas, labels)
        for _ in range(self.n_realign):
            gammas = self._realign(clips, labels)
            self.axes_ = self._best_axes(root, clips, gammas, labels)
        return self

    def transform_clip(self, clip: np.ndarray) -> np.ndarray:
        return (clip - self.mean_) @ self.axes_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True  # it learns from the words
        return tags

    def _deal_evenly(self, n_frames: int) -> np.ndarray:
        """(frames, states) posteriors that cut a clip into equal parts."""
        states = np.arange(n_frames) * self.n_states // n_frames
        return np.eye(self.n_states, dtype=np.float32)[states]  # a 1 at each frame's state

    def _realign(self, clips: Clips, labels: np.ndarray) -> list[np.ndarray]:
        """Each clip's state posteriors, under HMMs trained on the present axes."""
        projected = self.transform(clips)
        hmm = HMMClassifier(self.n_states, n_mix=1, covariance="tied-spherical", n_iter=2)
        hmm.fit(projected, labels)
        pairs = zip(projected, labels, strict=True)
        return [hmm.state_posteriors(clip, word) for clip, word in pairs]

    def _best_axes(
        self, root: np.ndarray, clips: Clips, gammas: list[np.ndarray], labels: np.ndarray
    ) -> np.ndarray:
        """The leading discriminants, when `gammas` share each frame among its word's states."""
        n_words = labels.max() + 1
        counts = np.zeros((n_words, self.n_states))
        sums = np.zeros((n_words, self.n_states, len(self.mean_)))
        for clip, gamma, word in zip(clips, gammas, labels, strict=True):
            counts[word] += gamma.sum(axis=0)
            sums[word] += gamma.T @ (clip - self.mean_)
        visited = counts > 0
        axes = discriminants(root, sums[visited], counts[visited])
        return axes[:, : self.n_discriminants].astype(np.float32)


def shrunken_root(covariance: np.ndarray, shrinkage: float) -> np.ndarray:
    """The Cholesky factor of a covariance, after adding a share of its mean variance to each."""
    ridge = shrinkage * covariance.diagonal().mean()
    if ridge == 0:  # nothing ever moves, so any axes will do
        ridge = 1.0
    return cholesky(covariance + ridge * np.eye(len(covariance)), lower=True)


def discriminants(root: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(d, axes), best first, from each class's count and (classes, d) sum of centred frames.

    `root` is the `shrunken_root` of the total covariance, which no realignment changes. Each axis
    is scaled so that the shrunken variance within classes is one.
    """
    # The rows of this matrix M give the scatter between classes as MᵀM.
    weighted_means = sums / np.sqrt(counts * counts.sum())[:, None]
    # After whitening, the total variance is 1 in every direction. The best axes are then those
    # along which the class means spread most, and what is left of the 1 lies within classes.
    whitened = solve_triangular(root, weighted_means.T, lower=True)
    directions, spread_between, _ = svd(whitened, full_matrices=False)
    spread_within = np.sqrt(1 - spread_between**2)
    axes = solve_triangular(root.T, directions / spread_within)  # for unwhitened features
    n_useful = max(len(counts) - 1, 1)  # k centred means span only k - 1 directions
    return axes[:, :n_useful]
