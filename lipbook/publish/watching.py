"""An IPython extension that logs the files that a notebook reads and writes while it runs.

Python announces each file that it opens or imports, and each folder that it lists, to the hook
below. A file that a compiled library or another program opens is not announced.
"""

import json
import os
import site
import stat
import sys
import sysconfig
from contextlib import suppress
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from lipbook.cache import digest

LOG_VARIABLE = "LIPBOOK_FILE_LOG"  # names the log, which gets one JSON list a line
MISSING = "missing"
_EVENTS = {"open", "os.rename", "tempfile.mkdtemp", "os.listdir", "os.scandir"}
# A file opened with either of these flags holds nothing from before.
_REPLACING = os.O_TRUNC | os.O_EXCL


def stamp(path: str) -> str:
    """Text that changes whenever the file is edited, or the folder gains or loses a name."""
    try:
        status = os.stat(path)  # noqa: PTH116  (a Path would take longer to make than this call)
        if stat.S_ISDIR(status.st_mode):
            names = os.listdir(path)  # noqa: PTH208
            return digest(sorted(name for name in names if not is_hidden(name)))
    except (OSError, ValueError):
        return MISSING
    # A copy can keep the first of these times, but not the second.
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def is_hidden(name: str) -> bool:
    """Whether a file or folder belongs to some tool, like `.git`."""
    return name.startswith(".") or name == "__pycache__"


def load_ipython_extension(shell: Any) -> None:
    """Start the log. IPython calls this before the first cell."""
    log = os.environ.pop(LOG_VARIABLE, None)  # removed, or a cell's own kernels would join in
    if log is None:
        return
    watcher = _Watcher(Path(log))

    # Python calls this for much else, such as every `id(x)`, and a plain function is quickest.
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS:
            watcher.hear(event, arguments)

    sys.addaudithook(hook)


class _Watcher:
    """Logs [use, path, stamp] the first time that a path is "read", "written" or "added" to."""

    def __init__(self, log: Path) -> None:
        self.log = log.open("a", encoding="utf-8", buffering=1)
        self.seen: set[tuple[str, str]] = set()
        # Libraries and lipbook are in a notebook's key. The rest are the kernel's and the system's.
        folders = [*site.getsitepackages(), site.getusersitepackages()]
        folders += [sysconfig.get_path("stdlib"), str(Path(__file__).parents[1])]
        folders += [os.environ["IPYTHONDIR"], "/dev", "/proc", "/sys"]
        self.ignored = tuple(folder + os.sep for folder in folders)

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            path, _, flags = arguments
            if flags & _REPLACING:
                self.note("written", path)
            else:
                self.note("added" if flags & os.O_WRONLY else "read", path)
        elif event == "os.rename":
            self.note("written", arguments[1])
        elif event == "tempfile.mkdtemp":
            self.ignored += (os.fsdecode(arguments[0]) + os.sep,)
        else:
            # Every import lists folders, and most of what they hold means nothing to it.
            caller = sys._getframe(2).f_globals.get("__name__", "")  # 1 would be the hook
            if not caller.startswith(("importlib", "_frozen_importlib", "lipbook.cache")):
                self.note("read", arguments[0] or ".")

    def note(self, use: str, given: Any) -> None:
        if isinstance(given, int):  # a file that is open already
            return
        path = os.path.abspath(os.fsdecode(given))  # noqa: PTH100
        is_own_output = ("written", path) in self.seen
        if is_own_output or (use, path) in self.seen or (path + os.sep).startswith(self.ignored):
            return
        self.seen.add((use, path))
        if "__pycache__" in path or path.endswith(".nbc"):  # Python's or numba's compiled code
            with suppress(ValueError):
                self.note("read", source_from_cache(path))
            return
        self.log.write(json.dumps([use, path, stamp(path)]) + "\n")
