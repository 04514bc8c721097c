"""What the latter half of the search has bought, and whether more tests are worth it."""

import math
from functools import cached_property

import numpy as np

from tuning._base.display import Block
from tuning._base.text import interval, show
from tuning.landscape import rivals
from tuning.landscape.surface import Surface, sampled_interval
from tuning.models.estimate import Estimate
from tuning.results import estimates
from tuning.results.result import ResultData
from tuning.results.summary import gain_name, quantity

UNLIKELY = "More tests are unlikely to help"

# Shares of the whole gain. The first was chosen on `bench outlook`'s open tasks, with other seeds.
_MOST_REGRET, _AS_GOOD = 0.25, 0.1
_LEADING = 300  # vectors, among which the truly best is looked for
# With fewer tests than both of these, even the best tested vector often lies far from the optimum.
_FEWEST_TESTS, _FEWEST_PER_PARAMETER = 250, 25
_MOST_RIVALS = 2


class Outlook:
    """For a finished study with one objective. The *whole gain* is the winner's over the defaults or, without
    any, over the study's first incumbent.
    """

    def __init__(self, result: ResultData, surface: Surface) -> None:
        self._result, self._surface, history = result, surface, result.history
        searched = [test.number for test in result.tests if test.phase == "search"]
        middle, first = searched[len(searched) // 2], history.incumbents[0][1]
        self._halfway = next((n for tests, n in reversed(history.incumbents) if tests <= middle), first)
        self._start = [*result.settings.default_numbers, first][0]
        # In a small extension, the earlier winner is not validated again.
        self._previous = next((stage.winner for stage in reversed(history.stages[:-1]) if stage.front), None)

    @cached_property
    def recent_gain(self) -> Estimate | None:
        result = self._result
        if self._previous is not None:
            new, old = estimates.over_previous(result.history, result.observations)
            if measured := estimates.summariser(result.history, result.settings, new).gain(new, old):
                return measured
        if not self._surface.found:
            return None
        settings = result.settings
        gains = settings.gains(
            *self._beside_winner(self._halfway if self._previous is None else self._previous)
        )
        figure = tuple(sampled_interval(gains[None])[:, 0].tolist())
        return Estimate.predicted(figure, math.nan if settings.geometric else settings.quantile)

    def _beside_winner(self, candidate: int) -> np.ndarray:
        """A row of a vector's losses and one of the winner's: the posterior mean, then each sample."""
        result = self._result
        points = np.array([result.history.candidates[candidate].point, result.space.encode(result.best)])
        return self._surface.samples(points).losses

    def _gain_over(self, candidate: int) -> float:
        return float(np.subtract(*self._beside_winner(candidate))[0])

    @cached_property
    def whole_gain(self) -> float:
        return max(0.0, self._gain_over(self._start))

    @cached_property
    def is_exhausted(self) -> bool:
        """Whether twice the budget is unlikely to add a tenth to the whole gain.

        A small recent gain does not show that: the search may be too unsure to have moved. So this judges by
        the expected loss against the truly best of the tested vectors, of which a doubling regains a part.
        """
        result, surface = self._result, self._surface
        if not surface.found or len(result.tests) < min(
            _FEWEST_TESTS, _FEWEST_PER_PARAMETER * len(result.space)
        ):
            return False
        winner = result.space.encode(result.best)
        leading = surface.points[np.argsort(surface.predict(surface.points).losses())[:_LEADING]]
        samples = surface.samples(np.vstack([winner, leading])).losses[:, 1:]
        regret = np.mean(samples[0] - samples.min(0))
        return bool(regret <= _MOST_REGRET * self.whole_gain)

    def blocks(self) -> list[Block]:
        return [" ".join(filter(None, [self._bought(), self._advice()])), self._rivals()]

    def _bought(self) -> str:
        if (gain := self.recent_gain) is None:
            return ""
        figure, name = (
            interval(gain.utility, gain.utility_low, gain.utility_high),
            gain_name(self._result.settings),
        )
        if self._previous is None:
            return f"By the model, the latter half of the search bought a {name} of {figure}."
        if self._previous == self._result.history.stage.winner:
            return "The extension kept the winner."
        source = "by the model" if gain.scope == "the model" else "on shared fresh seeds"
        loss = " The earlier winner did better." if gain.utility_high < 0 else ""
        return f"The new winner's {name} over the one before the extension is {figure}, {source}.{loss}"

    def _advice(self) -> str:
        if self.is_exhausted:
            return f"{UNLIKELY}."
        return "More tests may help."

    def _rivals(self) -> str:
        """The basins that lose less than a tenth of the whole gain."""
        (own, *others), settings = rivals.of(self._result, self._surface), self._result.settings
        margin = _AS_GOOD * self.whole_gain
        return " ".join(
            f"Another basin, around {rivals.named(one)}, is about as good: the model gives it a "
            f"{quantity(settings)} of {show(one.utility)}, and the winner {show(own.utility)}."
            for one in others[:_MOST_RIVALS]
            if settings.loss(one.utility) <= settings.loss(own.utility) + margin
        )
