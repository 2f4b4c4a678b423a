"""The whole site, opened from file:// in headless Chromium."""

import base64
import json
import os
import pkgutil
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pytest
from browsing import check_pdf, launched_chromium, needs_python, offline_page, run_code
from bs4 import BeautifulSoup
from tiny import cli

from lipbook.locations import PACKAGE, SHIPPED
from lipbook.publish.exercises import checks_by_solution
from lipbook.publish.sources import has_tag, pages, read_notebook
from lipbook.publish.student import public_edition

pytestmark = pytest.mark.book

NAMES = [path.relative_to(SHIPPED).with_suffix("").as_posix() for path in pages(SHIPPED)]
CHAPTERS = [name for name in NAMES if name.startswith("notebooks/")]
CUT_OFF = """() =>
  [...document.querySelectorAll("article :is(pre, table, .lipbook-scroll, div.math)")]
  .filter((node) => node.scrollWidth > node.clientWidth + 1
    || node.getBoundingClientRect().right > node.closest("article").getBoundingClientRect().right)
  .map((node) => node.textContent.trim().slice(0, 80))"""
RUN = """(cell) => new Promise((showResult) => {
  window.python ??= new Python();
  python.run({ showResult, setStatus() {}, print() {} }, cell);
})"""
INSPECT = r"""async () => {
  await window.MathJax?.startup?.promise;
  document.querySelectorAll("article details").forEach((fold) => { fold.open = true; });
  const all = (selector) => [...document.querySelectorAll(selector)];
  const describe = (node) => node.outerHTML.slice(0, 120);
  await Promise.allSettled(all("img").map((image) => image.decode()));
  const prose = document.querySelector("article, main").cloneNode(true);
  prose.querySelectorAll("pre, code, script, style, mjx-container, .lipbook")
    .forEach((node) => node.remove());
  return {
    "broken images": all("img").filter((image) => !image.naturalWidth).map(describe),
    "no alt text": all("img").filter((image) => !image.alt.trim()).map(describe),
    "bad formulas": all("mjx-merror, mjx-assistive-mml mtext[mathcolor=red]").map(describe),
    "untypeset": all(".math:not(:has(mjx-container))").map(describe),
    "raw TeX": prose.textContent.match(/\$\$|\$[^$\s]+\$|\\[a-z]{2,}|\\[([]/g) ?? [],
    "sideways scroll": Math.max(0, document.documentElement.scrollWidth - innerWidth),
  };
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, private_cache):
    if os.environ.get("LIPBOOK_SITE"):
        return Path(os.environ["LIPBOOK_SITE"]).resolve() / "html"
    out = tmp_path_factory.mktemp("site")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(SHIPPED)
        patch.setenv("LIPBOOK_CACHE", private_cache)  # the user's, so as to reuse `make book`
        assert "Warning from" not in cli("build", "--out", out).output
    return out / "html"


@pytest.fixture(scope="module")
def browser():
    with launched_chromium() as chromium:
        yield chromium


@pytest.fixture
def visit(browser, site):
    """Opens a page on a phone's screen. Outside requests are blocked, and fail the test."""
    with offline_page(browser, width=375) as page:

        def go(name, query=""):
            page.goto((site / f"{name}.html").as_uri() + query)
            return page

        yield go


def soup_of(site, name):
    return BeautifulSoup((site / f"{name}.html").read_text("utf-8"), "html.parser")


def test_every_page_names_its_edition_and_every_link_leads_somewhere(site):
    paths = [site / f"{name}.html" for name in NAMES]
    soups = {path: BeautifulSoup(path.read_text("utf-8"), "html.parser") for path in paths}
    anchors = {path: {tag["id"] for tag in soup.select("[id]")} for path, soup in soups.items()}
    broken = []
    for path, soup in soups.items():
        assert "This edition: corpus" in soup.select_one("footer.bd-footer-content").text
        assert bool(soup.select("a.notebook")) == (path.parent.name == "notebooks")
        for link in (urlsplit(tag["href"]) for tag in soup.select("a[href]")):
            target = (path.parent / url2pathname(link.path)).resolve() if link.path else path
            anchor = unquote(link.fragment)
            lost = anchor and target in anchors and anchor not in anchors[target]
            if not link.scheme and (lost or not target.is_file()):
                broken.append((path.name, link.geturl()))
    assert broken == []


@pytest.mark.parametrize("name", [*NAMES, "search"])
def test_page(visit, name):
    page = visit(name)
    found = page.evaluate(INSPECT)
    page.set_viewport_size({"width": 1280, "height": 800})
    found["cut off on a laptop"] = page.evaluate(CUT_OFF)
    assert {kind: cases for kind, cases in found.items() if cases} == {}


@pytest.mark.parametrize(
    ("query", "chapter", "marked"),
    [("Viterbi", "03_hmm", "viterbi"), ("jackknife", "04_evaluation", "jack-knife")],
)
def test_search_leads_to_the_section_that_teaches_a_word(visit, query, chapter, marked):
    page = visit("search", f"?q={query}")
    assert page.input_value("main input[name=q]") == query
    best = page.locator("#search-results li").first
    assert best.locator("p mark").first.inner_text().lower() == marked
    best.locator("a").click()
    page.wait_for_url(f"**/{chapter}.html*")
    page.wait_for_function("""() => {
      const box = document.querySelector("section:target mark")?.getBoundingClientRect();
      return box && box.top > 0 && box.bottom < innerHeight;
    }""")


def test_a_download_from_a_file_is_saved(visit):
    page = visit("notebooks/03_hmm")
    with page.expect_download() as download:
        page.get_by_text("Download the notebook").click()
    assert download.value.suggested_filename == "03_hmm.ipynb"
    cells = read_notebook(download.value.path()).cells
    assert any(has_tag(cell, "answer") for cell in cells)
    assert not any(has_tag(cell, "solution") for cell in cells)


def test_the_contents_drawer_closes_on_a_tap(visit):
    page = visit("notebooks/03_hmm")
    page.locator("button.secondary-toggle:visible").click()
    page.locator("dialog[open] a[href='#take-aways']").click()
    assert page.locator("dialog[open]").count() == 0
    page.wait_for_function(
        "() => Math.abs(document.getElementById('take-aways').getBoundingClientRect().top) < 200"
    )


def test_the_game_is_on_the_first_screen_of_a_phone(visit):
    page = visit("index")
    link = page.locator("article a[href*='00_game']").first.bounding_box()
    assert link["y"] + link["height"] < 700
    mouth = visit("notebooks/00_game").locator("figure.lipbook-game img").bounding_box()
    assert mouth["y"] + mouth["height"] < 700


def test_the_index_to_the_papers_leads_to_places_and_not_to_whole_chapters(site):
    for row in soup_of(site, "book/paper_index").select("article tbody tr"):
        links = [link["href"] for link in row.select("a")]
        assert links and all("#" in link for link in links), row.text
        if row.td.text.startswith("Figure"):
            assert "#figure-" in links[0], row.text


def test_the_api_reference_holds_every_class_that_it_names(site):
    article = soup_of(site, "book/api").select_one("article")
    ours = set()
    for path in PACKAGE.rglob("*.py"):
        ours.update(re.findall(r"^class (\w+)", path.read_text("utf-8"), re.MULTILINE))
    documented = {entry["id"].split(".")[-1] for entry in article.select("dt[id]")}
    named = set()
    for code in article.select("code.literal, dd.field-odd em, dd.field-even em"):
        named.update(re.findall(r"\w+", code.text))
    assert (named & ours) - documented == set()
    for entry in article.select("dl.class > dt[id], dl.function > dt[id]"):
        module = entry.select_one(".sig-prename").text
        assert pkgutil.resolve_name(module + entry.select_one(".sig-name").text)


@pytest.mark.parametrize("name", CHAPTERS)
def test_exercises_and_cases_are_all_in_the_page(site, name):
    cells = public_edition(read_notebook(SHIPPED / f"{name}.ipynb")).cells
    n_cases = sum(has_tag(cell, "live") for cell in cells)
    n_exercises = len(checks_by_solution(cells))
    assert len(soup_of(site, name).select("div.live")) == n_cases + n_exercises


def test_every_exercise_fails_on_its_stub_and_passes_on_its_solution(visit, site):
    """Every chapter's cells go to one page's Python, which spares starting it for each."""
    needs_python(site)
    page = visit("notebooks/03_hmm")
    faults = []
    for name in CHAPTERS:
        cells = public_edition(read_notebook(SHIPPED / f"{name}.ipynb")).cells
        solutions = [cells[index].source for index in checks_by_solution(cells)]
        for script in soup_of(site, name).select("div.live > script"):
            cell = json.loads(script.string)
            tries = {cell["code"]: "ran"}
            if cell["check"]:
                tries = {cell["code"]: "unsolved", solutions.pop(0): "right"}
            for code, expected in tries.items():
                result = page.evaluate(RUN, {**cell, "code": code})
                if result["outcome"] != expected:
                    faults.append((name, expected, result))
        assert solutions == []
    assert faults == []


def test_no_hidden_check_and_no_solution_of_an_assignment_is_published(site):
    published = ""
    for path in site.parent.rglob("*"):
        if path.suffix == ".html":
            soup = BeautifulSoup(path.read_text("utf-8"), "html.parser")
            published += soup.get_text() + "".join(script.text for script in soup.select("script"))
            for link in soup.select("a.notebook"):
                published += base64.b64decode(link["href"].partition(",")[2]).decode()
        elif path.suffix in (".ipynb", ".txt", ".json") or "search" in path.name:
            published += path.read_text("utf-8")
    assert "The toy clip should give" in published  # a visible check
    for secret in ("# Hidden check", "Wrong for another", "log_factorials", "Either prediction"):
        assert secret not in published


def test_the_lab_trains_within_ten_seconds(visit, site):
    needs_python(site)
    lab = visit("notebooks/03_hmm").locator("section[id^=lab] div.live")
    lab.get_by_text("Edit and run").click()
    code = lab.locator("textarea").input_value()
    assert run_code(lab, "pass") == "ran"  # Python has now started
    assert run_code(lab, code.replace("[1, 3, 6]", "[1, 4, 7]"), seconds=10) == "ran"
    rows = re.findall(r"^ *(\d+) +(\d+)% +(\d+)%", lab.locator("pre").inner_text(), re.MULTILINE)
    assert [states for states, _, _ in rows] == ["1", "4", "7"]
    assert len({(training, test) for _, training, test in rows}) > 1


def test_the_whole_pdf(site):
    if not (site.parent / "lipbook.pdf").is_file():
        pytest.skip("needs a site built with --pdf")
    text = check_pdf(site.parent / "lipbook.pdf")
    for only_on_screen in ("Drag ", "Show the code", "Read these lips", "headline numbers\n"):
        assert only_on_screen not in text


def test_a_slider_moves_by_keyboard(visit):
    viewer = visit("notebooks/05_global_bases").locator("figure.lipbook-viewer").first
    shown = "images => images.map(image => image.src)"
    viewer.locator("input[type=range]").first.press("Home")
    before = viewer.locator("img").evaluate_all(shown)
    viewer.locator("input[type=range]").first.press("End")
    assert viewer.locator("img").evaluate_all(shown) != before


def test_a_round_of_the_game(visit):
    game = visit("notebooks/00_game").locator("figure.lipbook-game")
    game.locator(".lipbook-choices button").first.press("Enter")
    game.page.keyboard.press("Enter")  # a second one must not wipe the verdict
    verdict = game.locator("[role=status]").inner_text()
    assert "The recognizer said" in verdict
    game.locator("button.lipbook-next").click()
    assert "Clip 2 of" in game.inner_text()
    assert f"You {int(verdict.startswith('Right'))}" in game.inner_text()
