"""A disposable disk cache, keyed by the content of the inputs and by the code that ran."""

import functools
import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ParamSpec, TypeVar

import platformdirs
import xxhash

from lipbook.files import atomic_write
from lipbook.locations import PACKAGE

P = ParamSpec("P")
T = TypeVar("T")

LIBRARIES = (
    "av",
    "numba",
    "numpy",
    "pillow",
    "python-picard",
    "scikit-image",
    "scikit-learn",
    "scipy",
)
# The folders whose code can change a layer's results. Corpora enter the others as arrays.
_DEPENDS_ON = {
    "corpus": ("corpus",),
    "features": ("features",),
    "experiments": ("features", "hmm", "experiments"),
}
_SOURCE_SUFFIXES = {".py", ".js", ".css", ".html", ".mplstyle"}
_CHECKSUM_BYTES = 16

_reusing = ContextVar("reusing", default=False)


def cache_dir() -> Path:
    """`$LIPBOOK_CACHE`, or the user's cache folder."""
    folder = os.environ.get("LIPBOOK_CACHE") or platformdirs.user_cache_dir("lipbook")
    return Path(folder).expanduser()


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
    return digest(sources, [version(name) for name in LIBRARIES])


def load(key: str) -> Any:
    """The value stored under `key`, or None if there is none or it is damaged."""
    try:
        entry = memoryview(_path(key).read_bytes())
    except OSError:
        return None
    checksum = entry[:_CHECKSUM_BYTES]
    content = entry[_CHECKSUM_BYTES:]
    if checksum != xxhash.xxh3_128_digest(content):
        return None
    return pickle.loads(content)


def has(key: str) -> bool:
    """Whether there is an entry under `key`. It may yet turn out to be damaged, or be removed."""
    return os.path.isfile(_path(key))  # noqa: PTH113  (unlike Path.is_file, it never raises)


def store(key: str, value: Any) -> None:
    """Store `value`. A cache that cannot be written only makes the next run slower."""
    content = pickle.dumps(value, protocol=5)
    with suppress(OSError), atomic_write(_path(key)) as file:
        file.write(xxhash.xxh3_128_digest(content))
        file.write(content)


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
    """Let feature steps keep what they learn in the cache, and find it there again."""
    token = _reusing.set(True)
    try:
        yield
    finally:
        _reusing.reset(token)


def _path(key: str) -> Path:
    subfolder = key[:2]  # spreads the entries, so that no folder grows huge
    return cache_dir() / "results" / subfolder / key
