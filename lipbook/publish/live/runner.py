"""Runs a reader's code, and then the exercise's check. This file is run by the page's Python."""

import base64
import json
import linecache
import pickle
import sys
import traceback
from types import ModuleType
from typing import Any

import numpy as np

YOUR_CODE = "your code"
THE_CHECK = "the check"


def run(request: str) -> str:
    """From JSON with `code`, `check` and `givens` to JSON with an `outcome` and a `message`."""
    cell = json.loads(request)
    outcome, message = _attempt(cell["code"], cell["check"], _unpack(cell["givens"]))
    return json.dumps({"outcome": outcome, "message": message})


def execute(code: str, name: str, namespace: dict[str, Any]) -> None:
    """Run code under a name by which tracebacks can quote it."""
    # A traceback looks here for the lines that it quotes: (size, time of change, lines, name).
    linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
    exec(compile(code, name, "exec"), namespace)


def your_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The lines of the reader's own code that led to the error."""
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if frame.filename.startswith(YOUR_CODE)]


def explain(error: BaseException) -> tuple[str, str]:
    """The outcome of an attempt that raised, and what to tell the reader."""
    if isinstance(error, NotImplementedError):
        return "unsolved", str(error)
    frames = traceback.extract_tb(error.__traceback__)
    yours = your_frames(error)
    if isinstance(error, AssertionError) and not yours:  # the check's own assertion
        return "wrong", str(error)
    lines = traceback.format_list(yours) + traceback.format_exception_only(error)
    in_check = any(frame.filename == THE_CHECK for frame in frames)
    if in_check and not yours and not isinstance(error, NameError):
        lines.insert(0, "The check could not use your answer. Look at what you return.\n")
    return "error", "".join(lines)


def _attempt(code: str, check: str, namespace: dict[str, Any]) -> tuple[str, str]:
    try:
        execute(code, YOUR_CODE, namespace)
        for name, value in namespace.items():
            if check and value is ...:  # as in a stub
                return "unsolved", f"Give {name} a value, then run the check again"
        execute(check, THE_CHECK, namespace)
    except (Exception, SystemExit) as error:
        return explain(error)
    finally:
        print(end="", flush=True)  # show a last line of output that has no line break
    outcome = "right" if check else "ran"
    return outcome, ""


def _unpack(givens: dict[str, Any]) -> dict[str, Any]:
    """Fresh copies of the variables, so that no run depends on an earlier one."""
    for name, source in givens["modules"].items():
        _install_module(name, source)
    values = pickle.loads(base64.b64decode(givens["values"]))
    return {"__name__": "__main__", "np": np, **values}


def _install_module(name: str, source: str) -> None:
    """Make `import name` work, from source that is in no file."""
    parts = name.split(".")
    for length in range(1, len(parts) + 1):  # its packages must exist too, though empty
        package = ".".join(parts[:length])
        sys.modules.setdefault(package, ModuleType(package))
    exec(compile(source, name, "exec"), vars(sys.modules[name]))
