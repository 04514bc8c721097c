"""Reads the text files that users write, and writes CSV in which text stays text."""

import csv
import itertools
import numbers
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

from tuning._base.errors import TuningError

_MEBIBYTE = 2**20


def read_text(file: Path, mebibytes: int) -> str:
    """A UTF-8 file of at most the given size, without its byte-order mark and with Unix line ends."""
    try:
        with file.open(encoding="utf-8-sig") as stream:
            text = stream.read(mebibytes * _MEBIBYTE + 1)
    except OSError as error:
        raise TuningError(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise TuningError(f"{file} is not UTF-8 text. Save it with the encoding UTF-8.")
    if len(text) > mebibytes * _MEBIBYTE:
        raise TuningError(f"{file} is larger than the limit of {mebibytes} MiB.")
    return text


def unused_beside(folder: Path) -> Path:
    """A name for a study that follows this one, such as `run-2.study`."""
    stem = re.sub(r"-\d{1,2}$", "", folder.stem)
    names = (folder.with_stem(f"{stem}-{number}") for number in itertools.count(2))
    return next(name for name in names if not name.exists())


class Line(NamedTuple):
    place: str
    text: str


def read_lines(file: Path, mebibytes: int, *, comments: bool = False) -> Iterator[Line]:
    """The lines that hold anything, stripped. A # starts a comment even between quotes."""
    for number, line in enumerate(read_text(file, mebibytes).split("\n"), 1):
        if text := (line if comments else line.partition("#")[0]).strip():
            yield Line(f"{file}, line {number}", text)


# Spreadsheets skip blanks before these signs, and take their full-width forms too. Where the list separator
# is a semicolon or a tab, a cell may also start after one of those, or after a line break.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[ "]*+[-=+@\uff0d\uff1d\uff0b\uff20])""")


def write_csv(file: TextIO, header: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
    """Write a table to a file opened with `newline=""`.

    Numbers are written in full, and None as an empty cell. Text that could start a formula gets an
    apostrophe before it.
    """
    writer = csv.writer(file)
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, numbers.Real):
        return str(value)
    return _FORMULA.sub(r"\1'", str(value))
