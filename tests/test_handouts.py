import json
import os
import re
import shutil
import zipfile

import nbformat
import pytest
from tiny import cli, code, prose, snapshot, write_book, write_cells

from lipbook.locations import PACKAGE, SHIPPED
from lipbook.publish import launch
from lipbook.publish.course import editions, opened
from lipbook.publish.course.running import Step, run_steps
from lipbook.publish.course.wheel import pinned_wheel
from lipbook.publish.sources import code_cells, has_tag, read_notebook

USED = [
    "book/references.bib",
    "book/part.md",
    "book/results/mine/run.json",
    "notebooks/helper.py",
    "notebooks/tools/__init__.py",
    "notebooks/tools/deep.py",
    "notebooks/data/one.csv",
    "notebooks/data/by helper.txt",
    "pictures/a mouth.png",
    "_static/course.css",
    "_static/paper.png",
]
PRIVATE = [
    "README.md",
    "book/marking.md",
    "book/results/marks.csv",
    "book/results/mine/scheme.json",
    "book/proof.png",
    "notebooks/answers.py",
    "notebooks/data/key.csv",
    "notebooks/scores.csv",
    "notebooks/.ipynb_checkpoints/01_a-checkpoint.ipynb",
    "notebooks/01_a backup.ipynb",
    "notebooks/02_dropped.ipynb",
    "notebooks/_site/html/01_a.html",
    "notebooks/source/01_a/key.txt",
    "notebooks/nbgrader_config.py",
    "notebooks/gradebook.db",
    "_static/scheme.pdf",
]
CHAPTER = """\
import helper
from pathlib import Path

for name in ["one"]:
    Path("data", f"{name}.csv").read_text()
    never = ["source/01_a/key.txt", "_site/html/01_a.html", "link.csv", ".", "..", "data"]
Path("scores.csv").write_text("")"""


@pytest.fixture
def course(tmp_path):
    root = tmp_path / "course"
    write_book(root, "01_a")
    for name in USED + PRIVATE:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("SECRET" if name in PRIVATE else "")
    (root / "index.md").write_text(
        "# Front\n\n```{include} book/part.md\n```\n\n[M](book/marking.md)"
    )
    (root / "book/results/mine/run.json").write_text('{"format": 1}')
    (root / "_static/course.css").write_text("body { background: url('paper.png') }")
    (root / "notebooks/helper.py").write_text("from tools import deep\nopen('data/by helper.txt')")
    (root / "notebooks/link.csv").symlink_to(root / "notebooks/data/key.csv")
    solution = prose("SECRET ![](../book/proof.png) ![](attachment:p.png)", "solution")
    solution.attachments = {"p.png": {"image/png": "SECRET"}}
    executed = code("print(f())")
    executed.outputs = [nbformat.v4.new_output("stream", text="SECRET")]
    cells = [
        prose("# A\n\n![A mouth](../pictures/a%20mouth.png)"),
        prose("**You need** [Chapter 2](02_dropped.ipynb)."),
        code(CHAPTER),
        prose("### Exercise 1 (code)", "exercise"),
        code("import answers\n\ndef f():\n    return answers.SECRET", "solution"),
        code("assert f()", "check"),
        code("assert f() == 'SECRET'", "hidden-check"),
        executed,
        solution,
    ]
    write_cells(root / "notebooks" / "01_a.ipynb", cells)
    return root


def test_a_handout_holds_the_edition_and_what_it_uses_and_still_runs(course, tmp_path):
    out = tmp_path / "handout"
    output = cli("init", out, "--student", "--from", course).output
    copied = {path.relative_to(out).as_posix(): text for path, text in snapshot(out).items()}
    set_up = ["README.md", "requirements.txt", "runtime.txt", ".gitignore", pinned_wheel(out)]
    set_up += [".github/workflows/book.yml", ".lipbook-files.json"]
    pages = ["_config.yml", "_toc.yml", "index.md", "notebooks/01_a.ipynb"]
    assert sorted(copied) == sorted(USED + set_up + pages)
    assert not any(b"SECRET" in text for text in copied.values())

    left_out = re.findall(r"^  (.*)", output.partition("Left out:")[2], re.MULTILINE)
    for name in [*PRIVATE, "notebooks/link.csv"]:
        assert name.startswith(tuple(left_out))
    assert "link.csv, which is behind a symbolic link" in output
    assert "“You need” names a page that is left out" in output
    assert b"marking.md" not in copied["index.md"]
    assert b"02_dropped" not in copied["notebooks/01_a.ipynb"]
    cells = code_cells(read_notebook(out / "notebooks" / "01_a.ipynb"))
    steps = [Step("cell", cell.source, 60) for cell in cells if not has_tag(cell, "skip-execution")]
    assert len(steps) == 2 and run_steps(steps, out / "notebooks") == {}


def test_a_teacher_can_name_more_and_take_it_back(course, tmp_path):
    out = tmp_path / "handout"
    editions.write(editions.for_students(course, ["notebooks/data"]), out)
    assert (out / "notebooks/data/key.csv").exists()
    editions.write(editions.for_students(course), out)
    assert not (out / "notebooks/data/key.csv").exists()
    with pytest.raises(FileNotFoundError, match="no such file"):
        editions.for_students(course, ["../handout"])
    with pytest.raises(ValueError, match="being copied"):
        editions.write(editions.for_students(course), course)


def test_solutions_that_cannot_be_removed_are_refused(course):
    in_nbgraders_form = code("### BEGIN SOLUTION\nx = 1\n### END SOLUTION")
    write_cells(course / "notebooks" / "01_a.ipynb", [in_nbgraders_form])
    with pytest.raises(ValueError, match="BEGIN and END"):
        editions.for_students(course)
    (course / "index.md").write_text("```{code-cell}\n:tags: [solution]\nx = 1\n```")
    with pytest.raises(ValueError, match="Save it as .ipynb"):
        editions.for_students(course)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("open('a.csv')", ["a.csv"]),
        ("DATA = Path('data')\nnp.load(DATA / 'a.csv')", ["data/a.csv"]),
        ("open(os.path.join('data', 'a.csv'))", ["data/a.csv"]),
        ("Path(__file__).parent / 'data' / 'a.csv'", ["data/a.csv"]),
        ("open(f'data/{number}.csv')", ["data/1.csv"]),
        ("open(name + '.csv')", []),
        ("list(Path('data').glob('*.csv'))", ["data/1.csv", "data/a.csv"]),
        ("os.listdir('.')", []),
        ("corpus: str = 'data'\nlipbook.load_corpus(corpus)", ["data/take.mp4"]),
        ("table.to_csv('a.csv')\nopen('a.csv', 'w')", []),
        ("%run tool.py", ["tool.py"]),
        (f"label = {5000 * 'x'!r}", []),
    ],
    ids=range(12),
)
def test_the_files_that_code_opens(tmp_path, source, expected):
    (tmp_path / "data").mkdir()
    for name in ("a.csv", "tool.py", "data/a.csv", "data/1.csv", "data/take.mp4"):
        (tmp_path / name).touch()
    found = {path for path in opened.in_code([source], tmp_path) if os.path.isfile(path)}  # noqa: PTH113
    assert found == {tmp_path / name for name in expected}


def test_an_edition_carries_its_own_lipbook_with_no_solutions_and_no_paths(tmp_path, monkeypatch):
    (tmp_path / "README.md").write_text("mine")
    assert "Your own README.md was kept" in cli("init", tmp_path).output
    assert (tmp_path / "README.md").read_text() == "mine"
    for path in SHIPPED.glob("notebooks/*.ipynb"):
        assert (tmp_path / "notebooks" / path.name).read_bytes() == path.read_bytes()

    wheel = pinned_wheel(tmp_path)
    with zipfile.ZipFile(tmp_path / wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    assert files["lipbook/cli/course.py"] == (PACKAGE / "cli" / "course.py").read_bytes()
    version = wheel.split("-")[1]
    assert f"\nVersion: {version}\n".encode() in files[f"lipbook-{version}.dist-info/METADATA"]
    chapters = [json.loads(text) for name, text in files.items() if name.endswith(".ipynb")]
    assert len(chapters) == len(list(SHIPPED.glob("notebooks/*.ipynb")))
    for chapter in chapters:
        for cell in chapter["cells"]:
            assert not {"solution", "hidden-check"} & set(cell["metadata"].get("tags", []))
    assert not any(os.fsencode(PACKAGE) in text for text in files.values())

    monkeypatch.setenv("GITHUB_REPOSITORY", "some/course")
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://github.com")
    monkeypatch.setenv("GITHUB_SHA", "abc")
    address = f"https://github.com/some/course/raw/abc/{wheel.replace('+', '%2B')}"
    assert launch.requirement(tmp_path) == address
    shutil.rmtree(tmp_path / "wheels")
    assert launch.requirement(tmp_path) is None
