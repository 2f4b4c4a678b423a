import numpy as np
import pytest
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import AdaBoostClassifier

from lipbook import HMMClassifier, cache
from lipbook.hmm.boosting import COMBINATIONS, BoostedHMMClassifier, combine_rounds, reweight

SMALL = HMMClassifier(n_states=2, n_mix=1, n_iter=3)


class Echo(HMMClassifier):
    """Answers with the word number written in a clip's only frame, whatever it was trained on."""

    def fit(self, sequences, words, sample_weight=None):
        self.classes_, self.seen_ = np.unique(words), sample_weight
        return self

    def log_likelihood(self, sequences):
        return -1.0 * (sequences.frames != self.classes_)


def scripted(answers, words, **options):
    """Boost over sub-vectors that give these (sub-vectors, clips) answers."""
    clips = np.array(answers, float).T[:, None, :, None]
    return BoostedHMMClassifier(Echo(), **options).fit(clips, words), clips


def planted(seed, n_clips=60):
    """Eight words, each three bits. Sub-vectors 3, 11 and 17 carry one bit each; 17 are noise."""
    rng = np.random.default_rng(seed)
    words = np.arange(n_clips) % 8
    clips = [rng.normal(size=(rng.integers(8, 14), 20, 2)) for _ in words]
    for clip, word in zip(clips, words, strict=True):
        clip[:, [3, 11, 17], 0] += 3 * (word >> np.arange(3) & 1)
    return clips, words


WORDS = [0, 0, 1, 1, 2, 2]
ANSWERS = [[1, 0, 1, 1, 2, 2], [2, 1, 1, 1, 2, 2], [0, 0, 0, 2, 2, 2]]


def test_two_rounds_of_m1_by_hand():
    # Round 1: errors 1/6, 2/6, 2/6, so beta = 1/5 and the one mistake gets half of the weight.
    # Round 2: errors 1/2 + 1/10 and 2/10, so beta = 1/4.
    model, clips = scripted(ANSWERS, WORDS, n_rounds=2, rule="m1", combine="vote")
    first, second = model.rounds_
    assert (first.choice, second.choice, model.stopped_at_) == (0, 2, None)
    np.testing.assert_allclose(first.errors, [1 / 6, 2 / 6, 2 / 6])
    np.testing.assert_allclose(second.weights, [0.5, 0.1, 0.1, 0.1, 0.1, 0.1])
    np.testing.assert_allclose(model.banks_[1].seen_, second.weights)
    np.testing.assert_allclose(second.errors, [np.nan, 0.6, 0.2])
    np.testing.assert_allclose([first.vote, second.vote], np.log([5, 4]))
    np.testing.assert_allclose(model.predict_proba(clips)[0], np.log([4, 5, 1]) / np.log(20))


def test_two_rounds_of_samme_by_hand():
    # Votes log(5 x 2) and, with weights 10:1:1:1:1:1, log(13/2 x 2).
    model, _ = scripted(ANSWERS, WORDS, n_rounds=2, learning_rate=1)
    np.testing.assert_allclose(model.rounds_[1].weights, np.array([10, 1, 1, 1, 1, 1]) / 15)
    np.testing.assert_allclose([each.vote for each in model.rounds_], np.log([10, 13]))


def test_two_rounds_of_real_hmms_by_hand():
    # One state and one frame: each model is the weighted mean and variance of its word's values.
    values = np.array([[0, 1, 2, 9, 8, 10, 11, 12], [1, 3, 6, 2, 5, 7, 4, 8]], float)
    words, one_state = np.repeat([0, 1], 4), HMMClassifier(n_states=1, n_mix=1)
    model = BoostedHMMClassifier(one_state, n_rounds=2, rule="m1")
    first, second = model.fit(values.T[:, None, :, None], words).rounds_
    assert first.choice == 0 and np.flatnonzero(first.wrong).tolist() == [3]
    np.testing.assert_allclose(second.weights * 14, [1, 1, 1, 7, 1, 1, 1, 1])
    np.testing.assert_allclose(model.banks_[1].means_.ravel(), [2.4, 6], rtol=1e-5)
    np.testing.assert_allclose(model.banks_[1].variances_.ravel(), [1.64, 2.5], rtol=1e-5)
    # The densities cross at 4.1, so the 6 of word 0 and the 4 of word 1 are wrong: 2/14.
    assert np.flatnonzero(second.wrong).tolist() == [2, 6]
    assert second.vote == pytest.approx(np.log(6))


def test_damped_samme_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    words = np.arange(200) % 5
    answers = np.where(rng.random((12, 200)) < 0.4, words, rng.integers(5, size=(12, 200)))
    model, clips = scripted(answers, words, n_rounds=5, combine="vote")
    script = [each.choice for each in model.rounds_]

    class Replay(ClassifierMixin, BaseEstimator):
        def fit(self, X, y, sample_weight=None):
            self.classes_, self.column_ = np.unique(y), script.pop(0)
            return self

        def predict(self, X):
            return X[:, self.column_]

    theirs = AdaBoostClassifier(Replay(), n_estimators=5, learning_rate=0.25).fit(answers.T, words)
    np.testing.assert_allclose([each.vote for each in model.rounds_], theirs.estimator_weights_)
    np.testing.assert_array_equal(model.predict(clips), theirs.predict(answers.T))


@pytest.mark.parametrize("seed", range(3))
def test_planted_sub_vectors_are_found(seed):
    model = BoostedHMMClassifier(SMALL, n_rounds=3).fit(*planted(seed, 240))
    assert {each.choice for each in model.rounds_} == {3, 11, 17}
    clips, words = planted(99)
    accuracy = (model.staged_predict_proba(clips).argmax(2) == words).mean(1)
    assert accuracy[0] < 0.45 and accuracy[2] > 0.95


def test_a_flawless_round_gets_a_finite_vote_and_boosting_goes_on():
    model, clips = scripted([ANSWERS[0], WORDS], WORDS, n_rounds=2, rule="m1")
    assert model.rounds_[0].vote == pytest.approx(np.log(11))
    np.testing.assert_allclose(model.rounds_[1].weights, 1 / 6)
    assert model.predict(clips).tolist() == WORDS


@pytest.mark.parametrize(
    ("rule", "answers", "kept", "error"),
    [
        ("m1", [[1, 1, 0, 1, 2, 2], [1, 1, 0, 0, 2, 2]], 1, 3 / 6),  # at once
        ("m1", ANSWERS[:2], 1, 0.6),  # the second round is dropped
        ("samme", [[1, 1, 0, 1, 2, 2], WORDS], 2, None),  # a half is better than guessing
        ("samme", [[0] * 6, [1] * 6], 1, 4 / 6),
    ],
)
def test_a_round_that_is_too_weak_ends_the_fit(rule, answers, kept, error):
    model, clips = scripted(answers, WORDS, n_rounds=2, rule=rule)
    assert len(model.rounds_) == kept and model.stopped_at_ == pytest.approx(error)
    assert model.predict(clips).tolist() == answers[model.rounds_[0].choice]


def test_equal_errors_go_to_the_wider_margin():
    clips, words = planted(0, 16)
    for clip, word in zip(clips, words, strict=True):
        clip[:, 5] += 5 * word
        clip[:, 9] += 10 * word
    first = BoostedHMMClassifier(SMALL, n_rounds=1).fit(clips, words).rounds_[0]
    assert first.errors[5] == first.errors[9] == 0 and first.choice == 9


def test_no_weight_reaches_zero():
    weights = np.full(2, 0.5)
    for _ in range(160):
        weights = reweight(weights, np.array([True, False]), vote=10)
    assert weights.min() > 0


def test_combinations_equal_their_definitions():
    scores, votes = np.random.default_rng(0).normal(size=(3, 5, 4)), np.array([0.5, 2, 1])
    definitions = {
        "likelihood": np.tensordot(votes, np.exp(scores), 1),
        "log-likelihood": np.exp(np.tensordot(votes, scores, 1) / 3.5),
        "posterior": np.tensordot(votes, softmax(scores, axis=2), 1),
        "vote": np.tensordot(votes, np.eye(4)[scores.argmax(2)], 1),
    }
    for combine in COMBINATIONS:
        expected = definitions[combine] / definitions[combine].sum(1, keepdims=True)
        for shift in 0, -1e5, 1e5:  # likelihoods far outside what a float holds
            np.testing.assert_allclose(combine_rounds(scores + shift, votes, combine)[-1], expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_rounds": 21}, "n_rounds=21.*from 1 to 20"),
        ({"rule": "M1"}, "Unknown rule"),
        ({"combine": "votes"}, "Did you mean 'vote'"),
        ({"learning_rate": 0}, "learning_rate=0"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        BoostedHMMClassifier(SMALL, **options).fit(*planted(0, 8))


def test_bad_clips_are_named():
    clips, words = planted(0, 8)
    model = BoostedHMMClassifier(SMALL, n_rounds=1).fit(clips, words)
    with pytest.raises(ValueError, match="clip 1 has frames of"):
        model.predict([clips[0], clips[1][:, :5]])
    with pytest.raises(ValueError, match="5 sub-vectors, but training had 20"):
        model.predict([clips[1][:, :5]])
    with pytest.raises(ValueError, match="at least two words"):
        model.fit(clips, np.zeros(8))


def test_a_fit_from_kept_rounds_equals_a_fresh_one(tmp_path, monkeypatch):
    monkeypatch.setenv("LIPBOOK_CACHE", str(tmp_path))
    clips = np.random.default_rng(0).normal(size=(30, 6, 5, 2))
    clips[15:] += 0.4
    words = ["no"] * 15 + ["yes"] * 15

    def rounds(n_iter=2, **settings):
        hmm = HMMClassifier(n_states=2, n_mix=1, n_iter=n_iter)
        fitted = BoostedHMMClassifier(hmm, **settings).fit(clips, words)
        return [(each.choice, each.error, each.vote) for each in fitted.rounds_]

    variants = [{"n_rounds": 4}, {"n_rounds": 2}, {"n_rounds": 4, "rule": "m1"}]
    variants.append({"n_rounds": 4, "n_iter": 0})
    fresh = [rounds(**settings) for settings in variants]
    assert not list(tmp_path.iterdir())
    with cache.reusing():
        assert [rounds(**settings) for settings in variants] == fresh
    assert list(tmp_path.iterdir())
