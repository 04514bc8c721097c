"""irace's table of starting configurations."""

import re
from pathlib import Path

from tuning._base import checks
from tuning._base.errors import TuningError, at
from tuning._base.files import Line, read_lines
from tuning._base.records import Params
from tuning._base.text import brief
from tuning.irace.syntax import MEBIBYTES
from tuning.space import Choice, Real, Space

_CELL = re.compile(r"""\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"'#][^\s#]*+))(?![^\s#])""")
_NUMBER = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_INACTIVE = ("NA", "<NA>")


def read_configurations(file: Path, space: Space) -> tuple[list[Params], list[str]]:
    """The rows that may be tested, and notes on what was left out."""
    lines = [line for line in read_lines(file, MEBIBYTES, comments=True) if not line.text.startswith("#")]
    if len(lines) < 2:
        raise TuningError(f"{file} holds no configurations: it needs a header, and a row for each.")
    with at(lines[0].place):
        header = _header(_cells(lines[0]), space)
    fixed = {name: space[name].decode(0, {}) for name in space if name not in header}
    unrestricted = Space(space)
    configurations: dict[tuple[object, ...], Params] = {}
    notes, numbered = [], None
    for line in lines[1:]:
        with at(line.place):
            cells = _cells(line)
            if numbered is None:  # R writes row names into a first column that has no heading
                numbered = len(cells) == len(header) + 1
                if numbered:
                    notes.append(f"{line.place}: the first column is taken for row names.")
            if len(cells) != len(header) + numbered:
                raise TuningError(f"there are {len(cells)} values, but the header names {len(header)}.")
            row = dict(zip(header, cells[numbered:], strict=True))
            values = {name: _value(name, cell, space) for name, cell in row.items()}
            given = {name: value for name, value in values.items() if value is not None}
            params = unrestricted.check(fixed | given, "the configuration")
            if (key := tuple(params.items())) in configurations:
                raise TuningError("the configuration repeats an earlier one.")
        if idle := [name for name, cell in row.items() if name not in params and cell not in _INACTIVE]:
            notes.append(f"{line.place}: dropped the value of {', '.join(idle)}, which is inactive there.")
        if space.allows(params):
            configurations[key] = params
        else:
            notes.append(f"{line.place}: dropped the configuration, which is forbidden.")
    return list(configurations.values()), notes


def _cells(line: Line) -> list[str]:
    cells, start = [], 0
    while match := _CELL.match(line.text, start):
        cells.append(match[match.lastindex or 0])
        start = match.end()
    if (rest := line.text[start:].lstrip()) and not rest.startswith("#"):
        raise TuningError(f"a closing quote or a blank is missing in {brief(rest)}.")
    return cells


def _header(names: list[str], space: Space) -> dict[str, None]:
    header: dict[str, None] = {}
    for name in names:
        if name not in space:
            raise TuningError(
                f"the column {brief(name)} is not a parameter. Case counts, and blanks separate columns. "
                f"{checks.suggestion(name[:80], space)}"
            )
        if name in header:
            raise TuningError(f"the column {brief(name)} comes twice.")
        header[name] = None
    for name, parameter in space.items():
        if name not in header and not (isinstance(parameter, Choice) and len(parameter.values) == 1):
            raise TuningError(f"the header has no column {brief(name)}.")
    return header


def _value(name: str, cell: str, space: Space) -> str | float | None:
    parameter = space[name]
    if isinstance(parameter, Choice):
        return None if cell in _INACTIVE and parameter.index(cell) is None else cell
    if cell in _INACTIVE:
        return None
    if not _NUMBER.fullmatch(cell):
        raise TuningError(f"{name} is {brief(cell)}, but must be a number such as 1.5, or NA while inactive.")
    return round(float(cell), parameter.digits) if isinstance(parameter, Real) else float(cell)
