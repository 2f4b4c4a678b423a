"""The user's own code: finding it by `module:name`, and saying where it went wrong."""

import importlib
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from lipbook.checks import check_choice
from lipbook.locations import PACKAGE

_LIBRARY_FOLDERS = [PACKAGE, *map(sysconfig.get_path, ("stdlib", "purelib", "platlib"))]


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
        offered = [key for key, value in vars(module).items() if _may_be_a_model(key, value)]
        check_choice(f"name in {file}:", attribute, offered)
    return getattr(module, attribute)


@contextmanager
def running(name: str) -> Iterator[None]:
    """While the code of `name` runs, its prints go to standard error and its errors show where."""
    if not is_own(name):
        yield
        return
    try:
        with redirect_stdout(sys.stderr):  # standard output may be JSON
            yield
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_users(frame)]
        if not frames and isinstance(error, ValueError | OSError):
            raise  # a message of ours or of a library, which says all that there is to say
        lines = traceback.format_list(frames) + traceback.format_exception_only(error)
        raise ValueError(f"{name} failed:\n{''.join(lines).rstrip()}") from error


def _import(module_name: str, folder: Path) -> Any:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))  # as Python does for a script, but not for a command
    try:
        return importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise  # the module is there, and something that it imports is not
        raise ValueError(f"There is no module {module_name!r} in {folder}, or installed") from None


def _may_be_a_model(name: str, value: Any) -> bool:
    return not name.startswith("_") and (callable(value) or hasattr(value, "fit"))


def _is_users(frame: traceback.FrameSummary) -> bool:
    if frame.filename.startswith("<"):  # such as <frozen importlib._bootstrap>
        return False
    path = Path(frame.filename).resolve()
    return not any(path.is_relative_to(Path(folder).resolve()) for folder in _LIBRARY_FOLDERS)
