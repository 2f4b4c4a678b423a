"""Install a published corpus whole and verified, or not at all."""

import hashlib
import re
import sys
import tempfile
from pathlib import Path

from lipbook.checks import check_choice
from lipbook.corpus.archives import unpack, walk
from lipbook.corpus.errors import NothingFound
from lipbook.corpus.sources import SOURCES, Source, data_dir
from lipbook.corpus.transfer import Transfer
from lipbook.files import temporary
from lipbook.locking import one_writer


def fetch(name: str, source: str | Path | None = None) -> Path:
    """Install a published corpus, and print where it comes from, its credit and its terms.

    A folder that already holds files is never changed. A download that fails is tried again, and
    one that is cut off goes on from where it stopped, in this call or the next.

    Parameters
    ----------
    name
        "avletters", "grid", "grid-s1", "miracl" or "tulips1".
    source
        Your own archive, folder or address. None takes the public copy.

    Returns
    -------
    Path
        The corpus's folder.
    """
    check_choice("corpus", name, SOURCES)
    about = SOURCES[name]
    target = data_dir() / name
    origin = str(about.address if source is None else source)
    print(f"Source: {origin}\nHome:   {about.home}\nCredit: {about.credit}\nTerms:  {about.terms}")
    with one_writer(target):
        if not target.exists() or not any(target.iterdir()):
            # Where editions differ, only the public copy has to match the checksum.
            pinned = about.one_edition or source is None
            _install(origin, target, about, pinned)
            print(f"Installed {name} in {target}")
            return target

    advice = f"To install {name} afresh, move {target} away first."
    if source is not None:
        raise FileExistsError(f"{target} already holds files. {advice}")
    try:
        _verify(target, about, pinned=False)
    except ValueError as error:
        raise ValueError(f"{error}\n{advice}") from None
    print(f"{name} is already in {target}")
    return target


def checksum(root: Path, pattern: str) -> str:
    """A hash of the files whose paths match, and of the matching part of each path.

    An archive's own bytes change whenever its host packs it again; the files in it do not.
    """
    entries = set()
    for folder in walk(root):
        for name in folder.files:
            if match := re.search(pattern, "/".join((*folder.parts, name))):
                content = Path(folder.path, name).read_bytes()
                entries.add(f"{match[0]} {hashlib.sha256(content).hexdigest()}")
    return hashlib.sha256("\n".join(sorted(entries)).encode()).hexdigest()


def _install(origin: str, target: Path, about: Source, pinned: bool) -> None:
    try:
        if re.match(r"https?://", origin):
            _download_into_place(origin, target, about, pinned)
        else:
            _unpack_into_place(Path(origin).expanduser(), target, about, pinned)
    except ValueError as error:
        raise ValueError(f"Nothing was installed from {origin}: {error}") from None


def _download_into_place(
    address: str, target: Path, about: Source, pinned: bool, last_try: bool = False
) -> None:
    """If the network or the disk fails, what has arrived is kept for the next command."""
    transfer = Transfer(address, target.with_name(f".{target.name}-download"))
    try:
        _unpack_into_place(transfer.complete(), target, about, pinned)
    except ValueError:
        # A server can change its file between two pieces, and not say so.
        worth_another_try = transfer.is_pieced_together and not last_try
        transfer.discard()
        if not worth_another_try:
            raise
        print("The resumed download is not sound. Starting again", file=sys.stderr)
        _download_into_place(address, target, about, pinned, last_try=True)
    transfer.discard()


def _unpack_into_place(archive: Path, target: Path, about: Source, pinned: bool) -> None:
    """Unpack and verify beside the target, and then move into place in one step."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with temporary(Path(tempfile.mkdtemp(prefix=f".{target.name}-", dir=target.parent))) as scratch:
        staged = scratch / target.name
        staged.mkdir()
        try:
            unpack(archive, staged, about.keep)
            _verify(staged, about, pinned)
        except ValueError as error:
            # The scratch folder will be gone by the time that anyone reads the message.
            raise ValueError(str(error).replace(str(staged), "its files")) from None
        if target.is_dir():
            target.rmdir()  # it is empty, but Windows would not replace it
        staged.replace(target)


def _verify(root: Path, about: Source, pinned: bool) -> None:
    try:
        corpus = about.read(root)
    except NothingFound as error:
        raise ValueError(f"found {error}") from None
    if miscounts := about.miscounts(corpus):
        raise ValueError("; ".join([*miscounts, *corpus.problems]))
    if pinned and about.checksum and checksum(root, about.pinned) != about.checksum:
        raise ValueError("its files differ from the known copy's (wrong checksum)")
