"""The cache's folder: where it is, which files in it are ours, and how it is kept within its limit.

The folder may also hold the user's files, so ours are known by their names and places alone.
"""

import functools
import math
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs

from lipbook.files import DRAFT_PATTERN

DEFAULT_GIGABYTES = 10
_BLOCK_BYTES = 4096  # a disk gives even the smallest file a whole block
_SLACK = 0.1  # the share of the limit that may be written between one trimming and the next
_TALLY = ".lipbook-tally"
_DAY_SECONDS = 24 * 60 * 60
_DIGEST = "[0-9a-f]{32}"
# The names of our subfolders in `results` and in `corpora`, and of our files in those
_SUBFOLDERS = {"results": "[0-9a-f]{2}", "corpora": _DIGEST}
_FILES = {"results": f"{_DIGEST}|{DRAFT_PATTERN}", "corpora": rf".+\.npz|{DRAFT_PATTERN}"}


class Entry(NamedTuple):
    """One of our files. Entries sort from the least recently used."""

    last_used: float
    size: int  # in bytes, on the disk
    path: str


def cache_dir() -> Path:
    """`$LIPBOOK_CACHE`, or the user's cache folder."""
    return _folder_named(os.environ.get("LIPBOOK_CACHE", ""))


def entry_path(key: str) -> Path:
    """Where the value for a digest is kept."""
    subfolder = key[:2]  # spreads the entries, so that no folder grows huge
    return cache_dir().joinpath("results", subfolder, key)


def limit_bytes() -> float:
    """`$LIPBOOK_CACHE_GB`, or the default, in bytes."""
    wanted = os.environ.get("LIPBOOK_CACHE_GB", "").strip()
    if not wanted:
        return DEFAULT_GIGABYTES * 1e9
    with suppress(ValueError):
        if 0 <= float(wanted) < math.inf:
            return float(wanted) * 1e9
    raise ValueError(
        f"LIPBOOK_CACHE_GB={wanted!r}: expected a number of gigabytes, such as 20 or 0.5. "
        f"Leave it unset for {DEFAULT_GIGABYTES}"
    )


def fits(n_bytes: int) -> bool:
    """Whether an entry of this size would outlast a trimming."""
    return n_bytes <= (1 - _SLACK) * limit_bytes()


def note_written(n_bytes: int) -> None:
    """Count a new entry, and trim the cache if enough has been written since the last time.

    The tally is a file that grows by one byte for each block. Appending needs no lock, so all
    processes share it, and only a trimming has to read through the folder.
    """
    limit = limit_bytes()
    tally = f"{cache_dir()}/{_TALLY}"  # as text, since making a Path would slow every store
    with suppress(OSError):
        with open(tally, "ab", buffering=0) as file:  # noqa: PTH123
            file.write(bytes(_blocks(n_bytes)))
            written = file.tell() * _BLOCK_BYTES
            if written < _SLACK * limit:
                return
            file.truncate(0)
        trim((1 - _SLACK) * limit)


def trim(most_bytes: float) -> None:
    """Delete the least recently used entries until the rest take at most `most_bytes`."""
    found = sorted(entries())
    total = sum(entry.size for entry in found)
    for entry in found:
        if total <= most_bytes:
            return
        if _may_be_in_use(entry):
            continue
        with suppress(OSError):  # it is open on Windows
            Path(entry.path).unlink(missing_ok=True)  # another run may be trimming too
            total -= entry.size


def entries() -> Iterator[Entry]:
    """Every result and copied corpus, and any draft of one that a killed run left behind."""
    for kind, subfolder_pattern in _SUBFOLDERS.items():
        for subfolder in _matching(cache_dir() / kind, subfolder_pattern):
            for file in _matching(subfolder.path, _FILES[kind]):
                with suppress(OSError):
                    status = file.stat()
                    if file.is_file():
                        size = _blocks(status.st_size) * _BLOCK_BYTES
                        yield Entry(status.st_mtime, size, file.path)


def own_paths() -> re.Pattern[str]:
    """A pattern that matches the absolute paths at which the cache keeps anything."""
    slash = re.escape(os.sep)
    spellings = {str(cache_dir().absolute()), str(cache_dir().resolve())}
    root = "|".join(map(re.escape, spellings))
    places = [kind + slash + pattern for kind, pattern in _SUBFOLDERS.items()]
    places += [f"locks{slash}{_DIGEST}", re.escape(_TALLY)]
    return re.compile(f"({root}){slash}({'|'.join(places)})({slash}|$)")


@functools.cache
def _folder_named(name: str) -> Path:
    return Path(name or platformdirs.user_cache_dir("lipbook")).expanduser()


def _matching(folder: str | Path, pattern: str) -> list[os.DirEntry[str]]:
    """What the folder holds under names like `pattern`. We make no links, so they are left out."""
    try:
        with os.scandir(folder) as items:
            named = [item for item in items if re.fullmatch(pattern, item.name)]
    except OSError:
        return []
    return [item for item in named if not item.is_symlink()]


def _may_be_in_use(entry: Entry) -> bool:
    """A missing result is computed again, but a running command counts on its drafts and corpus."""
    is_recent = time.time() - entry.last_used < _DAY_SECONDS
    return is_recent and entry.path.endswith((".part", ".npz"))


def _blocks(n_bytes: int) -> int:
    return math.ceil(n_bytes / _BLOCK_BYTES)
