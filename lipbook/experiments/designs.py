"""The clips and folds of one experiment, within a corpus or from one to another (chapter 4)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lipbook.corpus import Corpus
from lipbook.corpus.names import same_name
from lipbook.experiments.problems import differences, find_problems, some
from lipbook.experiments.protocols import Fold, Protocol, originals, split, without_copies
from lipbook.experiments.results import Result


@dataclass(frozen=True)
class Design:
    """Every clip of an experiment, and its folds."""

    corpus: Corpus
    folds: list[Fold]
    original: np.ndarray  # what `originals` gives, kept because it reads every pixel
    test_start: int = 0  # where the clips of a separate test corpus begin

    def problems(self) -> tuple[str, ...]:
        return find_problems(self.corpus, self.folds, self.original)

    def result(
        self, predictions: list[Any], problems: tuple[str, ...], inner_accuracy: Any = None
    ) -> Result:
        """Each fold's predictions as a result, whose positions are those of the tested corpus."""
        found = Result.from_folds(self.corpus, self.folds, predictions, inner_accuracy, problems)
        return replace(found, test_index=found.test_index - self.test_start)


def make_design(
    corpus: Corpus, protocol: Protocol, n_folds: int | None, test_corpus: Corpus | None
) -> Design:
    """The design that the arguments of `evaluate` describe."""
    if test_corpus is None:
        original = originals(corpus.clips)
        return Design(corpus, split(corpus, original, protocol, n_folds), original)

    if n_folds or not isinstance(protocol, str) or protocol != "unseen-speaker":
        raise ValueError("test_corpus is tested whole, so it takes no protocol and no n_folds")
    both = _join(corpus, test_corpus)
    original = originals(both.clips)
    positions = np.arange(len(both))
    fold = Fold(train=positions[: len(corpus)], test=positions[len(corpus) :])
    return Design(both, [without_copies(fold, original)], original, test_start=len(corpus))


def _join(train: Corpus, test: Corpus) -> Corpus:
    """Both corpora as one, with the words spelt as in training."""
    known = set(train.words.tolist())
    spelling = {same_name(word): word for word in sorted(known)}
    test_words = []
    for word in test.words.tolist():
        test_words.append(word if word in known else spelling.get(same_name(word), word))
    if known.isdisjoint(test_words):
        raise ValueError(
            f"{train.name} and {test.name} have no word in common: one has "
            f"{some(sorted(known))}, and the other {some(sorted(set(test_words)))}"
        )
    return Corpus(
        train.clips + test.clips,
        [*train.words, *test_words],
        [*train.speakers, *test.speakers],
        [*train.takes, *test.takes],
        problems=(*train.problems, *test.problems, *differences(train, test, test_words)),
    )
