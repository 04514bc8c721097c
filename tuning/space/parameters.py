"""The kinds of parameter. Each maps the unit interval onto its values, and back."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from tuning._base import checks, labels
from tuning._base.errors import TuningError
from tuning._base.records import Params
from tuning.space.rules import Rule, alike, same
from tuning.space.scales import Continuous, Scale, Stepped, Whole

Condition = Rule | Mapping[str, Any] | None

_FINEST_STEP = 1e-12  # of a Real's largest value; floats blur finer steps


@dataclass(frozen=True)
class _Range:
    """Inclusive bounds: numbers, another parameter's name, or a Rule over other parameters.

    With a `step`, the values are `low` plus its multiples, and `high` is lowered to the last of them.
    """

    low: Any
    high: Any
    _: KW_ONLY
    log: bool = False
    when: Condition = None
    step: Any = None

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
        if self.step is not None:
            self._fit_to_step(kind)

    def _fit_to_step(self, kind: str) -> None:
        object.__setattr__(self, "step", self._number(f"{kind}'s step", self.step))
        if self.step <= 0:
            raise TuningError(f"{kind}'s step must be above zero, not {self.step}.")
        if isinstance(self.low, Rule):
            raise TuningError(f"Steps count from {kind}'s low bound, so it cannot depend on a parameter.")
        if self.dependent:
            object.__setattr__(self, "low", self.scale.nearest(self.low))
            return
        low, high = self.scale.ends(self.low, self.high)
        if low == high and self.low < self.high:
            raise TuningError(f"{kind}'s step {self.step} exceeds its range, {self.low} to {self.high}.")
        object.__setattr__(self, "low", low)
        object.__setattr__(self, "high", high)

    def __getstate__(self) -> dict[str, Any]:
        """Its fields. An unused `step` is left out, so that older studies find the same space on a resume."""
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in state.items() if name != "step" or value is not None}

    def _number(self, name: str, value: Any) -> Any:
        raise NotImplementedError

    @cached_property
    def scale(self) -> Scale:
        raise NotImplementedError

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

    def ends(self, params: Params) -> tuple[Any, Any]:
        """The least and the greatest value within those bounds."""
        return self.scale.ends(*self.bounds(params)) if self.dependent else (self.low, self.high)

    def decode(self, unit: float, params: Params) -> Any:
        return self.scale.decode(unit, *self.ends(params))

    def encode(self, value: Any, params: Params) -> float:
        return self.scale.encode(value, *self.ends(params))

    def snap(self, units: np.ndarray) -> np.ndarray:
        """Encode what `units` decode to, all at once. The bounds must be numbers."""
        return self.scale.snap(units, self.low, self.high)

    def check(self, name: str, value: Any) -> Any:
        return self.scale.check(name, self._number(name, value))


@checks.spellchecked
@dataclass(frozen=True)
class Real(_Range):
    """A real number from `low` to `high`, rounded to `digits` decimal places or to a `step` if given.

    With `log`, each order of magnitude gets as much search. `when={"parent": [values]}` makes it conditional.
    """

    _: KW_ONLY
    digits: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.counts(self, digits=0)
        if self.step is None:
            return
        if self.digits is not None:
            raise TuningError("Real takes step or digits, not both. A step's values are exact already.")
        if self.step < _FINEST_STEP * max(abs(self.low), 0 if self.dependent else abs(self.high)):
            raise TuningError(f"Real's step {self.step} is too fine for numbers of this size: leave it out.")

    def _number(self, name: str, value: Any) -> float:
        return checks.number(name, value)

    @cached_property
    def scale(self) -> Scale:
        if self.step is None:
            return Continuous(self.log, self.digits)
        return Stepped(self.low, self.step, self.log)


@checks.spellchecked
@dataclass(frozen=True)
class Integer(_Range):
    """A whole number from `low` to `high`, both included, in even steps if `step` is given.

    With `log`, each order of magnitude gets as much search. `when={"parent": [values]}` makes it conditional.
    """

    def __post_init__(self) -> None:
        if checks.is_number(self.step) and self.step == 1:  # the same space as without it
            object.__setattr__(self, "step", None)
        super().__post_init__()

    def _number(self, name: str, value: Any) -> int:
        return checks.whole(name, value)

    @cached_property
    def scale(self) -> Scale:
        return Whole(self.log) if self.step is None else Stepped(self.low, self.step, self.log)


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
