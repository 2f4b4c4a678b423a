"""The full boosted run from a cold cache, beside the same fits and scores in hmmlearn.

    python benchmarks/boosting.py [CORPUS]        # default: avletters

Seen speakers, default settings, every sub-vector tried in every round. Our time includes the Gabor
features and the test. hmmlearn's is estimated from a sample of candidate banks, and is kind to it:
it leaves those out, has no clip weights, and is divided by the cores as if it scaled perfectly.
"""

import logging
import os
import resource
import sys
import tempfile
import time
from importlib.util import find_spec

import numpy as np
from sklearn.pipeline import make_pipeline

import lipbook
from lipbook.experiments import folds
from lipbook.experiments.zhang import GaborBoost
from lipbook.features.gabor import POOL_SIZE
from lipbook.parallel import n_workers, one_blas_thread

SAMPLE = 3


def hmmlearn_bank(model: GaborBoost, clips: list[np.ndarray], words: np.ndarray) -> float:
    """CPU seconds to fit one HMM a word, and to score every clip under each."""
    from hmmlearn.hmm import GaussianHMM

    start = time.process_time()
    allowed = sum(np.eye(model.n_states, k=jump) for jump in range(3))
    for word in np.unique(words):
        own = [clip for clip, said in zip(clips, words, strict=True) if said == word]
        hmm = GaussianHMM(model.n_states, n_iter=model.n_iter, tol=-np.inf, random_state=0)
        hmm.set_params(init_params="mc", means_weight=1e-3, transmat_prior=1 + 1e-3 * allowed)
        hmm.startprob_ = np.eye(model.n_states)[0]
        hmm.transmat_ = allowed / allowed.sum(axis=1, keepdims=True)
        hmm.fit(np.concatenate(own), [len(clip) for clip in own])
        for clip in clips:
            hmm.score(clip)
    return time.process_time() - start


def main(name: str = "avletters") -> None:
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    corpus, model = lipbook.load_corpus(name), GaborBoost()
    # Compile the HMM kernels first, which happens once for an installation.
    lipbook.recognizer("dct", n_components=1).fit(corpus.clips[:2], [0, 1]).predict(corpus.clips)

    wall, cpu = time.perf_counter(), time.process_time()
    result = lipbook.evaluate(model, corpus, "seen-speaker")
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9

    train = corpus.subset(folds(corpus, "seen-speaker")[0].train)
    n_banks = sum(range(POOL_SIZE - model.n_rounds + 1, POOL_SIZE + 1))
    cores = n_workers()
    print(f"{name}: {n_banks:,} banks of {len(set(train.words))} models; {result}")
    print(f"lipbook:  {wall:.1f} s on {cores} cores, {cpu:.1f} CPU s, peak memory {peak:.2f} GB")
    if not find_spec("hmmlearn"):
        print("hmmlearn: skipped, as it is not installed")
        return

    pool = make_pipeline(*model.feature_steps()).fit_transform(train.clips)
    with one_blas_thread():
        seconds = [
            hmmlearn_bank(model, [clip[:, index].astype(float) for clip in pool], train.words)
            for index in np.random.default_rng(0).choice(POOL_SIZE, SAMPLE, replace=False)
        ]
    theirs = n_banks * np.mean(seconds)
    print(f"hmmlearn: {theirs:.0f} CPU s, from {SAMPLE} banks of {np.round(seconds, 2)} s")
    print(f"ratio:    {theirs / cpu:.0f}× in CPU time, {theirs / cores / wall:.0f}× on the clock")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["LIPBOOK_CACHE"] = cache
        main(*sys.argv[1:])
