"""What any study needs: named recognizers, the protocols that test them, and results."""

from typing import Any

from lipbook.checks import check_choice
from lipbook.experiments import gray, multistream, zhang
from lipbook.experiments.base import Recognizer
from lipbook.experiments.evaluation import evaluate, evaluate_many, learning_curve
from lipbook.experiments.problems import ScoreWarning
from lipbook.experiments.protocols import PROTOCOLS, Fold, folds
from lipbook.experiments.results import Result
from lipbook.experiments.sentences import SentenceHMM
from lipbook.experiments.tables import score_table

__all__ = [
    "PROTOCOLS",
    "RECOGNIZERS",
    "Fold",
    "Result",
    "ScoreWarning",
    "evaluate",
    "evaluate_many",
    "folds",
    "learning_curve",
    "recognizer",
    "score_table",
]

RECOGNIZERS: dict[str, type[Recognizer]] = {
    **gray.RECOGNIZERS,
    **zhang.RECOGNIZERS,
    **multistream.RECOGNIZERS,
}
_NAMED: dict[str, type] = {**RECOGNIZERS, "sentence-hmm": SentenceHMM}


def recognizer(name: str, **parameters: Any) -> Any:
    """The recognizer of that name, unfitted: a scikit-learn estimator over lists of raw clips.

    Parameters
    ----------
    name
        A key of `RECOGNIZERS`, such as "unblocked-pca", "gabor-boost" or "multistream"; or
        "sentence-hmm", which reads sentences.
    **parameters
        Settings in place of that recognizer's defaults.

    Returns
    -------
    Recognizer or SentenceHMM

    Examples
    --------
    >>> recognizer("filter-gaussian", sigma=2.0)
    FilterGaussian(sigma=2.0)
    """
    check_choice("recognizer", name, _NAMED)
    known = _NAMED[name]().get_params()
    for parameter in parameters:
        check_choice(f"{name} parameter", parameter, known)
    return _NAMED[name](**parameters)
