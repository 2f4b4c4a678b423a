"""A page of the built site, read back for the search index or the PDF."""

import copy
import functools
from dataclasses import dataclass
from pathlib import Path

from bs4 import BeautifulSoup, Tag


@dataclass
class BuiltPage:
    name: str  # as in notebooks/03_hmm
    html: str
    article: Tag  # without the theme's menus, the folded code and the # beside each heading

    @functools.cached_property
    def whole(self) -> BeautifulSoup:
        """The page with its menus, which take longer to parse than most articles."""
        return BeautifulSoup(self.html, "html.parser")


def read_page(site: Path, name: str) -> BuiltPage:
    html = (site / f"{name}.html").read_text("utf-8")
    only_article = html[html.index("<article") : html.rindex("</article>")]
    article = BeautifulSoup(only_article, "html.parser").select("article.bd-article")[0]
    remove(article, ".headerlink, details.hide, .tag_results, .toctree-wrapper")
    return BuiltPage(name, html, article)


def remove(root: Tag, selector: str) -> None:
    for element in root.select(selector):
        element.extract()


def plain_text(element: Tag, without: str = "script") -> str:
    """The element's text on one line, leaving out what the selector `without` matches."""
    element = copy.copy(element)  # Beautiful Soup copies everything inside it too
    remove(element, without)
    return " ".join(element.get_text().split())
