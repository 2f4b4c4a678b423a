"""Global bases, and the projection that every linear representation of a mouth shares.

Chapter 5, equations 5.1 to 5.6.

These steps read the left halves that `Normalizer(half=True)` gives, and compute exactly what the
whole symmetric frames would give.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted

from lipbook.cache import reusable
from lipbook.checks import check_choice, check_count
from lipbook.features.base import Clips, ClipTransformer
from lipbook.features.normalization import FRAME_HEIGHT, HALF_WIDTH, unfold

MAX_FRAMES = 4000
MAX_COMPONENTS = 300
# A direction with less than this share of the largest variance holds nothing but rounding.
FAINTEST_VARIANCE = 1e-12
# Pixels this close to an image's strongest, as a share of it, count as equally strong.
TIE = 1e-3
# How often each column of a half occurs in the whole frame: twice, but for the central one.
COPIES = np.array([2] * (HALF_WIDTH - 1) + [1], np.float32)
_SEED_COUNT = 2**32  # scikit-learn takes seeds of 32 bits
_CLIPS_AT_ONCE = 8  # enough frames for a fast matrix product, and few enough for the CPU's cache


class LinearStep(ClipTransformer):
    """A step that takes inner products with images: (frames, 65, 44) -> (frames, d).

    Attributes
    ----------
    filters_
        The images, (d, 65, 87). A subclass's `fit` sets them.
    """

    filters_: np.ndarray

    def transform(self, clips: Clips) -> list[np.ndarray]:
        check_is_fitted(self)
        return project(clips, self.filters_)


@dataclass(eq=False, repr=False)
class GlobalBasis(LinearStep):
    """A frame's coordinates in a basis of whole images: (frames, 65, 44) -> (frames, n_components).

    Parameters
    ----------
    method
        "pca" gives the principal components T (5.1). "ica-image" mixes them to be independent from
        frame to frame (5.4). "ica-pixel" makes the basis images independent instead (5.6).
    n_components
        The number of basis images, at most 300.
    max_frames
        Learn from at most this many frames, spread evenly over the clips. None takes them all.
    random_state
        The seed of the randomised PCA and of ICA's start. None draws a new one.

    Attributes
    ----------
    images_
        The basis, (n_components, 65, 87). A frame is about `mean_ + coordinates @ images_`.
    mean_
        The mean frame, (65, 87).
    shares_
        The share of the variance that each image accounts for, the largest first. ICA's images
        overlap, so their shares do not add up.

    Examples
    --------
    Frames that are mixtures of three images are rebuilt from three coordinates.

    >>> rng = np.random.default_rng(0)
    >>> clip = np.tensordot(rng.normal(size=(20, 3)), rng.normal(size=(3, 65, 44)), axes=1)
    >>> basis = GlobalBasis("pca", n_components=3)
    >>> (coordinates,) = basis.fit_transform([clip])
    >>> np.allclose(basis.rebuild(coordinates), unfold(clip), atol=0.001)
    True
    """

    method: str = "pca"
    n_components: int = 50
    max_frames: int | None = MAX_FRAMES
    random_state: int | None = 0

    def check_parameters(self) -> None:
        check_choice("method", self.method, ("pca", "ica-image", "ica-pixel"))
        check_count("n_components", self.n_components, high=MAX_COMPONENTS)
        check_sampling(self.max_frames, self.random_state)

    def fit(self, clips: Clips, words: Any = None) -> Self:
        self.check_parameters()
        frames = sample_frames(clips, self.max_frames)
        seed = fixed_seed(self.random_state)
        limit = min(len(frames) - 1, MAX_COMPONENTS)
        why = f"there are {len(frames)} training frames"
        check_count("n_components", self.n_components, high=limit, why=why)

        pca = principal_components(frames, self.n_components, seed)
        if self.method == "pca":
            unmixing = np.eye(self.n_components)
        elif self.method == "ica-image":
            unmixing = infomax(pca.scores, seed)  # w in (5.4)
        else:
            # The samples are now pixels. Those of the right half would only repeat the left's.
            by_pixel = pca.images[..., :HALF_WIDTH].reshape(self.n_components, -1).T
            image_unmixing = infomax(by_pixel, seed)  # s in (5.5)
            unmixing = np.linalg.inv(image_unmixing).T  # (5.6)
        eigenimages = pca.images.reshape(self.n_components, -1)
        filters, images, variances = rank_components(unmixing, eigenimages, pca.scores)
        self.filters_ = filters.reshape(pca.images.shape)
        self.images_ = images.reshape(pca.images.shape)
        self.mean_ = pca.mean
        self.shares_ = variances / pca.total_variance
        return self

    def transform(self, clips: Clips) -> list[np.ndarray]:
        outputs = super().transform(clips)
        output_of_mean = np.tensordot(self.filters_, self.mean_)
        return [output - output_of_mean for output in outputs]

    def rebuild(self, coordinates: np.ndarray) -> np.ndarray:
        """Draw whole frames from their coordinates.

        Parameters
        ----------
        coordinates
            (..., k): each frame's first k coordinates.

        Returns
        -------
        ndarray of shape (..., 65, 87)
        """
        n_used = coordinates.shape[-1]
        return self.mean_ + np.tensordot(coordinates, self.images_[:n_used], axes=1)


class Components(NamedTuple):
    """The PCA of whole symmetric frames.

    Parameters
    ----------
    mean
        The mean frame, (65, 87).
    images
        The orthonormal eigenimages, (n, 65, 87).
    scores
        Each frame's principal components, (frames, n).
    total_variance
        The sum of all the pixels' variances.
    """

    mean: np.ndarray
    images: np.ndarray
    scores: np.ndarray
    total_variance: float


@reusable
def principal_components(frames: np.ndarray, n_components: int, seed: int) -> Components:
    """Find the leading eigenimages of symmetric frames (5.1).

    Parameters
    ----------
    frames
        Their left halves, (frames, 65, 44).
    n_components
        How many to find.
    seed
        The seed of the randomised singular value decomposition.

    Returns
    -------
    Components
    """
    mean = frames.mean(axis=0, dtype=np.float64).astype(np.float32)
    vectors = centred_vectors(frames, mean)
    variance = mean_square_length(vectors)
    if variance == 0:
        raise ValueError("The training frames are all the same, so there is no basis to learn")
    # Spare directions and power iterations make the weakest of the axes accurate too.
    _, _, axes = randomized_svd(
        vectors, n_components, n_oversamples=40, n_iter=4, random_state=seed
    )
    axes *= upright_signs(axes)
    half_images = axes.reshape(-1, FRAME_HEIGHT, HALF_WIDTH) / np.sqrt(COPIES)
    return Components(unfold(mean), unfold(half_images), vectors @ axes.T, variance)


@reusable
def infomax(samples: np.ndarray, seed: int) -> np.ndarray:
    """Unmix by Bell and Sejnowski's ICA: maximise the entropy of `logistic(unmixing @ sample)`.

    The entropy is (5.2). There is no offset to learn.

    Parameters
    ----------
    samples
        (samples, n) mixtures.
    seed
        The seed of the random rotation from which the search starts.

    Returns
    -------
    ndarray of shape (n, n)
        The unmixing matrix.
    """
    from picard import picard  # slow to import, and only ICA needs it

    samples = samples.astype(np.float64)
    moments = samples.T @ samples / len(samples)
    variances = np.linalg.eigvalsh(moments)
    if not variances.min() > FAINTEST_VARIANCE * variances.max():
        raise ValueError(
            f"The training frames vary in fewer than {len(moments)} ways, so ICA cannot find that "
            "many components. Ask for fewer, or use more varied clips"
        )
    # Sphering by eigenvectors would leave their signs and order, and so ICA's start, to rounding.
    sphering = np.linalg.inv(np.linalg.cholesky(moments))
    _, unmixing, _ = picard(
        sphering @ samples.T,
        fun=_LogisticDensity(),
        check_fun=False,
        ortho=False,
        extended=False,
        whiten=False,
        centering=False,
        # Long steps across flat ground would magnify rounding until it chose the optimum.
        lambda_min=0.3,
        tol=1e-5,
        max_iter=5000,
        random_state=seed,
    )
    return unmixing @ sphering


def rank_components(
    unmixing: np.ndarray, axes: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Take the components `unmixing @ score` back to pixels, and sort them by projected variance.

    A component's projected variance is that of the data rebuilt from it alone.

    Parameters
    ----------
    unmixing
        (n, n).
    axes
        The principal axes, (n, pixels).
    scores
        The data on those axes, (samples, n).

    Returns
    -------
    filters : ndarray of shape (n, pixels)
        The weights that compute each component.
    images : ndarray of shape (n, pixels)
        The basis images: what each component adds to the data. The strongest pixel is positive.
    variances : ndarray of shape (n,)
        The projected variances, the largest first.
    """
    mixing = np.linalg.inv(unmixing)
    filters = unmixing @ axes
    images = mixing.T @ axes
    components = scores @ unmixing.T
    variances = components.var(axis=0) * (images**2).sum(axis=1)
    signs = upright_signs(images)
    filters = (filters * signs).astype(np.float32)
    images = (images * signs).astype(np.float32)
    order = np.argsort(-variances, kind="stable")
    return filters[order], images[order], variances[order]


def upright_signs(images: np.ndarray) -> np.ndarray:
    """Choose the signs that make each image's strongest pixel positive.

    Mirror-image pixels can be equally strong with opposite signs. The first of them then decides,
    so that rounding does not.

    Parameters
    ----------
    images
        (n, pixels), such as eigenvectors, whose signs are arbitrary.

    Returns
    -------
    ndarray of shape (n, 1)
        The factors to multiply `images` by.
    """
    strengths = np.abs(images)
    is_strongest = strengths >= (1 - TIE) * strengths.max(axis=1, keepdims=True)
    first = is_strongest.argmax(axis=1, keepdims=True)
    return np.sign(np.take_along_axis(images, first, axis=1))


def project(clips: Clips, filters: np.ndarray) -> list[np.ndarray]:
    """Take each symmetric frame's inner product with each filter.

    Parameters
    ----------
    clips
        The frames' left halves: arrays of shape (frames, 65, 44).
    filters
        (d, 65, 87). They need not be symmetric.

    Returns
    -------
    list of ndarray
        (frames, d) for each clip.
    """
    check_halves(clips)
    bands = _bands(filters)
    # The bands give their products one band after another. This restores the filters' order.
    order = np.argsort(np.concatenate([band.members for band in bands]))
    outputs = []
    for start in range(0, len(clips), _CLIPS_AT_ONCE):
        batch = clips[start : start + _CLIPS_AT_ONCE]
        frames = np.concatenate(batch, dtype=np.float32)
        by_band = [frames[:, band.rows].reshape(len(frames), -1) @ band.matrix for band in bands]
        products = np.hstack(by_band).take(order, axis=1)
        clip_ends = np.cumsum([len(clip) for clip in batch])
        outputs.extend(np.split(products, clip_ends[:-1]))
    return outputs


def sample_frames(clips: Clips, max_frames: int | None = MAX_FRAMES) -> np.ndarray:
    """Gather the frames to learn from.

    Parameters
    ----------
    clips
        Arrays of shape (frames, 65, 44).
    max_frames
        If there are more frames, take this many, spread evenly over the clips. None takes them all.

    Returns
    -------
    ndarray of shape (frames, 65, 44)
    """
    check_halves(clips)
    frames: list[np.ndarray] = []
    for clip in clips:
        frames.extend(clip)
    if max_frames is not None:
        check_count("max_frames", max_frames, low=2)
        positions = np.linspace(0, len(frames) - 1, min(max_frames, len(frames)))
        frames = [frames[index] for index in positions.round().astype(int)]
    return np.array(frames, np.float32)


def centred_vectors(halves: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Centre and flatten left halves, weighted to have the inner products of the whole frames.

    Parameters
    ----------
    halves
        (frames, 65, 44).
    mean
        (65, 44), which is subtracted from each.

    Returns
    -------
    ndarray of shape (frames, 2860)
    """
    centred = halves - mean
    centred *= np.sqrt(COPIES)
    return centred.reshape(len(halves), -1)


def mean_square_length(vectors: np.ndarray) -> float:
    """The mean squared length of some vectors: their total variance, if their mean is zero.

    Parameters
    ----------
    vectors
        (n, d).

    Returns
    -------
    float
    """
    squared_lengths = np.einsum("nd,nd->n", vectors, vectors)
    return float(squared_lengths.mean(dtype=np.float64))


def fixed_seed(random_state: int | None) -> int:
    """Turn a `random_state` into a number. A cached function would give None one result for ever.

    Parameters
    ----------
    random_state
        A seed, or None for a new one.

    Returns
    -------
    int
    """
    if random_state is None:
        return int(np.random.default_rng().integers(_SEED_COUNT))
    check_count("random_state", random_state, low=0, high=_SEED_COUNT - 1)
    return int(random_state)


def check_sampling(max_frames: int | None, random_state: int | None) -> None:
    """Refuse what `sample_frames` or `fixed_seed` would refuse.

    Parameters
    ----------
    max_frames, random_state
        As those two take them.
    """
    if max_frames is not None:
        check_count("max_frames", max_frames, low=2)
    fixed_seed(random_state)


def folded(filters: np.ndarray) -> np.ndarray:
    """Make filters that give on a left half what the given ones give on its symmetric frame.

    Parameters
    ----------
    filters
        (..., 87).

    Returns
    -------
    ndarray of shape (..., 44)
    """
    left = filters[..., :HALF_WIDTH]
    mirrored_right = np.flip(filters, axis=-1)[..., :HALF_WIDTH]
    return (left + mirrored_right) * (COPIES / 2)  # the central column is in both


def check_halves(clips: Clips) -> None:
    """Refuse clips that are not left halves of normalised frames.

    Parameters
    ----------
    clips
        Each must have the shape (frames, 65, 44).
    """
    for index, clip in enumerate(clips):
        if clip.shape[1:] != (FRAME_HEIGHT, HALF_WIDTH):
            raise ValueError(
                f"clip {index} has shape {clip.shape}: expected (frames, {FRAME_HEIGHT}, "
                f"{HALF_WIDTH}), as Normalizer(half=True) gives"
            )


class _LogisticDensity:
    """The density p(u) = logistic'(u), as picard asks for it. It works in place, for speed."""

    def log_lik(self, u: np.ndarray) -> np.ndarray:
        """-log p(u) = |u| + 2 log(1 + exp(-|u|))."""
        size = np.abs(u)
        loss = np.exp(-size)
        np.log1p(loss, out=loss)
        loss *= 2
        loss += size
        return loss

    def score_and_der(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Its first derivative, 2 logistic(u) - 1 = tanh(u / 2), and its second."""
        score = u * 0.5
        np.tanh(score, out=score)
        slope = np.square(score)
        slope -= 1
        slope *= -0.5
        return score, slope


class _Band(NamedTuple):
    """Filters that are zero outside the same rows, and so share a small matrix product."""

    rows: slice
    members: list[int]
    matrix: np.ndarray  # (pixels in those rows, members)


def _bands(filters: np.ndarray) -> list[_Band]:
    """Group the filters by the rows in which they are not zero."""
    row_is_used = filters.any(axis=2)
    # The argmax of booleans is the place of the first True.
    tops = row_is_used.argmax(axis=1)
    bottoms = FRAME_HEIGHT - np.fliplr(row_is_used).argmax(axis=1)
    members_by_span: dict[tuple[int, int], list[int]] = {}
    for index, span in enumerate(zip(tops.tolist(), bottoms.tolist(), strict=True)):
        members_by_span.setdefault(span, []).append(index)
    bands = []
    for (top, bottom), members in members_by_span.items():
        weights = folded(filters[members, top:bottom]).reshape(len(members), -1)
        bands.append(_Band(slice(top, bottom), members, weights.T.astype(np.float32)))
    return bands
