"""The recursions against enumeration, hmmlearn and scipy."""

import signal
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import norm

from lipbook import HMMClassifier
from lipbook.hmm.classifier import COVARIANCES
from lipbook.hmm.engine import vector_math

NO_HMMLEARN = "this cross-check needs hmmlearn, which has wheels only up to Python 3.13"


def drifting_clips(seed, lengths, width=3):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=(n, width)) + np.linspace(-1, 1, n)[:, None] for n in lengths]


def log_components(model, word, clip):
    """(frames, states, mix) log c N(x), by scipy."""
    densities = norm.logpdf(clip[:, None, None], model.means_[word], model.variances_[word] ** 0.5)
    return densities.sum(axis=-1) + np.log(model.weights_[word])


def every_path(model, word, clip):
    """All state paths from the first state, and the joint log probability of each."""
    log_b = logsumexp(log_components(model, word, clip), axis=-1)
    paths = np.array([(0, *p) for p in product(range(model.n_states), repeat=len(clip) - 1)])
    with np.errstate(divide="ignore"):
        moves = np.log(model.transitions_[word])[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    return paths, moves + log_b[np.arange(len(clip)), paths].sum(axis=1)


def test_exp_and_log_are_good_to_float32():
    for x in np.linspace(-59, 0, 500, dtype="f4"):
        assert vector_math.exp(x) == pytest.approx(np.exp(float(x)), rel=5e-6)
    for x in np.geomspace(1e-8, 1e8, 500, dtype="f4"):
        assert vector_math.log(x) == pytest.approx(np.log(float(x)), rel=3e-7, abs=2e-7)


@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize(("n_states", "n_mix"), [(1, 1), (2, 2), (4, 1), (4, 3)])
def test_likelihood_posteriors_and_path_equal_enumeration(covariance, n_states, n_mix):
    train = drifting_clips(0, [9, 7, 8, 12] * 10)
    model = HMMClassifier(n_states, n_mix, covariance, n_iter=2).fit(train, [0, 1] * 20)
    clips = drifting_clips(1, [1, 6, 2, 5, 6])
    scores = model.log_likelihood(clips)
    for (index, clip), word in product(enumerate(clips), [0, 1]):
        paths, joint = every_path(model, word, clip)
        assert scores[index, word] == pytest.approx(logsumexp(joint), abs=1e-3)
        posterior = np.exp(joint - logsumexp(joint))
        gamma = np.tensordot(posterior, np.eye(n_states)[paths], 1)
        trellis = model.trellis(clip, word)
        assert_allclose(trellis.gamma, gamma, atol=1e-4)
        assert logsumexp(trellis.log_alpha[-1]) == pytest.approx(logsumexp(joint), abs=1e-3)
        assert_array_equal(model.viterbi(clip, word), paths[joint.argmax()])


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_a_weighted_em_step_equals_enumeration(covariance):
    clips = drifting_clips(2, [5, 6, 4, 6, 3] * 8, width=2)
    weights = np.random.default_rng(0).uniform(0.2, 2, len(clips))
    model = HMMClassifier(3, 2, covariance, n_iter=0, warm_start=True, variance_floor=1e-5)
    model.fit(clips, [0] * len(clips), weights)

    moves, shares = np.zeros((3, 3)), []
    for clip, weight in zip(clips, weights, strict=True):
        paths, joint = every_path(model, 0, clip)
        posterior = weight * np.exp(joint - logsumexp(joint))
        np.add.at(moves, (paths[:, :-1], paths[:, 1:]), posterior[:, None])
        parts = log_components(model, 0, clip)
        within = np.exp(parts - logsumexp(parts, axis=-1, keepdims=True))
        shares.append(np.tensordot(posterior, np.eye(3)[paths], 1)[..., None] * within)
    share, frames = np.concatenate(shares), np.concatenate(clips)
    counts = share.sum(axis=0)
    means = np.einsum("tjm,td->jmd", share, frames) / counts[..., None]
    scatter = np.einsum("tjm,tjmd->jmd", share, (frames[:, None, None] - means) ** 2)
    variances = {
        "diag": scatter / counts[..., None],
        "tied-diag": scatter.sum(axis=(0, 1)) / counts.sum(),
        "tied-spherical": scatter.sum() / counts.sum() / 2,
    }[covariance]

    model.set_params(n_iter=1).fit(clips, [0] * len(clips), weights)
    assert_allclose(model.transitions_[0], moves / moves.sum(axis=1, keepdims=True), atol=1e-5)
    assert_allclose(model.weights_[0], counts / counts.sum(axis=1, keepdims=True), atol=1e-5)
    assert_allclose(model.means_[0], means, atol=1e-4)
    assert_allclose(
        model.variances_[0], np.broadcast_to(variances, model.variances_[0].shape), 1e-4
    )


def test_five_em_steps_equal_hmmlearn():
    hmm = pytest.importorskip("hmmlearn.hmm", reason=NO_HMMLEARN)
    clips = drifting_clips(3, range(10, 40))
    model = HMMClassifier(4, 1, n_iter=0, warm_start=True).fit(clips, ["a"] * 30)
    reference = hmm.GaussianHMM(
        4, n_iter=5, tol=-np.inf, covars_prior=0, params="tmc", init_params=""
    )
    reference.startprob_, reference.transmat_ = np.eye(4)[0], model.transitions_[0]
    reference.means_, reference.covars_ = model.means_[0, :, 0], model.variances_[0, :, 0]
    reference.fit(np.concatenate(clips), [len(clip) for clip in clips])

    model.set_params(n_iter=5).fit(clips, ["a"] * 30)
    assert_allclose(model.transitions_[0], reference.transmat_, atol=1e-4)
    assert_allclose(model.means_[0, :, 0], reference.means_, atol=1e-4)
    assert_allclose(model.variances_[0, :, 0], reference.covars_.diagonal(0, 1, 2), atol=1e-4)
    assert_allclose(model.history_[0] * sum(range(10, 40)), reference.monitor_.history, rtol=1e-6)


def test_exporting_without_hmmlearn_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "hmmlearn", None)
    model = HMMClassifier(2, 1, n_iter=0).fit(drifting_clips(3, [10, 10]), ["a", "a"])
    with pytest.raises(ModuleNotFoundError, match="pip install hmmlearn"):
        model.to_hmmlearn("a")


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_exported_models_agree_on_wide_long_and_outlying_clips(covariance):
    pytest.importorskip("hmmlearn", reason=NO_HMMLEARN)
    train = drifting_clips(4, [30] * 20, width=300)
    model = HMMClassifier(5, 2, covariance).fit(train, ["a", "b"] * 10)
    plain, long, outlying = drifting_clips(5, [20, 10_000, 20], width=300)
    outlying[7] += 1e6
    # Played backwards, the best path at the end was thousands of nats behind earlier on.
    clips = [plain, long, outlying, 5 * plain[::-1]]
    exported = model.to_hmmlearn("b")
    assert_allclose(model.log_likelihood(clips)[:, 1], [exported.score(c) for c in clips], 1e-5)
    assert_allclose(model.state_posteriors(plain, "b"), exported.predict_proba(plain), atol=2e-3)
    assert_array_equal(model.viterbi(plain, "b"), exported.decode(plain)[1])


@pytest.mark.parametrize("seed", range(5))
def test_a_score_does_not_depend_on_the_other_clips(seed):
    rng = np.random.default_rng(seed)
    clips = drifting_clips(seed, rng.integers(1, 60, 150))
    model = HMMClassifier(int(rng.integers(1, 9)), int(rng.integers(1, 4)), n_iter=2)
    model.fit(clips, rng.integers(0, 7, 150))
    clips[3] = clips[3] * 1e30
    alone = np.concatenate([model.log_likelihood([clip]) for clip in clips])
    assert np.isfinite(alone).all()
    assert_allclose(model.log_likelihood(clips), alone, rtol=1e-5, atol=1e-2)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_ctrl_c_inside_the_engine_is_an_ordinary_interrupt():
    program = """
import signal, numpy as np, lipbook
clip = np.random.default_rng(0).normal(size=(20_000, 40))
model = lipbook.HMMClassifier(n_iter=1).fit([clip], [0])
uses = [
    lambda: model.fit([clip], [0]),
    lambda: model.predict([clip]),
    lambda: model.trellis(clip, 0),
]
for use in uses:
    use()
signal.signal(signal.SIGALRM, signal.default_int_handler)
for use in reversed(uses):
    for delay in np.linspace(0.001, 0.02, 20):
        try:
            signal.setitimer(signal.ITIMER_REAL, delay)
            while True:
                use()
        except KeyboardInterrupt:
            pass
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=300)
