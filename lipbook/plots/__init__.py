"""Figures, tables and in-page players. They draw what they are given and compute no results.

Functions that return a matplotlib figure leave showing it to `show`. The rest display their output
at once. Labels, captions and cells are always plain text, whatever characters they hold.

The book's style applies only to figures made here. Importing this package changes none of
matplotlib's settings.
"""

from lipbook.plots.charts import accuracy_bars, accuracy_curves, confusion
from lipbook.plots.headlines import headline
from lipbook.plots.images import film_strips, image_grid
from lipbook.plots.page import edition, say, show, source, table, text
from lipbook.plots.players import game, player, slider
from lipbook.plots.style import COLORS, SIGNED, figure

__all__ = [
    "COLORS",
    "SIGNED",
    "accuracy_bars",
    "accuracy_curves",
    "confusion",
    "edition",
    "figure",
    "film_strips",
    "game",
    "headline",
    "image_grid",
    "player",
    "say",
    "show",
    "slider",
    "source",
    "table",
    "text",
]
