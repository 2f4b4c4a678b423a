"""Writing a file so that it appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

DRAFT_PATTERN = r"\.lipbook-[0-9a-f]{16}\.part"

_temporary_paths: set[Path] = set()


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a draft beside `path`, which takes its place only if the block ends without error."""
    folder = path.parent
    if not folder.is_dir():  # looking is quicker than trying, and the cache writes often
        folder.mkdir(parents=True, exist_ok=True)
    # The random name lets two processes write the same file at once.
    with temporary(folder / f".lipbook-{os.urandom(8).hex()}.part") as draft:
        with draft.open("xb") as file:
            yield file
        draft.replace(path)


@contextmanager
def temporary(path: Path) -> Iterator[Path]:
    """Remove the file or folder at `path` when the block ends, or when Ctrl-C ends the command."""
    _temporary_paths.add(path)
    try:
        yield path
    finally:
        _remove(path)
        _temporary_paths.discard(path)


def remove_temporaries() -> None:
    """Remove what every open `temporary` block holds, for a process that is about to end."""
    for path in _temporary_paths.copy():  # other threads may still be adding to it
        _remove(path)


def _remove(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError:  # it is a folder
        shutil.rmtree(path, ignore_errors=True)
