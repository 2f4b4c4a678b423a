"""Score recognizers on clips that they have not seen (chapter 4)."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar, overload

import numpy as np
from sklearn.base import BaseEstimator

from lipbook.checks import check_count
from lipbook.corpus import Corpus, Sentences
from lipbook.experiments.designs import make_design
from lipbook.experiments.protocols import Fold, Protocol, speaker_folds, without_copies
from lipbook.experiments.results import Result
from lipbook.experiments.runner import run_folds, run_nested_folds
from lipbook.experiments.sentences import SentenceHMM, SentenceResult
from lipbook.experiments.sentences.evaluation import evaluate_sentences

Label = TypeVar("Label", bound=Hashable)


@overload
def evaluate(
    model: BaseEstimator,
    corpus: Corpus,
    protocol: Protocol | None = None,
    *,
    n_folds: int | None = None,
    test_corpus: Corpus | None = None,
) -> Result: ...


@overload
def evaluate(
    model: BaseEstimator,
    corpus: Sentences,
    protocol: Protocol | None = None,
    *,
    n_folds: int | None = None,
    test_corpus: Sentences | None = None,
) -> SentenceResult: ...


def evaluate(
    model: BaseEstimator,
    corpus: Corpus | Sentences,
    protocol: Protocol | None = None,
    *,
    n_folds: int | None = None,
    test_corpus: Any = None,
) -> Result | SentenceResult:
    """Train a fresh copy of `model` in each fold, and predict that fold's test clips.

    The answers of lipbook's own seeded models are kept in the cache, so a second call is quick.

    Parameters
    ----------
    model
        A recognizer, or any scikit-learn classifier over lists of clips. For sentences, a
        `SentenceHMM` or any estimator that learns from and predicts lists of words.
    corpus
        The words or sentences to train on and, without `test_corpus`, to test on.
    protocol
        "unseen-speaker", "seen-speaker", a scikit-learn splitter, or (train, test) pairs of
        positions; see `folds`. None is "unseen-speaker" for words. For sentences it is
        "seen-speaker", which there tests on those that `sentences.held_out` picks.
    n_folds
        Leave out this many groups of speakers in turn, and not each speaker alone.
    test_corpus
        Train once on all of `corpus`, and test on all of this. Words match as folders' names do.

    Returns
    -------
    Result or SentenceResult
        The held-out predictions. Its `problems` are also issued as a `ScoreWarning`.

    Examples
    --------
    >>> import lipbook
    >>> corpus = lipbook.load_corpus("synthetic", synthetic={"n_speakers": 4})
    >>> result = lipbook.evaluate(lipbook.recognizer("dct"), corpus, n_folds=2)
    >>> len(result.predictions), result.chance
    (32, 0.25)
    """
    if test_corpus is not None and isinstance(test_corpus, Corpus) != isinstance(corpus, Corpus):
        raise ValueError("corpus and test_corpus must both hold words, or both hold sentences")
    if isinstance(corpus, Sentences):
        return evaluate_sentences(model, corpus, protocol, n_folds, test_corpus)
    if isinstance(model, SentenceHMM):
        raise ValueError("A SentenceHMM reads sentences: load the corpus with load_sentences")
    if protocol is None:
        protocol = "unseen-speaker"
    results = evaluate_many(
        {"model": model}, corpus, protocol, n_folds=n_folds, test_corpus=test_corpus
    )
    return results["model"]


def evaluate_many(
    models: Mapping[Label, BaseEstimator],
    corpus: Corpus,
    protocol: Protocol = "unseen-speaker",
    inner_folds: int = 0,
    features_from: str = "train",
    *,
    n_folds: int | None = None,
    test_corpus: Corpus | None = None,
) -> dict[Label, Result]:
    """`evaluate` several models. Feature steps that they begin with run once in each fold.

    Parameters
    ----------
    models
        The models, each under a label of your choice.
    corpus, protocol, n_folds, test_corpus
        As for `evaluate`.
    inner_folds
        Also score each model on this many folds of the training speakers, so that
        `statistics.best_on_inner` can choose among the models. lipbook's steps that never see a
        word keep their fit from the outer fold. From the first other step on, all is refitted.
    features_from
        "train", or "all" to let the feature steps see the test clips, though not their words.
        That is a leak, kept to measure what it changes.

    Returns
    -------
    dict
        Each label's `Result`.

    Examples
    --------
    >>> import lipbook
    >>> corpus = lipbook.load_corpus("synthetic", synthetic={"n_speakers": 4})
    >>> models = {n: lipbook.recognizer("dct", n_states=n) for n in (3, 5)}
    >>> list(evaluate_many(models, corpus, "seen-speaker"))
    [3, 5]
    """
    design = make_design(corpus, protocol, n_folds, test_corpus)
    corpus = design.corpus  # which holds the test corpus too
    groups = [[fold] for fold in design.folds]  # each is an outer fold, and then its inner folds
    if inner_folds:
        check_count("inner_folds", inner_folds, low=2)
        for group in groups:
            group.extend(_inner_folds(corpus, group[0], inner_folds, design.original))
    problems = design.problems()
    answers = run_nested_folds(
        list(models.values()), corpus.clips, corpus.words, groups, features_from=features_from
    )

    results = {}
    for label, by_group in zip(models, answers, strict=True):
        inner_accuracy = None
        if inner_folds:
            accuracies = []
            for group, predictions in zip(groups, by_group, strict=True):
                accuracies.append(_accuracy(corpus, group[1:], predictions[1:]))
            inner_accuracy = np.array(accuracies)
        outer = [predictions[0] for predictions in by_group]
        results[label] = design.result(outer, problems, inner_accuracy)
    return results


def learning_curve(
    model: BaseEstimator,
    corpus: Corpus,
    sizes: Iterable[int] | None = None,
    *,
    n_folds: int | None = None,
    random_state: int | None = 0,
    test_corpus: Corpus | None = None,
) -> dict[int, Result]:
    """Accuracy on unseen speakers against the number of training speakers.

    Each fold puts its training speakers in a random order and trains on the first few. Every size
    is tested on the same clips, so `statistics.paired` can compare any two.

    Parameters
    ----------
    model, corpus, n_folds, test_corpus
        As for `evaluate`.
    sizes
        Numbers of training speakers; by default 1, 2, 4, 8 and so on, and all that there are.
    random_state
        Seeds the order of the speakers.

    Returns
    -------
    dict
        The `Result` for each size, ready for `score_table` and `plots.accuracy_curves`.

    Examples
    --------
    >>> import lipbook
    >>> corpus = lipbook.load_corpus("synthetic", synthetic={"n_speakers": 4})
    >>> list(learning_curve(lipbook.recognizer("dct", n_components=8), corpus))
    [1, 2, 3]
    """
    if not isinstance(corpus, Corpus):
        raise ValueError("A learning curve needs a corpus of single words, from load_corpus")
    design = make_design(corpus, "unseen-speaker", n_folds, test_corpus)
    corpus = design.corpus  # which holds the test corpus too
    rng = np.random.default_rng(random_state)
    orders = [rng.permutation(np.unique(corpus.speakers[fold.train])) for fold in design.folds]
    most = min(len(order) for order in orders)
    if sizes is None:
        powers_of_two = [2**power for power in range(most.bit_length())]
        sizes = sorted({*powers_of_two, most})

    designs = {}
    every_fold = []
    for size in dict.fromkeys(sizes):  # each once, in order
        check_count("size", size, high=most, why="the speakers left to train on")
        smaller = []
        for fold, order in zip(design.folds, orders, strict=True):
            chosen = np.isin(corpus.speakers[fold.train], order[:size])
            smaller.append(Fold(fold.train[chosen], fold.test))
        designs[size] = replace(design, folds=smaller)
        every_fold.extend(smaller)

    # One run for all the sizes, so that a first step that learns nothing is applied only once.
    [answers] = run_folds([model], corpus.clips, corpus.words, every_fold)
    in_order = iter(answers)
    curve = {}
    for size, at_size in designs.items():
        predictions = [next(in_order) for _ in at_size.folds]
        curve[size] = at_size.result(predictions, at_size.problems())
    return curve


def _inner_folds(corpus: Corpus, outer: Fold, count: int, original: np.ndarray) -> list[Fold]:
    speakers = corpus.speakers[outer.train]
    if len(set(speakers)) < 2:
        raise ValueError("Choosing a setting on inner folds needs at least two training speakers")
    return [
        without_copies(Fold(outer.train[train], outer.train[test]), original)
        for train, test in speaker_folds(speakers, count)
    ]


def _accuracy(corpus: Corpus, splits: Sequence[Fold], predictions: Sequence[Any]) -> float:
    tested = np.concatenate([fold.test for fold in splits])
    return float(np.mean(np.concatenate(predictions) == corpus.words[tested]))
