"""What `make` does to .venv, with a stand-in for Python that installs nothing."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from lipbook.cli import main

ROOT = Path(__file__).parents[1]
needs_make = pytest.mark.skipif(
    os.name != "posix" or not shutil.which("make"), reason="needs make and a POSIX shell"
)
# The environment says whether its version is supported, and what its pip does.
PYTHON = """#!/bin/sh
case "$1 $2" in
  --version*) echo "Python 3.9.6" ;;
  -c*) exit "$UNSUPPORTED" ;;
  "-m venv") mkdir .venv/bin; cp "$0" .venv/bin/python; touch .venv/bin/pip ;;
  "-m pip") eval "$PIP" ;;
esac
"""


@pytest.fixture
def make(tmp_path):
    for name in "Makefile", "install.sh", "pyproject.toml":
        shutil.copy(ROOT / name, tmp_path)
    python = tmp_path / "my python"
    python.write_text(PYTHON, "utf-8")
    python.chmod(0o755)

    def run(pip="true", unsupported=False):
        environment = os.environ | {"PIP": pip, "UNSUPPORTED": str(int(unsupported))}
        command = ["make", f"PYTHON={python}", ".venv/book-installed"]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return run


@needs_make
def test_a_wrong_python_is_refused_before_anything_is_made(make, tmp_path):
    assert "is Python 3.9.6" in make(unsupported=True).stderr
    assert not (tmp_path / ".venv").exists()


@needs_make
@pytest.mark.parametrize("pip", ["false", "kill $PPID"])
def test_a_failed_install_leaves_nothing_in_the_way(make, tmp_path, pip):
    assert make(pip).returncode != 0
    assert not (tmp_path / ".venv").exists()
    assert make().returncode == 0
    assert make("false").returncode == 0  # there is nothing left to install


@needs_make
def test_an_install_that_was_killed_is_not_taken_for_a_whole_one(make):
    assert make("kill -KILL $PPID").returncode != 0
    assert "never finished" in make().stderr


@needs_make
def test_a_venv_that_was_there_is_never_removed(make, tmp_path):
    (tmp_path / ".venv/bin").mkdir(parents=True)
    assert "missing or broken" in make().stderr
    shutil.copy(tmp_path / "my python", tmp_path / ".venv/bin/python")
    assert "the one in .venv is Python 3.9.6" in make(unsupported=True).stderr
    assert make("false").returncode != 0
    assert (tmp_path / ".venv/bin/python").exists()
    assert make().returncode == 0


def test_the_script_and_the_package_accept_the_same_pythons():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    oldest, too_new = project["requires-python"].removeprefix(">=3.").split(",<3.")
    check = f"(3, {oldest}) <= sys.version_info[:2] < (3, {too_new})"
    assert check in (ROOT / "install.sh").read_text("utf-8")


def test_jupyter_book_2_is_named_as_the_obstacle(tmp_path, monkeypatch):
    record = tmp_path / "jupyter_book-2.1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: jupyter-book\nVersion: 2.1.0\n", "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    result = CliRunner().invoke(main, ["build", "--out", str(tmp_path / "site")])
    assert result.exit_code == 1
    assert "2.1.0 is installed" in result.output
    assert "jupyter-book<2" in result.output


def test_output_is_utf8_whatever_the_code_page():
    script = "from lipbook.cli import main; main.command('say')(lambda: print('\\u03c0')); main()"
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    output = subprocess.check_output([sys.executable, "-c", script, "say"], env=environment)
    assert output.decode("utf-8").strip() == "π"
