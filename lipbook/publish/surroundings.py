"""The files that a notebook might read in ways that `watching` cannot see."""

import itertools
import os
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from lipbook.cache_folder import own_paths
from lipbook.publish.folders import MANIFEST, read_manifest
from lipbook.publish.watching import is_hidden, stamp

MOST_NAMES = 2000  # looked at below each folder, so that a home folder costs no more than another


def surroundings(folder: Path, settings: Mapping[str, Any]) -> dict[str, str]:
    """The stamp of each file near a notebook in `folder`, or at a path that a parameter names."""
    paths = _files_below(str(folder))
    # The report looks for records there, and Python announces no look at what does not exist yet.
    paths += _files_below(str(folder.parent / "book" / "results"))
    for name, value in settings.items():
        if name == "corpus":  # its clips are in the notebook's key
            continue
        for text in _texts(value):
            place = os.path.normpath(folder / os.path.expanduser(text))  # noqa: PTH111
            if os.path.isfile(place):  # noqa: PTH113  (this form takes text of any length)
                paths.append(place)
            elif Path(text).name:  # "/" and "." are more often separators than folders
                paths += _files_below(place)
    return {path: stamp(path) for path in paths}


def _texts(value: Any) -> list[str]:
    """The strings in a parameter's value."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, dict):
        value = list(value.values())
    texts = []
    if isinstance(value, list | tuple | set):
        for item in value:
            texts += _texts(item)
    return texts


def _files_below(root: str) -> list[str]:
    """The nearest files first. Notebooks are left out, or editing one would run all the others."""
    in_cache = own_paths()
    files = []
    folders = deque([root])
    room = MOST_NAMES
    while folders and room > 0:
        items = _contents(folders.popleft(), room)
        room -= len(items)
        for item in _users_own(items):
            if in_cache.match(item.path):
                continue
            if os.path.isdir(item):  # noqa: PTH112
                folders.append(item.path)
            elif not item.name.endswith(".ipynb"):
                files.append(item.path)
    return files


def _contents(folder: str, most: int) -> list[os.DirEntry[str]]:
    """What a folder holds, in order of name; or nothing if that is too much or cannot be read."""
    with suppress(OSError, ValueError), os.scandir(folder) as listing:
        items = list(itertools.islice(listing, most + 1))
        if len(items) <= most:
            return sorted(items, key=lambda item: item.name)
    return []


def _users_own(items: list[os.DirEntry[str]]) -> list[os.DirEntry[str]]:
    """A folder's contents without what tools keep there, and without lipbook's output."""
    names = {item.name for item in items}
    if "pyvenv.cfg" in names or "conda-meta" in names:  # the folder is a Python environment
        return []
    output = set()
    if MANIFEST in names:
        with suppress(OSError, ValueError):
            written = read_manifest(Path(items[0].path).parent)
            output = {name.partition("/")[0] for name in written}
    return [item for item in items if not is_hidden(item.name) and item.name not in output]
