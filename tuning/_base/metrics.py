"""The named measures of a test. Each is a number, or a curve such as the best fitness by generation."""

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, Self

import numpy as np

Metrics = dict[str, Any]  # each a float or a Curve

MOST_METRICS = 1_000  # of one test
MOST_POINTS = 100  # that are kept of a curve


class Curve(list[Any]):
    """Evenly spaced points of a list, with its first and its last. One that was not finite is NaN."""

    def __init__(self, points: Iterable[Any], length: int | None = None) -> None:
        super().__init__(math.nan if point is None else point for point in points)
        self.length = len(self) if length is None else length  # of the whole list

    @staticmethod
    def of(values: Any) -> "Curve":
        """It is empty unless some of the values are numbers, or pairs of numbers."""
        values = values if isinstance(values, list | tuple | range | np.ndarray) else list(values)
        if len(values) and is_list(values[0]):
            return PairedCurve.thinned(as_pairs(values))
        points = [as_real(values[step]) for step in _steps(len(values), min(len(values), MOST_POINTS))]
        finite = [point if math.isfinite(point) else None for point in points]
        return Curve(finite, len(values)) if any(point is not None for point in finite) else Curve([])

    @property
    def steps(self) -> list[Any]:
        """Each point's place in the whole list, from 0."""
        return _steps(self.length, len(self))

    def at(self, steps: np.ndarray) -> np.ndarray:
        """The values at any steps; NaN before the first. A run that has ended keeps its last value."""
        finite = np.isfinite(self)
        return np.interp(steps, np.array(self.steps)[finite], np.array(self)[finite], left=np.nan)

    @property
    def trend(self) -> int:
        """1 if it ends above its first value, -1 if below, and else 0."""
        first, last = self.at(np.array([self.steps[0], self.steps[-1]])).tolist()
        return (last > first) - (last < first)

    def dump(self) -> dict[str, Any]:
        return {"length": self.length, "points": [None if math.isnan(point) else point for point in self]}


class PairedCurve(Curve):
    """Pairs of evaluations and a value, in order. Each value holds until the next pair."""

    @classmethod
    def thinned(cls, pairs: np.ndarray) -> Self:
        """Of a long curve, it keeps the pairs that hold at evaluations evenly spaced on a log axis."""
        if len(pairs) > MOST_POINTS and (spent := pairs[:, 0])[-1] > 0:
            marks = np.geomspace(spent[spent > 0][0], spent[-1], MOST_POINTS - 1)
            pairs = pairs[np.unique(np.append(0, np.searchsorted(spent, marks, "right") - 1))]
        elif len(pairs) > MOST_POINTS:
            pairs = pairs[-1:]
        return cls(zip(*pairs.T.tolist(), strict=True))

    def __init__(self, pairs: Iterable[Sequence[float]]) -> None:
        list.__init__(self, map(tuple, pairs))
        self.length = len(self)

    @property
    def steps(self) -> list[Any]:
        """The evaluations."""
        return [spent for spent, _ in self]

    def at(self, steps: np.ndarray) -> np.ndarray:
        spent, values = np.array(self).T
        return np.append(np.nan, values)[np.searchsorted(spent, steps, "right")]

    def dump(self) -> dict[str, Any]:
        return {"pairs": self}


def as_pairs(given: Any) -> np.ndarray:
    """The finite pairs of numbers, as rows sorted by their first. Any other input gives no rows."""
    try:
        pairs = np.array(given, dtype=float)
    except (TypeError, ValueError, OverflowError):
        return np.empty((0, 2))
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        return np.empty((0, 2))
    pairs = pairs[np.isfinite(pairs).all(1)]
    return pairs[np.argsort(pairs[:, 0], kind="stable")]


def _steps(length: int, count: int) -> list[int]:
    return [place * (length - 1) // max(1, count - 1) for place in range(count)]


def dump(metrics: Metrics) -> dict[str, Any]:
    """As JSON can hold them."""
    return {name: one.dump() if isinstance(one, Curve) else one for name, one in metrics.items()}


def restore(data: Mapping[str, Any]) -> Metrics:
    return {
        name: (PairedCurve if "pairs" in one else Curve)(**one) if isinstance(one, dict) else one
        for name, one in data.items()
    }


def is_list(given: Any) -> bool:
    """Whether it holds several values. An array with one element is a number."""
    if hasattr(given, "shape"):
        return math.prod(given.shape) != 1
    return isinstance(given, Sequence | Set) and not isinstance(given, str | bytes | bytearray)


def as_real(given: Any) -> float:
    """NaN if it is no number."""
    try:
        if isinstance(given, str | bytes | bytearray):  # float() would read it
            return math.nan
        if not isinstance(given, numbers.Real) and hasattr(given, "__array__") and hasattr(given, "item"):
            return as_real(given.item())  # It raises unless there is exactly one element.
        return float(given)
    except Exception:
        return math.nan
