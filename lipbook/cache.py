"""A disposable disk cache, keyed by the content of the inputs and by the code that ran."""

import functools
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ParamSpec, TypeVar

import xxhash

from lipbook import cache_folder
from lipbook.cache_folder import cache_dir as cache_dir
from lipbook.files import atomic_write
from lipbook.locations import PACKAGE

P = ParamSpec("P")
T = TypeVar("T")

# The libraries whose version can change a corpus, a feature or an answer
LIBRARIES = (
    "av",
    "llvmlite",
    "natsort",
    "numba",
    "numpy",
    "pandas",
    "pillow",
    "python-picard",
    "rapidfuzz",
    "scikit-image",
    "scikit-learn",
    "scipy",
    "statsmodels",
    "tifffile",
)
# The folders whose code can change a layer's results. Corpora enter the others as arrays.
_DEPENDS_ON = {
    "corpus": ("corpus",),
    "features": ("features",),
    "hmm": ("hmm",),
    "experiments": ("features", "hmm", "experiments"),
}
_SOURCE_SUFFIXES = {".py", ".js", ".css", ".html", ".mplstyle"}
_CHECKSUM_BYTES = 16
_FORCED_RUN_VARIABLE = "LIPBOOK_FORCED_RUN"

_reusing = ContextVar("reusing", default=False)
_forced_run = ContextVar("forced_run", default="")


def digest(*values: Any) -> str:
    """A hash of the content of anything picklable. Arrays are hashed in place."""
    state = xxhash.xxh3_128()
    # The pickler takes this for a file. Protocol 5 hands arrays to the callback without a copy.
    into_hash = SimpleNamespace(write=state.update)
    pickler = pickle.Pickler(
        into_hash, protocol=5, buffer_callback=lambda buffer: state.update(buffer.raw())
    )
    pickler.fast = True  # no memo: equal values hash alike whether or not they are one object
    pickler.dump(values)
    return state.hexdigest()


@functools.cache
def code_digest(layer: str = "") -> str:
    """A hash of the libraries and the source behind one layer, or behind the whole package."""
    folders = [PACKAGE / name for name in _DEPENDS_ON[layer]] if layer else [PACKAGE]
    paths = set(PACKAGE.glob("*.py"))
    for folder in folders:
        paths.update(folder.rglob("*.*"))
    sources = [path.read_bytes() for path in sorted(paths) if path.suffix in _SOURCE_SUFFIXES]
    wanted = {name.replace("-", "_") for name in LIBRARIES}
    installed = [path.name.lower() for path in installed_packages()]
    versions = [name for name in installed if name.partition("-")[0] in wanted]
    return digest(sources, versions, sys.version)


@functools.cache
def installed_packages() -> list[Path]:
    """The record of each package that this Python can import, such as `numpy-2.1.0.dist-info`.

    Listing these is many times quicker than asking `importlib.metadata` for each version.
    """
    records = []
    for folder in dict.fromkeys(sys.path):
        with suppress(OSError):  # the path may name a zip file, or nothing
            names = sorted(os.listdir(folder))  # noqa: PTH208
            records += [Path(folder, n) for n in names if n.endswith((".dist-info", ".egg-info"))]
    return records


def load(key: str) -> Any:
    """The value stored under `key`, or None if there is none that can be trusted."""
    path = cache_folder.entry_path(key)
    entry = read_checked(path)
    if entry is None:
        return None
    stored_by, value = entry
    if forced_run() and stored_by != forced_run():
        return None
    with suppress(OSError):
        os.utime(path)  # marks it as recently used
    return value


def has(key: str) -> bool:
    """Whether there is an entry under `key`. It may yet turn out to be damaged, or be removed."""
    if forced_run():
        return load(key) is not None
    path = cache_folder.entry_path(key)
    return os.path.isfile(path)  # noqa: PTH113  (unlike Path.is_file, it never raises)


def store(key: str, value: Any) -> None:
    """Store `value`. A cache that cannot be written only makes the next run slower."""
    content = pickle.dumps((forced_run(), value), protocol=5)
    if cache_folder.fits(len(content)):
        write_checked(cache_folder.entry_path(key), content)
        cache_folder.note_written(_CHECKSUM_BYTES + len(content))


def read_checked(path: Path) -> Any:
    """The value that `write_checked` put at `path`, or None if it is missing or damaged."""
    try:
        entry = memoryview(path.read_bytes())
    except OSError:
        return None
    content = entry[_CHECKSUM_BYTES:]
    if entry[:_CHECKSUM_BYTES] != _checksum(path, content):
        return None
    try:
        return pickle.loads(content)
    except Exception:  # a class in it has moved or changed, which can raise anything
        return None


def write_checked(path: Path, pickled: bytes) -> None:
    """Write a pickle after its checksum, if the folder can be written."""
    with suppress(OSError), atomic_write(path) as file:
        file.write(_checksum(path, pickled))
        file.write(pickled)


def forced_run() -> str:
    """The id of the forced run that this work is part of, or "".

    A forced run trusts only the entries that it has stored itself. So it computes everything
    afresh, and yet only once.
    """
    return _forced_run.get() or os.environ.get(_FORCED_RUN_VARIABLE, "")


@contextmanager
def forcing() -> Iterator[None]:
    """Make the block a forced run, in all of its threads and kernels."""
    os.environ[_FORCED_RUN_VARIABLE] = os.urandom(8).hex()
    try:
        yield
    finally:
        del os.environ[_FORCED_RUN_VARIABLE]


def forced_run_variables() -> dict[str, str]:
    """What another process needs in its environment to join the forced run, if there is one."""
    return {_FORCED_RUN_VARIABLE: forced_run()}


@contextmanager
def part_of_forced_run(run_id: str) -> Iterator[None]:
    """Let a cluster's worker, which has an environment of its own, join a forced run."""
    token = _forced_run.set(run_id)
    try:
        yield
    finally:
        _forced_run.reset(token)


def cached(function: Callable[P, T]) -> Callable[P, T]:
    """Keep a pure function's results on disk until its arguments or the library change."""
    layer = function.__module__.split(".")[1]  # "corpus" of "lipbook.corpus.synthetic"
    # Read now: after an edit, the files no longer hold the code that this process runs.
    code = code_digest(layer)

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        key = digest(code, function.__module__, function.__qualname__, args, kwargs)
        value = load(key)
        if value is None:
            value = function(*args, **kwargs)
            store(key, value)
        return value

    return wrapper


def reusable(function: Callable[P, T]) -> Callable[P, T]:
    """Like `cached`, but only inside `with reusing():`, so that a plain `fit` writes nothing."""
    from_disk = cached(function)

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        if _reusing.get():
            return from_disk(*args, **kwargs)
        return function(*args, **kwargs)

    return wrapper


@contextmanager
def reusing() -> Iterator[None]:
    """Let feature steps and boosting keep what they learn in the cache, and find it there again."""
    token = _reusing.set(True)
    try:
        yield
    finally:
        _reusing.reset(token)


def _checksum(path: Path, content: bytes | memoryview) -> bytes:
    """It covers the file's name too, so that one entry cannot pass for another."""
    state = xxhash.xxh3_128(path.name.encode())
    state.update(content)
    return state.digest()
