"""What a build adds to its pages: anchors, links both ways, and the PDF."""

import re

import pytest
from browsing import check_pdf
from bs4 import BeautifulSoup
from pypdf import PdfReader
from tiny import cli, code, prose, write_book, write_cells, write_notebook

from lipbook.publish.chromium import find_chromium

FIGURE = '<figure class="lipbook-figure" id="figure-dot-1">A dot</figure>'
FILLER = "\n\n".join(["A line that fills the page."] * 60)
TABLE = "| Row |\n| --- |\n" + "\n".join(f"| row{number}x |" for number in range(20))
PAGES = {
    "index.md": "# Front\n\n[Dot](notebooks/a.ipynb#figure-dot), "
    "[sum](notebooks/a.ipynb#equation-1-2), [last](notebooks/b.ipynb#take-aways), "
    "[game](notebooks/game.ipynb), [lost](notebooks/a.ipynb#figure-gone)",
    "book/terms.md": "# Terms\n\n```{glossary}\nEmission density\n  Of a *state*.\n\n"
    "Unused\n  Nowhere.\n```\n\n```{bibliography}\n:all:\n```",
    "book/references.bib": "@misc{zhang-gabor, author={Zhang, S.}, title={Boosted}}",
    "_toc.yml": "format: jb-book\nroot: index\nchapters:\n- file: notebooks/game\n"
    "- file: notebooks/a\n- file: notebooks/b\n- file: book/terms",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("book")
    write_book(root)
    for name, text in PAGES.items():
        (root / name).write_text(text, "utf-8")
    write_notebook(
        root / "notebooks" / "a.ipynb",
        prose("Zhang and\nYao fit **emission densities** to **states**, **very** well."),
        prose("We follow Zhang and Yao. Drag the slider to *any* place. MIT Press stays."),
        prose("Only here.", "screen-only"),
        prose("$$\n1 + 1 \\tag{1.2}\n$$"),
        code(f"display({{'text/html': {FIGURE!r}}}, raw=True)", "hide-input"),
        prose(f"## Take-aways\n\n{FILLER[:700]}\n\n{TABLE}"),
    )
    write_notebook(root / "notebooks" / "b.ipynb", prose(f"{FILLER}\n\n## Take-aways\n\nThe end."))
    game = root / "notebooks" / "game.ipynb"
    write_cells(game, [prose("# Playtime\n\nPlay.", "screen-only"), prose("## More play")])
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        output = cli("build", *(["--pdf"] if find_chromium() else [])).output
    assert re.findall("Warning from .*", output) == [
        "Warning from index: notebooks/a has no #figure-gone"
    ]
    return root / "_site"


def follow(site, folder, link):
    """The element that a link in a page of `folder` leads to."""
    path, _, anchor = link["href"].partition("#")
    return read(site / "html" / folder / path).find(id=anchor)


def read(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


def test_a_link_reaches_a_figure_or_an_equation(site):
    figure, equation, *_, lost = read(site / "html" / "index.html").select("article p a")
    assert follow(site, "", figure).text == "A dot"
    assert "1 + 1" in follow(site, "", equation).text
    assert lost["href"] == "notebooks/a.html"


def test_papers_and_terms_link_to_their_entries_and_back(site):
    chapter = read(site / "html" / "notebooks" / "a.html")
    paper, term, word_in_italics = chapter.select("a.mention")
    assert "Boosted" in follow(site, "notebooks", paper).text
    assert follow(site, "notebooks", term).text.startswith("Emission density")
    assert word_in_italics["href"] == term["href"]
    back = read(site / "html" / "book" / "terms.html").select(".back-links a")
    assert [follow(site, "book", link).text for link in back] == [term.text, paper.text]


@pytest.mark.skipif(not find_chromium(), reason="needs Chromium")
def test_the_pdf_has_true_contents_and_nothing_that_needs_a_screen(site):
    text = check_pdf(site / "lipbook.pdf")
    for left_out in ("Playtime", "More play", "Drag", "Only here", "Show the code", "Imports"):
        assert left_out not in text
    assert "We follow Zhang and Yao. MIT Press stays." in text
    reader = PdfReader(site / "lipbook.pdf")
    [table_page] = [page for page in reader.pages if "row0x" in page.extract_text()]
    assert "row19x" in table_page.extract_text()
    # Two chapters have a section of this name, and the link must reach the second one's.
    front = reader.pages[2]
    destination = reader.named_destinations[front["/Annots"][2]["/Dest"]]
    assert (
        "The end." in reader.pages[reader.get_destination_page_number(destination)].extract_text()
    )
