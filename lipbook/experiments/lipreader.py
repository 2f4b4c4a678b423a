"""A trained recognizer, with what it needs to read a new video (chapter 14)."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.interpolate import make_interp_spline
from sklearn.base import clone

from lipbook.checks import CLIP_AXES, check_choice, check_clips
from lipbook.corpus import FRAMINGS, Corpus, NoFaceError, read_recording
from lipbook.corpus.recordings.detection import find_faces
from lipbook.corpus.recordings.trimming import AT_REST, liveliness
from lipbook.corpus.recordings.video import FPS
from lipbook.experiments.base import Recognizer
from lipbook.experiments.calibration import Calibration, calibrate, calibration_folds, word_scores
from lipbook.experiments.problems import ScoreWarning, find_problems
from lipbook.experiments.protocols import originals
from lipbook.experiments.runner import run_folds
from lipbook.features.base import Clips
from lipbook.features.motion import smooth
from lipbook.hmm.boosting import BoostedHMMClassifier

MAX_FPS = 1000
# The least share of a clip's contrast that all its frames have in common. Speech in the real
# corpora leaves from 0.47 upwards, and n frames of noise leave 1 / n.
LEAST_PICTURE = 0.35
QUICK_WORD = 10  # frames
N_SHOWN = 3  # the candidates that a printed reading names


class Candidate(NamedTuple):
    """A word that a take might be.

    Parameters
    ----------
    word
        One of the model's words.
    probability
        The chance that it is the one, or None if the model has no calibration.
    """

    word: str
    probability: float | None


@dataclass(frozen=True, eq=False)
class Reading:
    """What a model made of one take.

    Parameters
    ----------
    candidates
        Every word, the best first. There are none if the model is not sure.
    doubt
        Why it is not sure, such as "the mouth never moves"; otherwise None.
    clip
        The frames that were read, as (frames, height, width), or None if no face was found.
    remarks
        Anything odd about the recording.
    """

    candidates: tuple[Candidate, ...] = ()
    doubt: str | None = None
    clip: np.ndarray | None = None
    remarks: tuple[str, ...] = ()

    @property
    def word(self) -> str | None:
        """The best word, or None if the model is not sure."""
        return self.candidates[0].word if self.candidates else None

    def __repr__(self) -> str:
        return f"<Reading {self}>"

    def __str__(self) -> str:
        if self.doubt:
            return f"not sure ({self.doubt})"
        best, *others = [_describe(candidate) for candidate in self.candidates[:N_SHOWN]]
        return f"{best} (then {', '.join(others)})" if others else best


@dataclass(frozen=True, eq=False)
class Lipreader:
    """A trained model, as `train_model` and `load_model` give it.

    Parameters
    ----------
    recognizer
        The fitted recognizer.
    framing
        How its training clips were cropped, and so how new takes are: "face", "loose" or "mouth".
    fps
        The frame rate of its training clips, to which new videos are brought.
    calibration
        What turns its scores into probabilities, if it has one.
    """

    recognizer: Recognizer
    framing: str = "face"
    fps: float = FPS
    calibration: Calibration | None = None

    def __post_init__(self) -> None:
        check_choice("framing", self.framing, FRAMINGS)
        if not 0 < self.fps <= MAX_FPS:
            raise ValueError(f"fps={self.fps!r}: expected a number above 0 and at most {MAX_FPS}")

    @property
    def classes_(self) -> np.ndarray:
        """The words that it knows, in sorted order."""
        return self.recognizer.classes_

    def predict(self, clips: Clips) -> np.ndarray:
        """The recognizer's best word for each clip, whatever the clip shows.

        Parameters
        ----------
        clips
            Arrays of shape (frames, height, width).

        Returns
        -------
        ndarray of shape (clips,)
        """
        return self.recognizer.predict(clips)

    def predict_proba(self, clips: Clips) -> np.ndarray:
        """Calibrated probabilities; with no calibration, the recognizer's overconfident own.

        Parameters
        ----------
        clips
            Arrays of shape (frames, height, width).

        Returns
        -------
        ndarray of shape (clips, words)
            The columns are in the order of `classes_`.
        """
        if self.calibration is None:
            return self.recognizer.predict_proba(clips)
        return self.calibration.probabilities(self.recognizer.predict_log_proba(clips))

    def read(self, take: str | Path | np.ndarray, framing: str | None = None) -> Reading:
        """Find the mouth in one take and say which word it speaks, or that it is not sure.

        Parameters
        ----------
        take
            A video, a folder of frames, or a clip (frames, height, width) that is already cropped
            and trimmed. Only a video has a frame rate, and it is converted to the model's.
        framing
            How to crop a video or a folder, if not as the training clips were.

        Returns
        -------
        Reading
        """
        if not isinstance(take, str | Path):
            [clip] = check_clips([take], CLIP_AXES)
            return self._read_clip(clip, _speaks(clip), remarks=())
        try:
            recording = read_recording(take, framing or self.framing)
        except NoFaceError:
            return Reading(doubt="no face was found")
        clip = recording.clip
        if self.fps != FPS and not Path(take).expanduser().is_dir():
            clip = _at_rate(clip, self.fps)
        remarks = [str(remark) for remark in recording.remarks]
        if framing is None and self.framing == "mouth" and find_faces(Image.fromarray(clip[0])):
            remarks.append("it shows a whole face, but was read uncropped: try --framing face")
        return self._read_clip(clip, _speaks(recording.whole), tuple(remarks))

    def align(self, clip: np.ndarray, word: str) -> np.ndarray:
        """The most probable path of a clip through one word's HMM; for boosting, the first one.

        Parameters
        ----------
        clip
            An array of shape (frames, height, width).
        word
            One of `classes_`.

        Returns
        -------
        ndarray of shape (frames,)
            The state of each frame, counted from 0.
        """
        words = [str(known) for known in self.classes_]
        check_choice("word", str(word), words)
        *steps, hmm = [step for _, step in self.recognizer.pipeline_.steps]
        features = clip
        for step in steps:
            [features] = step.transform([features])
        if isinstance(hmm, BoostedHMMClassifier):
            features = features[:, hmm.rounds_[0].choice]
            hmm = hmm.banks_[0]
        path = hmm.viterbi(features, hmm.classes_[words.index(str(word))])
        # The steps may have changed the number of frames.
        nearest = np.linspace(0, len(path) - 1, len(clip)).round().astype(int)
        return path[nearest]

    def _read_clip(self, clip: np.ndarray, moves: bool, remarks: tuple[str, ...]) -> Reading:
        if _picture_share(clip) < LEAST_PICTURE:
            return Reading((), "it shows no steady picture of a mouth", clip, remarks)
        if not moves:
            doubt = "the mouth never moves"
            other_remarks = tuple(remark for remark in remarks if remark != doubt)
            return Reading((), doubt, clip, other_remarks)
        scores = self.recognizer.predict_log_proba([clip])
        probabilities = [None] * len(self.classes_)
        if self.calibration:
            probabilities = self.calibration.probabilities(scores)[0].tolist()
        words = self.classes_.tolist()
        best_first = np.argsort(-scores[0], kind="stable")
        candidates = tuple(Candidate(words[i], probabilities[i]) for i in best_first)
        return Reading(candidates, None, clip, remarks)


def train_model(recognizer: Recognizer, corpus: Corpus) -> Lipreader:
    """Fit a copy of a recognizer to a whole corpus, and learn how far to trust it.

    It is also fitted in up to five folds, whose held-out scores give the calibration. They hold
    out whole speakers if there are three or more, and otherwise takes. If there are too few clips
    for that, a `ScoreWarning` says so, and the model gives words without probabilities.

    Parameters
    ----------
    recognizer
        What `lipbook.recognizer` returned.
    corpus
        The training clips.

    Returns
    -------
    Lipreader

    Examples
    --------
    >>> import lipbook
    >>> corpus = lipbook.load_corpus("synthetic", synthetic={"n_speakers": 4})
    >>> others = corpus.select(speakers=["s02", "s03", "s04"])
    >>> model = lipbook.train_model(lipbook.recognizer("multistream"), others)
    >>> model.read(corpus.clips[0]).word
    'one'
    """
    if len(set(corpus.words)) < 2:
        raise ValueError("This corpus has only one word, so there is nothing to tell apart")
    fitted = clone(recognizer).fit(corpus.clips, corpus.words)
    return Lipreader(fitted, corpus.framing, corpus.fps, _calibration(recognizer, corpus))


def _calibration(recognizer: Recognizer, corpus: Corpus) -> Calibration | None:
    folds, held_out = calibration_folds(corpus)
    find_problems(corpus, folds, originals(corpus.clips))  # for its warning
    if not folds:
        _warn_uncalibrated("that needs two takes of a word, so that one can be held out")
        return None
    try:
        [scores] = run_folds([recognizer], corpus.clips, corpus.words, folds, word_scores)
    except ValueError as error:  # the same settings have just worked on all the clips
        _warn_uncalibrated(f"too few clips are left when some are held out. {error}")
        return None
    tested = np.concatenate([fold.test for fold in folds])
    _, columns = np.unique(corpus.words, return_inverse=True)
    return calibrate(np.concatenate(scores), columns[tested], held_out)


def _warn_uncalibrated(reason: str) -> None:
    message = f"The model will give no probabilities: {reason}. Record more takes"
    warnings.warn(message, ScoreWarning, stacklevel=4)  # at the call of `train_model`


def _speaks(clip: np.ndarray) -> bool:
    # Liveliness discounts whatever does not last, and so most of a word that is only a few frames.
    least = AT_REST / 3 if len(clip) <= QUICK_WORD else AT_REST
    return liveliness(clip) >= least


def _picture_share(clip: np.ndarray) -> float:
    """The share of the frames' contrast that survives in their average."""
    thumbnails = smooth(clip.astype(np.float32), rows=12, columns=16)
    frames = thumbnails.reshape(len(clip), -1)
    # Give each frame a variance of 1, so that the variance of their average is a share.
    frames -= frames.mean(axis=1, keepdims=True)
    frames /= frames.std(axis=1, keepdims=True) + 1e-3  # a blank frame has no spread
    return float(frames.mean(axis=0).var())


def _at_rate(clip: np.ndarray, fps: float) -> np.ndarray:
    """A decoded video at another frame rate, by equation (14.1)."""
    if len(clip) < 2:
        return clip
    times = np.arange(len(clip)) / FPS
    new_times = np.arange(0, times[-1] + 1e-6, 1 / fps)  # the 1e-6 keeps the last moment in
    frames_at = make_interp_spline(times, clip, k=1)  # degree 1: straight lines between frames
    return frames_at(new_times).round().clip(0, 255).astype(np.uint8)


def _describe(candidate: Candidate) -> str:
    word, probability = candidate
    if probability is None:
        return f"{word}"
    if probability > 0.99:  # rounding would claim certainty
        return f"{word} over 99%"
    return f"{word} {probability:.0%}"
