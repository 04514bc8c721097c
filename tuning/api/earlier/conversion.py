"""Carries a source's tests over into the study's own space and instances."""

import math
import os
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tuning._base import labels
from tuning._base.errors import TuningError, at
from tuning._base.records import Params
from tuning.api.earlier.cells import Numbers, Options, is_finite, moved_files
from tuning.core.earlier import Earlier, Row
from tuning.core.settings import Settings
from tuning.space import Choice, Integer, Real

_ROUNDING = 1e-9  # relative; a spreadsheet may round a value on a bound to just beyond it


class Record(NamedTuple):
    """A test in its source's terms."""

    place: str  # such as "line 7"
    params: Params  # None stands for an empty cell
    value: float | None  # None for a failure
    is_bound: bool = False  # whether the test was stopped, and `value` is its time limit
    instance: Any = None
    seed: int | None = None
    is_validation: bool = False
    metrics: Mapping[str, float | None] = {}  # those that the study needs beside the value


@dataclass
class Source:
    name: str
    parameters: Collection[str]  # those of the study's that it knows
    records: list[Record] = field(default_factory=list)
    unused: Counter[str] = field(default_factory=Counter)
    numerals: Numbers = field(default_factory=Numbers)
    is_from_study: bool = True  # Then an empty cell means that the parameter was not in use.


class _Unusable(Exception):
    """Its message completes the sentence "12 rows ..."."""


def convert(source: Source, settings: Settings, defaults: Mapping[str, Any]) -> Earlier:
    earlier, converter = Earlier(unused=source.unused), _Converter(source, settings, defaults)
    for record in source.records:
        try:
            earlier.rows.append(converter.row(record))
        except _Unusable as reason:
            earlier.unused[str(reason)] += 1
    if not earlier.unused and not earlier.rows:
        raise TuningError(f"{source.name} holds no tests.")
    if not earlier.rows:
        reasons = "; ".join(f"{count} {reason}" for reason, count in earlier.unused.most_common(5))
        raise TuningError(f"none of the rows of {source.name} can be used: {reasons}.")
    return earlier


class _Converter:
    def __init__(self, source: Source, settings: Settings, defaults: Mapping[str, Any]) -> None:
        self.source, self.settings, self.defaults = source, settings, defaults
        self.choices = {
            name: Options(parameter.values, source.numerals)
            for name, parameter in settings.space.items()
            if isinstance(parameter, Choice)
        }
        self.instances = Options(settings.all_instances, source.numerals)
        old = {id(record.instance): record.instance for record in source.records}.values()
        self.has_one_instance = len({labels.label(instance) for instance in old}) == 1
        old_paths, new_paths = (
            {labels.label(one): one for one in side if isinstance(one, str | os.PathLike)}
            for side in (old, settings.all_instances)
        )
        self.moved = {before: new_paths[now] for before, now in moved_files(old_paths, new_paths).items()}

    def row(self, record: Record) -> Row:
        instance, params = self.instance(record), self.params(record)
        value, timeout = record.value, self.settings.timeout
        if self.settings.timed and value is not None:
            if value < 0:
                raise _Unusable("have a negative time")
            if timeout is not None and value >= timeout:
                value = None
        metrics = {}
        for name in self.settings.needed[1:] if value is not None else ():
            if (number := record.metrics.get(name)) is None:
                raise _Unusable(f"have no value for the metric {name}")
            metrics[name] = number
        is_bound = record.is_bound and value is not None
        return Row(params, value, instance, record.seed, is_bound, metrics or None)

    def instance(self, record: Record) -> int | None:
        cell, count = record.instance, len(self.settings.instances)
        if cell is None or (not self.settings.all_instances and self.has_one_instance):
            return None
        places = self.instances.find(cell)
        if not places and isinstance(cell, str | os.PathLike) and labels.label(cell) in self.moved:
            places = self.instances.find(self.moved[labels.label(cell)])
        if not places:
            raise _Unusable("ran on instances that this study does not have")
        if places[0] >= count or (record.is_validation and places[-1] >= count):
            raise _Unusable("ran on this study's test instances")
        return places[0]

    def params(self, record: Record) -> Params:
        space, params = self.settings.space, dict[str, Any]()
        for name, _, parameter in space.order:
            if not space.is_active(parameter, params):
                continue
            cell = record.params.get(name)
            if isinstance(parameter, Choice):
                if name not in record.params or (cell is None and not self.choices[name].find(None)):
                    cell = self.default(name, record)
                if not (places := self.choices[name].find(cell)):
                    # Numbers are not named, or a range that became a choice would give a reason for each.
                    is_word = isinstance(cell, str) and cell[:1].isalpha()
                    shown = f"{name} = {cell!r:.40}, which" if is_word else f"a value of {name} that"
                    raise _Unusable(f"have {shown} is not among its choices")
                params[name] = parameter.values[places[0]]
            else:
                try:
                    number = self.source.numerals.read(cell)
                except TuningError as error:
                    raise TuningError(f"{self.source.name}, {record.place}, {name}: {error}") from None
                number = self.default(name, record) if cell is None else number
                params[name] = _within(name, parameter, number, params)
        if not space.allows(params):
            raise _Unusable("are forbidden")
        return {name: params[name] for name in space if name in params}

    def default(self, name: str, record: Record) -> Any:
        """The value of a parameter that is active now, but was unknown or inactive then."""
        if name in self.source.parameters:
            is_gap = name in record.params and not self.source.is_from_study
            # A failed test may have crashed before it drew the parameter, as Optuna's trials do.
            if is_gap or record.value is None or name not in self.defaults:
                raise _Unusable(f"have no value for {name}")
        elif name not in self.defaults:
            raise TuningError(
                f"{self.source.name} has no values for the parameter {name!r}. Give {name!r} a default: "
                "the value that the target used in those tests."
            )
        with at("defaults"):
            return self.settings.space[name].check(name, self.defaults[name])


def _within(name: str, parameter: Real | Integer, number: Any, params: Params) -> float:
    """The number as a value of the parameter."""
    if not is_finite(number):
        raise _Unusable(f"have no number for {name}")
    low, high = parameter.ends(params)
    if isinstance(parameter, Integer):
        if number != int(number):
            raise _Unusable(f"have a fraction for {name}")
        if low <= number <= high:
            return parameter.scale.nearest(int(number))
    elif math.isclose(min(max(number, low), high), number, rel_tol=_ROUNDING):
        return float(min(max(parameter.scale.nearest(number), low), high))
    raise _Unusable(f"lie outside the range of {name}")
