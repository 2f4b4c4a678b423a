"""Writing into a folder that may also hold the user's files, which are never touched."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from lipbook.cache import digest
from lipbook.files import atomic_write
from lipbook.locking import one_writer

# Lists the digest of each file written here. Any other file, or an edited one, is the user's.
MANIFEST = ".lipbook-files.json"
Manifest = dict[str, list[str]]
_MAX_NAMES_LISTED = 5


def read_tree(folder: Path, prefix: str = "") -> dict[str, bytes]:
    """The content of every file below `folder`, by its relative path after `prefix`."""
    files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    return {prefix + path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def check_free(folder: Path, names: Iterable[str]) -> None:
    """Refuse if writing any of `names` would replace something that lipbook did not write."""
    manifest = read_manifest(folder)
    taken = sorted(name for name in names if _is_taken(folder / name, manifest.get(name, [])))
    if taken:
        listed = ", ".join(taken[:_MAX_NAMES_LISTED])
        if len(taken) > _MAX_NAMES_LISTED:
            listed += " and more"
        raise FileExistsError(
            f"Nothing was written: in {folder.resolve()}, your own or edited files are in the "
            f"way of {listed}. Move them, or choose another place."
        )


def install(folder: Path, files: Mapping[str, bytes], replaces: tuple[str, ...] = ()) -> None:
    """Write `files`, and remove our earlier ones whose names start with one of `replaces`."""
    with one_writer(folder):
        check_free(folder, files)
        old = read_manifest(folder)
        new = {name: [digest(content)] for name, content in files.items()}
        # Both versions count as ours until the end, so that an interrupted run can be repeated.
        both = {name: old.get(name, []) + new.get(name, []) for name in old | new}
        _write(folder / MANIFEST, json.dumps(both).encode())
        for name, content in files.items():
            _write(folder / name, content)
        stale = [name for name in old if name.startswith(replaces) and name not in new]
        for name in stale:
            if _is_ours(folder / name, old[name]):
                (folder / name).unlink()
            del old[name]
        _write(folder / MANIFEST, json.dumps(old | new).encode())


def read_manifest(folder: Path) -> Manifest:
    """The files that lipbook wrote in `folder`, by their relative paths."""
    path = folder / MANIFEST
    if not path.is_file():
        return {}
    content = path.read_bytes()
    with suppress(ValueError):
        manifest = json.loads(content)
        if isinstance(manifest, dict) and all(type(item) is list for item in manifest.values()):
            return manifest
    fault = "damaged" if content.strip() else "empty"
    raise ValueError(
        f"{path.resolve()} is {fault}. It lists the files that lipbook wrote in that folder, "
        "which now cannot be told from yours. Delete it and lipbook's earlier output there, or "
        "choose another place."
    )


def _is_taken(path: Path, our_digests: list[str]) -> bool:
    if path.is_symlink():  # we make no links, so it is the user's
        return True
    if any(parent.is_file() for parent in path.parents):  # a file where we need a folder
        return True
    return path.exists() and not _is_ours(path, our_digests)


def _is_ours(path: Path, our_digests: list[str]) -> bool:
    """Whether we wrote the file and nobody has edited it since."""
    if not our_digests or not path.is_file():
        return False
    return digest(path.read_bytes()) in our_digests


def _write(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)
