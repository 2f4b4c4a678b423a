"""The files that code imports or opens, found without running it.

When in doubt, a file does not count: one that is missing is soon noticed, and a leak is not.
"""

import ast
import glob
import mimetypes
import re
from collections.abc import Iterator
from pathlib import Path

from lipbook.publish.names import tree

_UNKNOWN = "\0"  # in a path, a part that only running the code would tell
_JOINING_CALLS = ("Path", "str", "join", "joinpath")
_WRITING_CALLS = ("to_", "save", "write", "print")  # how their names start
_CORPUS_CALLS = ("load_corpus", "load_sentences")


def in_code(sources: list[str], folder: Path) -> Iterator[Path]:
    """What these cells, or this one module, may import or open when run in `folder`."""
    statements = []
    for source in sources:
        statements += tree(source).body
    code = ast.Module(statements, type_ignores=[])
    for node in ast.walk(code):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from imported_by(node, folder)
    finder = _PathFinder(code, folder)
    finder.visit(code)
    yield from finder.paths


def imported_by(statement: ast.Import | ast.ImportFrom, folder: Path) -> Iterator[Path]:
    """The files in `folder` that the statement would run, if they were there."""
    modules = [alias.name for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        modules = [f"{statement.module or ''}.{name}" for name in modules]
        for _ in range(statement.level - 1):  # each dot after the first goes up a package
            folder = folder.parent
    for module in modules:
        package = folder
        for part in module.strip(".").split("."):
            yield package / f"{part}.py"
            package = package / part
            yield package / "__init__.py"


class _PathFinder(ast.NodeVisitor):
    """Works out each expression that could be a path, such as `Path("data") / f"{name}.csv"`."""

    def __init__(self, code: ast.Module, folder: Path) -> None:
        self.folder = folder
        self.paths: list[Path] = []
        self.variables: dict[str, str] = {}
        constants = [node for node in ast.walk(code) if isinstance(node, ast.Constant)]
        self.literals = {str(constant.value) for constant in constants}

    def visit_Assign(self, node: ast.Assign) -> None:
        self._assign(node.targets[0], node.value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self._assign(node.target, node.value)

    def visit_Call(self, node: ast.Call) -> None:
        name = _called(node)
        texts = [self._text(argument) or _UNKNOWN for argument in node.args]
        owner = self._owner(node)
        if name.startswith(_WRITING_CALLS) or (name == "open" and "w" in texts):
            for argument in node.args:  # a file of that name is some run's output
                if self._text(argument) is None:
                    self.visit(argument)
            if isinstance(node.func, ast.Attribute) and self._text(node.func.value) is None:
                self.visit(node.func.value)
        elif name in ("glob", "iglob") and texts:
            self._add_matches(f"{owner}/{texts[0]}")
        elif name == "rglob" and texts:
            self._add_matches(f"{owner}/**/{texts[0]}")
        elif name in ("iterdir", "listdir"):
            listed = texts[0] if texts else owner
            if Path(listed).name not in ("", ".."):  # not the whole of the book's own folders
                self._add_matches(f"{listed}/*")
        elif name in _CORPUS_CALLS and texts:
            self._add_recordings(texts[0])
            self.generic_visit(node)
        elif name == "run_line_magic" and texts[:1] == ["run"]:
            self.paths += [self.folder / word for word in texts[1].split()]
        else:
            self.generic_visit(node)

    def generic_visit(self, node: ast.AST) -> None:
        text = None if isinstance(node, ast.Name) else self._text(node)
        if text is None:
            super().generic_visit(node)
        elif _UNKNOWN in text:
            self._add_likely(text)
        else:
            self.paths.append(self.folder / text)

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        self.visit(value)
        text = self._text(value)
        if isinstance(target, ast.Name) and text is not None:
            self.variables[target.id] = text

    def _text(self, node: ast.AST) -> str | None:
        """The expression's value as a path, or None if it does not look like one."""
        if isinstance(node, ast.Constant):
            return node.value if isinstance(node.value, str) else None
        if isinstance(node, ast.Name):
            return self.variables.get(node.id)
        if isinstance(node, ast.FormattedValue):
            return self._text(node.value)
        if isinstance(node, ast.JoinedStr):
            return "".join(self._text(part) or _UNKNOWN for part in node.values)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            parts = [self._text(node.left), self._text(node.right)]
            return "".join(part or _UNKNOWN for part in parts) if any(parts) else None
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
            return _joined([self._text(node.left), self._text(node.right)])
        if isinstance(node, ast.Call) and _called(node) in _JOINING_CALLS:
            parts = [self._text(argument) for argument in node.args]
            if _called(node) == "joinpath":
                parts.insert(0, self._owner(node))
            return _joined(parts)
        return None

    def _owner(self, call: ast.Call) -> str:
        """The path in `path.method()`, or else the working folder."""
        if isinstance(call.func, ast.Attribute):
            return self._text(call.func.value) or "."
        return "."

    def _add_matches(self, pattern: str) -> None:
        if _UNKNOWN not in pattern:
            names = glob.glob(pattern, root_dir=self.folder, recursive=True)  # noqa: PTH207
            self.paths += [self.folder / name for name in names if not name.endswith(".ipynb")]

    def _add_likely(self, text: str) -> None:
        """Files whose unknown parts are numbers, or words that the code spells out elsewhere."""
        known_parts = text.split(_UNKNOWN)
        if not any(known_parts):
            return
        pattern = "*".join(glob.escape(part) for part in known_parts)
        fillers = "|".join([r"\d+", *map(re.escape, self.literals)])
        likely = f"(?:{fillers})".join(re.escape(part) for part in known_parts)
        for name in glob.glob(pattern, root_dir=self.folder):  # noqa: PTH207
            if re.fullmatch(likely, name.replace("\\", "/")):
                self.paths.append(self.folder / name)

    def _add_recordings(self, corpus: str) -> None:
        if _UNKNOWN in corpus or Path(corpus).name in ("", ".."):
            return
        for path in (self.folder / corpus).rglob("*"):
            media_type, _ = mimetypes.guess_type(path)
            if media_type and media_type.startswith(("video/", "image/")):
                self.paths.append(path)


def _called(call: ast.Call) -> str:
    """The last name before the parentheses, as `join` in `os.path.join(...)`."""
    return ast.unparse(call.func).rpartition(".")[2]


def _joined(parts: list[str | None]) -> str | None:
    """An unknown start, such as `Path(__file__).parent`, is taken for the code's own folder."""
    if not any(parts):
        return None
    first, *rest = parts
    return "/".join([first or ".", *(part or _UNKNOWN for part in rest)])
