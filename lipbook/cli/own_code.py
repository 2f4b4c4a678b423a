"""The user's own code: finding it by `module:name`, and saying where it went wrong."""

import importlib
import inspect
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from lipbook.locations import PACKAGE

_PYTHON_FOLDERS = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
_LIBRARY_FOLDERS = [PACKAGE, *_PYTHON_FOLDERS]
# One call in a traceback, with its lines of source. Only files that end in .py have source to show.
_FRAME = re.compile(r'  File "(?P<file>.*\.py)", line \d+, in .*\n(    .*\n)*')


def is_own(name: str) -> bool:
    return ":" in name


def find(name: str) -> Any:
    """What `module:name`, `package.module:name` or `folder/module.py:name` stands for."""
    module_name, _, attribute = name.rpartition(":")  # a Windows path has a colon of its own
    folder = Path.cwd()
    if module_name.endswith(".py"):
        path = Path(module_name).expanduser().resolve()
        if not path.is_file():
            raise ValueError(f"{name}: there is no file {path}")
        folder = path.parent
        module_name = path.stem
    if not attribute.isidentifier() or not all(module_name.split(".")):
        raise ValueError(f"{name}: expected module:Class, such as mine:Profile for mine.py")

    module = _import(module_name, folder)
    if not hasattr(module, attribute):
        # The file is named, since a library may have taken the name of the user's module.
        file = getattr(module, "__file__", None) or module_name
        offered = ", ".join(_models_in(module)) or "no class or function"
        raise ValueError(f"There is no {attribute!r} in {file}, which has {offered}")
    return getattr(module, attribute)


@contextmanager
def running(name: str) -> Iterator[None]:
    """While the code of `name` runs, its prints go to standard error and its errors show where."""
    if not is_own(name):
        yield
        return
    # Python would reuse its compiled copy of a file after an edit that keeps the size and time.
    was_off = sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    try:
        with redirect_stdout(sys.stderr):  # standard output may be JSON
            yield
    except (Exception, SystemExit) as error:
        frames = _frames(error)
        users = [frame for frame in frames if not _is_within(frame, _LIBRARY_FOLDERS)]
        is_ours = isinstance(error, ValueError | OSError) and _is_within(frames[-1], [PACKAGE])
        if is_ours and not users:
            raise  # one of our messages, which says all that there is to say
        places = [frame[0] for frame in users]
        if not users and not isinstance(error, SyntaxError):  # which names its own place
            places = [frames[-1][0]]
        report = "".join(places + traceback.format_exception_only(error))
        raise ValueError(f"{name} failed:\n{report.rstrip()}") from error
    finally:
        sys.dont_write_bytecode = was_off


def _import(module_name: str, folder: Path) -> Any:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))  # as Python does for a script, but not for a command
    try:
        return importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise  # the module is there, and something that it imports is not
        raise ValueError(f"There is no module {module_name!r} in {folder}, or installed") from None


def _models_in(module: Any) -> list[str]:
    """The names of the classes and functions that a module defines, and of its estimators."""
    names = []
    for name, value in vars(module).items():
        if inspect.isclass(value) or inspect.isfunction(value):
            if value.__module__.startswith(module.__name__):
                names.append(name)
        elif hasattr(value, "fit"):
            names.append(name)
    return names


def _frames(error: BaseException) -> list[re.Match[str]]:
    """The calls that led to an error, the innermost last."""
    text = "".join(traceback.format_tb(error.__traceback__))
    if type(error.__cause__).__name__ == "_RemoteTraceback":
        text += str(error.__cause__)  # joblib keeps the calls of another thread only as text
    return list(_FRAME.finditer(text))


def _is_within(frame: re.Match[str], folders: list[Path]) -> bool:
    path = Path(frame["file"]).resolve()
    return any(path.is_relative_to(folder.resolve()) for folder in folders)
