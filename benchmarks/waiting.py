"""What people wait for, in this version and in the first release, one after the other.

    python benchmarks/waiting.py                 # all of it
    python benchmarks/waiting.py reruns tests    # some of it

Both versions run in this interpreter, with the same libraries. Corpora that are not at hand are
left out.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from measuring import CLONE, LIPBOOK, compile_machine_code, released_sources, show, timed

from lipbook.corpus import data_dir
from lipbook.publish.declarations import declared
from lipbook.publish.sources import pages

Versions = dict[str, Path]  # the folder of each one's sources
Rows = dict[str, dict[str, float]]
REPEATS = 3  # of the short jobs, whose median is reported
# What `make test` passes to pytest
PYTEST_OPTIONS = {"0.1.0": [], "now": ["-n", "auto", "--maxprocesses", "4", "--dist", "loadfile"]}


def lipbook(sources: Path, *arguments: str, cache: str | None = None, jobs: str = "") -> Any:
    return timed([*LIPBOOK, *arguments], cache, PYTHONPATH=str(sources), LIPBOOK_JOBS=jobs)


def median_seconds(sources: Path, *arguments: str, jobs: str = "") -> float:
    runs = [lipbook(sources, *arguments, jobs=jobs) for _ in range(REPEATS)]
    return statistics.median(run["seconds"] for run in runs)


def at_hand(*corpora: str) -> list[str]:
    return [name for name in corpora if (data_dir() / name).is_dir()]


def compare(title: str, rows: Rows) -> None:
    for row in rows.values():
        if "0.1.0" in row:
            row["speed-up"] = row["0.1.0"] / row["now"]
    show(title, rows)


def only_released_pages(versions: Versions) -> list[str]:
    options = []
    for page in pages(versions["0.1.0"]):
        options += ["--only", page.stem]
    return options


def builds(versions: Versions) -> None:
    """Cold builds of the pages that both versions have, and each chapter's time in them."""
    rows: Rows = {}
    chapters: Rows = {}
    for corpus in ["synthetic", *at_hand("avletters")]:
        rows[corpus] = {}
        for version, sources in versions.items():
            only = only_released_pages(versions) if version == "now" else []
            run = lipbook(sources, "build", "--corpus", corpus, *only)
            rows[corpus][version] = run["seconds"]
            rows[corpus][f"{version}, MB"] = run["MB"]
            for name, seconds in re.findall(r"(\d\d_\w+): ([\d.]+) s", run["log"]):
                chapters.setdefault(name, {})[f"{corpus}, {version}"] = float(seconds)
    compare("Cold builds", rows)
    show("Seconds for each chapter; a build runs one on each core", dict(sorted(chapters.items())))


def reruns(versions: Versions) -> None:
    """A whole build, the same again, and then each chapter with one HMM parameter changed."""
    whole: Rows = {"build": {}, "rebuild": {}}
    rows: Rows = {}
    chapters = [page for page in pages(versions["0.1.0"]) if page.suffix == ".ipynb"]
    names = [chapter.stem for chapter in chapters if "n_iter" in declared(chapter)]
    for version, sources in versions.items():
        with tempfile.TemporaryDirectory() as cache:
            for row in whole.values():
                row[version] = lipbook(sources, "build", cache=cache)["seconds"]
            for name in names:
                run = lipbook(sources, "run", name, "-p", "n_iter", "9", cache=cache)
                rows.setdefault(name, {})[version] = run["seconds"]
    rows["median"] = {
        version: statistics.median(rows[name][version] for name in names) for version in versions
    }
    compare("Each version's whole book", whole)
    compare("Reruns with n_iter=9", rows)


def jobs(versions: Versions) -> None:
    """Chapter 2 alone, and `multistream` on unseen speakers, from an empty cache."""
    rows: Rows = {}
    for corpus in at_hand("avletters", "miracl"):
        chapter = ["run", "02_normalization", "--corpus", corpus]
        evaluate = ["evaluate", "multistream", "--corpus", corpus]
        for version, sources in versions.items():
            measured = {
                "chapter 2": lipbook(sources, *chapter)["seconds"],
                "multistream, one core": median_seconds(sources, *evaluate, jobs="1"),
                "multistream, two cores": median_seconds(sources, *evaluate, jobs="2"),
            }
            for job, seconds in measured.items():
                rows.setdefault(f"{corpus}, {job}", {})[version] = seconds
    compare("Whole commands", rows)


def tests(versions: Versions) -> None:
    """Each version's own tests, after a build and with no real corpus."""
    row = {}
    for version, sources in versions.items():
        with tempfile.TemporaryDirectory() as no_data, tempfile.TemporaryDirectory() as cache:
            settings = {"PYTHONPATH": str(sources), "LIPBOOK_DATA": no_data}
            if version == "now":  # the first release's tests use nothing from a build
                timed([*LIPBOOK, "build"], cache, **settings)
            environment = os.environ | settings | {"LIPBOOK_CACHE": cache}
            command = [sys.executable, "-m", "pytest", "-q", *PYTEST_OPTIONS[version]]
            start = time.perf_counter()
            run = subprocess.run(command, cwd=sources, env=environment, capture_output=True)
            row[version] = time.perf_counter() - start
        print(version, run.stdout.decode().splitlines()[-1], flush=True)
    compare("Tests", {"make test": row})


PARTS = {"builds": builds, "reruns": reruns, "jobs": jobs, "tests": tests}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"No part {unknown.pop()!r}. Choose from: {', '.join(PARTS)}")
    with released_sources() as released:
        both = {"0.1.0": released, "now": CLONE}
        for folder in both.values():
            compile_machine_code(PYTHONPATH=str(folder))
        for part in sys.argv[1:] or PARTS:
            PARTS[part](both)
