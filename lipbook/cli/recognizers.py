"""From a recognizer's name and the text of its parameters to a model that is ready to train."""

import ast
import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple, get_type_hints

from pydantic import PydanticUserError, TypeAdapter
from sklearn.base import clone

import lipbook
from lipbook.checks import check_choice
from lipbook.cli import own_code
from lipbook.cli.options import CORPUS_OPTIONS
from lipbook.experiments.plans import make_plan
from lipbook.publish.parameters import convert, parse

_NO_DEFAULT = inspect.Parameter.empty
_WORDS = {"true": True, "false": False, "null": None}


class Configured(NamedTuple):
    """An unfitted model, and the values of its parameters."""

    model: Any
    parameters: dict[str, Any]


def configured(
    name: str, given: Mapping[str, Any], point: Mapping[str, Any] | None = None
) -> Configured:
    """The recognizer with the settings that are not the corpus's, and a grid's point on top."""
    texts = {key: value for key, value in given.items() if key not in CORPUS_OPTIONS}
    texts.update(point or {})
    with own_code.running(name):
        source = own_code.find(name) if own_code.is_own(name) else _named_class(name)
        found = _build(name, source, texts)
        _check_settings(found.model)
    for option in CORPUS_OPTIONS:
        if option in given and option in found.parameters:
            raise ValueError(f"{option} is a setting of the corpus and of {name}: rename yours")
    return found


def _named_class(name: str) -> type:
    try:
        return type(lipbook.recognizer(name))
    except ValueError as error:
        raise ValueError(f"{error}, or give your own as module:Class") from None


def _build(name: str, source: Any, texts: dict[str, Any]) -> Configured:
    """Call `source` with the arguments that it takes, and give the rest to `set_params`."""
    defaults: dict[str, Any] = {}
    arguments: dict[str, Any] = {}
    if hasattr(source, "fit") and not inspect.isclass(source):  # a ready-made estimator
        model = source
    elif callable(source):
        defaults = _defaults(source)
        arguments = _arguments(name, source, defaults, texts)
        model = source(**arguments)
    else:
        raise ValueError(f"{name} is {source!r:.60}: expected a class, a function or an estimator")
    if inspect.isclass(model) or not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise ValueError(f"{name} gives {model!r:.60}: expected an object with fit and predict")

    settable = _parameters_of(model, deep=True)
    later = {}
    for key, text in texts.items():
        if key in arguments:
            continue
        if key in CORPUS_OPTIONS and key not in settable:
            raise ValueError(f"{key} cannot be an axis, since all points share their clips")
        check_choice("parameter", key, sorted(defaults | settable))
        step, _, _ = key.rpartition("__")  # "svc" of a pipeline's "svc__C"
        owner = settable.get(step, model)
        later[key] = _value(key, text, type(owner), settable[key])
    if later:
        model = clone(model).set_params(**later)  # a copy, since every point may start from it
    if not inspect.isfunction(source):
        defaults |= _parameters_of(model, deep=False)
    return Configured(model, dict(sorted((defaults | arguments | later).items())))


def _defaults(source: Any) -> dict[str, Any]:
    """Each named argument of a class or function, with its default or else `_NO_DEFAULT`."""
    defaults = {}
    for key, argument in inspect.signature(source).parameters.items():
        if argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD):
            defaults[key] = argument.default
    return defaults


def _arguments(
    name: str, source: Any, defaults: dict[str, Any], texts: dict[str, Any]
) -> dict[str, Any]:
    """The given values that are arguments of `source`."""
    for key, default in defaults.items():
        if default is _NO_DEFAULT and key not in texts:
            raise ValueError(f"{name} has no default for {key}: give -p {key} VALUE")
    takes_any_name = inspect.getfullargspec(source).varkw is not None  # it has **options
    arguments = {}
    for key, text in texts.items():
        if key in defaults or (takes_any_name and "__" not in key):
            arguments[key] = _value(key, text, source, defaults.get(key))
    return arguments


def _parameters_of(model: Any, deep: bool) -> dict[str, Any]:
    return model.get_params(deep=deep) if hasattr(model, "get_params") else {}


def _value(key: str, text: Any, owner: Any, default: Any) -> Any:
    """The text as the type that `owner` declares for `key`, or else as what it looks like."""
    kind = _declared_type(owner, key)
    if kind is Any and isinstance(default, bool):
        kind = bool  # or the text "no" would count as true
    if kind is Any:
        return _as_it_looks(text)
    return convert({key: text}, {key: kind})[key]


def _declared_type(owner: Any, key: str) -> Any:
    """The annotation of a parameter, or Any if it has none that text can be converted to."""
    _, _, own_name = key.rpartition("__")
    try:
        hints = get_type_hints(owner, include_extras=True)
        if inspect.isclass(owner) and own_name not in hints:
            hints = get_type_hints(owner.__init__, include_extras=True)
        kind = hints.get(own_name, Any)
        TypeAdapter(kind)
    except (NameError, TypeError, PydanticUserError):
        return Any
    return kind


def _as_it_looks(text: Any) -> Any:
    """A number, a switch, None or a list if the text spells one, and otherwise the text."""
    if isinstance(text, list):
        return [_as_it_looks(item) for item in text]
    if isinstance(text, dict):
        return {key: _as_it_looks(item) for key, item in text.items()}
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return _as_it_looks(parse(text)) if text.startswith("[") else text


def _check_settings(model: Any) -> None:
    """Refuse now whatever can be seen to be wrong without the clips."""
    if isinstance(model, lipbook.SentenceHMM):
        model.check_parameters()
    plan = make_plan(model)
    for part in [plan.rest, *_parameters_of(plan.rest, deep=True).values()]:
        # scikit-learn's estimators check their parameters only in `fit`, with this method.
        if type(part).__module__.startswith("sklearn.") and hasattr(part, "_parameter_constraints"):
            part._validate_params()
