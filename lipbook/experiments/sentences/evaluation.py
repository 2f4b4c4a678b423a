"""Score a model on sentences that it has not seen (Chapter 15), with the usual fold runner."""

import warnings
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

import numpy as np

from lipbook.corpus import Corpus
from lipbook.corpus.sentences import Sentences
from lipbook.corpus.transcripts import check_transcripts
from lipbook.experiments.base import Recognizer
from lipbook.experiments.problems import ScoreWarning, some
from lipbook.experiments.protocols import Fold, Protocol, originals, split
from lipbook.experiments.runner import run_folds
from lipbook.experiments.sentences.recognizer import SentenceHMM
from lipbook.experiments.sentences.results import SentenceResult
from lipbook.hmm.sentences.model import check_first_lengths

HELD_OUT_SHARE = 0.255  # LipNet was tested on 255 of each GRID speaker's 1,000 sentences
HELD_OUT_SEED = 0


def held_out(names: Sequence[str]) -> np.ndarray:
    """The sentences that the "seen-speaker" protocol sets aside for testing: 255 in 1,000.

    A hash of the seed and each name orders them, so no random generator's version can change it.

    Parameters
    ----------
    names
        The name of each sentence.

    Returns
    -------
    ndarray
        Their positions, in order.
    """
    hashes = [sha256(f"{HELD_OUT_SEED}:{name}".encode()).hexdigest() for name in names]
    n_test = round(HELD_OUT_SHARE * len(names))
    shuffled = np.argsort(hashes)
    return np.sort(shuffled[:n_test])


def sentence_folds(
    data: Sentences, original: np.ndarray, protocol: Protocol, n_folds: int | None
) -> list[Fold]:
    """`folds` for sentences, which likewise never trains on a copy of a test clip."""
    labels = [" ".join(transcript) for transcript in data.transcripts]
    if len(set(labels)) < 2:
        raise ValueError(f"{data.name} has only one sentence, so there is nothing to tell apart")
    if isinstance(protocol, str) and protocol == "seen-speaker":
        test = held_out(data.names)
        protocol = [(np.setdiff1d(np.arange(len(data)), test), test)]
    return split(Corpus(data.clips, labels, data.speakers), original, protocol, n_folds)


def evaluate_sentences(
    model: Any,
    data: Sentences,
    protocol: Protocol | None,
    n_folds: int | None,
    test_data: Sentences | None,
) -> SentenceResult:
    """What `lipbook.evaluate` does when it is given sentences."""
    if isinstance(model, Recognizer):
        raise ValueError(
            f"{type(model).__name__} names single words, and {data.name} holds sentences. "
            "Use SentenceHMM"
        )
    if test_data is not None:
        if protocol is not None or n_folds:
            raise ValueError("test_corpus is tested whole, so it takes no protocol and no n_folds")
        positions = np.arange(len(data) + len(test_data))
        protocol = [(positions[: len(data)], positions[len(data) :])]
        data = Sentences(
            [*data.clips, *test_data.clips],
            [*data.transcripts, *test_data.transcripts],
            [*data.speakers, *test_data.speakers],
            [*data.names, *test_data.names],
            problems=(*data.problems, *test_data.problems),
        )
    elif protocol is None:
        protocol = "unseen-speaker" if n_folds else "seen-speaker"
    original = originals(data.clips)
    splits = sentence_folds(data, original, protocol, n_folds)
    check_trainable(model, data)
    problems = (*data.problems, *_copies(data, original), *_unlearned_words(data, splits))
    if problems:
        warnings.warn("\n".join(problems), ScoreWarning, stacklevel=1)

    labels = np.fromiter(data.transcripts, object, len(data))  # keeps each list as one entry
    [by_fold] = run_folds([model], data.clips, labels, splits)
    predictions: list[list[str]] = []
    for fold_predictions in by_fold:
        for words in fold_predictions:
            if len(words) == 0:  # no transcript may be empty, but a model may read nothing
                predictions.append([])
            else:
                [checked] = check_transcripts([words], 1)
                predictions.append(checked)
    tested = data.subset(np.concatenate([fold.test for fold in splits]))
    return SentenceResult(tested.transcripts, predictions, tested.speakers, tested.names, problems)


def check_trainable(model: Any, data: Sentences) -> None:
    """Refuse a clip that is too short by its name, where `fit` would know only its position."""
    if isinstance(model, SentenceHMM):
        check_first_lengths([len(clip) for clip in data.clips], data.transcripts, data.names)


def _copies(data: Sentences, original: np.ndarray) -> list[str]:
    pairs = []
    for position, first in enumerate(original):
        if position != first:
            pairs.append(f"{data.names[position]} repeats {data.names[first]}")
    if not pairs:
        return []
    return [f"Some clips are copies, and no copy of a test clip was trained on: {some(pairs)}"]


def _unlearned_words(data: Sentences, splits: Sequence[Fold]) -> list[str]:
    def vocabulary(positions: np.ndarray) -> set[str]:
        return set().union(*(data.transcripts[position] for position in positions))

    unlearned: set[str] = set()
    for fold in splits:
        unlearned |= vocabulary(fold.test) - vocabulary(fold.train)
    if not unlearned:
        return []
    return [f"Some test words were never trained on, so cannot be read: {some(sorted(unlearned))}"]
