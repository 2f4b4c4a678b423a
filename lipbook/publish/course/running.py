"""A student's cells, run in another process, which may hang or die without harm."""

import json
import os
import pickle
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from queue import Empty, Queue
from subprocess import DEVNULL, PIPE, Popen
from threading import Thread
from typing import IO, Any

_START_SECONDS = 300  # for Python and IPython to load on a busy machine


@dataclass
class Step:
    """Some code, what a traceback calls it, and how long it may take."""

    name: str
    source: str
    seconds: float


@dataclass
class Failure:
    """Why a step did not finish."""

    outcome: str  # "wrong", "unsolved" or "error" as in the page, or "stopped"
    message: str
    lacks_something: bool = False  # a variable, a module or a file was not there
    in_students_code: bool = False


def run_steps(steps: Sequence[Step], folder: Path) -> dict[int, Failure]:
    """Run the steps in `folder`, as Jupyter would. Returns the failures, by the step's index."""
    stopped: dict[int, Failure] = {}
    while True:
        remaining = {index: step for index, step in enumerate(steps) if index not in stopped}
        failures = _run_until_stopped(remaining, folder)
        fatal = {index: why for index, why in failures.items() if why.outcome == "stopped"}
        stopped |= fatal
        if not fatal or max(fatal) == max(remaining):
            return failures | stopped
        # The variables went with the process, so start again without the step that ended it.


def _run_until_stopped(steps: dict[int, Step], folder: Path) -> dict[int, Failure]:
    failures = {}
    reports: Queue[Failure | None] = Queue()
    with tempfile.TemporaryDirectory() as scratch:
        order = Path(scratch, "steps")
        order.write_bytes(pickle.dumps((list(steps.values()), folder)))
        # -P keeps the working folder's modules from standing in for lipbook's own imports.
        command = [sys.executable, "-P", "-c", f"import {__name__} as m; m.work()", str(order)]
        process = Popen(command, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL)
        Thread(target=_pass_on, args=(process.stdout, reports), daemon=True).start()
        try:
            if _next_report(reports, _START_SECONDS):
                raise OSError("Could not start a Python to run the notebook in")
            for index, step in steps.items():
                failure = _next_report(reports, step.seconds)
                if failure:
                    failures[index] = failure
                    if failure.outcome == "stopped":
                        break
        finally:
            process.kill()
            process.wait()
    return failures


def _pass_on(pipe: IO[bytes], reports: Queue[Failure | None]) -> None:
    """A pipe cannot be read with a time limit on every system, but a queue can."""
    with pipe:
        for line in pipe:
            fields = json.loads(line)
            reports.put(Failure(**fields) if fields else None)
    reports.put(Failure("stopped", "Python itself ended, as it does when memory runs out."))


def _next_report(reports: Queue[Failure | None], seconds: float) -> Failure | None:
    try:
        return reports.get(timeout=seconds)
    except Empty:
        return Failure("stopped", f"Stopped after {seconds:g} seconds. Is there an endless loop?")


def work() -> None:
    """In the other process: report that it is ready, and then on each step, a line at a time."""
    from lipbook.publish.live.runner import execute, explain, your_frames

    order = Path(sys.argv.pop())
    steps, folder = pickle.loads(order.read_bytes())
    # Standard output is kept for the reports. What the cells print goes nowhere.
    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    sys.stdout = sys.stderr  # which can print any character, whatever the system's encoding

    def report(failure: Failure | None) -> None:
        pipe.write(json.dumps(asdict(failure) if failure else None) + "\n")
        pipe.flush()

    shell = _windowless_shell(order.parent)
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True  # leave no __pycache__ in the student's folder
    report(None)
    for step in steps:
        try:
            execute(shell.transform_cell(step.source), step.name, shell.user_ns)
        except BaseException as error:  # sys.exit() ends only the cell, as in Jupyter
            lacks_something = isinstance(error, NameError | ImportError | FileNotFoundError)
            report(Failure(*explain(error), lacks_something, bool(your_frames(error))))
        else:
            report(None)


def _windowless_shell(scratch: Path) -> Any:
    """IPython, for lines such as `%time f()`. A plot opens no window."""
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    class Shell(InteractiveShell):
        def enable_matplotlib(self, gui: Any = None) -> tuple[None, str]:
            return None, "agg"

    os.environ["MPLBACKEND"] = "agg"
    no_history = Config(HistoryManager={"enabled": False})
    return Shell.instance(ipython_dir=str(scratch), config=no_history)
