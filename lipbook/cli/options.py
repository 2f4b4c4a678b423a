"""The options that several commands share, and the corpus that they name."""

import functools
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

import lipbook

if TYPE_CHECKING:
    from lipbook.corpus import Corpus

Command = Callable[..., None]


class Setting(NamedTuple):
    """How `--help` shows a parameter that has an option of its own."""

    metavar: str | None  # None makes it a flag
    help: str


SETTINGS = {
    "corpus": Setting(
        "C", "A corpus name (default: synthetic), or your own folder, .zip, .csv or .npz."
    ),
    "framing": Setting(
        "face|loose|mouth", "What your videos show: a whole face, a lower face, or just the lips."
    ),
    "words": Setting("A,B,...", "Keep only these words."),
    "speakers": Setting("A,B,...", "Keep only these speakers."),
    "preset": Setting("quick|paper", "How much is run."),
}
# How a folder is read. No chapter has these among its parameters: see `for_chapters`.
FOLDER_SETTINGS = {
    "levels": Setting("word/speaker", "The order of a folder's levels. Default: speaker/word"),
    "skip_bad": Setting(None, "Go on without the takes that cannot be read, and name them."),
}
# The settings that are arguments of `load_corpus`, with their types.
CORPUS_OPTIONS: dict[str, Any] = {
    "corpus": str,
    "framing": str,
    "words": list[str] | None,
    "speakers": list[str] | None,
    "levels": str | None,
    "skip_bad": bool,
}
_PATH_SETTINGS = ("corpus", "sentences", "results")  # the chapters' parameters that may be paths
_PARAMETER_OPTIONS = [
    click.option(
        "-p", "pairs", nargs=2, multiple=True, metavar="NAME VALUE", help="Set a parameter."
    ),
    click.option("-f", "--file", type=Path, metavar="YAML", help="Read parameters from a file."),
    click.option("--scheduler", metavar="ADDRESS", help="Send the work to this Dask cluster."),
]


def settings(*names: str, parameters: bool = True) -> Callable[[Command], Command]:
    """Give a command the named `SETTINGS` as options and, with `parameters`, also -p and -f.

    They reach the command as one mapping, `given`, whose values are still text.
    """
    options = [_option(name) for name in names]
    if parameters:
        options += _PARAMETER_OPTIONS

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_given(**arguments: Any) -> None:
            scheduler = arguments.pop("scheduler", None)
            if scheduler:
                _use_cluster(scheduler)
            # The named options win over the file, and -p wins over both.
            given = read_file(arguments.pop("file", None))
            for name in names:
                value = arguments.pop(name)
                if value not in (None, False):  # an absent option is None, an absent flag False
                    given[name] = value
            given.update(arguments.pop("pairs", ()))
            command(given=given, **arguments)

        for add_option in reversed(options):  # click lists the last one added first
            add_option(with_given)
        return with_given

    return decorate


def out_option(metavar: str, default: str) -> Callable[[Command], Command]:
    """`--out`, which must end as `metavar` does, so that no file's name belies its content."""
    suffix = Path(metavar).suffix

    def check(ctx: click.Context, option: click.Parameter, out: Path | None) -> Path | None:
        if out and suffix and out.suffix.lower() != suffix:
            raise click.BadParameter(f"{out} must name a file that ends in {suffix}")
        return out

    return click.option(
        "--out", type=Path, metavar=metavar, callback=check, help=f"Default: {default}"
    )


def force_option(command: Command) -> Command:
    """`--force`, which makes the command trust nothing that earlier ones left in the cache."""

    @functools.wraps(command)
    def forced_if_asked(force: bool, **arguments: Any) -> None:
        if not force:
            return command(**arguments)
        from lipbook import cache

        with cache.forcing():
            return command(**arguments)

    text = "Compute everything afresh, whatever the cache holds."
    return click.option("--force", is_flag=True, help=text)(forced_if_asked)


def read_file(file: Path | None) -> dict[str, Any]:
    """The parameters in a YAML file, still as text."""
    if file is None:
        return {}
    from lipbook.publish.parameters import parse

    with file.open("rb") as stream:
        values = parse(stream) or {}
    if not isinstance(values, dict):
        raise ValueError(f"{file} must hold lines of the form `name: value`")
    return values


def located(given: Mapping[str, Any], base: Path = Path()) -> dict[str, Any]:
    """The settings with their folders made absolute, since a notebook runs in its own folder."""
    absolute = dict(given)
    for name in _PATH_SETTINGS:
        value = given.get(name)
        if not isinstance(value, str) or value in ("", "synthetic"):
            continue
        from lipbook.corpus import NAMES

        path = (base / Path(value).expanduser()).resolve()
        if value not in NAMES and path.exists():
            absolute[name] = str(path)
    return absolute


def for_chapters(given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings as chapters take them.

    A folder that needs `FOLDER_SETTINGS` is read here, and the chapters get its clips as a file.
    """
    rest = {name: value for name, value in given.items() if name not in FOLDER_SETTINGS}
    if len(rest) == len(given):  # no folder settings were given
        return located(rest)
    corpus = str(located(given).get("corpus"))
    if not Path(corpus).is_absolute():  # a name, since `located` makes any real path absolute
        return located(rest)
    from lipbook import cache, cache_folder
    from lipbook.corpus import write_arrays

    data = given_corpus(given)
    content = cache.digest(data.digest, data.problems, data.framing)
    path = cache.cache_dir().resolve() / "corpora" / content / f"{data.name}.npz"
    try:
        write_arrays(data, path)
        cache_folder.note_written(path.stat().st_size)
    except OSError:  # the cache cannot be written, so the file lasts only as long as the command
        scratch = click.get_current_context().with_resource(tempfile.TemporaryDirectory())
        path = Path(scratch, path.name)
        write_arrays(data, path)
    return {**rest, "corpus": str(path)}


class ClipFiles:
    """`for_chapters` at the points of a sweep. Points that name the same clips share one read."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self._folder_settings = {name: given[name] for name in FOLDER_SETTINGS if name in given}
        self._known: dict[str, str] = {}

    def __call__(self, values: dict[str, Any]) -> dict[str, Any]:
        if "corpus" not in values:
            return values
        chosen = {name: values[name] for name in CORPUS_OPTIONS if name in values}
        key = repr(chosen)
        if key not in self._known:
            self._known[key] = for_chapters(chosen | self._folder_settings)["corpus"]
        return values | {"corpus": self._known[key]}


def given_corpus(given: Mapping[str, Any]) -> "Corpus":
    """The corpus that the settings name."""
    return lipbook.load_corpus(**_corpus_arguments(given))


class Fingerprints:
    """Digests of the recordings that notebooks will read.

    Each corpus is loaded once, and its problems are printed then.
    """

    def __init__(self) -> None:
        self._known: dict[str, str] = {}
        self._reported: set[str] = set()

    def __call__(self, settings: Mapping[str, Any], folder: Path) -> str:
        if settings.get("corpus", "synthetic") == "synthetic":
            return ""  # its clips follow from the code
        arguments = _corpus_arguments(located(settings, folder))
        key = repr(arguments)
        if key not in self._known:
            data = lipbook.load_corpus(**arguments)
            self._known[key] = f"{data.digest} {data.problems}"
            for problem in data.problems:
                if problem not in self._reported:
                    click.echo(f"Problem: {problem}", err=True)
            self._reported.update(data.problems)
        return self._known[key]


def _option(name: str) -> Callable[[Command], Command]:
    metavar, text = (SETTINGS | FOLDER_SETTINGS)[name]
    flag = "--" + name.replace("_", "-")
    return click.option(flag, is_flag=metavar is None, metavar=metavar, help=text)


def _corpus_arguments(given: Mapping[str, Any]) -> dict[str, Any]:
    from lipbook.publish.parameters import convert

    chosen = {name: given[name] for name in CORPUS_OPTIONS if name in given}
    return convert(chosen, CORPUS_OPTIONS)


def _use_cluster(address: str) -> None:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError('--scheduler needs Dask: pip install "dask[distributed]"') from None
    Client(address, timeout=10).close()  # a wrong address fails here, not in every chapter
    os.environ["LIPBOOK_SCHEDULER"] = address
