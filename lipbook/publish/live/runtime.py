"""Pyodide and NumPy for the page: fetched once, and carried by every site built after that."""

import base64
import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from lipbook.files import atomic_write

PYODIDE_VERSION = "314.0.8"
NUMPY_VERSION = "2.6.0"
# Where a site with no copy of its own sends the reader's browser, after saying so.
PUBLIC_COPY = f"https://cdn.jsdelivr.net/pyodide/v{PYODIDE_VERSION}/full/"

_ARCHIVE = f"pyodide-{PYODIDE_VERSION}.tgz"
_WHEEL = f"numpy-{NUMPY_VERSION}-cp314-cp314-pyemscripten_2026_0_wasm32.whl"
_SHA256 = {
    _ARCHIVE: "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb",
    _WHEEL: "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc",
}
_MEDIA_TYPES = {
    "pyodide.mjs": "text/javascript",
    "pyodide.asm.mjs": "text/javascript",
    "pyodide.asm.wasm": "application/wasm",
    "pyodide-lock.json": "application/json",
    "python_stdlib.zip": "application/zip",
}
_ERROR_TAIL_CHARACTERS = 500
_CREDIT = (
    f"// Pyodide {PYODIDE_VERSION}, unchanged: MPL-2.0, source at "
    "https://github.com/pyodide/pyodide.\n"
    f"// NumPy {NUMPY_VERSION}, unchanged: its licences are inside its wheel.\n"
)


def own_copy() -> Path:
    """The one file that `fetch` writes and a site carries. It may not exist."""
    from lipbook.corpus import data_dir  # slow to import, and running a chapter needs none of it

    return data_dir() / "pyodide" / f"pyodide-{PYODIDE_VERSION}-numpy-{NUMPY_VERSION}.js"


def public_files() -> dict[str, str]:
    """The address of each of Pyodide's files in the public copy."""
    return {name: PUBLIC_COPY + name for name in _MEDIA_TYPES}


def fetch(source: Path | None = None) -> Path:
    """Install the runtime with npm and pip, or from a folder that holds what they download."""
    if source is not None:
        _install(source)
    elif not own_copy().is_file():
        with tempfile.TemporaryDirectory() as scratch:
            _download(Path(scratch))
            _install(Path(scratch))
    return own_copy()


def _download(folder: Path) -> None:
    npm = shutil.which("npm")
    if npm is None:
        raise OSError("Pyodide is fetched with npm, which is not on the PATH: install Node.js")
    for_the_page = ["--platform=pyemscripten_2026_0_wasm32", "--python-version=3.14"]
    pip_download = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    commands = [
        [npm, "pack", f"pyodide@{PYODIDE_VERSION}"],
        [*pip_download, *for_the_page, f"numpy=={NUMPY_VERSION}"],
    ]
    for command in commands:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode != 0:
            package = command[-1]
            reason = done.stderr[-_ERROR_TAIL_CHARACTERS:]
            raise OSError(f"Could not download {package}:\n{reason}")


def _install(folder: Path) -> None:
    """Write the files as one script: a page opened from file:// may load nothing else."""
    for name, expected in _SHA256.items():
        if hashlib.sha256((folder / name).read_bytes()).hexdigest() != expected:
            raise ValueError(f"Nothing was installed: {name} does not have the expected SHA-256")
    files = {_WHEEL: _data_url((folder / _WHEEL).read_bytes(), "application/zip")}
    with tarfile.open(folder / _ARCHIVE) as archive:
        for name, media_type in _MEDIA_TYPES.items():
            member = archive.extractfile(f"package/{name}")
            assert member is not None  # the checksum vouches for it
            files[name] = _data_url(member.read(), media_type)
    with atomic_write(own_copy()) as file:
        file.write(f"{_CREDIT}window.lipbookPython.files = {json.dumps(files)};\n".encode())


def _data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
