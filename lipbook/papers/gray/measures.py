"""The first paper's side results: who is speaking, variance explained, where selection looks.

See chapter 8 (equation 8.3), chapter 5 and chapter 7, in that order.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage, stats
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline

from lipbook.cache import reusing
from lipbook.corpus import Corpus
from lipbook.experiments.gray import RECOGNIZERS, SCALINGS, GrayRecognizer
from lipbook.experiments.protocols import Fold, folds
from lipbook.experiments.statistics import Estimate, standard_error
from lipbook.features.base import Clips
from lipbook.features.bases import GlobalBasis, sample_frames
from lipbook.features.filters import LOCATIONS, N_LOCATIONS
from lipbook.features.normalization import unfold
from lipbook.papers.gray.table import PAPER_IDENTIFICATION
from lipbook.parallel import one_blas_thread

VARIANCES = ("tied", "per-speaker")


def speaker_identification(corpus: Corpus, **parameters: Any) -> pd.DataFrame:
    """The share of each speaker's test frames that name the right speaker, split by take.

    Rows are speakers. Columns are (representation, scaling, variance): the scaling is "unscaled"
    (static features) or the recognizers' own, with deltas; the variance is "tied" or "per-speaker".
    """
    if len(set(corpus.speakers)) < 2:
        raise ValueError("Speaker identification needs at least two speakers")
    [fold] = folds(corpus, "seen-speaker")
    columns = {}
    with one_blas_thread(), reusing():
        for row in PAPER_IDENTIFICATION:
            model = RECOGNIZERS[row](**parameters)
            steps = make_pipeline(*model.static_steps())
            steps.fit([corpus.clips[i] for i in fold.train])
            static = steps.transform(corpus.clips)
            for scaling in ("unscaled", *SCALINGS):
                features = scaled(static, model, scaling)
                for variance in VARIANCES:
                    right = speakers_named(features, corpus.speakers, fold, variance)
                    columns[row, scaling, variance] = right

    lengths = [len(corpus.clips[i]) for i in fold.test]
    speakers = pd.Index(np.repeat(corpus.speakers[fold.test], lengths), name="speaker")
    table = pd.DataFrame(columns, speakers)
    table.columns.names = ["representation", "scaling", "variance"]
    return table.groupby("speaker").mean()


def scaled(static: Clips, model: GrayRecognizer, scaling: str) -> Clips:
    """Static features as they are ("unscaled"), or with deltas through one of `SCALINGS`."""
    if scaling == "unscaled":
        return static
    steps = GrayRecognizer(scaling=scaling, gain=model.gain).dynamic_steps()
    return make_pipeline(*steps).fit_transform(static)


def speakers_named(features: Clips, speakers: np.ndarray, fold: Fold, variance: str) -> np.ndarray:
    """For each frame of the fold's test clips, whether it is given to the right speaker."""

    def frames_and_speakers(clips: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lengths = [len(features[i]) for i in clips]
        return np.concatenate([features[i] for i in clips]), np.repeat(speakers[clips], lengths)

    train_frames, train_speakers = frames_and_speakers(fold.train)
    test_frames, test_speakers = frames_and_speakers(fold.test)
    return identify(train_frames, train_speakers, test_frames, variance) == test_speakers


def identify(
    train: np.ndarray, speakers: np.ndarray, test: np.ndarray, variance: str = "tied"
) -> np.ndarray:
    """The likeliest speaker of each `test` frame, under one Gaussian for each speaker.

    With one variance "tied" over speakers and features, that is the nearest mean. Otherwise each
    speaker has a variance for each feature.
    """
    if variance == "tied":
        classifier = NearestCentroid()
    else:
        n_speakers = len(set(speakers))
        classifier = GaussianNB(priors=np.full(n_speakers, 1 / n_speakers))
    return classifier.fit(train.astype(float), speakers).predict(test.astype(float))


def variance_share(basis: GlobalBasis, halves: Clips, speakers: np.ndarray) -> Estimate:
    """The share of the frames' variance that a fitted PCA holds, with its error over speakers."""
    held = np.array([np.sum(clip**2, dtype=float) for clip in basis.transform(halves)])
    total = np.array([np.sum((unfold(clip) - basis.mean_) ** 2, dtype=float) for clip in halves])
    share = held.sum() / total.sum()
    # To first order, each clip moves a ratio of two sums by this much.
    influence = (held - share * total) / total.mean()
    return Estimate(float(share), *standard_error(influence, speakers))


def edge_ranks(halves: Clips) -> np.ndarray:
    """(150,) each location's rank, from 0 to 1, by the steepness of the mean normalised frame.

    The lips make the strongest edges of that frame; nostrils and chin count too where they show.
    """
    mean_frame = unfold(sample_frames(halves).mean(axis=0))
    steepness = ndimage.gaussian_gradient_magnitude(mean_frame, sigma=2)
    rows, columns = LOCATIONS.T
    ranks = stats.rankdata(steepness[rows, columns])  # from 1 to 150
    return (ranks - 0.5) / N_LOCATIONS  # so that their mean is exactly 0.5


def edge_score(ranks: np.ndarray, variables: np.ndarray) -> float:
    """The mean edge rank at the places of the chosen variables. A blind choice averages 0.5."""
    locations = variables % N_LOCATIONS  # variables are numbered kernel after kernel
    return float(ranks[locations].mean())
