"""Steps that use nothing but the clip itself: centring, deltas and the adaptive logistic.

Chapter 2, equation 2.5.
"""

from dataclasses import dataclass

import numpy as np

from lipbook.checks import check_count
from lipbook.features.base import ClipTransformer
from lipbook.features.compiled import kernel


@dataclass(eq=False, repr=False)
class Center(ClipTransformer):
    """Remove each feature's mean over the clip: (frames, ...) -> the same shape.

    Examples
    --------
    >>> Center().transform_clip(np.array([[1, 10], [3, 10]])).tolist()
    [[-1.0, 0.0], [1.0, 0.0]]
    """

    def transform_clip(self, clip: np.ndarray) -> np.ndarray:
        # Summing in double precision leaves a motionless clip at exactly zero.
        mean = np.sum(clip, axis=0, dtype=np.float64) / len(clip)
        return np.subtract(clip, mean.astype(np.float32), dtype=np.float32)


@dataclass(eq=False, repr=False)
class Deltas(ClipTransformer):
    """Append each frame minus the one before: (frames, ..., d) -> (frames, ..., 2d).

    The first frame has no predecessor, so it borrows the second's deltas. Zeros there would be the
    same in every clip, and a first state that shrank onto them would outscore every other word.

    Examples
    --------
    >>> Deltas().transform_clip(np.array([[1], [3], [8]])).tolist()
    [[1.0, 2.0], [3.0, 2.0], [8.0, 5.0]]
    """

    def transform_clip(self, clip: np.ndarray) -> np.ndarray:
        values = np.asarray(clip, np.float32)
        deltas = np.zeros_like(values)
        if len(values) > 1:
            deltas[1:] = values[1:] - values[:-1]
            deltas[0] = deltas[1]
        return np.concatenate([values, deltas], axis=-1)


@dataclass(eq=False, repr=False)
class LogisticScaling(ClipTransformer):
    """Squash (frames, d) into (0, 1) by `logistic(gain * pi * (x - mean) / (sqrt(3) * sd))`.

    Parameters
    ----------
    gain
        The logistic's steepness. A gain of 1 roughly equalises the histogram.
    n_groups
        The features form this many equal runs (by default static values, then deltas). Each run
        has one mean and one deviation over the whole clip.

    Examples
    --------
    A change of brightness and contrast makes no difference.

    >>> clip = np.array([[1.0, 0.0], [2.0, 1.0], [6.0, 4.0]])
    >>> step = LogisticScaling()
    >>> np.allclose(step.transform_clip(clip), step.transform_clip(3 * clip + 50))
    True
    """

    gain: float = 1.0
    n_groups: int = 2

    def check_parameters(self) -> None:
        check_count("n_groups", self.n_groups)
        if not 0 < self.gain < np.inf:
            raise ValueError(f"gain={self.gain!r}: expected a positive number")

    def transform_clip(self, clip: np.ndarray) -> np.ndarray:
        self.check_parameters()
        if clip.ndim != 2 or clip.shape[1] % self.n_groups:
            raise ValueError(f"Cannot split shape {clip.shape} into {self.n_groups} feature groups")
        groups = np.array(clip, np.float32, order="C").reshape(len(clip), self.n_groups, -1)
        # The standard logistic distribution has the deviation pi / sqrt(3).
        steepness = self.gain * np.pi / np.sqrt(3)
        # logistic(z) = (1 + tanh(z / 2)) / 2, which cannot overflow.
        _standardize(groups, steepness / 2)
        np.tanh(groups, out=groups)
        groups += 1
        groups /= 2
        return groups.reshape(clip.shape)


@kernel
def _standardize(groups: np.ndarray, spread: float) -> None:
    """Give each `groups[:, g, :]` mean 0 and deviation `spread`, in place; constants become 0."""
    n_frames, n_groups, n_features = groups.shape
    count = n_frames * n_features
    for g in range(n_groups):
        # Measuring from the first value keeps a large mean from drowning a small variance.
        origin = np.float64(groups[0, g, 0])
        total = 0.0
        total_of_squares = 0.0
        for t in range(n_frames):
            for k in range(n_features):
                value = groups[t, g, k] - origin
                total += value
                total_of_squares += value**2
        mean = total / count
        variance = total_of_squares / count - mean**2
        scale = spread / np.sqrt(variance) if variance > 0 else 0.0
        for t in range(n_frames):
            for k in range(n_features):
                groups[t, g, k] = (groups[t, g, k] - origin - mean) * scale
