"""The decorator that compiles the engine's loops."""

from pathlib import Path

from lipbook.cache import digest
from lipbook.compiling import compiled

# Kernels call kernels in other files, so an edit to any of these compiles them all again.
_SOURCES = sorted(Path(__file__).parent.glob("*.py"))

kernel = compiled(depends_on=digest([path.read_bytes() for path in _SOURCES]))
