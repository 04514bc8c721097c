"""How the unit interval maps onto a range of numbers, and back: all reals, whole numbers, or even steps."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from tuning._base.errors import TuningError

_NOISE = 1e-15  # relative; what a few operations on floats can add to a number


def _from_unit(unit: Any, low: float, high: float, log: bool) -> Any:
    if log:
        return np.exp(math.log(low) * (1 - unit) + math.log(high) * unit)
    return low * (1 - unit) + high * unit


def _to_unit(value: Any, low: float, high: float, log: bool) -> Any:
    if log:
        value, low, high = np.log(value), math.log(low), math.log(high)
    return (value / 2 - low / 2) / (high / 2 - low / 2) if high > low else value * 0 + 0.5


def _is_narrow(low: int, high: int) -> bool:
    """Whether floats would blur a range, as that from 2**64 to 2**64 + 9. Its log scale is linear too."""
    return 0 <= high - low < abs(low) // 2**40


@dataclass(frozen=True)
class Continuous:
    log: bool
    digits: int | None

    def ends(self, low: Any, high: Any) -> tuple[Any, Any]:
        """The least and the greatest value between two bounds."""
        return low, high

    def decode(self, unit: float, low: float, high: float) -> float:
        value = low if unit <= 0 else high if unit >= 1 else float(_from_unit(unit, low, high, self.log))
        return float(min(max(self.nearest(value), low), high))

    def encode(self, value: float, low: float, high: float) -> float:
        return float(_to_unit(value, low, high, self.log))

    def snap(self, units: np.ndarray, low: float, high: float) -> np.ndarray:
        if self.digits is None:
            return units if low < high else np.full_like(units, 0.5)
        values = _from_unit(units, low, high, self.log).round(self.digits).clip(low, high)
        return _to_unit(values, low, high, self.log)

    def nearest(self, number: float) -> float:
        return number if self.digits is None else round(number, self.digits)

    def check(self, name: str, number: Any) -> Any:
        """A user's number as a value. It may have more than `digits` decimal places."""
        return number


@dataclass(frozen=True)
class Whole:
    """Value k takes the interval [k, k + 1) of the scale, so both ends get a fair share."""

    log: bool

    def ends(self, low: float, high: float) -> tuple[int, int]:
        return math.ceil(low), math.floor(high)

    def decode(self, unit: float, low: int, high: int) -> int:
        if _is_narrow(low, high):
            return low + Whole(log=False).decode(unit, 0, high - low)
        value = low if unit <= 0 else high if unit >= 1 else _from_unit(unit, low, high + 1, self.log)
        return min(max(math.floor(value), low), high)

    def encode(self, value: int, low: int, high: int) -> float:
        if _is_narrow(low, high):
            return Whole(log=False).encode(value - low, 0, high - low)
        return float(_to_unit(value + 0.5, low, high + 1, self.log))

    def snap(self, units: np.ndarray, low: int, high: int) -> np.ndarray:
        if _is_narrow(low, high):
            return Whole(log=False).snap(units, 0, high - low)
        values = np.floor(_from_unit(units, low, high + 1.0, self.log))
        return _to_unit(values.clip(float(low), float(high)) + 0.5, low, high + 1.0, self.log)

    def nearest(self, number: float) -> int:
        return round(number)

    def check(self, name: str, number: Any) -> Any:
        return number


class Stepped:
    """`low` plus multiples of `step`. As with whole numbers, value v takes the interval [v, v + step).

    Value number k is (first + k * stride) / denominator. Those are ints, so the only rounding is that of the
    division, which gives the float nearest to the exact value: 0.3, not 0.1 + 0.1 + 0.1.
    """

    def __init__(self, low: Any, step: Any, log: bool) -> None:
        self._low, self._step, self._log = low, step, log
        start, length = _meant(low), _meant(step)
        self.denominator = math.lcm(start.denominator, length.denominator)
        self.first, self.stride = int(start * self.denominator), int(length * self.denominator)

    def ends(self, low: Any, high: Any) -> tuple[Any, Any]:
        return self._value(0), self._value(self._place_below(high + self._noise(high)))

    def decode(self, unit: float, low: Any, high: Any) -> Any:
        if unit <= 0 or unit >= 1 or high < low:
            return high if unit >= 1 else low
        return min(self._value(int(self._places(unit, high))), high)

    def encode(self, value: Any, low: Any, high: Any) -> float:
        """A number between two values, such as a tick of an axis, lies between their coordinates."""
        return float(self._centres(round((value - low) / self._step, 6), max(low, high)))

    def snap(self, units: np.ndarray, low: Any, high: Any) -> np.ndarray:
        return self._centres(self._places(units, high), high)

    def nearest(self, number: Any) -> Any:
        return self._value(self._place_below(number, halves=1))

    def check(self, name: str, number: Any) -> Any:
        if abs((value := self.nearest(number)) - number) <= self._noise(number):
            return value
        raise TuningError(
            f"{name} is {number!r}, which is not {self._low!r} plus a multiple of its step {self._step!r}. "
            f"The nearest such value is {value!r}."
        )

    def _value(self, place: int) -> Any:
        numerator = self.first + place * self.stride
        return numerator if isinstance(self._step, int) else numerator / self.denominator

    def _place_below(self, number: Any, halves: int = 0) -> int:
        """The place of the greatest value up to `number` plus so many half steps."""
        above, below = number.as_integer_ratio()
        distance = above * self.denominator - self.first * below
        return (2 * distance + halves * self.stride * below) // (2 * self.stride * below)

    def _noise(self, number: Any) -> float:
        return (
            0 if isinstance(self._step, int) else 10 * _NOISE * max(abs(self._low), abs(number), self._step)
        )

    def _axis(self, high: Any) -> tuple[float, float, bool]:
        """In units of a step: where the scale starts, and its length. Also whether it is logarithmic."""
        start, count = self._low / self._step, round((high - self._low) / self._step) + 1
        log = self._log and not _is_narrow(int(start), int(start) + count)
        return start if log else 0.0, float(count), log

    def _places(self, units: Any, high: Any) -> Any:
        start, count, log = self._axis(high)
        places = np.floor(_from_unit(units, start, start + count, log) - start)
        return np.minimum(np.maximum(places, 0), count - 1)

    def _centres(self, places: Any, high: Any) -> Any:
        start, count, log = self._axis(high)
        return _to_unit(start + places + 0.5, start, start + count, log)


def _meant(number: float) -> Fraction:
    """The fraction that a float stands for: 3/10 for 0.3 or 0.1 * 3, and 1/3 for 1 / 3."""
    simple = Fraction(number).limit_denominator(1000)
    return simple if math.isclose(simple, number, rel_tol=_NOISE) else Fraction(repr(number))


Scale = Continuous | Whole | Stepped
