"""Readers of AVLetters, MIRACL-VC1 and Tulips1. Each finds its files at any depth below `root`.

Nobody can mend a published file, so a damaged one is left out and named.
"""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from lipbook.corpus.archives import walk
from lipbook.corpus.base import Corpus
from lipbook.corpus.errors import NothingFound, RecordingError
from lipbook.corpus.findings import Findings
from lipbook.corpus.names import Names
from lipbook.corpus.recordings.footage import Footage
from lipbook.corpus.recordings.images import gaps, read_image
from lipbook.corpus.takes import Decoded, Take, choose, read_takes

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
# fmt: off
MIRACL = {
    "words": ["begin", "choose", "connection", "navigation", "next", "previous", "start", "stop",
              "hello", "web"],
    "phrases": ["stop navigation", "excuse me", "I am sorry", "thank you", "good bye",
                "I love this game", "nice to meet you", "you are welcome", "how are you",
                "have a good time"],
}
# fmt: on
_MIRACL_CROP_WIDTH = 250
_MIRACL_SHRINK = 5
_MIRACL_FRAME = (48, 64)  # height and width
_PGM_HEADER_BYTES = 300  # with room for comments


def read_avletters(root: Path, words: Names = None, speakers: Names = None) -> Corpus:
    """Files such as `A1_Anya-lips.mat`: the letter, the take and the speaker."""
    findings = Findings(root, skip_bad=True)
    paths = {}
    for folder in walk(root):
        for name in folder.files:
            if match := re.fullmatch(r"([A-Z])(\d)_(.+)-lips\.mat", name):
                letter, number, speaker = match.groups()
                paths[speaker, letter, int(number)] = folder.path + name
    if not paths:
        raise NothingFound("no file of AVLetters")
    takes = [
        Take(speaker, letter, number, Footage(findings.place(path), (path,)))
        for (speaker, letter, number), path in sorted(paths.items())
    ]
    return read_takes(choose(takes, words, speakers), _avletters_clip, findings)


def _avletters_clip(footage: Footage) -> Decoded:
    from scipy.io.matlab import MatReadError, loadmat  # slow to import, and seldom needed

    try:
        content = loadmat(footage.files[0])
        shape = content["siz"].ravel().astype(int)
        pixels = content["vid"].reshape(shape, order="F")  # MATLAB stores by columns
    except (MatReadError, LookupError, OSError, TypeError, ValueError):
        raise RecordingError("is cut short, or is not a MATLAB file with `vid` and `siz`") from None
    clip = pixels.transpose(2, 0, 1)  # from (height, width, frames)
    return Decoded(np.ascontiguousarray(clip))


def read_miracl(root: Path, words: Names = None, speakers: Names = None) -> Corpus:
    """Lip crops such as `F01/words/03/07/color_001.jpg`: the word, then the take."""
    findings = Findings(root, skip_bad=True)
    found = {}
    for folder in walk(root):
        place = "/".join(folder.parts[-4:])  # such as F01/words/03/07
        match = re.fullmatch(r"([FM]\d\d)/(words|phrases)/(0[1-9]|10)/(\d+)", place)
        frames = [name for name in folder.files if re.fullmatch(r"color_\d{3}\.jpg", name)]
        if not match or not frames:
            continue
        speaker, kind, item, number = match.groups()
        if kind == "phrases" and words is None:  # phrases are loaded only by name
            continue
        footage = Footage(place, tuple(folder.path + name for name in frames))
        word = MIRACL[kind][int(item) - 1]  # the folders count from 01
        found[place] = Take(speaker, word, int(number), footage)
    if not found:
        raise NothingFound("no file of MIRACL-VC1")
    takes = choose([found[place] for place in sorted(found)], words, speakers)
    for take in takes:
        findings.remarks += [(take.footage.place, gap) for gap in gaps(take.footage.files)]
    return replace(read_takes(takes, _miracl_clip, findings), fps=15.0)


def _miracl_clip(footage: Footage) -> Decoded:
    """Crops a fifth of their size, centred on skin tone: their height is the mouth's opening."""
    images = [read_image(path) for path in footage.files]
    if any(image.width != _MIRACL_CROP_WIDTH for image in images):
        raise RecordingError(f"expected lip crops {_MIRACL_CROP_WIDTH} pixels wide")
    crops = [np.asarray(image.reduce(_MIRACL_SHRINK)) for image in images]
    corners = [(crop[0, 0], crop[0, -1], crop[-1, 0], crop[-1, -1]) for crop in crops]
    height, width = _MIRACL_FRAME
    skin_tone = np.median(corners)
    clip = np.full((len(crops), height, width), skin_tone, np.uint8)
    for frame, crop in zip(clip, crops, strict=True):
        cut = max(0, len(crop) - height) // 2  # a crop that is too tall keeps its middle
        kept = crop[cut : cut + height]
        rows, columns = kept.shape
        top = (height - rows) // 2
        left = (width - columns) // 2
        frame[top : top + rows, left : left + columns] = kept
    return Decoded(clip)


def read_tulips1(root: Path, words: Names = None, speakers: Names = None) -> Corpus:
    """PGM frames such as `Anthony11.00001`: speaker, digit, take and frame."""
    frames: dict[tuple[str, int, int], dict[str, str]] = defaultdict(dict)
    for folder in walk(root):
        for name in folder.files:
            match = re.fullmatch(r"([A-Za-z]+)([1-4])([12])\.(\d{5})(?:\.pgm)?", name)
            if match and _is_tulips1_frame(folder.path + name):
                speaker, digit, number, frame = match.groups()
                frames[speaker, int(digit), int(number)][frame] = folder.path + name
    if not frames:
        raise NothingFound("no file of Tulips1")
    takes = []
    for (speaker, digit, number), paths in sorted(frames.items()):
        files = tuple(paths[frame] for frame in sorted(paths))
        footage = Footage(f"{speaker}{digit}{number}", files)
        takes.append(Take(speaker, DIGITS[digit], number, footage))
    findings = Findings(root, skip_bad=True)
    corpus = read_takes(choose(takes, words, speakers), _tulips1_clip, findings)
    return replace(corpus, fps=30.0)


def _is_tulips1_frame(path: str) -> bool:
    """The archive holds audio features under the same names, so go by the size in the header."""
    with Path(path).open("rb") as file:
        header = re.sub(rb"#.*", b"", file.read(_PGM_HEADER_BYTES))  # without its comments
    width_and_height = header.split()[1:3]  # they follow the format's name
    return width_and_height == [b"100", b"75"]


def _tulips1_clip(footage: Footage) -> Decoded:
    return Decoded(np.stack([np.asarray(read_image(path)) for path in footage.files]))
