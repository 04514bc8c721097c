"""The best tested vectors that really differ, and how sure their order is."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from tuning._base.display import Block, Displayed, Table
from tuning._base.records import Params
from tuning._base.text import capitalised, show, values_of
from tuning.core import scores
from tuning.core.objectives import Requirement
from tuning.landscape.surface import Surface
from tuning.results.result import ResultData
from tuning.results.summary import quantity
from tuning.space import Choice, Space

_APART = 0.1  # of a range, on its own scale: values that lie this far apart count as different
_MOST_PARAMETERS = 20  # in the table


class Ranked(NamedTuple):
    params: Params
    utility: float
    tests: int  # its finished tests, those of validation included
    beats_next: float | None  # the chance that it is better than the next in the list, if that is known


class Top(Displayed, list[Ranked]):
    """The best vector, then the others in order. It shows as a table with a column for each."""

    aim = basis = ""

    def blocks(self, order: Iterable[str] = ()) -> list[Block]:
        """The parameters in `order` come first."""
        if not self:
            return ["There is no best vector yet: no test has given a value."]
        used = dict.fromkeys(name for one in self for name in one.params)
        names = [name for name in dict.fromkeys([*order, *used]) if name in used]
        values = [[show(name), *values_of(name, (one.params for one in self))] for name in names]
        if len(values) > _MOST_PARAMETERS:  # those that differ go first
            values.sort(key=lambda row: len(set(row[1:])) == 1)
        rows = [
            ["Rank", *(str(place + 1) for place in range(len(self)))],
            [self.aim, *(show(one.utility) for one in self)],
            ["Tests", *(str(one.tests) for one in self)],
            ["Chance to beat the next", *(_chance(one.beats_next) for one in self)],
            *values[:_MOST_PARAMETERS],
        ]
        more = len(values) - _MOST_PARAMETERS
        note = f"{more} more parameters are in each one's params, in result.top()." if more > 0 else ""
        return [Table(self.basis, rows[0], rows[1:], note)]


def _chance(chance: float | None) -> str:
    return "-" if chance is None else ">99%" if chance > 0.99 else "<1%" if chance < 0.01 else f"{chance:.0%}"


def top(result: ResultData, get_model: Callable[..., Surface], count: int) -> Top:
    """Most vectors have one test or few, so the best values are mostly luck. The model discounts that."""
    if not result.best or result.believed is None:
        return Top()
    history, settings = result.history, result.settings
    if result.front:
        return _of_front(result, count)
    best = history.candidates.number_of(result.best)
    others = [
        number for number, one in enumerate(result.observations.candidates) if one.works and number != best
    ]
    is_exact = history.pairs.is_exact(1)
    for requirement in settings.requirements:
        others = _meeting(result, requirement, others, None if is_exact else get_model)
    chances: list[float | None]
    if others and not is_exact:
        model, numbers = get_model(), np.array([best, *others])
        if not model.found:
            numbers[1:] = scores.rank(result.observations, others)
        points = np.array([history.candidates[number].point for number in numbers])
        losses = model.predict(points).losses()
        # As in the search, a vector that fails ranks behind those that do not, unless failures have a price.
        fails = scores.blamed(result.observations, numbers.tolist()) & (settings.price is None)
        order = np.lexsort((losses * model.found, fails, numbers != best))
        chosen = _different(result, numbers[order].tolist(), count)
        rows = [int(np.flatnonzero(numbers == number)[0]) for number in chosen]
        utilities = [settings.value(loss) for loss in losses[rows].tolist()]
        chances = [*_chances(model, points[rows])] if model.found else [None] * (len(rows) - 1)
        basis = "The figures are the model's estimates, from each vector's tests and those of similar ones."
        if not model.found:
            basis = "The model rates them all alike: the order of their own tests may be mere noise."
        elif result.finished:
            basis += " The winner is listed first even if another is estimated to be better."
    else:
        chosen = _different(
            result, [best, *(scores.rank(result.observations, others) if others else [])], count
        )
        exact = scores.observed(result.observations, chosen).tolist() if others else []
        utilities = [result.believed, *map(settings.value, exact[1:])]
        chances = [float(a < b) for a, b in pairwise(exact)]
        basis = "The figures come from each vector's own tests in the search."
    if settings.test_instances:
        basis += " They are for the instances that were tuned on."
    if settings.requirements:
        basis += " Vectors that are predicted to miss a requirement are left out."
    tests = Counter(test.candidate for test in result.tests)
    ranking = Top(
        Ranked(dict(history.candidates[number].params), utility, tests[number], chance)
        for number, utility, chance in zip(chosen, utilities, [*chances, None], strict=True)
    )
    ranking.aim = capitalised(quantity(settings))
    ranking.basis = f"The best tested vectors, without near duplicates. {basis}"
    return ranking


def _of_front(result: ResultData, count: int) -> Top:
    """With several objectives no vector is second best, so the other trade-offs follow the compromise."""
    history, name = result.history, result.settings.objective
    tests = Counter(test.candidate for test in result.tests)
    ranking = Top()
    for one in sorted(result.front, key=lambda one: one.params != result.best)[:count]:
        utility = one.estimates[name].utility if name in one.estimates else np.nan
        own = tests[history.candidates.number_of(one.params)]
        ranking.append(Ranked(dict(one.params), utility, own, None))
    ranking.aim = capitalised(quantity(result.settings))
    ranking.basis = "The trade-offs have no ranking. The compromise is first, and the others follow."
    return ranking


def _meeting(
    result: ResultData, requirement: Requirement, numbers: list[int], get_model: Callable[..., Surface] | None
) -> list[int]:
    """The candidates that are predicted to meet a requirement."""
    if not numbers:
        return []
    view = result.observations.of(requirement.name)
    if get_model and (model := get_model(requirement.name)).found:
        losses = model.predict(np.array([view.candidates[n].point for n in numbers])).losses()
    else:
        losses = scores.observed(view, numbers)
    return np.array(numbers)[requirement.violation(view.settings.sign * losses) <= 0].tolist()


def least_differences(space: Space) -> np.ndarray:
    """Two points differ if they are so far apart in any coordinate: in a choice, or by `_APART`."""
    return np.array([1e-9 if isinstance(one, Choice) else _APART - 1e-9 for one in space.values()])


def _different(result: ResultData, ranking: Iterable[int], count: int) -> list[int]:
    """The first `count` that differ from all before them."""
    gaps = least_differences(result.space)
    chosen, points = list[int](), np.empty((0, len(gaps)))
    for number in ranking:
        point = result.history.candidates[number].point
        if (np.abs(points - point) >= gaps).any(1).all():
            chosen, points = [*chosen, number], np.vstack([points, point])
        if len(chosen) == count:
            break
    return chosen


def _chances(model: Surface, points: np.ndarray) -> list[float]:
    """For each point but the last, the posterior probability that it is better than the next."""
    gaps = np.diff(model.samples(points).losses, axis=0)
    gaps /= np.abs(gaps).max(1, keepdims=True, initial=1e-300)  # keeps squares finite
    return list(ndtr(gaps[:, 0] / np.maximum(gaps[:, 1:].std(1), 1e-12)).tolist())
