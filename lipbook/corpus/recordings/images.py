"""Image files as upright 8-bit grey frames of one size.

An image is called deep if it has more than 8 bits to a grey level or a colour.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
import tifffile
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from lipbook.corpus.base import LUMA
from lipbook.corpus.errors import RecordingError
from lipbook.corpus.findings import Remark, as_recording_error

MAX_MEGAPIXELS = 50
IMAGES = (".bmp", ".heic", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
_TOO_LARGE = f"is larger than the limit of {MAX_MEGAPIXELS} megapixels a frame"
_WHITES = [2**bits - 1 for bits in (8, 10, 12, 14, 16, 32)]  # cameras put 12 bits in 16, and so on
_MOST_GAPS = 3  # named in one remark
_LAST_NUMBER = re.compile(r"(\d+)[^\d/\\]*\.\w+$")  # in a file's name, before its extension
_ON_ITS_SIDE = 5  # EXIF orientations from this one up swap the width and the height


def is_image(path: str) -> bool:
    """Whether a file is named like an image."""
    return path.lower().endswith(IMAGES)


def check_pixels(width: int, height: int) -> None:
    """Refuse a frame that is past the limit."""
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise RecordingError(_TOO_LARGE)


def check_image(path: str) -> None:
    """Refuse an image that is cut short or past the limit."""
    _load(path, at_least=1)  # the smallest size is the quickest to decode


def check_one_series(names: Sequence[str]) -> None:
    """Refuse frames such as `color_001.jpg` beside `depth_001.png`, which are not one film."""
    if not any(re.search(r"\d", Path(name).stem) for name in names):
        return
    first_of_series: dict[str, str] = {}
    first_with_stem: dict[str, str] = {}
    for name in names:
        stem = Path(name).stem.lower()
        series = re.sub(r"\d+", "#", stem)  # color_001 is of the series color_#
        first_of_series.setdefault(series, name)
        first_with_stem.setdefault(stem, name)
        if first_with_stem[stem] != name:  # 1.jpg beside 1.png
            raise RecordingError(_two_series(first_with_stem[stem], name))
    if len(first_of_series) > 1:
        first, second, *_ = first_of_series.values()
        raise RecordingError(_two_series(first, second))


def gaps(paths: Sequence[str]) -> list[Remark]:
    """A remark on the jumps in the numbers that end a take's file names, if there are any."""
    matches = [_LAST_NUMBER.search(path) for path in paths]
    numbers = [int(match[1]) for match in matches if match]
    jumps = [f"{one} to {next_one}" for one, next_one in pairwise(numbers) if next_one != one + 1]
    if not jumps:
        return []
    if len(jumps) > _MOST_GAPS:
        jumps[_MOST_GAPS:] = ["..."]
    return [Remark("gap in the frame numbers", ", ".join(jumps))]


def image_frames(paths: Sequence[str], side: int) -> Iterator[Image.Image]:
    """Image files as frames of one size, whose shorter side is at most `side`."""
    sizes = []
    brightest = 0.0  # of the deep frames, which must all be scaled alike
    for path in paths:
        size, level = _size_and_deep_level(path)
        sizes.append(size)
        brightest = max(brightest, level)
    width, height = np.max(sizes, axis=0)
    size = shrunk_size(width, height, side)
    for path in paths:
        image = _load(path, at_least=max(size))
        yield fit(_to_bytes(image, brightest), size)


def read_image(path: str) -> Image.Image:
    """One image in 8-bit grey, upright."""
    with as_recording_error():
        image = _load(path)
    return _to_bytes(image, _deep_level(image))


def shrunk_size(width: float, height: float, side: int) -> tuple[int, int]:
    """The size at which the shorter side is at most `side`, and the longer three times that."""
    scale = min(1, side / min(width, height), 3 * side / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def fit(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    """Scaled to `size` unstretched, with its own mean grey in any space left over."""
    if image.size == size:
        return image
    return ImageOps.pad(image, size, color=round(np.asarray(image).mean()))


def _two_series(one: str, other: str) -> str:
    return f"holds two series of images, such as {one} and {other}. Keep one"


@contextmanager
def _open(path: str) -> Iterator[Image.Image]:
    try:
        with Path(path).open("rb") as file, Image.open(file) as image:
            check_pixels(*image.size)
            yield image
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise RecordingError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise RecordingError("is not an image that can be read. Convert it to PNG") from None


def _load(path: str, at_least: int = 10_000) -> Image.Image:
    """Upright and grey: as bytes, or as floats if it is deeper.

    A JPEG may shrink, but to `at_least` pixels a side.
    """
    if _is_beyond_pillow(path):
        return _load_deep_tiff(path)
    with _open(path) as file:
        file.draft("L", (at_least, at_least))
        image = ImageOps.exif_transpose(file)
    if _is_deep(image):
        return Image.fromarray(np.nan_to_num(np.asarray(image, np.float32), posinf=0))
    if image.mode == "P":  # its palette may hold transparency
        image = image.convert("RGBA")
    return image.convert("L")


def _is_tiff(path: str) -> bool:
    return path.lower().endswith((".tif", ".tiff"))


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _is_beyond_pillow(path: str) -> bool:
    """Pillow keeps only 8 bits of a colour, and reads no float but a grey one of 32 bits."""
    if not _is_tiff(path):
        return False
    try:
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages.first
    except (tifffile.TiffFileError, IndexError):
        return False
    is_colour = page.samplesperpixel > 1
    return (is_colour and page.bitspersample > 8) or page.dtype in (np.float16, np.float64)


def _load_deep_tiff(path: str) -> Image.Image:
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        check_pixels(page.imagewidth, page.imagelength)
        pixels = np.nan_to_num(page.asarray().astype(np.float32), posinf=0)
        orientation = page.tags.valueof("Orientation", 1)
    if "S" in page.axes:  # the axis of a pixel's samples: its colours, and perhaps its opacity
        colours = np.moveaxis(pixels, page.axes.index("S"), -1)
        pixels = colours[..., :3] @ LUMA if page.samplesperpixel >= 3 else colours[..., 0]
    image = Image.fromarray(pixels.astype(np.float32))
    image.getexif()[ExifTags.Base.Orientation] = int(orientation)
    return ImageOps.exif_transpose(image)


def _size_and_deep_level(path: str) -> tuple[tuple[int, int], float]:
    """The upright size, and the brightest level if the image is deep. Most need only a header."""
    if not _is_tiff(path):
        with _open(path) as file:
            if not _is_deep(file):
                width, height = file.size
                on_its_side = file.getexif().get(ExifTags.Base.Orientation, 1) >= _ON_ITS_SIDE
                return ((height, width) if on_its_side else (width, height)), 0.0
    image = _load(path)
    return image.size, _deep_level(image)


def _deep_level(image: Image.Image) -> float:
    return float(np.asarray(image).max()) if _is_deep(image) else 0.0


def _to_bytes(image: Image.Image, brightest: float) -> Image.Image:
    """Scale a deep image by the usual white that lies next above its take's brightest level."""
    if not _is_deep(image):
        return image
    if brightest < 2:  # floats from 0 to 1, with room for a filter's overshoot
        white = 1.0
    else:
        white = next((white for white in _WHITES if white >= brightest), brightest)
    levels = np.asarray(image) * (255 / white)
    return Image.fromarray(levels.round().clip(0, 255).astype(np.uint8))
