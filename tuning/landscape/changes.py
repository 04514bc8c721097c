"""Which of the best vector's changes from the defaults matter: an ablation on the model, without a test."""

from dataclasses import dataclass

import numpy as np

from tuning._base.display import Block, Displayed, Table
from tuning._base.errors import TuningError
from tuning._base.records import Params
from tuning._base.text import interval, show, some_of
from tuning.landscape.surface import Surface, Z, sampled_interval
from tuning.results.result import ResultData
from tuning.results.summary import quantity

_TOLERANCE = 0.05  # the share of the gain over the defaults that a vector may lose and be as good
_RISK = 0.25  # and the share that it may lose at the upper end of the 95% interval
_MOST_ROWS = 10


@dataclass(frozen=True, repr=False)
class Changes(Displayed):
    """Each cost is a predicted loss of utility against the best vector, with its 95% interval."""

    found: bool  # whether the model can account for the gain over the defaults; if not, every change is kept
    changed: list[str]  # the parameters to which the best vector and the defaults give different values
    needed: dict[str, tuple[float, float, float]]  # those kept, with the cost of undoing each; largest first
    params: Params  # the vector with those changes alone
    cost: tuple[float, float, float]  # of that vector
    defaults: Params
    lacks_rules: bool  # whether the study was loaded without its functions given to `forbid`
    quantity: str  # in which the costs are, such as "mean value"

    def blocks(self) -> list[Block]:
        count, kept = len(self.changed), len(self.needed)
        if not count:
            return ["The best vector has the default values."]
        if not self.found:
            return [
                "The model cannot tell which changes from the defaults matter. "
                "ablation() measures that with new tests."
            ]
        rows = [
            ["Parameter", "Default", "Tuned", f"If reset, the {self.quantity} is worse by (95% interval)"]
        ]
        for name, cost in list(self.needed.items())[:_MOST_ROWS]:
            rows.append([show(name), show(self.defaults[name]), show(self.params[name]), _worded(*cost)])
        notes = [f"{kept - _MOST_ROWS} more are in result.changes().needed."] if kept > _MOST_ROWS else []
        if added := [f"{show(n)}={show(v)}" for n, v in self.params.items() if n not in self.defaults]:
            notes.append(f"These changes also activate {some_of(added, _MOST_ROWS)}.")
        words = f"Keep {kept} of the {count} changes from the defaults."
        if kept == count:
            words = f"Keep every change from the defaults ({count} in all)."
        if kept and not any(low > 0 for _, low, _ in self.needed.values()):
            words += " The model is not sure of any one of them, but resetting one risks a worse result."
        if kept < count:
            notes.append(self._rest(count - kept))
        if kept < count and self.lacks_rules:
            notes.append(
                "A loaded study does not know the functions given to forbid, so check that they allow it."
            )
        return [f"{words} These figures are the model's predictions.", Table.of(*rows), " ".join(notes)]

    def _rest(self, count: int) -> str:
        resetting = f"Resetting the other {'change' if count == 1 else f'{count} changes'} should"
        if self.cost[0] <= 0:
            return f"{resetting} cost nothing."
        return f"{resetting} make the {self.quantity} worse by only {_worded(*self.cost)}."


def _worded(cost: float, low: float, high: float) -> str:
    """A gain is no cost, so no figure is below 0."""
    if cost <= 0:
        return f"nothing (at most {show(high)})" if high > 0 else "nothing"
    return interval(cost, max(0.0, low), high)


def changed(result: ResultData) -> list[str]:
    """A parameter that is inactive in the defaults has no default. It comes and goes with its condition."""
    best, defaults = result.best, result.settings.defaults or {}
    return [
        name
        for name, parameter in result.space.items()
        if name in best and name in defaults
        if parameter.encode(best[name], best) != parameter.encode(defaults[name], best)
    ]


class Ablation:
    """Undoes changes, the cheapest first, while the vector stays allowed and as good as the best."""

    def __init__(self, result: ResultData, model: Surface) -> None:
        self._space, self._model, self._names = result.space, model, changed(result)
        self._best, self._defaults = result.best, result.settings.defaults or {}
        has_functions = any(map(callable, result.space.forbidden))
        self._lacks_rules = bool(result.settings.forbidding) and not has_functions
        self._at_best = np.array(model.samples(self._space.encode(self._best)[None])[:2])
        self._gains = self._excess(self._space.encode(self._defaults)[None])[:, 0, 0]

    def changes(self) -> Changes:
        found = self._model.found and bool((self._gains > 0).all())
        undone = self._needless() if found and self._names else []
        params = self._vector(undone)
        kept = [name for name in self._names if name in params and name not in undone]
        costs = self._costs(self._undone([[name] for name in kept])) if found and kept else []
        needed = dict(sorted(zip(kept, costs, strict=False), key=lambda item: -item[1][0]))
        cost = self._costs(self._space.encode(params)[None])[0]
        return Changes(
            found,
            self._names,
            needed,
            params,
            cost,
            self._defaults,
            self._lacks_rules,
            quantity(self._model.settings),
        )

    def _needless(self) -> list[str]:
        alone = self._undone([[name] for name in self._names])
        order = [self._names[place] for place in np.argsort(self._shares(alone), kind="stable")]
        # First undo as many as possible at once, since a rule may allow two to go only together.
        path = self._undone([order[: n + 1] for n in range(len(order))])
        counts = 1 + np.flatnonzero(self._shares(path) <= 1)
        undone = next((order[:count] for count in counts[::-1] if self._will_do(order[:count])), [])
        while True:
            rest = [name for name in order if name not in undone]
            shares = self._shares(self._undone([[*undone, name] for name in rest])) if rest else np.zeros(0)
            tries = ([*undone, rest[place]] for place in np.argsort(shares) if shares[place] <= 1)
            if (longer := next(filter(self._will_do, tries), None)) is None:
                return undone
            undone = longer

    def _vector(self, undone: list[str]) -> Params:
        reset = {name: self._defaults[name] for name in undone}
        return self._space.check(self._defaults | self._best | reset)

    def _will_do(self, undone: list[str]) -> bool:
        try:
            params = self._vector(undone)
        except TuningError:  # It is forbidden, or needs a parameter that neither vector sets.
            return False
        return bool(self._shares(self._space.encode(params)[None])[0] <= 1)

    def _undone(self, groups: list[list[str]]) -> np.ndarray:
        """The points of the best vector with each group of changes undone, allowed or not."""
        space = self._space
        best, defaults = space.encode(self._best), space.encode(self._defaults)
        base = np.where([name in self._best for name in space], best, defaults)
        masks = np.array([[name in group for name in space] for group in map(set, groups)])
        return np.where(masks, defaults, base)

    def _excess(self, points: np.ndarray) -> np.ndarray:
        """How much worse than the best the points are in each sample: in latent values, and in losses."""
        return np.array(self._model.samples(points)[:2]) - self._at_best

    def _shares(self, points: np.ndarray) -> np.ndarray:
        """For each row, the share of the tolerance that it uses up.

        Both scales count. Beside terrible defaults, every vector would look as good on the user's alone.
        """
        lost = self._excess(points) / self._gains[:, None, None]
        means, margins = lost[..., 0], Z * lost[..., 1:].std(2)
        return np.maximum(means / _TOLERANCE, (means + margins) / _RISK).max(0)

    def _costs(self, points: np.ndarray) -> list[tuple[float, float, float]]:
        costs = self._model.settings.gains(self._model.samples(points).losses, self._at_best[1])
        return list(map(tuple, sampled_interval(costs).T.tolist()))
