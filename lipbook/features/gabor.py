"""Zhang and Yao's features: 4 blocks x 5 scales x 8 directions of Gabor magnitudes.

Chapter 9, equations 9.1, 9.2 and 9.4.

Directions turn anticlockwise on the screen: 0 has vertical stripes and 4 has horizontal ones.
"""

import functools
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self, get_args

import numpy as np
from scipy import ndimage

from lipbook.cache import reusable
from lipbook.checks import check_choice, check_count
from lipbook.choices import GaborBorder
from lipbook.features.base import Clips, ClipTransformer
from lipbook.features.spectral import SMALL_HEIGHT, SMALL_WIDTH, principal_axes
from lipbook.parallel import parallel_map

BLOCKS = ("upper left", "upper right", "lower left", "lower right")
N_BLOCKS = len(BLOCKS)
N_SCALES = 5
N_DIRECTIONS = 8
N_KERNELS = N_SCALES * N_DIRECTIONS
POOL_SHAPE = (N_BLOCKS, N_SCALES, N_DIRECTIONS)
POOL_SIZE = N_BLOCKS * N_KERNELS
MOUTH_SHAPE = (SMALL_HEIGHT, SMALL_WIDTH)
BLOCK_SHAPE = (SMALL_HEIGHT // 2, SMALL_WIDTH // 2)
BLOCK_PIXELS = SMALL_HEIGHT * SMALL_WIDTH // N_BLOCKS
DELTA = 2 * np.pi  # the window's deviation is then one wavelength
MAX_DELTA = 12.57  # 4 pi, rounded up
# The ways to invent what lies outside a block, and scipy's names for them
BORDERS = {"zero": "constant", "reflect": "reflect", "nearest": "nearest", "wrap": "wrap"}
# "neighbors" invents nothing within the mouth: a kernel sees the other blocks' own pixels.
BORDER_RULES = get_args(GaborBorder)
_FRAMES_AT_ONCE = 64  # bounds the memory that a long clip's magnitudes take
_FINEST_FREQUENCY = np.pi / 2  # radians a pixel: a wavelength of four pixels


def wave_vectors(f: float = 2.0) -> np.ndarray:
    """List the wave vectors of the 40 kernels (9.2).

    Parameters
    ----------
    f
        The ratio between the wavelengths of neighbouring scales, above 1 and at most 4.

    Returns
    -------
    ndarray of shape (scales, directions)
        Each k as a complex number, in radians a pixel: real to the right, imaginary upwards.
    """
    if not isinstance(f, Real) or not 1 < f <= 4:
        raise ValueError(f"f={f!r}: expected a ratio between scales above 1 and at most 4")
    lengths = _FINEST_FREQUENCY / float(f) ** np.arange(N_SCALES)
    angles = np.pi * np.arange(N_DIRECTIONS) / N_DIRECTIONS
    return np.outer(lengths, np.exp(1j * angles))


def gabor_kernel(k: complex, radius: int, delta: float = DELTA) -> np.ndarray:
    """Compute one kernel (9.1).

    Parameters
    ----------
    k
        Its wave vector, as `wave_vectors` gives them.
    radius
        How many pixels to compute on each side of the centre.
    delta
        The window's deviation in radians of the wave, so that 2 pi is one wavelength.

    Returns
    -------
    ndarray of shape (2 * radius + 1, 2 * radius + 1)
        Complex, with the top row first.

    Examples
    --------
    A kernel sums to zero, and so ignores even light.

    >>> kernel = gabor_kernel(wave_vectors()[0, 3], radius=30)
    >>> bool(abs(kernel.sum()) < 1e-9)
    True
    """
    _check_delta(delta)
    offsets = np.arange(-radius, radius + 1)
    x, y = np.meshgrid(offsets, -offsets)  # y points upwards
    precision = abs(k) ** 2 / delta**2
    window = precision * np.exp(-precision * (x**2 + y**2) / 2)
    wave = np.exp(1j * (k.real * x + k.imag * y))
    mean_of_wave = np.exp(-(delta**2) / 2)
    return window * (wave - mean_of_wave)


def cut_blocks(clip: np.ndarray) -> np.ndarray:
    """Cut each small mouth into quarters.

    Parameters
    ----------
    clip
        (frames, 16, 32), as `Shrink` gives.

    Returns
    -------
    ndarray of shape (frames, 4, 8, 16)
        The blocks are upper left, upper right, lower left and lower right.
    """
    _check_shrunk(clip)
    height, width = BLOCK_SHAPE
    upper = clip[:, :height]
    lower = clip[:, height:]
    blocks = [upper[..., :width], upper[..., width:], lower[..., :width], lower[..., width:]]
    return np.stack(blocks, axis=1)


@functools.lru_cache(maxsize=2)
def convolution_matrix(f: float = 2.0, border: str = "zero", delta: float = DELTA) -> np.ndarray:
    """Work out what each pixel of a block adds to each pixel of each kernel's output.

    Parameters
    ----------
    f
        The ratio between the wavelengths of neighbouring scales.
    border
        What lies outside a block: "zero", "reflect", "nearest", "wrap" or "neighbors".
    delta
        The window's deviation, in radians of the wave.

    Returns
    -------
    ndarray of shape (128, 40, 128)
        Complex, by (input pixel, kernel, output pixel). For "neighbors" the whole mouth is
        convolved as one block with zeros outside it, and the shape is (512, 40, 512).
    """
    check_choice("border", border, BORDER_RULES)
    _check_delta(delta)
    if border == "neighbors":
        shape = MOUTH_SHAPE
        mode = BORDERS["zero"]
    else:
        shape = BLOCK_SHAPE
        mode = BORDERS[border]
    mean_of_wave = np.exp(-(delta**2) / 2)
    matrices = []
    for k in wave_vectors(f).flat:
        deviation = delta / abs(k)
        wave = _windowed_wave_matrix(shape, k, deviation, mode)
        window = _windowed_wave_matrix(shape, 0, deviation, mode)
        matrices.append((wave - mean_of_wave * window) / deviation**2)  # (9.1)
    return np.stack(matrices, axis=1)


def gabor_magnitudes(
    clip: np.ndarray, f: float = 2.0, border: str = "zero", delta: float = DELTA
) -> np.ndarray:
    """Compute each frame's 160 sub-vectors (9.4): 20,480 values a frame.

    Parameters
    ----------
    clip
        (frames, 16, 32), as `Shrink` gives.
    f
        The ratio between the wavelengths of neighbouring scales.
    border
        What lies outside a block: "zero", "reflect", "nearest", "wrap" or "neighbors".
    delta
        The window's deviation, in radians of the wave.

    Returns
    -------
    ndarray of shape (frames, 4 blocks, 5 scales, 8 directions, 8, 16)
    """
    matrix = convolution_matrix(f, border, delta)
    magnitudes = _block_magnitudes(clip, matrix, border)
    return magnitudes.reshape(-1, *POOL_SHAPE, *BLOCK_SHAPE)


@dataclass(eq=False, repr=False)
class BlockGabor(ClipTransformer):
    """(frames, 16, 32) becomes (frames, 160, n_components): each sub-vector after its own PCA.

    Sub-vector (block, scale, direction) is number 40 * block + 8 * scale + direction.

    Parameters
    ----------
    n_components
        The principal components kept of each sub-vector's 128 values.
    f
        The ratio between the wavelengths of neighbouring scales, above 1 and at most 4.
    border
        What a kernel sees outside its block: black ("zero"), the block mirrored ("reflect"), its
        outermost pixels repeated ("nearest"), the block tiled ("wrap"), or the rest of the mouth
        with black beyond it ("neighbors").
    delta
        The window's deviation in radians of the wave, above 1 and at most 4 pi. The default, 2 pi,
        is one wavelength.

    Attributes
    ----------
    means_
        Each sub-vector's mean, (160, 128).
    axes_
        Its principal axes, (160, 128, n_components).
    """

    n_components: int = 8
    f: float = 2.0
    border: str = "zero"
    delta: float = DELTA

    def check_parameters(self) -> None:
        check_count("n_components", self.n_components, high=BLOCK_PIXELS)
        wave_vectors(self.f)  # which checks it
        check_choice("border", self.border, BORDER_RULES)
        _check_delta(self.delta)

    def fit(self, clips: Clips, words: Any = None) -> Self:
        frames = np.concatenate(clips)
        self.means_, self.axes_ = _pool_axes(
            frames, self.n_components, self.f, self.border, self.delta
        )
        return self

    def transform(self, clips: Clips) -> list[np.ndarray]:
        return parallel_map(self.transform_clip, clips)

    def transform_clip(self, clip: np.ndarray) -> np.ndarray:
        n_components = self.axes_.shape[2]
        reduced = np.empty((len(clip), POOL_SIZE, n_components), np.float32)
        for start in range(0, len(clip), _FRAMES_AT_ONCE):
            part = slice(start, start + _FRAMES_AT_ONCE)
            pool = gabor_magnitudes(clip[part], self.f, self.border, self.delta)
            pool = pool.reshape(-1, POOL_SIZE, BLOCK_PIXELS)
            pool -= self.means_
            by_sub_vector = pool.swapaxes(0, 1)  # (160, frames, 128): each meets its own axes
            reduced[part] = (by_sub_vector @ self.axes_).swapaxes(0, 1)
        return reduced


def _windowed_wave_matrix(
    shape: tuple[int, int], k: complex, deviation: float, mode: str
) -> np.ndarray:
    """(pixels, pixels): convolution with the wave `k` under a Gaussian window."""
    height, width = shape
    radius = int(8 * deviation)  # the window is down to 1e-14
    offsets = np.arange(-radius, radius + 1)
    log_window = -((offsets / deviation) ** 2) / 2
    # The kernel is a function of y times a function of x, so each axis has a matrix of its own.
    column_kernel = np.exp(log_window - 1j * k.imag * offsets)  # rows count downwards
    row_kernel = np.exp(log_window + 1j * k.real * offsets)
    # Convolving the identity gives a convolution's matrix. The Kronecker product joins the two.
    down = ndimage.convolve1d(np.eye(height), column_kernel, mode=mode)
    across = ndimage.convolve1d(np.eye(width), row_kernel, mode=mode)
    return np.kron(down, across)


def _block_magnitudes(clip: np.ndarray, matrix: np.ndarray, border: str) -> np.ndarray:
    """(frames, blocks, kernels, 128), for the kernels of a `convolution_matrix`."""
    n_kernels = matrix.shape[1]
    if border == "neighbors":  # convolve, then cut
        _check_shrunk(clip)
        whole = _magnitudes(clip, matrix).reshape(-1, *MOUTH_SHAPE)
        by_kernel = cut_blocks(whole).reshape(len(clip), n_kernels, N_BLOCKS, BLOCK_PIXELS)
        return by_kernel.swapaxes(1, 2)
    by_block = _magnitudes(cut_blocks(clip), matrix)  # cut, then convolve
    return by_block.reshape(len(clip), N_BLOCKS, n_kernels, BLOCK_PIXELS)


def _magnitudes(images: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """(images, kernels * pixels): the magnitudes of each image convolved with each kernel."""
    n_pixels = len(matrix)
    # Double precision: a coarse kernel's weakest principal components are so faint that single
    # precision would blur them, and differently on each processor.
    pixels = images.reshape(-1, n_pixels).astype(np.float64, copy=False)
    # The pixels are real, so one real product gives the real and imaginary parts side by side.
    real_pairs = matrix.reshape(n_pixels, -1).view(np.float64)
    outputs = (pixels @ real_pairs).view(np.complex128)
    return np.abs(outputs)


@reusable
def _pool_axes(
    frames: np.ndarray, n_components: int, f: float, border: str, delta: float
) -> tuple[np.ndarray, np.ndarray]:
    """Means (160, 128) and axes (160, 128, n_components), holding one kernel's outputs at once."""
    matrix = convolution_matrix(f, border, delta)

    def learn_four_blocks(kernel: int) -> list[tuple[np.ndarray, np.ndarray]]:
        one_kernel = matrix[:, kernel : kernel + 1]
        magnitudes = _block_magnitudes(frames, one_kernel, border).squeeze(axis=2)
        return [principal_axes(magnitudes[:, block], n_components) for block in range(N_BLOCKS)]

    learned = parallel_map(learn_four_blocks, range(N_KERNELS))
    means = []
    axes = []
    for block, kernel in np.ndindex(N_BLOCKS, N_KERNELS):
        mean, leading_axes = learned[kernel][block]
        means.append(mean)
        axes.append(leading_axes)
    return np.stack(means), np.stack(axes)


def _check_shrunk(clip: np.ndarray) -> None:
    if clip.shape[1:] != MOUTH_SHAPE:
        raise ValueError(f"Frames of shape {clip.shape[1:]}: expected {MOUTH_SHAPE}; use Shrink")


def _check_delta(delta: float) -> None:
    if not isinstance(delta, Real) or not 1 < delta <= MAX_DELTA:
        raise ValueError(f"delta={delta!r}: expected a number above 1 and at most {MAX_DELTA}")
