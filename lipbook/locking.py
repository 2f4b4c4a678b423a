"""Making two commands take turns at one folder."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from lipbook.cache import cache_dir, digest

_SILENT_SECONDS = 2


@contextmanager
def one_writer(folder: Path) -> Iterator[None]:
    """Wait until no other run is writing to `folder`. Go on at once if no lock can be made."""
    from filelock import FileLock, Timeout  # slow to import, and most runs write to no folder

    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):  # some network drives have no locks
            lock = FileLock(cache_dir() / "locks" / digest(str(folder.resolve())))
            try:
                stack.enter_context(lock.acquire(timeout=_SILENT_SECONDS))
            except Timeout:
                print(f"Waiting for another command that writes to {folder}", file=sys.stderr)
                stack.enter_context(lock.acquire())
        yield
