"""Links that nobody writes: from a paper's name or a bold term to its entry, and back.

While pages are read, each mention is marked and noted. Once all are read, the entries are known.
"""

import posixpath
import re
import sys
from typing import NamedTuple

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

from lipbook.locations import SHIPPED
from lipbook.publish.extension.chapters import is_notebook


class Entry(NamedTuple):
    """Where a paper or a term is explained."""

    docname: str
    anchor: str


def connect(app: Sphinx) -> None:
    app.connect("doctree-read", _unlink_dropped_pages)
    app.connect("doctree-read", _note_terms_and_mentions)
    app.connect("doctree-resolved", _link_mentions)
    app.connect("doctree-resolved", _link_back)


def term_key(text: str) -> str:
    """The same for "Emission densities" and "emission density", or "Jack-knife" and "jackknife"."""
    words = text.lower().replace("-", "").split()
    phrase = "-".join(words)
    singular = re.sub(r"ies$", "y", phrase).removesuffix("s")
    return f"term-{singular}"


def _unlink_dropped_pages(app: Sphinx, doctree: nodes.document) -> None:
    """A link to a page that this edition leaves out becomes text. A mistyped one still fails."""
    for link in list(doctree.findall(addnodes.pending_xref)):
        if link["reftype"] != "myst":
            continue
        target, _, _ = link["reftarget"].partition("#")
        if link["refdomain"] == "doc":  # the file exists
            dropped = target not in app.env.found_docs
        else:  # no such file: a typo, unless the whole book has it or this build is partial
            path = posixpath.join(posixpath.dirname(app.env.docname), target)
            dropped = app.config.lipbook_partial or (SHIPPED / path).is_file()
        if dropped:
            if _is_prerequisite(link) and not app.config.lipbook_partial:
                problem = f"“You need” names {posixpath.basename(target)}, which is left out"
                print(f"Warning from {app.env.docname}: {problem}", file=sys.stderr)
            link.replace_self(nodes.inline("", link.astext() or posixpath.basename(target)))


def _is_prerequisite(link: nodes.Element) -> bool:
    return link.parent.astext().startswith("You need")


def _note_terms_and_mentions(app: Sphinx, doctree: nodes.document) -> None:
    docname = app.env.docname
    notes = app.env.metadata[docname]
    notes["lipbook_terms"] = _glossary_terms(doctree)
    if is_notebook(app, docname) or docname == app.config.root_doc:
        for paragraph in doctree.findall(nodes.paragraph):
            _join_lines(paragraph)
        for paper, names in app.config.lipbook_papers.items():
            _mark_paper(doctree, paper, names)
        for bold in doctree.findall(nodes.strong):
            if _is_running_text(bold):
                bold["mentions"] = term_key(bold.astext())
    notes["lipbook_mentions"] = [mention["mentions"] for mention in _mentions(doctree)]


def _glossary_terms(doctree: nodes.document) -> dict[str, str]:
    """The anchor of each term. Words in italics in a definition are terms of that entry too."""
    headwords = {}
    in_italics = {}
    for glossary in doctree.findall(addnodes.glossary):
        for item in glossary.findall(nodes.definition_list_item):
            anchor = item.next_node(nodes.term)["ids"][0]
            for term in item.findall(nodes.term):
                headwords[term_key(term.astext())] = anchor
            for italics in item.findall(nodes.emphasis):
                in_italics[term_key(italics.astext())] = anchor
    return in_italics | headwords  # a term's own entry wins


def _join_lines(paragraph: nodes.paragraph) -> None:
    """MyST makes a node of each line of text, and a name may run over two."""
    joined: list[nodes.Node] = []
    for child in paragraph.children:
        if joined and isinstance(child, nodes.Text) and isinstance(joined[-1], nodes.Text):
            joined[-1] = nodes.Text(joined[-1] + child)
        else:
            joined.append(child)
    paragraph[:] = joined  # a node's items are its children


def _mark_paper(doctree: nodes.document, paper: str, names: list[str]) -> None:
    """Mark the first mention of the paper in each section: more links would be clutter."""
    name_patterns = []
    for paper_name in names:
        words = [re.escape(word) for word in paper_name.split()]
        name_patterns.append(r"\s+".join(words))  # a line may break between any two words
    any_name = "|".join(name_patterns)
    pattern = re.compile(rf"\b({any_name})\b", re.IGNORECASE)
    marked_sections = []
    for text in list(doctree.findall(nodes.Text)):
        if not isinstance(text.parent, nodes.paragraph) or not pattern.search(text):
            continue
        section = _section_of(text)
        if section not in marked_sections:
            marked_sections.append(section)
            before, name, after = pattern.split(text, maxsplit=1)
            mention = nodes.inline("", name, mentions=paper)
            text.parent.replace(text, [nodes.Text(before), mention, nodes.Text(after)])


def _section_of(node: nodes.Node) -> nodes.Node:
    while node.parent is not None and not isinstance(node, nodes.section):
        node = node.parent
    return node


def _is_running_text(bold: nodes.strong) -> bool:
    has_link = bold.next_node(nodes.reference) or bold.next_node(addnodes.pending_xref)
    return isinstance(bold.parent, nodes.paragraph) and not has_link


def _mentions(doctree: nodes.document) -> list[nodes.Element]:
    return [node for node in doctree.findall(nodes.Element) if "mentions" in node.attributes]


def _entries(app: Sphinx) -> dict[str, Entry]:
    """Every paper of the bibliography and every term of the glossary, by its key."""
    entries = {}
    if "cite" in app.env.domains:
        for citation in app.env.domaindata["cite"]["citations"]:
            entries[citation.key] = Entry(citation.bibliography_key.docname, citation.citation_id)
    for docname in app.env.found_docs:
        for key, anchor in app.env.metadata[docname].get("lipbook_terms", {}).items():
            entries[key] = Entry(docname, anchor)
    return entries


def _mention_anchor(entry: Entry) -> str:
    """The id of a page's first mention of the entry."""
    return f"first-{entry.anchor}"


def _link_mentions(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    entries = _entries(app)
    linked = set()
    for mention in _mentions(doctree):
        entry = entries.get(mention["mentions"])
        if entry is None:  # bold for emphasis
            continue
        link = make_refnode(app.builder, docname, entry.docname, entry.anchor, mention.children[:])
        link["classes"].append("mention")
        mention[:] = [link]  # the link now wraps what the mention held
        if entry not in linked:
            linked.add(entry)
            mention["ids"].append(_mention_anchor(entry))


def _link_back(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """End each entry on this page with links to the pages that mention it."""
    entries = _entries(app)
    mentioned_in: dict[str, list[str]] = {}
    for page in sorted(app.env.found_docs):
        keys = app.env.metadata[page].get("lipbook_mentions", [])
        mentioned = {entries[key] for key in keys if key in entries}
        for entry in mentioned:
            if entry.docname == docname:
                mentioned_in.setdefault(entry.anchor, []).append(page)
    for node in list(doctree.findall(nodes.Element)):
        mentioned_anchors = mentioned_in.keys() & node["ids"]
        for anchor in mentioned_anchors:
            # A term's definition stands beside it, and a citation holds its own text.
            text = node.parent[-1] if isinstance(node, nodes.term) else node
            text.append(_back_links(app, Entry(docname, anchor), mentioned_in[anchor]))


def _back_links(app: Sphinx, entry: Entry, pages: list[str]) -> nodes.paragraph:
    paragraph = nodes.paragraph("", "In the text: ", classes=["back-links"])
    for page in pages:
        if page != pages[0]:
            paragraph += nodes.Text(", ")
        label = nodes.Text(_short_title(app, page))
        paragraph += make_refnode(app.builder, entry.docname, page, _mention_anchor(entry), label)
    return paragraph


def _short_title(app: Sphinx, page: str) -> str:
    if page == app.config.root_doc:
        return "the front page"
    title = app.env.titles[page].astext()
    numbered = re.match(r"(\d+)\. ", title)  # as in "3. Hidden Markov models"
    return f"chapter {numbered[1]}" if numbered else title
