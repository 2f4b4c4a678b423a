import json
import sys

import nbformat
import numpy as np
import pytest
from PIL import Image
from tiny import cli, code, logged, prose, results, snapshot, write_notebook

from lipbook import cache
from lipbook.cli.options import Fingerprints
from lipbook.publish import execute, folders, jobs
from lipbook.publish.student import student_edition

SOLUTION = '''# Solution
import math

SECRET = 2


def double(x):
    """Twice x."""
    return SECRET * x'''


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_run_uses_this_interpreter_and_is_reused(tmp_path, monkeypatch):
    impostor = tmp_path / "jupyter" / "kernels" / "python3"
    impostor.mkdir(parents=True)
    spec = {"argv": ["false"], "display_name": "Other", "language": "python"}
    (impostor / "kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    monkeypatch.setenv("LIPBOOK_CACHE", "cache")
    same_cache = code(
        "import os\nassert os.environ['LIPBOOK_CACHE'] == os.path.realpath('../cache')"
    )
    report = results("{'python': __import__('sys').executable, 'got': repr((flag, shape, label))}")
    path = write_notebook(
        tmp_path / "in" / "{x}.ipynb", logged(tmp_path / "log"), same_cache, report
    )
    label = "a'b\"\n{c}\\"
    (tmp_path / "p.yml").write_text("flag: no\nshape: [9, 9]")
    command = "run", path, "-f", "p.yml", "-p", "shape", "3,4", "-p", "label", label
    cli(*command)
    cli(*command)
    assert (tmp_path / "log").read_text() == "5\n"
    notebook = nbformat.read("_runs/{x}.ipynb", 4)
    nbformat.validate(notebook)
    expected = {"python": sys.executable, "got": repr((False, (3, 4), label))}
    assert execute.headline(notebook) == expected


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("import os; os._exit(1)", "Kernel died"),
        ("raise SystemExit", "SystemExit"),
    ],
)
def test_a_failure_names_chapter_and_cell(tmp_path, source, message):
    path = write_notebook(tmp_path / "bad.ipynb", code("x = 1"), code(source), code("x"))
    output = cli("run", path, "-p", "flag", "no", fails=True).output
    assert "bad failed in cell 5" in output
    assert message in output


def test_a_notebooks_key_covers_its_source_parameters_corpus_and_library(tmp_path, monkeypatch):
    path = write_notebook(tmp_path / "notebooks" / "a.ipynb")
    frames = tmp_path / "clips" / "s1" / "one" / "1"
    frames.mkdir(parents=True)
    pixels = np.random.default_rng(0).integers(0, 255, (4, 24, 32), dtype=np.uint8)
    for number, frame in enumerate(pixels[:3], 1):
        Image.fromarray(frame).save(frames / f"{number}.png")
    values = {"corpus": "../clips", "framing": "mouth"}

    def key():
        return jobs.prepare(path, values, Fingerprints()).key

    keys = [key()]
    assert key() == keys[0]
    for change in (
        lambda: values.update(n_states=6),
        lambda: Image.fromarray(pixels[3]).save(frames / "2.png"),
        lambda: write_notebook(path, code("1")),
        lambda: monkeypatch.setattr(cache, "code_digest", lambda: "edited"),
    ):
        change()
        assert key() not in keys
        keys.append(key())


def test_a_run_never_replaces_the_users_notebook(tmp_path):
    path = write_notebook(tmp_path / "mine.ipynb")
    before = snapshot(tmp_path)
    assert "in the way" in cli("run", path, "--out", path, fails=True).output
    assert snapshot(tmp_path) == before


def test_install_touches_only_its_own_unedited_files(tmp_path):
    folders.install(tmp_path, {"a/kept": b"1", "a/stale": b"1", "a/edited": b"1", "other": b"1"})
    (tmp_path / "a" / "edited").write_text("mine")
    (tmp_path / "a" / "theirs").write_text("mine")
    before = snapshot(tmp_path)
    for name in ("a/edited", "a/theirs", "a/theirs/below", "a"):
        with pytest.raises(FileExistsError, match="in the way"):
            folders.install(tmp_path, {"new": b"2", name: b"2"})
    assert snapshot(tmp_path) == before
    folders.install(tmp_path, {"a/kept": b"2"}, replaces=("a/",))
    left = {path.name: content for path, content in snapshot(tmp_path).items()}
    del left[folders.MANIFEST]
    assert left == {"kept": b"2", "edited": b"mine", "theirs": b"mine", "other": b"1"}


@pytest.mark.parametrize(
    ("content", "fault"),
    [(b"", "empty"), (b'{"a": ["1', "damaged"), (b"[]", "damaged"), (b"\xff\0\0", "damaged")],
)
def test_a_damaged_list_of_files_is_named_before_anything_runs(tmp_path, content, fault):
    path = write_notebook(tmp_path / "x.ipynb", logged(tmp_path / "log"))
    (tmp_path / folders.MANIFEST).write_bytes(content)
    before = snapshot(tmp_path)
    output = cli("run", path, "--out", "y.ipynb", fails=True).output
    assert f"{folders.MANIFEST} is {fault}" in output
    assert snapshot(tmp_path) == before


def test_an_interrupted_install_can_be_repeated(tmp_path, monkeypatch):
    folders.install(tmp_path, {"a": b"1", "b": b"1"})
    write = folders.atomic_write

    def interrupted(path):
        if path.name == "b":
            raise KeyboardInterrupt
        return write(path)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(folders, "atomic_write", interrupted)
        folders.install(tmp_path, {"a": b"2", "b": b"2"})
    folders.install(tmp_path, {"a": b"3", "b": b"3"})
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text() == "3"


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("assert double(2) == 4", None),
        ("assert callable(double)", "passes before the exercise is solved"),
        ("assert SECRET * 2 == double(2)", None),
        ("assert double(2) == 5", "AssertionError"),
    ],
)
def test_a_check_must_fail_on_its_stub_and_pass_on_its_solution(tmp_path, check, message):
    path = write_notebook(tmp_path / "x.ipynb", code(SOLUTION, "solution"), code(check, "check"))
    output = cli("run", path, fails=bool(message)).output
    if message:
        assert message in output
    else:
        assert len(nbformat.read("_runs/x.ipynb", 4).cells) == 5


def test_the_student_edition_has_stubs_and_runs(tmp_path):
    path = write_notebook(
        tmp_path / "x.ipynb",
        prose("**Solution**\n\nSECRET", "solution"),
        code("print('SECRET')", "solution"),
        code(SOLUTION, "solution"),
        code("assert double(2) == 4", "check"),
    )
    notebook = student_edition(nbformat.read(path, 4))
    assert "SECRET" not in nbformat.writes(notebook)
    assert 'def double(x):\n    """Twice x."""\n    raise NotImpl' in notebook.cells[-2].source
    nbformat.write(notebook, path)
    cli("run", path)


def test_each_kernel_starts_afresh(tmp_path):
    """Kernels may be forked from one process, whose state they must not share."""
    source = (
        "import matplotlib, numpy as np\n"
        "print(np.random.random(), matplotlib.rcParams['lines.linewidth'], hasattr(np, 'mark'))\n"
        "np.mark = True"
    )
    printed = []
    for width in 7, 9:
        folder = tmp_path / f"width-{width}"
        folder.mkdir()
        (folder / "matplotlibrc").write_text(f"lines.linewidth: {width}\n", "utf-8")
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
        nbformat.write(notebook, folder / "one.ipynb")
        cli("run", folder / "one.ipynb", "--out", folder / "out" / "one.ipynb")
        [cell] = nbformat.read(folder / "out" / "one.ipynb", 4).cells
        printed.append(cell.outputs[0].text.split())
    first, second = printed
    assert first[0] != second[0]
    assert (first[1:], second[1:]) == (["7.0", "False"], ["9.0", "False"])
