"""What a reader of a score must know about the clips behind it."""

import warnings
from collections.abc import Sequence

import numpy as np

from lipbook.corpus import Corpus
from lipbook.experiments.protocols import Fold

MOST_NAMED = 5


class ScoreWarning(UserWarning):
    """Something about the clips changes what a score means. `Result.problems` lists it too."""


def find_problems(corpus: Corpus, folds: Sequence[Fold], original: np.ndarray) -> tuple[str, ...]:
    """The corpus's own problems, its copies, and the words that are tested but never learned."""
    problems = (*corpus.problems, *_copies(corpus, original), *_unlearned_words(corpus, folds))
    if problems:
        # From one place, so that Python shows the same list only once.
        warnings.warn("\n".join(problems), ScoreWarning, stacklevel=1)
    return problems


def differences(train: Corpus, test: Corpus, test_words: Sequence[str]) -> list[str]:
    """What, beside the recordings themselves, bears on a score from one corpus to another."""
    found = []
    if untested := sorted(set(train.words.tolist()) - set(test_words)):
        found.append(
            f"Some words of {train.name} are not in {test.name}, but may be given as answers: "
            f"{some(untested)}"
        )
    if train.fps != test.fps:
        found.append(
            f"{train.name} has {train.fps:g} frames a second and {test.name} has {test.fps:g}, "
            "so the same movement looks faster in one than in the other"
        )
    if in_both := np.intersect1d(train.speakers, test.speakers).tolist():
        found.append(
            "If the speakers named in both corpora are the same people, they are not unseen: "
            f"{some(in_both)}"
        )
    return found


def _copies(corpus: Corpus, original: np.ndarray) -> list[str]:
    def name(clip: int) -> str:
        return f"{corpus.speakers[clip]}/{corpus.words[clip]}/take {corpus.takes[clip]}"

    pairs = [
        f"{name(clip)} repeats {name(first)}"
        for clip, first in enumerate(original)
        if clip != first
    ]
    if not pairs:
        return []
    return [f"Some clips are copies, and no copy of a test clip was trained on: {some(pairs)}"]


def _unlearned_words(corpus: Corpus, folds: Sequence[Fold]) -> list[str]:
    unlearned: list[str] = []
    for fold in folds:
        tested = corpus.words[fold.test]
        learned = np.isin(tested, corpus.words[fold.train])
        unlearned.extend(tested[~learned].tolist())
    if not unlearned:
        return []
    words = some(sorted(set(unlearned)))
    return [f"Words that were never trained on spoil {len(unlearned)} of the test clips: {words}"]


def some(items: list[str]) -> str:
    """The first few items, and how many more there are."""
    named = ", ".join(items[:MOST_NAMED])
    if len(items) <= MOST_NAMED:
        return named
    return f"{named} and {len(items) - MOST_NAMED} more"
