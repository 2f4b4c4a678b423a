"""What a student starts from: a solution's outline, with nothing that would give it away."""

import ast
import copy

from lipbook.publish.names import names_read, names_set, parse, tree

Function = ast.FunctionDef | ast.AsyncFunctionDef
Import = ast.Import | ast.ImportFrom
_INDENT = "    "
_NO_VALUE = "...  # Your value here"


def stub(solution: str, check: str) -> str:
    """A solution's imports, its functions and classes emptied, and the constants asked for.

    A constant is asked for if the check reads it, or a signature does. Any other is left out.
    """
    statements = parse(solution).body
    outlines: dict[ast.stmt, str] = {}
    for statement in statements:
        if isinstance(statement, Import):
            outlines[statement] = ast.unparse(statement)
        elif isinstance(statement, Function | ast.ClassDef):
            outlines[statement] = _outline(statement, solution, indent="")
    asked_for = set(names_read("\n".join([*outlines.values(), check])))

    parts = []
    for statement in statements:
        if statement in outlines:
            parts.append(outlines[statement])
            continue
        for name in names_set(ast.unparse(statement)):
            if name in asked_for:
                asked_for.remove(name)  # the solution may set it again
                parts.append(f"{name} = {_NO_VALUE}")
    return "\n\n\n".join(parts)


def is_stub(source: str) -> bool:
    """Whether the code is no more than an outline, however it is laid out or commented."""
    try:
        return all(_does_nothing(statement) for statement in parse(source).body)
    except SyntaxError:
        return False


def names_to_write(source: str) -> set[str]:
    """The functions, classes and constants of a cell that are still outlines."""
    names = set()
    for statement in tree(source).body:
        if _does_nothing(statement) and not isinstance(statement, Import):
            names.update(names_set(ast.unparse(statement)))
    return names


def is_attempt(source: str, wanted: set[str]) -> bool:
    """Whether the code fills in a definition or sets a `wanted` name, as scratch work does not."""
    try:
        statements = parse(source).body
    except SyntaxError:
        return True
    for statement in statements:
        if isinstance(statement, Function | ast.ClassDef) and not _does_nothing(statement):
            return True
    return bool(wanted & names_written(source))


def names_written(source: str) -> set[str]:
    """The names that a cell sets to more than an outline."""
    names = set()
    for statement in tree(source).body:
        if not _does_nothing(statement):
            names.update(names_set(ast.unparse(statement)))
    return names


def _outline(definition: Function | ast.ClassDef, source: str, indent: str) -> str:
    inner = indent + _INDENT
    lines = [indent + line for line in _heading(definition)]
    if ast.get_docstring(definition):
        as_written = ast.get_source_segment(source, definition.body[0])
        lines.append(f"{inner}{as_written}")
    if isinstance(definition, ast.ClassDef):
        lines += _members(definition, source, inner) or [f"{inner}pass  # Your code here"]
    else:
        todo = f"Write {definition.name}, then run the check again"
        lines.append(f'{inner}raise NotImplementedError("{todo}")')
    return "\n".join(lines)


def _heading(definition: Function | ast.ClassDef) -> list[str]:
    """The decorators, and the line that starts with `def` or `class`."""
    emptied = copy.copy(definition)
    emptied.body = []
    return ast.unparse(emptied).splitlines()


def _members(definition: ast.ClassDef, source: str, indent: str) -> list[str]:
    """A class's methods with no bodies, and its attributes with no values."""
    members = []
    for statement in definition.body:
        if isinstance(statement, Function | ast.ClassDef):
            members.append("\n" + _outline(statement, source, indent))
        elif isinstance(statement, ast.AnnAssign):
            field = f"{ast.unparse(statement.target)}: {ast.unparse(statement.annotation)}"
            if statement.value:
                field += f" = {_NO_VALUE}"
            members.append(indent + field)
        elif isinstance(statement, ast.Assign):
            members.append(f"{indent}{ast.unparse(statement.targets[0])} = {_NO_VALUE}")
    return members


def _does_nothing(statement: ast.stmt) -> bool:
    if isinstance(statement, Function | ast.ClassDef):
        return all(_does_nothing(inner) for inner in statement.body)
    if isinstance(statement, ast.Raise):
        return ast.unparse(statement).startswith("raise NotImplementedError")
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        return statement.value is None or ast.unparse(statement.value) == "..."
    if isinstance(statement, ast.Expr):  # a docstring, or three dots
        return isinstance(statement.value, ast.Constant)
    return isinstance(statement, Import | ast.Pass)
