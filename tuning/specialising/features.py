"""The instances' features, from a function, a dict, a DataFrame or a CSV file. Each is a number or a text."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from tuning._base.errors import TuningError, at
from tuning._base.metrics import as_real, is_list
from tuning._base.text import show
from tuning.api.earlier.cells import Numbers
from tuning.api.earlier.spreadsheets import read_sheet
from tuning.api.lookup import Lookup, lookup_of

_MOST_COLUMNS = 2_000  # where a text feature has a column for each of its values
_INSTANCE_COLUMNS = ("instance", "instance_id", "instance_name", "instance name")


def features_of(given: Any) -> Lookup:
    """It gives a dict for each instance. A list's features are named by their places."""
    name = "features"
    if isinstance(given, str | PathLike):
        name, given = str(given), _read(Path(given).expanduser())
    elif hasattr(given, "columns"):
        header = [given.index.name or "", *map(str, given.columns)]
        named = _instance_column(header)
        rows = [(f"row {n}", list(row)) for n, row in enumerate(given.itertuples(name=None), start=1)]
        if named:
            header, rows = header[1:], [(place, row[1:]) for place, row in rows]
        given = _by_instance(name, header, rows, max(0, named - 1))
    lookup = lookup_of(name, given)
    return lambda instances: list(map(_named, lookup(instances)))


def _named(features: Any) -> Mapping[Any, Any]:
    if hasattr(features, "items"):
        return features if isinstance(features, dict) else dict(features.items())
    return dict(enumerate(features if is_list(features) or isinstance(features, np.ndarray) else [features]))


def _instance_column(header: list[str]) -> int:
    """The one that is called so, or else the first."""
    return next((n for n, name in enumerate(header) if name.strip().lower() in _INSTANCE_COLUMNS), 0)


def _by_instance(
    source: str, header: list[str], rows: Iterable[tuple[str, list[Any]]], key: int
) -> dict[Any, Any]:
    columns = [(place, name.strip()) for place, name in enumerate(header) if place != key and name.strip()]
    if twice := [name for name, count in Counter(name for _, name in columns).items() if count > 1]:
        raise TuningError(f"{source} has two columns named {twice[0]!r}.")
    if not columns:
        raise TuningError(f"{source} needs a column of instances, and a named column for each feature.")
    table: dict[Any, Any] = {}
    for where, cells in rows:
        features = {name: cells[place] for place, name in columns}
        if cells[key] == "":
            raise TuningError(f"{source}, {where}: the column of instances is empty.")
        if table.setdefault(cells[key], features) != features:
            raise TuningError(f"{source}, {where}: the instance {show(cells[key])} has other features above.")
    return table


def _read(file: Path) -> dict[Any, Any]:
    def width(cells: list[str]) -> int:
        return 0 if "".join(cells[:1]).startswith("# ") else sum(bool(cell.strip()) for cell in cells[1:])

    header, lines, decimal_mark = read_sheet(file, width)
    rows, key = (
        [(where, [cell.strip() for cell in cells]) for where, cells in lines],
        _instance_column(header),
    )
    numerals = Numbers((cell for _, cells in rows for n, cell in enumerate(cells) if n != key), decimal_mark)
    for place, name in enumerate(header):
        if place != key and name.strip():
            with at(f"{file}, column {name.strip()!r}"):
                for (_, cells), value in zip(
                    rows, _column([cells[place] for _, cells in rows], numerals), strict=True
                ):
                    cells[place] = value
    return _by_instance(str(file), header, rows, key)


def _column(cells: list[str], numerals: Numbers) -> list[Any]:
    """Numbers if most cells begin like one, and otherwise texts. An empty cell gives None."""
    if 2 * sum(cell.lstrip("+-.,'\u2212")[:1].isdigit() for cell in cells) > sum(map(bool, cells)):
        return [numerals.read(cell) for cell in cells]
    return [cell or None for cell in cells]


class Column(NamedTuple):
    feature: Any  # its name; None stands for the instance's group
    category: tuple[Any, ...] = ()  # if it has one, the column is 1 where the feature has that value


class Matrix(NamedTuple):
    """A row of numbers for each instance."""

    columns: list[Column]
    values: np.ndarray
    ranks: np.ndarray  # within each column. A tree is fitted to these, since it rounds to single precision.

    @classmethod
    def of(cls, instances: Sequence[Any], rows: Sequence[Mapping[Any, Any]]) -> Self:
        columns, values = list[Column](), list[np.ndarray]()
        for name in dict.fromkeys(name for row in rows for name in row):
            cells = [row.get(name) for row in rows]
            if name is None or all(isinstance(cell, str) for cell in cells):
                categories = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
                if name is not None and len(categories) == len(cells) > 2:  # A name says nothing of others.
                    continue
                _check_width(len(columns) + len(categories))
                places = np.array([categories[cell] for cell in cells])
                columns += [Column(name, (cell,)) for cell in categories]
                values += [1.0 * (places == place) for place in categories.values()]
            else:
                _check_width(len(columns) + 1)
                columns.append(Column(name))
                values.append(_numbers(name, instances, cells))
        if not any(np.ptp(column) for column in values):
            what = "group" if any(column.feature is None for column in columns) else "features"
            raise TuningError(f"All instances have the same {what}, so no rule could tell them apart.")
        ranks = [np.unique(column, return_inverse=True)[1] for column in values]
        return cls(columns, np.array(values).T, np.array(ranks, dtype=np.float32).T)


def _check_width(columns: int) -> None:
    if columns > _MOST_COLUMNS:
        raise TuningError(f"There are more features or groups than the limit of {_MOST_COLUMNS:,}.")


def _numbers(name: Any, instances: Sequence[Any], cells: list[Any]) -> np.ndarray:
    numbers = np.array([cell if type(cell) is float else as_real(cell) for cell in cells])
    if not np.isfinite(numbers).all():
        gaps = (
            n
            for n, cell in enumerate(cells)
            if cell is None or (isinstance(cell, float) and math.isnan(cell))
        )
        place = next(gaps, None)
        found = "has no value"
        if place is None:
            place = int(np.isfinite(numbers).argmin())
            found = f"is {cells[place]!r:.100}"
        raise TuningError(
            f"The feature {name!r} {found} for the instance {show(instances[place])}. A feature must be a "
            "finite number for every instance, or a text for every instance. Fill it in, or drop the feature."
        )
    return numbers
