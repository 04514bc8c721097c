"""The course of one rung of the final race. All its entrants get all its pairs, so no estimator is asked."""

from tuning.core import scores, tails
from tuning.core.history import Event
from tuning.core.step import Step, Wanted
from tuning.planning.contests import ranked
from tuning.planning.decision import Decision
from tuning.planning.protocols import Judge

# With many workers, waiting for a rung's slowest tests would idle the rest. So it ends with this share out.
_STRAGGLERS = 0.25
# The tests that are late may be those that hang, so the winner must have all but this share of its own.
_WINNERS_STRAGGLERS = 0.05


def advance(now: Decision, step: Step) -> Event | None:
    """The rung's next tests, or its ranking; None while it waits for results."""
    return _Rung(now, step).next_event()


class _Rung:
    def __init__(self, now: Decision, step: Step) -> None:
        self._now, contests = now, now.contests
        self._contests, self._history, self._step = contests, contests.history, step
        self._entrants = list(dict.fromkeys(step.entrants))
        self._records = [self._history.candidates[number] for number in self._entrants]
        self._unseen = contests.unseen(self._entrants, step.pairs)
        self._may_wait = not contests.ledger.is_overdue

    def next_event(self) -> Event | None:
        contests, step = self._contests, self._step
        if event := self._own_tests():
            return event
        if self._may_wait and self._has_too_few_results():
            return None
        shared = [
            pair for pair in step.pairs if all(pair in one.losses or one.rejected for one in self._records)
        ]
        if event := contests.offer(step, self._misleading_bounds(shared)):
            return event
        reruns = (one.tests[pair] for one in self._records for pair in one.capped)
        if self._may_wait and any(number in self._history.tests.unseen for number in reruns):
            return None
        if step.kind == "screening":
            return ranked(step, self._entrants, contests.or_any_that_works(self._entrants[0]))
        # Where few pairs are complete, all count, and their effects are estimated and removed.
        return self._ranking(step.pairs if self._unseen and step.keep > 1 else shared)

    def _own_tests(self) -> Event | None:
        contests, step = self._contests, self._step
        event = contests.offer(step, self._history.pairs.missing(self._entrants, step.pairs))
        if event or self._unseen or step.unseen:
            return event
        return contests.offer(step, contests.controls(step, self._entrants))

    def _has_too_few_results(self) -> bool:
        contests, step = self._contests, self._step
        if max(self._unseen, step.unseen) > contests.may_miss(_STRAGGLERS * len(step.tests)):
            return True
        # A vector may be slow and yet the best, so none is judged on less than half of its tests.
        return any(2 * contests.unseen([number], step.pairs) > len(step.pairs) for number in self._entrants)

    def _misleading_bounds(self, pairs: list[int]) -> Wanted:
        """The capped tests of the entrant that leads if each counts as its limit. Only those can matter."""
        if not any(one.capped for one in self._records):
            return []
        bounds = scores.lower_bounds(self._history.observations, self._entrants, pairs, self._step.weights)
        leader = self._entrants[int(bounds.argmin())]
        capped = [(leader, pair) for pair in self._history.candidates[leader].to_rerun() if pair in pairs]
        return capped[: max(1, self._contests.parallelism)]

    def _ranking(self, pairs: list[int]) -> Event | None:
        history, step, entrants = self._history, self._step, self._entrants
        ranking = scores.rank(history.observations, entrants, pairs, step.weights)
        is_thin = len(pairs) < history.pairs.fewest_to_decide and history.stage.budget.has_time
        if isinstance(tuner := self._now.tuner, Judge) and self._suits_a_model():
            ranking = tuner.rank(self._now.search(room=0), entrants)
        elif is_thin and not scores.blamed(history.observations, entrants[:1])[0]:
            ranking = entrants  # The time has run out, so the order of entry stands.
        if step.keep == 1 and self._may_wait and self._is_unproven(ranking[0], pairs):
            return None
        return ranked(step, ranking, self._contests.or_any_that_works(ranking[0]))

    def _suits_a_model(self) -> bool:
        """A model adds the search's tests to the race's few. But it smooths over failures and terrible runs,
        and exact means need none.
        """
        observations, entrants = self._history.observations, self._entrants
        if len(entrants) < 2 or observations.settings.has_trade_offs or not observations.pairs.is_random:
            return False
        are_sound = all(one.works and not one.failures for one in self._records)
        return (
            are_sound
            and not (scores.blamed(observations, entrants) | tails.marked(observations, entrants)).any()
        )

    def _is_unproven(self, winner: int, pairs: list[int]) -> bool:
        contests, own = self._contests, self._history.candidates[winner].tests
        if contests.unseen([winner], own) > contests.may_miss(_WINNERS_STRAGGLERS * len(own)):
            return True
        return bool(self._unseen) and 2 * len(pairs) < len(self._step.pairs)
