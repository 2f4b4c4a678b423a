"""The running lipbook as a wheel, which an edition carries in order to pin it.

An address might hold a password or be gone next year, and the name `lipbook` is not ours on PyPI.
"""

import base64
import hashlib
import io
import re
import zipfile
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

from lipbook.cache import digest
from lipbook.locations import PACKAGE

_FOLDER = "wheels"
_PIN = re.compile(rf"^\./({_FOLDER}/lipbook-\S+\.whl)", re.MULTILINE)
_WHEEL = b"Wheel-Version: 1.0\nGenerator: lipbook\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_ENTRY_POINTS = b"[console_scripts]\nlipbook = lipbook.cli:main\n"


def wheel(book: Mapping[str, bytes]) -> tuple[str, bytes]:
    """Its place in an edition, and its content. The package inside ships the files of `book`."""
    files = _package_files()
    for name, content in book.items():
        files[f"lipbook/sources/{name}"] = content

    # pip tells two builds of one release apart only by what follows a "+".
    installed = metadata.distribution("lipbook")
    release = installed.version.partition("+")[0]
    version = f"{release}+w{digest(sorted(files.items()))[:10]}"
    description = installed.read_text("METADATA") or ""
    description = description.replace(f"\nVersion: {installed.version}", f"\nVersion: {version}", 1)

    about = f"lipbook-{version}.dist-info"
    files[f"{about}/METADATA"] = description.encode()
    files[f"{about}/licenses/LICENSE"] = (installed.read_text("licenses/LICENSE") or "").encode()
    files[f"{about}/WHEEL"] = _WHEEL
    files[f"{about}/entry_points.txt"] = _ENTRY_POINTS
    files[f"{about}/RECORD"] = _record(files, f"{about}/RECORD")
    return f"{_FOLDER}/lipbook-{version}-py3-none-any.whl", _zipped(files)


def pinned_wheel(root: Path) -> str | None:
    """The wheel that the edition at `root` carries and requires, if it does."""
    requirements = root / "requirements.txt"
    if not requirements.is_file():
        return None
    pin = _PIN.search(requirements.read_text("utf-8-sig"))
    return pin[1] if pin and (root / pin[1]).is_file() else None


def _package_files() -> dict[str, bytes]:
    files = {}
    for path in sorted(PACKAGE.rglob("*")):
        parts = path.relative_to(PACKAGE).parts
        is_clutter = any(part == "__pycache__" or part.startswith(".") for part in parts)
        if path.is_file() and parts[0] != "sources" and not is_clutter:
            files["/".join(["lipbook", *parts])] = path.read_bytes()
    return files


def _record(files: Mapping[str, bytes], own_name: str) -> bytes:
    """The list of a wheel's files, each with its hash and size."""
    lines = []
    for name, content in files.items():
        hashed = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
        lines.append(f"{name},sha256={hashed.decode()},{len(content)}\n")
    lines.append(f"{own_name},,\n")
    return "".join(lines).encode()


def _zipped(files: Mapping[str, bytes]) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)  # with no date, so equal files make equal wheels
            entry.external_attr = 0o644 << 16  # Unix permissions are the upper 16 bits
            zipped.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return archive.getvalue()
