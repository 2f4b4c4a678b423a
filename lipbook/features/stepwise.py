"""Forward selection of the filter outputs that best rebuild the frames by linear regression.

Chapter 7, equations 7.1 to 7.4.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from lipbook.cache import reusable
from lipbook.checks import check_choice, check_count, check_switch
from lipbook.docstrings import inherits_parameters
from lipbook.features.base import Clips
from lipbook.features.bases import (
    centred_vectors,
    fixed_seed,
    mean_square_length,
    project,
    sample_frames,
)
from lipbook.features.filters import N_KERNELS, N_LOCATIONS, FilterBank, place

N_CANDIDATES = N_KERNELS * N_LOCATIONS
SELECTIONS = ("stepwise", "random", "all")
# Added to each standardised candidate's variance, so that copies and constants explain nothing.
RIDGE = 1e-7
# A candidate whose deviation is below this share of the largest holds only rounding noise.
FAINTEST_SPREAD = 1e-6


@inherits_parameters
@dataclass(eq=False, repr=False)
class StepwiseSelection(FilterBank):
    """Chosen outputs of a filter bank, in order: (frames, 65, 44) -> (frames, n_variables).

    Parameters
    ----------
    blocked
        Take a location's ten outputs together, in place of one output at a time.
    n_variables
        How many of the 1,500 outputs to choose; a multiple of 10 if `blocked`.
    selection
        "stepwise" chooses those that best rebuild the frames. The other two are controls: "random"
        chooses blindly, and "all" keeps all 1,500.
    standardize
        Give each output mean 0 and deviation 1 over the training frames. Otherwise they are left
        as the kernels give them. The choice of outputs is the same either way.

    Attributes
    ----------
    order_
        The chosen variables, numbered as in `FilterBank`.
    errors_
        The share of the frames' variance left by the first 1, 2, ... of them. Empty for "all".
    mean_, spread_
        Their means and deviations over the training frames.
    """

    blocked: bool = False
    n_variables: int = 150
    selection: str = "stepwise"
    standardize: bool = False

    def check_parameters(self) -> None:
        check_choice("selection", self.selection, SELECTIONS)
        check_switch("blocked", self.blocked)
        check_switch("standardize", self.standardize)
        check_n_variables(self.n_variables, self.blocked)
        super().check_parameters()

    def fit(self, clips: Clips, words: Any = None) -> Self:
        super().fit(clips)  # which checks the parameters first

        seed = fixed_seed(self.random_state) if self.selection == "random" else None
        frames = sample_frames(clips, self.max_frames)
        means, spreads, paths = learn_selection(
            frames, self.kernels_, self.border, self.n_variables, seed
        )
        unblocked_path, blocked_path = paths
        if self.selection == "all":
            path = Path(order=np.arange(N_CANDIDATES), errors=np.empty(0))
        elif self.blocked:
            path = blocked_path
        else:
            path = unblocked_path
        self.order_ = path.order
        self.errors_ = path.errors
        self.filters_ = self.filters_[path.order]
        self.mean_ = means[path.order]
        self.spread_ = spreads[path.order]
        return self

    def transform(self, clips: Clips) -> list[np.ndarray]:
        outputs = super().transform(clips)
        if self.standardize:
            return [(output - self.mean_) / self.spread_ for output in outputs]
        return outputs


class Path(NamedTuple):
    """The course of a selection.

    Parameters
    ----------
    order
        The variables, in the order chosen.
    errors
        The share of the variance left after each.
    """

    order: np.ndarray
    errors: np.ndarray


def check_n_variables(n_variables: int, blocked: bool) -> None:
    """Refuse a count that the bank cannot supply.

    Parameters
    ----------
    n_variables
        It must be from 1 to 1,500.
    blocked
        Whether it must also be a multiple of 10.
    """
    check_count("n_variables", n_variables, high=N_CANDIDATES, why="10 kernels at 150 locations")
    if blocked and n_variables % N_KERNELS:
        raise ValueError(f"n_variables={n_variables}: blocked selection takes a multiple of 10")


def learn_selection(
    frames: np.ndarray, kernels: np.ndarray, border: str, n: int, seed: int | None
) -> tuple[np.ndarray, np.ndarray, list[Path]]:
    """Select from a bank's outputs, both singly and in blocks, which share the costly products.

    Parameters
    ----------
    frames
        The left halves to rebuild, (frames, 65, 44).
    kernels
        The bank, (10, 12, 12).
    border
        What a kernel sees beyond the frame: "reflect" or "zero".
    n
        How many variables to choose.
    seed
        If not None, choose in a random order drawn from this seed.

    Returns
    -------
    means, spreads : ndarray of shape (1500,)
        The candidates' means and deviations.
    paths : list of Path
        The unblocked path, then the blocked one.
    """
    means, spreads, stepwise, random = _select_in_every_way(frames, kernels, border, n, seed or 0)
    paths = stepwise if seed is None else random
    return means, spreads, paths


@reusable
def _select_in_every_way(
    frames: np.ndarray, kernels: np.ndarray, border: str, n: int, seed: int
) -> tuple[np.ndarray, np.ndarray, list[Path], list[Path]]:
    """The random paths cost little more, and are the control that is usually wanted next."""
    mean_frame = frames.mean(axis=0, dtype=np.float64, keepdims=True).astype(np.float32)
    # Filtering is linear, so the mean frame's outputs are the candidates' means.
    means, candidates = project([mean_frame, frames - mean_frame], place(kernels, border))
    spreads = candidates.std(axis=0)
    # Dividing by a spread that is only rounding noise would magnify the noise.
    largest = spreads.max()
    spreads[spreads <= FAINTEST_SPREAD * largest] = largest if largest > 0 else 1
    candidates /= spreads

    pixels = centred_vectors(frames, mean_frame[0])
    gram = np.cov(candidates.T, bias=True, dtype=np.float64)  # G
    cross_covariance = (candidates.T @ pixels).astype(np.float64) / len(frames)  # B
    overlap = cross_covariance @ cross_covariance.T  # H
    total_variance = mean_square_length(pixels)
    if total_variance > 0:
        overlap /= total_variance  # so that gains are shares

    variables = np.arange(N_CANDIDATES)
    singly = variables.reshape(N_CANDIDATES, 1)
    by_location = variables.reshape(N_KERNELS, N_LOCATIONS).T
    stepwise = [forward_select(gram, overlap, blocks, n) for blocks in (singly, by_location)]
    random = [forward_select(gram, overlap, blocks, n, seed) for blocks in (singly, by_location)]
    return means[0], spreads, stepwise, random


def forward_select(
    gram: np.ndarray, overlap: np.ndarray, blocks: np.ndarray, n: int, seed: int | None = None
) -> Path:
    """Tenure (choose for good) the block that adds most to the regression, again and again.

    Parameters
    ----------
    gram
        G = Cov(Z), for the candidates Z.
    overlap
        H = B B', where B = Cov(Z, X) and the pixels X have a total variance of 1.
    blocks
        (blocks, size): each row lists candidates that enter together.
    n
        Stop once this many variables are in.
    seed
        If not None, take the blocks in a random order drawn from this seed.

    Returns
    -------
    Path

    Examples
    --------
    Candidate 1 is the second best on its own, but it only repeats candidate 0.

    >>> G = np.array([[1, 0.8, 0], [0.8, 1, 0], [0, 0, 1]])
    >>> B = np.array([[3, 0], [2.4, 0], [0, 2]])
    >>> forward_select(G, B @ B.T / 13, blocks=np.array([[0], [1], [2]]), n=2).order
    array([0, 2])
    """
    residuals = Residuals(gram, overlap, blocks, n)
    random_merits = None if seed is None else np.random.default_rng(seed).random(len(blocks))
    remaining = np.arange(len(blocks))
    order: list[int] = []
    gains = []
    while len(order) < n:
        if random_merits is None:
            merits = residuals.block_gains(remaining)
        else:
            merits = random_merits[remaining]
        best = remaining[merits.argmax()]
        remaining = remaining[remaining != best]
        for variable in blocks[best]:
            gains.append(residuals.regress_out(variable))
            order.append(variable)
    errors = np.maximum(1 - np.cumsum(gains), 0)
    return Path(np.array(order), errors)


class Residuals:
    """G and H for what is left of the candidates, once the tenured ones are regressed out.

    Only the blocks on their diagonals are kept up to date. A whole column is rebuilt from the past
    updates when its variable is tenured.

    Parameters
    ----------
    gram, overlap
        G and H before any variable is tenured.
    blocks
        (blocks, size): each row lists candidates that enter together.
    n
        How many variables will be tenured, before rounding up to whole blocks.
    """

    def __init__(self, gram: np.ndarray, overlap: np.ndarray, blocks: np.ndarray, n: int) -> None:
        self.gram = gram.astype(float)  # a copy
        self.gram[np.diag_indices_from(gram)] += RIDGE
        self.overlap = overlap
        # Indexing a matrix by [rows, columns] gives its diagonal blocks, as (blocks, size, size).
        self.rows = blocks[:, :, None]
        self.columns = blocks[:, None, :]
        self.gram_blocks = self.gram[self.rows, self.columns]
        self.overlap_blocks = overlap[self.rows, self.columns]
        # The vectors u, g and w of each update so far
        most_updates = n + blocks.shape[1]  # the last block may overshoot n
        self.past = np.zeros((3, most_updates, len(gram)))
        self.n_tenured = 0

    def block_gains(self, numbers: np.ndarray) -> np.ndarray:
        """How much each block would lower the error: (7.1), or trace(G^-1 H) for a larger block.

        Parameters
        ----------
        numbers
            Which blocks.

        Returns
        -------
        ndarray
            A gain for each.
        """
        ratios = np.linalg.solve(self.gram_blocks[numbers], self.overlap_blocks[numbers])
        return ratios.trace(axis1=1, axis2=2)

    def regress_out(self, j: int) -> float:
        """Tenure a variable, and take what it predicts out of every other (7.2).

        Parameters
        ----------
        j
            The variable.

        Returns
        -------
        float
            How much it lowers the error.
        """
        # Column j of G and of H, after all the updates so far
        past_u, past_g, past_w = self.past[:, : self.n_tenured]
        g = self.gram[j] - past_u[:, j] @ past_g
        h = self.overlap[j] - past_u[:, j] @ past_w - past_w[:, j] @ past_u

        u = g / g[j]  # each candidate's regression coefficient on variable j
        w = h - h[j] / 2 * u  # folds the three terms of H's update into two
        rows = self.rows
        columns = self.columns
        self.gram_blocks -= u[rows] * g[columns]  # (7.3)
        self.overlap_blocks -= u[rows] * w[columns] + w[rows] * u[columns]  # (7.4)
        self.past[:, self.n_tenured] = [u, g, w]
        self.n_tenured += 1
        return h[j] / g[j]
