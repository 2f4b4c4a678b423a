"""Saving and loading trained models, in the format that book/model_files.md describes."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted

from lipbook.experiments.base import Recognizer
from lipbook.experiments.calibration import Calibration, word_scores
from lipbook.experiments.lipreader import Lipreader
from lipbook.experiments.saved.archive import Arrays, ModelFileError, read_archive, write_archive
from lipbook.experiments.saved.kinds import CLASSIFIERS, STEPS
from lipbook.experiments.saved.parts import pack_part, unpack_part
from lipbook.experiments.sentences import SentenceHMM, SentenceReader

__all__ = ["ModelFileError", "load_model", "save_model"]

# The kinds that a model may end in, by its task
LAST_STEPS = {"words": list(CLASSIFIERS), "sentences": ["connected-word-hmm"]}


def save_model(
    model: Lipreader | Recognizer | SentenceReader | SentenceHMM,
    path: str | Path,
    framing: str | None = None,
) -> None:
    """Write a trained model to one file, which holds no code and none of the training clips.

    Parameters
    ----------
    model
        What `train_model` or `load_model` returned, or a named recognizer after its `fit`. The
        latter has no calibration, so it will give words without probabilities. A fitted
        `SentenceHMM` can be saved too.
    path
        The file, by custom ending in `.lipbook`. An earlier model there is replaced, and any
        other file is refused.
    framing
        How new takes are to be cropped: "face", "loose" or "mouth". By default it is the model's
        own framing, or "face" for a plain recognizer, which knows none.

    Examples
    --------
    >>> import lipbook
    >>> corpus = lipbook.load_corpus("synthetic", synthetic={"n_speakers": 2})
    >>> model = lipbook.recognizer("dct").fit(corpus.clips, corpus.words)
    >>> lipbook.save_model(model, "digits.lipbook", framing="mouth")
    >>> lipbook.load_model("digits.lipbook").predict(corpus.clips[:1]).tolist()
    ['one']
    """
    reader = _as_reader(model)
    if framing is not None:
        reader = replace(reader, framing=framing)
    arrays: Arrays = {}
    content = _pack_lipreader(reader, arrays)
    write_archive(Path(path).expanduser(), content, arrays)


def load_model(path: str | Path) -> Lipreader | SentenceReader:
    """Open a saved model. No code from the file is run, so a stranger's model is safe to open.

    Parameters
    ----------
    path
        A file written by `save_model` or `lipbook train`.

    Returns
    -------
    Lipreader or SentenceReader
        Its `predict` gives the same answers as the model that was saved.

    Raises
    ------
    ModelFileError
        If the file is cut short, altered, too large, from a newer lipbook, or not a model.
    """
    path = Path(path).expanduser()
    document, arrays = read_archive(path)
    try:
        return _unpack_lipreader(document, arrays)
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError) as error:
        raise ModelFileError(f"{path} does not follow the model format: {error!r}") from None
    except ValueError as error:
        raise ModelFileError(f"{path} does not follow the model format: {error}") from None


def check_savable(recognizer: Any) -> None:
    """Refuse a class that no model file can hold. It need not have been trained."""
    pack_part(recognizer, {}, fitted=False)
    if not isinstance(recognizer, Recognizer | SentenceHMM):
        raise ValueError(f"{type(recognizer).__name__} is only a part of a recognizer")


def _as_reader(model: Any) -> Lipreader | SentenceReader:
    if isinstance(model, Lipreader | SentenceReader):
        return model
    return SentenceReader(model) if isinstance(model, SentenceHMM) else Lipreader(model)


def _pack_lipreader(reader: Lipreader | SentenceReader, arrays: Arrays) -> dict[str, Any]:
    check_savable(reader.recognizer)
    check_is_fitted(reader.recognizer)
    *steps, classifier = [step for _, step in reader.recognizer.pipeline_.steps]
    if isinstance(reader, SentenceReader):
        header: dict[str, Any] = {"task": "sentences"}
    else:
        calibration = asdict(reader.calibration) if reader.calibration else None
        header = {"task": "words", "fps": float(reader.fps), "calibration": calibration}
    return header | {
        "framing": reader.framing,
        "recognizer": pack_part(reader.recognizer, arrays),
        "steps": [pack_part(step, arrays) for step in steps],
        "classifier": pack_part(classifier, arrays),
    }


def _unpack_lipreader(document: dict[str, Any], arrays: Arrays) -> Lipreader | SentenceReader:
    if document["task"] not in LAST_STEPS:
        raise ValueError(f"this lipbook knows no task called {document['task']!r:.60}")
    kinds = [step["kind"] for step in document["steps"]]
    distinct_known_kinds = set(kinds) & set(STEPS)
    if len(distinct_known_kinds) < len(kinds):
        raise ValueError(f"among the steps {kinds!r:.300}, one is unknown or repeated")
    if document["classifier"]["kind"] not in LAST_STEPS[document["task"]]:
        raise ValueError("it ends in no classifier that this lipbook knows")

    steps = [unpack_part(step, arrays) for step in document["steps"]]
    classifier = unpack_part(document["classifier"], arrays)
    recognizer = unpack_part(document["recognizer"], arrays)
    if isinstance(recognizer, SentenceHMM) != (document["task"] == "sentences"):
        raise ValueError("its recognizer is not one for its task")
    recognizer.pipeline_ = make_pipeline(*steps, classifier)
    if isinstance(recognizer, SentenceHMM):
        # Parts that do not fit together should fail now, and not in use.
        features = recognizer.pipeline_[:-1].transform([_made_up_clip()])
        classifier.project(features)
        return SentenceReader(recognizer, document["framing"])
    recognizer.classes_ = classifier.classes_
    _try_out(recognizer)
    calibration = Calibration(**document["calibration"]) if document["calibration"] else None
    return Lipreader(recognizer, document["framing"], document["fps"], calibration)


def _try_out(recognizer: Recognizer) -> None:
    """Score one made-up clip, so that parts which do not fit together fail now and not in use."""
    scores = word_scores(recognizer.pipeline_, [_made_up_clip()])
    if scores.shape != (1, len(recognizer.classes_)) or np.isnan(scores).any():
        raise ValueError("it does not give every word a score")


def _made_up_clip() -> np.ndarray:
    return np.random.default_rng(0).integers(256, size=(3, 24, 32), dtype=np.uint8)
