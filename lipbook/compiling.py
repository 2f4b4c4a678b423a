"""Compiling with numba, and keeping the machine code on disk as safely as any other result.

numba's own cache runs whatever bytes it finds, and stops the program if it cannot write.
"""

import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from lipbook.cache import digest, read_checked, write_checked

# The compiler may fuse and reorder arithmetic. It may not assume away infinities: -inf is log 0.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": _FAST_MATH}
_COMPILER = (numba.__version__, sys.version, Path(__file__).read_bytes())


def compiled(depends_on: str = "") -> Callable[[Callable[..., Any]], Any]:
    """Compile on first use, keep the machine code on disk, and let other threads run meanwhile.

    An edit to the function's own file compiles it afresh. If it calls compiled functions in other
    files, `depends_on` must be a digest of those.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher: Any = numba.njit(**_OPTIONS)(function)
        source = Path(inspect.getfile(function)).read_bytes()
        version = digest(_COMPILER, source, depends_on, function.__qualname__)
        with suppress(RuntimeError):  # numba found no folder to write to, so each run compiles
            dispatcher._cache = _CheckedCache(function, version)  # as `cache=True` would set it
        return dispatcher

    return decorate


class _CheckedCache(FunctionCache):
    """numba's cache, in the folder that numba chooses, but with our files."""

    def __init__(self, function: Callable[..., Any], version: str) -> None:
        super().__init__(function)
        self._cache_file = _MachineCodeFiles(Path(self.cache_path), version)


class _MachineCodeFiles:
    """A checksummed file for each key. numba's keys hold the argument types and the processor."""

    def __init__(self, folder: Path, version: str) -> None:
        self.folder = folder
        self.version = version

    def load(self, key: Any) -> Any:
        return read_checked(self.path(key))

    def save(self, key: Any, machine_code: Any) -> None:
        write_checked(self.path(key), dumps(machine_code))

    def path(self, key: Any) -> Path:
        return self.folder / f"{digest(self.version, repr(key))}.nbc"
