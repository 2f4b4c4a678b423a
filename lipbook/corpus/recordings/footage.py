"""The files of one take, whether a video or a series of images, and the checks on them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from natsort import natsorted
from PIL import Image

from lipbook.corpus.archives import is_litter
from lipbook.corpus.errors import RecordingError
from lipbook.corpus.findings import as_recording_error
from lipbook.corpus.recordings import images, video

MAX_GIGABYTES = 1


class Footage(NamedTuple):
    """A take's name in messages, its files in order and, for part of a video, its times."""

    place: str
    files: tuple[str, ...]
    start: float | None = None  # in seconds
    end: float | None = None

    @property
    def is_excerpt(self) -> bool:
        """Whether somebody has said where in the video the take is."""
        return self.start is not None or self.end is not None

    def place_of(self, path: str) -> str:
        """The name of one of its files in messages."""
        is_frame = len(self.files) > 1 or images.is_image(path)
        return f"{self.place}/{Path(path).name}" if is_frame else self.place

    def frames(self, side: int) -> Iterator[Image.Image]:
        """Its frames in grey, shrunk until their shorter side is at most `side`."""
        # This covers the decoding alone. An error in the code that takes the frames is our own.
        with as_recording_error():
            if images.is_image(self.files[0]):
                yield from images.image_frames(self.files, side)
            else:
                yield from video.video_frames(self.files[0], side, self.start or 0.0, self.end)


def footage_at(
    path: Path, place: str, start: float | None = None, end: float | None = None
) -> Footage:
    """The take that is the video, or the folder of frames, at `path`."""
    if not path.exists():
        raise RecordingError("does not exist")
    if not path.is_dir():
        if images.is_image(path.name):
            raise RecordingError("is one image, where a take is a video or a folder of frames")
        return Footage(place, (str(path),), start, end)
    if start is not None or end is not None:
        raise RecordingError("is a folder of frames, which has no times. Leave start and end empty")
    names = [file.name for file in path.iterdir() if not is_litter(file.name)]
    frames = natsorted(filter(images.is_image, names), key=str.lower)
    if not frames:
        raise RecordingError("holds no frames")
    if len(frames) > video.MAX_SECONDS * video.FPS:
        raise RecordingError(video.TOO_LONG)
    images.check_one_series(frames)
    return Footage(place, tuple(str(path / name) for name in frames))


def check_size(size: int) -> None:
    """Refuse a file of no bytes, or of too many."""
    if size == 0:
        raise RecordingError("is empty")
    if size > MAX_GIGABYTES * 1e9:
        limits = f"{MAX_GIGABYTES} GB a file and {video.MAX_SECONDS} seconds a take"
        raise RecordingError(f"is too large: the limits are {limits}")


def check_file(path: str, is_excerpt: bool = False) -> None:
    """Refuse a video or an image that is cut short or past a limit, without the long work."""
    with as_recording_error():
        if images.is_image(path):
            images.check_image(path)
        elif video.is_video(path):
            video.check_video(path, any_length=is_excerpt)
