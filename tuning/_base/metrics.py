"""The named measures of a test. Each is a number, or a curve such as the best fitness by generation."""

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, Self

Metrics = dict[str, Any]  # each a float or a Curve

MOST_METRICS = 1_000  # of one test
MOST_POINTS = 100  # that are kept of a curve


class Curve(list[float]):
    """Evenly spaced points of a list, with its first and its last. One that was not finite is NaN."""

    def __init__(self, points: Iterable[float | None], length: int | None = None) -> None:
        super().__init__(math.nan if point is None else point for point in points)
        self.length = len(self) if length is None else length  # of the whole list

    @classmethod
    def of(cls, values: Any) -> Self:
        """It is empty unless some of the values are numbers."""
        values = values if isinstance(values, list | tuple | range) else list(values)
        points = [as_real(values[step]) for step in _steps(len(values), min(len(values), MOST_POINTS))]
        finite = [point if math.isfinite(point) else None for point in points]
        return cls(finite, len(values)) if any(point is not None for point in finite) else cls([])

    @property
    def steps(self) -> list[int]:
        """Each point's place in the whole list, from 0."""
        return _steps(self.length, len(self))


def _steps(length: int, count: int) -> list[int]:
    return [place * (length - 1) // max(1, count - 1) for place in range(count)]


def dump(metrics: Metrics) -> dict[str, Any]:
    """As JSON can hold them."""
    return {
        name: {"length": one.length, "points": [None if math.isnan(point) else point for point in one]}
        if isinstance(one, Curve)
        else one
        for name, one in metrics.items()
    }


def restore(data: Mapping[str, Any]) -> Metrics:
    return {name: Curve(**one) if isinstance(one, dict) else one for name, one in data.items()}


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
