"""Installing corpora, from a server on this machine and from local copies."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from packing import tarred, zipped
from scipy.io import savemat

from lipbook import load_corpus
from lipbook.corpus import download, fetch, transfer
from lipbook.corpus.sources import SOURCES


def letter(level):
    file = io.BytesIO()
    savemat(file, {"vid": np.full((12, 2), level, np.uint8), "siz": [3.0, 4, 2]}, format="4")
    return file.getvalue()


FILES = {f"copy/Lips/{name}1_s01-lips.mat": letter(k) for k, name in enumerate("ABC")}


class Handler(BaseHTTPRequestHandler):
    """Replies as the server's attributes say, once the next of its `changes` has been made."""

    def do_GET(self):
        server = self.server
        if server.changes:
            vars(server).update(server.changes.pop(0))
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        server.starts.append(start)
        size = len(server.body) + server.withheld
        is_current = self.headers.get("If-Range", server.etag) == server.etag
        status = server.status
        if status == 200 and start and server.ranges and (is_current or server.careless):
            status = 206 if start < size else 416
        else:
            start = 0
        self.send_response(status)
        if status == 206:
            self.send_header("Content-Range", f"bytes {start}-{size - 1}/{size}")
        if server.etag:
            self.send_header("ETag", server.etag)
        self.send_header("Content-Length", str(max(size - start, 0)))
        self.send_header("Retry-After", "3" if status == 429 else "")
        self.end_headers()
        self.wfile.write(server.body[start:][: server.most_bytes])

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Makes `avletters` a corpus of three clips whose public copy is served from 127.0.0.1."""
    for name, content in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body = zipped({**FILES, "copy/other.py": b"unwanted"})
        vars(server).update(status=200, withheld=0, most_bytes=None, changes=[])
        vars(server).update(ranges=True, etag='"first"', careless=False, starts=[], pauses=[])
        monkeypatch.setattr(transfer, "time", SimpleNamespace(sleep=server.pauses.append))
        about = SOURCES["avletters"]._replace(
            address=f"http://127.0.0.1:{server.server_port}/a.zip",
            checksum=download.checksum(tmp_path, SOURCES["avletters"].pinned),
            counts={"clips": 3},
        )
        monkeypatch.setitem(SOURCES, "avletters", about)
        monkeypatch.setenv("LIPBOOK_DATA", str(tmp_path / "data"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_is_credited_installed_and_not_repeated(server, capsys):
    folder = fetch("avletters")
    printed, about = capsys.readouterr().out, SOURCES["avletters"]
    assert all(text in printed for text in (about.address, about.credit, about.terms))
    assert load_corpus("avletters").words.tolist() == ["A", "B", "C"]
    assert not list(folder.rglob("*.py"))
    server.status = 500
    assert fetch("avletters") == folder


@pytest.mark.parametrize("source", ["a.zip", "a.tar.xz", "copy", "address"])
def test_a_copy_of_ones_own(tmp_path, source):
    (tmp_path / "a.zip").write_bytes(zipped(FILES))
    (tmp_path / "a.tar.xz").write_bytes(tarred(FILES))
    fetch("avletters", SOURCES["avletters"].address if source == "address" else tmp_path / source)
    assert [clip.max() for clip in load_corpus("avletters").clips] == [0, 1, 2]
    assert all((tmp_path / name).read_bytes() == content for name, content in FILES.items())


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({"status": 404}, "404.*--from"),
        ({"withheld": 10**11}, "limit of 20 GB"),
        ({"body": b"<html>Sign in</html>"}, "not a whole zip or tar"),
        ({"body": zipped(FILES)[:-40]}, "not a whole zip or tar"),
        ({"body": tarred(FILES)[:-80]}, "Nothing was installed"),
        ({"body": zipped({"README": b""})}, "no file of AVLetters"),
        ({"body": zipped(dict(list(FILES.items())[:2]))}, "Found 2 clips"),
        ({"body": zipped(dict.fromkeys(FILES, letter(9)))}, "wrong checksum"),
        ({"body": zipped({**FILES, "../../up.txt": b"x"})}, "leave its folder"),
        ({"body": zipped({**FILES, "..\\..\\up.txt": b"x"})}, "leave its folder"),
        ({"body": tarred({**FILES, "/up.txt": b"x"})}, "leave its folder"),
        ({"body": tarred(FILES, link="../..")}, "leave its folder"),
    ],
)
def test_a_bad_download_installs_nothing(tmp_path, server, reply, message):
    vars(server).update(reply)
    with pytest.raises((ValueError, OSError), match=message):
        fetch("avletters")
    assert not list(tmp_path.glob("data/*"))


def assert_installed(tmp_path):
    assert [clip.max() for clip in load_corpus("avletters").clips] == [0, 1, 2]
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["avletters"]


@pytest.mark.parametrize("etag", ['"first"', 'W/"weak"', ""])
def test_a_download_that_keeps_breaking_asks_only_for_what_is_missing(tmp_path, server, etag):
    vars(server).update(most_bytes=100, etag=etag)
    fetch("avletters")
    assert server.starts == list(range(0, len(server.body), 100))
    assert_installed(tmp_path)


def test_a_busy_server_is_given_time_and_a_missing_file_is_not(server):
    server.changes = [{"status": 429}, {"status": 503}, {"status": 404}]
    with pytest.raises(OSError, match="404"):
        fetch("avletters")
    assert server.pauses == [3, 2]


def test_the_next_command_goes_on_from_where_the_last_gave_up(tmp_path, server):
    server.changes = [{"most_bytes": 300}, {"status": 503}]
    with pytest.raises(OSError, match="go on from the 300 bytes"):
        fetch("avletters")
    assert server.pauses == [1, 2, 4, 8]
    assert not (tmp_path / "data" / "avletters").exists()
    vars(server).update(status=200, most_bytes=None, starts=[])
    fetch("avletters")
    assert server.starts == [300]
    assert_installed(tmp_path)


def test_a_server_that_never_gets_further_is_given_up(tmp_path, server):
    vars(server).update(ranges=False, most_bytes=300)
    with pytest.raises(OSError, match="cut off after 300"):
        fetch("avletters")
    assert len(server.starts) == 5
    assert not (tmp_path / "data" / "avletters").exists()


REPACKED = zipped(dict(reversed(FILES.items())))  # the same files and size, but other bytes


@pytest.mark.parametrize(
    ("then", "starts"),
    [
        ({"ranges": False}, [0, 600]),
        ({"body": REPACKED, "etag": '"second"'}, [0, 600]),
        ({"body": REPACKED, "etag": '"second"', "careless": True}, [0, 600, 0]),
        ({"body": REPACKED}, [0, 600, 0]),
        ({"body": zipped({**FILES, "README": b"longer"})}, [0, 600, 0]),
        ({"body": tarred(FILES)}, [0, 600, 0]),  # shorter than what has arrived
    ],
)
def test_pieces_of_different_files_are_never_installed(tmp_path, server, then, starts):
    server.changes = [{"body": zipped(FILES), "most_bytes": 600}, {"most_bytes": None} | then]
    fetch("avletters")
    assert server.starts == starts
    assert_installed(tmp_path)


def test_the_checksum_decides_after_resuming_too(tmp_path, server):
    vars(server).update(body=zipped(dict.fromkeys(FILES, letter(9))), most_bytes=300)
    with pytest.raises(ValueError, match="wrong checksum"):
        fetch("avletters")
    assert server.starts.count(0) == 2
    assert not list((tmp_path / "data").iterdir())


def test_two_fetches_at_once_download_once(tmp_path, server):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(fetch, ["avletters"] * 2))
    assert server.starts == [0]
    assert_installed(tmp_path)


def test_files_already_there_are_never_replaced(tmp_path):
    mine = tmp_path / "data/avletters/mine.txt"
    mine.parent.mkdir(parents=True)
    mine.write_text("keep")
    for source in None, tmp_path / "copy":
        with pytest.raises((ValueError, FileExistsError), match="move .* away first"):
            fetch("avletters", source)
    assert list(mine.parent.iterdir()) == [mine]
