"""What readers share: check every file, decode each take once, and put a corpus together."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from lipbook import cache
from lipbook.corpus.base import Corpus
from lipbook.corpus.errors import BadTakesError, NoFaceError, RecordingError
from lipbook.corpus.findings import Findings, Remark
from lipbook.corpus.names import Names, count_takes, spellings, tidy, wanted_clips
from lipbook.corpus.recordings.footage import Footage, check_file, check_size
from lipbook.parallel import parallel_map

_CODE = cache.code_digest("corpus")  # part of each key, so that edited code decodes afresh
_BLOCK_BYTES = 1024 * 1024


class Take(NamedTuple):
    """One clip to be: its labels, its files, and which of their frames hold the word."""

    speaker: str
    word: str
    number: int
    footage: Footage
    span: slice = slice(None)


class Decoded(NamedTuple):
    """A clip (frames, height, width), and any remarks on it."""

    clip: np.ndarray
    remarks: Sequence[Remark] = ()


Decoder = Callable[[Footage], Decoded]


def numbered(takes: Sequence[Take]) -> list[Take]:
    """The takes with each speaker's repeats of a word counted from 1."""
    numbers = count_takes((take.speaker, take.word) for take in takes)
    return [take._replace(number=number) for take, number in zip(takes, numbers, strict=True)]


def one_spelling(names: Sequence[str], findings: Findings) -> list[str]:
    """The names with all that mean the same spelt alike, and a remark on each that was merged."""
    spelling = spellings(names)
    for name, chosen in spelling.items():
        if tidy(name) != chosen:
            findings.remark(repr(name), "read as a name like it", repr(chosen))
    return [spelling[name] for name in names]


def respelt(takes: Sequence[Take], findings: Findings) -> list[Take]:
    """The takes with one spelling for each speaker and each word."""
    speakers = one_spelling([take.speaker for take in takes], findings)
    words = one_spelling([take.word for take in takes], findings)
    labels = zip(takes, speakers, words, strict=True)
    return [take._replace(speaker=speaker, word=word) for take, speaker, word in labels]


def choose(takes: Sequence[Take], words: Names, speakers: Names) -> list[Take]:
    """The takes that are wanted, so that the others need not be decoded."""
    all_words = [take.word for take in takes]
    all_speakers = [take.speaker for take in takes]
    keep = wanted_clips(words, speakers, all_words, all_speakers)
    return [take for take, kept in zip(takes, keep, strict=True) if kept]


def read_takes(takes: Sequence[Take], decode: Decoder, findings: Findings) -> Corpus:
    """The corpus of these takes."""
    clips = decode_all([take.footage for take in takes], decode, findings)
    return assemble(takes, clips, findings)


def decode_all(
    footages: Iterable[Footage], decode: Decoder, findings: Findings
) -> dict[Footage, np.ndarray]:
    """Each clip that can be read, from the cache if its files' content is known there.

    Damaged files are all found before any decoding starts.
    """
    keys = _cache_keys(footages, decode, findings)
    originals: dict[str, Footage] = {}  # the first footage with each content
    for footage, key in keys.items():
        originals.setdefault(key, footage)
    outcomes = {key: cache.load(key) for key in originals}

    new = [footage for footage, key in keys.items() if outcomes[key] is None]
    damaged = _damaged_files(new, findings)
    findings.refuse_faults()

    def decode_and_store(key: str) -> None:
        try:
            outcomes[key] = decode(originals[key])
        except NoFaceError as error:  # kept too, since a search for a face is slow to fail
            outcomes[key] = error
        except RecordingError as error:  # any other error is no fault of the take's
            findings.faults[originals[key].place] = error
            return
        cache.store(key, outcomes[key])

    intact = {keys[footage] for footage in new if damaged.isdisjoint(footage.files)}
    parallel_map(decode_and_store, sorted(intact), "Decoding")

    clips = {}
    for footage, key in keys.items():
        outcome = outcomes[key]
        original = originals[key]
        if isinstance(outcome, Decoded):
            clips[footage] = outcome.clip
            if footage == original:
                findings.remarks += [(footage.place, remark) for remark in outcome.remarks]
            else:
                findings.remark(footage.place, "is a copy of another take", original.place)
        elif outcome is not None:  # a NoFaceError
            findings.faults[footage.place] = outcome
        elif original.place in findings.faults:  # a copy shares its original's fault
            findings.faults[footage.place] = findings.faults[original.place]
    return clips


def assemble(
    takes: Sequence[Take], clips: Mapping[Footage, np.ndarray], findings: Findings
) -> Corpus:
    """The corpus of the takes that have a clip, with all that was found as its `problems`."""
    kept = [take for take in takes if take.footage in clips]
    if not kept:
        raise BadTakesError(findings.root, findings.faults)
    findings.refuse_faults()
    return Corpus(
        clips=[clips[take.footage][take.span] for take in kept],
        words=[take.word for take in kept],
        speakers=[take.speaker for take in kept],
        takes=[take.number for take in kept],
        problems=findings.problems(),
    )


def _cache_keys(
    footages: Iterable[Footage], decode: Decoder, findings: Findings
) -> dict[Footage, str]:
    """A key for each footage whose files can be opened, from their content."""
    hashes: dict[str, bytes] = {}  # a manifest may cut many takes from one file
    keys = {}
    for footage in dict.fromkeys(footages):  # each once, in order
        for path in footage.files:
            if path not in hashes:
                with findings.catching(footage.place_of(path)):
                    hashes[path] = _hash(path)
        if all(path in hashes for path in footage.files):
            content = [hashes[path] for path in footage.files]
            keys[footage] = cache.digest(_CODE, decode, content, footage.start, footage.end)
    return keys


def _damaged_files(footages: Sequence[Footage], findings: Findings) -> set[str]:
    """The files that are cut short or past a limit. Each is checked once, and noted as a fault."""
    # The footages that use each file, by its path and whether they want only an excerpt of it
    users: dict[tuple[str, bool], list[Footage]] = {}
    for footage in footages:
        for path in footage.files:
            users.setdefault((path, footage.is_excerpt), []).append(footage)

    def fault(file: tuple[str, bool]) -> RecordingError | None:
        try:
            check_file(*file)
        except RecordingError as error:
            return error
        return None

    damaged = set()
    errors = parallel_map(fault, users, "Checking files")
    for file, error in zip(users, errors, strict=True):
        if error is not None:
            path, _ = file
            damaged.add(path)
            for footage in users[file]:
                findings.faults[footage.place_of(path)] = error
    return damaged


def _hash(path: str) -> bytes:
    with Path(path).open("rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        check_size(size)
        state = xxhash.xxh3_128()
        while block := file.read(min(size, _BLOCK_BYTES)):
            state.update(block)
    return state.digest()
