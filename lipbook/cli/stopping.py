"""Ctrl-C ends a command at once, and leaves no process or temporary file behind.

Python's way is to raise KeyboardInterrupt wherever the program happens to be. Inside an import or
numba's compiler, that can be swallowed or turned into another error; and threads that are still in
compiled code can crash the interpreter as it shuts down. Every file of ours appears whole or not at
all, so there is no need to unwind: the process can just end.
"""

import os
import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from lipbook.files import remove_temporaries, temporary

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_STANDARD_ERROR = 2


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Take over Ctrl-C and `kill` for the rest of the process, which should end with this block."""
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as a shell sets it for a background job
            signal.signal(number, _stop)
    with ExitStack() as stack:
        with suppress(OSError):  # many commands need no temporary file
            # All of them go in one folder, the kernels' too, so that one removal clears them.
            scratch = tempfile.mkdtemp(prefix="lipbook-")
            stack.enter_context(temporary(Path(scratch)))
            tempfile.tempdir = scratch
            os.environ["TMPDIR"] = scratch
        yield


def _stop(number: int, frame: Any) -> None:
    try:
        for each in _SIGNALS:
            signal.signal(each, signal.SIG_IGN)  # a second Ctrl-C must not cut the tidying short
        with suppress(OSError):  # the reader of a pipe may have had the same Ctrl-C
            os.write(_STANDARD_ERROR, b"\nAborted!\n")
        # The other threads are about to lose their kernels and files, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), _STANDARD_ERROR)
        _kill_descendants()
    finally:
        remove_temporaries()
        # To die of the signal itself tells a shell's loop to stop too.
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        os._exit(128 + number)  # the first process in a container is immune to its own signals


def _kill_descendants() -> None:
    import psutil

    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            process.kill()
