"""Steps that prepare frame vectors for a discriminant: fewer values, one pace, and neighbours.

Chapter 12, "From maps to streams".
"""

import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lipbook.checks import check_count
from lipbook.features.base import Clips, ClipTransformer
from lipbook.features.spectral import FramePCA, principal_axes

MOST_FRAMES = 1000


@dataclass(eq=False, repr=False)
class CappedPCA(FramePCA):
    """A `FramePCA` that makes do with a small corpus.

    Parameters
    ----------
    n_components
        The most principal components to keep. It keeps fewer if there are fewer training frames,
        or fewer values in a frame.
    """

    def fit(self, clips: Clips, words: Any = None) -> Self:
        self.check_parameters()
        rows = np.concatenate(clips)
        n_frames, n_values = rows.shape
        n_components = min(self.n_components, n_frames, n_values)
        self.mean_, self.axes_ = principal_axes(rows, n_components, quick=True)
        return self


@dataclass(eq=False, repr=False)
class Resample(ClipTransformer):
    """(frames, d) becomes (n_frames, d), by interpolating a short clip and averaging a long one.

    Parameters
    ----------
    n_frames
        The length that every clip gets, from 2 to 1,000.

    Examples
    --------
    >>> Resample(3).transform_clip(np.array([[0.0], [4.0]])).tolist()
    [[0.0], [2.0], [4.0]]
    """

    n_frames: int = 24

    def check_parameters(self) -> None:
        check_count("n_frames", self.n_frames, low=2, high=MOST_FRAMES)

    def transform_clip(self, clip: np.ndarray) -> np.ndarray:
        self.check_parameters()
        return _resampling_matrix(len(clip), self.n_frames) @ clip


@dataclass(eq=False, repr=False)
class Context(ClipTransformer):
    """(frames, d) becomes (frames, 3d): each frame between an earlier and a later one.

    Parameters
    ----------
    reach
        How many frames away the two are. The clip's first and last frames stand in for those
        beyond its ends. 0 adds none.

    Examples
    --------
    >>> Context(1).transform_clip(np.array([[1], [2], [3]])).tolist()
    [[1, 1, 2], [1, 2, 3], [2, 3, 3]]
    """

    reach: int = 3

    def check_parameters(self) -> None:
        check_count("context", self.reach, low=0, high=MOST_FRAMES)

    def transform_clip(self, clip: np.ndarray) -> np.ndarray:
        self.check_parameters()
        neighbors = clip[_neighbor_times(len(clip), self.reach)]  # (frames, offsets, d)
        return neighbors.reshape(len(clip), -1)


@dataclass(eq=False, repr=False)
class UnitLength(ClipTransformer):
    """Scale each frame of (frames, d) to length one. A frame of zeros stays as it is."""

    def transform_clip(self, clip: np.ndarray) -> np.ndarray:
        lengths = np.linalg.norm(clip, axis=1, keepdims=True)
        return clip / np.where(lengths > 0, lengths, 1)


@functools.lru_cache(maxsize=256)
def _resampling_matrix(old: int, new: int) -> np.ndarray:
    """(new, old): a new frame is a triangular average of old ones, wide enough to skip none."""
    old_times = np.arange(old)
    new_times, spacing = np.linspace(0, old - 1, new, retstep=True)
    reach = max(spacing, 1)
    distances = np.abs(np.subtract.outer(new_times, old_times))
    weights = np.maximum(1 - distances / reach, 0)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights.astype(np.float32)


@functools.lru_cache(maxsize=256)
def _neighbor_times(n_frames: int, reach: int) -> np.ndarray:
    """(frames, offsets): the frames that `Context` joins."""
    offsets = [-reach, 0, reach] if reach else [0]
    times = np.add.outer(np.arange(n_frames), offsets)
    return times.clip(0, n_frames - 1)
