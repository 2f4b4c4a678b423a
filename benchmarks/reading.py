"""How long `lipbook read` takes over a 3-second 1080p take, from start-up to answer.

python benchmarks/reading.py [RECOGNIZER...]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw
from skimage.data import astronaut

import lipbook

SECONDS = 3
FPS = 30
REPEATS = 5
LIPS = (960, 650)  # their x and y in the frame


def write_take(path: Path) -> None:
    """A photograph with a drawn mouth that moves, filmed as a phone would: H.264 at 16 Mbit/s."""
    photo = Image.fromarray(astronaut()).convert("RGB")
    face = photo.crop((11, 0, 437, 240)).resize((1920, 1080))
    rng = np.random.default_rng(0)
    noise = rng.integers(-3, 4, size=(1080 + SECONDS * FPS, 1920, 1), dtype=np.int16)
    x, y = LIPS
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", FPS, {"preset": "veryfast"})
        stream.codec_context.width, stream.codec_context.height = face.size
        stream.codec_context.bit_rate = 16_000_000
        for index in range(SECONDS * FPS):
            through_word = np.clip(index / FPS - 1, 0, 1)
            opening = 40 * np.sin(2 * np.pi * through_word) ** 2
            frame = face.copy()
            ImageDraw.Draw(frame).ellipse((x - 55, y - opening, x + 55, y + opening), (40, 10, 10))
            pixels = (np.asarray(frame) + noise[index : index + 1080]).clip(0, 255)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels.astype(np.uint8))))
        file.mux(stream.encode())


def time_read(model: Path, take: Path) -> tuple[float, float]:
    """The wall-clock and processor seconds of one `lipbook read`, in a new process."""
    command = [sys.executable, "-c", "from lipbook.cli import main; main()", "read", model, take]
    before = os.times()
    start = time.perf_counter()
    answer = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    wall = time.perf_counter() - start
    after = os.times()
    if "not sure" in answer:
        raise RuntimeError(f"The take was not scored: {answer}")
    user = after.children_user - before.children_user
    system = after.children_system - before.children_system
    return wall, user + system


def main(names: list[str]) -> None:
    corpus = lipbook.load_corpus("synthetic", synthetic={"n_speakers": 3, "n_words": 10})
    with tempfile.TemporaryDirectory() as folder:
        take = Path(folder, "take.mp4")
        write_take(take)
        print(f"| Recognizer | Median of {REPEATS} (s) | Slowest (s) | Processor (s) |")
        print("| --- | --: | --: | --: |")
        for name in names:
            model = Path(folder, f"{name}.lipbook")
            fitted = lipbook.recognizer(name).fit(corpus.clips, corpus.words)
            lipbook.save_model(fitted, model, framing="face")
            time_read(model, take)  # compiles whatever training did not need
            walls, processors = zip(*(time_read(model, take) for _ in range(REPEATS)), strict=True)
            wall = statistics.median(walls)
            processor = statistics.median(processors)
            print(f"| `{name}` | {wall:.2f} | {max(walls):.2f} | {processor:.2f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["multistream", "unblocked-pca", "gabor-boost"])
