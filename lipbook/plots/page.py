"""A chapter's outputs: figures, sentences, tables and source, alike in the site and in Jupyter."""

import base64
import inspect
import re
import string
import textwrap
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import pygments
from matplotlib.figure import Figure
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer

from lipbook.plots.style import render

if TYPE_CHECKING:
    import pandas as pd

    from lipbook.corpus import Corpus

FLOAT_FORMAT = "{:.3g}"
MOST_PROBLEMS_UNFOLDED = 3
_SAFE_SCHEMES = ("", "http", "https")


def show(fig: Figure, *, name: str, caption: str, alt: str) -> None:
    """Display a figure with its caption.

    Parameters
    ----------
    fig : Figure
        Any matplotlib figure.
    name : str
        Its file name when figures are exported for slides. Links reach it as `#figure-NAME`.
    caption : str
        Plain text to go under it.
    alt : str
        What it shows, for readers who cannot see it.
    """
    anchor = "figure-" + re.sub(r"[^\w-]+", "-", name)
    image = f'<img alt="{escape(alt)}" src="{data_uri(render(fig), "png")}">'
    emit(
        f'<figure class="lipbook-figure" id="{anchor}" data-name="{escape(name)}">{image}'
        f"<figcaption>{escape(caption)}</figcaption></figure>",
        alt,
    )


def say(markdown: str) -> None:
    """Display computed prose.

    Parameters
    ----------
    markdown : str
        The prose. Pass words, speakers and corpus names through `text` first.
    """
    _display({"text/markdown": inspect.cleandoc(markdown), "text/plain": markdown})


def text(value: object) -> str:
    """Make a value safe to put in the Markdown of `say`.

    Parameters
    ----------
    value : object
        Anything, such as a word that a user named.

    Returns
    -------
    str
        Markdown that reads as exactly `value`, with nothing taken for markup or maths.

    Examples
    --------
    >>> text("*one*")
    '&#42;one&#42;'
    """
    pieces = []
    for character in _one_line(value):
        entity = f"&#{ord(character)};"
        if character in "$\\":  # MathJax reads the finished page, but not across elements
            pieces.append(f"<span>{entity}</span>")
        elif character in string.punctuation:
            pieces.append(entity)
        else:
            pieces.append(character)
    return "".join(pieces)


def table(
    frame: "pd.DataFrame",
    caption: str = "",
    formats: str | Mapping[Any, str] = FLOAT_FORMAT,
    index: bool = True,
    links: Mapping[str, str] | None = None,
) -> None:
    """Display a table. One that is too wide for the page scrolls sideways, and says so.

    Parameters
    ----------
    frame : DataFrame
        The table. Its cells are shown as plain text.
    caption : str
        Plain text to go under it.
    formats : str or mapping
        One format string for all floats, or `{column: format string}`.
    index : bool
        Whether to show the row labels.
    links : mapping, optional
        `{cell text: address}` makes a link of every cell or label with exactly that text. An
        address is relative to the page, or begins with http or https.
    """
    if isinstance(formats, str):
        float_format = formats
        formatters = {}
    else:
        float_format = FLOAT_FORMAT
        formatters = {column: form.format for column, form in formats.items()}
    if index and frame.index.name and frame.columns.nlevels == 1:
        # pandas would give the index's name a row of its own, so move it into the header.
        frame = frame.rename_axis(index=None, columns=frame.index.name)
    html = frame.to_html(
        index=index, border=0, na_rep="–", float_format=float_format.format, formatters=formatters
    )
    if links:
        html = _link_cells(html, links)
    note = f'<p class="lipbook-caption">{escape(caption)}</p>' if caption else ""
    emit(f'<div class="lipbook-scroll" tabindex="0">{html}</div>{note}', frame.to_string())


def source(function: Any, folded: bool = False) -> None:
    """Display the library's own source code.

    Parameters
    ----------
    function : function, method or class
        What to show. Caching and numba's compiler are seen through.
    folded : bool
        Whether the reader must click to open it.
    """
    uncompiled = getattr(function, "py_func", function)
    function = inspect.unwrap(uncompiled)
    code = textwrap.dedent(inspect.getsource(function))
    title = escape(f"{function.__module__}.{function.__qualname__}")
    html = pygments.highlight(code, PythonLexer(), HtmlFormatter())
    start = "<details>" if folded else "<details open>"
    emit(f"{start}<summary>Source of <code>{title}</code></summary>{html}</details>", code)


def edition(data: "Corpus", preset: str, seed: int) -> None:
    """Say what produced the page, credit the corpus, and list the problems met in reading it.

    Parameters
    ----------
    data : Corpus
        The corpus that the page was run on.
    preset : str
        The name of the preset.
    seed : int
        The seed of everything random.
    """
    clips = _counted(len(data), "clip")
    words = _counted(len(set(data.words)), "word")
    speakers = _counted(len(set(data.speakers)), "speaker")
    line = (
        f"This page was run on the corpus “{data.name}” ({clips}, {words}, {speakers}) "
        f"with the preset “{preset}” and seed {seed}."
    )
    note = data.credit
    if data.poses is not None:  # only the synthetic corpus knows its true poses
        note = "These mouths are drawn by a program: they teach the mechanics and are no evidence."
    html = f'<p class="lipbook-edition">{escape(line)} <small>{escape(note)}</small></p>'
    if data.problems:
        html += _problem_list(data.problems)
    emit(html, "\n".join([line, *data.problems]))


def emit(html: str, plain: str, more: Mapping[str, Any] | None = None) -> None:
    """Display HTML that carries its own style sheet and that MathJax leaves alone."""
    box = f'<div class="lipbook mathjax_ignore tex2jax_ignore">{html}</div>'
    style = f"<style>{_one_line(asset('page.css'))}</style>"
    bundle = {"text/html": box + style, "text/plain": plain}
    bundle.update(more or {})
    _display(bundle)


def asset(name: str) -> str:
    """The text of a file in `assets`."""
    return (Path(__file__).parent / "assets" / name).read_text(encoding="utf-8")


def data_uri(image: bytes, kind: str) -> str:
    """An address that holds the image itself; `kind` is its format, such as "png"."""
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def _link_cells(html: str, links: Mapping[str, str]) -> str:
    from bs4 import BeautifulSoup  # slow to import, and few tables have links

    addresses = {}
    for cell_text, address in links.items():
        # Any other scheme, such as javascript:, could run code when the reader clicks.
        if not address.isprintable() or urlsplit(address.strip()).scheme not in _SAFE_SCHEMES:
            raise ValueError(f"The link {address!r} is neither relative, http nor https")
        addresses[_one_line(cell_text)] = address
    page = BeautifulSoup(html, "html.parser")
    for cell in page.select("td, th"):
        address = addresses.get(_one_line(cell.get_text()), "")
        if address:
            link = page.new_tag("a", href=address)
            link.string = cell.get_text()
            cell.clear()
            cell.append(link)
    return str(page)


def _problem_list(problems: Sequence[str]) -> str:
    items = "".join(f"<li>{escape(line)}</li>" for line in _grouped(problems))
    count = _counted(len(problems), "problem")
    is_open = " open" if len(problems) <= MOST_PROBLEMS_UNFOLDED else ""
    return (
        f'<details class="lipbook-problems"{is_open}>'
        f"<summary>{count} in this corpus may affect the results below</summary>"
        f"<ul>{items}</ul></details>"
    )


def _grouped(problems: Sequence[str]) -> list[str]:
    """Join the problems "a: no face" and "b: no face" into one line, "a, b: no face"."""
    lines = []
    places_by_remark: dict[str, list[str]] = {}
    for problem in problems:
        place, _, remark = problem.partition(": ")
        if remark:
            places_by_remark.setdefault(remark, []).append(place)
        else:
            lines.append(problem)
    for remark, places in places_by_remark.items():
        lines.append(f"{', '.join(places)}: {remark}")
    return lines


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _one_line(value: object) -> str:
    return " ".join(str(value).split())


def _display(bundle: dict[str, Any]) -> None:
    from IPython.display import display  # slow to import, and commands that only draw never need it

    display(bundle, raw=True)
