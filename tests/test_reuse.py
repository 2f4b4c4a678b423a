"""An executed notebook is reused only while nothing that it read, or might read, has changed."""

import os

import pytest
from tiny import PARAMETERS, cli, code, logged, results, write_notebook

from lipbook.publish import folders
from lipbook.publish.surroundings import MOST_NAMES, surroundings


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_whatever_a_notebook_reads_makes_it_run_again(tmp_path):
    home = tmp_path / "in"
    write(home / "package" / "inner" / "step.py", "n = 1")
    write(tmp_path / "installed" / "recognizer.py", "n = 1")
    write(tmp_path / "far" / "1.txt", "1")
    write(home / "data" / "opened elsewhere.h5")
    write(tmp_path / "records" / "grid" / "row.json")
    reads = """import sys, pathlib
sys.path.append('../installed')
import recognizer, package.inner.step as step
far = sum(int(path.read_text()) for path in pathlib.Path('../far').glob('*.txt'))"""
    cells = code(reads), results("{'n': step.n + recognizer.n + far}")
    path = write_notebook(home / "x.ipynb", *cells, parameters="results: str | None = None")
    command = "run", path, "-p", "results", "records"
    assert "n: 3\n" in cli(*command).output

    for name, text, total in [
        ("in/package/inner/step.py", "n = 10", 12),
        ("installed/recognizer.py", "n = 10", 21),
        ("far/1.txt", "2", 22),
        ("far/2.txt", "5", 27),
        ("in/data/opened elsewhere.h5", "edited", 27),
        ("records/grid/row.json", "edited", 27),
        ("book/results/grid/row.json", "new", 27),
    ]:
        assert "Reusing" in cli(*command).output
        write(tmp_path / name, text)
        output = cli(*command).output
        assert "Reusing" not in output, name
        assert f"n: {total}\n" in output


def test_a_runs_own_output_does_not_make_it_run_again(tmp_path, monkeypatch):
    monkeypatch.setenv("LIPBOOK_CACHE", str(tmp_path))
    saves = """import pathlib, tempfile, os
pathlib.Path(f'{n_states}.txt').write_text('1')
pathlib.Path(f'{n_states}.txt').read_text()
with tempfile.TemporaryDirectory() as scratch:
    os.listdir(scratch)"""
    path = write_notebook(tmp_path / "x.ipynb", logged("log"), code(saves), results("{'n': 1}"))
    for out in "first", "second":
        cli("sweep", path, "-g", "n_states=1,2", "--out", out)
    cli("run", path, "-p", "n_states", "1")
    write(tmp_path / "other.ipynb")
    cli("run", path, "-p", "n_states", "1", "--out", "saved.ipynb")
    assert sorted((tmp_path / "log").read_text().split()) == ["1", "2"]


def test_a_file_edited_during_the_run_makes_it_run_again(tmp_path):
    write(tmp_path / "count.txt", "1")
    counts = """import pathlib
n = int(pathlib.Path('../count.txt').read_text())
pathlib.Path('../count.txt').write_text(str(n + 1))"""
    path = write_notebook(tmp_path / "in" / "x.ipynb", code(counts), results("{'n': n}"))
    assert "n: 1\n" in cli("run", path).output
    assert "n: 2\n" in cli("run", path).output


def test_force_recomputes_the_notebook_and_what_it_had_cached(tmp_path):
    draws = """import os
from lipbook import cache
key = cache.digest(label)
cache.store(key, cache.load(key) or os.urandom(8).hex())"""
    parameters = PARAMETERS.replace('"plain"', repr(tmp_path.name))
    cells = code(draws), results("{'drawn': cache.load(key)}")
    path = write_notebook(tmp_path / "x.ipynb", *cells, parameters=parameters)
    first = cli("run", path).stdout
    forced = cli("run", path, "--force").stdout
    assert forced != first
    assert cli("run", path).stdout == forced
    assert all("--force" in cli(name, "--help").output for name in ("build", "sweep"))


def test_tools_folders_and_huge_ones_are_passed_over(tmp_path):
    for name in ".git/HEAD", "env/pyvenv.cfg", "env/lib/a.py", "__pycache__/a.pyc", "a/b/mine.csv":
        write(tmp_path / name)
    folders.install(tmp_path / "_site", {"html/index.html": b""})
    (tmp_path / "frames").mkdir()
    for number in range(MOST_NAMES + 1):
        (tmp_path / "frames" / str(number)).touch()
    settings = {"separator": "/", "text": ["x" * 5000, "a\0b"], "n": 1}
    assert list(surroundings(tmp_path, settings)) == [str(tmp_path / "a" / "b" / "mine.csv")]


@pytest.mark.skipif(os.name != "posix", reason="needs links, and the time of a file's last change")
def test_a_link_in_a_circle_and_an_edit_that_keeps_size_and_time(tmp_path):
    data = write(tmp_path / "data.txt", "1")
    (tmp_path / "again").symlink_to(tmp_path)
    os.utime(data, (1e9, 1e9))
    before = surroundings(tmp_path, {})
    write(data, "2")
    os.utime(data, (1e9, 1e9))
    assert surroundings(tmp_path, {}) != before
