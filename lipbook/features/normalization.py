"""Put every mouth in the same place, upright and at one size, and make it symmetric.

Chapter 2, equations 2.1 to 2.4.

A pose is (dx, dy, angle, log_scale). It sends the point p of the normalised image to the point
`exp(log_scale) * R(angle) p + (dx, dy)` of the recording. Points are in frame widths from the
frame's centre, x to the right and y downwards, so a positive angle (radians) is clockwise.
"""

import itertools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import ndimage
from sklearn.utils.validation import check_is_fitted

from lipbook.cache import reusable
from lipbook.checks import CLIP_AXES, check_clips, check_switch
from lipbook.features.base import Clips, ClipTransformer
from lipbook.features.warping import warp, warp_each

FRAME_HEIGHT = 65
FRAME_WIDTH = 87
HALF_WIDTH = FRAME_WIDTH // 2 + 1  # the left half, with the central column

DX, DY, ANGLE, LOG_SCALE = range(4)  # the places in a pose
SKETCH_WIDTH = 40
_FEWEST_SKETCH_ROWS = 8
_MOST_SKETCH_ROWS = 2 * SKETCH_WIDTH
# A sketch keeps the detail between two blurs, whose deviations are in its own pixels.
_FINE_BLUR = 0.8
_COARSE_BLUR = 4.0
# How far a pose is expected to stray: the deviations of a Gaussian prior on its four numbers.
POSE_SPREAD = np.array([0.08, 0.08, 0.15, 0.15])
PRIOR_WEIGHT = 0.01
PRIOR = PRIOR_WEIGHT / POSE_SPREAD**2  # the diagonal of Lambda in (2.2)
TEMPLATE_ROUNDS = 4
SEARCH_RADIUS = 6  # pixels of a sketch
GAUSS_NEWTON_STEPS = 12
_NOT_ZERO = 1e-30  # added to divisors, for blank frames


@dataclass(eq=False, repr=False)
class Normalizer(ClipTransformer):
    """Register clips of any size to a learned template: (frames, h, w) -> (frames, 65, 87).

    Each clip gets one pose, from its mean frame, so that the mouth's own movement survives.

    Parameters
    ----------
    translate
        Move the mouth to the centre.
    rotate
        Turn it upright.
    rescale
        Bring it to the common size.
    symmetrize
        Average each aligned frame with its mirror image.
    half
        Keep only the left 44 columns, which is all that a symmetric frame holds. `unfold` restores
        the rest.

    Attributes
    ----------
    template_
        The symmetric mean of the aligned sketches.
    aspect_
        The height over the width of the typical frame, which is the part that fills the output.

    Examples
    --------
    >>> import lipbook
    >>> clips = lipbook.load_corpus("synthetic", synthetic={"n_speakers": 2}).clips
    >>> normalizer = Normalizer(half=True).fit(clips)
    >>> normalizer.transform(clips)[0].shape[1:]
    (65, 44)
    >>> normalizer.poses(clips[:3]).shape
    (3, 4)
    """

    translate: bool = True
    rotate: bool = True
    rescale: bool = True
    symmetrize: bool = True
    half: bool = False

    def fit(self, clips: Clips, words: Any = None) -> Self:
        for name in ("translate", "rotate", "rescale", "symmetrize", "half"):
            check_switch(name, getattr(self, name))
        clips = check_clips(clips, CLIP_AXES)
        aspects = [clip.shape[1] / clip.shape[2] for clip in clips]
        self.aspect_ = float(np.median(aspects))
        self.template_ = learn_template(self.sketches(clips), self._free())
        return self

    def transform(self, clips: Clips) -> list[np.ndarray]:
        clips = check_clips(clips, CLIP_AXES)
        poses = self.poses(clips)
        return [self.align(clip, pose) for clip, pose in zip(clips, poses, strict=True)]

    def poses(self, clips: Clips) -> np.ndarray:
        """Estimate each clip's pose.

        Parameters
        ----------
        clips
            Arrays of shape (frames, height, width).

        Returns
        -------
        ndarray of shape (clips, 4)
            The parts that are switched off are zero.
        """
        check_is_fitted(self)
        if not self._free().any():
            return np.zeros((len(clips), 4))
        return register(self.sketches(clips), self.template_, self._free())

    def align(self, clip: np.ndarray, pose: np.ndarray) -> np.ndarray:
        """Remove a given pose from a clip.

        Parameters
        ----------
        clip
            (frames, height, width).
        pose
            (dx, dy, angle, log_scale).

        Returns
        -------
        ndarray of shape (frames, 65, 87)
            Or (frames, 65, 44) if `half`.
        """
        if not (self.symmetrize or self.half):
            return warp(clip, pose, self.aspect_, FRAME_HEIGHT, FRAME_WIDTH)
        halves = warp(
            clip, pose, self.aspect_, FRAME_HEIGHT, FRAME_WIDTH, half=True, fold=self.symmetrize
        )
        return halves if self.half else unfold(halves)

    def sketches(self, clips: Clips) -> np.ndarray:
        """Each clip's mean frame, made small and band-passed to drop skin tone and lighting.

        Parameters
        ----------
        clips
            Arrays of shape (frames, height, width).

        Returns
        -------
        ndarray of shape (clips, rows, 40)
        """
        rows_to_scale = round(SKETCH_WIDTH * self.aspect_)
        rows = int(np.clip(rows_to_scale, _FEWEST_SKETCH_ROWS, _MOST_SKETCH_ROWS))
        aspect = rows / SKETCH_WIDTH
        no_pose = np.zeros(4)
        small = np.empty((len(clips), rows, SKETCH_WIDTH), np.float32)
        for index, clip in enumerate(clips):
            mean_frame = clip.astype(np.float32).mean(axis=0, keepdims=True)
            small[index] = warp(mean_frame, no_pose, aspect, rows, SKETCH_WIDTH)[0]
        corner_pixels = small[:, :1, :1].copy()
        small -= corner_pixels  # a blank frame becomes exactly zero
        return _blur(small, _FINE_BLUR) - _blur(small, _COARSE_BLUR)

    def _free(self) -> np.ndarray:
        """Which of (dx, dy, angle, log_scale) may differ from zero."""
        return np.array([self.translate, self.translate, self.rotate, self.rescale], bool)


def unfold(half: np.ndarray) -> np.ndarray:
    """Make whole symmetric images from their left halves.

    Parameters
    ----------
    half
        (..., 44). The last column is the central one, which is not repeated.

    Returns
    -------
    ndarray of shape (..., 87)

    Examples
    --------
    >>> unfold(np.array([1, 2, 3]))
    array([1, 2, 3, 2, 1])
    """
    right = np.flip(half[..., :-1], axis=-1)
    return np.concatenate([half, right], axis=-1)


@reusable
def learn_template(sketches: np.ndarray, free: np.ndarray) -> np.ndarray:
    """In turn, average the aligned sketches with their mirror images, and realign them.

    Parameters
    ----------
    sketches
        (clips, rows, columns), from `Normalizer.sketches`.
    free
        Four booleans: which numbers of a pose may differ from zero.

    Returns
    -------
    ndarray of shape (rows, columns)
    """
    poses = np.zeros((len(sketches), 4))
    template = _symmetric_mean(sketches, poses)
    for _ in range(TEMPLATE_ROUNDS):
        poses = register(sketches, template, free)
        # Symmetry fixes dx and the angle. Height and size would drift, so hold their means at zero.
        mean_pose = poses.mean(axis=0)
        poses[:, DY] -= mean_pose[DY]
        poses[:, LOG_SCALE] -= mean_pose[LOG_SCALE]
        template = _symmetric_mean(sketches, poses)
    return template


def register(sketches: np.ndarray, template: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Find the poses that best match each sketch to the template, by minimising (2.2).

    A coarse search over shifts finds the right valley, and Gauss-Newton steps descend it.

    Parameters
    ----------
    sketches
        (clips, rows, columns), from `Normalizer.sketches`.
    template
        (rows, columns), from `learn_template`.
    free
        Four booleans: which numbers of a pose may differ from zero.

    Returns
    -------
    ndarray of shape (clips, 4)
    """
    poses = np.zeros((len(sketches), 4))
    if not free.any():
        return poses
    window = _fading_window(template.shape)
    if free[DX]:
        poses = _best_shifts(sketches, template, window)

    jacobian = _jacobian(template, window, free)  # J transposed: (4, pixels)
    inverse_hessian = np.linalg.inv(jacobian @ jacobian.T + np.diag(PRIOR))
    # Single precision, like the sketches, keeps the loop quick.
    window = window.astype(np.float32).ravel()
    jacobian = jacobian.astype(np.float32)
    for _ in range(GAUSS_NEWTON_STEPS):
        faded = _flat(warp_each(sketches, poses))
        faded *= window
        lengths = _lengths(faded)  # s(p) is faded / lengths
        # J is at right angles to the template, so J.T @ (s - template) is just J.T @ s.
        gradients = np.vecdot(faded[:, None], jacobian) / lengths + PRIOR * poses
        poses -= gradients @ inverse_hessian  # (2.3)
    return poses


def _best_shifts(sketches: np.ndarray, template: np.ndarray, window: np.ndarray) -> np.ndarray:
    """For each sketch, the pose that minimises (2.2) among shifts by whole pixels."""
    steps = np.arange(-SEARCH_RADIUS, SEARCH_RADIUS + 1) / template.shape[1]
    shifts = np.array([(dx, dy, 0, 0) for dx, dy in itertools.product(steps, steps)])
    # Shifting the one template the other way is far quicker than shifting every sketch.
    target = _unit_length(window * template)
    targets = _shifted_copies(window * target, -shifts)
    squared_windows = _shifted_copies(window**2, -shifts)
    pixels = _flat(sketches)
    # The length of each sketch under each shifted window
    lengths = np.sqrt(pixels**2 @ squared_windows.T + _NOT_ZERO)
    correlations = pixels @ targets.T / lengths  # (clips, shifts)
    penalties = (PRIOR * shifts**2).sum(axis=1) / 2
    return shifts[np.argmax(correlations - penalties, axis=1)]


def _shifted_copies(image: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    copies = np.tile(image.astype(np.float32), (len(shifts), 1, 1))
    return _flat(warp_each(copies, shifts))


def _jacobian(template: np.ndarray, window: np.ndarray, free: np.ndarray) -> np.ndarray:
    """(4, pixels): how the faded, unit-length template changes with each number of the pose."""
    y, x = _offsets_from_centre(template.shape)
    width = template.shape[1]
    slope_y, slope_x = np.gradient(template)
    by_dx = slope_x * width
    by_dy = slope_y * width
    by_angle = slope_y * x - slope_x * y
    by_log_scale = slope_x * x + slope_y * y
    changes = _flat(window * np.array([by_dx, by_dy, by_angle, by_log_scale]))
    changes[~free.astype(bool)] = 0
    faded = window * template
    changes /= np.linalg.norm(faded) + _NOT_ZERO
    # Scaling to unit length undoes any change along the template itself.
    target = _unit_length(faded).ravel()
    return changes - np.outer(changes @ target, target)


def _fading_window(shape: tuple[int, ...]) -> np.ndarray:
    """Weights that fall from 1 at the centre towards 0 at the border."""
    rows, columns = shape
    y, x = _offsets_from_centre(shape)
    return np.cos(np.pi * y / rows) ** 0.5 * np.cos(np.pi * x / columns) ** 0.5


def _offsets_from_centre(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = shape
    y, x = np.indices(shape)
    return y - (rows - 1) / 2, x - (columns - 1) / 2


def _symmetric_mean(sketches: np.ndarray, poses: np.ndarray) -> np.ndarray:
    mean = _unit_length(warp_each(sketches, poses)).mean(axis=0)
    return (mean + np.fliplr(mean)) / 2


def _flat(images: np.ndarray) -> np.ndarray:
    return images.reshape(len(images), -1)


def _unit_length(images: np.ndarray) -> np.ndarray:
    pixels = images.reshape(*images.shape[:-2], -1)
    return images / _lengths(pixels)[..., None]


def _lengths(vectors: np.ndarray) -> np.ndarray:
    """(..., 1): the length of each of (..., d) vectors, kept from zero."""
    return np.sqrt(np.vecdot(vectors, vectors))[..., None] + _NOT_ZERO


def _blur(images: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur of (n, rows, columns) images, as one matrix product along each axis."""
    _, rows, columns = images.shape
    return _blur_matrix(rows, sigma) @ images @ _blur_matrix(columns, sigma).T


def _blur_matrix(size: int, sigma: float) -> np.ndarray:
    """Blurring is linear, so blurring the identity's columns gives its matrix."""
    return ndimage.gaussian_filter1d(np.eye(size, dtype=np.float32), sigma, axis=0, mode="nearest")
