"""A table of tests in a CSV file, as spreadsheets save it."""

import csv
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tuning._base.errors import TuningError
from tuning._base.files import read_text
from tuning.api.earlier import tables
from tuning.api.earlier.conversion import Source
from tuning.core.settings import Settings

_MEBIBYTES = 128
_TITLE_LINES = 30  # at most, above the header
_LONGEST_HEADER = 100_000  # characters
_OTHER_FORMATS = {
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "a workbook. Save its sheet as CSV (UTF-8)"),
    **dict.fromkeys((".db", ".sqlite", ".sqlite3"), "a database. For Optuna's, pass optuna.load_study(...)"),
    **dict.fromkeys((".jsonl", ".toml"), "no CSV file. For a stored study, give its folder"),
}


class _Header(NamedTuple):
    cells: list[str]
    line: int
    separator: str


class Sheet(NamedTuple):
    header: list[str]
    lines: Iterator[tables.Line]
    decimal_mark: str  # the usual one with its separator


def read(file: Path, settings: Settings) -> Source:
    if kind := _OTHER_FORMATS.get(file.suffix.lower()):
        raise TuningError(f"{file} is {kind}.")

    def fit(cells: list[str]) -> tuple[int, int]:
        columns = tables.Columns(cells, settings)
        found = len(columns.parameters) + (columns.value is not None)
        return found, 0 if found else sum(map(bool, cells))

    header, lines, decimal_mark = read_sheet(file, fit)
    return tables.of_table(str(file), header, lines, settings, decimal_mark)


def read_sheet(file: Path, fit: Callable[[list[str]], Any]) -> Sheet:
    """The header is the first line whose cells have the highest `fit`, under any separator."""
    text = read_text(file, _MEBIBYTES)
    if not text.strip():
        raise TuningError(f"{file} is empty.")
    candidates = (
        _Header(next(csv.reader([top[:_LONGEST_HEADER]], delimiter=mark, skipinitialspace=True)), line, mark)
        for line, top in enumerate(itertools.islice(_split(text), _TITLE_LINES + 1), start=1)
        for mark in ",;\t|"
    )
    header = max(candidates, key=lambda header: fit(header.cells))
    return Sheet(header.cells, _lines(file, text, header), "," if header.separator == ";" else ".")


def _split(text: str) -> Iterator[str]:
    """The lines with their ends, one at a time, so that a large file is not copied."""
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def _lines(file: Path, text: str, header: _Header) -> Iterator[tables.Line]:
    body = itertools.islice(_split(text), header.line, None)
    reader = csv.reader(body, delimiter=header.separator, skipinitialspace=True, strict=True)
    width = max((n for n, name in enumerate(header.cells, start=1) if name.strip()), default=0)
    line = header.line + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells[width:])):
                raise TuningError(
                    f"{file}, line {line} has more cells than the header has names. Name every column, and "
                    f"put a cell in quotes if it holds {header.separator!r}."
                )
            is_comment = bool(cells) and cells[0].startswith("#") and not any(cells[1:])
            if any(map(str.strip, cells)) and cells != header.cells and not is_comment:
                yield f"line {line}", cells + [""] * (width - len(cells))
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise TuningError(f"{file}, line {line} is not CSV ({error}). Check its quotes.") from None
