"""Adaptive capping: when time is tuned, a test's limit follows from what the incumbent needs on its instance.

    limit = slack * hardness of the instance * the incumbent's mean of (time / hardness)

A capped test gives a lower bound. It is run again with a higher limit where that bound could mislead: in the
final race, and for vectors that the tuner thinks good.

Low limits would hide that a fast vector times out now and then. So the incumbent gets tests of full length,
and if leaders do time out, limits rise and vectors that were capped before get another try: a slower but
safer one may have the better PAR10. In a ranking, a capped test counts as slower than every test that
finished on its instance.
"""

import math
from collections.abc import Container, Iterable
from functools import cached_property
from statistics import fmean

import numpy as np

from tuning.core import scores
from tuning.core.history import History
from tuning.core.observations import TestTable
from tuning.core.step import Wanted
from tuning.models.warp import hardness

# docs/measurements/ablations.md has what the benchmarks lose without each of these.
_SLACK = 4  # times what the incumbent needs, so that a vector as good as it is seldom capped
# The first limit is the timeout halved so often, since random vectors are slow. It doubles until a test
# finishes. Each doubling costs a few tests, so a small budget allows only one for so many of its tests.
_HALVINGS, _TESTS_PER_HALVING = 6, 32
_SHORTEST = 0.05  # seconds; below that, a measured time is mostly the start of a process
_STUCK = 3  # tests capped on an instance where none has finished, after which its limit grows by that factor
_CHECK_EVERY = 10  # tests, of which one goes to the incumbent, to show whether it times out
_SETTLED = 100  # tests, or a quarter of the budget, before which incumbents are too poor to run uncapped
_GROWTH = 8  # of the limit when a capped test is run again: the whole timeout would mostly be wasted
_RERUN_SHARE = 0.2  # of the search's time may go to reruns, so that most is left for new vectors
_RERUN_TIMEOUTS = 8  # or the time of so many timeouts, if only tests are budgeted: else a hang stays unseen
# Where good vectors' capped tests turn out to be timeouts, a slower but safe vector may be best. So limits
# grow, up to this many times, and as much again for each timeout of an incumbent in the `_RECENT` tests.
_MOST_STRETCH, _RECENT = 4, 300


def outgrown(history: History, candidates: Iterable[int], pairs: Container[int]) -> Wanted:
    """Tests that were capped before an incumbent last timed out, and so by a limit that has risen since."""
    since = history.observations.capping.last_timeout
    records = ((number, history.candidates[number]) for number in candidates)
    return [(n, p) for n, one in records for p in one.to_rerun() if p in pairs and one.capped[p] < since]


def reruns(history: History, candidates: Iterable[int]) -> Wanted:
    """A capped test of one of these vectors to run again during the search, if there is time for it."""
    for number in candidates:
        candidate = history.candidates[number]
        for pair in candidate.to_rerun():
            if _can_afford(history, _raised(history, candidate.losses[pair])):
                return [(number, pair)]
    return []


def _may_run_in_full(history: History) -> bool:
    """Whether the incumbent's tests go uncapped."""
    is_settled = len(history.tests) >= min(_SETTLED, history.stage.end // 4)
    return is_settled and _can_afford(history, history.settings.cutoff)


def _can_afford(history: History, limit: float) -> bool:
    """Whether the search has time for a test that may well run to so high a limit."""
    spent, budget = history.spent.compute_time, history.stage.budget
    allowed = _RERUN_SHARE * max(spent, budget.compute_time / 2 if budget.compute_time < math.inf else 0)
    if not budget.has_time:
        allowed = max(allowed, _RERUN_TIMEOUTS * history.settings.cutoff)
    return limit < math.inf and history.observations.capping.rerun_time + limit / 2 <= allowed


def _raised(history: History, capped_loss: float) -> float:
    timeout, limit = history.settings.cutoff, history.settings.value(capped_loss)
    return timeout if 2 * _GROWTH * limit > timeout else _GROWTH * limit


class Limits:
    """The limits of the search's next tests, as they stand for one decision. Here all have the timeout."""

    adapts = False  # whether limits follow from results, so that few tests should be planned ahead

    def __init__(self, history: History) -> None:
        self._history, self._timeout = history, history.settings.cutoff

    def of(self, candidate: int, pair: int) -> float:
        return self._timeout

    def incumbent_check(self) -> Wanted:
        return []


class AdaptiveCapping(Limits):
    adapts = True

    def incumbent_check(self) -> Wanted:
        """Now and then the incumbent gets a test of full length, which shows whether it times out."""
        history, number = self._history, self._history.incumbent
        if number is None or not history.candidates[number].works:
            return []
        is_due = _CHECK_EVERY * (len(history.observations.capping.incumbent_tests) + 1) <= len(history.tests)
        return history.pairs.further(number, 1) if is_due and _may_run_in_full(history) else []

    def of(self, candidate: int, pair: int) -> float:
        history, instance = self._history, self._history.pairs.instance(pair) or 0
        if candidate == history.incumbent and _may_run_in_full(history):
            return self._timeout
        if not history.successes:
            pilots = sum(step.kind in ("start", "pilot", "probe") for step in history.steps)
            halvings = min(_HALVINGS, history.stage.end // _TESTS_PER_HALVING)
            limit = self._timeout * 2.0 ** min(max(0, pilots - 1) - halvings, 64)
        else:
            limit = max(self._needs * float(self._hardness[instance]), self._unstuck.get(instance, 0.0))
        if pair in history.candidates[candidate].capped:
            limit = max(limit, _raised(history, history.candidates[candidate].losses[pair]))
        limit = max(limit, 0.0 if history.times.are_reported else _SHORTEST)
        return min(float(f"{limit:.3g}"), self._timeout) or self._timeout

    @cached_property
    def _tests(self) -> TestTable:
        """Those that did not fail, with their times or limits as the losses."""
        observations = self._history.observations
        table = observations.columns([test for test in observations.sample() if not test.failed])
        return table._replace(losses=observations.settings.values(table.losses))

    @cached_property
    def _hardness(self) -> np.ndarray:
        finished, count = ~self._tests.capped, max(1, len(self._history.settings.instances))
        return hardness(self._tests.losses[finished], self._tests.instances[finished], count)

    @cached_property
    def _unstuck(self) -> dict[int, float]:
        """Higher limits where every test was capped. Else the search would never see a hard instance."""
        instances, limits = self._tests.instances, self._tests.losses
        stuck = np.setdiff1d(instances, instances[~self._tests.capped]).tolist()
        tried = {index: np.sort(limits[instances == index]) for index in stuck}
        return {index: _STUCK * float(own[-_STUCK]) for index, own in tried.items() if len(own) >= _STUCK}

    @cached_property
    def _incumbents_need(self) -> float:
        """On an instance whose hardness is 1. A model's estimate is better than a few lucky tests."""
        history = self._history
        if history.contests and (modelled := history.contests[-1].best_time):
            return modelled / float(np.median(self._hardness[list(history.pairs.instance_tests) or [0]]))
        leader = None if history.incumbent is None else history.candidates[history.incumbent]
        losses = leader.losses.items() if leader and leader.works else ()
        known = [(history.pairs.instance(pair) or 0, loss) for pair, loss in losses if not math.isnan(loss)]
        needs = [history.settings.value(loss) / self._hardness[instance] for instance, loss in known]
        return fmean(needs or [1.0]) or 1.0

    @cached_property
    def _needs(self) -> float:
        """The limit on an instance whose hardness is 1."""
        observations, usual = self._history.observations, _SLACK * self._incumbents_need
        record, since = observations.capping, len(observations.tests) - _RECENT
        tail = scores.overrun(observations) * len(record.reruns) / len(observations.seen)
        # Under the geometric mean, that tail is a logarithm: a share of the usual time.
        tail *= self._incumbents_need if observations.settings.geometric else 1 / float(self._hardness.mean())
        timeouts = sum(number > since for number in record.incumbent_timeouts)
        return min(usual + _SLACK * tail, _MOST_STRETCH ** (1 + timeouts) * usual)


class IgnoredCaps(Limits):
    """For a target that has run past its limit. Caps would save it no time, and only lose its values."""

    adapts = True


def limits_of(history: History) -> Limits:
    if not history.settings.caps:
        return Limits(history)
    return IgnoredCaps(history) if history.times.ignore_limits else AdaptiveCapping(history)
