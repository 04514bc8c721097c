"""SMAC's lists of instances. A line is `name`, `name specifics`, `seed name` or `seed name specifics`."""

import csv
import os
import re
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from tuning._base.errors import TuningError, at
from tuning._base.files import Line
from tuning._base.text import brief
from tuning.scenarios.assignments import Assignment
from tuning.scenarios.instances import found_under, listed_in

Instance = str | tuple[str, int]  # its name, with a seed if its file lists seeds

_NUMBER = re.compile(r"-?[0-9]{1,19}(?:\.[0-9]{1,19}(?:E\+[0-9]{1,2})?)?")
# A seed and a file, whose quotes a spreadsheet has dropped. Any other bare name may hold commas.
_BARE_ROW = re.compile(r"[0-9]++[,;][^,;]*\.[A-Za-z]")
_COMMENT = re.compile(r"(?:^|\s)#.*")


class Entry(NamedTuple):
    place: str
    name: str
    seed: int | None = None
    specifics: str = ""


def name_of(instance: Instance) -> str:
    """An instance's name as its file has it, which is also the key to its features."""
    return instance if isinstance(instance, str) else instance[0]


def read_entries(source: Assignment, suffix: Assignment, execdir: Path) -> list[Entry]:
    """The instances of a list, or those in a folder whose names end in `suffix`."""
    if not source:
        return []
    if os.path.isdir(folder := source.path()):  # noqa: PTH112 (Path.is_dir raises on a long name)
        with at(source.place):
            names = found_under(folder)
        start = folder.relative_to(execdir) if folder.is_relative_to(execdir) else folder
        return [Entry(source.place, str(start / name)) for name in _ending_in(suffix, names)]
    file = source.existing_file()
    lines = (Line(place, _COMMENT.sub("", text).rstrip()) for place, text in listed_in(file, comments=True))
    rows = [(line.place, cells) for line in lines if (cells := _cells(line, execdir))]
    if not rows:
        raise TuningError(f"{file} lists no instances.")
    seeded = [len(cells) > 1 and _seed(cells[0]) is not None for _, cells in rows]
    if not any(seeded):
        return [Entry(place, cells[0], None, " ".join(cells[1:])) for place, cells in rows]
    if not all(seeded):
        raise TuningError(
            f"{rows[seeded.index(False)][0]}: expected a seed and then a name, as on other lines. Give every "
            "line a seed, or none."
        )
    return [Entry(place, cells[1], _seed(cells[0]), " ".join(cells[2:])) for place, cells in rows]


def specifics_of(entries: list[Entry]) -> dict[str, str]:
    """By name, for the instances that have any."""
    first: dict[str, Entry] = {}
    for entry in entries:
        if (earlier := first.setdefault(entry.name, entry)).specifics != entry.specifics:
            raise TuningError(
                f"{entry.place}: {brief(entry.name)} has other specifics than in {earlier.place}. A name's "
                "specifics must not vary. If the name holds a blank, put it between double quotes."
            )
    return {name: entry.specifics for name, entry in first.items() if entry.specifics}


def check_exist(entries: list[Entry], execdir: Path) -> None:
    for entry in entries:
        if not os.path.exists(execdir / entry.name):  # noqa: PTH110
            raise TuningError(
                f"{entry.place}: there is no {execdir / entry.name}, and check_instances_exist is set."
            )


def _ending_in(suffix: Assignment, names: list[str]) -> list[str]:
    """As in SMAC2, the suffix is a regular expression."""
    try:
        pattern = re.compile(f"(?:{suffix.text()})$" if suffix else "")
    except re.error as error:
        raise TuningError(f"{suffix.place}: it is not a valid regular expression: {error.msg}.") from None
    if not (kept := list(filter(pattern.search, names))):
        raise TuningError(f"{suffix.place}: no file in the folder ends in that.")
    return kept


def _cells(line: Line, execdir: Path) -> list[str]:
    """Cells are bare and separated by blanks, or else the line is a row of CSV."""
    text = line.text
    if '"' not in text and not _BARE_ROW.match(text):
        cells = text.split() if text.strip(",;") else []
        is_one_path = len(cells) > 1 and os.path.exists(os.path.join(execdir, text))  # noqa: PTH110, PTH118
        return [text] if is_one_path else cells
    unquoted = re.sub(r'"[^"]*"', "", text)
    separator = next((mark for mark in ",;\t" if mark in unquoted), " ")
    try:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        cells = ['"']
    if any('"' in cell for cell in cells):
        raise TuningError(
            f'{line.place}: {brief(text)} cannot be read. Write quoted cells as in "1","a.cnf".'
        )
    return [cell.strip() for cell in cells if cell.strip()]


def _seed(cell: str) -> int | None:
    """A spreadsheet may have saved it as 11.0 or 1.1E+01."""
    return int(number) if _NUMBER.fullmatch(cell) and (number := Decimal(cell)) == int(number) else None
