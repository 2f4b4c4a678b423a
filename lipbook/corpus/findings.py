"""What a reader notices on its way through a corpus, gathered so that it is said once."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import av
from natsort import natsorted

from lipbook.corpus.errors import BadTakesError, RecordingError

_MOST_NAMED = 8  # places named for one remark. Takes that are left out are all named.
SKIP_ADVICE = "To go on without them, use --skip-bad (skip_bad=True in Python)."


class Remark(NamedTuple):
    """Something that deserves a look. Remarks with the same `what` are reported together.

    Parameters
    ----------
    what : str
        What is odd, such as "the face is lost for a time".
    detail : str
        The particulars of this take, such as "3 of 40 frames".
    """

    what: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.what}, {self.detail}" if self.detail else self.what


@dataclass
class Findings:
    """Remarks and faults by place, which is a file's name as its owner knows it.

    A fault stops the corpus from loading, unless `skip_bad` lets its take be left out.
    """

    root: Path
    skip_bad: bool = False
    remarks: list[tuple[str, Remark]] = field(default_factory=list)
    faults: dict[str, RecordingError] = field(default_factory=dict)

    def remark(self, place: str, what: str, detail: str = "") -> None:
        """Note something that does not stop a take from being read."""
        self.remarks.append((place, Remark(what, detail)))

    def fault(self, place: str, reason: str) -> None:
        """Note why a take cannot be read."""
        self.faults[place] = RecordingError(reason)

    @contextmanager
    def catching(self, place: str) -> Iterator[None]:
        """Note a failure to read as a fault at this place, and go on."""
        try:
            with as_recording_error():
                yield
        except RecordingError as error:
            self.faults[place] = error

    def refuse_faults(self) -> None:
        """Raise one error that lists every fault, unless there are none or they may be skipped."""
        if self.faults and not self.skip_bad:
            raise BadTakesError(self.root, self.faults, SKIP_ADVICE)

    def place(self, path: str | Path) -> str:
        """A path as it is written from the root."""
        return os.path.relpath(path, self.root).replace(os.sep, "/")

    def problems(self) -> tuple[str, ...]:
        """A line for each kind of thing that was found, naming the places."""
        left_out: dict[str, list[str]] = defaultdict(list)
        for place, error in self.faults.items():
            left_out[f"left out ({error})"].append(place)
        fault_lines = []
        for why, places in left_out.items():
            named = ", ".join(natsorted(places))
            fault_lines.append(f"{named}: {why}")

        alike: dict[str, dict[str, Remark]] = defaultdict(dict)  # by what is odd, then by place
        for place, remark in self.remarks:
            if place not in self.faults:
                alike[remark.what][place] = remark
        remark_lines = [_joined(what, alike[what]) for what in sorted(alike)]
        return tuple(sorted(fault_lines) + remark_lines)


@contextmanager
def as_recording_error() -> Iterator[None]:
    """Turn the many errors that decoders raise over a bad file into one kind.

    Wrap only the reading of a file in it, or a fault of our own would be blamed on that file.
    """
    try:
        yield
    except RecordingError:
        raise
    # Pillow raises SyntaxError for some damaged images.
    except (OSError, ValueError, SyntaxError, av.FFmpegError) as error:
        # `strerror`, where there is one, is the message without its number and path.
        reason = getattr(error, "strerror", None) or str(error)
        raise RecordingError(f"cannot be read: {reason}") from None


def _joined(what: str, remarks: dict[str, Remark]) -> str:
    places = natsorted(remarks)
    if len(places) == 1:
        return f"{places[0]}: {remarks[places[0]]}"
    named = []
    for place in places[:_MOST_NAMED]:
        detail = remarks[place].detail
        named.append(f"{place} ({detail})" if detail else place)
    n_unnamed = len(places) - len(named)
    more = f" and {n_unnamed} more" if n_unnamed else ""
    return f"{', '.join(named)}{more}: {what}"
