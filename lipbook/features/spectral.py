"""The second paper's small mouth image, its DCT and FFT baselines, and PCA of frame vectors.

Chapter 11, equations 11.1 and 11.2.
"""

import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.fft
from PIL import Image

from lipbook.checks import check_choice, check_count
from lipbook.features.base import Clips, ClipTransformer
from lipbook.features.covariance import check_n_components, leading_axes, mean_and_covariance

SMALL_HEIGHT = 16
SMALL_WIDTH = 32
_FRAMES_AT_ONCE = 2048  # bounds the memory of their copy in double precision
_FAINT_FOR_SINGLE = 1e-6  # of the total variance: over ten times the rounding of single precision


@dataclass(eq=False, repr=False)
class Shrink(ClipTransformer):
    """Frames of any size, with grey levels 0 to 255, become (frames, 16, 32) from 0 to 1.

    Examples
    --------
    >>> small = Shrink().transform_clip(np.full((5, 60, 80), 51, np.uint8))
    >>> small.shape, np.allclose(small, 0.2)
    ((5, 16, 32), True)
    """

    def transform_clip(self, clip: np.ndarray) -> np.ndarray:
        _, height, width = clip.shape
        down = _resizing_matrix(height, SMALL_HEIGHT)
        across = _resizing_matrix(width, SMALL_WIDTH)
        return down @ clip.astype(np.float32) @ across.T / 255


@dataclass(eq=False, repr=False)
class Spectrum(ClipTransformer):
    """Each frame's two-dimensional spectrum: (frames, height, width) -> (frames, pixels).

    Parameters
    ----------
    kind
        "dct" for the cosine coefficients (11.1), or "fft" for the Fourier magnitudes (11.2).
    """

    kind: str = "dct"

    def check_parameters(self) -> None:
        check_choice("kind", self.kind, ("dct", "fft"))

    def transform_clip(self, clip: np.ndarray) -> np.ndarray:
        self.check_parameters()
        if self.kind == "dct":
            spectrum = scipy.fft.dctn(clip, axes=(1, 2), norm="ortho")
        else:
            spectrum = np.abs(scipy.fft.fft2(clip, norm="ortho"))
        return spectrum.reshape(len(clip), -1)


@dataclass(eq=False, repr=False)
class Flatten(ClipTransformer):
    """(frames, ...) becomes (frames, features)."""

    def transform_clip(self, clip: np.ndarray) -> np.ndarray:
        return clip.reshape(len(clip), -1)


@dataclass(eq=False, repr=False)
class FramePCA(ClipTransformer):
    """(frames, features) becomes (frames, n_components), on axes learned from all frames.

    Parameters
    ----------
    n_components
        How many principal components to keep.

    Attributes
    ----------
    mean_
        The mean training frame, (features,).
    axes_
        The principal axes, (features, n_components).

    Examples
    --------
    >>> clip = np.array([[0.0, 0.0], [3.0, 4.0], [6.0, 8.0]])  # three frames on one line
    >>> FramePCA(1).fit_transform([clip])[0].round(3).tolist()
    [[-5.0], [0.0], [5.0]]
    """

    n_components: int = 60

    def check_parameters(self) -> None:
        check_count("n_components", self.n_components)

    def fit(self, clips: Clips, words: Any = None) -> Self:
        self.mean_, self.axes_ = principal_axes(np.concatenate(clips), self.n_components)
        return self

    def transform_clip(self, clip: np.ndarray) -> np.ndarray:
        return (clip - self.mean_) @ self.axes_


def principal_axes(
    rows: np.ndarray, n_components: int, quick: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Find the directions in which frame vectors vary most.

    Parameters
    ----------
    rows
        (frames, d).
    n_components
        How many directions.
    quick
        Multiply in single precision, which takes half as long, unless an axis proves too faint for
        it. Axes of nearly equal variance may then be mixed a little.

    Returns
    -------
    mean : ndarray of shape (d,)
        The mean row.
    axes : ndarray of shape (d, n_components)
        The strongest first. An axis too faint to tell from rounding is all zeros, since an HMM
        would scale that noise up to the size of the other features, and fit it.
    """
    n_frames, n_values = rows.shape
    check_n_components(n_components, n_frames, n_values)
    parts = np.split(rows, range(_FRAMES_AT_ONCE, n_frames, _FRAMES_AT_ONCE))
    working_type = np.float32 if quick else np.float64
    mean, covariance = mean_and_covariance(part.astype(working_type).T for part in parts)
    axes = leading_axes(mean, covariance, n_components)
    weakest_variance = axes[:, -1] @ covariance @ axes[:, -1]
    if quick and weakest_variance <= _FAINT_FOR_SINGLE * covariance.trace():
        return principal_axes(rows, n_components)
    precision = np.float64 if rows.dtype == np.float64 else np.float32
    return mean.astype(precision), axes.astype(precision, order="C")


@functools.lru_cache(maxsize=256)
def _resizing_matrix(old: int, new: int) -> np.ndarray:
    """(new, old) weights of Pillow's antialiased resizing, to apply to a whole clip at once."""
    # Resizing is linear, so resizing the identity's columns gives its matrix.
    identity = Image.fromarray(np.eye(old, dtype=np.float32))
    return np.asarray(identity.resize((old, new), Image.Resampling.BILINEAR))
