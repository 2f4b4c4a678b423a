"""Word models trained from transcripts alone, and decoded through a grammar (Chapter 15).

Training is embedded Viterbi re-estimation (equation 15.4), and decoding is equation 15.1.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from lipbook.checks import check_choice, check_count, check_switch
from lipbook.corpus.transcripts import TimedWord, check_transcripts
from lipbook.features.context import UnitLength
from lipbook.hmm.checks import check_number
from lipbook.hmm.discriminant import discriminants, shrunken_root
from lipbook.hmm.engine.search import best_path
from lipbook.hmm.sentences.grammar import loop_grammar, slot_grammar
from lipbook.hmm.sentences.neighbors import Means, estimate_means, membership, pull_shape
from lipbook.hmm.sentences.network import Network, States, build_network
from lipbook.hmm.sentences.start import flat_start
from lipbook.hmm.sequences import Sequences
from lipbook.parallel import parallel_map

GRAMMARS = ("auto", "slots", "loop")
STEPS_PER_FRAME = 2  # a short word lasts only two or three frames
FIRST_STATES = 4  # in every word, until their lengths are known
FEWEST_STATES = 2  # one for each half of a word
SILENCE_STATES = 12  # the first half follows speech, and the second half leads up to it
MOST_WORDS = 200  # a loop has states for every pair of words
LEAST_VARIANCE = 1e-6
NO_SLOTS = "grammar='slots' needs training transcripts that are all equally long. Use 'loop'"

Transcripts = Sequence[Sequence[str]]


class TooShortError(ValueError):
    """A clip has too few frames. The arguments are its name, its frames, what for, and how many."""

    def __str__(self) -> str:
        name, n_frames, what, fewest_frames = self.args
        return f"{name} has {n_frames} frames, too few for {what}, which needs {fewest_frames}"


class Alignment(NamedTuple):
    """Where the steps of one clip belong."""

    states: np.ndarray  # (steps,)
    words: np.ndarray  # (words,) those that were said, as numbers, without silence
    spans: np.ndarray  # (words, 2) the step at which each starts, and the step after its last


@dataclass(eq=False, repr=False)
class ConnectedWordHMM(BaseEstimator):
    """Reads sentences from clips of shape (frames, features). `SentenceHMM` explains the settings.

    Frames are projected on the axes that best tell states apart, interpolated to two *steps* a
    frame, and scaled to unit length. Each state is a Gaussian, and all share one variance.

    Attributes
    ----------
    mean_, axes_, spread_
        The mean frame, the axes (features, axes), and the standard deviation that states share.
    words_, slots_
        The vocabulary, and a mask (slots, words) with no rows if the transcripts vary in length.
    n_states_
        The size of each word, and lastly of silence.
    stay_
        (states,) the probability of staying.
    means_, pulls_, pairs_, remainders_
        The parts of the Gaussians' means; see `neighbors.Means`.
    """

    grammar: str = "auto"
    insertion_penalty: float = 0.25
    neighbors: bool = True
    states_per_frame: float = 1.2
    n_iter: int = 8
    n_discriminants: int = 200
    shrinkage: float = 0.003
    beam: float = 3.0

    def fit(self, clips: Iterable[np.ndarray], transcripts: Transcripts) -> Self:
        """Train a model of every word, and of silence."""
        data = Sequences.stack(clips)
        transcripts = check_transcripts(transcripts, len(data.lengths))
        self.check_training(data.lengths.tolist(), transcripts)
        self._learn_vocabulary(transcripts)
        sentences = self._as_numbers(transcripts)
        self.n_states_ = np.append(np.full(len(self.words_), FIRST_STATES), SILENCE_STATES)
        self.mean_ = data.frames.mean(axis=0, dtype=float).astype(np.float32)
        training = _Training.prepare(data, self.mean_, self.shrinkage)

        # With every word the same size, find out where the words are.
        alignments = []
        for clip, words in zip(_split(data.frames, data.lengths), sentences, strict=True):
            boundaries = np.round(STEPS_PER_FRAME * flat_start(clip, len(words))).astype(int)
            spans = np.column_stack([boundaries[:-1], boundaries[1:]])
            undealt = np.zeros(STEPS_PER_FRAME * len(clip), int)  # `_reestimate` deals the states
            alignments.append(Alignment(undealt, words, spans))
        alignments = self._reestimate(training, alignments, self.n_iter)

        # Then give each word as many states as its length deserves.
        self.n_states_ = self._sizes(alignments)
        n_passes = min(self.n_iter, 1)  # the words are already found, so one pass is enough
        alignments = self._reestimate(training, alignments, n_passes)
        self._estimate(training, alignments, self.neighbors)
        return self

    def check_parameters(self) -> None:
        """Raise ValueError for a parameter out of range, so callers can do so before long work."""
        check_choice("grammar", self.grammar, GRAMMARS)
        check_number("insertion_penalty", self.insertion_penalty, -100, 100)
        check_switch("neighbors", self.neighbors)
        check_number("states_per_frame", self.states_per_frame, 0.1, STEPS_PER_FRAME)
        check_count("n_iter", self.n_iter, low=0, high=1000)
        check_count("n_discriminants", self.n_discriminants, low=2)
        check_number("shrinkage", self.shrinkage, 0.001, 1000)
        check_number("beam", self.beam, 0, 1e6)

    def check_training(self, n_frames: list[int], transcripts: list[list[str]]) -> None:
        """Raise ValueError if clips of these lengths and words could not be learned from."""
        self.check_parameters()
        check_first_lengths(n_frames, transcripts)
        n_words = len(set().union(*transcripts))
        if n_words > MOST_WORDS:
            raise ValueError(
                f"The transcripts hold {n_words} different words, but the limit is {MOST_WORDS}: "
                "each word has a model of its own"
            )
        if self.grammar == "slots" and not _equally_long(transcripts):
            raise ValueError(NO_SLOTS)

    def check_state(self) -> None:
        """Raise ValueError if fitted attributes that were read from a file do not fit together."""
        self.check_parameters()
        sizes = self.n_states_
        if not 0 < len(self.words_) <= MOST_WORDS or len(sizes) != len(self.words_) + 1:
            raise ValueError(f"there are {len(self.words_)} words, and {len(sizes)} sizes")
        # Python's integers, unlike NumPy's, cannot overflow into the right total.
        sizes_fit = sizes.dtype.kind == "i" and sum(sizes.tolist()) == len(self.means_)
        if not sizes_fit or sizes.min() < FEWEST_STATES:
            raise ValueError("the words' sizes do not match their states")
        if len(self.pulls_) != np.prod(pull_shape(States(sizes))):
            raise ValueError("the neighbours' pulls do not match the states")
        if not (self.spread_ > 0 and (self.stay_ > 0).all() and (self.stay_ < 1).all()):
            raise ValueError("the spread or a probability of staying is out of range")
        if not self.slots_.any(axis=1).all():
            raise ValueError("a slot holds no word")

    def predict(self, clips: Iterable[np.ndarray]) -> list[list[str]]:
        """The words of each clip."""
        return [untimed(sentence) for sentence in self.decode(clips)]

    def decode(self, clips: Iterable[np.ndarray]) -> list[list[TimedWord]]:
        """The words of each clip, with their times."""
        clips = self.project(clips)
        network = self.network()
        for index, steps in enumerate(clips):
            _check_length(f"clip {index}", len(steps), network.fewest_steps, "any sentence")
        return [self._timed(alignment) for alignment in self.search(clips, network)]

    def align(self, clips: Iterable[np.ndarray], transcripts: Transcripts) -> list[list[TimedWord]]:
        """The times of words that are known to have been said."""
        clips = self.project(clips)
        sentences = self._as_numbers(check_transcripts(transcripts, len(clips)))
        networks = [self.transcript_network(words, self.neighbors) for words in sentences]
        for index, words in enumerate(sentences):
            text = repr(" ".join(self.words_[words]))
            _check_length(f"clip {index}", len(clips[index]), networks[index].fewest_steps, text)
        return [self._timed(alignment) for alignment in self._force(clips, networks)]

    def project(self, clips: Iterable[np.ndarray]) -> list[np.ndarray]:
        """Each clip as the states see it: (steps, axes), in units of their shared spread."""
        check_is_fitted(self, "axes_")
        frames, lengths = Sequences.stack(clips)
        if frames.shape[1] != len(self.mean_):
            raise ValueError(
                f"clip 0 has {frames.shape[1]} features, but training had {len(self.mean_)}"
            )
        steps = _unit_steps(frames - self.mean_, self.axes_, _interpolation(lengths))
        return _split(steps / np.float32(self.spread_), STEPS_PER_FRAME * lengths)

    def network(self) -> Network:
        """Every state path that the grammar allows."""
        self.check_parameters()
        states = States(self.n_states_)
        if self.grammar == "slots" and len(self.slots_) == 0:
            raise ValueError(NO_SLOTS)
        if self.grammar != "loop" and len(self.slots_) > 0:
            slots = [np.flatnonzero(slot).tolist() for slot in self.slots_]
            grammar = slot_grammar(slots, states.silence)
        else:
            grammar = loop_grammar(len(self.words_), states.silence)
        return build_network(grammar, states, self.neighbors)

    def node_means(self, network: Network) -> np.ndarray:
        """(nodes, axes) the mean of each node's Gaussian."""
        means = Means(self.means_, self.pulls_, self.pairs_, self.remainders_)
        return means.of(States(self.n_states_), network.states, network.neighbors)

    # Training

    def _learn_vocabulary(self, transcripts: list[list[str]]) -> None:
        self.words_ = np.unique(np.concatenate(transcripts))
        self.slots_ = np.zeros((0, len(self.words_)), bool)  # (slots, words)
        if _equally_long(transcripts):
            slots = zip(*transcripts, strict=True)  # all the first words, all the second, ...
            self.slots_ = np.array([np.isin(self.words_, slot) for slot in slots])

    def _reestimate(
        self, training: "_Training", alignments: list[Alignment], n_iter: int
    ) -> list[Alignment]:
        """Deal each word's steps evenly to its states. Then estimate and realign in turn."""
        states = States(self.n_states_)
        alignments = [_deal_evenly(alignment, states) for alignment in alignments]
        networks = [
            self.transcript_network(each.words, neighbors_matter=False) for each in alignments
        ]
        for _ in range(n_iter):
            clips = self._estimate(training, alignments, neighbors_matter=False)
            alignments = self._force(clips, networks)
        return alignments

    def _estimate(
        self, training: "_Training", alignments: list[Alignment], neighbors_matter: bool
    ) -> list[np.ndarray]:
        """Fit the axes, Gaussians and transitions to the alignments. Returns projected clips."""
        states = States(self.n_states_)
        state = np.concatenate([alignment.states for alignment in alignments])
        counts = np.bincount(state, minlength=len(states))
        by_state = membership(state, len(states))  # multiplying by it sums each state's steps
        sums = by_state @ training.interpolation @ training.frames
        visited = counts > 0
        axes = discriminants(training.root, sums[visited], counts[visited], self.n_discriminants)
        self.axes_ = axes.astype(np.float32)
        steps = _unit_steps(training.frames, self.axes_, training.interpolation)

        # The variance within states is the total minus that of the states' means.
        means = by_state @ steps / np.maximum(counts, 1)[:, None]
        total = np.einsum("td,td->t", steps, steps).sum(dtype=float)  # the sum of all squares
        between = counts @ (means**2).sum(axis=1)
        variance = max((total - between) / steps.size, LEAST_VARIANCE)
        self.spread_ = float(np.sqrt(variance))
        steps /= np.float32(self.spread_)

        neighbor = np.full(len(state), states.silence)
        if neighbors_matter:
            neighbor = np.concatenate([_neighbors(each, states) for each in alignments])
        fitted = estimate_means(steps, states, state, neighbor)
        self.means_, self.pulls_, self.pairs_, self.remainders_ = fitted

        # One stay and one step are added to each state's counts, so that neither is impossible.
        earlier = state[:-1]
        later = state[1:]
        n_stays = np.bincount(later[later == earlier], minlength=len(states))
        self.stay_ = (n_stays + 1) / (counts + 2)
        return _split(steps, STEPS_PER_FRAME * training.lengths)

    def _sizes(self, alignments: list[Alignment]) -> np.ndarray:
        """Each word's number of states, from its mean length."""
        words = np.concatenate([alignment.words for alignment in alignments])
        starts, ends = np.concatenate([alignment.spans for alignment in alignments]).T
        total_steps = np.bincount(words, weights=ends - starts)
        times_said = np.bincount(words)
        mean_frames = total_steps / times_said / STEPS_PER_FRAME
        deserved = np.round(self.states_per_frame * mean_frames)
        sizes = np.maximum(deserved, FEWEST_STATES).astype(int)
        for alignment in alignments:  # the quickest sentence must still have a step for each state
            while sizes[alignment.words].sum() > len(alignment.states):
                longest = alignment.words[sizes[alignment.words].argmax()]
                sizes[longest] -= 1
        return np.append(sizes, SILENCE_STATES)

    # Searching

    def transcript_network(self, words: np.ndarray, neighbors_matter: bool) -> Network:
        """Every state path that says these words, given as numbers."""
        states = States(self.n_states_)
        grammar = slot_grammar([[word] for word in words.tolist()], states.silence)
        return build_network(grammar, states, neighbors_matter)

    def _force(self, clips: list[np.ndarray], networks: list[Network]) -> list[Alignment]:
        """The best path of each clip through a network of its own."""
        pairs = zip(clips, networks, strict=True)
        return [self.search([steps], network)[0] for steps, network in pairs]

    def search(self, clips: list[np.ndarray], network: Network) -> list[Alignment]:
        """The best path of each projected clip through one network."""
        states = States(self.n_states_)
        # A log density is a sum over the axes, so whatever is weighed against it scales with them.
        n_axes = self.axes_.shape[1]
        log_entry = np.zeros(len(states))
        word_starts = states.first[: states.silence]  # entering silence costs nothing
        log_entry[word_starts] = -self.insertion_penalty * n_axes
        arcs = network.arcs(self.stay_, log_entry)
        means = self.node_means(network)

        def best(steps: np.ndarray) -> Alignment:
            path = best_path(steps, means, arcs, float(self.beam * n_axes))
            return read_path(network.states[path], states)

        return parallel_map(best, clips) if len(clips) > 1 else [best(clips[0])]

    def _timed(self, alignment: Alignment) -> list[TimedWord]:
        words = self.words_[alignment.words].tolist()
        spans = (alignment.spans / STEPS_PER_FRAME).tolist()
        return [TimedWord(word, *span) for word, span in zip(words, spans, strict=True)]

    def _as_numbers(self, transcripts: list[list[str]]) -> list[np.ndarray]:
        numbers = {word: number for number, word in enumerate(self.words_.tolist())}
        sentences = []
        for index, transcript in enumerate(transcripts):
            for word in transcript:
                if word not in numbers:
                    raise ValueError(
                        f"clip {index} says {word!r}, which no training transcript holds"
                    )
            sentences.append(np.array([numbers[word] for word in transcript]))
        return sentences


class _Training(NamedTuple):
    """What every pass over the training clips needs."""

    frames: np.ndarray  # (frames, features) all the clips, centred
    lengths: np.ndarray  # (clips,)
    interpolation: csr_array
    root: np.ndarray  # see `shrunken_root`

    @classmethod
    def prepare(cls, data: Sequences, mean: np.ndarray, shrinkage: float) -> "_Training":
        frames = (data.frames - mean).astype(np.float32, copy=False)
        covariance = (frames.T @ frames).astype(float) / len(frames)
        root = shrunken_root(covariance, shrinkage)
        return cls(frames, data.lengths, _interpolation(data.lengths), root)


def untimed(sentence: list[TimedWord]) -> list[str]:
    """The words alone."""
    return [timed.word for timed in sentence]


def read_path(path: np.ndarray, states: States) -> Alignment:
    """The words along a path of states. One begins wherever the path enters a first state."""
    moved = np.diff(path, prepend=-1) != 0  # no state is -1, so the first step counts as a move
    begins = moved & np.isin(path, states.first)
    begins[0] = True  # a clip may open in the middle of a silence
    starts = np.flatnonzero(begins)
    ends = np.append(starts[1:], len(path))
    spans = np.column_stack([starts, ends])
    words = states.word[path[starts]]
    spoken = words != states.silence
    return Alignment(path, words[spoken], spans[spoken])


def _deal_evenly(alignment: Alignment, states: States) -> Alignment:
    """Keep the words' spans, and share the steps of each evenly among its states."""
    path = np.empty_like(alignment.states)

    def deal(start: int, end: int, chain: range) -> None:
        middles = np.arange(start, end) - start + 0.5
        progress = middles / max(end - start, 1)  # from 0 to 1 through the span
        path[start:end] = chain[0] + (progress * len(chain)).astype(int)

    after_speech, before_speech = states.halves(states.silence)
    speech_start = alignment.spans[0, 0]
    deal(0, speech_start, before_speech)
    previous_end = speech_start
    for word, (start, end) in zip(alignment.words, alignment.spans, strict=True):
        deal(previous_end, start, states.of(states.silence))  # a pause, if there is one
        deal(start, end, states.of(word))
        previous_end = end
    deal(previous_end, len(path), after_speech)
    return alignment._replace(states=path)


def _neighbors(alignment: Alignment, states: States) -> np.ndarray:
    """(steps,) the word that touches the nearer end of each step's word, or else silence."""
    # One extra step of silence serves as the step after the clip and, as index -1, the one before.
    said = np.full(len(alignment.states) + 1, states.silence)
    for word, (start, end) in zip(alignment.words, alignment.spans, strict=True):
        said[start:end] = word
    neighbors = np.full(len(alignment.states), states.silence)
    for start, end in alignment.spans:
        in_first_half = states.in_first_half[alignment.states[start:end]]
        neighbors[start:end] = np.where(in_first_half, said[start - 1], said[end])
    return neighbors


def _interpolation(lengths: np.ndarray) -> csr_array:
    """(steps, frames) weights that interpolate clips laid end to end, each within itself."""
    n_steps = STEPS_PER_FRAME * lengths
    steps = np.arange(n_steps.sum())
    last_frame = np.repeat(np.cumsum(lengths) - 1, n_steps)
    first_frame = np.repeat(np.cumsum(lengths) - lengths, n_steps)
    # The middle of each step, on a clock that reads t at the middle of frame t
    times = (steps + 0.5) / STEPS_PER_FRAME - 0.5
    times = np.clip(times, first_frame, last_frame)
    earlier = np.floor(times).astype(int)
    later = np.ceil(times).astype(int)
    later_share = times - earlier
    weights = np.concatenate([1 - later_share, later_share]).astype(np.float32)
    rows = np.concatenate([steps, steps])
    columns = np.concatenate([earlier, later])
    return csr_array((weights, (rows, columns)), shape=(len(steps), lengths.sum()))


def _unit_steps(centred: np.ndarray, axes: np.ndarray, interpolation: csr_array) -> np.ndarray:
    steps = interpolation @ (centred @ axes)
    return UnitLength().transform_clip(steps).astype(np.float32, copy=False)


def _split(rows: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
    return np.split(rows, np.cumsum(lengths)[:-1])


def _equally_long(transcripts: list[list[str]]) -> bool:
    return len({len(transcript) for transcript in transcripts}) == 1


def check_first_lengths(
    n_frames: list[int], transcripts: list[list[str]], names: list[str] | None = None
) -> None:
    """Refuse a clip with too few steps for the states that its words start training with."""
    for index, transcript in enumerate(transcripts):
        name = names[index] if names else f"clip {index}"
        n_steps = STEPS_PER_FRAME * n_frames[index]
        _check_length(name, n_steps, FIRST_STATES * len(transcript), repr(" ".join(transcript)))


def _check_length(name: str, n_steps: int, fewest_steps: int, what: str) -> None:
    if n_steps < fewest_steps:
        fewest_frames = math.ceil(fewest_steps / STEPS_PER_FRAME)
        raise TooShortError(name, n_steps // STEPS_PER_FRAME, what, fewest_frames)
