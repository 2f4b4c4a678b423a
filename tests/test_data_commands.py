"""`lipbook corpus`, and the options that say how a folder is to be read."""

import json

import nbformat
import pytest
from click.testing import CliRunner
from filming import film, scene, speaking

import lipbook
from lipbook.cli import main
from lipbook.corpus import write_folder


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def untidy(tmp_path, small_corpus):
    """A class laid out by word, in which one take is empty."""
    right = small_corpus.select(words=["one", "two"])
    write_folder(lipbook.Corpus(right.clips, right.speakers, right.words), tmp_path / "class")
    (tmp_path / "class/one/s01/3.mp4").touch()
    return ["--corpus", "class", "--framing", "mouth", "--levels", "word/speaker", "--skip-bad"]


def cli(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_the_sheet_is_drawn_despite_a_faceless_take(tmp_path):
    film(tmp_path / "class/a/one/1.mp4", [scene(opening=n) for n in speaking(2, 2)])
    film(tmp_path / "class/a/one/2.mp4", [0 * scene()] * 5)
    stopped = cli("corpus", "class", "--save", "class.npz")
    assert stopped.exit_code == 1
    assert "a/one/2.mp4: no face was found" in stopped.output
    assert "--skip-bad" in stopped.output
    assert (tmp_path / "_runs/class-contact.png").read_bytes().startswith(b"\x89PNG")
    assert not (tmp_path / "class.npz").exists()

    assert cli("corpus", "class", "--skip-bad", "--save", "class.npz").exit_code == 0
    assert "a/one/2.mp4: left out" in cli("corpus", "class.npz").output


def test_saving_never_replaces_the_users_own_arrays(tmp_path):
    (tmp_path / "mine.npz").write_text("keep")
    assert cli("corpus", "synthetic", "--save", "mine.npz").exit_code == 1
    assert (tmp_path / "mine.npz").read_text() == "keep"


def test_a_name_that_no_font_can_draw_is_numbered_and_explained(tmp_path, small_corpus):
    word = "\U00013000\U00013001"  # hieroglyphs, which none of the book's fonts has
    write_folder(lipbook.Corpus(small_corpus.clips[:2], [word, "Zoë"], ["a", "a"]), "class")
    output = cli("corpus", "class", "--framing", "mouth").output
    assert f"#1 is {word}" in output
    assert "#2" not in output


def test_evaluate_goes_on_without_a_bad_take_and_says_so(untidy):
    assert "--skip-bad" in cli("evaluate", "dct", *untidy[:-1]).output
    result = cli("evaluate", "dct", *untidy, "-p", "n_components", "5", "--json")
    assert json.loads(result.stdout)["problems"] == ["one/s01/3.mp4: left out (is empty)"]


@pytest.mark.parametrize("cache", ["cache", "class/one/s01/3.mp4"])  # a file cannot hold a cache
def test_a_chapter_reads_the_same_clips_and_run_prints_their_problems(
    tmp_path, monkeypatch, untidy, cache
):
    monkeypatch.setenv("LIPBOOK_CACHE", cache)
    parameters = 'corpus: str = "synthetic"  # Which\nframing: str = "face"  # How'
    load = "import lipbook\nprint(lipbook.load_corpus(corpus, framing))"
    cells = [nbformat.v4.new_code_cell(source) for source in (parameters, load)]
    cells[0].metadata["tags"] = ["parameters"]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), "mine.ipynb")
    result = cli("run", "mine.ipynb", *untidy)
    assert result.output.count("one/s01/3.mp4: left out (is empty)") == 1
    assert "'class': clips=16, speakers=4, words=2" in (tmp_path / "_runs/mine.ipynb").read_text()
