"""How fast phone video is imported, and in how much memory: python benchmarks/importing.py

It films a photograph that ships with scikit-image as a phone would: portrait H.264, stored on its
side, with a shaking hand and sensor noise. Each video is then loaded alone, from an empty cache,
in a process of its own. Decoding, this version and the first release take turns, and each figure
is a median.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from PIL import Image
from skimage.data import astronaut

ROOT = Path(__file__).resolve().parents[1]
BITS_PER_SECOND = {720: 8_000_000, 1080: 16_000_000, 2160: 48_000_000}  # by the video's lines


class Case(NamedTuple):
    lines: int
    fps: int
    seconds: int


class Cost(NamedTuple):
    wall: float  # seconds of a first load
    cpu: float
    cached: float  # wall seconds of a second load
    megabytes: float


CASES = [
    Case(1080, 30, 3),
    Case(1080, 60, 3),
    Case(1080, 30, 24),
    Case(1080, 60, 24),
    Case(720, 30, 3),
    Case(2160, 30, 3),
]


def shaky_frames(case: Case) -> list[np.ndarray]:
    """One second of frames, in which the camera goes once round an ellipse."""
    height = case.lines
    width = height * 16 // 9
    margin = height * 50 // 1080
    photo = Image.fromarray(astronaut()).convert("L").crop((124, 0, 324, 340))
    scene = np.rot90(photo.resize((height + 2 * margin, width + 2 * margin)))
    rng = np.random.default_rng(0)
    frames = []
    for angle in np.linspace(0, 2 * np.pi, case.fps, endpoint=False):
        top = round(margin * (1 + 0.6 * np.sin(angle)))
        left = round(margin * (1 + 0.4 * np.cos(angle)))
        view = scene[top : top + height, left : left + width].clip(0, 245)
        frames.append(view + rng.integers(0, 10, view.shape, np.uint8))
    return frames


def film(path: Path, case: Case) -> None:
    """Encode one second, and repeat its packets: encoding is far slower than what we measure."""
    frames = shaky_frames(case)
    path.parent.mkdir(parents=True)
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", case.fps, {"preset": "veryfast"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape
        stream.codec_context.bit_rate = BITS_PER_SECOND[case.lines]
        stream.set_display_rotation(-90)
        packets = []
        for frame in frames:
            packets += stream.encode(av.VideoFrame.from_ndarray(frame, "gray"))
        packets += stream.encode()
        for second in range(case.seconds):
            for packet in packets:
                copy = av.Packet(bytes(packet))
                copy.pts = packet.pts + second * case.fps
                copy.dts = packet.dts + second * case.fps
                copy.stream = stream
                copy.time_base = packet.time_base
                copy.is_keyframe = packet.is_keyframe
                file.mux(copy)


def decode(path: Path) -> float:
    """The CPU seconds that it takes merely to decode a video."""
    start = time.process_time()
    with av.open(path) as file:
        for _ in file.decode(video=0):
            pass
    return time.process_time() - start


def load(folder: Path, checkout: Path) -> Cost:
    """What it costs the lipbook in `checkout` to load a folder."""
    sys.path.insert(0, str(checkout))
    with tempfile.TemporaryDirectory() as cache:
        os.environ["LIPBOOK_CACHE"] = cache
        from lipbook.corpus import load_corpus

        start = time.perf_counter()
        cpu_start = time.process_time()
        load_corpus(folder)
        middle = time.perf_counter()
        cpu = time.process_time() - cpu_start
        load_corpus(folder)
        cached = time.perf_counter() - middle
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    return Cost(middle - start, cpu, cached, megabytes)


def measure(case: Case, checkouts: dict[str, Path], repeats: int) -> None:
    """Print a row of the table for each checkout."""
    decodings = []
    costs: dict[str, list[Cost]] = {name: [] for name in checkouts}
    fresh = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as pool,
        tempfile.TemporaryDirectory() as folder,
    ):
        video = Path(folder, "speaker/word/1.mp4")
        pool.submit(film, video, case).result()
        for _ in range(repeats):
            decodings.append(pool.submit(decode, video).result())
            for name, checkout in checkouts.items():
                costs[name].append(pool.submit(load, Path(folder), checkout).result())
    for name in checkouts:
        cost = Cost(*np.median(costs[name], axis=0))
        print(
            f"| {case.lines}p, {case.seconds} s at {case.fps} fps | {name} | {cost.wall:.2f} "
            f"| {cost.cpu:.2f} | {cost.cpu / np.median(decodings):.2f} "
            f"| {case.seconds / cost.wall:.1f} | {cost.cached:.3f} | {cost.megabytes:.0f} |"
        )


def main() -> None:
    from measuring import released_sources  # here, or its pandas would add to each worker's memory

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=3, help="runs of which to take the median")
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error(f"--repeats {arguments.repeats}: expected at least 1")

    print("| Video | Version | Wall s | CPU s | × decoding | × real time | Cached s | Peak MB |")
    print("| --- " * 8 + "|")
    with released_sources() as released:
        for case in CASES:
            measure(case, {"Now": ROOT, "First release": released}, arguments.repeats)


if __name__ == "__main__":
    main()
