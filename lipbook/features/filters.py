"""Local kernels, learned from patches or Gaussian, and their outputs at 150 locations.

Chapter 6, equations 6.1 and 6.2.
"""

import itertools
from dataclasses import dataclass, field
from typing import Any, Self, get_args

import numpy as np
from sklearn.utils.validation import check_is_fitted

from lipbook.cache import reusable
from lipbook.checks import check_choice, check_count
from lipbook.choices import ICAKernel
from lipbook.features.base import Clips, ClipTransformer
from lipbook.features.bases import (
    FAINTEST_VARIANCE,
    MAX_FRAMES,
    LinearStep,
    check_halves,
    check_sampling,
    fixed_seed,
    folded,
    infomax,
    rank_components,
    sample_frames,
    upright_signs,
)
from lipbook.features.normalization import FRAME_HEIGHT, FRAME_WIDTH, HALF_WIDTH, unfold

PATCH = 12
PATCHES_PER_FRAME = 20
MAX_PATCHES = 18_680  # the paper's 20 from each of 934 frames
N_KERNELS = 10
N_PATCH_COMPONENTS = 40
ICA_KERNELS = get_args(ICAKernel)
MAX_SIGMA = 20
_CUTOFF_SIGMAS = 4
# The centres of the left half of a 15 x 20 grid of cells.
ROWS = ((np.arange(15) + 0.5) * FRAME_HEIGHT / 15).astype(int)
COLUMNS = ((np.arange(10) + 0.5) * FRAME_WIDTH / 20).astype(int)
LOCATIONS = np.array(list(itertools.product(ROWS, COLUMNS)))
N_LOCATIONS = len(LOCATIONS)
# What lies outside the frame, and numpy.pad's name for it
BORDERS: dict[str, Any] = {"reflect": "symmetric", "zero": "constant"}


@dataclass(eq=False, repr=False)
class GaussianFilter(LinearStep):
    """A blur, sampled at each location: (frames, 65, 44) -> (frames, 150).

    Parameters
    ----------
    sigma
        The blur's deviation in pixels, at most 20.
    border
        What the kernel sees beyond the frame: its mirror image ("reflect") or black ("zero").

    Examples
    --------
    >>> (outputs,) = GaussianFilter(sigma=2).fit_transform([np.full((3, 65, 44), 100.0)])
    >>> outputs.shape, np.allclose(outputs, 100)
    ((3, 150), True)
    """

    sigma: float = 3.0
    border: str = "reflect"

    def check_parameters(self) -> None:
        _check_sigma(self.sigma)
        check_choice("border", self.border, BORDERS)

    def fit(self, clips: Clips, words: Any = None) -> Self:
        kernel = gaussian_kernel(self.sigma)
        self.filters_ = place(np.array([kernel]), self.border)
        return self

    def transform(self, clips: Clips) -> list[np.ndarray]:
        check_is_fitted(self)
        check_halves(clips)
        # A Gaussian is a function of y times one of x, so blur down the rows and then across.
        # Summing a filter along one axis leaves its factor along the other, up to a scale.
        filters = self.filters_.reshape(len(ROWS), len(COLUMNS), FRAME_HEIGHT, FRAME_WIDTH)
        down = filters[:, 0].sum(axis=2)  # (15, 65)
        across = folded(filters[0].sum(axis=1)) / filters[0, 0].sum()  # (10, 44)
        outputs = []
        for clip in clips:
            rows = (down @ np.asarray(clip, np.float32)).reshape(-1, HALF_WIDTH)
            outputs.append((rows @ across.T).reshape(len(clip), N_LOCATIONS))
        return outputs


@dataclass(eq=False, repr=False)
class FilterBank(LinearStep):
    """Ten learned kernels at each location: (frames, 65, 44) -> (frames, 1500).

    Variable `150 * k + l` is kernel k at location l.

    Parameters
    ----------
    method
        How kernels are learned from 12 x 12 patches: "pca" or "ica".
    n_patch_components
        How many principal components of the patches ICA unmixes, from 10 to all 144. Any that hold
        only rounding noise are left out.
    border
        What a kernel sees beyond the frame: its mirror image ("reflect") or black ("zero").
    max_frames
        Learn from at most this many frames, spread evenly over the clips. None takes them all.
    random_state
        The seed of everything random. None draws a new one.
    ica_kernel
        Whether an ICA kernel is a component's "basis" image, which the component adds to a patch,
        or its unmixing "filter", which computes it. For PCA the two are the same.

    Attributes
    ----------
    kernels_
        (10, 12, 12), each of unit length, in order of projected variance.
    shares_
        The share of the patches' variance that each kernel's component accounts for.

    Examples
    --------
    >>> clip = np.random.default_rng(0).normal(size=(30, 65, 44))
    >>> bank = FilterBank("pca").fit([clip])
    >>> bank.kernels_.shape, bank.transform([clip])[0].shape
    ((10, 12, 12), (30, 1500))
    """

    method: str = "pca"
    n_patch_components: int = N_PATCH_COMPONENTS
    border: str = "reflect"
    max_frames: int | None = MAX_FRAMES
    random_state: int | None = 0
    ica_kernel: str = field(default="basis", kw_only=True)

    def check_parameters(self) -> None:
        check_choice("method", self.method, ("pca", "ica"))
        check_ica_settings(self.n_patch_components, self.ica_kernel)
        check_choice("border", self.border, BORDERS)
        check_sampling(self.max_frames, self.random_state)

    def fit(self, clips: Clips, words: Any = None) -> Self:
        self.check_parameters()
        seed = fixed_seed(self.random_state)
        frames = sample_frames(clips, self.max_frames)
        patches, _ = sample_patches(frames, seed)
        self.kernels_, self.shares_ = learn_kernels(
            patches, self.method, self.n_patch_components, seed, self.ica_kernel
        )
        self.filters_ = place(self.kernels_, self.border)
        return self


@dataclass(eq=False, repr=False)
class Columns(ClipTransformer):
    """Keep a run of the variables: one kernel of a bank, or the first ones chosen.

    Parameters
    ----------
    start
        The first variable kept, counted from 0.
    stop
        The first variable after them. None keeps all the rest.
    """

    start: int = 0
    stop: int | None = None

    def transform_clip(self, clip: np.ndarray) -> np.ndarray:
        return clip[:, self.start : self.stop].copy()


def check_ica_settings(n_patch_components: int, ica_kernel: str) -> None:
    """Refuse settings that local ICA cannot follow.

    Parameters
    ----------
    n_patch_components
        It must be from 10 to 144.
    ica_kernel
        It must be "basis" or "filter".
    """
    check_count("n_patch_components", n_patch_components, low=N_KERNELS, high=PATCH**2)
    check_choice("ica_kernel", ica_kernel, ICA_KERNELS)


def sample_patches(frames: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut patches from random places in the whole frames.

    Each frame gives 20, or an equal share of 18,680 if that is fewer.

    Parameters
    ----------
    frames
        Their left halves, (frames, 65, 44).
    seed
        The seed of the places.

    Returns
    -------
    patches : ndarray of shape (n, 12, 12)
        The patches.
    places : ndarray of shape (n, 3)
        Each one's (frame, top, left).
    """
    n_patches = min(PATCHES_PER_FRAME * len(frames), MAX_PATCHES)
    n_tops = FRAME_HEIGHT - PATCH + 1
    n_lefts = FRAME_WIDTH - PATCH + 1
    frame_numbers = np.arange(n_patches) * len(frames) // n_patches  # spread evenly
    corners = np.random.default_rng(seed).integers((n_tops, n_lefts), size=(n_patches, 2))
    tops, lefts = corners.T
    places = np.column_stack([frame_numbers, tops, lefts])
    rows = np.add.outer(tops, np.arange(PATCH))
    columns = np.add.outer(lefts, np.arange(PATCH))
    in_half = unfold(np.arange(HALF_WIDTH))[columns]  # a column on the right is its mirror image
    patches = frames[frame_numbers[:, None, None], rows[:, :, None], in_half[:, None, :]]
    return patches, places


@reusable
def learn_kernels(
    patches: np.ndarray, method: str, n_components: int, seed: int, ica_kernel: str = "basis"
) -> tuple[np.ndarray, np.ndarray]:
    """Learn the ten kernels of largest projected variance.

    Parameters
    ----------
    patches
        (n, 12, 12).
    method
        "pca" or "ica".
    n_components
        How many principal components ICA unmixes.
    seed
        The seed of ICA's start.
    ica_kernel
        Take each component's "basis" image, or its unmixing "filter".

    Returns
    -------
    kernels : ndarray of shape (10, 12, 12)
        Each has unit length.
    shares : ndarray of shape (10,)
        The share of the patches' variance that each component accounts for.
    """
    vectors = patches.reshape(len(patches), -1)
    vectors = vectors - vectors.mean(axis=0, dtype=np.float64)
    variances, eigenvectors = np.linalg.eigh(vectors.T @ vectors / len(vectors))
    if not variances.any():
        raise ValueError("The training frames are blank, so there are no kernels to learn")
    if method == "ica":
        # ICA gives every direction the same variance, so it must not be given rounding noise.
        n_real = int(np.count_nonzero(variances > FAINTEST_VARIANCE * variances.max()))
        n_components = max(min(n_components, n_real), N_KERNELS)
    largest_first = eigenvectors.T[::-1]  # eigh gives columns, the smallest variance first
    axes = largest_first[:n_components]
    axes = axes * upright_signs(axes)
    scores = vectors @ axes.T

    unmixing = infomax(scores, seed) if method == "ica" else np.eye(n_components)
    filters, images, projected_variances = rank_components(unmixing, axes, scores)
    kernels = images[:N_KERNELS] if ica_kernel == "basis" else filters[:N_KERNELS]
    kernels /= np.linalg.norm(kernels, axis=1, keepdims=True)
    shares = projected_variances[:N_KERNELS] / variances.sum()
    return kernels.reshape(N_KERNELS, PATCH, PATCH), shares


def gaussian_kernel(sigma: float) -> np.ndarray:
    """Make the blur of (6.2).

    Parameters
    ----------
    sigma
        Its deviation in pixels, at most 20.

    Returns
    -------
    ndarray
        A square that sums to one, cut off at four deviations from its centre.
    """
    _check_sigma(sigma)
    radius = int(_CUTOFF_SIGMAS * sigma + 0.5)  # to the nearest pixel
    offsets = np.arange(-radius, radius + 1)
    profile = np.exp(-0.5 * (offsets / sigma) ** 2)
    return np.outer(profile, profile) / profile.sum() ** 2


def place(kernels: np.ndarray, border: str = "reflect") -> np.ndarray:
    """Centre each kernel on each location of an empty frame, to make the basis images of (6.1).

    Parameters
    ----------
    kernels
        (k, size, size).
    border
        What overhangs the frame is reflected back into it ("reflect") or dropped ("zero").

    Returns
    -------
    ndarray of shape (k * 150, 65, 87)
        The first kernel at every location, then the second, and so on.
    """
    check_choice("border", border, BORDERS)
    size = kernels.shape[-1]
    to_rows = _landing_matrices(ROWS, FRAME_HEIGHT, size, border)  # (15, 65, size)
    to_columns = _landing_matrices(COLUMNS, FRAME_WIDTH, size, border)  # (10, 87, size)
    images = np.empty((len(kernels), len(ROWS), len(COLUMNS), FRAME_HEIGHT, FRAME_WIDTH), "float32")
    for k, kernel in enumerate(kernels.astype(np.float32)):
        for row, to_row in enumerate(to_rows):
            images[k, row] = to_row @ kernel @ to_columns.mT  # the ten locations of one row
    return images.reshape(-1, FRAME_HEIGHT, FRAME_WIDTH)


def _landing_matrices(centres: np.ndarray, length: int, size: int, border: str) -> np.ndarray:
    """(centres, length, size): a 1 where an entry of a kernel lands on a pixel, along one axis."""
    identity = np.eye(length, dtype=np.float32)
    # Row i of the padded identity marks the pixel that the padded axis shows at position i.
    padded = np.pad(identity, [(size // 2, size // 2), (0, 0)], BORDERS[border])
    return np.array([padded[centre : centre + size].T for centre in centres])


def _check_sigma(sigma: float) -> None:
    if not 0 < sigma <= MAX_SIGMA:
        raise ValueError(f"sigma={sigma!r}: expected a number above 0 and at most {MAX_SIGMA}")
