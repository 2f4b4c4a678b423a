"""The Sphinx extension named in `_config.yml`. Each of its modules does one thing to the pages."""

from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config

from lipbook.publish import launch
from lipbook.publish.extension import anchors, api, chapters, links, python, search
from lipbook.publish.reference import GENERATED

_PUBLISH = Path(__file__).parent.parent


def setup(app: Sphinx) -> dict[str, Any]:
    """Sphinx's entry point."""
    # Set by `lipbook build`: the folder of executed notebooks, and whether --only was given.
    # "env" tells Sphinx to read the pages again when the value changes.
    app.add_config_value("lipbook_executed", "", "env")
    app.add_config_value("lipbook_partial", False, "env")
    # Set in _config.yml: the names by which the text calls each paper of the bibliography.
    app.add_config_value("lipbook_papers", {}, "env")
    app.connect("config-inited", _configure)
    app.connect("source-read", _fill_markers)
    for module in (chapters, anchors, links, api, python, search):
        module.connect(app)
    app.add_css_file("lipbook.css")
    app.add_js_file("lipbook.js")
    return {"parallel_read_safe": True}


def _configure(app: Sphinx, config: Config) -> None:
    config.html_static_path = [*config.html_static_path, str(_PUBLISH / "static")]
    config.templates_path = [*config.templates_path, str(_PUBLISH / "templates")]
    # The theme's own button would offer the source, with the default settings and every solution.
    config.html_copy_source = False
    config.html_theme_options["use_download_button"] = False
    # An exercise straight under a title skips a level, which does no harm.
    config.suppress_warnings = [*config.suppress_warnings, "myst.header"]
    repository = launch.repository()
    if repository:
        config.html_theme_options.update(
            repository_url=repository.url,
            repository_provider="github",
            repository_branch=repository.commit,
            use_repository_button=True,
        )


def _fill_markers(app: Sphinx, docname: str, source: list[str]) -> None:
    """Sphinx passes the page's text as a list of one item, so that it can be replaced."""
    if chapters.is_notebook(app, docname):
        return
    executed = Path(app.config.lipbook_executed) if app.config.lipbook_executed else None
    for marker, generate in GENERATED.items():
        if marker in source[0]:
            source[0] = source[0].replace(marker, generate(Path(app.srcdir), executed))
