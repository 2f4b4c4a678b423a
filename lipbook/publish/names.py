"""The variables that a cell reads and sets, found without running it."""

import ast
import copy
import dis
from collections.abc import Iterator
from types import CodeType


def parse(source: str) -> ast.Module:
    """A cell's syntax tree. A line such as `%time f()` becomes the call that Jupyter makes."""
    try:
        return ast.parse(source)
    except SyntaxError:
        from IPython.core.inputtransformer2 import TransformerManager

        return ast.parse(TransformerManager().transform_cell(source))


def tree(source: str) -> ast.Module:
    """Like `parse`, but a cell with a syntax error does nothing, as in Jupyter."""
    try:
        return parse(source)
    except SyntaxError:
        return ast.parse("")


def compiled(source: str) -> CodeType:
    """A cell as Python runs it. Some syntax errors, such as a stray `return`, show only here."""
    try:
        return compile(tree(source), "cell", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    except SyntaxError:
        return compile("", "cell", "exec")


def names_set(source: str) -> list[str]:
    """The global names that a cell sets, in order."""
    steps = dis.get_instructions(compiled(source))
    names = [step.argval for step in steps if _sets_a_name(step)]
    return list(dict.fromkeys(names))


def names_read(source: str) -> list[str]:
    """The global names that a cell reads before it has set them, in order."""
    code = compiled(source)
    names = []
    already_set = {"__name__", "__annotations__"}  # every class reads these
    for owner, step in instructions(code):
        if owner is code and _sets_a_name(step):
            already_set.add(step.argval)
        elif step.opname in ("LOAD_NAME", "LOAD_GLOBAL") and step.argval not in already_set:
            names.append(step.argval)
    return list(dict.fromkeys(names))


def imports(source: str) -> dict[str, str]:
    """For each name that the cell imports outside any block, a statement that imports it alone."""
    found: dict[str, str] = {}
    for statement in tree(source).body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                single = copy.copy(statement)
                single.names = [alias]
                # `import a.b as c` provides c, and `import a.b` provides a.
                name = alias.asname or alias.name.split(".")[0]
                # `import a.b` and `import a.c` are both needed for a.
                found[name] = f"{found.get(name, '')}{ast.unparse(single)}\n"
    return found


def instructions(code: CodeType) -> Iterator[tuple[CodeType, dis.Instruction]]:
    """The steps of compiled code in order, and after them those of the functions inside it."""
    for step in dis.get_instructions(code):
        yield code, step
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from instructions(constant)


def _sets_a_name(step: dis.Instruction) -> bool:
    return step.opname in ("STORE_NAME", "STORE_GLOBAL")
