import base64
import shlex
import shutil
import subprocess
import sys
from types import SimpleNamespace

import nbformat
import pytest
from bs4 import BeautifulSoup
from tiny import cli, code, logged, prose, snapshot, write_book, write_cells, write_notebook

from lipbook.locations import SHIPPED
from lipbook.publish.edition import with_settings
from lipbook.publish.launch import Chapter
from lipbook.publish.parameters import overrides

FIGURE = (
    '<figure class="lipbook-figure" data-name="../dot">'
    '<img alt="A dot" src="data:image/png;base64,UE5H"></figure>'
)


@pytest.fixture
def book(tmp_path, monkeypatch):
    root = tmp_path / "my book"
    write_book(root, "01_a", "02_b")
    write_notebook(
        root / "notebooks" / "01_a.ipynb",
        logged(tmp_path / "log"),
        code(f"print('states', n_states)\ndisplay({{'text/html': {FIGURE!r}}}, raw=True)"),
        prose("See [the next chapter](02_b.ipynb).\n\n## Exercises"),
        prose("### Exercise 1.1 (derive)", "exercise"),
        prose("**Solution**\n\nForty-two.", "solution"),
    )
    write_notebook(root / "notebooks" / "02_b.ipynb", parameters="seed: int = 0")
    monkeypatch.chdir(root)
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)
    return root


def page(out, name="notebooks/01_a"):
    return BeautifulSoup((out / "html" / f"{name}.html").read_text("utf-8"), "html.parser")


def downloaded(link):
    notebook = nbformat.reads(base64.b64decode(link["href"].partition(",")[2]).decode(), 4)
    nbformat.validate(notebook)
    return notebook


def test_a_build_from_start_to_failure(book, tmp_path):
    out, sources = tmp_path / "out", snapshot(book)
    (out / "html").mkdir(parents=True)
    (out / "html" / "CNAME").write_text("mine")
    command = "build", "--out", out, "-p", "n_states", "7", "--preset", "paper"
    cli(*command)
    assert snapshot(book) == sources
    first = page(out)
    assert "states 7" in first.text
    assert first.select_one("details.solution:not([open]) p").text == "Forty-two."
    assert first.select_one("article a[href='02_b.html']")
    assert not first.select("a[href*='github.com'], a[href*='mybinder']")
    assert "lipbook run 01_a -p n_states 7 --preset paper" in first.select_one(".run-box").text
    stubs, solved = [downloaded(link) for link in first.select("a.notebook")]
    for notebook in (stubs, solved):
        assert "n_states: PositiveInt = 7\n" in notebook.cells[2].source
    assert stubs.cells[-1].source == "*Your answer here.*"
    assert "Forty-two" in solved.cells[-1].source
    assert "corpus synthetic, preset paper" in page(out, "index").text
    assert (out / "figures" / "01_a" / "-dot.png").read_bytes() == b"PNG"

    write_book(book, "01_a")  # a teacher drops a chapter
    cli(*command)
    assert (tmp_path / "log").read_text() == "7\n"
    assert "the next chapter" in page(out).text
    assert not (out / "html" / "notebooks" / "02_b.html").exists()
    assert (out / "html" / "CNAME").read_text() == "mine"

    site = snapshot(out)
    (book / "index.md").write_text("# Front\n\n[A typo](notebooks/01_z.ipynb)")
    assert "01_z" in cli(*command, fails=True).output
    write_notebook(book / "notebooks" / "01_a.ipynb", code("1 / 0"))
    assert "01_a failed in cell 4" in cli(*command, fails=True).output
    assert snapshot(out) == site


def test_a_build_is_refused_before_anything_runs(book, tmp_path):
    assert "Did you mean 'n_states'" in cli("build", "-p", "nstates", "9", fails=True).output
    (book / "_site" / "html").mkdir(parents=True)
    (book / "_site" / "html" / "index.html").write_text("mine")
    assert "in the way of html/index.html" in cli("build", fails=True).output
    write_book(book, "01_a", "03_absent")
    assert "03_absent" in cli("build", fails=True).output
    assert not (tmp_path / "log").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no < in a name")
def test_a_folder_appears_by_name_and_as_text(book, tmp_path, small_corpus, monkeypatch):
    from lipbook.corpus import write_folder

    write_folder(small_corpus.subset([0]), tmp_path / "private" / "<b>")
    monkeypatch.setenv("GITHUB_REPOSITORY", "some/fork")
    monkeypatch.setenv("LIPBOOK_REQUIREMENT", "lipbook==1")
    cli("build", "--only", "a", "--corpus", "../private/<b>", "--framing", "mouth")
    built = page(book / "_site")
    assert "corpus <b>, preset quick" in built.text
    assert not any(b"/private" in content for content in snapshot(book / "_site").values())
    assert not any("/private" in str(downloaded(link)) for link in built.select("a.notebook"))
    assert built.select("a[href*='mybinder.org/v2/gh/some/fork/notebooks']")
    assert built.select("a[href$='/github/some/fork/blob/notebooks/01_a.ipynb']")
    for_colab = nbformat.read(book / "_site" / "colab" / "01_a.ipynb", 4)
    assert "lipbook==1" in for_colab.cells[1].source
    assert (book / "_site" / "colab" / "requirements.txt").read_text() == "lipbook==1\n"


def test_a_download_installs_what_it_lacks_and_fetches_its_corpus(book, monkeypatch):
    monkeypatch.setenv("GITHUB_SERVER_URL", "file:///somewhere")
    monkeypatch.setenv("GITHUB_REPOSITORY", "some/fork")
    monkeypatch.setenv("GITHUB_SHA", "abc")
    chapter = Chapter(SHIPPED, book / "notebooks" / "01_a.ipynb", {"corpus": "grid"})
    _, install, fetch, *_ = nbformat.reads(chapter.notebook(solutions=False).decode(), 4).cells
    calls = []
    shell = SimpleNamespace(run_line_magic=lambda *magic: calls.append(" ".join(magic)))
    monkeypatch.setattr("lipbook.corpus.fetch", calls.append)
    exec(install.source, {"get_ipython": lambda: shell})
    assert calls == []
    with monkeypatch.context() as patch:
        patch.setattr("importlib.util.find_spec", lambda name: None)
        exec(install.source, {"get_ipython": lambda: shell})
    exec(fetch.source, {})
    assert calls == ['pip install --quiet "git+file:///somewhere/some/fork@abc"', "grid"]


def test_the_commands_and_the_notebook_of_an_edition_give_back_its_settings(book):
    path = book / "notebooks" / "01_a.ipynb"
    values = {"words": ["no", "é, <b>"], "flag": False, "tol": None, "label": "it's $HOME"}
    [command] = Chapter(book, path, values).commands()
    words = shlex.split(command)[3:]
    assert overrides(path, dict(zip(words[1::3], words[2::3], strict=True))) == values
    namespace = {}
    for cell in with_settings(nbformat.read(path, 4), values).cells[1:3]:
        exec(cell.source, namespace)
    assert {name: namespace[name] for name in values} == values


def test_plain_jupyter_book(book):
    write_book(book, "01_a")
    script = "from jupyter_book.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", script, "build", ".", "-W", "-n", "-q"], check=True)
    built = page(book / "_build")
    assert "states 5" in built.text
    assert built.select("details.solution")


def test_init_keeps_the_users_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    cli("init", tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"
    (tmp_path / "index.md").write_text("# My course")
    before = snapshot(tmp_path)
    assert "index.md" in cli("init", tmp_path, "--student", fails=True).output
    assert snapshot(tmp_path) == before


def test_a_teachers_own_chapter_and_assignment(book, monkeypatch):
    monkeypatch.setenv("GITHUB_REPOSITORY", "some/course")
    monkeypatch.setenv("LIPBOOK_REQUIREMENT", "lipbook==1")
    write_book(book, "01_a", "03_c")
    plot = "from matplotlib import pyplot\npyplot.plot([1, 2]);"
    question = prose("### Exercise 1 (code)", "exercise")
    check = code("assert Rows.axis == LAST == 2", "check")
    chapter = [
        prose("# A\n\n**You need** [Chapter 2](02_b.ipynb)."),
        code(plot),
        question,
        code("LAST = 2\nclass Rows:\n    axis = LAST", "solution"),
        check,
        code("assert Rows().axis == 2\nprint('SECRET')", "hidden-check"),
    ]
    assignment = [
        prose("# C", "assignment"),
        question,
        code("LAST = 2\nclass Rows:\n    axis = LAST\n    word = 'SECRET'", "solution"),
        check,
        code(f"print(Rows.word)\n{plot}"),
        prose("SECRET", "solution"),
    ]
    write_cells(book / "notebooks" / "01_a.ipynb", chapter)
    write_cells(book / "notebooks" / "03_c.ipynb", assignment)
    assert "“You need” names 02_b" in cli("build").output
    out = book / "_site"
    assert page(out).select("div.live") and "word = ..." in page(out, "notebooks/03_c").text
    [figure] = snapshot(out / "figures").items()
    assert figure[0] == out / "figures/01_a/figure-1.png" and figure[1].startswith(b"\x89PNG")
    links = page(out).select("a.notebook") + page(out, "notebooks/03_c").select("a.notebook")
    assert len(links) == 3 and not any("SECRET" in str(downloaded(link)) for link in links)
    for path, content in snapshot(out).items():
        assert "_static" in path.parts or b"secret" not in content.lower(), path


def test_the_wheel_carries_the_book(tmp_path, monkeypatch):
    wheels = pytest.importorskip("hatchling.builders.wheel")
    [wheel] = wheels.WheelBuilder(str(SHIPPED)).build(
        directory=str(tmp_path), versions=["standard"]
    )
    shutil.unpack_archive(wheel, tmp_path / "installed", "zip")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "installed"))
    script = "import lipbook.cli as cli; assert 'installed' in cli.__file__; cli.main()"
    command = [sys.executable, "-c", script, "init", "course", "--student"]
    subprocess.run(command, cwd=tmp_path, check=True)
    copied = {path.relative_to(tmp_path / "course") for path in snapshot(tmp_path / "course")}
    sources = [*SHIPPED.glob("notebooks/*.ipynb"), *SHIPPED.glob("book/*.md"), SHIPPED / "_toc.yml"]
    assert {path.relative_to(SHIPPED) for path in sources} <= copied
    assert (tmp_path / "installed" / "lipbook" / "publish" / "static" / "lipbook.css").is_file()
    assert not any(
        '"solution"' in path.read_text("utf-8") for path in tmp_path.glob("course/*/*.ipynb")
    )
