"""A corpus as a folder of videos."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image

from lipbook.corpus.base import Corpus
from lipbook.corpus.names import fold_case
from lipbook.parallel import parallel_map

_RATE_FACTOR = 12  # H.264's setting of quality: 0 is lossless, and 23 the default
# With its macroblock tree or its threads, x264 writes other pixels from one run to the next.
_REPEATABLE = {"mbtree": "0", "threads": "1"}


def write_folder(corpus: Corpus, folder: str | Path) -> None:
    """Write a corpus as `<speaker>/<word>/<take>.mp4`, to be loaded with `framing="mouth"`.

    Parameters
    ----------
    corpus
        Any corpus whose speakers and words can be the names of folders.
    folder
        A folder that is new or empty.
    """
    folder = Path(folder)
    if folder.exists() and any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty")
    for name in {*corpus.speakers.tolist(), *corpus.words.tolist()}:
        if Path(name).name != name or name.startswith("."):
            raise ValueError(f"{name!r} cannot be the name of a folder")
    labels = zip(corpus.speakers, corpus.words, corpus.takes, strict=True)
    paths = [folder / speaker / word / f"{take}.mp4" for speaker, word, take in labels]
    if len({fold_case(str(path)) for path in paths}) < len(paths):
        raise ValueError("Two clips have the same speaker, word and take")

    def write(index: int) -> None:
        write_video(paths[index], corpus.clips[index], corpus.fps)

    parallel_map(write, range(len(corpus)))


def write_video(path: Path, clip: np.ndarray, fps: float) -> None:
    """Write a clip (frames, height, width) as H.264 of high quality."""
    _, height, width = clip.shape
    even = np.pad(clip, [(0, 0), (0, height % 2), (0, width % 2)], "edge")  # as H.264 needs
    rate = Fraction(fps).limit_denominator(1001)  # television's rate is 30000/1001
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", rate, {"crf": str(_RATE_FACTOR), **_REPEATABLE})
        stream.codec_context.height, stream.codec_context.width = even.shape[1:]
        for frame in even:
            picture = av.VideoFrame.from_image(Image.fromarray(frame))
            file.mux(stream.encode(picture))
        file.mux(stream.encode())  # the frames that the encoder still holds
