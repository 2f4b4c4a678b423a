"""Videos and frames for the tests, made from a photograph that comes with scikit-image."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image, ImageDraw
from skimage import data

PORTRAIT = Image.fromarray(data.astronaut()).convert("L").crop((124, 10, 324, 250))
LIPS = (136, 100)  # their row and column in PORTRAIT
RAMP = np.add.outer(3 * np.arange(24), 4 * np.arange(32)).astype(np.uint8) + 30


def portrait(opening=0):
    """The photograph, with a dark gap of `opening` pixels between its lips."""
    image = PORTRAIT.resize((800, 960), Image.BICUBIC)
    y, x = 4 * np.array(LIPS)
    if opening:
        ImageDraw.Draw(image).ellipse((x - 56, y - opening, x + 56, y + 3 * opening), fill=30)
    return image.reduce(4)


def scene(x=0.0, y=0.0, roll=0.0, zoom=1.0, opening=0, size=(320, 260)):
    """A face on a grey ground: moved by (x, y), turned by `roll` degrees and zoomed."""
    step = np.exp(1j * np.radians(roll)) / zoom
    corner = (100 + 110j) - step * complex(110 + x, 120 + y)
    matrix = (step.real, -step.imag, corner.real, step.imag, step.real, corner.imag)
    frame = portrait(opening).transform(size, Image.AFFINE, matrix, Image.BICUBIC, fillcolor=120)
    return np.array(frame)


def speaking(before=12, after=12):
    """The mouth's opening in each frame of a take: still, a word of nine frames, still."""
    return [0] * before + [3, 6, 9, 6, 2, 5, 8, 6, 3] + [0] * after


def film(path, frames, fps=25, times=None, codec="libx264", rotation=0, aspect=1, options=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options) as file:
        stream = file.add_stream(codec, fps)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape
        stream.codec_context.bit_rate = 2_000_000
        stream.codec_context.gop_size = 12
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_image(Image.fromarray(pixels))
            if times is not None:
                frame.pts, frame.time_base = round(1000 * times[index]), Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    if rotation:
        set_display_matrix(path, rotation)
    return path


def set_display_matrix(path, degrees, mirror=False):
    """Have players turn an MP4 or MOV anticlockwise, and then mirror it. Older PyAVs cannot."""
    cos = np.cos(np.radians(degrees))
    sin = np.sin(np.radians(degrees))
    matrix = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    if mirror:
        matrix[:, 0] *= -1
    fixed_point = (matrix * [2**16, 2**16, 2**30]).round().astype(">i4")
    content = bytearray(path.read_bytes())
    start = content.rindex(b"tkhd") + 44  # its place in the track's header
    content[start : start + fixed_point.nbytes] = fixed_point.tobytes()
    path.write_bytes(content)


def stills(folder, images, suffix=".png", numbers=None, **options):
    folder.mkdir(parents=True, exist_ok=True)
    for number, image in zip(numbers or range(1, len(images) + 1), images, strict=True):
        image = image if isinstance(image, Image.Image) else Image.fromarray(image)
        image.save(folder / f"{number}{suffix}", **options)
    return folder


def distance(a, b):
    """The mean difference in grey levels."""
    return np.abs(a.astype(float) - b).mean()
