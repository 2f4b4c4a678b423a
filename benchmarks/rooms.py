"""How well import survives a real room: python benchmarks/rooms.py [home] [grid]

`grid` films GRID's "one" to "four" again as takes with still frames at each end: steady, hand-held,
with drifting exposure, and dim. It imports each set, and scores it with unseen speakers.

`home` needs `$LIPBOOK_DATA/home`, a folder of loose webcam crops, and scores it with
`framing="mouth"`, which only trims, and with `framing="loose"`.
"""

import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image

import lipbook
from lipbook.corpus import data_dir
from lipbook.corpus.grid import read_alignment
from lipbook.corpus.recordings.video import FPS, video_frames
from lipbook.experiments import ScoreWarning, evaluate_many

WORDS = ("one", "two", "three", "four")
ROOMS = ("steady", "hand-held", "exposure", "dim")
MODELS = {
    "`multistream`": lipbook.recognizer("multistream"),
    "Blur": lipbook.recognizer("filter-gaussian"),
    "Centred blur": lipbook.recognizer("filter-gaussian", scaling="centered"),
}


def grid_words() -> Iterator[tuple[str, list[Image.Image]]]:
    """The place of each take in a class's folder, and the whole frames of its word."""
    for alignment in sorted((data_dir() / "grid").glob("s*/align/*.align")):
        speaker = alignment.parent.parent
        for word, span in read_alignment(alignment):
            if word in WORDS:
                frames = list(video_frames(str(speaker / f"{alignment.stem}.mpg"), 540))
                yield f"{speaker.name}/{word}/{alignment.stem}.mp4", frames[span]


def wander(n_frames: int, rng: np.random.Generator) -> np.ndarray:
    """A sway with a tremor on it, between -1 and 1."""
    seconds = np.arange(n_frames) / FPS
    sway = np.sin(2 * np.pi * (rng.uniform(0.5, 1.5) * seconds + rng.random()))
    tremor = np.sin(2 * np.pi * (rng.uniform(3, 6) * seconds + rng.random()))
    return 0.75 * sway + 0.25 * tremor


def refilm(word: list[Image.Image], room: str, seed: int) -> Iterator[np.ndarray]:
    """The word between 12 to 28 still frames, as a camera in that room would see it."""
    rng = np.random.default_rng(seed)
    before, after = rng.integers(12, 29, 2)
    frames = [word[0]] * before + word + [word[-1]] * after
    shift_x, shift_y, roll, zoom, light = (wander(len(frames), rng) for _ in range(5))
    for t, frame in enumerate(frames):
        if room == "hand-held":
            axis = (1 + 0.01 * zoom[t]) * np.exp(1j * np.radians(1.5 * roll[t]))
            middle = complex(*frame.size) / 2
            corner = middle - axis * middle + 6 * complex(shift_x[t], shift_y[t])
            matrix = (axis.real, -axis.imag, corner.real, axis.imag, axis.real, corner.imag)
            frame = frame.transform(frame.size, Image.AFFINE, matrix, Image.BILINEAR)
        pixels = np.asarray(frame, np.float32)
        if room == "exposure":
            pixels = pixels * (1 - 0.5 * np.exp(-t / 15)) * (1 + 0.1 * light[t])
        if room == "dim":
            pixels = 0.2 * pixels
        noise = 2 * rng.standard_normal(pixels.shape, np.float32)
        yield (pixels + noise).round().clip(0, 255).astype(np.uint8)


def save(path: Path, frames: list[np.ndarray]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", FPS, {"preset": "veryfast", "crf": "20"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape
        stream.codec_context.thread_count = 1
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        file.mux(stream.encode())


def film_rooms(folder: Path) -> None:
    for seed, (place, word) in enumerate(grid_words()):
        for room in ROOMS:
            save(folder / room / place, list(refilm(word, room, seed)))


def report(label: str, corpus: lipbook.Corpus) -> None:
    with warnings.catch_warnings(action="ignore", category=ScoreWarning):
        results = evaluate_many(MODELS, corpus, "unseen-speaker")
    frames = np.median([len(clip) for clip in corpus.clips])
    scores = " | ".join(f"{100 * result.accuracy:.1f}" for result in results.values())
    print(f"| {label} | {len(corpus)} | {frames:g} | {scores} |", flush=True)


def main() -> None:
    wanted = sys.argv[1:] or ["home", "grid"]
    print(f"| Takes | Clips | Median frames kept | {' | '.join(MODELS)} |")
    print("| --- " * (3 + len(MODELS)) + "|")
    if "grid" in wanted:
        with tempfile.TemporaryDirectory() as folder:
            film_rooms(Path(folder))
            for room in ROOMS:
                report(f"GRID, {room}", lipbook.load_corpus(Path(folder, room)))
    if "home" in wanted:
        for framing in "mouth", "loose":
            report(f"Home, `{framing}`", lipbook.load_corpus(data_dir() / "home", framing))


if __name__ == "__main__":
    main()
