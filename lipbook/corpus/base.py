"""The Corpus: clips with the word, speaker and take of each (Chapter 1)."""

import json
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, get_args

import numpy as np
from xxhash import xxh3_128

from lipbook.checks import CLIP_AXES, check_choice, check_clips, check_labels
from lipbook.choices import Framing
from lipbook.corpus.names import count_takes, wanted_clips

FRAMINGS = get_args(Framing)
LUMA = np.array([0.299, 0.587, 0.114])  # how bright red, green and blue look


@dataclass(eq=False, repr=False)
class Corpus:
    """Labelled clips of a talking mouth.

    Parameters
    ----------
    clips
        An array (frames, height, width) of whole grey levels from 0 to 255 for each clip. They may
        differ in all three sizes. A last axis of RGB or RGBA colours is turned to grey. The corpus
        keeps them as read-only uint8 arrays.
    words
        The word said in each clip. It is kept as an array of text.
    speakers
        Who says it, likewise.
    takes
        A whole number for each clip. If left out, each speaker's takes of a word count from 1.
    name
        What tables and figures call the corpus.
    fps
        Frames a second.
    credit
        Whose recordings they are.
    poses
        Known for the synthetic corpus alone: for each clip, an array (frames, 4) of
        (dx, dy, angle, scale). With x to the right and y downwards, the point p of the upright
        mouth is drawn at the frame's centre + (dx, dy) + scale * R(angle) p, in pixels. The angle
        is in radians, and clockwise on the screen.
    problems
        What was wrong with the files that were read. Scores on the corpus repeat it.
    framing
        How a new video must be framed to give a clip like these: "face", "loose" or "mouth".

    Examples
    --------
    >>> import numpy as np
    >>> from lipbook import Corpus
    >>> colour = np.zeros((2, 10, 60, 80, 3), np.uint8)
    >>> corpus = Corpus(colour, words=["yes", "no"], speakers=["s1", "s1"])
    >>> corpus
    <Corpus 'arrays': clips=2, speakers=1, words=2>
    >>> corpus.clips[0].shape
    (10, 60, 80)
    """

    clips: list[np.ndarray]
    words: Any
    speakers: Any
    takes: Any = None
    _: KW_ONLY
    name: str = "arrays"
    fps: float = 25.0
    credit: str = ""
    poses: list[np.ndarray] | None = None
    problems: tuple[str, ...] = ()
    framing: str = "mouth"

    def __post_init__(self) -> None:
        clips = [_grey(index, np.asarray(clip)) for index, clip in enumerate(self.clips)]
        clips = check_clips(clips, CLIP_AXES)
        self.clips = [_frozen(index, clip) for index, clip in enumerate(clips)]
        self.words = self._labels("words", self.words, str)
        self.speakers = self._labels("speakers", self.speakers, str)
        if self.takes is None:
            self.takes = count_takes(zip(self.speakers, self.words, strict=True))
        self.takes = self._labels("takes", self.takes)
        if self.takes.dtype.kind not in "iu":  # signed or unsigned integers
            raise ValueError(f"takes holds {self.takes.tolist()[0]!r}: expected whole numbers")
        if not 0 < self.fps < np.inf:
            raise ValueError(f"fps={self.fps!r}: expected a positive number")
        check_choice("framing", self.framing, FRAMINGS)

    def __len__(self) -> int:
        return len(self.clips)

    def __repr__(self) -> str:
        sizes = f"speakers={len(set(self.speakers))}, words={len(set(self.words))}"
        return f"<Corpus {self.name!r}: clips={len(self)}, {sizes}>"

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__post_init__()  # copies and older pickles come back writeable

    @property
    def digest(self) -> str:
        """A hash of the pixels, labels and order, the same on every machine."""
        shapes = [clip.shape for clip in self.clips]
        labels = [self.words.tolist(), self.speakers.tolist(), self.takes.tolist(), shapes]
        state = xxh3_128(json.dumps(labels).encode())
        for clip in self.clips:
            state.update(np.ascontiguousarray(clip).data)
        return state.hexdigest()

    def select(
        self, words: Sequence[str] | None = None, speakers: Sequence[str] | None = None
    ) -> "Corpus":
        """The clips of some words by some speakers.

        Parameters
        ----------
        words
            The words to keep, in any letter case. None keeps all.
        speakers
            The speakers to keep, likewise.

        Returns
        -------
        Corpus
        """
        keep = wanted_clips(words, speakers, self.words, self.speakers)
        return self if keep.all() else self.subset(keep)

    def subset(self, indices: Any) -> "Corpus":
        """The clips at some positions.

        Parameters
        ----------
        indices
            Numbers, a mask or a slice.

        Returns
        -------
        Corpus
        """
        positions = np.arange(len(self))[indices]
        return replace(
            self,
            clips=[self.clips[i] for i in positions],
            words=self.words[positions],
            speakers=self.speakers[positions],
            takes=self.takes[positions],
            poses=None if self.poses is None else [self.poses[i] for i in positions],
        )

    def _labels(self, name: str, labels: Any, dtype: type | None = None) -> np.ndarray:
        copy: np.ndarray = np.array(check_labels(name, labels, len(self)), dtype)
        copy.flags.writeable = False
        return copy


def _grey(index: int, clip: np.ndarray) -> np.ndarray:
    """A clip (frames, height, width, colours) in grey. Any other array is passed on."""
    has_colours = clip.ndim == 4 and clip.shape[-1] in (1, 3, 4)  # grey, RGB or RGBA
    holds_numbers = clip.dtype.kind in "buif"  # booleans, unsigned, integers or floats
    if not has_colours or clip.size == 0 or not holds_numbers:
        return clip
    if clip.shape[-1] == 1:
        return clip[..., 0]
    rgb = clip[..., :3]
    _check_levels(index, rgb)
    return np.round(rgb @ LUMA).astype(np.uint8)


def _check_levels(index: int, clip: np.ndarray) -> None:
    if clip.dtype == np.uint8:
        return
    if clip.min() < 0 or clip.max() > 255 or (clip % 1).any():
        raise ValueError(
            f"clip {index} holds {clip.dtype} values from {clip.min():g} to {clip.max():g}: "
            "expected whole grey levels from 0 to 255 (skimage.util.img_as_ubyte converts)"
        )


def _frozen(index: int, clip: np.ndarray) -> np.ndarray:
    """The clip as read-only bytes that the caller's own array can no longer change."""
    _check_levels(index, clip)
    # A clip of another Corpus is a view of a view of a `bytes` object, and needs no copy.
    owner = getattr(clip.base, "base", None)
    if isinstance(owner, bytes) and clip.dtype == np.uint8 and clip.flags.c_contiguous:
        return clip
    pixels = clip.astype(np.uint8, copy=False).tobytes()  # `bytes` can never be made writeable
    return np.frombuffer(pixels, np.uint8).reshape(clip.shape)
