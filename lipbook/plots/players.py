"""Players, sliders and the game: HTML over WebP frames that needs no kernel and no network."""

import io
import itertools
import json
import math
from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from lipbook.plots.images import Limits, one_for_each, to_rgb
from lipbook.plots.page import asset, data_uri, emit
from lipbook.plots.style import picture

if TYPE_CHECKING:
    from lipbook.corpus import Corpus

MAX_POSITIONS = 500
_TINY_WIDTH = 48  # pixels
_ENLARGED_WIDTH = 192
_WEBP_EFFORT = 2  # from 0, the quickest, to 6, the smallest file
_SLIDER_DPI = 150  # lower than a still figure's, since the page holds one for every position
_PLAY_BUTTONS = '<button type="button">Play</button><button type="button">Slow</button>'

Drawing = Figure | np.ndarray | Mapping[str, np.ndarray]


class _Panel(NamedTuple):
    label: str
    image: str  # a data URI


View = list[_Panel]  # what is on show at one position of the controls


def player(
    clips: Sequence[np.ndarray],
    labels: Sequence[object] = (),
    *,
    caption: str,
    alt: str,
    fps: float = 25,
    signed: bool | Sequence[bool] = False,
) -> None:
    """Play clips side by side. A short clip holds its last frame while the others finish.

    Parameters
    ----------
    clips : sequence of arrays
        Each is (frames, height, width), or uint8 (frames, height, width, 3).
    labels : sequence
        A label under each clip.
    caption : str
        Plain text to go under the player.
    alt : str
        What it shows, for readers who cannot see it.
    fps : float
        Frames a second.
    signed : bool or sequence of bool
        Draw from blue through white at zero to red, in place of grey. It may be given per clip.
    """
    names = [str(label) for label in labels] or [""] * len(clips)
    films = []
    for clip, name, is_signed in zip(clips, names, one_for_each(signed, len(clips)), strict=True):
        is_colored = clip.ndim == 4
        frames = clip if is_colored else to_rgb(clip, is_signed)
        films.append([_Panel(name, webp(frame)) for frame in frames])
    _play(films, caption, alt, fps)


def captioned_player(
    clips: Sequence[np.ndarray], texts: Sequence[Sequence[str]], *, caption: str, alt: str
) -> None:
    """Like `player` at 25 frames a second, with a text under each frame of each clip."""
    films = []
    for clip, clip_texts in zip(clips, texts, strict=True):
        frames = zip(clip_texts, to_rgb(clip), strict=True)
        films.append([_Panel(text, webp(frame)) for text, frame in frames])
    _play(films, caption, alt, fps=25)


def _play(films: list[list[_Panel]], caption: str, alt: str, fps: float) -> None:
    lengths = [len(film) for film in films]
    views = []
    for time in range(max(lengths)):
        views.append([film[min(time, len(film) - 1)] for film in films])
    controls = {"Frame": range(1, len(views) + 1)}
    middle = min(lengths) // 2
    _show_viewer(views, controls, [middle], caption, alt, fps)


def slider(
    draw: Callable[..., Drawing],
    controls: Mapping[str, Sequence[Any]],
    *,
    caption: str,
    alt: str,
    start: Mapping[str, Any] | None = None,
    signed: bool | Sequence[bool] = False,
    limits: Limits = None,
) -> None:
    """Let the reader slide through pictures, which are all drawn beforehand.

    Parameters
    ----------
    draw : function
        Takes one value for each control, and returns a figure, an image, or
        `{panel label: image}`.
    controls : mapping
        `{label: values}`, a slider for each. They may have 500 combinations in all.
    caption : str
        Plain text to go under the sliders.
    alt : str
        What it shows, for readers who cannot see it.
    start : mapping, optional
        `{label: value}` to show first and in print. The default is each slider's middle value.
    signed : bool or sequence of bool
        Draw from blue through white at zero to red, in place of grey. It may be given per panel.
    limits : (low, high), optional
        A common range of values. Without it, each image is scaled on its own.
    """
    count = math.prod(len(values) for values in controls.values())
    if not 0 < count <= MAX_POSITIONS:
        raise ValueError(f"The controls have {count} positions: expected 1 to {MAX_POSITIONS}")
    views = []
    for combination in itertools.product(*controls.values()):
        views.append(_as_view(draw(*combination), signed, limits))
    start_positions = []
    for label, values in controls.items():
        if start and label in start:
            start_positions.append(list(values).index(start[label]))
        else:
            start_positions.append(len(values) // 2)
    _show_viewer(views, controls, start_positions, caption, alt)


def game(data: "Corpus", predictions: Sequence[str], choices: Sequence[str]) -> None:
    """Let the reader guess words against a recognizer.

    Parameters
    ----------
    data : Corpus
        The clips to deal from.
    predictions : sequence of str
        The recognizer's answer for each clip.
    choices : sequence of str
        The words that the reader may choose.
    """
    rounds = []
    for clip, word, answer in zip(data.clips, data.words, predictions, strict=True):
        frames = [webp(frame) for frame in to_rgb(clip)]
        rounds.append({"frames": frames, "word": word, "machine": str(answer)})
    alt = "A mouth saying one of the words below."
    first_frames = rounds[0]["frames"]
    still = first_frames[len(first_frames) // 2]
    buttons = "".join(f'<button type="button">{escape(word)}</button>' for word in choices)
    html = (
        f'<p class="lipbook-score"></p><img alt="{alt}" src="{still}">'
        f'<div class="lipbook-controls">{_PLAY_BUTTONS}</div>'
        '<div class="lipbook-verdict"><p role="status"></p>'
        '<button type="button" class="lipbook-next" disabled>Next</button></div>'
        f'<div class="lipbook-choices" role="group" aria-label="Your guess">{buttons}</div>'
    )
    widget("game", html, {"rounds": rounds, "choices": list(choices), "fps": data.fps}, alt)


def webp(image: np.ndarray) -> str:
    """A uint8 image (height, width, 3) as a data URI."""
    width = image.shape[1]
    is_tiny = width < _TINY_WIDTH
    if is_tiny:  # enlarge it here, since a browser would blur its pixels
        zoom = _ENLARGED_WIDTH // width
        image = image.repeat(zoom, axis=0).repeat(zoom, axis=1)
    file = io.BytesIO()
    Image.fromarray(image).save(file, "webp", quality=90, lossless=is_tiny, method=_WEBP_EFFORT)
    return data_uri(file.getvalue(), "webp")


def widget(kind: str, html: str, data: Mapping[str, Any], alt: str) -> None:
    """Display `html`, brought to life by the script `assets/KIND.js`, which reads `data`."""
    payload = json.dumps(data, separators=(",", ":"))
    payload = payload.replace("<", "\\u003c")  # or a word called </script> would end the element
    script = asset(f"{kind}.js")
    # The empty custom element starts the script whenever the page, or JupyterLab, attaches it.
    # The data-lm attribute keeps JupyterLab from taking the arrow keys for itself.
    emit(
        f'<figure class="lipbook-{kind}" data-lm-suppress-shortcuts="true">{html}'
        f'<script type="application/json">{payload}</script>'
        f"<lipbook-{kind}></lipbook-{kind}></figure><script>{script}</script>",
        alt,
    )


def _as_view(drawing: Drawing, signed: bool | Sequence[bool], limits: Limits) -> View:
    if isinstance(drawing, Figure):
        drawing = np.asarray(picture(drawing, _SLIDER_DPI))
    images = drawing if isinstance(drawing, Mapping) else {"": drawing}
    view = []
    for label, is_signed in zip(images, one_for_each(signed, len(images)), strict=True):
        image = images[label]
        is_colored = image.ndim == 3
        colors = image if is_colored else to_rgb(image, is_signed, limits)
        view.append(_Panel(str(label), webp(colors)))
    return view


def _show_viewer(
    views: Sequence[View],
    controls: Mapping[str, Sequence[Any]],
    start_positions: Sequence[int],
    caption: str,
    alt: str,
    fps: float | None = None,
) -> None:
    """Display `views`, one for each combination of the controls, the last varying fastest."""
    inputs = _PLAY_BUTTONS if fps else ""
    value_texts = []
    for label, position in zip(controls, start_positions, strict=True):
        texts = [_value_text(value) for value in controls[label]]
        inputs += _range_input(label, texts, position)
        value_texts.append(texts)
    sizes = [len(texts) for texts in value_texts]
    start_number = int(np.ravel_multi_index(start_positions, sizes))
    first_view = views[start_number]
    html = (
        f'{_panel_grid(first_view, alt)}<div class="lipbook-controls">{inputs}</div>'
        f"<figcaption>{escape(caption)}</figcaption>"
    )

    # Many views repeat an image, so the page holds each once and the views refer to it by number.
    image_numbers: dict[str, int] = {}
    numbered_views = []
    for view in views:
        for panel in view:
            image_numbers.setdefault(panel.image, len(image_numbers))
        numbered_views.append([(panel.label, image_numbers[panel.image]) for panel in view])
    images = list(image_numbers)
    data = {"images": images, "views": numbered_views, "values": value_texts, "fps": fps}
    widget("viewer", html, data, alt)


def _value_text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _range_input(label: str, texts: Sequence[str], position: int) -> str:
    return (
        f'<label>{escape(label)} <input type="range" max="{len(texts) - 1}" value="{position}"'
        f' aria-label="{escape(label)}" autocomplete="off">'
        f"<output>{escape(texts[position])}</output></label>"
    )


def _panel_grid(view: View, alt: str) -> str:
    panels = ""
    for label, image in view:
        description = f"{alt} {label}".strip()
        panels += f'<div><img alt="{escape(description)}" src="{image}">'
        panels += f"<span>{escape(label)}</span></div>"
    # Rows of three leave fewer gaps than rows of four for these counts.
    columns = 3 if len(view) in (5, 6, 9) else min(len(view), 4)
    return f'<div class="lipbook-panels" style="--columns: {columns}">{panels}</div>'
