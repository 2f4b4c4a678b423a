import json
import shutil
import subprocess
import sys
from typing import Annotated, get_args

import pytest
from pydantic import Field
from tiny import cli, code, write_book, write_notebook

import lipbook
from lipbook import choices
from lipbook.cli.options import read_file
from lipbook.features import filters, gabor
from lipbook.hmm import boosting
from lipbook.locations import SHIPPED
from lipbook.publish.declarations import Parameter, declared
from lipbook.publish.parameters import overrides
from lipbook.publish.reference import parameter_lists
from lipbook.publish.sources import find_page


@pytest.fixture
def chapter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_notebook(tmp_path / "tiny.ipynb", code("open('ran', 'w').close()"))


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("flag", "false", False),
        ("grid", "[5,7]", [5, 7]),
        ("grid", "5,7", [5, 7]),
        ("grid", "5", [5]),
        ("grid", "None", None),
        ("words", "~", None),
        ("words", "one, two,", ["one", "two"]),
        ("tol", "1e-3", 0.001),
        ("words", "[no, on, 01]", ["no", "on", "01"]),
        ("words", "<b>,$x_1$,=1+1,你好", ["<b>", "$x_1$", "=1+1", "你好"]),
        ("label", "007", "007"),
        ("label", "None", "None"),
        ("shape", "[3,4]", (3, 4)),
        ("order", "2", 2),
    ],
)
def test_text_takes_the_declared_type(chapter, name, text, value):
    assert repr(overrides(chapter, {name: text})) == repr({name: value})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("nstates", "9", "Did you mean 'n_states'"),
        ("n_states", "0", "n_states='0': Input should be greater than 0"),
        ("n_states", "2.5", "integer"),
        ("n_states", "True", "integer"),
        ("tol", "nan", "finite"),
        ("grid", "[5,x]", "integer"),
        ("preset", "slow", "'quick' or 'paper'"),
        ("corpus", "avleters", "Did you mean 'avletters'"),
    ],
)
def test_bad_parameters_are_refused_before_anything_runs(chapter, name, text, message):
    assert message in cli("run", chapter, "-p", name, text, fails=True).output
    assert list(chapter.parent.iterdir()) == [chapter]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_parameter_file_as_windows_saves_it(chapter, encoding):
    file = chapter.with_name("my run.yml")
    file.write_bytes("words:\r\n- no\r\n- café\r\nflag: FALSE  # off\r\n".encode(encoding))
    assert overrides(chapter, read_file(file)) == {"words": ["no", "café"], "flag": False}


def test_a_broken_parameter_file_is_named_with_its_line(chapter):
    chapter.with_name("run.yml").write_text("flag: true\n\tn_states: 3\n")
    assert '"run.yml", line 2' in cli("run", chapter, "-f", "run.yml", fails=True).output


@pytest.mark.parametrize(
    ("text", "message"),
    [("1e9", "less than or equal to 10000"), ("1e400", "finite"), ("[" * 2000, "integer")],
    ids=["1e9", "1e400", "brackets"],
)
def test_an_absurd_size_is_refused_before_a_chapter_runs(text, message):
    assert message in cli("run", "hmm", "-p", "n_iter", text, fails=True).output


def test_a_key_given_twice_is_named_with_both_lines(chapter):
    chapter.with_name("run.yml").write_text("n_states: 3\nflag: true\n'n_states': 4\n")
    output = cli("run", chapter, "-f", "run.yml", fails=True).output
    assert "'n_states' is given twice: on line 1" in output
    assert '"run.yml", line 3' in output


def test_a_key_given_twice_in_the_contents_stops_a_build(chapter):
    write_book(chapter.parent)
    chapter.with_name("_toc.yml").write_text("root: index\nchapters: []\nchapters: []\n")
    assert "'chapters' is given twice" in cli("build", fails=True).output


def test_a_file_is_not_written_under_another_formats_name(chapter):
    assert "ends in .ipynb" in cli("run", chapter, "--out", "a.html", fails=True).output
    assert "ends in .png" in cli("corpus", "synthetic", "--out", "a.pdf", fails=True).output
    assert list(chapter.parent.iterdir()) == [chapter]


def test_a_derived_default_is_refused(tmp_path):
    path = write_notebook(tmp_path / "x.ipynb", parameters="a: int = 1\nb: int = 2 * a")
    with pytest.raises(ValueError, match="x.ipynb: the parameters cell must hold only"):
        declared(path)


def test_help_lists_type_default_and_meaning(chapter):
    listing = cli("run", chapter, "--help").output
    assert "n_states: PositiveInt = 5\n      States in each word's model" in listing
    assert "CHAPTER" in cli("run", "--help").output


@pytest.mark.parametrize(
    ("source", "meanings"),
    [
        ("a: int = 1  # Beside", ["Beside"]),
        ("# Above, on\n#\n# two lines\na: int = 1", ["Above, on two lines"]),
        ("# Above\na: int = 1  # beside", ["Above; beside"]),
        ("a: int = 1  # Mine\nb: int = 2\n\n# Yours\nc: int = 3", ["Mine", "", "Yours"]),
        ('a: str = "#ff0000"\nb: str = "é # 2"  # Take #2', ["", "Take #2"]),
        ('a: str = """\n# text\n"""\nb: int = 1', ["", ""]),
        ("a: list[int] = [\n    1,  # an item\n]  # The list", ["The list"]),
    ],
)
def test_help_is_a_comment_above_or_beside(tmp_path, source, meanings):
    path = write_notebook(tmp_path / "x.ipynb", parameters=source)
    assert [parameter.meaning for parameter in declared(path).values()] == meanings


@pytest.mark.parametrize(
    ("kind", "allowed"),
    [
        (list[choices.Scaling] | None, "one of 'pooled', 'centered'"),
        (choices.LearningRate | None, "above 0 and at most 1"),
        (Annotated[float, Field(ge=0, lt=4)], "at least 0 and below 4"),
        (list[str], ""),
    ],
)
def test_choices_and_ranges_are_put_into_words(kind, allowed):
    assert Parameter(kind, "Alias", None, "").allowed == allowed


def test_help_and_the_parameters_page_spell_out_an_alias(tmp_path):
    write_book(tmp_path, "10_boosting")
    (tmp_path / "notebooks").mkdir()
    shutil.copy(find_page("boosting", SHIPPED), tmp_path / "notebooks")
    for listing in cli("run", "boosting", "--help").output, parameter_lists(tmp_path, None):
        assert "Allowed: one of 'samme', 'm1'" in listing
        assert "Allowed: at least 1 and at most 160" in listing


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("f", "1", "greater than 1"),
        ("learning_rate", "1.5", "less than or equal to 1"),
        ("n_iter", "1e9", "n_iter='1e9'"),
        ("n_states", "257", "less than or equal to 256"),
        ("protocol_grid", "unseen", "'unseen-speaker' or 'seen-speaker'"),
    ],
)
def test_an_alias_is_checked(name, text, message):
    with pytest.raises(ValueError, match=message):
        overrides(find_page("baselines", SHIPPED), {name: text})


def test_the_aliases_offer_what_the_methods_implement():
    assert set(get_args(choices.FilterBorder)) == set(filters.BORDERS)
    assert set(get_args(choices.GaborBorder)) == {*gabor.BORDERS, "neighbors"}
    assert set(get_args(choices.BoostingRule)) == set(boosting.RULES)


def test_the_aliases_import_nothing_heavy():
    script = "import sys, lipbook.choices; print({'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_chapters_are_found_with_or_without_their_number():
    assert cli("run", "hmm", "--help").output == cli("run", "03_hmm", "--help").output
    assert cli("run", "3", "--help").output == cli("run", "03_hmm", "--help").output
    assert "Did you mean '03_hmm'" in cli("run", "03_hmn", fails=True).output


def test_help_imports_nothing_heavy():
    script = "import sys, lipbook.cli; print({'numpy', 'yaml', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_evaluate_agrees_with_the_library(small_corpus):
    speakers = sorted(set(small_corpus.speakers))
    options = "--speakers", ",".join(speakers), "-p", "deltas", "false", "-p", "n_states", "3"
    printed = json.loads(cli("evaluate", "dct", *options, "--json").stdout)
    data = lipbook.load_corpus("synthetic", speakers=speakers)
    result = lipbook.evaluate(lipbook.recognizer("dct", deltas=False, n_states=3), data)
    assert printed["parameters"]["deltas"] is False
    assert printed["accuracy"] == result.accuracy
    assert f"Accuracy {result.accuracy:.1%}" in cli("evaluate", "dct", *options).output


@pytest.mark.parametrize(
    ("recognizer", "name", "value", "message"),
    [
        ("dct", "nstates", "9", "Did you mean 'n_states'"),
        ("dct", "n_states", "0", "n_states=0: expected a whole number"),
        ("dct", "n_iter", "1e9", "n_iter=1000000000: expected a whole number from 0 to 10000"),
        ("multistream", "n_realign", "1e9", "expected a whole number from 0 to 1000"),
        ("global-pca", "n_components", "5000", "n_components=5000: expected a whole number from 1"),
        ("gabor-boost", "n_rounds", "161", "n_rounds=161: expected a whole number from 1 to 160"),
    ],
)
def test_evaluate_gives_the_value_and_its_range(recognizer, name, value, message):
    options = "--speakers", "s01,s02", "-p", name, value
    assert message in cli("evaluate", recognizer, *options, fails=True).output
