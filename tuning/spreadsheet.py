"""CSV files in which text stays text when a spreadsheet opens them."""

import csv
import numbers
import re
from collections.abc import Iterable
from typing import TextIO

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
