"""The race among the leaders that ends every search: successive halving on shared seeds and instances.

Before it, *screening* takes the leader to seeds and instances that the search has not met, where it may fail.

Each rung costs the same. Instances get tests by their influence on the utility, as in the search if the tuner
chose them there. Otherwise those of a much larger scale than the median's get half. A dropped finalist
returns if the leader's later tests put it ahead again. With many workers there are fewer and larger rungs,
and a rung ends once most of its tests are back. The winner must have nearly all of its own back, since late
tests may be ones that hang.
"""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

from tuning.core import scores, tails
from tuning.core.history import Event, History
from tuning.core.step import Step
from tuning.planning import controls
from tuning.planning.decision import SEARCHING, Decision, Phase
from tuning.planning.protocols import Contest

_MOST_LEADERS = 8
_RECENT = 50  # steps in which to look for leaders
_HEAVY = 4  # an instance carries the mean if its scale is this many times the median instance's
_UNTRIED = 1_000  # random vectors among which to look for new ones once the tuner has stalled
_FEWEST_TO_UNSEAT = 5  # shared pairs on which an earlier stage's winner can be beaten


class Rung(NamedTuple):
    kind: Literal["screening", "final"]
    entrants: list[int]
    keep: int
    pairs: list[int]  # that each entrant is to have
    weights: dict[int, float] | None = None  # for how many instances each one stands, if not for one


class FinalRace(Phase):
    during = (*SEARCHING, "race")

    def next_event(self, now: Decision) -> Event:
        if now.ledger.final_share and (event := self._next_rung(now, _Race(now))):
            return event
        assert now.history.incumbent is not None
        return now.validating([now.history.incumbent], now.ledger.validation_of([now.history.incumbent]))

    def _next_rung(self, now: Decision, race: "_Race") -> Event | None:
        return race.posed(race.next_rung())


class ExhaustiveRace(FinalRace):
    """A deterministic target's race is soon over, so the rest of the budget makes more means exact."""

    def _next_rung(self, now: Decision, race: "_Race") -> Event | None:
        return race.posed(race.next_rung() or race.completion()) or self._untried(now)

    def _untried(self, now: Decision) -> Event | None:
        """If the tuner keeps proposing vectors that are known, random new ones challenge the winner."""
        if not now.is_stalled:
            return None
        search, pairs = now.search(room=0), now.history.pairs
        space, every = search.space, pairs.every
        points = {point.tobytes(): point for point in space.snap(search.sample(_UNTRIED))}
        new = [point for point in points.values() if not search.tested(space.repair(point, search.rng))]
        left = now.ledger.left_before_validation - len(pairs.missing([search.incumbent], every))
        if not new or left < len(every):
            return None
        contest = Contest(new[: left // len(every)], again=[search.incumbent])
        return now.contests.pose("final", contest, now.first_pair, len(every), search.rng) | {"pairs": every}


class _Race:
    """The race so far, as the history has it."""

    def __init__(self, now: Decision) -> None:
        self._now, self._history, self._pairs = now, now.history, now.history.pairs
        history, self._observations = now.history, now.history.observations
        self._left, self._parallelism = now.ledger.left_before_validation, now.parallelism
        self._done = history.racing_steps
        self._rungs = [step for step in self._done if step.kind == "final"]
        self._contest = next(step for step in reversed(history.steps) if not step.is_racing)
        # An earlier stage's winner holds its place until it is beaten in a race.
        self._holder = [] if history.last_winner is None else [history.last_winner]
        self.favourites = list(now.favourites or self._contest.favourites)
        if self._done:
            self.favourites = self._done[0].favourites
        elif history.stage.leader is not None:
            self.favourites = list(dict.fromkeys([history.stage.leader, *self.favourites]))

    def posed(self, rung: Rung | None) -> Event | None:
        if rung is None:
            return None
        now, contest = self._now, Contest([], again=rung.entrants, keep=rung.keep, favourites=self.favourites)
        event = now.contests.pose(rung.kind, contest, now.first_pair, len(rung.pairs), now.search(room=0).rng)
        return event | {"pairs": rung.pairs, "weights": list((rung.weights or {}).items())}

    def next_rung(self) -> Rung | None:
        """None once there is a winner."""
        if not self._rungs:
            return self._screening() or self._opening_rung()
        last = self._rungs[-1]
        entrants = last.ranking[: last.keep]
        if self._left > 1 and (returning := self._returning(last)):
            entrants = [*entrants[: max(1, len(entrants) - 1)], *returning]
        return self._rung(entrants) if len(entrants) > 1 else None

    def _screening(self) -> Rung | None:
        if not self._done:
            pairs = self._pairs.unused(min(self._now.screening_need, self._left // 2))
            return Rung("screening", self._leaders()[:1], 1, pairs) if pairs else None
        # The leader has failed, and its like may too. So its successor comes from nearer the vectors that
        # have not, and must pass where it failed. Each that does not moves the border, as in a bisection.
        failing, last = self._failing()[:2], self._done[-1].entrants
        if not failing or self._left < 3 * len(failing) or not self._has_failed(last[0], failing):
            return None
        ranking = scores.rank(self._observations, scores.pool(self._observations))
        failed = [number for number in ranking if self._has_failed(number, failing)]
        passed = [n for n in ranking if n not in failed and not self._pairs.missing([n], failing[:1])]
        if not passed or not failed:
            return None
        to_passed, to_failed = (controls.distances(self._observations, ranking, n) for n in (passed, failed))
        return Rung("screening", [ranking[(to_passed < to_failed).argmax()]], 1, failing)

    def _failing(self) -> list[int]:
        """The pairs on which the first leader failed in screening, if that counts against it."""
        leader = [step.entrants[0] for step in self._done[:1] if step.kind == "screening"]
        is_blamed = leader and scores.blamed(self._observations, leader)[0]
        return self._observations.failing_pairs(leader[0]) if is_blamed else []

    def _has_failed(self, number: int, pairs: list[int]) -> bool:
        return any(math.isnan(self._history.candidates[number].losses.get(pair, 0)) for pair in pairs)

    def _opening_rung(self) -> Rung | None:
        history = self._history
        first, *others = self._leaders()
        successor = [step.entrants[0] for step in self._done[1:]][-1:]
        certain = list(dict.fromkeys([*self._holder, *successor, first, *history.settings.default_numbers]))
        size = min(_MOST_LEADERS, len(certain) + max(1, self._left // 12))
        entrants = list(dict.fromkeys([*certain, *others]))[:size]
        # A leader with fewer tests than the search gave the incumbent could win by luck alone.
        while len(entrants) > len(certain) and len(self._rung(entrants).pairs) < self._contest.most:
            entrants.pop()
        if self._holder:
            won_on = max(len(step.pairs) for step in history.steps if step.incumbent in self._holder)
            if len(self._rung(entrants[:2]).pairs) < min(_FEWEST_TO_UNSEAT, won_on):
                return self._rung(self._holder)
        return self._rung(entrants) if len(entrants) > 1 else Rung("final", entrants, 1, [])

    def _leaders(self) -> list[int]:
        """The tuner's favourites, or else the best tested. If the first is risky, a safer one leads."""
        history = self._history
        leaders = [n for n in self.favourites if history.candidates[n].works] or self._best_tested()
        if (risky := self._risky(leaders))[0]:
            everyone = list(dict.fromkeys([*leaders, *scores.pool(self._observations)]))
            best = scores.rank(self._observations, everyone)[0]
            sound = [number for number, is_risky in zip(leaders, risky, strict=True) if not is_risky]
            leaders = list(dict.fromkeys([*sound[:1], best, *leaders]))
        return leaders

    def _risky(self, candidates: list[int]) -> np.ndarray:
        return scores.blamed(self._observations, candidates) | tails.marked(self._observations, candidates)

    def _best_tested(self) -> list[int]:
        """The incumbent, then the best of the recent contests and of past incumbents."""
        history = self._history
        pool = [
            number
            for step in history.steps[-_RECENT:]
            for number in (step.incumbent, *(step.ranking[:_MOST_LEADERS] or step.entrants))
        ]
        ranking = scores.rank(self._observations, [n for n in dict.fromkeys(pool) if n is not None])
        working = [number for number in ranking if history.candidates[number].works]
        # A good figure from a test or two is mostly luck, so the well tested go first.
        working.sort(key=lambda number: 3 * len(history.candidates[number].losses) < self._contest.most)
        assert history.incumbent is not None
        return list(dict.fromkeys([history.incumbent, *working]))

    def _returning(self, last: Step) -> list[int]:
        """A dropped finalist that now ranks above the leader; of several, the furthest from the leader."""
        leader = last.ranking[0]
        dropped = {number for rung in self._rungs for number in rung.entrants} - set(last.entrants)
        if self._risky([leader])[0]:
            dropped |= set(self._leaders()[:1]) - set(last.entrants)
        # One that has lost a duel without a new test would lose it again, and return for ever.
        dropped -= {n for rung in self._rungs if not rung.tests and rung.keep == 1 for n in rung.entrants}
        ranking = scores.rank(self._observations, [leader, *sorted(dropped)], weights=last.weights)
        ahead = ranking[: ranking.index(leader)]
        return [ahead[controls.distances(self._observations, ahead, [leader]).argmax()]] if ahead else []

    def _rung(self, entrants: list[int]) -> Rung:
        """As many pairs as the rung's share of the tests can complete. The last spends all that is left."""
        halvings = math.ceil(math.log2(len(entrants)))
        # Many workers get fewer, larger rungs: each has two tests for a worker.
        affordable = max(1, self._left // (2 * self._parallelism)) if self._parallelism else _MOST_LEADERS
        rungs = min(halvings, affordable)
        # The last two finalists may both turn out badly. So a third of the tests is kept back for one more
        # rung, in which a dropped finalist can return.
        keeps_back = rungs == 1 and affordable > 2 and self._left >= 12
        keeps_back = keeps_back and any(len(rung.entrants) > 2 for rung in self._rungs[-1:])
        quota = 2 * self._left // 3 if keeps_back else self._left // max(1, rungs)
        keep = 2 if keeps_back else math.ceil(len(entrants) / 2)
        if rungs < halvings:
            keep = max(rungs, round(len(entrants) ** (1 - 1 / rungs)) - 1)
        shares, pairs = self._instance_shares(), []
        for pair in self._order(entrants, shares):
            cost = len(self._pairs.missing(entrants, [pair]))
            if cost > quota and not (quota and rungs <= 1 and not keeps_back):
                break
            quota = max(0, quota - cost)
            pairs.append(pair)
        # The instances that are too light to be sure of a test are represented by those of them that got one.
        light = set(np.flatnonzero(shares * len(pairs) < shares.sum()).tolist())
        tested = light & {self._pairs.instance(pair) for pair in pairs}
        weights = dict.fromkeys(tested, len(light) / len(tested)) if tested and np.ptp(shares) else None
        return Rung("final", entrants, keep, pairs, weights)

    def _instance_shares(self) -> np.ndarray:
        history, count = self._history, len(self._history.settings.instances)
        if count > 1 and self._contest.pairs:
            return np.array([1 + self._pairs.instance_tests[index] for index in range(count)])
        shares, heavy = np.ones(max(1, count)), _heavy_instances(history)
        shares[heavy] += count / max(1, len(heavy))
        return shares

    def _order(self, entrants: list[int], shares: np.ndarray) -> Iterator[int]:
        """The race's pairs, the most telling first."""
        history, pairs = self._history, self._pairs
        earlier = self._rungs[-1].pairs if self._rungs else []
        if earlier:  # The leader's worst come first, since a returning finalist may not get them all.
            losses = history.candidates[entrants[0]].losses
            earlier = sorted(earlier, key=lambda pair: -np.nan_to_num(losses.get(pair, -np.inf), nan=np.inf))
        terrible = [tails.terrible_pairs(self._observations, step.entrants[0]) for step in self._done[:1]]
        seen = set[int]()
        for pair in chain(self._failing(), *terrible, earlier, pairs.by_shares(self._now.first_pair, shares)):
            if pair not in seen:
                seen.add(pair)
                yield pair

    def completion(self) -> Rung | None:
        """Once there is a winner, the most promising vectors that lack instances get them all."""
        every, winner = self._pairs.every, self._rungs[-1].incumbent or 0
        entrants, left = [winner], self._left - len(self._pairs.missing([winner], every))
        for number in scores.rank(self._observations, scores.pool(self._observations)):
            if number != winner and (cost := len(self._pairs.missing([number], every))) <= left:
                entrants.append(number)
                left -= cost
        is_news = left < self._left or not set(entrants) <= set(self._rungs[-1].entrants)
        return Rung("final", entrants, 1, every) if len(entrants) > 1 and is_news else None


def _heavy_instances(history: History) -> list[int]:
    """The instances whose values, or whose differences between vectors, dwarf the others'; largest first."""
    settings = history.settings
    if len(settings.instances) < 2 or settings.quantile is not None or settings.geometric:
        return []
    values: dict[int, list[float]] = {}
    for test in history.tests:
        if test.phase == "search" and test.value is not None:
            values.setdefault(test.instance_index or 0, []).append(settings.loss(test.value))
    levels = np.array([np.median(np.abs(losses)) for losses in values.values()])
    spreads = np.array([np.ptp(np.quantile(losses, [0, 0.5])) for losses in values.values()])
    scales = np.zeros(len(values))
    for sizes in (levels, spreads):
        if sizes.any():
            scales = np.maximum(scales, sizes / np.quantile(sizes[sizes > 0], 0.5, method="lower"))
    return [list(values)[place] for place in np.argsort(-scales, kind="stable") if scales[place] > _HEAVY]
