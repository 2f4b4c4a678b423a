"""Which part of a model may be shared with other models, and which must be fitted on its own.

Sharing is only an optimisation, so we share nothing that we cannot vouch for. The shared steps
are lipbook's own, seeded, and never shown a label. All that follows them is fitted in every fold.
"""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import get_tags

from lipbook.cache import digest
from lipbook.experiments.base import Recognizer
from lipbook.features.base import ClipTransformer
from lipbook.hmm import HMMClassifier


class Step(NamedTuple):
    """An unfitted feature step. Steps with the same key give the same output."""

    transformer: Any
    key: str
    repeatable: bool  # whether the key holds in another process too


class Plan(NamedTuple):
    """A model in two parts. Plans with the same key give the same answers."""

    shared: list[Step]
    rest: Any  # an unfitted estimator that reads the last shared step's output
    key: str
    repeatable: bool  # whether the key holds in another process too, so answers may be cached


def make_plan(model: Any, share_all: bool = False) -> Plan:
    """Divide a fresh copy of `model`. `share_all` also shares steps that we cannot vouch for."""
    parts = _parts(clone(model, safe=False))
    for part in parts:
        if isinstance(part, HMMClassifier) or _has_fitting_check(part):
            part.check_parameters()  # now, and not after minutes of work on the features
    if share_all and len(parts) == 1:
        raise ValueError(
            f'features_from="all" needs a model whose steps can be fitted one by one: a Pipeline, '
            f"or a Recognizer that keeps the usual fit and predict. {type(model).__name__} is not"
        )

    shared = []
    for part in parts[:-1]:
        if not (share_all or _can_be_shared(part)):
            break
        shared.append(Step(part, _key(part), _is_repeatable(part)))
    unshared = parts[len(shared) :]
    rest = unshared[0] if len(unshared) == 1 else make_pipeline(*unshared)
    key = digest([_key(part) for part in parts])
    return Plan(shared, rest, key, _is_repeatable(parts))


def _parts(model: Any) -> list[Any]:
    """The steps and classifier, if running them in turn is all that the model does."""
    if type(model) is Pipeline:
        return [step for _, step in model.steps if step not in (None, "passthrough")]
    if isinstance(model, Recognizer) and not _has_own_methods(model):
        return [*model.feature_steps(), model.classifier()]
    return [model]


def _has_fitting_check(step: Any) -> bool:
    """A user's subclass of one of our steps may allow values that the inherited check refuses."""
    if not isinstance(step, ClipTransformer):
        return False
    is_ours = type(step).__module__.startswith("lipbook.")
    return is_ours or "check_parameters" in vars(type(step))


def _has_own_methods(model: Recognizer) -> bool:
    names = ("fit", "predict", "predict_proba", "predict_log_proba")
    return any(getattr(type(model), name) is not getattr(Recognizer, name) for name in names)


def _can_be_shared(step: Any) -> bool:
    if not (isinstance(step, ClipTransformer) and _is_repeatable(step)):
        return False
    reads_labels = get_tags(step).target_tags.required
    return not reads_labels


def _is_repeatable(value: Any) -> bool:
    """Whether parameters and our source decide the result. We cannot see edits to other code."""
    if isinstance(value, BaseEstimator):
        if not type(value).__module__.startswith("lipbook."):
            return False
        parameters = value.get_params(deep=False)
        seeded = parameters.get("random_state", 0) is not None  # or it needs no seed
        return seeded and _is_repeatable(list(parameters.values()))
    if isinstance(value, list | tuple):
        return all(_is_repeatable(item) for item in value)
    return value is None or isinstance(value, str | int | float | np.generic | np.ndarray)


def _key(part: Any) -> str:
    """Equal parts have equal keys. One that we cannot vouch for equals only itself."""
    return digest(part) if _is_repeatable(part) else f"object {id(part)}"
