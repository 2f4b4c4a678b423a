"""The one loop over folds: fit each model on the training clips and ask it about the test clips.

The answers are those of `clone(model).fit(train).predict(test)`. Two things make them cheaper:
feature steps that several models begin with run once, and answers and costly features are kept on
disk.
"""

import inspect
from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from lipbook import cache
from lipbook.checks import check_choice
from lipbook.experiments.outputs import Features, Output, StepOutput
from lipbook.experiments.plans import Plan, Step, make_plan
from lipbook.experiments.protocols import Fold
from lipbook.features.base import Clips, ClipTransformer
from lipbook.hmm import HMMClassifier, Sequences
from lipbook.parallel import one_blas_thread, parallel_map

Question = Callable[[Any, Any], Any]  # from a fitted estimator and its test input to an answer

# Each job puts this in its own keys too: a cluster's worker may have other code than its caller.
_CODE = cache.code_digest("experiments")


def predictions(fitted: Any, inputs: Any) -> np.ndarray:
    """The usual question: which word is each test clip?"""
    return fitted.predict(inputs)


def run_folds(
    models: Sequence[Any],
    clips: Clips,
    labels: np.ndarray,
    folds: Sequence[Fold],
    ask: Question = predictions,
    features_from: str = "train",
) -> list[list[Any]]:
    """For each model and each fold, `ask(fitted, test inputs)`.

    `fitted` is the model without its shared feature steps, and the inputs have been through those.
    `labels` has one entry for each clip, of any kind that the models' `fit` takes.
    """
    groups_of_one = [[fold] for fold in folds]
    nested = run_nested_folds(models, clips, labels, groups_of_one, ask, features_from)
    by_model = []
    for groups in nested:
        by_model.append([answers[0] for answers in groups])
    return by_model


def run_nested_folds(
    models: Sequence[Any],
    clips: Clips,
    labels: np.ndarray,
    groups: Sequence[Sequence[Fold]],
    ask: Question = predictions,
    features_from: str = "train",
) -> list[list[list[Any]]]:
    """`run_folds`, by model, group and fold. A group is an outer fold and then its inner folds.

    The shared steps see no labels, so those fitted for the outer fold serve its inner folds too.
    With `features_from="all"` they are fitted once, on every clip.
    """
    check_choice("features_from", features_from, ("train", "all"))
    plans = [make_plan(model, share_all=features_from == "all") for model in models]
    distinct_plans = list({plan.key: plan for plan in plans}.values())
    clips_key = cache.digest(_CODE, list(clips))
    raw_clips = Output(dict(enumerate(clips)))
    study = _Study(raw_clips, clips_key, labels, ask, _study_key(clips_key, labels, ask))

    if features_from == "all":
        every_fold = list(chain.from_iterable(groups))
        jobs = [_Job(study, distinct_plans, np.arange(len(clips)), every_fold)]
    else:
        jobs = [_Job(study, distinct_plans, group[0].train, group) for group in groups]
    fixed = _fixed_first_steps(jobs, study)
    finished = parallel_map(partial(_Job.run, fixed=fixed), jobs, "folds", remote=True)

    # The jobs answer fold after fold, so deal each model's answers back into the groups.
    by_fold = list(chain.from_iterable(finished))
    by_model = []
    for plan in plans:
        in_order = iter(answers[plan.key] for answers in by_fold)
        by_model.append([_take(in_order, len(group)) for group in groups])
    return by_model


class _Study(NamedTuple):
    """What all the jobs of one run have in common."""

    raw_clips: Output
    clips_key: str  # a hash of the clips and of our code
    labels: np.ndarray
    ask: Question
    key: str | None  # None if the answers must not be cached


@dataclass
class _Job:
    """Folds whose shared steps learn from the same clips."""

    study: _Study
    plans: list[Plan]
    learn_from: np.ndarray
    folds: Sequence[Fold]

    def __post_init__(self) -> None:
        self.answers: list[dict[str, Any]] = [{} for _ in self.folds]  # by the plan's key
        self.fold_keys = [
            cache.digest(self.learn_from.tolist(), fold.train.tolist(), fold.test.tolist())
            for fold in self.folds
        ]

    def unfinished(self) -> list[Plan]:
        """Take what this machine's cache holds, and list the plans that still lack an answer."""
        lacking = {}
        for number, answers in enumerate(self.answers):
            for plan in self.plans:
                if plan.key in answers:
                    continue
                cache_key = self.cache_key(plan, number)
                answer = cache.load(cache_key) if cache_key else None
                if answer is None:
                    lacking[plan.key] = plan
                else:
                    answers[plan.key] = answer
        return list(lacking.values())

    def run(self, fixed: dict[str, Output]) -> list[dict[str, Any]]:
        """Every fold's answers. `fixed` holds the output of some first steps, by key."""
        with cache.reusing():
            # A cluster's worker has a cache of its own, so look again.
            self.descend(self.study.raw_clips, self.unfinished(), depth=0, fixed=fixed)
        return self.answers

    def descend(
        self, output: Output, plans: list[Plan], depth: int, fixed: dict[str, Output]
    ) -> None:
        """Finish `plans`, whose first `depth` steps are the same and give `output`.

        The steps form a tree. Walking one branch at a time holds few features in memory.
        """
        ready = []
        branches = defaultdict(list)
        for plan in plans:
            if len(plan.shared) == depth:
                ready.append(plan)
            else:
                branches[plan.shared[depth].key].append(plan)

        if ready:
            parallel_map(partial(self.answer_fold, output.get(), ready), range(len(self.folds)))
        for key, branch in branches.items():
            if key in fixed:
                following = fixed[key]
            else:
                steps = branch[0].shared[: depth + 1]
                following = StepOutput(partial(self.apply, steps), output, self.features_key(steps))
            self.descend(following, branch, depth + 1, fixed={})  # only first steps are in `fixed`

    def apply(self, steps: list[Step], features: Features) -> Features:
        """Fit a copy of the last step, with no labels, and pass each clip of the job through it."""
        *earlier, last = steps
        if earlier and not last.repeatable:
            features = deepcopy(features)  # it may write to its input, which other branches read
        step = deepcopy(last.transformer)
        learning = [features[i] for i in self.learn_from]
        step.fit(learning, None)
        output = dict(zip(self.learn_from, step.transform(learning), strict=True))

        # Inner folds hold only training clips, so the first fold's test clips are all that remain.
        remaining = [i for i in self.folds[0].test if i not in output]
        if remaining:
            tested = step.transform([features[i] for i in remaining])
            output.update(zip(remaining, tested, strict=True))
        return output

    def answer_fold(self, features: Features, plans: list[Plan], number: int) -> None:
        """Fit the rest of each plan in one fold, and ask it about the test clips."""
        fold = self.folds[number]
        answers = self.answers[number]
        plans = [plan for plan in plans if plan.key not in answers]
        train_features = [features[i] for i in fold.train]
        test_features = [features[i] for i in fold.test]
        inputs: Any = (train_features, test_features)
        if len(plans) > 1 and all(type(plan.rest) is HMMClassifier for plan in plans):
            inputs = [Sequences.stack(part) for part in inputs]  # once, not for each architecture

        def answer(plan: Plan) -> None:
            # Other people's code may write to its input, which other plans are yet to read.
            may_write = plan.shared and not plan.repeatable
            train, test = deepcopy(inputs) if may_write else inputs
            estimator = deepcopy(plan.rest)
            estimator.fit(train, self.study.labels[fold.train])
            answers[plan.key] = self.study.ask(estimator, test)
            if cache_key := self.cache_key(plan, number):
                cache.store(cache_key, answers[plan.key])

        parallel_map(answer, plans)

    def cache_key(self, plan: Plan, number: int) -> str | None:
        if self.study.key is None or not plan.repeatable:
            return None
        return cache.digest(_CODE, self.study.key, self.fold_keys[number], plan.key)

    def features_key(self, steps: list[Step]) -> str | None:
        """Where the cache keeps what these steps make of the job's clips, if it may."""
        if not all(step.repeatable for step in steps):
            return None
        step_keys = [step.key for step in steps]
        return cache.digest(_CODE, self.study.clips_key, self.fold_keys[0], step_keys)

    def has_features_for(self, plan: Plan) -> bool:
        """Whether the cache holds the output of any of the plan's shared steps."""
        for count in range(1, len(plan.shared) + 1):
            key = self.features_key(plan.shared[:count])
            if key and cache.has(key):
                return True
        return False


def _study_key(clips_key: str, labels: np.ndarray, ask: Question) -> str | None:
    """A hash of our code, the data and the question, or None if we cannot vouch for `ask`."""
    if not (inspect.isfunction(ask) and ask.__module__.startswith("lipbook.")):
        return None
    if ask.__closure__:  # its answer may depend on values that we cannot see
        return None
    ask_source = inspect.getsource(inspect.getmodule(ask) or ask)
    return cache.digest(clips_key, ask_source, ask.__qualname__, labels.tolist())


def _fixed_first_steps(jobs: list[_Job], study: _Study) -> dict[str, Output]:
    """The output of each first step that learns nothing, and so is the same in every fold."""
    outputs: dict[str, Output] = {}
    for job in jobs:
        for plan in job.unfinished():
            if not plan.shared or job.has_features_for(plan):
                continue
            step, key, repeatable = plan.shared[0]
            if key not in outputs and isinstance(step, ClipTransformer) and not step.learns():
                cache_key = cache.digest(study.clips_key, key) if repeatable else None
                outputs[key] = StepOutput(partial(_transform, step), study.raw_clips, cache_key)
    with one_blas_thread():
        for output in outputs.values():
            output.get()  # now, while every core is free for it
    return outputs


def _transform(step: ClipTransformer, features: Features) -> Features:
    return dict(zip(features, step.transform(list(features.values())), strict=True))


def _take(items: Any, count: int) -> list[Any]:
    return [next(items) for _ in range(count)]
