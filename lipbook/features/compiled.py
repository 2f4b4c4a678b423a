"""The decorator that compiles the feature steps' loops.

A kernel calls only kernels in its own file, since numba would not notice an edit to any other.
"""

from lipbook.compiling import compiled

kernel = compiled()
