"""Signs that recordings were loaded with the wrong settings."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
from PIL import Image

from lipbook.corpus.base import Corpus
from lipbook.corpus.errors import RecordingError
from lipbook.corpus.recordings.footage import Footage
from lipbook.corpus.recordings.geometry import Patch, Pose, Window
from lipbook.corpus.recordings.lips import find_lips
from lipbook.corpus.recordings.reading import MOUTH_SIDE
from lipbook.corpus.recordings.trimming import mouth_moves

_SAMPLE = 7  # takes that are looked at, roughly
_MOST_FRAMES = 100  # that are decoded of each
_TIGHT = 0.62  # a crop around the lips takes at least this share of a ready-made crop's width
_FEWEST_CLIPS = 6  # to judge the levels by
_STRANGERS = 0.1  # the variance between people's looks is above this, and one person's below
_SHARE_OF_TOTAL = 0.4  # of all the variance in looks, who is pictured explains more than this
_TIMES_OTHER_LEVEL = 3  # and more than this many times what the word explains
_THUMBNAIL = (16, 12)  # width and height
USE_LOOSE = '--framing loose (framing="loose" in Python)'
USE_MOUTH = '--framing mouth (framing="mouth" in Python)'


def looks_loose(clips: Sequence[np.ndarray]) -> bool:
    """Whether the lips are a small part of these clips. A still picture shows nothing."""
    sizes = []
    for clip in _sample(clips):
        if mouth_moves(clip):
            _, height, width = clip.shape
            centred = Pose(complex(width, height) / 2, width)
            faces = [Patch(Image.fromarray(frame), centred) for frame in clip]
            whole_frame = Window(0j, 1.0, height / width)
            sizes.append(find_lips(faces, whole_frame).size)
    return bool(sizes) and bool(np.median(sizes) < _TIGHT)


def framing_advice(faceless: Sequence[Footage]) -> str:
    """What to try for takes in which no face was found."""
    clips = []
    for footage in _sample(faceless):
        with suppress(RecordingError):
            frames = islice(footage.frames(MOUTH_SIDE), _MOST_FRAMES)
            clips.append(np.stack([np.asarray(frame) for frame in frames]))
    if looks_loose(clips):
        return (
            f"These look like lower faces or loose crops, which need {USE_LOOSE}.\n"
            f"For crops of just the lips, use {USE_MOUTH}."
        )
    return (
        f"The whole face must be in view and upright. For crops of just the lips, use {USE_MOUTH}."
        f"\nFor lower faces or loose crops, use {USE_LOOSE}."
    )


def looks_swapped(corpus: Corpus) -> bool:
    """Whether the "words" tell who is in the picture, and the "speakers" do not.

    A person looks far more alike from word to word than a word does from person to person.
    """
    n_words = len(set(corpus.words))
    n_speakers = len(set(corpus.speakers))
    if len(corpus) < _FEWEST_CLIPS or min(n_words, n_speakers) < 2:
        return False
    looks = np.stack([_usual_look(clip) for clip in corpus.clips])
    by_word = _variance_between(looks, corpus.words)
    by_speaker = _variance_between(looks, corpus.speakers)
    total = looks.var(axis=0, ddof=1).mean()
    threshold = max(_STRANGERS, _SHARE_OF_TOTAL * total, _TIMES_OTHER_LEVEL * by_speaker)
    return bool(by_word > threshold)


def _sample(items: Sequence) -> Sequence:
    """A few of the items, evenly spaced."""
    stride = 1 + len(items) // (_SAMPLE + 1)
    return items[::stride]


def _usual_look(clip: np.ndarray) -> np.ndarray:
    """The mean frame as a few numbers, whatever its brightness and contrast."""
    mean = Image.fromarray(clip.mean(axis=0, dtype=np.float32))
    small = np.asarray(mean.resize(_THUMBNAIL, Image.Resampling.BOX), float).ravel()
    return (small - small.mean()) / (small.std() + 1)  # never 0, even for a blank frame


def _variance_between(looks: np.ndarray, labels: np.ndarray) -> float:
    """The variance that lies between the groups with one label, beyond what chance would give."""
    groups = [looks[labels == label] for label in np.unique(labels)]
    if len(groups) == len(looks):  # groups of one have no variance within to compare with
        return 0.0
    # As in an analysis of variance: the total minus the pooled variance within the groups
    sum_of_squares = sum(len(group) * group.var(axis=0).mean() for group in groups)
    within = sum_of_squares / (len(looks) - len(groups))
    return float(looks.var(axis=0, ddof=1).mean() - within)
