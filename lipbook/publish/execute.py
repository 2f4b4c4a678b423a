"""Notebooks run by papermill in this interpreter, several at a time, with the results cached."""

import itertools
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Mapping
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell
from tqdm import tqdm

from lipbook import cache
from lipbook.parallel import n_workers, parallel_map
from lipbook.publish.exercises import probes
from lipbook.publish.jobs import Job, Watch, recall
from lipbook.publish.live.markup import capture, live_sources
from lipbook.publish.sources import has_tag, outputs

_TERMINAL_COLOURS = re.compile(r"\x1b\[[\d;]*m")


class NotebookError(ValueError):
    """A cell raised an error, or the kernel died."""


def run_all(jobs: list[Job], remote: bool = False) -> list[NotebookNode]:
    """The executed notebooks. One that fails stops no other, and has a `failure`."""
    notebooks: list[Any] = [recall(job) for job in jobs]
    waiting = [index for index, notebook in enumerate(notebooks) if notebook is None]
    waiting = _in_starting_order(waiting)
    if len(waiting) < len(jobs):
        tqdm.write(f"Reusing {len(jobs) - len(waiting)} of {len(jobs)} notebooks", sys.stderr)
    run = partial(_run, n_jobs=len(waiting), remote=remote)
    executed = parallel_map(run, [jobs[index] for index in waiting], "Notebooks", remote)
    for index, notebook in zip(waiting, executed, strict=True):
        notebooks[index] = notebook
    return notebooks


def failure(notebook: NotebookNode) -> str:
    """What stopped an executed notebook, or ""."""
    return notebook.metadata.get("lipbook_failure", "")


def raise_failures(notebooks: Iterable[NotebookNode]) -> None:
    """Raise one error that names every notebook that failed, if any did."""
    failures = [failure(notebook) for notebook in notebooks if failure(notebook)]
    if failures:
        raise NotebookError("\n\n".join(failures))


def headline(notebook: NotebookNode) -> dict[str, Any]:
    """The JSON output of the `results` cell of a notebook that ran to its end."""
    if failure(notebook):
        return {}
    results_cells = [cell for cell in notebook.cells if has_tag(cell, "results")]
    found = outputs(results_cells, "application/json")
    return found[0] if found else {}


def _in_starting_order(indices: list[int]) -> list[int]:
    """Later chapters take longest, so they start first.

    Neighbours are kept apart: they share work through the cache, and at one time would both do it.
    """
    every_other = indices[::2]
    the_rest = indices[1::2]
    return [*reversed(every_other), *reversed(the_rest)]


def _injected_source(values: Mapping[str, Any]) -> str:
    """The cell that overrides the defaults."""
    assignments = [f"{name} = {value!r}" for name, value in values.items()]
    return "\n".join(["# Set for this run", *assignments])


def _run(job: Job, n_jobs: int, remote: bool) -> NotebookNode:
    # A cluster's worker keeps its own cache, which is what lets a sweep there resume.
    notebook = recall(job)
    if notebook is not None:
        return notebook
    # On the main thread, nbclient would take Ctrl-C for itself.
    with Watch(job) as watch, ThreadPool(1) as pool:
        environment = _environment(n_jobs, remote) | watch.variables
        notebook = pool.apply(_execute, (job, environment))
        if not failure(notebook):
            watch.remember(notebook)
    if failure(notebook):
        tqdm.write(f"{job.path.stem}: FAILED", sys.stderr)
    else:
        tqdm.write(f"{job.path.stem}: {notebook.metadata.papermill.duration:.1f} s", sys.stderr)
    return notebook


def _environment(n_jobs: int, remote: bool) -> dict[str, str]:
    """The environment variables of one kernel among `n_jobs`."""
    environment = os.environ | cache.forced_run_variables()
    workers_per_kernel = max(1, n_workers() // n_jobs)
    environment["LIPBOOK_JOBS"] = str(workers_per_kernel)
    for name in ("LIPBOOK_CACHE", "LIPBOOK_DATA"):
        if environment.get(name):  # made absolute, since the kernel works in another folder
            environment[name] = str(Path(environment[name]).expanduser().resolve())
    if remote:  # a worker that waited for the cluster's other workers could wait for ever
        environment["LIPBOOK_SCHEDULER"] = ""
    return environment


def _execute(job: Job, environment: dict[str, str]) -> NotebookNode:
    from papermill.engines import NBClientEngine
    from papermill.iorw import load_notebook_node

    from lipbook.publish.kernel import own_kernel

    notebook = load_notebook_node(_with_overrides_and_probes(job))
    notebook.metadata.papermill.parameters = job.values
    crash = ""
    with tempfile.TemporaryDirectory() as scratch:
        manager = own_kernel(Path(scratch), job.path.parent, environment)
        try:
            NBClientEngine.execute_notebook(
                notebook, "python3", progress_bar=False, kernel_manager_class=manager
            )
        except RuntimeError as error:  # the kernel died, as it does when memory runs out
            crash = repr(error)
    _note_failure(notebook, job.path.stem, crash)
    _hand_on_givens(notebook.cells)
    notebook.cells = [cell for cell in notebook.cells if not has_tag(cell, "probe", "capture")]
    return notebook


def _hand_on_givens(cells: list[NotebookNode]) -> None:
    """Store the variables that each `capture` cell reported with the cell that reads them."""
    for cell, following in itertools.pairwise(cells):
        if has_tag(cell, "capture"):
            reports = outputs([cell], "application/json")
            if reports:  # there is none if the run ended before this cell
                following.metadata.lipbook_givens = reports[-1]


def _note_failure(notebook: NotebookNode, name: str, crash: str) -> None:
    """If the run ended early, record in the notebook where and why."""
    started = [cell for cell in notebook.cells if cell.metadata.papermill.start_time]
    problem = crash
    place = ""
    if started:
        last = started[-1]
        place = f" in cell {last.metadata.lipbook_number}"
        if last.metadata.papermill.exception:
            problem = _traceback(last) or "an error"
    if problem:
        notebook.metadata.lipbook_failure = f"{name} failed{place}:\n{problem}"


def _traceback(cell: NotebookNode) -> str:
    lines = []
    for output in cell.outputs:
        lines += output.get("traceback", [])
    return _TERMINAL_COLOURS.sub("", "\n".join(lines))


def _with_overrides_and_probes(job: Job) -> NotebookNode:
    """The job's notebook with cells added. Every cell knows its number in the source."""
    originals = [cell for cell in job.notebook.cells if not has_tag(cell, "injected-parameters")]
    stub_trials = probes(originals)
    live = live_sources(originals)
    cells = []
    for index, cell in enumerate(originals):
        group = []
        if index in stub_trials:
            group.append(_tagged(stub_trials[index], "probe"))
        if index in live:
            group.append(_tagged(capture(live[index]), "capture"))
        group.append(cell)
        if has_tag(cell, "parameters") and job.values:
            group.append(_tagged(_injected_source(job.values), "injected-parameters"))
        for member in group:
            member.metadata.lipbook_number = index + 1
        cells += group
    return NotebookNode(job.notebook, cells=cells)  # a copy, with these cells in place of its own


def _tagged(source: str, tag: str) -> NotebookNode:
    cell_id = f"{tag}-{cache.digest(source)[:8]}"  # the default id is random, so runs would differ
    metadata = {"tags": [tag], "slideshow": {"slide_type": "skip"}}
    return new_code_cell(source, id=cell_id, metadata=metadata)
