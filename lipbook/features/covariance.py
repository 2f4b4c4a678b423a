"""Principal axes from a covariance that is summed a batch of frames at a time.

Each batch is multiplied in its own precision, and the batches are added in double. A coarse Gabor
kernel needs double throughout: its variances span more orders than single precision holds.
"""

from collections.abc import Iterable

import numpy as np

from lipbook.checks import check_count
from lipbook.features.bases import upright_signs

FAINTEST = 1e-5  # of the values' size; single precision rounds them at about a fiftieth of this


def check_n_components(n_components: int, n_frames: int, n_values: int) -> None:
    """Refuse more axes than the training frames can span."""
    why = f"there are {n_frames} frames of {n_values} values"
    check_count("n_components", n_components, high=min(n_frames, n_values), why=why)


def mean_and_covariance(batches: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Means (..., d) and covariances (..., d, d). It overwrites the (..., d, frames) batches."""
    n_frames = 0
    for batch in batches:
        if n_frames == 0:
            # Measuring from a rough mean keeps a large mean from drowning a small variance.
            origin = batch.mean(axis=-1)
            sums = np.zeros(origin.shape)
            products = np.zeros((*origin.shape, origin.shape[-1]))
        batch -= origin[..., None]
        sums += batch.sum(axis=-1)
        products += batch @ batch.mT
        n_frames += batch.shape[-1]
    offset = sums / n_frames
    covariance = products / n_frames - offset[..., :, None] * offset[..., None, :]
    return origin + offset, covariance


def leading_axes(mean: np.ndarray, covariance: np.ndarray, n_components: int) -> np.ndarray:
    """(d, n_components), the strongest first. An axis too faint to tell from rounding is zeros."""
    variances, eigenvectors = np.linalg.eigh(covariance)
    mean_square_value = (mean @ mean + variances.sum()) / len(mean)
    is_rounding = variances <= FAINTEST**2 * mean_square_value
    eigenvectors[:, is_rounding] = 0
    largest_first = eigenvectors.T[::-1]  # eigh gives columns, the smallest variance first
    axes = largest_first[:n_components]
    return (axes * upright_signs(axes)).T
