"""Videos of a photograph with a drawn mouth that speaks."""

import av
import numpy as np
from PIL import Image, ImageDraw
from skimage.data import astronaut

PHOTO = Image.fromarray(astronaut()).convert("L")
FACE = PHOTO.crop((64, 0, 384, 240))
LIPS = (160, 146)  # their x and y in FACE
# The half-width and half-height of the mouth's opening through each word, in pixels.
SHAPES = {
    "ah": [(12, 0), (12, 10), (12, 10), (12, 0)],
    "mama": [(12, 0), (13, 7), (12, 0), (13, 7), (12, 0)],
    "wee": [(12, 0), (4, 5), (19, 3), (19, 3), (12, 0)],
}


def talking(word, seed=0, before=8, after=8):
    """Frames (240, 320) of the face saying one of `SHAPES`, between pauses."""
    rng = np.random.default_rng(seed)
    shapes = np.array(SHAPES[word]) * rng.uniform(0.9, 1.1, 2)
    times = np.linspace(0, len(shapes) - 1, rng.integers(14, 18))
    times = np.pad(times, (before, after), "edge")
    widths, heights = (np.interp(times, range(len(shapes)), side) for side in shapes.T)
    frames = []
    for width, height in zip(widths, heights, strict=True):
        frame = FACE.copy()
        x, y = LIPS
        ImageDraw.Draw(frame).ellipse((x - width, y - height, x + width, y + height), fill=25)
        noisy = np.asarray(frame) + rng.normal(0, 1, (240, 320))
        frames.append(noisy.clip(0, 255).astype(np.uint8))
    return frames


def write_video(path, frames, codec="libx264"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, 25)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape
        for pixels in frames:
            file.mux(stream.encode(av.VideoFrame.from_image(Image.fromarray(pixels))))
        file.mux(stream.encode())
    return path
