"""A video as a stream of upright grey frames at one rate (Chapter 14, equation 14.1)."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from PIL import Image

from lipbook.corpus.errors import RecordingError
from lipbook.corpus.recordings.containers import stops_midway
from lipbook.corpus.recordings.images import check_pixels, fit, shrunk_size

FPS = 25
MAX_SECONDS = 30
# fmt: off
VIDEOS = (".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts",
          ".ogv", ".webm", ".wmv")
# fmt: on
TOO_LONG = f"is longer than the limit of {MAX_SECONDS} seconds ({MAX_SECONDS * FPS} frames) a take"
_SLACK = 0.1  # seconds by which a file's times may be off
_FADE = 0.1  # a frame that stands for longer is held, and fades only in its last tenth of a second
_EPSILON = 1e-3  # WebM rounds its times to milliseconds
# A tag, such as the title, may be in any encoding. Before version 19, PyAV must be told to bear it.
_AV_MAJOR = int(av.__version__.split(".")[0])
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if _AV_MAJOR < 19 else {}
# By whether the picture as it is shown runs backwards across, and backwards down
_TURNS_UPRIGHT = {
    (False, False): None,
    (True, False): Image.Transpose.FLIP_LEFT_RIGHT,
    (False, True): Image.Transpose.FLIP_TOP_BOTTOM,
    (True, True): Image.Transpose.ROTATE_180,
}
_TURNS_ON_ITS_SIDE = {
    (False, False): Image.Transpose.TRANSPOSE,
    (True, False): Image.Transpose.ROTATE_270,
    (False, True): Image.Transpose.ROTATE_90,
    (True, True): Image.Transpose.TRANSVERSE,
}

# A frame's time in seconds, and a function that makes its image, since many are never needed
TimedFrame = tuple[float, Callable[[], Image.Image]]


def is_video(path: str) -> bool:
    """Whether a file is named like a video."""
    return path.lower().endswith(VIDEOS)


def check_video(path: str, any_length: bool = False) -> None:
    """Refuse a video that is cut short or past a limit, without decoding it."""
    # FFmpeg decodes several frames just to open a file, unless it is allowed no decoder.
    with _open(path, codec_whitelist="none") as file:
        stream = file.streams.video[0]
        decoder = stream.codec_context
        if decoder is None:
            raise RecordingError("is in a video format that cannot be decoded")
        check_pixels(decoder.width, decoder.height)
        period = 1 / (stream.guessed_rate or FPS)
        # The file's times are in microseconds, of which `av.time_base` make a second.
        start = (file.start_time or 0) / av.time_base
        end = 0.0
        for packet in file.demux():
            if packet.is_corrupt:
                raise RecordingError("is cut short or damaged")
            if packet.pts is not None:  # when it is shown, in ticks of `packet.time_base` seconds
                length = packet.duration * packet.time_base if packet.duration else period
                end = max(end, float(packet.pts * packet.time_base + length))
            if end - start > MAX_SECONDS + _SLACK and not any_length:
                raise RecordingError(TOO_LONG)
        promised = (file.duration or 0) / av.time_base
    if end < promised - _SLACK:
        raise RecordingError(f"is cut short: {end:.2f} of {promised:.2f} seconds are there")
    if stops_midway(path):
        raise RecordingError(f"is cut short after {end - start:.2f} seconds")


def video_frames(
    path: str, side: int, start: float = 0.0, end: float | None = None
) -> Iterator[Image.Image]:
    """A video from `start` to `end` seconds, at `FPS` frames a second.

    Each frame is blended from the two source frames on either side of its time, and shrunk until
    its shorter side is at most `side`.
    """
    if end is not None and end - start > MAX_SECONDS + _SLACK:
        raise RecordingError(f"{TOO_LONG}. Are its start and end in seconds?")
    count = 0
    time = 0.0
    with _open(path) as file:
        before = None
        wanted = start  # the time of the next frame to give out
        for time, frame in _timed_frames(file, start):
            if before is None:
                pixel_aspect = float(file.streams.video[0].sample_aspect_ratio or 1)
                to_image = _Converter(frame, pixel_aspect, side)
                turn = _display_turn(frame)
            image = _once(to_image, frame)
            while wanted < time + _EPSILON:
                reached_end = end is not None and wanted >= end - _EPSILON
                if reached_end and count > 0:  # even the shortest span has one frame
                    return
                if count / FPS > MAX_SECONDS + _SLACK:
                    raise RecordingError(TOO_LONG)
                blended = image() if before is None else _blend(before, (time, image), wanted)
                yield blended if turn is None else blended.transpose(turn)
                count += 1
                wanted = start + count / FPS
            before = time, image
    if before is None:
        raise RecordingError("holds no frames")
    starts_too_late = count == 0
    ends_too_late = end is not None and end > time + 2 * _SLACK
    if starts_too_late or ends_too_late:
        raise RecordingError(f"ends after {time:.2f} seconds. Are its start and end in seconds?")


def _blend(before: TimedFrame, after: TimedFrame, time: float) -> Image.Image:
    """Equation 14.1: the frame at `time`, between two that were filmed."""
    time_before, image_before = before
    time_after, image_after = after
    fade = min(time_after - time_before, _FADE)
    # The later frame's share. Rounding lets a time very near a filmed frame take just that frame.
    weight = round(1 - (time_after - time) / fade, 2)
    if weight <= 0:
        return image_before()
    if weight >= 1:
        return image_after()
    return Image.blend(image_before(), image_after(), weight)


def _open(path: str, **options: str) -> InputContainer:
    # Not `options=`, with which PyAV 15 crashes on an MPEG file.
    file = av.open(path, container_options=options, **_ANY_TAGS)
    if not file.streams.video:
        file.close()
        raise RecordingError("holds no video")
    return file


def _timed_frames(file: InputContainer, start: float) -> Iterator[tuple[float, av.VideoFrame]]:
    """The frames from `start` or a little before, timed from the video's first."""
    stream = file.streams.video[0]
    stream.codec_context.flags |= av.codec.context.Flags.bitexact  # alike on every processor
    stream.codec_context.thread_type = "AUTO"
    stream.codec_context.thread_count = 2  # decode while the face is followed
    period = 1 / float(stream.guessed_rate or FPS)
    # AVI has no true times for frames that are stored out of order.
    has_times = not (file.format.name == "avi" and stream.codec_context.has_b_frames)

    frames = file.decode(stream)
    first = next(frames, None)
    if first is None:
        return
    check_pixels(first.width, first.height)
    origin = first.time or 0.0
    yield 0.0, first

    # An MPEG stream has no index, and a seek in it may land past the time that was asked for.
    if start > 0 and has_times and not file.format.name.startswith("mpeg"):
        file.seek(round((origin + start) * av.time_base))  # to the key frame before it
        frames = file.decode(stream)
    last_time = 0.0
    for frame in frames:
        if start > 0 and frame.pts is not None and frame.pts == first.pts:
            continue  # the seek went back to the beginning
        if has_times and frame.time is not None and frame.time - origin > last_time:
            last_time = frame.time - origin
        else:  # its time is missing or does not advance, so assume the usual gap
            last_time += period
        yield last_time, frame


def _once(to_image: "_Converter", frame: av.VideoFrame) -> Callable[[], Image.Image]:
    """A function that makes the frame's image when it is first called, and then remembers it."""
    return functools.cache(functools.partial(to_image, frame))


class _Converter:
    """Makes a video's frames grey, unstretched, and all of the first one's size."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: float, side: int) -> None:
        self.scaler = VideoReformatter()
        self.pixel_aspect = pixel_aspect
        self.side = side
        self.size = shrunk_size(first.width * pixel_aspect, first.height, side)

    def __call__(self, frame: av.VideoFrame) -> Image.Image:
        width, height = shrunk_size(frame.width * self.pixel_aspect, frame.height, self.side)
        grey = self.scaler.reformat(frame, width, height, "gray", interpolation="AREA")
        return fit(Image.fromarray(grey.to_ndarray()), self.size)


def _display_turn(frame: av.VideoFrame) -> Image.Transpose | None:
    """What a player does to show the frame. Its matrix may mirror as well as rotate."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return None
    # The 3 by 3 matrix begins a, b, _, c, d. The point (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        return _TURNS_ON_ITS_SIDE[c < 0, b < 0]
    return _TURNS_UPRIGHT[a < 0, d < 0]
