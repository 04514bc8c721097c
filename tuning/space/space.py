"""A space of parameter vectors. Tuners see its unit cube, with one coordinate for each parameter."""

import copy
import graphlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.records import Params
from tuning.space import tight
from tuning.space.parameters import Choice, Integer, Parameter, Real
from tuning.space.rule_checks import RuleChecker
from tuning.space.rules import UNKNOWN, Rule

INACTIVE = 0.5  # the coordinate of a parameter that is not in use
_PROBES, _FEWEST_ALLOWED = 20_000, 5  # a space is tight if fewer of so many random vectors are allowed
_DRAWS = 500_000  # random vectors to try for an allowed one: ample, unless the space is tight
_ORIGINS = 8  # the most vectors from which a tight space is explored

_Column = tuple[str, int, Parameter]  # a parameter's name, its coordinate and itself


class Space(Mapping[str, Parameter]):
    """Parameters by name. Pass them as keywords, or as a dict if the names are not Python identifiers.

    For example, `Space(rate=Real(0, 1), size=Integer(4, 200, log=True), kind=Choice(["a", "b"]))`. `forbid`
    rules vectors out. Two spaces are equal if their parameters, order and rules are.
    """

    _pool: tight.Pool | None = None  # only in a tight space, once it is prepared

    def __init__(self, parameters: Mapping[str, Parameter] | None = None, /, **named: Parameter) -> None:
        if not isinstance(parameters, Mapping | None):
            raise TuningError("Each parameter needs a name, as in Space(rate=Real(0, 1)).")
        self._parameters = {**(parameters or {}), **named}
        self.forbidden: tuple[Rule | Callable[[Params], Any], ...] = ()
        if not self._parameters:
            raise TuningError("The space is empty: give it a parameter, as in Space(rate=Real(0, 1)).")
        for name, parameter in self._parameters.items():
            if not isinstance(name, str) or not name:
                raise TuningError(f"A parameter's name must be text, not {name!r}.")
            if not isinstance(parameter, Real | Integer | Choice):
                raise TuningError(f"Parameter {name!r} must be a Real, Integer or Choice, not {parameter!r}.")
        parents = {name: self._parents(name) for name in self}
        try:
            order = list(graphlib.TopologicalSorter(parents).static_order())
        except graphlib.CycleError as error:
            raise TuningError(f"The conditions form a cycle: {' -> '.join(error.args[1])}.") from None
        columns = {name: column for column, name in enumerate(self)}
        self.order = [(name, columns[name], self[name]) for name in order]  # parents first
        self.conditional = any(parents.values()) or any(p.when is not None for p in self.values())
        self._parents_of = parents
        self._pointwise = self._needs_decoding(parents)

    def __getitem__(self, name: str) -> Parameter:
        return self._parameters[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parameters)

    def __len__(self) -> int:
        return len(self._parameters)

    def __repr__(self) -> str:
        rules = f".forbid({', '.join(map(repr, self.forbidden))})" if self.forbidden else ""
        return f"Space({self._parameters!r}){rules}"

    def __eq__(self, other: object) -> bool:
        """The parameters' order counts, since one seed gives another study with another order."""
        if not isinstance(other, Mapping):
            return NotImplemented
        return list(self.items()) == list(other.items()) and self.forbidden == getattr(other, "forbidden", ())

    def forbid(self, *rules: Callable[[Params], Any] | Mapping[str, Any] | Rule) -> "Space":
        """This space less the vectors for which a rule holds: a function of the params, or a condition."""
        added = [rule if callable(rule) else Rule.of(rule) for rule in rules]
        for rule in added:
            if isinstance(rule, Rule):
                self._check_rule(rule, "A forbidden rule")
        smaller = copy.copy(self)
        smaller.forbidden = (*self.forbidden, *added)
        vars(smaller).pop("_pool", None)
        return smaller

    def prepared(self, known: Iterable[Params | None] = ()) -> "Space":
        """An equal space that can draw and repair, however little is allowed. `known` holds allowed vectors.

        A space in which no allowed vector is known or can be found is refused.
        """
        space, rng = self.forbid(), np.random.default_rng(0)
        probes = (rng.random(len(self)) for _ in range(_PROBES))
        found = list(itertools.islice((p for p in probes if self.allows(self.decode(p))), _FEWEST_ALLOWED))
        if len(found) == _FEWEST_ALLOWED:
            return self if self._pool is None else space
        given = (self.encode(params) for params in known if params is not None)
        origins = list(itertools.islice(itertools.chain(given, found), _ORIGINS))
        space._pool = tight.Pool(self._violations, len(self), origins)
        return space

    def decode(self, point: Any) -> Params:
        """The active parameters' values at a point of the unit cube."""
        params = self._decode(np.clip(point, 0.0, 1.0).tolist(), self.order)
        return {name: params[name] for name in self if name in params}

    def _decode(self, units: list[float], order: list[_Column]) -> Params:
        params: Params = {}
        for name, column, parameter in order:
            if not self.conditional or self.is_active(parameter, params):
                params[name] = parameter.decode(units[column], params)
        return params

    def encode(self, params: Params) -> np.ndarray:
        """The point that stands for a vector."""
        return np.array([p.encode(params[n], params) if n in params else INACTIVE for n, p in self.items()])

    def snap(self, points: np.ndarray, inactive: float = INACTIVE) -> np.ndarray:
        """Move each point to the one that stands for its vector. An unused parameter gets `inactive`."""
        points = points if self._pool is None else self._pool.flattened(points)
        units: dict[str, np.ndarray] = {}  # NaN where inactive
        if self._pointwise:
            rows = [self._decode(point, self._pointwise) for point in points.clip(0, 1).tolist()]
            for name, _, parameter in self._pointwise:
                units[name] = np.array([parameter.encode(p[name], p) if name in p else np.nan for p in rows])
        for name, column, parameter in self.order:
            if name in units:
                continue
            units[name] = self._where_active(parameter, parameter.snap(points[:, column]), units)
        return np.nan_to_num(np.column_stack([units[name] for name in self]), nan=inactive)

    def _where_active(
        self, parameter: Parameter, own: np.ndarray, units: dict[str, np.ndarray]
    ) -> np.ndarray:
        """A parameter's `own` coordinates, with NaN where its parents' `units` leave it inactive."""
        if not isinstance(parameter.when, Rule):
            return own
        return np.where(self._holds(parameter.when, units, len(own)), own, np.nan)

    def _needs_decoding(self, parents: dict[str, list[str]]) -> list[_Column]:
        """What `snap` must decode point by point: dependent ranges, their descendants, and all they need."""
        names = {name for name, p in self.items() if not isinstance(p, Choice) and p.dependent}
        for name, _, _ in self.order:
            if not names.isdisjoint(parents[name]):
                names.add(name)
        names = set(self.with_ancestors(names))
        return [entry for entry in self.order if entry[0] in names]

    def with_ancestors(self, names: Iterable[str]) -> list[str]:
        """These parameters, and all on which their conditions and bounds depend, in the space's order."""
        needed = set(names)
        for name, _, _ in reversed(self.order):
            if name in needed:
                needed.update(self._parents_of[name])
        return [name for name in self if name in needed]

    def _holds(self, rule: Rule, units: dict[str, np.ndarray], count: int) -> np.ndarray:
        """A condition at many points. It is worked out once for each combination of its parameters."""
        names = list(dict.fromkeys(rule.names()))
        combinations = np.zeros(count, dtype=int)
        for name in names:
            combinations = combinations * count + np.unique(units[name], return_inverse=True)[1]
            combinations = np.unique(combinations, return_inverse=True)[1]
        verdicts = [
            rule.holds({n: self[n].decode(units[n][row], {}) for n in names if not np.isnan(units[n][row])})
            for row in np.unique(combinations, return_index=True)[1]
        ]
        return np.array(verdicts, dtype=bool)[combinations]

    def allows(self, params: Params) -> bool:
        """Whether a decoded vector may be tested."""
        if self.conditional and self._out_of_bounds(params):
            return False
        return not any(self._breaks(rule, params) for rule in self.forbidden)

    def allows_each(self, points: np.ndarray, active: Sequence[str] = ()) -> np.ndarray:
        """Whether each point's vector is allowed, and has all the parameters that are named in `active`."""
        rules = [rule for rule in self.forbidden if isinstance(rule, Rule)]
        if self._pointwise or len(rules) < len(self.forbidden):
            vectors = map(self.decode, points)
            return np.array(
                [all(name in v for name in active) and self.allows(v) for v in vectors], dtype=bool
            )
        needed = set(self.with_ancestors([*active, *(name for rule in rules for name in rule.names())]))
        units: dict[str, np.ndarray] = {}  # NaN where inactive
        for name, column, parameter in (entry for entry in self.order if entry[0] in needed):
            own = points[:, column].clip(0, 1)
            if isinstance(parameter, Choice):  # Snapping could change a number.
                own = parameter.snap(own)
            units[name] = self._where_active(parameter, own, units)
        inactive = [np.isnan(units[name]) for name in active]
        faults = inactive + [self._holds(r, units, len(points)) for r in rules]
        return ~np.any([np.zeros(len(points), dtype=bool), *faults], axis=0)

    def _violations(self, point: np.ndarray) -> int:
        """The number of rules that a point breaks. As in `allows`, they see only vectors within bounds."""
        params = self.decode(point)
        if self.conditional and self._out_of_bounds(params):
            return len(self.forbidden) + sum(bool(self._out_of_bounds(params, [name])) for name in params)
        return sum(self._breaks(rule, params) for rule in self.forbidden)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """A uniformly random point whose vector is allowed. In a tight space it is only roughly uniform."""
        if self._pool is not None:
            return self._pool.draw(rng)
        for _ in range(_DRAWS):
            if self.allows(self.decode(point := rng.random(len(self)))):
                return point
        raise TuningError(
            f"The space is all forbidden, or nearly: none of {_DRAWS:,} random vectors is allowed."
        )

    def repair(self, point: np.ndarray, rng: np.random.Generator) -> Params:
        """The vector at `point` or, if that is forbidden, an allowed one on the way to a random point."""
        if self.allows(params := self.decode(point)):
            return params
        if self._pool is not None:
            return self.decode(self._pool.repair(point))
        goal = self.draw(rng)
        for share in (0.02, 0.05, 0.1, 0.2, 0.4, 0.7):
            if self.allows(params := self.decode(point + share * (goal - point))):
                return params
        return self.decode(goal)

    def check(self, values: Any, what: str = "params") -> Params:
        """A user's vector as the space would decode it. Values of inactive parameters are dropped."""
        if not isinstance(values, Mapping):
            raise TuningError(f"{what} must be a dict from parameter names to values, not {values!r}.")
        for name in values:
            self.require(name, what)
        params: Params = {}
        for name, _, parameter in self.order:
            if self.is_active(parameter, params):
                if name not in values:
                    raise TuningError(f"{what} has no value for {name!r}.")
                params[name] = parameter.check(f"{name!r} in {what}", values[name])
                if problem := self._out_of_bounds(params, [name]):
                    raise TuningError(f"{what} is outside the space: {problem}.")
        if not self.allows(params):
            raise TuningError(f"{what} is outside the space: a rule forbids {params}.")
        return {name: params[name] for name in self if name in params}

    def require(self, name: Any, user: str) -> Parameter:
        """The parameter called `name`, or an error that lists the known ones."""
        if name not in self:
            known = ", ".join(self)
            raise TuningError(f"{user} names the unknown parameter {name!r}. The space has: {known}.")
        return self[name]

    def is_active(self, parameter: Parameter, params: Params) -> bool:
        if isinstance(parameter.when, Rule) and not parameter.when.holds(params):
            return False
        if isinstance(parameter, Choice) or not parameter.dependent:
            return True
        low, high = parameter.bounds(params)
        if low is UNKNOWN or high is UNKNOWN or math.inf in (abs(low), abs(high)):
            return False
        if parameter.log and min(low, high) <= 0:
            raise TuningError(f"A log scale needs bounds above zero, but {params} gives {low} and {high}.")
        return True

    def _out_of_bounds(self, params: Params, names: list[str] | None = None) -> str | None:
        for name in names or params:
            if not isinstance(parameter := self[name], Choice):
                low, high = parameter.ends(params)
                if not low <= params[name] <= high:
                    return f"{name!r} is {params[name]!r}, but its bounds are {low} and {high}"
        return None

    def _breaks(self, rule: Rule | Callable[[Params], Any], params: Params) -> bool:
        if isinstance(rule, Rule):
            return rule.holds(params)
        try:
            return bool(rule(dict(params)))
        except Exception as error:
            if isinstance(error, KeyError) and error.args and error.args[0] in self.keys() - params.keys():
                return False  # as in a Rule, an inactive parameter forbids nothing
            raise TuningError(f"The function given to forbid raised {error!r} for {params}.") from error

    def _parents(self, name: str) -> list[str]:
        parameter = self[name]
        parents = []
        if isinstance(parameter.when, Rule):
            self._check_rule(parameter.when, f"The condition of {name!r}")
            parents += parameter.when.names()
        for bound in () if isinstance(parameter, Choice) else (parameter.low, parameter.high):
            if not isinstance(bound, Rule):
                continue
            self._check_rule(bound, f"A bound of {name!r}")
            for parent in bound.names():
                other = self[parent]
                if isinstance(other, Choice) and not all(map(checks.is_number, other.values)):
                    raise TuningError(f"A bound of {name!r} depends on {parent!r}, which is not a number.")
                parents.append(parent)
        return parents

    def _check_rule(self, rule: Rule, user: str) -> None:
        if not rule.is_exempt:
            RuleChecker(self, user).domain(rule)
        for name in rule.names():
            self.require(name, user)
