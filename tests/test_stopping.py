"""Ctrl-C ends a command cleanly, wherever it arrives."""

import os
import signal
import subprocess
import sys

import psutil
import pytest
from tiny import code, wait_for, write_notebook

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

# A command that is interrupted where KeyboardInterrupt would be swallowed: in a callback from C,
# as numba's compiler has them. It is in the middle of writing a file.
IN_A_CALLBACK = """
import ctypes, pathlib, signal, tempfile
from lipbook.cli import main
from lipbook.files import atomic_write

@main.command()
def work():
    tempfile.mkdtemp()
    with atomic_write(pathlib.Path("result")):
        ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()

main(["work"])
"""


def start(folder, program, *arguments):
    return subprocess.Popen(
        [sys.executable, "-c", program, *arguments],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_ctrl_c_cannot_be_swallowed_and_leaves_no_file(tmp_path):
    command = start(tmp_path, IN_A_CALLBACK)
    assert command.communicate(timeout=120)[1].strip() == "Aborted!"
    assert command.returncode == -signal.SIGINT
    assert not list(tmp_path.iterdir())


def test_a_busy_kernel_ends_with_its_command(tmp_path):
    never_ends = code("open('started', 'w').close()\nsum(range(10**18))")  # it never frees the GIL
    write_notebook(tmp_path / "x.ipynb", never_ends)
    command = start(tmp_path, "from lipbook.cli import main; main()", "run", "x.ipynb")
    descendants = []
    try:
        wait_for((tmp_path / "started").exists)
        descendants = psutil.Process(command.pid).children(recursive=True)
        command.send_signal(signal.SIGINT)
        assert command.communicate(timeout=120)[1].strip() == "Aborted!"
        assert descendants
        wait_for(lambda: all(map(has_ended, descendants)))
    finally:
        command.kill()
        for process in descendants:
            if not has_ended(process):
                process.kill()
    assert {path.name for path in tmp_path.iterdir()} == {"x.ipynb", "started"}
