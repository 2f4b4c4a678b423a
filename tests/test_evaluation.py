"""The evaluator scores the model that it is given, whatever it shares or caches on the way."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import (
    GroupKFold,
    LeaveOneGroupOut,
    PredefinedSplit,
    ShuffleSplit,
    StratifiedKFold,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from tiny import cli

from lipbook import Corpus, HMMClassifier, evaluate, recognizer
from lipbook.corpus import write_folder
from lipbook.experiments import ScoreWarning, evaluate_many, folds, learning_curve, outputs
from lipbook.experiments.base import Recognizer
from lipbook.experiments.zhang import DCT
from lipbook.features.base import ClipTransformer
from lipbook.features.dynamics import Center, Deltas
from lipbook.features.normalization import Normalizer
from lipbook.features.spectral import Flatten, FramePCA, Shrink
from lipbook.hmm.discriminant import StateLDA
from lipbook.locations import PACKAGE


def labelled(rows, seed=0):
    """A corpus of noise from (speaker, word, take) rows."""
    clips = list(np.random.default_rng(seed).integers(0, 256, (len(rows), 6, 4, 4), np.uint8))
    speakers, words, takes = zip(*rows, strict=True)
    return Corpus(clips=clips, words=words, speakers=speakers, takes=takes)


@pytest.fixture(scope="module")
def noise():
    return labelled([(s, w, take) for s in "abcde" for w in "xyz" for take in (1, 2, 3)])


def flat_model(n_states=2):
    return make_pipeline(Flatten(), FramePCA(5), HMMClassifier(n_states, 1, n_iter=2))


def plainly(model, corpus, train, test):
    fitted = clone(model).fit([corpus.clips[i] for i in train], corpus.words[train])
    return fitted.predict([corpus.clips[i] for i in test])


class NoFitTransform:
    """A step that is no scikit-learn estimator, and that writes to its input."""

    def fit(self, clips, words=None):
        self.scale = np.concatenate(clips).std(axis=0)
        return self

    def transform(self, clips):
        for clip in clips:
            clip /= self.scale
            clip **= 3
        return clips


class Nearest(Recognizer):
    """Its own fit and predict, and no steps at all."""

    def fit(self, clips, words):
        self.clips_, self.words_ = np.array(clips, float), np.array(words)
        return self

    def predict(self, clips):
        distances = [abs(self.clips_ - clip).sum(axis=(1, 2, 3)) for clip in clips]
        return self.words_[np.argmin(distances, axis=1)]


class Stubborn(DCT):
    def predict(self, clips):
        return np.full(len(clips), self.classes_[0])


def first_frames(clips):
    return np.array([clip[0] for clip in clips])


def random_model(rng):
    steps = [Flatten(), FramePCA(int(rng.integers(4, 6)))]
    optional = [Center(), Deltas(), StateLDA(3, 2, 0), NoFitTransform(), "passthrough"]
    steps += [optional[i] for i in rng.permutation(5)[: rng.integers(3)]]
    hmm = HMMClassifier(int(rng.integers(1, 4)), int(rng.integers(1, 3)), n_iter=2)
    ridge = [FunctionTransformer(first_frames), StandardScaler(), RidgeClassifier()]
    choices = [
        make_pipeline(*steps, hmm),
        make_pipeline(*steps, clone(hmm).set_params(covariance="tied-diag")),
        make_pipeline(make_pipeline(*steps, Center()), hmm),
        make_pipeline(*steps, *ridge),
        make_pipeline(Shrink(), *steps, hmm),
        DCT(n_components=int(rng.integers(2, 4)), n_states=2),
        Stubborn(n_components=2),
        Nearest(),
    ]
    return choices[rng.integers(len(choices))]


@pytest.mark.filterwarnings("ignore::lipbook.experiments.ScoreWarning")
@pytest.mark.parametrize("seed", range(8))
def test_sharing_and_caching_equal_a_plain_fit(noise, seed):
    rng = np.random.default_rng(seed)
    models = {number: random_model(rng) for number in range(10)}
    splits = []
    for _ in range(3):
        shuffled = rng.permutation(len(noise))
        splits.append((shuffled[: rng.integers(20, 35)], np.sort(shuffled[35:])))
    for _ in "fresh", "from the cache":
        results = evaluate_many(models, noise, splits)
        for label, result in results.items():
            for number, (train, test) in enumerate(splits):
                expected = plainly(models[label], noise, train, test)
                assert_array_equal(result.predictions[result.fold == number], expected)


@pytest.mark.parametrize("name", ["filter-gaussian", "multistream"])
def test_evaluate_equals_scikit_learn(small_corpus, name):
    model, corpus = recognizer(name), small_corpus
    expected = cross_val_predict(
        model, corpus.clips, corpus.words, groups=corpus.speakers, cv=LeaveOneGroupOut()
    )
    result = evaluate(model, corpus)
    assert_array_equal(result.predictions, expected)
    assert_array_equal(result.test_index, np.arange(len(corpus)))
    names = list(result.confusion.index)
    assert_array_equal(result.confusion, confusion_matrix(corpus.words, expected, labels=names))


def test_a_constant_answer_scores_chance_however_unequal_the_words():
    corpus = labelled([(s, w, t) for s in "abc" for t, w in enumerate("xxxxxy")])
    result = evaluate(Stubborn(n_components=2), corpus)
    assert result.accuracy == result.chance == 15 / 18
    assert evaluate(Nearest(), corpus).chance == 15 / 18


def test_shared_steps_run_once_a_fold(noise, monkeypatch, tmp_path):
    monkeypatch.setenv("LIPBOOK_CACHE", str(tmp_path))
    sizes, fit = [], FramePCA.fit
    monkeypatch.setattr(FramePCA, "fit", lambda *a: sizes.append(len(a[1])) or fit(*a))
    models = {n: flat_model(n) for n in (1, 2, 3)}
    evaluate_many(models, noise, inner_folds=2)
    assert sizes == [36] * 5
    sizes.clear()
    leaked = evaluate_many(models, noise, features_from="all")
    assert sizes == [45]
    features = models[2][:-1].fit_transform(noise.clips)
    split = {"groups": noise.speakers, "cv": LeaveOneGroupOut()}
    expected = cross_val_predict(models[2][-1], features, noise.words, **split)
    assert_array_equal(leaked[2].predictions, expected)
    with pytest.raises(ValueError, match="Nearest is not"):
        evaluate_many({"": Nearest()}, noise, features_from="all")


def test_a_step_that_writes_to_its_input_spoils_no_other_model(noise, monkeypatch, tmp_path):
    monkeypatch.setenv("LIPBOOK_CACHE", str(tmp_path))
    hmm = HMMClassifier(2, 1, n_iter=2)
    writer = make_pipeline(Flatten(), Deltas(), NoFitTransform(), hmm)
    reader = make_pipeline(Flatten(), Deltas(), FramePCA(5), hmm)
    results = evaluate_many({"writer": writer, "reader": reader}, noise, features_from="all")
    features = reader[:-1].fit_transform(noise.clips)
    split = {"groups": noise.speakers, "cv": LeaveOneGroupOut()}
    expected = cross_val_predict(hmm, features, noise.words, **split)
    assert_array_equal(results["reader"].predictions, expected)


@pytest.mark.parametrize("supervised", [StateLDA(4, 2, 0), NoFitTransform()])
def test_inner_folds_refit_what_could_read_the_labels(noise, supervised):
    model = make_pipeline(Flatten(), Deltas(), supervised, HMMClassifier(2, 1, n_iter=2))
    result = evaluate_many({"": model}, noise, inner_folds=3)[""]
    train = noise.select(speakers=list("bcde"))
    split = PredefinedSplit(["bcde".index(speaker) % 3 for speaker in train.speakers])
    said = cross_val_predict(model, train.clips, train.words, cv=split)
    assert result.inner_accuracy[0] == np.mean(said == train.words)


def test_shuffled_labels_leave_multistreams_inner_folds_near_chance(small_corpus):
    shuffled = np.random.default_rng(0).permutation(small_corpus.words)
    corpus = Corpus(small_corpus.clips, shuffled, small_corpus.speakers)
    result = evaluate_many({"": recognizer("multistream")}, corpus, folds(corpus)[:1], 2)[""]
    assert result.inner_accuracy[0] < 0.6


def test_seen_speaker_tests_every_third_take():
    takes = {"none": [4], "second": [10, 2], "third": [3, 1, 2], "two": [1, 2, 3, 4, 5, 6, 7]}
    corpus = labelled([("a", word, take) for word in takes for take in takes[word]])
    [(train, test)] = folds(corpus, "seen-speaker")
    tested = set(zip(corpus.words[test], corpus.takes[test], strict=True))
    assert tested == {("second", 10), ("third", 3), ("two", 3), ("two", 6)}
    assert sorted([*train, *test]) == list(range(len(corpus)))


def test_a_protocol_runs_or_says_why_not():
    one_speaker = labelled([("a", word, take) for word in "xy" for take in (1, 2)])
    assert len(evaluate(flat_model(), one_speaker, "seen-speaker").predictions) == 2
    with pytest.raises(ValueError, match="at least two speakers"):
        evaluate(flat_model(), one_speaker)
    single_takes = labelled([("a", "x", 1), ("a", "y", 1), ("b", "x", 1), ("b", "rare", 1)])
    with pytest.warns(ScoreWarning, match="never trained on spoil 2 of the test clips: rare, y"):
        assert not evaluate(flat_model(), single_takes).correct[3]
    with pytest.raises(ValueError, match="at least twice"):
        evaluate(flat_model(), single_takes, "seen-speaker")
    with pytest.raises(ValueError, match="Did you mean 'seen-speaker'"):
        folds(one_speaker, "seen-speakers")


@pytest.mark.parametrize(
    ("protocol", "message"),
    [
        (5, "protocol=5"),
        (iter([]), "no folds"),
        ([([0, 1], [45])], "test set of fold 0 does not fit a corpus of 45"),
        ([([], [1])], "training set of fold 0"),
        ([(0, 1)], "expected a list"),
    ],
)
def test_bad_splits_are_named(noise, protocol, message):
    with pytest.raises(ValueError, match=message):
        folds(noise, protocol)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("splitter", [GroupKFold(2), StratifiedKFold(3)])
def test_scikit_learns_splitters_and_their_pairs(noise, splitter):
    groups = {"groups": noise.speakers} if isinstance(splitter, GroupKFold) else {}
    expected = cross_val_predict(flat_model(), noise.clips, noise.words, cv=splitter, **groups)
    for protocol in splitter, splitter.split(noise.clips, noise.words, **groups):
        assert_array_equal(evaluate(flat_model(), noise, protocol).predictions, expected)


def test_masks_and_overlapping_test_sets(noise):
    held_out = noise.speakers == "b"
    result = evaluate(flat_model(), noise, [(~held_out, held_out)])
    assert_array_equal(result.test_index, np.flatnonzero(held_out))
    assert len(evaluate(flat_model(), noise, ShuffleSplit(6, test_size=10)).words) == 60


def test_k_folds_keep_each_speaker_whole(noise):
    splits = folds(noise, n_folds=2)
    assert [sorted(set(noise.speakers[test])) for _, test in splits] == [list("ace"), list("bd")]
    assert all(
        set(noise.speakers[train]).isdisjoint(noise.speakers[test]) for train, test in splits
    )
    with pytest.raises(ValueError, match="needs the unseen-speaker protocol"):
        folds(noise, "seen-speaker", n_folds=2)


def test_a_learning_curve_trains_on_that_many_other_speakers(noise):
    trained_on = []

    class Spy(Nearest):
        def fit(self, clips, words):
            owners = {noise.speakers[i] for i, c in enumerate(noise.clips) for d in clips if c is d}
            trained_on.append(owners)
            return super().fit(clips, words)

    curve = learning_curve(Spy(), noise)
    assert sorted(len(owners) for owners in trained_on) == [1] * 5 + [2] * 5 + [4] * 5
    assert_array_equal(curve[4].predictions, evaluate(Nearest(), noise).predictions)
    with pytest.raises(ValueError, match="size=5: expected a whole number from 1 to 4"):
        learning_curve(Nearest(), noise, [1, 5])


@pytest.mark.parametrize("protocol", ["seen-speaker", "unseen-speaker", StratifiedKFold(3)])
def test_copies_change_no_score_and_are_named(noise, protocol):
    twice = np.repeat(np.arange(len(noise)), 2)
    speakers = noise.speakers[twice]
    speakers[1] = "e"  # one copy is even filed under someone else
    doubled = Corpus([noise.clips[i] for i in twice], noise.words[twice], speakers)
    with pytest.warns(ScoreWarning, match="e/x/take 1 repeats a/x/take 1"):
        result = evaluate(Nearest(), doubled, protocol)
    assert_array_equal(result.predictions, evaluate(Nearest(), noise, protocol).predictions)
    assert "copies" in result.summary()["problems"][0]


def test_given_splits_lose_their_copies_but_keep_a_deliberate_overlap(noise):
    corpus = noise.subset([0, 3, 0, 4])
    assert folds(corpus, [([0, 1], [2, 3])])[0].train.tolist() == [1]
    assert folds(corpus, [([0, 1], [0, 1])])[0].train.tolist() == [0, 1]


def test_training_on_one_corpus_and_testing_on_another(noise):
    other = labelled([(s, w, 1) for s in "fg" for w in ("X", "Y", "New")], seed=1)
    with pytest.warns(ScoreWarning, match="spoil 2 of the test clips: New"):
        result = evaluate(Nearest(), noise, test_corpus=other)
    expected = Nearest().fit(noise.clips, noise.words).predict(other.clips)
    assert_array_equal(result.predictions, expected)
    assert_array_equal(result.words, ["x", "y", "New"] * 2)
    assert_array_equal(result.test_index, np.arange(6))
    with pytest.raises(ValueError, match="no word in common"):
        evaluate(Nearest(), noise, test_corpus=other.select(["new"]))
    with pytest.raises(ValueError, match="copy of a test clip"):
        evaluate(Nearest(), noise, test_corpus=noise)


def test_what_differs_between_two_corpora_is_named():
    train = labelled([(s, w, 1) for s in "ab" for w in ("thank you", "07", "rare")])
    test = replace(labelled([(s, w, 1) for s in "bc" for w in ("Thank_you", "7")], seed=1), fps=15)
    with pytest.warns(ScoreWarning):
        result = evaluate(Nearest(), train, test_corpus=test)
    assert_array_equal(result.words, ["thank you", "07"] * 2)
    untested, rates, speakers = result.problems
    assert untested.endswith("answers: rare") and "has 15" in rates and speakers.endswith(": b")


def test_a_learning_curve_on_another_corpus_ends_at_the_whole(noise):
    other = labelled([(s, w, 1) for s in "fg" for w in "xyz"], seed=1)
    curve = learning_curve(flat_model(), noise, test_corpus=other)
    whole = evaluate(flat_model(), noise, test_corpus=other)
    assert list(curve) == [1, 2, 4, 5]
    assert_array_equal(curve[5].predictions, whole.predictions)
    assert_array_equal(curve[1].test_index, np.arange(6))


def test_the_command_takes_folds_and_a_test_corpus_and_shows_problems(small_corpus, tmp_path):
    write_folder(small_corpus.subset(slice(0, 24)), tmp_path / "train")
    write_folder(small_corpus.subset(slice(24, None)), tmp_path / "test")
    shutil.copytree(tmp_path / "train/s01/one", tmp_path / "test/s01/one")
    command = ["evaluate", "dct", "--framing", "mouth", "--corpus", tmp_path / "train"]
    assert "in 2 folds, 24 test clips" in cli(*command, "--folds", 2).output
    command += ["--test-corpus", tmp_path / "test"]
    assert "Note: Some clips are copies" in cli(*command).output
    assert json.loads(cli(*command, "--json").stdout)["n_test"] == 10


def test_clips_on_another_scale_are_refused(small_corpus):
    clips, words = small_corpus.clips, small_corpus.words
    unit = [clip / 255 for clip in clips]
    model = recognizer("dct").fit(clips, words)
    assert_array_equal(model.predict([1.0 * clip for clip in clips]), model.predict(clips))
    with pytest.raises(ValueError, match="clip 0 holds float64 .* trained on .* 0 to 255"):
        model.predict(unit)
    with pytest.raises(ValueError, match="trained on grey levels of 0 to 1"):
        clone(model).fit(unit, words).predict(clips)
    with pytest.raises(ValueError, match="different scales"):
        model.fit([unit[0], *clips[1:]], words)


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, " "])
def test_a_missing_label_is_refused(small_corpus, missing):
    words = [*small_corpus.words[:-1], missing]
    for given in words, pd.Series(words):
        with pytest.raises(ValueError, match="clip 31 has no label"):
            recognizer("dct").fit(small_corpus.clips, given)


def test_the_cache_serves_only_what_is_unchanged(noise, monkeypatch, tmp_path):
    monkeypatch.setenv("LIPBOOK_CACHE", str(tmp_path))
    fits, fit = [], HMMClassifier.fit
    monkeypatch.setattr(HMMClassifier, "fit", lambda *args: fits.append(1) or fit(*args))

    def fits_for(corpus=noise, protocol="seen-speaker", **parameters):
        fits.clear()
        evaluate(DCT(**{"n_components": 4} | parameters), corpus, protocol)
        return len(fits)

    assert [fits_for(), fits_for(), fits_for(n_states=4), fits_for(n_components=3)] == [1, 0, 1, 1]
    assert [fits_for(random_state=None), fits_for(random_state=None)] == [1, 1]
    train, test = folds(noise, "seen-speaker")[0]
    assert fits_for(protocol=[(train, test[1:])]) == fits_for(protocol=[(train[1:], test)]) == 1
    one_bit = [noise.clips[0] ^ 1, *noise.clips[1:]]
    assert fits_for(Corpus(one_bit, noise.words, noise.speakers)) == 1
    assert fits_for(Corpus(noise.clips, np.char.upper(noise.words), noise.speakers)) == 1
    for entry in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        entry.write_bytes(entry.read_bytes().replace(b"x", b"y"))
    assert [fits_for(), fits_for()] == [1, 0]


def test_editing_a_method_empties_the_cache_and_rewording_a_claim_does_not(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "lipbook", ignore=shutil.ignore_patterns("__pycache__"))

    def code_digest():
        script = "from lipbook.cache import code_digest; print(code_digest('experiments'))"
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output(
            [sys.executable, "-c", script], env=environment, cwd=tmp_path
        )

    before = code_digest()
    (tmp_path / "lipbook/papers/claims.py").write_text("# reworded")
    assert code_digest() == before
    (tmp_path / "lipbook/features/dynamics.py").write_text("# changed")
    assert code_digest() != before


def test_results_of_other_peoples_code_are_not_kept(noise, monkeypatch):
    @dataclass(eq=False, repr=False)
    class Row(ClipTransformer):
        def transform_clip(self, clip):
            return clip[:, 0]

    model = make_pipeline(Row(), HMMClassifier(2, 1))
    before = evaluate(model, noise)
    monkeypatch.setattr(Row, "transform_clip", lambda self, clip: clip[:, 1])
    assert (evaluate(model, noise).predictions != before.predictions).any()


def test_unknown_names_get_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'global-pca'"):
        recognizer("global_pca")
    with pytest.raises(ValueError, match="Did you mean 'n_states'"):
        recognizer("global-pca", nstates=9)


def test_kept_features_give_the_answers_of_a_plain_fit(small_corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("LIPBOOK_CACHE", str(tmp_path))
    monkeypatch.setattr(outputs, "FASTEST_KEPT", float("inf"))  # keep them however quick they are
    model = recognizer("filter-gaussian", n_iter=1)
    evaluate(model, small_corpus)
    model.set_params(n_iter=2)
    expected = np.empty_like(small_corpus.words)
    for train, test in folds(small_corpus):
        trained = small_corpus.subset(train)
        model.fit(trained.clips, trained.words)
        expected[test] = model.predict(small_corpus.subset(test).clips)

    monkeypatch.delattr(Normalizer, "sketches")  # no clip can be registered now
    result = evaluate(model, small_corpus)
    assert_array_equal(result.predictions, expected[result.test_index])
    with pytest.raises(AttributeError):  # other folds have features of their own
        evaluate(model, small_corpus, n_folds=2)
