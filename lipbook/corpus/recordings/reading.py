"""One take, from its file to a clip of the mouth (Chapter 14)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lipbook.checks import check_choice
from lipbook.corpus.base import FRAMINGS
from lipbook.corpus.errors import RecordingError
from lipbook.corpus.findings import Remark, as_recording_error
from lipbook.corpus.recordings.face import FRAME_SIDE, Mouth, crop_mouth
from lipbook.corpus.recordings.footage import Footage, check_file, check_size, footage_at
from lipbook.corpus.recordings.images import gaps
from lipbook.corpus.recordings.loose import LOOSE_SIDE, crop_loose
from lipbook.corpus.recordings.trimming import mouth_moves, word_span

MOUTH_SIDE = 120  # ready-made crops are shrunk to this
_FEWEST_FRAMES = 3


@dataclass(frozen=True, eq=False)
class Recording:
    """One take, cropped to the mouth, with what was learned on the way.

    Parameters
    ----------
    whole
        (frames, height, width): the mouth from the take's start to its end, at 25 frames a second.
    speech
        The frames of `whole` in which somebody speaks.
    mouth_moves
        False if the mouth is at rest throughout.
    remarks
        Whatever deserves a look, such as frames in which the face was lost. `str` gives the text.
    """

    whole: np.ndarray
    speech: slice
    mouth_moves: bool
    remarks: tuple[Remark, ...] = ()

    @property
    def clip(self) -> np.ndarray:
        """The frames of speech."""
        return self.whole[self.speech]


def read_clip(path: str | Path, framing: str = "face") -> np.ndarray:
    """Read one take, just as `load_corpus` would.

    Parameters
    ----------
    path
        A video, or a folder of frames.
    framing
        What it shows: a whole "face", a "loose" crop of the lower face, or just the "mouth".

    Returns
    -------
    ndarray of shape (frames, height, width)
        The mouth in 8-bit grey at 25 frames a second, trimmed to the speech.

    Raises
    ------
    RecordingError
        If the take is damaged or past a limit. It is a `NoFaceError` if no face is found.

    Examples
    --------
    >>> import lipbook
    >>> from lipbook.corpus import write_folder
    >>> corpus = lipbook.load_corpus("synthetic", synthetic={"n_speakers": 1, "n_words": 1})
    >>> write_folder(corpus, "takes")
    >>> lipbook.read_clip("takes/s01/one/1.mp4", framing="mouth").shape[1:]
    (76, 100)
    """
    return read_recording(path, framing).clip


def read_recording(path: str | Path, framing: str = "face") -> Recording:
    """Like `read_clip`, but with the untrimmed clip, the span of speech and any remarks.

    Parameters
    ----------
    path
        A video, or a folder of frames.
    framing
        What it shows: a whole "face", a "loose" crop of the lower face, or just the "mouth".

    Returns
    -------
    Recording
    """
    check_choice("framing", framing, FRAMINGS)
    path = Path(path).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist")
    place = str(path)  # what an error will name: the take, or the file that is being checked
    try:
        with as_recording_error():
            footage = footage_at(path, place)
            for file in footage.files:
                place = footage.place_of(file)
                check_size(Path(file).stat().st_size)
                check_file(file)
        place = footage.place
        return read_footage(footage, framing)
    except RecordingError as error:
        raise type(error)(f"{place}: {error}") from None  # a NoFaceError stays one


def read_footage(footage: Footage, framing: str) -> Recording:
    """Crop and trim a take whose files have been checked."""
    whole, found, rivals = _mouth(footage, framing)
    # Times that somebody gave are the speech already.
    speech = slice(0, len(whole)) if footage.is_excerpt else word_span(whole)
    moves = mouth_moves(whole)

    remarks = []
    n_frames = speech.stop - speech.start
    n_lost = np.count_nonzero(~found[speech])
    if n_lost:
        remarks.append(Remark("the face is lost for a time", f"{n_lost} of {n_frames} frames"))
    if rivals:
        remarks.append(Remark("more than one face speaks, and the largest was taken"))
    if n_frames < _FEWEST_FRAMES:
        remarks.append(Remark(f"has fewer than {_FEWEST_FRAMES} frames"))
    elif not moves:
        remarks.append(Remark("the mouth never moves"))
    if len(footage.files) > 1:
        remarks += gaps(footage.files)
    return Recording(whole, speech, moves, tuple(remarks))


def _mouth(footage: Footage, framing: str) -> Mouth:
    if framing == "face":
        return crop_mouth(footage.frames(FRAME_SIDE))
    if framing == "loose":
        clip = crop_loose(list(footage.frames(LOOSE_SIDE)))
    else:
        clip = np.stack([np.asarray(frame) for frame in footage.frames(MOUTH_SIDE)])
    return Mouth(clip, found=np.ones(len(clip), bool))
