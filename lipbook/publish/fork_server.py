"""A process that imports the libraries once, and then forks into a kernel for each notebook.

Importing takes longer than many a chapter's own work. A forked kernel starts with it done, and is
otherwise as new as any other. Only Linux can fork safely after loading these libraries.

The server reads one request a line, and answers with the new kernel's process id. It ends when its
input closes, and its kernels end with it. (The fork server of `multiprocessing` would run the
caller's main script again, and cannot be used from a Dask worker.)
"""

import functools
import gc
import importlib
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

AVAILABLE = sys.platform == "linux"
# Libraries read these as they are imported, so the server needs them as well as the kernels.
KERNEL_SETTINGS = {
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    # The cores are shared out through $LIPBOOK_JOBS instead.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    # Linux would take back each large array's memory as it is freed, and clear it for the next.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(256 * 2**20),
}
_PRELOADED = (
    "ipykernel.kernelapp",
    "lipbook.experiments",
    "lipbook.plots",
)

_one_request_at_a_time = threading.Lock()


def warm_up() -> None:
    """Start the server now, so that it imports while the caller does other things."""
    if AVAILABLE:
        _server()


def fork_kernel(arguments: list[str], folder: str, environment: dict[str, str]) -> int:
    """The process id of a new kernel, given ipykernel's command-line `arguments`."""
    request = {"arguments": arguments, "folder": folder, "environment": environment}
    with _one_request_at_a_time:
        if _server().poll() is not None:  # it was killed, as happens when memory runs out
            _server.cache_clear()
        server = _server()
        print(json.dumps(request), file=server.stdin, flush=True)
        answer = server.stdout.readline()
    if not answer:
        raise RuntimeError("The kernel died before it had started")
    return int(answer)


@functools.cache
def _server() -> Any:
    # With -P, Python imports nothing from the current folder.
    command = [sys.executable, "-P", "-m", "lipbook.publish.fork_server"]
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        env=os.environ | KERNEL_SETTINGS,
        start_new_session=True,  # Ctrl-C is for the caller to handle
    )


def _serve() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that no library can print among them
    _preload()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the system then clears ended kernels away
    for line in sys.stdin:
        kernel_id = os.fork()
        if kernel_id == 0:  # this is the new process
            answers.close()
            _become_kernel(**json.loads(line))
            return
        print(kernel_id, file=answers, flush=True)
    os._exit(0)  # there is nothing to save, and tidying up would take a while


def _preload() -> None:
    gc.disable()  # all that is imported stays, so searching it for garbage is wasted
    with suppress(Exception):  # the notebook will meet the same error, and can show it
        for name in _PRELOADED:
            importlib.import_module(name)
        _load_machine_code()
    gc.freeze()
    gc.enable()


def _load_machine_code() -> None:
    import numpy as np

    from lipbook.hmm import HMMClassifier

    clips = [np.eye(2, dtype=np.float32)]
    HMMClassifier().fit(clips, ["word"]).predict(clips)


def _become_kernel(arguments: list[str], folder: str, environment: dict[str, str]) -> None:
    """Undo what a new process would not have inherited, and run ipykernel until it is shut down."""
    import matplotlib
    import numpy as np
    from ipykernel.kernelapp import IPKernelApp

    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    os.chdir(folder)
    # IPython would put the folder here, ahead of the libraries, were it not for the server's -P.
    libraries = [index for index, path in enumerate(sys.path) if path.endswith("-packages")]
    sys.path.insert(min(libraries, default=0), "")
    os.environ.clear()
    os.environ.update(environment)
    np.random.seed()  # noqa: NPY002  (or every kernel would draw the same unseeded numbers)
    matplotlib.rc_file(matplotlib.matplotlib_fname())  # this folder may have its own matplotlibrc
    IPKernelApp.launch_instance(arguments, parent_handle=os.getppid())


if __name__ == "__main__":
    _serve()
