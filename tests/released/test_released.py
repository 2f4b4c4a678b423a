"""A program that follows the docs of version 0.1.0 keeps working.

Each Python example runs as written. So does each `lipbook` command, in a stand-in for the book
whose chapters declare the real chapters' parameters, and with a few drawn clips for every corpus.
Commands that would download, record or repeat a build are parsed, and their names are looked up.
"""

import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
from tiny import cli, code, prose, results, write_book, write_cells

import lipbook
from lipbook.cli import main
from lipbook.corpus import NAMES, load_corpus
from lipbook.locations import SHIPPED
from lipbook.papers.recording import EXPERIMENTS
from lipbook.publish import folders
from lipbook.publish.parameters import overrides, parse_grid
from lipbook.publish.sources import code_cells, find_page, has_tag, read_notebook

HERE = Path(__file__).parent
EXAMPLES = (HERE / "examples.txt").read_text("utf-8")
FOLDERS = ("class", "crops")  # the docs' names for a reader's own recordings
BUILDS_THAT_RUN = ("lipbook build --only hmm --out draft", "lipbook build --corpus class")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", EXAMPLES, re.DOTALL | re.MULTILINE)


def commands(program):
    lines = "".join(blocks("bash")).splitlines()
    without_comments = [shlex.join(shlex.split(line, comments=True)) for line in lines]
    return sorted({line for line in without_comments if line.startswith(f"{program} ")})


def is_too_heavy(command):
    if command.startswith("lipbook build"):
        return command not in BUILDS_THAT_RUN
    return command.startswith(("lipbook fetch", "lipbook record")) or "--scheduler" in command


@pytest.fixture(autouse=True)
def small_corpora(monkeypatch):
    def load_small(corpus="synthetic", *arguments, synthetic=None, **options):
        assert corpus in NAMES or Path(corpus).is_dir()
        sizes = {**(synthetic or {}), "n_speakers": 2, "n_words": 2}
        drawn = load_corpus("synthetic", *arguments, synthetic=sizes, **options)
        return replace(drawn, name=Path(corpus).name)

    monkeypatch.setattr(lipbook, "load_corpus", load_small, raising=False)


@pytest.fixture
def stand_in_book(tmp_path, monkeypatch):
    write_book(tmp_path, find_page("hmm", SHIPPED).stem)
    for name in ("hmm", "evaluation", "local_vs_global"):
        path = find_page(name, SHIPPED)
        cells = code_cells(read_notebook(path))
        [parameters] = [cell for cell in cells if has_tag(cell, "parameters")]
        type_import = r"^from (?:typing|pydantic|lipbook\.choices) import (?:\([^)]*\)|.*)"
        imports = re.findall(type_import, cells[0].source, re.MULTILINE)
        stand_in = [prose(f"# {name}"), code("\n".join(imports)), parameters, results("{'x': 1}")]
        write_cells(tmp_path / "notebooks" / path.name, stand_in)
    for name in FOLDERS:
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("example", blocks("python"), ids=range(len(blocks("python"))))
def test_a_python_example_runs(example):
    exec(example, {"__name__": __name__, "lipbook": lipbook})


@pytest.mark.parametrize("command", [c for c in commands("lipbook") if not is_too_heavy(c)])
def test_a_command_runs(command, stand_in_book):
    if "--from course" in command:
        cli("init", "course")
    assert cli(*shlex.split(command)[1:]).output


@pytest.mark.parametrize("command", [c for c in commands("lipbook") if is_too_heavy(c)])
def test_a_heavy_command_is_understood(command):
    _, name, *arguments = shlex.split(command)
    found = main.commands[name].make_context(name, arguments).params
    corpora = [found.get("corpus"), found.get("name"), *found.get("corpora", ())]
    assert set(corpora) <= {None, *NAMES, *FOLDERS}
    if name == "record":
        assert set(found["only"]) <= set(EXPERIMENTS)
    if name in ("build", "sweep"):
        settings = {key: found[key] for key in ("preset", "framing") if found[key]}
        settings.update(found["pairs"])
        for axis, values in parse_grid(found.get("axes", ())).items():
            settings[axis] = values[0]
        overrides(find_page(found.get("chapter", "hmm"), SHIPPED), settings)


@pytest.mark.parametrize("command", commands("papermill"))
def test_plain_papermill_runs(command, stand_in_book):
    subprocess.run([sys.executable, "-m", *shlex.split(command)], check=True)
    injected = [cell for cell in read_notebook(Path("out.ipynb")).cells if "= 7" in cell.source]
    assert has_tag(injected[-1], "injected-parameters")


def test_make_targets_extras_and_scripts_exist():
    makefile = (SHIPPED / "Makefile").read_text("utf-8")
    for command in commands("make"):
        assert f"\n{command.split()[1]}:" in makefile
    project = tomllib.loads((SHIPPED / "pyproject.toml").read_text("utf-8"))["project"]
    extras = re.findall(r"\[(\w+)\]", " ".join(commands("pip")))
    assert extras and set(extras) <= set(project["optional-dependencies"])
    for command in commands("python"):
        _, script, *parts = command.split()
        source = (SHIPPED / script).read_text("utf-8")
        assert all(f'"{part}"' in source for part in parts)


def test_every_name_of_the_api_reference_is_there():
    missing = []
    for name in (HERE / "api_names.txt").read_text("utf-8").split():
        try:
            pkgutil.resolve_name(name)
        except (ImportError, AttributeError):
            missing.append(name)
    assert missing == []


def test_a_list_of_files_written_by_the_release_is_honoured(tmp_path):
    shutil.copy(HERE / "lipbook-files.json", tmp_path / ".lipbook-files.json")
    site = tmp_path / "html"
    site.mkdir()
    (site / "index.html").write_bytes(b"front page")
    (site / "old.html").write_bytes(b"a dropped page")
    (site / "edited.html").write_bytes(b"no longer as built")
    with pytest.raises(FileExistsError):
        folders.install(tmp_path, {"html/edited.html": b"new"})
    folders.install(tmp_path, {"html/index.html": b"new"}, replaces=("html/",))
    left = {path.name: path.read_bytes() for path in site.iterdir()}
    assert left == {"index.html": b"new", "edited.html": b"no longer as built"}
