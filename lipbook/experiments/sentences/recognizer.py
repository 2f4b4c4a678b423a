"""From raw clips to sentences: the features of Chapter 12 before the word chains of Chapter 15."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted

from lipbook.checks import CLIP_AXES, check_clips
from lipbook.corpus.transcripts import TimedWord, check_transcripts
from lipbook.features.base import Clips
from lipbook.features.context import CappedPCA, Context
from lipbook.features.motion import Streams
from lipbook.hmm.sentences.model import ConnectedWordHMM, Transcripts, untimed
from lipbook.parallel import one_blas_thread

# With more components than the frames can support, any alignment would seem to fit them.
FRAMES_PER_COMPONENT = 100
FEWEST_COMPONENTS = 10


@dataclass(kw_only=True, eq=False, repr=False)
class SentenceHMM(BaseEstimator):
    """Reads sentences with an HMM for each word, trained from transcripts alone.

    Parameters
    ----------
    grammar
        "slots" reads one word from each slot in turn, where a slot holds the words that training
        transcripts have in that position. "loop" reads any words in any order. "auto" takes slots
        if all the training transcripts are equally long, and otherwise the loop.
    insertion_penalty
        What each word costs in log-likelihood, for each discriminant. Raise it if a loop finds
        words that were not said.
    neighbors
        Let each half of a word depend on the word beside it.
    states_per_frame
        A word gets this many states for each frame of its mean length; at most 2.
    n_iter
        Realignments after the flat start. One more follows, once the words have their sizes.
    streams
        Any of "pixels", "gradients" and "gabor".
    n_components
        The most principal components kept of the streams. A small corpus keeps one for every 100
        training frames.
    context
        A frame is joined by the frames this far before and after it.
    n_discriminants
        The most axes kept that tell the states apart.
    shrinkage
        This times the features' mean variance is added to their scatter within states.
    beam
        A path is dropped once its log-likelihood is this far behind the best, for each
        discriminant. Wider is slower and surer.

    Attributes
    ----------
    pipeline_
        The fitted feature steps and word models. `grammar`, `insertion_penalty` and `beam` may be
        changed without fitting again.
    words_
        The vocabulary, in lower case and sorted.

    Examples
    --------
    >>> import lipbook
    >>> data = lipbook.load_sentences("synthetic", n_sentences=40)
    >>> model = lipbook.SentenceHMM().fit(data.clips, data.transcripts)
    >>> model.predict(data.clips[:1]) == data.transcripts[:1]
    True
    """

    grammar: str = ConnectedWordHMM.grammar
    insertion_penalty: float = ConnectedWordHMM.insertion_penalty
    neighbors: bool = ConnectedWordHMM.neighbors
    states_per_frame: float = ConnectedWordHMM.states_per_frame
    n_iter: int = ConnectedWordHMM.n_iter
    streams: Sequence[str] = ("pixels", "gradients", "gabor")
    n_components: int = 400
    context: int = 1
    n_discriminants: int = ConnectedWordHMM.n_discriminants
    shrinkage: float = ConnectedWordHMM.shrinkage
    beam: float = ConnectedWordHMM.beam

    def check_parameters(self) -> None:
        """Raise ValueError for a parameter out of range, so callers can do so before long work."""
        for part in Streams(self.streams), CappedPCA(self.n_components), Context(self.context):
            part.check_parameters()
        self._unfitted_models().check_parameters()

    def fit(self, clips: Clips, transcripts: Transcripts) -> Self:
        """Learn the features, a model of every word and of silence, and the grammar.

        Parameters
        ----------
        clips
            Arrays of shape (frames, height, width), which may begin and end in silence.
        transcripts
            For each clip, a list of its words or a sentence as text. Letter case is ignored.

        Returns
        -------
        self
        """
        clips = check_clips(clips, CLIP_AXES)
        transcripts = check_transcripts(transcripts, len(clips))
        self.check_parameters()
        hmm = self._unfitted_models()
        hmm.check_training([len(clip) for clip in clips], transcripts)  # before the long work

        n_frames = sum(len(clip) for clip in clips)
        supported = max(n_frames // FRAMES_PER_COMPONENT, FEWEST_COMPONENTS)
        pca = CappedPCA(min(self.n_components, supported))
        pipeline = make_pipeline(Streams(self.streams), pca, Context(self.context), hmm)
        with one_blas_thread():
            self.pipeline_ = pipeline.fit(clips, transcripts)
        return self

    @property
    def words_(self) -> np.ndarray:
        """The vocabulary."""
        return self.pipeline_[-1].words_

    def predict(self, clips: Clips) -> list[list[str]]:
        """Read sentences.

        Parameters
        ----------
        clips
            Arrays of shape (frames, height, width).

        Returns
        -------
        list of list of str
            The words of each clip.
        """
        return [untimed(sentence) for sentence in self.decode(clips)]

    def decode(self, clips: Clips) -> list[list[TimedWord]]:
        """Read sentences, and say when each word was spoken.

        Parameters
        ----------
        clips
            Arrays of shape (frames, height, width).

        Returns
        -------
        list of list of TimedWord
            The words of each clip, with times in frames.
        """
        with one_blas_thread():
            return self._word_models().decode(self._features(clips))

    def align(self, clips: Clips, transcripts: Transcripts) -> list[list[TimedWord]]:
        """Find when known words were spoken: a forced alignment.

        Parameters
        ----------
        clips
            Arrays of shape (frames, height, width).
        transcripts
            What is said in each. Every word must be in `words_`.

        Returns
        -------
        list of list of TimedWord
            The words of each transcript, with times in frames.
        """
        with one_blas_thread():
            return self._word_models().align(self._features(clips), transcripts)

    def _unfitted_models(self) -> ConnectedWordHMM:
        names = ConnectedWordHMM().get_params()
        return ConnectedWordHMM(**{name: getattr(self, name) for name in names})

    def _word_models(self) -> ConnectedWordHMM:
        """The fitted word models, with the present settings of the search."""
        check_is_fitted(self, "pipeline_")
        return self.pipeline_[-1].set_params(
            grammar=self.grammar, insertion_penalty=self.insertion_penalty, beam=self.beam
        )

    def _features(self, clips: Clips) -> list[np.ndarray]:
        return self.pipeline_[:-1].transform(check_clips(clips, CLIP_AXES))
