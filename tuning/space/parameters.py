"""The kinds of parameter. Each maps the unit interval onto its values, and back."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tuning._base import checks, labels
from tuning._base.errors import TuningError
from tuning._base.records import Params
from tuning.space.rules import Rule, alike, same

Condition = Rule | Mapping[str, Any] | None


@dataclass(frozen=True)
class _Range:
    """Inclusive bounds: numbers, another parameter's name, or a Rule over other parameters."""

    low: Any
    high: Any
    _: KW_ONLY
    log: bool = False
    when: Condition = None

    def __post_init__(self) -> None:
        kind = type(self).__name__
        for side in ("low", "high"):
            bound = getattr(self, side)
            if isinstance(bound, str):
                bound = Rule("param", bound)
            elif not isinstance(bound, Rule):
                bound = self._number(f"{kind}'s {side} bound", bound)
            object.__setattr__(self, side, bound)
        object.__setattr__(self, "log", checks.flag(f"{kind}'s log", self.log))
        object.__setattr__(self, "when", None if self.when is None else Rule.of(self.when))
        if not self.dependent and self.low > self.high:
            raise TuningError(f"{kind}({self.low}, {self.high}) has reversed bounds: give the low one first.")
        if self.log and not isinstance(self.low, Rule) and self.low <= 0:
            raise TuningError(f"A log scale needs bounds above zero, but {kind}'s low bound is {self.low}.")

    def _number(self, name: str, value: Any) -> float:
        return checks.number(name, value)

    @property
    def dependent(self) -> bool:
        return isinstance(self.low, Rule) or isinstance(self.high, Rule)

    def bounds(self, params: Params) -> tuple[Any, Any]:
        """The bounds, given the values of the parameters that they depend on."""
        low, high = self.low, self.high
        return (
            low.value(params) if isinstance(low, Rule) else low,
            high.value(params) if isinstance(high, Rule) else high,
        )

    def _from_unit(self, unit: Any, low: float, high: float) -> Any:
        if self.log:
            return np.exp(math.log(low) * (1 - unit) + math.log(high) * unit)
        return low * (1 - unit) + high * unit

    def _to_unit(self, value: Any, low: float, high: float) -> Any:
        if self.log:
            value, low, high = np.log(value), math.log(low), math.log(high)
        return (value / 2 - low / 2) / (high / 2 - low / 2) if high > low else value * 0 + 0.5


@checks.spellchecked
@dataclass(frozen=True)
class Real(_Range):
    """A real number, rounded to `digits` decimal places if given."""

    _: KW_ONLY
    digits: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.counts(self, digits=0)

    def decode(self, unit: float, params: Params) -> float:
        low, high = self.bounds(params)
        value = low if unit <= 0 else high if unit >= 1 else float(self._from_unit(unit, low, high))
        return float(min(max(value if self.digits is None else round(value, self.digits), low), high))

    def encode(self, value: float, params: Params) -> float:
        return float(self._to_unit(value, *self.bounds(params)))

    def snap(self, units: np.ndarray) -> np.ndarray:
        """Encode what `units` decode to, all at once. The bounds must be numbers."""
        if self.digits is None:
            return units if self.low < self.high else np.full_like(units, 0.5)
        values = self._from_unit(units, self.low, self.high).round(self.digits).clip(self.low, self.high)
        return self._to_unit(values, self.low, self.high)

    def check(self, name: str, value: Any) -> float:
        return checks.number(name, value)


@checks.spellchecked
@dataclass(frozen=True)
class Integer(_Range):
    """A whole number. Value k takes the interval [k, k + 1) of the scale, so both ends get a fair share."""

    def _number(self, name: str, value: Any) -> int:
        return checks.whole(name, value)

    def whole_bounds(self, params: Params) -> tuple[int, int]:
        low, high = self.bounds(params)
        return math.ceil(low), math.floor(high)

    def decode(self, unit: float, params: Params) -> int:
        low, high = self.whole_bounds(params)
        if _is_narrow(low, high):
            return low + Integer(0, high - low).decode(unit, {})
        value = low if unit <= 0 else high if unit >= 1 else math.floor(self._from_unit(unit, low, high + 1))
        return min(max(value, low), high)

    def encode(self, value: int, params: Params) -> float:
        low, high = self.whole_bounds(params)
        if _is_narrow(low, high):
            return Integer(0, high - low).encode(value - low, {})
        return float(self._to_unit(value + 0.5, low, high + 1))

    def snap(self, units: np.ndarray) -> np.ndarray:
        if _is_narrow(self.low, self.high):
            return Integer(0, self.high - self.low).snap(units)
        values = np.floor(self._from_unit(units, self.low, self.high + 1.0))
        return self._to_unit(values.clip(float(self.low), float(self.high)) + 0.5, self.low, self.high + 1.0)

    def check(self, name: str, value: Any) -> int:
        return checks.whole(name, value)


def _is_narrow(low: int, high: int) -> bool:
    """Whether floats would blur a range, as that from 2**64 to 2**64 + 9. Its log scale is linear too."""
    return 0 <= high - low < abs(low) // 2**40


@checks.spellchecked
@dataclass(frozen=True)
class Choice:
    """One of a list of values of any type. With `ordered`, neighbours in the list are taken to be alike."""

    values: Any
    _: KW_ONLY
    ordered: bool = False
    when: Condition = None

    def __post_init__(self) -> None:
        # A set is refused because its order, and so the study, would differ from one process to the next.
        if not isinstance(self.values, Iterable) or isinstance(self.values, str | bytes | set | frozenset):
            raise TuningError(f"Choice takes a list of values, not {self.values!r}.")
        values = tuple(value.item() if isinstance(value, np.generic) else value for value in self.values)
        if not values:
            raise TuningError("Choice is empty: give it at least one value.")
        object.__setattr__(self, "values", values)
        for place, value in enumerate(values if len(self._texts) < len(values) else ()):
            if any(type(value) is type(other) and same(value, other) for other in values[:place]):
                raise TuningError(f"Choice has the repeated value {value!r}: list each value once.")
        object.__setattr__(self, "ordered", checks.flag("Choice's ordered", self.ordered))
        object.__setattr__(self, "when", None if self.when is None else Rule.of(self.when))

    def __eq__(self, other: object) -> bool:
        """The target can tell True from 1, and 1 from 1.0."""
        if not isinstance(other, Choice):
            return NotImplemented
        mine, theirs = ((c.values, [*map(type, c.values)], c.ordered, c.when) for c in (self, other))
        return alike(mine, theirs)

    @cached_property
    def _texts(self) -> dict[str, int]:
        """The places of the values that are plain text, so that long lists of them need no search."""
        return {value: place for place, value in enumerate(self.values) if type(value) is str}

    def index(self, value: Any) -> int | None:
        """The place of an equal value in the list. The same object is preferred, and then the same type."""
        value = value.item() if isinstance(value, np.generic) else value
        if type(value) is str and (value in self._texts or len(self._texts) == len(self.values)):
            return self._texts.get(value)
        matches = [
            (option is not value, type(option) is not type(value), place)
            for place, option in enumerate(self.values)
            if same(option, value)
        ]
        return min(matches)[-1] if matches else None

    def places(self, units: Any) -> Any:
        return np.minimum(np.floor(units * len(self.values)), len(self.values) - 1).astype(int)

    def decode(self, unit: float, params: Params) -> Any:
        return self.values[min(int(unit * len(self.values)), len(self.values) - 1)]

    def encode(self, value: Any, params: Params) -> float:
        return ((self.index(value) or 0) + 0.5) / len(self.values)

    def snap(self, units: np.ndarray) -> np.ndarray:
        return (self.places(units) + 0.5) / len(self.values)

    def check(self, name: str, value: Any) -> Any:
        if (place := self.index(value)) is None:
            listed = ", ".join(map(labels.label, self.values))
            raise TuningError(f"{name} is {value!r}, which is not among its choices: {listed}.")
        return self.values[place]


Parameter = Real | Integer | Choice
