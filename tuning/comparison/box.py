"""Smit and Eiben's "target area" (section V.C): the box that the best vectors span."""

from collections.abc import Sequence
from dataclasses import dataclass

from tuning._base.records import Params
from tuning.space import Choice, Space


@dataclass(frozen=True)
class Box:
    space: Space
    vectors: Sequence[Params]

    def holds(self, params: Params, name: str | None = None) -> bool:
        """Whether a vector lies inside, for one parameter or for all.

        An unordered choice must be one that a spanning vector has, and so must being inactive.
        """
        if name is None:
            return all(self.holds(params, name) for name in self.space)
        if name not in params:
            return any(name not in vector for vector in self.vectors)
        places, place = self.places(name), self.place(params, name)
        if self.is_unordered(name):
            return place in places
        return bool(places) and min(places) <= place <= max(places)

    def share(self, name: str) -> float | None:
        """How much of a parameter's range the box takes, on the scale that is searched."""
        parameter, places = self.space[name], self.places(name)
        if not places:
            return None
        if isinstance(parameter, Choice):
            taken = max(places) - min(places) + 1 if parameter.ordered else len(set(places))
            return taken / len(parameter.values)
        units = [parameter.encode(vector[name], vector) for vector in self.vectors if name in vector]
        return max(units) - min(units)

    def place(self, params: Params, name: str) -> float:
        """A number's value, or a choice's place in its list."""
        parameter = self.space[name]
        return (parameter.index(params[name]) or 0) if isinstance(parameter, Choice) else params[name]

    def places(self, name: str) -> list[float]:
        return [self.place(vector, name) for vector in self.vectors if name in vector]

    def is_unordered(self, name: str) -> bool:
        parameter = self.space[name]
        return isinstance(parameter, Choice) and not parameter.ordered
