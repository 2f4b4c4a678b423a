"""What every feature step shares: it maps a list of clips to a list of arrays, one per clip."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

Clips = Sequence[np.ndarray]


class ClipTransformer(TransformerMixin, BaseEstimator):
    """A scikit-learn transformer over lists of clips.

    Subclasses are dataclasses, whose fields are their parameters. One that learns overrides `fit`.
    `transform` treats each clip on its own and never writes to its input, which other steps share.

    Examples
    --------
    >>> class RowMeans(ClipTransformer):
    ...     def transform_clip(self, clip):
    ...         return clip.mean(axis=2)
    >>> clips = [np.ones((5, 60, 80)), np.ones((9, 60, 80))]
    >>> [features.shape for features in RowMeans().fit_transform(clips)]
    [(5, 60), (9, 60)]
    """

    def fit(self, clips: Clips, words: Any = None) -> Self:
        """Learn from the training clips, if the step has anything to learn.

        Parameters
        ----------
        clips
            One array for each clip, with frames along its first axis.
        words
            The word of each clip. The steps of `lipbook.features` all ignore it.

        Returns
        -------
        self
        """
        return self

    def transform(self, clips: Clips) -> list[np.ndarray]:
        """Apply the step to every clip.

        Parameters
        ----------
        clips
            One array for each clip, with frames along its first axis.

        Returns
        -------
        list of ndarray
            One for each clip, in the same order.
        """
        return [self.transform_clip(clip) for clip in clips]

    def transform_clip(self, clip: np.ndarray) -> np.ndarray:
        """Apply the step to one clip. A subclass overrides either this or `transform`.

        Parameters
        ----------
        clip
            An array with frames along its first axis.

        Returns
        -------
        ndarray
            It too has frames along its first axis.
        """
        raise NotImplementedError

    def check_parameters(self) -> None:
        """Raise ValueError for a parameter that is out of range whatever the clips.

        `evaluate` calls it before any work. By default it checks nothing.
        """

    def learns(self) -> bool:
        """Whether the output depends on the training clips.

        Returns
        -------
        bool
            True if the step's class overrides `fit`.
        """
        return type(self).fit is not ClipTransformer.fit

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self.learns()
        return tags
