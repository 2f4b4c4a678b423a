import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from scipy import ndimage
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import lipbook
from lipbook.experiments import Fold, evaluate_many
from lipbook.experiments.multistream import STEPS, Multistream, development
from lipbook.features import motion
from lipbook.features.context import CappedPCA, Context, Resample, UnitLength
from lipbook.hmm import HMMClassifier
from lipbook.hmm.discriminant import SharedVarianceHMM, StateLDA, discriminants


@pytest.fixture(scope="module")
def small():
    return lipbook.load_corpus("synthetic", synthetic={"n_speakers": 4, "n_words": 3, "n_takes": 2})


@pytest.fixture(scope="module")
def fitted(small):
    return Multistream().fit(small.clips[:18], small.words[:18])


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def test_smoothing_in_place_is_a_gaussian_filter():
    images = noise(2, 36, 48).astype(np.float32)
    expected = ndimage.gaussian_filter(images, (0, 1.5, 1.5), truncate=6)
    inside = np.s_[:, 9:-9, 9:-9]
    np.testing.assert_allclose(motion.smooth(images, 36, 48, 1.5)[inside], expected[inside], 1e-4)


@pytest.mark.parametrize("way", [1, -1])
def test_a_moving_ramp_excites_the_direction_of_its_gradient(way):
    t, y, _ = np.indices((5, 36, 48), np.float32)
    strongest = motion.gradient_maps(y + way * t).mean(axis=(1, 2, 3)).argmax()
    np.testing.assert_array_equal(np.sign(motion.DIRECTIONS[strongest]), [way, 1, 0])


def test_gabor_maps_tell_drift_from_growth():
    t, y, _ = np.indices((7, 36, 48), np.float32)

    def changes(frames):  # growth, fading and the two drifts, of horizontal stripes
        return motion.gabor_maps(frames).reshape(4, 5, 7, 18, 24)[2, 1:, 3, 9, 12]

    phase = np.pi * motion.FREQUENCY
    clips = [
        (1 + t) * np.cos(phase * y),
        (7 - t) * np.cos(phase * y),
        np.cos(phase * (y + t)),
        np.cos(phase * (y - t)),
    ]
    shares = np.array([changes(clip) / changes(clip).sum() for clip in clips])
    np.testing.assert_allclose(shares, np.eye(4), atol=0.1)


@pytest.mark.parametrize("name", motion.STREAMS)
def test_streams_ignore_mirroring_and_the_lamp_but_not_time(small, name):
    describe, clip = motion.Streams([name]).transform_clip, small.clips[0]
    features = describe(clip)
    assert features.dtype == np.float32
    assert features.std() == pytest.approx(1, abs=0.02)
    np.testing.assert_allclose(describe(clip[..., ::-1]), features, atol=0.01)
    np.testing.assert_allclose(describe(clip / 255), features, atol=0.01)
    assert np.abs(describe(clip[::-1]) - features).max() > 0.5


@pytest.mark.parametrize(
    "clip", [noise(1, 9, 9), noise(1, 20, 30).repeat(5, 0), np.zeros((3, 1, 1))]
)
def test_a_still_clip_has_no_features(clip):
    assert not motion.Streams().transform_clip(clip).any()


def test_resampling_interpolates_a_short_clip_and_averages_a_long_one():
    values = np.float32([3, 1, 4, 1, 5])
    expected = np.interp(np.linspace(0, 4, 24), range(5), values)
    np.testing.assert_allclose(Resample().transform_clip(values[:, None])[:, 0], expected, 1e-5)
    flicker = np.float32([1, -1] * 100)[:, None]
    assert np.abs(Resample().transform_clip(flicker)).max() < 0.15


def test_context_repeats_the_ends():
    clip = np.arange(4)[:, None]
    expected = [[0, 0, 2], [0, 1, 3], [0, 2, 3], [1, 3, 3]]
    np.testing.assert_array_equal(Context(2).transform_clip(clip), expected)
    np.testing.assert_array_equal(Context(0).transform_clip(clip), clip)


def test_unit_length():
    scaled = UnitLength().transform_clip(np.float32([[3, 4], [0, 0]]))
    np.testing.assert_allclose(scaled, [[0.6, 0.8], [0, 0]])


def test_discriminants_match_scikit_learn_when_states_are_dealt_evenly():
    rng = np.random.default_rng(0)
    words = np.arange(60) % 2
    states = 2 * words[:, None] + np.arange(10) // 5
    clips = (
        7 + rng.normal(size=(4, 6))[states] + rng.normal(size=(60, 10, 6)) * rng.uniform(1, 2, 6)
    )
    lda = StateLDA(40, n_states=2, n_realign=0, shrinkage=1e-3).fit(list(np.float32(clips)), words)
    reference = LinearDiscriminantAnalysis(solver="eigen").fit(np.vstack(clips), states.ravel())
    np.testing.assert_allclose(np.abs(lda.axes_), np.abs(reference.scalings_[:, :3]), atol=0.005)


def test_realignment_sharpens_states_of_uneven_length():
    rng = np.random.default_rng(0)
    states = np.arange(20) >= rng.integers(2, 19, (80, 1))
    clips = rng.normal(size=(80, 20, 3)).astype(np.float32)
    clips[..., 0] += 10 * states

    def separation(n_realign):  # between the true states, in deviations within the dealt ones
        axes = StateLDA(1, 2, n_realign, 1e-3).fit(list(clips), np.zeros(80)).axes_
        return 10 * abs(axes[0, 0])

    assert separation(0) < 4
    assert separation(2) == pytest.approx(10, rel=0.05)


def test_words_share_the_mean_of_their_variances():
    rng = np.random.default_rng(0)
    clips, words = [rng.normal(0, spread, (400, 2)) for spread in (1, 3)], ["a", "b"]
    own, shared = (
        kind(1, 1, "tied-diag").fit(clips, words) for kind in (HMMClassifier, SharedVarianceHMM)
    )
    expected = np.mean([clip.var(axis=0) for clip in clips], axis=0)
    np.testing.assert_allclose(shared.variances_[:, 0, 0], [expected] * 2, 1e-4)
    np.testing.assert_array_equal(shared.means_, own.means_)


def test_it_recognises_a_new_speaker_one_clip_at_a_time(small, fitted):
    clips = small.clips[18:]
    assert not set(small.speakers[18:]) & set(small.speakers[:18])
    assert fitted.score(clips, small.words[18:]) > 0.8
    together = fitted.pipeline_[-1].log_likelihood(fitted.pipeline_[:-1].transform(clips))
    alone = fitted.pipeline_[-1].log_likelihood(fitted.pipeline_[:-1].transform(clips[-1:]))
    np.testing.assert_allclose(alone[0], together[-1], atol=0.01)


def test_each_step_changes_one_setting_and_the_last_is_the_default(small, fitted):
    settings = [Multistream(**parameters).get_params() for parameters in STEPS.values()]
    assert settings[-1] == lipbook.recognizer("multistream").get_params()
    for before, after in zip(settings, settings[1:], strict=False):
        assert sum(before[name] != after[name] for name in before) == 1
    models = {label: Multistream(**parameters) for label, parameters in STEPS.items()}
    *_, last = evaluate_many(models, small, [Fold(np.arange(18), np.arange(18, 24))]).values()
    np.testing.assert_array_equal(last.predictions, fitted.predict(small.clips[18:]))


@pytest.mark.parametrize("n_frames", [1, 3])
def test_two_tiny_clips_of_different_sizes_are_enough(n_frames):
    clips = [noise(n_frames, 8, 10), noise(3, 50, 40, seed=1)]
    model = clone(Multistream()).fit(clips, ["a", "b"])
    assert model.predict(clips).tolist() == ["a", "b"]


def test_blank_clips_leave_every_word_equally_likely():
    clips = [np.zeros((4, 10, 10), np.uint8)] * 2
    np.testing.assert_allclose(Multistream().fit(clips, ["a", "b"]).predict_proba(clips), 0.5)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("streams", "gabor"),
        ("streams", []),
        ("streams", ["gabour"]),
        ("n_components", 0),
        ("n_frames", 1),
        ("context", -1),
        ("n_discriminants", -1),
        ("n_realign", 0.5),
        ("n_states", 0),
        ("shrinkage", 0),
        ("shrinkage", "much"),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name.rstrip("s")):
        Multistream(**{name: value}).fit([noise(3, 8, 8), noise(3, 8, 8, seed=1)], ["a", "b"])


def test_negative_grey_levels_and_missing_words_are_refused():
    with pytest.raises(ValueError, match="grey level -1"):
        Multistream().fit([-np.ones((3, 8, 8))] * 2, ["a", "b"])
    with pytest.raises(ValueError, match="2 clips"):
        Multistream().fit([noise(3, 8, 8)] * 2, ["a"])


def test_nothing_is_held_back_from_other_corpora(small):
    assert len(development(small)) == len(small)


@pytest.mark.parametrize(("name", "speakers", "takes"), [("avletters", 10, 2), ("miracl", 10, 10)])
def test_the_development_clips(real_corpus, name, speakers, takes):
    corpus = real_corpus(name)
    kept = corpus.subset(development(corpus))
    assert sorted(set(kept.speakers)) == sorted(set(corpus.speakers))[:speakers]
    assert set(kept.takes) == set(range(1, takes + 1))


def test_every_recorded_idea_still_runs(small):
    root = Path(__file__).parents[1]
    ideas = runpy.run_path(root / "benchmarks" / "ideas.py")["ideas"]()
    recorded = pd.read_csv(root / "book" / "results" / "development.csv")
    assert recorded["idea"].tolist() == [*STEPS, *ideas]
    results = evaluate_many(ideas, small, [Fold(np.arange(18), np.arange(18, 24))])
    assert all(result.accuracy > 0.8 for result in results.values())


@pytest.mark.parametrize(
    ("length", "given", "n_frames", "n_states"),
    [
        (5, {}, 24, 12),
        (32, {}, 24, 12),
        (55, {}, 56, 28),
        (55, {"share_variance": False}, 56, 28),
        (300, {}, 200, 100),
        (55, {"n_states": 7}, 56, 7),
        (55, {"n_frames": 40}, 40, 12),
    ],
)
def test_models_grow_with_long_clips_unless_told_otherwise(
    tmp_path, length, given, n_frames, n_states
):
    clips = [noise(length + extra, 8, 8, seed=extra + 1) for extra in (-1, 0, 9)]
    model = Multistream(streams=("pixels",), **given).fit(clips, ["a", "b", "a"])
    lipbook.save_model(model, tmp_path / "model.lipbook")
    loaded = lipbook.load_model(tmp_path / "model.lipbook")
    np.testing.assert_array_equal(loaded.predict_proba(clips), model.predict_proba(clips))
    assert len(model.pipeline_[:-1].transform([noise(7, 8, 8)])[0]) == n_frames
    assert model.pipeline_[-3].n_states == model.pipeline_[-1].means_.shape[1] == n_states


def test_words_get_exactly_the_model_that_was_designed(small, fitted):
    designed = Multistream(n_frames=24, n_states=12).fit(small.clips[:18], small.words[:18])
    np.testing.assert_array_equal(designed.pipeline_[-1].means_, fitted.pipeline_[-1].means_)


@pytest.mark.parametrize("name", motion.STREAMS)
def test_reordered_maps_are_those_of_the_mirrored_clip(name):
    frames = motion.log_frames(noise(4, 36, 48))
    stream = motion.STREAMS[name]
    np.testing.assert_allclose(stream(frames), stream(frames, mirror_order=None), atol=1e-3)


@pytest.mark.parametrize("n_frames", [2, 3, 6])
def test_rate_is_numpys_gradient(n_frames):
    values = noise(n_frames, 3, 2)
    np.testing.assert_array_equal(motion.rate(values), np.gradient(values, axis=0))


@pytest.mark.parametrize("n_classes", [5, 20])
def test_discriminants_solve_the_generalised_eigenproblem(n_classes):
    rng = np.random.default_rng(0)
    frames = rng.normal(size=(n_classes, 1, 8)) + rng.normal(size=(n_classes, 9, 8))
    frames -= frames.mean(axis=(0, 1))
    total = np.cov(frames.reshape(-1, 8).T, bias=True)
    between = np.cov(frames.mean(axis=1).T, bias=True)
    _, expected = scipy.linalg.eigh(between, total - between)
    axes = discriminants(np.linalg.cholesky(total), frames.sum(axis=1), np.full(n_classes, 9), 3)
    np.testing.assert_allclose(abs(axes), abs(expected[:, :-4:-1]), atol=1e-9)


def test_stacked_posteriors_are_each_clips_own():
    clips = [noise(length, 2, seed=length) for length in (3, 9, 1, 5)]
    hmm = HMMClassifier(3, 1).fit(clips, ["a", "b", "a", "b"])
    expected = np.vstack([hmm.state_posteriors(clip, "b") for clip in clips])
    np.testing.assert_array_equal(hmm.stacked_posteriors(clips, "b"), expected)


@pytest.mark.parametrize("faintest", [0.1, 1e-4])
def test_capped_pca_finds_faint_axes_too(faintest):
    rng = np.random.default_rng(0)
    turn, _ = np.linalg.qr(rng.normal(size=(5, 5)))
    rows = np.float32(rng.normal(size=(3000, 5)) * np.geomspace(1, faintest, 5) @ turn)
    expected = PCA(5, svd_solver="full").fit(rows.astype(float)).components_.T
    np.testing.assert_allclose(abs(CappedPCA().fit([rows]).axes_), abs(expected), atol=1e-4)


def test_capped_pca_drops_axes_that_are_only_rounding():
    rows = np.float32(noise(6, 20))  # six centred frames span five directions
    assert CappedPCA().fit([rows]).axes_.any(axis=0).tolist() == [True] * 5 + [False]
