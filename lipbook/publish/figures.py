"""A chapter's figures as files, for slides."""

import base64
import re
from collections.abc import Iterator

from bs4 import BeautifulSoup
from nbformat import NotebookNode

from lipbook.publish.sources import code_cells
from lipbook.publish.student import public_edition

# The forms in which Jupyter shows a plain matplotlib figure, the likeliest first.
_SUFFIXES = {"image/png": ".png", "image/jpeg": ".jpg", "image/svg+xml": ".svg"}


def figure_files(notebook: NotebookNode, prefix: str) -> dict[str, bytes]:
    """Each figure that the notebook's page shows. Those with no name are figure-1 and so on."""
    files = {}
    n_plain = 0
    for shown in _displays(public_edition(notebook)):
        figures: list[tuple[str, str, bytes]] = []
        media_types = [media_type for media_type in _SUFFIXES if media_type in shown]
        if "text/html" in shown:  # the page shows this, and no other form
            figures += _named_figures(shown["text/html"])
        elif media_types:
            n_plain += 1
            media_type = media_types[0]
            content = _content(shown[media_type], media_type)
            figures.append((f"figure-{n_plain}", _SUFFIXES[media_type], content))
        for name, suffix, content in figures:
            while f"{prefix}{name}{suffix}" in files:
                name += "-again"
            files[f"{prefix}{name}{suffix}"] = content
    return files


def _displays(notebook: NotebookNode) -> Iterator[dict[str, str]]:
    """Each output, in all its forms by media type."""
    for cell in code_cells(notebook):
        for output in cell.outputs:
            yield output.get("data", {})


def _named_figures(html: str) -> Iterator[tuple[str, str, bytes]]:
    """The name, suffix and content of what `plots.show` displayed."""
    for figure in BeautifulSoup(html, "html.parser").select("figure.lipbook-figure[data-name]"):
        name = re.sub(r"[^\w-]+", "-", str(figure["data-name"]))  # safe as a file name
        data_url = str(figure.select("img")[0]["src"])
        _, _, encoded = data_url.partition(",")  # what follows "data:image/png;base64,"
        yield name, ".png", base64.b64decode(encoded)


def _content(stored: str, media_type: str) -> bytes:
    """A notebook stores SVG as text, and other images in base 64."""
    return stored.encode() if media_type == "image/svg+xml" else base64.b64decode(stored)
