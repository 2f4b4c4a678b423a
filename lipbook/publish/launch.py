"""The ways to run a whole chapter as an edition ran it: Colab, Binder, a download, a command."""

import base64
import json
import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nbformat
from nbformat.v4 import new_code_cell

from lipbook.corpus.sources import SOURCES
from lipbook.locations import PACKAGE
from lipbook.publish.course.wheel import pinned_wheel
from lipbook.publish.declarations import declared
from lipbook.publish.edition import with_settings
from lipbook.publish.exercises import is_assignment
from lipbook.publish.sources import read_notebook
from lipbook.publish.student import has_solutions, public_edition, student_edition

# Colab and Binder open only what is in a repository, so the workflow pushes `branch_files` here.
BRANCH = "notebooks"
# The parameters that have an option of their own, as in --corpus. The others take -p.
_OWN_OPTIONS = ("corpus", "framing", "preset")
RUNTIME = b"python-3.12\n"  # in runtime.txt, this chooses Binder's Python
_INSTALL = """\
# Installs lipbook where it is missing, as on Colab
import importlib.util

if importlib.util.find_spec("lipbook") is None:
    get_ipython().run_line_magic("pip", {arguments!r})
    importlib.invalidate_caches()"""
_FETCH = """\
# Downloads the corpus, unless you already have it
import lipbook.corpus

folder = lipbook.corpus.fetch({corpus!r})"""


@dataclass
class Repository:
    """The repository whose workflow runs this build."""

    name: str  # owner/name
    url: str
    commit: str


def repository() -> Repository | None:
    """What GitHub Actions says of the repository. Elsewhere a build knows none."""
    name = os.environ.get("GITHUB_REPOSITORY")
    if not name:
        return None
    server = os.environ.get("GITHUB_SERVER_URL", "https://github.com")
    return Repository(name, f"{server}/{name}", os.environ.get("GITHUB_SHA", "HEAD"))


def requirement(root: Path) -> str | None:
    """What pip installs to get lipbook for the book at `root`, if the build can know it."""
    if os.environ.get("LIPBOOK_REQUIREMENT"):
        return os.environ["LIPBOOK_REQUIREMENT"]
    known = repository()
    if known is None:
        return None
    if (root / PACKAGE.name / "__init__.py").is_file():
        return f"git+{known.url}@{known.commit}"
    wheel = pinned_wheel(root)  # a teacher's repository holds the package in this form
    if wheel:
        return f"{known.url}/raw/{known.commit}/{quote(wheel)}"
    return None


@dataclass
class Chapter:
    """The notebook at `path` in the book at `root`, with the values that this edition gave it."""

    root: Path
    path: Path
    values: Mapping[str, Any]

    def notebook(self, solutions: bool) -> bytes:
        """A file that sets itself up and has this edition's settings."""
        notebook = with_settings(read_notebook(self.path), self.values)
        notebook = public_edition(notebook) if solutions else student_edition(notebook)
        set_up = []
        if requirement(self.root):
            source = _INSTALL.format(arguments=f'install --quiet "{requirement(self.root)}"')
            set_up.append(new_code_cell(source, id="install-lipbook"))
        if self._published_corpus():
            source = _FETCH.format(corpus=self._published_corpus())
            set_up.append(new_code_cell(source, id="fetch-corpus"))
        title, rest = notebook.cells[:1], notebook.cells[1:]
        notebook.cells = [*title, *set_up, *rest]
        notebook.nbformat_minor = max(notebook.nbformat_minor, 5)  # cells have ids from 4.5 on
        return nbformat.writes(notebook).encode()

    def commands(self) -> list[str]:
        """The commands that run the chapter as this edition did."""
        run = ["lipbook", "run", self.path.stem]
        for name, value in self.values.items():
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            if name in _OWN_OPTIONS:
                run += [f"--{name}", text]
            else:
                run += ["-p", name, text]
        if self._published_corpus():
            return [f"lipbook fetch {self._published_corpus()}", shlex.join(run)]
        return [shlex.join(run)]

    def box(self) -> str:
        """The "Run this chapter" box, as Markdown around HTML."""
        links = [
            *self._hosted_links(),
            self._download_link("Download the notebook", self.path.name, solutions=False),
        ]
        if has_solutions(public_edition(read_notebook(self.path))):
            name = f"{self.path.stem}_solved.ipynb"
            links.append(self._download_link("with solutions", name, solutions=True))
        commands = escape("\n".join(self.commands()))
        if is_assignment(read_notebook(self.path).cells):  # running it would show the solutions
            commands = escape(shlex.join(["lipbook", "check", self.path.name]))
        commands = commands.replace("\n", "&#10;")  # a line break that Markdown leaves alone
        guide = self.root / "book" / "getting_started.md"
        install = "Once lipbook is installed:"
        if guide.is_file():
            address = Path(os.path.relpath(guide, self.path.parent)).as_posix()
            install = f"Once [lipbook is installed]({address}):"
        blocks = [
            '<div class="run-box screen-only">',
            f"<p><b>Run this chapter</b> {' · '.join(links)}</p>",
            install,
            f'<div class="highlight"><pre>{commands}</pre></div></div>',
        ]
        return "\n\n".join(blocks)

    def _published_corpus(self) -> str | None:
        """The chapter's corpus, if it is one that `lipbook fetch` knows."""
        parameter = declared(self.path).get("corpus")
        default = parameter.default if parameter else None
        corpus = self.values.get("corpus", default)
        return corpus if corpus in SOURCES else None

    def _hosted_links(self) -> list[str]:
        known = repository()
        if known is None or requirement(self.root) is None:
            return []
        name = quote(self.path.name)
        colab = f"https://colab.research.google.com/github/{known.name}/blob/{BRANCH}/{name}"
        binder = f"https://mybinder.org/v2/gh/{known.name}/{BRANCH}?urlpath=lab/tree/{name}"
        return [f'<a href="{escape(colab)}">Colab</a>', f'<a href="{escape(binder)}">Binder</a>']

    def _download_link(self, text: str, file_name: str, solutions: bool) -> str:
        # The notebook is inside the link: on file://, a link to a file would only display it.
        content = base64.b64encode(self.notebook(solutions)).decode()
        address = f"data:application/x-ipynb+json;base64,{content}"
        return f'<a class="notebook" download="{escape(file_name)}" href="{address}">{text}</a>'


def branch_files(root: Path, chapters: list[Chapter], prefix: str) -> dict[str, bytes]:
    """The content of the branch that Colab and Binder open, if the site links to them."""
    if repository() is None or requirement(root) is None:
        return {}
    files = {chapter.path.name: chapter.notebook(solutions=False) for chapter in chapters}
    files["requirements.txt"] = f"{requirement(root)}\n".encode()
    files["runtime.txt"] = RUNTIME
    return {prefix + name: content for name, content in files.items()}
