"""Streams that describe how the mouth moves: non-negative maps, averaged over a coarse grid.

Chapter 12, equations 12.2 and 12.3.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lipbook.checks import check_choice
from lipbook.features.base import Clips, ClipTransformer
from lipbook.features.compiled import kernel
from lipbook.features.dynamics import Center
from lipbook.parallel import parallel_map

Maps = Callable[[np.ndarray], np.ndarray]  # (frames, 36, 48) -> (maps, frames, height, width)

HEIGHT = 36
WIDTH = 48
CELLS = 6  # down and across
DARK = 0.1  # of the mean brightness; added before the logarithm, which would magnify dark noise
TINY = 1e-4  # far below a grey level, and far above rounding

# The twelve directions (t, y, x) from the centre of a cube to the middles of its edges
_TO_EDGES = [way for way in itertools.product((-1, 0, 1), repeat=3) if np.count_nonzero(way) == 2]
DIRECTIONS = np.array(_TO_EDGES, np.float32) / np.float32(np.sqrt(2))
# A mirror swaps the maps of directions that differ only in the sign of x.
_GRADIENT_MIRROR_ORDER = [_TO_EDGES.index((t, y, -x)) for t, y, x in _TO_EDGES]
CONE = 0.7  # the cosine of the widest angle at which a gradient still counts for a direction
TIME_GAIN = 1.5  # how much more a change in time counts than one in space
_GRADIENT_BLUR = 0.7  # pixels; differences would magnify the noise of unblurred frames

# The Gabor kernels, which work on frames of half the size
FREQUENCY = 0.15  # cycles a pixel
ENVELOPE = 1.9  # the window's deviation in pixels
_GABOR_RADIUS = 8  # pixels: over four deviations of the window
ANGLES = np.arange(4) * np.pi / 4
WEAK_EDGE = 0.3  # of the mean strength; added to the divisor of (12.3) to keep it from zero
# A mirror swaps the two oblique angles, and the two ways in which upright stripes can drift.
_GABOR_MIRROR_ORDER = [0, 1, 2, 4, 3, *range(15, 20), *range(10, 15), *range(5, 10)]


def smooth(images: np.ndarray, rows: int, columns: int, spread: float = 0.5) -> np.ndarray:
    """Take Gaussian averages of images on a grid, to blur or to resize them.

    Parameters
    ----------
    images
        (..., height, width).
    rows, columns
        The grid.
    spread
        The Gaussian's deviation in cells of the grid, or in pixels if those are larger.

    Returns
    -------
    ndarray of shape (..., rows, columns)
    """
    *leading, height, width = images.shape
    down = _averaging_matrix(height, rows, spread)
    across = _averaging_matrix(width, columns, spread)
    lowered = (down @ images).reshape(-1, width)  # one large product is quicker than many small
    return (lowered @ across.T).reshape(*leading, rows, columns)


def log_frames(clip: np.ndarray) -> np.ndarray:
    """Take the logarithm of relative brightness, in which a brighter lamp changes nothing.

    Parameters
    ----------
    clip
        (frames, height, width), with no grey level below 0.

    Returns
    -------
    ndarray of shape (frames, 36, 48)
    """
    if clip.min() < 0:
        raise ValueError(f"A clip holds the grey level {clip.min()}: expected none below 0")
    small = smooth(clip.astype(np.float32), HEIGHT, WIDTH)
    brightness = small.mean()
    if brightness > 0:
        small /= brightness
    return np.log(small + DARK)


def rate(values: np.ndarray) -> np.ndarray:
    """Take the change from frame to frame, by central differences.

    Parameters
    ----------
    values
        (frames, ...).

    Returns
    -------
    ndarray
        Of the same shape; zeros if there is only one frame.
    """
    if len(values) == 1:
        return np.zeros_like(values)
    changes = np.empty(values.shape, np.result_type(values, 0.5))
    np.subtract(values[2:], values[:-2], out=changes[1:-1], dtype=changes.dtype)
    changes[1:-1] *= 0.5
    # The first and last frames have a neighbour on one side only.
    changes[0] = np.subtract(values[1], values[0], dtype=changes.dtype)
    changes[-1] = np.subtract(values[-1], values[-2], dtype=changes.dtype)
    return changes


def gradient_maps(frames: np.ndarray) -> np.ndarray:
    """Measure how far the gradient in (t, y, x) points along each of twelve directions (12.2).

    Parameters
    ----------
    frames
        (frames, 36, 48), from `log_frames`.

    Returns
    -------
    ndarray of shape (12, frames, 36, 48)
        A map for each of `DIRECTIONS`.
    """
    frames = smooth(frames, HEIGHT, WIDTH, spread=_GRADIENT_BLUR)
    slope_y, slope_x = np.gradient(frames, axis=(1, 2))
    gradients = np.stack([rate(frames), slope_y, slope_x]).reshape(3, -1)
    root_mean_squares = np.sqrt(np.vecdot(gradients, gradients) / frames.size)
    gains = np.array([TIME_GAIN, 1, 1], np.float32) / (root_mean_squares + TINY)
    gradients *= gains[:, None]
    maps = np.empty((len(DIRECTIONS), *frames.shape), np.float32)
    by_frame = (len(frames), HEIGHT * WIDTH)
    _fill_cones(maps.reshape(-1, *by_frame), gradients.reshape(-1, *by_frame), DIRECTIONS)
    return maps


def gabor_maps(frames: np.ndarray) -> np.ndarray:
    """Measure an edge's strength, growth, fading and drift either way, at four angles (12.3).

    Parameters
    ----------
    frames
        (frames, 36, 48), from `log_frames`.

    Returns
    -------
    ndarray of shape (20, frames, 18, 24)
    """
    rows = HEIGHT // 2
    columns = WIDTH // 2
    small = smooth(frames, rows, columns)
    half_wavelength = 0.5 / FREQUENCY
    small -= smooth(small, rows, columns, spread=half_wavelength)  # drop the slow shading
    maps = np.empty((len(ANGLES), 5, *small.shape), np.float32)
    for angle, five_maps in zip(ANGLES, maps, strict=True):
        response = _gabor_response(small, angle)  # z
        response *= 1 / (np.abs(response).mean() + TINY)
        strength = np.abs(response)
        change = rate(response) * response.conj()  # the top of (12.3)
        divisor = strength + WEAK_EDGE
        growth = change.real / divisor
        drift = change.imag / divisor
        np.stack([strength, growth, -growth, drift, -drift], out=five_maps)
    np.maximum(maps, 0, out=maps)  # each sign has its own map, so that averaging cannot cancel them
    return maps.reshape(-1, *small.shape)


def describe(
    frames: np.ndarray,
    maps: Maps,
    power: float,
    cells: int = CELLS,
    mirror_order: Sequence[int] | None = None,
) -> np.ndarray:
    """Turn a clip into a stream: its maps, averaged over a grid, compressed and centred.

    Parameters
    ----------
    frames
        (frames, 36, 48), from `log_frames`.
    maps
        A function from those frames to non-negative (maps, frames, height, width).
    power
        The averages are raised to it. Below 1, a small movement counts beside a large one.
    cells
        The grid's size, down and across.
    mirror_order
        If the mirrored clip's maps are just the clip's own, flipped and in another order, that
        order. It saves computing them.

    Returns
    -------
    ndarray of shape (frames, features)
        It has mean zero over the clip and mean square one, or is all zeros if the clip is still.
    """
    as_seen = smooth(maps(frames), cells, cells)
    if mirror_order is None:
        mirrored = smooth(maps(frames[..., ::-1]), cells, cells)
    else:
        mirrored = as_seen[list(mirror_order), ..., ::-1]
    # With the mirror image added, the grid's two halves say the same, so keep only the left.
    left_half = (as_seen + mirrored)[..., : cells // 2]
    by_frame = left_half.swapaxes(0, 1).reshape(len(frames), -1)
    compressed = (by_frame + TINY) ** power
    centred = Center().transform_clip(compressed)
    largest_change = np.ptp(frames, axis=0).max()
    if largest_change <= TINY:  # scaling a still clip would only magnify its rounding
        return np.zeros_like(centred)
    return centred / (centred.std() + TINY)


def _brightness_map(frames: np.ndarray) -> np.ndarray:
    """(1, frames, 36, 48): the frames themselves, with the logarithm undone."""
    return np.exp(frames)[np.newaxis]


STREAMS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "pixels": functools.partial(
        describe, maps=_brightness_map, power=1, cells=16, mirror_order=[0]
    ),
    "gradients": functools.partial(
        describe, maps=gradient_maps, power=1 / 3, mirror_order=_GRADIENT_MIRROR_ORDER
    ),
    "gabor": functools.partial(
        describe, maps=gabor_maps, power=0.4, mirror_order=_GABOR_MIRROR_ORDER
    ),
}


@dataclass(eq=False, repr=False)
class Streams(ClipTransformer):
    """Frames of any size become (frames, features): several streams, side by side.

    Parameters
    ----------
    names
        Any of "pixels" (128 features), "gradients" (216) and "gabor" (360).

    Examples
    --------
    >>> clip = np.random.default_rng(0).integers(256, size=(5, 60, 80))
    >>> Streams(["gradients", "gabor"]).transform_clip(clip).shape
    (5, 576)
    """

    names: Sequence[str] = ("gradients", "gabor")

    def transform(self, clips: Clips) -> list[np.ndarray]:
        return parallel_map(self.transform_clip, clips)

    def check_parameters(self) -> None:
        if isinstance(self.names, str) or len(self.names) == 0:
            raise ValueError(f"streams={self.names!r}: expected a list from {', '.join(STREAMS)}")
        for name in self.names:
            check_choice("stream", name, STREAMS)

    def transform_clip(self, clip: np.ndarray) -> np.ndarray:
        self.check_parameters()
        frames = log_frames(clip)
        return np.hstack([STREAMS[name](frames) for name in self.names])


@kernel
def _fill_cones(maps: np.ndarray, gradients: np.ndarray, directions: np.ndarray) -> None:
    """Fill (12, frames, pixels) `maps` with (12.2), from (3, frames, pixels) `gradients`."""
    _, n_frames, n_pixels = gradients.shape
    thresholds = np.empty(n_pixels, np.float32)
    for t in range(n_frames):
        g_t = gradients[0, t]
        g_y = gradients[1, t]
        g_x = gradients[2, t]
        for i in range(n_pixels):
            thresholds[i] = np.float32(CONE) * np.sqrt(g_t[i] ** 2 + g_y[i] ** 2 + g_x[i] ** 2)
        for k in range(len(directions)):
            u_t, u_y, u_x = directions[k]
            for i in range(n_pixels):
                along = u_t * g_t[i] + u_y * g_y[i] + u_x * g_x[i]
                maps[k, t, i] = max(along - thresholds[i], np.float32(0))


def _gabor_response(frames: np.ndarray, angle: float) -> np.ndarray:
    """Convolve real frames with the Gabor kernel of one angle, an axis at a time."""
    _, rows, columns = frames.shape
    down = _gabor_matrix(rows, np.sin(angle))
    across = _gabor_matrix(columns, np.cos(angle))
    return down @ (frames.reshape(-1, columns) @ across.T).reshape(frames.shape)


@functools.lru_cache(maxsize=256)
def _averaging_matrix(n_pixels: int, n_cells: int, spread: float) -> np.ndarray:
    """(cells, pixels): each cell's Gaussian weights along one axis."""
    # Cell i's middle is i + 0.5 cells from the edge, and pixel 0's is half a pixel from it.
    centres = (np.arange(n_cells) + 0.5) * n_pixels / n_cells - 0.5
    deviation = spread * max(n_pixels / n_cells, 1)
    distances = np.abs(np.subtract.outer(centres, np.arange(n_pixels))) / deviation
    weights = np.exp(-(distances**2) / 2)
    weights[distances >= 6] = 0  # processors multiply the tiniest numbers very slowly
    weights /= weights.sum(axis=1, keepdims=True)
    return weights.astype(np.float32)


@functools.cache
def _gabor_matrix(size: int, share: float) -> np.ndarray:
    """(size, size): one axis of a Gabor filter, which has `share` of the frequency along it."""
    offsets = np.arange(-_GABOR_RADIUS, _GABOR_RADIUS + 1)
    window = np.exp(-((offsets / ENVELOPE) ** 2) / 2)
    wave = np.exp(2j * np.pi * FREQUENCY * share * offsets)
    weights = window / window.sum() * wave
    return ndimage.convolve1d(np.eye(size), weights, axis=0, mode="nearest").astype(np.complex64)
