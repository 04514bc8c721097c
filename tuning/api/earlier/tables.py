"""Tests as a table, with a column for each parameter and one for the value."""

import difflib
import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tuning._base import statuses
from tuning._base.errors import TuningError, at
from tuning.api.earlier.cells import Numbers, is_finite
from tuning.api.earlier.conversion import Record, Source
from tuning.core.settings import Settings
from tuning.space import Choice

MOST_ROWS = 1_000_000
ABSENT: Any = object()  # the cell of a dict that lacks the key; unlike None, it is never a choice

Line = tuple[str, Sequence[Any]]  # a row's place, such as "line 7", and its cells

_EXPORTED = {"number", "phase", "candidate", "seed", "instance", "value", "status", "error", "seconds"}
_PREFIXES = ("params.", "params_", "config/", "param_")  # of Evotune, Optuna, Ray Tune and scikit-learn
_SKLEARN_SCORE = "mean_test_score"  # Higher is always better there.
_SUCCEEDED = ("", "ok", "complete", "completed", "success", "done", "finished")
_STOPPED = ("timeout", "capped")
_LEFT_OUT = {
    "pruned": "were pruned before they had a final value",
    **dict.fromkeys(("running", "waiting", "pending", "skipped"), "had not finished"),
}


def of_dicts(
    rows: Sequence[Mapping[Any, Any]], settings: Settings, name: str = "the list of dicts"
) -> Source:
    header = list(dict.fromkeys(key for row in rows for key in row))
    lines = ((f"row {n}", [row.get(key, ABSENT) for key in header]) for n, row in enumerate(rows))
    return of_table(name, header, lines, settings) if rows else Source(name, ())


def of_columns(columns: Mapping[Any, Any], settings: Settings) -> Source:
    """A dict is one test, or else it holds a list for each column."""
    if any(isinstance(cells, str) or not isinstance(cells, Iterable) for cells in columns.values()):
        return of_dicts([columns], settings, "the dict")
    lists = [list(cells.values() if isinstance(cells, Mapping) else cells) for cells in columns.values()]
    if len(set(map(len, lists))) > 1:
        raise TuningError("the dict's columns differ in length.")
    rows = [  # scikit-learn masks the parameters that a test did not have.
        {key: cell for key, cell in zip(columns, cells, strict=True) if cell is not np.ma.masked}
        for cells in zip(*lists, strict=True)
    ]
    return of_dicts(rows, settings, "the dict")


def of_frame(frame: Any, settings: Settings) -> Source:
    if any(frame.index.names):  # as after a groupby
        frame = frame.reset_index(drop=not set(frame.index.names).isdisjoint(frame.columns))
    header = ["_".join(filter(None, map(str, key))) if isinstance(key, tuple) else key for key in frame]
    cells = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    return of_table("the DataFrame", header, ((f"row {n}", row) for n, row in enumerate(cells)), settings)


class Columns:
    """Which column holds what. A name is matched exactly if possible, and else whatever its case."""

    def __init__(self, header: Sequence[Any], settings: Settings) -> None:
        self.names = [str(name).strip() for name in header]
        self._folded = [*map(folded, self.names)]
        self.repeated: list[str] = []
        self._taken: set[int] = set()
        keys = set(self._folded)
        self.is_exported = keys >= _EXPORTED
        self.is_optunas = "state" in keys and any(key.startswith("params_") for key in keys)
        is_from_search = any(key.startswith("config/") for key in keys) or _SKLEARN_SCORE in keys
        self.is_from_study = self.is_exported or self.is_optunas or is_from_search
        reserved = {"value"}
        if self.is_exported:
            reserved = _EXPORTED | ({"time", "limit"} if keys >= {"time", "limit"} else set())
        self.parameters: dict[str, int] = {}
        for is_exact in (True, False):  # so that a parameter N never takes the column of a parameter n
            for name in settings.space:
                plain = [] if self.is_optunas or (name if is_exact else folded(name)) in reserved else [name]
                spellings = [*(prefix + name for prefix in _PREFIXES), *plain]
                if name not in self.parameters and (place := self._take(spellings, is_exact)) is not None:
                    self.parameters[name] = place
        self.metrics = {name: self._take(self._spellings(name, settings)) for name in settings.needed}
        # Our export's `value` is that study's objective, so it must not pass for a metric of another name.
        lacks_objective = self.metrics[settings.objective] is None
        if lacks_objective and not self.is_exported and not settings.further_objectives:
            # Optuna's column is value_loss, say, if the study has named its metric.
            named = [key for key in keys if key.startswith("value_") and self.is_optunas]
            scores = [_SKLEARN_SCORE] if settings.maximize else []
            self.metrics[settings.objective] = self._take(["value", *named, *scores])
        self.value = self.metrics[settings.objective]
        self.status = self._take(["status", "state"])
        self.instance = self._take(["instance", "user_attrs_instance"])
        self.seed = self._take(["seed", "user_attrs_seed"])
        self.limit, self.phase = self._take(["limit"]), self._take(["phase"])
        self.candidate = self._take(["candidate"])

    def _spellings(self, metric: str, settings: Settings) -> list[str]:
        """The names that a metric's column may have: in our export, as typed, and in Optuna's."""
        names = [f"metrics.{metric}", metric]
        if self.is_exported and metric == "time":
            names.append("seconds")
        names += [f"{kind}_{metric}" for kind in ("values", "value", "user_attrs")]
        if settings.further_objectives:
            names += [f"values_{n}" for n, one in enumerate(settings.objectives) if one.name == metric]
        return names

    def _take(self, spellings: list[str], is_exact: bool = False) -> int | None:
        names = self.names if is_exact else self._folded
        for spelling in spellings if is_exact else map(folded, spellings):
            if spelling in names and (
                places := [n for n, name in enumerate(names) if name == spelling and n not in self._taken]
            ):
                if len(places) > 1:
                    self.repeated.append(spelling)
                self._taken.add(places[0])
                return places[0]
        return None

    def check(self, name: str, settings: Settings) -> None:
        listed = f"Its columns are: {', '.join(filter(None, self.names)):.500}."
        for metric, place in self.metrics.items():
            if place is None:
                which = "to tune" if metric == settings.objective else "with that metric"
                raise TuningError(
                    f"{name} has no column `{metric}`. Give that name to the one {which}. {listed}"
                )
        if not self.parameters:
            raise TuningError(
                f"{name} has no column for a parameter ({', '.join(settings.space):.200}). {listed}"
            )
        if self.repeated:
            raise TuningError(f"{name} has two columns called {self.repeated[0]!r}. Remove or rename one.")
        if self.is_from_study:
            return
        spare = {key: self.names[n] for n, key in enumerate(self._folded) if n not in self._taken}
        for new in (one for one in settings.space if one not in self.parameters):
            # Its default would silently take the place of a misspelt column, or of one like "size (MB)".
            like = [key for key in spare if re.match(rf"{re.escape(folded(new))}_?[(\[]", key)]
            if like := like or difflib.get_close_matches(folded(new), spare, 1, 0.85):
                raise TuningError(
                    f"{name} has no column {new!r}, but one called {spare[like[0]]!r}. Rename or remove that."
                )


def folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.casefold().removeprefix("'"))


def of_table(
    name: str, header: Sequence[Any], lines: Iterable[Line], settings: Settings, mark: str = "."
) -> Source:
    """`mark` is the decimal mark that such a table usually has."""
    columns = Columns(header, settings)
    columns.check(name, settings)
    if len(rows := list(itertools.islice(lines, MOST_ROWS + 1))) > MOST_ROWS:
        raise TuningError(f"{name} has more than the limit of {MOST_ROWS:,} rows.")
    numeric = [n for key, n in columns.parameters.items() if not isinstance(settings.space[key], Choice)]
    texts = (cells[n] for _, cells in rows for n in (*numeric, *columns.metrics.values()) if n is not None)
    numerals = Numbers(texts, mark)
    source = Source(name, columns.parameters.keys(), numerals=numerals, is_from_study=columns.is_from_study)
    for place, cells in _without_reruns(rows, columns) if columns.is_exported else rows:
        with at(f"{name}, {place}"):
            record = _record(place, cells, columns, numerals, settings.timed)
        if isinstance(record, str):
            source.unused[record] += 1
        else:
            source.records.append(record)
    if rows and columns.status is None and all(record.value is None for record in source.records):
        raise TuningError(f"{name} has no number in its column `{settings.objective}`.")
    return source


def _without_reruns(rows: list[Line], columns: Columns) -> list[Line]:
    """In our own export, a test that is run again replaces a capped one, or else checks for an outage."""
    kept: dict[str, Line] = {}
    identity = [columns.candidate, columns.seed, columns.instance, columns.phase]
    identity += columns.parameters.values()
    for line in rows:
        key = repr([_cell(line[1], column) for column in identity])
        if key not in kept or _word(kept[key][1], columns.status) == "capped":
            kept.pop(key, None)
            kept[key] = line
    return list(kept.values())


def _record(
    place: str, cells: Sequence[Any], columns: Columns, numerals: Numbers, timed: bool
) -> Record | str:
    """The row's test, or the reason why it has none."""
    status = _word(cells, columns.status)
    status = statuses.meaning(status) or status
    if status not in (*_SUCCEEDED, "failed", *_STOPPED):
        return _LEFT_OUT.get(status, f"have the unknown status {status!r:.40}")
    value, is_bound = None, timed and status in _STOPPED
    if is_bound:
        value = numerals.read(_cell(cells, columns.limit))
    if status in _SUCCEEDED or (is_bound and value is None):
        value = numerals.read_metric(_cell(cells, columns.value))
    value = float(value) if value is not None and is_finite(value) else None
    if status == "capped" and value is None:
        return "were capped before they had a value"
    params = {name: _cell(cells, n) for name, n in columns.parameters.items() if cells[n] is not ABSENT}
    seed = re.fullmatch(r"(\d{1,40})([.,]0*)?", _word(cells, columns.seed))
    instance, is_validation = _cell(cells, columns.instance), _word(cells, columns.phase) == "validation"
    numbers = {name: numerals.read_metric(_cell(cells, n)) for name, n in list(columns.metrics.items())[1:]}
    metrics = {name: float(one) for name, one in numbers.items() if one is not None and is_finite(one)}
    return Record(place, params, value, is_bound, instance, seed and int(seed[1]), is_validation, metrics)


def _cell(cells: Sequence[Any], column: int | None) -> Any:
    """None for any kind of empty cell."""
    cell = None if column is None else cells[column]
    is_empty = cell is ABSENT or (isinstance(cell, float) and math.isnan(cell))
    return None if is_empty or (isinstance(cell, str) and not cell.strip()) else cell


def _word(cells: Sequence[Any], column: int | None) -> str:
    cell = _cell(cells, column)
    return "" if cell is None else str(getattr(cell, "name", cell)).strip().lower()
