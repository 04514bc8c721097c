"""From the runs of all winners to utilities, ranks and the verdict on each pair of algorithms."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tuning._base.numerics import shielded
from tuning._base.records import Test
from tuning.benchmarking import statistics
from tuning.benchmarking.algorithm import Tuning
from tuning.benchmarking.statistics import Design, Figure, Runs
from tuning.comparison import significance
from tuning.comparison.significance import LEVEL
from tuning.core import failures
from tuning.core.objectives import lowest_of
from tuning.core.settings import Settings
from tuning.models.estimate import Estimate, RelativeGain, Summariser
from tuning.results import estimates


class Entry(NamedTuple):
    """All that was done for one algorithm."""

    tunings: list[Tuning]  # empty if it is not tuned
    runs: list[list[Test]]  # of each winner, or else of the algorithm as it is
    defaults: list[Test] | None  # the runs of a tuned algorithm's defaults
    search: Settings | None

    @property
    def every_run(self) -> Iterator[Test]:
        return itertools.chain(*self.runs, self.defaults or ())


class Pair(NamedTuple):
    first: str  # the one with the better rank, unless the test is significant the other way
    second: str
    effect: float  # Vargha and Delaney's A
    wins: int  # instances on which the first is significantly better
    ties: int
    losses: int
    p: float
    adjusted: float  # by Holm's method, over all pairs

    @property
    def differs(self) -> bool:
        return self.adjusted <= LEVEL


class TuningGain(NamedTuple):
    baseline: float  # the defaults' utility
    gain: Figure
    relative: RelativeGain | None


@dataclass(frozen=True, repr=False, eq=False)
class Scores:
    """`Benchmark` adds the tables, the figures and the report."""

    entries: dict[str, Entry]  # in the order given
    settings: Settings  # the task: its direction, instances and seed
    path: Path | None

    @property
    def seed(self) -> int:
        """The benchmark's seed: the one given, or the one drawn."""
        return self.settings.seed

    @property
    def tunings(self) -> dict[str, list[Tuning]]:
        """For each algorithm, what its searches found: `best`, `seed`, `tests`, `totals` and `path`."""
        return {name: entry.tunings for name, entry in self.entries.items()}

    @cached_property
    def _pairs(self) -> list[Test]:
        return next(iter(self.entries.values())).runs[0]

    @cached_property
    def instances(self) -> dict[int | None, Any]:
        """Those of the runs, by `instance_index` and in its order. Without any, there is one that is None."""
        return dict(
            sorted(
                {test.instance_index: test.instance for test in self._pairs}.items(),
                key=lambda item: item[0] or 0,
            )
        )

    @property
    def runs(self) -> int:
        """Of each winner on each instance."""
        return len(self._pairs) // len(self.instances)

    @property
    def design(self) -> Design:
        return Design(bool(self.settings.test_instances), self.settings.deterministic)

    # Failures.

    @cached_property
    def _worst(self) -> dict[int | None, float]:
        sign, runs = self.settings.sign, (test for entry in self.entries.values() for test in entry.every_run)
        worst = failures.worst_losses((t.instance_index, sign * t.value) for t in runs if t.value is not None)
        return {index: sign * worst.get(index, max(worst.values())) for index in self.instances}

    def counted(self, test: Test) -> float:
        """A run's value. A failure without a price counts as the worst value on its instance."""
        if test.value is not None:
            return test.value
        return self._worst[test.instance_index] if self.settings.price is None else self.settings.price

    def _priced(self, tests: list[Test]) -> list[Test]:
        if self.settings.price is not None:
            return tests
        return [
            dataclasses.replace(test, value=self.counted(test)) if test.failed else test for test in tests
        ]

    # Utilities.

    @cached_property
    @shielded()
    def _losses(self) -> dict[str, np.ndarray]:
        """By tuning, instance and seed."""
        order = np.argsort([test.instance_index or 0 for test in self._pairs], kind="stable")
        found = {}
        for name, entry in self.entries.items():
            values = np.array([list(map(self.counted, tests)) for tests in entry.runs])[:, order]
            losses = self.settings.sign * self.settings.scale.forward(values).clip(-1e150, 1e150)
            found[name] = losses.reshape(len(values), len(self.instances), -1)
        return found

    @cached_property
    def _runs(self) -> dict[str, Runs]:
        return {
            name: Runs(
                statistics.linearised(losses, self.settings.loss_quantile), bool(self.entries[name].tunings)
            )
            for name, losses in self._losses.items()
        }

    @cached_property
    def by_instance(self) -> dict[str, list[float]]:
        """Each algorithm's utility on each instance, averaged over its tunings."""
        return {
            name: self.settings.values(one.losses.mean((0, 2))).tolist() for name, one in self._runs.items()
        }

    @cached_property
    def _summarisers(self) -> dict[str, Summariser]:
        def of(entry: Entry) -> Summariser:
            def known() -> Iterator[tuple[Test, float]]:
                return ((test, test.value) for test in entry.every_run if test.value is not None)

            return estimates.summariser_of(self.settings, self._pairs, known)

        return {name: of(entry) for name, entry in self.entries.items()}

    @cached_property
    @shielded()
    def estimates(self) -> dict[str, list[Estimate]]:
        """For each algorithm, an `Estimate` of each of its winners."""
        return {
            name: list(
                filter(None, (self._summarisers[name].estimate(self._priced(one)) for one in entry.runs))
            )
            for name, entry in self.entries.items()
        }

    @cached_property
    @shielded()
    def utilities(self) -> dict[str, Figure]:
        """Each algorithm's utility, averaged over its tunings, with the ends of its 95% interval."""
        forward, back = self.settings.scale
        values = {test.value for entry in self.entries.values() for test in entry.every_run} - {None}
        possible = (0, 1) if values <= {0, 1} and self.settings.price in (None, 0, 1) else None
        found = {}
        for name, own in self.estimates.items():
            with np.errstate(divide="ignore"):
                figures = forward(np.array([one.with_interval for one in own]))
            centre, *ends = back(np.array(statistics.over_tunings(figures, self._runs[name].is_tuned)))
            low, high = np.clip(ends, *possible or (lowest_of(self.settings.objective), math.inf)).tolist()
            found[name] = float(centre), low, high
        return found

    @cached_property
    @shielded()
    def gains(self) -> dict[str, TuningGain]:
        """What tuning bought over the defaults, for each algorithm that was tuned and has some."""
        found = {}
        for name, entry in self.entries.items():
            summariser, defaults = self._summarisers[name], self._priced(entry.defaults or [])
            if defaults and (baseline := summariser.estimate(defaults)):
                own = list(filter(None, (summariser.gain(self._priced(one), defaults) for one in entry.runs)))
                centre, low, high = statistics.over_tunings([one.with_interval for one in own], True)
                lead = self.settings.sign * (baseline.utility - self.utilities[name][0])
                gain, relative = (lead, low + lead - centre, high + lead - centre), None
                if len(shares := [one.relative for one in own if one.relative]) == len(own):
                    centre, low, high = statistics.over_tunings(shares, True)
                    shift = lead / abs(baseline.utility) - centre
                    most = 1.0 if self.settings.sign * baseline.utility > 0 else math.inf
                    relative = RelativeGain(centre + shift, low + shift, min(high + shift, most))
                found[name] = TuningGain(baseline.utility, gain, relative)
        return found

    # Ranks.

    def _ranks(self, losses: list[np.ndarray]) -> np.ndarray:
        """Of the algorithms, which are in the last axis. Means that differ by rounding errors are tied."""
        from scipy.stats import rankdata

        mantissas, exponents = np.frexp(np.stack(np.broadcast_arrays(*losses), axis=-1))
        return rankdata(np.ldexp(mantissas.round(13), exponents), axis=-1)

    @cached_property
    def mean_ranks(self) -> dict[str, float]:
        """Over the instances, the best first; 1 is the best possible. The utility breaks ties."""
        means = self._ranks([one.losses.mean((0, 2)) for one in self._runs.values()]).mean(0).tolist()
        ranks, sign = dict(zip(self.entries, means, strict=True)), self.settings.sign
        return dict(sorted(ranks.items(), key=lambda item: (item[1], sign * self.utilities[item[0]][0])))

    @property
    def ranking(self) -> list[str]:
        """The algorithms' names, the best first."""
        return list(self.mean_ranks)

    @cached_property
    def friedman(self) -> dict[str, float]:
        """Friedman's p-value for each kind of block. The algorithms differ only if all of them say so."""
        runs, blocks = [one.losses for one in self._runs.values()], {}
        if len(self.instances) > 1:
            blocks["instances"] = self._ranks([one.mean((0, 2)) for one in runs])
        elif not self.settings.deterministic:
            blocks["seeds"] = self._ranks([one.mean((0, 1)) for one in runs])
        if any(entry.tunings for entry in self.entries.values()):
            blocks["tunings"] = self._ranks(list(self._ranks([one.mean(2) for one in runs]).mean(1).T))
        return {kind: significance.friedman(ranks) for kind, ranks in blocks.items() if len(runs) > 1}

    @cached_property
    @shielded()
    def pairs(self) -> list[Pair]:
        """The test of every two algorithms."""
        tested = []
        for better, worse in itertools.combinations(self.ranking, 2):
            lead, p = statistics.p_overall(self._runs[better], self._runs[worse], self.design)
            first, second = (worse, better) if lead < 0 and p <= LEVEL else (better, worse)
            wins, losses = statistics.wins(self._runs[first], self._runs[second], self.design)
            effect = statistics.effect(self._losses[first], self._losses[second])
            tested.append((first, second, effect, wins, len(self.instances) - wins - losses, losses, p))
        return [
            Pair(*one, p)
            for one, p in zip(tested, significance.holm([one[-1] for one in tested]), strict=True)
        ]
