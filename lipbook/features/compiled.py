"""The decorator that compiles the feature steps' loops.

A kernel calls only kernels in its own file, since numba would not notice an edit to any other.
"""

from typing import Any

import numba

# Compile on first use, keep the machine code on disk, and let other threads run meanwhile. The
# compiler may fuse and reorder arithmetic, and need not check for division by zero.
kernel: Any = numba.njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "arcp", "nsz"}
)
