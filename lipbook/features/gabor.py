"""Zhang and Yao's features: 4 blocks x 5 scales x 8 directions of Gabor magnitudes.

Chapter 9, equations 9.1, 9.2 and 9.4.

Directions turn anticlockwise on the screen: 0 has vertical stripes and 4 has horizontal ones.

A windowed wave is a function of y times a function of x, so we convolve an axis at a time. We do
so in double precision: a coarse kernel's weakest principal components are so faint that single
precision would blur them, and differently on each processor.
"""

import functools
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple, Self, get_args

import numpy as np
from scipy import ndimage

from lipbook.cache import reusable
from lipbook.checks import check_choice, check_count
from lipbook.choices import GaborBorder
from lipbook.features.base import Clips, ClipTransformer
from lipbook.features.compiled import kernel
from lipbook.features.covariance import check_n_components, leading_axes, mean_and_covariance
from lipbook.features.spectral import SMALL_HEIGHT, SMALL_WIDTH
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
_FRAMES_AT_ONCE = 64  # few enough that their magnitudes stay in the processor's cache
_FRAMES_A_BATCH = 256  # in training, where larger batches sum a covariance faster
# Directions 0 to 4 are convolved. The others are their mirror images, and share their products.
_N_CONVOLVED = N_DIRECTIONS // 2 + 1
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
    return _quarters(clip)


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
    _check_delta(delta)
    mean_of_wave = np.exp(-(delta**2) / 2)
    matrices = []
    for k in wave_vectors(f).flat:
        wave = np.kron(*_axis_matrices(k, abs(k), border, delta))
        window = np.kron(*_axis_matrices(0, abs(k), border, delta))
        matrices.append((wave - mean_of_wave * window).T)  # (9.1)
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
    scales = _scales(f, border, delta)
    images = _images(clip, border)
    by_scale = np.stack([_magnitudes(images, scale) for scale in scales], axis=1)
    return np.moveaxis(by_scale, -1, 0).reshape(-1, *POOL_SHAPE, *BLOCK_SHAPE)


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
        scales = _scales(self.f, self.border, self.delta)
        means = self.means_.reshape(*POOL_SHAPE, BLOCK_PIXELS, 1)
        axes = self.axes_.reshape(*POOL_SHAPE, BLOCK_PIXELS, -1)
        reduced = np.empty((len(clip), *POOL_SHAPE, axes.shape[-1]), np.float32)
        for start in range(0, len(clip), _FRAMES_AT_ONCE):
            part = slice(start, start + _FRAMES_AT_ONCE)
            images = _images(clip[part], self.border)
            for s, scale in enumerate(scales):
                magnitudes = _magnitudes(images, scale)
                magnitudes -= means[:, s]
                components = magnitudes.mT @ axes[:, s]  # each sub-vector meets its own axes
                reduced[part, :, s] = np.moveaxis(components, 2, 0)  # frames first
        return reduced.reshape(len(clip), POOL_SIZE, -1)


class _Scale(NamedTuple):
    """The kernels of one scale, as real matrices that each convolve along one axis."""

    down: np.ndarray  # (5 directions, 2 * height, height): the cosine's rows, then the sine's
    across: np.ndarray  # (5 directions, 2 * width, width), likewise
    window_down: np.ndarray  # (height, height), times the wave's mean
    window_across: np.ndarray  # (width, width)


@functools.lru_cache(maxsize=8)
def _scales(f: float, border: str, delta: float) -> list[_Scale]:
    scales = []
    for waves in wave_vectors(f):
        frequency = abs(waves[0])
        downs = []
        acrosses = []
        for k in waves[:_N_CONVOLVED]:
            down, across = _axis_matrices(k, frequency, border, delta)
            downs.append(np.vstack([down.real, down.imag]))
            acrosses.append(np.vstack([across.real, across.imag]))
        down, across = _axis_matrices(0, frequency, border, delta)
        mean_of_wave = np.exp(-(delta**2) / 2)
        window_down = mean_of_wave * down.real
        scales.append(_Scale(np.array(downs), np.array(acrosses), window_down, across.real.copy()))
    return scales


def _axis_matrices(
    k: complex, frequency: float, border: str, delta: float
) -> tuple[np.ndarray, np.ndarray]:
    """Convolution with the wave `k` under a frequency's window is `down @ image @ across.T`."""
    check_choice("border", border, BORDER_RULES)
    _check_delta(delta)
    if border == "neighbors":
        height, width = MOUTH_SHAPE
        mode = BORDERS["zero"]
    else:
        height, width = BLOCK_SHAPE
        mode = BORDERS[border]
    deviation = delta / frequency
    radius = int(8 * deviation)  # the window is down to 1e-14
    offsets = np.arange(-radius, radius + 1)
    window = np.exp(-((offsets / deviation) ** 2) / 2) / deviation
    column_kernel = window * np.exp(-1j * k.imag * offsets)  # rows count downwards
    row_kernel = window * np.exp(1j * k.real * offsets)
    # Convolving the identity's columns gives a convolution's matrix.
    down = ndimage.convolve1d(np.eye(height), column_kernel, axis=0, mode=mode)
    across = ndimage.convolve1d(np.eye(width), row_kernel, axis=0, mode=mode)
    return down, across


def _quarters(mouths: np.ndarray) -> np.ndarray:
    """(n, 16, 32, ...) becomes (n, 4, 8, 16, ...)."""
    height, width = BLOCK_SHAPE
    upper = mouths[:, :height]
    lower = mouths[:, height:]
    blocks = [upper[:, :, :width], upper[:, :, width:], lower[:, :, :width], lower[:, :, width:]]
    return np.stack(blocks, axis=1)


def _images(clip: np.ndarray, border: str) -> np.ndarray:
    """(height, width, images): whole mouths for "neighbors", or else one block after another."""
    _check_shrunk(clip)
    if border != "neighbors":
        clip = cut_blocks(clip).swapaxes(0, 1).reshape(-1, *BLOCK_SHAPE)
    return np.moveaxis(clip, 0, -1).astype(np.float64, order="C")


def _magnitudes(images: np.ndarray, scale: _Scale) -> np.ndarray:
    """(blocks, directions, 128, frames): the sub-vectors of one scale."""
    height, width, n_images = images.shape
    row_size = width * n_images
    blurred = scale.window_down @ (scale.window_across @ images).reshape(height, row_size)
    magnitudes = np.empty((N_DIRECTIONS, height, row_size))
    for direction in range(_N_CONVOLVED):
        along_rows = scale.across[direction] @ images
        products = scale.down[direction] @ along_rows.reshape(height, 2 * row_size)
        products = products.reshape(2, height, 2, row_size)
        _fill_magnitudes(magnitudes[direction], products, blurred, 1.0)
        mirrored = N_DIRECTIONS - direction
        if direction < mirrored < N_DIRECTIONS:
            _fill_magnitudes(magnitudes[mirrored], products, blurred, -1.0)

    if (height, width) == BLOCK_SHAPE:
        by_block = magnitudes.reshape(N_DIRECTIONS, BLOCK_PIXELS, N_BLOCKS, -1)
        return by_block.transpose(2, 0, 1, 3)
    # Whole mouths were convolved, and are cut only now.
    blocks = _quarters(magnitudes.reshape(N_DIRECTIONS, height, width, n_images))
    return blocks.reshape(N_DIRECTIONS, N_BLOCKS, BLOCK_PIXELS, n_images).swapaxes(0, 1)


@kernel
def _fill_magnitudes(
    magnitudes: np.ndarray, products: np.ndarray, blurred: np.ndarray, sign: float
) -> None:
    """Join the outputs of cosines and sines along each axis into those of a kernel (9.1).

    The wave is (cos y + i sin y)(cos x + i sin x). A `sign` of -1 mirrors it, by negating sin x.
    """
    height, row_size = magnitudes.shape
    for y in range(height):
        for i in range(row_size):
            cos_cos = products[0, y, 0, i]
            cos_sin = products[0, y, 1, i] * sign
            sin_cos = products[1, y, 0, i]
            sin_sin = products[1, y, 1, i] * sign
            real = cos_cos - sin_sin - blurred[y, i]
            imaginary = sin_cos + cos_sin
            magnitudes[y, i] = np.sqrt(real**2 + imaginary**2)


@reusable
def _pool_axes(
    frames: np.ndarray, n_components: int, f: float, border: str, delta: float
) -> tuple[np.ndarray, np.ndarray]:
    """Means (160, 128) and axes (160, 128, n_components)."""
    scales = _scales(f, border, delta)
    check_n_components(n_components, len(frames), BLOCK_PIXELS)
    means = np.empty((*POOL_SHAPE, BLOCK_PIXELS))
    axes = np.empty((*POOL_SHAPE, BLOCK_PIXELS, n_components))
    parts = np.split(frames, range(_FRAMES_A_BATCH, len(frames), _FRAMES_A_BATCH))

    def learn_scale(s: int) -> None:
        batches = (_magnitudes(_images(part, border), scales[s]) for part in parts)
        means[:, s], covariances = mean_and_covariance(batches)
        for block, direction in np.ndindex(N_BLOCKS, N_DIRECTIONS):
            mean = means[block, s, direction]
            covariance = covariances[block, direction]
            axes[block, s, direction] = leading_axes(mean, covariance, n_components)

    parallel_map(learn_scale, range(N_SCALES))
    return means.reshape(POOL_SIZE, -1), axes.reshape(POOL_SIZE, BLOCK_PIXELS, -1)


def _check_shrunk(clip: np.ndarray) -> None:
    if clip.shape[1:] != MOUTH_SHAPE:
        raise ValueError(f"Frames of shape {clip.shape[1:]}: expected {MOUTH_SHAPE}; use Shrink")


def _check_delta(delta: float) -> None:
    if not isinstance(delta, Real) or not 1 < delta <= MAX_DELTA:
        raise ValueError(f"delta={delta!r}: expected a number above 1 and at most {MAX_DELTA}")
