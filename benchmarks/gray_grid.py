"""The first paper's whole grid from a cold cache, beside an estimate of its fits in hmmlearn.

    python benchmarks/gray_grid.py [--corpus avletters] [--sample 30]

29 representations x 9 architectures x every fold x every word, under one scaling. Our time covers
everything from pixels to predictions. hmmlearn's is for training alone, on a random sample of the
same fits, with as many iterations; its GMMHMM cannot tie variances, so it gets diagonal ones.
"""

import argparse
import logging
import os
import resource
import sys
import tempfile
import time
import warnings
from importlib.util import find_spec

import numpy as np
from sklearn.pipeline import make_pipeline

import lipbook
from lipbook.experiments import Recognizer, evaluate_many, folds
from lipbook.papers.gray.table import grid
from lipbook.parallel import n_workers, one_blas_thread


def hmmlearn_seconds(model: Recognizer, train: lipbook.Corpus, word: str) -> float:
    """CPU seconds for hmmlearn to fit one word's model to the features that `model` computes."""
    from hmmlearn.hmm import GMMHMM

    features = make_pipeline(*model.feature_steps()).fit_transform(train.clips)
    clips = [clip for clip, said in zip(features, train.words, strict=True) if said == word]
    n = model.n_states
    peer = GMMHMM(n, model.n_mix, n_iter=model.n_iter, tol=-np.inf, init_params="mcw")
    band = np.triu(np.tril(np.ones((n, n)), 2))
    peer.startprob_, peer.transmat_ = np.eye(n)[0], band / band.sum(axis=1, keepdims=True)
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        peer.set_params(random_state=0).fit(np.concatenate(clips), list(map(len, clips)))
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpus", default="synthetic", help="a name or a folder")
    parser.add_argument("--sample", type=int, default=30, help="fits to time in hmmlearn")
    arguments = parser.parse_args()
    if arguments.sample < 2:
        parser.error(f"--sample {arguments.sample}: expected at least 2")
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    corpus, models = lipbook.load_corpus(arguments.corpus), grid()
    splits = folds(corpus)
    n_fits = len(models) * sum(len(set(corpus.words[fold.train])) for fold in splits)

    with tempfile.TemporaryDirectory() as os.environ["LIPBOOK_CACHE"]:
        wall, cpu = time.perf_counter(), time.process_time()
        evaluate_many(models, corpus)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peak *= 1 if sys.platform == "darwin" else 1024

        rows = {
            "Corpus": corpus.name,
            "Word models trained": f"{n_fits:,}",
            f"Wall time, {n_workers()} workers": f"{wall:.1f} s",
            "CPU time": f"{cpu:.1f} s",
            "Peak memory": f"{peak / 1e9:.2f} GB",
        }
        if find_spec("hmmlearn"):
            rng = np.random.default_rng(0)
            sample = []
            with one_blas_thread():
                for model in rng.choice(list(models.values()), arguments.sample):
                    train = corpus.subset(splits[rng.integers(len(splits))].train)
                    sample.append(n_fits * hmmlearn_seconds(model, train, rng.choice(train.words)))
            peer = np.mean(sample)
            error = np.std(sample, ddof=1) / np.sqrt(len(sample))
            rows[f"hmmlearn's CPU time, from {len(sample)} fits"] = f"{peer:,.0f} ± {error:,.0f} s"
            rows["Ratio of CPU times"] = f"{peer / cpu:.0f}×"
        else:
            rows["hmmlearn's CPU time"] = "skipped, as it is not installed"

    print("| Measure | Value |\n| --- | --- |")
    print("\n".join(f"| {name} | {value} |" for name, value in rows.items()))


if __name__ == "__main__":
    main()
