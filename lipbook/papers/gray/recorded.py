"""The first paper's recorded experiments (chapter 13)."""

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import make_pipeline

from lipbook import cache
from lipbook.corpus import Corpus
from lipbook.experiments.evaluation import evaluate_many
from lipbook.experiments.gray import RECOGNIZERS, GrayRecognizer
from lipbook.experiments.protocols import folds
from lipbook.experiments.records import Record
from lipbook.experiments.results import Result
from lipbook.experiments.statistics import (
    Estimate,
    accuracy_gain,
    best_on_inner,
    inner_scores,
    standard_error,
)
from lipbook.features.base import Clips
from lipbook.features.normalization import Normalizer
from lipbook.papers.gray import measures, table
from lipbook.papers.readings import Design, Reading, gray_seeds
from lipbook.parallel import parallel_map

# Where the grid is not searched: its middle values, and the first kernel.
FIXED: dict[str, Any] = {"n_states": 7, "n_mix": 3, "n_variables": 100, "kernel": 0, "sigma": 3}
ICA_ONLY = ("ica_kernel", "n_patch_components")
N_EDGE_VARIABLES = 50  # the first of a selection, whose places are compared with the edges
BLIND_EDGE_SCORE = 0.5  # the mean of ranks that run from 0 to 1


def fixed_model(row: str, **parameters: Any) -> GrayRecognizer:
    """A row's recognizer at the `FIXED` setting, with those of `parameters` that concern it."""
    return RECOGNIZERS[row](**_settings(row, parameters))


def row_name(row: str, reading: Reading, selection: str = "stepwise") -> str:
    """Where a row is recorded. Readings that differ in nothing that concerns it share one name."""
    usual = _settings(row, {})
    settings = _settings(row, reading.parameters | {"selection": selection})
    changes = [f"{name}={value}" for name, value in settings.items() if value != usual[name]]
    return f"readings/{row}/{','.join(changes) or 'fixed'}"


def _settings(row: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """Every parameter of `fixed_model`."""
    settings = dict(_defaults(row))
    for name, value in (FIXED | parameters).items():
        concerns_row = "ica" in row or name not in ICA_ONLY
        if name in settings and concerns_row:
            settings[name] = value
    return settings


@functools.cache  # the report asks thousands of times, and scikit-learn is slow to answer
def _defaults(row: str) -> dict[str, Any]:
    return RECOGNIZERS[row]().get_params()


def printed_grid(corpus: Corpus, design: Design) -> Record:
    """Table 1 as the paper made it: features from all speakers, the best setting on test folds."""
    models = table.grid(design.states, design.mixtures)
    results = evaluate_many(models, corpus, features_from="all")
    record = Record()
    for row, tried in table.by_row(results).items():
        best = max(tried, key=lambda setting: tried[setting].accuracy)
        _add(record, f"printed/test/{row}", tried[best], row, models[best], features_from="all")
        accuracies = [round(result.accuracy, 4) for result in tried.values()]
        record.measures[f"printed/grid/{row}"] = accuracies
    return record


def clean_grid(corpus: Corpus, design: Design, scaling: str) -> Record:
    """Table 1 with nothing learned from the test speaker, at one architecture.

    Each row's variant is fixed, or the best on the test folds, or chosen on inner folds.
    """
    models = table.grid(states=[FIXED["n_states"]], mixtures=[FIXED["n_mix"]], scaling=scaling)
    results = evaluate_many(models, corpus, inner_folds=3)
    record = Record()
    for row, tried in table.by_row(results).items():
        varied, _ = table.VARIANTS[row]
        fixed_value = fixed_model(row).get_params()[varied]
        values = [value for _, value, _, _ in tried]  # each setting's value of `varied`
        fixed = list(tried)[values.index(fixed_value)]
        best = max(tried, key=lambda setting: tried[setting].accuracy)
        _add(record, f"{scaling}/fixed/{row}", tried[fixed], row, models[fixed])
        _add(record, f"{scaling}/test/{row}", tried[best], row, models[best])

        chosen = [values[winner] for winner in inner_scores(tried).argmax(axis=0)]
        how = {"recognizer": row, "scaling": scaling, "varied": varied, "by_fold": chosen}
        record.add(f"{scaling}/inner/{row}", best_on_inner(tried), **how)
    return record


def every_reading(corpus: Corpus, design: Design) -> Record:
    """Table 1 at one setting a row, its random controls and the side results, for each reading."""
    readings = [*design.gray, *gray_seeds(design.other_seeds)]
    controls = [(row, "random") for row in table.UNBLOCKED]
    rows = [(row, "stepwise") for row in RECOGNIZERS] + controls
    models = {}
    for reading in readings:
        for row, selection in rows:
            model = fixed_model(row, **reading.parameters, selection=selection)
            models[row, row_name(row, reading, selection)] = model

    record = Record()
    for (row, name), result in evaluate_many(models, corpus, features_from="all").items():
        _add(record, name, result, row, models[row, name], features_from="all")
    with cache.reusing():
        record.measures.update(_side_results(corpus, readings))
    return record


def controls(corpus: Corpus, design: Design) -> Record:
    """Selection against keeping every variable, and speaker identification in every way."""
    models = {}
    for row in table.UNBLOCKED:
        for selection in ("stepwise", "all"):
            models[row, selection] = fixed_model(row, selection=selection)
    record = Record()
    for (row, selection), result in evaluate_many(models, corpus, features_from="all").items():
        name = f"controls/pooled/{row}/{selection}"
        _add(record, name, result, row, models[row, selection], features_from="all")
    for column, scores in measures.speaker_identification(corpus).items():
        record.measures["/".join(["identification", *column])] = scores.round(4).tolist()
    return record


class _RowFindings(NamedTuple):
    """What one representation, learned from all the clips, shows."""

    named: dict[str, np.ndarray]  # by scaling: whether each test frame names its speaker
    first_step: Any  # fitted: the global basis, or the selection


def _side_results(corpus: Corpus, readings: list[Reading]) -> dict[str, Estimate]:
    found = {}
    for rescale in sorted({reading.parameters["rescale"] for reading in readings}):
        halves = Normalizer(rescale=rescale, half=True).fit_transform(corpus.clips)
        alike = [reading for reading in readings if reading.parameters["rescale"] == rescale]
        found.update(_side_results_on(corpus, halves, alike))
    return found


def _side_results_on(corpus: Corpus, halves: Clips, readings: list[Reading]) -> dict[str, Estimate]:
    """The side results of readings that all normalise the clips to these `halves`."""
    [fold] = folds(corpus, "seen-speaker")
    models = {}
    for reading in readings:
        for row in table.PAPER_IDENTIFICATION:
            models[row_name(row, reading)] = fixed_model(row, **reading.parameters)

    def examine(model: GrayRecognizer) -> _RowFindings:
        steps = make_pipeline(*model.representation())
        static = steps.fit_transform(halves)
        # Speakers' variances are tied when the reading ties those of the HMMs to one number.
        variance = "tied" if model.covariance == "tied-spherical" else "per-speaker"
        named = {}
        for scaling in ("unscaled", "pooled"):
            features = measures.scaled(static, model, scaling)
            named[scaling] = measures.speakers_named(features, corpus.speakers, fold, variance)
        return _RowFindings(named, steps[0])

    findings = dict(zip(models, parallel_map(examine, models.values()), strict=True))
    lengths = [len(halves[i]) for i in fold.test]
    frame_speakers = np.repeat(corpus.speakers[fold.test], lengths)
    ranks_by_speaker = []
    for speaker in np.unique(corpus.speakers):
        own_clips = list(itertools.compress(halves, corpus.speakers == speaker))
        ranks_by_speaker.append(measures.edge_ranks(own_clips))

    found = {}
    for reading in readings:
        whole = findings[row_name("global-pca", reading)]
        banks = [findings[row_name(row, reading)] for row in table.UNBLOCKED]
        place = f"gray/{reading.name}"
        for scaling, named in whole.named.items():
            named_by_banks = np.mean([bank.named[scaling] for bank in banks], axis=0)
            gains = named - named_by_banks
            found[f"{place}/identification/{scaling}"] = accuracy_gain(gains, frame_speakers)
        chosen = np.concatenate([bank.first_step.order_[:N_EDGE_VARIABLES] for bank in banks])
        found[f"{place}/edges"] = _edge_lead(ranks_by_speaker, chosen)
        share = measures.variance_share(whole.first_step, halves, corpus.speakers)
        found[f"{place}/variance"] = share
    return found


def _edge_lead(ranks_by_speaker: list[np.ndarray], chosen: np.ndarray) -> Estimate:
    """How far the chosen places rank above a blind choice, on each speaker's own mean frame."""
    scores = np.array([measures.edge_score(ranks, chosen) for ranks in ranks_by_speaker])
    leads = scores - BLIND_EDGE_SCORE
    speakers = np.arange(len(leads))  # each has one lead
    return Estimate(float(leads.mean()), *standard_error(leads, speakers))


def _add(
    record: Record,
    name: str,
    result: Result,
    row: str,
    model: GrayRecognizer,
    features_from: str = "train",
) -> None:
    how = {"protocol": "unseen-speaker", "features_from": features_from}
    record.add(name, result, recognizer=row, settings=model.get_params(), **how)
