"""A download that tries again, and goes on from where it was cut off, even in a later command."""

import json
import re
import shutil
import ssl
import sys
import time
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import NamedTuple
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from tqdm import tqdm

from lipbook.corpus.archives import check_archive_size
from lipbook.files import atomic_write

PAUSE_SECONDS = (1, 2, 4, 8)  # after each failure in a row that got no further than before
_LONGEST_PAUSE_SECONDS = 60  # whatever the server asks for
_TIMEOUT_SECONDS = 60
_BLOCK_BYTES = 256 * 1024
_NETWORK_ERRORS = (URLError, HTTPException, ConnectionError, TimeoutError, ssl.SSLError)
_BUSY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class _Remote(NamedTuple):
    """What tells one version of the server's file from another."""

    address: str
    size: int | None  # None if the server does not say
    version: str  # its ETag or its date, if the server gives either


class Transfer:
    """The download of one address into a folder of its own, which stays until it is discarded."""

    def __init__(self, address: str, folder: Path) -> None:
        self.address = address
        self.folder = folder
        self.path = folder / "archive"
        self.note = folder / "remote.json"  # the `_Remote` that the bytes so far came from
        self.is_pieced_together = False

    def complete(self) -> Path:
        """The whole file. If the network keeps failing, what has arrived stays for next time."""
        pauses = iter(PAUSE_SECONDS)
        furthest = self._received()
        while True:
            try:
                self._get_the_rest()
                return self.path
            except _NETWORK_ERRORS as error:
                if self._received() > furthest:
                    furthest = self._received()
                    pauses = iter(PAUSE_SECONDS)
                pause = next(pauses, None)
                if pause is None or not _may_pass(error):
                    raise OSError(self._failure(error)) from None
                pause = max(pause, _pause_asked_for(error))
                print(f"The download failed: {error}. Trying again in {pause} s", file=sys.stderr)
                time.sleep(pause)

    def discard(self) -> None:
        """Delete what has arrived."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.is_pieced_together = False

    def _get_the_rest(self) -> None:
        earlier = self._earlier()
        if earlier is not None and self._resume(earlier):
            return
        with urlopen(self.address, timeout=_TIMEOUT_SECONDS) as reply:
            self._start_afresh(reply)

    def _resume(self, earlier: _Remote) -> bool:
        """Ask for the missing bytes. False means that the server's answer was of no use."""
        start = self._received()
        if start == earlier.size:  # the last command was stopped while it unpacked
            self.is_pieced_together = True
            return True
        headers = {"Range": f"bytes={start}-"}
        if earlier.version and not earlier.version.startswith("W/"):  # HTTP forbids a weak ETag
            headers["If-Range"] = earlier.version
        try:
            reply = urlopen(Request(self.address, headers=headers), timeout=_TIMEOUT_SECONDS)
        except HTTPError as error:
            if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return False
            raise
        with reply:
            if reply.status != HTTPStatus.PARTIAL_CONTENT:  # it has no ranges, or a new file
                self._start_afresh(reply)
                return True
            found = re.fullmatch(rf"bytes {start}-\d+/(\d+)", reply.getheader("Content-Range", ""))
            if not found:
                return False
            size = int(found[1])
            if _version(reply) != earlier.version or earlier.size not in (size, None):
                return False
            self.is_pieced_together = True
            self._append(reply, size)
        return True

    def _start_afresh(self, reply: HTTPResponse) -> None:
        self.discard()
        remote = _Remote(self.address, reply.length, _version(reply))
        with atomic_write(self.note) as file:
            file.write(json.dumps(remote).encode())
        self._append(reply, remote.size)

    def _append(self, reply: HTTPResponse, size: int | None) -> None:
        check_archive_size(size or 0)
        bar = tqdm(
            desc="Downloading", initial=self._received(), total=size, unit="B", unit_scale=True
        )
        # Each block goes straight to the disk, so that none is lost when the command is stopped.
        with bar, self.path.open("ab") as file:
            while block := reply.read1(_BLOCK_BYTES):
                file.write(block)
                file.flush()
                bar.update(len(block))
                check_archive_size(file.tell())
        if size and self._received() < size:
            raise ConnectionError(f"it was cut off after {self._received():,} of {size:,} bytes")

    def _earlier(self) -> _Remote | None:
        """Where the bytes so far came from, if there are any and they are of this address."""
        with suppress(OSError, ValueError, TypeError):
            remote = _Remote(*json.loads(self.note.read_bytes()))
            if remote.address == self.address and self._received():
                return remote
        return None

    def _received(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def _failure(self, error: Exception) -> str:
        advice = "Try again"
        if self._earlier():
            advice += f" to go on from the {self._received():,} bytes in {self.folder}"
        return (
            f"The download of {self.address} failed: {error}. "
            f"{advice}, or give a copy of your own with --from."
        )


def _version(reply: HTTPResponse) -> str:
    return reply.getheader("ETag") or reply.getheader("Last-Modified") or ""


def _may_pass(error: Exception) -> bool:
    """Whether another try could go better. A missing file or a bad certificate will not."""
    if isinstance(error, HTTPError):
        return error.code in _BUSY or error.code >= HTTPStatus.INTERNAL_SERVER_ERROR
    return not isinstance(getattr(error, "reason", None), ssl.SSLCertVerificationError)


def _pause_asked_for(error: Exception) -> int:
    if not isinstance(error, HTTPError):
        return 0
    seconds = error.headers.get("Retry-After", "")
    return min(int(seconds), _LONGEST_PAUSE_SECONDS) if seconds.isdecimal() else 0
