"""The files that a page's text or a configuration refers to."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import yaml

from lipbook.publish.sources import PAGE_SUFFIXES

# A target is in angle brackets, or has no spaces. It may have one level of parentheses.
_TARGET = r"(?P<target><[^>\n]+>|(?:[^\s()]|\([^\s()]*\))+)"
_LINK = re.compile(rf'(?<!!)\[(?P<text>[^\[\]]*)\]\({_TARGET}(?: +"[^"]*")?\)')
# These lead to a file, or to a page. A page is not handed out for being linked to.
_LINKS = [
    re.compile(rf"\]\({_TARGET}"),
    re.compile(rf"^\[[^\]]+\]: *{_TARGET}", re.MULTILINE),
    re.compile(r"""\b(?:src|href|poster)=["'](?P<target>[^"']+)"""),
    re.compile(r"""\burl\(["']?(?P<target>[^"')]+)"""),
]
# These put the file's content in the site.
_INCLUSIONS = [
    re.compile(r"(?:```|:::)\{(?:image|figure|include|literalinclude)\} +(?P<target>.+)"),
    re.compile(r"\.\. (?:image|figure|include|literalinclude):: +(?P<target>.+)"),
    re.compile(r"^ *:(?:file|img-top|img-bottom|img-background): +(?P<target>.+)", re.MULTILINE),
    re.compile(r"[{:]download[}:]`(?:[^`<]*<)?(?P<target>[^`>]+)"),
]
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


def in_text(text: str, folder: Path, root: Path) -> Iterator[Path]:
    """What the Markdown, HTML or CSS of a file in `folder` may show or offer for download."""
    text = _COMMENT.sub("", text)
    for pattern in [*_LINKS, *_INCLUSIONS]:
        for match in pattern.finditer(text):
            path = _located(match["target"], folder, root)
            if pattern in _INCLUSIONS or path.suffix not in PAGE_SUFFIXES:
                yield path


def in_config(root: Path) -> Iterator[Path]:
    """What `_config.yml` may name, and the styles and scripts that Jupyter Book adds unasked."""
    try:
        config = yaml.safe_load((root / "_config.yml").read_bytes()) or {}
    except yaml.YAMLError as error:
        raise ValueError(f"{root / '_config.yml'} is malformed: {error}") from error
    for text in _strings(config):
        yield root / text
        yield root / "_static" / text
    sphinx = config.get("sphinx") or {}
    for module, folder in (sphinx.get("local_extensions") or {}).items():
        yield root / folder / f"{module}.py"
    for folder in _strings((sphinx.get("config") or {}).get("templates_path")):
        yield from (root / folder).rglob("*.html")
    yield from root.glob("_static/**/*.css")
    yield from root.glob("_static/**/*.js")


def with_links_changed(
    text: str, folder: Path, root: Path, address: Callable[[Path, str], str | None]
) -> str:
    """Markdown whose links to pages lead to `address(page, old target)`. None leaves plain text."""

    def changed(link: re.Match[str]) -> str:
        page = _page(_located(link["target"], folder, root))
        if page is None:
            return link[0]
        target = address(page, link["target"])
        if target is None:
            return link["text"]
        return link[0].replace(f"]({link['target']}", f"]({target}")

    return _LINK.sub(changed, text)


def _page(path: Path) -> Path | None:
    """The page that a link leads to. The link may leave out the suffix."""
    for suffix in ("", *PAGE_SUFFIXES):
        candidate = Path(f"{path}{suffix}")
        if candidate.suffix in PAGE_SUFFIXES and is_file(candidate):
            return candidate
    return None


def is_file(path: Path) -> bool:
    """Like `Path.is_file`, for any text at all, such as a sentence too long to be a name."""
    try:
        return path.is_file()
    except OSError:
        return False


def _located(target: str, folder: Path, root: Path) -> Path:
    address = re.split(r"[#?]", target.strip("<> \r"))[0]
    name = unquote(address)
    if name.startswith("/"):  # to Sphinx, the top of the book
        return root / name.lstrip("/")
    return folder / name


def _strings(setting: Any) -> Iterator[str]:
    """Every text among nested settings, but not the names of what is to be left out."""
    if isinstance(setting, str):
        yield setting
    elif isinstance(setting, list):
        for item in setting:
            yield from _strings(item)
    elif isinstance(setting, dict):
        for key, value in setting.items():
            if "exclude" not in str(key):
                yield from _strings(value)
