"""Remove a pose from images by resampling them: chapter 2, equations 2.1 and 2.4.

`lipbook.features.normalization` says what the four numbers of a pose mean.

Finding where the samples fall and reading the grey levels there are separate loops, each simple
enough for the compiler to run on vector registers. All frames of a clip share the first.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from lipbook.features.compiled import kernel


class _Grid(NamedTuple):
    """Points of the normalised image, in frame widths from its centre."""

    across: np.ndarray
    down: np.ndarray


class _Places(NamedTuple):
    """Points of a recording. Each lies in a square of four pixels."""

    corners: np.ndarray  # the number of the top left pixel, counting row after row
    rightwards: np.ndarray  # how far from it the point is, from 0 to 1
    downwards: np.ndarray


def warp(
    clip: np.ndarray,
    pose: np.ndarray,
    aspect: float,
    rows: int,
    columns: int,
    half: bool = False,
    fold: bool = False,
) -> np.ndarray:
    """Sample a clip on a (rows, columns) grid that is one frame wide and `aspect` high.

    Where the clip is much finer than the grid, a cell averages several samples. `half` keeps
    only the left half, and `fold` averages each cell with its mirror image (2.4).
    """
    n_frames, _, width = clip.shape
    samples_a_side = max(1, round(width / columns))  # of one cell
    grids = _sample_grids(aspect, rows, columns, samples_a_side, half, fold)
    # Copies of one type, since each further type would make numba compile the loops again
    frames = np.array(clip, np.float32, order="C")
    pose = np.array(pose, float)
    cells = np.zeros((n_frames, len(grids[0].across)), np.float32)
    for grid in grids:
        _add_clip(cells, frames, pose, grid, 1 / len(grids))
    return cells.reshape(n_frames, rows, -1)


def warp_each(images: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Remove its own pose from each of (n, rows, columns) images."""
    n_images, rows, columns = images.shape
    (grid,) = _sample_grids(rows / columns, rows, columns, samples_a_side=1, half=False, fold=False)
    cells = np.zeros((n_images, rows * columns), np.float32)
    _add_each(cells, np.ascontiguousarray(images, np.float32), poses, grid)
    return cells.reshape(images.shape)


@functools.lru_cache(maxsize=8)
def _sample_grids(
    aspect: float, rows: int, columns: int, samples_a_side: int, half: bool, fold: bool
) -> list[_Grid]:
    """A grid for each sample that a cell averages, with one point in every cell."""
    kept_columns = (columns + 1) // 2 if half else columns
    row, column = np.indices((rows, kept_columns)).reshape(2, -1)
    within_cell = (np.arange(samples_a_side) + 0.5) / samples_a_side
    downs = [aspect * ((row + part) / rows - 0.5) for part in within_cell]
    acrosses = [(column + part) / columns - 0.5 for part in within_cell]
    if fold:
        acrosses += [-across for across in acrosses]
    return [_Grid(across, down) for down, across in itertools.product(downs, acrosses)]


@kernel
def _add_each(cells: np.ndarray, images: np.ndarray, poses: np.ndarray, grid: _Grid) -> None:
    for i in range(len(images)):
        _add_clip(cells[i : i + 1], images[i : i + 1], poses[i], grid, 1.0)


@kernel
def _add_clip(
    cells: np.ndarray, frames: np.ndarray, pose: np.ndarray, grid: _Grid, share: float
) -> None:
    """Add to (frames, points) `cells` a share of the grey level at each point of a posed grid."""
    n_frames, height, width = frames.shape
    places = _locate(grid, pose, height, width)
    for t in range(n_frames):
        _add_frame(cells[t], frames[t], places, np.float32(share))


@kernel
def _locate(grid: _Grid, pose: np.ndarray, height: int, width: int) -> _Places:
    """Where a pose sends the points of a grid: equation 2.1, in pixels of the recording."""
    dx, dy, angle, log_scale = pose
    scaled_cos = width * np.exp(log_scale) * np.cos(angle)
    scaled_sin = width * np.exp(log_scale) * np.sin(angle)
    centre_x = (width - 1) / 2 + width * dx
    centre_y = (height - 1) / 2 + width * dy

    n_points = len(grid.across)
    corners = np.empty(n_points, np.uint32)  # unsigned, or numba would check each for a minus sign
    rightwards = np.empty(n_points, np.float32)
    downwards = np.empty(n_points, np.float32)
    for i in range(n_points):
        x = centre_x + scaled_cos * grid.across[i] - scaled_sin * grid.down[i]
        y = centre_y + scaled_sin * grid.across[i] + scaled_cos * grid.down[i]
        # Beyond the frame, its outermost pixels repeat.
        x = _clamp(x, width - 1.0)
        y = _clamp(y, height - 1.0)
        left = _clamp(np.floor(x), width - 2.0)
        top = _clamp(np.floor(y), height - 2.0)
        corners[i] = np.int32(top * width + left)
        rightwards[i] = x - left
        downwards[i] = y - top
    return _Places(corners, rightwards, downwards)


@kernel
def _clamp(value: float, most: float) -> float:
    """The nearest number from 0 to `most`. Even NaN gives one, so no index can leave the frame."""
    capped = most if value > most else value
    return capped if capped > 0 else 0.0


@kernel
def _add_frame(cells: np.ndarray, frame: np.ndarray, places: _Places, share: np.float32) -> None:
    """Add a share of the grey level at each place, interpolated between four pixels."""
    height, width = frame.shape
    step_right = 1 if width > 1 else 0
    step_down = width if height > 1 else 0
    # Four views of the frame, in which one index finds the four pixels of a square
    top_left = frame.ravel()
    top_right = top_left[step_right:]
    bottom_left = top_left[step_down:]
    bottom_right = top_right[step_down:]
    corners, rightwards, downwards = places
    for i in range(len(cells)):
        corner = corners[i]
        upper = top_left[corner] + rightwards[i] * (top_right[corner] - top_left[corner])
        lower = bottom_left[corner] + rightwards[i] * (bottom_right[corner] - bottom_left[corner])
        cells[i] += share * (upper + downwards[i] * (lower - upper))
