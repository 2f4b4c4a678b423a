"""Making two commands take turns at one folder."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from lipbook.cache import cache_dir, digest


@contextmanager
def one_writer(folder: Path) -> Iterator[None]:
    """Wait until no other run is writing to `folder`. Go on at once if no lock can be made."""
    from filelock import FileLock  # slow to import, and most runs write to no folder

    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):  # some network drives have no locks
            stack.enter_context(FileLock(cache_dir() / "locks" / digest(str(folder.resolve()))))
        yield
