"""The ten recognizers of Gray, Movellan and Sejnowski: one engine behind ten representations.

Chapter 2 explains what they share, and chapters 5 to 7 the representations.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, get_args

from lipbook.checks import check_choice, check_count, check_switch
from lipbook.choices import Scaling
from lipbook.docstrings import inherits_parameters
from lipbook.experiments.base import Recognizer
from lipbook.features.base import ClipTransformer
from lipbook.features.bases import MAX_FRAMES, GlobalBasis
from lipbook.features.dynamics import Center, Deltas, LogisticScaling
from lipbook.features.filters import (
    N_KERNELS,
    N_LOCATIONS,
    N_PATCH_COMPONENTS,
    Columns,
    FilterBank,
    GaussianFilter,
    check_ica_settings,
)
from lipbook.features.normalization import Normalizer
from lipbook.features.stepwise import StepwiseSelection, check_n_variables

SCALINGS = get_args(Scaling)
LONGEST_PAPER_SELECTION = 150  # variables; the paper tries 50, 100 and 150


@inherits_parameters
@dataclass(kw_only=True, eq=False, repr=False)
class GrayRecognizer(Recognizer):
    """Normalise, represent, add deltas, squash with a logistic, and score with one HMM a word.

    Parameters
    ----------
    scaling
        "pooled" gives the features to the logistic as they are, as the paper does. "centered"
        first removes each feature's mean over the clip, so that only movement remains.
    gain
        The logistic's steepness. A gain of 1 roughly equalises the histogram.
    translate
        Move each clip's mouth to the centre.
    rotate
        Turn it upright.
    rescale
        Bring it to the common size.
    symmetrize
        Average each frame with its mirror image. Otherwise its left half is read as it is.
    """

    n_states: int = 7
    n_mix: int = 3
    covariance: str = "tied-spherical"
    scaling: str = "pooled"
    gain: float = 1.0
    translate: bool = True
    rotate: bool = True
    rescale: bool = True
    symmetrize: bool = True

    def representation(self) -> list[ClipTransformer]:
        """The steps from normalised half frames to static feature vectors. A subclass gives them.

        Returns
        -------
        list of ClipTransformer
            Unfitted steps.
        """
        raise NotImplementedError

    def static_steps(self) -> list[ClipTransformer]:
        """The steps from raw clips to static feature vectors.

        Returns
        -------
        list of ClipTransformer
            Unfitted steps.
        """
        for name in ("translate", "rotate", "rescale", "symmetrize"):
            check_switch(name, getattr(self, name))
        normalizer = Normalizer(
            self.translate, self.rotate, self.rescale, self.symmetrize, half=True
        )
        return [normalizer, *self.representation()]

    def dynamic_steps(self) -> list[ClipTransformer]:
        """The steps from static feature vectors to what the HMMs read.

        Returns
        -------
        list of ClipTransformer
            Unfitted steps.
        """
        check_choice("scaling", self.scaling, SCALINGS)
        steps = [Deltas(), LogisticScaling(self.gain)]
        if self.scaling == "centered":
            steps.insert(0, Center())
        return steps

    def feature_steps(self) -> list[ClipTransformer]:
        return self.static_steps() + self.dynamic_steps()


@inherits_parameters
@dataclass(kw_only=True, eq=False, repr=False)
class GlobalPCA(GrayRecognizer):
    """The leading principal components of whole frames (chapter 5).

    Parameters
    ----------
    n_components
        The number of basis images, at most 300.
    max_frames
        Learn them from at most this many frames, spread evenly over the clips. None takes them all.
    """

    method: ClassVar[str] = "pca"
    n_components: int = 50
    max_frames: int | None = MAX_FRAMES

    def representation(self) -> list[ClipTransformer]:
        return [GlobalBasis(self.method, self.n_components, self.max_frames, self.random_state)]


@inherits_parameters
class GlobalImageICA(GlobalPCA):
    """Mixtures of the principal components that are independent from frame to frame."""

    method = "ica-image"


@inherits_parameters
class GlobalPixelICA(GlobalPCA):
    """Coordinates on mixtures of the eigenimages that are independent from pixel to pixel."""

    method = "ica-pixel"


@inherits_parameters
@dataclass(kw_only=True, eq=False, repr=False)
class FilterGaussian(GrayRecognizer):
    """A blur, sampled at 150 locations (chapter 6).

    Parameters
    ----------
    sigma
        The blur's deviation in pixels, at most 20.
    border
        What the kernel sees beyond the frame: its mirror image ("reflect") or black ("zero").

    Examples
    --------
    >>> import lipbook
    >>> data = lipbook.load_corpus("synthetic", synthetic={"n_speakers": 2})
    >>> model = FilterGaussian(sigma=2, scaling="centered").fit(data.clips, data.words)
    >>> bool(model.predict(data.clips[:1])[0] == data.words[0])
    True
    """

    sigma: float = 3.0
    border: str = "reflect"

    def representation(self) -> list[ClipTransformer]:
        return [GaussianFilter(float(self.sigma), self.border)]


@inherits_parameters
@dataclass(kw_only=True, eq=False, repr=False)
class _LearnedKernels(GrayRecognizer):
    """What the recognizers with learned local kernels share.

    Parameters
    ----------
    n_patch_components
        How many principal components of the 12 x 12 patches ICA unmixes, from 10 to all 144. PCA
        kernels do not depend on it.
    ica_kernel
        Whether an ICA kernel is a component's "basis" image, which the component adds to a patch,
        or its unmixing "filter", which computes it. For PCA the two are the same.
    border
        What a kernel sees beyond the frame: its mirror image ("reflect") or black ("zero").
    max_frames
        Learn from at most this many frames, spread evenly over the clips. None takes them all.
    """

    method: ClassVar[str] = "pca"
    n_patch_components: int = N_PATCH_COMPONENTS
    border: str = "reflect"
    max_frames: int | None = MAX_FRAMES
    ica_kernel: str = "basis"

    def _bank_parameters(self) -> dict[str, Any]:
        check_ica_settings(self.n_patch_components, self.ica_kernel)
        parameters: dict[str, Any] = {
            "method": self.method,
            "border": self.border,
            "max_frames": self.max_frames,
            "random_state": self.random_state,
        }
        # PCA ignores these two, and equal steps are fitted once when models are evaluated together.
        if self.method == "ica":
            parameters["n_patch_components"] = self.n_patch_components
            parameters["ica_kernel"] = self.ica_kernel
        return parameters


@inherits_parameters
@dataclass(kw_only=True, eq=False, repr=False)
class FilterPCA(_LearnedKernels):
    """One local PCA kernel, sampled at 150 locations (chapter 6).

    Parameters
    ----------
    kernel
        Which of the ten, from 0 for the largest projected variance to 9.
    """

    kernel: int = 0

    def representation(self) -> list[ClipTransformer]:
        check_count("kernel", self.kernel, low=0, high=N_KERNELS - 1)
        start = self.kernel * N_LOCATIONS
        return [FilterBank(**self._bank_parameters()), Columns(start, start + N_LOCATIONS)]


@inherits_parameters
class FilterICA(FilterPCA):
    """One local ICA kernel, sampled at 150 locations (chapter 6)."""

    method = "ica"


@inherits_parameters
@dataclass(kw_only=True, eq=False, repr=False)
class UnblockedPCA(_LearnedKernels):
    """Outputs of ten local PCA kernels, chosen one at a time (chapter 7).

    Parameters
    ----------
    n_variables
        How many of the 1,500 outputs to choose. Blocked selection takes a multiple of 10.
    selection
        "stepwise" chooses those that best rebuild the frames. The other two are controls: "random"
        chooses blindly, and "all" keeps all 1,500.
    standardize
        Give each chosen output mean 0 and deviation 1 over the training frames. The paper has no
        such step.

    Examples
    --------
    >>> [type(step).__name__ for step in UnblockedPCA(n_variables=100).feature_steps()]
    ['Normalizer', 'StepwiseSelection', 'Columns', 'Deltas', 'LogisticScaling']
    """

    blocked: ClassVar[bool] = False
    n_variables: int = 50
    selection: str = "stepwise"
    standardize: bool = False

    def representation(self) -> list[ClipTransformer]:
        check_n_variables(self.n_variables, self.blocked)
        check_switch("standardize", self.standardize)
        selection = StepwiseSelection(
            **self._bank_parameters(),
            blocked=self.blocked,
            # A shorter selection is the start of a longer one, so the paper's counts share a step.
            n_variables=max(LONGEST_PAPER_SELECTION, self.n_variables),
            selection=self.selection,
            standardize=self.standardize,
        )
        n_kept = None if self.selection == "all" else self.n_variables
        return [selection, Columns(0, n_kept)]


@inherits_parameters
class UnblockedICA(UnblockedPCA):
    """Outputs of ten local ICA kernels, chosen one at a time (chapter 7)."""

    method = "ica"


@inherits_parameters
class BlockedPCA(UnblockedPCA):
    """Outputs of ten local PCA kernels, chosen a location at a time (chapter 7)."""

    blocked = True


@inherits_parameters
class BlockedICA(UnblockedICA):
    """Outputs of ten local ICA kernels, chosen a location at a time (chapter 7)."""

    blocked = True


RECOGNIZERS: dict[str, type[GrayRecognizer]] = {
    "global-pca": GlobalPCA,
    "global-ica-image": GlobalImageICA,
    "global-ica-pixel": GlobalPixelICA,
    "filter-pca": FilterPCA,
    "filter-ica": FilterICA,
    "filter-gaussian": FilterGaussian,
    "blocked-pca": BlockedPCA,
    "blocked-ica": BlockedICA,
    "unblocked-pca": UnblockedPCA,
    "unblocked-ica": UnblockedICA,
}
