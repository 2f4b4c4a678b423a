"""Every benchmark, with time and peak memory.

    python benchmarks/run.py                  # all of them
    python benchmarks/run.py steps waiting    # some of them

Each measurement is a fresh process with an empty result cache; numba's machine code is compiled
beforehand. Parts that need AVLetters are left out without it. Runs on Linux and macOS.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measuring import LIPBOOK, compile_machine_code, show, timed

import lipbook
from lipbook.corpus import NAMES, data_dir
from lipbook.experiments import RECOGNIZERS, folds
from lipbook.parallel import one_blas_thread

HERE = Path(__file__).resolve().parent
REAL = [name for name in NAMES if (data_dir() / name).is_dir()]
LARGE = ["avletters"] if "avletters" in REAL else []
SIZES = ["Tulips1 size", "10× clips", "10× length", *LARGE]
GRID = """
import sys, lipbook
from lipbook.experiments import evaluate_many
from lipbook.papers.gray import table as gray_table
for result in evaluate_many(gray_table.grid(), lipbook.load_corpus(sys.argv[1])).values():
    print(*result.predictions)
"""


def megabytes(usage: Any) -> float:
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def corpus_of(size: str) -> lipbook.Corpus:
    if size in NAMES:
        return lipbook.load_corpus(size)
    corpus = lipbook.load_corpus("synthetic")
    if size == "10× clips":  # noisy copies are as costly as new takes, and far quicker to make
        rng = np.random.default_rng(0)
        clips = [c ^ rng.integers(4, size=c.shape, dtype="u1") for c in corpus.clips * 10]
        return lipbook.Corpus(clips, np.tile(corpus.words, 10), np.tile(corpus.speakers, 10))
    stretch = 10 if size == "10× length" else 1
    clips = [np.repeat(clip, stretch, axis=0) for clip in corpus.clips]
    return lipbook.Corpus(clips, corpus.words, corpus.speakers)


def one_recognizer(name: str, size: str) -> None:
    """In a process of its own: time each step of the first unseen-speaker fold."""
    model = lipbook.recognizer(name)
    tiny = lipbook.load_corpus("synthetic", synthetic={"n_speakers": 2, "seed": 1})
    model.fit(tiny.clips, tiny.words).predict(tiny.clips)  # loads the libraries and machine code
    corpus = corpus_of(size)
    train, test = (corpus.subset(part) for part in folds(corpus)[0])
    trained, tested, seconds = train.clips, test.clips, {}
    with one_blas_thread():
        for step in model.feature_steps():
            start, label = time.perf_counter(), type(step).__name__
            trained, tested = step.fit_transform(trained, train.words), step.transform(tested)
            seconds[label] = seconds.get(label, 0) + time.perf_counter() - start
        start = time.perf_counter()
        classifier = model.classifier().fit(trained, train.words)
        seconds["training"] = time.perf_counter() - start
        classifier.predict(tested)
        seconds["scoring"] = time.perf_counter() - start - seconds["training"]
    print(json.dumps([seconds, megabytes(resource.getrusage(resource.RUSAGE_SELF))]))


def steps() -> None:
    """Each recognizer and each of its steps, on one fold, at four sizes."""
    totals: dict[str, dict[str, float]] = {name: {} for name in RECOGNIZERS}
    parts: dict[tuple[str, str], dict[str, float]] = {}
    for name in RECOGNIZERS:
        for size in SIZES:
            log = timed([sys.executable, str(HERE / "run.py"), "--one", name, size])["log"]
            seconds, peak = json.loads(log.splitlines()[-1])
            totals[name] |= {f"{size}, s": sum(seconds.values()), f"{size}, MB": peak}
            for step, value in seconds.items():
                parts.setdefault((name, step), {})[size] = value
        totals[name]["10× clips, time ratio"] = (
            totals[name]["10× clips, s"] / totals[name]["Tulips1 size, s"]
        )
    show("Seconds in each step", parts)
    show("One unseen-speaker fold; memory is the whole process's", totals)


def loading() -> None:
    """Reading each corpus, the first time and again."""
    rows = {}
    script = (
        "import sys, time; from lipbook import load_corpus; start = time.perf_counter(); "
        "load_corpus(sys.argv[1]); print(time.perf_counter() - start)"
    )
    for name in dict.fromkeys(["synthetic", *REAL]):
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (timed([sys.executable, "-c", script, name], cache) for _ in range(2))
        first, again = (float(run["log"].split()[-1]) for run in (cold, warm))
        rows[name] = {"first, s": first, "again, s": again, "MB": cold["MB"]}
    show("load_corpus", rows)


def cores() -> None:
    """Large jobs on one worker and on two, start-up included."""
    jobs = {"the first paper's grid": [sys.executable, "-c", GRID, "synthetic"]}
    for name in ["unblocked-ica", "gabor-boost"] if LARGE else []:
        protocol = "seen-speaker" if name == "gabor-boost" else "unseen-speaker"
        options = ["--corpus", "avletters", "--protocol", protocol]
        jobs[f"{name}, AVLetters, {protocol}"] = [*LIPBOOK, "evaluate", name, *options]
    rows = {}
    for name, command in jobs.items():
        one, two = (timed(command, LIPBOOK_JOBS=count) for count in "12")
        speed_up = one["seconds"] / two["seconds"]
        rows[name] = {"one worker, s": one["seconds"], **two, "speed-up": speed_up}
        rows[name]["same result"] = one["log"] == two["log"]
    show("Whole processes with two workers", rows)


def script(name: str, needs_avletters: bool = False) -> None:
    if LARGE or not needs_avletters:
        print(f"\n{name}", flush=True)
        subprocess.run([sys.executable, HERE / name], check=True)


BENCHMARKS: dict[str, Callable[[], None]] = {
    "hmm": partial(script, "hmm.py"),
    "loading": loading,
    "importing": partial(script, "importing.py"),
    "steps": steps,
    "gray": partial(script, "gray_grid.py"),
    "boosting": partial(script, "boosting.py", needs_avletters=True),
    "cores": cores,
    "waiting": partial(script, "waiting.py"),
}

if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        one_recognizer(*sys.argv[2:])
    elif unknown := set(sys.argv[1:]) - set(BENCHMARKS):
        sys.exit(f"No benchmark {unknown.pop()!r}. Choose from: {', '.join(BENCHMARKS)}")
    else:
        compile_machine_code()
        for chosen in sys.argv[1:] or BENCHMARKS:
            BENCHMARKS[chosen]()
