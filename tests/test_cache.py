"""The cache never changes a number, never stops a run, and stays within its limit."""

import ast
import os
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import packages_distributions, version
from pathlib import Path

import pytest
from tiny import cli, snapshot

from lipbook import cache, cache_folder
from lipbook.locations import PACKAGE
from lipbook.publish import folders

KEY = cache.digest("a key")
EVALUATE = "evaluate", "dct", "--speakers", "s01,s02", "-p", "n_components", "5", "--json"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LIPBOOK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def total_size():
    return sum(entry.size for entry in cache_folder.entries())


def fill(names):
    """Entries of two blocks each, used a second apart, long ago."""
    for name in names:
        cache.store(cache.digest(name), bytes(8000))
        os.utime(cache_folder.entry_path(cache.digest(name)), (1e9 + name, 1e9 + name))


def test_any_altered_or_missing_byte_makes_a_miss(folder):
    cache.store(KEY, [0.71, "one"])
    assert cache.load(KEY) == [0.71, "one"]
    path = cache_folder.entry_path(KEY)
    whole = path.read_bytes()
    for place in range(len(whole)):
        altered = bytearray(whole)
        altered[place] ^= 1
        for content in altered, whole[:place]:
            path.write_bytes(content)
            assert cache.load(KEY) is None


def test_a_pickle_that_no_longer_loads_is_a_miss(folder):
    moved = pickle.dumps(("", Path()), protocol=0).replace(b"pathlib", b"nowhere")
    cache.write_checked(cache_folder.entry_path(KEY), moved)
    assert cache.load(KEY) is None


def test_entries_that_changed_places_change_no_score(folder):
    expected = cli(*EVALUATE).stdout
    stored = snapshot(folder / "results")
    paths = list(stored)
    for path, other in zip(paths, paths[1:] + paths[:1], strict=True):
        path.write_bytes(stored[other])
        assert cache.load(path.name) is None
    assert cli(*EVALUATE).stdout == expected


def test_a_run_goes_on_without_a_cache_that_it_cannot_write(tmp_path, monkeypatch):
    expected = cli(*EVALUATE).stdout
    (tmp_path / "file").touch()
    monkeypatch.setenv("LIPBOOK_CACHE", str(tmp_path / "file"))
    assert cli(*EVALUATE).stdout == expected
    folders.install(tmp_path / "out", {"page": b"1"})
    assert (tmp_path / "out" / "page").read_bytes() == b"1"
    assert "Entries: 0" in cli("cache", "--clear").output


def test_an_entry_that_is_open_elsewhere_is_left_alone(folder, monkeypatch):
    def as_on_windows(*arguments):
        raise PermissionError(13, "Permission denied")

    cache.store(KEY, 1)
    monkeypatch.setattr(os, "replace", as_on_windows)
    monkeypatch.setattr(os, "utime", as_on_windows)
    cache.store(KEY, 2)
    assert cache.load(KEY) == 1
    assert len(list(cache_folder.entries())) == 1


def test_a_forced_run_trusts_only_its_own_entries(folder):
    cache.store(KEY, "old")
    with cache.forcing():
        assert cache.load(KEY) is None
        assert not cache.has(KEY)
        cache.store(KEY, "new")
        assert cache.load(KEY) == "new"
    assert cache.load(KEY) == "new"
    with cache.forcing():
        assert cache.load(KEY) is None


def test_the_least_recently_used_go_first(folder, monkeypatch):
    monkeypatch.setenv("LIPBOOK_CACHE_GB", "0.001")  # room for 122 entries
    fill(range(100))
    cache.load(cache.digest(0))
    for name in range(100, 200):
        fill([name])
        assert total_size() <= 1e6
    kept = [name for name in range(200) if cache.has(cache.digest(name))]
    assert len(kept) > 100
    assert kept == [0, *range(kept[1], 200)]


def test_an_entry_too_large_for_the_limit_displaces_nothing(folder, monkeypatch):
    monkeypatch.setenv("LIPBOOK_CACHE_GB", "0.001")
    cache.store(KEY, 1)
    cache.store(cache.digest("large"), bytes(2_000_000))
    assert [Path(entry.path).name for entry in cache_folder.entries()] == [KEY]


def test_writers_that_trim_at_once_get_their_own_values_or_none(folder, monkeypatch):
    monkeypatch.setenv("LIPBOOK_CACHE_GB", "0.0001")

    def round_trip(number):
        cache.store(cache.digest(number), number)
        return cache.load(cache.digest(number)) in (number, None)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(round_trip, range(100)))
    assert 0 < total_size() <= 1e5 + 4 * 4096


def test_clearing_deletes_only_our_own_files(folder, tmp_path):
    theirs = ["notes.txt", "results/table.csv", "results/ab/data.csv", "corpora/class/class.npz"]
    for name in [*theirs, f"results/mine/{KEY}", f"../elsewhere/{KEY}"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")
    if os.name == "posix":
        (folder / "results" / "00").symlink_to(tmp_path / "elsewhere")
    before = snapshot(tmp_path)
    cache.store(KEY, 1)
    corpora = folder / "corpora" / KEY
    corpora.mkdir()
    (corpora / "in use.npz").touch()
    (corpora / "old.npz").touch()
    os.utime(corpora / "old.npz", (time.time() - 1e6,) * 2)
    assert "Entries: 3" in cli("cache").output
    assert "Entries: 1" in cli("cache", "--clear").output
    assert before.items() <= snapshot(tmp_path).items()
    assert [path.name for path in corpora.iterdir()] == ["in use.npz"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("LIPBOOK_JOBS", "all"),
        ("LIPBOOK_JOBS", "-1"),
        ("LIPBOOK_CACHE_GB", "5GB"),
        ("LIPBOOK_CACHE_GB", "nan"),
    ],
)
def test_a_bad_variable_is_named(folder, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert f"{name}={value!r}: expected" in cli(*EVALUATE, fails=True).output


def test_every_library_behind_a_cached_result_is_in_its_key():
    imported = set()
    for layer in "corpus", "features", "hmm", "experiments":
        for path in (PACKAGE / layer).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                if isinstance(node, ast.Import):
                    imported.update(alias.name.split(".")[0] for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    imported.add(node.module.split(".")[0])
    compute_nothing = {
        "lipbook",
        "annotated_types",
        "filelock",
        "platformdirs",
        "pydantic",
        "tqdm",
        "xxhash",
    }
    compute_nothing.add("hmmlearn")  # only cross-checks use it, and they are not cached
    providers = packages_distributions()
    for module in imported - compute_nothing - sys.stdlib_module_names:
        assert providers[module][0].lower() in cache.LIBRARIES, module
    records = {path.stem.lower() for path in cache.installed_packages()}
    for name in cache.LIBRARIES:
        assert f"{name.replace('-', '_')}-{version(name)}" in records


COMPILES = """
import os, pathlib, runpy

def run():
    double = runpy.run_path("loop.py", run_name="__main__")["double"]
    print(double(21), "loaded" if double.stats.cache_hits else "compiled")

run()
run()
[path] = pathlib.Path().rglob("*.nbc")
content = bytearray(path.read_bytes())
content[len(content) // 2] ^= 1
path.write_bytes(content)
run()
pathlib.Path("loop.py").write_text(pathlib.Path("loop.py").read_text().replace("2 *", "3 *"))
run()

def read_only(*arguments, **options):
    raise PermissionError

os.makedirs = read_only
run()
"""


def test_machine_code_that_is_damaged_stale_or_cannot_be_kept_is_compiled_again(tmp_path):
    loop = "from lipbook.compiling import compiled\n@compiled()\ndef double(x):\n    return 2 * x"
    (tmp_path / "loop.py").write_text(loop)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", COMPILES]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    expected = ["42 compiled", "42 loaded", "42 compiled", "63 compiled", "63 compiled"]
    assert printed.splitlines() == expected
