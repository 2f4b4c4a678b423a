"""What the benchmarks share: timing a command, and the first release to compare with."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

CLONE = Path(__file__).resolve().parents[1]
RELEASE = "85a8708"  # version 0.1.0
# The `lipbook` command of whichever sources come first on the path
LIPBOOK = [sys.executable, "-P", "-c", "from lipbook.cli import main; main()"]
_SECONDS_BETWEEN_LOOKS = 0.2


@contextmanager
def released_sources() -> Iterator[Path]:
    """A folder with the sources of the first release. It needs the clone's history."""
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=CLONE)
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive)) as sources:
            sources.extractall(folder, filter="data")
        yield Path(folder)


def timed(command: list[str], cache: str | None = None, **environment: str) -> dict[str, Any]:
    """Run a command in a scratch folder, with an empty cache unless one is given.

    Memory is that of its largest process.
    """
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as log:
        settings = os.environ | {"LIPBOOK_CACHE": cache or scratch} | environment
        start = time.perf_counter()
        folder = cache or scratch
        process = subprocess.Popen(command, cwd=folder, env=settings, stdout=log, stderr=log)
        sizes = [0]
        watched = psutil.Process(process.pid)
        threading.Thread(target=_watch_memory, args=(watched, sizes), daemon=True).start()
        status = process.wait()
        seconds = time.perf_counter() - start
        log.seek(0)
        if status:
            sys.exit(log.read())
        return {"seconds": seconds, "MB": max(sizes) / 1e6, "log": log.read()}


def compile_machine_code(**environment: str) -> None:
    """Have numba compile, which it does once after installing."""
    for recognizer in ("filter-gaussian", "unblocked-pca", "gabor-boost", "multistream"):
        few_speakers = ["--speakers", "s01,s02,s03"]
        timed([*LIPBOOK, "evaluate", recognizer, *few_speakers], **environment)


def show(title: str, rows: dict[Any, dict[str, Any]]) -> None:
    table = pd.DataFrame.from_dict(rows, orient="index").drop(columns="log", errors="ignore")
    print(f"\n{title}\n{table.round(2).to_string()}", flush=True)


def _watch_memory(process: psutil.Process, sizes: list[int]) -> None:
    """Add to `sizes` the bytes that the process and its descendants hold, until it ends."""
    while process.is_running():
        with suppress(psutil.Error):  # one of them has just ended
            for member in [process, *process.children(recursive=True)]:
                sizes.append(member.memory_info().rss)
        time.sleep(_SECONDS_BETWEEN_LOOKS)
