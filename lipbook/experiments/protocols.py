"""Which clips train and which test (chapter 4)."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias, get_args

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from lipbook.cache import digest
from lipbook.checks import check_choice, check_count
from lipbook.choices import Protocol as ProtocolName
from lipbook.corpus import Corpus

PROTOCOLS = get_args(ProtocolName)
# A name, a scikit-learn splitter, or (train, test) pairs
Protocol: TypeAlias = str | BaseCrossValidator | Iterable[tuple[Any, Any]]


class Fold(NamedTuple):
    """One split of a corpus.

    Parameters
    ----------
    train, test
        The positions of the clips to learn from, and of those to predict.
    """

    train: np.ndarray
    test: np.ndarray


def folds(
    corpus: Corpus, protocol: Protocol = "unseen-speaker", n_folds: int | None = None
) -> list[Fold]:
    """The train and test clips of each fold. No copy of a test clip is ever trained on.

    Parameters
    ----------
    corpus
        The clips to split. Names and splitters see only the first of several identical clips.
    protocol
        "unseen-speaker" leaves out each speaker in turn. "seen-speaker" is one fold that tests on
        every third take of a speaker's word: the second where there are two, none where there is
        one. A scikit-learn splitter is given the speakers as its groups. Anything else is read as
        (train, test) pairs of positions or masks.
    n_folds
        For "unseen-speaker": leave out this many groups of speakers in turn, which is quicker.

    Returns
    -------
    list of Fold

    Examples
    --------
    >>> import lipbook
    >>> corpus = lipbook.load_corpus("synthetic", synthetic={"n_speakers": 4})
    >>> [len(fold.test) for fold in folds(corpus, n_folds=2)]
    [16, 16]
    """
    return split(corpus, originals(corpus.clips), protocol, n_folds)


def split(
    corpus: Corpus, original: np.ndarray, protocol: Protocol, n_folds: int | None
) -> list[Fold]:
    """`folds`, for a caller that already has the clips' `originals`."""
    if len(set(corpus.words)) < 2:
        raise ValueError("This corpus has only one word, so there is nothing to tell apart")
    if n_folds is not None:
        check_count("n_folds", n_folds, low=2)
        if not (isinstance(protocol, str) and protocol == "unseen-speaker"):
            raise ValueError("n_folds groups the speakers, so it needs the unseen-speaker protocol")

    distinct = np.unique(original)
    if isinstance(protocol, str):
        check_choice("protocol", protocol, PROTOCOLS)
        if protocol == "unseen-speaker":
            pairs = _unseen_speakers(corpus.speakers[distinct], n_folds)
        else:
            pairs = _seen_speakers(corpus.subset(distinct))
    elif hasattr(protocol, "split"):
        pairs = _from_splitter(protocol, corpus.subset(distinct))
    else:
        return [without_copies(fold, original) for fold in _checked(protocol, len(corpus))]
    return [Fold(distinct[train], distinct[test]) for train, test in pairs]


def speaker_folds(speakers: np.ndarray, n_folds: int) -> list[Fold]:
    """Deal the speakers in turn into `n_folds` test sets, or one each if they are fewer."""
    names, speaker_number = np.unique(speakers, return_inverse=True)
    group = speaker_number % n_folds
    return [_testing(group == each) for each in range(min(n_folds, len(names)))]


def originals(clips: Iterable[np.ndarray]) -> np.ndarray:
    """For each clip, the position of the first clip with the same pixels: as a rule, its own."""
    first_with: dict[str, int] = {}
    positions = []
    for position, clip in enumerate(clips):
        positions.append(first_with.setdefault(digest(clip), position))
    return np.array(positions)


def without_copies(fold: Fold, original: np.ndarray) -> Fold:
    """The fold, minus the training clips that are copies of a test clip.

    A clip that the caller put on both sides stays, since that was asked for.
    """
    same_pixels = np.isin(original[fold.train], original[fold.test])
    same_clip = np.isin(fold.train, fold.test)
    train = fold.train[same_clip | ~same_pixels]
    if len(train) == 0:
        raise ValueError("Every training clip is a copy of a test clip, so nothing can be learned")
    return Fold(train, fold.test)


def _unseen_speakers(speakers: np.ndarray, n_folds: int | None) -> list[Fold]:
    n_speakers = len(set(speakers))
    if n_speakers < 2:
        raise ValueError(
            "The unseen-speaker protocol needs at least two speakers, and this corpus has one. "
            "Record another, or use the seen-speaker protocol"
        )
    return speaker_folds(speakers, n_folds or n_speakers)


def _seen_speakers(corpus: Corpus) -> list[Fold]:
    takes_of = defaultdict(list)
    for clip in np.argsort(corpus.takes, kind="stable"):
        takes_of[corpus.speakers[clip], corpus.words[clip]].append(clip)

    tested = np.zeros(len(corpus), bool)
    for takes in takes_of.values():
        if len(takes) == 2:
            tested[takes[1]] = True
        else:
            tested[takes[2::3]] = True  # the third, the sixth and so on
    if not tested.any():
        raise ValueError(
            "The seen-speaker protocol needs a speaker who says a word at least twice, and this "
            "corpus has none. Record more takes, or use the unseen-speaker protocol"
        )
    return [_testing(tested)]


def _from_splitter(splitter: Any, corpus: Corpus) -> list[Fold]:
    with warnings.catch_warnings():
        # We offer the speakers to every splitter, and those with no use for them say so.
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        pairs = list(splitter.split(corpus.clips, corpus.words, groups=corpus.speakers))
    return _checked(pairs, len(corpus))


def _checked(pairs: Any, n_clips: int) -> list[Fold]:
    try:
        given = [(train, test) for train, test in pairs]
    except (TypeError, ValueError):
        raise ValueError(
            f"protocol={pairs!r:.80}: expected one of {', '.join(PROTOCOLS)}, "
            "a scikit-learn splitter, or a list of (train, test) pairs"
        ) from None
    if not given:
        raise ValueError("The protocol has no folds. A generator of splits can be read only once")

    checked = []
    for number, (train, test) in enumerate(given):
        train = _positions(f"The training set of fold {number}", train, n_clips)
        test = _positions(f"The test set of fold {number}", test, n_clips)
        checked.append(Fold(train, test))
    return checked


def _positions(name: str, chosen: Any, n_clips: int) -> np.ndarray:
    try:
        positions = np.arange(n_clips)[chosen]  # takes a mask or positions, and checks either
    except IndexError as error:
        raise ValueError(f"{name} does not fit a corpus of {n_clips} clips: {error}") from None
    if np.ndim(positions) != 1 or len(positions) == 0:
        raise ValueError(f"{name} is {chosen!r:.80}: expected a list of at least one position")
    return positions


def _testing(tested: np.ndarray) -> Fold:
    return Fold(train=np.flatnonzero(~tested), test=np.flatnonzero(tested))
