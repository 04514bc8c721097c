"""The phases of a study with trade-offs: moving the weights, and choosing the front in place of a race."""

import itertools
import math

import numpy as np

from tuning.core import scores
from tuning.core.history import Event
from tuning.core.selection import Predictions, spreads
from tuning.core.weights import Weights, turns
from tuning.planning.decision import SEARCHING, Decision, Phase
from tuning.planning.protocols import Contest, Predictor

_RESCALE_GROWTH = 1.5  # the weights' scale is set again once the results have grown by this factor
_RUNGS = 4
_RACED = 0.75  # of a requirement's margin is enough for a vector that the rungs have tested


class Weighting(Phase):
    """Moves the weights along the front as the search's budget is spent."""

    during = SEARCHING

    def next_event(self, now: Decision) -> Event | None:
        history, observations = now.history, now.history.observations
        old, results = observations.weights, len(observations.seen)
        spent = history.spent.tests - history.stage.began.tests
        count = len(turns(len(history.settings.objectives)))
        turn = min(int(spent / max(1, spent + now.ledger.left_for_contests(0)) * count), count - 1)
        if old is not None and old.turn >= turn and results < _RESCALE_GROWTH * old.results:
            return None
        if not (pool := scores.pool(observations)):
            return None
        predictions = Predictions.of_tests(observations, pool)
        ideal, ranges = now.search(room=0).selector.frame(predictions)
        ranges = np.append(ranges, spreads(predictions.means)[len(ranges) :])
        return {"event": "weights", **Weights(turn, results, ideal.tolist(), ranges.tolist())._asdict()}


class FinalSelection(Phase):
    """Each rung tests the vectors that would be chosen now.

    One that was lucky, or that fails now and then, so gives way to another in the next rung.
    """

    during = (*SEARCHING, "race")

    def next_event(self, now: Decision) -> Event:
        choice = _Choice(now)
        entrants, pairs = choice.next_rung(now.ledger.left_before_validation)
        if not pairs:
            front = choice.front()
            return now.validating(front, now.ledger.validation_of(front))
        contest = Contest([], again=entrants)
        event = now.contests.pose("screening", contest, pairs[0], len(pairs), choice.search.rng)
        return event | {"pairs": pairs}


class _Choice:
    """The vectors that may be chosen, with their predictions."""

    def __init__(self, now: Decision) -> None:
        self._history = history = now.history
        self.search = now.search(room=0)
        self._selector, self._done = self.search.selector, history.racing_steps
        earlier = (number for stage in history.stages for number in stage.front)
        self._raced = {number for step in self._done for number in step.entrants}
        self._raced |= set() if history.stage.leader is None else {history.stage.leader}
        known = dict.fromkeys([*scores.pool(history.observations), *earlier, *sorted(self._raced)])
        working = [n for n in known if history.candidates[n].works] or [history.incumbent or 0]
        missed = {n for one in history.settings.requirements for n in self._selector.misses(one)}
        self._pool = np.array([n for n in working if n not in missed] or working)
        if isinstance(now.tuner, Predictor):
            self._predictions = now.tuner.predict(self.search, self._pool.tolist())
        else:
            self._predictions = Predictions.of_tests(history.observations, self._pool.tolist())

    def next_rung(self, left: int) -> tuple[list[int], list[int]]:
        """Its entrants and its pairs. It has no pairs once the tests are spent."""
        if left < 1 or (self._done and not self._done[-1].tests):
            return [], []
        pairs, entrants = self._history.pairs, self._pool[self._selector.choose(self._predictions)].tolist()
        if every := pairs.every:
            return entrants, every if pairs.missing(entrants, every) else []
        count = math.ceil(left / max(1, _RUNGS - len(self._done)) / len(entrants))
        # Where one vector has failed, its successor must show that it does not.
        failing = (pair for n in sorted(self._raced) for pair in self._history.observations.failing_pairs(n))
        return entrants, [*itertools.islice(dict.fromkeys(failing), count // 2), *pairs.unused(count)][:count]

    def front(self) -> list[int]:
        """The candidates to validate, the winner first. Those that have stood the rungs are preferred."""
        history, predictions, selector = self._history, self._predictions, self._selector
        is_proven = np.isin(self._pool, list(self._raced))
        if history.settings.price is None:
            is_proven &= ~scores.blamed(history.observations, self._pool.tolist())
        rows = np.intersect1d(np.flatnonzero(is_proven), selector.feasible(predictions, _RACED))
        of_all = selector.choose(predictions)
        if not len(rows) or history.pairs.is_exact(1):
            return self._pool[of_all].tolist()
        if len(chosen := selector.choose(predictions, rows)) < len(of_all):
            chosen = selector.choose(predictions, np.union1d(rows, of_all))
        return self._pool[chosen].tolist()
