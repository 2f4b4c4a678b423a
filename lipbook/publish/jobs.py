"""A notebook with its parameters, and when the result of an earlier run may stand for it."""

import functools
import json
import os
import tempfile
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from nbformat import NotebookNode

from lipbook import cache
from lipbook.cache_folder import own_paths
from lipbook.publish.declarations import declared
from lipbook.publish.sources import read_notebook
from lipbook.publish.surroundings import surroundings
from lipbook.publish.watching import LOG_VARIABLE, MISSING, stamp

# From a notebook's parameters and folder to a digest of the data it will read, or an error.
Fingerprint = Callable[[Mapping[str, Any], Path], str]


@dataclass
class Job:
    """One run of a notebook."""

    path: Path
    notebook: NotebookNode
    values: dict[str, Any]  # the parameters that this run overrides
    settings: dict[str, Any]  # every parameter: the defaults, with `values` on top
    inputs: str  # a digest of the notebook, its place, its parameters and its corpus

    @property
    def key(self) -> str:
        """Its key in the cache. Each machine of a cluster works this out for its own software."""
        places = [os.environ.get(name) for name in ("LIPBOOK_DATA", "PYTHONPATH")]
        return cache.digest("notebook", cache.code_digest(), _packages(), places, self.inputs)


class _Finished(NamedTuple):
    """An executed notebook, with the stamps of files as that run found them."""

    notebook: NotebookNode
    read: dict[str, str]
    nearby: dict[str, str]


def prepare(path: Path, values: dict[str, Any], fingerprint: Fingerprint) -> Job:
    """The job that runs the notebook at `path` with checked `values`."""
    defaults = {name: parameter.default for name, parameter in declared(path).items()}
    settings = defaults | values
    inputs = cache.digest(
        str(path.resolve()),
        path.read_bytes(),
        sorted(values.items()),
        fingerprint(settings, path.parent),
    )
    return Job(path, read_notebook(path), values, settings, inputs)


def recall(job: Job) -> NotebookNode | None:
    """The notebook from an earlier run, unless a file that it read or might read has changed."""
    finished = cache.load(job.key)
    if finished is None:
        return None
    if any(stamp(path) != old for path, old in finished.read.items()):
        return None
    nearby = surroundings(job.path.parent.resolve(), job.settings)
    for path in nearby | finished.nearby:
        now = nearby.get(path)
        if now != finished.nearby.get(path) and not cache.load(_output_key(path, now)):
            return None
    return finished.notebook


class Watch(AbstractContextManager["Watch"]):
    """Follows the files that one run of a job uses. Its kernel must be given `variables`."""

    def __init__(self, job: Job) -> None:
        self.key = job.key
        # Stamped before the run, so that an edit made during it is noticed next time.
        self.nearby = surroundings(job.path.parent.resolve(), job.settings)
        self.scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.log = Path(self.scratch.name, "files.jsonl")
        self.variables = {LOG_VARIABLE: str(self.log)}

    def __exit__(self, *error: object) -> None:
        self.scratch.cleanup()

    def remember(self, notebook: NotebookNode) -> None:
        """Keep the executed notebook for `recall`."""
        if not self.log.exists():  # the kernel could not say what it read
            return
        in_cache = own_paths()
        read = {}
        for line in self.log.read_bytes().splitlines():
            use, path, old = json.loads(line)
            if in_cache.match(path):
                continue
            if use == "read":
                read[path] = old
            elif (new := stamp(path)) != MISSING:
                cache.store(_output_key(path, new), True)
        cache.store(self.key, _Finished(notebook, read, self.nearby))


def _output_key(path: str, state: str | None) -> str:
    """Marks a file as some notebook's output. That is no reason to run those that never read it."""
    return cache.digest("output", path, state)


@functools.cache
def _packages() -> list[tuple[str, int]]:
    """A notebook may import anything. The time tells if the same version was installed again."""
    return [(path.name, path.lstat().st_mtime_ns) for path in cache.installed_packages()]
