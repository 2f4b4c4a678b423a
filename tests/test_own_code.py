"""A recognizer named as module:Class."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from tiny import cli

import lipbook
from lipbook.corpus import load_corpus, write_arrays
from lipbook.locations import SHIPPED

MINE = """
from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import lipbook
from lipbook.experiments.base import Recognizer
from lipbook.features.base import ClipTransformer
from lipbook.features.spectral import Shrink
from own_helper import ROWS, STATES

print("noise that must not spoil the JSON")


class Rows(ClipTransformer):
    def transform_clip(self, clip):
        return clip[:, ROWS].mean(axis=2)


@dataclass(kw_only=True, eq=False, repr=False)
class Profile(Recognizer):
    def feature_steps(self):
        return [Shrink(), Rows()]


class Plain:
    def __init__(self, k, flip=False, name="a", shape=None, rate: float = 1):
        self.k = k

    def fit(self, clips, words):
        self.word = words[1 // self.k]

    def predict(self, clips):
        return [self.word] * len(clips)


def spread(clips):
    return np.array([clip.std(axis=0).ravel() for clip in clips])


def nearest(k=1):
    return make_pipeline(FunctionTransformer(spread), KNeighborsClassifier(k))


def tuned(**options):
    return lipbook.recognizer("dct", n_states=STATES, **options)


ready = nearest()
three = 3
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, small_corpus):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    write_arrays(small_corpus, tmp_path / "clips.npz")
    write("own.py", MINE)
    write("own_helper.py", "ROWS = [0]\nSTATES = 1")
    yield
    forget()


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def forget():
    """As a new command would."""
    for name in [name for name in sys.modules if name.startswith(("own", "mine"))]:
        del sys.modules[name]


def evaluate(*arguments, fails=False):
    return cli("evaluate", *arguments, "--corpus", "clips.npz", "--folds", 2, "--json", fails=fails)


def figures(*arguments):
    return json.loads(evaluate(*arguments).stdout)


@pytest.mark.parametrize("name", ["Profile", "tuned"])
def test_an_edit_to_an_imported_module_is_never_answered_from_the_cache(name, small_corpus):
    before = figures(f"own:{name}")["by_speaker"]
    status = Path("own_helper.py").stat()
    write("own_helper.py", "ROWS = [8]\nSTATES = 5")  # of the same size, and at the same time
    os.utime("own_helper.py", ns=(status.st_atime_ns, status.st_mtime_ns))
    forget()
    after = figures(f"own:{name}")["by_speaker"]
    model = getattr(sys.modules["own"], name)()
    held_out = small_corpus.select(speakers=["s01"])
    others = small_corpus.select(speakers=["s02", "s04"])
    said = model.fit(others.clips, others.words).predict(held_out.clips)
    assert after != before and after["s01"] == (said == held_out.words).mean()


def test_every_way_to_name_a_pipeline_gives_the_same_scores():
    write("own_package/models.py", MINE)
    nested = "kneighborsclassifier__n_neighbors=1,7"
    scores = []
    for name, axis in [
        ("own:nearest", "k=1,7"),
        ("own:ready", nested),
        ("own_package.models:nearest", nested),
        ("own.py:nearest", "k=1,7"),
    ]:
        scores.append([point["by_speaker"] for point in figures(name, "-g", axis)["points"]])
    assert scores == [scores[0]] * 4 and scores[0][0] != scores[0][1]


def test_values_with_no_annotation_are_what_they_look_like():
    texts = {"k": "2", "flip": "no", "name": "01", "shape": "[3, true, x]", "rate": "2"}
    options = [word for pair in texts.items() for word in ("-p", *pair)]
    expected = {"flip": False, "k": 2, "name": "01", "rate": 2.0, "shape": [3, True, "x"]}
    assert repr(figures("own:Plain", *options)["parameters"]) == repr(expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["owm:Profile"], "no module 'owm'"),
        (["own:Profil"], "no 'Profil' in .*own.py, which has Rows, Profile, "),
        (["own:"], "expected module:Class"),
        (["own.Profile"], "your own as module:Class"),
        (["own:three"], "expected a class"),
        (["own:Rows"], "with fit and predict"),
        (["own:Plain"], "give -p k VALUE"),
        (["own:Plain", "-p", "k", "0"], r"own.py\", line \d+, in fit\n.*1 // self.k"),
        (["own:nearest", "-g", "k=1,0"], "'n_neighbors' parameter"),
        (["own_broken:X"], "line 1.*\n.*import absent\n(.*\n)?ModuleNotFoundError"),
        (["own_garbled:X"], "SyntaxError"),
    ],
)
def test_an_error_names_its_cause(arguments, message, monkeypatch):
    monkeypatch.setenv("LIPBOOK_JOBS", "2")  # the folds fail in other threads
    write("own_broken.py", "import absent")
    write("own_garbled.py", "def f(:")
    assert re.search(message, evaluate(*arguments, fails=True).output)


def test_train_takes_what_a_model_file_can_hold():
    cli("train", "own:tuned", "--corpus", "clips.npz", "-p", "n_components", 5, "--out", "m")
    assert repr(lipbook.load_model("m").recognizer) == "DCT(n_components=5, n_states=1)"
    refused = cli("train", "own:Profile", "--corpus", "missing", "--out", "n", fails=True)
    assert "Profile cannot be saved" in refused.output


def test_the_manuals_recipes_run(monkeypatch):
    """On a few drawn clips for every corpus, since only the recipes' code is at stake."""

    def load_small(corpus, words=None, **options):
        speakers = ["s04", "s05"] if corpus == "grid" else ["s01", "s02", "s03"]
        return load_corpus("synthetic", speakers=speakers, synthetic={"n_speakers": 5})

    monkeypatch.setattr(lipbook, "load_corpus", load_small, raising=False)
    page = (SHIPPED / "book" / "experiments.md").read_text(encoding="utf-8")
    for language, block in re.findall(r"^```(python|bash)\n(.*?)^```", page, re.DOTALL | re.M):
        if block.startswith("# mine.py"):
            write("mine.py", block)
        elif language == "python":
            exec(block, {})
        else:
            for line in block.splitlines():
                assert cli(*line.split()[1:]).output
    assert {"curve.png", "confusion.png"} <= {path.name for path in Path().iterdir()}
