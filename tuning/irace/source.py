"""The lines of irace's files, each with the place to name in an error."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tuning._base.errors import TuningError
from tuning._base.files import read_text

MEBIBYTES = 1  # the largest file, except for lists of instances


class Line(NamedTuple):
    place: str
    text: str


def read_lines(file: Path, mebibytes: int = MEBIBYTES, *, comments: bool = False) -> Iterator[Line]:
    """The lines that hold anything, stripped. As in irace, a # starts a comment even between quotes."""
    for number, line in enumerate(read_text(file, mebibytes).split("\n"), 1):
        if text := (line if comments else line.partition("#")[0]).strip():
            yield Line(f"{file}, line {number}", text)


@contextmanager
def at(place: object) -> Iterator[None]:
    """Put a place before any error."""
    try:
        yield
    except TuningError as error:
        raise TuningError(f"{place}: {error}") from None


def brief(text: str) -> str:
    """A user's text, quoted for a message."""
    return repr(text if len(text) <= 80 else f"{text[:77]}...")
