"""One way to spread work: threads by default, or the joblib backend that the caller chose."""

import contextvars
import functools
import os
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import joblib
import scipy.linalg  # noqa: F401  (loads scipy's BLAS, so that the controller sees it)
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from lipbook import cache

A = TypeVar("A")
T = TypeVar("T")

_WAIT_FOR_WORKERS_SECONDS = 10

_this_thread = threading.local()
_thread_pools = functools.cache(ThreadpoolController)  # made once: it searches every loaded library


def parallel_map(
    function: Callable[[A], T], items: Iterable[A], label: str | None = None, remote: bool = False
) -> list[T]:
    """`[function(item) for item in items]` on `$LIPBOOK_JOBS` threads (default: every core).

    The heavy steps release the GIL, so threads need no start-up and no copies of the data. Only the
    outermost call with several items spreads out, and BLAS runs on one thread throughout, so the
    results do not depend on the number of workers. `label` shows a progress bar on a terminal.
    `remote` marks tasks worth sending to the Dask cluster at `$LIPBOOK_SCHEDULER`, if there is one.
    """
    items = list(items)
    if getattr(_this_thread, "in_task", False):
        return [function(item) for item in items]
    scheduler = os.environ.get("LIPBOOK_SCHEDULER")
    with one_blas_thread():
        if items and remote and scheduler:
            return _on_cluster(function, items, scheduler)
        if len(items) < 2:
            return [function(item) for item in items]
        return _on_this_machine(function, items, label, remote)


def n_workers() -> int:
    """`$LIPBOOK_JOBS`, or the number of cores."""
    wanted = os.environ.get("LIPBOOK_JOBS", "").strip()
    if not wanted:
        return joblib.cpu_count()
    if not wanted.isdecimal() or int(wanted) < 1:
        raise ValueError(
            f"LIPBOOK_JOBS={wanted!r}: expected a whole number of at least 1. "
            "Leave it unset to use every core"
        )
    return int(wanted)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread: its own threads would fight ours, and change the rounding."""
    with _thread_pools().limit(limits=1):
        yield


def _on_this_machine(
    function: Callable[[A], T], items: list[A], label: str | None, remote: bool
) -> list[T]:
    pool = joblib.Parallel(
        n_workers(),
        prefer="threads",
        require=None if remote else "sharedmem",
        return_as="generator",
    )
    if remote:  # the caller may have chosen processes, to which a context cannot be sent
        tasks = [joblib.delayed(_run_task)(function, item) for item in items]
    else:  # a thread inherits the caller's context, such as `cache.reusing`
        tasks = [
            joblib.delayed(contextvars.copy_context().run)(_run_task, function, item)
            for item in items
        ]
    hidden = None if label else True  # None: show the bar only on a terminal
    results = pool(tasks)
    return list(tqdm(results, desc=label, total=len(items), leave=False, disable=hidden))


def _on_cluster(function: Callable[[A], T], items: list[A], address: str) -> list[T]:
    from distributed import Client

    run_id = cache.forced_run()
    tasks = [functools.partial(_run_on_worker, function, item, run_id) for item in items]
    with Client(address) as client:
        try:
            client.wait_for_workers(1, timeout=_WAIT_FOR_WORKERS_SECONDS)
        except TimeoutError:
            raise TimeoutError(f"The cluster at {address} has no workers") from None
        if sum(client.nthreads().values()) == 1:  # joblib would run the tasks here instead
            return [client.submit(task, key=f"task-{uuid.uuid4()}").result() for task in tasks]
        with joblib.parallel_config(backend="dask"):
            pool = joblib.Parallel(n_jobs=-1)  # every worker of the cluster
            return pool(joblib.delayed(task)() for task in tasks)


def _run_on_worker(function: Callable[[A], T], item: A, forced_run: str) -> T:
    with cache.part_of_forced_run(forced_run):
        return _run_task(function, item)


def _run_task(function: Callable[[A], T], item: A) -> T:
    _this_thread.in_task = True
    try:
        with one_blas_thread():
            return function(item)
    finally:
        _this_thread.in_task = False
