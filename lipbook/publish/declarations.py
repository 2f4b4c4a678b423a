"""The parameters that a notebook declares, read without running it."""

import ast
import io
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from lipbook.publish.sources import code_cells, has_tag, read_notebook

_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


@dataclass
class Parameter:
    """One line of a `parameters` cell. `annotation` is the type as it is written there."""

    type: Any
    annotation: str
    default: Any
    meaning: str

    @property
    def allowed(self) -> str:
        """The type's choices or range in words, since its name may not tell. "" if it has none."""
        return " and ".join(_limits(self.type))


def declared(path: Path) -> dict[str, Parameter]:
    """A notebook's parameters by name, in the order of its `parameters` cell."""
    code_above: list[str] = []
    for cell in code_cells(read_notebook(path)):
        if has_tag(cell, "parameters"):
            try:
                return _read_cell(cell.source, "\n".join(code_above))
            except (SyntaxError, ValueError, NameError, ImportError) as error:
                raise ValueError(
                    f"{path.name}: the parameters cell must hold only lines like `n: int = 3`, "
                    f"with the types imported above it: {error}"
                ) from error
        code_above.append(cell.source)
    return {}


def _read_cell(source: str, code_above: str) -> dict[str, Parameter]:
    tree = ast.parse(source)
    type_names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    namespace = _import_only(type_names, code_above)
    comments = _comments_by_line(source)
    parameters = {}
    previous_end = 0
    for statement in tree.body:
        if not isinstance(statement, ast.AnnAssign) or statement.value is None:
            raise ValueError(f"found `{ast.unparse(statement)}`")
        end = statement.end_lineno or statement.lineno
        lines_above = range(previous_end + 1, statement.lineno)
        above = " ".join(comments[line] for line in lines_above if comments.get(line))
        trailing = comments.get(end, "")  # the only comment that papermill reads
        previous_end = end
        annotation = ast.unparse(statement.annotation)
        parameters[ast.unparse(statement.target)] = Parameter(
            type=eval(annotation, namespace),
            annotation=annotation,
            default=ast.literal_eval(statement.value),
            meaning="; ".join(part for part in (above, trailing) if part),
        )
    return parameters


def _comments_by_line(source: str) -> dict[int, str]:
    """The text of each comment. Python's own tokenizer knows a `#` in a string from a comment."""
    comments = {}
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT:
            line, _ = token.start
            comments[line] = token.string.lstrip("# ").strip()
    return comments


def _limits(kind: Any) -> Iterator[str]:
    """A phrase for each set of choices and each bound, at any depth of a type."""
    if get_origin(kind) is Literal:
        yield "one of " + ", ".join(repr(choice) for choice in get_args(kind))
    elif get_origin(kind) is Annotated:
        inner, *constraints = get_args(kind)
        yield from _limits(inner)
        for constraint in constraints:
            yield from _bounds(constraint)
    else:
        for inner in get_args(kind):
            yield from _limits(inner)


def _bounds(constraint: Any) -> Iterator[str]:
    # pydantic's Field keeps its bounds in a list, and an Interval holds them itself.
    for holder in getattr(constraint, "metadata", [constraint]):
        for name, words in _BOUNDS.items():
            bound = getattr(holder, name, None)
            if bound is not None:
                yield f"{words} {bound}"


def _import_only(names: set[str], code: str) -> dict[str, Any]:
    """Run just the imports in `code` that provide one of `names`: the others can take seconds."""
    # Lines that start with % or ! are Jupyter's, not Python.
    python_lines = [line for line in code.splitlines() if not line.startswith(("%", "!"))]
    namespace: dict[str, Any] = {}
    for statement in ast.parse("\n".join(python_lines)).body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            # `import a.b as c` provides c, and `import a.b` provides a.
            provided = {alias.asname or alias.name.split(".")[0] for alias in statement.names}
            if provided & names:
                exec(ast.unparse(statement), namespace)
    return namespace
