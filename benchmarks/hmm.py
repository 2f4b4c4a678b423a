"""HMM training and scoring beside hmmlearn, pomegranate and dynamax, and the bare products.

    python benchmarks/hmm.py        # pip install ".[peers]" adds pomegranate and dynamax

One model, diagonal variances, ten EM iterations, one thread, initialisation included. The data are
drawn from a random left-right model of the same shape. Each time is the best of several runs.
"""

import os

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
if hasattr(os, "sched_setaffinity"):  # XLA starts threads whatever its flags say
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import logging
import time
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import gmean

from lipbook import HMMClassifier

N_ITER = 10


class Shape(NamedTuple):
    clips: int
    frames: int
    features: int
    states: int
    mix: int

    def __str__(self) -> str:
        return "{} × {} × {}, {} × {}".format(*self)


SHAPES = [
    Shape(22, 10, 100, 5, 3),
    Shape(22, 10, 300, 9, 7),
    Shape(22, 10, 128, 5, 1),
    Shape(27, 25, 60, 7, 3),
    Shape(300, 30, 60, 9, 5),
]


def sample(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Training clips and as many held-out ones, each (clips, frames, features)."""
    rng = np.random.default_rng(0)
    size = 2 * shape.clips, shape.frames
    means = 0.5 * rng.normal(size=(shape.states, 1, shape.features))
    means = means + 0.5 * rng.normal(size=(shape.states, shape.mix, shape.features))
    states = np.sort(rng.integers(shape.states, size=size), axis=1)
    clips = means[states, rng.integers(shape.mix, size=size)]
    clips += rng.normal(size=clips.shape)
    return clips[: shape.clips], clips[shape.clips :]


def left_right(n_states: int) -> np.ndarray:
    allowed = sum(np.eye(n_states, k=jump) for jump in range(3))
    return allowed / allowed.sum(axis=1, keepdims=True)


def best_time(work: Callable[[], Any], seconds: float = 1.0) -> tuple[float, Any]:
    """The least CPU time in ms over at least three runs, the first of which may compile."""
    times: list[float] = []
    while len(times) < 3 or sum(times[1:]) < seconds:
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return 1e3 * min(times), result


def ours(shape: Shape, clips: np.ndarray) -> Callable[[], Any]:
    sequences, words = list(clips), np.zeros(len(clips), int)
    return lambda: HMMClassifier(shape.states, shape.mix, "diag", N_ITER).fit(sequences, words)


def hmmlearn(shape: Shape, clips: np.ndarray, mixture: bool = True) -> Callable[[], Any]:
    from hmmlearn.hmm import GMMHMM, GaussianHMM

    def fit() -> Any:
        options = {"covariance_type": "diag", "n_iter": N_ITER, "tol": -np.inf, "random_state": 0}
        if mixture:
            # Faint priors, so that an emptied Gaussian cannot divide by zero.
            priors = {"covars_prior": -1.499, "covars_weight": 1e-3, "means_weight": 1e-3}
            priors["weights_prior"] = 1.001
            model = GMMHMM(shape.states, shape.mix, init_params="mcw", **options, **priors)
        else:
            model = GaussianHMM(shape.states, init_params="mc", means_weight=1e-3, **options)
        model.startprob_, model.transmat_ = np.eye(shape.states)[0], left_right(shape.states)
        return model.fit(np.concatenate(clips), [shape.frames] * len(clips))

    return fit


def pomegranate(shape: Shape, clips: np.ndarray) -> Callable[[], Any]:
    import torch
    from pomegranate.distributions import Normal
    from pomegranate.gmm import GeneralMixtureModel
    from pomegranate.hmm import DenseHMM

    torch.set_num_threads(1)
    data = torch.tensor(clips, dtype=torch.float32)

    def state() -> Any:
        # Starting from the data's own mean is cheaper than k-means, and keeps variances positive.
        parts = [
            Normal(
                0.01 * torch.randn(shape.features), torch.ones(shape.features), "diag", inertia=0.5
            )
            for _ in range(shape.mix)
        ]
        return (
            GeneralMixtureModel(parts, [1 / shape.mix] * shape.mix) if shape.mix > 1 else parts[0]
        )

    def fit() -> Any:
        torch.manual_seed(0)
        states = [state() for _ in range(shape.states)]
        starts, ends = np.eye(shape.states, dtype="f4")[0], np.full(shape.states, 0.1, "f4")
        edges = 0.9 * left_right(shape.states).astype("f4")
        model = DenseHMM(states, edges, starts, ends, check_data=False)
        for _ in range(N_ITER):
            model.summarize(data)
            model.from_summaries()
        return model

    return fit


def dynamax(shape: Shape, clips: np.ndarray) -> Callable[[], Any]:
    import jax
    from dynamax.hidden_markov_model import DiagonalGaussianHMM, DiagonalGaussianMixtureHMM

    model = (
        DiagonalGaussianMixtureHMM(shape.states, shape.mix, shape.features)
        if shape.mix > 1
        else DiagonalGaussianHMM(shape.states, shape.features)
    )
    data = jax.numpy.asarray(clips, "float32")
    start, properties = model.initialize(  # its initialisation is left out of its time
        jax.random.PRNGKey(0),
        initial_probs=jax.numpy.eye(shape.states)[0],
        transition_matrix=jax.numpy.asarray(left_right(shape.states), "float32"),
    )
    memory = model.initialize_m_step_state(start, properties)

    @jax.jit  # fit_em would compile again on every call
    def step(parameters: Any, memory: Any, data: Any) -> Any:
        statistics, _ = jax.vmap(lambda clip: model.e_step(parameters, clip))(data)
        return model.m_step(parameters, properties, statistics, memory)

    def fit() -> Any:
        state = start, memory
        for _ in range(N_ITER):
            state = step(*state, data)
        return jax.block_until_ready(state)

    return fit


def products(shape: Shape, clips: np.ndarray) -> Callable[[], Any]:
    """The one float32 product that each E step cannot do without."""
    terms = np.ones((shape.clips * shape.frames, 2 * shape.features + 1), "f4")
    rows = np.ones((shape.states * shape.mix, terms.shape[1]), "f4")
    return lambda: [(rows @ terms.T).shape for _ in range(N_ITER)]


def measure(shape: Shape) -> dict[str, float]:
    train, held_out = sample(shape)
    row = {}
    row["lipbook"], model = best_time(ours(shape, train))
    for peer in pomegranate, dynamax:
        if find_spec(peer.__name__):
            row[peer.__name__], _ = best_time(peer(shape, train))
    row["products"], _ = best_time(products(shape, train))
    row["lipbook, 1 Gaussian"], _ = best_time(ours(shape._replace(mix=1), train))
    row["lipbook scoring"], scores = best_time(lambda: model.log_likelihood(held_out), 0.2)
    row["lipbook held-out"] = scores.sum() / held_out.size
    if not find_spec("hmmlearn"):
        return row

    row["GMMHMM"], reference = best_time(hmmlearn(shape, train))
    row["GaussianHMM"], _ = best_time(hmmlearn(shape, train, mixture=False))
    stacked = np.concatenate(held_out), [shape.frames] * shape.clips
    row["GMMHMM scoring"], total = best_time(lambda: reference.score(*stacked), 0.2)
    row["GMMHMM held-out"] = total / held_out.size
    return row


def main() -> None:
    warnings.simplefilter("ignore")
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    table = pd.DataFrame({str(shape): measure(shape) for shape in SHAPES})
    print("Clips × frames × features, states × Gaussians.")
    print("Milliseconds; held-out rows are log-likelihood per value.")
    print(table.round(3).to_string())
    if not find_spec("hmmlearn"):
        print("\nThe comparison with hmmlearn was skipped, as it is not installed.")
        return

    peers = table.reindex(["GMMHMM", "pomegranate", "dynamax"])
    peers.loc["GaussianHMM"] = table.loc["GaussianHMM"].where([shape.mix == 1 for shape in SHAPES])
    ratios = {
        "GMMHMM": table.loc["GMMHMM"] / table.loc["lipbook"],
        "GaussianHMM": table.loc["GaussianHMM"] / table.loc["lipbook, 1 Gaussian"],
        "fastest peer": peers.min() / table.loc["lipbook"],
        "GMMHMM scoring": table.loc["GMMHMM scoring"] / table.loc["lipbook scoring"],
    }
    speedups = pd.DataFrame(ratios).T
    speedups["geometric mean"] = gmean(speedups, axis=1)
    print("\nlipbook is this many times as fast as:")
    print(speedups.round(1).to_string())


if __name__ == "__main__":
    main()
