"""What a cell takes from the cells above it, packed for a Python that has NumPy alone.

This runs in the notebook's kernel, just before the cell itself.
"""

import base64
import importlib
import inspect
import io
import pickle
import sys
from collections.abc import Mapping
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from lipbook.publish.names import instructions, names_read

MAX_BYTES = 1_000_000
_ALWAYS_THERE = {"numpy", *sys.stdlib_module_names}


class NeedsNotebook(Exception):
    """The cell uses something that the page cannot have."""


def report(source: str, namespace: Mapping[str, Any]) -> None:
    """Display the packed givens as JSON, or the `obstacle` that keeps the cell out of the page."""
    from IPython.display import display

    try:
        packed = pack(source, namespace)
    except NeedsNotebook as error:
        packed = {"obstacle": str(error)}
    display({"application/json": packed}, raw=True)


def pack(source: str, namespace: Mapping[str, Any]) -> dict[str, Any]:
    """The pickled `values` that `source` reads, the `modules` they need, and a `summary`."""
    try:
        code = compile(source, "cell", "exec")
    except SyntaxError:
        raise NeedsNotebook("it is not plain Python") from None
    values = {name: namespace[name] for name in names_read(source) if name in namespace}
    file = io.BytesIO()
    pickler = _PagePickler(file)
    for module in _imports(code):
        pickler.require(module)
    try:
        pickler.dump(values)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise NeedsNotebook(f"a variable cannot be copied: {error}") from None
    if file.tell() > MAX_BYTES:
        raise NeedsNotebook(f"its variables take {file.tell():,} bytes, of at most {MAX_BYTES:,}")
    return {
        "values": base64.b64encode(file.getvalue()).decode(),
        "modules": pickler.sources,
        "summary": {name: _describe(value) for name, value in values.items() if value is not np},
    }


class _PagePickler(pickle.Pickler):
    """A pickler that refuses any module, class or function that the page could not import."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=4)
        self.sources: dict[str, str] = {}

    def reducer_override(self, value: Any) -> Any:
        """Pickle calls this with each object. A module is stored as the call that imports it."""
        if isinstance(value, ModuleType):
            self.require(value.__name__)
            return importlib.import_module, (value.__name__,)
        if callable(value):  # an object's class comes this way too
            # Some callables, such as NumPy's ufuncs, may name no module, but their class does.
            module = getattr(value, "__module__", None) or type(value).__module__
            self.require(module)
        return NotImplemented  # pickle it in the usual way

    def require(self, module: str) -> None:
        """Pass NumPy and the standard library. Take along a module of ours that needs no more."""
        if _is_always_there(module):
            return
        if module == "__main__":
            raise NeedsNotebook("it uses a function or class from another cell")
        if module.startswith("lipbook."):
            source = inspect.getsource(importlib.import_module(module))
            its_imports = _imports(compile(source, module, "exec"))
            if all(_is_always_there(name) for name in its_imports):
                self.sources[module] = source
                return
        raise NeedsNotebook(f"it uses {module}")


def _is_always_there(module: str) -> bool:
    return module.split(".")[0] in _ALWAYS_THERE


def _imports(code: CodeType) -> list[str]:
    return [step.argval for _, step in instructions(code) if step.opname == "IMPORT_NAME"]


def _describe(value: Any) -> str:
    if isinstance(value, np.ndarray):
        shape = " × ".join(str(length) for length in value.shape)
        return f"array of {shape or 'one number'}"
    if isinstance(value, list | tuple | dict):
        return f"{type(value).__name__} of {len(value)}"
    if isinstance(value, float | np.floating):
        return f"{value:.4g}"
    if isinstance(value, int | np.integer):
        return str(value)
    return type(value).__name__
