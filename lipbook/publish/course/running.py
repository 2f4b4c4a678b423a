"""A student's cells, run in another process, which may hang or die without harm."""

import multiprocessing
import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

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
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    failures = {}
    with tempfile.TemporaryDirectory() as scratch, receiver:
        process = context.Process(target=_work, args=(steps, folder, scratch, sender))
        process.start()
        sender.close()  # so that the receiver notices when the process ends
        try:
            if _next_report(receiver, _START_SECONDS):
                raise OSError("Could not start a Python to run the notebook in")
            for index, step in steps.items():
                failure = _next_report(receiver, step.seconds)
                if failure:
                    failures[index] = failure
                    if failure.outcome == "stopped":
                        break
        finally:
            process.kill()
            process.join()
    return failures


def _next_report(receiver: Any, seconds: float) -> Failure | None:
    try:
        if receiver.poll(seconds):
            return receiver.recv()
    except (EOFError, BrokenPipeError):
        return Failure("stopped", "Python itself ended, as it does when memory runs out.")
    return Failure("stopped", f"Stopped after {seconds:g} seconds. Is there an endless loop?")


def _work(steps: dict[int, Step], folder: Path, scratch: str, sender: Connection) -> None:
    """In the other process: report that it is ready, and then on each step."""
    from lipbook.publish.live.runner import execute, explain

    shell = _quiet_shell(scratch)
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True  # leave no __pycache__ in the student's folder
    sender.send(None)
    for step in steps.values():
        try:
            execute(shell.transform_cell(step.source), step.name, shell.user_ns)
        except BaseException as error:  # sys.exit() ends only the cell, as in Jupyter
            lacks_something = isinstance(error, NameError | ImportError | FileNotFoundError)
            sender.send(Failure(*explain(error), lacks_something))
        else:
            sender.send(None)


def _quiet_shell(scratch: str) -> Any:
    """IPython, for lines such as `%time f()`. Nothing is shown, and no window opens."""
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    class Shell(InteractiveShell):
        def enable_matplotlib(self, gui: Any = None) -> tuple[None, str]:
            return None, "agg"

    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):  # standard output and standard error
        os.dup2(nowhere, stream)
    os.environ["MPLBACKEND"] = "agg"
    return Shell.instance(ipython_dir=scratch, config=Config(HistoryManager={"enabled": False}))
