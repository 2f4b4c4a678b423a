"""`lipbook evaluate -g`, and which of a chapter's numbers a sweep plots."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from tiny import cli

import lipbook
from lipbook import plots
from lipbook.corpus import write_arrays
from lipbook.experiments import Result, evaluate_many, score_table, statistics
from lipbook.features.spectral import FramePCA
from lipbook.plots.sweeps import sweep_panels
from lipbook.publish.sweep_report import Outcome, chapter_plot, worth_a_panel
from lipbook.scores import Score, gather

DCT = "evaluate", "dct", "--corpus", "clips.npz", "-p", "n_components", "6"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch, small_corpus):
    monkeypatch.chdir(tmp_path)
    write_arrays(small_corpus, tmp_path / "clips.npz")


def table(folder):
    with Path(folder, "results.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_each_point_scores_as_it_would_alone(small_corpus):
    axes = "-g", "n_states=2,4", "-g", "deltas=true,false"
    found = json.loads(cli(*DCT, "-p", "n_states", 9, *axes, "--folds", 2, "--json").stdout)
    assert found["parameters"]["n_components"] == 6 and "n_states" not in found["parameters"]
    assert [list(entry["point"].values()) for entry in found["points"]] == [
        [2, True],
        [2, False],
        [4, True],
        [4, False],
    ]

    def alone(point):
        model = lipbook.recognizer("dct", n_components=6, **point)
        return lipbook.evaluate(model, small_corpus, n_folds=2)

    best = alone(found["best_on_test"])
    for entry, row in zip(found["points"], table("_sweeps/dct"), strict=True):
        result = alone(entry["point"])
        assert entry["accuracy"] == float(row["accuracy"]) == result.accuracy <= best.accuracy
        assert (float(row["accuracy_low"]), float(row["accuracy_high"])) == result.interval()
        if entry["point"] != found["best_on_test"]:
            difference = statistics.paired(result, best)
            assert entry["minus_best_interval"] == [difference.low, difference.high]
    assert "optimistic" in found["warning"] and "--inner-folds" in found["warning"]
    Image.open(found["plot"]).verify()


def test_points_share_their_features_and_inner_folds_choose(small_corpus, monkeypatch, tmp_path):
    monkeypatch.setenv("LIPBOOK_CACHE", str(tmp_path / "cache"))
    fits, fit = [], FramePCA.fit
    monkeypatch.setattr(FramePCA, "fit", lambda *args: fits.append(1) or fit(*args))
    output = cli(*DCT, "-g", "n_states=1,2,4", "--folds", 2, "--inner-folds", 2).output
    assert len(fits) == 2  # one a fold
    models = {n: lipbook.recognizer("dct", n_components=6, n_states=n) for n in (1, 2, 4)}
    clean = statistics.best_on_inner(evaluate_many(models, small_corpus, inner_folds=2, n_folds=2))
    assert f"score to report: {clean.accuracy:.1%}" in output


@pytest.mark.parametrize(
    ("name", "axes", "message"),
    [
        ("dct", ["n_states=3,0"], "n_states=0: expected"),
        ("dct", ["random_state=1,-1"], "random_state=-1: expected"),
        ("dct", ["n_states=3,x"], "integer"),
        ("dct", ["n_states=3,03"], "same value twice"),
        ("dct", ["nstates=3"], "Did you mean 'n_states'"),
        ("dct", ["corpus=a,b"], "cannot be an axis"),
        ("dct", [f"{name}=" + ",".join("1" * 100) for name in "abcdef"], "from 1 to 1000"),
        ("filter-gaussian", ["sigma=1,99"], "at most 20"),
        ("filter-pca", ["border=zero,nope"], "Unknown border"),
        ("gabor-boost", ["f=2,9"], "at most 4"),
        ("multistream", ["streams=[pixels],[pixels,sound]"], "Unknown stream"),
        ("sentence-hmm", ["grammar=loop,nope"], "nope"),
    ],
)
def test_a_bad_grid_is_refused_before_the_corpus_is_read(name, axes, message):
    options = [word for axis in axes for word in ("-g", axis)]
    assert message in cli("evaluate", name, "--corpus", "missing", *options, fails=True).output
    assert not Path("_sweeps").exists()


def test_the_users_files_stay_and_our_own_are_replaced():
    command = *DCT, "--protocol", "seen-speaker", "--out", "out", "-g"
    cli(*command, "n_states=2,3")
    assert "optimistic" not in cli(*command, "n_states=4").output
    assert [row["n_states"] for row in table("out")] == ["4"]
    Path("out/results.csv").write_text("my notes", encoding="utf-8")
    assert "Nothing was written" in cli(*command, "n_states=2,3", fails=True).output
    assert Path("out/results.csv").read_text(encoding="utf-8") == "my notes"


@pytest.mark.filterwarnings("ignore::lipbook.experiments.ScoreWarning")
def test_a_grid_of_sentence_models():
    options = "-p", "streams", "pixels", "-p", "n_iter", 1, "-g", "grammar=slots,loop", "--json"
    with pytest.MonkeyPatch.context() as patch:
        few = lipbook.load_sentences("synthetic", n_sentences=12)
        patch.setattr(lipbook, "load_sentences", lambda: few, raising=False)
        found = json.loads(cli("evaluate", "sentence-hmm", *options).stdout)
    model = lipbook.SentenceHMM(streams=["pixels"], n_iter=1, grammar="loop")
    assert found["points"][1]["interval"] == list(lipbook.evaluate(model, few).interval())
    assert list(table("_sweeps/sentence-hmm")[0])[1:] == [
        "accuracy",
        "accuracy_low",
        "accuracy_high",
    ]


def result_of(right):
    """Four speakers with two clips each."""
    words = np.array(["a"] * 8)
    predictions = np.where(right, "a", "b")
    return Result(np.arange(8), predictions, words, np.repeat(list("wxyz"), 2), np.zeros(8))


def test_a_score_table_by_hand():
    results = {"half": result_of([1, 0] * 4), "most": result_of([1, 0, 1, 0, 1, 1, 1, 1])}
    found = score_table(results, against="half")
    assert found["accuracy"].tolist() == [0.5, 0.75]
    # The speakers gain 0, 0, 1/2 and 1/2, whose s.e.m. is below the least error, sqrt(2) / 8.
    assert found.loc["most", "difference_high"] == pytest.approx(0.25 + 3.1824 * 2**0.5 / 8, 1e-4)
    with pytest.raises(ValueError, match="against='all'"):
        score_table(results, against="all")


def test_a_headline_brings_intervals_after_the_plain_numbers(monkeypatch):
    shown = []
    monkeypatch.setattr("IPython.display.display", lambda bundle, **_: shown.append(bundle))
    result = result_of([1, 0, 1, 0, 1, 1, 1, 1])
    gain = statistics.Difference(0.1, -0.2, 0.4, p=0.5)
    plots.headline({"accuracy": result, "n": 8, "gain": gain})
    numbers = shown[0]["application/json"]
    assert list(numbers.items())[:3] == [("accuracy", 0.75), ("n", 8), ("gain", 0.1)]
    assert gather(numbers) == {
        "accuracy": Score(0.75, *result.interval()),
        "n": Score(8),
        "gain": Score(0.1, -0.2, 0.4),
    }


def outcomes(**columns):
    rows = zip(*columns.values(), strict=True)
    return [Outcome({"x": x}, dict(zip(columns, row, strict=True))) for x, row in enumerate(rows)]


def test_only_measurements_that_change_get_a_panel():
    dull = {"fixed": [0.5, 0.5], "gap": [1e-14, 3e-13], "sem": [0.1, 0.2], "name": ["a", "b"]}
    accuracy = {"accuracy": [0.5, 0.7], "accuracy_low": [0.4, 0.5], "accuracy_high": [0.6, 0.9]}
    panels = worth_a_panel(outcomes(**dull, clips=[8, 9], loss=[2.0, 1.0], **accuracy))
    assert list(panels) == ["accuracy", "loss"]
    assert list(worth_a_panel(outcomes(**dull, clips=[8, 9]))) == ["clips"]
    assert list(worth_a_panel(outcomes(fixed=[0.5, 0.5], clips=[8, 8]))) == ["fixed"]
    assert chapter_plot(outcomes(name=["a", "b"])).startswith(b"\x89PNG")


def test_the_plot_sorts_numbers_and_leaves_a_gap_for_a_failed_point():
    points = [{"n": 7}, {"n": 3}, {"n": 5}]
    fig = sweep_panels(points, {"score": [Score(0.7, 0.6, 0.9), Score(0.3, 0.1, 0.4), Score(None)]})
    [ax] = fig.axes
    assert [label.get_text() for label in ax.get_xticklabels()] == ["3", "5", "7"]
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), [0.3, np.nan, 0.7])
    bars = [bar.tolist() for bar in ax.collections[0].get_segments() if len(bar)]
    assert bars == [[[0, 0.1], [0, 0.4]], [[2, 0.6], [2, 0.9]]]


def test_a_logarithmic_curve_has_plain_ticks_however_it_is_saved():
    curve = dict.fromkeys([1, 2, 8], result_of([1, 0] * 4))
    fig = plots.accuracy_curves({"": curve}, "speakers", log=True)
    fig.savefig("curve.png")
    labels = [label.get_text() for label in fig.axes[0].get_xticklabels(which="both")]
    assert [label for label in labels if label] == ["1", "2", "8"]
